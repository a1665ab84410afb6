/* SPDX-License-Identifier: GPL-2.0 */
/* The kselftest harness, with time for emulated CPUs and a few more checks. */
#ifndef SELFTEST_HARNESS_H
#define SELFTEST_HARNESS_H

#include <kselftest_harness.h>

#ifndef TEST_SECONDS
#define TEST_SECONDS 300
#endif

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT TEST_SECONDS

/* The errno of a call that returns -1 on failure, or 0 if it succeeds. */
#define ERRNO_OF(call) ((call) == -1 ? errno : 0)

/* For tests that fill nodes, which only a small model machine makes bearable. */
#define NEEDS_FOUR_TIERS "needs four tiers"

/* With pages of 64 KiB, those nodes hold no transparent huge page. large_huge_test has its own. */
#define NEEDS_SMALL_HUGE_PAGES "needs huge pages of 2 MiB"

#endif
