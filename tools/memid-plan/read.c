// SPDX-License-Identifier: MIT
/* Reads a plan from a table. */
#include <stdlib.h>
#include <string.h>

#include "../common/escape.h"
#include "../common/parse.h"
#include "markdown.h"
#include "problem.h"
#include "sheet.h"

const struct column_info columns[NR_COLUMNS] = {
	[ID]		= { { "id", "buffer", "buffer_id" }, TEXT },
	[LOWER]		= { { "lower", "start", "begin" }, TIME },
	[UPPER]		= { { "upper", "end" }, TIME },
	[SIZE]		= { { "size" }, BYTES },
	[ALIGNMENT]	= { { "alignment", "align" }, BYTES },
	[ACCESSES]	= { { "accesses" }, COUNT },
	[PIN]		= { { "pin" }, TEXT },
	[OWNER]		= { { "owner" }, TEXT },
	[THREADS]	= { { "threads" }, COUNT },
	[CHUNK]		= { { "chunk" }, BYTES },
	[RECORD]	= { { "record" }, TEXT },
	[OFFSET]	= { { "offset" }, BYTES },
	[TIER]		= { { "tier" }, TEXT },
};

const char *const record_names[NR_RECORDS] = {
	[BUFFER_ROW]		= "buffer",
	[BARRIER_ROW]		= "barrier",
	[EXTRA_BARRIER_ROW]	= "extra-barrier",
	[LOOP_ROW]		= "loop",
	[TIER_ROW]		= "tier",
};

static const char *const ownership_names[] = {
	[MEMID_OWNER_SHARED]	= "shared",
	[MEMID_OWNER_BLOCK]	= "block",
	[MEMID_OWNER_CYCLIC]	= "cyclic",
};

/* The row being read, with its cells by column. */
struct cursor {
	const struct sheet *sheet;
	uint32_t row;
	uint32_t line;
	const char *cells[NR_COLUMNS];
};

static unsigned int score_heading(const char *heading)
{
	for (int column = ID; column <= SIZE; column++)
		for (const char *const *name = columns[column].names; *name; name++)
			if (is_word(heading, *name))
				return 1U << column;
	return 0;
}

static int find_heading(struct sheet *sheet, const char **cells, int column, const char *name)
{
	for (size_t i = 0; i < sheet->width; i++) {
		if (!is_word(cells[i], name))
			continue;
		if (sheet->headings[column])
			return refuse("line %u: two columns are named %s; rename or delete one",
				      sheet->table.rows[sheet->table.header].line, name);
		sheet->position[column] = (int)i;
		sheet->headings[column] = name;
	}
	return 0;
}

/* Where a column goes by several of its names, the first name wins and the rest are the user's. */
static int find_columns(struct sheet *sheet)
{
	const struct row *header = &sheet->table.rows[sheet->table.header];
	const char *cells[MAX_COLUMNS];

	sheet->width = header->count;
	table_split(&sheet->table, sheet->table.header, cells, sheet->width);

	for (int column = 0; column < NR_COLUMNS; column++) {
		const char *const *names = columns[column].names;

		sheet->position[column] = -1;
		for (size_t i = 0; names[i] && !sheet->headings[column]; i++)
			if (find_heading(sheet, cells, column, names[i]))
				return -1;
		if (!sheet->headings[column] && column >= LOWER && column <= SIZE)
			return refuse("line %u: no column is named %s; the header needs %s",
				      header->line, names[0], "id,lower,upper,size");
	}
	return 0;
}

const char *sheet_cell(const struct sheet *sheet, size_t row, enum column_id column)
{
	const char *cells[MAX_COLUMNS];
	int position = sheet->position[column];

	if (position < 0)
		return "";
	table_split(&sheet->table, row, cells, (size_t)position + 1);
	return cells[position];
}

static int seek_row(struct cursor *at, size_t index)
{
	const struct sheet *sheet = at->sheet;
	const struct row *row = &sheet->table.rows[index];
	const char *cells[MAX_COLUMNS];

	at->row = (uint32_t)index;
	at->line = row->line;
	table_split(&sheet->table, index, cells,
		    row->count > sheet->width ? row->count : sheet->width);
	for (size_t i = sheet->width; i < row->count; i++)
		if (!is_blank(cells[i]))
			return refuse("line %u: %u cells under a header of %zu; '%s' has no column; quote a cell that contains the delimiter",
				      at->line, row->count, sheet->width, shown(cells[i]));

	for (int column = 0; column < NR_COLUMNS; column++)
		at->cells[column] = sheet->position[column] < 0 ? "" :
								  cells[sheet->position[column]];
	return 0;
}

