// SPDX-License-Identifier: MIT
/* The public calls of the heap library, which check their arguments. */
#include <memoryids/heap.h>

#include "blocks.h"
#include "fail.h"

static void *refuse(int code, const char *why)
{
	fail_with(code, why);
	return NULL;
}

static void *refuse_no_heap(void)
{
	return refuse(EINVAL, "the heap is NULL; memid_heap_get() gives one");
}

static int check_flags(unsigned int flags)
{
	if (flags & ~(MEMID_POLICY_LAZY | MEMID_POLICY_KEEP | MEMID_POLICY_OOM_KILL))
		return fail_with(EINVAL, "a heap's flags are those named MEMID_POLICY_*");
	return 0;
}

struct memid_heap *memid_heap_get(const char *policy, unsigned int flags)
{
	return check_flags(flags) ? NULL : heap_of_text(policy ?: "unbound", flags);
}

struct memid_heap *memid_heap_of(const struct memid_policy *policy)
{
	static const struct memid_policy unbound;

	policy = policy ?: &unbound;
	return check_flags(policy->flags) ? NULL : heap_of_policy(policy);
}

void *memid_heap_malloc(struct memid_heap *heap, size_t size)
{
	return likely(heap) ? blocks_malloc(heap, size) : refuse_no_heap();
}

void *memid_heap_calloc(struct memid_heap *heap, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes))
		return refuse(ENOMEM, "the count times the size is larger than an address space");
	return heap ? blocks_calloc(heap, bytes) : refuse_no_heap();
}

void *memid_heap_aligned_alloc(struct memid_heap *heap, size_t align, size_t size)
{
	if (align & (align - 1))
		return refuse(EINVAL, "an alignment is a power of two, or 0 for malloc()'s");
	return heap ? blocks_alloc(heap, size, align, 0) : refuse_no_heap();
}

void *memid_heap_realloc(struct memid_heap *heap, void *ptr, size_t size)
{
	if (!heap)
		return refuse_no_heap();
	return ptr ? blocks_realloc(heap, ptr, size) : blocks_malloc(heap, size);
}

void memid_heap_free(void *ptr)
{
	blocks_free(ptr);
}

size_t memid_heap_usable_size(const void *ptr)
{
	return ptr ? blocks_size(ptr) : 0;
}

void memid_heap_trim(void)
{
	blocks_trim();
}

const char *memid_heap_last_error(void)
{
	return heap_error;
}
