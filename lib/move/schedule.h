/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_SCHEDULE_H
#define MEMID_MOVE_SCHEDULE_H

#include <stdbool.h>

#include "../base/clock.h"

/* The longest pause after passes that gain nothing. */
#define MAX_BACKOFF	(64 * SECOND)

/* Work that no sign of change calls for is followed by a pause of this multiple of its CPU time. */
#define IDLE_FACTOR	400

/**
 * struct schedule - when the rebalancer's next pass is due. With zeroes, that is now.
 * @next_pass: the time before which none may begin
 * @deadline: the time at which one is due without any sign
 * @scan_cost: the CPU time of the latest that moved next to nothing
 * @backoff: grows while passes move pages and gain nothing
 * @activity: that of the last pass
 * @room: the least that the ids which it found full have had together since
 * @score: the best since the last pass that moved nothing
 * @nr_pages: those of the last pass
 */
struct schedule {
	uint64_t next_pass;
	uint64_t deadline;
	uint64_t scan_cost;
	uint64_t backoff;
	uint64_t activity;
	uint64_t room;
	uint64_t score;
	uint64_t nr_pages;
};

/**
 * struct outcome - what a pass has done
 * @nr_pages: the pages that it looked at
 * @moved: those that it moved
 * @score: the sum, over the pages on listed ids, of how early in their list they lie
 * @promoted: the pages that it moved up by heat
 * @bounced: those of them that had been moved only a while before
 * @needs_heat: whether any pages compete for an id, so that their heat matters
 * @full: for each id of the machine, whether it ran out of room; or NULL
 * @activity: a number that changes when pages may have, as it was before the pass. The rebalancer sets this and the rest.
 * @cpu_time: what the pass took
 * @has_skipped: whether it left pages that are likely to be movable soon
 * @has_new_full_ids: whether the ids that it found full are others than before
 */
struct outcome {
	uint64_t nr_pages;
	uint64_t moved;
	uint64_t score;
	uint64_t promoted;
	uint64_t bounced;
	bool needs_heat;
	bool *full;
	uint64_t activity;
	uint64_t cpu_time;
	bool has_skipped;
	bool has_new_full_ids;
};

uint64_t longer_backoff(uint64_t backoff);
bool schedule_is_due(struct schedule *schedule, uint64_t now, uint64_t activity, uint64_t room);
uint64_t schedule_note_cost(struct schedule *schedule, const struct outcome *pass);
void schedule_note_pass(struct schedule *schedule, uint64_t now, const struct outcome *pass);
void schedule_note_failure(struct schedule *schedule, uint64_t now);
void schedule_note_hot_pass(struct schedule *schedule, uint64_t now, const struct outcome *pass);

#endif
