// SPDX-License-Identifier: MIT
/*
 * When the rebalancer makes a pass, and what its outcome means for the next. Looking at every
 * page is the main cost, so passes are rare unless there is a sign that pages are out of order.
 */
#include "../base/util.h"
#include "schedule.h"

/* A pass that moves pages without raising the score has only undone someone else's moves. The pause then doubles, from this. */
#define MIN_BACKOFF	(2 * SECOND)

/* How long it waits for pages to be let go, and at least for changes that give no sign. */
#define RETRY_PAUSE	(8 * SECOND)
#define IDLE_PAUSE	(64 * SECOND)

/* If a pass moves at most this share of its pages, its CPU time counts as the cost of a scan. Each pause is at least this multiple of that. */
#define SCAN_ONLY_SHARE	256
#define BUSY_FACTOR	20

/*
 * Under the mode hot, moves average at most this many bytes a second. After a pass that finds
 * next to nothing, and with no sign of change, the pause is this multiple of its cost.
 */
#define HOT_RATE	((uint64_t)256 << 20)
#define HOT_FACTOR	200

uint64_t longer_backoff(uint64_t backoff)
{
	return min_size(max_size(2 * backoff, MIN_BACKOFF), MAX_BACKOFF);
}

/*
 * @room is the bytes that the full ids have now. It is an estimate, so it is compared with its
 * earlier value and not with zero. A reading from after a pass would hide what was freed during it.
 */
bool schedule_is_due(struct schedule *schedule, uint64_t now, uint64_t activity, uint64_t room)
{
	bool gained = room >= schedule->room + BLOCK_BYTES;

	if (now < schedule->next_pass)
		return false;
	if (gained || room < schedule->room)
		schedule->room = room;
	return gained || activity != schedule->activity || now >= schedule->deadline;
}

static bool has_only_scanned(const struct outcome *pass)
{
	return pass->moved <= pass->nr_pages / SCAN_ONLY_SHARE;
}

/* Returns the least pause after @pass. */
uint64_t schedule_note_cost(struct schedule *schedule, const struct outcome *pass)
{
	if (has_only_scanned(pass))
		schedule->scan_cost = pass->cpu_time;
	return schedule->scan_cost * BUSY_FACTOR;
}

/* Returns the pause that the gain of @pass calls for. */
static uint64_t note_gain(struct schedule *schedule, const struct outcome *pass)
{
	/* The pages that have gone took their part of the score along. */
	if (pass->nr_pages + pass->nr_pages / SCAN_ONLY_SHARE < schedule->nr_pages)
		schedule->score = 0;
	schedule->nr_pages = pass->nr_pages;

	if (!pass->moved) {
		schedule->score = pass->score;
		schedule->backoff /= 2;
		return 0;
	}

	schedule->backoff = pass->score > schedule->score ? 0 : longer_backoff(schedule->backoff);
	schedule->score = max_size(schedule->score, pass->score);
	return schedule->backoff;
}

/* Some changes give no sign, as when another process fills a hole. */
void schedule_note_pass(struct schedule *schedule, uint64_t now, const struct outcome *pass)
{
	schedule->next_pass = now + max_size(schedule_note_cost(schedule, pass), note_gain(schedule, pass));
	schedule->deadline = now + (pass->has_skipped ? RETRY_PAUSE : max_size(schedule->scan_cost * IDLE_FACTOR, IDLE_PAUSE));
	schedule->activity = pass->activity;

	/* The room that was read before has been used, or is that of other ids. */
	if (pass->moved || pass->has_new_full_ids)
		schedule->room = 0;
}

void schedule_note_failure(struct schedule *schedule, uint64_t now)
{
	schedule->backoff = longer_backoff(schedule->backoff);
	schedule->next_pass = now + schedule->backoff;
	schedule->deadline = now;
}

/* Is schedule_note_pass() for a pass by heat. It has gained nothing if most of what it promoted had only just moved. */
void schedule_note_hot_pass(struct schedule *schedule, uint64_t now, const struct outcome *pass)
{
	uint64_t pause = max_size(schedule_note_cost(schedule, pass), pass->moved * (SECOND / (HOT_RATE / page_size())));

	schedule->deadline = now;
	if (has_only_scanned(pass)) {
		schedule->deadline += max_size(schedule->scan_cost * HOT_FACTOR, SECOND);
	} else if (2 * pass->bounced > pass->promoted) {
		schedule->backoff = longer_backoff(schedule->backoff);
		pause = max_size(pause, schedule->backoff);
	} else {
		schedule->backoff /= 2;
	}
	schedule->next_pass = now + max_size(pause, SECOND / 2);
	schedule->activity = pass->activity;
}
