// SPDX-License-Identifier: GPL-2.0
/* Every error of pmbind, on every path, and that those which should change nothing do not. */
#include <numaif.h>

#include "harness.h"
#include "paths.h"

#define LEN	(4 * PAGE)
#define PLACE	(PMBIND_F_MOVE | PMBIND_F_POPULATE)

FIXTURE(errors) {
	char *addr;
	uint64_t frame;
	uint64_t ids[PMBIND_MAX_IDS + 1];
};

ALL_PATHS(errors);

/* One resident page on node 0 and three absent ones, and a list of valid ids. */
FIXTURE_SETUP(errors)
{
	use_path(variant->path);
	self->addr = map(LEN, MADV_NORMAL);
	fill(self->addr, PAGE);
	self->frame = frame_of(self->addr);
	self->ids[0] = id_on(whole_node());
	for (size_t i = 1; i < ARRAY_SIZE(self->ids); i++)
		self->ids[i] = self->ids[0];
}

FIXTURE_TEARDOWN(errors)
{
	EXPECT_TRUE(intact(self->addr, PAGE));
}

static void expect_refusal(struct __test_metadata *_metadata, FIXTURE_DATA(errors) *self,
			   int expected, int got)
{
	EXPECT_EQ(expected, got);
	EXPECT_EQ(self->frame, frame_of(self->addr));
	EXPECT_EQ(PAGE, bytes_present(self->addr, LEN));
	EXPECT_EQ(MPOL_DEFAULT, node_policy_of(self->addr));
	if (exists(DEVICE) && !access(DEVICE, W_OK))
		EXPECT_STREQ("", bindings(self->addr, LEN));
}

#define EXPECT_REFUSAL(code, addr, len, mode, flags, count) \
	expect_refusal(_metadata, self, code, bind_ids(addr, len, mode, flags, self->ids, count))

TEST_F(errors, a_bad_mode_is_einval)
{
	EXPECT_REFUSAL(EINVAL, self->addr, LEN, PMBIND_INTERLEAVE + 1, PLACE, 1);
	EXPECT_REFUSAL(EINVAL, self->addr, LEN, -1, PLACE, 1);
}

TEST_F(errors, every_unknown_flag_is_einval)
{
	unsigned int known = PLACE | PMBIND_F_STRICT | PMBIND_F_MOVE_ALL | PMBIND_F_KEEP;

	known |= variant->path == RAW ? PMBIND_F_DEFER | PMBIND_F_NO_SPLIT : PMBIND_F_OOM_KILL;
	for (unsigned int flag = 1; flag; flag <<= 1)
		if (!(flag & known))
			EXPECT_REFUSAL(EINVAL, self->addr, LEN, PMBIND_BIND, PLACE | flag, 1);
}

TEST_F(errors, an_unaligned_address_is_einval)
{
	EXPECT_REFUSAL(EINVAL, self->addr + 8, PAGE, PMBIND_BIND, PLACE, 1);
}

TEST_F(errors, a_length_that_wraps_is_einval)
{
	EXPECT_REFUSAL(EINVAL, self->addr, SIZE_MAX, PMBIND_BIND, PLACE, 1);
	EXPECT_REFUSAL(EINVAL, self->addr, -PAGE, PMBIND_BIND, PLACE, 1);
}

TEST_F(errors, an_empty_list_is_einval_and_so_is_default_with_a_list)
{
	EXPECT_REFUSAL(EINVAL, self->addr, LEN, PMBIND_BIND, PLACE, 0);
	EXPECT_REFUSAL(EINVAL, self->addr, LEN, PMBIND_PREFERRED, PLACE, 0);
	EXPECT_REFUSAL(EINVAL, self->addr, LEN, PMBIND_DEFAULT, PLACE, 1);
}

TEST_F(errors, a_list_past_the_limit_is_e2big)
{
	EXPECT_REFUSAL(E2BIG, self->addr, LEN, PMBIND_BIND, PLACE, PMBIND_MAX_IDS + 1);
	EXPECT_REFUSAL(E2BIG, self->addr, LEN, PMBIND_BIND, PLACE, UINT32_MAX);
	if (variant->path != RAW)
		EXPECT_REFUSAL(E2BIG, self->addr, LEN, PMBIND_BIND, PLACE, (1UL << 32) + 1);

	EXPECT_EQ(0, bind_ids(self->addr, LEN, PMBIND_BIND, PLACE, self->ids, PMBIND_MAX_IDS));
	EXPECT_EQ(LEN, bytes_on(self->addr, LEN, whole_node()));
}

