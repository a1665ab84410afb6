// SPDX-License-Identifier: MIT
/*
 * Puts a range in order when its own pages fill the id that lower addresses should
 * have. Blocks change places in pairs, so no third id is needed.
 * Pages on their way borrow from a node's headroom, which is what is free above its min watermark.
 */
#include <errno.h>
#include <numaif.h>
#include <stdlib.h>
#include <string.h>

#include "../base/debug.h"
#include "../base/util.h"
#include "../os/budget.h"
#include "../os/drain.h"
#include "../os/locate.h"
#include "../os/maps.h"
#include "../os/split.h"
#include "request.h"

#define NO_ENTRY	PMBIND_MAX_IDS
#define MAX_EXTENTS	8

/* Full nodes wake kcompactd, which keeps the pages that it has picked for a while. */
#define MOVE_ATTEMPTS	6
#define PAUSE_US	1000

/* For a moment khugepaged may hold a node's headroom. This many failures of a call are waited out. */
#define MAX_REFUSALS	32

/* Compaction and khugepaged borrow from the headroom too. It gets this many pauses to come back. */
#define HEADROOM_PAUSES	500
#define DRAIN_EVERY	100

/*
 * The part of a node's headroom that an exchange leaves alone, in parts of a block. Less
 * will do while the caller's CPU has the pages on its list, and takes none of the headroom.
 */
#define CUSHION_SHARE	2
#define LIST_SHARE	8

/* khugepaged gathers a block that is on its way on the node that still has most of it. */
#define SWAP_ROUNDS	3

/*
 * To allocate a block, the kernel takes twice as much for a CPU's own list. So on
 * a node with a headroom of fewer blocks than this, they are split and go in slices.
 */
#define AMPLE_HEADROOM	8
#define SLICES		8

/* The entries of the list on which a block lies and should lie. A @mixed one lies on several. */
struct block {
	uint8_t has;
	uint8_t wants;
	bool mixed;
};

struct tally {
	size_t on[NO_ENTRY + 1];
};

/* Where the pages of the block at @addr were last seen. */
struct observation {
	const char *addr;
	struct tally tally;
};

/**
 * struct exchange - the state of one call
 * @request: what was asked, and the counts
 * @blocks: those of the range, the parts at its ends included
 * @count: how many those are
 * @strays: the bytes of mixed blocks that are not on their main id, and will join it
 * @step: the bytes that move at a time
 * @surveyed: where the pages of the blocks that take part lay at first
 * @limits: for each entry, the count past which nothing more is moved to it
 * @allowances: for each entry, the pages that may move to it before its headroom is read again
 * @searched: for each entry, the block before which none is offered to it
 * @recent: the two blocks that moved last, so that what is undone between steps is counted
 * @refusals: how many times a node has had no memory for a step
 * @locator: tells where the pages of a block are, and holds their addresses
 * @targets: the nodes for move_pages(2)
 */
struct exchange {
	struct request *request;
	struct block *blocks;
	size_t count;
	size_t strays;
	size_t step;
	struct tally surveyed;
	uint64_t limits[PMBIND_MAX_IDS];
	uint64_t allowances[PMBIND_MAX_IDS];
	size_t searched[PMBIND_MAX_IDS];
	struct observation recent[2];
	unsigned int refusals;
	struct locator locator;
	int *targets;
};

static char *block_at(const struct request *request, size_t index, size_t *len)
{
	size_t skipped = (uintptr_t)request->addr % BLOCK_BYTES;
	size_t offset = index ? index * BLOCK_BYTES - skipped : 0;

	*len = block_length(request->addr + offset, request->len - offset);
	return request->addr + offset;
}

static uint8_t entry_of_node(const struct request *request, int node)
{
	for (uint8_t entry = 0; node >= 0 && entry < request->nr_ids; entry++)
		if (request->nodes[entry] == node && request->sources[entry] == SOURCE_WHOLE_NODE)
			return entry;
	return NO_ENTRY;
}

