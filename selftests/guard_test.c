// SPDX-License-Identifier: GPL-2.0
/* What would crash a kernel, leak or lose data if it reached migrate_vma. No library. */
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <linux/userfaultfd.h>
#include <numaif.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "harness.h"
#include "raw.h"

#define LEN	(4 * MIB)
#define PLACE	(PMBIND_F_MOVE | PMBIND_F_POPULATE)
#define KSM	"/sys/kernel/mm/ksm"

FIXTURE(guard) {
	struct outcome outcome;
};

FIXTURE_SETUP(guard)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	set_module(true);
}

FIXTURE_TEARDOWN(guard)
{
	set_swap(false);
	write_text("2", KSM "/run");
	write_text("0", KSM "/run");
}

#define BIND_TO_HBM(addr, len, flags) \
	raw_bind(addr, len, PMBIND_BIND, flags, &self->outcome, LIST(HBM_NODE))
#define LEFT(reason) (self->outcome.report.left[PMBIND_LEFT_##reason] * PAGE)

TEST_F(guard, pages_under_swap_writeback_are_waited_for)
{
	size_t len = 16 * MIB, writing = 0;
	char *addr = map_on(BIG_NODE, len, MADV_NOHUGEPAGE);

	set_swap(true);
	/* The disk is throttled, but now and then it keeps up with a debug kernel. */
	for (int attempt = 0; attempt < 8 && !writing; attempt++) {
		fill(addr, len);
		ASSERT_EQ(0, madvise(addr, len, MADV_PAGEOUT));
		ASSERT_EQ(0, madvise(addr + len - MIB, MIB, MADV_POPULATE_READ));
		writing = bytes_flagged(addr + len - MIB, MIB, KPF_WRITEBACK);
	}
	ASSERT_GT(writing, 0);

	EXPECT_EQ(0, BIND_TO_HBM(addr + len - MIB, MIB, PMBIND_F_MOVE | PMBIND_F_STRICT));
	EXPECT_EQ(MIB, bytes_on(addr, len, HBM_NODE));
	EXPECT_TRUE(intact(addr, len));
}

TEST_F(guard, swapped_pages_are_populated_with_their_contents)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);

	set_swap(true);
	ASSERT_EQ(0, madvise(addr, LEN, MADV_PAGEOUT));
	ASSERT_GT(bytes_swapped(addr, LEN), LEN / 2);

	/* The end of a write leaves its page busy in a CPU's batch, which compaction drains. */
	while (vmstat("nr_writeback"))
		usleep(10000);
	write_text("1", "/proc/sys/vm/compact_memory");

	EXPECT_EQ(0, BIND_TO_HBM(addr, LEN, PLACE));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, HBM_NODE));
	EXPECT_TRUE(intact(addr, LEN));
}

/* Starts ksmd, and returns the frame once it has merged the first two pages. */
static uint64_t merge(char *addr, size_t len)
{
	time_t deadline = time(NULL) + 60;

	memset(addr, 7, len);
	if (madvise(addr, len, MADV_MERGEABLE))
		die("madvise");
	write_text("1", KSM "/run");

	/* KPF_KSM is no use: some kernels set it for every anonymous page. */
	while (!frame_of(addr) || frame_of(addr) != frame_of(addr + PAGE))
		if (time(NULL) > deadline)
			die("ksmd merges nothing");
	return frame_of(addr);
}

TEST_F(guard, a_range_open_to_ksm_is_left_alone)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);

	merge(addr, LEN);
	EXPECT_EQ(EIO, BIND_TO_HBM(addr, LEN, PMBIND_F_MOVE_ALL | PMBIND_F_STRICT));
	EXPECT_EQ(0, bytes_on(addr, LEN, HBM_NODE));
	EXPECT_EQ(LEN, LEFT(KSM));
	fill(addr, LEN);
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_F(guard, a_merged_page_back_from_swap_is_left_alone)
{
	char *addr = map_on(BIG_NODE, 2 * PAGE, MADV_NOHUGEPAGE), *ballast;
	uint64_t frame = merge(addr, 2 * PAGE);

	ASSERT_EQ(0, munmap(addr + PAGE, PAGE));

	/* Behind other writes to the slow device, the page stays in the swap cache. */
	set_swap(true);
	ballast = map_on(BIG_NODE, 16 * MIB, MADV_NOHUGEPAGE);
	ASSERT_EQ(0, madvise(ballast, 16 * MIB, MADV_PAGEOUT));
	ASSERT_EQ(0, madvise(addr, PAGE, MADV_PAGEOUT));
	ASSERT_EQ(PAGE, bytes_swapped(addr, PAGE));
	ASSERT_EQ(0, madvise(addr, PAGE, MADV_UNMERGEABLE));

	EXPECT_EQ(0, BIND_TO_HBM(addr, PAGE, PLACE));
	EXPECT_EQ(frame, frame_of(addr));
	EXPECT_EQ(PAGE, LEFT(KSM));
	EXPECT_EQ(7, addr[0]++);
}

