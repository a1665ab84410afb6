// SPDX-License-Identifier: MIT
/*
 * Carries out a request: through the module if it can be had, by system calls
 * for the rest, and then the node policy. That comes last because setting it
 * splits mappings, and with them the huge pages at the edges of the range.
 */
#include <inttypes.h>
#include <numaif.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "cgroup.h"
#include "device.h"
#include "error.h"
#include "ids.h"
#include "keeper.h"
#include "locate.h"
#include "maps.h"
#include "mempolicy.h"
#include "sysfs.h"
#include "util.h"

#define UNTOLD (-2)

int fail_no_id(uint64_t id)
{
	return fail(ENODEV, "no id %" PRIu64 " on this machine; memid-ls lists the ids", id);
}

int fail_outside_cpuset(void)
{
	return fail(EINVAL, "the cpuset allows none of the listed ids; see cpuset.mems");
}

int fail_no_privilege(void)
{
	return fail(EPERM, "PMBIND_F_MOVE_ALL needs CAP_SYS_NICE; PMBIND_F_MOVE does not");
}

/* Fails with @code, and says @why, if a listed id is not a whole node. */
int check_whole_nodes(const struct request *request, int code, const char *why)
{
	for (unsigned int i = 0; i < request->nr_ids; i++) {
		if (request->sources[i] == SOURCE_DEVICE)
			return fail(code, "id %" PRIu64 " is on a device, and %s", request->ids[i],
				    why);
		if (request->sources[i] == SOURCE_SHARED_NODE && request->nodes[i] >= 0)
			return fail(code, "id %" PRIu64 " shares node %d with other memory, and %s",
				    request->ids[i], request->nodes[i], why);
	}
	return 0;
}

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
		if (request->nodes[i] >= 0 || request->sources[i] == SOURCE_DEVICE)
			return true;
	return !request->nr_ids;
}

/* What the module would say, where its device cannot be had. */
static int find_nodes(struct request *request)
{
	bool module = memid_has_module();

	for (unsigned int i = 0; i < request->nr_ids; i++) {
		uint64_t id = request->ids[i];

		request->nodes[i] = module ? node_of_id(id) : node_if_it_has_memory(id);
		if (request->nodes[i] < 0)
			return fail_no_id(id);

		if (module)
			request->sources[i] = source_of_id(id);
		if (request->sources[i] == SOURCE_DEVICE)
			request->nodes[i] = -1;
	}

	drop_nodes_outside_cpuset(request);
	if (!has_usable_id(request))
		return fail_outside_cpuset();

	return check_whole_nodes(request, EACCES, "that " DEVICE_ADVICE);
}

/* Turns the counts into the result, as the module does. */
int verdict(const struct request *request)
{
	uint64_t no_room = pages_refused(request);
	uint64_t kib = page_size() / 1024;

	if (request->mode == PMBIND_BIND && request->report.left[PMBIND_LEFT_QUOTA])
		return fail(ENOMEM, "%" PRIu64 " KiB are past this user's quota for a listed %s",
			    no_room * kib, "device; root can raise the id's quota in sysfs");
	if (request->mode == PMBIND_BIND && no_room)
		return fail(ENOMEM, "the listed ids are full, with %" PRIu64 " of %zu KiB %s",
			    no_room * kib, request->len / 1024,
			    "unplaced; list more ids, or use preferred");
	if ((request->flags & PMBIND_F_STRICT) && request->report.off_list)
		return fail(EIO, "%" PRIu64 " KiB lie off the list; memid_bind_report() tells why",
			    (uint64_t)request->report.off_list * kib);
	return 0;
}

static int bind_by_syscalls(struct request *request, bool syscalls)
{
	if (find_nodes(request))
		return -1;
	if (keeper_may_keep(request->addr, request->len))
		return fail(EACCES, "binding a kept range anew " DEVICE_ADVICE);
	if ((request->flags & PMBIND_F_MOVE_ALL) &&
	    move_pages(0, 0, NULL, NULL, NULL, MPOL_MF_MOVE_ALL))
		return fail_no_privilege();
	if (check_mapped(request->addr, request->len))
		return -1;
	if (request->mode == PMBIND_DEFAULT || !(request->flags & PLACING_FLAGS))
		return 0;

	if (syscalls && can_move_pages())
		return place_by_syscalls(request, request->addr, request->len) ?: verdict(request);

	if (request->mode == PMBIND_BIND || (request->flags & PMBIND_F_STRICT))
		return fail(EPERM, "cannot vouch for a placement where move_pages(2) is denied");
	request->report.left[PMBIND_LEFT_DENIED] = request->len / page_size();
	return 0;
}

