// SPDX-License-Identifier: MIT
/*
 * The node policy under which a thread's own faults follow its list.
 *
 * MPOL_PREFERRED falls back by distance from the preferred node, so a socket's HBM spills
 * to that socket's DDR. MPOL_PREFERRED_MANY takes the nearest of its nodes to the CPU that
 * faults, which suits a thread that may run on several sockets. Neither ever calls the OOM
 * killer while another node has room.
 */
#include "../os/target.h"
#include "lists.h"

static bool reaches_the_end(const struct list *list, unsigned int from)
{
	return from + list->entries[from].in_order == list->policy.nr_ids;
}

/* Whether the kernel follows @list without any policy. */
static bool is_what_faults_do(const struct list *list)
{
	return !list->policy.nr_ids ||
	       (list->entries->node == list->node && reaches_the_end(list, 0) &&
		(list->policy.mode != PMBIND_INTERLEAVE || list->policy.nr_ids == 1));
}

/* Page cache that fills the list would send its faults to a GPU. */
bool needs_no_watching(const struct list *list)
{
	return is_what_faults_do(list) && !list->may_reach_gpu;
}

/* The first entry from @from on that a fault can land on, or the list's length. */
static unsigned int next_in_ram(const struct list *list, unsigned int from)
{
	while (from < list->policy.nr_ids && list->entries[from].source == SOURCE_DEVICE)
		from++;
	return from;
}

static unsigned int first_with_room(const struct list *list)
{
	unsigned int entry = next_in_ram(list, list->first_open);

	return entry < list->policy.nr_ids ? entry : next_in_ram(list, 0);
}

static void add_nodes(struct nodemask *nodes, const struct list *list, unsigned int from)
{
	for (; (from = next_in_ram(list, from)) < list->policy.nr_ids; from++)
		nodemask_add(nodes, list->entries[from].node);
}

/* Where the kernel keeps the order by itself, preferring the first id also uses what comes free. */
static struct node_policy policy_for_one(const struct list *list, const struct nodemask *behind)
{
	unsigned int entry = reaches_the_end(list, 0) ? 0 : first_with_room(list);
	struct node_policy policy = {};

	nodemask_add(&policy.nodes, list->entries[entry].node);
	if (!reaches_the_end(list, entry) && list->entries[entry].is_nearest)
		add_nodes(&policy.nodes, list, entry);
	if (entry + nodemask_count(&policy.nodes) == list->policy.nr_ids)
		nodemask_add_all(&policy.nodes, behind);
	policy.mode = nodemask_count(&policy.nodes) > 1 ? MPOL_PREFERRED_MANY : MPOL_PREFERRED;
	return policy;
}

static struct node_policy prefer_both(struct nodemask nodes, const struct nodemask *more)
{
	nodemask_add_all(&nodes, more);
	return (struct node_policy){ MPOL_PREFERRED_MANY, nodes };
}

/* For a thread that may run on @cpus. It takes no lock and no memory, so a signal handler may ask. */
struct node_policy node_policy_for(const struct lists *lists, const struct cpus *cpus)
{
	struct nodemask firsts = {}, all = {}, behind = {};
	const struct list *any = NULL;
	struct node_policy policy;
	bool local = true;

	for_each_list(list, lists) {
		if (!list_has_cpu_in(lists, list, cpus) || next_in_ram(list, 0) == list->policy.nr_ids)
			continue;
		nodemask_add(&firsts, list->entries[lists->is_striped_later ? list->start : first_with_room(list)].node);
		add_nodes(&all, list, 0);
		/* A node that is near to any of the CPUs would come before their list. */
		behind = any ? nodemask_common(behind, &list->behind_gpus) : list->behind_gpus;
		local &= is_what_faults_do(list);
		any = list;
	}

	/* A rebalancer could tell neither MPOL_INTERLEAVE nor MPOL_LOCAL from the same policy on a range of the program's. */
	if (any && lists->is_striped_later)
		policy = (struct node_policy){ nodemask_count(&firsts) > 1 ? MPOL_PREFERRED_MANY : MPOL_PREFERRED, firsts };
	else if (any && any->policy.mode == PMBIND_INTERLEAVE)
		policy = (struct node_policy){ MPOL_INTERLEAVE, all };
	else if (any && lists->oom_kill)
		policy = (struct node_policy){ MPOL_BIND, all };
	else if (nodemask_count(&behind) && (local || nodemask_equal(&firsts, &all)))
		policy = prefer_both(all, &behind);
	else if (local && !lists->has_rebalancer)
		return (struct node_policy){ .mode = MPOL_LOCAL };
	else if (!any || (local && nodemask_count(&firsts) > 1))
		policy = (struct node_policy){ MPOL_PREFERRED_MANY, target_allowed_nodes(&own_target) };
	else if (nodemask_count(&firsts) > 1)
		policy = (struct node_policy){ MPOL_PREFERRED_MANY, firsts };
	else
		policy = policy_for_one(any, &behind);

	/* A change of cpuset must not swap the nodes for others. The flag also marks the policy as ours. */
	policy.mode |= MPOL_F_STATIC_NODES;
	return policy;
}

int set_thread_policy(const struct node_policy *policy)
{
	return (int)set_mempolicy(policy->mode, policy->nodes.words, MASK_BITS);
}
