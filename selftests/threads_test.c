// SPDX-License-Identifier: GPL-2.0
/* The short ways of a bind: threads, whole huge pages, and leaving alone what is in place. */
#include <linux/kernel-page-flags.h>
#include <pthread.h>
#include <sys/time.h>
#include <time.h>

#include "harness.h"
#include "paths.h"

#define LEN		(16 * MIB)
#define MAX_THREADS	"/sys/module/memoryids/parameters/max_threads"

FIXTURE(threads) {};

FIXTURE_VARIANT(threads) {
	int advice;
	unsigned int flags;
};

FIXTURE_VARIANT_ADD(threads, base_pages) { MADV_NOHUGEPAGE, PMBIND_F_MOVE };
FIXTURE_VARIANT_ADD(threads, huge_pages) { MADV_HUGEPAGE, PMBIND_F_MOVE };
FIXTURE_VARIANT_ADD(threads, holes) { MADV_HUGEPAGE, PMBIND_F_POPULATE };

FIXTURE_SETUP(threads)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(LIBRARY);
}

FIXTURE_TEARDOWN(threads) {}

static uint64_t latest_pid(void)
{
	return field(strrchr(read_text("/proc/loadavg"), ' '), "");
}

/* The kernel starts one of these whenever it likes, and keeps it for minutes. */
static bool is_kworker(uint64_t pid)
{
	const char *name = exists("/proc/%lu", pid) ? read_text("/proc/%lu/comm", pid) : "";

	/* At first it has the name of its parent. */
	return !strncmp(name, "kworker/", strlen("kworker/")) || !strcmp(name, "kthreadd");
}

/* How many tasks one bind starts, in the process or in the kernel. */
static uint64_t threads_for(size_t len, int advice, unsigned int flags)
{
	bool moves = flags & PMBIND_F_MOVE;
	char *addr = moves ? map_on(BIG_NODE, len, advice) : map(len, advice);
	uint64_t before = latest_pid(), after, started;

	if (bind_nodes(addr, len, PMBIND_BIND, flags, NULL, LIST(HBM_NODE)))
		die("cannot bind: %s", memid_last_error());
	after = latest_pid();

	if (bytes_on(addr, len, HBM_NODE) != len || !(moves ? intact : all_zero)(addr, len))
		die("the range is misplaced or damaged");
	if (advice == MADV_HUGEPAGE && bytes_flagged(addr, len, KPF_THP) != len)
		die("the pages are not huge");
	munmap(addr, len);

	started = after - before;
	for (uint64_t pid = before + 1; pid <= after; pid++)
		started -= is_kworker(pid);
	return started;
}

#define THREADS_FOR(len) threads_for(len, variant->advice, variant->flags)

TEST_F(threads, serve_a_big_bind_within_the_limit_and_the_affinity)
{
	bool by_module = variant->advice == MADV_NOHUGEPAGE ||
			 (variant->flags & PMBIND_F_MOVE && module_has(MEMORYIDS_FEATURE_MOVES_HUGE_PAGES));

	/* The machine has two CPUs. The caller sleeps in the module, but works in the library. */
	EXPECT_EQ(by_module ? 2 : 1, THREADS_FOR(LEN));
	EXPECT_EQ(0, THREADS_FOR(4 * MIB));

	EXPECT_EQ(PMBIND_USUAL_THREADS, memid_set_threads(1));
	EXPECT_EQ(0, THREADS_FOR(LEN));
	EXPECT_EQ(1, memid_set_threads(0));

	run_on(1);
	EXPECT_EQ(0, THREADS_FOR(LEN));
	EXPECT_EQ(1, field(read_text("/proc/self/status"), "Threads:"));
}

FIXTURE(fast_path) {};

FIXTURE_SETUP(fast_path)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(LIBRARY);
}

FIXTURE_TEARDOWN_PARENT(fast_path)
{
	write_text("always", THP "/enabled");
	try_write("32", MAX_THREADS);
	rmdir(CGROUP);
}

