// SPDX-License-Identifier: GPL-2.0
/*
 * The order rule within one batch: lower addresses first, each page to the first
 * listed id that has room, and no page touched that is already in the best place.
 *
 * order.c defines the ranks. A page at the last rank is off the list, and
 * only an absent page under a mode other than PMBIND_BIND is sent there.
 */
#include <linux/delay.h>
#include <linux/sched/signal.h>

#include "../binding/binding.h"
#include "../include/memoryids_trace.h"
#include "../source/node.h"
#include "../source/source.h"
#include "batch.h"

/* A page that fails to migrate this often is reported busy. The later attempts sleep first. */
#define ATTEMPTS	8
#define QUICK_ATTEMPTS	3
#define PAUSE_US	200

/* Where each array of a placement starts, in multiples of its longest batch. */
enum {
	ARRAY_PFNS,
	ARRAY_RESERVE,
	ARRAY_SRC,
	ARRAY_DST = ARRAY_SRC + MEMID_RUN_ENTRIES,
	ARRAYS_END = ARRAY_DST + MEMID_RUN_ENTRIES,
};

/*
 * Returns NULL if there is no memory. The arrays are no longer than the range needs, because
 * init_on_alloc would spend a large part of a small bind on clearing whole ones.
 */
struct memid_placement *memid_placement_new(struct memid_request *request)
{
	unsigned long nr = min((request->end - request->start) >> PAGE_SHIFT, MEMID_BATCH_PAGES);
	struct memid_placement *p;

	p = kvmalloc(struct_size(p, arrays, ARRAYS_END * nr), GFP_KERNEL_ACCOUNT);
	if (!p)
		return NULL;

	memset(p, 0, offsetof(struct memid_placement, limits));
	p->request = request;
	p->reserve = (struct memid_reserve){ .pages = (void *)&p->arrays[ARRAY_RESERVE * nr] };
	p->run = (struct memid_run){
		.src = &p->arrays[ARRAY_SRC * nr],
		.dst = &p->arrays[ARRAY_DST * nr],
	};
	memid_scan_open(&p->scan, request->target->mm, &p->arrays[ARRAY_PFNS * nr],
			request->nowait);
	memid_order_init(&p->order, request->target, request->policy, request->nr_full);
	p->order.over_quota = request->report.left[PMBIND_LEFT_QUOTA];
	return p;
}

void memid_placement_free(struct memid_placement *p)
{
	memid_scan_close(&p->scan);
	kvfree(p);
}

static bool memid_batch_is_absent(const struct memid_placement *p, unsigned int i)
{
	unsigned long pfn = memid_scan_pfn(&p->scan, i);

	return pfn == MEMID_PFN_ABSENT || pfn == MEMID_PFN_ZERO || pfn == MEMID_PFN_SWAPPED;
}

static unsigned int memid_batch_rank(struct memid_placement *p, unsigned int i)
{
	unsigned long pfn = memid_scan_pfn(&p->scan, i);

	return memid_order_rank(&p->order, memid_of_pfn(pfn, &p->scan.span));
}

static unsigned int memid_batch_first_open(const struct memid_placement *p)
{
	return memid_order_first_open(&p->order);
}

/* The MEMID_MOVE_* flags for a page that must get below @limit. */
static unsigned int memid_batch_move_flags(const struct memid_placement *p, unsigned int limit)
{
	return (memid_asked(p, PMBIND_F_MOVE_ALL) ? MEMID_MOVE_SHARED : 0) |
	       (p->request->nowait ? MEMID_MOVE_NOWAIT : 0) |
	       (memid_order_reaches_device(&p->order, limit) ? MEMID_MOVE_TO_DEVICE : 0);
}

static pid_t memid_batch_pid(const struct memid_placement *p)
{
	return task_tgid_nr(p->request->target->task);
}

/*
 * Counts @nr pages from the @i-th on as skipped. A worker does not trace them, because the
 * calling thread tries them again.
 */
