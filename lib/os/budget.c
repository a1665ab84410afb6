// SPDX-License-Identifier: MIT
/*
 * Keeps system calls within the room of a node. The kernel would let a huge fault or a
 * move go on down to the min watermark, where a neighbour's fault calls the OOM killer.
 */
#include <errno.h>
#include <stdio.h>

#include "../base/sysfs.h"
#include "../base/util.h"
#include "budget.h"
#include "drain.h"
#include "estimate.h"

#define MAX_BUDGET ((size_t)64 << 20)

/* From this many huge pages above the high watermark down, the pages on other CPUs' lists are wanted. */
#define GATHER_BLOCKS 16

/*
 * Faults of base pages take from their CPU's own list first. Any other long list shrinks only
 * once the node is below its high watermark, so it is paid back after each request. What a
 * refill has taken from below that watermark is not lent.
 */
static bool can_lend(const struct budget *budget, const struct node_memory *memory)
{
	if (memory->above_min < 2 * budget->wanted || memory->on_cpus < memory->below_high + budget->wanted)
		return false;
	return (budget->faults_base_pages && memory->on_own_cpu >= budget->wanted) ||
	       (memory->above_high && memory->parked >= 2 * budget->wanted);
}

/* Dips below the watermark must not add up, so nothing is drained or lent while others take too. */
static int measure_room(void *context, uint64_t *pages)
{
	struct budget *budget = context;
	bool drains = budget->may_drain && !budget->claim.others;
	struct node_memory memory;

	/* This much grants the whole claim, so the exact room could grant no more. */
	*pages = budget->claim.others + CLAIM_SHARE * budget->claim.pages;
	if (surely_has_room(budget->node, *pages, budget->kept_cache))
		return 0;

	if (read_node_memory(budget->node, &memory))
		return -1;
	if (drains && !budget->has_gathered && memory.above_high * page_size() < GATHER_BLOCKS * huge_page_size()) {
		budget->has_gathered = true;
		if (gather_parked_pages(budget->node, &memory))
			return -1;
	}
	if (drains && memory.room < budget->wanted && release_parked_pages(budget->node, &memory))
		return -1;

	*pages = memory.room - min_size(budget->kept_cache, memory.room - min_size(memory.room, memory.above_high));
	if (drains && memory.room < budget->wanted && can_lend(budget, &memory)) {
		*pages = budget->wanted;
		budget->overdrawn = true;
	}
	return 0;
}

/* Returns 1 if @node has room for @pages, which are then spent, 0 if it has not, or -1. */
int budget_spend(struct budget *budget, int node, size_t pages)
{
	char path[sizeof(SYSFS_NODES "/node-2147483648/meminfo")];
	struct supply supply = { path, budget->measure ?: measure_room, budget->context ?: budget };

	if (pages > budget->left) {
		snprintf(path, sizeof(path), SYSFS_NODES "/node%d/meminfo", node);
		budget->node = node;
		budget->wanted = pages;
		if (claim_take(&budget->claim, &supply, pages, MAX_BUDGET / page_size()))
			return -1;
		budget->left = budget->claim.pages;
	}
	if (pages > budget->left)
		return 0;
	budget->left -= pages;
	return 1;
}

/* Keeps errno. */
void budget_close(struct budget *budget)
{
	struct node_memory memory;
	int saved = errno;

	if (budget->overdrawn && !read_node_memory(budget->node, &memory))
		release_parked_pages(budget->node, &memory);
	claim_close(&budget->claim);
	*budget = (struct budget){};
	errno = saved;
}
