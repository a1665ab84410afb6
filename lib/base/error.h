/* SPDX-License-Identifier: MIT */
#ifndef MEMID_ERROR_H
#define MEMID_ERROR_H

#include <errno.h>
#include <stdbool.h>

#include "export.h"

/* Sets errno to @code, and the text of memid_last_error(). */
__attribute__((format(printf, 2, 3))) void set_error(int code, const char *format, ...);
EXPORT_PRIVATE(set_error);

/* Keeps errno, and adds its meaning to the text. */
__attribute__((format(printf, 1, 2))) void set_system_error(const char *format, ...);

/* The same, as expressions whose value is -1. */
#define fail(...) (set_error(__VA_ARGS__), -1)
#define fail_system(...) (set_system_error(__VA_ARGS__), -1)

/* Whether a bind that failed with @code has been recorded all the same. */
static inline bool binding_stands(int code)
{
	return code == ENOMEM || code == EIO || code == EINTR;
}

#endif
