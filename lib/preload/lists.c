// SPDX-License-Identifier: MIT
/* Resolves policy text for every node with CPUs, and finds how far faults can follow each list. */
#include <stdlib.h>

#include "../base/error.h"
#include "../base/sysfs.h"
#include "../ids/distances.h"
#include "../ids/gpus.h"
#include "../ids/policy.h"
#include "../os/target.h"
#include "lists.h"

/* The kernel orders its fallback by distance, but adds up to this much to break ties. */
#define TIE_BREAK 2

static void remove_id(struct memid_policy *policy, unsigned int id)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < policy->nr_ids; i++)
		if (policy->ids[i] != id)
			policy->ids[kept++] = policy->ids[i];
	policy->nr_ids = kept;
}

/* Where the first id is all of a preferred list, "any memory" has to name another. */
static int remove_first(const struct lists *lists, struct list *list, int cpu)
{
	struct memid_policy *rest = &list->policy;

	remove_id(rest, list->whole.ids[0]);
	if (rest->nr_ids || rest->mode != PMBIND_PREFERRED)
		return 0;

	if (policy_resolve_for(rest, "ddr,latency", lists->ids, cpu, list->node))
		return -1;
	remove_id(rest, list->whole.ids[0]);
	rest->nr_ids = rest->nr_ids ? 1 : 0;
	return 0;
}

/* A number or CLASS@NODE may name an id outside the cpuset, which a bind would skip. */
static void remove_forbidden(const struct lists *lists, struct memid_policy *policy)
{
	struct nodemask allowed = target_allowed_nodes(&own_target);

	for (size_t i = 0; i < lists->ids->count; i++)
		if (!nodemask_has(&allowed, lists->ids->entries[i].node))
			remove_id(policy, lists->ids->entries[i].id);
}

/* Whether a fault that has found the entries before @next full goes to that one. */
static bool falls_back_to(const struct lists *lists, const struct list *list, unsigned int next,
			  const int distances[MAX_NODES])
{
	struct nodemask rivals = target_allowed_nodes(&own_target);

	for (unsigned int i = 0; i <= next; i++)
		nodemask_remove(&rivals, list->entries[i].node);
	for (size_t i = 0; i < lists->ids->count; i++) {
		int node = lists->ids->entries[i].node;

		if (nodemask_has(&rivals, node) &&
		    distances[node] - TIE_BREAK <= distances[list->entries[next].node])
			return false;
	}
	return true;
}

static bool is_nearest(const struct list *list, unsigned int first, const int distances[MAX_NODES])
{
	int node = list->entries[first].node;

	for (unsigned int i = first + 1; i < list->policy.nr_ids; i++) {
		int other = list->entries[i].node;

		if (distances[other] < distances[node] || (distances[other] == distances[node] && other < node))
			return false;
	}
	return true;
}

static unsigned int weight_of(const struct memid_policy *policy, unsigned int id)
{
	unsigned int weight = 0;

	for (unsigned int i = 0; i < policy->nr_ids; i++)
		weight += policy->ids[i] == id;
	return weight;
}

static bool has_weights(const struct memid_policy *policy)
{
	for (unsigned int i = 0; i < policy->nr_ids; i++)
		if (weight_of(policy, policy->ids[i]) > 1)
			return true;
	return false;
}

/* MPOL_INTERLEAVE has no weights and MPOL_BIND no order, so those serve a list wholly or not at all. */
static void analyze_entries(const struct lists *lists, struct list *list)
{
	unsigned int count = list->policy.nr_ids, whole_nodes = 0;
	bool interleaves = list->policy.mode == PMBIND_INTERLEAVE;
	int distances[MAX_NODES];

	for (unsigned int i = count; i--;) {
		whole_nodes = list->entries[i].source == SOURCE_WHOLE_NODE ? whole_nodes + 1 : 0;
		list->entries[i].whole_nodes = whole_nodes;
	}

	for (unsigned int i = 0; i < count; i++) {
		struct entry *entry = &list->entries[i];

		if (interleaves ? whole_nodes < count || has_weights(&list->policy) : lists->oom_kill && count > 1)
			entry->whole_nodes = 0;
		entry->in_order = interleaves ? entry->whole_nodes : !!entry->whole_nodes;
		if (entry->in_order < entry->whole_nodes)
			read_distances(entry->node, distances);
		while (entry->in_order < entry->whole_nodes &&
		       falls_back_to(lists, list, i + entry->in_order, distances))
			entry->in_order++;
	}

	if (count > 1)
		read_distances(list->node, distances);
	for (unsigned int i = 0; i < count; i++)
		list->entries[i].is_nearest = is_nearest(list, i, distances);
}

static void find_gpus(struct list *list)
{
	struct nodemask listed = {}, gpus;

	if (!list->policy.nr_ids)
		return;
	for (unsigned int i = 0; i < list->policy.nr_ids; i++)
		if (list->entries[i].source != SOURCE_DEVICE)
			nodemask_add(&listed, list->entries[i].node);
	gpus = unlisted_gpus(&listed);
	list->may_reach_gpu = nodemask_count(&gpus);
	list->behind_gpus = hosts_behind_gpus(&listed, list->node);
}