TEST_F(guard, shared_memory_and_files_are_left_alone)
{
	static const int kinds[] = { MAP_SHARED, MAP_PRIVATE };
	int fd = memfd_create("guard", 0);

	ASSERT_EQ(0, ftruncate(fd, LEN));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		char *addr = mmap(NULL, LEN, PROT_READ | PROT_WRITE, kinds[i], fd, 0);

		set_node(addr, LEN, BIG_NODE);
		if (kinds[i] == MAP_SHARED)
			fill(addr, LEN);
		ASSERT_TRUE(intact(addr, LEN));

		EXPECT_EQ(0, BIND_TO_HBM(addr, LEN, PLACE | PMBIND_F_MOVE_ALL));
		EXPECT_EQ(LEN, LEFT(FILE));
		EXPECT_EQ(LEN, bytes_on(addr, LEN, BIG_NODE));
		EXPECT_TRUE(intact(addr, LEN));
	}
}

TEST_F(guard, hugetlb_and_io_mappings_are_left_alone)
{
	char *huge = mmap(NULL, LEN, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | MAP_NORESERVE, -1, 0);
	const char *line = strstr(read_text("/proc/self/maps"), "[vvar]");
	char *vvar;

	ASSERT_NE(MAP_FAILED, huge);
	ASSERT_NE(NULL, line);
	while (line[-1] != '\n')
		line--;
	vvar = (char *)strtoul(line, NULL, 16);

	EXPECT_EQ(0, BIND_TO_HBM(huge, LEN, PLACE));
	EXPECT_EQ(LEN, LEFT(HUGETLB));
	EXPECT_EQ(0, BIND_TO_HBM(vvar, PAGE, PLACE));
	EXPECT_EQ(PAGE, LEFT(SPECIAL));
}

TEST_F(guard, a_userfaultfd_range_is_not_populated)
{
	char *addr = map(LEN, MADV_NOHUGEPAGE);
	int fd = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = {
		.range = { (uintptr_t)addr, LEN },
		.mode = UFFDIO_REGISTER_MODE_WP,
	};

	set_node(addr, LEN, BIG_NODE);
	fill(addr, MIB);
	ASSERT_EQ(0, ioctl(fd, UFFDIO_API, &api));
	ASSERT_EQ(0, ioctl(fd, UFFDIO_REGISTER, &range));

	EXPECT_EQ(0, BIND_TO_HBM(addr, LEN, PLACE));
	EXPECT_EQ(LEN - MIB, LEFT(PROTECTED));
	EXPECT_EQ(MIB, bytes_present(addr, LEN));
	EXPECT_EQ(MIB, bytes_on(addr, LEN, HBM_NODE));
}

TEST_F(guard, a_huge_page_mapped_by_small_entries_is_reported)
{
	char *addr = map_on(BIG_NODE, HUGE_PAGE, MADV_HUGEPAGE);

	ASSERT_EQ(0, mprotect(addr, PAGE, PROT_READ));
	ASSERT_EQ(HUGE_PAGE, bytes_flagged(addr, HUGE_PAGE, KPF_THP));

	EXPECT_EQ(EIO, BIND_TO_HBM(addr, HUGE_PAGE, PMBIND_F_MOVE | PMBIND_F_STRICT));
	EXPECT_EQ(HUGE_PAGE, LEFT(HUGE));
	EXPECT_EQ(HUGE_PAGE, bytes_on(addr, HUGE_PAGE, BIG_NODE));
}

struct mover {
	pthread_t thread;
	pthread_barrier_t *start;
	char *addr;
	size_t len;
	uint64_t id;
	int err;
};

static void *move_once(void *context)
{
	struct mover *mover = context;
	struct pmbind_args args = args_for(mover->addr, mover->len, PMBIND_BIND, PMBIND_F_MOVE,
					   &mover->id, 1);

	pthread_barrier_wait(mover->start);
	mover->err = call(MEMORYIDS_IOC_PMBIND, &args);
	return NULL;
}