/* Any failure but a lack of memory or a hole leaves pages absent, for the caller to count. */
int populate_pages(char *addr, size_t len, int advice)
{
	if (!madvise(addr, len, advice) || errno != ENOMEM)
		return 0;
	return check_mapped(addr, len) ?: fail(ENOMEM, "no memory to populate %zu bytes at %p", len, addr);
}

static int populate_anywhere(const struct mapping *mapping, void *context)
{
	(void)context;
	return mapping->populate ? populate_pages(mapping->addr, mapping->len, mapping->populate) : 0;
}

static int bind_with_device(struct request *request, int fd)
{
	bool node_policy = can_set_node_policy(), syscalls;
	int err, code;

	if (!node_policy && request->mode == PMBIND_BIND)
		return fail_system("bind needs mbind(2), and preferred does not");

	allow_huge_pages(request, fd);

	/* The module fills these in, unless it fails before it has looked at the list. */
	request->nodes[0] = UNTOLD;
	syscalls = node_policy && (request->flags & PLACING_FLAGS);
	err = fd == NO_DEVICE ? bind_by_syscalls(request, syscalls) :
				bind_by_module(request, fd, syscalls);
	code = errno;
	if (err && (!binding_stands(code) || (request->nr_ids && request->nodes[0] == UNTOLD)))
		return -1;

	if (!err && syscalls && (request->flags & MOVING_FLAGS))
		exchange_blocks(request);
	forbid_harmful_huge_pages(request, fd);
	if ((node_policy && request->len && set_node_policy(request)) || hand_to_keeper(request, fd))
		return -1;
	errno = code;

	if (!err && (request->flags & PMBIND_F_POPULATE) &&
	    (request->mode == PMBIND_DEFAULT || request->report.left[PMBIND_LEFT_DENIED]))
		return visit_mappings(request->addr, request->len, populate_anywhere, NULL);
	return err;
}

/* The keeper comes first, so that a failure to start it changes nothing. */
static int bind_and_keep(struct request *request, int fd)
{
	int err;

	if (fd == NO_DEVICE && memid_has_module())
		return fail(EACCES, "PMBIND_F_KEEP " DEVICE_ADVICE);
	if (fd == NO_DEVICE)
		return fail(EOPNOTSUPP, "PMBIND_F_KEEP needs the module; repeat PMBIND_F_MOVE");
	if (keeper_hold(fd, request->addr, request->len))
		return -1;

	err = bind_with_device(request, fd);
	keeper_release();
	return err;
}

static int bind_as_asked(struct request *request, int fd)
{
	return request->flags & PMBIND_F_KEEP ? bind_and_keep(request, fd) : bind_with_device(request, fd);
}

/*
 * The kernel kills where a charge would pass memory.max. So this does all of the bind but
 * the populating, with PMBIND_F_STRICT only to have the pages counted.
 */
static int bind_past_limit(struct request *request, int fd)
{
	__u64 *left = request->report.left;

	request->flags = (request->flags & ~PMBIND_F_POPULATE) | PMBIND_F_STRICT | PMBIND_F_DEFER;
	if (bind_as_asked(request, fd) && !binding_stands(errno))
		return -1;

	left[PMBIND_LEFT_NO_ROOM] += left[PMBIND_LEFT_ABSENT];
	left[PMBIND_LEFT_ABSENT] = 0;
	return fail(ENOMEM, "populating %zu KiB would pass the cgroup's memory.max", request->len / 1024);
}

/* A thread that was cancelled on the way would leave the device, the keeper or threads behind. */
int bind_request(struct request *request)
{
	struct claim charge = {};
	int fd, err, cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	err = device_open(&fd);
	if (!err) {
		if (!(request->flags & PMBIND_F_POPULATE) || cgroup_admits(&charge, request->addr, request->len))
			err = bind_as_asked(request, fd);
		else
			err = bind_past_limit(request, fd);
		claim_close(&charge);
		device_close(fd);
	}
	pthread_setcancelstate(cancel_state, NULL);
	return err;
}
