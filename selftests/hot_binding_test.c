// SPDX-License-Identifier: GPL-2.0
/* The mode hot for a process's own ranges, buffers and heaps, which its rebalancer ranks. */
#include <linux/seccomp.h>
#include <memoryids/heap.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "harness.h"
#include "reader.h"

FIXTURE(hot) {};

FIXTURE_SETUP(hot)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(LIBRARY);
	share_reading();
}

FIXTURE_TEARDOWN(hot) {}

static size_t count_threads(void)
{
	return field(read_text("/proc/self/status"), "\nThreads:");
}

/* The table comes last, and finds the HBM full of an earlier range with the same policy. */
TEST_F(hot, pmbind_ranks_its_ranges_together_and_no_others_until_they_are_bound_anew)
{
	struct subject table = { .addr = map(LEN, MADV_NOHUGEPAGE), .len = LEN };
	char *idle = map(LEN, MADV_NOHUGEPAGE), *other = map_on(HBM_NODE, HOT, MADV_NOHUGEPAGE);
	struct memid_policy policy;

	shrink(HBM_NODE, 4 * HOT);
	ASSERT_EQ(0, bind_nodes(idle, LEN, PMBIND_HOT, PMBIND_F_POPULATE, NULL, LIST(HBM_NODE, BIG_NODE)));
	ASSERT_EQ(0, pmbind(table.addr, LEN, PMBIND_HOT, (unsigned long[]){ id_on(HBM_NODE), id_on(BIG_NODE) }, 2, PMBIND_F_POPULATE));
	ASSERT_LT(bytes_on(table.addr, LEN, HBM_NODE), HOT);
	fill(table.addr, LEN);
	ASSERT_TRUE(start_reading(&table));
	EXPECT_TRUE(within(PATIENCE, hot_pages_are_on_hbm(&table)));
	EXPECT_EQ(HOT, bytes_on(other, HOT, HBM_NODE));
	EXPECT_TRUE(intact(table.addr, LEN));
	ASSERT_EQ(0, memid_get_binding(table.addr + LEN - PAGE, &policy, NULL, NULL));
	EXPECT_EQ(PMBIND_HOT, policy.mode);

	ASSERT_EQ(0, bind_nodes(table.addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(BIG_NODE)));
	munmap(idle, LEN);
	EXPECT_TRUE(within(10, count_threads() == 2));
	EXPECT_EQ(LEN, bytes_on(table.addr, LEN, BIG_NODE));
}

/*
 * A hot or kept binding whose rebalancer stops at each system call @number. Its mapping and the new one
 * get @advice. The new one prefers @node unless that is -1.
 */
struct stepped {
	unsigned int number;
	int advice;
	int node;
	bool is_kept;
	struct subject table;
	atomic_int listener;
	atomic_bool is_bound;
	bool is_reused;
};

static void *bind_stepped(void *argument)
{
	struct stepped *stepped = argument;

	stepped->listener = intercept(stepped->number);
	if (bind_nodes(stepped->table.addr, LEN, stepped->is_kept ? PMBIND_PREFERRED : PMBIND_HOT,
		       stepped->is_kept ? PMBIND_F_KEEP : 0, NULL, LIST(HBM_NODE, BIG_NODE)))
		die("%s", memid_last_error());
	stepped->is_bound = true;
	return NULL;
}

