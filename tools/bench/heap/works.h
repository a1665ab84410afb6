/* SPDX-License-Identifier: MIT */
#ifndef BENCH_HEAP_WORKS_H
#define BENCH_HEAP_WORKS_H

#include <stdbool.h>
#include <stddef.h>

/* A batch makes all its blocks and then frees them. The others replace one at random. */
enum pattern { BATCHES, OWN_BLOCKS, ANY_BLOCKS };

/**
 * struct work - what some threads do with an allocator
 * @name: selects it on the command line
 * @title: says what it is
 * @pattern: in which order blocks are freed, and by whom
 * @threads: how many there are
 * @heaps: how many heaps the blocks are spread over, a power of two. A peer has one.
 * @blocks: how many are live for each thread
 * @steps: how many each thread allocates
 * @least: the smallest size
 * @doublings: how often that doubles up to the largest. Each doubling gets as many blocks.
 */
struct work {
	char *name;
	const char *title;
	enum pattern pattern;
	unsigned int threads;
	unsigned int heaps;
	unsigned int blocks;
	unsigned int steps;
	unsigned int least;
	unsigned int doublings;
};

/* The last has no name. */
extern const struct work works[];

/* @allocator is heap, memkind, jemalloc or glibc. */
void work_run(const struct work *work, const char *allocator);

#endif
