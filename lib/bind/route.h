/* SPDX-License-Identifier: MIT */
#ifndef MEMID_ROUTE_H
#define MEMID_ROUTE_H

#include <memoryids.h>

#include "../os/nodemask.h"

/* A node counts as full with this share of its size left, for the faults between two looks. */
#define MARGIN_SHARE	64

/**
 * struct route - where the pages of one node's CPUs should go
 * @from: that node
 * @count: the length of @nodes, which is at least 1
 * @nodes: in order
 */
struct route {
	int from;
	unsigned int count;
	int nodes[PMBIND_MAX_IDS + 1];
};

enum page_kind { NOT_ASKED, BASE_PAGES, HUGE_PAGES };

/**
 * struct steered - a range that is not fully written, or has pages to move
 * @next: another
 * @addr: its start
 * @len: its length
 * @nodes: those of its node policy
 * @mask: the same, as the system calls take them
 * @old_mask: that before, which a mapping has until its turn comes
 * @mixed: the nodes that faults were sent to and that do not tell whose the pages are
 * @kind: what its faults ask for
 * @may_overrun: whether the unwritten ranges, when the latest came, were more than faults could have on some node
 * @spills: whether faults have been sent past a node that a move can still get room on
 * @is_written: whether it has been found written, so that this sweep is its last
 * @swept: how many of its bytes this sweep has passed
 * @nr_routes: the length of @routes
 * @routes: one for each node with CPUs of the process
 */
struct steered {
	struct steered *next;
	char *addr;
	size_t len;
	struct nodemask nodes;
	struct nodemask mask;
	struct nodemask old_mask;
	struct nodemask mixed;
	enum page_kind kind;
	bool may_overrun;
	bool spills;
	bool is_written;
	size_t swept;
	size_t nr_routes;
	struct route routes[];
};

/* The size of a node, the bytes that faults of each size can have on it, and those that moves can. */
struct room {
	size_t size;
	size_t base;
	size_t huge;
	size_t moves;
};

/**
 * struct rooms - one look at the nodes
 * @unwritten: if a range has just come, the length of all that are not yet written; otherwise 0
 * @known: the nodes that have been read
 * @of: their room
 * @least: the smallest room of those that faults go to and that have a successor
 */
struct rooms {
	size_t unwritten;
	struct nodemask known;
	struct room of[MAX_NODES];
	size_t least;
};

bool choose_nodes(struct steered *range, struct rooms *rooms);
const struct route *route_through(const struct steered *range, int node);
int set_steered_policy(const struct steered *range, char *addr, size_t len);
bool has_steered_policy(const struct steered *range, char *addr);

#endif
