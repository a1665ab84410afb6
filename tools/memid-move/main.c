// SPDX-License-Identifier: MIT
/* memid-move: put the memory of a running process or cgroup in the order of a list. */
#include <err.h>
#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "../common/cli.h"
#include "../common/escape.h"
#include "../common/format.h"
#include "../common/parse.h"
#include "move.h"

static const char help[] =
	"Usage: memid-move [OPTION...] POLICY --pid=PID\n"
	"       memid-move [OPTION...] POLICY --cgroup=PATH\n"
	"Move the memory of a running process, or of all in a cgroup, by POLICY, such as\n"
	"hbm,ddr or hot:hbm,ddr or bind:pmem. memid-ls lists the ids.\n"
	"\n"
	"  -p, --pid=PID      the process\n"
	"  -g, --cgroup=PATH  the cgroup, such as system.slice/redis.service\n"
	"  -k, --keep         keep moving pages until the target ends\n"
	"  -l, --limit=SIZE   let the target use at most SIZE of the first class\n"
	"  -n, --dry-run      move nothing, and print what would move\n"
	"  -b, --bytes        print sizes in bytes\n"
	"  -J, --json         print JSON\n"
	"  -h, --help         print this help\n"
	"  -V, --version      print the version\n"
	"\n"
	"A SIZE is in bytes, or ends in K, M, G or T for a power of 1024.\n"
	"\n"
	HELP_POINTERS;

static atomic_int stop_signal;

static void parse_limit(struct memid_move_options *move, const char *text)
{
	const char *wrong = parse_bytes(text, &move->limit);

	if (wrong)
		usage_error("--limit: '%s' %s; try 512M or 4G", shown(text), wrong);
	move->flags |= MEMID_MOVE_LIMIT;
}

static void parse_operands(struct options *options, char **operands, int nr_targets)
{
	if (!operands[0])
		usage_error("no policy; try hbm,ddr");
	if (operands[1])
		usage_error("one policy only, so not also '%s'; a process is written --pid=PID", shown(operands[1]));
	if (nr_targets != 1)
		usage_error("name one target, with --pid or --cgroup");
	if ((options->move.flags & MEMID_MOVE_KEEP) && (options->move.flags & MEMID_MOVE_DRY_RUN))
		usage_error("--dry-run cannot go with --keep");
	options->policy = operands[0];
}

/* Returns false if there is nothing left to do. */
static bool parse_options(struct options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "pid",	required_argument,	NULL, 'p' },
		{ "cgroup",	required_argument,	NULL, 'g' },
		{ "keep",	no_argument,		NULL, 'k' },
		{ "limit",	required_argument,	NULL, 'l' },
		{ "dry-run",	no_argument,		NULL, 'n' },
		{ "bytes",	no_argument,		NULL, 'b' },
		{ "json",	no_argument,		NULL, 'J' },
		{ "help",	no_argument,		NULL, 'h' },
		{ "version",	no_argument,		NULL, 'V' },
		{}
	};
	int option, nr_targets = 0;

	while ((option = next_option(argc, argv, ":p:g:kl:nbJhV", known)) != -1) {
		nr_targets += option == 'p' || option == 'g';
		switch (option) {
		case 'p':
			options->pid = parse_positive(optarg, "a PID");
			break;
		case 'g':
			options->cgroup = optarg;
			break;
		case 'k':
			options->move.flags |= MEMID_MOVE_KEEP;
			break;
		case 'l':
			parse_limit(&options->move, optarg);
			break;
		case 'n':
			options->move.flags |= MEMID_MOVE_DRY_RUN;
			break;
		case 'b':
			options->bytes = true;
			break;
		case 'J':
			options->json = true;
			break;
		case 'h':
			puts(help);
			return false;
		case 'V':
			printf("memid-move %s\n", memid_version());
			return false;
		}
	}
	parse_operands(options, argv + optind, nr_targets);
	return true;
}

static void note_signal(int number)
{
	stop_signal = number;
}

/* A signal that the caller ignores, as nohup does, stays ignored. A second one ends the program at once. */
static void catch_signals(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction ours = { .sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART }, before;

	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		if (!sigaction(numbers[i], NULL, &before) && before.sa_handler != SIG_IGN)
			sigaction(numbers[i], &ours, NULL);
}

static bool show_progress(const struct memid_move_report *report, void *unused)
{
	char bar[FORMAT_SIZE], moved[FORMAT_SIZE];

	(void)unused;
	if (has_terminal())
		fprintf(stderr, CLEAR_LINE "%s  %s moved", format_bar(bar, percent_of(report->done, report->before.resident)),
			format_size(moved, report->moved));
	return !stop_signal;
}

/* Returns NULL, or why the move failed. A signal is the usual way to end --keep. */
static const char *move(const struct options *options, struct memid_move_report *report)
{
	struct memid_target *target = options->cgroup ? memid_target_open_cgroup(options->cgroup) :
							memid_target_open_pid(options->pid);
	bool done = target && (!memid_move(target, options->policy, &options->move, report) ||
			       (errno == ECANCELED && (options->move.flags & MEMID_MOVE_KEEP)));

	memid_target_close(target);
	if (has_terminal())
		fputs(CLEAR_LINE, stderr);
	return done ? NULL : memid_last_error();
}

int main(int argc, char **argv)
{
	struct options options = { .move.progress = show_progress };
	struct memid_move_report report = {};
	const char *error = NULL;

	setlocale(LC_CTYPE, "");
	if (parse_options(&options, argc, argv)) {
		catch_signals();
		error = move(&options, &report);
	}

	if (report.after.processes && options.json)
		print_json(&options, &report, error);
	else if (report.after.processes)
		print_text(&options, &report);
	flush_output();

	if (error && stop_signal)
		raise(stop_signal);
	if (error)
		errx(EXIT_FAILURE, "%s", error);
	return EXIT_SUCCESS;
}
