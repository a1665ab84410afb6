// SPDX-License-Identifier: MIT
/* The places of this machine, and which of them a node or a frame belongs to. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../common/sysfs.h"
#include "places.h"

#define LINE_SIZE 128

/* The class does not tell, because root may overwrite it. */
static bool is_pool(const struct memid_info *id)
{
	FILE *file = open_attribute(id, "source", "re");
	char line[LINE_SIZE];
	bool pool;

	if (!file)
		return false;
	pool = fgets(line, sizeof(line), file) && !strcmp(line, "device\n");
	fclose(file);
	return pool;
}

static void add_span(struct places *places, size_t place, const char *line)
{
	uint64_t page = (uint64_t)getpagesize();
	struct span span = { .place = place };
	char *dash;

	span.start = strtoull(line, &dash, 16) / page;
	span.end = strtoull(dash + 1, NULL, 16) / page + 1;

	places->spans = reallocarray(places->spans, places->nr_spans + 1, sizeof(span));
	if (!places->spans)
		err(EXIT_FAILURE, "cannot list the physical ranges");
	places->spans[places->nr_spans++] = span;
}

static bool add_spans(struct places *places, size_t place)
{
	FILE *file = open_attribute(places->all[place].id, "ranges", "re");
	char line[LINE_SIZE];
	bool whole;

	if (!file)
		return false;
	while (fgets(line, sizeof(line), file))
		add_span(places, place, line);
	whole = !ferror(file);
	fclose(file);
	return whole;
}

/* Spans do not overlap, so one frame is equal to the span that holds it. */
static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return (a->start >= b->end) - (a->end <= b->start);
}

/* Use the ranges of all ids or of none. With some missing, counting by node is better. */
static void read_spans(struct places *places)
{
	for (size_t i = 0; places->all[i].kind == PLACE_ID; i++) {
		if (!add_spans(places, i)) {
			places->nr_spans = 0;
			return;
		}
	}
	if (places->nr_spans)
		qsort(places->spans, places->nr_spans, sizeof(*places->spans), compare_spans);
}

bool is_ram_of(const struct place *place, int node)
{
	return place->kind == PLACE_ID && !place->is_pool && place->node == node;
}

/* Adds the place for the node of @first, if that is the first of several ids of RAM there. */
static void add_shared_node(struct places *places, const struct place *first)
{
	struct place shared = { PLACE_NODE, .node = first->node, .class_name = first->class_name };
	size_t nr_ids = 0;

	for (const struct place *id = places->all; id < places->all + places->count; id++) {
		if (!is_ram_of(id, first->node))
			continue;
		if (!nr_ids++ && id != first)
			return;
		if (strcmp(id->class_name, first->class_name) != 0)
			shared.class_name = NULL;
	}
	if (nr_ids > 1)
		places->all[places->count++] = shared;
}

void places_read(struct places *places)
{
	size_t nr_ids;

	*places = (struct places){ .list = memid_list_new() };
	if (!places->list)
		errx(EXIT_FAILURE, "%s", memid_last_error());
	nr_ids = memid_list_count(places->list);

	/* A shared node takes two ids, and then come unknown and swap. */
	places->all = calloc(nr_ids + nr_ids / 2 + 2, sizeof(*places->all));
	if (!places->all)
		err(EXIT_FAILURE, "cannot list the ids");

	for (size_t i = 0; i < nr_ids; i++) {
		const struct memid_info *id = memid_list_get(places->list, i);

		places->all[places->count++] =
			(struct place){ PLACE_ID, id, id->node, id->class_name, is_pool(id) };
	}
	for (size_t i = 0; i < nr_ids; i++)
		add_shared_node(places, &places->all[i]);

	places->unknown = places->count++;
	places->all[places->unknown] = (struct place){ PLACE_UNKNOWN, .node = -1 };
	places->swap = places->count++;
	places->all[places->swap] = (struct place){ PLACE_SWAP, .node = -1 };
	read_spans(places);
}

void places_free(struct places *places)
{
	free(places->spans);
	free(places->all);
	memid_list_free(places->list);
}

size_t place_of_id(const struct places *places, unsigned int id)
{
	for (size_t i = 0; places->all[i].kind == PLACE_ID; i++)
		if (places->all[i].id->id == id)
			return i;
	return places->unknown;
}

size_t place_of_node(const struct places *places, int node)
{
	/* Backwards, to meet a shared node before its ids. */
	for (size_t i = places->unknown; i--;)
		if (places->all[i].node == node && !places->all[i].is_pool)
			return i;
	return places->unknown;
}

size_t place_of_frame(const struct places *places, uint64_t frame)
{
	const struct span key = { .start = frame, .end = frame + 1 };
	const struct span *span = bsearch(&key, places->spans, places->nr_spans, sizeof(key),
					  compare_spans);

	return span ? span->place : places->unknown;
}
