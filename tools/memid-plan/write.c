// SPDX-License-Identifier: MIT
/* Writes a table back, with the layout and all that it takes to verify it. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "../common/parse.h"
#include "sheet.h"

/* The output's columns, and one row of it. */
struct writer {
	const struct sheet *sheet;
	FILE *file;
	bool terminal;
	size_t width;
	int position[NR_COLUMNS];
	const char *cells[MAX_COLUMNS + NR_COLUMNS];
	char numbers[NR_COLUMNS][sizeof("-9223372036854775808")];
};

static void set_text(struct writer *out, enum column_id column, const char *text)
{
	if (out->position[column] >= 0)
		out->cells[out->position[column]] = text;
}

static void set_number(struct writer *out, enum column_id column, uint64_t value)
{
	snprintf(out->numbers[column], sizeof(*out->numbers),
		 columns[column].type == TIME ? "%" PRId64 : "%" PRIu64, value);
	set_text(out, column, out->numbers[column]);
}

static void set_tier(struct writer *out, uint32_t id)
{
	if (id == MEMID_PLAN_ANY)
		set_text(out, TIER, "any");
	else
		set_number(out, TIER, id);
}

/* Whether @cell is empty, or a number that needs no rewriting. */
static bool is_plain(const char *cell)
{
	if (*cell == '0')
		return !cell[1];
	while (*cell >= '0' && *cell <= '9')
		cell++;
	return !*cell;
}

/* Starts a row from one of the input, with its numbers in the one form that all programs read. */
static void copy_row(struct writer *out, size_t row)
{
	table_split(&out->sheet->table, row, out->cells, out->width);
	for (int column = 0; column < NR_COLUMNS; column++) {
		const char *cell = out->position[column] < 0 ? "" :
							       out->cells[out->position[column]];
		uint64_t value;
		int64_t time;

		if (is_plain(cell))
			continue;
		if (columns[column].type == TIME && !parse_time(cell, &time))
			set_number(out, column, (uint64_t)time);
		else if (columns[column].type > TIME && !parse_bytes(cell, &value))
			set_number(out, column, value);
	}
}

static void new_row(struct writer *out, enum record record)
{
	for (size_t i = 0; i < out->width; i++)
		out->cells[i] = "";
	set_text(out, RECORD, record_names[record]);
}

static void end_row(struct writer *out)
{
	table_write_row(out->file, out->cells, out->width, out->terminal);
}

static void write_header(struct writer *out, bool tiered, bool more_rows)
{
	const struct sheet *sheet = out->sheet;
	const bool needed[NR_COLUMNS] = { [RECORD] = more_rows, [OFFSET] = true, [TIER] = tiered };

	for (size_t row = 0; row < sheet->table.header; row++) {
		table_split(&sheet->table, row, out->cells, sheet->table.rows[row].count);
		table_write_row(out->file, out->cells, sheet->table.rows[row].count, out->terminal);
	}

	table_split(&sheet->table, sheet->table.header, out->cells, sheet->width);
	for (int column = 0; column < NR_COLUMNS; column++) {
		out->position[column] = sheet->position[column];
		if (out->position[column] < 0 && needed[column])
			out->position[column] = (int)out->width++;
		set_text(out, column, sheet->headings[column] ?: columns[column].names[0]);
	}
	end_row(out);
}

/* A tier keeps the row that it had, for the sake of the user's own cells. */
static void write_tier(struct writer *out, const struct memid_plan_tier *tier)
{
	const struct sheet *sheet = out->sheet;
	uint32_t id;

	new_row(out, TIER_ROW);
	for (size_t row = sheet->table.header + 1; row < sheet->table.nr_rows; row++)
		if (sheet->records[row] == TIER_ROW &&
		    !parse_tier(sheet_cell(sheet, row, TIER), &id) && id == tier->id)
			copy_row(out, row);

	set_tier(out, tier->id);
	if (tier->capacity == MEMID_PLAN_UNLIMITED)
		set_text(out, SIZE, "");
	else
		set_number(out, SIZE, tier->capacity);
	end_row(out);
}

/* Copies the rows but for those that describe the old layout. */
static void write_rows(struct writer *out)
{
	const struct sheet *sheet = out->sheet;
	size_t index = 0;
	uint64_t offset;
	uint32_t id;

	for (size_t row = sheet->table.header + 1; row < sheet->table.nr_rows; row++) {
		enum record record = sheet->records[row];

		if (record == TIER_ROW || record == EXTRA_BARRIER_ROW)
			continue;
		copy_row(out, row);
		if (record == BUFFER_ROW &&
		    !memid_plan_get_place(sheet->plan, index++, &id, &offset)) {
			set_number(out, OFFSET, offset);
			set_tier(out, id);
		}
		end_row(out);
	}
}

static bool has_row(const struct sheet *sheet, enum record record)
{
	return memchr(sheet->records, record, sheet->table.nr_rows);
}

/* The caller checks @file for errors. */
void sheet_write(const struct sheet *sheet, FILE *file)
{
	struct writer out = { sheet, file, isatty(fileno(file)), .width = sheet->width };
	struct memid_plan_tier tier;
	bool tiered = has_row(sheet, TIER_ROW);

	/* A capacity alone adds nothing to minimalloc's columns. */
	for (size_t i = 0; !memid_plan_get_tier(sheet->plan, i, &tier); i++)
		tiered |= tier.id != MEMID_PLAN_ANY;

	write_header(&out, tiered, tiered || sheet->loop || sheet->nr_barriers);
	write_rows(&out);

	if (sheet->loop && !has_row(sheet, LOOP_ROW)) {
		new_row(&out, LOOP_ROW);
		end_row(&out);
	}
	for (size_t i = 0; i < sheet->nr_barriers; i++) {
		const struct barrier *barrier = &sheet->barriers[i];

		if (barrier->row && !barrier->extra)
			continue;
		new_row(&out, barrier->extra ? EXTRA_BARRIER_ROW : BARRIER_ROW);
		set_number(&out, LOWER, (uint64_t)barrier->time);
		end_row(&out);
	}
	for (size_t i = 0; tiered && !memid_plan_get_tier(sheet->plan, i, &tier); i++)
		write_tier(&out, &tier);
}
