// SPDX-License-Identifier: MIT
/* CSV as spreadsheets save it, and as any of them reads it. */
#include <csv.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "../common/escape.h"
#include "../common/parse.h"
#include "problem.h"
#include "table.h"

/* The header is among this many rows. */
#define MAX_TITLES 100

struct input {
	char *data;
	size_t len;
};

/* @row is being read, and @filled says whether any of its cells has text. */
struct reader {
	struct table *table;
	struct row row;
	size_t room;
	uint32_t line;
	bool filled;
	bool no_memory;
};

static bool starts_with(const struct input *input, const char *mark)
{
	return input->len >= strlen(mark) && !memcmp(input->data, mark, strlen(mark));
}

static bool is_utf16(const struct input *input)
{
	return starts_with(input, "\xff\xfe") || starts_with(input, "\xfe\xff");
}

static int slurp(struct input *input, FILE *file)
{
	for (size_t room = 1 << 16; !feof(file); room *= 2) {
		char *data = realloc(input->data, room + 1);

		if (!data)
			return refuse("no memory to read it");
		input->data = data;
		input->len += fread(data + input->len, 1, room + 1 - input->len, file);
		if (ferror(file))
			return refuse("cannot read it: %m");
		if (input->len > MAX_FILE_BYTES)
			return refuse("it is larger than the limit of 1 GiB");
		/* The reader will refuse this, so there is no point in more. */
		if (!is_utf16(input) && memchr(data, '\0', input->len))
			break;
	}
	return 0;
}

static int decode_utf16(struct input *input)
{
	size_t room = input->len / 2 * 3, left = room;
	char *data = malloc(room), *from = input->data, *to = data;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	int err = 0;

	if (!data || converter == (iconv_t)-1 ||
	    iconv(converter, &from, &input->len, &to, &left) == (size_t)-1)
		err = refuse("cannot read it as UTF-16: %m");
	if (converter != (iconv_t)-1)
		iconv_close(converter);
	free(input->data);
	*input = (struct input){ data, room - left };
	return err;
}

/* A cell is no longer than its source, and its NUL stands for the delimiter, so it fits. */
static void end_cell(void *cell, size_t len, void *context)
{
	struct reader *reader = context;
	struct table *table = reader->table;
	char *text = table->text + table->len;

	if (len)
		memcpy(text, cell, len);
	text[len] = '\0';
	table->len += len + 1;
	reader->row.count++;
	reader->filled |= !is_blank(text);
}

static void end_row(int terminator __attribute__((unused)), void *context)
{
	struct reader *reader = context;
	struct table *table = reader->table;

	if (table->nr_rows == reader->room) {
		struct row *rows = reallocarray(table->rows, 2 * reader->room + 64, sizeof(*rows));

		reader->no_memory |= !rows;
		if (!rows)
			return;
		table->rows = rows;
		reader->room = 2 * reader->room + 64;
	}
	if (reader->filled)
		table->rows[table->nr_rows++] = reader->row;
	reader->row = (struct row){ .start = (uint32_t)table->len, .line = reader->line + 1 };
	reader->filled = false;
}

/* Lines end in LF, CRLF or CR. */
static size_t line_length(const char *data, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (data[i] == '\n' || (data[i] == '\r' && (i + 1 == len || data[i + 1] != '\n')))
			return i + 1;
	return len;
}

/* libcsv does not count lines, so it gets one at a time. */
static int feed(struct reader *reader, struct csv_parser *parser, struct input rest,
		size_t max_rows)
{
	for (; rest.len && reader->table->nr_rows < max_rows; reader->line++) {
		size_t len = line_length(rest.data, rest.len);

		if (memchr(rest.data, '\0', len))
			return refuse("line %u: a NUL byte; save the file as CSV text",
				      reader->line);
		if (csv_parse(parser, rest.data, len, end_cell, end_row, reader) != len)
			return refuse("line %u: %s", reader->row.line,
				      csv_error(parser) != CSV_EPARSE ? "no memory to read it" :
				      "a stray quote; quote the cell, and double those in it");
		rest.data += len;
		rest.len -= len;
	}
	if (csv_fini(parser, end_cell, end_row, reader))
		return refuse("line %u: a quote is never closed; close it, and double those inside the cell", reader->row.line);
	return reader->no_memory ? refuse("no memory to read it") : 0;
}

