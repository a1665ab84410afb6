// SPDX-License-Identifier: MIT
/* Describing a plan, and reading it back. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "../base/error.h"
#include "../base/util.h"
#include "model.h"

_Static_assert(MEMID_PLAN_UNLIMITED == UNLIMITED, "capacities are passed on as they are");

bool words_are_zero(const uint32_t *words, size_t count)
{
	while (count && !words[count - 1])
		count--;
	return !count;
}

/* The position of the tier with @id, or NONE. */
uint32_t tier_of(const struct memid_plan *plan, uint32_t id)
{
	for (uint32_t tier = 0; tier < plan->nr_tiers; tier++)
		if (plan->tiers[tier].id == id)
			return tier;
	return NONE;
}

int times_add(struct times *times, int64_t time)
{
	if (times->count == times->room) {
		int64_t *grown = grow_array(times->at, &times->room, sizeof(*grown));

		if (!grown)
			return -1;
		times->at = grown;
	}
	times->at[times->count++] = time;
	return 0;
}

struct memid_plan *memid_plan_new(unsigned int flags)
{
	struct memid_plan *plan;

	if (flags & ~(MEMID_PLAN_THREADED | MEMID_PLAN_LOOP)) {
		set_error(EINVAL, "unknown flags %#x for a plan", flags);
		return NULL;
	}
	plan = calloc(1, sizeof(*plan));
	if (!plan) {
		set_error(ENOMEM, "no memory for the plan");
		return NULL;
	}
	plan->tiers[plan->nr_tiers++] = (struct tier){ UNLIMITED, MEMID_PLAN_ANY };
	plan->threaded = flags & MEMID_PLAN_THREADED;
	plan->loop = flags & MEMID_PLAN_LOOP;
	return plan;
}

void memid_plan_free(struct memid_plan *plan)
{
	if (!plan)
		return;
	free(plan->buffers);
	free(plan->barriers.at);
	free(plan->extra.at);
	free(plan);
}

static int check_ownership(const struct memid_plan_buffer *buffer)
{
	bool cyclic = buffer->ownership == MEMID_OWNER_CYCLIC;
	bool split = cyclic || buffer->ownership == MEMID_OWNER_BLOCK;

	if (buffer->ownership > MEMID_OWNER_CYCLIC)
		return fail(EINVAL, "unknown ownership %u", buffer->ownership);
	if (buffer->thread && buffer->ownership != MEMID_OWNER_THREAD)
		return fail(EINVAL, "a thread is named, but the ownership is not one thread's");
	if (buffer->thread >= MEMID_PLAN_MAX_THREADS)
		return fail(EINVAL, "threads count from 0 to %d, so there is no thread %u",
			    MEMID_PLAN_MAX_THREADS - 1, buffer->thread);
	if (!split && (buffer->threads || buffer->chunk))
		return fail(EINVAL, "threads and chunk are only for block or cyclic ownership");
	if (split && (!buffer->threads || buffer->threads > MEMID_PLAN_MAX_THREADS))
		return fail(EINVAL, "block or cyclic ownership needs 1 to %d threads, not %u",
			    MEMID_PLAN_MAX_THREADS, buffer->threads);
	if (cyclic && !buffer->chunk)
		return fail(EINVAL, "cyclic ownership needs a chunk size");
	if (buffer->chunk > MEMID_PLAN_MAX_BYTES)
		return fail(EINVAL, "a chunk of %" PRIu64 " bytes is more than 2^60",
			    buffer->chunk);
	return 0;
}

static int check_buffer(const struct memid_plan *plan, const struct memid_plan_buffer *buffer)
{
	if ((buffer->flags & ~MEMID_BUFFER_PINNED) ||
	    !words_are_zero(buffer->reserved, ARRAY_SIZE(buffer->reserved)))
		return fail(EINVAL, "a buffer has unknown flags or reserved words; zero it first");
	if (buffer->id && !(buffer->flags & MEMID_BUFFER_PINNED))
		return fail(EINVAL, "a buffer names id %u without MEMID_BUFFER_PINNED", buffer->id);
	if (buffer->upper <= buffer->lower)
		return fail(EINVAL, "upper %" PRId64 " is not above lower %" PRId64 "; %s",
			    buffer->upper, buffer->lower, "a buffer lives over [lower, upper)");
	if (buffer->align > MEMID_PLAN_MAX_ALIGN)
		return fail(EINVAL, "an alignment of %" PRIu64 " is more than 2^32", buffer->align);
	if (check_ownership(buffer))
		return -1;

	if (plan->count == MEMID_PLAN_MAX_BUFFERS)
		return fail(E2BIG, "a plan holds at most %d buffers", MEMID_PLAN_MAX_BUFFERS);
	if (buffer->size > MEMID_PLAN_MAX_BYTES ||
	    plan->total + buffer->size + (buffer->align ?: 1) - 1 > MEMID_PLAN_MAX_BYTES)
		return fail(EOVERFLOW, "the sizes overflow: they add up to more than 2^60 bytes");
	return 0;
}

