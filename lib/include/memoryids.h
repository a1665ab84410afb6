/* SPDX-License-Identifier: MIT */
/*
 * libmemoryids: bind memory to an ordered list of kinds of physical memory.
 *
 * A call that fails returns -1 or NULL and sets errno, and memid_last_error()
 * gives the cause in words. One object belongs to one thread at a time;
 * everything else is thread-safe. A NULL policy means unbound.
 */
#ifndef MEMORYIDS_H
#define MEMORYIDS_H

#include <linux/memoryids.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/**
 * memid_version() - the version of the library
 *
 * Return: a string such as "1.2.3".
 */
const char *memid_version(void);

/**
 * memid_last_error() - why this thread's latest failed call failed
 *
 * Return: one line of printable ASCII, valid until the thread's next failure;
 * empty if there has been none.
 */
const char *memid_last_error(void);

/**
 * memid_has_module() - whether the ids come from memoryids.ko
 *
 * Return: false if the module is not loaded, and the ids are node numbers.
 */
bool memid_has_module(void);

/* Ids */

/**
 * struct memid_info - the description of one id
 * @id: its number
 * @node: its node
 * @class_name: "ddr", "hbm", "pmem", "cxl" or "device"
 * @class_reason: one word: why it has that class
 * @size: bytes online
 * @free: an estimate of its room, in bytes
 * @read_bandwidth: MB/s from the nearest CPUs, 0 if unknown
 * @write_bandwidth: likewise
 * @read_latency: ns from the nearest CPUs, 0 if unknown
 * @write_latency: likewise
 * @local_cpulist: the nearest CPUs, as in "0-3,8"
 * @device: the name of the device that owns the memory, or NULL
 * @coherent: whether CPUs reach the memory in place
 *
 * Only the library allocates this, and later versions may add to its end.
 */
struct memid_info {
	unsigned int id;
	int node;
	const char *class_name;
	const char *class_reason;
	uint64_t size;
	uint64_t free;
	uint64_t read_bandwidth;
	uint64_t write_bandwidth;
	uint64_t read_latency;
	uint64_t write_latency;
	const char *local_cpulist;
	const char *device;
	bool coherent;
};

struct memid_list;

/**
 * memid_list_new() - take a snapshot of the machine's ids
 *
 * Return: the list, in order of number, or NULL.
 */
struct memid_list *memid_list_new(void);

/**
 * memid_list_count() - the length of a list
 * @list: the list
 *
 * Return: the number of ids.
 */
size_t memid_list_count(const struct memid_list *list);

/**
 * memid_list_get() - an entry of a list, by position
 * @list: the list
 * @index: from 0. Numbers may have gaps, so this is not the id.
 *
 * Return: the entry, valid for as long as @list, or NULL (ERANGE) past the end.
 */
const struct memid_info *memid_list_get(const struct memid_list *list, size_t index);

/**
 * memid_list_find() - an entry of a list, by id
 * @list: the list
 * @id: the number
 *
 * Return: the entry, valid for as long as @list, or NULL (ENODEV).
 */
const struct memid_info *memid_list_find(const struct memid_list *list, unsigned long id);

/**
 * memid_list_free() - free a list
 * @list: the list, or NULL
 */
void memid_list_free(struct memid_list *list);

/* Policies */

/* Allocators leave pages to be faulted in, instead of populating them. */
#define MEMID_POLICY_LAZY	(1U << 0)

/* Every bind with the policy, an allocator's too, has PMBIND_F_KEEP. */
#define MEMID_POLICY_KEEP	(1U << 1)

/* Under PMBIND_BIND, every bind with the policy has PMBIND_F_OOM_KILL. */
#define MEMID_POLICY_OOM_KILL	(1U << 2)

/* Bytes that hold the text of any policy. */
#define MEMID_POLICY_TEXT_MAX	2048

/**
 * struct memid_policy - a mode and an ordered list of ids
 * @mode: a PMBIND_* mode
 * @flags: MEMID_POLICY_* flags
 * @nr_ids: the length of the list
 * @reserved: zero in a policy that you fill in, and private in one that the library does
 * @ids: the list
 *
 * A plain value, which may live on the stack and be copied. All zeroes is the
 * unbound policy.
 *
 * Loading or unloading the module renumbers the ids. A policy that the library has
 * filled in still means the same memory afterwards, in this process and its children;
 * in any other process it is then ESTALE. One that you fill in means the numbers that
 * are in force when it is used.
 */
struct memid_policy {
	uint32_t mode;
	uint32_t flags;
	uint32_t nr_ids;
	uint32_t reserved[13];
	uint32_t ids[128];
};

/**
 * memid_policy_parse() - resolve policy text for the calling CPU
 * @policy: receives the result, and is untouched by a failure
 * @text: [MODE:]ITEM[,ITEM...], such as "hbm,ddr" or "bind:2,4"
 *
 * A class or a ranking stands only for ids that the caller's cpuset allows.
 *
 * Return: 0, or -1 with EINVAL for bad text, E2BIG for too many ids, and ENODEV
 * for a number that is no id or a list that is empty here but must not be.
 */
