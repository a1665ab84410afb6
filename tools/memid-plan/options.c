// SPDX-License-Identifier: MIT
/* The command line of memid-plan. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "../common/cli.h"
#include "../common/escape.h"
#include "../common/parse.h"
#include "options.h"
#include "save.h"

enum { SVG = 256, TIER_OPTION, LOOP, ADD_BARRIERS, FAST, VERIFY };

static const struct option long_options[] = {
	{ "input",		required_argument,	NULL, 'i' },
	{ "output",		required_argument,	NULL, 'o' },
	{ "svg",		required_argument,	NULL, SVG },
	{ "capacity",		required_argument,	NULL, 'c' },
	{ "policy",		required_argument,	NULL, 'p' },
	{ "tier",		required_argument,	NULL, TIER_OPTION },
	{ "barriers",		required_argument,	NULL, 'b' },
	{ "loop",		no_argument,		NULL, LOOP },
	{ "add-barriers",	no_argument,		NULL, ADD_BARRIERS },
	{ "fast",		no_argument,		NULL, FAST },
	{ "effort",		required_argument,	NULL, 'e' },
	{ "timeout",		required_argument,	NULL, 't' },
	{ "verify",		no_argument,		NULL, VERIFY },
	{ "validate",		no_argument,		NULL, VERIFY },
	{ "quiet",		no_argument,		NULL, 'q' },
	{ "help",		no_argument,		NULL, 'h' },
	{ "version",		no_argument,		NULL, 'V' },
	{}
};

static const char *const help[] = {
	"Usage: memid-plan --input FILE [--output FILE] [OPTION...]",
	"Overlay buffers whose lifetimes are known. Reads a CSV of id,lower,upper,size,",
	"in which a buffer lives over [lower, upper), and adds an offset to each.",
	"",
	"  -i, --input FILE      the buffers; - is standard input",
	"  -o, --output FILE     the same with their offsets; - is standard output",
	"      --svg FILE        draw the layout",
	"  -c, --capacity BYTES  fit this, such as 48K or 16G; with tiers, the first one's",
	"  -p, --policy POLICY   use these ids as tiers, such as hbm,ddr, up to their room",
	"      --tier ID=BYTES   set the capacity of a tier, or add one; ID may be 'any'",
	"  -b, --barriers T,...  all threads wait for each other at these times",
	"      --loop            the program repeats",
	"      --add-barriers    add as few barriers as can be found that make it fit",
	"      --fast            do not search",
	"  -e, --effort N        search for N units of work, each about a millisecond",
	"  -t, --timeout TIME    stop after this, such as 10, 500ms or 2m",
	"      --verify          without --output, check the offsets that FILE has",
	"  -q, --quiet           print only errors",
	"  -h, --help            show this",
	"  -V, --version         show the version",
	"",
	"Optional columns: alignment, accesses, pin, owner, threads, chunk; see memid-plan(1).",
	"Limits: 2000000 buffers, 2^60 bytes in all, and a file of 1 GiB.",
	"Exit status: 0 done, 1 error, 2 bad usage, 3 infeasible, 4 effort or time exhausted.",
	"",
	(HELP_POINTERS),
};

static void check_value(const char *name, const char *text, const char *wrong)
{
	if (wrong)
		errx(EXIT_USAGE, "--%s '%s' %s", name, shown(text), wrong);
}

static double parse_timeout(const char *text)
{
	static const struct { const char *name; double seconds; } units[] = {
		{ "", 1 }, { "s", 1 }, { "ms", 1e-3 }, { "m", 60 }, { "min", 60 }, { "h", 3600 },
	};
	char *end;
	double value = strtod(text, &end);

	for (size_t i = 0; value > 0 && i < ARRAY_SIZE(units); i++)
		if (is_word(end, units[i].name))
			return value * units[i].seconds;
	errx(EXIT_USAGE, "--timeout '%s' is not a time such as 10, 500ms or 2m", shown(text));
}

static void add_tier(struct options *options, char *text)
{
	struct tier_option *tier = &options->tiers[options->nr_tiers];
	const char *id = strsep(&text, "=");

	check_value("tier", id, options->nr_tiers == ARRAY_SIZE(options->tiers) ?
				"is one tier too many; list fewer" : parse_tier(id, &tier->id));
	tier->capacity = MEMID_PLAN_UNLIMITED;
	if (text)
		check_value("tier", text, parse_bytes(text, &tier->capacity));
	options->nr_tiers++;
}

static void add_barriers(struct options *options, char *list)
{
	options->barriers = reallocarray(options->barriers, options->nr_barriers + strlen(list) + 1,
					 sizeof(*options->barriers));
	if (!options->barriers)
		err(EXIT_FAILURE, "--barriers");

	for (const char *text; (text = strsep(&list, ","));)
		check_value("barriers", text,
			    parse_time(text, &options->barriers[options->nr_barriers++]));
}

/* Returns false if @option is none of those that set something. */
static bool set_option(struct options *options, int option, char *text)
{
	switch (option) {
	case 'i':
		options->input = text;
		break;
	case 'o':
		options->output = text;
		break;
	case SVG:
		options->svg = text;
		break;
	case 'c':
		check_value("capacity", text, parse_bytes(text, &options->capacity));
		options->has_capacity = true;
		break;
	case 'p':
		options->policy = text;
		break;
	case TIER_OPTION:
		add_tier(options, text);
		break;
	case 'b':
		add_barriers(options, text);
		break;
	case LOOP:
		options->sheet.loop = true;
		break;
	case ADD_BARRIERS:
		options->solve.flags |= MEMID_SOLVE_ADD_BARRIERS;
		break;
	case FAST:
		options->solve.flags |= MEMID_SOLVE_FAST;
		break;
	case 'e':
		check_value("effort", text, parse_count(text, &options->solve.effort) ?:
			    options->solve.effort ? NULL : "is none; --fast does not search");
		break;
	case 't':
		options->timeout = parse_timeout(text);
		break;
	case VERIFY:
		options->verify = true;
		break;
	case 'q':
		options->quiet = true;
		break;
	default:
		return false;
	}
	return true;
}

static void check_files(struct options *options, char **rest)
{
	if (*rest && !options->input)
		options->input = *rest++;
	if (*rest)
		usage_error("unexpected argument '%s'", shown(*rest));
	if (!options->input)
		usage_error("no --input");

	if (options->svg &&
	    ((strcmp(options->input, "-") != 0 && is_same_file(options->svg, options->input)) ||
	     (options->output && is_same_file(options->svg, options->output))))
		errx(EXIT_USAGE, "--svg would overwrite the input or the output; give it a file of its own");
}

/* Returns false if there is nothing left to do. */
bool parse_options(struct options *options, int argc, char **argv)
{
	int option;

	while ((option = next_option(argc, argv, ":i:o:c:p:b:e:t:qhV", long_options)) != -1) {
		if (set_option(options, option, optarg))
			continue;

		if (option == 'V')
			printf("memid-plan %s\n", memid_version());
		for (size_t i = 0; option == 'h' && i < ARRAY_SIZE(help); i++)
			puts(help[i]);
		return false;
	}

	check_files(options, argv + optind);
	options->sheet.stored_layout = options->verify && !options->output;
	options->sheet.own_tiers = options->policy;
	return true;
}
