/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_ARRAY_H
#define MEMID_MOVE_ARRAY_H

#include <stdlib.h>

#include "../base/error.h"

static inline int fail_out_of_memory(void)
{
	return fail(ENOMEM, "out of memory while looking at the target");
}

/* Appends @element to an @array that is full at each power of two. Its value is 0 or -1. */
#define array_append(array, count, element) ({ \
	void *grown = (count) & ((count) - 1) ? (array) : reallocarray(array, 2 * (count) ?: 1, sizeof(*(array))); \
	if (grown) { \
		(array) = grown; \
		(array)[(count)++] = (element); \
	} \
	grown ? 0 : fail_out_of_memory(); \
})

#endif
