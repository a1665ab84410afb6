// SPDX-License-Identifier: GPL-2.0
/* Kinds of mappings and pages: each ends up in place, or is reported with its reason. */
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <numaif.h>
#include <pthread.h>
#include <stdatomic.h>

#include "harness.h"
#include "paths.h"

#define LEN	(4 * MIB)
#define PLACE	(PMBIND_F_MOVE | PMBIND_F_POPULATE)

#define SIZED_POOL	"/sys/devices/system/node/node%d/hugepages/hugepages-%zukB/nr_hugepages"
#define SIZED_SWITCH	THP "/hugepages-%zukB/enabled"

#define BIND_TO_HBM(addr, len, flags) \
	bind_nodes(addr, len, PMBIND_BIND, flags, &self->outcome, LIST(HBM_NODE))
#define LEFT(reason) (self->outcome.report.left[PMBIND_LEFT_##reason] * PAGE)

FIXTURE(pages) {
	struct outcome outcome;
};

ALL_PATHS(pages);

FIXTURE_SETUP(pages)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(variant->path);
}

FIXTURE_TEARDOWN(pages) {}

TEST_F(pages, shared_by_fork_move_only_with_move_all)
{
	static const int advice[] = { MADV_NOHUGEPAGE, MADV_HUGEPAGE };

	for (size_t i = 0; i < ARRAY_SIZE(advice); i++) {
		char *addr = map_on(BIG_NODE, LEN, advice[i]);
		pid_t sharer = start_sharer();

		EXPECT_EQ(EIO, BIND_TO_HBM(addr, LEN, PMBIND_F_MOVE | PMBIND_F_STRICT));
		EXPECT_EQ(LEN, LEFT(SHARED));
		EXPECT_EQ(LEN, bytes_on(addr, LEN, BIG_NODE));

		EXPECT_EQ(0, BIND_TO_HBM(addr, LEN, PMBIND_F_MOVE_ALL | PMBIND_F_STRICT));
		EXPECT_EQ(LEN, bytes_on(addr, LEN, HBM_NODE));
		EXPECT_TRUE(intact(addr, LEN));
		stop(sharer);
	}
}

TEST_F(pages, that_are_pinned_are_busy)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);

	pin(addr + MIB, 3 * PAGE);
	EXPECT_EQ(EIO, BIND_TO_HBM(addr, LEN, PMBIND_F_MOVE | PMBIND_F_STRICT));
	EXPECT_EQ(3 * PAGE, LEFT(BUSY));
	EXPECT_EQ(3, self->outcome.report.off_list);
	EXPECT_EQ(LEN - 3 * PAGE, bytes_on(addr, LEN, HBM_NODE));
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_F(pages, of_a_huge_page_are_all_busy_if_one_is_pinned)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_HUGEPAGE);

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	pin(addr + PAGE, PAGE);
	EXPECT_EQ(EIO, BIND_TO_HBM(addr, LEN, PMBIND_F_MOVE | PMBIND_F_STRICT));
	EXPECT_EQ(HUGE_PAGE, LEFT(BUSY));
	EXPECT_EQ(LEN - HUGE_PAGE, bytes_on(addr, LEN, HBM_NODE));
	EXPECT_TRUE(intact(addr, LEN));
}

/* Binds the part of its own stack that it is running on. Returns the bytes that got there. */
static void *bind_own_stack(void *unused)
{
	volatile char room[256 << 10];
	char *start = (char *)room - (uintptr_t)room % PAGE;
	size_t len = sizeof(room) + PAGE;

	for (size_t i = 0; i < sizeof(room); i++)
		room[i] = (char)i;
	if (bind_nodes(start, len, PMBIND_BIND, PLACE | PMBIND_F_STRICT, NULL, LIST(HBM_NODE)))
		return NULL;
	for (size_t i = 0; i < sizeof(room); i++)
		if (room[i] != (char)i)
			return NULL;
	return (void *)bytes_on(start, len, HBM_NODE);
}

