/* SPDX-License-Identifier: GPL-2.0 */
/* The planner's rules, byte by byte and by brute force, with none of its code. */
#ifndef SELFTEST_PLAN_ORACLE_H
#define SELFTEST_PLAN_ORACLE_H

#include "../../tools/bench/plan/generate.h"

#define MAX_BUFFERS	64
#define MAX_TIME	32
#define ANY		MEMID_PLAN_ANY
#define NO_LIMIT	MEMID_PLAN_UNLIMITED
#define EVERY_THREAD	(-1)

/* Times are from 0 to below MAX_TIME, and @barriers has a bit for each. */
struct program {
	struct memid_plan_buffer buffers[MAX_BUFFERS];
	size_t count;
	uint32_t barriers;
	bool threaded;
	bool loop;
};

struct program random_program(uint64_t *seed, size_t count, int times, uint64_t max_size);
void add_threads(struct program *program, uint64_t *seed, unsigned int threads);
struct memid_plan *plan_of(const struct program *program, uint64_t capacity);
void get_offsets(const struct memid_plan *plan, size_t count, uint64_t *offsets);
uint32_t extra_barriers_of(const struct memid_plan *plan);

int owner_of_byte(const struct memid_plan_buffer *buffer, uint64_t byte);
bool may_lie_at(const struct program *program, size_t a, uint64_t at_a, size_t b, uint64_t at_b);
bool is_sound(const struct program *program, const uint64_t *offsets, uint64_t capacity);
bool is_sound_plan(const struct program *program, const struct memid_plan *plan, uint64_t capacity);
bool can_fit(const struct program *program, uint64_t capacity);
uint64_t lowest_peak(const struct program *program);

#endif
