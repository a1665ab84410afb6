// SPDX-License-Identifier: MIT
/* A merge sort of indices by their keys. */
#include <stdbool.h>
#include <string.h>

#include "numbers.h"
#include "sort.h"

static void merge(struct keyed *to, const struct keyed *from, size_t middle, size_t count)
{
	size_t left = 0, right = middle;

	while (left < middle && right < count) {
		bool second = from[right].key < from[left].key;

		*to++ = from[second ? right : left];
		right += second;
		left += !second;
	}
	while (left < middle)
		*to++ = from[left++];
	while (right < count)
		*to++ = from[right++];
}

/*
 * @array has room for twice @count. Unlike qsort(), this is stable with every
 * libc, on which the plan's offsets depend, and makes no system call.
 */
void sort_keyed(struct keyed *array, size_t count)
{
	struct keyed *from = array, *to = array + count;

	for (size_t width = 1; width < count; width *= 2) {
		struct keyed *merged = to;

		for (size_t i = 0; i < count; i += 2 * width)
			merge(to + i, from + i, min_u64(width, count - i),
			      min_u64(2 * width, count - i));
		to = from;
		from = merged;
	}
	if (from != array)
		memcpy(array, from, count * sizeof(*array));
}

/* In the steps of a struct work_budget. */
uint64_t sort_cost(size_t count)
{
	return 100 + 4 * count * (uint64_t)(64 - __builtin_clzll(count | 1));
}
