// SPDX-License-Identifier: GPL-2.0
/* memid_where(), against ranges that the kernel's own calls have laid out. */
#include "harness.h"
#include "paths.h"

#define LEN (4 * MIB)

FIXTURE(where) {
	struct memid_extent extents[600];
};

LIBRARY_PATHS(where);

FIXTURE_SETUP(where)
{
	use_path(variant->path);
}

FIXTURE_TEARDOWN(where)
{
	set_swap(false);
	write_text("0", "/proc/sys/vm/nr_hugepages");
}

#define WHERE(addr, len) memid_where(addr, len, self->extents, ARRAY_SIZE(self->extents))

/* @node is -1 for a state other than MEMID_RESIDENT. */
static bool is(const struct memid_extent *extent, const char *addr, size_t len, uint32_t state,
	       int node)
{
	return extent->addr == (uintptr_t)addr && extent->len == len && extent->state == state &&
	       extent->node == node && extent->id == (node < 0 ? -1 : id_on(node));
}

TEST_F(where, tells_resident_zero_and_absent_pages_apart)
{
	static const int advice[] = { MADV_NOHUGEPAGE, MADV_HUGEPAGE };

	for (size_t i = 0; i < ARRAY_SIZE(advice); i++) {
		char *addr = map(3 * LEN, advice[i]);

		set_node(addr, 3 * LEN, whole_node());
		fill(addr, LEN);
		ASSERT_TRUE(all_zero(addr + LEN, LEN));

		ASSERT_EQ(3, WHERE(addr, 3 * LEN));
		EXPECT_TRUE(is(&self->extents[0], addr, LEN, MEMID_RESIDENT, whole_node()));
		EXPECT_TRUE(is(&self->extents[1], addr + LEN, LEN, MEMID_ZERO, -1));
		EXPECT_TRUE(is(&self->extents[2], addr + 2 * LEN, LEN, MEMID_ABSENT, -1));
		EXPECT_EQ(2 * LEN, bytes_present(addr, 3 * LEN));
	}
}

TEST_F(where, names_swapped_pages_and_leaves_them_there)
{
	char *addr = map(LEN, MADV_NOHUGEPAGE);

	set_node(addr, LEN, whole_node());
	fill(addr, MIB);
	set_swap(true);
	for (int tries = 0; tries < 10 && bytes_swapped(addr, LEN) < MIB; tries++) {
		write_text("1", "/proc/sys/vm/compact_memory");
		ASSERT_EQ(0, madvise(addr, MIB, MADV_PAGEOUT));
	}

	ASSERT_EQ(2, WHERE(addr, LEN));
	EXPECT_TRUE(is(&self->extents[0], addr, MIB, MEMID_SWAPPED, -1));
	EXPECT_TRUE(is(&self->extents[1], addr + MIB, LEN - MIB, MEMID_ABSENT, -1));
	EXPECT_EQ(MIB, bytes_swapped(addr, LEN));
}

