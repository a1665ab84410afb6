// SPDX-License-Identifier: MIT
/* memid-ls: list the machine's kinds of memory, or those that a policy stands for. */
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <langinfo.h>
#include <libsmartcols.h>
#include <locale.h>
#include <memoryids.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXIT_USAGE	2
#define BAR_CELLS	10
#define CELL_SIZE	64
#define MAX_COLUMNS	64

struct options {
	bool json;
	bool bytes;
	bool headings;
	const char *policy;
	const struct column *columns[MAX_COLUMNS];
	size_t nr_columns;
};

/* A cell to fill: a function returns its text, which may be in @buffer, or NULL if unknown. */
struct cell {
	const struct options *options;
	const struct memid_info *info;
	const void *field;
	char buffer[CELL_SIZE];
};

static const char *format_number(struct cell *cell, uint64_t number)
{
	snprintf(cell->buffer, sizeof(cell->buffer), "%" PRIu64, number);
	return cell->buffer;
}

static const char *show_id(struct cell *cell)
{
	return format_number(cell, cell->info->id);
}

static const char *show_node(struct cell *cell)
{
	return format_number(cell, (uint64_t)cell->info->node);
}

static const char *show_string(struct cell *cell)
{
	return *(const char *const *)cell->field;
}

static const char *show_flag(struct cell *cell)
{
	return *(const bool *)cell->field ? "1" : "0";
}

static const char *show_figure(struct cell *cell)
{
	uint64_t figure = *(const uint64_t *)cell->field;

	return figure ? format_number(cell, figure) : NULL;
}

static const char *show_size(struct cell *cell)
{
	uint64_t bytes = *(const uint64_t *)cell->field, tenths;
	double size = (double)bytes;
	const char *unit = "BKMGTPE";

	if (cell->options->bytes)
		return format_number(cell, bytes);

	/* From here up, the size would round to 1024 of its unit. */
	for (; size >= 1023.95; unit++)
		size /= 1024;
	tenths = (uint64_t)(size * 20 + 1) / 2;
	snprintf(cell->buffer, sizeof(cell->buffer), "%.*f%c", tenths % 10 ? 1 : 0,
		 (double)tenths / 10, *unit);
	return cell->buffer;
}

static const char *show_usage(struct cell *cell)
{
	bool utf8 = !strcmp(nl_langinfo(CODESET), "UTF-8");
	const char *full = utf8 ? "\u2588" : "#", *empty = utf8 ? "\u2591" : ".";
	uint64_t size = cell->info->size, room = cell->info->free;
	uint64_t percent = size > room ? ((size - room) * 100 + size / 2) / size : 0;
	char *end = cell->buffer;

	if (cell->options->json)
		return format_number(cell, percent);

	for (uint64_t i = 0; i < BAR_CELLS; i++)
		end = stpcpy(end, i < (percent * BAR_CELLS + 50) / 100 ? full : empty);
	snprintf(end, sizeof(" 100%"), " %3u%%", (unsigned int)(percent % 101));
	return cell->buffer;
}

#define FIELD(name) offsetof(struct memid_info, name)

/* -o takes either name. The keys, in this order, are what --json prints. */
static const struct column {
	const char *heading;
	const char *key;
	const char *(*show)(struct cell *cell);
	size_t field;
	int json_type;
	const char *help;
} columns[] = {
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
	{ "RD-MB/S", "read_bandwidth", show_figure, FIELD(read_bandwidth), SCOLS_JSON_NUMBER,
	  "from the nearest CPUs, in MB/s" },
	{ "WR-MB/S", "write_bandwidth", show_figure, FIELD(write_bandwidth), SCOLS_JSON_NUMBER,
	  "from the nearest CPUs, in MB/s" },
	{ "RD-NS", "read_latency", show_figure, FIELD(read_latency), SCOLS_JSON_NUMBER,
	  "from the nearest CPUs, in ns" },
	{ "WR-NS", "write_latency", show_figure, FIELD(write_latency), SCOLS_JSON_NUMBER,
	  "from the nearest CPUs, in ns" },
	{ "CPUS", "local_cpulist", show_string, FIELD(local_cpulist), SCOLS_JSON_STRING,
	  "the nearest CPUs" },
	{ "DEVICE", "device", show_string, FIELD(device), SCOLS_JSON_STRING,
	  "the device that owns the memory" },
	{ "COHERENT", "coherent", show_flag, FIELD(coherent), SCOLS_JSON_BOOLEAN,
	  "whether CPUs reach it in place" },
	{}
};

