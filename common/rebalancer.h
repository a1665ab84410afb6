/* SPDX-License-Identifier: MIT */
/*
 * The rebalancer: when a pass over kept memory is due, and what its outcome means for the next.
 * The module runs it for each PMBIND_F_KEEP binding, and the library for a target that is kept
 * from outside. Each brings only its own way to see signs of change, and to make a pass.
 *
 * Looking at every page is the main cost, so there is no pass unless pages may be out of order.
 * Times are nanoseconds of a monotonic clock.
 */
#ifndef MEMID_REBALANCER_H
#define MEMID_REBALANCER_H

#include <linux/types.h>
#ifndef __KERNEL__
#include <stdbool.h>
#endif

#define MEMID_SECOND		1000000000ULL

/*
 * A pass that moves pages without raising the score has only undone someone else's moves.
 * The pause after each such pass doubles, between these limits.
 */
#define MEMID_MIN_BACKOFF	(2 * MEMID_SECOND)
#define MEMID_MAX_BACKOFF	(64 * MEMID_SECOND)

/* How long it waits for pages to be let go, and at least for changes that give no sign. */
#define MEMID_RETRY_PAUSE	(8 * MEMID_SECOND)
#define MEMID_IDLE_PAUSE	(64 * MEMID_SECOND)

/*
 * If a pass moves at most 1/256 of its pages, its CPU time counts as the cost of a scan. The
 * pause is at least the first multiple of that, and the second if there is no sign of change.
 */
#define MEMID_SCAN_ONLY_SHARE	256
#define MEMID_BUSY_FACTOR	20
#define MEMID_IDLE_FACTOR	400

/*
 * Under the mode hot, moves average at most this many bytes a second. After a pass that finds
 * next to nothing, and with no sign of change, the pause is this multiple of its cost.
 */
#define MEMID_HOT_RATE		(256ULL << 20)
#define MEMID_HOT_FACTOR	200

/**
 * struct memid_rebalancer - what is remembered between passes. With zeroes, a pass is due.
 * @next_pass: the time before which none may begin
 * @deadline: the time at which one is due without any sign
 * @scan_cost: the CPU time of the latest that moved next to nothing
 * @backoff: grows while passes move pages and gain nothing
 * @activity: that of the last pass
 * @room: the least that the ids which it found full have had together since
 * @score: the best since the last pass that moved nothing
 */
struct memid_rebalancer {
	__u64 next_pass;
	__u64 deadline;
	__u64 scan_cost;
	__u64 backoff;
	__u64 activity;
	__u64 room;
	__u64 score;
};

/**
 * struct memid_pass - the outcome of one pass
 * @activity: any number that changes when pages may have, as it was before the pass
 * @nr_pages: the pages that it looked at
 * @moved: those that it moved
 * @score: the sum, over the pages on listed ids, of how early in their list they lie
 * @cpu_time: what it took
 * @promoted: the pages that it moved up by heat
 * @bounced: those of them that had been moved only a while before
 * @has_skipped: whether it left pages that are likely to be movable soon
 * @misses_changes: whether pages can change without a change in @activity
 * @has_new_full_ids: whether the ids that it found full are others than before
 */
struct memid_pass {
	__u64 activity;
	__u64 nr_pages;
	__u64 moved;
	__u64 score;
	__u64 cpu_time;
	__u64 promoted;
	__u64 bounced;
	bool has_skipped;
	bool misses_changes;
	bool has_new_full_ids;
};

static inline __u64 memid_greater(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

static inline bool memid_rebalancer_is_paused(const struct memid_rebalancer *state, __u64 now)
{
	return now < state->next_pass;
}

/*
 * Whether to make a pass, once the pause is over. @room is what the full ids have now, and @step
 * the least gain that is worth one. Room is an estimate, so it is compared with its earlier value
 * and not with zero. A reading from after a pass would hide what was freed during it.
 */
static inline bool memid_rebalancer_is_due(struct memid_rebalancer *state, __u64 now,
					   __u64 activity, __u64 room, __u64 step)
{
	bool gained = room >= state->room + step;

	if (gained || room < state->room)
		state->room = room;
	return gained || activity != state->activity || now >= state->deadline;
}

/* Returns the least pause after @pass. */
static inline __u64 memid_rebalancer_note_cost(struct memid_rebalancer *state,
					       const struct memid_pass *pass)
{
	if (pass->moved <= pass->nr_pages / MEMID_SCAN_ONLY_SHARE)
		state->scan_cost = pass->cpu_time;
	return state->scan_cost * MEMID_BUSY_FACTOR;
}

static inline __u64 memid_longer_backoff(__u64 backoff)
{
	return 2 * backoff > MEMID_MAX_BACKOFF ? MEMID_MAX_BACKOFF :
						 memid_greater(2 * backoff, MEMID_MIN_BACKOFF);
}

/* Returns the pause that the gain of @pass calls for. */
static inline __u64 memid_rebalancer_note_gain(struct memid_rebalancer *state,
					       const struct memid_pass *pass)
{
	if (!pass->moved) {
		state->score = pass->score;
		state->backoff /= 2;
		return pass->has_skipped ? MEMID_RETRY_PAUSE : 0;
	}

	if (pass->score > state->score)
		state->backoff = 0;
	else
		state->backoff = memid_longer_backoff(state->backoff);
	state->score = memid_greater(state->score, pass->score);
	return state->backoff;
}

static inline void memid_rebalancer_note_pass(struct memid_rebalancer *state, __u64 now,
					      const struct memid_pass *pass)
{
	state->next_pass = now + memid_greater(memid_rebalancer_note_cost(state, pass),
					       memid_rebalancer_note_gain(state, pass));
	state->activity = pass->activity;

	if (pass->has_skipped)
		state->deadline = now;
	else if (pass->misses_changes)
		state->deadline = now + memid_greater(state->scan_cost * MEMID_IDLE_FACTOR,
						      MEMID_IDLE_PAUSE);
	else
		state->deadline = ~0ULL;

	/* The room that was read before has been used, or is that of other ids. */
	if (pass->moved || pass->has_new_full_ids)
		state->room = 0;
}

/*
 * The same for a pass by heat, over pages of @page_size. Heat changes without a sign, so another
 * is always due in the end. It has gained nothing if most of what it promoted had only just moved.
 */
static inline void memid_rebalancer_note_hot_pass(struct memid_rebalancer *state, __u64 now,
						  const struct memid_pass *pass, __u64 page_size)
{
	bool has_moved = pass->moved > pass->nr_pages / MEMID_SCAN_ONLY_SHARE;
	__u64 pause = memid_greater(memid_rebalancer_note_cost(state, pass),
				    pass->moved * (MEMID_SECOND / (MEMID_HOT_RATE / page_size)));

	if (has_moved && 2 * pass->bounced > pass->promoted) {
		state->backoff = memid_longer_backoff(state->backoff);
		pause = memid_greater(pause, state->backoff);
	} else if (has_moved) {
		state->backoff /= 2;
	}

	state->next_pass = now + memid_greater(pause, MEMID_SECOND / 2);
	state->deadline = now;
	if (!has_moved)
		state->deadline += memid_greater(state->scan_cost * MEMID_HOT_FACTOR, MEMID_SECOND);
	state->activity = pass->activity;
}

#endif
