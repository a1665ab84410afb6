/* SPDX-License-Identifier: MIT */
#ifndef MEMID_BUDGET_H
#define MEMID_BUDGET_H

#include "claim.h"

/**
 * struct budget - the pages that system calls may take from one node. All zeroes is none yet.
 * @claim: as other callers see them
 * @measure: NULL, or a cheaper way to learn the room than /proc/zoneinfo; see struct supply
 * @context: for @measure
 * @left: how many of those have not been spent
 * @node: the node
 * @wanted: what the caller needs now
 * @may_drain: set to go after the pages on per-CPU lists too, where the module will not
 * @needed: the most that the caller may still want, or 0 if it cannot do with base pages
 * @splits_huge_pages: set if it would have to split pages for that, so that it is asked as late as possible
 * @takes_base_pages: tells the caller to take base pages, because the rest of the room is on its CPU's list
 * @has_gathered: whether the pages of other CPUs have been fetched
 * @has_split: whether the huge pages on the caller's list have been split
 * @on_cpus_at_loan: what was on all lists when base pages were last lent against them, or 0
 * @overdrawn: whether the node may be below its high watermark on account of parked pages
 */
struct budget {
	struct claim claim;
	int (*measure)(void *context, uint64_t *pages);
	void *context;
	size_t left;
	int node;
	size_t wanted;
	bool may_drain;
	size_t needed;
	bool splits_huge_pages;
	bool takes_base_pages;
	bool has_gathered;
	bool has_split;
	uint64_t on_cpus_at_loan;
	bool overdrawn;
};

int budget_spend(struct budget *budget, int node, size_t pages);
void budget_close(struct budget *budget);

#endif
