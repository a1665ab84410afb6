/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAP_FAIL_H
#define MEMID_HEAP_FAIL_H

#include <errno.h>
#include <memoryids.h>

/* Why the thread's latest failed call failed. */
extern _Thread_local const char *heap_error __attribute__((visibility("hidden")));

/* These return -1. */
static inline int fail_with(int code, const char *why)
{
	heap_error = why;
	errno = code;
	return -1;
}

static inline int fail_as_library(void)
{
	return fail_with(errno, memid_last_error());
}

void *metadata_new(size_t size);
_Noreturn void die_of_bad_pointer(void);

#endif