/* Counts the pages that lie on each entry. If the kernel cannot tell, all are on none. */
static struct tally tally_pages(struct exchange *x, char *addr, size_t nr)
{
	struct tally tally = {};
	uint8_t entry = NO_ENTRY;

	if (locate(&x->locator, addr, nr)) {
		tally.on[NO_ENTRY] = nr;
		return tally;
	}
	for (size_t i = 0; i < nr; i++) {
		if (!i || x->locator.where[i] != x->locator.where[i - 1])
			entry = entry_of_node(x->request, x->locator.where[i]);
		tally.on[entry]++;
	}
	return tally;
}

static void add_tally(struct tally *sum, const struct tally *part)
{
	for (size_t entry = 0; entry <= NO_ENTRY; entry++)
		sum->on[entry] += part->on[entry];
}

/* A block takes part if it lies wholly on listed nodes, and either on one or on a tier boundary. */
static struct block survey_block(struct exchange *x, char *addr, size_t len)
{
	size_t nr = len / page_size(), most = 0;
	struct tally tally = tally_pages(x, addr, nr);
	struct block block = { .has = NO_ENTRY };

	for (unsigned int entry = 0; entry < x->request->nr_ids; entry++) {
		if (tally.on[entry] > most) {
			most = tally.on[entry];
			block.has = (uint8_t)entry;
		}
	}

	block.mixed = most < nr;
	if (tally.on[NO_ENTRY] || x->strays + len - most * page_size() > BLOCK_BYTES)
		return (struct block){ .has = NO_ENTRY };

	x->strays += len - most * page_size();
	add_tally(&x->surveyed, &tally);
	return block;
}

/* In a list, each id keeps the number of blocks that it has. */
static void survey(struct exchange *x)
{
	const struct request *request = x->request;
	size_t len, shares[NO_ENTRY + 1] = {};
	uint8_t entry = 0;

	for (size_t i = 0; i < x->count; i++) {
		char *addr = block_at(request, i, &len);

		x->blocks[i] = survey_block(x, addr, len);
		shares[x->blocks[i].has]++;
	}

	for (size_t i = 0; i < x->count; i++) {
		unsigned int first = first_choice(request, block_at(request, i, &len), BLOCK_BYTES);
		struct block *block = &x->blocks[i];

		if (block->has == NO_ENTRY) {
			block->wants = NO_ENTRY;
		} else if (request->mode == PMBIND_INTERLEAVE) {
			block->wants = entry_of_node(request, request->nodes[first]);
		} else {
			while (!shares[entry])
				entry++;
			shares[entry]--;
			block->wants = entry;
		}
	}
}

static size_t excess(size_t a, size_t b)
{
	return a > b ? a - b : 0;
}

/*
 * Only what has left one count joins another: a page that was reported busy is in
 * none. One that could not be found, before or after, has not been seen to move.
 */
static void recount(struct request *request, struct tally before, const struct tally *after)
{
	for (unsigned int to = 0; to < request->nr_ids; to++) {
		for (unsigned int from = 0; from < request->nr_ids; from++) {
			size_t pages = min_size(excess(after->on[to], before.on[to]),
						excess(before.on[from], after->on[from]));

			pages = min_size(pages, request->placed[from]);
			request->placed[from] -= pages;
			request->placed[to] += pages;
			before.on[from] -= pages;
			before.on[to] += pages;
		}
	}
}

/* Counts what has moved in a block since it was last seen, if that was lately. */
static void observe(struct exchange *x, size_t index)
{
	size_t len;
	char *addr = block_at(x->request, index, &len);
	struct observation now = { addr, tally_pages(x, addr, len / page_size()) };

	for (size_t i = 0; i < ARRAY_SIZE(x->recent); i++)
		if (x->recent[i].addr == addr)
			recount(x->request, x->recent[i].tally, &now.tally);
	if (x->recent[0].addr != addr)
		x->recent[1] = x->recent[0];
	x->recent[0] = now;
}