int memid_policy_parse(struct memid_policy *policy, const char *text);

/**
 * memid_policy_format() - write a policy as text that parses back to it
 * @policy: the policy. Its flags have no text.
 * @text: receives, for example, "bind:2,4" or "unbound"
 * @size: bytes in @text; MEMID_POLICY_TEXT_MAX is always enough
 *
 * Return: 0, or -1 with ERANGE if it does not fit.
 */
int memid_policy_format(const struct memid_policy *policy, char *text, size_t size);

/* Binding */

/**
 * pmbind() - bind a range to an ordered list of ids
 * @addr: its start, page-aligned
 * @len: its length, which is rounded up to pages; 0 succeeds
 * @mode: PMBIND_PREFERRED, PMBIND_BIND, PMBIND_INTERLEAVE, or PMBIND_DEFAULT with
 *	an empty list
 * @physmemids: the ids, best first
 * @maxids: how many, at most PMBIND_MAX_IDS
 * @flags: PMBIND_F_MOVE, PMBIND_F_MOVE_ALL, PMBIND_F_POPULATE, PMBIND_F_STRICT,
 *	PMBIND_F_KEEP, PMBIND_F_OOM_KILL
 *
 * Each page that the flags ask to place goes to the first listed id that has
 * room, lower addresses first. The contents of the range never change.
 *
 * Return: 0, or -1. After ENOMEM (a PMBIND_BIND list is full, or populating would pass
 * a cgroup's memory.max), EIO (see PMBIND_F_STRICT) or EINTR the binding stands and
 * placement is partial. These change nothing: EINVAL, E2BIG, ENODEV (no such id),
 * EFAULT (a hole), EPERM, EACCES, ENOSPC (too many bindings), EAGAIN (no thread for
 * the rebalancer) and EOPNOTSUPP.
 */
long pmbind(void *addr, unsigned long len, int mode, const unsigned long *physmemids,
	    unsigned long maxids, unsigned int flags);

/**
 * memid_bind() - pmbind() with a policy
 * @addr: the start of the range, at any alignment
 * @len: its length
 * @policy: the mode and the list
 * @flags: as for pmbind()
 *
 * It binds every page that the range touches, with whatever else lies on the first
 * and the last. So it takes a block from malloc().
 *
 * Return: as pmbind(), or ESTALE as struct memid_policy says.
 */
int memid_bind(void *addr, size_t len, const struct memid_policy *policy, unsigned int flags);

/**
 * struct memid_report - what became of each page of a range, in base pages
 * @placed: the pages on each entry of the policy's list
 * @left: the others, by PMBIND_LEFT_* reason
 * @off_list: how many of those are resident on memory that is not listed
 * @reserved: zero
 */
struct memid_report {
	uint64_t placed[128];
	uint64_t left[PMBIND_LEFT_MAX];
	uint64_t off_list;
	uint64_t reserved[7];
};

/**
 * memid_bind_report() - memid_bind(), and say what became of the pages
 * @addr: the start of the range, at any alignment
 * @len: its length
 * @policy: the mode and the list
 * @flags: as for pmbind()
 * @report: filled also on failure. Without flags or a list it is all zeroes.
 *
 * Return: as pmbind().
 */
int memid_bind_report(void *addr, size_t len, const struct memid_policy *policy,
		      unsigned int flags, struct memid_report *report);

/**
 * memid_bind_first_touch() - let the thread that first touches each page decide its place
 * @addr: the start of the range, at any alignment
 * @len: its length
 * @text: a preferred policy, such as "hbm,ddr"
 *
 * The text is resolved for all CPUs of the process: those of its threads, and of
 * its OpenMP places. Each page that is faulted in later goes to the first id of
 * the CPU that faults. Where CPUs have different first ids, a full one spills to
 * the others, and then to the nearest memory.
 *
 * Return: 0; or -1, as from memid_policy_parse() and memid_bind(); or 1 if nothing
 * was bound because only populating can keep the list. That is so if it is not
 * preferred, if its first id is not a whole node, or if all CPUs have the same first
 * id and what is free there cannot hold this range and the untouched earlier ones.
 */
int memid_bind_first_touch(void *addr, size_t len, const char *text);

/**
 * memid_set_threads() - limit the CPUs that one bind of this process may use
 * @threads: the limit, of which PMBIND_MAX_THREADS is the most that counts. With
 *	1, no bind starts a thread. 0 restores the default: the positive number in
 *	the environment's MEMORYIDS_THREADS, or else PMBIND_USUAL_THREADS.
 *
 * A bind also keeps to the CPUs that its caller may run on.
 *
 * Return: the limit until now.
 */
unsigned int memid_set_threads(unsigned int threads);

