// SPDX-License-Identifier: MIT
/*
 * Packs by the rule for threads itself, pair by pair. Whether two buffers may overlay
 * then depends on their offsets, which the packers of plain lifetimes cannot express.
 */
#include "job.h"

/* How many of a neighbour's chunks a buffer tries to start on before it goes above. */
#define MAX_TRIES 16

/* Beyond this many buffers, trying every offset is hopeless. */
#define MAX_EXACT 24

/* The greedy search stops after this many rounds per buffer with no improvement. */
#define PATIENCE 20

enum relation { FREE, SAME_THREADS, APART };

/**
 * struct sharing - a group being placed
 * @job: the job
 * @count: the size of the group
 * @order: its buffers, in the order of placing
 * @at: the offset of each entry of @order
 * @near: room to sort the neighbours of one
 * @scratch: holds these
 */
struct sharing {
	struct job *job;
	uint32_t count;
	struct keyed *order;
	uint64_t *at;
	struct keyed *near;
	struct scratch scratch;
};

static enum relation relation(const struct job *job, uint32_t one, uint32_t other)
{
	const struct life *a = &job->lives[one], *b = &job->lives[other];
	const struct memid_plan *plan = job->plan;
	bool wraps = plan->loop && ((!a->since && b->until == job->nr_moments) ||
				    (!b->since && a->until == job->nr_moments));

	if (!wraps && (a->until <= b->since || b->until <= a->since))
		return FREE;
	if ((a->first < b->end && b->first < a->end) ||
	    !plan->buffers[one].owner.threads || !plan->buffers[other].owner.threads)
		return APART;
	return SAME_THREADS;
}

/* Whether @len bytes from @in_a of one buffer and from @in_b of another have the same owners. */
static bool same_threads(const struct owner *a, uint64_t in_a, const struct owner *b, uint64_t in_b,
			 uint64_t len)
{
	uint64_t left_a = a->chunk - in_a % a->chunk, left_b = b->chunk - in_b % b->chunk;
	uint64_t thread = a->first + in_a / a->chunk % a->threads, turns;

	if (thread != b->first + in_b / b->chunk % b->threads)
		return false;
	if (len <= min_u64(left_a, left_b))
		return true;

	/* The owner changes, so it must do so at the same bytes, and wrap around together. */
	if (left_a != left_b)
		return false;
	len -= left_a;
	if (a->chunk != b->chunk && len > min_u64(a->chunk, b->chunk))
		return false;
	turns = (len + a->chunk - 1) / a->chunk;
	return a->threads == b->threads || thread + turns < min_u64(a->threads, b->threads);
}

/*
 * Returns @offset if entry @rank may lie there beside entry @other. Otherwise a higher
 * offset to try, which with @every skips no valid offset.
 */
static uint64_t avoid(const struct sharing *sharing, uint32_t rank, uint64_t offset, uint32_t other,
		      bool every)
{
	uint32_t one = sharing->order[rank].index, two = sharing->order[other].index;
	const struct buffer *a = &sharing->job->plan->buffers[one];
	const struct buffer *b = &sharing->job->plan->buffers[two];
	uint64_t base = sharing->at[other], top = base + b->size, turn;
	uint64_t start = max_u64(offset, base), end = min_u64(offset + a->size, top);
	enum relation kind;

	sharing->job->budget.spent += 5;
	kind = start < end ? relation(sharing->job, one, two) : FREE;
	if (kind != SAME_THREADS)
		return kind == FREE ? offset : top;

	sharing->job->budget.spent += 20;
	if (same_threads(&a->owner, start - offset, &b->owner, start - base, end - start))
		return offset;
	if (every)
		return offset + 1;
	if (a->owner.first - b->owner.first >= b->owner.threads)
		return top;

	/* The neighbour's next chunk that belongs to the thread of this buffer's first byte. */
	turn = offset < base ? 0 : (offset - base) / b->owner.chunk + 1;
	turn += (a->owner.first - b->owner.first + b->owner.threads - turn % b->owner.threads) %
		b->owner.threads;
	return turn <= b->size / b->owner.chunk ? base + turn * b->owner.chunk : top;
}

static const struct buffer *entry(const struct sharing *sharing, uint32_t rank)
{
	return &sharing->job->plan->buffers[sharing->order[rank].index];
}

static uint64_t top_of(const struct sharing *sharing, uint32_t rank)
{
	return sharing->at[rank] + entry(sharing, rank)->size;
}

static uint64_t first_fit(struct sharing *sharing, uint32_t rank)
{
	const struct buffer *buffer = entry(sharing, rank);
	uint32_t count = 0, passed = 0, tries = 0;
	struct keyed *near = sharing->near;
	uint64_t offset = 0;

	for (uint32_t i = 0; i < rank; i++)
		if (relation(sharing->job, sharing->order[rank].index, sharing->order[i].index))
			near[count++] = (struct keyed){ sharing->at[i], i };
	sort_keyed(near, count);
	sharing->job->budget.spent += 4 * (uint64_t)rank + sort_cost(count);

	for (uint32_t i = 0; i < count && near[i].key < offset + buffer->size;) {
		uint64_t next = avoid(sharing, rank, offset, near[i].index, false);
		uint64_t top = top_of(sharing, near[i].index);

		if (next == offset) {
			passed += i == passed && top <= offset;
			i++;
			continue;
		}
		/* At the new offset it may no longer be in phase with those that it overlays. */
		tries = next < top && tries < MAX_TRIES ? tries + 1 : 0;
		offset = align_up(tries ? next : top, buffer->align);
		i = passed;
	}
	return offset;
}

