// SPDX-License-Identifier: GPL-2.0
/* The ivshmem driver: its parameters, and how its pools come, fail and go. */
#include <fcntl.h>
#include <sched.h>
#include <sys/uio.h>

#include "harness.h"
#include "pool.h"

/* What one page of 64-byte struct pages describes. No two pools can share that. */
#define MEMMAP_SPAN (PAGE / 64 * PAGE)
#define NEEDS_SMALL_POOLS "needs pools of under 64 MiB"

#define PARAMETERS "/sys/module/" DRIVER "/parameters"

FIXTURE(driver) {};

FIXTURE_SETUP(driver)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
}

FIXTURE_TEARDOWN_PARENT(driver)
{
	try_write("0", PARAMETERS "/broken");
	unload_driver();
}

TEST_F(driver, has_no_alias_that_would_load_it)
{
	EXPECT_EQ(0, shell("grep -q virtio_pci /lib/modules/*/modules.alias /lib/modules/*/modules.builtin"));
	EXPECT_EQ(0, shell("grep -q " DRIVER " /lib/modules/*/modules.dep"));
	EXPECT_NE(0, shell("grep -q " DRIVER " /lib/modules/*/modules.alias"));
}

TEST_F(driver, has_a_quota_that_is_not_multiplied_by_the_users_of_a_namespace)
{
	char *addr = map(LEN, MADV_NORMAL);
	pid_t child;

	if (!exists("/proc/self/uid_map"))
		SKIP(return, "needs CONFIG_USER_NS");
	load_driver("");
	ASSERT_EQ(0, bind_list(map(LEN, MADV_NORMAL), LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	ASSERT_EQ(0, try_write("6291456", ID_DIR "/quota", POOL));

	child = fork();
	if (!child) {
		if (unshare(CLONE_NEWUSER) || !within(10, !setreuid(1, 0)))
			_exit(1);
		_exit(bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	}
	ASSERT_TRUE(within(10, !try_write("0 0 1\n1 100000 1\n", "/proc/%d/uid_map", child)));
	EXPECT_EQ(ENOMEM, exit_status(child));
}

TEST_F(driver, registers_several_pools_that_pages_move_between)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_NORMAL);
	struct frames half;

	if (MEMMAP_SPAN >= POOL_SIZE)
		SKIP(return, NEEDS_SMALL_POOLS);
	load_driver("pools=2");
	half = frames_named(DRIVER "\n");
	half.end = half.start + PAGES(POOL_SIZE / 2);
	for (int id = POOL; id <= SECOND_POOL; id++) {
		EXPECT_EQ(POOL_SIZE / 2, number_in(id, "size"));
		EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(id)));
		EXPECT_EQ(LEN, bytes_in(addr, LEN, half));
		half = (struct frames){ half.end, half.end + PAGES(POOL_SIZE / 2) };
	}
	EXPECT_NE(0, shell("rmmod memoryids 2>/dev/null"));
	unload_driver();
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_F(driver, moves_pages_between_a_coherent_pool_and_one_that_is_not)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_NORMAL);

	if (MEMMAP_SPAN >= POOL_SIZE)
		SKIP(return, NEEDS_SMALL_POOLS);
	if (!try_afresh("noncoherent=16"))
		SKIP(return, "needs CONFIG_DEVICE_PRIVATE");

	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(SECOND_POOL)));
	EXPECT_EQ(LEN, bytes_in(addr, LEN, frames_named("memoryids\n")));
	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	EXPECT_EQ(LEN, bytes_in(addr, LEN, frames_named(DRIVER "\n")));
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_F(driver, loses_nothing_while_its_copies_fail)
{
	char *inside = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE), *outside = map(LEN, MADV_NOHUGEPAGE);
	struct outcome outcome;
	pid_t child;

	if (!try_afresh("noncoherent=64"))
		SKIP(return, "needs CONFIG_DEVICE_PRIVATE");
	set_node(outside, LEN, BIG_NODE);
	fill(outside, LEN / 2);
	ASSERT_EQ(0, bind_list(inside, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	write_text("1", PARAMETERS "/broken");

	EXPECT_EQ(EIO, bind_list(outside, LEN, PMBIND_BIND, PLACE, &outcome, LIST(POOL)));
	EXPECT_EQ(0, outcome.placed[0]);
	EXPECT_EQ(LEN / 2, bytes_on(outside, LEN, BIG_NODE));
	EXPECT_TRUE(intact(outside, LEN / 2) && all_zero(outside + LEN / 2, LEN / 2));

	EXPECT_EQ(EIO, bind_list(inside, LEN, PMBIND_BIND, PLACE, NULL, LIST(BIG)));
	EXPECT_EQ(LEN, bytes_in(inside, LEN, frames_named("memoryids\n")));
	child = fork();
	if (!child)
		_exit(*(volatile char *)inside);
	EXPECT_EQ(-SIGBUS, exit_status(child));

	write_text("0", PARAMETERS "/broken");
	EXPECT_TRUE(intact(inside, LEN));
	EXPECT_EQ(POOL_SIZE, number_in(POOL, "free"));
}

/* Only the first copy fails, so a second attempt at that page would move it. */
TEST_F(driver, a_poisoned_page_fails_alone_and_is_not_read_again)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);
	struct outcome outcome;

	if (!try_afresh("noncoherent=64"))
		SKIP(return, "needs CONFIG_DEVICE_PRIVATE");
	ASSERT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	write_text("1", PARAMETERS "/poisoned");

	EXPECT_EQ(EIO, bind_list(addr, LEN, PMBIND_BIND, PLACE, &outcome, LIST(BIG)));
	EXPECT_EQ(1, outcome.report.left[PMBIND_LEFT_BUSY]);
	EXPECT_EQ(PAGE, bytes_in(addr, LEN, frames_named("memoryids\n")));
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_F(driver, refuses_pools_that_do_not_fit)
{
	EXPECT_FALSE(try_afresh("pools=0"));
	EXPECT_FALSE(try_afresh("pools=33"));
	EXPECT_EQ(MEMMAP_SPAN < POOL_SIZE, try_afresh("pools=2"));
	EXPECT_FALSE(try_afresh("noncoherent=66"));
}

