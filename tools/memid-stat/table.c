// SPDX-License-Identifier: MIT
/* Prints a sample for people: tables by mapping, by id and by class, of holders, and of heat. */
#include <err.h>
#include <inttypes.h>
#include <libsmartcols.h>
#include <stdlib.h>
#include <string.h>

#include "../common/escape.h"
#include "../common/format.h"
#include "heat.h"
#include "holders.h"

struct column {
	const char *heading;
	int flags;
};

static const struct column mapping_columns[] = {
	{ "ADDRESS", SCOLS_FL_RIGHT }, { "LENGTH", SCOLS_FL_RIGHT }, { "MODE", 0 },
	{ "ID", SCOLS_FL_RIGHT }, { "CLASS", 0 }, { "NODE", SCOLS_FL_RIGHT },
	{ "SIZE", SCOLS_FL_RIGHT }, { "SHARE", 0 }, { "NAME", 0 }, {}
};

static const struct column id_columns[] = {
	{ "ID", SCOLS_FL_RIGHT }, { "CLASS", 0 }, { "NODE", SCOLS_FL_RIGHT },
	{ "SIZE", SCOLS_FL_RIGHT }, { "SHARE", 0 }, {}
};

static const struct column class_columns[] = {
	{ "CLASS", 0 }, { "SIZE", SCOLS_FL_RIGHT }, { "SHARE", 0 }, {}
};

static const struct column holder_columns[] = {
	{ "ID", SCOLS_FL_RIGHT }, { "CLASS", 0 }, { "NODE", SCOLS_FL_RIGHT },
	{ "SIZE", SCOLS_FL_RIGHT }, { "PID", SCOLS_FL_RIGHT }, { "NAME", 0 }, {}
};

static const struct column heat_mapping_columns[] = {
	{ "ADDRESS", SCOLS_FL_RIGHT }, { "MODE", 0 }, { "SIZE", SCOLS_FL_RIGHT }, { "USED", SCOLS_FL_RIGHT },
	{ "ACCESSES", 0 }, { "NAME", 0 }, {}
};

static const struct column heat_id_columns[] = {
	{ "ID", SCOLS_FL_RIGHT }, { "CLASS", 0 }, { "NODE", SCOLS_FL_RIGHT },
	{ "SIZE", SCOLS_FL_RIGHT }, { "USED", SCOLS_FL_RIGHT }, { "ACCESSES", 0 }, {}
};

static const struct column curve_columns[] = {
	{ "HOTTEST", SCOLS_FL_RIGHT }, { "WOULD SERVE", 0 }, {}
};

/* A table that is filled cell by cell, from left to right. */
struct table {
	const struct sample *sample;
	const char *(*format_bytes)(char buffer[FORMAT_SIZE], uint64_t bytes);
	struct libscols_table *scols;
	struct libscols_line *line;
	size_t column;
};

static void check(bool done)
{
	if (!done)
		err(EXIT_FAILURE, "cannot print a table");
}

static void begin_table(struct table *table, const struct column *columns)
{
	table->scols = scols_new_table();
	check(table->scols);
	/* Cells come escaped, and a long name is to stay whole and in its row. */
	scols_table_enable_noencoding(table->scols, true);
	scols_table_set_termforce(table->scols, SCOLS_TERMFORCE_NEVER);
	for (; columns->heading; columns++)
		check(scols_table_new_column(table->scols, columns->heading, 0, columns->flags));
}

static void end_table(struct table *table)
{
	if (!scols_table_is_empty(table->scols)) {
		putchar('\n');
		check(!scols_print_table(table->scols));
	}
	scols_unref_table(table->scols);
}

static void add_cell(struct table *table, const char *text)
{
	char *safe = escaped(text);

	if (!table->column)
		table->line = scols_table_new_line(table->scols, NULL);
	check(safe && table->line && !scols_line_refer_data(table->line, table->column, safe));
	table->column = (table->column + 1) % scols_table_get_ncols(table->scols);
}

/* The share is of what is resident or swapped in @all. */
static void add_size_and_share(struct table *table, uint64_t bytes, const uint64_t *all)
{
	const struct places *places = &table->sample->places;
	uint64_t whole = resident_bytes(places, all) + all[places->swap];
	char buffer[FORMAT_SIZE];

	add_cell(table, table->format_bytes(buffer, bytes));
	add_cell(table, format_bar(buffer, percent_of(bytes, whole)));
}

