/* SPDX-License-Identifier: MIT */
#ifndef BENCH_HOT_LOAD_H
#define BENCH_HOT_LOAD_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

enum pattern { ZIPF, UNIFORM, SWEEP };

/**
 * struct load - items of data in some process, and a child that reads them and counts that
 * @pattern: how it picks the next item
 * @count: how many items there are
 * @size: the bytes of each
 * @owner: the process that has them
 * @reader: the child
 * @items: the address of each
 * @by_rank: the items from the most to the least wanted. This and @reads are in shared memory.
 * @reads: how often each has been read
 * @limits: for ZIPF, the highest random number that picks each rank
 */
struct load {
	enum pattern pattern;
	size_t count;
	size_t size;
	pid_t owner;
	pid_t reader;
	void **items;
	uint32_t *by_rank;
	atomic_uint *reads;
	uint32_t *limits;
};

/* The share of the reads that the fast node @serves, the @best that it could with as many items, and their @bytes. */
struct share {
	double serves;
	double best;
	size_t bytes;
};

/* load.c */
void *allocate(size_t count, size_t size);
pid_t start_child(void);
void stop_child(pid_t child);
void load_init(struct load *load, enum pattern pattern, size_t count, size_t size);
void load_shuffle(struct load *load);
uint32_t load_pick(const struct load *load, uint64_t *state);
void load_start(struct load *load, size_t fast_bytes, const int nodes[2]);
struct share load_share(const struct load *load, int node, unsigned int seconds);
void load_end(struct load *load);

/* redis.c */
void load_start_on_redis(struct load *load, pid_t server, const char *socket_path);

#endif
