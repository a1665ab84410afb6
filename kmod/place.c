// SPDX-License-Identifier: GPL-2.0
/*
 * The order rule: lower addresses first, each page to the first listed id that
 * has room, and no page touched that is already in the best place.
 *
 * A rank is a position in the list. The rank one past its end stands for any
 * other memory: a page that lies there is off the list, and only an absent page
 * under a mode other than PMBIND_BIND is sent there.
 */
#include <linux/delay.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/topology.h>
#include <linux/userfaultfd_k.h>

#include "migrate.h"
#include "place.h"
#include "source.h"

/* A page that resists this often is reported busy. The later attempts pause first. */
#define ATTEMPTS	8
#define QUICK_ATTEMPTS	3
#define PAUSE_US	200

/* How far to look ahead, with mmap_lock held, for more pages to yield. */
#define YIELD_BATCHES	128

/**
 * struct placement - the state of one call
 * @request: what was asked, and the counts
 * @elsewhere: the rank of memory that is not listed
 * @full: the ranks that have run out of room. They stay so for the call, which
 *	keeps a range from alternating between ids as single pages come free.
 * @devices: the ranks of devices' pools
 * @span: speeds up memid_of_pfn()
 * @pending: the pages of the batch that are not counted yet
 * @populating: those that were absent, and so may move without PMBIND_F_MOVE
 * @limits: for each, the rank that it must get below; 0 if it sits out this attempt
 * @scan: where they lie
 * @run: those that are being moved
 */
struct placement {
	struct memid_request *request;
	unsigned int elsewhere;
	DECLARE_BITMAP(full, PMBIND_MAX_IDS + 1);
	DECLARE_BITMAP(devices, PMBIND_MAX_IDS + 1);
	struct memid_span span;
	DECLARE_BITMAP(pending, MEMID_BATCH_PAGES);
	DECLARE_BITMAP(populating, MEMID_BATCH_PAGES);
	u8 limits[MEMID_BATCH_PAGES];
	struct memid_scan scan;
	struct memid_run run;
};

static_assert(PMBIND_MAX_IDS + 1 <= U8_MAX);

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
	return memid_policy_rank(p->request->policy, memid_of_pfn(p->scan.pfns[i], &p->span));
}

/* A device's page cannot be mlocked, so a locked mapping passes over the devices. */
static bool is_barred(const struct placement *p, unsigned int rank)
{
	return (p->scan.vma->vm_flags & VM_LOCKED) && test_bit(rank, p->devices);
}

static unsigned int first_open_rank(const struct placement *p)
{
	unsigned int rank;

	for_each_clear_bit(rank, p->full, p->elsewhere + 1)
		if (!is_barred(p, rank))
			break;
	return rank;
}

/* Why no listed id takes a page. */
static int refusal(const struct placement *p)
{
	unsigned int rank;

	for (rank = 0; rank < p->elsewhere; rank++)
		if (!is_barred(p, rank))
			return PMBIND_LEFT_NO_ROOM;
	return PMBIND_LEFT_LOCKED;
}

/* The MEMID_MOVE_* flags for a page that must get below @limit. */
static unsigned int manner_of_move(const struct placement *p, unsigned int limit)
{
	unsigned int rank, how = asked(p, PMBIND_F_MOVE_ALL) ? MEMID_MOVE_SHARED : 0;

	for_each_set_bit(rank, p->devices, limit)
		if (!test_bit(rank, p->full) && !is_barred(p, rank))
			return how | MEMID_MOVE_TO_DEVICE;
	return how;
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
	if (rank == p->elsewhere) {
		count_left(p, i, reason, true);
		return;
	}
	p->request->placed[rank]++;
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
	unsigned int limit = p->elsewhere + !strict;
	int obstacle = memid_vma_obstacle(p->scan.vma);
	bool swapped, write;

	if (!asked(p, PMBIND_F_POPULATE))
		obstacle = PMBIND_LEFT_ABSENT;
	else if (obstacle == MEMID_MOVABLE && !memid_vma_populatable(p->scan.vma))
		obstacle = PMBIND_LEFT_PROTECTED;
	else if (obstacle == MEMID_MOVABLE && strict && first_open_rank(p) >= limit)
		obstacle = refusal(p);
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
	write = !swapped || (manner_of_move(p, p->elsewhere) & MEMID_MOVE_TO_DEVICE);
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
		count_at(p, i, rank, refusal(p));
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
		count_left(p, i, obstacle, rank == p->elsewhere);
	return 0;
}

/* Orders the ids by their distance from node @here, and then by number. */
static u64 remoteness(int here, const struct memid *id)
{
	return (u64)node_distance(here, id->nid) << 32 | id->number;
}

/* The nearest RAM that is not listed and is more remote than @after, if that is given. */
static struct memid *next_elsewhere(struct placement *p, int here, const struct memid *after)
{
	struct memid *id, *next = NULL;
	unsigned long number;

	memid_for_each(number, id) {
		if (memid_is_device(id) || memid_policy_rank(p->request->policy, id) < p->elsewhere)
			continue;
		if ((!after || remoteness(here, id) > remoteness(here, after)) &&
		    (!next || remoteness(here, id) < remoteness(here, next)))
			next = id;
	}
	return next;
}

static unsigned int alloc_at(struct placement *p, unsigned int rank, unsigned int nr)
{
	int here = numa_node_id();
	struct memid *id = NULL;
	unsigned int got = 0;

	if (rank < p->elsewhere)
		return memid_alloc(p->request->policy->ids[rank], p->run.pages, nr);

	while (got < nr && (id = next_elsewhere(p, here, id)))
		got += memid_alloc(id, p->run.pages + got, nr - got);
	return got;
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
	unsigned int i, got = alloc_at(p, rank, nr);

	if (got < nr)
		__set_bit(rank, p->full);
	if (!got)
		return 0;

	memid_migrate(&p->run, p->scan.vma, address_of(p, first), got, populate);

	for (i = 0; i < got; i++) {
		/* A new page that was not taken is room again. */
		if (memid_migrated(&p->run, i))
			count_at(p, first + i, rank, PMBIND_LEFT_NO_ROOM);
		else
			__clear_bit(rank, p->full);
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

/* Places the rest of @request's range, which is not empty, and adds to its counts. */
int memid_place(struct memid_request *request)
{
	struct placement *p = kvzalloc(sizeof(*p), GFP_KERNEL_ACCOUNT);
	const struct memid_policy *policy = request->policy;
	unsigned int rank;
	int err;

	if (!p)
		return -ENOMEM;
	p->request = request;
	p->elsewhere = policy->nr_ids;

	for (rank = 0; rank < policy->nr_ids; rank++) {
		/* An id that is listed again has had its turn. */
		if (rank < request->nr_full || memid_policy_rank(policy, policy->ids[rank]) < rank)
			__set_bit(rank, p->full);
		__assign_bit(rank, p->devices, memid_is_device(policy->ids[rank]));
	}

	/* Without a list there is only the ordinary fault, under the task's own policy. */
	if (policy->mode == PMBIND_DEFAULT)
		__set_bit(p->elsewhere, p->full);

	err = memid_scan_open(&p->scan, request->addr, request->end);
	if (!err) {
		err = place_range(p);
		memid_scan_close(&p->scan);
	}
	request->nr_full = find_first_zero_bit(p->full, policy->nr_ids);
	kvfree(p);
	return err;
}
