/* SPDX-License-Identifier: MIT */
/*
 * libmemoryids-heap: malloc() and free() under a policy. pkg-config knows it as
 * memoryids-heap. It leaves the program's own malloc() alone.
 *
 * Every call is thread-safe, and any thread may free any block. A call that fails
 * returns NULL and sets errno, and memid_heap_last_error() gives the cause in words.
 */
#ifndef MEMORYIDS_HEAP_H
#define MEMORYIDS_HEAP_H

#include <memoryids.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct memid_heap;

/**
 * memid_heap_get() - the heap of a policy
 * @policy: text as for memid_policy_parse(), or NULL for unbound. It is resolved for
 *	the CPU of each allocation, so "hbm" is the HBM nearest to the allocating thread.
 * @flags: MEMID_POLICY_LAZY, MEMID_POLICY_KEEP, MEMID_POLICY_OOM_KILL, or 0
 *
 * The same text and flags give the same heap, which lasts as long as the process.
 * A heap stays on its memory when the module is loaded or unloaded. Text that has an
 * id by number then gives a new heap, so such text is parsed at every call.
 *
 * Return: the heap, or NULL if the policy does not parse or cannot be bound here.
 */
struct memid_heap *memid_heap_get(const char *policy, unsigned int flags);

/**
 * memid_heap_of() - the heap of a policy that is already resolved
 * @policy: its ids and flags, which hold on every CPU, or NULL for unbound
 *
 * The heap keeps a copy. Policies that are equal in every byte give the same heap.
 *
 * Return: as memid_heap_get().
 */
struct memid_heap *memid_heap_of(const struct memid_policy *policy);

/**
 * memid_heap_malloc() - allocate a block
 * @heap: the heap
 * @size: in bytes, which may be 0
 *
 * Unless the heap is lazy or unbound, the block has its pages on return. The
 * exception is one of 32 MiB or more in a preferred heap, whose pages follow the
 * threads that first touch them where memid_bind_first_touch() allows.
 *
 * Return: unspecified bytes, aligned for any type that fits in them, or NULL.
 * Outgrowing a PMBIND_BIND list is ENOMEM.
 */
void *memid_heap_malloc(struct memid_heap *heap, size_t size);

/**
 * memid_heap_calloc() - allocate an array of zeroes
 * @heap: the heap
 * @count: the number of elements
 * @size: the bytes of each
 *
 * Return: as memid_heap_malloc(). ENOMEM also if @count times @size overflows.
 */
void *memid_heap_calloc(struct memid_heap *heap, size_t count, size_t size);

/**
 * memid_heap_aligned_alloc() - allocate an aligned block
 * @heap: the heap
 * @align: a power of two, or 0 for malloc()'s
 * @size: in bytes, which need not be a multiple of @align
 *
 * Return: as memid_heap_malloc(). EINVAL for any other @align.
 */
void *memid_heap_aligned_alloc(struct memid_heap *heap, size_t align, size_t size);

/**
 * memid_heap_realloc() - resize a block, or move it to another heap
 * @heap: the heap of the result
 * @ptr: a block of any heap, or NULL for a new one
 * @size: in bytes. With 0 the block is empty, and not freed.
 *
 * The contents are kept up to the lesser size, and a special alignment is not. A
 * block of 32 MiB or more grows within its heap without being copied. A bind is
 * of addresses, so a block that moves has the heap's policy again.
 *
 * Return: the block, which may have moved, or NULL with @ptr valid and as it was.
 */
void *memid_heap_realloc(struct memid_heap *heap, void *ptr, size_t size);

/**
 * memid_heap_free() - free a block
 * @ptr: a block of any heap, or NULL. A pointer from malloc() aborts the program.
 */
void memid_heap_free(void *ptr);

/**
 * memid_heap_usable_size() - the capacity of a block
 * @ptr: a block of any heap, or NULL
 *
 * Return: the bytes that may be used, at least those asked for; 0 for NULL.
 */
size_t memid_heap_usable_size(const void *ptr);

/**
 * memid_heap_trim() - give back the freed memory that the heaps keep for reuse
 *
 * The small blocks that other threads have cached stay.
 */
void memid_heap_trim(void);

/**
 * memid_heap_last_error() - why this thread's latest failed heap call failed
 *
 * Return: one line of printable ASCII, valid until the thread's next call into
 * this library or libmemoryids; empty if nothing has failed.
 */
const char *memid_heap_last_error(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* MEMORYIDS_HEAP_H */