static void keep_if_lower(const struct sharing *sharing, struct goal *goal, uint64_t *offsets)
{
	uint64_t peak = 0;

	for (uint32_t rank = 0; rank < sharing->count; rank++)
		peak = max_u64(peak, top_of(sharing, rank));
	if (peak >= goal->peak)
		return;
	goal->peak = peak;
	for (uint32_t rank = 0; rank < sharing->count; rank++)
		offsets[sharing->order[rank].index] = sharing->at[rank];
}

/* Orders the group by size. */
static int sharing_init(struct sharing *sharing, struct job *job, struct group group)
{
	*sharing = (struct sharing){ .job = job, .count = group.count };
	scratch_array(&sharing->scratch, sharing->order, 2 * (size_t)group.count);
	scratch_array(&sharing->scratch, sharing->near, 2 * (size_t)group.count);
	if (!scratch_array(&sharing->scratch, sharing->at, group.count)) {
		scratch_free(&sharing->scratch);
		return -1;
	}

	for (uint32_t i = 0; i < group.count; i++) {
		double size = (double)job->plan->buffers[group.members[i]].size;

		sharing->order[i] = (struct keyed){ descending(size), group.members[i] };
	}
	sort_keyed(sharing->order, group.count);
	return 0;
}

/* Sorts by offset in the best layout, with noise. The buffers at its peak move forward. */
static void perturb(struct sharing *sharing, const struct goal *goal, const uint64_t *offsets,
		    uint64_t *random)
{
	double noise = random_unit(random) * random_unit(random) * (double)goal->peak;

	for (uint32_t rank = 0; rank < sharing->count; rank++) {
		uint64_t offset = offsets[sharing->order[rank].index];
		double key = (double)offset;

		if (offset + entry(sharing, rank)->size == goal->peak)
			key *= random_unit(random);
		sharing->order[rank].key = (uint64_t)(key + noise * random_unit(random));
	}
	sort_keyed(sharing->order, sharing->count);
}

/* Lowers the layout in @offsets, whose peak is in @goal, if first fit can. */
int share_greedily(struct job *job, struct group group, struct goal *goal, uint64_t *offsets)
{
	uint64_t rounds = job->budget.fast ? 2 : PATIENCE * (uint64_t)group.count, random = 0;
	struct sharing sharing;

	/* One round looks at every pair. */
	if (2 * (uint64_t)group.count * group.count > work_left(&job->budget))
		return 0;
	if (sharing_init(&sharing, job, group))
		return -1;

	for (uint64_t round = 0; round < rounds && !goal_is_settled(goal); round++) {
		uint64_t peak = goal->peak;
		uint32_t rank;

		for (rank = 0; rank < group.count && work_left(&job->budget); rank++)
			sharing.at[rank] = first_fit(&sharing, rank);
		if (rank < group.count)
			break;
		keep_if_lower(&sharing, goal, offsets);
		if (goal->peak < peak && !job->budget.fast)
			round = 0;
		perturb(&sharing, goal, offsets, &random);
	}
	scratch_free(&sharing.scratch);
	return 0;
}

/* Rounding every offset of a valid layout down to a multiple of this keeps it valid. */
static uint64_t find_grain(const struct sharing *sharing)
{
	uint64_t lengths = 0, grain;

	for (uint32_t rank = 0; rank < sharing->count; rank++) {
		lengths = gcd(entry(sharing, rank)->size, lengths);
		if (entry(sharing, rank)->owner.threads > 1)
			lengths = gcd(entry(sharing, rank)->owner.chunk, lengths);
	}

	/* Every alignment must divide it or be a multiple of it. */
	do {
		grain = lengths;
		for (uint32_t rank = 0; rank < sharing->count; rank++)
			if (lengths % entry(sharing, rank)->align)
				lengths = gcd(entry(sharing, rank)->align, lengths);
	} while (grain != lengths);
	return grain;
}

/* Tries every offset for every buffer. */
static enum fit_result try_all(struct sharing *sharing, uint64_t capacity, uint64_t grain)
{
	uint32_t rank = 0;
	uint64_t offset = 0;

	while (work_left(&sharing->job->budget)) {
		const struct buffer *buffer = entry(sharing, rank);
		uint64_t next;

		offset = align_up(align_up(offset, grain), buffer->align);
		sharing->job->budget.spent += 15;
		if (offset + buffer->size > capacity) {
			if (!rank)
				return INFEASIBLE;
			offset = sharing->at[--rank] + 1;
			continue;
		}

		next = offset;
		for (uint32_t other = 0; other < rank && next == offset; other++)
			next = avoid(sharing, rank, offset, other, true);
		if (next == offset) {
			sharing->at[rank++] = offset;
			next = 0;
		}
		if (rank == sharing->count)
			return FITS;
		offset = next;
	}
	return UNDECIDED;
}

/* Settles @goal for a small group, if the budget allows. */
int share_exactly(struct job *job, struct group group, struct goal *goal, uint64_t *offsets)
{
	enum fit_result result = FITS;
	struct sharing sharing;
	uint64_t grain;

	if (group.count > MAX_EXACT || job->budget.fast)
		return 0;
	if (sharing_init(&sharing, job, group))
		return -1;

	grain = find_grain(&sharing);
	while (result == FITS && !goal_is_settled(goal)) {
		uint64_t capacity = min_u64(goal->capacity, goal->peak - 1);

		result = try_all(&sharing, capacity, grain);
		if (result == FITS)
			keep_if_lower(&sharing, goal, offsets);
		else if (result == INFEASIBLE)
			goal->bound = capacity + 1;
	}
	scratch_free(&sharing.scratch);
	return 0;
}
