/* SPDX-License-Identifier: MIT */
/*
 * libmemoryids-rings, the scoped rings: memory and dependencies for a runtime that
 * submits tasks from nested scopes. They run no task themselves. The pkg-config
 * packages memoryids and memoryids-rings link it.
 *
 * Any thread may call memid_task_complete(). Only one thread at a time may make
 * the other calls on one object.
 */
#ifndef MEMORYIDS_RINGS_H
#define MEMORYIDS_RINGS_H

#include <memoryids.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* How many rings memid_rings_new() makes. */
#define MEMID_RINGS_DEFAULT	8

/* The mode of an access is one of these, or both. */
#define MEMID_READ		(1U << 0)
#define MEMID_WRITE		(1U << 1)

#define MEMID_ACCESS_DIMS	5

struct memid_rings;

/**
 * struct memid_dim - one dimension of a strided view
 * @count: the number of its elements
 * @stride: the bytes from one to the next; may be negative, or 0 for a broadcast
 *
 * If both are 0 the dimension is unused. If only @count is 0, the view is empty.
 */
struct memid_dim {
	size_t count;
	ptrdiff_t stride;
};

/**
 * struct memid_access - memory that a task reads or writes
 * @addr: the first element, in one allocation from the rings or in any other
 *	memory. It is never dereferenced.
 * @len: the contiguous bytes of each element; 0 for an access to nothing
 * @mode: MEMID_READ, MEMID_WRITE or both
 * @flags: zero
 * @dims: how the element repeats, in any order; all zero for a contiguous range
 * @reserved: zero
 */
struct memid_access {
	const void *addr;
	size_t len;
	unsigned int mode;
	unsigned int flags;
	struct memid_dim dims[MEMID_ACCESS_DIMS];
	size_t reserved;
};

/**
 * struct memid_ring_config - the description of one ring
 * @policy: where its memory goes; it is copied
 * @size: the bytes that it holds, not 0
 * @reserved: zero
 */
struct memid_ring_config {
	const struct memid_policy *policy;
	size_t size;
	size_t reserved[6];
};

/**
 * struct memid_ring_stats - the state of one ring
 * @size: the bytes that it holds
 * @used: the bytes from its oldest allocation to its newest, padding included.
 *	A ring that has overflowed is all in use until it drains.
 * @peak: the most that @used has been
 * @committed: the bytes that have been made usable, in whole pages
 * @needed: the ring size that its latest EDEADLK would have needed; 0 if there was none
 * @stalls: how many allocations have found it full
 * @reserved: zero
 */
struct memid_ring_stats {
	uint64_t size;
	uint64_t used;
	uint64_t peak;
	uint64_t committed;
	uint64_t needed;
	uint64_t stalls;
	uint64_t reserved[10];
};

/**
 * memid_rings_new() - make MEMID_RINGS_DEFAULT rings that are all alike
 * @policy: where their memory goes; it is copied
 * @ring_bytes: the size of each, not 0. A ring takes memory only as it is used,
 *	but then keeps it, so each depth that allocates may come to take this much.
 *
 * Return: the rings, with no scope open, or NULL with errno set. It also fails if
 * @policy cannot be bound on this machine.
 */
struct memid_rings *memid_rings_new(const struct memid_policy *policy, size_t ring_bytes);

/**
 * memid_rings_new_each() - make rings that each have their own size and policy
 * @configs: the rings. The first serves outermost scopes, the second the scopes
 *	within those, and the last its own depth and all deeper ones.
 * @count: how many, from 1 to 64
 *
 * Return: as memid_rings_new().
 */
struct memid_rings *memid_rings_new_each(const struct memid_ring_config *configs, size_t count);

/**
 * memid_rings_free() - free rings and their memory
 * @rings: the rings, or NULL
 *
 * Open scopes and unfinished tasks are dropped, not waited for. No other thread
 * may still use the memory or complete a task.
 */
void memid_rings_free(struct memid_rings *rings);

/**
 * memid_rings_stats() - describe one ring
 * @rings: the rings
 * @ring: the number of the ring, from 0
 * @stats: receives its state, after the ring has reclaimed all that it can
 *
 * Return: 0, or -1 with ERANGE past the last ring.
 */
int memid_rings_stats(struct memid_rings *rings, size_t ring, struct memid_ring_stats *stats);

/**
 * memid_rings_find() - the ring that an address lies in
 * @rings: the rings
 * @addr: any address
 *
 * Return: the ring's number, from 0, or -1 with ENOENT for external memory.
 */
