// SPDX-License-Identifier: MIT
/* The kernel's node policy, which decides where the faults in a range land. */
#include <sys/syscall.h>

#include "error.h"
#include "mempolicy.h"

static int apply(void *addr, size_t len, int mode, const struct nodemask *mask)
{
	if (mbind(addr, len, mode, mask ? mask->words : NULL, mask ? MASK_BITS : 0, 0))
		return fail_system("cannot set the node policy of %zu bytes at %p", len, addr);
	return 0;
}

/* False, with errno, under a seccomp filter or on a kernel without NUMA. */
bool can_set_node_policy(void)
{
	return !mbind(NULL, 0, MPOL_DEFAULT, NULL, 0, 0);
}

void drop_nodes_outside_cpuset(struct request *request)
{
	struct nodemask allowed = allowed_nodes();

	for (unsigned int i = 0; i < request->nr_ids; i++)
		if (request->nodes[i] >= 0 && !nodemask_has(&allowed, request->nodes[i]))
			request->nodes[i] = -1;
}

/*
 * Where the call is missing or filtered out, faults start at the nearest listed node.
 * EOPNOTSUPP means that another thread has bound the range since, and ENOENT that one
 * has unmapped it.
 */
static int set_home_node(const struct request *request, int node)
{
	if (!syscall(SYS_set_mempolicy_home_node, request->addr, request->len, (long)node, 0L) ||
	    errno == ENOSYS || errno == EPERM || errno == EOPNOTSUPP)
		return 0;
	if (errno == ENOENT)
		return fail(EFAULT, "%p was unmapped while it was being bound", request->addr);
	return fail_system("cannot make node %d the first for %p", node, request->addr);
}

/*
 * The nearest that a node policy comes to the list: the first node, then the others.
 * A fault cannot fail, and under MPOL_BIND the kernel kills the largest task instead.
 * So even PMBIND_BIND only prefers its nodes, unless the caller has asked for that.
 */
int set_node_policy(const struct request *request)
{
	struct nodemask mask = {};
	int mode, first = -1;
	bool several;

	if (request->mode == PMBIND_DEFAULT || request->leaves_no_trace)
		return apply(request->addr, request->len, MPOL_DEFAULT, NULL);

	for (unsigned int i = request->nr_ids; i-- > 0;) {
		if (request->nodes[i] >= 0) {
			first = request->nodes[i];
			nodemask_add(&mask, first);
		}
	}
	several = nodemask_count(&mask) > 1;

	/* No fault can land on a device. Any policy at all keeps NUMA balancing away. */
	if (first < 0)
		return apply(request->addr, request->len, MPOL_LOCAL, NULL);

	/* Unless they are static, a change of cpuset swaps the nodes for others. */
	if (request->mode == PMBIND_INTERLEAVE)
		return apply(request->addr, request->len, MPOL_INTERLEAVE | MPOL_F_STATIC_NODES, &mask);
	if (request->flags & PMBIND_F_OOM_KILL)
		mode = MPOL_BIND | MPOL_F_STATIC_NODES;
	else
		mode = several ? MPOL_PREFERRED_MANY : MPOL_PREFERRED;
	return apply(request->addr, request->len, mode, &mask) ?:
	       several ? set_home_node(request, first) : 0;
}

/*
 * Sends the next faults in a range to the list's @entry, or past its end to
 * the nodes that are not listed. This only ever prefers: a fault under MPOL_BIND
 * that loses a race for the last page calls the OOM killer.
 */
int steer_faults(const struct request *request, unsigned int entry, void *addr, size_t len)
{
	struct nodemask mask = {};

	if (entry < request->nr_ids) {
		nodemask_add(&mask, request->nodes[entry]);
		return apply(addr, len, MPOL_PREFERRED, &mask);
	}

	get_mempolicy(NULL, mask.words, MASK_BITS, NULL, MPOL_F_MEMS_ALLOWED);
	for (unsigned int i = 0; i < request->nr_ids; i++)
		if (request->nodes[i] >= 0)
			nodemask_remove(&mask, request->nodes[i]);
	if (nodemask_count(&mask))
		return apply(addr, len, MPOL_PREFERRED_MANY, &mask);
	return apply(addr, len, MPOL_LOCAL, NULL);
}