static void memid_batch_count_left(struct memid_placement *p, unsigned int i, unsigned int nr,
				   int reason, bool off_list)
{
	if (!p->request->nowait)
		trace_memid_skip(memid_batch_pid(p), memid_scan_address(&p->scan, i), nr, reason);
	p->request->report.left[reason] += nr;
	p->request->report.off_list += off_list ? nr : 0;
}

/* Counts @nr pages as ending up at @rank. If that is off the list, they are skipped for @reason. */
static void memid_batch_count_at(struct memid_placement *p, unsigned int i, unsigned int nr,
				 unsigned int rank, int reason)
{
	if (rank == p->order.fallback)
		memid_batch_count_left(p, i, nr, reason, true);
	else
		p->request->placed[p->order.entries[rank]] += nr;
}

static void memid_batch_skip(struct memid_placement *p, unsigned int i, int reason, bool off_list)
{
	memid_batch_count_left(p, i, 1, reason, off_list);
	__clear_bit(i, p->pending);
}

/* Counts @nr resident pages at @rank, and returns true, if there is no better place for them. */
static bool memid_batch_count_in_place(struct memid_placement *p, unsigned int i, unsigned int nr,
				       unsigned int rank, bool may_move)
{
	if (!rank || !may_move)
		memid_batch_count_at(p, i, nr, rank, PMBIND_LEFT_UNMOVED);
	else if (memid_batch_first_open(p) >= rank)
		memid_batch_count_at(p, i, nr, rank, memid_order_refusal(&p->order));
	else
		return false;
	return true;
}

/* Whether the batch is in a huge page that lies wholly in the range. */
static bool memid_batch_is_huge(const struct memid_placement *p)
{
	return p->scan.huge &&
	       memid_scan_in_whole_pmd(&p->scan, p->request->start, p->request->end);
}

/* Counts, a run at a time, the pages that need nothing, and makes the others pending. */
static void memid_batch_count_settled(struct memid_placement *p)
{
	unsigned int i, nr;
	struct memid *id;

	for (i = 0; i < p->scan.nr; i += nr) {
		nr = memid_scan_run(&p->scan, i, &id);
		if (memid_batch_is_absent(p, i) && !memid_asked(p, PMBIND_F_POPULATE))
			memid_batch_count_left(p, i, nr, PMBIND_LEFT_ABSENT, false);
		else if (memid_batch_is_absent(p, i) ||
			 !memid_batch_count_in_place(p, i, nr, memid_order_rank(&p->order, id),
						     memid_asked(p, PMBIND_F_MOVE)))
			bitmap_set(p->pending, i, nr);
	}
}

/* A failure shows in the next scan, so the result is of no interest. */
static void memid_batch_fault_in(struct memid_placement *p, unsigned int i, unsigned int flags)
{
	if (!fatal_signal_pending(current))
		fixup_user_fault(p->scan.mm, memid_scan_address(&p->scan, i), flags, NULL);
}

/*
 * Both triage functions return the rank that the page must get below, or 0 if it is not to
 * migrate in this attempt.
 */
static unsigned int memid_batch_triage_absent(struct memid_placement *p, unsigned int i,
					      bool give_up)
{
	bool strict = p->request->policy->mode == PMBIND_BIND;
	unsigned int limit = p->order.fallback + !strict;
	bool has_room = memid_batch_first_open(p) < limit;
	int reason = memid_vma_skip_reason(p->scan.vma);
	bool swapped, write;

	if (!memid_asked(p, PMBIND_F_POPULATE))
		reason = PMBIND_LEFT_ABSENT;
	else if (reason == MEMID_MOVABLE && !memid_vma_populatable(p->scan.vma))
		reason = PMBIND_LEFT_PROTECTED;
	else if (reason == MEMID_MOVABLE && strict && !has_room)
		reason = memid_order_refusal(&p->order);
	else if (reason == MEMID_MOVABLE && give_up)
		reason = PMBIND_LEFT_BUSY;

	if (reason != MEMID_MOVABLE) {
		memid_batch_skip(p, i, reason, false);
		return 0;
	}

	__set_bit(i, p->populating);

	swapped = memid_scan_pfn(&p->scan, i) == MEMID_PFN_SWAPPED;
	if (!swapped && has_room)
		return limit;

	/*
	 * A swapped page must be faulted in before it can migrate, and the next attempt sees
	 * it as resident. If no id has room, an ordinary fault places the page. A write fault
	 * also takes it out of the swap cache, where it may be unable to migrate to a device.
	 */
	write = !swapped || memid_order_reaches_device(&p->order, limit);
	memid_batch_fault_in(p, i, write ? FAULT_FLAG_WRITE : 0);
	return 0;
}

