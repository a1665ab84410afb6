// SPDX-License-Identifier: GPL-2.0
/*
 * The order rule: lower addresses first, each page to the first listed id that
 * has room, and no page touched that is already in the best place.
 *
 * order.c defines the ranks. A page that lies at the last is off the list, and
 * only an absent page under a mode other than PMBIND_BIND is sent there.
 */
#include <linux/delay.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/userfaultfd_k.h>

#include "binding.h"
#include "migrate.h"
#include "order.h"
#include "place.h"

/* A page that resists this often is reported busy. The later attempts pause first. */
#define ATTEMPTS	8
#define QUICK_ATTEMPTS	3
#define PAUSE_US	200

/* How far to look ahead, with mmap_lock held, for more pages to yield. */
#define YIELD_BATCHES	128

/**
 * struct placement - the state of one call
 * @request: what was asked, and the counts
 * @order: the ranks of the ids
 * @span: speeds up memid_of_pfn()
 * @pending: the pages of the batch that are not counted yet
 * @populating: those that were absent, and so may move without PMBIND_F_MOVE
 * @limits: for each, the rank that it must get below; 0 if it sits out this attempt
 * @scan: where they lie
 * @run: those that are being moved
 */
struct placement {
	struct memid_request *request;
	struct memid_order order;
	struct memid_span span;
	DECLARE_BITMAP(pending, MEMID_BATCH_PAGES);
	DECLARE_BITMAP(populating, MEMID_BATCH_PAGES);
	u8 limits[MEMID_BATCH_PAGES];
	struct memid_scan scan;
	struct memid_run run;
};

static bool asked(const struct placement *p, unsigned int flag)
{
	return p->request->flags & flag;
}

static bool is_absent(const struct placement *p, unsigned int i)
{
	unsigned long pfn = p->scan.pfns[i];

	return pfn == MEMID_PFN_ABSENT || pfn == MEMID_PFN_ZERO || pfn == MEMID_PFN_SWAPPED;
}

static unsigned long address_of(const struct placement *p, unsigned int i)
{
	return p->scan.start + i * PAGE_SIZE;
}

static unsigned int rank_of(struct placement *p, unsigned int i)
{
	return memid_order_rank(&p->order, memid_of_pfn(p->scan.pfns[i], &p->span));
}

static unsigned int first_open_rank(const struct placement *p)
{
	return memid_order_first_open(&p->order);
}

/* The MEMID_MOVE_* flags for a page that must get below @limit. */
static unsigned int manner_of_move(const struct placement *p, unsigned int limit)
{
	return (asked(p, PMBIND_F_MOVE_ALL) ? MEMID_MOVE_SHARED : 0) |
	       (memid_order_reaches_device(&p->order, limit) ? MEMID_MOVE_TO_DEVICE : 0);
}

static void count_left(struct placement *p, unsigned int i, int reason, bool off_list)
{
	p->request->report.left[reason]++;
	p->request->report.off_list += off_list;
	__clear_bit(i, p->pending);
}

/* Counts a page that has got as far as it can; @reason applies if that is off the list. */
static void count_at(struct placement *p, unsigned int i, unsigned int rank, int reason)
{
	if (rank == p->order.elsewhere) {
		count_left(p, i, reason, true);
		return;
	}
	p->request->placed[p->order.entries[rank]]++;
	p->request->merit += p->order.elsewhere - rank;
	__clear_bit(i, p->pending);
}

/* A failure shows in the next scan, so the result is of no interest. */
static void fault_in(struct placement *p, unsigned int i, unsigned int flags)
{
	if (!fatal_signal_pending(current))
		fixup_user_fault(current->mm, address_of(p, i), flags, NULL);
}

