/* SPDX-License-Identifier: MIT */
/* A policy's list as each node's CPUs see it. memid-run shares this with the preload library. */
#ifndef MEMID_PRELOAD_LISTS_H
#define MEMID_PRELOAD_LISTS_H

#include <stdatomic.h>

#include "../base/threads.h"
#include "../ids/ids.h"
#include "../os/nodemask.h"

/**
 * struct entry - one id of a list
 * @index: its place among the machine's ids
 * @node: its node
 * @source: where its pages come from
 * @whole_nodes: how many entries from this one on are whole nodes that faults may fill
 * @in_order: how many of those the kernel fills in the list's order, if a thread prefers this one
 * @is_nearest: whether it is the nearest to the list's CPUs, of the entries from here on
 */
struct entry {
	size_t index;
	int node;
	enum source source;
	unsigned int whole_nodes;
	unsigned int in_order;
	bool is_nearest;
};

/**
 * struct list - the policy, resolved for the CPUs of one node
 * @node: that node
 * @whole: the policy
 * @policy: what holds for memory past --limit: @whole without its first id. With no limit, @whole.
 * @entries: one for each id of @policy
 * @may_reach_gpu: whether faults can fall back to a GPU's node that it does not name
 * @behind_gpus: see hosts_behind_gpus()
 * @start: the one that faults go to, if a rebalancer cuts the stripes later
 * @first_open: the first of those that had room at the latest check
 * @in_use: whether the process has been allowed to run on these CPUs
 */
struct list {
	int node;
	struct memid_policy whole;
	struct memid_policy policy;
	struct entry *entries;
	bool may_reach_gpu;
	struct nodemask behind_gpus;
	unsigned int start;
	atomic_uint first_open;
	atomic_bool in_use;
};

/**
 * struct lists - all of them, which last as long as the process
 * @ids: the machine's ids
 * @all: a list for each node with CPUs
 * @count: how many
 * @of_cpu: the index in @all for each CPU
 * @nr_cpus: the length of that
 * @differ: whether they do not all start with the same id
 * @oom_kill: whether faults are held to the list by MPOL_BIND
 * @has_rebalancer: whether the job has one
 * @is_striped_later: whether that cuts the stripes of an interleave
 */
struct lists {
	struct memid_list *ids;
	struct list *all;
	size_t count;
	uint16_t *of_cpu;
	size_t nr_cpus;
	bool differ;
	bool oom_kill;
	bool has_rebalancer;
	bool is_striped_later;
};

/* The arguments of set_mempolicy(2) or mbind(2). */
struct node_policy {
	int mode;
	struct nodemask nodes;
};

#define for_each_list(each, lists) \
	for (struct list *each = (lists)->all; (each) < (lists)->all + (lists)->count; (each)++)

/* lists.c */
int lists_resolve(struct lists *lists, const char *text, bool limited, bool oom_kill);
bool lists_need_weights(const struct lists *lists);
struct list *list_of_cpu(const struct lists *lists, int cpu);
bool list_has_cpu_in(const struct lists *lists, const struct list *list, const struct cpus *cpus);

/* faults.c */
bool needs_no_watching(const struct list *list);
struct node_policy node_policy_for(const struct lists *lists, const struct cpus *cpus);
int set_thread_policy(const struct node_policy *policy);

#endif
