/* SPDX-License-Identifier: MIT */
#ifndef MEMID_PLAN_SORT_H
#define MEMID_PLAN_SORT_H

#include <stddef.h>
#include <stdint.h>

/* Packed, because arrays of these make up much of the solver's memory. */
struct keyed {
	uint64_t key;
	uint32_t index;
} __attribute__((packed, aligned(4)));

void sort_keyed(struct keyed *array, size_t count);
uint64_t sort_cost(size_t count);

/* A key that sorts non-negative floating-point numbers in descending order. */
static inline uint64_t descending(double value)
{
	union { double value; uint64_t bits; } pun = { value };

	return ~pun.bits;
}

static inline uint64_t time_key(int64_t time)
{
	return (uint64_t)time ^ (1ULL << 63);
}

static inline int64_t time_of_key(uint64_t key)
{
	return (int64_t)(key ^ (1ULL << 63));
}

#endif