TEST_F(pages, of_a_stack_move_under_their_thread)
{
	pthread_t thread;
	void *bytes;

	EXPECT_EQ((256 << 10) + PAGE, (size_t)bind_own_stack(NULL));
	ASSERT_EQ(0, pthread_create(&thread, NULL, bind_own_stack, NULL));
	pthread_join(thread, &bytes);
	EXPECT_EQ((256 << 10) + PAGE, (size_t)bytes);
}

/*
 * Linux 6.1 interrupts the other CPU for each page that it moves. If the host is busy, the
 * answer takes milliseconds, so the range is short.
 */
#define BOUNCED 64

/* How often the kernel has said that a page reached SMALL_NODE. Looking from outside can fall in step with the turns. */
static atomic_uint arrivals;

/* Not by mbind(2), which on 6.1 holds mmap_lock for writing, so that nobody sees a page on its way. */
static _Noreturn void *bounce(void *addr)
{
	int nodes[BOUNCED], status[BOUNCED];
	void *pages[BOUNCED];

	for (unsigned long turn = 0;; turn++) {
		for (size_t i = 0; i < BOUNCED; i++) {
			pages[i] = (char *)addr + i * PAGE;
			nodes[i] = turn % 2 ? BIG_NODE : SMALL_NODE;
			status[i] = -1;
		}
		if (move_pages(0, BOUNCED, pages, nodes, status, MPOL_MF_MOVE) < 0)
			die("move_pages");
		for (size_t i = 0; i < BOUNCED; i++)
			arrivals += status[i] == SMALL_NODE;
	}
}

TEST_F(pages, that_the_kernel_is_migrating_are_not_taken_for_absent)
{
	size_t len = BOUNCED * PAGE;
	char *addr = map_on(BIG_NODE, len, MADV_NOHUGEPAGE);
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, bounce, addr));
	for (int i = 0; i < 40; i++) {
		arrivals = 0;
		ASSERT_TRUE(within(10, arrivals));
		ASSERT_EQ(0, bind_nodes(addr, len, PMBIND_PREFERRED, PMBIND_F_MOVE, &self->outcome,
					LIST(BIG_NODE)));
		ASSERT_EQ(0, LEFT(ABSENT));
	}
}

TEST_F(pages, of_a_part_that_is_bound_anew_move_alone)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_NORMAL);

	ASSERT_EQ(0, BIND_TO_HBM(addr, LEN, PLACE));
	EXPECT_EQ(0, bind_nodes(addr + MIB, MIB, PMBIND_BIND, PLACE, NULL, LIST(SMALL_NODE)));
	EXPECT_EQ(MIB, bytes_on(addr + MIB, MIB, SMALL_NODE));
	EXPECT_EQ(LEN - MIB, bytes_on(addr, LEN, HBM_NODE));
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_F(pages, that_were_only_read_are_populated)
{
	static const int advice[] = { MADV_NOHUGEPAGE, MADV_HUGEPAGE };

	for (size_t i = 0; i < ARRAY_SIZE(advice); i++) {
		char *addr = map(LEN, advice[i]);

		set_node(addr, LEN, BIG_NODE);
		ASSERT_TRUE(all_zero(addr, LEN));
		EXPECT_EQ(0, BIND_TO_HBM(addr, LEN, PMBIND_F_MOVE | PMBIND_F_STRICT));
		EXPECT_EQ(LEN, LEFT(ABSENT));

		EXPECT_EQ(0, BIND_TO_HBM(addr, LEN, PMBIND_F_POPULATE));
		EXPECT_EQ(LEN, bytes_on(addr, LEN, HBM_NODE));
		EXPECT_TRUE(all_zero(addr, LEN));
	}
}

TEST_F(pages, of_a_guard_area_are_not_populated)
{
	char *addr = map(LEN, MADV_NOHUGEPAGE);

	set_node(addr, LEN, BIG_NODE);
	ASSERT_EQ(0, mprotect(addr + MIB, MIB, PROT_NONE));
	EXPECT_EQ(0, BIND_TO_HBM(addr, LEN, PLACE));
	EXPECT_EQ(MIB, LEFT(PROTECTED));
	EXPECT_EQ(0, bytes_present(addr + MIB, MIB));
	EXPECT_EQ(LEN - MIB, bytes_on(addr, LEN, HBM_NODE));
}

