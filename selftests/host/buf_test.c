// SPDX-License-Identifier: GPL-2.0
/* The growable buffer, apart from where its memory lies. */
#include <memoryids.h>
#include <sanitizer/asan_interface.h>

#include "../harness.h"
#include "../kernel.h"

FIXTURE(buf) {
	struct memid_policy policy;
	struct memid_buf *buf;
};

FIXTURE_VARIANT(buf) {
	const char *policy;
};

FIXTURE_VARIANT_ADD(buf, unbound) { "unbound" };
FIXTURE_VARIANT_ADD(buf, preferred) { "ddr" };

FIXTURE_SETUP(buf)
{
	ASSERT_EQ(0, memid_policy_parse(&self->policy, variant->policy));
	self->buf = memid_buf_new(&self->policy, 0);
	ASSERT_NE(NULL, self->buf);
}

FIXTURE_TEARDOWN(buf)
{
	memid_buf_free(self->buf);
	memid_buf_free(NULL);
}

#define DATA ((char *)memid_buf_data(self->buf))

TEST_F(buf, keeps_every_append)
{
	for (uint32_t i = 0; i < 1000000; i++)
		ASSERT_EQ(0, memid_buf_append(self->buf, &i, sizeof(i)));

	EXPECT_EQ(4000000, memid_buf_size(self->buf));
	EXPECT_LT(memid_buf_capacity(self->buf), 4000000 + 2 * MIB);
	for (uint32_t i = 0; i < 1000000; i++)
		ASSERT_EQ(i, ((uint32_t *)DATA)[i]);
}

TEST_F(buf, can_be_appended_to_itself)
{
	ASSERT_EQ(0, memid_buf_append(self->buf, "abc", 3));
	while (memid_buf_size(self->buf) < 4 * MIB)
		ASSERT_EQ(0, memid_buf_append(self->buf, DATA, memid_buf_size(self->buf)));

	for (size_t i = 0; i < memid_buf_size(self->buf); i++)
		ASSERT_EQ("abc"[i % 3], DATA[i]);
}

TEST_F(buf, keeps_its_alignment_as_it_moves)
{
	for (size_t align = 1; align <= 64 * MIB; align *= 8) {
		memid_buf_free(self->buf);
		self->buf = memid_buf_new(&self->policy, align);
		ASSERT_NE(NULL, self->buf);
		for (size_t size = 8; size < 8 * MIB; size *= 32) {
			ASSERT_EQ(0, memid_buf_resize(self->buf, size));
			EXPECT_EQ(0, (uintptr_t)DATA % align);
			EXPECT_TRUE(intact(DATA, size / 32));
			fill(DATA, size);
		}
	}
}

TEST_F(buf, populates_what_it_reserves_and_keeps_it_when_shrunk)
{
	char *data;

	ASSERT_EQ(0, memid_buf_reserve(self->buf, MIB));
	data = DATA;
	EXPECT_EQ(0, memid_buf_size(self->buf));
	EXPECT_EQ(MIB, bytes_present(data, MIB));

	ASSERT_EQ(0, memid_buf_resize(self->buf, MIB));
	ASSERT_EQ(0, memid_buf_resize(self->buf, 0));
	ASSERT_EQ(0, memid_buf_reserve(self->buf, 1));
	EXPECT_EQ(MIB, memid_buf_capacity(self->buf));
	EXPECT_EQ(data, DATA);
}

TEST_F(buf, shrink_to_fit_returns_the_pages)
{
	char *data;

	ASSERT_EQ(0, memid_buf_resize(self->buf, 8 * MIB));
	data = DATA;
	fill(data, 8 * MIB);

	ASSERT_EQ(0, memid_buf_resize(self->buf, MIB - 8));
	EXPECT_EQ(8 * MIB, bytes_present(data, 8 * MIB));
	ASSERT_EQ(0, memid_buf_shrink_to_fit(self->buf));
	EXPECT_EQ(data, DATA);
	EXPECT_EQ(MIB, memid_buf_capacity(self->buf));
	EXPECT_EQ(MIB, bytes_present(data, 8 * MIB));

	ASSERT_EQ(0, memid_buf_resize(self->buf, 3 * MIB));
	EXPECT_EQ(3 * MIB, bytes_present(DATA, 3 * MIB));
	EXPECT_TRUE(intact(DATA, MIB - 8));

	ASSERT_EQ(0, memid_buf_resize(self->buf, 104));
	ASSERT_EQ(0, memid_buf_shrink_to_fit(self->buf));
	EXPECT_EQ(128, memid_buf_capacity(self->buf));
	EXPECT_TRUE(intact(DATA, 104));
}