static unsigned int memid_batch_triage_resident(struct memid_placement *p, unsigned int i,
						bool give_up)
{
	unsigned int rank = memid_batch_rank(p, i), failed = give_up ? MEMID_MOVE_FAILED : 0;
	int reason;

	if (memid_batch_count_in_place(p, i, 1, rank,
				       memid_asked(p, PMBIND_F_MOVE) ||
				       test_bit(i, p->populating))) {
		__clear_bit(i, p->pending);
		return 0;
	}

	reason = memid_vma_skip_reason(p->scan.vma);
	if (reason == MEMID_MOVABLE)
		reason = memid_page_skip_reason(&p->scan, i,
						memid_batch_move_flags(p, rank) | failed);
	if (reason == MEMID_MOVABLE && memid_asked(p, PMBIND_F_NO_SPLIT) && memid_batch_is_huge(p))
		reason = PMBIND_LEFT_HUGE;

	if (reason == MEMID_MOVABLE && !give_up)
		return rank;
	if (reason == MEMID_MOVABLE)
		reason = PMBIND_LEFT_BUSY;
	if (reason != PMBIND_LEFT_BUSY || give_up)
		memid_batch_skip(p, i, reason, rank == p->order.fallback);
	return 0;
}

/*
 * Migrates the @nr pages from @first on to pages of the reserve. Those were allocated
 * first, so that nothing is reclaimed while the old ones are unmapped, and no huge page
 * is split in vain. What is not used goes back to the reserve.
 */
static void memid_batch_move_run(struct memid_placement *p, unsigned int first, unsigned int nr)
{
	bool populate = memid_asked(p, PMBIND_F_POPULATE) && memid_vma_populatable(p->scan.vma);
	struct memid_reserve *reserve = &p->reserve;
	unsigned int i, moved = 0;

	reserve->nr -= nr;
	p->run.pages = reserve->pages + reserve->nr;
	memid_migrate(&p->run, p->scan.vma, memid_scan_address(&p->scan, first), nr, populate);

	for (i = 0; i < nr; i++) {
		if (p->run.pages[i])
			reserve->pages[reserve->nr++] = p->run.pages[i];
		if (memid_migrated(&p->run, i)) {
			__clear_bit(first + i, p->pending);
			moved++;
		} else if (test_bit(i, p->run.poisoned)) {
			/* A retry would only take another machine check. */
			memid_batch_skip(p, first + i, PMBIND_LEFT_BUSY,
					 memid_batch_rank(p, first + i) == p->order.fallback);
		}
	}
	p->request->moved += moved;
	if (moved)
		memid_batch_count_at(p, first, moved, reserve->rank,
				     memid_order_refusal(&p->order));
}

/*
 * Migrates to @rank the pages from @i on that would gain by it. Returns the first page for
 * which the reserve had nothing, or the end of the batch.
 */
static unsigned int memid_batch_move_to_rank(struct memid_placement *p, unsigned int i,
					     unsigned int rank)
{
	while (i < p->scan.nr && (p->reserve.nr || rank >= p->limits[i])) {
		unsigned int nr = 0;

		while (nr < p->reserve.nr && i + nr < p->scan.nr && rank < p->limits[i + nr])
			nr++;
		if (nr)
			memid_batch_move_run(p, i, nr);
		i += nr ?: 1;
	}
	return i;
}

static void memid_batch_spill(struct memid_placement *p, unsigned int i, unsigned int rank)
{
	const struct memid *id = memid_order_id(&p->order, rank);

	if (!p->request->nowait)
		trace_memid_spill(memid_batch_pid(p), memid_scan_address(&p->scan, i),
				  id ? id->number : -1);
	memid_order_close(&p->order, rank);
	p->request->ran_out = true;
}

