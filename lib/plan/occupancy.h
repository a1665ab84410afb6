/* SPDX-License-Identifier: MIT */
#ifndef MEMID_PLAN_OCCUPANCY_H
#define MEMID_PLAN_OCCUPANCY_H

#include "problem.h"

/* Which addresses are occupied at which time. First fit finds the lowest free offset in it. */
struct occupancy {
	struct occupancy_node *tree;
	size_t nr_leaves;
	struct work_budget *budget;
};

int occupancy_init(struct occupancy *used, uint32_t nr_slices, struct work_budget *budget);
void occupancy_clear(struct occupancy *used);
uint64_t occupancy_find_free(const struct occupancy *used, const struct item *item,
			     uint64_t capacity);
int occupancy_add(struct occupancy *used, const struct item *item, uint64_t offset);
void occupancy_destroy(struct occupancy *used);

#endif
