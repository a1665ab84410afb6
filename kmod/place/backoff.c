// SPDX-License-Identifier: GPL-2.0
/* How long the rebalancer leaves a binding alone after a pass. */
#include <linux/jiffies.h>
#include <linux/minmax.h>

#include "backoff.h"

/*
 * A pass that migrates pages without raising the score has only undone someone else's moves.
 * The pause after each such pass doubles, between these limits.
 */
#define MIN_BACKOFF	(2 * HZ)
#define MAX_BACKOFF	(64 * HZ)

/* No event says that a page is no longer pinned, shared or locked, so retry this often. */
#define RETRY_PAUSE	(8 * HZ)

/*
 * If a pass migrates at most 1/256 of its pages, its CPU time counts as the cost of
 * a scan. The pause is at least SCAN_COST_FACTOR times that cost.
 */
#define SCAN_ONLY_SHARE		256
#define SCAN_COST_FACTOR	20

void memid_choose_pause(struct memid_scan_state *state, const struct memid_pass *pass)
{
	if (pass->moved <= pass->nr_pages / SCAN_ONLY_SHARE)
		state->min_pause = nsecs_to_jiffies(pass->cpu_ns * SCAN_COST_FACTOR);

	if (!pass->moved) {
		state->score = pass->score;
		state->backoff /= 2;
		state->pause = max_t(unsigned long, state->min_pause,
				     state->has_skipped ? RETRY_PAUSE : 0);
		return;
	}

	state->backoff = pass->score > state->score ? 0 :
			 clamp_t(unsigned long, 2 * state->backoff, MIN_BACKOFF, MAX_BACKOFF);
	state->score = max(state->score, pass->score);
	state->pause = max(state->min_pause, state->backoff);
}