static int parse(struct table *table, struct input input, char delimiter, size_t max_rows)
{
	struct reader reader = { .table = table, .row.line = 1, .line = 1 };
	struct csv_parser parser;
	int err;

	table->len = 0;
	table->nr_rows = 0;
	csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
	csv_set_delim(&parser, (unsigned char)delimiter);
	csv_set_blk_size(&parser, 1 << 16);
	err = feed(&reader, &parser, input, max_rows);
	csv_free(&parser);
	return err;
}

/* The header is the first row with the highest score, and the delimiter is what gives it that. */
static char find_header(struct table *table, struct input input,
			unsigned int (*score)(const char *heading))
{
	unsigned int best = 0;
	char found = ',';

	for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
		/* An error ends the rows to choose from, and comes again if it is real. */
		parse(table, input, *delimiter, MAX_TITLES);
		for (size_t row = 0; row < table->nr_rows; row++) {
			const char *cell = table->text + table->rows[row].start;
			unsigned int marks = 0;

			for (size_t i = 0; i < table->rows[row].count;
			     i++, cell += strlen(cell) + 1)
				marks |= score(cell);
			if ((unsigned int)__builtin_popcount(marks) > best) {
				best = (unsigned int)__builtin_popcount(marks);
				found = *delimiter;
				table->header = row;
			}
		}
	}
	return found;
}

static int parse_file(struct table *table, struct input input,
		      unsigned int (*score)(const char *heading))
{
	static const char bom[] = "\xef\xbb\xbf";

	if (starts_with(&input, bom))
		input = (struct input){ input.data + strlen(bom), input.len - strlen(bom) };
	/* Excel's hint at the delimiter, which the output need not share. */
	if (starts_with(&input, "sep=") &&
	    line_length(input.data, input.len) <= strlen("sep=;\r\n"))
		memset(input.data, ' ', input.len > strlen("sep=") ? strlen("sep=;") : input.len);

	table->text = malloc(input.len + 2);
	if (!table->text)
		return refuse("no memory to read it");
	if (parse(table, input, find_header(table, input, score), SIZE_MAX))
		return -1;
	if (table->header >= table->nr_rows)
		return refuse("it is empty; the first line should be id,lower,upper,size");

	for (size_t row = 0; row < table->nr_rows; row++)
		if (table->rows[row].count > MAX_COLUMNS)
			return refuse("line %u: more than %d columns", table->rows[row].line,
				      MAX_COLUMNS);
	return 0;
}

/* @score gives each heading that marks the header a bit of its own. Free @table in any case. */
int table_read(struct table *table, FILE *file, unsigned int (*score)(const char *heading))
{
	struct input input = {};
	int err = slurp(&input, file);

	*table = (struct table){};
	if (!err && is_utf16(&input))
		err = decode_utf16(&input);
	if (!err)
		err = parse_file(table, input, score);
	free(input.data);
	return err;
}

/* Points at the first @count cells of @row. Those that it lacks are empty. */
void table_split(const struct table *table, size_t row, const char **cells, size_t count)
{
	const char *cell = table->text + table->rows[row].start;

	for (size_t i = 0; i < count; i++) {
		cells[i] = i < table->rows[row].count ? cell : "";
		cell += i < table->rows[row].count ? strlen(cell) + 1 : 0;
	}
}

/* Whether a spreadsheet would run @cell. A signed number, or a dash alone, does no harm. */
static bool is_formula(const char *cell)
{
	cell += strspn(cell, " \t\r\n");
	if (*cell == '+' || *cell == '-')
		return cell[1 + strspn(cell + 1, "0123456789.,eE+-")];
	return *cell == '=' || *cell == '@';
}

static void write_cell(FILE *file, const char *cell, bool terminal)
{
	size_t len = strlen(cell);
	bool quoted = strpbrk(cell, ",;\"\t\r\n") ||
		      (len && (*cell == ' ' || cell[len - 1] == ' '));

	if (quoted)
		putc_unlocked('"', file);
	if (is_formula(cell))
		putc_unlocked('\'', file);
	for (cell = terminal ? shown(cell) : cell; *cell; cell++) {
		if (*cell == '"')
			putc_unlocked('"', file);
		putc_unlocked(*cell, file);
	}
	if (quoted)
		putc_unlocked('"', file);
}

void table_write_row(FILE *file, const char *const *cells, size_t count, bool terminal)
{
	for (size_t i = 0; i < count; i++) {
		write_cell(file, cells[i], terminal);
		putc_unlocked(i + 1 < count ? ',' : '\n', file);
	}
}

void table_free(struct table *table)
{
	free(table->text);
	free(table->rows);
}