/* The numbers or the classes of a shared node's ids, as in "0,1" and "ddr,pmem". */
static void add_list(struct table *table, int node, bool numbers)
{
	char buffer[FORMAT_SIZE], *text;
	size_t len;
	FILE *list = open_memstream(&text, &len);

	check(list);
	for (const struct place *id = table->sample->places.all; id->kind == PLACE_ID; id++)
		if (is_ram_of(id, node))
			fprintf(list, "%s%s", ftell(list) ? "," : "",
				numbers ? format_number(buffer, id->id->id) : id->class_name);
	check(!fclose(list));
	add_cell(table, text);
	free(text);
}

static void add_class(struct table *table, const struct place *place)
{
	if (place->class_name)
		add_cell(table, place->class_name);
	else if (place->kind == PLACE_NODE)
		add_list(table, place->node, false);
	else
		add_cell(table, place->kind == PLACE_SWAP ? "swap" : "unknown");
}

/* The cells from ID to NODE. */
static void name_place(struct table *table, size_t index)
{
	const struct place *place = &table->sample->places.all[index];
	char buffer[FORMAT_SIZE];

	if (place->kind == PLACE_NODE)
		add_list(table, place->node, true);
	else
		add_cell(table, place->id ? format_number(buffer, place->id->id) : "-");
	add_class(table, place);
	add_cell(table, place->node < 0 ? "-" : format_number(buffer, (uint64_t)place->node));
}

/* The cells from ID to SHARE. */
static void add_place(struct table *table, size_t index, const uint64_t *bytes)
{
	name_place(table, index);
	add_size_and_share(table, bytes[index], bytes);
}

static void add_mapping(struct table *table, const struct mapping *mapping)
{
	char buffer[FORMAT_SIZE];

	for (size_t i = 0; i < table->sample->places.count; i++) {
		if (!mapping->bytes[i])
			continue;
		snprintf(buffer, sizeof(buffer), "%" PRIx64, mapping->start);
		add_cell(table, buffer);
		add_cell(table, table->format_bytes(buffer, mapping->end - mapping->start));
		add_cell(table, mapping->permissions);
		add_place(table, i, mapping->bytes);
		add_cell(table, *mapping->name ? mapping->name : "[anon]");
	}
}

static void print_mappings(struct table *table)
{
	begin_table(table, mapping_columns);
	for (size_t i = 0; i < table->sample->nr_mappings; i++)
		add_mapping(table, &table->sample->mappings[i]);
	end_table(table);
}

/* An empty id has a row only if it is known to be empty. */
static void print_ids(struct table *table)
{
	const struct sample *sample = table->sample;

	begin_table(table, id_columns);
	for (size_t i = 0; i < sample->places.count; i++) {
		const struct place *place = &sample->places.all[i];

		if (sample->bytes[i] || (place->kind == PLACE_ID && is_exact(sample, place)))
			add_place(table, i, sample->bytes);
	}
	end_table(table);
}

static void print_classes(struct table *table)
{
	const struct sample *sample = table->sample;

	begin_table(table, class_columns);
	for (size_t i = 0; i < sample->nr_classes; i++) {
		if (sample->classes[i].bytes) {
			add_cell(table, sample->classes[i].name);
			add_size_and_share(table, sample->classes[i].bytes, sample->bytes);
		}
	}
	for (size_t i = 0; i < sample->places.count; i++) {
		if (sample->bytes[i] && !sample->places.all[i].class_name) {
			add_class(table, &sample->places.all[i]);
			add_size_and_share(table, sample->bytes[i], sample->bytes);
		}
	}
	end_table(table);
}

static void print_notes(const struct sample *sample)
{
	for (size_t i = 0; i < sample->nr_notes; i++)
		printf("%sNote: %s\n", i ? "" : "\n", sample->notes[i]);
}

static const char *plural_ending(size_t nr_processes)
{
	return nr_processes == 1 ? "" : "es";
}

void print_holders_table(const struct holders *holders, bool in_bytes)
{
	struct table table = { &holders->total, .format_bytes = in_bytes ? format_number : format_size };
	char buffer[FORMAT_SIZE];

	printf("%zu process%s\n", holders->total.nr_processes, plural_ending(holders->total.nr_processes));
	begin_table(&table, holder_columns);
	for (const struct holding *holding = holders->all; holding < holders->all + holders->count; holding++) {
		name_place(&table, holding->place);
		add_cell(&table, table.format_bytes(buffer, holding->bytes));
		add_cell(&table, format_number(buffer, (uint64_t)holding->pid));
		add_cell(&table, holding->name);
	}
	end_table(&table);
	print_notes(&holders->total);
}

