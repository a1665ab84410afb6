// SPDX-License-Identifier: MIT
/*
 * The order rule by system calls alone: for all pages without the module, and
 * for those that the module cannot place.
 *
 * It works in blocks, or in huge pages where those are larger and fit. Their pages go to
 * an id all together or not at all, because the kernel may fault or move them as one. A
 * rank is a position in the order in which a block tries the nodes, as in
 * kmod/place/order.c, and one past the last is any other memory.
 */
#include <numaif.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "../base/error.h"
#include "../base/util.h"
#include "../os/budget.h"
#include "../os/estimate.h"
#include "../os/locate.h"
#include "../os/maps.h"
#include "../os/room.h"
#include "../os/split.h"
#include "request.h"

#define MOVE_ATTEMPTS	3
#define ATOMIC_SHARE	100
#define NO_ENTRY	(~0U)
#define NO_RESULT	INT_MIN

/* What has been learnt about one page of the block. */
struct page_note {
	bool faulted;
	bool shared;
};

/**
 * struct placement - the state of one call
 * @request: what was asked, and the counts
 * @mapping: the one being placed
 * @steered: the entry to which its faults go at present
 * @full: for each entry, whether it has run out of ordinary pages
 * @empty_pools: likewise for those of the mapping, if it is hugetlb
 * @budgets: for each entry, the ordinary pages that it may take
 * @entries: for each rank, the first entry of the list that has its node
 * @fallback: the rank of any other memory, whose entry is the list's length
 * @open: the first rank that has not run out of room
 * @addr: the block being placed
 * @nr: its length in pages
 * @locator: where those are
 * @notes: what else is known about them
 * @moving: the addresses for move_pages(2)
 * @targets: the nodes for it
 * @results: its answers
 */
struct placement {
	struct request *request;
	const struct mapping *mapping;
	unsigned int steered;
	bool full[PMBIND_MAX_IDS];
	bool empty_pools[PMBIND_MAX_IDS];
	struct budget *budgets;
	unsigned int entries[PMBIND_MAX_IDS + 1];
	unsigned int fallback;
	unsigned int open;
	char *addr;
	size_t nr;
	struct locator locator;
	struct page_note *notes;
	void **moving;
	int *targets;
	int *results;
};

static bool is_resident(const struct placement *p, size_t i)
{
	return p->locator.where[i] >= 0 || p->locator.where[i] == PAGE_UNKNOWN;
}

static int node_at(const struct placement *p, unsigned int rank)
{
	return p->request->nodes[p->entries[rank]];
}

static unsigned int rank_of_node(const struct placement *p, int node)
{
	unsigned int rank = 0;

	while (rank < p->fallback && node_at(p, rank) != node)
		rank++;
	return rank;
}

static unsigned int rank_of(const struct placement *p, size_t i)
{
	return rank_of_node(p, p->locator.where[i]);
}

/* An interleave goes round the end of the list. */
static void rank_nodes(struct placement *p)
{
	const struct request *request = p->request;
	size_t stripe = max_size(BLOCK_BYTES, p->mapping->hugetlb_size);
	unsigned int start = first_choice(request, p->addr, stripe);

	p->open = 0;
	p->fallback = 0;
	for (size_t i = 0; i < request->nr_ids; i++) {
		int node = request->nodes[(start + i) % request->nr_ids];
		unsigned int entry = 0;

		if (node < 0 || rank_of_node(p, node) < p->fallback)
			continue;
		while (request->nodes[entry] != node)
			entry++;
		p->entries[p->fallback++] = entry;
	}
	p->entries[p->fallback] = request->nr_ids;
}

static bool needs_fault(const struct placement *p, size_t i)
{
	return !is_resident(p, i) && (p->request->flags & PMBIND_F_POPULATE) &&
	       p->mapping->populate;
}

static bool may_move(const struct placement *p, size_t i)
{
	return p->notes[i].faulted || (p->request->flags & MOVING_FLAGS);
}

static bool needs_move(const struct placement *p, size_t i)
{
	if (p->locator.where[i] < 0 || !may_move(p, i) || p->notes[i].shared)
		return false;
	/* A fault can also stray onto an earlier id, and eat into its reserve. */
	return p->notes[i].faulted ? rank_of(p, i) != p->open : rank_of(p, i) > p->open;
}

