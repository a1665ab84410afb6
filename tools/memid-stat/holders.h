/* SPDX-License-Identifier: MIT */
#ifndef MEMID_STAT_HOLDERS_H
#define MEMID_STAT_HOLDERS_H

#include "sample.h"

/* What one process has on the place with the index @place. */
struct holding {
	size_t place;
	uint64_t bytes;
	pid_t pid;
	char name[PROCESS_NAME_SIZE];
};

/**
 * struct holders - who holds the memory of the machine
 * @total: the sum of their samples
 * @all: in order of place, and the largest first
 * @count: how many
 */
struct holders {
	struct sample total;
	struct holding *all;
	size_t count;
};

/* holders.c */
void holders_take(struct holders *holders, const struct places *places, unsigned int flags);
void holders_free(struct holders *holders);

/* table.c, json.c and prometheus.c */
void print_holders_table(const struct holders *holders, bool in_bytes);
void print_holders_json(const struct holders *holders);
void print_holders_metrics(const struct holders *holders);

#endif
