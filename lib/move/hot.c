// SPDX-License-Identifier: MIT
/*
 * Moves runs to the goals that rank.c has chosen, in steps that each make room for the next:
 * evictions from the last id of the lists up, and then promotions to the first id and down. A run
 * whose goal is still full goes to a later id, and comes up with the promotions.
 */
#include "../base/clock.h"
#include "../base/debug.h"
#include "array.h"
#include "rank.h"

static int add_lists(struct pass *pass)
{
	return take_lists(pass, &pass->ranking->lists[pass->process - pass->survey.members.all]);
}

static uint64_t pages_of_room(const struct pass *pass, size_t place)
{
	const struct memid_info *id = id_at(pass->machine, (int)place);

	return room_of_id(&pass->machine->own, id->id, id->node) / page_size();
}

static bool is_in_a_list(const struct pass *pass, int place)
{
	for (size_t process = 0; process < pass->survey.members.count; process++)
		if (is_in_any(&pass->ranking->lists[process], place))
			return true;
	return false;
}

/*
 * Room is an estimate. If the hottest runs were given some that cannot be had, they would never
 * evict anything. An id that is in no list only takes what is left over, and is not measured.
 */
static void estimate_room(struct pass *pass)
{
	struct unusable *unusable = pass->move->unusable;
	uint64_t now = nanoseconds(CLOCK_MONOTONIC);

	for (size_t i = 0; i < pass->machine->ids->count; i++) {
		uint64_t room = is_in_a_list(pass, (int)i) ? pages_of_room(pass, i) : INT64_MAX / 2;

		if (i < PMBIND_MAX_IDS && now < unusable[i].until) {
			unusable[i].pages = min_size(unusable[i].pages, room);
			room -= unusable[i].pages;
		}
		pass->ranking->room[i] = room < pages_per_bit(SIZE_HUGE) ? 0 : (int64_t)room;
	}
}

static int offer(struct pass *pass, struct run *run, int place)
{
	int from = run->place, queued;

	if (place == from || (charge_for(pass, run, place) > 0 && pass->held + run->nr > pass->limit))
		return 0;
	queued = offer_run(pass, run, place);
	if (queued <= 0 || (run->kind & RUN_HUGETLB))
		return queued;

	pass->ranking->room[place] -= run->nr;
	if (id_at(pass->machine, from))
		pass->ranking->room[from] += run->nr;
	return 1;
}

/* Only a whole node says at once that it is full, so an evicted run goes by the estimates too. */
static int evict_runs(struct pass *pass)
{
	for (const struct ranked *ranked = pass->ranking->first; ranked < pass->ranking->end; ranked++) {
		const struct list *list = ranked->list;
		struct run *run = ranked->run;

		for (unsigned int i = ranked->goal; !run->is_settled && i < list->count + list->nr_lower; i++)
			if ((i == ranked->goal || !is_limited(pass, list->places[i])) &&
			    (pass->ranking->room[list->places[i]] >= run->nr || (run->kind & RUN_HUGETLB)) &&
			    offer(pass, run, list->places[i]) < 0)
				return -1;
	}
	return 0;
}

static int promote_runs(struct pass *pass)
{
	for (const struct ranked *ranked = pass->ranking->first; ranked < pass->ranking->end; ranked++)
		if (!ranked->run->is_settled && offer(pass, ranked->run, ranked->list->places[ranked->goal]) < 0)
			return -1;
	return 0;
}

static int step_of(const struct ranked *ranked)
{
	return ranked->is_evicted ? -1 - ranked->from : ranked->goal;
}

/* Room may run out before the plan does, so the hottest runs go first. */
static int compare_moves(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	return step_of(a) - step_of(b) ?: (a->process > b->process) - (a->process < b->process) ?:
	       (a->is_evicted ? 0 : priority_of(b->run) - priority_of(a->run)) ?: (a->run > b->run) - (a->run < b->run);
}

/* The time for which it counts doubles while it keeps happening. */
static void note_unusable(struct unusable *unusable, uint64_t pages)
{
	uint64_t now = nanoseconds(CLOCK_MONOTONIC);

	if (now > unusable->until + MAX_BACKOFF)
		unusable->pause = 0;
	if (now > unusable->until)
		unusable->pause = longer_backoff(unusable->pause);
	unusable->until = now + unusable->pause;
	unusable->pages = pages;
}

/* An id that was full may have room after the next step. */
static void reopen_full_ids(struct pass *pass)
{
	for (size_t i = 0; i < pass->machine->ids->count; i++) {
		struct queue *queue = &pass->queues[i];

		if (queue->is_full && i < PMBIND_MAX_IDS && !is_dry_run(pass))
			note_unusable(&pass->move->unusable[i], pages_of_room(pass, i));
		if (queue->is_full)
			pass->ranking->room[i] = 0;
		queue->is_full = false;
		queue->assumed_room = (uint64_t)(pass->ranking->room[i] > 0 ? pass->ranking->room[i] : 0);
	}
}