/* Each of the two triages counts the page, or returns the rank that it must get below. */
static unsigned int triage_absent(struct placement *p, unsigned int i, bool give_up)
{
	bool strict = p->request->policy->mode == PMBIND_BIND;
	unsigned int limit = p->order.elsewhere + !strict;
	int obstacle = memid_vma_obstacle(p->scan.vma);
	bool swapped, write;

	if (!asked(p, PMBIND_F_POPULATE))
		obstacle = PMBIND_LEFT_ABSENT;
	else if (obstacle == MEMID_MOVABLE && !memid_vma_populatable(p->scan.vma))
		obstacle = PMBIND_LEFT_PROTECTED;
	else if (obstacle == MEMID_MOVABLE && strict && first_open_rank(p) >= limit)
		obstacle = memid_order_refusal(&p->order);
	else if (obstacle == MEMID_MOVABLE && give_up)
		obstacle = PMBIND_LEFT_BUSY;

	if (obstacle != MEMID_MOVABLE) {
		count_left(p, i, obstacle, false);
		return 0;
	}

	__set_bit(i, p->populating);

	swapped = p->scan.pfns[i] == MEMID_PFN_SWAPPED;
	if (!swapped && first_open_rank(p) < limit)
		return limit;

	/*
	 * A swapped page has to come in, and be judged like any other, before it
	 * can move. And if no node has room, the kernel does as for any fault.
	 * A write takes it out of the swap cache, which may bar it from a device.
	 */
	write = !swapped || memid_order_reaches_device(&p->order, limit);
	fault_in(p, i, write ? FAULT_FLAG_WRITE : 0);
	return 0;
}

static unsigned int triage_resident(struct placement *p, unsigned int i, bool give_up)
{
	unsigned int rank = rank_of(p, i);
	int obstacle;

	if (!rank || !(asked(p, PMBIND_F_MOVE) || test_bit(i, p->populating))) {
		count_at(p, i, rank, PMBIND_LEFT_UNMOVED);
		return 0;
	}
	if (first_open_rank(p) >= rank) {
		count_at(p, i, rank, memid_order_refusal(&p->order));
		return 0;
	}

	obstacle = memid_vma_obstacle(p->scan.vma);
	if (obstacle == MEMID_MOVABLE)
		obstacle = memid_page_obstacle(&p->scan, i, manner_of_move(p, rank));

	if (obstacle == MEMID_MOVABLE && !give_up)
		return rank;
	if (obstacle == MEMID_MOVABLE)
		obstacle = PMBIND_LEFT_BUSY;
	if (obstacle != PMBIND_LEFT_BUSY || give_up)
		count_left(p, i, obstacle, rank == p->order.elsewhere);
	return 0;
}

/*
 * Moves as many of the @nr pages from @first on as fit on @rank, and returns
 * that number. The new pages are allocated first, so that reclaim never runs
 * while the old ones are unmapped and no huge page is split in vain.
 */
static unsigned int move_run(struct placement *p, unsigned int first, unsigned int nr,
			     unsigned int rank)
{
	bool populate = asked(p, PMBIND_F_POPULATE) && memid_vma_populatable(p->scan.vma);
	unsigned int i, got = memid_order_alloc(&p->order, rank, p->run.pages, nr);

	if (!got)
		return 0;

	memid_migrate(&p->run, p->scan.vma, address_of(p, first), got, populate);

	for (i = 0; i < got; i++) {
		if (memid_migrated(&p->run, i)) {
			p->request->moved++;
			count_at(p, first + i, rank, memid_order_refusal(&p->order));
		} else {
			/* A new page that was not taken is room again. */
			memid_order_reopen(&p->order, rank);
		}
	}
	return got;
}

static void move_pending(struct placement *p)
{
	unsigned int i = 0;

	while (i < p->scan.nr) {
		unsigned int rank = first_open_rank(p), nr = 0;

		while (i + nr < p->scan.nr && rank < p->limits[i + nr])
			nr++;
		i += nr ? move_run(p, i, nr, rank) : 1;
	}
}

static int rescan(struct placement *p)
{
	return memid_scan_batch(&p->scan, p->scan.start, p->request->end);
}

static int place_batch(struct placement *p)
{
	unsigned int attempt, i, nr = p->scan.nr;
	int err;

	bitmap_fill(p->pending, nr);
	bitmap_zero(p->populating, nr);

	for (attempt = 0; ; attempt++) {
		bool give_up = attempt == ATTEMPTS;

		memset(p->limits, 0, nr);
		for_each_set_bit(i, p->pending, nr)
			p->limits[i] = is_absent(p, i) ? triage_absent(p, i, give_up) :
							 triage_resident(p, i, give_up);
		move_pending(p);

		if (bitmap_empty(p->pending, nr))
			return 0;
		/* This is also how a cgroup's limit ends the call. */
		if (fatal_signal_pending(current))
			return -EINTR;
		if (attempt >= QUICK_ATTEMPTS)
			usleep_range(PAUSE_US, 2 * PAUSE_US);

		err = rescan(p);
		if (err)
			return err;
	}
}

