// SPDX-License-Identifier: MIT
/*
 * The allocation calls. MEMKIND_DEFAULT is the program's malloc(), and so follows memid-run.
 * Programs may name no kind for a block, or the wrong one, so only its address counts.
 */
#include <errno.h>
#include <malloc.h>
#include <memoryids/hbwmalloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "../base/util.h"
#include "../heap/blocks.h"
#include "backoff.h"
#include "openmp.h"
#include "touch.h"

#define CALLER __builtin_return_address(0)

/* The heap's hbw_realloc(), which takes only the blocks of a heap. See build.mk. */
void *heap_hbw_realloc(void *ptr, size_t size);

static void *refuse(int code)
{
	errno = code;
	return NULL;
}

/* stdio would allocate. */
static void die_of_recursion(void)
{
	static const char text[] = "memoryids: this libmemkind cannot serve a malloc() that is made of it; "
				   "take its folder off LD_LIBRARY_PATH\n";

	while (write(STDERR_FILENO, text, sizeof(text) - 1) < 0 && errno == EINTR)
		continue;
	abort();
}

static void *from_malloc(size_t size, size_t align, unsigned int flags)
{
	/* The compiler takes it that malloc() calls nothing of ours. */
	static _Thread_local atomic_bool is_inside;
	void *ptr;

	if (is_inside)
		die_of_recursion();
	atomic_store_explicit(&is_inside, true, memory_order_relaxed);
	if (!align)
		ptr = flags & BLOCK_ZERO ? calloc(1, size) : malloc(size);
	else if (posix_memalign(&ptr, align, size))
		ptr = refuse(ENOMEM);
	atomic_store_explicit(&is_inside, false, memory_order_relaxed);
	return ptr;
}

static void *from_heap(struct memid_heap *heap, size_t size, size_t align, unsigned int flags)
{
	if (align)
		return blocks_alloc(heap, size, align, flags);
	return flags & BLOCK_ZERO ? blocks_calloc(heap, size) : blocks_malloc(heap, size);
}

/* @align is 0 or a power of two, and @flags is 0 or BLOCK_ZERO. */
static void *allocate(struct kind *kind, size_t size, size_t align, unsigned int flags)
{
	struct memid_heap *heap;
	void *ptr;

	if (!kind)
		return refuse(EINVAL);
	if (!size)
		return NULL;
	if (kind == KIND(DEFAULT))
		return from_malloc(size, align, flags);

	heap = kind_heap(kind);
	if (!heap)
		return refuse(ENOMEM);
	return size >= TOUCH_MIN && touch_alloc(kind, size, align, &ptr) ? ptr : from_heap(heap, size, align, flags);
}

static void release(void *ptr)
{
	if (!has_owner(ptr)) {
		free(ptr);
		return;
	}
	if (is_touch_block(ptr))
		touch_free(ptr);
	else
		blocks_free(ptr);
	backoff_end();
}

static size_t size_of(void *ptr)
{
	if (is_touch_block(ptr))
		return touch_size(ptr);
	return has_owner(ptr) ? blocks_size(ptr) : malloc_usable_size(ptr);
}

static struct kind *kind_of(const void *ptr)
{
	static struct kind *const of_hbw_policy[] = {
		[HBW_POLICY_BIND]	= KIND(HBW),
		[HBW_POLICY_PREFERRED]	= KIND(HBW_PREFERRED),
		[HBW_POLICY_INTERLEAVE]	= KIND(HBW_INTERLEAVE),
		[HBW_POLICY_BIND_ALL]	= KIND(HBW_ALL),
	};

	if (!has_owner(ptr))
		return KIND(DEFAULT);
	if (is_touch_block(ptr))
		return touch_kind(ptr);
	return (struct kind *)blocks_tag(ptr) ?: of_hbw_policy[hbw_get_policy()];
}

static void *replace(void *ptr, void *copy, size_t size)
{
	memcpy(copy, ptr, min_size(size, size_of(ptr)));
	release(ptr);
	return copy;
}

static void *move_to(struct kind *kind, void *ptr, size_t size)
{
	void *copy = allocate(kind, size, 0, 0);

	/* A full kind must not keep a block from shrinking. */
	if (!copy)
		return size <= size_of(ptr) && kind_of(ptr) == kind ? ptr : NULL;
	return replace(ptr, copy, size);
}

