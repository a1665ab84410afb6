// SPDX-License-Identifier: MIT
/*
 * Gets back the free pages that the kernel has parked on per-CPU lists, where no watermark
 * counts them. That can be an eighth of a zone, and only root can ask for a drain.
 *
 * Two things work for anyone. While a zone is below its high watermark, each page that a CPU
 * frees takes a batch off that CPU's list, down to a floor. And pages that are allocated on
 * one CPU and freed on another leave the first one's list, and overflow the second's.
 */
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "../base/sysfs.h"
#include "../base/threads.h"
#include "cgroup.h"
#include "drain.h"
#include "nodemask.h"

#define FEW_PAGES ((size_t)64)

static bool is_isolated(int cpu)
{
	char *isolated = sysfs_line(SYSFS_CPUS "/isolated");
	bool is = numbers_contain(isolated, cpu);

	free(isolated);
	return is;
}

/* Allocates @len bytes of @node on @cpu. A few pages are freed there, and more back here. */
static void take_from(int node, int cpu, size_t len)
{
	size_t reserved = len + BLOCK_BYTES;
	char *area = mmap(NULL, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *addr = (char *)round_up((uintptr_t)area, BLOCK_BYTES);
	struct cpus before, there = {}, here = {}, now;
	struct nodemask mask = {};

	if (area == MAP_FAILED)
		return;
	CPU_SET_S((size_t)cpu, sizeof(there), there.sets);
	CPU_SET_S((size_t)sched_getcpu(), sizeof(here), here.sets);
	nodemask_add(&mask, node);

	if (!mbind(addr, len, MPOL_PREFERRED_MANY, mask.words, MASK_BITS, 0) &&
	    !sched_getaffinity(0, sizeof(before), before.sets) &&
	    !sched_setaffinity(0, sizeof(there), there.sets)) {
		madvise(addr, len, MADV_HUGEPAGE);
		if (!mprotect(addr, len, PROT_READ | PROT_WRITE))
			madvise(addr, len, MADV_POPULATE_WRITE);
		if (len == FEW_PAGES * page_size())
			madvise(addr, len, MADV_DONTNEED);

		/* Another thread may have pinned this one meanwhile. */
		if (!sched_getaffinity(0, sizeof(now), now.sets) && CPU_EQUAL_S(sizeof(now), now.sets, there.sets)) {
			sched_setaffinity(0, sizeof(here), here.sets);
			madvise(addr, len, MADV_DONTNEED);
			sched_setaffinity(0, sizeof(before), before.sets);
		}
	}
	munmap(area, reserved);
}

/* The kernel kills where a fault would pass memory.max. */
static bool can_charge(size_t len)
{
	return cgroup_headroom(&own_target) >= 2 * len;
}

static uint64_t on_other_cpus(const struct node_memory *memory)
{
	return memory->on_cpus - memory->on_own_cpu;
}

/* Returns 1 if that has shortened the list of another CPU, 0 if not, or -1. */
static int take_from_other(int node, struct node_memory *memory, size_t len)
{
	uint64_t before = on_other_cpus(memory);

	/* If that list has no such pages, the kernel refills it with up to twice as many. */
	if (memory->on_other_cpu < len / page_size() || memory->above_high < 2 * len / page_size() ||
	    is_isolated(memory->other_cpu) || !can_charge(len))
		return 0;
	take_from(node, memory->other_cpu, len);
	return read_node_memory(node, memory) ?: on_other_cpus(memory) + FEW_PAGES < before;
}

/* Empties the lists of other CPUs into the caller's, above the high watermark. Updates @memory. */
int gather_parked_pages(int node, struct node_memory *memory)
{
	int gained = 0;

	/* A list holds base pages and huge ones apart. A try in vain parks more of its size, so none is repeated. */
	for (size_t len = BLOCK_BYTES / 2; len <= BLOCK_BYTES && !gained; len *= 2)
		do
			gained = take_from_other(node, memory, len);
		while (gained > 0);
	return gained;
}

/* Brings @node back up to its high watermark if long lists can, and updates @memory. */
int release_parked_pages(int node, struct node_memory *memory)
{
	uint64_t before = UINT64_MAX;

	while (!memory->above_high && memory->parked >= FEW_PAGES && memory->parked < before &&
	       memory->above_min >= 4 * FEW_PAGES) {
		int cpu = memory->on_other_cpu > memory->on_own_cpu ? memory->other_cpu : sched_getcpu();

		if ((cpu != sched_getcpu() && is_isolated(cpu)) || !can_charge(FEW_PAGES * page_size()))
			break;
		before = memory->parked;
		take_from(node, cpu, FEW_PAGES * page_size());
		if (read_node_memory(node, memory))
			return -1;
	}
	return 0;
}
