// SPDX-License-Identifier: MIT
/* Resolves policy text for the CPUs and the cpuset of another process. */
#include "../base/sysfs.h"
#include "../ids/distances.h"
#include "../ids/policy.h"
#include "array.h"
#include "lists.h"

/* Where pages that must make way go once a list that is not strict has no room for them. */
#define ANY_MEMORY "ddr,latency"

/* What is the same for every list of a process. */
struct resolver {
	const struct machine *machine;
	const char *text;
	const char *limited_class;
	pid_t pid;
	struct nodemask allowed;
	struct nodemask allowed_to_caller;
};

int fail_outside_cpuset_of(pid_t pid)
{
	return fail(EINVAL, "the cpuset of process %d allows none of the listed ids; see cpuset.mems", pid);
}

/* A cpuset cannot name a node without RAM, so the module decides about a device. */
static bool is_allowed(const struct machine *machine, const struct nodemask *allowed, int place)
{
	return machine->ids->sources[place] == SOURCE_DEVICE || nodemask_has(allowed, node_at(machine, place));
}

/* Pages make way for hotter ones and for a limit, and leave a GPU that is not listed. */
static bool needs_lower_ids(const struct resolver *resolver, const struct list *list)
{
	bool needs = list->mode == PMBIND_HOT || resolver->limited_class;

	for (size_t i = 0; i < resolver->machine->ids->count; i++)
		needs |= list->count && is_on_gpu(resolver->machine, (int)i);
	return needs && list->mode != PMBIND_BIND;
}

static int add_lower_ids(const struct resolver *resolver, struct list *list, int cpu, int node)
{
	const struct machine *machine = resolver->machine;
	struct memid_policy any;

	if (policy_resolve_within(&any, ANY_MEMORY, machine->ids, cpu, node, &resolver->allowed))
		return -1;
	for (unsigned int i = 0; i < any.nr_ids; i++)
		if (can_reach(machine, place_of_id(machine, any.ids[i])))
			list->places[list->count + list->nr_lower++] = place_of_id(machine, any.ids[i]);
	return 0;
}

/* An interleave gives the stripes of an id that it cannot use to the next entry, as a bind does. */
static int make_list(const struct resolver *resolver, struct list *list, const struct memid_policy *policy, int cpu, int node)
{
	const struct machine *machine = resolver->machine;

	*list = (struct list){ .node = node, .mode = policy->mode };
	read_distances(node, list->distances);
	for (unsigned int i = 0; i < policy->nr_ids; i++) {
		int place = place_of_id(machine, policy->ids[i]);

		if (place < 0 || !is_allowed(machine, &resolver->allowed, place))
			continue;
		if (!is_allowed(machine, &resolver->allowed_to_caller, place))
			return fail(EACCES, "the kernel allocates in the mover's own cpuset, which lacks node %d; %s",
				    node_at(machine, place), "run it from another cpuset that has this node");
		if (!can_reach(machine, place))
			return fail(EACCES, "id %u is not a whole node, and that " DEVICE_ADVICE, policy->ids[i]);
		do
			list->places[list->count++] = place;
		while (list->mode == PMBIND_INTERLEAVE && list->count <= i);
	}
	while (list->mode == PMBIND_INTERLEAVE && list->count && list->count < policy->nr_ids)
		list->places[list->count++] = list->places[0];
	return needs_lower_ids(resolver, list) ? add_lower_ids(resolver, list, cpu, node) : 0;
}

static int resolve(const struct resolver *resolver, struct list *list, int cpu, int node)
{
	struct memid_policy policy;

	if (policy_resolve_within(&policy, resolver->text, resolver->machine->ids, cpu, node, &resolver->allowed) ||
	    make_list(resolver, list, &policy, cpu, node))
		return -1;
	return policy.nr_ids && !list->count ? fail_outside_cpuset_of(resolver->pid) : 0;
}

bool list_has(const struct list *list, int place)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (list->places[i] == place)
			return true;
	return false;
}

bool is_in_any(const struct lists *lists, int place)
{
	for (size_t i = 0; i < lists->count; i++)
		if (list_has(&lists->all[i], place))
			return true;
	return false;
}

/* Nothing would tell the pages of an interleave that has no id to itself, so those take the stripes of the others. */
static bool repeats_an_interleave(const struct lists *lists, const struct list *list)
{
	for (unsigned int i = 0; i < list->count; i++)
		if (!is_in_any(lists, list->places[i]))
			return false;
	return list->mode == PMBIND_INTERLEAVE && list->count;
}

static int add_list(const struct resolver *resolver, struct lists *lists, int cpu, int node)
{
	struct list list;

	if (resolve(resolver, &list, cpu, node))
		return -1;
	return repeats_an_interleave(lists, &list) ? 0 : array_append(lists->all, lists->count, list);
}

/* The caller frees @lists->all, also after a failure. A process that has just ended gets no list. */
int resolve_lists(struct lists *lists, const struct machine *machine, const struct process *process, const char *text,
		  const char *limited_class)
{
	struct resolver resolver = { machine, text, limited_class, process->pid, target_allowed_nodes(&process->target),
				     target_allowed_nodes(&own_target) };
	char *nodes = sysfs_line(SYSFS_NODES "/has_cpu");
	struct cpus cpus;
	int node, err = 0;

	*lists = (struct lists){};
	if (!nodes)
		return fail_system("cannot read " SYSFS_NODES "/has_cpu");

	process_cpus(process, &cpus);
	numbers_for_each(node, nodes) {
		int cpu = first_cpu_in(&cpus, node);

		if (cpu >= 0 && !err)
			err = add_list(&resolver, lists, cpu, node);
	}
	free(nodes);
	return err;
}

/* The same for the caller's own bindings: one list for each of their policies, which may be empty. */
int resolve_own_lists(struct lists *lists, const struct machine *machine, const struct own *own)
{
	struct nodemask allowed = target_allowed_nodes(&own_target);
	struct resolver resolver = { .machine = machine, .allowed = allowed, .allowed_to_caller = allowed };
	unsigned int cpu = 0, node = 0;
	struct list list;

	*lists = (struct lists){};
	getcpu(&cpu, &node);
	for (size_t i = 0; i < own->nr_policies; i++)
		if (make_list(&resolver, &list, &own->policies[i], (int)cpu, (int)node) || array_append(lists->all, lists->count, list))
			return -1;
	return 0;
}

/* A page was most likely first touched from the CPUs that are nearest to it, so it takes their list. */
const struct list *list_for_node(const struct lists *lists, int node)
{
	const struct list *nearest = lists->all;

	for (size_t i = 1; node >= 0 && i < lists->count; i++)
		if (lists->all[i].distances[node] < nearest->distances[node])
			nearest = &lists->all[i];
	return nearest;
}
