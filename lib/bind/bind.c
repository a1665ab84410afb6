// SPDX-License-Identifier: MIT
/*
 * Carries out a request: through the module if it can be had, by system calls
 * for the rest, and then the node policy. That comes last because setting it
 * splits mappings, and with them the huge pages at the edges of the range.
 */
#include <stdlib.h>

#include "../base/debug.h"
#include "../base/error.h"
#include "../base/sysfs.h"
#include "../ids/policy.h"
#include "../os/cgroup.h"
#include "../os/maps.h"
#include "../os/mempolicy.h"
#include "request.h"
#include "steer.h"

/* In place of the first node, until the list has been checked. */
#define UNCHECKED (-2)

static int node_if_it_has_memory(uint64_t node)
{
	char *nodes = sysfs_line(SYSFS_NODES "/has_memory");
	bool found = node < MAX_NODES && numbers_contain(nodes ?: "0", (int)node);

	free(nodes);
	return found ? (int)node : -1;
}

static bool has_usable_id(const struct request *request)
{
	for (unsigned int i = 0; i < request->nr_ids; i++)
		if (is_usable(request, i))
			return true;
	return !request->nr_ids;
}

/* What the module would say, where its device cannot be had. */
static int find_nodes(struct request *request)
{
	struct nodemask allowed = target_allowed_nodes(&request->target);
	bool module = memid_has_module();

	for (unsigned int i = 0; i < request->nr_ids; i++) {
		uint64_t id = request->ids[i];

		request->nodes[i] = module ? node_of_id(id) : node_if_it_has_memory(id);
		if (request->nodes[i] < 0)
			return fail_no_id(id);

		if (module)
			request->sources[i] = source_of_id(id);
		if (request->sources[i] == SOURCE_DEVICE || !nodemask_has(&allowed, request->nodes[i]))
			request->nodes[i] = -1;
	}

	if (!has_usable_id(request))
		return fail_outside_cpuset();

	return check_whole_nodes(request, EACCES, "that " DEVICE_ADVICE);
}

static int bind_by_syscalls(struct request *request, bool syscalls)
{
	const struct target *target = &request->target;

	debug("system calls alone: %s", memid_has_module() ? "no access to " DEVICE_PATH : "no module");
	if (find_nodes(request))
		return -1;
	if (rebalancer_may_cover(request->addr, request->len))
		return fail(EACCES, "binding a kept range anew " DEVICE_ADVICE);
	if ((request->flags & PMBIND_F_MOVE_ALL) && target_move_pages(target, 0, NULL, NULL, NULL, MPOL_MF_MOVE_ALL))
		return fail_no_privilege();
	if (target_check_mapped(target, request->addr, request->len))
		return -1;
	if (request->mode == PMBIND_DEFAULT || !(request->flags & PLACING_FLAGS))
		return 0;

	if (syscalls && target_can_move_pages(target))
		return place_by_syscalls(request, request->addr, request->len) ?: result_of_counts(request);

	if (request->mode == PMBIND_BIND || (request->flags & PMBIND_F_STRICT))
		return fail(EPERM, "cannot vouch for a placement where move_pages(2) is denied; allow it in the seccomp filter");
	request->report.left[PMBIND_LEFT_DENIED] = request->len / page_size();
	return 0;
}

static int populate_anywhere(const struct mapping *mapping, void *target)
{
	return mapping->populate ? populate_pages(target, mapping->addr, mapping->len, mapping->populate) : 0;
}

