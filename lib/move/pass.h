/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_PASS_H
#define MEMID_MOVE_PASS_H

#include "handle.h"
#include "machine.h"
#include "schedule.h"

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

/* queue.c */
int tell_progress(const struct move *move);

/* pass.c */
int run_pass(struct move *move, const struct machine *machine, bool promotes, struct outcome *outcome);

/* keep.c */
int keep_in_order(struct move *move);

#endif
