// SPDX-License-Identifier: MIT
/* The kernel's node policy of a range, which decides where its faults land. */
#include <sched.h>
#include <sys/syscall.h>

#include "../base/error.h"
#include "../base/lines.h"
#include "../base/sysfs.h"
#include "mempolicy.h"

/* False, with errno, under a seccomp filter or on a kernel without NUMA. Only a process can set its own. */
bool mempolicy_is_available(const struct target *target)
{
	return !target->pid && !mbind(NULL, 0, MPOL_DEFAULT, NULL, 0, 0);
}

/* @nodes is NULL for a mode that takes none. */
int mempolicy_set(const struct target *target, void *addr, size_t len, int mode, const struct nodemask *nodes)
{
	(void)target;
	if (mbind(addr, len, mode, nodes ? nodes->words : NULL, nodes ? MASK_BITS : 0, 0))
		return fail_system("cannot set the node policy of %zu bytes at %p", len, addr);
	return 0;
}

/*
 * Where the call is missing or filtered out, faults start at the nearest listed node.
 * EOPNOTSUPP means that another thread has bound the range since, and ENOENT that one
 * has unmapped it.
 */
int mempolicy_set_home(const struct target *target, void *addr, size_t len, int node)
{
	(void)target;
	if (!syscall(SYS_set_mempolicy_home_node, addr, len, (long)node, 0L) ||
	    errno == ENOSYS || errno == EPERM || errno == EOPNOTSUPP)
		return 0;
	if (errno == ENOENT)
		return fail(EFAULT, "%p was unmapped while it was being bound", addr);
	return fail_system("cannot make node %d the first for %p", node, addr);
}

/* MPOL_F_RELATIVE_NODES numbers the nodes of the caller's cpuset from 0. This translates @nodes to that, or back. */
struct nodemask renumber_nodes(const struct nodemask *nodes, bool to_relative)
{
	struct nodemask allowed = target_allowed_nodes(&own_target), result = {};

	for (int node = 0, index = 0; node < MAX_NODES; node++) {
		if (!nodemask_has(&allowed, node))
			continue;
		if (nodemask_has(nodes, to_relative ? node : index))
			nodemask_add(&result, to_relative ? index : node);
		index++;
	}
	return result;
}

/* When its cpuset changes, a preferred policy with a flag keeps its nodes, but reads back as all that are allowed. */
bool may_hide_nodes(const struct nodemask *read_back)
{
	struct nodemask allowed = target_allowed_nodes(&own_target);

	return nodemask_equal(read_back, &allowed);
}

/* This allocates nothing. */
static bool has_cpus(int node)
{
	struct lines lines;
	bool found;

	if (lines_open(&lines, SYSFS_NODES "/has_cpu"))
		return true;
	found = numbers_contain(lines_next(&lines), node);
	lines_close(&lines);
	return found;
}

/* A node that a fault of the caller at @addr may try first. It is @node if that is one, or if nothing tells. */
int node_for_fault(void *addr, int node)
{
	unsigned int first = 0;
	struct nodemask nodes;
	int mode;

	if (get_mempolicy(&mode, nodes.words, MASK_BITS, addr, MPOL_F_ADDR) ||
	    (mode == MPOL_DEFAULT && get_mempolicy(&mode, nodes.words, MASK_BITS, NULL, 0)))
		return node;
	if ((mode & MPOL_F_RELATIVE_NODES) && !may_hide_nodes(&nodes))
		nodes = renumber_nodes(&nodes, false);
	if (nodemask_has(&nodes, node))
		return node;

	/* Without nodes, it is that of whichever CPU touches the page. */
	if (!nodemask_count(&nodes))
		return has_cpus(node) || getcpu(NULL, &first) ? node : (int)first;
	while (!nodemask_has(&nodes, (int)first))
		first++;
	return (int)first;
}
