// SPDX-License-Identifier: MIT
/* Where the page faults in a request's range go, during the bind and after it. */
#include "../base/error.h"
#include "../ids/gpus.h"
#include "../ids/numbering.h"
#include "../os/mempolicy.h"
#include "request.h"
#include "steer.h"

static int set_part(const struct request *request, void *addr, size_t len, int mode, const struct nodemask *nodes)
{
	steer_forget(addr, len);
	return mempolicy_set(&request->target, addr, len, mode, nodes);
}

static int set_policy(const struct request *request, int mode, const struct nodemask *nodes)
{
	return set_part(request, request->addr, request->len, mode, nodes);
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

	if (request->mode == PMBIND_DEFAULT || request->leaves_no_trace)
		return set_policy(request, MPOL_DEFAULT, NULL);

	for (unsigned int i = request->nr_ids; i-- > 0;) {
		if (request->nodes[i] >= 0) {
			first = request->nodes[i];
			nodemask_add(&mask, first);
		}
	}

	/* No fault can land on a device. Any policy at all keeps NUMA balancing away. */
	if (first < 0)
		return set_policy(request, MPOL_LOCAL, NULL);

	/* Unless they are static, a change of cpuset swaps the nodes for others. */
	if (request->mode == PMBIND_INTERLEAVE)
		return set_policy(request, MPOL_INTERLEAVE | MPOL_F_STATIC_NODES, &mask);
	if (request->flags & PMBIND_F_OOM_KILL) {
		mode = MPOL_BIND | MPOL_F_STATIC_NODES;
	} else {
		struct nodemask behind = hosts_behind_gpus(&mask, first);

		nodemask_add_all(&mask, &behind);
		mode = nodemask_count(&mask) > 1 ? MPOL_PREFERRED_MANY : MPOL_PREFERRED;
	}
	return set_policy(request, mode, &mask) ?:
	       nodemask_count(&mask) > 1 ? mempolicy_set_home(&request->target, request->addr, request->len, first) : 0;
}

/*
 * Sends the next faults in a range to the list's @entry, or past its end to
 * the host's other nodes. This only ever prefers: a fault under MPOL_BIND
 * that loses a race for the last page calls the OOM killer.
 */
int steer_faults(const struct request *request, unsigned int entry, void *addr, size_t len)
{
	struct nodemask mask = {};

	if (entry < request->nr_ids) {
		nodemask_add(&mask, request->nodes[entry]);
		return set_part(request, addr, len, MPOL_PREFERRED, &mask);
	}

	mask = target_allowed_nodes(&request->target);
	for (unsigned int i = 0; i < request->nr_ids; i++)
		if (request->nodes[i] >= 0)
			nodemask_remove(&mask, request->nodes[i]);
	if (nodemask_count(&mask) && keep_host_nodes(&mask))
		return -1;
	if (nodemask_count(&mask))
		return set_part(request, addr, len, MPOL_PREFERRED_MANY, &mask);
	return set_part(request, addr, len, MPOL_LOCAL, NULL);
}

/* Any failure but a lack of memory or a hole leaves pages absent, for the caller to count. */
int populate_pages(const struct target *target, char *addr, size_t len, int advice)
{
	if (!target_advise(target, addr, len, advice) || errno != ENOMEM)
		return 0;
	return target_check_mapped(target, addr, len) ?:
	       fail(ENOMEM, "no memory to populate %zu bytes at %p", len, addr);
}
