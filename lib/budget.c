// SPDX-License-Identifier: MIT
/*
 * Keeps system calls within the room of a node. The kernel would let a huge fault or a
 * move go on down to the min watermark, where a neighbour's fault calls the OOM killer.
 */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "budget.h"
#include "mempolicy.h"
#include "sysfs.h"
#include "threads.h"
#include "util.h"

#define MAX_BUDGET	((size_t)64 << 20)
#define NUDGE_PAGES	64

static bool is_isolated(int cpu)
{
	char *isolated = sysfs_line(SYSFS_CPUS "/isolated");
	bool is = numbers_contain(isolated, cpu);

	free(isolated);
	return is;
}

/*
 * The kernel parks up to an eighth of a zone on per-CPU lists, and only root can ask it
 * to drain them. But while the zone is below its high watermark, each page that a CPU
 * frees takes a batch off that CPU's list. So this frees a few pages on @cpu.
 */
static void nudge_cpu(int node, int cpu)
{
	size_t len = NUDGE_PAGES * page_size();
	char *addr = is_isolated(cpu) ? MAP_FAILED : mmap(NULL, len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct cpus before, only = {}, now;
	struct nodemask mask = {};
	bool moved;

	if (addr == MAP_FAILED)
		return;
	CPU_SET_S((size_t)cpu, sizeof(only), only.sets);
	moved = !sched_getaffinity(0, sizeof(before), before.sets) &&
		!sched_setaffinity(0, sizeof(only), only.sets);

	nodemask_add(&mask, node);
	if (moved && !mbind(addr, len, MPOL_PREFERRED_MANY, mask.words, MASK_BITS, 0) &&
	    !mprotect(addr, len, PROT_READ | PROT_WRITE))
		madvise(addr, len, MADV_POPULATE_WRITE);
	munmap(addr, len);

	/* Another thread may have pinned this one meanwhile. */
	if (moved && !sched_getaffinity(0, sizeof(now), now.sets) && CPU_EQUAL_S(sizeof(now), now.sets, only.sets))
		sched_setaffinity(0, sizeof(before), before.sets);
}

/* Brings @node back up to its high watermark if parked pages can, and updates @memory. */
int release_parked_pages(int node, struct node_memory *memory)
{
	while (!memory->spare && memory->parked) {
		uint64_t before = memory->parked;

		nudge_cpu(node, memory->parking_cpu);
		if (read_node_memory(node, memory))
			return -1;
		if (memory->parked >= before)
			break;
	}
	return 0;
}

/* Parked pages come free only after others have been taken, so lend those one request at a time. */
static int measure_room(void *context, uint64_t *pages)
{
	struct budget *budget = context;
	struct node_memory memory;

	if (read_node_memory(budget->node, &memory) ||
	    (memory.room < budget->wanted && release_parked_pages(budget->node, &memory)))
		return -1;

	*pages = memory.room;
	if (memory.room < budget->wanted && memory.spare && memory.margin >= 2 * budget->wanted &&
	    memory.room + memory.parked >= budget->wanted) {
		*pages = budget->wanted;
		budget->overdrawn = true;
	}
	return 0;
}

/* Returns 1 if @node has room for @pages, which are then spent, 0 if it has not, or -1. */
int budget_spend(struct budget *budget, int node, size_t pages)
{
	char path[sizeof(SYSFS_NODES "/node-2147483648/meminfo")];

	if (pages > budget->left) {
		snprintf(path, sizeof(path), SYSFS_NODES "/node%d/meminfo", node);
		budget->node = node;
		budget->wanted = pages;
		if (claim_take(&budget->claim, &(struct supply){ path, measure_room, budget }, pages,
			       MAX_BUDGET / page_size()))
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
