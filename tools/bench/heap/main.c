// SPDX-License-Identifier: MIT
/*
 * Compares the heap with jemalloc, glibc and memkind, and programs with memid-run against
 * without. Each measurement is a process, and the two sides of a ratio take turns.
 */
#include <err.h>
#include <limits.h>
#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../common/clock.h"
#include "../spread.h"
#include "works.h"

#define USAGE "usage: heap [--pairs N] [WORK...]"

/* Fewer give no interval of 95%. */
#define MIN_PAIRS 6

/* A program's time varies by far more than the 3% that is to be shown. */
#define PROGRAM_PAIRS 201

#define QUERY	("create table t as select value v, hex(value * 2654435761 % 1000003) h " \
		 "from generate_series(1, 500000); create index i on t(h)")
#define WORDS(...) ((char *[]){ __VA_ARGS__, NULL })
#define NO_TARGET 0

enum figure { TIME, CPU_TIME, MEMORY, NR_FIGURES };

/* Times are in ms, and the peak of resident memory is in MB. */
struct pairs {
	int count;
	double ours[PROGRAM_PAIRS][NR_FIGURES];
	double theirs[PROGRAM_PAIRS][NR_FIGURES];
};

static char self[PATH_MAX], memid_run[PATH_MAX];
static int work_pairs = 15;

/* Blocks of 1 to 64 MiB, of which the C library keeps the smaller for reuse. */
static void churn(void)
{
	for (size_t i = 0; i < 35; i++) {
		size_t size = (size_t)1 << (20 + i % 7);
		char *block = malloc(size);

		if (!block)
			err(1, "cannot allocate %zu bytes", size);
		for (size_t at = 0; at < size; at += 4096)
			block[at] = 1;
		__asm__ volatile("" : : "r"(block) : "memory");
		free(block);
	}
}

static double milliseconds_of(struct timeval time)
{
	return (double)time.tv_sec * 1e3 + (double)time.tv_usec / 1e3;
}

static void measure(char **command, double *figures)
{
	double start = seconds_on(CLOCK_MONOTONIC);
	struct rusage usage;
	int status;
	pid_t child;

	if (posix_spawnp(&child, *command, NULL, NULL, command, environ) ||
	    wait4(child, &status, 0, &usage) != child || status)
		errx(1, "%s %s failed", command[0], command[1] ?: "");
	figures[TIME] = (seconds_on(CLOCK_MONOTONIC) - start) * 1e3;
	figures[CPU_TIME] = milliseconds_of(usage.ru_utime) + milliseconds_of(usage.ru_stime);
	figures[MEMORY] = (double)usage.ru_maxrss * 1024 / 1e6;
}

static void measure_pairs(struct pairs *pairs, char **ours, char **theirs, int count)
{
	pairs->count = count;
	for (int i = 0; i < count; i++) {
		if (i % 2)
			measure(ours, pairs->ours[i]);
		measure(theirs, pairs->theirs[i]);
		if (!(i % 2))
			measure(ours, pairs->ours[i]);
	}
}

/* The target is for the median of ours over theirs, or with @difference of the one less the other. */
static void report(const char *title, const struct pairs *pairs, enum figure figure, double most, bool difference)
{
	double results[PROGRAM_PAIRS], ours[PROGRAM_PAIRS], median;
	int count = pairs->count;

	/* The number of results below the true median is binomial, which gives a 95% interval. */
	int outside = (int)((count - 1.96 * sqrt(count) - 1) / 2);

	for (int i = 0; i < count; i++) {
		ours[i] = pairs->ours[i][figure];
		results[i] = difference ? ours[i] - pairs->theirs[i][figure] : ours[i] / pairs->theirs[i][figure];
	}
	median = spread_of(results, count).median;

	printf("  %-6s %-32s %6.3f (95%%: %.3f to %.3f), ours %.0f %s",
	       most == NO_TARGET ? "" : median <= most ? "met" : "MISSED", title, median, results[outside],
	       results[count - 1 - outside], spread_of(ours, count).median, figure == MEMORY ? "MB" : "ms");
	if (most != NO_TARGET)
		printf(", at most %.2f", most);
	putchar('\n');
	fflush(stdout);
}

static void compare_with(const struct work *work, char *peer, double most)
{
	static const char *const names[] = { "time", "CPU time", "memory" };
	char *preload = strcmp(peer, "jemalloc") ? "LD_PRELOAD=" : "LD_PRELOAD=libjemalloc.so.2";
	struct pairs pairs;
	char title[64];

	measure_pairs(&pairs, WORDS("env", "LD_PRELOAD=", self, "--run", work->name, "heap"),
		      WORDS("env", preload, self, "--run", work->name, peer), work_pairs);
	for (enum figure figure = TIME; figure <= (work->threads > 2 ? MEMORY : CPU_TIME); figure++) {
		snprintf(title, sizeof(title), "%s over %s's", names[figure], peer);
		report(title, &pairs, figure, most, false);
	}
}

static void compare_work(const struct work *work)
{
	printf("%s: %s\n", work->name, work->title);
	compare_with(work, "jemalloc", work->threads > 2 ? 1.5 : 1.1);
	if (work->threads > 2)
		compare_with(work, "glibc", NO_TARGET);
	else if (work->pattern == BATCHES)
		compare_with(work, "memkind", 1 / 1.5);
}

static void compare_programs(char *policy)
{
	struct pairs pairs;

	printf("memid-run %s\n", policy);
	measure_pairs(&pairs, WORDS(memid_run, policy, "sqlite3", ":memory:", QUERY),
		      WORDS("sqlite3", ":memory:", QUERY), PROGRAM_PAIRS);
	report("sqlite3's time over plain", &pairs, TIME, 1.03, false);
	measure_pairs(&pairs, WORDS(memid_run, policy, self, "--churn"), WORDS(self, "--churn"), PROGRAM_PAIRS);
	report("large blocks' time over plain", &pairs, TIME, 1.03, false);
	measure_pairs(&pairs, WORDS(memid_run, policy, "true"), WORDS("true"), PROGRAM_PAIRS);
	report("ms added to the start of true", &pairs, TIME, 5, true);
}

static const struct work *work_named(const char *name)
{
	for (const struct work *work = works; work->name; work++)
		if (!strcmp(work->name, name))
			return work;
	errx(2, "no work is named %s; " USAGE, name);
}

int main(int argc, char **argv)
{
	int first = 1;

	if (argc == 4 && !strcmp(argv[1], "--run")) {
		work_run(work_named(argv[2]), argv[3]);
		return 0;
	}
	if (argc == 2 && !strcmp(argv[1], "--churn")) {
		churn();
		return 0;
	}
	if (!realpath("/proc/self/exe", self))
		err(1, "cannot find this program");
	snprintf(memid_run, sizeof(memid_run), "%.*s/../memid-run", (int)(strrchr(self, '/') - self),
		 self);

	if (argc > 2 && !strcmp(argv[1], "--pairs")) {
		char *end;
		long count = strtol(argv[2], &end, 10);

		if (*end || count < MIN_PAIRS || count > PROGRAM_PAIRS)
			errx(2, "--pairs takes %d to %d; " USAGE, MIN_PAIRS, PROGRAM_PAIRS);
		work_pairs = (int)count;
		first = 3;
	}
	for (int i = first; i < argc; i++)
		compare_work(work_named(argv[i]));
	if (first < argc)
		return 0;
	for (const struct work *work = works; work->name; work++)
		compare_work(work);
	compare_programs("hbm,ddr");
	compare_programs("bind:ddr");
	return 0;
}
