// SPDX-License-Identifier: MIT
/* Takes away what Markdown puts around a table. None of it can be a row of a stored plan. */
#include <string.h>

#include "../common/parse.h"
#include "markdown.h"
#include "problem.h"

static const char *first_cell(const struct table *table, size_t row)
{
	return table->text + table->rows[row].start;
}

/* Whether the cells of @row, from number @first on, consist of @characters alone. */
static bool consists_of(const struct table *table, size_t row, size_t first, const char *characters)
{
	const char *cell = first_cell(table, row);

	for (size_t i = 0; i < table->rows[row].count; i++, cell += strlen(cell) + 1)
		if (i >= first && cell[strspn(cell, characters)])
			return false;
	return true;
}

static bool is_fence(const struct table *table, size_t row)
{
	const char *cell = first_cell(table, row);

	return (strspn(cell, "`") >= 3 || strspn(cell, "~") >= 3) && consists_of(table, row, 1, " ");
}

static void remove_row(struct table *table, size_t row)
{
	table->nr_rows--;
	memmove(&table->rows[row], &table->rows[row + 1],
		(table->nr_rows - row) * sizeof(*table->rows));
	table->header -= row < table->header;
}

/* An opening fence that is never closed stays, as a title. */
static int remove_fences(struct table *table)
{
	size_t end = table->header + 1;

	while (end < table->nr_rows && !is_fence(table, end))
		end++;
	if (end == table->nr_rows)
		return 0;

	for (size_t row = end + 1; row < table->nr_rows; row++)
		if (is_fence(table, row) || table->rows[row].count >= table->rows[table->header].count)
			return refuse("line %u: more of a table after the Markdown fence of line %u; keep one table, in one fence",
				      table->rows[row].line, table->rows[end].line);
	table->nr_rows = end;

	for (size_t row = table->header; row--;)
		if (is_fence(table, row))
			remove_row(table, row);
	return 0;
}

/* Removes the rule under the header, and the empty columns that the outer bars make. */
static void remove_frame(struct table *table)
{
	struct row *header = &table->rows[table->header];
	size_t rule = table->header + 1;
	const char *cells[MAX_COLUMNS];

	if (rule == table->nr_rows || !consists_of(table, rule, 0, "-: "))
		return;
	remove_row(table, rule);

	table_split(table, table->header, cells, header->count);
	header->count -= is_blank(cells[header->count - 1]);
	if (!is_blank(cells[0]))
		return;

	/* A first column with no heading may still be the user's. */
	for (size_t row = table->header; row < table->nr_rows; row++)
		if (!is_blank(first_cell(table, row)))
			return;
	for (size_t row = table->header; row < table->nr_rows; row++) {
		table->rows[row].start += strlen(first_cell(table, row)) + 1;
		table->rows[row].count--;
	}
}

int markdown_unwrap(struct table *table)
{
	if (remove_fences(table))
		return -1;
	remove_frame(table);
	return 0;
}