static size_t headroom_needed(const struct node_memory *memory, size_t nr)
{
	size_t block = BLOCK_BYTES / page_size();

	return nr + block / (memory->on_own_cpu >= nr ? LIST_SHARE : CUSHION_SHARE);
}

/*
 * Whether @nr pages can move to @entry and leave its node above the min watermark. What
 * has left the node does not make up for them: it may lie on a per-CPU list. A node that
 * has not recovered after a wait takes no further part.
 */
static bool has_headroom(struct exchange *x, uint8_t entry, size_t nr)
{
	int node = x->request->nodes[entry];
	struct node_memory memory;

	for (unsigned int pauses = 0; x->allowances[entry] < nr; pauses++) {
		if (pauses == HEADROOM_PAUSES || read_node_memory(node, &memory)) {
			x->limits[entry] = 0;
			return false;
		}
		if (memory.above_min >= headroom_needed(&memory, nr))
			x->allowances[entry] = nr + (memory.above_min - headroom_needed(&memory, nr)) / SLICES;
		else if (pauses % DRAIN_EVERY)
			usleep(PAUSE_US);
		else if (target_has_device(&x->request->target))
			module_drain(x->request, entry);
		else
			release_parked_pages(node, &memory);
	}
	x->allowances[entry] -= nr;
	return true;
}

/*
 * Moves @nr pages at @offset in a block, all of which is counted, because a huge page
 * that does not split moves whole. Returns how many of them there is hope for.
 */
static size_t move_and_count(struct exchange *x, size_t index, size_t offset, size_t nr, uint8_t entry)
{
	int node = x->request->nodes[entry], *results = x->locator.where;
	size_t hopeful = 0;
	long ret;

	observe(x, index);
	for (size_t i = 0; i < nr; i++)
		x->targets[i] = node;
	if (!has_headroom(x, entry, nr))
		return 0;
	ret = target_move_pages(&x->request->target, nr, x->locator.pages + offset / page_size(), x->targets,
				results, move_flag(x->request));
	if (ret < 0 && errno == ENOMEM && x->refusals++ < MAX_REFUSALS)
		hopeful = nr;
	for (size_t i = 0; !ret && i < nr; i++)
		hopeful += results[i] == node || results[i] == -EBUSY || results[i] == -ENOENT;

	observe(x, index);
	return hopeful;
}

/* Returns whether most of that step of the block has got there. Pinned and shared pages do not. */
static bool move_step(struct exchange *x, size_t index, size_t offset, uint8_t entry)
{
	size_t len, nr, arrived, hopeful;
	char *addr = block_at(x->request, index, &len) + offset;

	if (offset >= len || x->request->placed[entry] > x->limits[entry])
		return false;

	nr = min_size(len - offset, x->step) / page_size();
	hopeful = nr;
	arrived = tally_pages(x, addr, nr).on[entry];
	for (unsigned int attempt = 0; arrived < hopeful && attempt < MOVE_ATTEMPTS; attempt++) {
		if (attempt)
			usleep(attempt * PAUSE_US);
		if (!split_partial_huge_pages(&x->request->target, addr, nr * page_size()))
			break;
		hopeful = move_and_count(x, index, offset, nr, entry);
		arrived = tally_pages(x, addr, nr).on[entry];
	}
	return arrived > nr / 2;
}

static bool lies_on(struct exchange *x, size_t index, uint8_t entry)
{
	size_t len;
	char *addr = block_at(x->request, index, &len);

	return tally_pages(x, addr, len / page_size()).on[entry] == len / page_size();
}

/* Takes two blocks, whose first steps have gone, the rest of the way. */
static void finish_swap(struct exchange *x, size_t index, size_t partner)
{
	uint8_t has = x->blocks[index].has, wants = x->blocks[index].wants;

	for (unsigned int round = 0; round < SWAP_ROUNDS; round++) {
		if (lies_on(x, index, wants) && lies_on(x, partner, has))
			return;
		for (size_t offset = 0; offset < BLOCK_BYTES; offset += x->step) {
			move_step(x, index, offset, wants);
			move_step(x, partner, offset, has);
		}
	}
}