TEST_F(pages, that_cannot_be_read_are_never_claimed_falsely)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);
	int err;

	ASSERT_EQ(0, mprotect(addr, LEN, PROT_NONE));
	err = BIND_TO_HBM(addr, LEN, PMBIND_F_MOVE | PMBIND_F_STRICT);
	ASSERT_EQ(0, mprotect(addr, LEN, PROT_READ));
	EXPECT_TRUE(intact(addr, LEN));

	/* move_pages(2) of older kernels cannot see them. */
	if (variant->path != NO_MODULE)
		EXPECT_EQ(0, err);
	EXPECT_EQ(bytes_on(addr, LEN, HBM_NODE) == LEN ? 0 : EIO, err);
}

TEST_F(pages, that_are_locked_move_and_stay_locked)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);
	uint64_t locked = vmstat("nr_mlock");

	ASSERT_EQ(0, mlock(addr, LEN));
	EXPECT_EQ(0, BIND_TO_HBM(addr, LEN, PMBIND_F_MOVE | PMBIND_F_STRICT));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, HBM_NODE));
	EXPECT_TRUE(intact(addr, LEN));

	/* Both counts wait on per-CPU batches, which compaction drains. */
	write_text("1", "/proc/sys/vm/compact_memory");
	EXPECT_EQ(locked + PAGES(LEN), vmstat("nr_mlock"));
	ASSERT_EQ(0, munmap(addr, LEN));
	write_text("1", "/proc/sys/vm/compact_memory");
	EXPECT_EQ(locked, vmstat("nr_mlock"));
}

TEST_F(pages, beside_the_range_stay_even_within_a_huge_page)
{
	size_t len = 3 * STRIPE, margin = 16 * PAGE;
	char *addr = map_on(BIG_NODE, len, MADV_HUGEPAGE);

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	ASSERT_EQ(len, bytes_flagged(addr, len, KPF_THP));
	EXPECT_EQ(0, BIND_TO_HBM(addr + margin, len - 2 * margin, PMBIND_F_MOVE));
	EXPECT_EQ(len - 2 * margin, bytes_on(addr + margin, len - 2 * margin, HBM_NODE));
	EXPECT_EQ(2 * margin, bytes_on(addr, len, BIG_NODE));
	EXPECT_TRUE(intact(addr, len));
}

FIXTURE(mappings) {
	struct outcome outcome;
};

LIBRARY_PATHS(mappings);

FIXTURE_SETUP(mappings)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(variant->path);
}

FIXTURE_TEARDOWN_PARENT(mappings)
{
	set_numa_balancing(false);
	write_text("0", "/proc/sys/vm/nr_hugepages");
}

/* Half of the mapping is resident on another node, and half absent. */
static void expect_placed(struct __test_metadata *_metadata, FIXTURE_DATA(mappings) *self,
			  char *addr)
{
	ASSERT_NE(MAP_FAILED, addr);
	set_node(addr, LEN, BIG_NODE);
	fill(addr, LEN / 2);

	EXPECT_EQ(0, BIND_TO_HBM(addr, LEN, PLACE | PMBIND_F_STRICT));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, HBM_NODE));
	EXPECT_EQ(PAGES(LEN), self->outcome.placed[0]);
	EXPECT_TRUE(intact(addr, LEN / 2));
	EXPECT_TRUE(all_zero(addr + LEN / 2, LEN / 2));
}

