// SPDX-License-Identifier: MIT
/*
 * The fast path for blocks that have ample room on their first choice: huge pages to move,
 * and holes to fill with them. Copying and clearing is all of the cost, so threads share it.
 * Others may take that room meanwhile, so each thread has a budget. Nothing is counted here.
 * The module does that afterwards, and what was left then takes the slow path.
 */
#include <numaif.h>
#include <sys/mman.h>

#include "../base/steps.h"
#include "../base/util.h"
#include "../os/budget.h"
#include "request.h"

/* Each move_pages(2) first interrupts every CPU, so a call should move all that it can. */
#define BLOCKS_PER_CALL 128

/* @entry is the only one whose blocks are to be moved, or with @fills to be filled. */
struct blocks {
	const struct request *request;
	char *addr;
	size_t count;
	unsigned int entry;
	bool fills;
};

static char *block_at(const struct blocks *blocks, size_t index)
{
	return blocks->addr + index * huge_page_size();
}

/* The first choice for a block, as the first entry of the list that has its id. */
static unsigned int entry_for(const struct request *request, const char *block)
{
	if (request->mode != PMBIND_INTERLEAVE)
		return request->nr_full;
	return entry_of_id(request, request->ids[first_choice(request, block, BLOCK_BYTES)]);
}

/* The first block from @index on that is @blocks->entry's, or @end. */
static size_t next_block(const struct blocks *blocks, size_t index, size_t end)
{
	while (index < end && entry_for(blocks->request, block_at(blocks, index)) != blocks->entry)
		index++;
	return index;
}

/* What is free already. The slow path goes after the rest of the room. */
static int measure_free(void *job, uint64_t *pages)
{
	const struct blocks *blocks = job;

	*pages = module_room(blocks->request, blocks->entry).free / page_size();
	return 0;
}

/* Returns false if the room has run out, or the request has been stopped. */
static bool move_step(const struct blocks *blocks, struct budget *budget, size_t next, size_t end)
{
	size_t count = 0, block_pages = huge_page_size() / page_size();
	int node = blocks->request->nodes[blocks->entry];
	int nodes[BLOCKS_PER_CALL], results[BLOCKS_PER_CALL];
	void *pages[BLOCKS_PER_CALL];

	next = next_block(blocks, next, end);
	while (next < end && !is_stopped(blocks->request) && budget_spend(budget, node, block_pages) > 0) {
		pages[count] = block_at(blocks, next);
		nodes[count++] = node;
		next = next_block(blocks, next + 1, end);
		if (next == end || count == BLOCKS_PER_CALL || budget->left < block_pages) {
			target_move_pages(&blocks->request->target, count, pages, nodes, results,
					  move_flag(blocks->request));
			count = 0;
		}
	}
	return next == end;
}

/* Likewise. */
static bool fill_step(const struct blocks *blocks, struct budget *budget, size_t next, size_t end)
{
	int node = blocks->request->nodes[blocks->entry];

	for (; (next = next_block(blocks, next, end)) < end && !is_stopped(blocks->request) &&
	       budget_spend(budget, node, huge_page_size() / page_size()) > 0; next++)
		target_advise(&blocks->request->target, block_at(blocks, next), huge_page_size(), MADV_POPULATE_WRITE);
	return next == end;
}

static void take_steps(void *job, struct stepper *stepper)
{
	const struct blocks *blocks = job;
	struct budget budget = { .measure = measure_free, .context = job };
	size_t first, end;

	while (next_step(stepper, &first, &end) && (blocks->fills ? fill_step : move_step)(blocks, &budget, first, end))
		continue;
	budget_close(&budget);
}

/* All of the range at once, since pieces that are populated apart never merge again. */
static int steer(struct request *request, unsigned int entry)
{
	if (request->steered == entry + 1)
		return 0;
	/* For the same reason, first let it merge with a neighbour that is bound alike. */
	if (!request->steered && set_node_policy(request))
		return -1;
	request->steered = entry + 1;
	return steer_faults(request, entry, request->addr, request->len);
}

static void work_on_blocks(struct request *request, char *addr, size_t len, bool fills)
{
	struct blocks blocks = { .request = request, .addr = addr, .count = len / huge_page_size(), .fills = fills };
	size_t shares[PMBIND_MAX_IDS] = {};

	for (size_t i = 0; i < blocks.count; i++)
		shares[entry_for(request, block_at(&blocks, i))] += huge_page_size();

	for (; blocks.entry < request->nr_ids; blocks.entry++)
		if (shares[blocks.entry] && request->nodes[blocks.entry] >= 0 &&
		    (!fills || !steer(request, blocks.entry)))
			run_in_steps(take_steps, &blocks, blocks.count, shares[blocks.entry]);
}

/* The module takes what there is, however little. So that too has to be claimed, as if all blocks would fit. */
static int measure_room(void *job, uint64_t *pages)
{
	const struct blocks *blocks = job;
	size_t room = module_room(blocks->request, blocks->entry).room;

	*pages = room ? max_size(room, blocks->count * huge_page_size()) / page_size() : 0;
	return 0;
}

/* The module takes over near the end of the room, but cannot see what other callers' fast paths have claimed. */
int place_run_of_last_holes(struct request *request, char *addr, size_t len)
{
	struct blocks blocks = { .request = request, .count = round_up(len, huge_page_size()) / huge_page_size(),
				 .entry = entry_for(request, addr) };
	struct budget budget = { .measure = measure_room, .context = &blocks };
	int err;

	if (blocks.entry < request->nr_ids && request->nodes[blocks.entry] >= 0 &&
	    request->sources[blocks.entry] == SOURCE_WHOLE_NODE) {
		if (module_room(request, blocks.entry).room < len)
			module_drain(request, blocks.entry);
		budget_spend(&budget, request->nodes[blocks.entry], len / page_size());
	}
	err = place_run_by_module(request, addr, len);
	budget_close(&budget);
	return err;
}

void move_huge_pages(struct request *request, char *addr, size_t len)
{
	work_on_blocks(request, addr, len, false);
}

void fill_holes(struct request *request, char *addr, size_t len)
{
	work_on_blocks(request, addr, len, true);
}
