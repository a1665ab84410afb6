// SPDX-License-Identifier: MIT
/*
 * memid-run: run an unmodified program under a policy. It becomes the program, so
 * the process id, the signals and the exit status are the program's own.
 */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "../../lib/base/lines.h"
#include "../../lib/ids/classes.h"
#include "../../lib/ids/numbering.h"
#include "../../lib/ids/policy.h"
#include "../../lib/preload/environment.h"
#include "../../lib/preload/lists.h"
#include "../common/cli.h"
#include "../common/escape.h"
#include "../common/parse.h"
#include "run.h"

#define PRELOAD_NAME	"libmemoryids-preload.so"
#define EXIT_CANNOT_RUN	126
#define EXIT_NOT_FOUND	127
#define SEE_HELP	"; see memid-run --help"

struct options {
	size_t min_size;
	size_t limit;
	bool lazy;
	bool oom_kill;
	bool report;
	const char *policy;
	char **command;
};

static void print_help(void)
{
	puts("Usage: memid-run [OPTION...] POLICY [--] COMMAND...\n"
	     "Run COMMAND, and its children, with their memory placed by POLICY, such as\n"
	     "hbm,ddr or hot:hbm,ddr or bind:pmem. memid-ls lists the ids.\n"
	     "\n"
	     "  -m, --min-size=SIZE  place only allocations of at least SIZE\n"
	     "  -l, --limit=SIZE     give all processes together at most SIZE of the first id\n"
	     "  -z, --lazy           never prefault, and never refuse an allocation\n"
	     "  -k, --oom-kill       under bind, call the OOM killer when the list is full\n"
	     "  -r, --report         at exit, print the peak on each id and what spilled\n"
	     "  -h, --help           print this help\n"
	     "  -V, --version        print the version\n"
	     "\n"
	     "A SIZE is in bytes, or ends in K, M, G or T for a power of 1024.\n"
	     "\n"
	     HELP_POINTERS);
}

static size_t parse_size(const char *option, const char *text)
{
	uint64_t bytes;
	const char *wrong = parse_bytes(text, &bytes);

	if (!wrong && bytes > SIZE_MAX / 2)
		wrong = "is more than an address space holds";
	if (wrong)
		errx(EXIT_OURS, "%s: '%s' %s; try 4096, 512K or 4G", option, shown(text), wrong);
	return (size_t)bytes;
}

static _Noreturn void reject_option(int kind, const char *word)
{
	if (kind == ':')
		errx(EXIT_OURS, "%s needs a size, such as 4G", shown(word));
	errx(EXIT_OURS, "unknown option '%s'" SEE_HELP, shown(word));
}

static void parse_options(struct options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "min-size",	required_argument,	NULL, 'm' },
		{ "limit",	required_argument,	NULL, 'l' },
		{ "lazy",	no_argument,		NULL, 'z' },
		{ "oom-kill",	no_argument,		NULL, 'k' },
		{ "report",	no_argument,		NULL, 'r' },
		{ "help",	no_argument,		NULL, 'h' },
		{ "version",	no_argument,		NULL, 'V' },
		{}
	};
	int option;

	for (int at = 1; (option = getopt_long(argc, argv, "+:m:l:zkrhV", known, NULL)) != -1;
	     at = optind) {
		switch (option) {
		case 'm':
			options->min_size = parse_size("--min-size", optarg);
			break;
		case 'l':
			options->limit = parse_size("--limit", optarg);
			break;
		case 'z':
			options->lazy = true;
			break;
		case 'k':
			options->oom_kill = true;
			break;
		case 'r':
			options->report = true;
			break;
		case 'h':
			print_help();
			exit(fflush(stdout) ? EXIT_OURS : 0);
		case 'V':
			printf("memid-run %s\n", memid_version());
			exit(fflush(stdout) ? EXIT_OURS : 0);
		default:
			reject_option(option, argv[at]);
		}
	}
}

static void parse_operands(struct options *options, char **words)
{
	if (!*words)
		errx(EXIT_OURS, "a policy and a command are missing" SEE_HELP);
	options->policy = *words++;

	if (*words && !strcmp(*words, "--"))
		words++;
	else if (*words && **words == '-')
		errx(EXIT_OURS, "'%s' follows the policy; options go before it", shown(*words));
	if (!*words)
		errx(EXIT_OURS, "a command must follow the policy '%s'" SEE_HELP,
		     shown(options->policy));
	options->command = words;
}

static bool has_min_size(const struct options *options)
{
	return options->min_size != NO_SIZE && options->min_size;
}

