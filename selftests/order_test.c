// SPDX-License-Identifier: GPL-2.0
/* The order rule and the meaning of room, with the ioctl, the library and no module. */
#include <linux/kernel-page-flags.h>
#include <numaif.h>
#include <time.h>

#include "harness.h"
#include "paths.h"

#define ARRAY	(560 * MIB)

/*
 * How much room an id may have left when it counts as full. Faults pull up to
 * 8 MiB onto a CPU's own list, and huge pages move in steps of 2 MiB.
 */
#define SLACK ((int64_t)(12 * MIB))

/* How far below the high watermark the kernel's own allocations may take a node. */
#define DIP ((int64_t)MIB)

static const int order[] = { HBM_NODE, SMALL_NODE, BIG_NODE };

FIXTURE(order) {
	int64_t room[4];
	struct outcome outcome;
};

ALL_PATHS(order);

/* Compacting first mends the fragmentation that earlier tests leave behind. */
static void measure_room(FIXTURE_DATA(order) *self)
{
	write_text("1", "/proc/sys/vm/compact_memory");
	for (int node = HBM_NODE; node <= SMALL_NODE; node++)
		self->room[node] = node_levels(node).spare;
}

FIXTURE_SETUP(order)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(variant->path);

	/* Long per-CPU lists blur the watermark, so on one path hold them to their least. */
	if (variant->path == RAW)
		write_text("100000", PCP_FRACTION);
	measure_room(self);
}

FIXTURE_TEARDOWN_PARENT(order)
{
	set_swap(false);
	write_text("always", THP "/enabled");
	set_numa_balancing(false);
	write_text("0", PCP_FRACTION);
}

/* @node took all of its room, and no more. */
static void expect_full(struct __test_metadata *_metadata, FIXTURE_DATA(order) *self,
			const char *addr, size_t len, int node)
{
	EXPECT_GE((int64_t)bytes_on(addr, len, node), self->room[node] - SLACK);
	EXPECT_GE(above_high_watermark(node), -DIP);
}

static void expect_order(struct __test_metadata *_metadata, FIXTURE_DATA(order) *self,
			 char *array, unsigned int flags)
{
	ASSERT_EQ(0, bind_nodes(array, ARRAY, PMBIND_BIND, flags | PMBIND_F_STRICT, &self->outcome,
				order, ARRAY_SIZE(order)));

	EXPECT_TRUE(lies_in_order(array, ARRAY, order, ARRAY_SIZE(order)));
	expect_full(_metadata, self, array, ARRAY, HBM_NODE);
	expect_full(_metadata, self, array, ARRAY, SMALL_NODE);
	EXPECT_GT(bytes_on(array, ARRAY, BIG_NODE), 0);
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		EXPECT_EQ(bytes_on(array, ARRAY, order[i]), self->outcome.placed[i] * PAGE);
}

static void expect_populate(struct __test_metadata *_metadata, FIXTURE_DATA(order) *self,
			    int advice)
{
	char *array = map(ARRAY, advice);

	set_node(array, ARRAY, SHARED_NODE);
	expect_order(_metadata, self, array, PMBIND_F_POPULATE);
	EXPECT_TRUE(all_zero(array, ARRAY));
}

TEST_F(order, populate_fills_the_ids_in_order)
{
	expect_populate(_metadata, self, MADV_NOHUGEPAGE);
}

TEST_F(order, populate_fills_the_ids_in_order_where_pages_may_be_huge)
{
	expect_populate(_metadata, self, MADV_HUGEPAGE);
}

TEST_F(order, move_fills_the_ids_in_order_from_base_pages)
{
	char *array = map_on(SHARED_NODE, ARRAY, MADV_NOHUGEPAGE);

	expect_order(_metadata, self, array, PMBIND_F_MOVE);
	EXPECT_TRUE(intact(array, ARRAY));
}

TEST_F(order, move_fills_the_ids_in_order_from_huge_pages)
{
	char *array = map_on(SHARED_NODE, ARRAY, MADV_HUGEPAGE);

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	ASSERT_GT(bytes_flagged(array, ARRAY, KPF_THP), ARRAY / 100 * 95);
	expect_order(_metadata, self, array, PMBIND_F_MOVE);
	EXPECT_TRUE(intact(array, ARRAY));

	/* Before 7.3 the module splits them, which is why the library moves them itself. */
	if (variant->path != RAW || module_has(MEMORYIDS_FEATURE_MOVES_HUGE_PAGES))
		EXPECT_GT(bytes_flagged(array, ARRAY, KPF_THP), ARRAY / 100 * 90);
}

