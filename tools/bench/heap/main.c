// SPDX-License-Identifier: MIT
/*
 * Times the heap against jemalloc and memkind, and programs with memid-run against
 * without. Each measurement is a process, and the two sides of a ratio take turns.
 */
#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <math.h>
#include <memkind.h>
#include <memoryids/heap.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../common/clock.h"
#include "../spread.h"

#define ROUNDS	15

/* A program's time varies by far more than the 3% that is to be shown. */
#define PROGRAM_ROUNDS 201

#define BLOCKS	1000
#define PASSES	10000
#define QUERY	("create table t as select value v, hex(value * 2654435761 % 1000003) h " \
		 "from generate_series(1, 500000); create index i on t(h)")
#define WORDS(...) ((char *[]){ __VA_ARGS__, NULL })

static char self[PATH_MAX], memid_run[PATH_MAX];
static struct memid_heap *heap;

/* A macro, so that each contender is called as a program would call it. */
#define WORKER(name, allocate, release)						\
static void *name(void *unused)							\
{										\
	char *blocks[BLOCKS];							\
										\
	for (int pass = 0; pass < PASSES; pass++) {				\
		for (size_t i = 0; i < BLOCKS; i++) {				\
			size_t size = 8 + i * 97 % 249;				\
										\
			blocks[i] = allocate;					\
			*blocks[i] = 1;						\
		}								\
		__asm__ volatile("" : : "r"(blocks) : "memory");		\
		for (size_t i = 0; i < BLOCKS; i++)				\
			(release);						\
	}									\
	pthread_exit(unused);							\
}

WORKER(on_heap, memid_heap_malloc(heap, size), memid_heap_free(blocks[i]))
WORKER(on_memkind, memkind_malloc(MEMKIND_REGULAR, size), memkind_free(MEMKIND_REGULAR, blocks[i]))
WORKER(on_malloc, malloc(size), free(blocks[i]))

static void work(const char *name, int count)
{
	void *(*worker)(void *) = strcmp(name, "memkind") ? on_malloc : on_memkind;
	pthread_t threads[2];

	if (!strcmp(name, "heap")) {
		worker = on_heap;
		heap = memid_heap_get("bind:ddr", 0);
		if (!heap)
			errx(1, "%s", memid_heap_last_error());
	} else if (worker == on_malloc && !dlsym(RTLD_DEFAULT, "mallocx")) {
		errx(1, "malloc() does not come from jemalloc; is that installed?");
	}
	for (int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, worker, NULL))
			errx(1, "cannot start a thread");
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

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

static double milliseconds(char **command)
{
	double start = seconds_on(CLOCK_MONOTONIC);
	int status;
	pid_t child;

	if (posix_spawnp(&child, *command, NULL, NULL, command, environ) ||
	    waitpid(child, &status, 0) != child || status)
		errx(1, "%s %s failed", command[0], command[1] ?: "");
	return (seconds_on(CLOCK_MONOTONIC) - start) * 1e3;
}

/* The target is for the median of @ours over @theirs, or with @difference of the one less the other. */
static void compare(const char *title, char **ours, char **theirs, int rounds, double most, bool difference)
{
	double results[PROGRAM_ROUNDS];
	struct spread spread;
	int outside;

	for (int round = 0; round < rounds; round++) {
		double first = milliseconds(round % 2 ? ours : theirs);
		double second = milliseconds(round % 2 ? theirs : ours);
		double a = round % 2 ? first : second, b = round % 2 ? second : first;

		results[round] = difference ? a - b : a / b;
	}
	spread = spread_of(results, rounds);

	/* The number of results below the true median is binomial, which gives a 95% interval. */
	outside = (int)((rounds - 1.96 * sqrt(rounds) - 1) / 2);
	printf("  %-6s %-32s %6.3f (95%%: %.3f to %.3f), at most %.2f\n",
	       spread.median <= most ? "met" : "MISSED", title, spread.median,
	       results[outside], results[rounds - 1 - outside], most);
	fflush(stdout);
}

static void compare_small(char *threads)
{
	char **ours = WORDS("env", self, "heap", threads);

	printf("1,000 allocations of 8 to 256 bytes and their frees, in %s thread(s)\n", threads);
	compare("time over memkind's", ours, WORDS("env", self, "memkind", threads), ROUNDS, 1 / 1.5, false);
	compare("time over jemalloc's", ours,
		WORDS("env", "LD_PRELOAD=libjemalloc.so.2", self, "malloc", threads), ROUNDS, 1.2, false);
}

static void compare_programs(char *policy)
{
	printf("memid-run %s\n", policy);
	compare("sqlite3's time over plain", WORDS(memid_run, policy, "sqlite3", ":memory:", QUERY),
		WORDS("sqlite3", ":memory:", QUERY), PROGRAM_ROUNDS, 1.03, false);
	compare("large blocks' time over plain", WORDS(memid_run, policy, self, "churn"),
		WORDS(self, "churn"), PROGRAM_ROUNDS, 1.03, false);
	compare("ms added to the start of true", WORDS(memid_run, policy, "true"), WORDS("true"),
		PROGRAM_ROUNDS, 5, true);
}

int main(int argc, char **argv)
{
	if (argc == 3) {
		work(argv[1], *argv[2] == '2' ? 2 : 1);
		return 0;
	}
	if (argc == 2 && !strcmp(argv[1], "churn")) {
		churn();
		return 0;
	}
	if (argc != 1 || !realpath("/proc/self/exe", self))
		errx(2, "usage: heap");
	snprintf(memid_run, sizeof(memid_run), "%.*s/../memid-run", (int)(strrchr(self, '/') - self),
		 self);

	compare_small("1");
	compare_small("2");
	compare_programs("hbm,ddr");
	compare_programs("bind:ddr");
	return 0;
}
