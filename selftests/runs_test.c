// SPDX-License-Identifier: GPL-2.0
/* Where the library meets the module: the query for runs, the engines, and the ways to ask why. */
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <linux/userfaultfd.h>
#include <numaif.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "harness.h"
#include "paths.h"

#define LEN	(12 * MIB)
#define TRACING	"/sys/kernel/tracing"

/* @addr has 2 MiB each of base pages, huge pages twice, a large page, a hole and a file. */
FIXTURE(runs) {
	char *addr;
	uint64_t id;
	struct outcome outcome;
};

FIXTURE_SETUP(runs)
{
	int file = memfd_create("runs", 0);
	char *addr = map(LEN, MADV_HUGEPAGE);

	use_path(LIBRARY);
	self->addr = addr;
	self->id = id_on(HBM_NODE);
	ASSERT_EQ(0, ftruncate(file, 2 * MIB));
	ASSERT_NE(MAP_FAILED, mmap(addr + 10 * MIB, 2 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0));
	ASSERT_EQ(0, madvise(addr, 2 * MIB, MADV_NOHUGEPAGE));
	set_node(addr, LEN, BIG_NODE);
	fill(addr, 8 * MIB);
	fill(addr + 10 * MIB, 2 * MIB);
	ASSERT_EQ(HAS_LARGE_PAGES ? 0 : 6 * MIB, bytes_flagged(addr, 8 * MIB, KPF_THP));

	/* This leaves the page whole, but mapped by small entries. */
	ASSERT_EQ(0, mprotect(addr + 7 * MIB, PAGE, PROT_READ));
	ASSERT_EQ(0, madvise(addr + 6 * MIB, 2 * MIB, MADV_NOHUGEPAGE));
	ASSERT_EQ(0, mprotect(addr + 7 * MIB, PAGE, PROT_READ | PROT_WRITE));
}

FIXTURE_TEARDOWN(runs) {}

TEST_F(runs, the_query_tells_the_kind_of_each)
{
	const struct {
		size_t len;
		uint32_t kind;
		uint32_t state;
	} expected[] = {
		{ 2 * MIB, MEMID_KIND_BASE, MEMID_RESIDENT },
		{ 4 * MIB, MEMID_KIND_HUGE | MEMID_KIND_F_HUGE_ADVICE, MEMID_RESIDENT },
		{ 2 * MIB, MEMID_KIND_LARGE, MEMID_RESIDENT },
		{ 2 * MIB, MEMID_KIND_EMPTY | MEMID_KIND_F_HUGE_ADVICE, MEMID_ABSENT },
		{ 2 * MIB, MEMID_KIND_FILE, MEMID_UNKNOWN },
	};
	struct memid_extent runs[8];
	struct memoryids_where_args where = {
		.size = sizeof(where),
		.flags = MEMORYIDS_WHERE_F_RUNS,
		.addr = (uintptr_t)self->addr,
		.len = LEN,
		.extents = (uintptr_t)runs,
		.max_extents = ARRAY_SIZE(runs),
	};

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	ASSERT_EQ(0, call(MEMORYIDS_IOC_WHERE, &where));
	ASSERT_EQ(ARRAY_SIZE(expected), where.nr_extents);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		EXPECT_EQ(expected[i].len, runs[i].len);
		EXPECT_EQ(expected[i].kind, runs[i].kind);
		EXPECT_EQ(expected[i].state, runs[i].state);
	}
	EXPECT_EQ(BIG_NODE, runs[1].node);

	where.flags = 0;
	ASSERT_EQ(0, call(MEMORYIDS_IOC_WHERE, &where));
	EXPECT_EQ(8 * MIB, runs[0].len);
	EXPECT_EQ(0, runs[0].kind);
}

TEST_F(runs, one_ioctl_goes_to_the_end_and_splits_nothing_if_asked)
{
	struct pmbind_args args = args_for(self->addr, LEN, PMBIND_BIND, PMBIND_F_MOVE | PMBIND_F_NO_SPLIT,
					   &self->id, 1);
	size_t huge = module_has(MEMORYIDS_FEATURE_MOVES_HUGE_PAGES) ? 4 * MIB : 0;

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	ASSERT_EQ(0, call(MEMORYIDS_IOC_PMBIND, &args));
	EXPECT_EQ(0, args.resume);
	EXPECT_EQ(2 * MIB + huge, bytes_on(self->addr, LEN, HBM_NODE));
	EXPECT_EQ(6 * MIB, bytes_flagged(self->addr, 8 * MIB, KPF_THP));
	EXPECT_EQ(PAGES(6 * MIB - huge), args.report.left[PMBIND_LEFT_HUGE]);
	EXPECT_EQ(PAGES(2 * MIB), args.report.left[PMBIND_LEFT_FILE]);
}