TEST_F(where, sees_the_holes_of_hugetlb_and_fills_none)
{
	char *addr;

	write_text("8", "/proc/sys/vm/nr_hugepages");
	addr = mmap(NULL, 2 * STRIPE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	ASSERT_NE(MAP_FAILED, addr);
	set_node(addr, 2 * STRIPE, whole_node());
	fill(addr, PAGE);

	ASSERT_EQ(2, WHERE(addr, 2 * STRIPE));
	EXPECT_TRUE(is(&self->extents[0], addr, STRIPE, MEMID_RESIDENT, whole_node()));
	EXPECT_TRUE(is(&self->extents[1], addr + STRIPE, STRIPE, MEMID_ABSENT, -1));

	ASSERT_EQ(0, mprotect(addr, 2 * STRIPE, PROT_NONE));
	EXPECT_LT(0, WHERE(addr, 2 * STRIPE));
	EXPECT_EQ(STRIPE, bytes_present(addr, 2 * STRIPE));
}

TEST_F(where, covers_exactly_the_bytes_asked_about)
{
	char *addr = map_on(whole_node(), LEN, MADV_NOHUGEPAGE);

	ASSERT_EQ(0, madvise(addr + PAGE, PAGE, MADV_DONTNEED));
	ASSERT_EQ(2, WHERE(addr + 100, PAGE));
	EXPECT_TRUE(is(&self->extents[0], addr + 100, PAGE - 100, MEMID_RESIDENT, whole_node()));
	EXPECT_TRUE(is(&self->extents[1], addr + PAGE, 100, MEMID_ABSENT, -1));
	EXPECT_EQ(0, WHERE(addr, 0));
}

TEST_F(where, counts_the_extents_that_do_not_fit)
{
	size_t len = 1024 * PAGE;
	char *addr = map_on(whole_node(), len, MADV_NOHUGEPAGE);

	for (size_t at = PAGE; at < len; at += 2 * PAGE)
		ASSERT_EQ(0, madvise(addr + at, PAGE, MADV_DONTNEED));

	EXPECT_EQ(PAGES(len), memid_where(addr, len, NULL, 0));
	EXPECT_EQ(PAGES(len), memid_where(addr, len, self->extents, 200));
	EXPECT_TRUE(is(&self->extents[199], addr + 199 * PAGE, PAGE, MEMID_ABSENT, -1));
	EXPECT_EQ(0, self->extents[200].len);
}

/* Where the kernel can pass over a hole, each kind of page has to end one, wherever in its block it lies. */
TEST_F(where, finds_each_kind_of_page_between_long_holes)
{
	size_t stride = 4 * STRIPE, len = 5 * stride;
	char *addr = map(len, MADV_NOHUGEPAGE), *end = addr;
	const struct {
		char *addr;
		size_t len;
		uint32_t state;
	} runs[] = {
		{ addr + stride, PAGE, MEMID_ZERO },
		{ addr + 2 * stride + PAGE, PAGE, MEMID_SWAPPED },
		{ addr + 2 * stride + 5 * PAGE, PAGE, MEMID_RESIDENT },
		{ addr + 3 * stride - PAGE, STRIPE + 2 * PAGE, MEMID_RESIDENT },
		{ addr + len - PAGE, PAGE, MEMID_RESIDENT },
	};

	set_node(addr, len, whole_node());
	set_swap(true);
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		ASSERT_TRUE(all_zero(runs[i].addr, runs[i].len));
		if (runs[i].state != MEMID_ZERO)
			fill(runs[i].addr, runs[i].len);
	}
	for (int tries = 0; tries < 10 && !bytes_swapped(runs[1].addr, PAGE); tries++) {
		write_text("1", "/proc/sys/vm/compact_memory");
		ASSERT_EQ(0, madvise(runs[1].addr, PAGE, MADV_PAGEOUT));
	}

	ASSERT_EQ(2 * ARRAY_SIZE(runs), WHERE(addr, len));
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		EXPECT_TRUE(is(&self->extents[2 * i], end, runs[i].addr - end, MEMID_ABSENT, -1));
		EXPECT_TRUE(is(&self->extents[2 * i + 1], runs[i].addr, runs[i].len, runs[i].state,
			       runs[i].state == MEMID_RESIDENT ? whole_node() : -1));
		end = runs[i].addr + runs[i].len;
	}
}

TEST_F(where, refuses_holes_and_ranges_that_wrap)
{
	char *addr = map(LEN, MADV_NORMAL);

	EXPECT_EQ(EFAULT, ERRNO_OF(WHERE(addr, LEN + 1)));
	EXPECT_EQ(EINVAL, ERRNO_OF(WHERE(addr, SIZE_MAX)));
}

TEST_F(where, gives_each_node_its_id)
{
	char *addr;

	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);

	addr = map(3 * LEN, MADV_NORMAL);
	for (int i = 0; i < 3; i++)
		set_node(addr + i * LEN, LEN, SMALL_NODE - i);
	fill(addr, 3 * LEN);

	ASSERT_EQ(3, WHERE(addr, 3 * LEN));
	for (int i = 0; i < 3; i++)
		EXPECT_TRUE(is(&self->extents[i], addr + i * LEN, LEN, MEMID_RESIDENT,
			       SMALL_NODE - i));
}

TEST(where_tells_the_ids_of_a_shared_node_apart)
{
	size_t len = (HAS_LARGE_PAGES ? 640 : 480) * MIB, seen[2] = {};
	static struct memid_extent extents[4096];
	uint64_t pmem_start;
	const char *line;
	ssize_t count;
	char *addr;

	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);

	use_path(LIBRARY);
	addr = map_on(SHARED_NODE, len, MADV_HUGEPAGE);
	line = strstr(read_text("/proc/iomem"), " : Persistent Memory");
	ASSERT_NE(NULL, line);
	while (line[-1] != '\n')
		line--;
	pmem_start = strtoull(line, NULL, 16);

	count = memid_where(addr, len, extents, ARRAY_SIZE(extents));
	ASSERT_LE(count, ARRAY_SIZE(extents));
	for (ssize_t i = 0; i < count; i++) {
		char *first = addr + (extents[i].addr - (uintptr_t)addr);
		int id = frame_of(first) * PAGE >= pmem_start;

		EXPECT_EQ(id, extents[i].id);
		EXPECT_EQ(id, frame_of(first + extents[i].len - PAGE) * PAGE >= pmem_start);
		seen[id] += extents[i].len;
	}
	EXPECT_GT(seen[0], 0);
	EXPECT_GT(seen[1], 0);
	EXPECT_EQ(len, seen[0] + seen[1]);
}

TEST_HARNESS_MAIN
