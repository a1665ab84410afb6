// SPDX-License-Identifier: MIT
/* How the cost of a task grows with the live entries. */
#include <stdio.h>
#include <stdlib.h>

#include "../../common/clock.h"
#include "bench.h"

#define FEW		1000
#define RECENT		64
#define TILE_WIDTH	16
#define STEPS		200000

/*
 * A stream keeps a window of tasks unfinished. Each writes a tensor, and reads
 * the one before and another, from the last few or from anywhere in the window.
 */
static const struct pattern {
	const char *name;
	bool external;
	bool anywhere;
	bool tiles;
	bool halves;
	bool control;
} patterns[] = {
	{ .name = "ring memory, recent inputs" },
	{ .name = "ring memory, inputs from anywhere", .anywhere = true },
	{ .name = "ring halves, recent inputs", .halves = true },
	{ .name = "ring halves, inputs from anywhere", .halves = true, .anywhere = true },
	{ .name = "external, recent inputs", .external = true },
	{ .name = "external, inputs from anywhere", .external = true, .anywhere = true },
	{ .name = "strided tiles, recent inputs", .external = true, .tiles = true },
	{ .name = "control: own table from anywhere", .control = true },
};

struct stream {
	const struct pattern *pattern;
	struct memid_rings *rings;
	char *external;
	size_t window;
	size_t steps;
	size_t mask;
	unsigned int row_shift;
	struct {
		void *tensor;
		int64_t task;
	} *past;
};

/* External tensor number @index: a piece of an array, or a tile of a square matrix. */
static char *external_tensor(const struct stream *stream, size_t index)
{
	if (!stream->pattern->tiles)
		return stream->external + index * TENSOR_BYTES;
	return stream->external + (index >> stream->row_shift << stream->row_shift) * TENSOR_BYTES +
	       (index & (((size_t)1 << stream->row_shift) - 1)) * TILE_WIDTH;
}

/*
 * How far before the last tensor the second input lies. The control gives the rings recent
 * inputs, but first loads from anywhere in @past, as "inputs from anywhere" have to.
 * What it loses as entries grow is lost outside the rings.
 */
static size_t pick_age(const struct stream *stream, size_t reach)
{
	size_t index;

	if (!stream->pattern->control)
		return pick(reach - 1);
	index = (stream->steps - 2 - pick(stream->window - 1)) & stream->mask;
	return (size_t)stream->past[index].task % (RECENT / 2);
}

static void advance(struct stream *stream, size_t steps)
{
	size_t reach = stream->pattern->anywhere ? stream->window : RECENT;
	struct memid_access accesses[ACCESSES] = {
		{ .len = TENSOR_BYTES, .mode = MEMID_WRITE },
		{ .len = TENSOR_BYTES, .mode = MEMID_READ },
		{ .len = TENSOR_BYTES, .mode = MEMID_READ },
	};
	size_t waits = 0, edges = 0, mask = stream->mask;
	struct memid_rings *rings = stream->rings;

	/* Only an access to part of an allocation goes through its ring's map. */
	for (size_t i = 0; stream->pattern->halves && i < ACCESSES; i++)
		accesses[i].len = TENSOR_BYTES / 2;
	for (size_t i = 0; stream->pattern->tiles && i < ACCESSES; i++) {
		accesses[i].len = TILE_WIDTH;
		accesses[i].dims[0] = (struct memid_dim){ TENSOR_BYTES / TILE_WIDTH,
							  (ptrdiff_t)TILE_WIDTH << stream->row_shift };
	}

	for (size_t end = stream->steps + steps; stream->steps < end; stream->steps++) {
		size_t now = stream->steps, count = now < reach ? 1 : ACCESSES;
		void *tensor;

		check(!memid_scope_begin(rings));
		tensor = stream->external ? external_tensor(stream, now & mask) :
					    memid_scope_try_alloc(rings, TENSOR_BYTES, 64);
		accesses[0].addr = tensor;
		accesses[1].addr = stream->past[(now - 1) & mask].tensor;
		accesses[2].addr = stream->past[(now - 2 - pick_age(stream, reach)) & mask].tensor;
		stream->past[now & mask].tensor = tensor;
		stream->past[now & mask].task =
			memid_task_submit(rings, accesses, count, count_wait, &waits);
		check(stream->past[now & mask].task >= 0 && !memid_scope_end(rings));
		edges += count - 1;

		if (now >= stream->window)
			check(!memid_task_complete(rings,
						   stream->past[(now - stream->window) & mask].task));
	}
	check_waits(waits, edges);
}

static void start_stream(struct stream *stream, const struct pattern *pattern, size_t entries)
{
	size_t tensors = 1;

	*stream = (struct stream){ .pattern = pattern, .window = entries / ACCESSES };

	/* A tensor is in use for up to two windows. */
	while (tensors <= 2 * stream->window + 1)
		tensors *= 2;
	stream->mask = tensors - 1;
	stream->row_shift = __builtin_ctzl(tensors) / 2;
	stream->rings = memid_rings_new(NULL, tensors * TENSOR_BYTES);
	check(stream->rings);
	stream->past = calloc(tensors, sizeof(*stream->past));
	stream->external = pattern->external ? aligned_alloc(64, tensors * TENSOR_BYTES) : NULL;
	if (!stream->past || (pattern->external && !stream->external))
		err(1, "malloc");
	/* The window has to fill, and the pools to grow, before the first time is taken. */
	advance(stream, 2 * entries > STEPS ? 2 * entries : STEPS);
}

static void end_stream(struct stream *stream)
{
	memid_rings_free(stream->rings);
	free(stream->past);
	free(stream->external);
}

static double time_stream(struct stream *stream)
{
	double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);

	advance(stream, STEPS);
	return (seconds_on(CLOCK_THREAD_CPUTIME_ID) - start) / STEPS;
}

void as_entries_grow(size_t entries)
{
	printf("\n%-36s %8d %8zu  %5s\n", "A task, by live entries", FEW, entries, "ratio");
	for (size_t p = 0; p < sizeof(patterns) / sizeof(*patterns); p++) {
		double with_few[PAIRS], with_many[PAIRS], ratio;
		struct stream few, many;

		start_stream(&few, &patterns[p], FEW);
		start_stream(&many, &patterns[p], entries);
		for (int i = 0; i < PAIRS; i++) {
			with_few[i] = time_stream(&few);
			with_many[i] = time_stream(&many);
		}
		ratio = print_pairs(patterns[p].name, with_few, with_many);
		if (!patterns[p].control)
			printf("  at most 1.5: %s", ratio <= 1.5 ? "met" : "MISSED");
		putchar('\n');
		end_stream(&few);
		end_stream(&many);
	}
}