TEST_F(order, one_order_runs_through_huge_base_and_absent_pages)
{
	size_t len = 288 * MIB;
	char *array = map(len, MADV_HUGEPAGE);

	set_node(array, len, SHARED_NODE);
	for (size_t at = 0; at < len; at += 24 * MIB) {
		ASSERT_EQ(0, madvise(array + at + 8 * MIB, 8 * MIB, MADV_NOHUGEPAGE));
		fill(array + at, 16 * MIB);
	}

	ASSERT_EQ(0, bind_nodes(array, len, PMBIND_BIND, PMBIND_F_MOVE | PMBIND_F_POPULATE, NULL,
				LIST(HBM_NODE, BIG_NODE)));
	/* Base pages may still fit where a huge page did not, so look a little away from the tier boundary. */
	EXPECT_EQ(192 * MIB, bytes_on(array, 192 * MIB, HBM_NODE));
	EXPECT_GE(bytes_on(array + 256 * MIB, 32 * MIB, BIG_NODE), 32 * MIB - SLACK);
	EXPECT_EQ(len, bytes_on(array, len, HBM_NODE) + bytes_on(array, len, BIG_NODE));
	for (size_t at = 0; at < len; at += 24 * MIB)
		EXPECT_TRUE(intact(array + at, 16 * MIB));
}

TEST_F(order, holds_whatever_the_setting_of_huge_pages)
{
	static const char *const settings[] = { "always", "madvise", "never" };
	size_t len = 256 * MIB;

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		char *array = map(len, MADV_NORMAL);

		write_text(settings[i], THP "/enabled");
		measure_room(self);
		ASSERT_EQ(0, madvise(array + 8 * MIB, 8 * MIB, MADV_HUGEPAGE));
		set_node(array, len, SHARED_NODE);
		fill(array, 16 * MIB);

		EXPECT_EQ(0, bind_nodes(array, len, PMBIND_BIND, PMBIND_F_MOVE | PMBIND_F_POPULATE,
					NULL, LIST(HBM_NODE, BIG_NODE)));
		EXPECT_TRUE(lies_in_order(array, len, LIST(HBM_NODE, BIG_NODE)));
		expect_full(_metadata, self, array, len, HBM_NODE);
		EXPECT_TRUE(intact(array, 16 * MIB));
		munmap(array, len);
	}
}

TEST_F(order, move_reorders_pages_that_are_on_the_list)
{
	char *array = map_on(BIG_NODE, 8 * MIB, MADV_NOHUGEPAGE);

	ASSERT_EQ(0, bind_nodes(array, 8 * MIB, PMBIND_BIND, PMBIND_F_MOVE, NULL,
				LIST(HBM_NODE, BIG_NODE)));
	EXPECT_EQ(8 * MIB, bytes_on(array, 8 * MIB, HBM_NODE));
	EXPECT_TRUE(intact(array, 8 * MIB));
}

TEST_F(order, a_page_in_the_best_place_is_not_touched)
{
	char *array = map_on(HBM_NODE, 4 * MIB, MADV_NOHUGEPAGE);
	uint64_t first = frame_of(array), last = frame_of(array + 4 * MIB - PAGE);

	ASSERT_EQ(0, bind_nodes(array, 4 * MIB, PMBIND_BIND, PMBIND_F_MOVE | PMBIND_F_POPULATE,
				&self->outcome, LIST(HBM_NODE, BIG_NODE)));
	EXPECT_EQ(first, frame_of(array));
	EXPECT_EQ(last, frame_of(array + 4 * MIB - PAGE));
	EXPECT_EQ(PAGES(4 * MIB), self->outcome.placed[0]);
}

