/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MEMKIND_TOUCH_H
#define MEMID_MEMKIND_TOUCH_H

#include "../heap/huge.h"
#include "kinds.h"

/* A smaller block comes from the heap, whose pages lie near the thread that allocates. */
#define TOUCH_MIN ((size_t)1 << 20)

/* The block at @ptr, which is a heap's, if it was left to first touch. Otherwise NULL. */
static inline struct huge *touched_block(const void *ptr)
{
	struct owner *owner = owner_of(ptr);

	return owner->arena_number == NO_ARENA && to_huge(owner)->mode == HUGE_BARE ? to_huge(owner) : NULL;
}

bool touch_applies(struct kind *kind, size_t size);

/* These return false if first touch does not apply. Otherwise *@result is the block, or NULL for lack of room. */
bool touch_alloc(struct kind *kind, size_t size, size_t align, void **result);
bool touch_resize(struct kind *kind, struct huge *block, size_t size, void **result);
void touch_free(struct huge *block);

#endif
