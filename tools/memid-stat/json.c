// SPDX-License-Identifier: MIT
/* Prints a sample, the holders or heat as one line of JSON. libsmartcols can put nothing beside a table's rows. */
#include <inttypes.h>

#include "../common/escape.h"
#include "heat.h"
#include "holders.h"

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

static void begin_id(const struct place *place)
{
	printf("{\"id\":%u,\"class\":", place->id->id);
	print_json_string(stdout, place->class_name);
	printf(",\"node\":%d", place->node);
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
		begin_id(place);
		printf(",\"bytes\":%" PRIu64, bytes[i]);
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

/* The keys that any totals and each mapping have in common. */
static void print_resident(const struct sample *sample, const uint64_t *bytes)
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
}

static void print_counts(const struct sample *sample, const uint64_t *bytes, uint64_t huge,
			 uint64_t off_list)
{
	print_resident(sample, bytes);
	printf(",\"huge\":%" PRIu64 ",\"swapped\":%" PRIu64, huge, bytes[sample->places.swap]);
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

/* Addresses are strings: many readers of JSON round numbers above 2^53. */
static void begin_mapping(const struct mapping *mapping, size_t index)
{
	printf("%s{\"start\":\"0x%" PRIx64 "\",\"end\":\"0x%" PRIx64 "\"", index ? "," : "", mapping->start, mapping->end);
	printf(",\"size\":%" PRIu64 ",\"permissions\":\"%s\",\"name\":", mapping->end - mapping->start, mapping->permissions);
	print_json_string(stdout, mapping->name);
}

static void print_mappings(const struct sample *sample)
{
	fputs(",\"maps\":[", stdout);
	for (size_t i = 0; i < sample->nr_mappings; i++) {
		const struct mapping *mapping = &sample->mappings[i];

		begin_mapping(mapping, i);
		print_counts(sample, mapping->bytes, mapping->huge, mapping->off_list);
		putchar('}');
	}
	putchar(']');
}

static void print_time_and_module(const struct sample *sample)
{
	printf(",\"time\":%lld.%03ld,\"module\":%s", (long long)sample->time.tv_sec,
	       sample->time.tv_nsec / 1000000, boolean(sample->has_module));
}

static void begin_process(pid_t pid, const char *name)
{
	printf("{\"pid\":%d,\"name\":", pid);
	print_json_string(stdout, name);
}

static void print_heading_of_sum(const struct sample *sample)
{
	printf("\"processes\":%zu,\"denied\":%zu", sample->nr_processes, sample->nr_denied);
	print_time_and_module(sample);
}

static void print_number_or_null(const char *key, int number)
{
	if (number < 0)
		printf(",\"%s\":null", key);
	else
		printf(",\"%s\":%d", key, number);
}

void print_holders_json(const struct holders *holders)
{
	size_t printed = 0;

	putchar('{');
	print_heading_of_sum(&holders->total);
	fputs(",\"holders\":[", stdout);
	for (const struct holding *holding = holders->all; holding < holders->all + holders->count; holding++) {
		const struct place *place = &holders->total.places.all[holding->place];

		separate(&printed);
		begin_process(holding->pid, holding->name);
		print_number_or_null("id", place->id ? (int)place->id->id : -1);
		fputs(place->class_name ? ",\"class\":" : ",\"class\":null", stdout);
		if (place->class_name)
			print_json_string(stdout, place->class_name);
		print_number_or_null("node", place->node);
		printf(",\"bytes\":%" PRIu64 "}", holding->bytes);
	}
	putchar(']');
	print_notes(&holders->total);
	puts("}");
}

void print_json(const struct sample *sample)
{
	if (sample->cgroup) {
		fputs("{\"cgroup\":", stdout);
		print_json_string(stdout, sample->cgroup);
		putchar(',');
		print_heading_of_sum(sample);
		print_resident(sample, sample->bytes);
	} else {
		begin_process(sample->process->pid, sample->process->name);
		printf(",\"state\":\"%s\"", state_names[sample->process->state]);
		print_time_and_module(sample);
		print_counts(sample, sample->bytes, sample->huge, sample->off_list);
	}
	print_classes(sample);
	print_notes(sample);
	if (sample->flags & SAMPLE_MAPPINGS)
		print_mappings(sample);
	puts("}");
}

static void print_use(const struct heat *heat, const struct use *use)
{
	printf(",\"resident\":%" PRIu64 ",\"used\":%" PRIu64 ",\"unsampled\":%" PRIu64 ",\"share\":%.4f", use->resident,
	       use->used, use->unsampled, share_of(heat, use));
}

static void print_heat_by_id(const struct heat *heat)
{
	size_t printed = 0;

	fputs(",\"ids\":[", stdout);
	for (size_t i = 0; heat->places.all[i].kind == PLACE_ID; i++) {
		separate(&printed);
		begin_id(&heat->places.all[i]);
		print_use(heat, &heat->of_place[i]);
		putchar('}');
	}
	putchar(']');
}

void print_heat_json(const struct heat *heat)
{
	begin_process(heat->sample.process->pid, heat->sample.process->name);
	print_time_and_module(&heat->sample);
	printf(",\"seconds\":%.3f", heat->profile.seconds);
	print_use(heat, &heat->total);
	print_heat_by_id(heat);

	fputs(",\"curve\":[", stdout);
	for (size_t i = 0; i < heat->nr_points; i++)
		printf("%s{\"bytes\":%" PRIu64 ",\"share\":%.4f}", i ? "," : "", heat->curve[i].bytes, heat->curve[i].share);
	fputs("],\"maps\":[", stdout);
	for (size_t i = 0; i < heat->sample.nr_mappings; i++) {
		begin_mapping(&heat->sample.mappings[i], i);
		print_use(heat, &heat->of_mapping[i]);
		putchar('}');
	}
	puts("]}");
}