TEST_F(order, populate_leaves_resident_pages_and_move_leaves_absent_ones)
{
	char *array = map(8 * MIB, MADV_NOHUGEPAGE);

	set_node(array, 8 * MIB, BIG_NODE);
	fill(array, 2 * MIB);
	ASSERT_EQ(0, bind_nodes(array, 4 * MIB, PMBIND_BIND, PMBIND_F_POPULATE, &self->outcome,
				LIST(HBM_NODE)));
	EXPECT_EQ(2 * MIB, bytes_on(array, 2 * MIB, BIG_NODE));
	EXPECT_EQ(2 * MIB, bytes_on(array + 2 * MIB, 2 * MIB, HBM_NODE));
	EXPECT_EQ(PAGES(2 * MIB), self->outcome.report.left[PMBIND_LEFT_UNMOVED]);

	ASSERT_EQ(0, bind_nodes(array, 8 * MIB, PMBIND_BIND, PMBIND_F_MOVE, &self->outcome,
				LIST(HBM_NODE)));
	EXPECT_EQ(4 * MIB, bytes_on(array, 8 * MIB, HBM_NODE));
	EXPECT_EQ(4 * MIB, bytes_present(array, 8 * MIB));
	EXPECT_EQ(PAGES(4 * MIB), self->outcome.report.left[PMBIND_LEFT_ABSENT]);
}

static pid_t start_neighbour(void)
{
	pid_t child = fork();

	if (child)
		return child;
	_exit(bytes_on(map_on(HBM_NODE, MIB, MADV_NOHUGEPAGE), MIB, HBM_NODE) != MIB);
}

static void expect_enomem(struct __test_metadata *_metadata, FIXTURE_DATA(order) *self,
			  char *array, unsigned int flags)
{
	size_t len = 400 * MIB, placed;
	uint64_t kills = vmstat("oom_kill");

	EXPECT_EQ(ENOMEM, bind_nodes(array, len, PMBIND_BIND, flags, &self->outcome,
				     LIST(HBM_NODE)));
	expect_full(_metadata, self, array, len, HBM_NODE);
	placed = bytes_on(array, len, HBM_NODE);
	EXPECT_EQ(placed, bytes_on(array, placed, HBM_NODE));
	EXPECT_EQ(PAGES(placed), self->outcome.placed[0]);
	EXPECT_EQ(PAGES(len - placed), self->outcome.report.left[PMBIND_LEFT_NO_ROOM]);

	EXPECT_EQ(0, exit_status(start_neighbour()));
	EXPECT_EQ(kills, vmstat("oom_kill"));
}

TEST_F(order, populating_more_than_fits_is_enomem_and_kills_nobody)
{
	char *array = map(400 * MIB, MADV_NORMAL);

	set_node(array, 400 * MIB, SHARED_NODE);
	expect_enomem(_metadata, self, array, PMBIND_F_POPULATE);
	EXPECT_EQ(bytes_on(array, 400 * MIB, HBM_NODE), bytes_present(array, 400 * MIB));
}

TEST_F(order, moving_more_than_fits_is_enomem_and_kills_nobody)
{
	char *array = map_on(SHARED_NODE, 400 * MIB, MADV_HUGEPAGE);

	expect_enomem(_metadata, self, array, PMBIND_F_MOVE);
	EXPECT_TRUE(intact(array, 400 * MIB));
}

TEST_F(order, preferred_spills_to_any_memory)
{
	size_t len = 280 * MIB, placed;
	char *array = map(len, MADV_NORMAL);

	set_node(array, len, SHARED_NODE);
	ASSERT_EQ(0, bind_nodes(array, len, PMBIND_PREFERRED, PMBIND_F_POPULATE, &self->outcome,
				LIST(HBM_NODE)));
	expect_full(_metadata, self, array, len, HBM_NODE);
	EXPECT_TRUE(lies_in_order(array, len, LIST(HBM_NODE, SHARED_NODE)));
	placed = bytes_on(array, len, HBM_NODE);
	EXPECT_EQ(PAGES(len - placed), self->outcome.report.left[PMBIND_LEFT_NO_ROOM]);
	EXPECT_EQ(PAGES(len - placed), self->outcome.report.off_list);

	EXPECT_EQ(EIO, bind_nodes(array, len, PMBIND_PREFERRED, PMBIND_F_MOVE | PMBIND_F_STRICT,
				  NULL, LIST(HBM_NODE)));
}

