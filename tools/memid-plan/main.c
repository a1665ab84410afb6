// SPDX-License-Identifier: MIT
/* memid-plan: give offsets to a table of buffers, or check those that it has. */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../common/cli.h"
#include "../common/clock.h"
#include "../common/escape.h"
#include "options.h"
#include "problem.h"
#include "save.h"

/* Seconds between reports of progress. */
#define REPORT_INTERVAL 1.0

/* @summary is standard error if a file goes to standard output. */
struct tool {
	struct options options;
	struct sheet sheet;
	FILE *summary;
	double start;
	double last_report;
};

static sig_atomic_t interrupted;

static void on_interrupt(int number)
{
	__atomic_store_n(&interrupted, number, __ATOMIC_RELAXED);
}

static int show_progress(const struct memid_plan_result *so_far, void *context)
{
	struct tool *tool = context;
	double elapsed = seconds_on(CLOCK_MONOTONIC) - tool->start;

	if (!tool->options.quiet && elapsed >= tool->last_report + REPORT_INTERVAL) {
		tool->last_report = elapsed;
		fprintf(stderr, "searching: %.0f s, effort %" PRIu64, elapsed, so_far->effort);
		if (so_far->peak)
			fprintf(stderr, ", peak %" PRIu64 ", bound %" PRIu64, so_far->peak,
				so_far->bound);
		fputs(isatty(STDERR_FILENO) ? "  \r" : "\n", stderr);
	}
	return __atomic_load_n(&interrupted, __ATOMIC_RELAXED) ||
	       (tool->options.timeout && elapsed >= tool->options.timeout);
}

static int library_error(void)
{
	return refuse("%s", memid_last_error());
}

static int set_tiers(const struct options *options, struct memid_plan *plan)
{
	struct memid_plan_tier first;
	struct memid_policy policy;

	if (options->policy &&
	    (memid_policy_parse(&policy, options->policy) || memid_plan_set_policy(plan, &policy)))
		return library_error();

	for (size_t i = 0; i < options->nr_tiers; i++) {
		const struct tier_option *tier = &options->tiers[i];

		if (memid_plan_set_capacity(plan, tier->id, tier->capacity))
			return library_error();
	}
	if (options->has_capacity && (memid_plan_get_tier(plan, 0, &first) ||
				      memid_plan_set_capacity(plan, first.id, options->capacity)))
		return library_error();
	return 0;
}

static int set_barriers(const struct options *options, struct sheet *sheet)
{
	for (size_t i = 0; i < options->nr_barriers; i++) {
		struct barrier barrier = { .time = options->barriers[i] };
		bool known = false;

		for (size_t j = 0; j < sheet->nr_barriers; j++)
			known |= sheet->barriers[j].time == barrier.time;
		if (known)
			continue;
		if (memid_plan_add_barrier(sheet->plan, barrier.time))
			return library_error();
		if (sheet_add_barrier(sheet, barrier))
			return -1;
	}
	if ((options->solve.flags & MEMID_SOLVE_ADD_BARRIERS) && !sheet->threaded)
		return refuse("--add-barriers is for threads, and no buffer has an owner; add a column named owner");
	return 0;
}

static uint32_t line_of(const struct sheet *sheet, size_t index)
{
	return sheet->table.rows[sheet->buffer_rows[index]].line;
}

static const char *name_of(const struct sheet *sheet, size_t index)
{
	return shown(sheet_cell(sheet, sheet->buffer_rows[index], ID));
}

/* The library would find these too, but does not know their lines. */
static int check_pins(const struct sheet *sheet)
{
	uint32_t ids[PMBIND_MAX_IDS + 1];
	struct memid_plan_tier tier;
	size_t count = 0;

	while (count < ARRAY_SIZE(ids) && !memid_plan_get_tier(sheet->plan, count, &tier))
		ids[count++] = tier.id;

	for (size_t i = 0; sheet->headings[PIN] && i < sheet->count; i++) {
		struct memid_plan_buffer buffer = sheet_buffer(sheet, i);
		bool found = !(buffer.flags & MEMID_BUFFER_PINNED);

		for (size_t t = 0; !found && t < count; t++)
			found = ids[t] == buffer.id;
		if (!found)
			return refuse("line %u: pin '%s' is no tier; name it in --policy or --tier",
				      line_of(sheet, i),
				      shown(sheet_cell(sheet, sheet->buffer_rows[i], PIN)));
	}
	return 0;
}

