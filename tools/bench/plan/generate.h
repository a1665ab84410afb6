/* SPDX-License-Identifier: MIT */
#ifndef BENCH_PLAN_GENERATE_H
#define BENCH_PLAN_GENERATE_H

#include <memoryids/plan.h>

/* Buffers, and an offset for each at which they fit. */
struct instance {
	struct memid_plan_buffer *buffers;
	uint64_t *offsets;
	size_t count;
};

uint64_t random_below(uint64_t *state, uint64_t limit);

/* These fill @height at every time, so that is the optimum. They make about @count buffers. */
struct instance generate_cuts(size_t count, uint64_t height, uint64_t seed);
struct instance generate_churn(size_t count, size_t alive, uint64_t height, uint64_t seed);

struct instance instance_new(size_t room);
void instance_thin(struct instance *instance, unsigned int percent, uint64_t seed);
void instance_shuffle(struct instance *instance, uint64_t seed);
void instance_reverse(struct instance *instance);
struct memid_plan *instance_plan(const struct instance *instance, uint64_t capacity);
void instance_free(struct instance *instance);

#endif
