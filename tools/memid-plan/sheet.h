/* SPDX-License-Identifier: MIT */
/* A plan as a table. memid-plan(1) defines the format. */
#ifndef MEMID_PLAN_SHEET_H
#define MEMID_PLAN_SHEET_H

#include <memoryids/plan.h>

#include "table.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

enum column_id {
	ID, LOWER, UPPER, SIZE, ALIGNMENT, ACCESSES, PIN, OWNER, THREADS, CHUNK,
	RECORD, OFFSET, TIER, NR_COLUMNS
};

enum record { BUFFER_ROW, BARRIER_ROW, EXTRA_BARRIER_ROW, LOOP_ROW, TIER_ROW, NR_RECORDS };

enum cell_type { TEXT, TIME, BYTES, COUNT };

/* The first name is the usual one, and the others are minimalloc's. */
struct column_info {
	const char *names[4];
	enum cell_type type;
};

extern const struct column_info columns[NR_COLUMNS];
extern const char *const record_names[NR_RECORDS];

/* @row is 0 for one that is not from the file. */
struct barrier {
	int64_t time;
	uint32_t row;
	bool extra;
};

/* What the command line says about a file. */
struct sheet_options {
	bool stored_layout;
	bool loop;
	bool own_tiers;
};

/**
 * struct sheet - a table, and the plan in it
 * @table: the table
 * @width: the cells of its header
 * @position: of each column among those, or -1
 * @headings: the name by which each column goes
 * @records: the kind of each row
 * @plan: the plan
 * @buffer_rows: the row of each of its buffers
 * @count: how many
 * @barriers: its barriers
 * @nr_barriers: how many
 * @barrier_room: the length of @barriers
 * @loop: whether it is a loop
 * @threaded: whether it states owners or barriers
 * @has_offsets: whether any buffer came with one
 * @nr_totals: how many rows of totals were taken out of @table
 * @totals_line: the line of the first
 * @placed_totals_line: that of a buffer with an offset that looks like one, or 0
 */
struct sheet {
	struct table table;
	size_t width;
	int position[NR_COLUMNS];
	const char *headings[NR_COLUMNS];
	uint8_t *records;
	struct memid_plan *plan;
	uint32_t *buffer_rows;
	size_t count;
	struct barrier *barriers;
	size_t nr_barriers;
	size_t barrier_room;
	bool loop;
	bool threaded;
	bool has_offsets;
	size_t nr_totals;
	uint32_t totals_line;
	uint32_t placed_totals_line;
};

/* read.c */
const char *parse_tier(const char *text, uint32_t *id);
int sheet_read(struct sheet *sheet, FILE *file, const struct sheet_options *options);
int sheet_add_barrier(struct sheet *sheet, struct barrier barrier);
const char *sheet_cell(const struct sheet *sheet, size_t row, enum column_id column);
struct memid_plan_buffer sheet_buffer(const struct sheet *sheet, size_t index);
void sheet_free(struct sheet *sheet);

/* totals.c */
int sheet_drop_totals(struct sheet *sheet);

/* write.c */
void sheet_write(const struct sheet *sheet, FILE *file);

/* svg.c */
void sheet_draw(const struct sheet *sheet, FILE *file);

#endif