TEST_F(errors, an_unknown_id_is_enodev_wherever_it_stands)
{
	self->ids[1] = 999;
	EXPECT_REFUSAL(ENODEV, self->addr, LEN, PMBIND_BIND, PLACE, 2);
	self->ids[0] = UINT64_MAX;
	EXPECT_REFUSAL(ENODEV, self->addr, LEN, PMBIND_PREFERRED, PLACE, 1);
}

TEST_F(errors, two_to_the_32_plus_a_valid_id_is_enodev)
{
	self->ids[1] += 1ULL << 32;
	EXPECT_REFUSAL(ENODEV, self->addr, LEN, PMBIND_BIND, PLACE, 2);
	self->ids[0] += 1ULL << 32;
	EXPECT_REFUSAL(ENODEV, self->addr, LEN, PMBIND_BIND, PLACE, 1);
}

TEST_F(errors, a_hole_is_efault_wherever_it_lies)
{
	EXPECT_REFUSAL(EFAULT, self->addr - PAGE, LEN, PMBIND_BIND, PLACE, 1);
	EXPECT_REFUSAL(EFAULT, self->addr, LEN + 1, PMBIND_BIND, PLACE, 1);
	ASSERT_EQ(0, munmap(self->addr + 2 * PAGE, PAGE));
	EXPECT_REFUSAL(EFAULT, self->addr, LEN, PMBIND_BIND, PLACE, 1);
	EXPECT_REFUSAL(EFAULT, self->addr, LEN, PMBIND_DEFAULT, 0, 0);
}

TEST_F(errors, a_null_list_is_efault)
{
	expect_refusal(_metadata, self, EFAULT,
		       bind_ids(self->addr, LEN, PMBIND_BIND, PLACE, NULL, 1));
}

TEST_F(errors, a_length_of_zero_succeeds_and_does_nothing)
{
	EXPECT_REFUSAL(0, self->addr, 0, PMBIND_BIND, PLACE, 1);
	EXPECT_REFUSAL(0, NULL, 0, PMBIND_BIND, PLACE, 1);
}

TEST_F(errors, a_length_is_rounded_up_to_pages)
{
	EXPECT_EQ(0, bind_ids(self->addr, PAGE + 1, PMBIND_BIND, PLACE, self->ids, 1));
	EXPECT_EQ(2 * PAGE, bytes_on(self->addr, LEN, whole_node()));
}

TEST_F(errors, strict_is_eio_and_the_binding_stands)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);

	EXPECT_EQ(EIO, bind_ids(self->addr, LEN, PMBIND_BIND, PMBIND_F_STRICT, self->ids, 1));
	EXPECT_EQ(self->frame, frame_of(self->addr));
	if (variant->path != NO_MODULE)
		EXPECT_STREQ("0-4:2:2", bindings(self->addr, LEN));
	if (variant->path != RAW)
		EXPECT_EQ(MPOL_PREFERRED, node_policy_of(self->addr));

	EXPECT_EQ(0, bind_ids(self->addr, LEN, PMBIND_BIND, PMBIND_F_STRICT | PMBIND_F_MOVE,
			      self->ids, 1));
}

FIXTURE(words) {};

LIBRARY_PATHS(words);

FIXTURE_SETUP(words)
{
	use_path(variant->path);
}

FIXTURE_TEARDOWN(words) {}

TEST_F(words, the_last_error_names_the_thing)
{
	uint64_t ids[] = { id_on(whole_node()), 77 };
	char *addr = map(PAGE, MADV_NORMAL);

	EXPECT_EQ(ENODEV, bind_ids(addr, PAGE, PMBIND_BIND, 0, ids, 2));
	EXPECT_STREQ("no id 77 on this machine; memid-ls lists the ids", memid_last_error());
	EXPECT_EQ(EFAULT, bind_ids(addr, 2 * PAGE, PMBIND_BIND, 0, ids, 1));
	EXPECT_NE(NULL, strstr(memid_last_error(), "are not all mapped"));
}

TEST_HARNESS_MAIN