static size_t count_wanted(const struct placement *p)
{
	size_t count = 0;

	for (size_t i = 0; i < p->nr; i++)
		count += needs_fault(p, i) || needs_move(p, i);
	return count;
}

static bool *open_rank_is_full(struct placement *p)
{
	return &(p->mapping->hugetlb_size ? p->empty_pools : p->full)[p->entries[p->open]];
}

static void close_rank(struct placement *p)
{
	budget_close(&p->budgets[p->entries[p->open]]);
	*open_rank_is_full(p) = true;
	p->open++;
	p->request->ran_out = true;
}

/* System calls cannot have the pages of the other size on per-CPU lists, but the module can drain those. */
static bool drain_by_module(const struct placement *p)
{
	struct node_memory memory;

	if (!target_has_device(&p->request->target) || read_node_memory(node_at(p, p->open), &memory) ||
	    memory.room + memory.on_cpus < count_wanted(p))
		return false;
	module_drain(p->request, p->entries[p->open]);
	return true;
}

/* Advances to the first rank with room for what the block wants of it, and takes that. */
static int claim_room(struct placement *p)
{
	for (; p->open < p->fallback; close_rank(p)) {
		struct budget *budget = &p->budgets[p->entries[p->open]];
		int node = node_at(p, p->open), fits;

		if (*open_rank_is_full(p))
			continue;
		budget->may_drain = true;
		if (p->mapping->hugetlb_size)
			fits = count_wanted(p) <= hugetlb_room(node, p->mapping->hugetlb_size);
		else
			fits = budget_spend(budget, node, count_wanted(p));
		if (!fits && !p->mapping->hugetlb_size && drain_by_module(p))
			fits = budget_spend(budget, node, count_wanted(p));
		if (fits)
			return fits < 0 ? -1 : 0;
	}
	return 0;
}

static long faults_so_far(void)
{
	struct rusage usage = {};

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_minflt;
}

/* One huge page lies where its start does. */
static int locate_huge_page(struct placement *p)
{
	if (locate(&p->locator, p->addr, 1))
		return -1;
	for (size_t i = 1; i < p->nr; i++)
		p->locator.where[i] = p->locator.where[0];
	return 0;
}

static int fault_block(struct placement *p)
{
	unsigned int entry = p->entries[p->open];
	long faults = faults_so_far();
	size_t run, faulted = 0;

	for (size_t i = 0; i < p->nr; i += run ?: 1) {
		for (run = 0; i + run < p->nr && needs_fault(p, i + run); run++)
			p->notes[i + run].faulted = true;
		if (!run)
			continue;

		/* All of the mapping at once: pieces populated apart would never merge again. */
		if (p->steered != entry &&
		    steer_faults(p->request, entry, p->mapping->addr, p->mapping->len))
			return -1;
		p->steered = entry;

		if (populate_pages(&p->request->target, p->addr + i * page_size(), run * page_size(),
				   p->mapping->populate))
			return -1;
		faulted += run;
	}
	faults = faults_so_far() - faults;
	p->budgets[entry].faults_base_pages = (size_t)faults > p->nr / 2;
	if (faults == 1 && faulted * page_size() == huge_page_size() && !p->mapping->file)
		return locate_huge_page(p);
	return faulted ? locate(&p->locator, p->addr, p->nr) : 0;
}

/* The kernel may reserve a hundredth of a zone and a block for atomic allocations, and shows that as free. */
static bool has_met_hidden_reserve(const struct placement *p, const struct node_memory *memory, size_t wanted)
{
	return !p->mapping->file && p->budgets[p->entries[p->open]].faults_base_pages && memory->room < memory->above_high + wanted &&
	       memory->above_high < memory->size / ATOMIC_SHARE + BLOCK_BYTES / page_size();
}

/*
 * Faults stray when a CPU's own list has drawn the node down. With no cache to drop, a move would
 * then have kswapd swap others out, or fail at the min watermark with a warning in the kernel's log.
 */
static bool has_run_dry(const struct placement *p, size_t wanted)
{
	struct node_memory memory;

	return p->notes[((char *)p->moving[0] - p->addr) / page_size()].faulted &&
	       !p->mapping->hugetlb_size && !surely_has_room(node_at(p, p->open), wanted, 0) &&
	       !read_node_memory(node_at(p, p->open), &memory) &&
	       ((memory.room < wanted && (memory.above_low < wanted || memory.above_min < 2 * wanted)) ||
		has_met_hidden_reserve(p, &memory, wanted));
}

