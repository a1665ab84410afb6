// SPDX-License-Identifier: MIT
/* memid-stat: show on which ids the memory of a process, a cgroup or all processes lies. */
#include <err.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "../common/cli.h"
#include "../common/escape.h"
#include "heat.h"
#include "holders.h"

#define DEFAULT_INTERVAL	1
#define MIN_INTERVAL		0.01
#define MAX_INTERVAL		86400
#define CLEAR_SCREEN		"\033[H\033[J"

/* @interval is 0 without --watch, and @count is 0 for no limit. @heat_seconds is 0 for as few as will do. */
struct options {
	pid_t pid;
	const char *cgroup;
	bool all;
	unsigned int flags;
	bool json;
	bool prometheus;
	bool svg;
	bool heat;
	double heat_seconds;
	bool bytes;
	double interval;
	int count;
};

static const char help[] =
	"Usage: memid-stat [OPTION...] PID\n"
	"       memid-stat [OPTION...] --cgroup=PATH\n"
	"       memid-stat [OPTION...] --all\n"
	"Show how much of a process's memory lies on each id and in each class.\n"
	"\n"
	"  -g, --cgroup=PATH      sum the processes of a cgroup\n"
	"  -a, --all              list who holds each id, largest first\n"
	"  -m, --maps             also show each mapping\n"
	"  -H, --heat[=SECONDS]   watch which pages it uses, and show how much fast memory it needs\n"
	"  -S, --svg              with --heat, print a picture of heat over address and time\n"
	"  -b, --bytes            print sizes in bytes\n"
	"  -J, --json             print JSON, one line a sample\n"
	"  -P, --prometheus       print Prometheus's text format\n"
	"  -w, --watch[=SECONDS]  repeat every second, or SECONDS, until the process exits\n"
	"  -c, --count=N          with --watch, stop after N samples\n"
	"  -x, --exhaustive       before Linux 6.7, search huge sparse mappings to the end\n"
	"  -h, --help             print this help\n"
	"  -V, --version          print the version\n"
	"\n"
	"Only root can tell apart the ids of a shared node, and see those of devices.\n"
	"\n"
	HELP_POINTERS;

static double parse_seconds(const char *option, const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= MIN_INTERVAL && seconds <= MAX_INTERVAL))
		usage_error("%s takes seconds from %g to %d, not '%s'", option, MIN_INTERVAL,
			    MAX_INTERVAL, shown(text));
	return seconds;
}

static void parse_operands(struct options *options, char **operands)
{
	if (!!operands[0] + !!options->cgroup + options->all > 1)
		usage_error("a PID, --cgroup and --all cannot go together");
	if ((options->cgroup || options->all) && (options->flags & SAMPLE_MAPPINGS))
		usage_error("--maps needs a PID");
	if ((options->cgroup || options->all) && options->heat)
		usage_error("--heat needs a PID");
	if (options->cgroup || options->all)
		return;
	if (!operands[0])
		usage_error("no PID");
	if (operands[1] && (options->interval || options->heat))
		usage_error("one PID only, and %s=SECONDS", options->heat ? "a time is written --heat" : "an interval is written --watch");
	if (operands[1])
		usage_error("one PID only, so not also '%s'", shown(operands[1]));
	options->pid = parse_positive(operands[0], "a PID");
}

