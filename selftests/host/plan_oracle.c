// SPDX-License-Identifier: GPL-2.0
#include <err.h>

#include "plan_oracle.h"

struct program random_program(uint64_t *seed, size_t count, int times, uint64_t max_size)
{
	struct program program = { .count = count };
	bool aligned = random_below(seed, 2);

	for (size_t i = 0; i < count; i++) {
		struct memid_plan_buffer *buffer = &program.buffers[i];

		buffer->lower = random_below(seed, times);
		buffer->upper =
			buffer->lower + 1 + random_below(seed, 1 + random_below(seed, times));
		buffer->size = 1 + random_below(seed, max_size);
		buffer->align = aligned ? random_below(seed, 5) : 0;
	}
	return program;
}

void add_threads(struct program *program, uint64_t *seed, unsigned int threads)
{
	uint32_t usual = random_below(seed, 5);

	program->threaded = true;
	program->loop = random_below(seed, 2);
	for (int time = 0; time < MAX_TIME; time++)
		program->barriers |= (uint32_t)(time < 12 && !random_below(seed, 8)) << time;

	for (size_t i = 0; i < program->count; i++) {
		struct memid_plan_buffer *buffer = &program->buffers[i];

		buffer->ownership = random_below(seed, 2) ? usual : random_below(seed, 5);
		if (buffer->ownership == MEMID_OWNER_THREAD)
			buffer->thread = random_below(seed, threads);
		if (buffer->ownership >= MEMID_OWNER_BLOCK) {
			buffer->threads = threads - !random_below(seed, 3);
			buffer->chunk = 1 + random_below(seed, 1 + random_below(seed, 3));
		}
	}
}

struct memid_plan *plan_of(const struct program *program, uint64_t capacity)
{
	struct memid_plan *plan = memid_plan_new((program->loop ? MEMID_PLAN_LOOP : 0) |
						 (program->threaded ? MEMID_PLAN_THREADED : 0));
	bool failed = !plan;

	if (!failed && capacity != NO_LIMIT)
		failed = memid_plan_set_capacity(plan, ANY, capacity);
	for (size_t i = 0; !failed && i < program->count; i++)
		failed = memid_plan_add(plan, &program->buffers[i]) != (ssize_t)i;
	for (int time = MAX_TIME; !failed && time--;)
		failed = (program->barriers >> time & 1) && memid_plan_add_barrier(plan, time);
	if (failed)
		errx(1, "%s", memid_last_error());
	return plan;
}

void get_offsets(const struct memid_plan *plan, size_t count, uint64_t *offsets)
{
	for (size_t i = 0; i < count; i++)
		if (memid_plan_get_place(plan, i, NULL, &offsets[i]))
			errx(1, "%s", memid_last_error());
}

uint32_t extra_barriers_of(const struct memid_plan *plan)
{
	int64_t times[MAX_TIME];
	uint32_t bits = 0;

	for (size_t i = memid_plan_get_extra_barriers(plan, times, MAX_TIME); i--;)
		bits |= 1U << times[i];
	return bits;
}

int owner_of_byte(const struct memid_plan_buffer *buffer, uint64_t byte)
{
	uint64_t block = buffer->chunk ?: 1;

	switch (buffer->ownership) {
	case MEMID_OWNER_THREAD:
		return buffer->thread;
	case MEMID_OWNER_CYCLIC:
		return byte / buffer->chunk % buffer->threads;
	case MEMID_OWNER_BLOCK:
		while (block * buffer->threads < buffer->size)
			block += buffer->chunk ?: 1;
		return byte / block;
	default:
		return EVERY_THREAD;
	}
}

static bool has_barrier(const struct program *program, int64_t from, int64_t to)
{
	for (int64_t time = from; time <= to; time++)
		if (program->barriers >> time & 1)
			return true;
	return false;
}

bool may_lie_at(const struct program *program, size_t a, uint64_t at_a, size_t b, uint64_t at_b)
{
	const struct memid_plan_buffer *one = &program->buffers[a], *two = &program->buffers[b];
	const struct memid_plan_buffer *early = one->lower < two->lower ? one : two;
	const struct memid_plan_buffer *late = early == one ? two : one;

	for (uint64_t byte = at_a > at_b ? at_a : at_b;
	     byte < at_a + one->size && byte < at_b + two->size; byte++) {
		int owner = owner_of_byte(one, byte - at_a);

		if (early->upper > late->lower)
			return false;
		if (!program->threaded)
			return true;
		if (owner != EVERY_THREAD && owner == owner_of_byte(two, byte - at_b))
			continue;
		return has_barrier(program, early->upper, late->lower) &&
		       (!program->loop || has_barrier(program, late->upper, MAX_TIME - 1) ||
			has_barrier(program, 0, early->lower));
	}
	return true;
}

static bool fits_beside_earlier(const struct program *program, const uint64_t *offsets,
				size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (!may_lie_at(program, i, offsets[i], index, offsets[index]))
			return false;
	return !(offsets[index] % (program->buffers[index].align ?: 1));
}

bool is_sound(const struct program *program, const uint64_t *offsets, uint64_t capacity)
{
	for (size_t i = 0; i < program->count; i++)
		if (offsets[i] + program->buffers[i].size > capacity ||
		    !fits_beside_earlier(program, offsets, i))
			return false;
	return true;
}

bool is_sound_plan(const struct program *program, const struct memid_plan *plan, uint64_t capacity)
{
	struct program with_extra = *program;
	uint64_t offsets[MAX_BUFFERS];

	with_extra.barriers |= extra_barriers_of(plan);
	get_offsets(plan, program->count, offsets);
	return is_sound(&with_extra, offsets, capacity);
}

/* Counts through all offsets of all buffers. */
bool can_fit(const struct program *program, uint64_t capacity)
{
	uint64_t offsets[MAX_BUFFERS + 1] = {};
	size_t index = 0;

	while (index < program->count) {
		if (offsets[index] + program->buffers[index].size > capacity) {
			if (!index)
				return false;
			offsets[--index]++;
		} else if (fits_beside_earlier(program, offsets, index)) {
			offsets[++index] = 0;
		} else {
			offsets[index]++;
		}
	}
	return true;
}

uint64_t lowest_peak(const struct program *program)
{
	uint64_t peak = 0;

	for (int time = 0; time < MAX_TIME; time++) {
		uint64_t load = 0;

		for (size_t i = 0; i < program->count; i++)
			if (program->buffers[i].lower <= time && time < program->buffers[i].upper)
				load += program->buffers[i].size;
		peak = load > peak ? load : peak;
	}
	while (!can_fit(program, peak))
		peak++;
	return peak;
}