/* The next block above @index that lies on @entry and should not, or the count. */
static size_t find_partner(struct exchange *x, size_t index, uint8_t entry)
{
	size_t *i = &x->searched[entry];

	for (*i = max_size(*i, index + 1); *i < x->count; ++*i)
		if (x->blocks[*i].has == entry && x->blocks[*i].wants != entry)
			break;
	return *i;
}

/* The lower block goes first, so that none is demoted for one that then cannot move. */
static bool exchange_block(struct exchange *x, size_t index)
{
	uint8_t has = x->blocks[index].has, wants = x->blocks[index].wants;
	size_t partner;

	if (has == wants || wants == NO_ENTRY || find_partner(x, index, wants) == x->count ||
	    !move_step(x, index, 0, wants))
		return false;

	while ((partner = find_partner(x, index, wants)) < x->count && !move_step(x, partner, 0, has))
		x->blocks[partner].wants = wants;
	if (partner == x->count) {
		move_step(x, index, 0, has);
		return false;
	}

	finish_swap(x, index, partner);
	x->blocks[index] = (struct block){ .has = wants, .wants = wants };
	x->blocks[partner] = (struct block){ .has = has, .wants = x->blocks[partner].wants };
	x->searched[has] = min_size(x->searched[has], partner);
	return true;
}

/* Moves the stripes that want @entry and have no partner, while it has room. Returns whether any went. */
static bool fill_room(struct exchange *x, uint8_t entry)
{
	size_t nr = BLOCK_BYTES / page_size();
	struct budget budget = { .may_drain = true };
	bool moved = false;

	for (size_t i = 0; i < x->count && !is_stopped(x->request); i++) {
		if (x->blocks[i].wants != entry || x->blocks[i].has == entry)
			continue;
		if (budget_spend(&budget, x->request->nodes[entry], nr) <= 0)
			break;
		x->limits[entry] += nr;
		if (!move_step(x, i, 0, entry))
			continue;
		for (size_t offset = x->step; offset < BLOCK_BYTES; offset += x->step)
			move_step(x, i, offset, entry);
		x->blocks[i] = (struct block){ .has = entry, .wants = entry };
		moved = true;
	}
	budget_close(&budget);
	return moved;
}

/* The room for a hugetlb page is in a node's pool, and a move past that would take the pool along. */
static int leave_hugetlb(const struct mapping *mapping, void *context)
{
	struct exchange *x = context;
	size_t first = (uintptr_t)mapping->addr / BLOCK_BYTES - (uintptr_t)x->request->addr / BLOCK_BYTES;

	for (size_t i = 0; mapping->hugetlb_size && i * BLOCK_BYTES < mapping->len; i++)
		x->blocks[first + i].wants = x->blocks[first + i].has;
	return 0;
}

/* An id that was full for the first stripes of an interleave gains room as later ones leave it. */
static void fill_freed_room(struct exchange *x)
{
	bool moved;

	if (visit_mappings(&x->request->target, x->request->addr, x->request->len, leave_hugetlb, x))
		return;
	do {
		moved = false;
		for (unsigned int entry = 0; entry < x->request->nr_ids; entry++)
			moved |= fill_room(x, (uint8_t)entry);
	} while (moved);
}

/* Lets each node that holds pages lend half of its headroom. */
static int read_headroom(struct exchange *x)
{
	const struct request *request = x->request;
	struct node_memory memory;

	x->step = BLOCK_BYTES;
	for (unsigned int entry = 0; entry < request->nr_ids; entry++) {
		if (!request->placed[entry] || request->nodes[entry] < 0)
			continue;
		if (read_node_memory(request->nodes[entry], &memory))
			return -1;
		x->limits[entry] = request->placed[entry] + memory.above_min / 2;
		if (memory.above_min * page_size() < AMPLE_HEADROOM * BLOCK_BYTES)
			x->step = BLOCK_BYTES / SLICES;
	}
	return 0;
}

