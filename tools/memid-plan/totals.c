// SPDX-License-Identifier: MIT
/* Tells a spreadsheet's rows of totals from buffers, which may be called "total" too. */
#include <string.h>

#include "../common/escape.h"
#include "../common/parse.h"
#include "problem.h"
#include "sheet.h"

/* With fewer rows, a buffer's times are too easily their sums by chance. */
#define MIN_ROWS_FOR_TIMES 3

/* A row that is PLACED_TOTALS adds up in every way, but may be a buffer of a stored plan. */
enum row_kind { NOT_TOTALS, PLACED_TOTALS, MAYBE_TOTALS, TOTALS };

/* The sums of some rows, which may wrap, and the times that those rows span. */
struct sums {
	size_t rows;
	uint64_t lower;
	uint64_t upper;
	uint64_t size;
	uint64_t offset;
	int64_t earliest;
	int64_t latest;
};

/**
 * struct candidate - the facts that decide whether a row is a row of totals
 * @label: its id, or else its first cell
 * @lower: its first time, if @timed
 * @upper: its second
 * @size: its size, if @sized
 * @offset: its offset, if @placed
 * @named: whether it is labelled as totals
 * @unnamed: whether it has no id
 * @timed: whether either time is a number
 * @sized: whether its size is
 * @placed: whether it has times and an offset, as a stored buffer does
 * @declared: whether its record says what it is
 * @last: whether it ends the table
 */
struct candidate {
	const char *label;
	int64_t lower;
	int64_t upper;
	uint64_t size;
	uint64_t offset;
	bool named;
	bool unnamed;
	bool timed;
	bool sized;
	bool placed;
	bool declared;
	bool last;
};

static bool says_total(const char *text)
{
	static const char *const words[] = { "total", "totals", "subtotal", "sum" };
	static const char separators[] = " \t:*()-";

	while (*text) {
		size_t len = strcspn(text, separators);

		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			if (len == strlen(words[i]) && !strncasecmp(text, words[i], len))
				return true;
		text += len + strspn(text + len, separators);
	}
	return false;
}

static struct candidate examine(const struct sheet *sheet, size_t index)
{
	const char *id = sheet_cell(sheet, index, ID);
	struct candidate row = { .unnamed = is_blank(id) };
	const char *first;

	table_split(&sheet->table, index, &first, 1);
	row.label = row.unnamed ? first : id;
	row.named = says_total(id) || (sheet->position[ID] && says_total(first));
	row.timed = !parse_time(sheet_cell(sheet, index, LOWER), &row.lower);
	row.timed |= !parse_time(sheet_cell(sheet, index, UPPER), &row.upper);
	row.sized = !parse_bytes(sheet_cell(sheet, index, SIZE), &row.size);
	row.placed = row.timed && !parse_bytes(sheet_cell(sheet, index, OFFSET), &row.offset);
	row.declared = !is_blank(sheet_cell(sheet, index, RECORD));
	row.last = index + 1 == sheet->table.nr_rows;
	return row;
}

/* A spreadsheet adds up every row, not only the buffers. */
static void add(struct sums *sums, const struct candidate *row)
{
	sums->size += row->size;
	sums->offset += row->offset;
	if (!row->timed)
		return;
	if (!sums->rows || row->lower < sums->earliest)
		sums->earliest = row->lower;
	if (!sums->rows || row->upper > sums->latest)
		sums->latest = row->upper;
	sums->lower += (uint64_t)row->lower;
	sums->upper += (uint64_t)row->upper;
	sums->rows++;
}

static enum row_kind compare(const struct candidate *row, const struct sums *sums)
{
	bool size_is_sum = sums->rows && row->sized && row->size == sums->size;
	bool times_are_sums = (uint64_t)row->lower == sums->lower &&
			      (uint64_t)row->upper == sums->upper;
	bool spans_all = row->lower == sums->earliest && row->upper == sums->latest;

	if (!row->timed) {
		if (size_is_sum && (row->named || row->unnamed))
			return TOTALS;
		return row->named || (size_is_sum && sums->rows > 1) ? MAYBE_TOTALS : NOT_TOTALS;
	}
	if (times_are_sums && sums->rows >= MIN_ROWS_FOR_TIMES) {
		if (size_is_sum && row->named)
			return TOTALS;
		return row->named || (size_is_sum && row->last) ? MAYBE_TOTALS : NOT_TOTALS;
	}
	if (!row->named || !size_is_sum)
		return NOT_TOTALS;
	return times_are_sums || (sums->rows > 1 && (spans_all || row->last)) ? MAYBE_TOTALS :
										NOT_TOTALS;
}

/* @section is the rows since the last totals, which is what a subtotal adds up. */
static enum row_kind classify(const struct candidate *row, const struct sums *all,
			      const struct sums *section)
{
	enum row_kind of_all = compare(row, all), of_section = compare(row, section);

	if (row->declared)
		return NOT_TOTALS;
	if (row->placed)
		return of_all == TOTALS && row->offset == all->offset ? PLACED_TOTALS : NOT_TOTALS;
	return of_all > of_section ? of_all : of_section;
}

/* Totals right under the header are those of the rows below. */
static enum row_kind classify_first(const struct sheet *sheet, const struct candidate *row)
{
	struct sums below = {};

	if (row->timed && !row->named)
		return NOT_TOTALS;
	for (size_t index = sheet->table.header + 2; index < sheet->table.nr_rows; index++) {
		struct candidate other = examine(sheet, index);

		add(&below, &other);
	}
	return classify(row, &below, &below);
}

/* Takes the rows of totals out of the table. Fails at one that could be a buffer as well. */
int sheet_drop_totals(struct sheet *sheet)
{
	struct table *table = &sheet->table;
	size_t first = table->header + 1, kept = first;
	struct sums all = {}, section = {};

	for (size_t index = first; index < table->nr_rows; index++) {
		struct candidate row = examine(sheet, index);
		enum row_kind kind = index == first ? classify_first(sheet, &row) :
							classify(&row, &all, &section);

		if (kind == MAYBE_TOTALS)
			return refuse("line %u: '%s' looks like a row of totals; delete it, or give it times and 'buffer' in a column named record",
				      table->rows[index].line, shown(row.label));
		if (kind == TOTALS) {
			if (!sheet->nr_totals++)
				sheet->totals_line = table->rows[index].line;
			section = (struct sums){};
			continue;
		}
		if (kind == PLACED_TOTALS)
			sheet->placed_totals_line = table->rows[index].line;
		add(&all, &row);
		add(&section, &row);
		table->rows[kept++] = table->rows[index];
	}
	table->nr_rows = kept;
	return 0;
}
