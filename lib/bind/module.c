// SPDX-License-Identifier: MIT
/* The module's ioctls for a request, and their errors in words. */
#include <sys/ioctl.h>

#include "../base/error.h"
#include "../base/threads.h"
#include "request.h"

static int call(const struct request *request, unsigned long number, void *args)
{
	return ioctl(request->target.device, number, args);
}

static int explain_errno(const struct request *request)
{
	int code = errno;

	if ((code == ENOMEM || code == EIO) && result_of_counts(request))
		return -1;
	if (code == EFAULT && target_check_mapped(&request->target, request->addr, request->len))
		return -1;
	if (code == EOPNOTSUPP &&
	    check_whole_nodes(request, code, "faults cannot be kept to it; place or keep it"))
		return -1;
	/* Every other argument has been checked. */
	if (code == EINVAL)
		return fail_outside_cpuset();
	for (unsigned int i = 0; i < request->nr_ids && code == ENODEV; i++)
		if (node_of_id(request->ids[i]) < 0)
			return fail_no_id(request->ids[i]);

	if (code == EPERM && (request->flags & PMBIND_F_MOVE_ALL))
		return fail_no_privilege();
	if (code == ENOSPC)
		return fail(code, "a process can have at most %d bindings", PMBIND_MAX_BINDINGS);
	errno = code;
	return fail_system("cannot bind %zu bytes at %p", request->len, request->addr);
}

static struct pmbind_args args_for(const struct request *request, unsigned int flags)
{
	return (struct pmbind_args){
		.size = sizeof(struct pmbind_args),
		.mode = request->mode,
		.flags = flags & (request->mode == PMBIND_DEFAULT ? PMBIND_F_MOVE_ALL : ~PMBIND_F_OOM_KILL),
		.nr_ids = request->nr_ids,
		.addr = (uintptr_t)request->addr,
		.len = request->len,
		.ids = (uintptr_t)request->ids,
		.threads = thread_limit(),
		.nodes = (uintptr_t)request->nodes,
		.sources = (uintptr_t)request->sources,
	};
}

/* One bind ioctl, with the counts carried both ways. Returns 0 or -1, and sets only errno. */
static int call_with_counts(struct request *request, struct pmbind_args *args)
{
	int err;

	args->placed = (uintptr_t)request->placed;
	args->report = request->report;
	args->nr_full = request->nr_full;
	do
		err = call(request, MEMORYIDS_IOC_PMBIND, args);
	while (err && errno == EINTR && request->resumes && !is_stopped(request));

	request->report = args->report;
	request->nr_full = args->nr_full;
	request->ran_out |= args->ran_out;
	return err;
}

/* Records the binding, fills in the request's nodes and sources, and does what @flags ask. */
int module_bind(struct request *request, unsigned int flags)
{
	struct pmbind_args args = args_for(request, flags);

	return call_with_counts(request, &args) ? explain_errno(request) : 0;
}

/* Places a run of a range that is bound already, and adds to the counts. */
int module_place(struct request *request, char *addr, size_t len, unsigned int more_flags)
{
	struct pmbind_args args = args_for(request, (request->flags & PLACING_FLAGS) | more_flags);

	if (check_not_stopped(request))
		return -1;
	args.resume = (uintptr_t)addr;
	args.len = args.resume + len - args.addr;
	if (!call_with_counts(request, &args))
		return 0;

	/* These are results for the counts so far, and the caller works out the final one. */
	if ((errno == ENOMEM && pages_refused(request)) || errno == EIO)
		return 0;
	return explain_errno(request);
}

/* Marks the binding for the rebalancer, and leaves the counts alone. */
int module_keep(struct request *request)
{
	struct pmbind_args args = args_for(request, PMBIND_F_KEEP);

	return call(request, MEMORYIDS_IOC_PMBIND, &args) ? explain_errno(request) : 0;
}

/* Asks without changing anything, and fills in the request's nodes and sources. */
bool module_would_accept(struct request *request)
{
	struct pmbind_args args = args_for(request, request->flags);

	args.len = 0;
	return !call(request, MEMORYIDS_IOC_PMBIND, &args) &&
	       !target_check_mapped(&request->target, request->addr, request->len);
}

/* Describes the start of the request's range from @addr on. Returns the number of runs, or -1. */
ssize_t module_query_runs(const struct request *request, char *addr, struct memid_extent *runs, size_t max)
{
	struct memoryids_where_args args = {
		.size = sizeof(args),
		.flags = MEMORYIDS_WHERE_F_RUNS,
		.addr = (uintptr_t)addr,
		.len = (size_t)(request->addr + request->len - addr),
		.extents = (uintptr_t)runs,
		.max_extents = (uint32_t)max,
	};

	if (!call(request, MEMORYIDS_IOC_WHERE, &args))
		return args.nr_extents;
	if (errno == EINVAL)
		return fail(EOPNOTSUPP, OLD_MODULE);
	return explain_errno(request);
}

struct memoryids_room_args module_room(const struct request *request, unsigned int entry)
{
	return target_room(&request->target, request->ids[entry]);
}

void module_drain(const struct request *request, unsigned int entry)
{
	target_drain(&request->target, request->ids[entry]);
}
