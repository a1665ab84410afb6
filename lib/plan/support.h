/* SPDX-License-Identifier: MIT */
/* What every part of the solver uses: scratch memory, sorting, chance, and the count of work. */
#ifndef MEMID_PLAN_SUPPORT_H
#define MEMID_PLAN_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NONE		UINT32_MAX
#define UNLIMITED	UINT64_MAX

/* Zeroed arrays that are freed together. After a failure, which sets the error, all are NULL. */
struct scratch {
	union scratch_block *blocks;
	bool failed;
};

void *scratch_alloc(struct scratch *scratch, size_t count, size_t size);
void scratch_free(struct scratch *scratch);
void *grow_array(void *array, size_t *room, size_t size);

#define scratch_array(scratch, array, count) \
	((array) = scratch_alloc(scratch, count, sizeof(*(array))))

struct keyed {
	uint64_t key;
	uint32_t index;
};

void sort_keyed(struct keyed *array, size_t count);

/* Sorts floating-point numbers that are not negative, the largest first. */
static inline uint64_t descending(double value)
{
	union { double value; uint64_t bits; } pun = { value };

	return ~pun.bits;
}

/* Within 0.09 of the logarithm to base 2, and the same with every libm. */
static inline double rough_log(uint64_t value)
{
	return (double)~descending((double)value) / 0x1p52 - 1023;
}

static inline uint64_t time_key(int64_t time)
{
	return (uint64_t)time ^ (1ULL << 63);
}

/**
 * struct effort - work, counted in steps so that results do not depend on a clock
 * @spent: the steps so far; one takes about a nanosecond
 * @limit: where the work at hand must end
 * @next_poll: when @poll is due
 * @poll: returns true to end all work
 * @stopped: whether it has
 * @fast: only greedy passes are allowed
 */
struct effort {
	uint64_t spent;
	uint64_t limit;
	uint64_t next_poll;
	bool (*poll)(struct effort *effort);
	bool stopped;
	bool fast;
};

#define MEGASTEP 1000000ULL

uint64_t effort_left(struct effort *effort);
uint64_t effort_narrow(struct effort *effort, uint64_t steps);
uint64_t effort_probe(struct effort *effort, uint32_t count);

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

/* From [0, 1), by a linear congruence with Knuth's constants. */
static inline double chance(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (double)(*state >> 11) / (double)(1ULL << 53);
}

#endif
