// SPDX-License-Identifier: MIT
/*
 * Forbids huge pages where khugepaged would undo a binding, and allows them again when a
 * later bind no longer needs that. The program's own MADV_NOHUGEPAGE is never lifted.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../base/ranges.h"
#include "../base/sysfs.h"
#include "../base/util.h"
#include "../os/target.h"
#include "request.h"

#define MAX_EXTENTS	256
#define FIRST_SWEEP	1024
#define SYSFS_THP	"/sys/kernel/mm/transparent_hugepage"

/* Where MADV_NOHUGEPAGE is ours, and where in that it has replaced MADV_HUGEPAGE. */
static struct ranges forbidden = RANGES_INIT, advised = RANGES_INIT;

/* From Linux 6.8 on each size has a switch of its own, which may inherit the main one. */
bool huge_pages_are_always_on(void)
{
	char *line = sysfs_line(SYSFS_THP "/hugepages-%zukB/enabled", huge_page_size() / 1024);
	bool always;

	if (!line || strstr(line, "[inherit]")) {
		free(line);
		line = sysfs_line(SYSFS_THP "/enabled");
	}
	always = line && strstr(line, "[always]");
	free(line);
	return always;
}

static void after_fork(void)
{
	ranges_after_fork(&forbidden);
	ranges_after_fork(&advised);
}

static void prepare(void)
{
	pthread_atfork(NULL, NULL, after_fork);
}

static void forget(char *addr, size_t len)
{
	ranges_remove(&forbidden, addr, len);
	ranges_remove(&advised, addr, len);
}

/* Drops the records of what has been unmapped, which the module knows by its bindings. */
static void sweep(const struct target *target, char *addr, char *end)
{
	size_t len;

	ranges_for_each(&forbidden, addr, len, end) {
		struct memoryids_binding_args binding = { .size = sizeof(binding), .addr = (uintptr_t)addr };

		if (ioctl(target->device, MEMORYIDS_IOC_GET_BINDING, &binding))
			binding.start = UINTPTR_MAX;
		if (binding.start > (uintptr_t)addr) {
			len = min_size(len, binding.start - (uintptr_t)addr);
			forget(addr, len);
		} else {
			len = min_size(len, binding.start + binding.len - (uintptr_t)addr);
		}
	}
}

/* The range has a binding. */
void forbid_huge_pages(const struct target *target, char *addr, size_t len)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static atomic_size_t calls, next_sweep = FIRST_SWEEP;
	struct memoryids_advice_args args = { .size = sizeof(args) };

	pthread_once(&once, prepare);
	if (++calls >= next_sweep) {
		sweep(target, NULL, RANGES_END);
		next_sweep = calls + FIRST_SWEEP + forbidden.bytes / huge_page_size();
	}

	for (size_t done = 0; done < len; done += args.len) {
		args.addr = (uintptr_t)addr + done;
		if (ioctl(target->device, MEMORYIDS_IOC_GET_ADVICE, &args))
			break;
		args.len = min_size(args.len, len - done);
		if (args.advice != MEMORYIDS_ADVICE_NOHUGE)
			ranges_add(&forbidden, addr + done, args.len, SIZE_MAX);
		if (args.advice == MEMORYIDS_ADVICE_HUGE)
			ranges_add(&advised, addr + done, args.len, SIZE_MAX);
	}
	target_advise(target, addr, len, MADV_NOHUGEPAGE);
}

static bool lists_shared_node(const struct request *request)
{
	for (unsigned int i = 0; i < request->nr_ids; i++)
		if (request->sources[i] == SOURCE_SHARED_NODE)
			return true;
	return false;
}

/*
 * Comes before the bind, so that it can populate with huge pages. The kernel has no
 * advice that means none, but where huge pages are always on, MADV_HUGEPAGE does as well.
 */
void allow_huge_pages(struct request *request)
{
	char *addr = request->addr, *end = addr + request->len;
	struct ranges *wanted;
	size_t len;

	if (!forbidden.bytes || !target_has_device(&request->target) || !ranges_next(&forbidden, &addr, end))
		return;
	sweep(&request->target, addr, end);
	if (!module_would_accept(request) || lists_shared_node(request))
		return;

	wanted = huge_pages_are_always_on() ? &forbidden : &advised;
	ranges_for_each(wanted, addr, len, end)
		target_advise(&request->target, addr, len, MADV_HUGEPAGE);
	forget(request->addr, request->len);
	request->may_split_blocks = request->mode != PMBIND_DEFAULT;
}

/* khugepaged would gather such pages into a huge one anywhere on their node. */
static bool uses_shared_node(const struct request *request)
{
	for (unsigned int i = 0; i < request->nr_ids; i++)
		if (request->sources[i] == SOURCE_SHARED_NODE &&
		    (request->placed[i] || is_rebalanced(request)))
			return true;
	return false;
}

/* Where an id ran out inside a block, khugepaged would move all of it to one side. */
static void forbid_at_tier_boundaries(const struct request *request)
{
	struct memid_extent *extents = calloc(MAX_EXTENTS, sizeof(*extents));
	ssize_t count = extents ? memid_where(request->addr, request->len, extents, MAX_EXTENTS) : 0;
	uintptr_t start = (uintptr_t)request->addr;

	for (ssize_t i = 1; i < count && i < MAX_EXTENTS; i++) {
		uintptr_t block = extents[i].addr & ~(huge_page_size() - 1);

		if (extents[i - 1].id >= 0 && extents[i].id >= 0 && block != extents[i].addr &&
		    block >= start && block + huge_page_size() <= start + request->len)
			forbid_huge_pages(&request->target, (char *)block, huge_page_size());
	}
	free(extents);
}

/* System calls know no shared node, and see to the boundaries that they make. */
void forbid_harmful_huge_pages(const struct request *request)
{
	bool has_module = target_has_device(&request->target);

	if (request->leaves_no_trace)
		return;
	if ((has_module && uses_shared_node(request)) || (stripes_cut_huge_pages(request) && request->len >= huge_page_size()))
		forbid_huge_pages(&request->target, request->addr, request->len);
	else if (has_module && (request->ran_out || request->may_split_blocks) && request->len >= huge_page_size())
		forbid_at_tier_boundaries(request);
}
