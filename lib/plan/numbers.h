/* SPDX-License-Identifier: MIT */
#ifndef MEMID_PLAN_NUMBERS_H
#define MEMID_PLAN_NUMBERS_H

#include <stdint.h>

#define NONE		UINT32_MAX
#define UNLIMITED	UINT64_MAX

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* For any @align but 0. The limits on a plan keep this from overflowing. */
static inline uint64_t align_up(uint64_t value, uint64_t align)
{
	if (align & (align - 1))
		return (value + align - 1) / align * align;
	return (value + align - 1) & ~(align - 1);
}

uint64_t gcd(uint64_t a, uint64_t b);
uint64_t lcm(uint64_t a, uint64_t b);

/* A random number in [0, 1), from a linear congruential generator with Knuth's constants. */
static inline double random_unit(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (double)(*state >> 11) / (double)(1ULL << 53);
}

#endif