TEST_F(runs, the_library_places_every_kind_and_counts_each_page_once)
{
	ASSERT_EQ(0, bind_nodes(self->addr, LEN, PMBIND_BIND, PMBIND_F_MOVE | PMBIND_F_POPULATE, &self->outcome,
				LIST(HBM_NODE)));
	EXPECT_EQ(LEN, bytes_on(self->addr, LEN, HBM_NODE));
	EXPECT_EQ(HAS_LARGE_PAGES ? 0 : 8 * MIB, bytes_flagged(self->addr, 10 * MIB, KPF_THP));
	EXPECT_EQ(PAGES(LEN), self->outcome.placed[0]);
	EXPECT_TRUE(intact(self->addr, 8 * MIB));
}

TEST_F(runs, a_large_page_that_the_sample_misses_moves_too)
{
	char *block = self->addr + 6 * MIB;

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	ASSERT_EQ(0, madvise(block, 3 * PAGE, MADV_DONTNEED));
	ASSERT_EQ(0, madvise(block + 9 * PAGE, 2 * MIB - 9 * PAGE, MADV_DONTNEED));
	ASSERT_EQ(6 * PAGE, bytes_flagged(block, 2 * MIB, KPF_THP));

	ASSERT_EQ(0, bind_nodes(block, 4 * MIB, PMBIND_BIND, PMBIND_F_MOVE, &self->outcome, LIST(HBM_NODE)));
	EXPECT_EQ(6 * PAGE, bytes_on(block, 4 * MIB, HBM_NODE));
	EXPECT_EQ(6, self->outcome.placed[0]);
	EXPECT_EQ(PAGES(4 * MIB) - 6, self->outcome.report.left[PMBIND_LEFT_ABSENT]);
}

