// SPDX-License-Identifier: MIT
/* Instances with a known optimum, made by cutting up a full rectangle of time and addresses. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "generate.h"

#define DURATION 4096

/* The most buffers that end, and the most that start, at one time of a churn. */
#define MAX_RUN 3

uint64_t random_below(uint64_t *state, uint64_t limit)
{
	uint64_t bits = *state += 0x9e3779b97f4a7c15ULL;

	for (int round = 0; round < 2; round++)
		bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93ULL;
	return limit ? (bits ^ bits >> 32) % limit : 0;
}

struct instance instance_new(size_t room)
{
	struct instance instance = {
		.buffers = calloc(room + 1, sizeof(*instance.buffers)),
		.offsets = calloc(room + 1, sizeof(*instance.offsets)),
	};

	if (!instance.buffers || !instance.offsets)
		err(EXIT_FAILURE, "cannot make an instance");
	return instance;
}

void instance_free(struct instance *instance)
{
	free(instance->buffers);
	free(instance->offsets);
}

static size_t add(struct instance *instance, int64_t lower, int64_t upper, uint64_t offset,
		  uint64_t size)
{
	instance->buffers[instance->count] =
		(struct memid_plan_buffer){ .lower = lower, .upper = upper, .size = size };
	instance->offsets[instance->count] = offset;
	return instance->count++;
}

static uint64_t area(const struct memid_plan_buffer *buffer)
{
	return buffer->size * (uint64_t)(buffer->upper - buffer->lower);
}

/* Cuts the larger of two pieces right through, in time or in address, again and again. */
struct instance generate_cuts(size_t count, uint64_t height, uint64_t seed)
{
	struct instance made = instance_new(count);

	add(&made, 0, DURATION, 0, height);
	while (made.count < count) {
		size_t one = random_below(&seed, made.count), two = random_below(&seed, made.count);
		size_t index = area(&made.buffers[one]) > area(&made.buffers[two]) ? one : two;
		struct memid_plan_buffer *piece = &made.buffers[index];
		uint64_t length = (uint64_t)(piece->upper - piece->lower), cut;
		bool in_time = random_below(&seed, 2);

		if ((in_time ? length : piece->size) < 2)
			continue;
		cut = 1 + random_below(&seed, (in_time ? length : piece->size) - 1);
		if (in_time) {
			add(&made, piece->lower + (int64_t)cut, piece->upper, made.offsets[index],
			    piece->size);
			piece->upper = piece->lower + (int64_t)cut;
		} else {
			add(&made, piece->lower, piece->upper, made.offsets[index] + cut,
			    piece->size - cut);
			piece->size = cut;
		}
	}
	return made;
}

/* Fills @size bytes from @offset with @count new buffers, whose indices go to @stack. */
static void start_run(struct instance *made, size_t *stack, size_t count, int64_t time,
		      uint64_t offset, uint64_t size, uint64_t *seed)
{
	for (; count; count--) {
		/* The least of several draws is where the first of as many random cuts falls. */
		uint64_t part = size - (count - 1);

		for (size_t draw = 1; draw < count; draw++) {
			uint64_t cut = 1 + random_below(seed, size - (count - 1));

			part = cut < part ? cut : part;
		}
		*stack++ = add(made, time, INT64_MAX, offset, part);
		offset += part;
		size -= part;
	}
}

/* At each time a few neighbours end, and others share out their bytes. No cut runs through. */
struct instance generate_churn(size_t count, size_t alive, uint64_t height, uint64_t seed)
{
	struct instance made = instance_new(count + alive + MAX_RUN);
	size_t *stack = calloc(count + alive + MAX_RUN, sizeof(*stack)), depth = alive;
	int64_t time = 1;

	if (!stack)
		err(EXIT_FAILURE, "cannot make an instance");
	start_run(&made, stack, alive, 0, 0, height, &seed);

	for (; made.count < count; time++) {
		size_t ending = 1 + random_below(&seed, depth < MAX_RUN ? depth : MAX_RUN);
		size_t first = random_below(&seed, depth - ending + 1),
		       least = depth < alive ? 2 : 1;
		size_t starting = least + random_below(&seed, MAX_RUN + 1 - least);
		uint64_t offset = made.offsets[stack[first]], size = 0;

		for (size_t i = first; i < first + ending; i++) {
			made.buffers[stack[i]].upper = time;
			size += made.buffers[stack[i]].size;
		}
		starting = starting < size ? starting : size;
		memmove(stack + first + starting, stack + first + ending,
			(depth - first - ending) * sizeof(*stack));
		start_run(&made, stack + first, starting, time, offset, size, &seed);
		depth = depth - ending + starting;
	}
	for (size_t i = 0; i < depth; i++)
		made.buffers[stack[i]].upper = time;
	free(stack);
	return made;
}

/* Drops buffers at random, but none that lives at time 0, so the optimum stays. */
void instance_thin(struct instance *instance, unsigned int percent, uint64_t seed)
{
	size_t count = 0;

	for (size_t i = 0; i < instance->count; i++) {
		if (instance->buffers[i].lower && random_below(&seed, 100) < percent)
			continue;
		instance->offsets[count] = instance->offsets[i];
		instance->buffers[count++] = instance->buffers[i];
	}
	instance->count = count;
}

void instance_shuffle(struct instance *instance, uint64_t seed)
{
	for (size_t i = instance->count; i > 1; i--) {
		size_t other = random_below(&seed, i);
		struct memid_plan_buffer buffer = instance->buffers[other];
		uint64_t offset = instance->offsets[other];

		instance->buffers[other] = instance->buffers[i - 1];
		instance->offsets[other] = instance->offsets[i - 1];
		instance->buffers[i - 1] = buffer;
		instance->offsets[i - 1] = offset;
	}
}

/* Runs time backwards. */
void instance_reverse(struct instance *instance)
{
	for (size_t i = 0; i < instance->count; i++) {
		int64_t lower = instance->buffers[i].lower;

		instance->buffers[i].lower = -instance->buffers[i].upper;
		instance->buffers[i].upper = -lower;
	}
}

struct memid_plan *instance_plan(const struct instance *instance, uint64_t capacity)
{
	struct memid_plan *plan = memid_plan_new(0);

	if (!plan || memid_plan_set_capacity(plan, MEMID_PLAN_ANY, capacity))
		errx(EXIT_FAILURE, "%s", memid_last_error());
	for (size_t i = 0; i < instance->count; i++)
		if (memid_plan_add(plan, &instance->buffers[i]) < 0)
			errx(EXIT_FAILURE, "%s", memid_last_error());
	return plan;
}