static long move_from(struct placement *p, size_t first, size_t count)
{
	for (size_t i = first; i < count; i++)
		p->results[i] = NO_RESULT;
	return target_move_pages(&p->request->target, count - first, p->moving + first, p->targets,
				 p->results + first, move_flag(p->request));
}

/* The kernel gives the second address of a large page a result, if the first could not move. */
static bool is_one_stuck_page(struct placement *p, size_t first, size_t last)
{
	int results[] = { NO_RESULT, NO_RESULT };
	void *pages[] = { p->moving[first], p->moving[last] };

	return first < last &&
	       target_move_pages(&p->request->target, 2, pages, p->targets, results, move_flag(p->request)) > 0 &&
	       results[0] == NO_RESULT && (results[1] == -EBUSY || results[1] == -ENOENT);
}

/*
 * move_pages(2) ends early, with a positive result, where a large page cannot move. The
 * last address that has a result is as far as it got, so go on from there.
 */
static int move_all(struct placement *p, size_t count)
{
	size_t first = 0, next;
	long ret;

	while ((ret = move_from(p, first, count)) > 0) {
		for (next = count; next > first && p->results[next - 1] == NO_RESULT; next--)
			continue;
		if (next == first || next == count || (!first && is_one_stuck_page(p, next, count - 1)))
			break;
		first = next;
	}
	return ret < 0 ? -1 : 0;
}

/* Returns 1 if there was something to move, 0 if there was not, or -1. */
static int move_block(struct placement *p)
{
	size_t count = 0;

	for (size_t i = 0; i < p->nr; i++) {
		if (!needs_move(p, i))
			continue;
		p->moving[count] = p->addr + i * page_size();
		p->targets[count++] = node_at(p, p->open);
	}
	if (!count)
		return 0;
	if (has_run_dry(p, count)) {
		close_rank(p);
		return 1;
	}

	if (!split_partial_huge_pages(&p->request->target, p->addr, p->nr * page_size()))
		return 0;
	if (move_all(p, count)) {
		/* The node has less room than it seemed, went offline or left the cpuset. */
		if (errno != ENOMEM && errno != ENODEV && errno != EACCES)
			return fail_system("cannot move the pages at %p", p->addr);
		close_rank(p);
	}

	for (size_t i = 0; i < count; i++)
		if (p->results[i] == -EACCES)
			p->notes[((char *)p->moving[i] - p->addr) / page_size()].shared = true;
	return locate(&p->locator, p->addr, p->nr) ?: 1;
}

static int reason_for_absent(const struct placement *p)
{
	if (!(p->request->flags & PMBIND_F_POPULATE))
		return PMBIND_LEFT_ABSENT;
	if (!p->mapping->populate)
		return PMBIND_LEFT_PROTECTED;
	if (p->open == p->fallback && p->request->mode == PMBIND_BIND)
		return PMBIND_LEFT_NO_ROOM;
	return p->mapping->file ? PMBIND_LEFT_FILE : PMBIND_LEFT_BUSY;
}

/* Why a resident page is left behind, or -1 if it is placed. */
static int reason_for_resident(const struct placement *p, size_t i, unsigned int rank)
{
	bool listed = rank < p->fallback;

	if (p->locator.where[i] == PAGE_UNKNOWN)
		return PMBIND_LEFT_SPECIAL;
	if (!may_move(p, i))
		return listed ? -1 : PMBIND_LEFT_UNMOVED;
	if (rank <= p->open)
		return listed ? -1 : PMBIND_LEFT_NO_ROOM;
	return p->notes[i].shared ? PMBIND_LEFT_SHARED : PMBIND_LEFT_BUSY;
}

static void count_block(struct placement *p)
{
	struct request *request = p->request;

	for (size_t i = 0; i < p->nr; i++) {
		unsigned int rank = rank_of(p, i);
		bool resident = is_resident(p, i);
		int reason = resident ? reason_for_resident(p, i, rank) : reason_for_absent(p);

		if (reason < 0) {
			request->placed[p->entries[rank]]++;
		} else {
			request->report.left[reason]++;
			request->report.off_list += resident && rank == p->fallback;
		}
	}
}

