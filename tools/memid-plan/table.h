/* SPDX-License-Identifier: MIT */
#ifndef MEMID_PLAN_TABLE_H
#define MEMID_PLAN_TABLE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define MAX_FILE_BYTES	(1U << 30)
#define MAX_COLUMNS	1024

/* A row's @count cells follow each other from @start in the table's text, each ending in NUL. */
struct row {
	uint32_t start;
	uint32_t count;
	uint32_t line;
};

/* The rows of a CSV file that are not blank. Those before @header are titles. */
struct table {
	char *text;
	size_t len;
	struct row *rows;
	size_t nr_rows;
	size_t header;
};

int table_read(struct table *table, FILE *file, unsigned int (*score)(const char *heading));
void table_split(const struct table *table, size_t row, const char **cells, size_t count);
void table_write_row(FILE *file, const char *const *cells, size_t count, bool terminal);
void table_free(struct table *table);

#endif