int memid_rings_find(const struct memid_rings *rings, const void *addr);

/**
 * memid_scope_begin() - open a scope within the current one
 * @rings: the rings
 *
 * Scopes nest to any depth.
 *
 * Return: 0, or -1.
 */
int memid_scope_begin(struct memid_rings *rings);

/**
 * memid_scope_end() - end the current scope, without waiting for its tasks
 * @rings: the rings
 *
 * Return: 0, or -1 with EINVAL if none is open.
 */
int memid_scope_end(struct memid_rings *rings);

/**
 * memid_scope_alloc() - allocate from the ring of the current scope
 * @rings: the rings
 * @size: in bytes. 0 takes no space, and gives an address that is not NULL.
 * @align: a power of two, or 0 for malloc()'s. It may be as large as the ring
 *	or a huge page.
 *
 * The contents are unspecified. The memory is reclaimed once the scope has
 * ended, every task that accesses it has completed, and all that is older in
 * its ring has been reclaimed. If the ring is full, this waits for other
 * threads to complete tasks.
 *
 * A scope fits if its allocations, laid end to end with the padding that aligns
 * them, are no larger than its ring. That holds regardless of when tasks complete.
 * If wrapping round leaves no free piece that is large enough, the ring overflows:
 * it gives back its free pages, takes new ones past its end, and serves no later
 * scope until it is empty. That is slow. To avoid it, make the ring larger than
 * the scope by the scope's largest allocation and its padding.
 *
 * Return: the memory, or NULL with no allocation changed. EDEADLK: the scope
 * does not fit; memid_last_error() and memid_rings_stats() give the ring size
 * that it needs. ENOMEM: a PMBIND_BIND list is full. EINVAL: the alignment is
 * invalid, or no scope is open.
 */
void *memid_scope_alloc(struct memid_rings *rings, size_t size, size_t align);

/**
 * memid_scope_try_alloc() - memid_scope_alloc() that never waits
 * @rings: the rings
 * @size: in bytes
 * @align: as for memid_scope_alloc()
 *
 * Return: as memid_scope_alloc(), or NULL with EAGAIN where that would wait.
 */
void *memid_scope_try_alloc(struct memid_rings *rings, size_t size, size_t align);

/**
 * memid_scope_timed_alloc() - memid_scope_alloc() that waits for a limited time
 * @rings: the rings
 * @size: in bytes
 * @align: as for memid_scope_alloc()
 * @timeout_ns: the longest wait, on CLOCK_MONOTONIC
 *
 * Return: as memid_scope_alloc(), or NULL with ETIMEDOUT.
 */
void *memid_scope_timed_alloc(struct memid_rings *rings, size_t size, size_t align,
			      uint64_t timeout_ns);

/**
 * memid_task_submit() - record a task, and report those that it must wait for
 * @rings: the rings; no scope need be open
 * @accesses: what it reads and writes; they may overlap each other
 * @count: how many; may be 0
 * @waits_for: NULL, or called once for each unfinished task that it must wait
 *	for, in no set order. The new task is recorded by then and no lock is
 *	held, so this may make any call but memid_rings_free(). Another thread may
 *	complete the reported task at any moment, even before this is entered.
 * @context: passed to @waits_for
 *
 * A read waits for the last writer of each of its bytes, and a write also for
 * the readers since. A task that has already completed is not reported, and all
 * that it did before completing is then visible to the caller. This call never
 * waits.
 *
 * Return: the task, a number from 0 that is larger than any before it, though
 * not always by 1. Or -1, with nothing changed and nothing reported. EINVAL: a
 * malformed access. EFAULT: an access to a ring that does not lie within one
 * allocation, or whose allocation has been reclaimed. E2BIG: more than 2^24
 * accesses. ENOMEM.
 */
int64_t memid_task_submit(struct memid_rings *rings, const struct memid_access *accesses,
			  size_t count, void (*waits_for)(int64_t task, void *context),
			  void *context);

/**
 * memid_task_complete() - say that a task has finished with its memory
 * @rings: the rings
 * @task: from memid_task_submit()
 *
 * Any thread may call this, for tasks in any order.
 *
 * Return: 0, or -1 with EINVAL if @task has completed already or never existed.
 */
int memid_task_complete(struct memid_rings *rings, int64_t task);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* MEMORYIDS_RINGS_H */
