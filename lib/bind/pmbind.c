// SPDX-License-Identifier: MIT
/* The public ways to bind, which check their arguments and make a request of them. */
#include <pthread.h>
#include <string.h>

#include "../base/error.h"
#include "../base/util.h"
#include "../ids/numbering.h"
#include "../ids/policy.h"
#include "bind.h"
#include "hold.h"
#include "request.h"

static int check_mode(unsigned int mode, size_t nr_ids)
{
	if (!mode_name(mode))
		return fail(EINVAL, "%d is not a PMBIND_* mode", (int)mode);
	if (mode == PMBIND_DEFAULT && nr_ids)
		return fail(EINVAL, "PMBIND_DEFAULT takes no ids");
	if (mode != PMBIND_DEFAULT && !nr_ids)
		return fail(EINVAL, "the list of ids is empty; PMBIND_DEFAULT drops a binding");
	if (nr_ids > PMBIND_MAX_IDS)
		return fail(E2BIG, "a list has at most %d ids, not %zu", PMBIND_MAX_IDS, nr_ids);
	return 0;
}

static int check_flags(unsigned int flags, unsigned int mode)
{
	unsigned int unknown = flags & ~(PLACING_FLAGS | PMBIND_F_KEEP | PMBIND_F_OOM_KILL);

	if (unknown)
		return fail(EINVAL, "%#x is not a PMBIND_F_* flag of pmbind()", unknown);
	if ((flags & PMBIND_F_OOM_KILL) && mode != PMBIND_BIND)
		return fail(EINVAL, "PMBIND_F_OOM_KILL needs the mode PMBIND_BIND");
	return 0;
}

/* What begin_call() leaves for end_call(). */
struct call {
	int cancel_state;
	int hold;
};

/* A thread that was cancelled on the way would leave the device, the rebalancer or threads behind. */
static int begin_call(struct request *request, struct call *call)
{
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &call->cancel_state);
	call->hold = hold_begin(&request->target);
	return call->hold < 0 ? -1 : 0;
}

static void end_call(struct request *request, const struct call *call)
{
	hold_end(&request->target, call->hold);
	pthread_setcancelstate(call->cancel_state, NULL);
}

/* Fills in everything but the target and the ids themselves. */
static int init_request(struct request *request, void *addr, size_t len, unsigned int mode,
			size_t nr_ids, unsigned int flags)
{
	size_t rounded = round_up(len, page_size());

	if (check_flags(flags, mode) || check_mode(mode, nr_ids))
		return -1;
	if ((uintptr_t)addr % page_size())
		return fail(EINVAL, "%p is not aligned to a page of %zu bytes", addr, page_size());
	if (rounded < len || (uintptr_t)addr + rounded < (uintptr_t)addr)
		return fail(EINVAL, "%zu bytes at %p run past the end of memory", len, addr);

	/* Clearing the lists to their ends would be a large part of a small bind. */
	memset(&request->addr, 0, offsetof(struct request, ids) - offsetof(struct request, addr));
	request->addr = addr;
	request->len = rounded;
	request->mode = mode;
	request->flags = mode == PMBIND_DEFAULT || mode == PMBIND_HOT ? flags & ~PMBIND_F_KEEP : flags;
	request->nr_ids = (unsigned int)nr_ids;
	for (size_t i = 0; i < nr_ids; i++) {
		request->sources[i] = SOURCE_WHOLE_NODE;
		request->placed[i] = 0;
	}
	return 0;
}

long pmbind(void *addr, unsigned long len, int mode, const unsigned long *physmemids,
	    unsigned long maxids, unsigned int flags)
{
	struct request request;
	struct call call;
	int err;

	if (init_request(&request, addr, len, (unsigned int)mode, maxids, flags))
		return -1;
	if (maxids && !physmemids)
		return fail(EFAULT, "the list of ids is NULL");

	for (size_t i = 0; i < maxids; i++)
		request.ids[i] = physmemids[i];
	err = begin_call(&request, &call) ?: bind_request(&request);
	end_call(&request, &call);
	return err;
}

