/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_TRANSFER_H
#define MEMID_MOVE_TRANSFER_H

#include "batch.h"

/* The arguments of move_pages(2). Each thread has its own, with room for @size addresses. All zeroes is an empty one. */
struct call {
	void **pages;
	int *nodes;
	int *results;
	size_t count;
	size_t size;
};

bool call_reserve(struct call *call, struct batch *batch, size_t count);
void call_free(const struct call *call);
void transfer_by_module(struct batch *batch, struct transfer *first, struct transfer *end);
void transfer_by_syscall(struct batch *batch, struct call *call, struct transfer *first, struct transfer *end);

/* How many addresses name all pages of @run. */
static inline size_t addresses_of(const struct run *run)
{
	return run->kind & RUN_HUGETLB ? 1 : run->nr;
}

static inline void leave_transfer(struct transfer *transfer, uint32_t stuck, uint8_t reason, bool needs_syscall)
{
	transfer->run->stuck = stuck;
	transfer->run->reason = reason;
	transfer->needs_syscall = stuck && needs_syscall;
}

#endif
