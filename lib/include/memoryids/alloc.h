/* SPDX-License-Identifier: MIT */
/* The allocators of libmemoryids: buffers, blocks and arenas. <memoryids.h> includes this. */
#ifndef MEMORYIDS_ALLOC_H
#define MEMORYIDS_ALLOC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct memid_policy;

/* The growable buffer */

struct memid_buf;

/**
 * memid_buf_new() - make an empty buffer
 * @policy: where its memory goes, or NULL for no binding; it is copied
 * @align: the alignment of its data: a power of two, or 0 for malloc()'s
 *
 * A small buffer shares its pages with others of the same policy. A large one has
 * its own, and grows without copying a byte.
 *
 * Return: the buffer, or NULL with errno set. It also fails if @policy cannot be
 * bound on this machine.
 */
struct memid_buf *memid_buf_new(const struct memid_policy *policy, size_t align);

/**
 * memid_buf_resize() - set the size of a buffer
 * @buf: the buffer
 * @size: in bytes. New bytes are not initialised, and shrinking keeps the capacity.
 *
 * Growth past the capacity may move the data, but keeps its contents, alignment
 * and policy.
 *
 * Return: 0, or -1 with errno set and the buffer unchanged, at the same address.
 * errno is ENOMEM if a PMBIND_BIND list has no room for the growth.
 */
int memid_buf_resize(struct memid_buf *buf, size_t size);

/**
 * memid_buf_reserve() - raise the capacity of a buffer
 * @buf: the buffer
 * @capacity: the size in bytes up to which it can then grow without moving or failing
 *
 * Return: as memid_buf_resize().
 */
int memid_buf_reserve(struct memid_buf *buf, size_t capacity);

/**
 * memid_buf_append() - add bytes to the end of a buffer
 * @buf: the buffer
 * @data: the bytes, which may lie in @buf
 * @size: how many
 *
 * Return: as memid_buf_resize().
 */
int memid_buf_append(struct memid_buf *buf, const void *data, size_t size);

/**
 * memid_buf_shrink_to_fit() - give back the capacity that a buffer does not use
 * @buf: the buffer
 *
 * The capacity becomes the size rounded up to whole pages, or to a power of two
 * for a buffer that shares its pages. The data may move if the buffer is small
 * and not pinned.
 *
 * Return: as memid_buf_resize().
 */
int memid_buf_shrink_to_fit(struct memid_buf *buf);

/**
 * memid_buf_pin() - fix the address of a buffer for good
 * @buf: the buffer, whose data this call may move for the last time
 * @max_capacity: the bytes of address space to set aside, which take no memory
 *
 * From now on the buffer can grow to @max_capacity or its present capacity,
 * whichever is larger, rounded up to whole pages. Growing it further fails with
 * ENOMEM, and so does pinning it again for more. This call does not lock any page
 * in memory.
 *
 * Return: as memid_buf_resize().
 */
int memid_buf_pin(struct memid_buf *buf, size_t max_capacity);

/**
 * memid_buf_rebind() - give a buffer another policy
 * @buf: the buffer
 * @policy: the policy for its growth from now on
 * @flags: as for pmbind(); PMBIND_F_MOVE also moves what it holds
 *
 * No other buffer is affected. So if @flags is not 0, a buffer that shares its
 * pages moves to pages of the new policy, and its address changes.
 *
 * Return: as pmbind(). After ENOMEM, EIO or EINTR from placing its pages, the
 * buffer has the new policy all the same.
 */
int memid_buf_rebind(struct memid_buf *buf, const struct memid_policy *policy, unsigned int flags);

/**
 * memid_buf_data() - the contents of a buffer
 * @buf: the buffer
 *
 * Return: their address, which may be NULL while the capacity is 0.
 */
void *memid_buf_data(const struct memid_buf *buf);

/**
 * memid_buf_size() - the size of a buffer
 * @buf: the buffer
 *
 * Return: the bytes that it holds.
 */
size_t memid_buf_size(const struct memid_buf *buf);

/**
 * memid_buf_capacity() - the capacity of a buffer
 * @buf: the buffer
 *
 * Return: the bytes that it can hold without growing.
 */
size_t memid_buf_capacity(const struct memid_buf *buf);

/**
 * memid_buf_free() - free a buffer and its memory
 * @buf: the buffer, or NULL
 */