static int bind_and_place(struct request *request)
{
	bool node_policy = mempolicy_is_available(&request->target);
	bool syscalls = node_policy && (request->flags & PLACING_FLAGS);
	int err, code;

	if (!node_policy && request->mode == PMBIND_BIND)
		return fail_system("bind needs mbind(2), and preferred does not");

	allow_huge_pages(request);
	request->nodes[0] = UNCHECKED;
	if (target_has_device(&request->target))
		err = bind_with_module(request, request->flags & ~(is_kept_later(request) ? PMBIND_F_KEEP : 0),
				       syscalls);
	else
		err = bind_by_syscalls(request, syscalls);
	code = errno;
	if (err && (!binding_stands(code) || (request->nr_ids && request->nodes[0] == UNCHECKED)))
		return -1;

	if (!err && syscalls && (request->flags & MOVING_FLAGS) && request->mode != PMBIND_HOT)
		exchange_blocks(request);
	forbid_harmful_huge_pages(request);
	if ((node_policy && request->len && set_node_policy(request)) ||
	    (is_kept_later(request) && module_keep(request)))
		return -1;
	errno = code;

	if (!err && (request->flags & PMBIND_F_POPULATE) &&
	    (request->mode == PMBIND_DEFAULT || request->report.left[PMBIND_LEFT_DENIED]))
		return visit_mappings(&request->target, request->addr, request->len, populate_anywhere,
				      &request->target);
	return err;
}

/* The rebalancer comes first, so that a failure to start it changes nothing. */
static int bind_and_keep(struct request *request)
{
	int err;

	if (request->mode == PMBIND_HOT && check_can_sample(&request->target, "the mode hot"))
		return -1;
	if (request->mode == PMBIND_HOT && !request->len)
		return bind_and_place(request);
	if (!target_has_device(&request->target) && memid_has_module())
		return fail(EACCES, "PMBIND_F_KEEP " DEVICE_ADVICE);
	if (!target_has_device(&request->target))
		return fail(EOPNOTSUPP, "PMBIND_F_KEEP needs the module; repeat PMBIND_F_MOVE");
	if (rebalancer_hold(request->target.device, request->addr, request->len))
		return -1;

	err = bind_and_place(request);
	rebalancer_release();
	return err;
}

static int bind_as_asked(struct request *request)
{
	return is_rebalanced(request) ? bind_and_keep(request) : bind_and_place(request);
}

/*
 * The kernel kills where a charge would pass memory.max. So this does all of the bind but
 * the populating, with PMBIND_F_STRICT only to have the pages counted.
 */
static int bind_past_limit(struct request *request)
{
	__u64 *left = request->report.left;

	request->flags = (request->flags & ~PMBIND_F_POPULATE) | PMBIND_F_STRICT | PMBIND_F_DEFER;
	if (bind_as_asked(request) && !binding_stands(errno))
		return -1;

	left[PMBIND_LEFT_NO_ROOM] += left[PMBIND_LEFT_ABSENT];
	left[PMBIND_LEFT_ABSENT] = 0;
	return fail(ENOMEM, "populating %zu KiB would pass the cgroup's memory.max; raise that, or ask for less",
		    request->len / 1024);
}

static void debug_result(const struct request *request, int err)
{
	static const char *const reasons[] = {
		"no room", "absent", "not asked to move", "busy", "shared", "protected", "file", "hugetlb", "huge",
		"KSM", "special", "denied", "locked", "swap cache", "quota", "tagged",
	};

	for (unsigned int i = 0; i < request->nr_ids; i++)
		debug_print("id %lu: %lu pages placed", (unsigned long)request->ids[i], (unsigned long)request->placed[i]);
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (request->report.left[i])
			debug_print("%lu pages left behind: %s", (unsigned long)request->report.left[i], reasons[i]);
	debug_print("%s", err ? memid_last_error() : "bound");
}

int bind_request(struct request *request)
{
	bool is_steered = steer_suspend(request->addr, request->len);
	bool is_paused = rebalancer_pause(request);
	struct claim charge = {};
	int err;

	debug("bind %p+%zu, mode %s, flags %#x", request->addr, request->len, mode_name(request->mode), request->flags);
	if (!(request->flags & PMBIND_F_POPULATE) ||
	    cgroup_admits(&request->target, &charge, request->addr, request->len))
		err = bind_as_asked(request);
	else
		err = bind_past_limit(request);
	claim_close(&charge);
	if (is_paused)
		rebalancer_resume();
	if (is_steered)
		steer_resume();
	if (debug_is_on())
		debug_result(request, err);
	return err;
}
