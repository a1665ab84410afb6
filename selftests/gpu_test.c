// SPDX-License-Identifier: GPL-2.0
/* GPU memory that is a node, on machines/gpu-nodes. */
#include "harness.h"
#include "paths.h"

enum { FIRST_SOCKET, SECOND_SOCKET, FIRST_GPU, SECOND_GPU, FAR_NODE };

FIXTURE(gpu) {};

LIBRARY_PATHS(gpu);

FIXTURE_SETUP(gpu)
{
	use_path(variant->path);
	run_on(0);
}

FIXTURE_TEARDOWN_PARENT(gpu)
{
	rmdir(CGROUP);
}

static int bind_text(void *addr, size_t len, const char *text, unsigned int flags)
{
	struct memid_policy policy;

	return ERRNO_OF(memid_policy_parse(&policy, text) ?: memid_bind(addr, len, &policy, flags));
}

static size_t bytes_on_gpus(const void *addr, size_t len)
{
	return bytes_on(addr, len, FIRST_GPU) + bytes_on(addr, len, SECOND_GPU);
}

TEST_F(gpu, an_array_goes_to_the_nearest_gpu_and_back_behind_the_same_pointer)
{
	const size_t len = 16 * MIB;
	char *addr = map_on(FIRST_SOCKET, len, MADV_NOHUGEPAGE);

	fill(addr, len);
	ASSERT_EQ(0, bind_text(addr, len, "bind:device", PMBIND_F_MOVE));
	EXPECT_EQ(len, bytes_on(addr, len, FIRST_GPU));
	EXPECT_TRUE(intact(addr, len));

	run_on(1);
	ASSERT_EQ(0, bind_text(addr, len, "bind:device", PMBIND_F_MOVE));
	EXPECT_EQ(len, bytes_on(addr, len, SECOND_GPU));

	ASSERT_EQ(0, bind_text(addr, len, "bind:ddr", PMBIND_F_MOVE));
	EXPECT_EQ(len, bytes_on(addr, len, SECOND_SOCKET));
	EXPECT_TRUE(intact(addr, len));
}

TEST_F(gpu, later_faults_of_a_range_that_names_it_land_there)
{
	const size_t len = 8 * MIB;
	char *addr = map(len, MADV_NORMAL);

	ASSERT_EQ(0, bind_text(addr, len, "bind:device", 0));
	fill(addr, len);
	EXPECT_EQ(len, bytes_on(addr, len, FIRST_GPU));
}

/* An interleave touches every id that an item stands for, without filling any. */
TEST_F(gpu, no_other_class_and_no_ranking_stands_for_it)
{
	static const char *const texts[] = {
		"interleave:ddr@all,hbm@all,cxl@all,pmem@all", "interleave:capacity",
		"interleave:latency", "interleave:bandwidth",
	};
	const size_t len = 10 * HUGE_PAGE;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		char *addr = map(len, MADV_NORMAL);

		ASSERT_EQ(0, bind_text(addr, len, texts[i], PMBIND_F_POPULATE));
		EXPECT_NE(0, bytes_on(addr, len, FAR_NODE));
		EXPECT_EQ(0, bytes_on_gpus(addr, len))
			TH_LOG("%s", texts[i]);
		munmap(addr, len);
	}
}

/* Without the first socket, both GPUs are nearer than any host memory that is left. */
TEST_F(gpu, a_full_list_spills_past_it)
{
	static const int advice[] = { MADV_NOHUGEPAGE, MADV_HUGEPAGE };
	const int node = SECOND_SOCKET;
	const size_t len = 160 * MIB;

	enter_cgroup("cpuset.mems", "1-4");
	run_on(0);
	for (size_t i = 0; i < ARRAY_SIZE(advice); i++) {
		char *addr = map(len, advice[i]);

		ASSERT_EQ(0, bind_nodes(addr, len, PMBIND_PREFERRED, PMBIND_F_POPULATE, NULL, &node, 1));
		EXPECT_EQ(0, bytes_on_gpus(addr, len));
		EXPECT_EQ(len, bytes_on(addr, len, SECOND_SOCKET) + bytes_on(addr, len, FAR_NODE));
		munmap(addr, len);
	}
}

/* Leaves the second socket as the only host memory that is nearer to its CPU than the GPUs are. */
static void run_on_second_socket(void)
{
	enter_cgroup("cpuset.mems", "1-4");
	run_on(1);
}

TEST_F(gpu, later_faults_pass_it_by_for_host_memory_that_is_farther)
{
	const size_t len = 160 * MIB;
	char *addr = map(len, MADV_NOHUGEPAGE);

	run_on_second_socket();
	ASSERT_EQ(0, bind_text(addr, len, "ddr@1", 0));
	fill(addr, len);
	EXPECT_EQ(SECOND_SOCKET, node_of(addr));
	EXPECT_EQ(len, bytes_on(addr, len, SECOND_SOCKET) + bytes_on(addr, len, FAR_NODE));
}

