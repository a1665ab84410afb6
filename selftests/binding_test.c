// SPDX-License-Identifier: GPL-2.0
/* The record of bindings, and how long one lives. No library. */
#include <fcntl.h>
#include <sys/ioctl.h>

#include "harness.h"
#include "raw.h"

#define LEN (16 * PAGE)

/* Bindings are given as FIRST-END:MODE:LIST, where N in the list is the id in use. */
#define EXPECT_BINDINGS(text) EXPECT_STREQ(with_id(text), bindings(self->addr, LEN))

static const char *with_id(const char *text)
{
	static char copy[256];

	snprintf(copy, sizeof(copy), "%s", text);
	for (char *at = copy; (at = strchr(at, 'N'));)
		*at = (char)('0' + id_on(whole_node()));
	return copy;
}

static int record(char *addr, size_t first, size_t end, int mode)
{
	int node = whole_node();

	return raw_bind(addr + first * PAGE, (end - first) * PAGE, mode, 0, NULL, &node,
			mode != PMBIND_DEFAULT);
}

FIXTURE(binding) {
	char *addr;
};

FIXTURE_SETUP(binding)
{
	set_module(true);
	self->addr = map(LEN, MADV_NORMAL);
	ASSERT_EQ(0, record(self->addr, 0, 16, PMBIND_BIND));
}

FIXTURE_TEARDOWN(binding) {}

TEST_F(binding, reads_back_in_the_order_given)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);

	ASSERT_EQ(0, raw_bind(self->addr, LEN, PMBIND_PREFERRED, 0, NULL, LIST(1, 3, 2, 1)));
	EXPECT_BINDINGS("0-16:1:2,4,3,2");
	EXPECT_EQ(0, bytes_present(self->addr, LEN));
}

TEST_F(binding, a_short_array_gets_the_start_of_the_list)
{
	uint64_t ids[2] = { 99, 99 };
	struct memoryids_binding_args args = {
		.size = sizeof(args),
		.addr = (uintptr_t)self->addr + 5,
		.ids = (uintptr_t)ids,
		.max_ids = 1,
	};

	ASSERT_EQ(0, raw_bind(self->addr, LEN, PMBIND_BIND, 0, NULL,
			      LIST(whole_node(), whole_node())));
	ASSERT_EQ(0, call(MEMORYIDS_IOC_GET_BINDING, &args));
	EXPECT_EQ(2, args.nr_ids);
	EXPECT_EQ(id_on(whole_node()), ids[0]);
	EXPECT_EQ(99, ids[1]);
}

TEST_F(binding, binding_a_part_splits_and_binding_it_back_joins)
{
	ASSERT_EQ(0, record(self->addr, 4, 8, PMBIND_PREFERRED));
	EXPECT_BINDINGS("0-4:2:N 4-8:1:N 8-16:2:N");
	ASSERT_EQ(0, record(self->addr, 6, 10, PMBIND_DEFAULT));
	EXPECT_BINDINGS("0-4:2:N 4-6:1:N 10-16:2:N");
	ASSERT_EQ(0, record(self->addr, 4, 10, PMBIND_BIND));
	EXPECT_BINDINGS("0-16:2:N");
}

TEST_F(binding, ends_with_the_addresses_that_are_unmapped)
{
	ASSERT_EQ(0, munmap(self->addr + 4 * PAGE, 2 * PAGE));
	EXPECT_BINDINGS("0-4:2:N 6-16:2:N");
	ASSERT_NE(MAP_FAILED, mmap(self->addr, 8 * PAGE, PROT_READ,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	EXPECT_BINDINGS("8-16:2:N");
	ASSERT_NE(MAP_FAILED, mremap(self->addr + 8 * PAGE, 8 * PAGE, 4 * PAGE, 0));
	EXPECT_BINDINGS("8-12:2:N");
}

TEST_F(binding, does_not_follow_a_moving_mremap)
{
	char *target = map(LEN, MADV_NORMAL);

	ASSERT_EQ(target, mremap(self->addr, LEN, LEN, MREMAP_MAYMOVE | MREMAP_FIXED, target));
	EXPECT_BINDINGS("");
	EXPECT_STREQ("", bindings(target, LEN));
}

TEST_F(binding, outlives_its_pages_and_their_protection)
{
	fill(self->addr, LEN);
	ASSERT_EQ(0, madvise(self->addr, LEN, MADV_DONTNEED));
	ASSERT_EQ(0, mprotect(self->addr, 4 * PAGE, PROT_NONE));
	EXPECT_BINDINGS("0-16:2:N");
}

TEST_F(binding, belongs_to_one_process)
{
	pid_t child = fork();

	if (!child)
		_exit(*bindings(self->addr, LEN) || record(self->addr, 0, 4, PMBIND_PREFERRED));
	EXPECT_EQ(0, exit_status(child));
	EXPECT_BINDINGS("0-16:2:N");
}

TEST_F(binding, a_process_cannot_have_more_than_the_limit)
{
	size_t len = (2 * (size_t)PMBIND_MAX_BINDINGS + 4) * PAGE;
	char *addr = mmap(NULL, len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *spare = addr + len - 2 * PAGE;
	uint64_t id = id_on(whole_node());
	int fd = open(DEVICE, O_RDWR);

	/* The fixture has made the first. */
	for (size_t i = 1; i < PMBIND_MAX_BINDINGS; i++) {
		struct pmbind_args args = args_for(addr + 2 * i * PAGE, PAGE, PMBIND_BIND, 0, &id, 1);

		ASSERT_EQ(0, ioctl(fd, MEMORYIDS_IOC_PMBIND, &args));
	}

	EXPECT_EQ(ENOSPC, record(spare, 0, 1, PMBIND_BIND));
	EXPECT_EQ(ENOSPC, record(self->addr, 4, 8, PMBIND_DEFAULT));
	EXPECT_BINDINGS("0-16:2:N");
	EXPECT_EQ(0, record(self->addr, 0, 16, PMBIND_PREFERRED));

	/* An unmap cannot be refused, so at the limit it costs the upper part. */
	ASSERT_EQ(0, munmap(self->addr + 4 * PAGE, PAGE));
	EXPECT_BINDINGS("0-4:1:N");

	ASSERT_EQ(0, munmap(self->addr, LEN));
	EXPECT_EQ(0, record(spare, 0, 1, PMBIND_BIND));
}

TEST_HARNESS_MAIN
