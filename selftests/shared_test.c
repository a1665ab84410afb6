// SPDX-License-Identifier: GPL-2.0
/*
 * The ids of a shared node, on four-tiers, where DDR and PMEM have a zone each,
 * and on one-zone, where they do not. Pages are judged by their frames.
 */
#include <linux/kernel-page-flags.h>
#include <numaif.h>

#include "harness.h"
#include "paths.h"

#define LEN		(8 * MIB)
#define PLACE		(PMBIND_F_MOVE | PMBIND_F_POPULATE)

enum { DDR, PMEM, HBM, BIG, SMALL, DECLARED };

#define EXPECT_WITHIN_5_PERCENT(expected, seen) do { \
	int64_t want = (int64_t)(expected), got = (int64_t)(seen); \
	EXPECT_LE(labs(got - want), want / 20) TH_LOG("%ld, not %ld", got, want); \
} while (0)

static size_t on_pmem(const void *addr, size_t len)
{
	return bytes_in(addr, len, frames_named("System RAM (kmem)"));
}

static size_t on_ddr(const void *addr, size_t len)
{
	return bytes_on(addr, len, SHARED_NODE) - on_pmem(addr, len);
}

/* After this, what is free is with the page allocator and not on per-CPU lists. */
static uint64_t settled_free(int id)
{
	uint64_t before;

	write_text("3", "/proc/sys/vm/drop_caches");
	write_text("1", "/sys/devices/system/node/node0/compact");
	do {
		/* What has been dropped may take several grace periods to come free. */
		before = number_in(id, "free");
		usleep(100000);
		write_text("1", "/proc/sys/vm/stat_refresh");
	} while (number_in(id, "free") > before + MIB);
	return number_in(id, "free");
}

static struct frames declare(uint64_t start, size_t size, char range[64])
{
	char line[80];

	snprintf(range, 64, "0x%lx-0x%lx", start, start + size - 1);
	snprintf(line, sizeof(line), "%s hbm\n", range);
	write_text(line, IDS_DIR "/declare");
	return (struct frames){ PAGES(start), PAGES(start + size) };
}

/* 64 MiB in the middle of node 0's DDR, which on one-zone lies above 4 GiB. */
static struct frames declare_hbm(char range[64])
{
	bool high = strstr(read_text(ID_DIR "/ranges", DDR), "0x100000000-");

	return declare((high ? 4608 : 512) * MIB, 64 * MIB, range);
}

/* Leaves one page table in every 64 frames of some @len bytes of @node, with free ones between. */
static void scatter_page_tables(int node, size_t len)
{
	size_t span = PAGES(len) * HUGE_PAGE, stride = 64 * HUGE_PAGE;
	char *addr = mmap(NULL, span, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned long mask = 1UL << node;

	if (addr == MAP_FAILED || madvise(addr, span, MADV_NOHUGEPAGE) ||
	    set_mempolicy(MPOL_BIND, &mask, 64))
		die("cannot map room for page tables");
	for (size_t offset = 0; offset < span; offset += HUGE_PAGE)
		if (madvise(addr + offset, PAGE, MADV_POPULATE_READ))
			die("cannot make a page table");
	if (set_mempolicy(MPOL_DEFAULT, NULL, 0))
		die("cannot restore the node policy");
	for (size_t offset = 0; offset < span; offset += stride)
		munmap(addr + offset + PAGE, stride - PAGE);
}

FIXTURE(shared) {};

FIXTURE_SETUP(shared)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	set_module(false);
	use_path(LIBRARY);
}

/* No declared range is left for the next test. */
FIXTURE_TEARDOWN(shared)
{
	set_khugepaged(KHUGEPAGED_OFF);
	set_module(false);
}

TEST_F(shared, khugepaged_undoes_nothing_while_the_bind_is_under_way)
{
	double deadline = seconds() + 60;
	size_t len = 12 * LEN;
	uint64_t scans;

	wait_for_khugepaged();
	set_khugepaged(1);
	/* A bind counts once a whole scan has begun and ended within it. */
	do {
		char *addr = map(len, MADV_HUGEPAGE);

		ASSERT_LT(seconds(), deadline);
		scans = khugepaged_scans();
		EXPECT_EQ(0, bind_list(addr, len, PMBIND_BIND, PMBIND_F_POPULATE, NULL, LIST(DDR)));
		scans = khugepaged_scans() - scans;
		EXPECT_EQ(len, on_ddr(addr, len));
		munmap(addr, len);
	} while (scans < 2);
}

