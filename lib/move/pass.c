// SPDX-License-Identifier: MIT
/*
 * The order rule and the limit, for a whole target. A round surveys it, demotes what is past
 * the limit from its last page down, and then offers each run, from its first page up, the ids
 * that come before the one that it is on. A run goes whole or not at all, because it may be one
 * huge page. A pass is one round, and more if that has left the survey out of date. Under the mode
 * hot, its first round goes by heat instead, in hot.c.
 */
#include "../ids/policy.h"
#include "array.h"
#include "rank.h"

/* The rounds of a pass, besides one for each id that runs out of room. */
#define MAX_ROUNDS	3

static int demote_run(struct pass *pass, struct run *run)
{
	const struct list *list = list_for(pass, &pass->lists, run);
	int queued = 0;

	leave_run(run, PMBIND_LEFT_NO_ROOM);
	for (unsigned int i = 0; !queued && i < list->count + list->nr_lower; i++)
		if (!is_limited(pass, list->places[i]))
			queued = offer_run(pass, run, list->places[i]);
	return queued < 0 ? -1 : 0;
}

/* What was queued may turn out to be stuck, and then more has to go. */
static int demote_process(struct pass *pass)
{
	if (!pass->lists.all && take_lists(pass, &pass->lists))
		return -1;
	for (size_t i = pass->process->end_run; pass->lists.count && i-- > pass->process->first_run;) {
		struct run *run = &pass->survey.runs[i];

		if (pass->held <= pass->limit && flush_queues(pass))
			return -1;
		if (pass->held <= pass->limit)
			break;
		if (!run->is_settled && is_limited(pass, run->place) && demote_run(pass, run))
			return -1;
	}
	return 0;
}

/* A run that stays on a listed id because the earlier ones are full is in order. Any memory will do for the rest, but not a GPU's. */
static int promote_run(struct pass *pass, struct run *run)
{
	const struct list *list = list_for(pass, &pass->lists, run);
	size_t start = first_entry_for(run, list->mode);

	for (unsigned int rank = 0; rank < list->count; rank++) {
		int place = list->places[(start + rank) % list->count], is_placed = place == run->place;
		bool charges = charge_for(pass, run, place) > 0;

		if (is_placed && rank && run->reason == PMBIND_LEFT_NO_ROOM)
			leave_run(run, NO_REASON);
		if (!is_placed && !(charges && pass->held + run->nr > pass->limit))
			is_placed = offer_run(pass, run, place);
		if (!is_placed)
			continue;

		/* A large folio may have taken its neighbours along, past the limit. */
		pass->needs_round |= charges;
		run->is_settled = true;
		pass->outcome->score += (uint64_t)run->nr * (list->count - rank);
		return is_placed < 0 ? -1 : 0;
	}
	return list->nr_lower && is_on_gpu(pass->machine, run->place) ? demote_run(pass, run) : 0;
}

static int promote_process(struct pass *pass)
{
	struct memid_move_report *report = pass->move->report;

	if (!pass->lists.all && take_lists(pass, &pass->lists))
		return -1;
	for (size_t i = pass->process->first_run; pass->lists.count && i < pass->process->end_run; i++) {
		struct run *run = &pass->survey.runs[i];

		report->done = min_size(report->done + run->nr * page_size(), report->before.resident);
		if (!run->is_settled && !was_put_on_device(pass, run, list_for(pass, &pass->lists, run)) && promote_run(pass, run))
			return -1;
	}
	return 0;
}

static void report_round(struct pass *pass, bool promotes)
{
	struct memid_move_report *report = pass->move->report;
	const struct survey *survey = &pass->survey;

	survey_usage(survey, pass->machine, &report->after);
	report->over_limit = (pass->held - min_size(pass->held, pass->limit)) * page_size();
	if (!promotes)
		return;

	memset(report->left, 0, sizeof(report->left));
	for (size_t i = 0; i < survey->nr_runs; i++)
		if (survey->runs[i].stuck)
			report->left[survey->runs[i].reason] += survey->runs[i].stuck * page_size();
}