void memid_buf_free(struct memid_buf *buf);

/* Blocks: buffers that are known by their address, as malloc()'s are */

/**
 * memid_block_alloc() - allocate an aligned array that can be reallocated
 * @policy: where its memory goes, or NULL for no binding; it is copied
 * @count: the number of elements, which may be 0
 * @size: the bytes of each element, which may be 0
 * @align: a power of two, or 0 for malloc()'s
 *
 * Return: an uninitialised block, which only memid_block_free() can free, or NULL
 * with errno set. errno is also ENOMEM if @count times @size overflows.
 */
void *memid_block_alloc(const struct memid_policy *policy, size_t count, size_t size, size_t align);

/**
 * memid_block_realloc() - resize a block, and keep its alignment and policy
 * @block: the block, or NULL for a new, unbound one
 * @count: the number of elements. With 0 the block is empty, and not freed.
 * @size: the bytes of each
 * @align: a stricter alignment for it to have from now on, or 0
 *
 * The contents are kept up to the lesser size. A large block is never copied.
 *
 * Return: the block, which may have moved, or NULL with errno set and @block
 * valid and unchanged. errno is also ENOMEM if @count times @size overflows, and
 * EINVAL if @block is not a block.
 */
void *memid_block_realloc(void *block, size_t count, size_t size, size_t align);

/**
 * memid_block_free() - free a block
 * @block: the block, or NULL
 *
 * Return: 0, or -1 with EINVAL if no block starts there.
 */
int memid_block_free(void *block);

/* The arena */

struct memid_arena;

/**
 * struct memid_mark - a position in an arena
 * @opaque: private
 *
 * A mark is a plain value, and needs no freeing.
 */
struct memid_mark {
	uint64_t opaque[4];
};

/**
 * memid_arena_new() - make an arena: a bump allocator that learns its size
 * @policy: where its memory goes, or NULL for no binding; it is copied
 * @size_hint: the capacity to start with, or 0 for a small one
 *
 * From its third pass at the latest, a workload that repeats between resets makes
 * no system call and takes no page fault.
 *
 * Return: the arena, or NULL with errno set. It also fails if @policy cannot be
 * bound on this machine, or has no room for @size_hint.
 */
struct memid_arena *memid_arena_new(const struct memid_policy *policy, size_t size_hint);

/**
 * memid_arena_default() - the calling thread's own arena
 *
 * It is made by the first call, is unbound until memid_arena_rebind(), and is
 * freed when the thread exits. If the thread frees it sooner, the next call makes
 * another. Other code uses it too, so reset it only to marks of your own.
 *
 * Return: the arena, or NULL.
 */
struct memid_arena *memid_arena_default(void);

/**
 * memid_arena_alloc() - allocate from an arena
 * @arena: the arena
 * @size: in bytes. With 0 the result is aligned and not NULL, but not unique.
 * @align: a power of two, or 0 for malloc()'s
 *
 * A full arena grows, and what it has handed out never moves. This is also a
 * macro, which inlines the common case and evaluates each argument once.
 *
 * Return: uninitialised memory, which is valid until a reset to an earlier mark,
 * or NULL with errno set and every allocation intact. errno is ENOMEM if the arena
 * would outgrow its limit or a PMBIND_BIND list.
 */
void *memid_arena_alloc(struct memid_arena *arena, size_t size, size_t align);

/**
 * memid_arena_checkpoint() - mark the present position of an arena
 * @arena: the arena
 *
 * Return: the mark, to which the arena can be reset any number of times. It
 * becomes stale when the arena is reset to an earlier position.
 */
struct memid_mark memid_arena_checkpoint(struct memid_arena *arena);

/**
 * memid_arena_reset() - drop what was allocated since a checkpoint
 * @arena: the arena
 * @mark: the checkpoint
 *
 * The arena keeps the pages. In a program that runs under AddressSanitizer, the
 * dropped bytes are poisoned.
 *
 * Return: 0, or -1 with EINVAL and no change if @mark is stale or not @arena's.
 */
int memid_arena_reset(struct memid_arena *arena, struct memid_mark mark);

/**
 * memid_arena_trim() - give back the pages that an arena is not using
 * @arena: the arena, whose allocations and marks stay valid
 */
void memid_arena_trim(struct memid_arena *arena);