TEST_F(shared, a_bind_to_either_id_is_exact)
{
	for (enum path path = RAW; path <= LIBRARY; path++) {
		/* Only the library keeps khugepaged away. */
		char *addr = map(LEN, path == RAW ? MADV_NOHUGEPAGE : MADV_NORMAL);

		use_path(path);
		EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(DDR)));
		EXPECT_EQ(LEN, on_ddr(addr, LEN));
		EXPECT_TRUE(all_zero(addr, LEN));
		fill(addr, LEN);

		EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(PMEM, DDR)));
		EXPECT_EQ(LEN, on_pmem(addr, LEN));
		EXPECT_EQ(0, bind_list(addr, 3 * PAGE, PMBIND_PREFERRED, PLACE, NULL, LIST(DDR)));
		EXPECT_EQ(3 * PAGE, on_ddr(addr, LEN));
		EXPECT_TRUE(intact(addr, LEN));
	}
}

TEST_F(shared, huge_pages_are_split_rather_than_misplaced)
{
	for (int id = DDR; id <= PMEM; id++) {
		char *addr = map_on(BIG_NODE, LEN, MADV_HUGEPAGE);
		struct outcome outcome;

		/* This leaves the second one mapped by small entries. */
		ASSERT_EQ(0, mprotect(addr + 3 * MIB, PAGE, PROT_READ));
		ASSERT_EQ(0, mprotect(addr + 3 * MIB, PAGE, PROT_READ | PROT_WRITE));
		ASSERT_EQ(LEN, bytes_flagged(addr, LEN, KPF_THP));

		EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE | PMBIND_F_STRICT,
				       &outcome, LIST(id)));
		EXPECT_EQ(LEN, id == DDR ? on_ddr(addr, LEN) : on_pmem(addr, LEN));
		EXPECT_EQ(PAGES(LEN), outcome.placed[0]);
		EXPECT_TRUE(intact(addr, LEN));
	}
}

TEST_F(shared, huge_pages_stay_whole_in_the_hbm_and_spill_exactly)
{
	size_t len = 64 * MIB, taken, on_hbm;
	char *addr = map_on(BIG_NODE, len, MADV_HUGEPAGE);
	char *room = map_on(HBM_NODE, len / 2, MADV_HUGEPAGE);
	struct outcome outcome;

	exhaust(HBM, &taken);
	munmap(room, len / 2);
	settled_free(HBM);

	EXPECT_EQ(0, bind_list(addr, len, PMBIND_BIND, PMBIND_F_MOVE, &outcome, LIST(HBM, DDR)));
	on_hbm = bytes_on(addr, len, HBM_NODE);
	ASSERT_GT(on_hbm, 0);
	ASSERT_LT(on_hbm, len);
	EXPECT_EQ(on_hbm, bytes_flagged(addr, on_hbm, KPF_THP));
	EXPECT_EQ(len - on_hbm, on_ddr(addr + on_hbm, len - on_hbm));
	EXPECT_EQ(PAGES(on_hbm), outcome.placed[0]);
	EXPECT_EQ(PAGES(len - on_hbm), outcome.placed[1]);
	EXPECT_TRUE(intact(addr, len));
}

TEST_F(shared, free_is_what_a_bind_gets_and_the_rest_spills_in_order)
{
	uint64_t pmem = settled_free(PMEM);
	size_t taken;
	char *addr = exhaust(PMEM, &taken), *more = map(LEN, MADV_NORMAL);

	EXPECT_EQ(taken, on_pmem(addr, taken));
	EXPECT_WITHIN_5_PERCENT(taken, pmem);
	EXPECT_LT(settled_free(PMEM), pmem / 20);

	/* The nearest memory that is not listed is the node's other id. */
	EXPECT_EQ(0, bind_list(more, LEN, PMBIND_PREFERRED, PLACE, NULL, LIST(PMEM)));
	taken = on_pmem(more, LEN);
	ASSERT_LT(taken, LEN);
	EXPECT_EQ(LEN - taken, on_ddr(more + taken, LEN - taken));
}

