/* SPDX-License-Identifier: MIT */
#ifndef BENCH_RINGS_H
#define BENCH_RINGS_H

#include <err.h>
#include <memoryids/rings.h>

#define KIB		((size_t)1 << 10)
#define MIB		((size_t)1 << 20)
#define PAIRS		15
#define ACCESSES	3
#define TENSOR_BYTES	64

/* contest.c, stream.c and footprint.c */
void against_openmp(void);
void as_entries_grow(size_t entries);
void footprint(void);

/* pairs.c */
double print_pairs(const char *name, double *under, double *over);

/* The same numbers below @limit in every run. */
static inline size_t pick(size_t limit)
{
	static uint64_t state = 1;

	state = state * 6364136223846793005ULL + 1;
	return (size_t)((state >> 32) * limit >> 32);
}

static inline void check(bool ok)
{
	if (!ok)
		errx(1, "%s", memid_last_error());
}

static inline void count_wait(int64_t task, void *count)
{
	(void)task;
	++*(size_t *)count;
}

static inline void check_waits(size_t got, size_t expected)
{
	if (got != expected)
		errx(1, "%zu waits were reported, not %zu", got, expected);
}

#endif