/**
 * memid_arena_set_limit() - cap the bytes that an arena uses, padding included
 * @arena: the arena, which gives back any pages past the limit
 * @limit: in bytes, or SIZE_MAX for no limit, which is the default
 *
 * Return: 0, or -1 with EBUSY if it already uses more.
 */
int memid_arena_set_limit(struct memid_arena *arena, size_t limit);

/**
 * memid_arena_rebind() - give an arena another policy
 * @arena: the arena
 * @policy: the policy for its growth from now on
 * @flags: as for pmbind(); PMBIND_F_MOVE also moves its pages, used or not
 *
 * No address changes.
 *
 * Return: as pmbind(). After ENOMEM, EIO or EINTR from placing its pages, the
 * arena has the new policy all the same.
 */
int memid_arena_rebind(struct memid_arena *arena, const struct memid_policy *policy,
		       unsigned int flags);

/**
 * struct memid_arena_stats - the state of an arena
 * @used: the bytes allocated now, padding included
 * @peak: the most that @used has ever been
 * @capacity: the bytes of the pages that it holds
 * @limit: see memid_arena_set_limit()
 * @spills: how many allocations have found it full, and made it grow
 * @regions: how many separate ranges of addresses its pages lie in now
 * @reserved: zero
 */
struct memid_arena_stats {
	uint64_t used;
	uint64_t peak;
	uint64_t capacity;
	uint64_t limit;
	uint64_t spills;
	uint64_t regions;
	uint64_t reserved[10];
};

/**
 * memid_arena_get_stats() - read the counters of an arena, with no system call
 * @arena: the arena
 * @stats: receives them
 */
void memid_arena_get_stats(const struct memid_arena *arena, struct memid_arena_stats *stats);

/**
 * memid_arena_bytes_on() - ask the kernel how much of an arena lies on an id
 * @arena: the arena
 * @id: the number of the id
 *
 * Return: the bytes of its capacity that are resident there, or -1 as for
 * memid_where().
 */
ssize_t memid_arena_bytes_on(const struct memid_arena *arena, unsigned long id);

/**
 * memid_arena_free() - free an arena and all that was allocated from it
 * @arena: the arena, or NULL
 */
void memid_arena_free(struct memid_arena *arena);

/**
 * MEMID_ARENA_SCOPE() - reset an arena when the enclosing block is left
 * @from: the arena, which is evaluated once
 *
 * This is a declaration that takes a checkpoint. The arena is reset to it on any
 * way out of the block except longjmp().
 */
#define MEMID_ARENA_SCOPE(from)								\
	struct memid_arena_scope MEMID_SCOPE_NAME(__COUNTER__)				\
		__attribute__((__cleanup__(memid_arena_leave), __unused__)) =		\
		memid_arena_enter(from)

/* The rest serves the two macros, and is not for direct use. */

#define MEMID_SCOPE_NAME(number) MEMID_SCOPE_PASTE(number)
#define MEMID_SCOPE_PASTE(number) memid_arena_scope_##number

struct memid_arena_scope {
	struct memid_arena *arena;
	struct memid_mark mark;
};

static inline struct memid_arena_scope memid_arena_enter(struct memid_arena *arena)
{
	struct memid_arena_scope scope = { arena, memid_arena_checkpoint(arena) };

	return scope;
}

static inline void memid_arena_leave(struct memid_arena_scope *scope)
{
	memid_arena_reset(scope->arena, scope->mark);
}

/* Every arena begins with this. The cursor is never 0; an end of 0 turns inlining off. */
struct memid_arena_window {
	uintptr_t cursor;
	uintptr_t end;
};

/* What an alignment of 0 stands for. */
#define MEMID_DEFAULT_ALIGN 16

static inline void *memid_arena_bump(struct memid_arena *arena, size_t size, size_t align)
{
	struct memid_arena_window *window = (struct memid_arena_window *)(void *)arena;
	size_t mask = (align ? align : MEMID_DEFAULT_ALIGN) - 1;
	uintptr_t start = (window->cursor + mask) & ~mask, end = start + size;

	/* Rounding up can only wrap to 0. */
	if (__builtin_expect((align & mask) || !start || end < start || end > window->end, 0))
		return memid_arena_alloc(arena, size, align);

	window->cursor = end;
	return (void *)start;
}

#define memid_arena_alloc(arena, size, align) memid_arena_bump(arena, size, align)

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* MEMORYIDS_ALLOC_H */