TEST_F(shared, a_bind_lowers_the_free_of_its_own_id_only)
{
	size_t len = 64 * MIB;

	for (int id = DDR; id <= PMEM; id++) {
		int64_t own = settled_free(id), other = number_in(!id, "free");

		ASSERT_EQ(0, bind_list(map(len, MADV_NORMAL), len, PMBIND_BIND, PLACE, NULL, LIST(id)));
		EXPECT_LE(labs(own - (int64_t)len - (int64_t)settled_free(id)), len / 8);
		EXPECT_LE(labs(other - (int64_t)number_in(!id, "free")), len / 8);
	}
}

TEST_F(shared, the_ddr_has_the_free_that_a_bind_gets_and_leaves_the_watermark)
{
	uint64_t ddr = settled_free(DDR);
	size_t taken;
	char *addr = exhaust(DDR, &taken);

	EXPECT_EQ(0, on_pmem(addr, taken));
	EXPECT_EQ(taken, bytes_on(addr, taken, SHARED_NODE));
	EXPECT_WITHIN_5_PERCENT(taken, ddr);
	EXPECT_GT(node_levels(SHARED_NODE).spare, 0);
}

TEST_F(shared, bind_needs_a_flag_that_places)
{
	for (enum path path = RAW; path <= LIBRARY; path++) {
		/* Only the library keeps khugepaged away. */
		char *addr = map(LEN, path == RAW ? MADV_NOHUGEPAGE : MADV_NORMAL);

		use_path(path);
		EXPECT_EQ(EOPNOTSUPP, bind_list(addr, LEN, PMBIND_BIND, 0, NULL, LIST(HBM, PMEM)));
		EXPECT_EQ(EOPNOTSUPP, bind_list(addr, LEN, PMBIND_BIND, PMBIND_F_STRICT, NULL,
						LIST(DDR)));
		EXPECT_STREQ("", bindings(addr, LEN));
		EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_PREFERRED, 0, NULL, LIST(PMEM)));
	}
	EXPECT_NE(NULL, strstr(memid_last_error(), "id 0 shares node 0"));
}

TEST_F(shared, a_buffer_grows_on_one_id_unless_it_is_lazy)
{
	struct memid_policy policy;
	struct memid_buf *buf;

	ASSERT_EQ(0, memid_policy_parse(&policy, "bind:ddr"));
	buf = memid_buf_new(&policy, PAGE);
	ASSERT_NE(NULL, buf);
	for (size_t size = 16 * PAGE; size <= LEN; size *= 2) {
		ASSERT_EQ(0, memid_buf_resize(buf, size));
		EXPECT_EQ(size, on_ddr(memid_buf_data(buf), size));
	}

	policy.flags = MEMID_POLICY_LAZY;
	EXPECT_EQ(NULL, memid_buf_new(&policy, 0));
	EXPECT_EQ(EOPNOTSUPP, errno);
}

TEST_F(shared, shared_memory_is_not_claimed_for_an_id_that_it_is_not_on)
{
	char *addr = mmap(NULL, LEN, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct outcome outcome;

	ASSERT_EQ(0, bind_list(addr, LEN, PMBIND_PREFERRED, PLACE, &outcome, LIST(DDR)));
	EXPECT_EQ(LEN, bytes_present(addr, LEN));
	for (int id = DDR; id <= PMEM; id++) {
		size_t there = id == DDR ? on_ddr(addr, LEN) : on_pmem(addr, LEN);

		EXPECT_EQ(there == LEN ? 0 : EIO, bind_list(addr, LEN, PMBIND_BIND,
							    PLACE | PMBIND_F_STRICT, &outcome, LIST(id)));
		EXPECT_EQ(PAGES(there), outcome.placed[0]);
		EXPECT_EQ(PAGES(LEN - there), outcome.report.left[PMBIND_LEFT_FILE]);
	}

	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, &outcome, LIST(HBM, DDR)));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, HBM_NODE));
	EXPECT_EQ(PAGES(LEN), outcome.placed[0]);
}