/* Block ownership is cyclic ownership that never wraps. A single chunk has one owner. */
static struct owner owner_of(const struct memid_plan_buffer *buffer)
{
	uint64_t chunk = buffer->chunk ?: 1;

	if (buffer->ownership == MEMID_OWNER_THREAD)
		return (struct owner){ MEMID_PLAN_MAX_BYTES, buffer->thread, 1 };
	if (!buffer->threads)
		return (struct owner){};

	if (buffer->ownership == MEMID_OWNER_BLOCK)
		chunk = align_up((buffer->size + buffer->threads - 1) / buffer->threads, chunk);
	if (buffer->threads == 1 || chunk >= buffer->size)
		return (struct owner){ MEMID_PLAN_MAX_BYTES, 0, 1 };
	return (struct owner){ chunk, 0, buffer->threads };
}

ssize_t memid_plan_add(struct memid_plan *plan, const struct memid_plan_buffer *buffer)
{
	if (check_buffer(plan, buffer))
		return -1;

	if (plan->count == plan->room) {
		struct buffer *grown = grow_array(plan->buffers, &plan->room, sizeof(*grown));

		if (!grown)
			return -1;
		plan->buffers = grown;
	}
	plan->buffers[plan->count] = (struct buffer){
		.lower = buffer->lower,
		.upper = buffer->upper,
		.size = buffer->size,
		.align = buffer->align ?: 1,
		.accesses = buffer->accesses,
		.owner = owner_of(buffer),
		.pin = buffer->id,
		.pinned = buffer->flags & MEMID_BUFFER_PINNED,
	};
	plan->total += buffer->size + plan->buffers[plan->count].align - 1;
	plan->threaded |= buffer->ownership != MEMID_OWNER_UNSTATED;
	return plan->count++;
}

int memid_plan_add_barrier(struct memid_plan *plan, int64_t time)
{
	if (plan->barriers.count == MEMID_PLAN_MAX_BARRIERS)
		return fail(E2BIG, "a plan holds at most %d barriers", MEMID_PLAN_MAX_BARRIERS);
	if (times_add(&plan->barriers, time))
		return -1;
	plan->threaded = true;
	return 0;
}

int memid_plan_set_capacity(struct memid_plan *plan, uint32_t id, uint64_t capacity)
{
	uint32_t tier = plan->has_tiers ? tier_of(plan, id) : 0;

	if (tier == NONE && plan->nr_tiers == MAX_TIERS)
		return fail(E2BIG, "a plan has at most %d tiers", MAX_TIERS);
	if (tier == NONE)
		tier = plan->nr_tiers++;
	plan->tiers[tier] = (struct tier){ capacity, id };
	plan->has_tiers = true;
	return 0;
}

int memid_plan_get_tier(const struct memid_plan *plan, size_t index, struct memid_plan_tier *tier)
{
	if (index >= plan->nr_tiers)
		return fail(ERANGE, "the plan has %u tiers, so no tier %zu", plan->nr_tiers, index);

	*tier = (struct memid_plan_tier){
		.capacity = plan->tiers[index].capacity,
		.id = plan->tiers[index].id,
	};
	for (uint32_t i = 0; i < plan->count; i++) {
		const struct buffer *buffer = &plan->buffers[i];

		if (buffer->place.set && buffer->place.id == tier->id) {
			tier->peak = max_u64(tier->peak, buffer->place.offset + buffer->size);
			tier->buffers++;
		}
	}
	return 0;
}

size_t memid_plan_get_extra_barriers(const struct memid_plan *plan, int64_t *times, size_t max)
{
	for (size_t i = 0; i < plan->extra.count && i < max; i++)
		times[i] = plan->extra.at[i];
	return plan->extra.count;
}

static int check_index(const struct memid_plan *plan, size_t index)
{
	if (index >= plan->count)
		return fail(ERANGE, "the plan has %u buffers, so no buffer %zu", plan->count,
			    index);
	return 0;
}

int memid_plan_get_place(const struct memid_plan *plan, size_t index, uint32_t *id,
			 uint64_t *offset)
{
	if (check_index(plan, index))
		return -1;
	if (!plan->buffers[index].place.set)
		return fail(ENODATA, "buffer %zu has no place; solve the plan first", index);

	if (id)
		*id = plan->buffers[index].place.id;
	if (offset)
		*offset = plan->buffers[index].place.offset;
	return 0;
}

int memid_plan_set_place(struct memid_plan *plan, size_t index, uint32_t id, uint64_t offset)
{
	if (check_index(plan, index))
		return -1;
	if (offset > INT64_MAX - plan->buffers[index].size)
		return fail(EOVERFLOW, "offset %" PRIu64 " plus the size overflows", offset);
	plan->buffers[index].place = (struct place){ offset, id, true };
	return 0;
}
