// SPDX-License-Identifier: MIT
/* Sorts indices by their keys: a few by merging, and many by radix. */
#include <stdbool.h>
#include <string.h>

#include "numbers.h"
#include "sort.h"

#define MIN_RADIX_COUNT	1024
#define DIGIT_BITS	11
#define DIGITS		(1 << DIGIT_BITS)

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

static void distribute(struct keyed *to, const struct keyed *from, size_t count, int shift)
{
	uint32_t next[DIGITS] = {}, sum = 0;

	for (size_t i = 0; i < count; i++)
		next[(from[i].key >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		sum += next[digit];
		next[digit] = sum - next[digit];
	}
	for (size_t i = 0; i < count; i++)
		to[next[(from[i].key >> shift) % DIGITS]++] = from[i];
}

/* These two return the half of @array that holds the result. */
static struct keyed *merge_sort(struct keyed *array, size_t count)
{
	size_t from = 0;

	for (size_t width = 1; width < count; width *= 2, from = count - from)
		for (size_t i = 0; i < count; i += 2 * width)
			merge(array + count - from + i, array + from + i, min_u64(width, count - i),
			      min_u64(2 * width, count - i));
	return array + from;
}

static struct keyed *radix_sort(struct keyed *array, size_t count)
{
	uint64_t varying = 0;
	bool sorted = true;
	size_t from = 0;

	for (size_t i = 1; i < count; i++) {
		varying |= array[i].key ^ array[0].key;
		sorted &= array[i - 1].key <= array[i].key;
	}
	for (; varying && !sorted; from = count - from) {
		int shift = __builtin_ctzll(varying);

		distribute(array + count - from, array + from, count, shift);
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
	}
	return array + from;
}

/*
 * @array has room for twice @count. Unlike qsort(), this is stable with every
 * libc, on which the plan's offsets depend, and makes no system call.
 */
void sort_keyed(struct keyed *array, size_t count)
{
	struct keyed *sorted = count < MIN_RADIX_COUNT ? merge_sort(array, count) :
							 radix_sort(array, count);

	if (sorted != array)
		memcpy(array, sorted, count * sizeof(*array));
}

/* In the steps of a struct work_budget. */
uint64_t sort_cost(size_t count)
{
	return 100 + 4 * count * (uint64_t)(64 - __builtin_clzll(min_u64(count | 1, MIN_RADIX_COUNT)));
}