TEST_F(buf, takes_zero_sizes)
{
	EXPECT_EQ(0, memid_buf_resize(self->buf, 0));
	EXPECT_EQ(0, memid_buf_reserve(self->buf, 0));
	EXPECT_EQ(0, memid_buf_append(self->buf, "", 0));
	EXPECT_EQ(0, memid_buf_shrink_to_fit(self->buf));
	EXPECT_EQ(0, memid_buf_rebind(self->buf, NULL, PMBIND_F_MOVE));
	EXPECT_EQ(0, memid_buf_capacity(self->buf));

	ASSERT_EQ(0, memid_buf_resize(self->buf, MIB));
	ASSERT_EQ(0, memid_buf_resize(self->buf, 0));
	EXPECT_EQ(0, memid_buf_shrink_to_fit(self->buf));
	EXPECT_EQ(0, memid_buf_capacity(self->buf));
	ASSERT_EQ(0, memid_buf_append(self->buf, "abc", 4));
	EXPECT_STREQ("abc", DATA);
}

TEST_F(buf, an_exact_fit_does_not_grow)
{
	for (size_t size = 16; size <= 4 * MIB; size *= 8) {
		char *data;

		ASSERT_EQ(0, memid_buf_reserve(self->buf, size));
		data = DATA;
		ASSERT_EQ(0, memid_buf_resize(self->buf, size - 1));
		ASSERT_EQ(0, memid_buf_append(self->buf, "", 1));
		EXPECT_EQ(size, memid_buf_capacity(self->buf));
		EXPECT_EQ(data, DATA);
	}
}

TEST_F(buf, never_moves_once_it_is_pinned)
{
	char *data;

	ASSERT_EQ(0, memid_buf_append(self->buf, "abc", 4));
	ASSERT_EQ(0, memid_buf_pin(self->buf, 9 * MIB));
	data = DATA;
	EXPECT_EQ(PAGE, bytes_present(data, 9 * MIB));

	for (size_t size = 9; size <= 9 * MIB; size *= 4) {
		ASSERT_EQ(0, memid_buf_resize(self->buf, size));
		ASSERT_EQ(data, DATA);
	}
	EXPECT_EQ(ENOMEM, ERRNO_OF(memid_buf_append(self->buf, "", 1)));
	EXPECT_NE(NULL, strstr(memid_last_error(), "pinned"));
	EXPECT_EQ(ENOMEM, ERRNO_OF(memid_buf_pin(self->buf, 10 * MIB)));
	EXPECT_EQ(0, memid_buf_pin(self->buf, MIB));

	ASSERT_EQ(0, memid_buf_resize(self->buf, 4));
	ASSERT_EQ(0, memid_buf_shrink_to_fit(self->buf));
	ASSERT_EQ(0, memid_buf_rebind(self->buf, NULL, PMBIND_F_MOVE));
	EXPECT_STREQ("abc", data);

	ASSERT_EQ(0, memid_buf_resize(self->buf, 0));
	ASSERT_EQ(0, memid_buf_shrink_to_fit(self->buf));
	EXPECT_EQ(0, bytes_present(data, 9 * MIB));
	ASSERT_EQ(0, memid_buf_resize(self->buf, 9 * MIB));
	EXPECT_EQ(data, DATA);
}

TEST_F(buf, can_be_pinned_when_empty_or_large)
{
	struct memid_buf *empty = memid_buf_new(&self->policy, 4 * MIB);
	char *data;

	ASSERT_EQ(0, memid_buf_pin(empty, MIB));
	data = memid_buf_data(empty);
	ASSERT_EQ(0, memid_buf_resize(empty, MIB));
	EXPECT_EQ(data, memid_buf_data(empty));
	EXPECT_EQ(0, (uintptr_t)data % (4 * MIB));
	memid_buf_free(empty);

	ASSERT_EQ(0, memid_buf_resize(self->buf, MIB));
	fill(DATA, MIB);
	EXPECT_EQ(ENOMEM, ERRNO_OF(memid_buf_pin(self->buf, SIZE_MAX)));
	ASSERT_EQ(0, memid_buf_pin(self->buf, 0));
	EXPECT_EQ(ENOMEM, ERRNO_OF(memid_buf_resize(self->buf, MIB + 1)));
	EXPECT_TRUE(intact(DATA, MIB));
}

