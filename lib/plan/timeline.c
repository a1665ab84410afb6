// SPDX-License-Identifier: MIT
/*
 * Turns times and barriers into items. The barriers cut time into epochs, and two
 * buffers have a barrier between them exactly if they have no epoch in common.
 */
#include "job.h"

static void number_moments(struct job *job, struct keyed *events, size_t count)
{
	const struct memid_plan *plan = job->plan;
	uint32_t moment = 0;

	sort_keyed(events, count);
	for (size_t i = 0; i < count; i++) {
		uint32_t event = events[i].index;

		if (!i || events[i].key != events[i - 1].key)
			moment++;
		if (plan->threaded)
			job->times[moment] = time_of_key(events[i].key);
		if (event >= 2 * plan->count)
			job->barriers[moment] = DECLARED;
		else if (event & 1)
			job->lives[event / 2].end = moment;
		else
			job->lives[event / 2].first = moment;
	}
	job->nr_moments = moment + 1;
	job->budget.spent += sort_cost(count);
}

int timeline_init(struct job *job)
{
	const struct memid_plan *plan = job->plan;
	size_t count = 2 * (size_t)plan->count + plan->barriers.count;
	struct scratch scratch = {};
	struct keyed *events;
	uint32_t next = 0;

	if (plan->threaded) {
		scratch_array(&job->scratch, job->times, count + 1);
		scratch_array(&job->scratch, job->safe, plan->count);
	}
	scratch_array(&job->scratch, job->barriers, count + 1);
	if (!scratch_array(&job->scratch, job->lives, plan->count) ||
	    !scratch_array(&scratch, events, 2 * count))
		return -1;

	for (uint32_t i = 0; i < plan->count; i++, next += 2) {
		events[next] = (struct keyed){ time_key(plan->buffers[i].lower), next };
		events[next + 1] = (struct keyed){ time_key(plan->buffers[i].upper), next + 1 };
	}
	for (size_t i = 0; i < plan->barriers.count; i++, next++)
		events[next] = (struct keyed){ time_key(plan->barriers.at[i]), next };

	number_moments(job, events, count);
	scratch_free(&scratch);
	return plan->threaded ? timeline_update(job) : 0;
}

struct item plain_item(const struct job *job, uint32_t buffer)
{
	return (struct item){
		.size = job->plan->buffers[buffer].size,
		.align = job->plan->buffers[buffer].align,
		.first = job->lives[buffer].first,
		.end = job->lives[buffer].end,
		.index = buffer,
	};
}

/* A relaxed lifetime. If two overlap, the buffers cannot share memory. */
struct item loose_item(const struct job *job, uint32_t buffer)
{
	struct item item = plain_item(job, buffer);

	if (job->plan->threaded && !job->plan->buffers[buffer].owner.threads) {
		item.first = job->lives[buffer].since;
		item.end = job->lives[buffer].until;
	}
	return item;
}

/* A conservative lifetime. If two are disjoint, the buffers can share memory. */
struct item safe_item(const struct job *job, uint32_t buffer)
{
	struct item item = plain_item(job, buffer);

	if (job->plan->threaded) {
		item.first = job->safe[buffer].first;
		item.end = job->safe[buffer].end;
	}
	return item;
}

/*
 * In a loop the last epoch is also the first, so the @count epochs form a circle.
 * Cut it at the barrier that the fewest bytes live across, and let those live throughout.
 */
static void cut_loop(struct job *job, uint32_t count, uint64_t *across)
{
	struct epochs *safe = job->safe;
	uint32_t cut = 1;

	for (uint32_t i = 0; i < job->plan->count; i++) {
		if (safe[i].end - safe[i].first < count) {
			across[safe[i].first + 1] += job->plan->buffers[i].size;
			across[safe[i].end] -= job->plan->buffers[i].size;
		}
	}
	for (uint32_t barrier = 1; barrier <= count; barrier++) {
		across[barrier] += across[barrier - 1];
		if (across[barrier] < across[cut])
			cut = barrier;
	}
	job->widened = count && across[cut];

	for (uint32_t i = 0; i < job->plan->count; i++) {
		uint32_t length = safe[i].end - safe[i].first;

		safe[i].first = count ? (safe[i].first + count - cut) % count : 0;
		safe[i].end = safe[i].first + length;
		if (safe[i].end > count) {
			safe[i].first = 0;
			safe[i].end = count ?: 1;
		}
	}
}

/* Follows a change to @job->barriers, in a threaded plan. */
int timeline_update(struct job *job)
{
	const struct memid_plan *plan = job->plan;
	struct scratch scratch = {};
	uint32_t count = 0, *edges, *epochs;
	uint64_t *across;

	scratch_array(&scratch, edges, job->nr_moments + 1);
	scratch_array(&scratch, epochs, job->nr_moments);
	if (!scratch_array(&scratch, across, job->nr_moments + 1)) {
		scratch_free(&scratch);
		return -1;
	}

	for (uint32_t moment = 1; moment < job->nr_moments; moment++) {
		if (job->barriers[moment])
			edges[++count] = moment;
		epochs[moment] = count;
	}
	edges[count + 1] = job->nr_moments;

	for (uint32_t i = 0; i < plan->count; i++) {
		struct life *life = &job->lives[i];

		job->safe[i].first = epochs[life->first];
		job->safe[i].end = epochs[life->end - 1] + 1;
		life->since = edges[job->safe[i].first];
		life->until = edges[job->safe[i].end];
	}
	if (plan->loop)
		cut_loop(job, count, across);

	job->budget.spent += 200 + 20 * (uint64_t)plan->count + 4 * (uint64_t)job->nr_moments;
	scratch_free(&scratch);
	return 0;
}