static const char default_columns[] = "ID,CLASS,REASON,NODE,SIZE,FREE,USAGE,RD-MB/S,RD-NS,CPUS";

static void print_help(void)
{
	puts("Usage: memid-ls [OPTION...] [POLICY]\n"
	     "List this machine's kinds of memory. Given a POLICY, such as hbm,ddr or\n"
	     "bind:bandwidth, list the ids that it stands for on this CPU, in its order.\n"
	     "\n"
	     "  -b, --bytes           print sizes in bytes\n"
	     "  -J, --json            print JSON, with all columns and sizes in bytes\n"
	     "  -n, --noheadings      print no headings\n"
	     "  -o, --output=COLUMNS  print these columns; +COLUMNS adds to the usual ones\n"
	     "  -h, --help            print this help\n"
	     "  -V, --version         print the version\n"
	     "\n"
	     "Columns, by heading or by JSON key:");
	for (const struct column *column = columns; column->key; column++)
		printf("  %-9s %-16s %s\n", column->heading, column->key, column->help);
}

/* What the user typed may hold anything, and is about to reach a terminal. */
static _Noreturn void reject(const char *what, const char *text, size_t len)
{
	fprintf(stderr, "memid-ls: %s '", what);
	for (; len && *text; len--, text++)
		fprintf(stderr, *text >= ' ' && *text <= '~' ? "%c" : "\\x%02x",
			(unsigned char)*text);
	fputs("'; see memid-ls --help\n", stderr);
	exit(EXIT_USAGE);
}

static bool is_named(const char *name, const char *text, size_t len)
{
	return strlen(name) == len && !strncasecmp(name, text, len);
}

static void add_column(struct options *options, const struct column *column)
{
	for (size_t i = 0; i < options->nr_columns; i++)
		if (options->columns[i] == column)
			return;
	options->columns[options->nr_columns++] = column;
}

static void add_named_columns(struct options *options, const char *list)
{
	for (;; list++) {
		const struct column *column = columns;
		size_t len = strcspn(list, ",");

		while (column->key && !is_named(column->heading, list, len) &&
		       !is_named(column->key, list, len))
			column++;
		if (!column->key)
			reject("unknown column", list, len);
		add_column(options, column);

		list += len;
		if (!*list)
			return;
	}
}

static void choose_columns(struct options *options, const char *list)
{
	bool usual = !list || *list == '+';

	if (usual && options->json)
		for (const struct column *column = columns; column->key; column++)
			add_column(options, column);
	else if (usual)
		add_named_columns(options, default_columns);

	if (list)
		add_named_columns(options, list + usual);
}

/* @argument is the one that getopt_long() has just finished with, if any. */
static _Noreturn void reject_option(int result, const char *argument)
{
	const char letter[] = { '-', (char)optopt, '\0' };
	const char *name = argument && !strncmp(argument, "--", 2) ? argument : letter;

	reject(result == ':' ? "no value after" : "unknown option", name, strlen(name));
}

