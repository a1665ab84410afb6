/* SPDX-License-Identifier: MIT */
/*
 * libmemoryids-plan, the lifetime planner: overlays buffers whose lifetimes are
 * known beforehand. The pkg-config packages memoryids and memoryids-plan link it.
 *
 * Describe the buffers, solve, and instantiate. Only memid_plan_set_policy() and
 * memid_plan_instantiate() look at the machine; the rest is computation on memory
 * from malloc(), and gives the same result for the same input. In each struct,
 * zero is the default of every field, and @reserved must be zero.
 */
#ifndef MEMORYIDS_PLAN_H
#define MEMORYIDS_PLAN_H

#include <memoryids.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* The limits of one plan. Later versions may raise them. */
#define MEMID_PLAN_MAX_BUFFERS	2000000
#define MEMID_PLAN_MAX_BARRIERS	2000000
#define MEMID_PLAN_MAX_THREADS	65536
#define MEMID_PLAN_MAX_ALIGN	(UINT64_C(1) << 32)
#define MEMID_PLAN_MAX_BYTES	(UINT64_C(1) << 60)

/* In place of an id: any memory. */
#define MEMID_PLAN_ANY		UINT32_MAX

/* In place of a capacity or an effort. */
#define MEMID_PLAN_UNLIMITED	UINT64_MAX

/* Describing a program */

struct memid_plan;

/* Several threads run the program. Any barrier or stated ownership implies this. */
#define MEMID_PLAN_THREADED	(1U << 0)
/* The program is the body of a loop: its start follows its end, with no barrier implied. */
#define MEMID_PLAN_LOOP		(1U << 1)

/**
 * memid_plan_new() - make an empty plan
 * @flags: MEMID_PLAN_THREADED, MEMID_PLAN_LOOP
 *
 * Return: the plan, or NULL.
 */
struct memid_plan *memid_plan_new(unsigned int flags);

/**
 * memid_plan_free() - free a plan, but not the memory instantiated from it
 * @plan: the plan, or NULL
 */
void memid_plan_free(struct memid_plan *plan);

/**
 * enum memid_ownership - which thread touches which byte of a buffer
 * @MEMID_OWNER_UNSTATED: as @MEMID_OWNER_SHARED, if the plan is threaded at all
 * @MEMID_OWNER_SHARED: any thread, any byte
 * @MEMID_OWNER_THREAD: one thread, every byte
 * @MEMID_OWNER_BLOCK: byte i belongs to thread i / B, where B is size / threads
 *	rounded up to a whole number of chunks
 * @MEMID_OWNER_CYCLIC: byte i belongs to thread (i / chunk) % threads
 */
enum memid_ownership {
	MEMID_OWNER_UNSTATED,
	MEMID_OWNER_SHARED,
	MEMID_OWNER_THREAD,
	MEMID_OWNER_BLOCK,
	MEMID_OWNER_CYCLIC,
};

/* The buffer must lie on the tier of its @id. */
#define MEMID_BUFFER_PINNED	(1U << 0)

/**
 * struct memid_plan_buffer - one buffer of a program
 * @lower: the time of its first use, in any unit
 * @upper: a later time, from which it is no longer used
 * @size: in bytes; may be 0
 * @align: its offset is a multiple of this; 0 means 1. Its address is too, if
 *	this is a power of two.
 * @accesses: how much it is used, in any unit. The most per byte get the first tier.
 * @chunk: bytes; the element size for MEMID_OWNER_BLOCK, where 0 means 1, and the
 *	length of one thread's turn for MEMID_OWNER_CYCLIC
 * @ownership: an enum memid_ownership
 * @thread: the owner, from 0, for MEMID_OWNER_THREAD
 * @threads: how many split it, for MEMID_OWNER_BLOCK and MEMID_OWNER_CYCLIC
 * @flags: MEMID_BUFFER_PINNED
 * @id: for MEMID_BUFFER_PINNED
 * @reserved: zero, as is every field that does not apply
 */
struct memid_plan_buffer {
	int64_t lower;
	int64_t upper;
	uint64_t size;
	uint64_t align;
	uint64_t accesses;
	uint64_t chunk;
	uint32_t ownership;
	uint32_t thread;
	uint32_t threads;
	uint32_t flags;
	uint32_t id;
	uint32_t reserved[11];
};

/**
 * memid_plan_add() - add a buffer
 * @plan: the plan
 * @buffer: its description, which is copied
 *
 * Return: its index, counting from 0, or -1 with the plan unchanged: EINVAL,
 * E2BIG past MEMID_PLAN_MAX_BUFFERS, or EOVERFLOW if all sizes and alignments
 * would add up to more than MEMID_PLAN_MAX_BYTES.
 */