static void *resize(struct kind *kind, void *ptr, size_t size)
{
	void *resized;

	if (!has_owner(ptr))
		return kind == KIND(DEFAULT) ? realloc(ptr, size) : move_to(kind, ptr, size);
	if (is_touch_block(ptr))
		return touch_resize(kind, ptr, size, &resized) ? resized : move_to(kind, ptr, size);
	if (kind == KIND(DEFAULT) || !kind_heap(kind) || (size > size_of(ptr) && touch_applies(kind, size)))
		return move_to(kind, ptr, size);
	return blocks_realloc(kind_heap(kind), ptr, size);
}

static void *allocate_for(const struct runtime *runtime, const void *caller, const struct kind *kind, size_t size,
			  unsigned int flags)
{
	struct kind *meant = openmp_kind(runtime, kind);
	void *ptr;

	if (!size || !openmp_may_allocate(runtime, caller))
		return NULL;
	if (backoff_refuses(meant, size)) {
		ptr = refuse(ENOMEM);
	} else {
		ptr = allocate(meant, size, 0, flags);
		backoff_note(meant, size, !ptr);
	}
	return ptr || !openmp_needs_fallback(runtime, kind, caller) ? ptr : from_malloc(size, 0, flags);
}

void *memkind_malloc(struct kind *kind, size_t size)
{
	const struct runtime *runtime = runtime_for(kind, CALLER);

	return runtime ? allocate_for(runtime, CALLER, kind, size, 0) : allocate(kind, size, 0, 0);
}

void *memkind_calloc(struct kind *kind, size_t count, size_t size)
{
	const struct runtime *runtime = runtime_for(kind, CALLER);

	if (__builtin_mul_overflow(count, size, &size))
		return refuse(ENOMEM);
	return runtime ? allocate_for(runtime, CALLER, kind, size, BLOCK_ZERO) : allocate(kind, size, 0, BLOCK_ZERO);
}

void *memkind_realloc(struct kind *kind, void *ptr, size_t size)
{
	const struct runtime *runtime = runtime_for(kind, CALLER);
	void *resized;

	if (!ptr)
		return runtime ? allocate_for(runtime, CALLER, kind, size, 0) : allocate(kind, size, 0, 0);
	if (!size) {
		release(ptr);
		return NULL;
	}
	/* hbw_malloc() works without HBM, where the kind that it reports does not. */
	if (!kind)
		return has_owner(ptr) && !arena_at(ptr)->tag ? heap_hbw_realloc(ptr, size) : resize(kind_of(ptr), ptr, size);
	if (!runtime)
		return resize(kind, ptr, size);

	resized = resize(openmp_kind(runtime, kind), ptr, size);
	return resized || !openmp_needs_fallback(runtime, kind, CALLER) ? resized : resize(KIND(DEFAULT), ptr, size);
}

int memkind_posix_memalign(struct kind *kind, void **result, size_t align, size_t size)
{
	int saved = errno;

	*result = NULL;
	if (!kind || align < sizeof(void *) || (align & (align - 1)))
		return EINVAL;
	*result = allocate(kind, size, align, 0);
	errno = saved;
	return *result || !size ? 0 : ENOMEM;
}

void memkind_free(struct kind *kind, void *ptr)
{
	(void)kind;
	release(ptr);
}

size_t memkind_malloc_usable_size(struct kind *kind, void *ptr)
{
	(void)kind;
	return size_of(ptr);
}

struct kind *memkind_detect_kind(void *ptr)
{
	return ptr ? kind_of(ptr) : NULL;
}

/* As in memkind, these three take a block of any kind. */
void hbw_free(void *ptr)
{
	release(ptr);
}

size_t hbw_malloc_usable_size(void *ptr)
{
	return size_of(ptr);
}

void *hbw_realloc(void *ptr, size_t size)
{
	void *copy;

	if (!ptr || (has_owner(ptr) && !is_touch_block(ptr)))
		return heap_hbw_realloc(ptr, size);
	if (!size) {
		release(ptr);
		return NULL;
	}
	copy = hbw_malloc(size);
	return copy ? replace(ptr, copy, size) : NULL;
}
