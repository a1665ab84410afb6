// SPDX-License-Identifier: MIT
/* The public calls on a target, which check their arguments and turn the counts into a result. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "../base/error.h"
#include "../ids/policy.h"
#include "heatmap.h"
#include "lists.h"
#include "survey.h"
#include "watch.h"

#define KNOWN_FLAGS	(MEMID_MOVE_DRY_RUN | MEMID_MOVE_KEEP | MEMID_MOVE_LIMIT)

/* How often to count again when a process calls exec meanwhile. */
#define MAX_SURVEYS	3

static int count_usage(struct memid_target *handle, const struct machine *machine, struct memid_usage *usage)
{
	struct survey survey = {};
	int err, surveys = 0;

	do {
		survey_free(&survey);
		err = survey_take(&survey, handle, machine, 0);
	} while (!err && survey.is_disturbed && ++surveys < MAX_SURVEYS);

	if (!err) {
		survey_usage(&survey, machine, usage);
		err = handle->pid ? survey_check(&survey, handle) : 0;
	}
	survey_free(&survey);
	return err;
}

int memid_target_usage(struct memid_target *target, struct memid_usage *usage)
{
	struct machine machine;
	int err, cancel_state;

	if (!target || !usage)
		return fail(EINVAL, "memid_target_usage() needs a target and a usage to fill");

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	err = machine_open(&machine, NULL, false);
	if (!err) {
		err = count_usage(target, &machine, usage);
		machine_close(&machine);
	}
	pthread_setcancelstate(cancel_state, NULL);
	return err;
}

static int check_options(const struct memid_move_options *options)
{
	uint64_t unknown = options->flags & ~(uint64_t)KNOWN_FLAGS;

	for (size_t i = 0; i < ARRAY_SIZE(options->reserved); i++)
		unknown |= options->reserved[i];
	if (unknown)
		return fail(EINVAL, "not valid options of a move; zero them first");
	if (options->limit && !(options->flags & MEMID_MOVE_LIMIT))
		return fail(EINVAL, "a limit needs the flag MEMID_MOVE_LIMIT");
	if ((options->flags & MEMID_MOVE_DRY_RUN) && (options->flags & MEMID_MOVE_KEEP))
		return fail(EINVAL, "a dry run cannot keep a target");
	return 0;
}

static int check_limit(const struct move *move, const struct machine *machine, const struct memid_policy *policy)
{
	const char *limited;

	if (policy->mode == PMBIND_INTERLEAVE)
		return fail(EINVAL, "an interleave has no first class to limit; use weights, as in hbm*3");
	if (find_limited_class(machine->ids, move->text, &limited))
		return -1;

	for (unsigned int i = 0; i < policy->nr_ids; i++)
		if (!is_of_class(machine, place_of_id(machine, policy->ids[i]), limited))
			return 0;
	return policy->mode != PMBIND_BIND ? 0 :
	       fail(EINVAL, "the list has only %s, so pages past the limit cannot go anywhere; list another class", limited);
}

static int result_of_counts(const struct memid_move_report *report, unsigned int mode)
{
	uint64_t refused = report->left[PMBIND_LEFT_NO_ROOM] + report->left[PMBIND_LEFT_QUOTA];

	if (report->over_limit)
		return fail(EDQUOT, "%" PRIu64 " KiB past the limit could not be moved; %s", report->over_limit / 1024,
			    "raise the limit, or list an id that can take them");
	if (mode == PMBIND_BIND && refused)
		return fail(ENOMEM, "the listed ids are full, with %" PRIu64 " KiB unplaced; %s", refused / 1024,
			    "list more ids, or use preferred");
	return 0;
}

/* Bad text is refused here, before anything has moved. */
static int run_move(struct move *move)
{
	bool keeps = move->options.flags & MEMID_MOVE_KEEP;
	struct outcome outcome = {};
	struct heatmap heat = {};
	struct memid_policy policy;
	struct machine machine;
	int err;

	if (machine_open(&machine, NULL, move->options.flags & MEMID_MOVE_DRY_RUN))
		return -1;
	err = policy_resolve_within(&policy, move->text, machine.ids, 0, 0, NULL);
	if (!err && (move->options.flags & MEMID_MOVE_LIMIT))
		err = check_limit(move, &machine, &policy);
	if (!err && policy.mode == PMBIND_HOT) {
		move->heat = &heat;
		err = check_can_sample(&machine.own, "the mode hot") ?: keeps ? 0 : measure_heat(move, &machine);
	}
	if (!err && !keeps)
		err = run_pass(move, &machine, true, &outcome) ?: result_of_counts(move->report, policy.mode);
	machine_close(&machine);
	if (!err && keeps)
		err = keep_in_order(move);
	move->heat = NULL;
	heatmap_clear(&heat);
	return err;
}

int memid_move(struct memid_target *target, const char *text, const struct memid_move_options *options,
	       struct memid_move_report *report)
{
	struct memid_move_report unwanted;
	struct move move = { .handle = target, .text = text, .report = report ?: &unwanted };
	int err, cancel_state;

	*move.report = (struct memid_move_report){};
	if (!target || !text)
		return fail(EINVAL, "memid_move() needs a target and a policy");
	if (options)
		move.options = *options;
	if (check_options(&move.options))
		return -1;

	/* A thread that was cancelled on the way would leave descriptors, claims and threads behind. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	err = run_move(&move);
	pthread_setcancelstate(cancel_state, NULL);
	return err;
}
