// SPDX-License-Identifier: MIT
/* Policy text: [MODE:]ITEM[,ITEM...], where ITEM is NAME[@PLACE][*WEIGHT]. */
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../common/evidence.h"
#include "../base/error.h"
#include "../base/sysfs.h"
#include "../base/util.h"
#include "../os/room.h"
#include "../os/target.h"
#include "distances.h"
#include "ids.h"
#include "numbering.h"
#include "policy.h"
#include "weights.h"

#define SPACES		" \t\r\n"
#define QUOTE_MAX	48

#define OVERRIDE_ADVICE	"; if one is HBM, root can load the module and write hbm to " SYSFS_IDS "/memoryidN/class"

/* Places other than a node's number. */
#define NEAREST		(-1)
#define EVERYWHERE	(-2)

/* A piece of the text. @start is NULL if the piece is missing altogether. */
struct token {
	const char *start;
	size_t len;
};

/* An id that an item stands for. The lower @remote, then @score, the earlier. */
struct candidate {
	unsigned int id;
	bool remote;
	uint64_t score;
};

struct parser {
	const char *text;
	const struct viewpoint *view;
	struct memid_policy policy;
	struct candidate *candidates;
	size_t nr_candidates;
	bool passed_over;
	bool lacks_hbm;
};

/* Unknown attributes are 0, and each of these makes that the worst score. */
static uint64_t bandwidth_score(const struct memid_info *info)
{
	return UINT64_MAX - info->read_bandwidth;
}

static uint64_t latency_score(const struct memid_info *info)
{
	return info->read_latency ?: UINT64_MAX;
}

static uint64_t capacity_score(const struct memid_info *info)
{
	return UINT64_MAX - info->size;
}

static const struct ranking {
	const char *name;
	uint64_t (*score)(const struct memid_info *info);
} rankings[] = {
	{ "bandwidth",	bandwidth_score },
	{ "latency",	latency_score },
	{ "capacity",	capacity_score },
};

__attribute__((format(printf, 3, 4)))
static int reject(const struct parser *parser, int code, const char *format, ...)
{
	char why[256];
	va_list args;

	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	return fail(code, "%.*s%s: %s", QUOTE_MAX, parser->text,
		    strlen(parser->text) > QUOTE_MAX ? "..." : "", why);
}

/* The precision that prints @token with "%.*s". */
static int quoted(struct token token)
{
	return (int)min_size(token.len, QUOTE_MAX);
}

static struct token trim(struct token token)
{
	while (token.len && strchr(SPACES, token.start[0])) {
		token.start++;
		token.len--;
	}
	while (token.len && strchr(SPACES, token.start[token.len - 1]))
		token.len--;
	return token;
}

/* Returns what precedes @separator in *@rest, and leaves there what follows it. */
static struct token cut(struct token *rest, char separator)
{
	const char *at = memchr(rest->start, separator, rest->len);
	struct token head = { rest->start, at ? (size_t)(at - rest->start) : rest->len };

	*rest = at ? trim((struct token){ at + 1, rest->len - head.len - 1 }) : (struct token){};
	return trim(head);
}

/* Ignores case in ASCII's way: strcasecmp() would follow the program's locale. */
static bool token_is(struct token token, const char *word)
{
	if (token.len != strlen(word))
		return false;
	for (size_t i = 0; i < token.len; i++)
		if (token.start[i] != word[i] && token.start[i] != word[i] - 'a' + 'A')
			return false;
	return true;
}

/* The class that @token names, or NULL. */
static const char *token_class(struct token token)
{
	for (size_t i = MEMID_CLASS_AUTO + 1; i < ARRAY_SIZE(memid_class_names); i++)
		if (token_is(token, memid_class_names[i]))
			return memid_class_names[i];
	return NULL;
}

/* A number too large for its type becomes ULONG_MAX, which is no id, node or weight. */
static bool token_number(struct token token, unsigned long *number)
{
	if (!token.len || strspn(token.start, "0123456789") < token.len)
		return false;
	*number = strtoul(token.start, NULL, 10);
	return true;
}

static void add_candidate(struct parser *parser, const struct memid_info *info, uint64_t score)
{
	parser->candidates[parser->nr_candidates++] = (struct candidate){
		.id = info->id,
		.remote = !numbers_contain(info->local_cpulist, parser->view->cpu),
		.score = score,
	};
}

