// SPDX-License-Identifier: MIT
/* memid-ls: list the machine's kinds of memory, or those that a policy stands for. */
#include <err.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../common/cli.h"
#include "../common/escape.h"
#include "ls.h"

#define OPTION_SAVE	0x100

#define TABLE_COLUMNS	"ID,CLASS,REASON,NODE,SIZE,FREE,USAGE,RD-MB/S,RD-NS,CPUS"
#define TREE_COLUMNS	"CLASS,SIZE,FREE,USAGE,RD-MB/S,RD-NS"
#define MEASURE_COLUMNS	"ID,CLASS,NODE,RD-MB/S,WR-MB/S,RD-NS,WR-NS,CPUS"

static void print_help(void)
{
	puts("Usage: memid-ls [OPTION...] [POLICY]\n"
	     "List this machine's kinds of memory. Given a POLICY, such as hbm,ddr or\n"
	     "bind:bandwidth, list the ids that it stands for on this CPU, in its order.\n"
	     "\n"
	     "  -b, --bytes           print sizes in bytes\n"
	     "  -e, --explain         print the evidence for each class, as for a bug report\n"
	     "  -J, --json            print JSON, with all columns and sizes in bytes\n"
	     "  -m, --measure         measure bandwidth and latency from each id's nearest CPUs\n"
	     "      --save            store what was measured in sysfs; needs root\n"
	     "  -t, --tree            show how CPUs, nodes, devices and ids belong together\n"
	     "  -n, --noheadings      print no headings\n"
	     "  -o, --output=COLUMNS  print these columns; +COLUMNS adds to the usual ones\n"
	     "  -h, --help            print this help\n"
	     "  -V, --version         print the version\n"
	     "\n"
	     HELP_POINTERS "\n"
	     "\n"
	     "Columns, by heading or by JSON key:");
	for (const struct column *column = columns; column->key; column++)
		printf("  %-9s %-16s %s\n", column->heading, column->key, column->help);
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
			usage_error("unknown column '%s'", shown(strndupa(list, len)));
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
	else if (usual && options->measure)
		add_named_columns(options, MEASURE_COLUMNS);
	else if (usual)
		add_named_columns(options, options->tree ? TREE_COLUMNS : TABLE_COLUMNS);

	if (list)
		add_named_columns(options, list + usual);
}

/* Returns false if there is nothing left to do. */
static bool parse_options(struct options *options, int argc, char **argv)
{
	static const struct option long_options[] = {
		{ "bytes",	no_argument,		NULL, 'b' },
		{ "explain",	no_argument,		NULL, 'e' },
		{ "json",	no_argument,		NULL, 'J' },
		{ "measure",	no_argument,		NULL, 'm' },
		{ "save",	no_argument,		NULL, OPTION_SAVE },
		{ "tree",	no_argument,		NULL, 't' },
		{ "noheadings",	no_argument,		NULL, 'n' },
		{ "output",	required_argument,	NULL, 'o' },
		{ "help",	no_argument,		NULL, 'h' },
		{ "version",	no_argument,		NULL, 'V' },
		{}
	};
	const char *list = NULL;
	int option;

	while ((option = next_option(argc, argv, ":beJmtno:hV", long_options)) != -1) {
		switch (option) {
		case 'b':
			options->bytes = true;
			break;
		case 'e':
			options->explain = true;
			break;
		case 'J':
			options->json = true;
			options->bytes = true;
			break;
		case 'm':
			options->measure = true;
			break;
		case OPTION_SAVE:
			options->save = true;
			break;
		case 't':
			options->tree = true;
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
		}
	}

	if (options->save && !options->measure)
		usage_error("--save needs --measure");
	if (options->explain && (options->measure || options->tree || list))
		usage_error("--explain cannot go with --measure, --tree or --output");
	if (argc - optind > 1)
		usage_error("one policy at most, so not also '%s'", shown(argv[optind + 1]));
	options->policy = argv[optind];
	choose_columns(options, list);
	return true;
}

static void resolve_policy(const struct options *options, struct memid_policy *policy)
{
	char text[MEMID_POLICY_TEXT_MAX];

	if (memid_policy_parse(policy, options->policy) ||
	    memid_policy_format(policy, text, sizeof(text)))
		errx(EXIT_FAILURE, "%s", memid_last_error());
	if (options->headings && !options->json)
		puts(text);
}

/* Copies of the entries to show, whose strings still belong to @list. */
static struct memid_info *select_ids(const struct options *options, const struct memid_list *list,
				     size_t *count)
{
	struct memid_policy policy = {};
	struct memid_info *ids;

	if (options->policy)
		resolve_policy(options, &policy);
	*count = options->policy ? policy.nr_ids : memid_list_count(list);

	ids = calloc(*count + 1, sizeof(*ids));
	if (!ids)
		err(EXIT_FAILURE, "cannot list the ids");

	for (size_t i = 0; i < *count; i++) {
		const struct memid_info *id = options->policy ? memid_list_find(list, policy.ids[i]) :
								memid_list_get(list, i);

		if (!id)
			errx(EXIT_FAILURE, "%s", memid_last_error());
		ids[i] = *id;
	}
	return ids;
}

/* Returns -1 if there is an id that it could not measure. */
static int list_ids(const struct options *options)
{
	struct memid_list *list = memid_list_new();
	struct memid_info *ids;
	size_t count;
	int result;

	if (!list)
		errx(EXIT_FAILURE, "%s", memid_last_error());
	if (!memid_has_module())
		warnx("the memoryids module is not loaded, so the ids are the NUMA nodes");

	ids = select_ids(options, list, &count);
	result = options->measure ? measure_ids(ids, count, options->save) : 0;
	if (options->explain)
		explain_ids(list, ids, count, options->json);
	else
		print_ids(options, ids, count);

	free(ids);
	memid_list_free(list);
	return result;
}

int main(int argc, char **argv)
{
	struct options options = { .headings = true };
	bool failed;

	setlocale(LC_CTYPE, "");
	failed = parse_options(&options, argc, argv) && list_ids(&options);

	flush_output();
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