TEST_F(order, clean_page_cache_is_room)
{
	size_t len = 160 * MIB;
	char *array = map(len, MADV_NORMAL);

	fill_with_cache(HBM_NODE);
	ASSERT_LT(node_levels(HBM_NODE).spare, (int64_t)(24 * MIB));

	set_node(array, len, SHARED_NODE);
	ASSERT_EQ(0, bind_nodes(array, len, PMBIND_BIND, PMBIND_F_POPULATE, NULL,
				LIST(HBM_NODE, BIG_NODE)));
	EXPECT_EQ(len, bytes_on(array, len, HBM_NODE));
}

static pid_t start_binder(size_t len)
{
	pid_t child = fork();
	char *array;

	if (child)
		return child;
	array = map(len, MADV_NOHUGEPAGE);
	_exit(bind_nodes(array, len, PMBIND_BIND, PMBIND_F_POPULATE, NULL, LIST(HBM_NODE)) ||
	      bytes_on(array, len, HBM_NODE) != len);
}

TEST_F(order, clean_page_cache_is_room_for_several_at_once)
{
	pid_t binders[6];

	fill_with_cache(HBM_NODE);
	for (size_t i = 0; i < ARRAY_SIZE(binders); i++)
		binders[i] = start_binder(24 * MIB);
	for (size_t i = 0; i < ARRAY_SIZE(binders); i++)
		EXPECT_EQ(0, exit_status(binders[i]));
}

TEST_F(order, room_is_never_made_by_swapping)
{
	size_t len = 200 * MIB;
	char *bystander = map_on(HBM_NODE, 100 * MIB, MADV_NOHUGEPAGE);
	char *array = map(len, MADV_NOHUGEPAGE);
	int64_t room = self->room[HBM_NODE] - (int64_t)(100 * MIB);
	uint64_t swapped;

	/* Dropping cache by system calls is the kernel's affair, and it may swap. */
	if (variant->path != NO_MODULE) {
		fill_with_cache(HBM_NODE);
		/* The module leaves this much of it in place. */
		room -= node_levels(HBM_NODE).min_to_high;
	}
	set_swap(true);
	/* Freed huge pages stay on the CPU's own list, where they look like room for base pages. */
	if (variant->path == NO_MODULE && !HAS_LARGE_PAGES) {
		run_on(0);
		drain_cpu_lists(HBM_NODE);
		munmap(map_on(HBM_NODE, 6 * MIB, MADV_HUGEPAGE), 6 * MIB);
	}
	swapped = vmstat("pswpout");

	set_node(array, len, SHARED_NODE);
	EXPECT_EQ(ENOMEM, bind_nodes(array, len, PMBIND_BIND, PMBIND_F_POPULATE, NULL,
				     LIST(HBM_NODE)));
	EXPECT_GE((int64_t)bytes_on(array, len, HBM_NODE), room - SLACK);
	EXPECT_GE(above_high_watermark(HBM_NODE), -DIP);
	EXPECT_EQ(swapped, vmstat("pswpout"));
	EXPECT_EQ(100 * MIB, bytes_on(bystander, 100 * MIB, HBM_NODE));
}

TEST_F(order, pages_marked_by_numa_balancing_move_too)
{
	size_t len = 16 * MIB;
	char *array = map_on(BIG_NODE, len, MADV_NOHUGEPAGE);
	/* Linux 6.1 never marks the few pages that stay in a CPU's batch. */
	uint64_t marked = vmstat("numa_pte_updates") + PAGES(len) - 128;
	time_t deadline = time(NULL) + 60;

	set_numa_balancing(true);
	/* The kernel scans a task while it runs, and not one that has a node policy. */
	ASSERT_EQ(0, mbind(array, len, MPOL_DEFAULT, NULL, 0, 0));
	while (vmstat("numa_pte_updates") < marked)
		ASSERT_LT(time(NULL), deadline);

	ASSERT_EQ(0, bind_nodes(array, len, PMBIND_BIND, PMBIND_F_MOVE, &self->outcome,
				LIST(HBM_NODE)));
	set_node(array, len, HBM_NODE);
	EXPECT_EQ(PAGES(len), self->outcome.placed[0]);
	EXPECT_TRUE(intact(array, len));
	EXPECT_EQ(len, bytes_on(array, len, HBM_NODE));
}

TEST_HARNESS_MAIN
