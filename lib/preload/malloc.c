// SPDX-License-Identifier: MIT
/*
 * The malloc() family, on which C++'s new is built too. Every allocation is the next allocator's,
 * so any free() can free it, whether or not that call comes this way.
 */
#include <malloc.h>
#include <stdlib.h>

#include "preload.h"

#define FILTER_BITS	((size_t)1 << 15)
#define FILTER_SHIFT	12

/* A Bloom filter of the pages on which returnable allocations start. Most frees miss it. */
static atomic_ulong filter[FILTER_BITS / WORD_BITS];

static inline size_t filter_bit(const void *ptr)
{
	return ((uintptr_t)ptr >> FILTER_SHIFT) % FILTER_BITS;
}

static inline bool may_be_returnable(const void *ptr)
{
	return atomic_load_explicit(&filter[filter_bit(ptr) / WORD_BITS], memory_order_relaxed) >>
	       filter_bit(ptr) % WORD_BITS & 1;
}

/* A budget is only ever set once the next allocator is known. */
static inline bool is_within_budget(size_t size)
{
	if (!likely(size < self.budget))
		return false;
	self.budget -= size;
	return true;
}

static bool get_ready(void)
{
	if (!settings.active)
		start_early();
	return likely(next_is_known) || find_next();
}

/* Returns whether the allocation may be handed out. */
static bool place(void *ptr, size_t size)
{
	if (!is_watching()) {
		self.budget = settings.active && !self.in_library ? SIZE_MAX : 0;
		return true;
	}

	if (size >= RETURNABLE_ALLOC && size >= settings.min_size) {
		if (!may_be_returnable(ptr))
			filter[filter_bit(ptr) / WORD_BITS] |= 1UL << filter_bit(ptr) % WORD_BITS;
		/* Use the usable size, or an allocation with its own mapping would be split. */
		size = max_size(size, next.malloc_usable_size(ptr));
	}
	return place_allocation(ptr, size, false);
}

static void *placed(void *ptr, size_t size)
{
	if (!ptr || place(ptr, size))
		return ptr;
	free(ptr);
	errno = ENOMEM;
	return NULL;
}

/* The pages of an allocation that is about to go, if the library may have a record of them. */
static struct span returnable_span(void *ptr)
{
	size_t size = ptr && may_be_returnable(ptr) && is_watching() ? next.malloc_usable_size(ptr) : 0;

	return size >= RETURNABLE_ALLOC ? span_of(ptr, size) : (struct span){};
}

static __attribute__((noinline)) void *malloc_slow(size_t size)
{
	return get_ready() ? placed(next.malloc(size), size) : NULL;
}

EXPORT void *malloc(size_t size)
{
	return is_within_budget(size) ? next.malloc(size) : malloc_slow(size);
}

static __attribute__((noinline)) void free_slow(void *ptr)
{
	struct span span = returnable_span(ptr);
	bool was_charged;

	if (!span.len) {
		if (likely(next_is_known) || find_next())
			next.free(ptr);
		return;
	}

	limit_hold();
	was_charged = release_allocation(span, true);
	next.free(ptr);
	if (was_charged)
		keep_if_resident(span);
	limit_unhold();
}

EXPORT void free(void *ptr)
{
	if (likely(next_is_known && !may_be_returnable(ptr)))
		next.free(ptr);
	else
		free_slow(ptr);
}

/* A product that overflows is a size that nobody can serve. */
static size_t product(size_t count, size_t size)
{
	size_t bytes;

	return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

EXPORT void *calloc(size_t count, size_t size)
{
	if (is_within_budget(product(count, size)))
		return next.calloc(count, size);
	return get_ready() ? placed(next.calloc(count, size), product(count, size)) : NULL;
}

/*
 * A realloc() cannot be undone, so growth that may not fit is tried as a new allocation. That
 * still fits if the allocator has freed memory for it.
 */
static __attribute__((noinline)) void *realloc_slow(void *ptr, size_t size)
{
	size_t old = ptr && is_watching() ? next.malloc_usable_size(ptr) : 0;
	struct span span;
	void *resized;

	if (!ptr)
		return get_ready() ? placed(next.realloc(ptr, size), size) : NULL;
	if (old && size > old && size >= LARGE_ALLOC && !may_grow_by(size - old)) {
		resized = malloc_slow(size);
		if (resized) {
			memcpy(resized, ptr, old);
			free(ptr);
		}
		limit_settle();
		return resized;
	}

	span = returnable_span(ptr);
	if (span.len) {
		limit_hold();
		release_allocation(span, true);
	}
	resized = NEXT(realloc)(ptr, size);
	if (resized || size)
		place(resized ?: ptr, resized ? size : old);
	if (span.len)
		limit_unhold();
	return resized;
}

EXPORT void *realloc(void *ptr, size_t size)
{
	if (!may_be_returnable(ptr) && is_within_budget(size))
		return next.realloc(ptr, size);
	return realloc_slow(ptr, size);
}

#define ALLOCATE(name, ...) \
	(is_within_budget(size) ? next.name(__VA_ARGS__) : get_ready() ? placed(next.name(__VA_ARGS__), size) : NULL)

EXPORT void *memalign(size_t align, size_t size)
{
	return ALLOCATE(memalign, align, size);
}

EXPORT void *aligned_alloc(size_t align, size_t size)
{
	return ALLOCATE(aligned_alloc, align, size);
}

EXPORT void *valloc(size_t size)
{
	return ALLOCATE(valloc, size);
}

/* jemalloc has none, and then the allocation is the C library's, of which no size can be asked. */
EXPORT void *pvalloc(size_t size)
{
	return round_up(size, page_size()) < size ? NEXT(pvalloc)(size) : valloc(round_up(size, page_size()));
}

EXPORT int posix_memalign(void **result, size_t align, size_t size)
{
	void *ptr;
	int code;

	if (is_within_budget(size))
		return next.posix_memalign(result, align, size);

	code = get_ready() ? next.posix_memalign(&ptr, align, size) : ENOMEM;
	if (!code && ptr && !placed(ptr, size))
		code = ENOMEM;
	if (!code)
		*result = ptr;
	return code;
}