static int take_survey(struct pass *pass)
{
	struct move *move = pass->move;

	survey_free(&pass->survey);
	if (survey_take(&pass->survey, move->handle, pass->machine,
			(is_dry_run(pass) ? 0 : SURVEY_REVEALS) | (move->heat ? SURVEY_BLOCKS : 0)))
		return -1;
	pass->needs_round = pass->survey.is_disturbed;

	pass->held = 0;
	for (size_t i = 0; i < pass->machine->ids->count; i++)
		pass->held += is_limited(pass, (int)i) ? pass->survey.pages[i] : 0;
	if (!move->has_surveyed)
		survey_usage(&pass->survey, pass->machine, &move->report->before);
	move->has_surveyed = pass->survey.nr_processes || move->has_surveyed;
	return 0;
}

static int run_round(struct pass *pass, bool promotes)
{
	const struct members *members = &pass->survey.members;
	int err = take_survey(pass);

	if (err || !pass->survey.nr_processes)
		return err;

	if (promotes)
		pass->outcome->score = 0;
	if (pass->move->heat && (promotes || pass->held > pass->limit))
		err = move_by_heat(pass, promotes);
	for (size_t i = members->count; !err && pass->held > pass->limit && i--;)
		err = work_on(pass, &members->all[i], demote_process);
	for (size_t i = 0; !err && promotes && !pass->move->heat && i < members->count; i++)
		err = work_on(pass, &members->all[i], promote_process);
	if (!err && pass->move->handle->job)
		err = put_back_bound_runs(pass);
	report_round(pass, promotes);
	return err;
}

static size_t count_full(const struct pass *pass)
{
	size_t count = 0;

	for (size_t i = 0; i < pass->machine->ids->count; i++)
		count += pass->queues[i].is_full;
	return count;
}

static int run_rounds(struct pass *pass, bool promotes)
{
	size_t rounds = 0;

	do {
		if (run_round(pass, promotes))
			return -1;
		/* A large folio may have taken its neighbours along, past the limit. */
		pass->needs_round |= pass->outcome->promoted;
		pass->needs_round &= !is_dry_run(pass);
	} while (pass->needs_round && !pass->move->heat && ++rounds < MAX_ROUNDS + count_full(pass));

	/* However restless the target is, the limit has the last word. */
	if (pass->needs_round && pass->limited_class && run_round(pass, false))
		return -1;
	if (survey_check(&pass->survey, pass->move->handle))
		return -1;
	return pass->confined ? fail_outside_cpuset_of(pass->confined) : 0;
}

/* Without @promotes it only holds the target to its limit. A process that it had to leave out is a failure, at the end. */
int run_pass(struct move *move, const struct machine *machine, bool promotes, struct outcome *outcome)
{
	struct pass pass = { .move = move, .machine = machine, .outcome = outcome, .limit = UINT64_MAX };
	size_t count = machine->ids->count;
	int err;

	if (move->options.flags & MEMID_MOVE_LIMIT) {
		pass.limit = move->options.limit / page_size();
		if (find_limited_class(machine->ids, move->text, &pass.limited_class))
			return -1;
	}

	pass.queues = calloc(count + 1, sizeof(*pass.queues));
	if (!pass.queues)
		return fail_out_of_memory();
	for (size_t i = 0; i < count; i++) {
		pass.queues[i].batch.machine = machine;
		pass.queues[i].batch.place = (int)i;
		pass.queues[i].assumed_room = machine->ids->entries[i].free / page_size();
	}

	err = run_rounds(&pass, promotes);
	for (size_t i = 0; i < count; i++) {
		if (outcome->full)
			outcome->full[i] = pass.queues[i].is_full;
		budget_close(&pass.queues[i].budget);
		free(pass.queues[i].batch.transfers);
	}
	free(pass.queues);
	survey_free(&pass.survey);
	return err;
}