/* A bind of length 0 detects the errors that every later allocation would hit. */
static void check_policy(const struct options *options, struct memid_policy *policy)
{
	if (memid_policy_parse(policy, options->policy))
		errx(EXIT_OURS, "%s", memid_last_error());
	if (memid_bind(NULL, 0, policy, options->lazy ? 0 : PMBIND_F_POPULATE))
		errx(EXIT_OURS, "%s: %s%s", shown(options->policy), memid_last_error(),
		     errno == EOPNOTSUPP && options->lazy && policy->mode == PMBIND_BIND ? " by leaving out --lazy" : "");
	if (policy->mode == PMBIND_HOT && has_min_size(options))
		errx(EXIT_OURS, "the mode hot ranks pages and not allocations, so it cannot go with --min-size; leave that out");
	if (options->limit != NO_SIZE && policy->mode == PMBIND_INTERLEAVE)
		errx(EXIT_OURS, "an interleave has no first id for --limit; use weights, as in hbm*3");
	if (options->oom_kill && policy->mode != PMBIND_BIND)
		errx(EXIT_OURS, "--oom-kill needs a strict list, such as bind:hbm");
}

/* A list skips a class that is absent, which is wrong if the firmware has only failed to name it. */
static void warn_of_unexplained_node(const char *policy)
{
	const char *first = first_class_in(policy);
	int node = first && !remembers_class(first) ? find_unexplained_node() : -1;

	if (node >= 0)
		warnx("warning: no %s on this machine, but nothing tells what node %d is, which has no CPUs; see memid-ls --explain",
		      first, node);
}

/* The rebalancer limits a class, so it can stand in for --limit only if the first id is alone in its own. */
static bool first_id_is_a_class(const struct memid_list *ids, const struct memid_policy *policy)
{
	const struct memid_info *first = memid_list_find(ids, policy->ids[0]);

	for (unsigned int i = 1; first && i < policy->nr_ids; i++) {
		const struct memid_info *other = memid_list_find(ids, policy->ids[i]);

		if (other && other != first && !strcmp(other->class_name, first->class_name))
			return false;
	}
	return true;
}

/* Whether a rebalancer would keep the list better than page faults alone. */
static bool needs_rebalancer(const struct options *options, const struct lists *lists, const struct cpus *cpus)
{
	bool needs = false;

	for_each_list(list, lists) {
		if (!list->whole.nr_ids || !list_has_cpu_in(lists, list, cpus))
			continue;
		if (options->limit != NO_SIZE && !first_id_is_a_class(lists->ids, &list->whole))
			return false;
		needs |= options->limit != NO_SIZE || list->entries->in_order < list->policy.nr_ids ||
			 (list->may_reach_gpu && list->policy.mode != PMBIND_INTERLEAVE);
	}
	return needs && !options->lazy;
}

/* The node policy applies from exec on, even where nothing can be preloaded. */
static void set_node_policy_for(const struct lists *lists, const struct cpus *cpus, unsigned int mode)
{
	struct node_policy policy = node_policy_for(lists, cpus);

	if (!set_thread_policy(&policy))
		return;
	if (mode == PMBIND_BIND)
		err(EXIT_OURS, "bind needs set_mempolicy(2), and preferred does not");
	warn("warning: page faults are not placed: set_mempolicy(2)");
}

/* The items of a policy that names its mode. */
static const char *items_of(const char *policy)
{
	return strchr(policy, ':') + 1;
}

/* The rebalancer limits the class of the first item. On a machine without that, it limits nothing. */
static bool has_class_to_limit(const char *text, const struct memid_policy *policy)
{
	struct memid_list *ids = list_new_unmeasured();
	const char *limited;
	bool has_class;

	if (!ids || find_limited_class(ids, text, &limited))
		errx(EXIT_OURS, "%s", memid_last_error());
	has_class = limited;
	if (has_class && !first_id_is_a_class(ids, policy))
		errx(EXIT_OURS, "under the mode hot, --limit is for all %s, so list only one id of that", limited);
	memid_list_free(ids);
	return has_class;
}

/*
 * Under the mode hot, pages start where the plain list puts them, and the rebalancer moves those of
 * every program. It also hands out all of a limit, which the library would give to whatever came first.
 */
static void rank_from_outside(struct options *options, const struct memid_policy *policy)
{
	if (options->limit != NO_SIZE && !has_class_to_limit(options->policy, policy))
		options->limit = NO_SIZE;
	if (!start_rebalancer(options->policy, options->limit, ALL_PROGRAMS))
		err(EXIT_OURS, "cannot start the process that the mode hot needs");
	options->policy = items_of(options->policy);
	if (options->limit != NO_SIZE)
		options->limit = 0;
}

/* With NULL, removes what an outer memid-run has set. */
static void set_variable(const char *name, const char *value)
{
	if (value ? setenv(name, value, 1) : unsetenv(name))
		err(EXIT_OURS, "cannot set %s", name);
}

