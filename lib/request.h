/* SPDX-License-Identifier: MIT */
/* One bind on its way through the library. */
#ifndef MEMID_REQUEST_H
#define MEMID_REQUEST_H

#include <memoryids.h>

#define MOVING_FLAGS	(PMBIND_F_MOVE | PMBIND_F_MOVE_ALL)
#define PLACING_FLAGS	(MOVING_FLAGS | PMBIND_F_POPULATE | PMBIND_F_STRICT)

/**
 * struct request - a checked call of pmbind()
 * @addr: the start of the range
 * @len: its length, in whole pages
 * @mode: PMBIND_DEFAULT, PMBIND_PREFERRED or PMBIND_BIND
 * @flags: some of PLACING_FLAGS
 * @nr_ids: the length of the list
 * @ids: the list
 * @nodes: the node of each entry; -1 if that is offline or outside the cpuset
 * @placed: the pages placed on each entry
 * @report: the pages left behind
 */
struct request {
	char *addr;
	size_t len;
	unsigned int mode;
	unsigned int flags;
	unsigned int nr_ids;
	uint64_t ids[PMBIND_MAX_IDS];
	int nodes[PMBIND_MAX_IDS];
	uint64_t placed[PMBIND_MAX_IDS];
	struct pmbind_report report;
};

/* Whether a bind that failed with @code has been recorded all the same. */
bool binding_stands(int code);

/* bind.c */
int bind_request(struct request *request);

/* place.c */
int place_by_syscalls(struct request *request, char *addr, size_t len);

#endif