static bool has(const struct cursor *at, enum column_id column)
{
	return !is_blank(at->cells[column]);
}

/* Fails if there is something @wrong with the cell. */
static int check(const struct cursor *at, enum column_id column, const char *wrong)
{
	const char *name = at->sheet->headings[column] ?: columns[column].names[0];

	if (!wrong)
		return 0;
	if (!has(at, column))
		return refuse("line %u: %s is missing", at->line, name);
	return refuse("line %u: %s '%s' %s", at->line, name, shown(at->cells[column]), wrong);
}

static int library_error(const struct cursor *at)
{
	return refuse("line %u: %s", at->line, memid_last_error());
}

static int get_time(const struct cursor *at, enum column_id column, int64_t *value)
{
	return check(at, column, parse_time(at->cells[column], value));
}

static int get_number(const struct cursor *at, enum column_id column, uint64_t *value)
{
	const char *cell = at->cells[column];

	return check(at, column, columns[column].type == BYTES ? parse_bytes(cell, value) :
				 parse_count(cell, value));
}

static int get_optional(const struct cursor *at, enum column_id column, uint64_t *value)
{
	return has(at, column) ? get_number(at, column, value) : 0;
}

/* Returns NULL, or what is wrong with @text. */
const char *parse_tier(const char *text, uint32_t *id)
{
	uint64_t value = MEMID_PLAN_ANY;

	if (!is_word(text, "any") && (parse_count(text, &value) || value >= MEMID_PLAN_ANY))
		return "is not the number of an id; memid-ls lists them";
	*id = (uint32_t)value;
	return NULL;
}

static int get_tier(const struct cursor *at, enum column_id column, uint32_t *id)
{
	return check(at, column, parse_tier(at->cells[column], id));
}

static int get_owner(const struct cursor *at, struct memid_plan_buffer *buffer)
{
	uint64_t thread, threads = 0;

	if (get_optional(at, THREADS, &threads) || get_optional(at, CHUNK, &buffer->chunk) ||
	    check(at, THREADS, threads > UINT32_MAX ? "is too many" : NULL))
		return -1;
	buffer->threads = (uint32_t)threads;
	if (!has(at, OWNER))
		return 0;

	for (uint32_t i = 0; i < ARRAY_SIZE(ownership_names); i++)
		if (ownership_names[i] && is_word(at->cells[OWNER], ownership_names[i]))
			buffer->ownership = i;
	if (buffer->ownership)
		return 0;

	if (parse_count(at->cells[OWNER], &thread) || thread > UINT32_MAX)
		return check(at, OWNER, "is not shared, block, cyclic or the number of a thread");
	buffer->ownership = MEMID_OWNER_THREAD;
	buffer->thread = (uint32_t)thread;
	return 0;
}

static int get_buffer(const struct cursor *at, struct memid_plan_buffer *buffer)
{
	if (get_time(at, LOWER, &buffer->lower) || get_time(at, UPPER, &buffer->upper) ||
	    get_number(at, SIZE, &buffer->size) || get_optional(at, ALIGNMENT, &buffer->align) ||
	    get_optional(at, ACCESSES, &buffer->accesses) || get_owner(at, buffer))
		return -1;

	/* In minimalloc's files, "end" is the last time of use. */
	if (!strcmp(at->sheet->headings[UPPER], "end") &&
	    __builtin_add_overflow(buffer->upper, 1, &buffer->upper))
		return check(at, UPPER, "overflows 64 bits");

	buffer->flags = has(at, PIN) ? MEMID_BUFFER_PINNED : 0;
	return has(at, PIN) ? get_tier(at, PIN, &buffer->id) : 0;
}

/* Reads a buffer again, which takes less memory than keeping it. That cannot fail. */
struct memid_plan_buffer sheet_buffer(const struct sheet *sheet, size_t index)
{
	struct memid_plan_buffer buffer = {};
	struct cursor at = { .sheet = sheet };

	if (!seek_row(&at, sheet->buffer_rows[index]))
		get_buffer(&at, &buffer);
	return buffer;
}

static int read_buffer(struct sheet *sheet, const struct cursor *at, bool stored_layout)
{
	struct memid_plan_buffer buffer = {};
	uint32_t id = MEMID_PLAN_ANY;
	uint64_t offset = 0;

	if (get_buffer(at, &buffer))
		return -1;
	if (memid_plan_add(sheet->plan, &buffer) < 0)
		return library_error(at);
	sheet->buffer_rows[sheet->count++] = at->row;
	sheet->threaded |= buffer.ownership != MEMID_OWNER_UNSTATED;

	/* These cells are about to be replaced, so they must not hold anything else. */
	sheet->has_offsets |= has(at, OFFSET);
	if ((has(at, TIER) && get_tier(at, TIER, &id)) ||
	    ((has(at, OFFSET) || stored_layout) && get_number(at, OFFSET, &offset)))
		return -1;
	if (stored_layout && memid_plan_set_place(sheet->plan, sheet->count - 1, id, offset))
		return library_error(at);
	return 0;
}