void print_tables(const struct sample *sample, bool in_bytes)
{
	struct table table = { sample, .format_bytes = in_bytes ? format_number : format_size };
	char resident[FORMAT_SIZE], huge[FORMAT_SIZE];
	char *name = escaped(sample->cgroup ?: sample->process->name);

	check(name);
	table.format_bytes(resident, resident_bytes(&sample->places, sample->bytes));
	if (sample->cgroup)
		printf("Cgroup %s, %zu process%s: %s resident\n", name, sample->nr_processes,
		       plural_ending(sample->nr_processes), resident);
	else
		printf("Process %d (%s): %s resident, %s of it in huge pages\n", sample->process->pid, name,
		       resident, table.format_bytes(huge, sample->huge));
	free(name);
	if (sample->off_list)
		printf("%s of it lies off the list of its policy\n",
		       table.format_bytes(resident, sample->off_list));

	/* The totals come last, where they stay on the screen. */
	print_mappings(&table);
	print_ids(&table);
	print_classes(&table);
	print_notes(sample);
}

static void add_share(struct table *table, double share)
{
	char buffer[FORMAT_SIZE];

	add_cell(table, format_bar(buffer, (unsigned int)(100 * share + 0.5)));
}

/* The cells from SIZE to ACCESSES. */
static void add_use(struct table *table, const struct heat *heat, const struct use *use)
{
	char buffer[FORMAT_SIZE];

	add_cell(table, table->format_bytes(buffer, use->resident));
	add_cell(table, table->format_bytes(buffer, use->used));
	add_share(table, share_of(heat, use));
}

/* A small mapping that is hardly used gets no row. */
static void print_heat_by_mapping(struct table *table, const struct heat *heat)
{
	char buffer[FORMAT_SIZE];

	begin_table(table, heat_mapping_columns);
	for (size_t i = 0; i < heat->sample.nr_mappings; i++) {
		const struct mapping *mapping = &heat->sample.mappings[i];
		const struct use *use = &heat->of_mapping[i];

		if (share_of(heat, use) < 0.005 && !percent_of(use->resident, heat->total.resident))
			continue;
		snprintf(buffer, sizeof(buffer), "%" PRIx64, mapping->start);
		add_cell(table, buffer);
		add_cell(table, mapping->permissions);
		add_use(table, heat, use);
		add_cell(table, *mapping->name ? mapping->name : "[anon]");
	}
	end_table(table);
}

static void print_heat_by_id(struct table *table, const struct heat *heat)
{
	begin_table(table, heat_id_columns);
	for (size_t i = 0; i < heat->places.count; i++) {
		if (heat->of_place[i].resident) {
			name_place(table, i);
			add_use(table, heat, &heat->of_place[i]);
		}
	}
	end_table(table);
}

/* It doubles the size from row to row, over the ten rows that end with all that is used. */
static void print_curve(struct table *table, const struct heat *heat)
{
	uint64_t all = bytes_to_serve(heat, 1), size = (uint64_t)1 << 20;
	char buffer[FORMAT_SIZE];

	while (size << 9 < all)
		size *= 2;
	begin_table(table, curve_columns);
	for (; size < all; size *= 2) {
		add_cell(table, table->format_bytes(buffer, size));
		add_share(table, share_served_by(heat, size));
	}
	add_cell(table, table->format_bytes(buffer, all));
	add_share(table, 1);
	end_table(table);

	printf("\n%s would serve half of the accesses, ", table->format_bytes(buffer, bytes_to_serve(heat, 0.5)));
	printf("%s nine tenths, ", table->format_bytes(buffer, bytes_to_serve(heat, 0.9)));
	printf("and %s 99%%.\n", table->format_bytes(buffer, bytes_to_serve(heat, 0.99)));
}

void print_heat_tables(const struct heat *heat, bool in_bytes)
{
	struct table table = { &heat->sample, .format_bytes = in_bytes ? format_number : format_size };
	char resident[FORMAT_SIZE], used[FORMAT_SIZE], *name = escaped(heat->sample.process->name);

	check(name);
	printf("Process %d (%s): %s resident, %s of it used in %.1f s\n", heat->sample.process->pid, name,
	       table.format_bytes(resident, heat->total.resident), table.format_bytes(used, heat->total.used),
	       heat->profile.seconds);
	free(name);

	print_heat_by_mapping(&table, heat);
	print_heat_by_id(&table, heat);
	if (heat->nr_points)
		print_curve(&table, heat);
	else
		puts("\nIt made too few accesses to rank its pages.");
	if (heat->total.unsampled)
		printf("\nNote: %s were not sampled, being new or hugetlb.\n", table.format_bytes(used, heat->total.unsampled));
}
