// SPDX-License-Identifier: GPL-2.0
/* How much system calls may take of a node whose last free pages lie on the caller's per-CPU list. */
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

#include "../../lib/os/budget.h"
#include "../harness.h"

/* In pages, as on a node of 256 MiB. */
#define BLOCK		512
#define MIN_TO_HIGH	1334

static char zoneinfo[256];

/* Stands in for the C library's. The host's own free lists would give an estimate of its own room. */
int open(const char *path, int flags, ...)
{
	int fd;

	if (!strcmp(path, "/proc/buddyinfo"))
		return -1;
	if (strcmp(path, "/proc/zoneinfo") != 0)
		return openat(AT_FDCWD, path, flags, 0600);
	fd = memfd_create("zoneinfo", 0);
	return pwrite(fd, zoneinfo, strlen(zoneinfo), 0) > 0 ? fd : -1;
}

/* Whether a block of base pages may be faulted in. The list is no longer than the kernel leaves it. */
static int may_take_a_block(int above_high, int on_own_list, int boost)
{
	struct budget budget = { .may_drain = true, .faults_base_pages = true };
	int min = on_own_list * get_nprocs(), high = min + MIN_TO_HIGH, fits;
	cpu_set_t own = {};

	CPU_SET(sched_getcpu(), &own);
	sched_setaffinity(0, sizeof(own), &own);
	snprintf(zoneinfo, sizeof(zoneinfo),
		 "Node 0, zone Normal\n pages free %d\n boost %d\n min %d\n low %d\n high %d\n cpu: %d\n count: %d\n",
		 high + above_high, boost, min + boost, min + boost, high + boost, sched_getcpu(), on_own_list);

	fits = budget_spend(&budget, 0, BLOCK);
	budget_close(&budget);
	return fits;
}

TEST(the_list_is_room_if_it_holds_the_block)
{
	EXPECT_EQ(1, may_take_a_block(0, BLOCK, 0));
	EXPECT_EQ(0, may_take_a_block(0, BLOCK - 1, 0));
}

TEST(what_a_refill_took_from_below_the_watermark_is_no_room)
{
	EXPECT_EQ(0, may_take_a_block(-300, BLOCK + 299, 0));
	EXPECT_EQ(1, may_take_a_block(-300, BLOCK + 300, 0));
}

TEST(a_boost_of_the_watermarks_is_no_debt)
{
	EXPECT_EQ(1, may_take_a_block(0, BLOCK, 300));
}

TEST_HARNESS_MAIN
