// SPDX-License-Identifier: MIT
/* Chooses between a slab, a run and a huge allocation, and tries again after a trim. */
#include "../base/util.h"
#include "arena.h"
#include "blocks.h"
#include "fail.h"
#include "huge.h"

/* A run with a larger alignment would cut a segment to pieces. */
#define MAX_RUN_ALIGN ((size_t)2 << 20)

/**
 * struct block - what a pointer leads to, which is one of three
 * @huge: a huge allocation
 * @run: or a large block
 * @class: or a small one
 * @arena: where it came from, unless it is huge
 * @size: its capacity
 */
struct block {
	struct huge *huge;
	struct run *run;
	unsigned int class;
	struct arena *arena;
	size_t size;
};

static struct block block_at(const void *ptr)
{
	struct owner *owner = owner_of(ptr);
	struct segment *segment;
	unsigned int class;
	struct run *run;

	if (!owner)
		die_of_bad_pointer();
	if (owner->arena_number == NO_ARENA) {
		if (ptr != huge_address(to_huge(owner)))
			die_of_bad_pointer();
		return (struct block){ .huge = to_huge(owner), .size = huge_size(to_huge(owner)) };
	}

	segment = to_segment(owner);
	class = segment->classes[page_index(ptr)];
	if (class != NO_CLASS)
		return (struct block){ .class = class, .arena = segment->arena, .size = class_sizes[class] };

	run = segment->runs[page_index(ptr)];
	if (!run || run->is_free || ptr != run_address(run))
		die_of_bad_pointer();
	return (struct block){ .run = run, .arena = segment->arena, .size = run_size(run) };
}

size_t blocks_size(const void *ptr)
{
	return block_at(ptr).size;
}

/* NULL if the block's heap has no tag. */
const struct heap_tag *blocks_tag(const void *ptr)
{
	struct block block = block_at(ptr);

	return block.huge ? block.huge->arena->tag : block.arena->tag;
}

/* Only a call that fails may change errno, or the error's text. */
struct errors {
	int code;
	const char *text;
};

static struct errors save_errors(void)
{
	return (struct errors){ errno, heap_error };
}

static void restore_errors(struct errors errors)
{
	errno = errors.code;
	heap_error = errors.text;
}

static void *finish_call(void *result, struct errors earlier)
{
	if (result)
		restore_errors(earlier);
	else
		errno = ENOMEM;
	return result;
}

void blocks_trim(void)
{
	thread_flush();
	arenas_purge();
}

static void *try_alloc(struct memid_heap *heap, size_t size, size_t align, unsigned int flags)
{
	size_t padded = round_up(size ?: 1, align ?: 1);
	struct run *run;
	void *ptr;

	if (size >= HUGE_MIN || align > MAX_RUN_ALIGN || (flags & BLOCK_THP))
		return huge_alloc(heap, size, align, flags & BLOCK_THP ? HUGE_PLACED_WITH_THP : HUGE_PLACED);

	if (padded <= SMALL_MAX && align <= RUN_PAGE) {
		ptr = thread_alloc(heap_arena(heap), class_of_size(padded));
		return ptr && (flags & BLOCK_ZERO) ? memset(ptr, 0, size) : ptr;
	}

	run = run_alloc(heap_arena(heap), round_up(size ?: 1, RUN_PAGE), max_size(align, RUN_PAGE),
			flags & BLOCK_ZERO);
	return run ? run_address(run) : NULL;
}

/* @align is 0 or a power of two. Any failure is ENOMEM. */
void *blocks_alloc(struct memid_heap *heap, size_t size, size_t align, unsigned int flags)
{
	struct errors earlier = save_errors();
	void *ptr;

	thread_tick();
	ptr = try_alloc(heap, size, align, flags);
	if (!ptr) {
		blocks_trim();
		ptr = try_alloc(heap, size, align, flags);
	}
	return finish_call(ptr, earlier);
}

static void *resize_huge(struct huge *huge, size_t size)
{
	void *resized = huge_resize(huge, size);

	if (resized)
		return resized;
	blocks_trim();
	return huge_resize(huge, size);
}

/* Whether a block of a segment now has @size bytes, and not far too many. */
static bool resize_in_place(const struct block *block, size_t size)
{
	if (size <= block->size && block->size <= 2 * size + MEMID_DEFAULT_ALIGN)
		return true;
	return block->run && size > SMALL_MAX && size < HUGE_MIN &&
	       run_resize(block->run, round_up(size, RUN_PAGE));
}

static void *try_realloc(struct memid_heap *heap, void *ptr, size_t size)
{
	struct block old = block_at(ptr);
	bool ours = old.huge ? old.huge->heap == heap : old.arena == heap_arena(heap);
	void *copy;

	if (ours && old.huge && size >= HUGE_MIN / 2)
		return resize_huge(old.huge, size);
	if (ours && !old.huge && resize_in_place(&old, size))
		return ptr;

	/* A full list must not keep a block from shrinking. */
	copy = blocks_malloc(heap, size);
	if (!copy && ours && size <= old.size)
		return old.huge ? resize_huge(old.huge, size) : ptr;
	if (!copy)
		return NULL;

	memcpy(copy, ptr, min_size(old.size, size));
	blocks_free(ptr);
	return copy;
}

/* @ptr is a block of any heap, and the result is one of @heap. */
void *blocks_realloc(struct memid_heap *heap, void *ptr, size_t size)
{
	struct errors earlier = save_errors();

	return finish_call(try_realloc(heap, ptr, size), earlier);
}

void blocks_free_slow(void *ptr)
{
	struct errors earlier;
	struct block block;

	if (!ptr)
		return;
	earlier = save_errors();
	block = block_at(ptr);
	if (block.huge)
		huge_free(block.huge);
	else if (block.run)
		run_free(block.run);
	else
		thread_free(block.arena, block.class, ptr);
	thread_tick();
	restore_errors(earlier);
}
