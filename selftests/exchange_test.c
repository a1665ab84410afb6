// SPDX-License-Identifier: GPL-2.0
/* A rebind that swaps two full ids. */
#include <linux/kernel-page-flags.h>
#include <numaif.h>
#include <sys/syscall.h>

#include "harness.h"
#include "paths.h"

#define LEN	(48 * MIB)
#define BOUNDARY (LEN / 2 + 100 * PAGE)

#define WATERMARK_SCALE "/proc/sys/vm/watermark_scale_factor"

/* What befalls the first calls that move a slice at @offset in a block. */
static struct {
	enum { COLLAPSE, NO_MEMORY } kind;
	size_t offset;
	int times;
} mishap;

/* How often the kernel has had no memory for a move. */
static int nr_refusals;

/*
 * Stands in for libnuma's. khugepaged gathers a block on the node that has most of
 * it, and meanwhile holds a huge page there. It cannot be made to strike on cue.
 */
long move_pages(int pid, unsigned long count, void **pages, const int *nodes, int *status, int flags)
{
	bool strikes = mishap.times && nodes && count && count < PAGES(HUGE_PAGE) / 2 &&
		       (uintptr_t)pages[0] % HUGE_PAGE == mishap.offset;
	long ret;

	mishap.times -= strikes;
	if (strikes && mishap.kind == NO_MEMORY) {
		errno = ENOMEM;
		return -1;
	}
	ret = syscall(SYS_move_pages, pid, count, pages, nodes, status, flags);
	nr_refusals += ret < 0 && errno == ENOMEM;
	if (strikes) {
		char *block = (char *)pages[0] - mishap.offset;
		unsigned long mask = 1UL << node_of(block + HUGE_PAGE - PAGE);

		if (mbind(block, HUGE_PAGE, MPOL_PREFERRED, &mask, 64, MPOL_MF_MOVE))
			die("cannot gather a block");
	}
	return ret;
}

FIXTURE(exchange) {
	struct outcome outcome;
};

LIBRARY_PATHS(exchange);

FIXTURE_SETUP(exchange)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(variant->path);
}

FIXTURE_TEARDOWN_PARENT(exchange)
{
	write_text("10", WATERMARK_SCALE);
	write_text("0", PCP_FRACTION);
}

static bool has_room_for_a_block(int node)
{
	return node_levels(node).spare >= (int64_t)HUGE_PAGE;
}

/* While the second fills, the kernel may drain the per-CPU lists, which gives the first new room. */
static void fill_both_nodes(void)
{
	int rounds = 0;

	/* What earlier tests have left on those lists would be room for the bind under test. */
	drain_cpu_lists(HBM_NODE);
	drain_cpu_lists(SMALL_NODE);
	do {
		if (++rounds > 4 || bind_nodes(map(480 * MIB, MADV_HUGEPAGE), 480 * MIB, PMBIND_BIND,
					       PMBIND_F_POPULATE, NULL, LIST(HBM_NODE, SMALL_NODE)) != ENOMEM)
			die("the nodes did not fill");
	} while (has_room_for_a_block(HBM_NODE) || has_room_for_a_block(SMALL_NODE));
}

static char *map_on_both(size_t boundary, int advice)
{
	char *addr = map(LEN, advice);

	set_node(addr, boundary, HBM_NODE);
	set_node(addr + boundary, LEN - boundary, SMALL_NODE);
	fill(addr, LEN);
	return addr;
}

/* In allocations, of which a huge page is one. */
static uint64_t use_of_other_nodes(void)
{
	return field(read_text("/sys/devices/system/node/node0/numastat"), "numa_hit") +
	       field(read_text("/sys/devices/system/node/node2/numastat"), "numa_hit");
}

