/* SPDX-License-Identifier: MIT */
/* Sets of nodes, as the kernel's memory policies take them. */
#ifndef MEMID_NODEMASK_H
#define MEMID_NODEMASK_H

#include <limits.h>
#include <numaif.h>
#include <stdbool.h>
#include <string.h>

#include "../base/util.h"

/* From <linux/mempolicy.h>, which cannot be included beside libnuma's header. */
#ifndef MPOL_F_STATIC_NODES
#define MPOL_F_STATIC_NODES	(1 << 15)
#define MPOL_F_RELATIVE_NODES	(1 << 14)
#endif

#define WORD_BITS	(sizeof(unsigned long) * CHAR_BIT)

/* The system calls ignore the last bit that they are told of. */
#define MASK_BITS	(MAX_NODES + 1)

struct nodemask {
	unsigned long words[MAX_NODES / WORD_BITS];
};

static inline void nodemask_add(struct nodemask *mask, int node)
{
	mask->words[(size_t)node / WORD_BITS] |= 1UL << (size_t)node % WORD_BITS;
}

static inline void nodemask_remove(struct nodemask *mask, int node)
{
	mask->words[(size_t)node / WORD_BITS] &= ~(1UL << (size_t)node % WORD_BITS);
}

static inline void nodemask_add_all(struct nodemask *mask, const struct nodemask *more)
{
	for (size_t i = 0; i < ARRAY_SIZE(mask->words); i++)
		mask->words[i] |= more->words[i];
}

static inline struct nodemask nodemask_common(struct nodemask one, const struct nodemask *other)
{
	for (size_t i = 0; i < ARRAY_SIZE(one.words); i++)
		one.words[i] &= other->words[i];
	return one;
}

static inline bool nodemask_has(const struct nodemask *mask, int node)
{
	return mask->words[(size_t)node / WORD_BITS] >> (size_t)node % WORD_BITS & 1;
}

static inline bool nodemask_equal(const struct nodemask *one, const struct nodemask *other)
{
	return !memcmp(one, other, sizeof(*one));
}

static inline unsigned int nodemask_count(const struct nodemask *mask)
{
	unsigned int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(mask->words); i++)
		count += (unsigned int)__builtin_popcountl(mask->words[i]);
	return count;
}

#endif