static bool lists_a_device(const struct request *request)
{
	for (unsigned int entry = 0; entry < request->nr_ids; entry++)
		if (request->sources[entry] == SOURCE_DEVICE)
			return true;
	return false;
}

static struct tally tally_blocks(struct exchange *x)
{
	struct tally sum = {}, tally;
	size_t len;

	for (size_t i = 0; i < x->count; i++) {
		char *addr = block_at(x->request, i, &len);

		if (x->blocks[i].has == NO_ENTRY)
			continue;
		tally = tally_pages(x, addr, len / page_size());
		add_tally(&sum, &tally);
	}
	return sum;
}

static void exchange_all(struct exchange *x)
{
	uint64_t placed[PMBIND_MAX_IDS];
	bool exchanged = false;
	struct tally last;

	memcpy(placed, x->request->placed, x->request->nr_ids * sizeof(*placed));

	/* Waiting for a page on a device would fetch it. The blocks that take part have none. */
	x->locator.settles = !lists_a_device(x->request);
	survey(x);
	x->locator.settles = true;
	for (size_t i = 0; i < x->count && !is_stopped(x->request); i++)
		exchanged |= exchange_block(x, i);
	if (x->request->mode == PMBIND_INTERLEAVE)
		fill_freed_room(x);

	/* A tier boundary that stayed where it was now has its halves the wrong way round. */
	for (size_t i = 0; exchanged && i < x->count; i++) {
		if (!x->blocks[i].mixed || x->blocks[i].has == NO_ENTRY)
			continue;
		for (size_t offset = 0; offset < BLOCK_BYTES; offset += x->step)
			move_step(x, i, offset, x->blocks[i].has);
	}

	/* The running counts served the limits, but miss what khugepaged has moved in other blocks. */
	memcpy(x->request->placed, placed, x->request->nr_ids * sizeof(*placed));
	last = tally_blocks(x);
	recount(x->request, x->surveyed, &last);
}

/* Whether the range plainly lies in the order of the list, as it usually does. */
static bool lies_in_order(const struct request *request)
{
	struct memid_extent extents[MAX_EXTENTS];
	ssize_t count = memid_where(request->addr, request->len, extents, MAX_EXTENTS);
	uint8_t latest = 0;

	for (ssize_t i = 0; i < count && count <= MAX_EXTENTS; i++) {
		uint8_t entry = entry_of_node(request, extents[i].node);

		if (entry < latest)
			return false;
		latest = entry == NO_ENTRY ? latest : entry;
	}
	return count <= MAX_EXTENTS;
}

static bool is_spread(const struct request *request)
{
	unsigned int used = 0;

	for (unsigned int entry = 0; entry < request->nr_ids; entry++)
		used += request->placed[entry] && request->sources[entry] == SOURCE_WHOLE_NODE;
	return used > 1;
}

static void exchange(struct request *request, size_t count)
{
	struct exchange x = { .request = request, .count = count };

	debug("full ids have left the range out of order: exchanging blocks");
	if (read_headroom(&x) || locator_init(&x.locator, &request->target))
		return;

	x.blocks = calloc(x.count, sizeof(*x.blocks));
	x.targets = calloc(BLOCK_BYTES / page_size(), sizeof(*x.targets));
	if (x.blocks && x.targets)
		exchange_all(&x);
	free(x.blocks);
	free(x.targets);
	locator_destroy(&x.locator);
}

/* Follows a move that has placed and counted the range. What it cannot do stays as counted. */
void exchange_blocks(struct request *request)
{
	size_t skipped = (uintptr_t)request->addr % BLOCK_BYTES;

	if (request->mode == PMBIND_INTERLEAVE ? request->ran_out : is_spread(request) && !lies_in_order(request))
		exchange(request, round_up(skipped + request->len, BLOCK_BYTES) / BLOCK_BYTES);
}