TEST_F(mappings, shared_memory_is_placed)
{
	expect_placed(_metadata, self, mmap(NULL, LEN, PROT_READ | PROT_WRITE,
					    MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

TEST_F(mappings, a_private_file_mapping_is_placed)
{
	int fd = memfd_create("mapping", 0);

	ASSERT_EQ(0, ftruncate(fd, LEN));
	expect_placed(_metadata, self, mmap(NULL, LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0));
}

TEST_F(mappings, a_shared_memfd_is_placed_for_all_who_map_it)
{
	int fd = memfd_create("mapping", 0);
	char *addr, *other;

	ASSERT_EQ(0, ftruncate(fd, LEN));
	addr = mmap(NULL, LEN, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	expect_placed(_metadata, self, addr);
	other = mmap(NULL, LEN, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
	EXPECT_EQ(LEN, bytes_on(other, LEN, HBM_NODE));
}

TEST_F(mappings, a_file_whose_cache_is_warm_elsewhere_is_placed)
{
	int fd = open(getenv("MEMORYIDS_CACHE_DEVICE") ?: "", O_RDONLY);
	unsigned long mask = 1UL << BIG_NODE;
	char *addr;

	ASSERT_EQ(0, set_mempolicy(MPOL_BIND, &mask, 64));
	addr = mmap(NULL, LEN, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
	ASSERT_EQ(0, set_mempolicy(MPOL_DEFAULT, NULL, 0));
	ASSERT_EQ(LEN, bytes_on(addr, LEN, BIG_NODE));
	ASSERT_EQ(0, madvise(addr + LEN / 2, LEN / 2, MADV_DONTNEED));

	EXPECT_EQ(0, BIND_TO_HBM(addr, LEN, PLACE | PMBIND_F_STRICT));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, HBM_NODE));
}

TEST_F(mappings, a_range_over_several_kinds_of_mapping_is_placed)
{
	char *addr = map(4 * LEN, MADV_HUGEPAGE);

	ASSERT_EQ(addr + LEN, mmap(addr + LEN, LEN, PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	ASSERT_EQ(0, madvise(addr + 2 * LEN, LEN, MADV_NOHUGEPAGE));
	set_node(addr, 4 * LEN, BIG_NODE);
	fill(addr, 3 * LEN + MIB);
	ASSERT_EQ(0, mprotect(addr + 2 * LEN + MIB, MIB, PROT_READ));

	EXPECT_EQ(0, BIND_TO_HBM(addr, 4 * LEN, PLACE | PMBIND_F_STRICT));
	EXPECT_EQ(4 * LEN, bytes_on(addr, 4 * LEN, HBM_NODE));
	EXPECT_EQ(PAGES(4 * LEN), self->outcome.placed[0]);
	EXPECT_TRUE(intact(addr, 3 * LEN + MIB));
}

#define POOL_OF(node) "/sys/devices/system/node/node" #node "/hugepages/hugepages-2048kB/nr_hugepages"

TEST_F(mappings, hugetlb_passes_over_an_id_whose_pool_is_empty)
{
	char *addr;

	write_text("1", POOL_OF(3));
	write_text("4", POOL_OF(2));
	addr = mmap(NULL, LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB,
		    -1, 0);

	EXPECT_EQ(ENOMEM, BIND_TO_HBM(addr, LEN, PLACE));
	EXPECT_EQ(LEN, LEFT(NO_ROOM));
	EXPECT_EQ(0, bind_nodes(addr, LEN, PMBIND_BIND, PLACE, NULL,
				LIST(HBM_NODE, SMALL_NODE, BIG_NODE)));
	EXPECT_EQ(STRIPE, bytes_on(addr, STRIPE, SMALL_NODE));
	EXPECT_EQ(STRIPE, bytes_on(addr + STRIPE, STRIPE, BIG_NODE));
	EXPECT_STREQ("0", read_text(POOL_OF(1)));
}

/* On arm64 they are smaller than what a PMD maps. */
TEST_F(mappings, so_do_the_smallest_hugetlb_pages)
{
	size_t size = PAGE, len;
	char *addr;

	while (!exists(SIZED_POOL, BIG_NODE, size / 1024))
		size *= 2;
	len = 3 * size;
	ASSERT_EQ(0, try_write("3", SIZED_POOL, BIG_NODE, size / 1024));
	addr = mmap(NULL, len, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | __builtin_ctzl(size) << MAP_HUGE_SHIFT, -1, 0);

	EXPECT_EQ(0, bind_nodes(addr, len, PMBIND_BIND, PLACE, NULL, LIST(HBM_NODE, BIG_NODE)));
	EXPECT_EQ(len, bytes_on(addr, len, BIG_NODE));
	EXPECT_STREQ("0", read_text(SIZED_POOL, HBM_NODE, size / 1024));
	munmap(addr, len);
	try_write("0", SIZED_POOL, BIG_NODE, size / 1024);
}

/* Before Linux 6.8 there is only the main switch. */
TEST_F(mappings, populating_goes_by_the_switch_for_huge_pages_of_that_size)
{
	char *addr = map(HUGE_PAGE, MADV_NORMAL);

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	if (!try_write("always", SIZED_SWITCH, HUGE_PAGE / 1024))
		write_text("never", THP "/enabled");
	EXPECT_EQ(0, BIND_TO_HBM(addr, HUGE_PAGE, PLACE));
	EXPECT_EQ(HUGE_PAGE, bytes_flagged(addr, HUGE_PAGE, KPF_THP));
	try_write("inherit", SIZED_SWITCH, HUGE_PAGE / 1024);
	write_text("always", THP "/enabled");
}

/* move_pages(2) would take the pages there all the same, and the pool with them. */
TEST_F(mappings, an_interleave_of_hugetlb_passes_over_an_empty_pool_too)
{
	char *addr;

	write_text("4", POOL_OF(2));
	addr = mmap(NULL, LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);

	EXPECT_EQ(0, bind_nodes(addr, LEN, PMBIND_INTERLEAVE, PLACE, NULL, LIST(HBM_NODE, BIG_NODE)));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, BIG_NODE));
	EXPECT_STREQ("0", read_text(POOL_OF(1)));
}

TEST_F(mappings, numa_balancing_leaves_a_bound_range_alone)
{
	char *bound = map(LEN, MADV_NOHUGEPAGE), *unbound = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);
	double deadline = seconds() + 60;

	set_numa_balancing(true);
	ASSERT_EQ(0, bind_nodes(bound, LEN, PMBIND_PREFERRED, PLACE, NULL, LIST(BIG_NODE)));
	ASSERT_EQ(0, mbind(unbound, LEN, MPOL_DEFAULT, NULL, 0, 0));
	do {
		ASSERT_LT(seconds(), deadline);
		fill(bound, LEN);
		fill(unbound, LEN);
	} while (bytes_on(unbound, LEN, SHARED_NODE) < LEN / 2);
	fill(bound, LEN);
	EXPECT_EQ(LEN, bytes_on(bound, LEN, BIG_NODE));
}

TEST_F(mappings, later_huge_faults_start_at_the_first_id_even_if_a_local_one_is_listed)
{
	char *addr = map(LEN, MADV_HUGEPAGE);

	ASSERT_EQ(0, bind_nodes(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL,
				LIST(HBM_NODE, SHARED_NODE)));
	fill(addr, LEN);
	EXPECT_EQ(LEN, bytes_on(addr, LEN, HBM_NODE));
}

TEST_F(mappings, hugetlb_is_placed)
{
	write_text("8", "/proc/sys/vm/nr_hugepages");
	expect_placed(_metadata, self, mmap(NULL, LEN, PROT_READ | PROT_WRITE,
					    MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0));
}

TEST_F(mappings, a_range_open_to_ksm_is_placed)
{
	expect_placed(_metadata, self, map(LEN, MADV_MERGEABLE));
}

TEST_F(mappings, a_huge_page_mapped_by_small_entries_is_placed)
{
	char *addr = map_on(BIG_NODE, STRIPE, MADV_HUGEPAGE);

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	set_node(addr, STRIPE / 2, SMALL_NODE);
	ASSERT_EQ(STRIPE, bytes_flagged(addr, STRIPE, KPF_THP));

	EXPECT_EQ(0, BIND_TO_HBM(addr, STRIPE / 2, PMBIND_F_MOVE | PMBIND_F_STRICT));
	EXPECT_EQ(STRIPE / 2, bytes_on(addr, STRIPE / 2, HBM_NODE));
	EXPECT_EQ(STRIPE / 2, bytes_on(addr, STRIPE, BIG_NODE));
	EXPECT_TRUE(intact(addr, STRIPE));
}

TEST_F(mappings, later_faults_start_at_the_first_id)
{
	for (int mode = PMBIND_PREFERRED; mode <= PMBIND_BIND; mode++) {
		char *addr = map(LEN, MADV_NORMAL);

		ASSERT_EQ(0, bind_nodes(addr, LEN, mode, 0, NULL, LIST(SMALL_NODE, HBM_NODE)));
		EXPECT_EQ(0, bytes_present(addr, LEN));
		fill(addr, LEN);
		EXPECT_EQ(LEN, bytes_on(addr, LEN, SMALL_NODE));
	}
}

TEST_F(mappings, the_node_policy_follows_fork_and_ends_with_default)
{
	char *addr = map(LEN, MADV_NORMAL);
	pid_t child;

	ASSERT_EQ(0, BIND_TO_HBM(addr, LEN, 0));
	child = fork();
	if (!child) {
		fill(addr, LEN);
		_exit(bytes_on(addr, LEN, HBM_NODE) != LEN);
	}
	EXPECT_EQ(0, exit_status(child));

	ASSERT_EQ(0, memid_bind(addr, LEN, NULL, PMBIND_F_POPULATE));
	EXPECT_EQ(MPOL_DEFAULT, node_policy_of(addr));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, SHARED_NODE));
}

TEST_F(mappings, a_binding_reads_back_where_there_is_a_module)
{
	struct memid_policy policy = policy_of(PMBIND_PREFERRED, LIST(SMALL_NODE, HBM_NODE)), found;
	char *addr = map(LEN, MADV_NORMAL);
	void *start;
	char text[32];
	size_t len;

	ASSERT_EQ(0, memid_policy_format(&policy, text, sizeof(text)) ?: memid_policy_parse(&policy, text));
	ASSERT_EQ(0, memid_bind(addr + MIB, MIB, &policy, 0));
	if (variant->path == NO_MODULE) {
		EXPECT_EQ(EOPNOTSUPP, ERRNO_OF(memid_get_binding(addr + MIB, &found, NULL, NULL)));
		return;
	}

	ASSERT_EQ(0, memid_get_binding(addr + MIB + 5, &found, &start, &len));
	EXPECT_EQ(0, memcmp(&policy, &found, sizeof(found)));
	EXPECT_EQ(addr + MIB, start);
	EXPECT_EQ(MIB, len);

	ASSERT_EQ(0, memid_get_binding(addr, &found, &start, &len));
	EXPECT_EQ(PMBIND_DEFAULT, found.mode);
	EXPECT_EQ(NULL, start);
	EXPECT_EQ(0, len);
}

TEST(khugepaged_leaves_alone_the_block_in_which_an_id_ran_out)
{
	size_t len = 256 * MIB, on_hbm;
	char *addr, *block;

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(LIBRARY);

	addr = map(len, MADV_HUGEPAGE);
	on_hbm = overflow_hbm_inside_a_block(addr, len);

	/* Keep just that block and the next, which shows that khugepaged was there. */
	block = addr + on_hbm / HUGE_PAGE * HUGE_PAGE;
	munmap(addr, block - addr);
	munmap(block + 2 * HUGE_PAGE, addr + len - block - 2 * HUGE_PAGE);
	fill(block, 2 * HUGE_PAGE);
	wait_for_khugepaged();
	EXPECT_EQ(HUGE_PAGE, bytes_flagged(block + HUGE_PAGE, HUGE_PAGE, KPF_THP));
	EXPECT_EQ(on_hbm % HUGE_PAGE, bytes_on(block, HUGE_PAGE, HBM_NODE));
}

TEST_HARNESS_MAIN