static int resolve(const struct lists *lists, struct list *list, const char *text, int cpu, bool limited)
{
	if (policy_resolve_for(&list->whole, text, lists->ids, cpu, list->node))
		return -1;
	remove_forbidden(lists, &list->whole);
	list->policy = list->whole;
	if (limited && list->whole.nr_ids && remove_first(lists, list, cpu))
		return -1;

	list->entries = calloc(list->policy.nr_ids + 1, sizeof(*list->entries));
	if (!list->entries)
		return fail(ENOMEM, "out of memory while resolving the policy");
	for (unsigned int i = 0; i < list->policy.nr_ids; i++) {
		const struct memid_info *info = memid_list_find(lists->ids, list->policy.ids[i]);
		size_t index = (size_t)(info - lists->ids->entries);

		list->entries[i] = (struct entry){ index, info->node, lists->ids->sources[index], 0, 0, false };
	}
	analyze_entries(lists, list);
	find_gpus(list);
	return 0;
}

static int add_list(struct lists *lists, const char *text, int node, bool limited)
{
	char *cpus = sysfs_line(SYSFS_NODES "/node%d/cpulist", node);
	struct list *list = &lists->all[lists->count];
	int cpu, err;

	list->node = node;
	numbers_for_each(cpu, cpus)
		if ((size_t)cpu < lists->nr_cpus)
			lists->of_cpu[cpu] = (uint16_t)lists->count;
	err = resolve(lists, list, text, cpus ? numbers_next(cpus, -1) : 0, limited);
	lists->differ |= list->whole.ids[0] != lists->all->whole.ids[0] ||
			 list->policy.ids[0] != lists->all->policy.ids[0];
	lists->count++;
	free(cpus);
	return err;
}

/* The rebalancer tells a page's list by where it lies, so an id that no other list has comes first. From the heaviest, fewest pages move. */
static void choose_start(const struct lists *lists, struct list *list)
{
	unsigned int best = 0;

	for (unsigned int i = 0; i < list->policy.nr_ids; i++) {
		unsigned int id = list->policy.ids[i], score = weight_of(&list->policy, id), sharers = 0;

		for_each_list(other, lists)
			sharers += other != list && weight_of(&other->policy, id);
		score += sharers ? 0 : PMBIND_MAX_IDS;
		if (list->entries[i].source != SOURCE_DEVICE && score > best) {
			best = score;
			list->start = i;
		}
	}
}

static size_t count_numbers(const char *numbers, size_t *end)
{
	size_t count = 0;
	int number;

	numbers_for_each(number, numbers) {
		*end = (size_t)number + 1;
		count++;
	}
	return count;
}

/* @lists has not been resolved before. A kernel without NUMA shows no nodes, and has all CPUs on node 0. */
int lists_resolve(struct lists *lists, const char *text, bool limited, bool oom_kill)
{
	char *nodes = sysfs_line(SYSFS_NODES "/has_cpu"), *cpus = sysfs_line(SYSFS_CPUS "/possible");
	int node, err = 0;
	size_t end;

	count_numbers(cpus ?: "0", &lists->nr_cpus);
	lists->oom_kill = oom_kill;
	lists->all = calloc(count_numbers(nodes ?: "0", &end) + 1, sizeof(*lists->all));
	lists->of_cpu = calloc(lists->nr_cpus + 1, sizeof(*lists->of_cpu));
	lists->ids = list_new_unmeasured();
	if (!lists->ids)
		err = -1;
	else if (!lists->all || !lists->of_cpu)
		err = fail(ENOMEM, "out of memory while resolving the policy");

	numbers_for_each(node, nodes ?: "0")
		err = err ?: add_list(lists, text, node, limited);
	for (size_t i = 0; !err && i < lists->count; i++)
		choose_start(lists, &lists->all[i]);
	free(cpus);
	free(nodes);
	return err;
}

struct list *list_of_cpu(const struct lists *lists, int cpu)
{
	return &lists->all[(size_t)cpu < lists->nr_cpus ? lists->of_cpu[cpu] : 0];
}

bool list_has_cpu_in(const struct lists *lists, const struct list *list, const struct cpus *cpus)
{
	for (size_t cpu = 0; cpu < lists->nr_cpus; cpu++)
		if (&lists->all[lists->of_cpu[cpu]] == list && CPU_ISSET_S(cpu, sizeof(*cpus), cpus->sets))
			return true;
	return lists->count == 1;
}

/* Whether faults need a rebalancer for their weights, since the kernel's own are for the whole machine. */
bool lists_need_weights(const struct lists *lists)
{
	for_each_list(list, lists)
		if (has_weights(&list->whole))
			return true;
	return false;
}
