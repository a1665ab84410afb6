// SPDX-License-Identifier: MIT
/* A request's way through the module: the ioctl, its resumptions, and its errors in words. */
#include <inttypes.h>
#include <sys/ioctl.h>

#include "error.h"
#include "locate.h"
#include "request.h"
#include "threads.h"
#include "util.h"

/* Puts the errno of the ioctl into words. */
static int explain(const struct request *request)
{
	int code = errno;

	if ((code == ENOMEM || code == EIO) && verdict(request))
		return -1;
	if (code == EFAULT && check_mapped(request->addr, request->len))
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

/* One ioctl, with the counts carried both ways. Returns 0 or -1, and sets only errno. */
int call_module(struct request *request, int fd, struct pmbind_args *args)
{
	int err;

	args->report = request->report;
	args->nr_full = request->nr_full;
	do
		err = ioctl(fd, MEMORYIDS_IOC_PMBIND, args);
	while (err && errno == EINTR && request->resumes);

	request->report = args->report;
	request->nr_full = args->nr_full;
	request->ran_out |= args->ran_out;
	return err;
}

static struct pmbind_args args_for(struct request *request, unsigned int flags)
{
	return (struct pmbind_args){
		.size = sizeof(struct pmbind_args),
		.mode = request->mode,
		.flags = flags & (request->mode == PMBIND_DEFAULT ? PMBIND_F_MOVE_ALL : ~PMBIND_F_OOM_KILL),
		.nr_ids = request->nr_ids,
		.addr = (uintptr_t)request->addr,
		.len = request->len,
		.ids = (uintptr_t)request->ids,
		.placed = (uintptr_t)request->placed,
		.threads = thread_limit(),
		.nodes = (uintptr_t)request->nodes,
		.sources = (uintptr_t)request->sources,
	};
}

/* Asks without changing anything, and fills in the request's nodes and sources. */
bool is_acceptable(struct request *request, int fd)
{
	struct pmbind_args args = args_for(request, request->flags);

	args.len = 0;
	return !ioctl(fd, MEMORYIDS_IOC_PMBIND, &args) && !check_mapped(request->addr, request->len);
}

/* A range that is being placed would have the keeper split its huge pages, and take its room. */
static bool is_kept_later(const struct request *request)
{
	return (request->flags & PMBIND_F_KEEP) &&
	       (request->flags & (MOVING_FLAGS | PMBIND_F_POPULATE));
}

/* Fills in the request's nodes and sources too. Without @syscalls, nothing is yielded. */
int bind_by_module(struct request *request, int fd, bool syscalls)
{
	unsigned int flags = request->flags & ~(is_kept_later(request) ? PMBIND_F_KEEP : 0);
	struct pmbind_args args;
	uint64_t tried = 0;

	if (syscalls && (flags & PMBIND_F_POPULATE) && request->len >= huge_page_size() &&
	    huge_pages_are_always_on())
		flags |= PMBIND_F_THP_ALWAYS;
	args = args_for(request, flags | (syscalls ? PMBIND_F_YIELD : 0));

	while (call_module(request, fd, &args)) {
		if (errno != EAGAIN)
			return explain(request);

		/* Asked only now, because most binds never get here. */
		if (!tried && !can_move_pages())
			args.flags &= ~PMBIND_F_YIELD;
		else if (take_yield(request, fd, &args, &tried))
			return -1;
	}
	return 0;
}

/* Follows bind_by_module() and everything else that places pages. */
int hand_to_keeper(struct request *request, int fd)
{
	struct pmbind_args args;

	if (!is_kept_later(request))
		return 0;

	args = args_for(request, PMBIND_F_KEEP);
	args.placed = 0;
	return ioctl(fd, MEMORYIDS_IOC_PMBIND, &args) ? explain(request) : 0;
}
