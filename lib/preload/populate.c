// SPDX-License-Identifier: MIT
/* Gives pages to memory that the program has not touched yet, and may never touch. */
#include <sys/prctl.h>

#include "../base/lines.h"
#include "../os/cgroup.h"
#include "../vm/vm.h"
#include "preload.h"

/*
 * isolate() blocks signals while it is on its own stack, so leave it after this many bytes.
 * Smaller steps would harm the order, because each bind tries the full ids again.
 */
#define STEP		((size_t)1 << 30)

/* Measuring reads several files, so one result covers up to this many bytes. */
#define MAX_CREDIT	(32 * MIB)

/* @done is the bytes at the start of @span that are in place. */
struct job {
	const struct memid_policy *policy;
	struct span span;
	size_t done;
};

static unsigned int first_shared_entry(const struct memid_policy *policy)
{
	const struct memid_list *ids = settings.lists.ids;
	unsigned int i = 0;

	while (i < policy->nr_ids &&
	       ids->sources[memid_list_find(ids, policy->ids[i]) - ids->entries] != SOURCE_SHARED_NODE)
		i++;
	return i;
}

/*
 * khugepaged would gather the pages of a shared node's id anywhere on that node. Advice
 * against it would split the allocator's mappings, so from the first such page on, the
 * process gets no new huge pages. The ids before that one are filled first.
 */
static void run_job(void *context)
{
	static atomic_bool huge_pages_are_off;
	struct job *job = context;
	struct memid_policy head = *job->policy;

	head.nr_ids = first_shared_entry(job->policy);
	if (head.nr_ids < job->policy->nr_ids && !huge_pages_are_off) {
		head.mode = PMBIND_BIND;
		if (head.nr_ids && job->policy->mode != PMBIND_INTERLEAVE)
			job->done = vm_populate_foreign(job->span.addr, job->span.len, &head);
		if (job->done == job->span.len)
			return;
		next.prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L);
		huge_pages_are_off = true;
	}
	job->done += vm_populate_foreign(job->span.addr + job->done, job->span.len - job->done, job->policy);
}

/* Returns how many bytes at the start of @span are in place. */
size_t populate(const struct memid_policy *policy, struct span span)
{
	size_t done = 0;

	while (done < span.len && policy->nr_ids) {
		struct job job = { policy, { span.addr + done, min_size(span.len - done, STEP) }, 0 };

		isolate(run_job, &job);
		done += job.done;
		if (job.done < job.span.len)
			break;
	}
	return done;
}

static void measure_prefault_limit(void *bytes)
{
	uint64_t reserve = lines_number("/proc/meminfo", "MemTotal:", 0) / 8;
	uint64_t available = lines_number("/proc/meminfo", "MemAvailable:", 0);

	*(size_t *)bytes = min_size((available - min_size(available, reserve)) * 1024, cgroup_headroom(&own_target)) / 2;
}

/*
 * Whether @len bytes may be populated though they may never be used. The limit is half of what
 * the machine has available beyond an eighth of its size, and half of what the cgroup has.
 */
bool can_prefault(size_t len)
{
	/* Racing threads may spend the same credit twice. The halved limit allows for that. */
	static atomic_size_t credit;
	size_t left = credit;

	if (len > left)
		isolate(measure_prefault_limit, &left);
	if (len > left)
		return false;
	credit = min_size(left - len, MAX_CREDIT);
	return true;
}
