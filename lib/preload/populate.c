// SPDX-License-Identifier: MIT
/* Gives pages to memory that the program has not touched yet, and may never touch. */
#include <sys/prctl.h>

#include "../base/lines.h"
#include "../bind/bind.h"
#include "../os/cgroup.h"
#include "preload.h"

/* Each bind tries the full ids again, so few keep the order best. But signals wait for one. */
#define STEP		((size_t)1 << 30)

/* Looking takes several files, so do it only after so many bytes. */
#define LOOK_EVERY	(32 * MIB)

/* @done is the bytes that have got a page, of those that could have one. */
struct job {
	const struct memid_policy *policy;
	struct span span;
	size_t done;
};

static size_t place(const struct memid_policy *policy, char *addr, size_t len)
{
	struct memid_report report;
	size_t pages = 0;

	/* A program that is out of descriptors is not out of memory. */
	if (place_without_trace(addr, len, policy, &report) && (errno == EMFILE || errno == ENFILE))
		return len;
	for (size_t i = 0; i < policy->nr_ids; i++)
		pages += report.placed[i];

	/* What is resident and cannot move is no reason to refuse a block. */
	if (policy->mode != PMBIND_BIND)
		pages += report.left[PMBIND_LEFT_NO_ROOM];
	pages += report.left[PMBIND_LEFT_SHARED] + report.left[PMBIND_LEFT_BUSY] + report.left[PMBIND_LEFT_HUGE];
	return min_size(pages * page_size(), len);
}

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
			job->done = place(&head, job->span.addr, job->span.len);
		if (job->done == job->span.len)
			return;
		next.prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L);
		huge_pages_are_off = true;
	}
	job->done += place(job->policy, job->span.addr + job->done, job->span.len - job->done);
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

static void measure_spare(void *bytes)
{
	uint64_t reserve = lines_figure("/proc/meminfo", "MemTotal:", 0) / 8;
	uint64_t available = lines_figure("/proc/meminfo", "MemAvailable:", 0);

	*(size_t *)bytes = min_size((available - min_size(available, reserve)) * 1024, cgroup_headroom(&own_target)) / 2;
}

/*
 * Whether memory can be spared for pages that may never be used: half of what the machine
 * has available beyond an eighth of its size, and half of what the cgroup has.
 */
bool can_spare(size_t len)
{
	/* Threads that race here may each spend the same credit, which the margin covers. */
	static atomic_size_t credit;
	size_t left = credit;

	if (len > left)
		isolate(measure_spare, &left);
	if (len > left)
		return false;
	credit = min_size(left - len, LOOK_EVERY);
	return true;
}
