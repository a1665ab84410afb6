/* SPDX-License-Identifier: MIT */
/*
 * One call of memid_plan_solve(). Each layer calls the next: barriers.c chooses the
 * barriers, tiers.c each tier's buffers, threads.c what may overlay what, and
 * pack.c or share.c the offsets.
 */
#ifndef MEMID_PLAN_JOB_H
#define MEMID_PLAN_JOB_H

#include "model.h"
#include "problem.h"

enum { NO_BARRIER, DECLARED, EXTRA };

/**
 * struct life - a buffer's lifetime in moments, which number the plan's times in order from 1
 * @first: when it starts
 * @end: when it ends
 * @since: the last barrier up to @first, or 0
 * @until: the first barrier from @end on, or the job's @nr_moments
 */
struct life {
	uint32_t first;
	uint32_t end;
	uint32_t since;
	uint32_t until;
};

/* Epochs [first, end). */
struct epochs {
	uint32_t first;
	uint32_t end;
};

/**
 * struct job - a plan being solved
 * @plan: the plan
 * @budget: the work budget of the whole call
 * @scratch: holds the arrays below
 * @nr_moments: one more than the last moment
 * @times: in a threaded plan, the time of each moment
 * @barriers: whether each moment has a barrier, and of which kind
 * @lives: for each buffer
 * @safe: in a threaded plan, the epochs of each buffer; see safe_item()
 * @widened: whether an entry of @safe was lengthened to turn the loop into a straight line
 * @watched: NULL, or the goal to report as progress
 */
struct job {
	const struct memid_plan *plan;
	struct work_budget budget;
	struct scratch scratch;
	uint32_t nr_moments;
	int64_t *times;
	uint8_t *barriers;
	struct life *lives;
	struct epochs *safe;
	bool widened;
	const struct goal *watched;
};

/* Some buffers, by index. None has size 0. */
struct group {
	uint32_t *members;
	uint32_t count;
};

/* timeline.c */
int timeline_init(struct job *job);
int timeline_update(struct job *job);
struct item plain_item(const struct job *job, uint32_t buffer);
struct item loose_item(const struct job *job, uint32_t buffer);
struct item safe_item(const struct job *job, uint32_t buffer);

/* share.c */
int share_greedily(struct job *job, struct group group, struct goal *goal, uint64_t *offsets);
int share_exactly(struct job *job, struct group group, struct goal *goal, uint64_t *offsets);

/* threads.c */
int group_pack(struct job *job, struct group group, struct goal *goal, uint64_t *offsets);

/* tiers.c */
int tiers_solve(struct job *job, bool probe, struct place *places, uint64_t *bound);

/* barriers.c */
int barriers_solve(struct job *job, struct place *places, uint64_t *bound);

#endif
