/* SPDX-License-Identifier: MIT */
#ifndef BENCH_SCALE_H
#define BENCH_SCALE_H

#include <memoryids.h>

/* main.c */
char *map(size_t len);
void bind_or_exit(char *addr, size_t len, const struct memid_policy *policy, unsigned int flags);

/* host.c */
void time_without_module(void);

#endif
