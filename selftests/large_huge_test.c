// SPDX-License-Identifier: GPL-2.0
/* What must hold however large a huge page is. It has 512 MiB with pages of 64 KiB, so this runs on large-nodes. */
#include <linux/kernel-page-flags.h>

#include "harness.h"
#include "outside.h"

#define LEN	(512 * MIB)
#define PLACE	(PMBIND_F_MOVE | PMBIND_F_POPULATE | PMBIND_F_STRICT)

/* What a bind may leave of a node's room: three blocks, and the pages that per-CPU lists keep. */
#define SLACK	((int64_t)(3 * STRIPE + 512 * PAGE))

enum { FIRST, SECOND, TINY };

FIXTURE(large) {};

LIBRARY_PATHS(large);

FIXTURE_SETUP(large)
{
	use_path(variant->path);
	write_text("1", "/proc/sys/vm/compact_memory");
}

FIXTURE_TEARDOWN(large) {}

static char *map_huge(void)
{
	char *addr = map_on(FIRST, LEN, MADV_HUGEPAGE);

	if (bytes_flagged(addr, LEN, KPF_THP) != LEN)
		die("no huge page");
	return addr;
}

TEST_F(large, pages_are_populated_and_moved_whole)
{
	char *addr = map(LEN, MADV_HUGEPAGE);

	for (int node = SECOND; node >= FIRST; node--) {
		ASSERT_EQ(0, bind_nodes(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(node)));
		EXPECT_EQ(LEN, bytes_on(addr, LEN, node));
		EXPECT_EQ(LEN, bytes_flagged(addr, LEN, KPF_THP));
	}
}

TEST_F(large, pages_do_not_keep_a_small_id_from_filling)
{
	for (int is_resident = 0; is_resident < 2; is_resident++) {
		char *addr = is_resident ? map_huge() : map(LEN, MADV_HUGEPAGE);
		int64_t room;

		drain_cpu_lists(TINY);
		room = above_high_watermark(TINY);
		ASSERT_EQ(0, bind_nodes(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(TINY, SECOND)));
		EXPECT_GT((int64_t)bytes_on(addr, LEN, TINY), room - SLACK);
		EXPECT_TRUE(lies_in_order(addr, LEN, LIST(TINY, SECOND)));
		EXPECT_TRUE(!is_resident || intact(addr, LEN));
		munmap(addr, LEN);
	}
}

TEST_F(large, pages_do_not_widen_a_stripe)
{
	for (int is_resident = 0; is_resident < 2; is_resident++) {
		char *addr = is_resident ? map_huge() : map(LEN, MADV_HUGEPAGE);

		ASSERT_EQ(0, bind_nodes(addr, LEN, PMBIND_INTERLEAVE, PLACE, NULL, LIST(FIRST, SECOND)));
		for (char *stripe = addr; stripe < addr + LEN; stripe += STRIPE)
			ASSERT_EQ(STRIPE, bytes_on(stripe, STRIPE, (uintptr_t)stripe / STRIPE % 2));
		munmap(addr, LEN);
	}
}

static bool is_all_huge(struct subject *self)
{
	return bytes_flagged(self->addr, self->len, KPF_THP) == self->len;
}

TEST_F(large, pages_of_another_process_move_whole)
{
	struct subject subject = start_subject(FIRST, LEN, MADV_HUGEPAGE);

	ASSERT_TRUE(tell(&subject, is_all_huge));
	EXPECT_EQ(0, move_pid(subject.pid, "bind:ddr@1", NULL, NULL));
	EXPECT_EQ(LEN, bytes_of(&subject, SECOND));
	EXPECT_TRUE(tell(&subject, is_all_huge));
	stop(subject.pid);
}

TEST_F(large, spans_of_its_base_pages_fill_a_small_id)
{
	struct subject subject = start_subject(FIRST, LEN, MADV_NOHUGEPAGE);
	int64_t room;

	drain_cpu_lists(TINY);
	room = above_high_watermark(TINY);
	EXPECT_EQ(0, move_pid(subject.pid, "bind:ddr@2,ddr@1", NULL, NULL));
	EXPECT_GT((int64_t)bytes_of(&subject, TINY), room - SLACK);
	EXPECT_EQ(0, bytes_of(&subject, FIRST));
	stop(subject.pid);
}

TEST_HARNESS_MAIN