static void reuse_before_first_move(const struct seccomp_data *call, void *context)
{
	bool is_move = is_move_of_pages(call) || (call->nr == SYS_ioctl && (unsigned int)call->args[1] == MEMORYIDS_IOC_PMBIND);
	struct stepped *stepped = context;
	char *addr = stepped->table.addr;

	if (stepped->is_reused || !stepped->is_bound || !is_move)
		return;
	stepped->is_reused = mmap(addr, LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == addr;
	madvise(addr, LEN, stepped->advice);
	if (stepped->node >= 0)
		set_node(addr, LEN, stepped->node);
	fill(addr, LEN);
}

/* Returns how much of the new mapping is off its node once the rebalancer has ended. */
static size_t reuse_during_a_move(struct stepped stepped)
{
	pthread_t binder;

	stepped.table = (struct subject){ .addr = map_on(BIG_NODE, LEN, stepped.advice), .len = LEN };
	shrink(HBM_NODE, 4 * HOT);
	if (!start_reading(&stepped.table) || pthread_create(&binder, NULL, bind_stepped, &stepped) ||
	    pthread_detach(binder) || !within(PATIENCE, stepped.listener))
		die("cannot start the threads");
	let_through(stepped.listener, reuse_before_first_move, &stepped);
	if (!stepped.is_reused || !intact(stepped.table.addr, LEN))
		die("the rebalancer has made no move, or has lost data");
	return LEN - bytes_on(stepped.table.addr, LEN, stepped.node < 0 ? SHARED_NODE : stepped.node);
}

TEST_F(hot, the_module_moves_nothing_of_a_new_mapping_at_a_hot_address)
{
	reading->unit = 8 * PAGE;
	EXPECT_EQ(0, reuse_during_a_move((struct stepped){ SYS_ioctl, MADV_NOHUGEPAGE, SMALL_NODE }));
}

TEST_F(hot, nor_at_a_kept_address_where_huge_pages_were)
{
	EXPECT_EQ(0, reuse_during_a_move((struct stepped){ SYS_ioctl, MADV_HUGEPAGE, SMALL_NODE, .is_kept = true }));
}

TEST_F(hot, what_move_pages_takes_of_a_new_mapping_goes_back_to_its_node)
{
	reading->unit = HUGE_PAGE;
	EXPECT_EQ(0, reuse_during_a_move((struct stepped){ SYS_move_pages, MADV_HUGEPAGE, SMALL_NODE }));
}

TEST_F(hot, or_without_a_policy_to_the_local_node)
{
	EXPECT_EQ(0, reuse_during_a_move((struct stepped){ SYS_move_pages, MADV_NOHUGEPAGE, -1 }));
}

static void *bind_without_move_pages(void *addr)
{
	deny(SYS_move_pages);
	return bind_nodes(addr, LEN, PMBIND_HOT, PMBIND_F_POPULATE, NULL, LIST(HBM_NODE, BIG_NODE)) ? NULL : addr;
}

/* The rebalancer inherits the filter of the thread that binds, and this one stays free to ask the kernel. */
TEST_F(hot, a_binding_is_ranked_where_move_pages_is_denied)
{
	struct subject table = { .addr = map(LEN, MADV_NOHUGEPAGE), .len = LEN };
	pthread_t binder;
	void *bound;

	shrink(HBM_NODE, 4 * HOT);
	ASSERT_EQ(0, pthread_create(&binder, NULL, bind_without_move_pages, table.addr));
	pthread_join(binder, &bound);
	ASSERT_EQ(table.addr, bound);
	ASSERT_TRUE(!hot_pages_are_on_hbm(&table) && start_reading(&table));
	EXPECT_TRUE(within(PATIENCE, hot_pages_are_on_hbm(&table)));
}

/* Such a process cannot open its own pagemap, nor the device any more. */
TEST_F(hot, a_buffer_stays_hot_when_it_grows_and_after_a_change_of_user)
{
	struct subject table = { .len = LEN };
	struct memid_policy policy;
	struct memid_buf *buf;
	pid_t child = fork();

	if (child) {
		EXPECT_EQ(0, exit_status(child));
		return;
	}
	shrink(HBM_NODE, 4 * HOT);
	buf = memid_policy_parse(&policy, POLICY) ? NULL : memid_buf_new(&policy, HUGE_PAGE);
	if (!buf || memid_buf_resize(buf, PAGE) || memid_buf_resize(buf, LEN))
		die("%s", memid_last_error());
	table.addr = memid_buf_data(buf);
	reading->unit = HUGE_PAGE;
	become_nobody();
	_exit(hot_pages_are_on_hbm(&table) || !start_reading(&table) || !within(PATIENCE, hot_pages_are_on_hbm(&table)));
}

TEST_F(hot, a_block_of_a_heap_stays_hot_when_it_grows)
{
	struct memid_heap *heap = memid_heap_get(POLICY, 0);
	struct subject table = { .len = LEN };
	char *block;

	ASSERT_NE(NULL, heap);
	shrink(HBM_NODE, 4 * HOT);
	block = memid_heap_realloc(heap, memid_heap_malloc(heap, 2 * HOT), LEN + 2 * HUGE_PAGE);
	ASSERT_NE(NULL, block);
	table.addr = block + -(uintptr_t)block % HUGE_PAGE;
	reading->unit = HUGE_PAGE;
	ASSERT_FALSE(hot_pages_are_on_hbm(&table));
	ASSERT_TRUE(start_reading(&table));
	EXPECT_TRUE(within(PATIENCE, hot_pages_are_on_hbm(&table)));
}

TEST_HARNESS_MAIN
