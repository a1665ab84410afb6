// SPDX-License-Identifier: MIT
/*
 * The pages that the module yields because system calls handle them better.
 *
 * Those calls know only nodes. They cannot aim at an id of a shared node, tell
 * that a page is on one, or see a device's page. Where any of that matters they
 * serve just the whole nodes at the head of the list, and then the module goes
 * over the same pages: it places what it can of the rest, and does the counting.
 */
#include <string.h>

#include "error.h"
#include "mempolicy.h"
#include "request.h"
#include "util.h"

static unsigned int leading_whole_nodes(const struct request *request)
{
	unsigned int count = 0;

	while (count < request->nr_ids && request->sources[count] == SOURCE_WHOLE_NODE)
		count++;

	/* An interleave starts at every entry in turn. */
	return request->mode == PMBIND_INTERLEAVE && count < request->nr_ids ? 0 : count;
}

static void copy_counts(struct request *to, const struct request *from)
{
	memcpy(to->placed, from->placed, sizeof(to->placed));
	to->report = from->report;
}

static int count_by_module(struct request *request, int fd, const struct pmbind_args *yield,
			   unsigned int more_flags)
{
	struct pmbind_args args = *yield;

	args.flags = (args.flags & ~PMBIND_F_YIELD) | more_flags;
	args.len = args.resume + args.yielded - args.addr;
	if (!call_module(request, fd, &args))
		return 0;

	/* These are verdicts on the counts so far, and the last call will give them again. */
	if ((errno == ENOMEM && pages_refused(request)) || errno == EIO)
		return 0;
	return fail_system("cannot bind %zu bytes at %p", request->len, request->addr);
}

/*
 * The module cannot move a large page that small entries map, and only the first
 * block of a yield can hold any.
 */
static void split_large_pages(char *addr, size_t len)
{
	for (size_t offset = 0; offset < block_length(addr, len); offset += page_size())
		split_large_page(addr + offset);
}

/* The long way, which takes any pages, checks them and adds to the counts. */
static int place_yielded(struct request *request, int fd, struct pmbind_args *args, char *addr)
{
	const __u64 *left = request->report.left;
	struct request head = *request;

	head.nr_ids = leading_whole_nodes(request);
	head.nr_full = (unsigned int)min_size(head.nr_full, head.nr_ids);
	if (place_by_syscalls(&head, addr, args->yielded))
		return -1;
	request->nr_full = (unsigned int)max_size(request->nr_full, head.nr_full);
	request->ran_out |= head.ran_out;
	request->steered = 0;

	if (head.nr_ids == request->nr_ids &&
	    head.report.left[PMBIND_LEFT_SPECIAL] == left[PMBIND_LEFT_SPECIAL]) {
		copy_counts(request, &head);
		return 0;
	}

	copy_counts(&head, request);
	if (count_by_module(request, fd, args, 0))
		return -1;
	if (left[PMBIND_LEFT_HUGE] == head.report.left[PMBIND_LEFT_HUGE])
		return 0;

	split_large_pages(addr, args->yielded);
	copy_counts(request, &head);
	return count_by_module(request, fd, args, 0);
}

/*
 * Deals with what the module has just yielded in @args, and readies those for the next
 * call. *@tried is where the last yield ended: pages that come again take the long way.
 */
int take_yield(struct request *request, int fd, struct pmbind_args *args, uint64_t *tried)
{
	char *addr = request->addr + (args->resume - args->addr);
	bool again = args->resume < *tried;
	int err;

	if (args->yield_kind == PMBIND_YIELD_SHARED_NODE) {
		if (request->leaves_no_trace)
			return 0;
		/* With the node policy, so that the range can merge with one that is bound alike. */
		forbid_huge_pages(fd, request->addr, request->len);
		request->steered = 0;
		return set_node_policy(request);
	}

	*tried = max_size(*tried, args->resume + args->yielded);
	if (args->yield_kind == PMBIND_YIELD_HUGE && !again) {
		move_huge_pages(request, addr, args->yielded);
		return 0;
	}

	if (args->yield_kind == PMBIND_YIELD_HOLES) {
		fill_holes(request, addr, args->yielded);
		/* A fault may have gone astray. */
		err = count_by_module(request, fd, args, PMBIND_F_MOVE);
	} else {
		err = place_yielded(request, fd, args, addr);
	}
	args->resume += args->yielded;
	return err;
}
