// SPDX-License-Identifier: MIT
/* Each allocator, used as its own manual would have it. */
#include <memkind.h>
#include <memoryids.h>
#include <obstack.h>
#include <stdlib.h>

#include "contenders.h"

/* Defines small_NAME() and large_NAME() from NAME_new(), NAME_alloc() and NAME_release(). */
#define TEMPORARIES(name)								\
	static struct result small_##name(void)						\
	{										\
		struct allocator with = { name##_alloc, name##_release };		\
											\
		return small_work(with, name##_new(SMALL_TOTAL));			\
	}										\
	static struct result large_##name(void)						\
	{										\
		struct allocator with = { name##_alloc, name##_release };		\
											\
		return large_work(with, name##_new(LARGE_TOTAL));			\
	}

/* A real list, so that growth pays for placement as it would in HBM. */
static const struct memid_policy *fastest(void)
{
	static struct memid_policy policy;

	if (memid_policy_parse(&policy, "bandwidth"))
		fail_work(memid_last_error());
	return &policy;
}

static struct memid_mark empty;

/* Alone among the bump allocators, it is not told the size. */
static void *arena_new(size_t size)
{
	struct memid_arena *arena = memid_arena_new(fastest(), 0);

	(void)size;
	if (!arena)
		fail_work(memid_last_error());
	empty = memid_arena_checkpoint(arena);
	return arena;
}

static inline void *arena_alloc(void *arena, size_t size)
{
	return memid_arena_alloc(arena, size, ALIGNMENT);
}

static inline void arena_release(void *arena, void **addrs, size_t count)
{
	(void)addrs;
	(void)count;
	if (memid_arena_reset(arena, empty))
		fail_work(memid_last_error());
}

TEMPORARIES(arena)

/* The least that an allocator can do: align, check the end, advance. */
struct bump {
	uintptr_t cursor;
	uintptr_t end;
	char *buffer;
};

static void *bump_new(size_t size)
{
	static struct bump bump;

	bump.buffer = malloc(size);
	if (!bump.buffer)
		fail_work("no memory for the buffer");
	bump.cursor = (uintptr_t)bump.buffer;
	bump.end = bump.cursor + size;
	return &bump;
}

static inline void *bump_alloc(void *state, size_t size)
{
	struct bump *bump = state;
	uintptr_t addr = (bump->cursor + ALIGNMENT - 1) & ~(uintptr_t)(ALIGNMENT - 1);

	if (addr + size > bump->end)
		return NULL;
	bump->cursor = addr + size;
	return (void *)addr;
}

static inline void bump_release(void *state, void **addrs, size_t count)
{
	struct bump *bump = state;

	(void)addrs;
	(void)count;
	bump->cursor = (uintptr_t)bump->buffer;
}

TEMPORARIES(bump)

static void *stack_new(size_t size)
{
	static struct obstack stack;

	obstack_specify_allocation(&stack, size + 4096, ALIGNMENT, malloc, free);
	return &stack;
}

static inline void *stack_alloc(void *stack, size_t size)
{
	return obstack_alloc((struct obstack *)stack, size);
}

static inline void stack_release(void *stack, void **addrs, size_t count)
{
	(void)count;
	obstack_free((struct obstack *)stack, addrs[0]);
}

TEMPORARIES(stack)

static void *heap_new(size_t size)
{
	(void)size;
	return NULL;
}

static inline void *heap_alloc(void *state, size_t size)
{
	(void)state;
	return malloc(size);
}

static inline void heap_release(void *state, void **addrs, size_t count)
{
	(void)state;
	for (size_t i = 0; i < count; i++)
		free(addrs[i]);
}

TEMPORARIES(heap)

/* Like the kinds for HBM it has arenas of its own and binds them, and every machine has it. */
static void *kind_new(size_t size)
{
	(void)size;
	return MEMKIND_REGULAR;
}

static inline void *kind_alloc(void *kind, size_t size)
{
	return memkind_malloc(kind, size);
}

static inline void kind_release(void *kind, void **addrs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		memkind_free(kind, addrs[i]);
}

TEMPORARIES(kind)

static struct memid_buf *buf;

static void *resize_buf(void *addr, size_t old, size_t size)
{
	(void)addr;
	(void)old;
	return !buf || memid_buf_resize(buf, size) ? NULL : memid_buf_data(buf);
}

static struct result grow_buf(void)
{
	buf = memid_buf_new(fastest(), GROW_ALIGN);
	return grow_work(resize_buf);
}

static struct result grow_unbound_buf(void)
{
	buf = memid_buf_new(NULL, GROW_ALIGN);
	return grow_work(resize_buf);
}

static void *resize_block(void *addr, size_t old, size_t size)
{
	return old ? memid_block_realloc(addr, size, 1, 0) :
		     memid_block_alloc(fastest(), size, 1, GROW_ALIGN);
}

static struct result grow_block(void)
{
	return grow_work(resize_block);
}

static void *resize_by_copy(void *addr, size_t old, size_t size)
{
	void *copy;

	if (posix_memalign(&copy, GROW_ALIGN, size))
		return NULL;
	if (addr)
		memcpy(copy, addr, old);
	free(addr);
	return copy;
}

static struct result grow_by_copy(void)
{
	return grow_work(resize_by_copy);
}

static void *resize_heap(void *addr, size_t old, size_t size)
{
	return old ? realloc(addr, size) : aligned_alloc(GROW_ALIGN, size);
}

static struct result grow_heap(void)
{
	return grow_work(resize_heap);
}

static void *resize_kind(void *addr, size_t old, size_t size)
{
	if (old)
		return memkind_realloc(MEMKIND_REGULAR, addr, size);
	return memkind_posix_memalign(MEMKIND_REGULAR, &addr, GROW_ALIGN, size) ? NULL : addr;
}

static struct result grow_kind(void)
{
	return grow_work(resize_kind);
}

#define JEMALLOC "libjemalloc.so.2"
#define MIMALLOC "libmimalloc.so.2"

const struct contender contenders[NR_CONTENDERS] = {
	[OURS] = { .name = "memoryids", .run = { small_arena, large_arena, grow_buf } },
	[BUMP] = { .name = "bump pointer, reused buffer", .run = { small_bump, large_bump } },
	[GLIBC] = { .name = "glibc", .run = { small_heap, large_heap, grow_heap } },
	[COPYING] = { .name = "posix_memalign + memcpy", .run[GROW] = grow_by_copy },
	{ .name = "memoryids, unbound", .run[GROW] = grow_unbound_buf },
	{ .name = "memid_block_realloc", .run[GROW] = grow_block },
	{ .name = "obstack, pre-sized", .run = { small_stack, large_stack } },
	{ .name = "std::pmr, pre-sized", .run = { small_pmr, large_pmr } },
	{ .name = "jemalloc", .run = { small_heap, large_heap, grow_heap }, .preload = JEMALLOC },
	{ .name = "mimalloc", .run = { small_heap, large_heap, grow_heap }, .preload = MIMALLOC },
	{ .name = "memkind", .run = { small_kind, large_kind, grow_kind } },
	{
		.name = "glibc, retaining",
		.run = { small_heap, large_heap, grow_heap },
		.tuning = "GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=0x100000000",
	}, {
		.name = "jemalloc, retaining",
		.run = { small_heap, large_heap, grow_heap },
		.preload = JEMALLOC,
		.tuning = "MALLOC_CONF=dirty_decay_ms:-1,muzzy_decay_ms:-1,oversize_threshold:0",
	}, {
		.name = "mimalloc, retaining",
		.run = { small_heap, large_heap, grow_heap },
		.preload = MIMALLOC,
		.tuning = "MIMALLOC_RESERVE_OS_MEMORY=4GiB",
	}, {
		.name = "memkind, retaining",
		.run = { small_kind, large_kind, grow_kind },
		.tuning = "MEMKIND_HOG_MEMORY=1",
	},
};