/* Returns false if there is nothing left to do. */
static bool parse_options(struct options *options, int argc, char **argv)
{
	static const struct option long_options[] = {
		{ "bytes",	no_argument,		NULL, 'b' },
		{ "json",	no_argument,		NULL, 'J' },
		{ "noheadings",	no_argument,		NULL, 'n' },
		{ "output",	required_argument,	NULL, 'o' },
		{ "help",	no_argument,		NULL, 'h' },
		{ "version",	no_argument,		NULL, 'V' },
		{}
	};
	const char *list = NULL;
	int option;

	for (int before = optind;
	     (option = getopt_long(argc, argv, ":bJno:hV", long_options, NULL)) != -1;
	     before = optind) {
		switch (option) {
		case 'b':
			options->bytes = true;
			break;
		case 'J':
			options->json = true;
			options->bytes = true;
			break;
		case 'n':
			options->headings = false;
			break;
		case 'o':
			list = optarg;
			break;
		case 'h':
			print_help();
			return false;
		case 'V':
			printf("memid-ls %s\n", memid_version());
			return false;
		default:
			reject_option(option, optind > before ? argv[optind - 1] : NULL);
		}
	}

	if (argc - optind > 1)
		reject("one policy at most, so not also", argv[optind + 1],
		       strlen(argv[optind + 1]));
	options->policy = argv[optind];
	choose_columns(options, list);
	return true;
}

static struct libscols_table *new_table(const struct options *options)
{
	struct libscols_table *table = scols_new_table();

	if (!table || scols_table_set_name(table, "memoryids"))
		err(EXIT_FAILURE, "cannot make a table");
	scols_table_enable_json(table, options->json);
	scols_table_enable_noheadings(table, !options->headings);

	for (size_t i = 0; i < options->nr_columns; i++) {
		const struct column *column = options->columns[i];
		const char *name = options->json ? column->key : column->heading;
		bool right = column->json_type != SCOLS_JSON_STRING && column->show != show_usage;
		struct libscols_column *added;

		added = scols_table_new_column(table, name, 0, right ? SCOLS_FL_RIGHT : 0);
		if (!added || scols_column_set_json_type(added, column->json_type))
			err(EXIT_FAILURE, "cannot make a table");
	}
	return table;
}

static void add_row(struct libscols_table *table, const struct options *options,
		    const struct memid_info *info)
{
	struct cell cell = { .options = options, .info = info };
	struct libscols_line *line;

	if (!info)
		errx(EXIT_FAILURE, "%s", memid_last_error());

	line = scols_table_new_line(table, NULL);
	for (size_t i = 0; i < options->nr_columns; i++) {
		const char *text;

		cell.field = (const char *)info + options->columns[i]->field;
		text = options->columns[i]->show(&cell);
		if (!line || scols_line_set_data(line, i, text ?: options->json ? NULL : "-"))
			err(EXIT_FAILURE, "cannot make a table");
	}
}

static void add_policy_rows(struct libscols_table *table, const struct options *options,
			    const struct memid_list *list)
{
	char text[MEMID_POLICY_TEXT_MAX];
	struct memid_policy policy;

	if (memid_policy_parse(&policy, options->policy) ||
	    memid_policy_format(&policy, text, sizeof(text)))
		errx(EXIT_FAILURE, "%s", memid_last_error());

	if (options->headings && !options->json)
		puts(text);
	for (size_t i = 0; i < policy.nr_ids; i++)
		add_row(table, options, memid_list_find(list, policy.ids[i]));
}

static void list_ids(const struct options *options)
{
	struct libscols_table *table = new_table(options);
	struct memid_list *list = memid_list_new();

	if (!list)
		errx(EXIT_FAILURE, "%s", memid_last_error());
	if (!memid_has_module())
		warnx("the memoryids module is not loaded, so the ids are the NUMA nodes");

	if (options->policy)
		add_policy_rows(table, options, list);
	else
		for (size_t i = 0; i < memid_list_count(list); i++)
			add_row(table, options, memid_list_get(list, i));

	if (scols_print_table(table))
		err(EXIT_FAILURE, "cannot print the table");

	scols_unref_table(table);
	memid_list_free(list);
}

int main(int argc, char **argv)
{
	struct options options = { .headings = true };

	setlocale(LC_CTYPE, "");
	if (parse_options(&options, argc, argv))
		list_ids(&options);

	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the output");
	return EXIT_SUCCESS;
}