/* Tries each page that has a limit once. Returns false if the reserve must be filled first. */
static bool memid_batch_move_pending(struct memid_placement *p)
{
	unsigned int i, first = 0;

	while (first < p->scan.nr) {
		unsigned int rank = memid_batch_first_open(p), wanted = 0;

		for (i = first; i < p->scan.nr; i++)
			wanted += rank < p->limits[i];
		if (!wanted)
			break;
		if (!memid_reserve_fill_nowait(&p->reserve, p->request->target, &p->order, rank,
					       wanted))
			return false;

		first = memid_batch_move_to_rank(p, first, rank);
		if (first < p->scan.nr)
			memid_batch_spill(p, first, rank);
	}
	return true;
}

/* While mmap_lock is held, nothing is mapped, and no node policy or kept binding changes. */
static bool memid_batch_is_as_expected(const struct memid_placement *p)
{
	unsigned long end = memid_scan_address(&p->scan, p->scan.nr);
	const struct memid_request *request = p->request;
	struct memid_policy *policy;
	bool is_bound;

	if (memid_asked(p, PMBIND_F_WHILE_UNBOUND))
		return !p->scan.vma->vm_policy;
	if (!memid_asked(p, PMBIND_F_WHILE_KEPT))
		return true;
	policy = memid_binding_policy(request->target, p->scan.start, end);
	if (!policy)
		return false;
	is_bound = policy->keep || policy->mode == PMBIND_HOT;
	if (policy->mode == PMBIND_BIND)
		is_bound &= memid_policy_entry(policy, request->policy->ids[0]) < policy->nr_ids;
	memid_policy_put(policy);
	return is_bound;
}

/* Why no device can take a page of the batch, or 0. */
static u8 memid_batch_no_devices(const struct memid_placement *p)
{
	if (p->scan.vma->vm_flags & VM_LOCKED)
		return PMBIND_LEFT_LOCKED;
	return p->scan.vma->vm_flags & VM_MTE ? PMBIND_LEFT_TAGGED : 0;
}

/* Takes mmap_lock and scans the batch at @addr. A failure leaves it unlocked. */
int memid_batch_begin(struct memid_placement *p, unsigned long addr, unsigned long end)
{
	int err = memid_scan_lock(&p->scan, addr);

	if (err)
		return err;
	err = memid_scan_batch(&p->scan, addr, end);

	if (!err && !memid_batch_is_as_expected(p))
		err = -ESTALE;

	if (err)
		memid_scan_unlock(&p->scan);
	else
		memid_order_for_batch(&p->order, addr, memid_batch_no_devices(p));
	return err;
}

/*
 * Locks and scans the batch again. If its VMA was split while mmap_lock was released, the
 * parts are done one after another, each with attempts of its own.
 */
static int memid_batch_resume(struct memid_placement *p, unsigned long end, unsigned int *attempt)
{
	unsigned int done = find_first_bit(p->pending, MEMID_BATCH_PAGES);
	unsigned long addr = p->scan.start;
	int err;

	if (done >= p->scan.nr) {
		bitmap_shift_right(p->pending, p->pending, done, MEMID_BATCH_PAGES);
		bitmap_shift_right(p->populating, p->populating, done, MEMID_BATCH_PAGES);
		addr = memid_scan_address(&p->scan, done);
		*attempt = 0;
	}

	/* The reserve is charged to nobody, so it is not kept through a long wait for the lock. */
	if (p->reserve.nr && !p->scan.nowait) {
		p->scan.nowait = true;
		err = memid_batch_begin(p, addr, end);
		p->scan.nowait = false;
		if (err != -ETIMEDOUT && err != -EAGAIN)
			return err;
		memid_reserve_release(&p->reserve);
		++*attempt;
	}
	return memid_batch_begin(p, addr, end);
}