static int place_block(struct placement *p)
{
	const struct request *request = p->request;
	int attempts = 0, moved;

	if (locate(&p->locator, p->addr, p->nr))
		return -1;
	memset(p->notes, 0, p->nr * sizeof(*p->notes));
	rank_nodes(p);

	do {
		unsigned int rank;

		if (!attempts && claim_room(p))
			return -1;
		rank = p->open;
		if ((rank < p->fallback || request->mode != PMBIND_BIND) && fault_block(p))
			return -1;

		/* A fault goes elsewhere rather than drop page cache. A move does drop it. */
		moved = rank < p->fallback ? move_block(p) : 0;
		if (moved < 0)
			return -1;
		attempts = p->open == rank ? attempts + 1 : 0;
	} while (moved && attempts < MOVE_ATTEMPTS);

	count_block(p);
	return 0;
}

/* Whether the first id that is still open has room for a whole huge page. */
static bool has_room_for_huge_page(struct placement *p)
{
	struct node_memory memory;

	rank_nodes(p);
	while (p->open < p->fallback && *open_rank_is_full(p))
		p->open++;
	return p->open == p->fallback ||
	       (!read_node_memory(node_at(p, p->open), &memory) && memory.room * page_size() >= huge_page_size());
}

/* A huge page that is larger than a block goes whole if it can. Otherwise no fault or khugepaged may make one there. */
static size_t next_length(struct placement *p, size_t left)
{
	if (huge_page_size() == BLOCK_BYTES || p->mapping->hugetlb_size || huge_length(p->addr, left) < huge_page_size())
		return block_length(p->addr, left);
	if (!stripes_cut_huge_pages(p->request) && has_room_for_huge_page(p))
		return huge_page_size();
	if (!p->request->leaves_no_trace)
		forbid_huge_pages(&p->request->target, p->addr, huge_page_size());
	return BLOCK_BYTES;
}

static int place_mapping(const struct mapping *mapping, void *context)
{
	struct placement *p = context;
	char *end = mapping->addr + mapping->len;

	p->mapping = mapping;
	p->steered = NO_ENTRY;
	memset(p->empty_pools, 0, sizeof(p->empty_pools));
	for (p->addr = mapping->addr; p->addr < end; p->addr += p->nr * page_size()) {
		p->nr = next_length(p, (size_t)(end - p->addr)) / page_size();
		if (check_not_stopped(p->request) || place_block(p))
			return -1;
	}
	return 0;
}

/*
 * Places a part of @request's range and adds to its counts. It may leave any
 * node policy on that part, so the caller sets the real one afterwards.
 */
int place_by_syscalls(struct request *request, char *addr, size_t len)
{
	size_t nr = huge_page_size() / page_size();
	struct placement p = { .request = request };
	int err;

	if (locator_init(&p.locator, &request->target))
		return -1;
	p.locator.settles = request->nr_ids && (request->flags & MOVING_FLAGS);

	for (unsigned int entry = 0; entry < request->nr_full; entry++)
		p.full[entry] = true;

	p.notes = calloc(nr, sizeof(*p.notes));
	p.moving = calloc(nr, sizeof(*p.moving));
	p.targets = calloc(nr, sizeof(*p.targets));
	p.results = calloc(nr, sizeof(*p.results));
	p.budgets = calloc(request->nr_ids + 1, sizeof(*p.budgets));
	if (p.notes && p.moving && p.targets && p.results && p.budgets)
		err = visit_mappings(&request->target, addr, len, place_mapping, &p);
	else
		err = fail(ENOMEM, "out of memory while placing pages");

	/* An entry that has no rank, being a repeat or unusable, does not end the run. */
	for (unsigned int entry = 0; entry < request->nr_ids; entry++) {
		if (p.full[entry])
			request->nr_full = entry + 1;
		else if (request->nodes[entry] >= 0 &&
			 p.entries[rank_of_node(&p, request->nodes[entry])] == entry)
			break;
	}
	for (unsigned int entry = 0; p.budgets && entry < request->nr_ids; entry++)
		budget_close(&p.budgets[entry]);
	free(p.budgets);
	free(p.notes);
	free(p.moving);
	free(p.targets);
	free(p.results);
	locator_destroy(&p.locator);
	return err;
}
