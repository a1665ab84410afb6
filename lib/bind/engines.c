// SPDX-License-Identifier: MIT
/*
 * The ways to place one run of pages where the module is loaded. Each adds to the counts.
 *
 * System calls know only nodes. They cannot aim at an id of a shared node, tell
 * that a page is on one, or see a device's page. Where any of that matters they
 * serve just the whole nodes at the head of the list, and then the module goes
 * over the same pages: it places what it can of the rest, and does the counting.
 */
#include <string.h>

#include "../base/debug.h"
#include "../os/split.h"
#include "request.h"

/* A request's counts at one moment, so that pages can be counted again. */
struct counts {
	unsigned int nr_full;
	struct pmbind_report report;
	uint64_t placed[PMBIND_MAX_IDS];
};

static void save_counts(struct counts *counts, const struct request *request)
{
	counts->nr_full = request->nr_full;
	counts->report = request->report;
	memcpy(counts->placed, request->placed, request->nr_ids * sizeof(*counts->placed));
}

static void restore_counts(struct request *request, const struct counts *counts)
{
	request->nr_full = counts->nr_full;
	request->report = counts->report;
	memcpy(request->placed, counts->placed, request->nr_ids * sizeof(*counts->placed));
}

/* The pages that the module has left behind, and that system calls may be able to place. */
uint64_t pages_for_syscalls(const struct pmbind_report *report)
{
	return report->left[PMBIND_LEFT_HUGE] + report->left[PMBIND_LEFT_FILE] +
	       report->left[PMBIND_LEFT_HUGETLB] + report->left[PMBIND_LEFT_KSM];
}

static unsigned int leading_whole_nodes(const struct request *request)
{
	unsigned int count = 0;

	while (count < request->nr_ids && request->sources[count] == SOURCE_WHOLE_NODE)
		count++;

	/* An interleave starts at every entry in turn. */
	return request->mode == PMBIND_INTERLEAVE && count < request->nr_ids ? 0 : count;
}

/* The module cannot move a large page that small entries map, so those are split for it. */
static int place_splitting(struct request *request, char *addr, size_t len)
{
	struct counts before;
	size_t part;

	for (char *end = addr + len; addr < end; addr += part) {
		part = block_length(addr, (size_t)(end - addr));
		save_counts(&before, request);
		if (module_place(request, addr, part, 0))
			return -1;
		if (request->report.left[PMBIND_LEFT_HUGE] == before.report.left[PMBIND_LEFT_HUGE])
			continue;

		for (size_t offset = 0; offset < part; offset += page_size())
			split_large_page(&request->target, addr + offset);
		restore_counts(request, &before);
		if (module_place(request, addr, part, 0))
			return -1;
	}
	return 0;
}

/* The slow path, which takes pages of any kind. */
int place_run_by_syscalls(struct request *request, char *addr, size_t len)
{
	unsigned int nr_ids = request->nr_ids;
	struct counts before;
	bool counted;
	int err;

	save_counts(&before, request);
	request->nr_ids = leading_whole_nodes(request);
	request->nr_full = (unsigned int)min_size(request->nr_full, request->nr_ids);
	request->steered = 0;
	err = place_by_syscalls(request, addr, len);

	counted = request->nr_ids == nr_ids &&
		  request->report.left[PMBIND_LEFT_SPECIAL] == before.report.left[PMBIND_LEFT_SPECIAL];
	request->nr_ids = nr_ids;
	request->nr_full = (unsigned int)max_size(request->nr_full, before.nr_full);
	if (counted)
		return err;

	before.nr_full = request->nr_full;
	restore_counts(request, &before);
	return err ?: place_splitting(request, addr, len);
}

/* Returns 0, -1, or 1 with the counts as before if some of the pages need system calls. */
static int try_module(struct request *request, char *addr, size_t len)
{
	struct counts before;

	save_counts(&before, request);
	if (module_place(request, addr, len, PMBIND_F_NO_SPLIT))
		return -1;
	if (pages_for_syscalls(&request->report) == pages_for_syscalls(&before.report))
		return 0;
	restore_counts(request, &before);
	return 1;
}

/* A run can turn out to hold other pages than the query saw. The blocks with those take the slow path. */
int place_run_by_module(struct request *request, char *addr, size_t len)
{
	int ret = try_module(request, addr, len);
	size_t part;

	if (ret <= 0)
		return ret;

	debug("%p+%zu: the module has left pages for system calls", addr, len);
	for (char *end = addr + len; addr < end; addr += part) {
		part = huge_length(addr, (size_t)(end - addr));
		ret = try_module(request, addr, part);
		if (ret < 0 || (ret && place_run_by_syscalls(request, addr, part)))
			return -1;
	}
	return 0;
}

int place_run_by_module_only(struct request *request, char *addr, size_t len)
{
	return module_place(request, addr, len, 0);
}

/* For whole huge pages that all fit on their first choice. */
int place_run_of_huge_pages(struct request *request, char *addr, size_t len)
{
	move_huge_pages(request, addr, len);
	return place_run_by_module(request, addr, len);
}

/* Likewise for empty blocks. The module moves any page that a fault has put elsewhere. */
int place_run_of_holes(struct request *request, char *addr, size_t len)
{
	fill_holes(request, addr, len);
	return module_place(request, addr, len, PMBIND_F_MOVE);
}