static void tell_of_totals(const struct sheet *sheet)
{
	if (sheet->nr_totals == 1)
		warnx("line %u is a row of totals, and is left out", sheet->totals_line);
	else if (sheet->nr_totals)
		warnx("line %u and %zu more are rows of totals, and are left out",
		      sheet->totals_line, sheet->nr_totals - 1);
	if (sheet->placed_totals_line)
		warnx("line %u looks like a row of totals, but has times and an offset, so it is read as a buffer",
		      sheet->placed_totals_line);
}

static int load(struct tool *tool)
{
	const struct options *options = &tool->options;
	FILE *file = strcmp(options->input, "-") != 0 ? fopen(options->input, "r") : stdin;
	int failed;

	if (!file)
		return refuse("cannot open it: %m");
	failed = sheet_read(&tool->sheet, file, &options->sheet);
	fclose(file);
	if (!options->quiet || failed)
		tell_of_totals(&tool->sheet);
	if (failed || set_tiers(options, tool->sheet.plan) ||
	    set_barriers(options, &tool->sheet))
		return -1;
	return check_pins(&tool->sheet);
}

static int verify(const struct sheet *sheet)
{
	static const char *const complaints[] = {
		[MEMID_FAULT_UNPLACED]	= "has no offset",
		[MEMID_FAULT_TIER]	= "is not on a tier of the plan, or not on that of its pin",
		[MEMID_FAULT_ALIGNMENT]	= "is not aligned",
		[MEMID_FAULT_CAPACITY]	= "ends past the capacity",
		[MEMID_FAULT_OVERLAP]	= "which is still alive",
		[MEMID_FAULT_RACE]	= "across threads and with no barrier between them",
		[MEMID_FAULT_LOOP_RACE]	= "across threads and with no barrier between iterations",
	};
	struct memid_plan_fault fault;

	if (!memid_plan_verify(sheet->plan, &fault))
		return 0;
	if (!fault.kind || fault.kind >= ARRAY_SIZE(complaints))
		return library_error();
	if (fault.other == fault.buffer)
		return refuse("line %u: '%s' at offset %" PRIu64 " %s",
			      line_of(sheet, fault.buffer), name_of(sheet, fault.buffer),
			      fault.offset, complaints[fault.kind]);
	return refuse("line %u: '%s' overlaps '%s' of line %u at byte %" PRIu64 ", %s",
		      line_of(sheet, fault.buffer), name_of(sheet, fault.buffer),
		      name_of(sheet, fault.other), line_of(sheet, fault.other), fault.offset,
		      complaints[fault.kind]);
}

/* Prints the tiers unless there is only any memory. Returns the sum of their peaks. */
static uint64_t print_tiers(const struct tool *tool)
{
	struct memid_plan_tier tier;
	uint64_t peak = 0;

	for (size_t i = 0; !memid_plan_get_tier(tool->sheet.plan, i, &tier); i++) {
		peak += tier.peak;
		if (tier.id != MEMID_PLAN_ANY)
			fprintf(tool->summary, "id %u", tier.id);
		else if (i)
			fputs("any memory", tool->summary);
		else
			continue;
		fprintf(tool->summary, ": %" PRIu64 " buffers in %" PRIu64, tier.buffers,
			tier.peak);
		if (tier.capacity != MEMID_PLAN_UNLIMITED)
			fprintf(tool->summary, " of %" PRIu64, tier.capacity);
		fputs(" bytes\n", tool->summary);
	}
	return peak;
}

static void print_summary(const struct tool *tool, const struct memid_plan_result *result)
{
	const struct sheet *sheet = &tool->sheet;
	FILE *file = tool->summary;

	print_tiers(tool);
	if (tool->options.solve.flags & MEMID_SOLVE_ADD_BARRIERS) {
		fputs(result->extra_barriers ? "extra barriers:" : "extra barriers: none", file);
		for (size_t i = 0; i < sheet->nr_barriers; i++)
			if (sheet->barriers[i].extra)
				fprintf(file, " %" PRId64, sheet->barriers[i].time);
		fputc('\n', file);
	}
	fprintf(file, "%zu buffers: peak %" PRIu64 ", bound %" PRIu64 " (%.3fx), time %.3f s%s\n",
		sheet->count, result->peak, result->bound,
		result->bound ? (double)result->peak / (double)result->bound : 1,
		seconds_on(CLOCK_MONOTONIC) - tool->start,
		tool->options.verify ? ", verified" : "");
}

static int note_extra_barriers(struct sheet *sheet, size_t count)
{
	int64_t *times = calloc(count + 1, sizeof(*times));
	int failed = times ? 0 : refuse("no memory for the barriers");

	if (times)
		memid_plan_get_extra_barriers(sheet->plan, times, count);
	for (size_t i = 0; !failed && i < count; i++)
		failed = sheet_add_barrier(sheet,
					   (struct barrier){ .time = times[i], .extra = true });
	free(times);
	return failed;
}

