/* SPDX-License-Identifier: MIT */
#ifndef MEMID_BUDGET_H
#define MEMID_BUDGET_H

#include "claim.h"

/**
 * struct budget - the pages that system calls may take from one node. All zeroes is none yet.
 * @claim: as other callers see them
 * @measure: NULL, or a cheaper way to learn the room than from sysfs and /proc; see struct supply
 * @context: for @measure
 * @left: how many of those have not been spent
 * @node: the node
 * @wanted: what the caller needs now
 * @kept_cache: the pages of clean cache that are not room, because the caller wants them there
 * @may_drain: set to go after the pages on per-CPU lists too, where the module will not
 * @faults_base_pages: set while the pages are taken by faults that give base pages
 * @has_gathered: whether those of other CPUs have been fetched
 * @overdrawn: whether the node may be below its high watermark on account of parked pages
 */
struct budget {
	struct claim claim;
	int (*measure)(void *context, uint64_t *pages);
	void *context;
	size_t left;
	int node;
	size_t wanted;
	uint64_t kept_cache;
	bool may_drain;
	bool faults_base_pages;
	bool has_gathered;
	bool overdrawn;
};

int budget_spend(struct budget *budget, int node, size_t pages);
void budget_close(struct budget *budget);

#endif