/* Whether the subject, under memid-run with @arguments, prints what matches @pattern. */
static bool prints(const char *arguments, const char *pattern)
{
	return !shell("out=$(memid-run %s 2>/dev/null); echo \"$out\" | grep -Eqx '%s' || { echo \"# $out\"; false; }", arguments, pattern);
}

TEST_F(gpu, so_do_those_of_a_program_under_memid_run)
{
	run_on_second_socket();
	EXPECT_TRUE(prints("ddr@1 ./run_subject r160", "([14]:[0-9]+ )+"));
	EXPECT_TRUE(prints("ddr@1 ./run_subject b160", "1[56][0-9] 0:[1-9][0-9]+ 1:[0-9]+ 2:0 3:0 "));
	EXPECT_TRUE(prints("--lazy ddr@1 ./static_subject r160", "([14]:[0-9]+ )+"));
}

TEST_F(gpu, a_thread_that_may_run_anywhere_still_starts_on_the_listed_node)
{
	EXPECT_EQ(0, shell("taskset 3 memid-run --lazy ddr@1 ./static_subject c0 r8 2>/dev/null | grep -x '1:8 '"));
}

/* The kernel would take the GPU's memory rather than drop any cache. */
TEST_F(gpu, memid_run_drops_the_page_cache_of_the_host_instead)
{
	static const char *const runs[][2] = {
		{ "ddr ./run_subject r24", "1:24 " },
		{ "ddr ./run_subject b24", "24 0:0 1:2[34] 2:0 3:0 " },
		{ "ddr ./static_subject W24:0,24,0,0", "weighted " },
	};

	enter_cgroup("cpuset.mems", "1-3");
	run_on(1);
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		int cache = fill_with_cache(SECOND_SOCKET);

		EXPECT_TRUE(prints(runs[i][0], runs[i][1]));
		close(cache);
	}
	EXPECT_TRUE(within(30, shell("pidof memid-run >/dev/null")));
}

TEST_F(gpu, a_move_takes_pages_off_it_even_when_the_list_is_full)
{
	static const char *const texts[] = { "ddr@1", "hot:ddr@1" };
	const size_t len = 160 * MIB;

	for (size_t i = 0; i < (variant->path == NO_MODULE ? 1 : ARRAY_SIZE(texts)); i++) {
		char *addr = map_on(FIRST_GPU, len, MADV_NOHUGEPAGE);

		EXPECT_EQ(0, shell("memid-move %s --pid %d >/dev/null", texts[i], getpid()));
		EXPECT_EQ(0, bytes_on_gpus(addr, len));
		EXPECT_TRUE(intact(addr, len));
		munmap(addr, len);
	}
}

TEST(the_rebalancer_takes_kept_pages_off_a_gpu_even_when_their_list_is_full)
{
	const size_t len = 160 * MIB;
	char *addr = map_on(FIRST_GPU, len, MADV_NOHUGEPAGE);

	use_path(LIBRARY);
	ASSERT_EQ(0, bind_text(addr, len, "ddr@1", PMBIND_F_KEEP));
	EXPECT_TRUE(within(60, bytes_on(addr, len, FIRST_SOCKET) + bytes_on(addr, len, SECOND_SOCKET) == len));
	EXPECT_TRUE(intact(addr, len));
}

TEST_F(gpu, memid_run_puts_a_program_there)
{
	EXPECT_EQ(0, shell("OMP_NUM_THREADS=1 memid-run bind:device triad 24 | %s",
			   "grep -x 'thread 0 on CPU 0: 24 MiB on node 2'"));
}

TEST_F(gpu, memid_run_names_the_node_that_nothing_explains_if_the_first_class_is_absent)
{
	EXPECT_EQ(0, shell("memid-run hbm,ddr true 2>&1 | grep 'warning: no hbm .* node 4 '"));
	EXPECT_EQ(0, shell("out=$(memid-run device,hbm true 2>&1) && [ -z \"$out\" ]"));
	if (variant->path == NO_MODULE)
		return;

	ASSERT_EQ(0, try_write("ddr", ID_DIR "/class", id_on(FAR_NODE)));
	EXPECT_EQ(0, shell("out=$(memid-run hbm,ddr true 2>&1) && [ -z \"$out\" ]"));
	ASSERT_EQ(0, try_write("auto", ID_DIR "/class", id_on(FAR_NODE)));
}

TEST_F(gpu, the_node_of_a_nic_is_no_device_while_its_cpus_are_offline)
{
	char *addr = map(HUGE_PAGE, MADV_NORMAL);

	write_text("0", "/sys/devices/system/cpu/cpu1/online");
	EXPECT_EQ(0, bind_text(addr, HUGE_PAGE, "bind:ddr@1", PMBIND_F_POPULATE));
	write_text("1", "/sys/devices/system/cpu/cpu1/online");
	EXPECT_EQ(HUGE_PAGE, bytes_on(addr, HUGE_PAGE, SECOND_SOCKET));
}

TEST_HARNESS_MAIN
