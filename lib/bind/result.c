// SPDX-License-Identifier: MIT
/* What a bind returns, and its errors in words. */
#include <inttypes.h>

#include "../base/error.h"
#include "request.h"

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

int check_not_stopped(const struct request *request)
{
	return is_stopped(request) ? fail(EINTR, "the bind was stopped, and placement is partial") : 0;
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

/* Turns the counts into the result, by the same rule as the module. */
int result_of_counts(const struct request *request)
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
