// SPDX-License-Identifier: MIT
/*
 * The order rule by heat. Each run, from the hottest down, takes the first id of its list that
 * has room, or that has enough much colder runs to evict. Those then find a place in their turn.
 * Nothing moves here.
 */
#include "array.h"
#include "rank.h"

/* A run evicts only those that are this many times colder. */
#define HYSTERESIS	2

/* Runs are exchanged only to gain this share of the accesses that first ids serve, or of the others if that is less. */
#define MIN_GAIN	0.1

/* The kernel's count of free pages lags, so an exchange of base pages evicts this many more than it promotes. */
#define SLACK		64

/* A pass under MEMID_MOVE_KEEP promotes at most this share of the target, or this many bytes if that is more. */
#define QUOTA_SHARE	16
#define MIN_QUOTA	((size_t)256 << 20)

/**
 * struct chooser - the state of one choice
 * @pass: the pass
 * @ranking: the runs
 * @exchanges: whether a run may evict others
 * @held: the pages on the limited class, once the goals so far have been reached
 * @room: likewise, those that each id can take
 * @has_slack: for each id, whether SLACK has been taken from its room
 * @coldest: for each id, and then for the limited class, the index from which to look for a run to evict
 */
struct chooser {
	struct pass *pass;
	struct ranking *ranking;
	bool exchanges;
	uint64_t held;
	int64_t *room;
	bool *has_slack;
	size_t *coldest;
};

static double rate_of(const struct pass *pass, const struct ranked *ranked)
{
	return pass->move->heat->rates[ranked->run->grade.level];
}

/*
 * A run that has lately been moved needs more to come back, unless the heat is changing. Huge pages
 * may be too few to show a change, and their levels lie too close together for that margin.
 */
static double margin_for(const struct pass *pass, const struct ranked *ranked)
{
	bool would_bounce = ranked->run->grade.was_moved && !(ranked->run->kind & RUN_HUGE) && heatmap_is_settled(pass->move->heat);

	return would_bounce ? HYSTERESIS * HYSTERESIS : HYSTERESIS;
}

static uint16_t entry_of(const struct list *list, int place)
{
	uint16_t entry = 0;

	while (entry < list->count && list->places[entry] != place)
		entry++;
	return entry;
}

/* Returns false if @run is to stay, and then notes why if that leaves it out of order. */
static bool describe(struct pass *pass, struct run *run, uint32_t process, const struct lists *lists, struct ranked *ranked)
{
	const struct list *list = run->is_settled || !lists->count ? NULL : list_for(pass, lists, run);
	uint8_t reason = NO_REASON;

	if (!list || !list->count || was_put_on_device(pass, run, list))
		return false;
	*ranked = (struct ranked){ run, list, process, entry_of(list, run->place), 0, false, false };
	if (ranked->from)
		reason = run->grade.is_stuck ? PMBIND_LEFT_BUSY : skip_reason(pass, run, list->places[0]);
	leave_run(run, reason == NO_REASON && ranked->from == list->count ? PMBIND_LEFT_NO_ROOM : reason);

	for (unsigned int i = 0; !run->grade.is_stuck && i < list->count + list->nr_lower; i++)
		if (list->places[i] != run->place && skip_reason(pass, run, list->places[i]) == NO_REASON)
			return true;
	return false;
}

/* Sorts by counting. Among equals, lower addresses count as hotter. */
int rank_runs(struct pass *pass, struct ranking *ranking)
{
	const struct survey *survey = &pass->survey;
	size_t ends[MAX_LEVELS * NR_SCORES] = {};
	struct ranked *slots = calloc(survey->nr_runs + 1, sizeof(*slots));

	if (!slots)
		return fail_out_of_memory();
	for (size_t i = 0; i < survey->nr_runs; i++)
		ends[priority_of(&survey->runs[i])]++;
	for (size_t i = 1; i < ARRAY_SIZE(ends); i++)
		ends[i] += ends[i - 1];

	for (uint32_t process = 0; process < survey->members.count; process++) {
		for (size_t i = survey->members.all[process].first_run; i < survey->members.all[process].end_run; i++) {
			struct ranked ranked;

			if (describe(pass, &survey->runs[i], process, &ranking->lists[process], &ranked))
				slots[--ends[priority_of(&survey->runs[i])]] = ranked;
		}
	}

	ranking->all = slots;
	for (size_t i = 0; i < survey->nr_runs; i++)
		if (slots[i].run)
			slots[ranking->count++] = slots[i];
	return 0;
}

/* Books @pages of @run, which may be negative, on @place. hugetlb has pools of its own. */
static void book(struct chooser *chooser, const struct run *run, int place, int64_t pages)
{
	if (id_at(chooser->pass->machine, place) && !(run->kind & RUN_HUGETLB))
		chooser->room[place] -= pages;
	if (is_limited(chooser->pass, place))
		chooser->held += (uint64_t)pages;
}

/* Evicts the coldest run from @place, or with -1 from the limited class, for @hotter or with NULL for the limit. */
static bool evict(struct chooser *chooser, int place, const struct ranked *hotter)
{
	const struct pass *pass = chooser->pass;
	size_t *next = &chooser->coldest[place < 0 ? pass->machine->ids->count : (size_t)place];

	if (hotter && (!chooser->exchanges || hotter->run->grade.level <= pass->move->heat->unknown))
		return false;
	for (; *next < chooser->ranking->count; ++*next) {
		struct ranked *victim = &chooser->ranking->all[*next];
		const struct run *run = victim->run;

		if (hotter && rate_of(pass, victim) * margin_for(pass, hotter) > rate_of(pass, hotter))
			return false;
		if (victim->is_evicted || (place < 0 ? !is_limited(pass, run->place) : run->place != place) ||
		    (hotter && run->grade.level == pass->move->heat->unknown))
			continue;
		if (place >= 0 && !chooser->has_slack[place] && !(run->kind & RUN_HUGE)) {
			chooser->has_slack[place] = true;
			chooser->room[place] -= SLACK;
		}
		victim->is_evicted = true;
		book(chooser, run, run->place, -(int64_t)run->nr);
		return true;
	}
	return false;
}