/* A class or a ranking means only what the caller may use. */
static bool is_allowed(struct parser *parser, const struct memid_info *info)
{
	bool allowed = !parser->view->allowed || nodemask_has(parser->view->allowed, info->node);

	parser->passed_over |= !allowed;
	return allowed;
}

static int compare_priority(const struct candidate *a, const struct candidate *b)
{
	if (a->remote != b->remote)
		return a->remote - b->remote;
	return (a->score > b->score) - (a->score < b->score);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare_priority(a, b) ?: (a->id > b->id) - (a->id < b->id);
}

static void sort_candidates(struct parser *parser)
{
	qsort(parser->candidates, parser->nr_candidates, sizeof(*parser->candidates),
	      compare_candidates);
}

static void select_class(struct parser *parser, const char *class, long place)
{
	const struct viewpoint *view = parser->view;
	const struct candidate *sorted = parser->candidates;

	for (size_t i = 0; i < view->ids->count; i++) {
		const struct memid_info *info = &view->ids->entries[i];

		if (!strcmp(info->class_name, class) &&
		    (place < 0 ? is_allowed(parser, info) : info->node == place))
			add_candidate(parser, info, (uint64_t)view->distances[i]);
	}
	sort_candidates(parser);

	while (place == NEAREST && parser->nr_candidates &&
	       compare_priority(&sorted[0], &sorted[parser->nr_candidates - 1]))
		parser->nr_candidates--;
}

/* Replaces the sorted candidates by their stripes. Only the local ones get any, unless there are none. */
static void weigh_by_bandwidth(struct parser *parser)
{
	struct candidate nearest[MAX_STRIPES];
	uint64_t bandwidths[MAX_STRIPES] = {};
	uint8_t stripes[MAX_STRIPES];
	size_t count = 0;

	for (; count < min_size(parser->nr_candidates, MAX_STRIPES) && parser->candidates[count].remote == parser->candidates->remote; count++) {
		nearest[count] = parser->candidates[count];
		bandwidths[count] = memid_list_find(parser->view->ids, nearest[count].id)->read_bandwidth;
	}
	parser->nr_candidates = deal_stripes(bandwidths, count, stripes);
	for (size_t i = 0; i < parser->nr_candidates; i++)
		parser->candidates[i] = nearest[stripes[i]];
}

/* For a list that lacks sizes. The candidates are still in the order of the nodes. */
static int score_by_node_size(struct parser *parser)
{
	struct node_memory memory;
	struct zoneinfo zoneinfo;

	if (zoneinfo_open(&zoneinfo))
		return -1;
	for (size_t i = 0; i < parser->nr_candidates; i++) {
		zoneinfo_read(&zoneinfo, (int)parser->candidates[i].id, &memory);
		parser->candidates[i].score = UINT64_MAX - memory.size;
	}
	zoneinfo_close(&zoneinfo);
	return 0;
}

static int select_ranked(struct parser *parser, const struct ranking *ranking)
{
	const struct memid_list *ids = parser->view->ids;

	for (size_t i = 0; i < ids->count; i++)
		if (strcmp(ids->entries[i].class_name, "device") != 0 && is_allowed(parser, &ids->entries[i]))
			add_candidate(parser, &ids->entries[i], ranking->score(&ids->entries[i]));
	if (ranking->score == capacity_score && ids->lacks_sizes && parser->nr_candidates > 1 && score_by_node_size(parser))
		return -1;
	sort_candidates(parser);
	if (parser->policy.mode == PMBIND_INTERLEAVE && ranking->score == bandwidth_score)
		weigh_by_bandwidth(parser);
	return 0;
}

static bool list_has_class(const struct memid_list *ids, const char *class_name)
{
	for (size_t i = 0; i < ids->count; i++)
		if (!strcmp(ids->entries[i].class_name, class_name))
			return true;
	return false;
}

