// SPDX-License-Identifier: GPL-2.0
/* PMBIND_INTERLEAVE: stripes by address, with the weights of the list. */
#include <linux/kernel-page-flags.h>
#include <numaif.h>

#include "harness.h"
#include "paths.h"

#define LEN	(8 * STRIPE)
#define PLACE	(PMBIND_F_MOVE | PMBIND_F_POPULATE | PMBIND_F_STRICT)

static const int weighted[] = { HBM_NODE, HBM_NODE, SMALL_NODE, HBM_NODE };

/* The bytes that lie on the node that their address picks from @nodes. */
static size_t bytes_in_stripes(const char *addr, size_t len, const int *nodes, size_t count)
{
	size_t bytes = 0, step;

	for (; len; addr += step, len -= step) {
		step = STRIPE - (uintptr_t)addr % STRIPE;
		step = step < len ? step : len;
		bytes += bytes_on(addr, step, nodes[(uintptr_t)addr / STRIPE % count]);
	}
	return bytes;
}

#define INTERLEAVE(addr, len, flags) \
	bind_nodes(addr, len, PMBIND_INTERLEAVE, flags, &self->outcome, weighted, ARRAY_SIZE(weighted))
#define IN_STRIPES(addr, len) bytes_in_stripes(addr, len, weighted, ARRAY_SIZE(weighted))

FIXTURE(interleave) {
	struct outcome outcome;
};

ALL_PATHS(interleave);

FIXTURE_SETUP(interleave)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(variant->path);
}

FIXTURE_TEARDOWN(interleave) {}

TEST_F(interleave, an_id_listed_more_often_gets_more_stripes)
{
	char *addr = map(LEN, MADV_NORMAL);

	EXPECT_EQ(0, INTERLEAVE(addr, LEN, PLACE));
	EXPECT_EQ(LEN, IN_STRIPES(addr, LEN));
	EXPECT_EQ(PAGES(LEN) / 4 * 3, self->outcome.placed[0]);
	EXPECT_EQ(0, self->outcome.placed[1]);
	EXPECT_EQ(PAGES(LEN) / 4, self->outcome.placed[2]);
}

TEST_F(interleave, pages_move_to_their_stripe_also_from_a_listed_id)
{
	static const int advice[] = { MADV_NOHUGEPAGE, MADV_HUGEPAGE };

	for (size_t i = 0; i < ARRAY_SIZE(advice); i++) {
		char *addr = map_on(HBM_NODE, LEN, advice[i]);

		EXPECT_EQ(0, INTERLEAVE(addr, LEN, PLACE));
		EXPECT_EQ(LEN, IN_STRIPES(addr, LEN));
		EXPECT_TRUE(intact(addr, LEN));
		if (variant->path != RAW && !HAS_LARGE_PAGES)
			EXPECT_EQ(i * LEN, bytes_flagged(addr, LEN, KPF_THP));
	}
}

TEST_F(interleave, stripes_go_by_address_and_not_by_offset)
{
	char *addr = map(LEN, MADV_NOHUGEPAGE);
	size_t cut = 3 * STRIPE + 5 * PAGE;

	EXPECT_EQ(0, INTERLEAVE(addr + cut, LEN - cut, PLACE));
	EXPECT_EQ(0, INTERLEAVE(addr, cut, PLACE));
	EXPECT_EQ(LEN, IN_STRIPES(addr, LEN));
}

TEST_F(interleave, a_full_id_spills_to_the_next)
{
	static const int three[] = { BIG_NODE, HBM_NODE, SMALL_NODE };
	static const int without_hbm[] = { BIG_NODE, SMALL_NODE, SMALL_NODE };
	size_t len = 48 * MIB, filler = 240 * MIB;
	char *addr = map(len, MADV_NOHUGEPAGE);

	ASSERT_EQ(ENOMEM, bind_nodes(map(filler, MADV_HUGEPAGE), filler, PMBIND_BIND, PLACE, NULL,
				     LIST(HBM_NODE)));
	EXPECT_EQ(0, bind_nodes(addr, len, PMBIND_INTERLEAVE, PLACE, NULL, three, 3));
	EXPECT_LT(bytes_on(addr, len, HBM_NODE), len / 3);
	EXPECT_EQ(len - bytes_on(addr, len, HBM_NODE), bytes_in_stripes(addr, len, without_hbm, 3));
}

TEST_F(interleave, later_faults_are_spread_over_the_listed_nodes)
{
	char *addr = map(LEN, MADV_NOHUGEPAGE);

	ASSERT_EQ(0, INTERLEAVE(addr, LEN, 0));
	fill(addr, LEN);
	EXPECT_EQ(variant->path == RAW ? 0 : LEN / 2, bytes_on(addr, LEN, HBM_NODE));
	EXPECT_EQ(variant->path == RAW ? 0 : LEN / 2, bytes_on(addr, LEN, SMALL_NODE));
}

TEST(an_interleave_is_exact_on_a_shared_node)
{
	struct memid_policy policy;
	struct frames pmem;
	char *addr;

	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(LIBRARY);
	pmem = frames_named("System RAM (kmem)");
	addr = map_on(BIG_NODE, LEN, MADV_HUGEPAGE);

	ASSERT_EQ(0, memid_policy_parse(&policy, "interleave:hbm*2,ddr,pmem"));
	EXPECT_EQ(0, memid_bind(addr, LEN, &policy, PLACE));
	EXPECT_EQ(LEN, bytes_in_stripes(addr, LEN, LIST(HBM_NODE, HBM_NODE, SHARED_NODE, SHARED_NODE)));
	for (char *stripe = addr; stripe < addr + LEN; stripe += STRIPE)
		EXPECT_EQ((uintptr_t)stripe / STRIPE % 4 == 3 ? STRIPE : 0,
			  bytes_in(stripe, STRIPE, pmem));
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_HARNESS_MAIN
