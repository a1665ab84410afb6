/* SPDX-License-Identifier: MIT */
#ifndef MEMID_DEBUG_H
#define MEMID_DEBUG_H

#include <stdbool.h>

bool debug_is_on(void);
__attribute__((format(printf, 1, 2))) void debug_print(const char *format, ...);

/* Prints a line on standard error under MEMORYIDS_DEBUG=1. Otherwise no argument is evaluated. */
#define debug(...) (debug_is_on() ? debug_print(__VA_ARGS__) : (void)0)

#endif
