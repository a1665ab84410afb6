/* SPDX-License-Identifier: GPL-2.0 */
/*
 * As much of the kernel as the rules of the module need to compile in userspace. This
 * has what every kernel source takes for granted, and linux/ has what they include.
 */
#ifndef SHIM_KERNEL_H
#define SHIM_KERNEL_H

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

typedef uint8_t u8;
typedef int32_t s32;
typedef uint32_t u32;
typedef uint64_t u64;

#define U8_MAX		UINT8_MAX
#define BITS_PER_LONG	(8 * sizeof(long))

#define READ_ONCE(x) (x)

/* The kernel's needs no message. */
#undef static_assert
#define static_assert(condition) _Static_assert(condition, #condition)

#define DECLARE_BITMAP(name, bits) unsigned long name[((bits) + BITS_PER_LONG - 1) / BITS_PER_LONG]

static inline bool test_bit(unsigned long bit, const unsigned long *map)
{
	return map[bit / BITS_PER_LONG] >> bit % BITS_PER_LONG & 1;
}

static inline unsigned long find_first_zero_bit(const unsigned long *map, unsigned long size)
{
	unsigned long bit = 0;

	while (bit < size && test_bit(bit, map))
		bit++;
	return bit;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define __user

static inline void __assign_bit(unsigned long bit, unsigned long *map, bool value)
{
	map[bit / BITS_PER_LONG] &= ~(1UL << bit % BITS_PER_LONG);
	map[bit / BITS_PER_LONG] |= (unsigned long)value << bit % BITS_PER_LONG;
}

static inline void __set_bit(unsigned long bit, unsigned long *map)
{
	__assign_bit(bit, map, true);
}

static inline bool __test_and_set_bit(unsigned long bit, unsigned long *map)
{
	bool old = test_bit(bit, map);

	__set_bit(bit, map);
	return old;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static inline int match_line(const char *const *names, int count, const char *line)
{
	for (int i = 0; i < count; i++) {
		size_t len = strlen(names[i]);

		if (!strncmp(names[i], line, len) && (!line[len] || !strcmp(line + len, "\n")))
			return i;
	}
	return -EINVAL;
}

#define sysfs_match_string(names, line) match_line(names, sizeof(names) / sizeof(*(names)), line)

#endif