/* Returns false if there is nothing left to do. */
static bool parse_options(struct options *options, int argc, char **argv)
{
	static const struct option long_options[] = {
		{ "cgroup",	required_argument,	NULL, 'g' },
		{ "all",	no_argument,		NULL, 'a' },
		{ "maps",	no_argument,		NULL, 'm' },
		{ "heat",	optional_argument,	NULL, 'H' },
		{ "svg",	no_argument,		NULL, 'S' },
		{ "bytes",	no_argument,		NULL, 'b' },
		{ "json",	no_argument,		NULL, 'J' },
		{ "prometheus",	no_argument,		NULL, 'P' },
		{ "watch",	optional_argument,	NULL, 'w' },
		{ "count",	required_argument,	NULL, 'c' },
		{ "exhaustive",	no_argument,		NULL, 'x' },
		{ "help",	no_argument,		NULL, 'h' },
		{ "version",	no_argument,		NULL, 'V' },
		{}
	};
	const char *count = NULL;
	int option;

	while ((option = next_option(argc, argv, ":g:amH::SbJPw::c:xhV", long_options)) != -1) {
		switch (option) {
		case 'g':
			options->cgroup = optarg;
			break;
		case 'a':
			options->all = true;
			break;
		case 'm':
			options->flags |= SAMPLE_MAPPINGS;
			break;
		case 'H':
			options->heat = true;
			options->heat_seconds = optarg ? parse_seconds("--heat", optarg) : 0;
			break;
		case 'S':
			options->svg = true;
			break;
		case 'b':
			options->bytes = true;
			break;
		case 'J':
			options->json = true;
			break;
		case 'P':
			options->prometheus = true;
			break;
		case 'w':
			options->interval = optarg ? parse_seconds("--watch", optarg) : DEFAULT_INTERVAL;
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

	if (options->prometheus && (options->json || options->interval || (options->flags & SAMPLE_MAPPINGS)))
		usage_error("--prometheus cannot go with --json, --watch or --maps");
	if (options->heat && (options->prometheus || options->interval))
		usage_error("--heat cannot go with --prometheus or --watch");
	if (options->svg && (!options->heat || options->json))
		usage_error("--svg needs --heat, and cannot go with --json");
	if (count && !options->interval)
		usage_error("--count needs --watch");
	if (count)
		options->count = parse_positive(count, "a count of 1 or more");
	parse_operands(options, argv + optind);
	return true;
}

/* Comes before the tables of each sample. */
static void begin_tables(const struct options *options, bool first)
{
	if (options->interval && isatty(STDOUT_FILENO))
		fputs(CLEAR_SCREEN, stdout);
	else if (!first)
		putchar('\n');
}

static void print_sample(const struct options *options, const struct sample *sample, bool first)
{
	if (options->json) {
		print_json(sample);
	} else if (options->prometheus) {
		print_metrics(sample);
	} else {
		begin_tables(options, first);
		print_tables(sample, options->bytes);
	}
}

static void show_all(const struct options *options, const struct places *places, bool first)
{
	struct holders holders;

	holders_take(&holders, places, options->flags);
	if (options->json) {
		print_holders_json(&holders);
	} else if (options->prometheus) {
		print_holders_metrics(&holders);
	} else {
		begin_tables(options, first);
		print_holders_table(&holders, options->bytes);
	}
	holders_free(&holders);
}

/* This and show_process() return whether there is memory to look at again. */
static bool show_cgroup(const struct options *options, const struct places *places, bool first)
{
	struct sample sample;

	sample_cgroup(&sample, options->cgroup, places);
	print_sample(options, &sample, first);
	sample_free(&sample);
	return sample.nr_processes;
}

static bool show_process(const struct options *options, struct process *process, const struct places *places,
			 bool first)
{
	struct sample sample;

	sample_take(&sample, process, places, options->flags);
	if (first && process->state == PROCESS_GONE)
		errx(EXIT_FAILURE, "process %d has exited", process->pid);

	/* At the end of a watch, the last sample stays on the screen. */
	if (first || process->state == PROCESS_ALIVE)
		print_sample(options, &sample, first);
	else
		warnx("process %d has exited", process->pid);
	sample_free(&sample);
	return process->state == PROCESS_ALIVE;
}

static void show_heat(const struct options *options, struct process *process)
{
	struct heat heat;

	heat_take(&heat, process, options->heat_seconds);
	if (options->svg)
		print_heat_svg(&heat);
	else if (options->json)
		print_heat_json(&heat);
	else
		print_heat_tables(&heat, options->bytes);
	flush_output();
	heat_free(&heat);
}

static bool show(const struct options *options, struct process *process, bool first)
{
	struct places places;
	bool goes_on = true;

	places_read(&places);
	if (options->all)
		show_all(options, &places, first);
	else if (options->cgroup)
		goes_on = show_cgroup(options, &places, first);
	else
		goes_on = show_process(options, process, &places, first);
	flush_output();
	places_free(&places);
	return goes_on;
}

int main(int argc, char **argv)
{
	struct options options = {};
	struct process process = { .pidfd = -1 };

	setlocale(LC_CTYPE, "");
	if (!parse_options(&options, argc, argv)) {
		flush_output();
		return EXIT_SUCCESS;
	}

	if (options.pid)
		process_open(&process, options.pid);
	if (options.heat)
		show_heat(&options, &process);
	for (long long taken = 1;
	     !options.heat && show(&options, &process, taken == 1) && options.interval && taken != options.count;
	     taken++)
		process_wait(&process, options.interval);
	if (options.pid)
		process_close(&process);
	return EXIT_SUCCESS;
}