/* A page in another CPU's LRU batch looks pinned, and stays there until that is drained. */
static void memid_batch_pause(struct memid_placement *p)
{
	if (p->has_drained)
		usleep_range(PAUSE_US, 2 * PAUSE_US);
	else
		memid_drain_lru_batches();
	p->has_drained = true;
}

/* Places and counts the pending pages, which lie below @end. It releases mmap_lock. */
static int memid_batch_place_pending(struct memid_placement *p, unsigned long end)
{
	unsigned int i, attempt = 0;
	int err = 0;

	bitmap_zero(p->populating, MEMID_BATCH_PAGES);
	while (!err) {
		bool tried_all, give_up = attempt >= ATTEMPTS;

		memset(p->limits, 0, p->scan.nr);
		for_each_set_bit(i, p->pending, p->scan.nr)
			p->limits[i] = memid_batch_is_absent(p, i) ?
				       memid_batch_triage_absent(p, i, give_up) :
				       memid_batch_triage_resident(p, i, give_up);
		tried_all = memid_batch_move_pending(p);
		memid_scan_unlock(&p->scan);

		if (!tried_all)
			memid_reserve_fill(&p->reserve, p->request->target, &p->order);
		else if (bitmap_empty(p->pending, MEMID_BATCH_PAGES) || p->request->nowait)
			break;
		else if (attempt++ >= QUICK_ATTEMPTS)
			memid_batch_pause(p);

		/* An OOM kill at the memcg limit also ends the call here. */
		err = fatal_signal_pending(current) ? -EINTR : memid_batch_resume(p, end, &attempt);
	}
	memid_reserve_release(&p->reserve);
	return err;
}

/* Whether a better id is open for any resident page of the batch. */
bool memid_batch_has_misplaced(struct memid_placement *p)
{
	unsigned int i = 0, open = memid_batch_first_open(p);
	struct memid *id;

	while (i < p->scan.nr && (memid_batch_is_absent(p, i) || memid_batch_rank(p, i) <= open))
		i += memid_scan_run(&p->scan, i, &id);
	return i < p->scan.nr;
}

/* Moves and counts the batch as one huge page, where the kernel can. Returns whether it did. */
static bool memid_batch_move_huge(struct memid_placement *p)
{
	unsigned int rank;
	struct folio *new;

	/* A huge page may have appeared in a block whose first part is done. */
	if (!MEMID_MOVES_HUGE_PAGES || p->scan.nr != MEMID_BATCH_PAGES || !memid_batch_is_huge(p) ||
	    !memid_asked(p, PMBIND_F_MOVE) || !memid_batch_has_misplaced(p) ||
	    memid_vma_skip_reason(p->scan.vma) != MEMID_MOVABLE ||
	    memid_page_skip_reason(&p->scan, 0, memid_batch_move_flags(p, 0)) != MEMID_MOVABLE)
		return false;

	rank = memid_batch_first_open(p);
	new = memid_alloc_huge(p->request->target, memid_order_id(&p->order, rank));
	if (!new || !memid_migrate_huge(&p->run, p->scan.vma, p->scan.start, new))
		return false;

	p->request->moved += p->scan.nr;
	memid_batch_count_at(p, 0, p->scan.nr, rank, PMBIND_LEFT_NO_ROOM);
	return true;
}

/*
 * Places and counts the batch that has been begun, and releases mmap_lock.
 * If it succeeds, *@next receives the end of the batch.
 */
int memid_batch_place(struct memid_placement *p, unsigned long *next)
{
	unsigned long start = p->scan.start, end = memid_scan_address(&p->scan, p->scan.nr);
	u64 moved = p->request->moved;
	int err = 0;

	bitmap_zero(p->pending, MEMID_BATCH_PAGES);
	if (!memid_batch_move_huge(p))
		memid_batch_count_settled(p);

	if (bitmap_empty(p->pending, MEMID_BATCH_PAGES))
		memid_scan_unlock(&p->scan);
	else
		err = memid_batch_place_pending(p, end);

	trace_memid_batch(memid_batch_pid(p), start, PHYS_PFN(end - start),
			  p->request->moved - moved);
	if (!err)
		*next = end;
	return err;
}