/**
 * memid_get_binding() - read back the binding that covers an address
 * @addr: any address
 * @policy: receives the policy, which is the unbound one if there is no binding
 * @start: NULL, or receives the start of the binding; NULL if there is none
 * @len: NULL, or receives its length; 0 if there is none
 *
 * Return: 0, or -1. Only the module keeps bindings: without it this is
 * EOPNOTSUPP, and EACCES without access to its device.
 */
int memid_get_binding(const void *addr, struct memid_policy *policy, void **start, size_t *len);

/**
 * memid_where() - describe where a range lies
 * @addr: its start, which need not be aligned
 * @len: its length
 * @extents: receives the first @max extents, in order. Together all extents
 *	cover exactly the range. Their state is MEMID_RESIDENT, MEMID_ABSENT,
 *	MEMID_ZERO, MEMID_SWAPPED or MEMID_UNKNOWN.
 * @max: may be 0
 *
 * No absent or swapped page is brought in. Without the module, a page that the
 * kernel is migrating at that moment therefore shows as swapped.
 *
 * Return: the number of extents in the range, which may be more than @max, or
 * -1 with EFAULT if the range has a hole.
 */
ssize_t memid_where(const void *addr, size_t len, struct memid_extent *extents, size_t max);

/* The growable buffer */

struct memid_buf;

/**
 * memid_buf_new() - make an empty buffer
 * @policy: where its memory goes; it is copied
 * @align: the alignment of its data: a power of two, or 0 for malloc()'s
 *
 * A small buffer shares its pages with others of the same policy. A large one has
 * its own, and grows without copying a byte.
 *
 * Return: the buffer, or NULL, also if @policy cannot be bound here.
 */
struct memid_buf *memid_buf_new(const struct memid_policy *policy, size_t align);

/**
 * memid_buf_resize() - set the size of a buffer
 * @buf: the buffer
 * @size: in bytes. New bytes are unspecified; shrinking keeps the capacity.
 *
 * Growth past the capacity may move the data, but keeps its contents, alignment
 * and policy.
 *
 * Return: 0, or -1 with the buffer as it was, address included. Outgrowing a
 * PMBIND_BIND list is ENOMEM.
 */
int memid_buf_resize(struct memid_buf *buf, size_t size);

/**
 * memid_buf_reserve() - raise the capacity of a buffer
 * @buf: the buffer
 * @capacity: the size up to which it must then grow without moving or failing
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
 * What is left is the size rounded up to pages, or to a power of two where pages
 * are shared. The data may move if it is small and not pinned.
 *
 * Return: as memid_buf_resize().
 */
int memid_buf_shrink_to_fit(struct memid_buf *buf);

/**
 * memid_buf_pin() - fix the address of a buffer for good
 * @buf: the buffer, whose data this call may move for the last time
 * @max_capacity: the bytes of address space to set aside, which take no memory
 *
 * From now on, growth past both @max_capacity and the present capacity, rounded
 * up to pages, is ENOMEM. So is pinning it again for more. This does not lock
 * any page in memory.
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
 * No other buffer is affected. So with any flag, a buffer that shares its pages
 * leaves them for pages of the new policy, and its address changes.
 *
 * Return: as pmbind(). The buffer has the new policy wherever the binding stands.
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
 * @policy: where its memory goes; it is copied
 * @count: the number of elements, which may be 0
 * @size: the bytes of each, likewise
 * @align: a power of two, or 0 for malloc()'s
 *
 * Return: a block of unspecified bytes, which only memid_block_free() can free.
 * NULL is a failure: ENOMEM also if @count times @size overflows.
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
 * Return: the block, which may have moved, or NULL with @block valid and as it
 * was: ENOMEM also if @count times @size overflows, and EINVAL if it is no block.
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
 * A plain value, which needs no freeing.
 */
struct memid_mark {
	uint64_t opaque[4];
};

/**
 * memid_arena_new() - make an arena: a bump allocator that learns its size
 * @policy: where its memory goes; it is copied
 * @size_hint: the capacity to start with, or 0 for a small one
 *
 * From its third pass at the latest, a workload that repeats between resets makes
 * no system call and takes no page fault.
 *
 * Return: the arena, or NULL, also if @policy cannot be bound here or has no room
 * for @size_hint.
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
 * Return: unspecified bytes, valid until a reset to an earlier mark, or NULL with
 * every allocation intact. Outgrowing the limit or a PMBIND_BIND list is ENOMEM.
 */
void *memid_arena_alloc(struct memid_arena *arena, size_t size, size_t align);

/**
 * memid_arena_checkpoint() - mark the present position of an arena
 * @arena: the arena
 *
 * Return: the mark, which serves any number of resets. It goes stale when the
 * arena is reset to a position below it.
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
 * @limit: in bytes; SIZE_MAX, as at first, for none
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
 * Return: as pmbind(). The arena has the new policy wherever the binding stands.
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
 * @id: the number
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
 * A declaration that takes a checkpoint. The reset follows on any way out of the
 * block but longjmp().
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

#endif /* MEMORYIDS_H */