/* Returns whether a rebalancer moves all pages. Nothing can be refused from outside, so that takes the list as preferred. */
static bool place_faults(const struct options *options, const struct program *program, unsigned int mode)
{
	static struct lists lists;
	struct cpus cpus;

	if (lists_resolve(&lists, options->policy, options->limit != NO_SIZE, options->oom_kill))
		errx(EXIT_OURS, "%s", memid_last_error());
	if (sched_getaffinity(0, sizeof(cpus), cpus.sets))
		err(EXIT_OURS, "cannot tell which CPUs the program may use");

	lists.is_striped_later = lists_need_weights(&lists) && start_rebalancer(options->policy, NO_SIZE, has_min_size(options) ? LARGE_ALLOCATIONS : ALL_PROGRAMS);
	lists.has_rebalancer = mode == PMBIND_HOT || lists.is_striped_later;
	if (lists.has_rebalancer)
		set_variable(ENV_REBALANCED, REBALANCED_ALL);

	/* A thread's node policy would apply to small allocations too. */
	if (has_min_size(options))
		return false;
	if (!lists.has_rebalancer && (program->evades_library || program->is_wrapper) && needs_rebalancer(options, &lists, &cpus) &&
	    start_rebalancer(mode == PMBIND_BIND ? items_of(options->policy) : options->policy, options->limit, UNSEEN_PROGRAMS)) {
		lists.has_rebalancer = true;
		set_variable(ENV_REBALANCED, "unseen");
	}
	set_node_policy_for(&lists, &cpus, mode);
	return lists.has_rebalancer;
}

static void set_size(const char *name, size_t size)
{
	char text[sizeof("18446744073709551615")];

	snprintf(text, sizeof(text), "%zu", size);
	set_variable(name, size == NO_SIZE ? NULL : text);
}

static size_t new_job_key(void)
{
	uint32_t key;

	if (getrandom(&key, sizeof(key), GRND_INSECURE) != sizeof(key))
		err(EXIT_OURS, "cannot choose a key for the job");
	return key / 2;
}

static void find_preload(char path[PATH_MAX])
{
	path_beside_us(path, PRELOAD_NAME);
	if (access(path, R_OK))
		err(EXIT_OURS, "%s must lie beside memid-run", shown(path));
	/* The loader would split the path there, or substitute a word of its own. */
	if (strpbrk(path, " :$"))
		errx(EXIT_OURS, "LD_PRELOAD cannot name '%s'; use a folder without ' ', ':' or '$'",
		     shown(path));
}

/* Ours goes first, and in place of that of an outer memid-run. */
static void set_preload(void)
{
	const char *others = getenv("LD_PRELOAD") ?: "";
	char path[PATH_MAX], *list, *end;

	find_preload(path);
	list = malloc(strlen(path) + strlen(others) + sizeof(":"));
	if (!list)
		err(EXIT_OURS, "cannot set LD_PRELOAD");

	end = stpcpy(list, path);
	while (*(others += strspn(others, " :"))) {
		size_t len = strcspn(others, " :");

		if (!memmem(others, len, PRELOAD_NAME, strlen(PRELOAD_NAME)))
			end += sprintf(end, ":%.*s", (int)len, others);
		others += len;
	}
	set_variable("LD_PRELOAD", list);
	free(list);
}

int main(int argc, char **argv)
{
	struct options options = { .min_size = NO_SIZE, .limit = NO_SIZE };
	bool has_rebalancer = false;
	struct memid_policy policy;
	struct program program;

	parse_options(&options, argc, argv);
	parse_operands(&options, argv + optind);
	check_policy(&options, &policy);
	warn_of_unexplained_node(options.policy);

	set_preload();
	set_library_path();
	set_size(ENV_JOB, new_job_key());
	if (policy.mode == PMBIND_HOT)
		rank_from_outside(&options, &policy);
	set_variable(ENV_POLICY, options.policy);
	set_size(ENV_MIN_SIZE, options.min_size);
	set_size(ENV_LIMIT, options.limit);
	set_size(ENV_FILTERS, lines_number("/proc/self/status", FILTERS_KEY, 0));
	set_variable(ENV_LAZY, options.lazy ? "1" : NULL);
	set_variable(ENV_REBALANCED, NULL);
	set_variable(ENV_OOM_KILL, options.oom_kill ? "1" : NULL);
	set_variable(ENV_REPORT, options.report ? "1" : NULL);

	examine_program(&program, *options.command);

	if (policy.mode != PMBIND_DEFAULT)
		has_rebalancer = place_faults(&options, &program, policy.mode);
	if (program.obstacle && !(policy.mode == PMBIND_HOT && program.evades_library))
		warnx("warning: %s %s, so %s", shown(program.path), program.obstacle,
		      has_rebalancer ? "its pages are moved into order after they are touched" : "only the node policy applies");

	execvp(*options.command, options.command);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run '%s'",
	    shown(*options.command));
}