ssize_t memid_plan_add(struct memid_plan *plan, const struct memid_plan_buffer *buffer);

/**
 * memid_plan_add_barrier() - declare a point at which all threads wait for each other
 * @plan: the plan
 * @time: it lies between buffers a and b if a.upper <= @time <= b.lower
 *
 * In a threaded plan two buffers share a byte only if their lifetimes are
 * disjoint, and a barrier lies between them or the byte belongs to the same one
 * thread in both. In a loop that holds from each iteration to the next, too.
 *
 * Return: 0, or -1 with E2BIG past MEMID_PLAN_MAX_BARRIERS.
 */
int memid_plan_add_barrier(struct memid_plan *plan, int64_t time);

/* Tiers. A plan that is given none has one: MEMID_PLAN_ANY, with no limit. */

/**
 * memid_plan_set_policy() - replace the tiers with the ids of a policy
 * @plan: the plan
 * @policy: PMBIND_BIND, PMBIND_PREFERRED or unbound; it is copied
 *
 * Each id's capacity is its room at this moment. PMBIND_PREFERRED adds a last
 * tier of MEMID_PLAN_ANY with no limit.
 *
 * Return: 0, or -1 with the plan unchanged: ENODEV, or EINVAL for an interleave.
 */
int memid_plan_set_policy(struct memid_plan *plan, const struct memid_policy *policy);

/**
 * memid_plan_set_capacity() - set the capacity of a tier
 * @plan: the plan
 * @id: the tier's id or MEMID_PLAN_ANY. If no tier has it, one is added at the end;
 *	the id need not exist until the plan is instantiated.
 * @capacity: bytes, or MEMID_PLAN_UNLIMITED for as few as can be found
 *
 * Return: 0, or -1 with E2BIG if there are more tiers than a policy can give.
 */
int memid_plan_set_capacity(struct memid_plan *plan, uint32_t id, uint64_t capacity);

/**
 * struct memid_plan_tier - one tier of a plan
 * @capacity: bytes, or MEMID_PLAN_UNLIMITED
 * @peak: the end of the highest buffer on it
 * @buffers: how many lie on it
 * @id: its id, or MEMID_PLAN_ANY
 * @reserved: zero
 */
struct memid_plan_tier {
	uint64_t capacity;
	uint64_t peak;
	uint64_t buffers;
	uint32_t id;
	uint32_t reserved[9];
};

/**
 * memid_plan_get_tier() - describe a tier
 * @plan: the plan
 * @index: its position, from 0
 * @tier: receives the description
 *
 * Return: 0, or -1 with ERANGE past the last.
 */
int memid_plan_get_tier(const struct memid_plan *plan, size_t index, struct memid_plan_tier *tier);

/* Solving */

/**
 * struct memid_plan_result - how good a layout is
 * @peak: the bytes that it takes, on all tiers together; 0 while there is none
 * @bound: no layout takes fewer, with any barriers that the solver was allowed to add
 * @effort: the effort spent
 * @extra_barriers: how many barriers it needs besides those declared
 * @reserved: zero
 */
struct memid_plan_result {
	uint64_t peak;
	uint64_t bound;
	uint64_t effort;
	uint64_t extra_barriers;
	uint64_t reserved[8];
};

/* Make a few greedy passes, and no search. */
#define MEMID_SOLVE_FAST		(1U << 0)
/* If the buffers do not fit, add as few barriers as can be found that make them fit. */
#define MEMID_SOLVE_ADD_BARRIERS	(1U << 1)

/**
 * struct memid_plan_options - how to solve
 * @effort: the most work to do. It is counted and not timed, but a unit is about a
 *	millisecond. The default is 3,000, or 30,000 if every tier has a capacity and
 *	there are no @flags. A first layout is made even if that takes more.
 * @progress: NULL, or is called every few units of effort. If it returns other
 *	than 0, the solver ends soon with the best that it has.
 * @context: is passed to @progress
 * @flags: MEMID_SOLVE_FAST, MEMID_SOLVE_ADD_BARRIERS
 * @reserved: zero
 */
struct memid_plan_options {
	uint64_t effort;
	int (*progress)(const struct memid_plan_result *so_far, void *context);
	void *context;
	uint32_t flags;
	uint32_t reserved[15];
};

/**
 * memid_plan_solve() - give every buffer a tier and an offset
 * @plan: the plan. Earlier places and extra barriers are replaced.
 * @options: NULL for the defaults
 * @result: NULL, or describes the layout
 *
 * Return: 0 if the layout fits every capacity. Otherwise -1 with ENOSPC if it is
 * proved that none does, ETIMEDOUT if the effort ran out first, or ECANCELED if
 * @options->progress ended the search; after these three the plan and @result hold
 * a layout whose only fault is its size. EINVAL (such as a pin to an id that is no
 * tier) and ENOMEM change nothing.
 */
