/* SPDX-License-Identifier: MIT */
/* A plan as the user has described it. */
#ifndef MEMID_PLAN_MODEL_H
#define MEMID_PLAN_MODEL_H

#include <memoryids/plan.h>

#include "numbers.h"
#include "scratch.h"
#include "sort.h"

/* The ids of a policy, and then any memory. */
#define MAX_TIERS (PMBIND_MAX_IDS + 1)

/* Byte i belongs to thread @first + (i / @chunk) % @threads; to no one if @threads is 0. */
struct owner {
	uint64_t chunk;
	uint32_t first;
	uint32_t threads;
};

struct place {
	uint64_t offset;
	uint32_t id;
	bool set;
};

struct buffer {
	int64_t lower;
	int64_t upper;
	uint64_t size;
	uint64_t align;
	uint64_t accesses;
	struct owner owner;
	struct place place;
	uint32_t pin;
	bool pinned;
};

struct tier {
	uint64_t capacity;
	uint32_t id;
};

struct times {
	int64_t *at;
	size_t count;
	size_t room;
};

/**
 * struct memid_plan - a program's buffers, and where they lie
 * @buffers: in the order in which they were added
 * @count: how many
 * @room: the length of @buffers
 * @total: the sum of their sizes and paddings, which no peak passes
 * @barriers: those declared, in any order
 * @extra: those that the solver has added, in order
 * @tiers: best first
 * @nr_tiers: at least 1
 * @has_tiers: whether they were given, and are not the default
 * @spills: whether a tier's region may use the later ones
 * @policy_flags: for those regions
 * @numbering: that of the policy which gave the tiers, or 0
 * @threaded: whether the rule for threads applies
 * @loop: whether it also applies from the end to the start
 */
struct memid_plan {
	struct buffer *buffers;
	uint32_t count;
	size_t room;
	uint64_t total;
	struct times barriers;
	struct times extra;
	struct tier tiers[MAX_TIERS];
	uint32_t nr_tiers;
	bool has_tiers;
	bool spills;
	uint32_t policy_flags;
	uint32_t numbering;
	bool threaded;
	bool loop;
};

/* model.c */
bool words_are_zero(const uint32_t *words, size_t count);
uint32_t tier_of(const struct memid_plan *plan, uint32_t id);
int times_add(struct times *times, int64_t time);

/**
 * struct reuse_edge - bytes that one buffer reuses directly after another
 * @from: the earlier buffer
 * @to: the later
 * @offset: the first of these bytes that changes its owner thread, or else the first of all
 * @crosses_threads: whether there is such a byte
 * @wraps: whether @to is in the next iteration
 */
struct reuse_edge {
	uint32_t from;
	uint32_t to;
	uint64_t offset;
	bool crosses_threads;
	bool wraps;
};

typedef int (*reuse_edge_fn)(const struct reuse_edge *edge, void *context);

/* reuse.c */
int walk_reuse_edges(const struct memid_plan *plan, const struct place *places, reuse_edge_fn visit,
		     void *context);

#endif