static int select_placed_class(struct parser *parser, const char *class, struct token place)
{
	bool is_absent = !list_has_class(parser->view->ids, class);
	unsigned long node;

	parser->lacks_hbm |= is_absent && !strcmp(class, "hbm");
	/* Programs write ddr for main memory, and on some machines all of that is HBM. */
	if (is_absent && !strcmp(class, "ddr"))
		class = "hbm";

	if (!place.start)
		select_class(parser, class, NEAREST);
	else if (token_is(place, "all"))
		select_class(parser, class, EVERYWHERE);
	else if (token_number(place, &node))
		select_class(parser, class, (long)min_size(node, MAX_NODES));
	else
		return reject(parser, EINVAL, "'@' needs a node number or 'all' after it");
	return 0;
}

/* Sets the candidates to the ids that NAME[@PLACE] stands for. */
static int select_ids(struct parser *parser, struct token place)
{
	struct token name = cut(&place, '@');
	const struct memid_info *info;
	unsigned long id;

	parser->nr_candidates = 0;
	if (!name.len)
		return reject(parser, EINVAL, "an item is missing; try hbm,ddr");

	if (token_class(name))
		return select_placed_class(parser, token_class(name), place);
	if (place.start)
		return reject(parser, EINVAL, "only a class can take '@', and '%.*s' is none; see memid-policy(7)",
			      quoted(name), name.start);

	for (size_t i = 0; i < ARRAY_SIZE(rankings); i++)
		if (token_is(name, rankings[i].name))
			return select_ranked(parser, &rankings[i]);

	if (!token_number(name, &id))
		return reject(parser, EINVAL, "'%.*s' is not an id, a class (%s) or a ranking (%s)",
			      quoted(name), name.start, "ddr, hbm, pmem, cxl, device",
			      "bandwidth, latency, capacity");
	info = memid_list_find(parser->view->ids, id);
	if (!info)
		return reject(parser, ENODEV, "no id %.*s on this machine; memid-ls lists the ids",
			      quoted(name), name.start);
	add_candidate(parser, info, 0);
	return 0;
}

static int append_id(struct parser *parser, unsigned int id)
{
	struct memid_policy *policy = &parser->policy;

	/* A repeat means something only in an interleave. */
	for (size_t i = 0; i < policy->nr_ids && policy->mode != PMBIND_INTERLEAVE; i++)
		if (policy->ids[i] == id)
			return 0;

	if (policy->nr_ids == PMBIND_MAX_IDS)
		return reject(parser, E2BIG, "a list has at most %d entries, weights included",
			      PMBIND_MAX_IDS);
	policy->ids[policy->nr_ids++] = id;
	return 0;
}

static int parse_item(struct parser *parser, struct token weight_text)
{
	struct token selector = cut(&weight_text, '*');
	unsigned long weight = 1;

	if (weight_text.start && (!token_number(weight_text, &weight) || !weight))
		return reject(parser, EINVAL, "'*' needs a whole number from 1 up after it");
	if (weight_text.start && parser->policy.mode != PMBIND_INTERLEAVE)
		return reject(parser, EINVAL, "a weight needs the mode interleave:");
	if (select_ids(parser, selector))
		return -1;

	for (size_t i = 0; i < parser->nr_candidates; i++)
		for (unsigned long repeat = 0; repeat < weight; repeat++)
			if (append_id(parser, parser->candidates[i].id))
				return -1;
	return 0;
}

/* Takes the mode off the front of *@items, if there is one. */
static int parse_mode(struct parser *parser, struct token *items)
{
	struct token rest = *items, name = cut(&rest, ':');

	parser->policy.mode = PMBIND_PREFERRED;
	if (!rest.start)
		return 0;

	*items = rest;
	for (; parser->policy.mode <= PMBIND_HOT; parser->policy.mode++)
		if (mode_name(parser->policy.mode) && token_is(name, mode_name(parser->policy.mode)))
			return 0;
	return reject(parser, EINVAL, "'%.*s' is not a mode (preferred, bind, interleave, hot)",
		      quoted(name), name.start);
}

