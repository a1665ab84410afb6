/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_PASS_H
#define MEMID_MOVE_PASS_H

#include "handle.h"
#include "machine.h"

/**
 * struct move - one call of memid_move()
 * @handle: the target
 * @text: the policy
 * @options: the options
 * @report: the counts
 * @has_surveyed: whether @report has its @before
 */
struct move {
	struct memid_target *handle;
	const char *text;
	struct memid_move_options options;
	struct memid_move_report *report;
	bool has_surveyed;
};

/**
 * struct outcome - what the rebalancer needs to know of a pass
 * @moved: the pages that it moved
 * @score: the sum, over the pages on listed ids, of how early in their list they lie
 * @full: for each id of the machine, whether it ran out of room; or NULL
 */
struct outcome {
	uint64_t moved;
	uint64_t score;
	bool *full;
};

/* queue.c */
int tell_progress(const struct move *move);

/* pass.c */
int run_pass(struct move *move, const struct machine *machine, bool promotes, struct outcome *outcome);

/* keep.c */
int keep_in_order(struct move *move);

#endif
