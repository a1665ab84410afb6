/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_COMPILER_H
#define MEMID_RINGS_COMPILER_H

#include <sys/cdefs.h>

/* This and the C library's __always_inline keep slow paths out of the fast ones. */
#define noinline __attribute__((__noinline__))

#endif