/* Nobody serves the faults, so one of them would hang the test. */
TEST_F(runs, shared_memory_under_userfaultfd_is_never_faulted)
{
	char *file = mmap(NULL, 2 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int fd = (int)syscall(SYS_userfaultfd, 0);
	struct uffdio_register range = { { (uintptr_t)file, 2 * MIB }, UFFDIO_REGISTER_MODE_MISSING };

	ASSERT_EQ(0, ioctl(fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	ASSERT_EQ(0, ioctl(fd, UFFDIO_REGISTER, &range));
	alarm(60);
	ASSERT_EQ(0, bind_nodes(file, 2 * MIB, PMBIND_BIND, PMBIND_F_POPULATE, &self->outcome, LIST(HBM_NODE)));
	EXPECT_EQ(0, bytes_present(file, 2 * MIB));
	EXPECT_EQ(PAGES(2 * MIB), self->outcome.report.left[PMBIND_LEFT_FILE]);
}

TEST_F(runs, a_shared_node_that_gets_no_pages_costs_no_huge_ones)
{
	char *array = map(32 * MIB, MADV_HUGEPAGE);
	size_t taken;

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	exhaust(id_on(SMALL_NODE), &taken);
	ASSERT_EQ(0, bind_nodes(array, 32 * MIB, PMBIND_BIND, PMBIND_F_POPULATE, NULL,
				LIST(SMALL_NODE, HBM_NODE, SHARED_NODE)));
	EXPECT_EQ(0, bytes_on(array, 32 * MIB, SHARED_NODE));
	EXPECT_GE(bytes_flagged(array, 32 * MIB, KPF_THP), bytes_on(array, 32 * MIB, HBM_NODE) - HUGE_PAGE);
	EXPECT_GT(bytes_on(array, 32 * MIB, HBM_NODE), 16 * MIB);
}

TEST_F(runs, the_room_of_an_id_is_what_the_kernel_shows)
{
	struct memoryids_room_args room = { .size = sizeof(room), .id = self->id };
	int64_t before = node_levels(HBM_NODE).spare, after;

	ASSERT_EQ(0, call(MEMORYIDS_IOC_GET_ROOM, &room));
	after = node_levels(HBM_NODE).spare;
	EXPECT_GE((int64_t)room.free, (before < after ? before : after) - (int64_t)MIB);
	EXPECT_LE((int64_t)room.free, (before < after ? after : before) + (int64_t)MIB);
	EXPECT_GE(room.room, room.free);

	room.flags = MEMORYIDS_ROOM_F_DRAIN << 1;
	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_GET_ROOM, &room));
	room.flags = 0;
	room.id = MAX_ID;
	EXPECT_EQ(ENODEV, call(MEMORYIDS_IOC_GET_ROOM, &room));
}

/* MADV_FREE leaves a reference to each page in a batch of the CPU that it ran on. */
TEST_F(runs, pages_that_another_cpu_has_in_a_batch_move_too)
{
	char *addr = map_on(BIG_NODE, 8 * PAGE, MADV_NOHUGEPAGE);

	run_on(1);
	write_text("1", "/proc/sys/vm/compact_memory");
	ASSERT_EQ(0, madvise(addr, 8 * PAGE, MADV_FREE));
	fill(addr, 8 * PAGE);
	run_on(0);

	ASSERT_EQ(0, raw_bind(addr, 8 * PAGE, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(HBM_NODE)));
	EXPECT_EQ(8 * PAGE, bytes_on(addr, 8 * PAGE, HBM_NODE));
	EXPECT_TRUE(intact(addr, 8 * PAGE));
}

/* The kernel counts each time that an allocation gets down to the min watermark and reclaims. */
TEST_F(runs, cache_is_dropped_without_taking_the_node_down_to_its_reserve)
{
	char *array = map(160 * MIB, MADV_NOHUGEPAGE);
	uint64_t scanned;

	fill_with_cache(HBM_NODE);
	scanned = vmstat("pgscan_direct");
	ASSERT_EQ(0, bind_nodes(array, 160 * MIB, PMBIND_BIND, PMBIND_F_POPULATE, NULL, LIST(HBM_NODE)));
	EXPECT_EQ(160 * MIB, bytes_on(array, 160 * MIB, HBM_NODE));
	EXPECT_EQ(scanned, vmstat("pgscan_direct"));
}

TEST_F(runs, cache_that_is_mapped_is_room_too)
{
	size_t cached = PAGES(node_levels(HBM_NODE).spare) * PAGE;
	char *file = mmap(NULL, cached, PROT_READ, MAP_SHARED, fill_with_moved_cache(HBM_NODE), 0);
	char *array = map(160 * MIB, MADV_NOHUGEPAGE);

	ASSERT_EQ(0, madvise(file, cached, MADV_POPULATE_READ));
	ASSERT_LT(node_levels(HBM_NODE).spare, (int64_t)(24 * MIB));
	ASSERT_EQ(0, bind_nodes(array, 160 * MIB, PMBIND_BIND, PMBIND_F_POPULATE, NULL, LIST(HBM_NODE)));
	EXPECT_EQ(160 * MIB, bytes_on(array, 160 * MIB, HBM_NODE));
}

static bool has_event(const char *trace, const char *name, const char *addr, const char *rest)
{
	char line[128];

	snprintf(line, sizeof(line), "%s: target=%d addr=%#lx %s\n", name, getpid(), (unsigned long)addr, rest);
	return strstr(trace, line);
}

TEST_F(runs, tracepoints_tell_of_a_batch_a_spill_and_a_skipped_page)
{
	const char *trace;
	char spill[32];
	size_t taken;

	if (!exists(TRACING))
		SKIP(return, "needs CONFIG_FTRACE");
	exhaust(id_on(SMALL_NODE), &taken);
	mount("tracefs", TRACING, "tracefs", 0, NULL);
	/* Recording names would patch the scheduler's code while it runs, which QEMU can get wrong. */
	write_text("0", TRACING "/options/record-cmd");
	write_text("1", TRACING "/events/memoryids/enable");
	raw_bind(self->addr, 2 * MIB, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(HBM_NODE));
	raw_bind(self->addr + 8 * MIB, 2 * MIB, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(HBM_NODE));
	raw_bind(map(16 * MIB, MADV_NOHUGEPAGE), 16 * MIB, PMBIND_BIND, PMBIND_F_POPULATE, NULL,
		 LIST(SMALL_NODE, HBM_NODE));
	write_text("0", TRACING "/events/memoryids/enable");

	trace = read_text(TRACING "/trace");
	snprintf(spill, sizeof(spill), " id=%d\n", id_on(SMALL_NODE));
	EXPECT_TRUE(has_event(trace, "memid_batch", self->addr, "nr_pages=512 moved=512"));
	EXPECT_TRUE(has_event(trace, "memid_skip", self->addr + 8 * MIB, "nr_pages=512 reason=absent"));
	EXPECT_NE(NULL, strstr(trace, spill));
}

TEST_F(runs, the_debug_switch_names_the_engine_of_each_run)
{
	int log = memfd_create("log", 0);
	char text[4096] = "";
	pid_t child = fork();

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	if (!child) {
		dup2(log, STDERR_FILENO);
		setenv("MEMORYIDS_DEBUG", "1", 1);
		_exit(bind_nodes(self->addr + 8 * MIB, 4 * MIB, PMBIND_BIND, PMBIND_F_POPULATE, NULL, LIST(HBM_NODE)));
	}
	ASSERT_EQ(0, exit_status(child));
	ASSERT_GT(pread(log, text, sizeof(text) - 1, 0), 0);
	EXPECT_NE(NULL, strstr(text, "+2097152: new huge pages, by faults"));
	EXPECT_NE(NULL, strstr(text, "+2097152: block by block, by system calls"));
	EXPECT_NE(NULL, strstr(text, "]: bound\n"));
}

TEST_HARNESS_MAIN