int memid_plan_solve(struct memid_plan *plan, const struct memid_plan_options *options,
		     struct memid_plan_result *result);

/**
 * memid_plan_get_extra_barriers() - the barriers that the latest solve has added
 * @plan: the plan
 * @times: receives the first @max of them, in order. The program must wait at each.
 * @max: may be 0
 *
 * Return: how many there are, which may be more than @max.
 */
size_t memid_plan_get_extra_barriers(const struct memid_plan *plan, int64_t *times, size_t max);

/**
 * memid_plan_get_place() - where a buffer lies
 * @plan: the plan
 * @index: the buffer
 * @id: NULL, or receives the id of its tier
 * @offset: NULL, or receives its offset in that tier
 *
 * Return: 0, or -1 with ERANGE (no such buffer) or ENODATA (it has no place yet).
 */
int memid_plan_get_place(const struct memid_plan *plan, size_t index, uint32_t *id,
			 uint64_t *offset);

/**
 * memid_plan_set_place() - place a buffer by hand, to verify or instantiate a stored layout
 * @plan: the plan
 * @index: the buffer
 * @id: the id of its tier
 * @offset: its offset in that tier
 *
 * Return: 0, or -1 with ERANGE (no such buffer) or EOVERFLOW.
 */
int memid_plan_set_place(struct memid_plan *plan, size_t index, uint32_t id, uint64_t offset);

/* Verifying */

/**
 * enum memid_fault_kind - what is wrong with a layout
 * @MEMID_FAULT_NONE: nothing, or the check could not be made
 * @MEMID_FAULT_UNPLACED: a buffer has no place
 * @MEMID_FAULT_TIER: it lies on an id that is no tier, or is pinned to another
 * @MEMID_FAULT_ALIGNMENT: its offset is no multiple of its alignment
 * @MEMID_FAULT_CAPACITY: it ends past its tier's capacity
 * @MEMID_FAULT_OVERLAP: it shares a byte with another that is still alive
 * @MEMID_FAULT_RACE: it takes over a byte that another thread may still be using
 * @MEMID_FAULT_LOOP_RACE: likewise, from the iteration before
 */
enum memid_fault_kind {
	MEMID_FAULT_NONE,
	MEMID_FAULT_UNPLACED,
	MEMID_FAULT_TIER,
	MEMID_FAULT_ALIGNMENT,
	MEMID_FAULT_CAPACITY,
	MEMID_FAULT_OVERLAP,
	MEMID_FAULT_RACE,
	MEMID_FAULT_LOOP_RACE,
};

/**
 * struct memid_plan_fault - one fault of a layout
 * @buffer: the index of the buffer at fault
 * @other: the buffer that had the byte before it; or the same as @buffer
 * @offset: that byte; or the offset of @buffer
 * @kind: an enum memid_fault_kind, to which later versions may add
 * @reserved: zero
 */
struct memid_plan_fault {
	uint64_t buffer;
	uint64_t other;
	uint64_t offset;
	uint32_t kind;
	uint32_t reserved[9];
};

/**
 * memid_plan_verify() - check a layout, wherever it came from
 * @plan: the plan. Its extra barriers count as barriers.
 * @fault: NULL, or receives the first fault found
 *
 * Return: 0 if the layout is sound, or -1 with EINVAL if it is not, or ENOMEM.
 */
int memid_plan_verify(const struct memid_plan *plan, struct memid_plan_fault *fault);

/* Instantiating */

struct memid_plan_memory;

/**
 * memid_plan_instantiate() - verify a plan, and get memory for it
 * @plan: the plan, which may be instantiated many times, and freed afterwards
 *
 * Each tier in use becomes one region, bound to its id and populated unless the
 * policy is lazy. Under PMBIND_PREFERRED a tier that no longer has the room
 * spills to the later ones, unless a buffer is pinned to it.
 *
 * Return: the memory, or NULL with nothing allocated: EINVAL if the layout is not
 * sound, and otherwise as for pmbind(), such as ENOMEM if an id is full.
 */
struct memid_plan_memory *memid_plan_instantiate(const struct memid_plan *plan);

/**
 * memid_plan_pointer() - the address of a buffer
 * @memory: an instantiated plan
 * @index: the buffer
 *
 * Any number of threads may call this at once.
 *
 * Return: the address, valid for as long as @memory, or NULL (ERANGE).
 */
void *memid_plan_pointer(const struct memid_plan_memory *memory, size_t index);

/**
 * memid_plan_memory_free() - free an instantiated plan
 * @memory: the memory, or NULL
 */
void memid_plan_memory_free(struct memid_plan_memory *memory);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* MEMORYIDS_PLAN_H */