/* Whether the @entry of its list can take @ranked, if need be at the cost of others. */
static bool make_room(struct chooser *chooser, const struct ranked *ranked, unsigned int entry)
{
	const struct pass *pass = chooser->pass;
	const struct run *run = ranked->run;
	int place = ranked->list->places[entry];
	bool is_charged = is_limited(pass, place) && (ranked->is_evicted || !is_limited(pass, run->place));
	bool is_listed = entry < ranked->list->count;

	if (place != run->place && skip_reason(pass, run, place) != NO_REASON)
		return false;
	while (!(run->kind & RUN_HUGETLB) && chooser->room[place] < run->nr)
		if (!is_listed || !evict(chooser, place, ranked))
			return false;
	while (is_charged && chooser->held + run->nr > pass->limit)
		if (!is_listed || !evict(chooser, -1, ranked))
			return false;
	return true;
}

/* An evicted run may go anywhere, even back if the room that it made was not used. So may one on a GPU that is not listed. */
static void choose_goal(struct chooser *chooser, struct ranked *ranked)
{
	const struct run *run = ranked->run;
	bool must_leave = ranked->is_evicted || (ranked->from == ranked->list->count && is_on_gpu(chooser->pass->machine, run->place));
	unsigned int end = must_leave ? ranked->list->count + ranked->list->nr_lower : ranked->from, entry = 0;

	while (entry < end && !make_room(chooser, ranked, entry))
		entry++;
	ranked->moves = entry < end && ranked->list->places[entry] != run->place;
	ranked->goal = ranked->moves ? (uint16_t)entry : ranked->from;

	if (ranked->moves && !ranked->is_evicted)
		book(chooser, run, run->place, -(int64_t)run->nr);
	if (ranked->moves || ranked->is_evicted)
		book(chooser, run, ranked->moves ? ranked->list->places[entry] : run->place, run->nr);
}

/* Returns what is left of @quota. */
static uint64_t choose(struct chooser *chooser, uint64_t quota)
{
	struct ranking *ranking = chooser->ranking;
	size_t nr_ids = chooser->pass->machine->ids->count;

	memcpy(chooser->room, ranking->room, nr_ids * sizeof(*chooser->room));
	memset(chooser->has_slack, 0, nr_ids * sizeof(*chooser->has_slack));
	memset(chooser->coldest, 0, (nr_ids + 1) * sizeof(*chooser->coldest));
	chooser->held = chooser->pass->held;
	for (struct ranked *ranked = ranking->all; ranked < ranking->all + ranking->count; ranked++)
		*ranked = (struct ranked){ ranked->run, ranked->list, ranked->process, ranked->from, ranked->from, false, false };

	while (chooser->held > chooser->pass->limit && evict(chooser, -1, NULL))
		continue;
	for (size_t i = ranking->count; i--;) {
		struct ranked *ranked = &ranking->all[i];

		if (ranked->is_evicted || (quota && ranked->from))
			choose_goal(chooser, ranked);
		if (ranked->moves && !ranked->is_evicted)
			quota -= min_size(quota, ranked->run->nr);
	}
	return quota;
}

static bool has_evicted_in_vain(const struct pass *pass, const struct ranking *ranking)
{
	double served = 0, missed = 0, gain = 0;
	bool has_evicted = false;

	for (const struct ranked *ranked = ranking->all; ranked < ranking->all + ranking->count; ranked++) {
		double accesses = rate_of(pass, ranked) * ranked->run->nr;

		*(ranked->from ? &missed : &served) += accesses;
		gain += accesses * (ranked->from - (double)min_size(ranked->goal, ranked->list->count));
		has_evicted |= ranked->is_evicted;
	}
	return has_evicted && gain < MIN_GAIN * (served < missed ? served : missed);
}

static uint64_t quota_of(const struct pass *pass)
{
	uint64_t resident = 0;

	if (!(pass->move->options.flags & MEMID_MOVE_KEEP))
		return UINT64_MAX;
	for (size_t i = 0; i < pass->machine->ids->count; i++)
		resident += pass->survey.pages[i];
	return max_size(resident / QUOTA_SHARE, MIN_QUOTA / page_size());
}

/* Gives each run its goal. Without @promotes, it only evicts what is past the limit. */
int choose_goals(struct pass *pass, struct ranking *ranking, bool promotes)
{
	size_t nr_ids = pass->machine->ids->count;
	uint64_t quota = promotes ? quota_of(pass) : 0;
	struct chooser chooser = { pass, ranking, promotes, 0, calloc(nr_ids + 1, sizeof(*chooser.room)),
				   calloc(nr_ids + 1, sizeof(*chooser.has_slack)),
				   calloc(nr_ids + 1, sizeof(*chooser.coldest)) };
	int err = chooser.room && chooser.has_slack && chooser.coldest ? 0 : fail_out_of_memory();

	/* A choice that the quota has cut short shows only a part of its gain. */
	if (!err && choose(&chooser, quota) && has_evicted_in_vain(pass, ranking)) {
		chooser.exchanges = false;
		choose(&chooser, quota);
	}
	free(chooser.room);
	free(chooser.has_slack);
	free(chooser.coldest);
	return err;
}