/* Only the test puts such pages on these nodes. Compaction drains the CPUs' batches. */
static uint64_t anonymous_pages(void)
{
	uint64_t pages = 0;

	write_text("1", "/proc/sys/vm/compact_memory");
	write_text("1", "/proc/sys/vm/stat_refresh");
	for (int node = HBM_NODE; node <= BIG_NODE; node++) {
		const char *text = read_text("/sys/devices/system/node/node%d/vmstat", node);

		pages += field(text, "nr_active_anon ") + field(text, "nr_inactive_anon ") +
			 field(text, "nr_isolated_anon ") + field(text, "nr_unevictable ");
	}
	return pages;
}

TEST_F(guard, two_movers_on_the_same_huge_pages_leak_none)
{
	uint64_t before = anonymous_pages();
	size_t len = 16 * MIB;
	pthread_barrier_t start;
	struct mover movers[2];

	pthread_barrier_init(&start, NULL, ARRAY_SIZE(movers));
	for (int round = 0; round < 20; round++) {
		char *addr = map_on(BIG_NODE, len, MADV_HUGEPAGE);

		for (size_t i = 0; i < ARRAY_SIZE(movers); i++) {
			movers[i] = (struct mover){ 0, &start, addr, len, id_on(HBM_NODE), 0 };
			ASSERT_EQ(0, pthread_create(&movers[i].thread, NULL, move_once, &movers[i]));
		}
		for (size_t i = 0; i < ARRAY_SIZE(movers); i++) {
			pthread_join(movers[i].thread, NULL);
			EXPECT_EQ(0, movers[i].err);
		}
		EXPECT_TRUE(intact(addr, len));
		munmap(addr, len);
	}
	EXPECT_EQ(before, anonymous_pages());
}

static bool moving = true;

static void *keep_moving(void *addr)
{
	int status;

	for (int round = 0; __atomic_load_n(&moving, __ATOMIC_RELAXED); round++)
		move_pages(0, 1, &addr, &(int){ BIG_NODE + round % 2 }, &status, MPOL_MF_MOVE);
	return NULL;
}

TEST_F(guard, a_huge_page_in_migration_is_not_taken_for_a_hole)
{
	char *addr = map_on(BIG_NODE, HUGE_PAGE, MADV_HUGEPAGE);
	pthread_t thread;

	/* On one CPU, spinning until the other thread has finished would never end. */
	run_on(0);
	ASSERT_EQ(0, pthread_create(&thread, NULL, keep_moving, addr));
	for (int round = 0; round < 200; round++) {
		usleep(1000);
		ASSERT_EQ(EIO, BIND_TO_HBM(addr, HUGE_PAGE, PMBIND_F_POPULATE | PMBIND_F_STRICT));
		ASSERT_EQ(PAGES(HUGE_PAGE), self->outcome.report.off_list);
	}
	__atomic_store_n(&moving, false, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	EXPECT_TRUE(intact(addr, HUGE_PAGE));
}

struct writer {
	char *addr;
	uint64_t rounds;
	bool stop;
};

static void *count_in_every_page(void *context)
{
	struct writer *writer = context;

	for (; !__atomic_load_n(&writer->stop, __ATOMIC_RELAXED); writer->rounds++)
		for (size_t at = 0; at < LEN; at += PAGE)
			__atomic_fetch_add((uint64_t *)(writer->addr + at), 1, __ATOMIC_RELAXED);
	return NULL;
}

TEST_F(guard, no_write_is_lost_while_pages_move)
{
	struct writer writer = { .addr = map(LEN, MADV_NOHUGEPAGE) };
	pthread_t thread;
	uint64_t moved = 0;

	set_node(writer.addr, LEN, SHARED_NODE);
	ASSERT_EQ(0, pthread_create(&thread, NULL, count_in_every_page, &writer));
	for (int round = 0; round < 40; round++) {
		ASSERT_EQ(0, raw_bind(writer.addr, LEN, PMBIND_BIND, PLACE, NULL,
				      LIST(HBM_NODE + round % 2)));
		moved += bytes_on(writer.addr, LEN, HBM_NODE + round % 2);
	}
	__atomic_store_n(&writer.stop, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);

	EXPECT_GT(moved, 39 * LEN);
	EXPECT_GT(writer.rounds, 0);
	for (size_t at = 0; at < LEN; at += PAGE)
		ASSERT_EQ(writer.rounds, *(uint64_t *)(writer.addr + at));
}

TEST_HARNESS_MAIN
