/* SPDX-License-Identifier: MIT */
#ifndef MEMID_PLAN_GAPS_H
#define MEMID_PLAN_GAPS_H

#include "problem.h"

/* Which bytes are taken at which time, for finding the lowest gap that holds an item. */
struct gaps {
	struct gaps_node *tree;
	size_t nr_leaves;
	struct effort *effort;
};

int gaps_init(struct gaps *gaps, uint32_t nr_slices, struct effort *effort);
void gaps_clear(struct gaps *gaps);
uint64_t gaps_find(const struct gaps *gaps, const struct item *item, uint64_t capacity);
int gaps_take(struct gaps *gaps, const struct item *item, uint64_t offset);
void gaps_destroy(struct gaps *gaps);

#endif
