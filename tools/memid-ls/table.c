// SPDX-License-Identifier: MIT
/* The columns, and printing ids in them: as a table, a tree or JSON. */
#include <err.h>
#include <libsmartcols.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../common/format.h"
#include "ls.h"

/* A cell to fill: a function returns its text, which may be in @buffer, or NULL if unknown. */
struct cell {
	const struct options *options;
	const struct memid_info *info;
	const void *field;
	char buffer[FORMAT_SIZE];
};

static const char *show_id(struct cell *cell)
{
	return format_number(cell->buffer, cell->info->id);
}

static const char *show_node(struct cell *cell)
{
	return format_number(cell->buffer, (uint64_t)cell->info->node);
}

static const char *show_string(struct cell *cell)
{
	return *(const char *const *)cell->field;
}

static const char *show_flag(struct cell *cell)
{
	return *(const bool *)cell->field ? "1" : "0";
}

static const char *show_attribute(struct cell *cell)
{
	uint64_t value = *(const uint64_t *)cell->field;

	return value ? format_number(cell->buffer, value) : NULL;
}

static const char *show_size(struct cell *cell)
{
	uint64_t bytes = *(const uint64_t *)cell->field;

	return (cell->options->bytes ? format_number : format_size)(cell->buffer, bytes);
}

static const char *show_usage(struct cell *cell)
{
	uint64_t size = cell->info->size, room = cell->info->free;
	unsigned int percent = percent_of(size > room ? size - room : 0, size);

	return cell->options->json ? format_number(cell->buffer, percent) :
				     format_bar(cell->buffer, percent);
}

#define FIELD(name) offsetof(struct memid_info, name)

/* The keys, in this order, are what --json prints. */
const struct column columns[] = {
	{ "ID", "id", show_id, 0, SCOLS_JSON_NUMBER,
	  "the number that names it in a policy" },
	{ "CLASS", "class", show_string, FIELD(class_name), SCOLS_JSON_STRING,
	  "ddr, hbm, pmem, cxl or device" },
	{ "REASON", "class_reason", show_string, FIELD(class_reason), SCOLS_JSON_STRING,
	  "why it has that class" },
	{ "NODE", "node", show_node, 0, SCOLS_JSON_NUMBER,
	  "its NUMA node" },
	{ "SIZE", "size", show_size, FIELD(size), SCOLS_JSON_NUMBER,
	  "memory online" },
	{ "FREE", "free", show_size, FIELD(free), SCOLS_JSON_NUMBER,
	  "room: what a bind can take now" },
	{ "USAGE", "usage", show_usage, 0, SCOLS_JSON_NUMBER,
	  "the part that is not room, in percent" },
	{ "RD-MB/S", "read_bandwidth", show_attribute, FIELD(read_bandwidth), SCOLS_JSON_NUMBER,
	  "from the nearest CPUs, in MB/s" },
	{ "WR-MB/S", "write_bandwidth", show_attribute, FIELD(write_bandwidth), SCOLS_JSON_NUMBER,
	  "from the nearest CPUs, in MB/s" },
	{ "RD-NS", "read_latency", show_attribute, FIELD(read_latency), SCOLS_JSON_NUMBER,
	  "from the nearest CPUs, in ns" },
	{ "WR-NS", "write_latency", show_attribute, FIELD(write_latency), SCOLS_JSON_NUMBER,
	  "from the nearest CPUs, in ns" },
	{ "CPUS", "local_cpulist", show_string, FIELD(local_cpulist), SCOLS_JSON_STRING,
	  "the nearest CPUs" },
	{ "DEVICE", "device", show_string, FIELD(device), SCOLS_JSON_STRING,
	  "the device that owns the memory" },
	{ "COHERENT", "coherent", show_flag, FIELD(coherent), SCOLS_JSON_BOOLEAN,
	  "whether CPUs reach it in place" },
	{}
};

static void check(bool done)
{
	if (!done)
		err(EXIT_FAILURE, "cannot make a table");
}

static struct libscols_table *new_table(const struct options *options)
{
	struct libscols_table *table = scols_new_table();

	check(table && !scols_table_set_name(table, "memoryids"));
	scols_table_enable_json(table, options->json);
	scols_table_enable_noheadings(table, !options->headings);

	if (options->tree)
		check(scols_table_new_column(table, options->json ? "name" : "NAME", 0,
					     SCOLS_FL_TREE));

	for (size_t i = 0; i < options->nr_columns; i++) {
		const struct column *column = options->columns[i];
		const char *name = options->json ? column->key : column->heading;
		bool right = column->json_type != SCOLS_JSON_STRING && column->show != show_usage;
		struct libscols_column *added;

		added = scols_table_new_column(table, name, 0, right ? SCOLS_FL_RIGHT : 0);
		check(added && !scols_column_set_json_type(added, column->json_type));
	}
	return table;
}

/* The line below @parent that is named @prefix and then @name. It is added if it is missing. */
static struct libscols_line *branch(struct libscols_table *table, struct libscols_line *parent,
				    const char *prefix, const char *name)
{
	struct libscols_line *line;
	char *text;

	check(asprintf(&text, "%s%s", prefix, name) >= 0);
	for (size_t i = 0; (line = scols_table_get_line(table, i)); i++) {
		if (scols_line_get_parent(line) == parent &&
		    !strcmp(scols_cell_get_data(scols_line_get_cell(line, 0)), text))
			break;
	}
	if (!line) {
		line = scols_table_new_line(table, parent);
		check(line && !scols_line_set_data(line, 0, text));
	}
	free(text);
	return line;
}

/* The levels of the tree are CPUs, node, device if there is one, and id. */
static struct libscols_line *add_leaf(struct libscols_table *table, struct cell *cell)
{
	struct libscols_line *line = branch(table, NULL, "cpus ", cell->info->local_cpulist);

	line = branch(table, line, "node", show_node(cell));
	if (cell->info->device)
		line = branch(table, line, "", cell->info->device);
	return branch(table, line, "memoryid", show_id(cell));
}

static void add_row(struct libscols_table *table, const struct options *options,
		    const struct memid_info *info)
{
	struct cell cell = { .options = options, .info = info };
	struct libscols_line *line = options->tree ? add_leaf(table, &cell) :
						     scols_table_new_line(table, NULL);

	for (size_t i = 0; i < options->nr_columns; i++) {
		const char *text;

		cell.field = (const char *)info + options->columns[i]->field;
		text = options->columns[i]->show(&cell) ?: options->json ? NULL : "-";
		check(line && !scols_line_set_data(line, options->tree + i, text));
	}
}

void print_ids(const struct options *options, const struct memid_info *ids, size_t count)
{
	struct libscols_table *table = new_table(options);

	for (size_t i = 0; i < count; i++)
		add_row(table, options, &ids[i]);
	if (scols_print_table(table))
		err(EXIT_FAILURE, "cannot print the table");
	scols_unref_table(table);
}