/* Whether the batch is all of one huge page, which moving it here would split. */
static bool is_whole_huge_page(const struct placement *p)
{
	return p->scan.huge && p->scan.nr == MEMID_BATCH_PAGES;
}

static bool has_large_page_to_move(struct placement *p)
{
	unsigned int i;

	for (i = 0; i < p->scan.nr; i++) {
		if (is_absent(p, i) || rank_of(p, i) <= first_open_rank(p))
			continue;
		if (is_whole_huge_page(p) ||
		    memid_page_obstacle(&p->scan, i, MEMID_MOVE_SHARED) == PMBIND_LEFT_HUGE)
			return true;
	}
	return false;
}

/* Returns where the pages that are left to the caller end, or 0 to keep the batch. */
static unsigned long yield_until(struct placement *p)
{
	struct vm_area_struct *vma = p->scan.vma;
	unsigned long end = min(p->request->end, vma->vm_end);
	unsigned long next = address_of(p, p->scan.nr);
	int obstacle = memid_vma_obstacle(vma);
	unsigned int batches = 1;

	/* The caller populates by faulting, which a userfaultfd would intercept. */
	if (!asked(p, PMBIND_F_YIELD) || obstacle == PMBIND_LEFT_SPECIAL ||
	    (asked(p, PMBIND_F_POPULATE) && userfaultfd_armed(vma)))
		return 0;
	if (obstacle != MEMID_MOVABLE)
		return asked(p, PMBIND_F_MOVE | PMBIND_F_POPULATE) ? end : 0;
	if (!asked(p, PMBIND_F_MOVE) || !has_large_page_to_move(p))
		return 0;

	/* Add the huge pages that follow, to save the caller round trips. */
	while (next < end && batches++ < YIELD_BATCHES &&
	       !memid_scan_batch(&p->scan, next, end) && is_whole_huge_page(p))
		next += MEMID_BATCH_SIZE;
	return next;
}

static int place_next_batch(struct placement *p)
{
	struct memid_request *request = p->request;
	unsigned long until;
	int err;

	err = memid_scan_batch(&p->scan, request->addr, request->end);
	if (err)
		return err;

	/* mmap_lock keeps this true for the batch: see check_and_record(). */
	if (request->while_bound &&
	    !memid_binding_covers(request->addr, address_of(p, p->scan.nr), request->policy))
		return -ESTALE;

	memid_order_for_batch(&p->order, p->scan.vma, request->addr);
	until = yield_until(p);
	if (until) {
		request->yielded = until - request->addr;
		return -EAGAIN;
	}

	err = place_batch(p);
	if (!err)
		request->addr = address_of(p, p->scan.nr);
	return err;
}

static int place_range(struct placement *p)
{
	struct memid_request *request = p->request;
	int err;

	for (;;) {
		err = mmap_read_lock_killable(current->mm);
		if (err)
			return err;
		err = place_next_batch(p);
		mmap_read_unlock(current->mm);

		if (err || request->addr == request->end)
			return err;
		/* After a batch, not before: even a storm of signals lets the call advance. */
		if (signal_pending(current))
			return -ERESTARTSYS;
		cond_resched();
	}
}

/* For the caller to kfree(), or NULL. It borrows @policy. */
struct memid_request *memid_request_new(struct memid_policy *policy, unsigned long start,
					unsigned long end, unsigned int flags)
{
	struct memid_request *request;

	request = kzalloc(struct_size(request, placed, policy->nr_ids), GFP_KERNEL_ACCOUNT);
	if (request) {
		request->policy = policy;
		request->flags = flags;
		request->addr = start;
		request->end = end;
	}
	return request;
}

/* Places the rest of @request's range, which is not empty, and adds to its counts. */
int memid_place(struct memid_request *request)
{
	struct placement *p = kvzalloc(sizeof(*p), GFP_KERNEL_ACCOUNT);
	int err;

	if (!p)
		return -ENOMEM;
	p->request = request;
	memid_order_init(&p->order, request->policy, request->nr_full);
	p->order.over_quota = request->report.left[PMBIND_LEFT_QUOTA];

	err = memid_scan_open(&p->scan, request->addr, request->end);
	if (!err) {
		err = place_range(p);
		memid_scan_close(&p->scan);
	}
	request->nr_full = find_first_zero_bit(p->order.full, request->policy->nr_ids);
	bitmap_copy(request->full, p->order.full, PMBIND_MAX_IDS);
	kvfree(p);
	return err;
}