static void expect_swap(struct __test_metadata *_metadata, FIXTURE_DATA(exchange) *self, char *addr)
{
	ASSERT_EQ(0, bind_nodes(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE | PMBIND_F_STRICT,
				&self->outcome, LIST(SMALL_NODE, HBM_NODE)));
	EXPECT_TRUE(lies_in_order(addr, LEN, LIST(SMALL_NODE, HBM_NODE)));
	/* No page is out of order. Each id has what it had, but for the one block in which the first runs out. */
	EXPECT_GE(bytes_on(addr, LEN, SMALL_NODE), LEN / 2 - HUGE_PAGE);
	EXPECT_GE(bytes_on(addr, LEN, HBM_NODE), LEN / 2 - HUGE_PAGE);
	EXPECT_EQ(PAGES(bytes_on(addr, LEN, SMALL_NODE)), self->outcome.placed[0]);
	EXPECT_EQ(PAGES(bytes_on(addr, LEN, HBM_NODE)), self->outcome.placed[1]);
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_F(exchange, swaps_two_full_ids_without_a_third)
{
	char *base = map_on_both(BOUNDARY, MADV_NOHUGEPAGE), *huge = map_on_both(LEN / 2, MADV_HUGEPAGE);
	uint64_t used;

	fill_both_nodes();
	used = use_of_other_nodes();
	expect_swap(_metadata, self, base);
	EXPECT_LT(use_of_other_nodes() - used, PAGES(LEN) / 8);

	expect_swap(_metadata, self, huge);
}

static void expect_swap_despite(struct __test_metadata *_metadata, FIXTURE_DATA(exchange) *self,
				int kind, size_t offset)
{
	char *addr = map_on_both(LEN / 2, MADV_NOHUGEPAGE);

	fill_both_nodes();
	mishap = (typeof(mishap)){ kind, offset, 4 };
	expect_swap(_metadata, self, addr);
	EXPECT_EQ(0, mishap.times);
}

TEST_F(exchange, repeats_a_first_slice_that_is_taken_back)
{
	expect_swap_despite(_metadata, self, COLLAPSE, 0);
}

TEST_F(exchange, repeats_earlier_slices_that_are_taken_back)
{
	expect_swap_despite(_metadata, self, COLLAPSE, HUGE_PAGE / 4);
}

TEST_F(exchange, outlasts_a_brief_lack_of_memory)
{
	expect_swap_despite(_metadata, self, NO_MEMORY, 0);
}

/* Whatever else borrows the margin, such as compaction, looks like this to an exchange. */
TEST_F(exchange, moves_nothing_to_a_node_at_its_min_watermark)
{
	char *addr = map_on_both(LEN / 2, MADV_NOHUGEPAGE), *ballast = map(32 * MIB, MADV_NOHUGEPAGE);
	unsigned long mask = 1UL << SMALL_NODE;

	fill_both_nodes();
	ASSERT_EQ(0, mbind(ballast, 32 * MIB, MPOL_PREFERRED_MANY, &mask, 64, 0));
	fill(ballast, 32 * MIB);
	ASSERT_LT(bytes_on(ballast, 32 * MIB, SMALL_NODE), 32 * MIB);

	EXPECT_EQ(0, bind_nodes(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, &self->outcome,
				LIST(SMALL_NODE, HBM_NODE)));
	EXPECT_EQ(0, nr_refusals);
	EXPECT_EQ(PAGES(bytes_on(addr, LEN, SMALL_NODE)), self->outcome.placed[0]);
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_F(exchange, keeps_huge_pages_whole_on_nodes_with_the_margin_of_big_ones)
{
	char *huge = map_on_both(LEN / 2, MADV_HUGEPAGE);
	uint64_t first;

	write_text("1000", WATERMARK_SCALE);
	write_text("1", "/proc/sys/vm/compact_memory");
	fill_both_nodes();
	expect_swap(_metadata, self, huge);
	EXPECT_EQ(LEN, bytes_flagged(huge, LEN, KPF_THP));

	first = frame_of(huge);
	expect_swap(_metadata, self, huge);
	EXPECT_EQ(first, frame_of(huge));
}

TEST_F(exchange, takes_nothing_off_the_first_id_for_pages_that_come_from_elsewhere)
{
	char *addr = map(LEN, MADV_HUGEPAGE);

	/* It stays one mapping, so that both halves are one run. */
	set_node(addr, LEN, HBM_NODE);
	fill(addr + LEN / 2, LEN / 2);
	set_node(addr, LEN, SHARED_NODE);
	fill(addr, LEN / 2);
	fill_both_nodes();

	ASSERT_EQ(0, bind_nodes(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(HBM_NODE, BIG_NODE)));
	EXPECT_GE(bytes_on(addr, LEN, HBM_NODE), LEN / 2 - HUGE_PAGE);
	EXPECT_TRUE(lies_in_order(addr, LEN, LIST(HBM_NODE, BIG_NODE)));
}

TEST_F(exchange, sorts_an_interleave_and_passes_over_a_pinned_block)
{
	static const int nodes[] = { HBM_NODE, SMALL_NODE };
	char *addr = map_on_both(LEN / 2, MADV_HUGEPAGE), *pinned = addr;
	size_t astray[2] = {};

	if ((uintptr_t)pinned / HUGE_PAGE % 2 == 0)
		pinned += HUGE_PAGE;
	pin(pinned, PAGE);
	fill_both_nodes();

	ASSERT_EQ(0, bind_nodes(addr, LEN, PMBIND_INTERLEAVE, PMBIND_F_MOVE, &self->outcome, nodes, 2));
	for (char *at = addr; at < addr + LEN; at += HUGE_PAGE) {
		size_t side = (uintptr_t)at / HUGE_PAGE % 2;

		astray[side] += at == pinned ? 0 : HUGE_PAGE - bytes_on(at, HUGE_PAGE, nodes[side]);
	}
	EXPECT_EQ(HUGE_PAGE, bytes_on(pinned, HUGE_PAGE, HBM_NODE));
	/* The pinned block leaves one block without a partner, of which the HBM takes what fits. */
	EXPECT_LE(astray[0], HUGE_PAGE);
	EXPECT_EQ(0, astray[1]);
	EXPECT_EQ(PAGES(bytes_on(addr, LEN, SMALL_NODE)), self->outcome.placed[1]);
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_F(exchange, an_interleave_uses_the_room_that_its_own_moves_have_freed)
{
	static const int nodes[] = { HBM_NODE, SMALL_NODE };
	char *addr = map_on_both(LEN / 3, MADV_HUGEPAGE), *ballast = map_on(HBM_NODE, LEN, MADV_HUGEPAGE);

	/* The first stripes find the small node full. Twice as many leave it later. */
	fill_both_nodes();
	munmap(ballast, LEN);

	ASSERT_EQ(0, bind_nodes(addr, LEN, PMBIND_INTERLEAVE, PMBIND_F_MOVE, &self->outcome, nodes, 2));
	for (char *at = addr; at < addr + LEN; at += HUGE_PAGE)
		EXPECT_EQ(HUGE_PAGE, bytes_on(at, HUGE_PAGE, nodes[(uintptr_t)at / HUGE_PAGE % 2]));
	EXPECT_EQ(PAGES(LEN / 2), self->outcome.placed[0]);
	EXPECT_EQ(PAGES(LEN / 2), self->outcome.placed[1]);
	EXPECT_TRUE(intact(addr, LEN));
}

static pid_t start_compacting(void)
{
	pid_t child = fork_until_stopped();

	if (child)
		return child;
	for (;;) {
		write_text("1", "/sys/devices/system/node/node1/compact");
		write_text("1", "/sys/devices/system/node/node3/compact");
	}
}

/* Compaction takes up the pieces of a huge page as soon as it is split. */
TEST_F(exchange, counts_pages_that_are_being_compacted)
{
	static const int nodes[] = { SMALL_NODE, HBM_NODE };
	char *addr = map_on_both(LEN / 2, MADV_HUGEPAGE);
	pid_t compactor;

	ASSERT_EQ(0, madvise(addr, LEN, MADV_DONTFORK));

	/*
	 * Compaction by hand parks the pages that it frees on its CPU's list. On nodes this small that
	 * list is longer than the headroom, which it could then use up between a check and a move.
	 */
	write_text("100000", PCP_FRACTION);
	fill_both_nodes();
	compactor = start_compacting();
	EXPECT_EQ(0, bind_nodes(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, &self->outcome, nodes, 2));
	stop(compactor);

	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
		uint64_t found = PAGES(bytes_on(addr, LEN, nodes[i]));

		EXPECT_LE(self->outcome.placed[i], found);
		EXPECT_GE(self->outcome.placed[i] + self->outcome.report.left[PMBIND_LEFT_BUSY], found);
	}
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_HARNESS_MAIN
