// SPDX-License-Identifier: GPL-2.0
/* Where the memory of scoped rings lies. host/rings*_test.c cover the rest of them. */
#include <memoryids/rings.h>

#include "harness.h"
#include "paths.h"

FIXTURE(rings) {
	struct memid_rings *rings;
};

LIBRARY_PATHS(rings);

FIXTURE_SETUP(rings)
{
	static const char *const texts[] = { "bind:ddr@3", "bind:ddr@2", "bind:hbm" };
	struct memid_policy policies[ARRAY_SIZE(texts)];
	const struct memid_ring_config configs[] = {
		{ &policies[0], MIB }, { &policies[1], MIB }, { &policies[2], 512 * MIB },
	};

	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(variant->path);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		ASSERT_EQ(0, memid_policy_parse(&policies[i], texts[i]));
	self->rings = memid_rings_new_each(configs, ARRAY_SIZE(configs));
	ASSERT_NE(NULL, self->rings);
}

FIXTURE_TEARDOWN(rings)
{
	memid_rings_free(self->rings);
}

TEST_F(rings, each_depth_lies_where_its_policy_says)
{
	static const int nodes[] = { SMALL_NODE, BIG_NODE, HBM_NODE, HBM_NODE };

	for (size_t depth = 0; depth < ARRAY_SIZE(nodes); depth++) {
		ASSERT_EQ(0, memid_scope_begin(self->rings));
		for (int i = 0; i < 4; i++) {
			char *block = memid_scope_alloc(self->rings, MIB / 4, PAGE);

			ASSERT_NE(NULL, block);
			/* Before the first touch, so that it is the ring that has placed them. */
			EXPECT_EQ(MIB / 4, bytes_on(block, MIB / 4, nodes[depth]));
		}
	}
}

TEST_F(rings, outgrowing_the_list_is_enomem_with_the_ring_intact)
{
	char *first, *second;

	for (int depth = 0; depth < 3; depth++)
		ASSERT_EQ(0, memid_scope_begin(self->rings));
	first = memid_scope_alloc(self->rings, MIB, 0);
	ASSERT_NE(NULL, first);
	fill(first, MIB);

	ASSERT_EQ(NULL, memid_scope_alloc(self->rings, 400 * MIB, 0));
	EXPECT_EQ(ENOMEM, errno);
	EXPECT_EQ(0, bytes_present(first + 2 * MIB, 8 * MIB));

	second = memid_scope_alloc(self->rings, 3 * MIB, 0);
	ASSERT_EQ(first + MIB, second);
	EXPECT_EQ(4 * MIB, bytes_on(first, 4 * MIB, HBM_NODE));
	EXPECT_TRUE(intact(first, MIB));
}

TEST(the_example_agrees_with_a_serial_run_and_has_its_inner_rings_in_hbm)
{
	const char *outer = "0 (ddr, node 0)";
	const char *inner = is_four_tiers() ? "2 (hbm, node 1)" : outer;
	char got[512] = "", expected[64], *line;
	FILE *example;

	set_module(true);
	/* NOLINTNEXTLINE(cert-env33-c): the text is constant */
	example = popen("attention", "r");
	ASSERT_NE(NULL, example);
	EXPECT_GT(fread(got, 1, sizeof(got) - 1, example), 0);
	EXPECT_EQ(0, pclose(example));

	EXPECT_STREQ("0 of 6144 results differ from a serial run", strtok(got, "\n"));
	for (int ring = 0; ring < 3; ring++) {
		line = strtok(NULL, "\n");
		ASSERT_TRUE(line && strstr(line, " KiB"));
		/* From the first extent on, so there is no other. */
		snprintf(expected, sizeof(expected), " KiB on id %s", ring ? inner : outer);
		EXPECT_STREQ(expected, strstr(line, " KiB"));
	}
}

TEST_HARNESS_MAIN
