// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "../error.h"
#include "support.h"

#define POLL_INTERVAL (4 * MEGASTEP)

union scratch_block {
	union scratch_block *next;
	max_align_t align;
};

void *scratch_alloc(struct scratch *scratch, size_t count, size_t size)
{
	union scratch_block *block = NULL;

	if (!scratch->failed && count < SIZE_MAX / 2 / size)
		block = calloc(1, sizeof(*block) + count * size);
	if (!block) {
		scratch->failed = true;
		set_error(ENOMEM, "no memory for the plan");
		return NULL;
	}
	block->next = scratch->blocks;
	scratch->blocks = block;
	return block + 1;
}

void scratch_free(struct scratch *scratch)
{
	while (scratch->blocks) {
		union scratch_block *block = scratch->blocks;

		scratch->blocks = block->next;
		free(block);
	}
}

/* Doubles the @room of @array. On failure it returns NULL, and changes nothing. */
void *grow_array(void *array, size_t *room, size_t size)
{
	array = reallocarray(array, 2 * *room + 1, size);
	if (array)
		*room = 2 * *room + 1;
	else
		set_error(ENOMEM, "no memory for the plan");
	return array;
}

static void merge(struct keyed *to, const struct keyed *from, size_t middle, size_t count)
{
	size_t left = 0, right = middle;

	while (left < middle && right < count) {
		bool second = from[right].key < from[left].key;

		*to++ = from[second ? right : left];
		right += second;
		left += !second;
	}
	while (left < middle)
		*to++ = from[left++];
	while (right < count)
		*to++ = from[right++];
}

/*
 * @array has room for twice @count. Unlike qsort(), this is stable with every
 * libc, on which the plan's offsets depend, and makes no system call.
 */
void sort_keyed(struct keyed *array, size_t count)
{
	struct keyed *from = array, *to = array + count;

	for (size_t width = 1; width < count; width *= 2) {
		struct keyed *merged = to;

		for (size_t i = 0; i < count; i += 2 * width)
			merge(to + i, from + i, min_u64(width, count - i),
			      min_u64(2 * width, count - i));
		to = from;
		from = merged;
	}
	if (from != array)
		memcpy(array, from, count * sizeof(*array));
}

uint64_t effort_left(struct effort *effort)
{
	if (effort->poll && !effort->stopped && effort->spent >= effort->next_poll) {
		effort->next_poll = effort->spent + POLL_INTERVAL;
		effort->stopped = effort->poll(effort);
	}
	return effort->stopped || effort->spent >= effort->limit ? 0 :
								   effort->limit - effort->spent;
}

/* Allows at most @steps more. Returns the old limit, which the caller then puts back. */
uint64_t effort_narrow(struct effort *effort, uint64_t steps)
{
	uint64_t limit = effort->limit;

	if (steps < effort_left(effort))
		effort->limit = effort->spent + steps;
	return limit;
}

/* The steps for one of many attempts on @count items, of which many cannot succeed. */
uint64_t effort_probe(struct effort *effort, uint32_t count)
{
	uint64_t greedy = 4000 * (uint64_t)count;

	return greedy + min_u64(effort_left(effort) / 64, 10 * MEGASTEP + 20 * greedy);
}

uint64_t gcd(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/* UNLIMITED if it overflows. */
uint64_t lcm(uint64_t a, uint64_t b)
{
	uint64_t product;

	if (a == b || b == 1)
		return a;
	return __builtin_mul_overflow(a / gcd(a, b), b, &product) ? UNLIMITED : product;
}