TEST_F(fast_path, the_environment_and_root_can_limit_threads_too)
{
	static const struct { const char *text; unsigned int limit; } settings[] = {
		{ "1", 1 }, { "999", PMBIND_MAX_THREADS }, { "0", PMBIND_USUAL_THREADS },
		{ "-2", PMBIND_USUAL_THREADS }, { "2x", PMBIND_USUAL_THREADS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		setenv("MEMORYIDS_THREADS", settings[i].text, 1);
		memid_set_threads(0);
		EXPECT_EQ(settings[i].limit, memid_set_threads(0));
	}

	write_text("1", MAX_THREADS);
	EXPECT_EQ(0, threads_for(LEN, MADV_NOHUGEPAGE, PMBIND_F_MOVE));
}

static double cgroup_seconds(void)
{
	return (double)field(read_text(CGROUP "/cpu.stat"), "usage_usec ") / 1e6;
}

static double own_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

/* The process is alone in its cgroup, so what that has used beyond it is the time of kernel threads. */
TEST_F(fast_path, kernel_threads_are_charged_to_the_cgroup_of_the_caller)
{
	size_t len = 128 * MIB;
	char *addr = map_on(BIG_NODE, len, MADV_NOHUGEPAGE);
	double own, all;

	enter_cgroup("memory.max", "max");
	own = own_seconds();
	all = cgroup_seconds();
	ASSERT_EQ(0, bind_nodes(addr, len, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(HBM_NODE)));
	own = own_seconds() - own;
	all = cgroup_seconds() - all;

	TH_LOG("the cgroup used %.3f s, and the process %.3f s", all, own);
	EXPECT_TRUE(all > 1.5 * own);
	EXPECT_EQ(len, bytes_on(addr, len, HBM_NODE));
	EXPECT_TRUE(intact(addr, len));
	EXPECT_EQ(0, threads_for(LEN, MADV_NOHUGEPAGE, PMBIND_F_MOVE));
}

static size_t populated_huge(int advice)
{
	char *addr = map(4 * MIB, advice);

	if (bind_nodes(addr, 4 * MIB, PMBIND_BIND, PMBIND_F_POPULATE, NULL, LIST(SMALL_NODE)) ||
	    bytes_on(addr, 4 * MIB, SMALL_NODE) != 4 * MIB)
		die("cannot populate");
	return bytes_flagged(addr, 4 * MIB, KPF_THP);
}

TEST_F(fast_path, populate_gives_huge_pages_where_a_fault_would)
{
	EXPECT_EQ(4 * MIB, populated_huge(MADV_NORMAL));
	EXPECT_EQ(0, populated_huge(MADV_NOHUGEPAGE));
	write_text("madvise", THP "/enabled");
	EXPECT_EQ(4 * MIB, populated_huge(MADV_HUGEPAGE));
	EXPECT_EQ(0, populated_huge(MADV_NORMAL));
	write_text("never", THP "/enabled");
	EXPECT_EQ(0, populated_huge(MADV_HUGEPAGE));
}

TEST_F(fast_path, an_interleave_is_populated_and_moved_as_huge_pages)
{
	static const int lists[][2] = { { HBM_NODE, SMALL_NODE }, { BIG_NODE, HBM_NODE } };
	char *addr = map(LEN, MADV_HUGEPAGE);

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		ASSERT_EQ(0, bind_nodes(addr, LEN, PMBIND_INTERLEAVE,
					PMBIND_F_POPULATE | PMBIND_F_MOVE, NULL, lists[i], 2));
		EXPECT_EQ(LEN, bytes_flagged(addr, LEN, KPF_THP));
		for (char *at = addr; at < addr + LEN; at += HUGE_PAGE)
			EXPECT_EQ(lists[i][(uintptr_t)at / HUGE_PAGE % 2], node_of(at));
	}
}

/* Otherwise a heap would run into the limit on mappings. mremap() takes only one. */
TEST_F(fast_path, a_range_that_is_populated_in_steps_stays_one_mapping)
{
	char *addr = map(LEN, MADV_HUGEPAGE);

	for (size_t at = 0; at < LEN; at += 4 * MIB)
		ASSERT_EQ(0, bind_nodes(addr + at, 4 * MIB, PMBIND_BIND, PMBIND_F_POPULATE, NULL,
					LIST(HBM_NODE, BIG_NODE)));
	EXPECT_NE(MAP_FAILED, mremap(addr, LEN, 2 * LEN, MREMAP_MAYMOVE));
}

TEST_F(fast_path, a_pinned_huge_page_holds_up_none_of_the_others)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_HUGEPAGE);
	struct outcome outcome;

	pin(addr + 4 * MIB, PAGE);
	EXPECT_EQ(0, bind_nodes(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, &outcome, LIST(HBM_NODE)));
	EXPECT_EQ(LEN - HUGE_PAGE, bytes_on(addr, LEN, HBM_NODE));
	EXPECT_EQ(LEN, bytes_flagged(addr, LEN, KPF_THP));
	EXPECT_EQ(PAGES(LEN - HUGE_PAGE), outcome.placed[0]);
	EXPECT_EQ(PAGES(HUGE_PAGE), outcome.report.left[PMBIND_LEFT_BUSY]);
}

static void take_signal(int number)
{
}

TEST_F(fast_path, a_signal_ends_a_move_by_several_threads_with_eintr)
{
	struct itimerval often = { { 0, 4000 }, { 0, 4000 } };
	unsigned long id = id_on(HBM_NODE);
	size_t len = 128 * MIB;
	char *addr = map_on(BIG_NODE, len, MADV_NOHUGEPAGE);

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = take_signal }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	EXPECT_EQ(EINTR, ERRNO_OF(pmbind(addr, len, PMBIND_BIND, &id, 1, PMBIND_F_MOVE)));
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);

	EXPECT_EQ(HBM_NODE, node_of(addr));
	EXPECT_EQ(BIG_NODE, node_of(addr + len - PAGE));
	EXPECT_STRNE("", bindings(addr, len));
	EXPECT_TRUE(intact(addr, len));
}

static void *spin(void *spinning)
{
	run_on(1);
	for (;;)
		*(volatile bool *)spinning = true;
	return NULL;
}

static uint64_t shootdowns_for(char *addr, size_t len, int node)
{
	uint64_t count = 0;
	char *second;

	for (int sign = -1; sign <= 1; sign += 2) {
		strtoull(strstr(read_text("/proc/interrupts"), "TLB:") + 4, &second, 10);
		count += sign * strtoull(second, NULL, 10);
		if (sign < 0 && bind_nodes(addr, len, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(node)))
			die("cannot bind");
	}
	return count;
}

/* Each page that is unmapped, even if it is put back, interrupts a thread on the other CPU. */
TEST_F(fast_path, a_range_that_is_in_place_has_no_page_unmapped)
{
	char *addr = map_on(HBM_NODE, 4 * MIB, MADV_NOHUGEPAGE);
	static volatile bool spinning;
	pthread_t thread;

	run_on(0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, spin, (void *)&spinning));
	ASSERT_TRUE(within(10, spinning));

	EXPECT_LT(shootdowns_for(addr, 4 * MIB, HBM_NODE), 16);
	EXPECT_GT(shootdowns_for(addr, MIB, BIG_NODE), 64);
}

TEST_HARNESS_MAIN