/* Resume after a signal instead of failing with EINTR. It adds to the options in bind.h. */
#define BIND_RESUME	(1U << 2)

static unsigned int flags_of(const struct memid_policy *policy)
{
	bool kills = (policy->flags & MEMID_POLICY_OOM_KILL) && policy->mode == PMBIND_BIND;

	return (policy->flags & MEMID_POLICY_KEEP ? PMBIND_F_KEEP : 0) | (kills ? PMBIND_F_OOM_KILL : 0);
}

/* @origins is NULL, or gives the entry of the caller's list for each of the request's. */
static void fill_report(struct memid_report *report, const struct request *request,
			const uint8_t *origins)
{
	for (size_t i = 0; i < request->nr_ids; i++)
		report->placed[origins ? origins[i] : i] = request->placed[i];
	memcpy(report->left, request->report.left, sizeof(report->left));
	report->off_list = request->report.off_list;
}

static int run_policy(struct request *request, char *addr, size_t len, const struct memid_policy *policy,
		      unsigned int flags, struct memid_report *report, unsigned int options, const atomic_bool *stop)
{
	size_t head = (uintptr_t)addr % page_size();
	uint8_t origins[PMBIND_MAX_IDS];
	struct memid_policy renumbered;
	int err, is_old;

	if (len + head < len)
		return fail(EINVAL, "%zu bytes at %p run past the end of memory", len, addr);

	if (policy_check(policy))
		return -1;
	is_old = renumber_policy(&request->target, policy, &renumbered, origins);
	policy = is_old > 0 ? &renumbered : policy;
	if (is_old < 0 || init_request(request, (void *)((uintptr_t)addr - head), len ? len + head : 0,
				       policy->mode, policy->nr_ids, flags | flags_of(policy)))
		return -1;

	for (size_t i = 0; i < policy->nr_ids; i++)
		request->ids[i] = policy->ids[i];
	request->resumes = options & BIND_RESUME;
	request->stop = stop;
	request->leaves_no_trace = options & BIND_NO_TRACE;
	request->flags |= options & BIND_DEFER ? PMBIND_F_DEFER : 0;
	err = bind_request(request);

	if (report)
		fill_report(report, request, is_old ? origins : NULL);
	return err;
}

/* The open device keeps the module loaded, so the ids cannot be renumbered once they have been checked. */
static int bind_policy(char *addr, size_t len, const struct memid_policy *policy,
		       unsigned int flags, struct memid_report *report, unsigned int options, const atomic_bool *stop)
{
	static const struct memid_policy unbound;
	struct request request;
	struct call call;
	int err;

	if (report)
		*report = (struct memid_report){};
	err = begin_call(&request, &call) ?:
	      run_policy(&request, addr, len, policy ?: &unbound, flags, report, options, stop);
	end_call(&request, &call);
	return err;
}

/* memid_bind_report() with BIND_* @options. Like malloc(), it has no EINTR. */
int bind_for_allocator(void *addr, size_t len, const struct memid_policy *policy,
		       unsigned int flags, struct memid_report *report, unsigned int options)
{
	return bind_policy(addr, len, policy, flags, report, options | BIND_RESUME, NULL);
}

/* memid_bind() that goes on after a signal, and ends early once *@stop is set. Its result then means nothing. */
int bind_until(void *addr, size_t len, const struct memid_policy *policy, unsigned int flags,
	       const atomic_bool *stop)
{
	return bind_policy(addr, len, policy, flags, NULL, BIND_RESUME, stop);
}

int memid_bind_report(void *addr, size_t len, const struct memid_policy *policy,
		      unsigned int flags, struct memid_report *report)
{
	return bind_policy(addr, len, policy, flags, report, 0, NULL);
}

int memid_bind(void *addr, size_t len, const struct memid_policy *policy, unsigned int flags)
{
	return memid_bind_report(addr, len, policy, flags, NULL);
}