static bool has_capacities(const struct memid_plan *plan)
{
	struct memid_plan_tier tier;

	for (size_t i = 0; !memid_plan_get_tier(plan, i, &tier); i++)
		if (tier.capacity == MEMID_PLAN_UNLIMITED)
			return false;
	return true;
}

/* Returns 0 or an errno. The first Ctrl-C ends the search like a timeout. */
static int solve(struct tool *tool, struct memid_plan_result *result)
{
	struct sigaction action = { .sa_handler = on_interrupt, .sa_flags = (int)SA_RESETHAND };
	struct memid_plan_options options = tool->options.solve;
	struct memid_plan *plan = tool->sheet.plan;
	struct sigaction old;
	int code;

	options.progress = show_progress;
	options.context = tool;
	if (tool->options.timeout && !options.effort && !(options.flags & MEMID_SOLVE_FAST) &&
	    has_capacities(plan))
		options.effort = MEMID_PLAN_UNLIMITED;

	sigaction(SIGINT, &action, &old);
	code = memid_plan_solve(plan, &options, result) ? errno : 0;
	sigaction(SIGINT, &old, NULL);
	if (tool->last_report && isatty(STDERR_FILENO))
		fputc('\n', stderr);
	return code;
}

static int explain(const struct tool *tool, int code, const struct memid_plan_result *result)
{
	const char *cause = code == ETIMEDOUT ? "effort exhausted" :
			    interrupted ? "interrupted" : "timeout, effort exhausted";

	/* Now, since listing the tiers ends in an error of its own. */
	set_problem("%s", memid_last_error());
	if (code != ENOSPC && code != ETIMEDOUT && code != ECANCELED)
		return -1;
	if (!tool->options.quiet)
		print_summary(tool, result);
	fflush(tool->summary);

	if (code == ENOSPC) {
		warnx("%s; raise the capacity, or add a tier", problem());
		return EXIT_INFEASIBLE;
	}
	warnx("%s: no layout that fits was found, but there may be one; try a longer --timeout",
	      cause);
	return EXIT_UNDECIDED;
}

/* These return an exit status, or -1 with a problem. */
static int make_plan(struct tool *tool)
{
	struct options *options = &tool->options;
	struct sheet *sheet = &tool->sheet;
	struct memid_plan_result result;
	int code;

	if (sheet->has_offsets && options->output && !options->quiet)
		warnx("replacing the input's offsets; --verify without --output checks them");
	code = solve(tool, &result);
	if (code) {
		options->verify = false;
		options->solve.flags = 0;
		return explain(tool, code, &result);
	}

	if (verify(sheet) || note_extra_barriers(sheet, result.extra_barriers) ||
	    (options->output && save(options->output, sheet_write, sheet)) ||
	    (options->svg && save(options->svg, sheet_draw, sheet)))
		return -1;
	if (!options->quiet)
		print_summary(tool, &result);
	return EXIT_SUCCESS;
}

static int check_plan(struct tool *tool)
{
	const struct sheet *sheet = &tool->sheet;

	/* A faulty layout is drawn too, since that shows the fault. */
	if ((tool->options.svg && save(tool->options.svg, sheet_draw, sheet)) || verify(sheet))
		return -1;
	if (!tool->options.quiet)
		fprintf(tool->summary, "%zu buffers: peak %" PRIu64 ", verified\n", sheet->count,
			print_tiers(tool));
	return EXIT_SUCCESS;
}

static int run(struct tool *tool)
{
	const struct options *options = &tool->options;
	int status;

	tool->summary = is_stdout(options->output) || is_stdout(options->svg) ? stderr : stdout;
	if ((options->output && save_check(options->output)) ||
	    (options->svg && save_check(options->svg))) {
		status = -1;
	} else if (load(tool)) {
		warnx("%s: %s", shown(options->input), problem());
		status = EXIT_FAILURE;
	} else {
		status = options->sheet.stored_layout ? check_plan(tool) : make_plan(tool);
	}

	if (status < 0)
		warnx("%s", problem());
	sheet_free(&tool->sheet);
	return status < 0 ? EXIT_FAILURE : status;
}

int main(int argc, char **argv)
{
	struct tool tool = { .start = seconds_on(CLOCK_MONOTONIC) };
	int status = EXIT_SUCCESS;

	/* So that a file too large is an error, after which the temporary file is removed. */
	signal(SIGXFSZ, SIG_IGN);
	if (parse_options(&tool.options, argc, argv))
		status = run(&tool);
	free(tool.options.barriers);

	if (!status)
		flush_output();
	return status;
}
