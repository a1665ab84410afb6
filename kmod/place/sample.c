// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out which pages of a target are accessed within a window of time. The module keeps
 * nothing between calls: which pages to probe, and what the answers mean, is up to the caller.
 */
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "../include/accessed.h"
#include "../mm/probe.h"
#include "sample.h"

/* A timer cannot end a shorter window on time. */
#define MAX_SPIN_NS	(200 * NSEC_PER_USEC)

/**
 * struct sample - the state of one call
 * @mm: the address space
 * @probes: a copy of the caller's
 * @nr_probes: how many
 * @results: a byte for each page of each, or NULL if nothing is read
 */
struct sample {
	struct mm_struct *mm;
	struct memid_probe *probes;
	u32 nr_probes;
	u8 *results;
};

/* Returns how many pages the probes name. */
static long memid_sample_check_probes(struct sample *sample)
{
	struct memid_probe *probe;
	u64 total = 0;

	for (probe = sample->probes; probe < sample->probes + sample->nr_probes; probe++) {
		probe->addr = untagged_addr(probe->addr);
		if (!PAGE_ALIGNED(probe->addr) || !probe->nr || !probe->stride ||
		    (u64)(probe->nr - 1) * probe->stride >= PTRS_PER_PTE - pte_index(probe->addr))
			return -EINVAL;
		total += probe->nr;
	}
	return total > MEMORYIDS_MAX_PROBED_PAGES ? -E2BIG : total;
}

/* Goes on from probe *@next until someone else wants mmap_lock or the CPU. */
static u8 *memid_sample_walk_some(const struct sample *sample, unsigned int action, u32 *next,
				  u8 *results)
{
	struct vm_area_struct *vma = NULL;

	do {
		const struct memid_probe *probe = &sample->probes[(*next)++];

		if (!vma || probe->addr < vma->vm_start || probe->addr >= vma->vm_end)
			vma = vma_lookup(sample->mm, probe->addr);
		if (vma)
			memid_probe_pages(vma, probe, action, results);
		if (results)
			results += probe->nr;
	} while (*next < sample->nr_probes && !mmap_lock_is_contended(sample->mm) &&
		 !need_resched());
	return results;
}

static int memid_sample_walk(const struct sample *sample, unsigned int action)
{
	u8 *results = sample->results;
	u32 next = 0;

	for (;;) {
		if (mmap_read_lock_killable(sample->mm))
			return -EINTR;
		results = memid_sample_walk_some(sample, action, &next, results);
		mmap_read_unlock(sample->mm);
		if (next == sample->nr_probes)
			return 0;
		cond_resched();
	}
}

/* Spinning would keep a thread of the target from running, and its pages would look idle. */
static void memid_sample_wait(u32 window)
{
	ktime_t end = ktime_add_ns(ktime_get(), window);

	while (window <= MAX_SPIN_NS && single_task_running()) {
		if (!ktime_before(ktime_get(), end))
			return;
		cpu_relax();
	}
	set_current_state(TASK_KILLABLE);
	schedule_hrtimeout(&end, HRTIMER_MODE_ABS);
}

static int memid_sample_run(const struct sample *sample, struct memoryids_sample_args *args)
{
	u64 start = ktime_get_ns(), cleared, waited;
	int err = 0;

	if (args->flags & MEMORYIDS_SAMPLE_F_CLEAR)
		err = memid_sample_walk(sample, MEMORYIDS_SAMPLE_F_CLEAR);
	cleared = ktime_get_ns();
	if (args->flags & MEMORYIDS_SAMPLE_F_CLEAR)
		memid_flush_tlb(sample->mm);
	if (!err && args->window)
		memid_sample_wait(args->window);

	waited = ktime_get_ns();
	if (!err && sample->results)
		err = memid_sample_walk(sample, args->flags & ~MEMORYIDS_SAMPLE_F_CLEAR);
	args->elapsed = (waited + ktime_get_ns() - start - cleared) / 2;
	return err;
}

static int memid_sample_probes(struct sample *sample, struct memoryids_sample_args *args)
{
	long nr_pages = memid_sample_check_probes(sample);
	int err;

	if (nr_pages < 0)
		return nr_pages;
	if (args->flags & MEMORYIDS_SAMPLE_F_READ) {
		sample->results = kvzalloc(nr_pages, GFP_KERNEL_ACCOUNT);
		if (!sample->results)
			return -ENOMEM;
	}

	err = memid_sample_run(sample, args);
	if (!err && sample->results &&
	    copy_to_user(u64_to_user_ptr(args->results), sample->results, nr_pages))
		err = -EFAULT;
	kvfree(sample->results);
	return err;
}

/* Carries out @args, of which all but the probes themselves has been checked. */
int memid_sample(const struct memid_target *target, struct memoryids_sample_args *args)
{
	struct sample sample = { .mm = target->mm, .nr_probes = args->nr_probes };
	size_t size = array_size(args->nr_probes, sizeof(*sample.probes));
	int err = -EFAULT;

	sample.probes = kvmalloc(size, GFP_KERNEL_ACCOUNT);
	if (!sample.probes)
		return -ENOMEM;
	if (!copy_from_user(sample.probes, u64_to_user_ptr(args->probes), size))
		err = memid_sample_probes(&sample, args);
	kvfree(sample.probes);
	return err;
}
