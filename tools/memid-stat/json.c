// SPDX-License-Identifier: MIT
/* Prints a sample as one line of JSON. libsmartcols can put nothing beside a table's rows. */
#include <inttypes.h>

#include "../common/escape.h"
#include "sample.h"

static const char *const state_names[] = {
	[PROCESS_ALIVE] = "alive",
	[PROCESS_KERNEL] = "kernel-thread",
	[PROCESS_ZOMBIE] = "zombie",
};

static const char *boolean(bool value)
{
	return value ? "true" : "false";
}

/* Goes before each element of an array. */
static void separate(size_t *printed)
{
	if ((*printed)++)
		putchar(',');
}

/* The totals list every id and say whether it is exact; a mapping lists those that it is on. */
static void print_ids(const struct sample *sample, const uint64_t *bytes)
{
	bool totals = bytes == sample->bytes;
	size_t printed = 0;

	fputs(",\"ids\":[", stdout);
	for (size_t i = 0; sample->places.all[i].kind == PLACE_ID; i++) {
		const struct place *place = &sample->places.all[i];

		if (!totals && !bytes[i])
			continue;
		separate(&printed);
		printf("{\"id\":%u,\"class\":", place->id->id);
		print_json_string(stdout, place->class_name);
		printf(",\"node\":%d,\"bytes\":%" PRIu64, place->node, bytes[i]);
		if (totals)
			printf(",\"exact\":%s", boolean(is_exact(sample, place)));
		putchar('}');
	}
	putchar(']');
}

static void print_shared_node(const struct places *places, int node, uint64_t bytes)
{
	size_t printed = 0;

	printf("{\"node\":%d,\"ids\":[", node);
	for (const struct place *place = places->all; place->kind == PLACE_ID; place++) {
		if (is_ram_of(place, node)) {
			separate(&printed);
			printf("%u", place->id->id);
		}
	}
	printf("],\"bytes\":%" PRIu64 "}", bytes);
}

/* The keys that the totals and each mapping have in common. */
static void print_counts(const struct sample *sample, const uint64_t *bytes, uint64_t huge,
			 uint64_t off_list)
{
	const struct places *places = &sample->places;
	size_t printed = 0;

	print_ids(sample, bytes);
	fputs(",\"shared_nodes\":[", stdout);
	for (size_t i = 0; i < places->count; i++) {
		if (places->all[i].kind == PLACE_NODE && bytes[i]) {
			separate(&printed);
			print_shared_node(places, places->all[i].node, bytes[i]);
		}
	}
	printf("],\"unknown\":%" PRIu64 ",\"resident\":%" PRIu64, bytes[places->unknown],
	       resident_bytes(places, bytes));
	printf(",\"huge\":%" PRIu64 ",\"swapped\":%" PRIu64, huge, bytes[places->swap]);
	printf(",\"off_list\":%" PRIu64, off_list);
}

static void print_classes(const struct sample *sample)
{
	fputs(",\"classes\":[", stdout);
	for (size_t i = 0; i < sample->nr_classes; i++) {
		printf("%s{\"class\":", i ? "," : "");
		print_json_string(stdout, sample->classes[i].name);
		printf(",\"bytes\":%" PRIu64 "}", sample->classes[i].bytes);
	}
	putchar(']');
}

static void print_notes(const struct sample *sample)
{
	fputs(",\"notes\":[", stdout);
	for (size_t i = 0; i < sample->nr_notes; i++) {
		fputs(i ? "," : "", stdout);
		print_json_string(stdout, sample->notes[i]);
	}
	putchar(']');
}

static void print_mappings(const struct sample *sample)
{
	fputs(",\"maps\":[", stdout);
	for (size_t i = 0; i < sample->nr_mappings; i++) {
		const struct mapping *mapping = &sample->mappings[i];

		/* Addresses are strings: many readers of JSON round numbers above 2^53. */
		printf("%s{\"start\":\"0x%" PRIx64 "\",\"end\":\"0x%" PRIx64 "\"", i ? "," : "",
		       mapping->start, mapping->end);
		printf(",\"size\":%" PRIu64 ",\"permissions\":\"%s\",\"name\":",
		       mapping->end - mapping->start, mapping->permissions);
		print_json_string(stdout, mapping->name);
		print_counts(sample, mapping->bytes, mapping->huge, mapping->off_list);
		putchar('}');
	}
	putchar(']');
}

void print_json(const struct sample *sample)
{
	printf("{\"pid\":%d,\"name\":", sample->process->pid);
	print_json_string(stdout, sample->process->name);
	printf(",\"state\":\"%s\",\"time\":%lld.%03ld,\"module\":%s",
	       state_names[sample->process->state], (long long)sample->time.tv_sec,
	       sample->time.tv_nsec / 1000000, boolean(sample->has_module));

	print_counts(sample, sample->bytes, sample->huge, sample->off_list);
	print_classes(sample);
	print_notes(sample);
	if (sample->flags & SAMPLE_MAPPINGS)
		print_mappings(sample);
	puts("}");
}
