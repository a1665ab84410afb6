/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_COMPILER_H
#define MEMID_RINGS_COMPILER_H

/* These keep slow paths out of the fast ones, from which they would take registers. */
#define noinline		__attribute__((__noinline__))
#define always_inline		inline __attribute__((__always_inline__))
#define unlikely(condition)	__builtin_expect(!!(condition), 0)

#endif