TEST_F(shared, khugepaged_leaves_the_pages_alone)
{
	char *addr = map(LEN, MADV_HUGEPAGE);

	ASSERT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(DDR)));
	fill(addr, LEN);

	wait_for_khugepaged();
	EXPECT_EQ(0, bytes_flagged(addr, LEN, KPF_THP));
	EXPECT_EQ(LEN, on_ddr(addr, LEN));
}

TEST_F(shared, move_mends_what_compaction_did)
{
	char range[64], *addr = map(5 * LEN, MADV_NORMAL);
	struct frames hbm = declare(strtoull(read_text(ID_DIR "/ranges", HBM), NULL, 16), 64 * MIB, range);
	size_t present = LEN / 2;

	/* Compaction moves pages from the low end of a zone into gaps at the high end. */
	ASSERT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(DECLARED)));
	ASSERT_EQ(0, bind_list(addr + LEN, 4 * LEN, PMBIND_BIND, PLACE, NULL, LIST(HBM)));
	for (size_t offset = 0; offset < 5 * LEN; offset += 2 * PAGE)
		ASSERT_EQ(0, madvise(addr + offset, PAGE, MADV_DONTNEED));
	write_text("1", "/sys/devices/system/node/node1/compact");
	ASSERT_LT(bytes_in(addr, LEN, hbm), present);

	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(DECLARED)));
	EXPECT_EQ(present, bytes_in(addr, LEN, hbm));
}

TEST_F(shared, a_declared_range_is_an_id_of_its_own)
{
	uint64_t ddr_size = number_in(DDR, "size"), room;
	int socket = listen_to_uevents();
	char range[64], *addr = map(LEN, MADV_NORMAL), *all;
	struct frames hbm = declare_hbm(range);
	struct memid_policy policy;
	size_t taken;

	EXPECT_STREQ("change memoryid0, add memoryid5", uevents(socket, "memoryids"));
	ASSERT_EQ(SHARED_NODE, node_of_id(DECLARED));
	EXPECT_STREQ(range, read_text(ID_DIR "/ranges", DECLARED));
	EXPECT_STREQ("declared", read_text(ID_DIR "/class_reason", DECLARED));
	EXPECT_EQ(ddr_size - 64 * MIB, number_in(DDR, "size"));
	ASSERT_EQ(0, memid_policy_parse(&policy, "bind:hbm"));
	EXPECT_EQ(DECLARED, policy.ids[0]);

	/* The kernel may have put data of its own in the range, and such blocks are no room. */
	room = settled_free(DECLARED);
	EXPECT_LE(room, bytes_free(hbm) / 20 * 21);
	EXPECT_GE(room, bytes_free_among_user_pages(hbm) / 20 * 19);
	ASSERT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(DDR)));
	EXPECT_EQ(0, bytes_in(addr, LEN, hbm));

	all = exhaust(DECLARED, &taken);
	EXPECT_EQ(taken, bytes_in(all, taken, hbm));
	EXPECT_WITHIN_5_PERCENT(room, taken);

	write_text(range, IDS_DIR "/undeclare");
	EXPECT_STREQ("change memoryid0, remove memoryid5", uevents(socket, "memoryids"));
	EXPECT_EQ(ddr_size, number_in(DDR, "size"));
	declare_hbm(range);
	EXPECT_STREQ("change memoryid0, add memoryid5", uevents(socket, "memoryids"));
}

TEST_F(shared, scattered_free_pages_are_found_and_no_neighbour_is_pushed_out)
{
	char range[64], *more = map(MIB, MADV_NORMAL), *all;
	struct frames hbm = declare_hbm(range);
	size_t taken;

	all = exhaust(DECLARED, &taken);
	for (size_t offset = 0; offset < 4 * MIB; offset += 8 * PAGE)
		ASSERT_EQ(0, madvise(all + offset, 3 * PAGE, MADV_DONTNEED));
	taken = bytes_in(all, taken, hbm);

	EXPECT_EQ(0, bind_list(more, MIB, PMBIND_BIND, PLACE, NULL, LIST(DECLARED)));
	EXPECT_EQ(MIB, bytes_in(more, MIB, hbm));
	EXPECT_EQ(taken, bytes_in(all, 64 * MIB, hbm));
}