/* Makes @count moves, which are all evictions or all promotions. */
static int make_moves(struct pass *pass, struct ranked *moves, size_t count)
{
	struct ranking *ranking = pass->ranking;

	qsort(moves, count, sizeof(*moves), compare_moves);
	for (ranking->end = moves; ranking->end < moves + count;) {
		const struct ranked *first = ranking->end;

		for (ranking->first = ranking->end; ranking->end < moves + count; ranking->end++)
			if (step_of(ranking->end) != step_of(first) || ranking->end->process != first->process)
				break;
		if (first == moves || step_of(first) != step_of(first - 1))
			reopen_full_ids(pass);
		if (work_on(pass, &pass->survey.members.all[first->process], first->is_evicted ? evict_runs : promote_runs))
			return -1;
	}
	reopen_full_ids(pass);
	return 0;
}

/* Puts the runs that move first, the evicted ones before the others. Returns how many are evicted. */
static size_t keep_only_moves(struct pass *pass, struct ranking *ranking)
{
	size_t count = 0, nr_evicted = 0;

	for (size_t i = 0; i < ranking->count; i++) {
		struct ranked ranked = ranking->all[i];
		const struct run *run = ranked.run;

		pass->outcome->score += (uint64_t)run->nr * (ranked.list->count - min_size(ranked.goal, ranked.list->count));
		pass->outcome->needs_heat |= ranked.goal && !(run->kind & RUN_HUGETLB) && (!run->stuck || run->reason == PMBIND_LEFT_NO_ROOM);
		if (!ranked.moves)
			continue;
		ranking->all[count++] = ranking->all[nr_evicted];
		ranking->all[ranked.is_evicted ? nr_evicted++ : count - 1] = ranked;
	}
	ranking->count = count;
	return nr_evicted;
}

/* Lets an evicted run that has gone past its goal move once more. */
static void note_moves(struct pass *pass, struct ranked *moves, size_t count)
{
	for (struct ranked *ranked = moves; ranked < moves + count; ranked++) {
		struct run *run = ranked->run;
		bool has_moved = run->is_settled && !run->stuck;

		if (!is_dry_run(pass) && (has_moved || (run->stuck && run->reason != PMBIND_LEFT_NO_ROOM)))
			heatmap_mark(pass->move->heat, run, !has_moved);
		if (has_moved && ranked->goal < ranked->from) {
			pass->outcome->promoted += run->nr;
			pass->outcome->bounced += run->grade.was_moved ? run->nr : 0;
		}
		pass->outcome->needs_heat |= !has_moved && !(run->kind & RUN_HUGETLB);
		if (run->stuck && run->reason == PMBIND_LEFT_NO_ROOM && ranked->from < ranked->list->count)
			leave_run(run, NO_REASON);
		if (has_moved && ranked->is_evicted && ranked->goal < ranked->list->count &&
		    run->place != ranked->list->places[ranked->goal]) {
			run->is_settled = false;
			ranked->is_evicted = false;
		}
	}
}

static int follow_ranking(struct pass *pass, struct ranking *ranking)
{
	size_t nr_evicted = keep_only_moves(pass, ranking), count = 0;

	debug("by heat: %zu runs make way, and %zu move up", nr_evicted, ranking->count - nr_evicted);
	if (make_moves(pass, ranking->all, nr_evicted))
		return -1;
	note_moves(pass, ranking->all, nr_evicted);

	for (size_t i = 0; i < ranking->count; i++)
		if (!ranking->all[i].is_evicted)
			ranking->all[count++] = ranking->all[i];
	if (make_moves(pass, ranking->all, count))
		return -1;
	note_moves(pass, ranking->all, count);
	return 0;
}

/* One round over a survey that has blocks. Without @promotes, it only evicts what is past the limit. */
int move_by_heat(struct pass *pass, bool promotes)
{
	const struct members *members = &pass->survey.members;
	struct ranking ranking = { .lists = calloc(members->count + 1, sizeof(*ranking.lists)),
				   .room = calloc(pass->machine->ids->count + 1, sizeof(*ranking.room)) };
	int err = ranking.lists && ranking.room ? heatmap_update(pass->move->heat, &pass->survey) : fail_out_of_memory();

	pass->ranking = &ranking;
	for (size_t i = 0; !err && i < members->count; i++)
		err = work_on(pass, &members->all[i], add_lists);
	if (!err) {
		estimate_room(pass);
		err = rank_runs(pass, &ranking) ?: choose_goals(pass, &ranking, promotes) ?: follow_ranking(pass, &ranking);
	}

	for (size_t i = 0; ranking.lists && i < members->count; i++)
		free(ranking.lists[i].all);
	free(ranking.lists);
	free(ranking.all);
	free(ranking.room);
	pass->ranking = NULL;
	return err;
}
