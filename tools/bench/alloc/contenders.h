/* SPDX-License-Identifier: MIT */
#ifndef BENCH_CONTENDERS_H
#define BENCH_CONTENDERS_H

#include "work.h"

enum { SMALL, LARGE, GROW, NR_WORKS };

/**
 * struct contender - one way to do the work
 * @name: as printed
 * @run: for each kind of work that it can do, a function that measures it once
 * @preload: the library that must provide malloc(), if not the C library
 * @tuning: NULL, or a variable for its environment
 */
struct contender {
	const char *name;
	struct result (*run[NR_WORKS])(void);
	const char *preload;
	const char *tuning;
};

/* Those that the targets name come first. */
enum { OURS, BUMP, GLIBC, COPYING, NR_CONTENDERS = 15 };

extern const struct contender contenders[NR_CONTENDERS];

#endif