TEST_F(buf, a_refused_rebind_changes_nothing)
{
	struct memid_policy policy = { .mode = PMBIND_BIND, .nr_ids = 1, .ids = { 4000 } };
	char *data;

	ASSERT_EQ(0, memid_buf_append(self->buf, "abc", 4));
	data = DATA;
	EXPECT_EQ(ENODEV, ERRNO_OF(memid_buf_rebind(self->buf, &policy, PMBIND_F_MOVE)));

	policy = (struct memid_policy){ .flags = MEMID_POLICY_LAZY };
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_buf_rebind(self->buf, &policy, 1U << 30)));
	EXPECT_EQ(data, DATA);
	ASSERT_EQ(0, memid_buf_resize(self->buf, MIB));
	EXPECT_EQ(MIB, bytes_present(DATA, MIB));
}

TEST_F(buf, poisons_the_shared_bytes_that_it_has_left)
{
	char *data;

	ASSERT_EQ(0, memid_buf_resize(self->buf, 64));
	data = DATA;
	EXPECT_EQ(data + 64, __asan_region_is_poisoned(data, 65));
	ASSERT_EQ(0, memid_buf_resize(self->buf, 65));
	EXPECT_EQ(data, __asan_region_is_poisoned(data, 64));
}

TEST_F(buf, moves_even_if_the_program_has_split_its_mapping)
{
	char *before;

	ASSERT_EQ(0, memid_buf_resize(self->buf, MIB));
	before = DATA;
	fill(DATA, MIB);
	ASSERT_EQ(0, madvise(DATA + 3 * PAGE, 7 * PAGE, MADV_DONTDUMP));

	ASSERT_EQ(0, memid_buf_resize(self->buf, 20 * MIB));
	ASSERT_NE(before, DATA);
	EXPECT_TRUE(intact(DATA, MIB));
}

TEST_F(buf, refuses_sizes_that_overflow)
{
	ASSERT_EQ(0, memid_buf_append(self->buf, "abc", 4));
	EXPECT_EQ(ENOMEM, ERRNO_OF(memid_buf_resize(self->buf, SIZE_MAX)));
	EXPECT_EQ(ENOMEM, ERRNO_OF(memid_buf_reserve(self->buf, SIZE_MAX / 8)));
	EXPECT_EQ(ENOMEM, ERRNO_OF(memid_buf_append(self->buf, "", SIZE_MAX - 2)));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_buf_append(self->buf, NULL, 1)));
	EXPECT_EQ(0, memid_buf_append(self->buf, NULL, 0));
	EXPECT_EQ(4, memid_buf_size(self->buf));
	EXPECT_STREQ("abc", DATA);
}

TEST_F(buf, refuses_a_bad_alignment_or_policy_at_once)
{
	struct memid_policy policy = { .mode = PMBIND_PREFERRED, .nr_ids = 1, .ids = { 4000 } };

	EXPECT_EQ(NULL, memid_buf_new(NULL, 48));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(NULL, memid_buf_new(&policy, 0));
	EXPECT_EQ(ENODEV, errno);
}

TEST_F(buf, gives_back_all_of_its_address_space)
{
	uint64_t before = 0;

	/* The first rounds let malloc() settle. */
	for (int round = 0; round < 30; round++) {
		struct memid_buf *buf = memid_buf_new(&self->policy, MIB);

		if (round == 10)
			before = field(read_text("/proc/self/status"), "VmSize:");
		for (size_t size = 1; size < 4 * MIB; size *= 20)
			ASSERT_EQ(0, memid_buf_resize(buf, size));
		memid_buf_free(buf);
	}
	EXPECT_EQ(before, field(read_text("/proc/self/status"), "VmSize:"));
}

TEST_HARNESS_MAIN
