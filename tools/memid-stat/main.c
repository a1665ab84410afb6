// SPDX-License-Identifier: MIT
/* memid-stat: show on which ids the memory of a process lies. */
#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "../common/cli.h"
#include "../common/escape.h"
#include "sample.h"

#define DEFAULT_INTERVAL	1
#define MIN_INTERVAL		0.01
#define MAX_INTERVAL		86400
#define CLEAR_SCREEN		"\033[H\033[J"

/* @interval is 0 without --watch, and @count is 0 for no limit. */
struct options {
	pid_t pid;
	unsigned int flags;
	bool json;
	bool bytes;
	double interval;
	int count;
};

static const char help[] =
	"Usage: memid-stat [OPTION...] PID\n"
	"Show how much of a process's memory lies on each id and in each class.\n"
	"\n"
	"  -m, --maps             also show each mapping\n"
	"  -b, --bytes            print sizes in bytes\n"
	"  -J, --json             print JSON, one line a sample\n"
	"  -w, --watch[=SECONDS]  repeat every second, or SECONDS, until the process exits\n"
	"  -c, --count=N          with --watch, stop after N samples\n"
	"  -x, --exhaustive       before Linux 6.7, search huge sparse mappings to the end\n"
	"  -h, --help             print this help\n"
	"  -V, --version          print the version\n"
	"\n"
	"Only root can tell apart the ids of a shared node, and see those of devices.";

static int parse_positive(const char *text, const char *what)
{
	char *end;
	long long number = strtoll(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || number < 1 || number > INT_MAX)
		usage_error("'%s' is not %s", shown(text), what);
	return (int)number;
}

static double parse_interval(const char *text)
{
	double seconds;
	char *end;

	if (!text)
		return DEFAULT_INTERVAL;
	seconds = strtod(text, &end);
	if (*end || !(seconds >= MIN_INTERVAL && seconds <= MAX_INTERVAL))
		usage_error("--watch takes seconds from %g to %d, not '%s'", MIN_INTERVAL,
			    MAX_INTERVAL, shown(text));
	return seconds;
}

static void parse_operands(struct options *options, char **operands)
{
	if (!operands[0])
		usage_error("no PID");
	if (operands[1] && options->interval)
		usage_error("one PID only, and an interval is written --watch=SECONDS");
	if (operands[1])
		usage_error("one PID only, so not also '%s'", shown(operands[1]));
	options->pid = parse_positive(operands[0], "a PID");
}

/* Returns false if there is nothing left to do. */
static bool parse_options(struct options *options, int argc, char **argv)
{
	static const struct option long_options[] = {
		{ "maps",	no_argument,		NULL, 'm' },
		{ "bytes",	no_argument,		NULL, 'b' },
		{ "json",	no_argument,		NULL, 'J' },
		{ "watch",	optional_argument,	NULL, 'w' },
		{ "count",	required_argument,	NULL, 'c' },
		{ "exhaustive",	no_argument,		NULL, 'x' },
		{ "help",	no_argument,		NULL, 'h' },
		{ "version",	no_argument,		NULL, 'V' },
		{}
	};
	const char *count = NULL;
	int option;

	while ((option = next_option(argc, argv, ":mbJw::c:xhV", long_options)) != -1) {
		switch (option) {
		case 'm':
			options->flags |= SAMPLE_MAPPINGS;
			break;
		case 'b':
			options->bytes = true;
			break;
		case 'J':
			options->json = true;
			break;
		case 'w':
			options->interval = parse_interval(optarg);
			break;
		case 'c':
			count = optarg;
			break;
		case 'x':
			options->flags |= SAMPLE_EXHAUSTIVE;
			break;
		case 'h':
			puts(help);
			return false;
		case 'V':
			printf("memid-stat %s\n", memid_version());
			return false;
		}
	}

	if (count && !options->interval)
		usage_error("--count needs --watch");
	if (count)
		options->count = parse_positive(count, "a count of 1 or more");
	parse_operands(options, argv + optind);
	return true;
}

static void print_sample(const struct options *options, const struct sample *sample, bool first)
{
	if (options->json) {
		print_json(sample);
		return;
	}

	if (options->interval && isatty(STDOUT_FILENO))
		fputs(CLEAR_SCREEN, stdout);
	else if (!first)
		putchar('\n');
	print_tables(sample, options->bytes);
}

/* Returns whether the process has memory to look at again. */
static bool show(const struct options *options, struct process *process, bool first)
{
	struct sample sample;

	sample_take(&sample, process, options->flags);
	if (first && process->state == PROCESS_GONE)
		errx(EXIT_FAILURE, "process %d has exited", process->pid);

	/* At the end of a watch, the last sample stays on the screen. */
	if (first || process->state == PROCESS_ALIVE)
		print_sample(options, &sample, first);
	else
		warnx("process %d has exited", process->pid);
	flush_output();

	sample_free(&sample);
	return process->state == PROCESS_ALIVE;
}

int main(int argc, char **argv)
{
	struct options options = {};
	struct process process;

	setlocale(LC_CTYPE, "");
	if (!parse_options(&options, argc, argv)) {
		flush_output();
		return EXIT_SUCCESS;
	}

	process_open(&process, options.pid);
	for (long long taken = 1;
	     show(&options, &process, taken == 1) && options.interval && taken != options.count;
	     taken++)
		process_wait(&process, options.interval);
	process_close(&process);
	return EXIT_SUCCESS;
}