TEST_F(shared, clean_cache_counts_as_room_and_is_dropped)
{
	size_t size = 192 * MIB, len = 128 * MIB;
	char range[64], *addr = map(len, MADV_NORMAL);
	struct frames part = declare(strtoull(read_text(ID_DIR "/ranges", HBM), NULL, 16), size, range);
	/* No page can be had from a block with slab in it. */
	int cache = fill_with_moved_cache(HBM_NODE);

	ASSERT_LT(bytes_free(part), len / 2);
	EXPECT_GT(number_in(DECLARED, "free"), len);
	EXPECT_EQ(0, bind_list(addr, len, PMBIND_BIND, PLACE, NULL, LIST(DECLARED)));
	EXPECT_EQ(len, bytes_in(addr, len, part));
	close(cache);
}

TEST_F(shared, free_leaves_out_the_blocks_that_hold_kernel_data)
{
	char range[64];
	struct frames part = declare(strtoull(read_text(ID_DIR "/ranges", HBM), NULL, 16), 192 * MIB, range);
	uint64_t room;
	size_t taken;

	settled_free(DECLARED);
	scatter_page_tables(HBM_NODE, 96 * MIB);
	room = settled_free(DECLARED);
	exhaust(DECLARED, &taken);

	ASSERT_GT(bytes_free(part), 24 * MIB);
	EXPECT_WITHIN_5_PERCENT(taken, room);
	EXPECT_LT(settled_free(DECLARED), room / 20);
}

/* The page allocator would rather go down to DMA32 than mix the kinds of page in a block. */
TEST_F(shared, the_pmem_has_the_free_that_a_bind_gets_with_kernel_data_all_over)
{
	uint64_t room;
	size_t taken;

	scatter_page_tables(SHARED_NODE, 96 * MIB);
	room = settled_free(PMEM);
	exhaust(PMEM, &taken);
	EXPECT_WITHIN_5_PERCENT(taken, room);
}

TEST_F(shared, a_bad_declaration_changes_nothing)
{
	static const struct {
		const char *text;
		int err;
	} cases[] = {
		{ "hbm", EINVAL },
		{ "0x4000000-0x5ffffff", EINVAL },
		{ "0x4000000-0x5ffffff fast", EINVAL },
		{ "0x4000000-0x5ffffff auto", EINVAL },
		{ "0x4000000-0x5ffffff device", EINVAL },
		{ "0x4000000-0x6000000 hbm", EINVAL },
		{ "0x4001000-0x5ffffff hbm", EINVAL },
		{ "0x6000000-0x3ffffff hbm", EINVAL },
		{ "0x0-0xffffffffffffffff hbm", EINVAL },
		{ "0x10000000004000000-0x5ffffff hbm", EINVAL },
		{ "0x10000000000-0x1ffffffffff hbm", ENXIO },
		{ "0x0-0xffffffffff hbm", EXDEV },
	};
	char range[64];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(cases[i].err, try_write(cases[i].text, IDS_DIR "/declare"))
			TH_LOG("%s", cases[i].text);
	}
	EXPECT_FALSE(exists(ID_DIR, DECLARED));

	declare_hbm(range);
	EXPECT_EQ(EBUSY, try_write("0x0-0xffffffffff hbm", IDS_DIR "/declare"));
	EXPECT_EQ(ENOENT, try_write("0x0-0xffffffffff", IDS_DIR "/undeclare"));
	EXPECT_EQ(64 * MIB, number_in(DECLARED, "size"));
}

TEST(only_root_declares)
{
	use_path(LIBRARY);
	become_nobody();
	EXPECT_EQ(EACCES, try_write("0x4000000-0x5ffffff hbm", IDS_DIR "/declare"));
	EXPECT_EQ(EACCES, try_write("0x4000000-0x5ffffff", IDS_DIR "/undeclare"));
}

TEST_HARNESS_MAIN