static int parse(struct parser *parser)
{
	struct token items = trim((struct token){ parser->text, strlen(parser->text) });

	if (!items.len)
		return fail(EINVAL, "the policy is empty; try hbm,ddr");
	if (token_is(items, mode_name(PMBIND_DEFAULT)))
		return 0;
	if (parse_mode(parser, &items))
		return -1;

	for (struct token rest = items; rest.start;)
		if (parse_item(parser, cut(&rest, ',')))
			return -1;

	if (parser->policy.nr_ids)
		return 0;
	if (!may_be_empty(parser->policy.mode) && parser->passed_over)
		return reject(parser, ENODEV, "the cpuset allows no %.*s; see cpuset.mems",
			      quoted(items), items.start);
	if (!may_be_empty(parser->policy.mode))
		return reject(parser, ENODEV, "no %.*s on this machine; memid-ls lists the ids%s",
			      quoted(items), items.start, parser->lacks_hbm ? OVERRIDE_ADVICE : "");
	parser->policy.mode = PMBIND_DEFAULT;
	return 0;
}

int policy_resolve(struct memid_policy *policy, const char *text, const struct viewpoint *view)
{
	struct parser parser = { .text = text, .view = view };
	int err;

	parser.candidates = calloc(view->ids->count + MAX_STRIPES, sizeof(*parser.candidates));
	if (!parser.candidates)
		return fail_system("cannot parse the policy");

	err = parse(&parser);
	if (!err)
		*policy = parser.policy;
	free(parser.candidates);
	return err;
}

/* Resolves @text for @cpu, which is on @node, within the nodes that are @allowed. NULL is all. */
int policy_resolve_within(struct memid_policy *policy, const char *text, const struct memid_list *ids,
			  int cpu, int node, const struct nodemask *allowed)
{
	int *by_node = calloc(MAX_NODES + ids->count, sizeof(*by_node)), *distances, err;

	if (!by_node)
		return fail_system("cannot parse the policy");

	read_distances(node, by_node);
	distances = by_node + MAX_NODES;
	for (size_t i = 0; i < ids->count; i++)
		distances[i] = by_node[ids->entries[i].node];

	err = remember_numbering(ids) ?:
	      policy_resolve(policy, text, &(struct viewpoint){ ids, cpu, distances, allowed });
	if (!err && policy->nr_ids)
		NUMBERING_OF(policy) = ids->numbering;
	free(by_node);
	return err;
}

/* The same within the caller's cpuset. */
int policy_resolve_for(struct memid_policy *policy, const char *text, const struct memid_list *ids,
		       int cpu, int node)
{
	struct nodemask allowed = target_allowed_nodes(&own_target);

	return policy_resolve_within(policy, text, ids, cpu, node, &allowed);
}

int memid_policy_parse(struct memid_policy *policy, const char *text)
{
	unsigned int cpu = 0, node = 0;
	struct memid_list *ids;
	int err;

	if (!policy || !text)
		return fail(EINVAL, "memid_policy_parse() needs a policy and a text");

	ids = list_new_unmeasured();
	getcpu(&cpu, &node);
	err = ids ? policy_resolve_for(policy, text, ids, (int)cpu, (int)node) : -1;
	memid_list_free(ids);
	return err;
}

/* The class that the first item of @text names, or NULL if that is an id or a ranking. */
const char *first_class_in(const char *text)
{
	struct token rest = { text, strlen(text) }, head = cut(&rest, ':');
	struct token items = rest.start ? rest : head, item = cut(&items, ','), selector = cut(&item, '*');

	return token_class(cut(&selector, '@'));
}

static bool has_only_hbm(const struct memid_list *ids)
{
	return !list_has_class(ids, "ddr") && !list_has_class(ids, "pmem") && !list_has_class(ids, "cxl");
}

/*
 * The class of the first item, or NULL if the machine has none of it. The list's first id would
 * not do: where there is no HBM, "hbm,ddr" would limit the DDR. Nor does it limit HBM that is all there is.
 */
int find_limited_class(const struct memid_list *ids, const char *text, const char **class_name)
{
	char *first = strndup(text, strcspn(text, ","));
	struct memid_policy policy = {};

	if (!first)
		return fail(ENOMEM, "out of memory");
	policy_resolve_within(&policy, first, ids, 0, 0, NULL);
	free(first);
	*class_name = policy.nr_ids ? memid_list_find(ids, policy.ids[0])->class_name : NULL;
	if (*class_name && !strcmp(*class_name, "hbm") && has_only_hbm(ids))
		*class_name = NULL;
	return 0;
}