/* An extra barrier is only noted: it is part of a layout, and not of the program. */
int sheet_add_barrier(struct sheet *sheet, struct barrier barrier)
{
	if (sheet->nr_barriers == sheet->barrier_room) {
		struct barrier *grown = reallocarray(sheet->barriers, 2 * sheet->barrier_room + 16,
						     sizeof(*grown));

		if (!grown)
			return refuse("no memory for the barriers");
		sheet->barriers = grown;
		sheet->barrier_room = 2 * sheet->barrier_room + 16;
	}
	sheet->barriers[sheet->nr_barriers++] = barrier;
	sheet->threaded |= !barrier.extra;
	return 0;
}

static int read_barrier(struct sheet *sheet, const struct cursor *at, bool extra,
			bool stored_layout)
{
	struct barrier barrier = { .row = at->row, .extra = extra };

	if (get_time(at, LOWER, &barrier.time))
		return -1;
	if (extra && !stored_layout)
		return 0;
	if (memid_plan_add_barrier(at->sheet->plan, barrier.time))
		return library_error(at);
	return sheet_add_barrier(sheet, barrier);
}

static int read_tier(const struct cursor *at, bool replaced)
{
	uint64_t capacity = MEMID_PLAN_UNLIMITED;
	uint32_t id = 0;

	if (get_tier(at, TIER, &id) || get_optional(at, SIZE, &capacity))
		return -1;
	if (!replaced && memid_plan_set_capacity(at->sheet->plan, id, capacity))
		return library_error(at);
	return 0;
}

static int read_row(struct sheet *sheet, const struct cursor *at,
		    const struct sheet_options *options)
{
	enum record record = at->sheet->records[at->row];

	if (record == BUFFER_ROW)
		return read_buffer(sheet, at, options->stored_layout);
	if (record == TIER_ROW)
		return read_tier(at, options->own_tiers);
	if (record == LOOP_ROW && (has(at, LOWER) || has(at, UPPER)))
		return refuse("line %u: a loop is the whole program, and has no times; leave lower and upper empty",
			      at->line);
	if (record == LOOP_ROW)
		return 0;
	if (record == NR_RECORDS)
		return check(at, RECORD, "is not buffer, barrier, extra-barrier, loop or tier");
	return read_barrier(sheet, at, record == EXTRA_BARRIER_ROW, options->stored_layout);
}

static void find_records(struct sheet *sheet)
{
	for (size_t row = sheet->table.header + 1; row < sheet->table.nr_rows; row++) {
		const char *cell = sheet_cell(sheet, row, RECORD);
		uint8_t record = BUFFER_ROW;

		while (!is_blank(cell) && record < NR_RECORDS &&
		       !is_word(cell, record_names[record]))
			record++;
		sheet->records[row] = record;
		sheet->loop |= record == LOOP_ROW;
	}
}

/* Free @sheet whether or not this succeeds. */
int sheet_read(struct sheet *sheet, FILE *file, const struct sheet_options *options)
{
	struct cursor at = { .sheet = sheet };
	const struct table *table = &sheet->table;

	*sheet = (struct sheet){ .loop = options->loop };
	if (table_read(&sheet->table, file, score_heading) || markdown_unwrap(&sheet->table) ||
	    find_columns(sheet) || sheet_drop_totals(sheet))
		return -1;

	sheet->records = calloc(table->nr_rows, sizeof(*sheet->records));
	sheet->buffer_rows = calloc(table->nr_rows, sizeof(*sheet->buffer_rows));
	if (!sheet->records || !sheet->buffer_rows)
		return refuse("no memory to read it");
	find_records(sheet);

	sheet->plan = memid_plan_new(sheet->loop ? MEMID_PLAN_LOOP : 0);
	if (!sheet->plan)
		return refuse("%s", memid_last_error());
	for (size_t row = table->header + 1; row < table->nr_rows; row++)
		if (seek_row(&at, row) || read_row(sheet, &at, options))
			return -1;
	return 0;
}

void sheet_free(struct sheet *sheet)
{
	memid_plan_free(sheet->plan);
	table_free(&sheet->table);
	free(sheet->records);
	free(sheet->buffer_rows);
	free(sheet->barriers);
}