static uint64_t times_slept(pid_t pid)
{
	return field(read_text("/proc/%d/status", pid), "voluntary_ctxt_switches:");
}

TEST_F(driver, waits_for_a_pinned_page_when_it_is_unbound)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_NORMAL), *copy = map(PAGE, MADV_NORMAL);
	char *orphan = map_on(BIG_NODE, PAGE, MADV_NORMAL);
	struct iovec pages[] = { { addr, PAGE }, { orphan, PAGE } };
	uint64_t slept;
	pid_t child;
	int fds[2];

	load_driver("");
	ASSERT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	ASSERT_EQ(0, bind_list(orphan, PAGE, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	ASSERT_EQ(0, pipe(fds));
	ASSERT_EQ(2 * PAGE, vmsplice(fds[1], pages, 2, 0));
	/* This one outlives its mapping. */
	ASSERT_EQ(0, munmap(orphan, PAGE));

	child = fork();
	if (!child)
		_exit(try_write(pci_name(), DRIVER_DIR "/unbind"));
	ASSERT_TRUE(within(60, !bytes_in(addr + PAGE, LEN - PAGE, frames_named(DRIVER "\n"))));
	/* The unbind sleeps between its tries. One that gave up would have ended before this many. */
	slept = times_slept(child);
	ASSERT_TRUE(within(60, times_slept(child) >= slept + 8));
	EXPECT_TRUE(exists(ID_DIR, POOL));
	EXPECT_EQ(0, number_in(POOL, "free"));

	for (size_t i = 0; i < ARRAY_SIZE(pages); i++) {
		EXPECT_EQ(PAGE, read(fds[0], copy, PAGE));
		EXPECT_TRUE(intact(copy, PAGE));
	}
	EXPECT_EQ(0, exit_status(child));
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_HARNESS_MAIN
