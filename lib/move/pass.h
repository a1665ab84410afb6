/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_PASS_H
#define MEMID_MOVE_PASS_H

#include "handle.h"
#include "machine.h"

struct heatmap;

/* The @pages of an id's room that a pass could not get, which count for nothing @until the end of a @pause. */
struct unusable {
	uint64_t pages;
	uint64_t until;
	uint64_t pause;
};

/**
 * struct move - one call of memid_move()
 * @handle: the target
 * @text: the policy
 * @options: the options
 * @report: the counts
 * @has_surveyed: whether @report has its @before
 * @heat: the heatmap under the mode hot, and otherwise NULL
 * @unusable: then, that of each place
 */
struct move {
	struct memid_target *handle;
	const char *text;
	struct memid_move_options options;
	struct memid_move_report *report;
	bool has_surveyed;
	struct heatmap *heat;
	struct unusable unusable[PMBIND_MAX_IDS];
};

/**
 * struct outcome - what the rebalancer needs to know of a pass
 * @moved: the pages that it moved
 * @score: the sum, over the pages on listed ids, of how early in their list they lie
 * @promoted: the pages that it moved up by heat
 * @bounced: those of them that had been moved only a while before
 * @needs_heat: whether any pages compete for an id, so that their heat matters
 * @full: for each id of the machine, whether it ran out of room; or NULL
 */
struct outcome {
	uint64_t moved;
	uint64_t score;
	uint64_t promoted;
	uint64_t bounced;
	bool needs_heat;
	bool *full;
};

/* queue.c */
int tell_progress(const struct move *move);

/* pass.c */
int run_pass(struct move *move, const struct machine *machine, bool promotes, struct outcome *outcome);

/* keep.c */
int keep_in_order(struct move *move);

#endif
