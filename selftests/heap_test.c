// SPDX-License-Identifier: GPL-2.0
/* Where a heap's memory lies. The tests in host/ cover the rest of it. */
#include <linux/kernel-page-flags.h>
#include <memoryids/hbwmalloc.h>
#include <memoryids/heap.h>
#include <sys/time.h>

#include "harness.h"
#include "raw.h"

#define PAGE_OF(ptr) ((char *)(ptr) - (uintptr_t)(ptr) % PAGE)

FIXTURE(heap) {
	struct memid_heap *hbm;
};

FIXTURE_SETUP(heap)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	set_module(true);
	self->hbm = memid_heap_get("bind:hbm", 0);
	ASSERT_NE(NULL, self->hbm);
}

FIXTURE_TEARDOWN(heap) {}

TEST_F(heap, never_hands_out_the_blocks_of_another)
{
	struct memid_heap *big = memid_heap_get("bind:ddr@2", 0);

	for (size_t size = 8; size < MIB; size *= 2) {
		void *near = memid_heap_malloc(self->hbm, size), *far = memid_heap_malloc(big, size);

		EXPECT_EQ(HBM_NODE, node_of(PAGE_OF(near)));
		EXPECT_EQ(BIG_NODE, node_of(PAGE_OF(far)));
		memid_heap_free(far);
		near = memid_heap_realloc(big, near, size);
		EXPECT_EQ(BIG_NODE, node_of(PAGE_OF(near)));
		memid_heap_free(near);
		near = memid_heap_malloc(self->hbm, size);
		EXPECT_EQ(HBM_NODE, node_of(PAGE_OF(near)));
	}
}

static void ignore_signal(int number)
{
}

TEST_F(heap, populates_through_signals)
{
	struct itimerval often = { { 0, 2000 }, { 0, 2000 } }, never = {};
	char *block;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore_signal }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	block = memid_heap_malloc(self->hbm, 64 * MIB);
	setitimer(ITIMER_REAL, &never, NULL);
	ASSERT_NE(NULL, block);
	EXPECT_EQ(64 * MIB, bytes_on(PAGE_OF(block), 64 * MIB, HBM_NODE));
}

TEST_F(heap, is_enomem_when_full_and_reuses_what_is_freed)
{
	size_t count = 0;
	char *blocks[64], *large;

	while (count < 64 && (blocks[count] = memid_heap_malloc(self->hbm, 7 * MIB)))
		count++;
	EXPECT_EQ(ENOMEM, errno);
	EXPECT_NE(NULL, strstr(memid_heap_last_error(), "full"));
	ASSERT_GT(count, 20);
	ASSERT_LT(count, 37);
	EXPECT_EQ(7 * MIB, bytes_on(PAGE_OF(blocks[count - 1]), 7 * MIB, HBM_NODE));

	for (size_t i = 0; i < count; i += 2)
		memid_heap_free(blocks[i]);
	large = memid_heap_malloc(self->hbm, 33 * MIB);
	ASSERT_NE(NULL, large);
	EXPECT_EQ(33 * MIB, bytes_on(large, 33 * MIB, HBM_NODE));
}

TEST_F(heap, serves_the_hbw_calls)
{
	char *block = hbw_malloc(MIB);

	EXPECT_EQ(0, hbw_check_available());
	EXPECT_EQ(MIB, bytes_on(PAGE_OF(block), MIB, HBM_NODE));
	EXPECT_EQ(0, hbw_verify_memory_region(block, MIB, HBW_TOUCH_PAGES));
	EXPECT_EQ(-1, hbw_verify_memory_region(map_on(BIG_NODE, MIB, 0), MIB, 0));
}

/* That of QEMU's machines virt and q35. */
#ifdef __aarch64__
#define RAM_START (1024 * MIB)
#else
#define RAM_START 0
#endif

FIXTURE(psize) {
	char enabled[16];
};

/* Only advice gives huge pages here. */
FIXTURE_SETUP(psize)
{
	const char *setting;

	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	setting = strchr(read_text(THP "/enabled"), '[') + 1;
	snprintf(self->enabled, sizeof(self->enabled), "%.*s", (int)strcspn(setting, "]"), setting);
	write_text("madvise", THP "/enabled");
	set_module(true);
}

/* No declared range is left for the next test. */
FIXTURE_TEARDOWN(psize)
{
	write_text(self->enabled, THP "/enabled");
	set_module(false);
}

TEST_F(psize, gives_huge_pages_at_once_and_to_no_later_block)
{
	void *block;

	ASSERT_EQ(0, hbw_posix_memalign_psize(&block, 64, 8 * MIB, HBW_PAGESIZE_2MB));
	EXPECT_EQ(8 * MIB, bytes_on(block, 8 * MIB, HBM_NODE));
	EXPECT_EQ(8 * MIB, bytes_flagged(block, 8 * MIB, KPF_THP));
	hbw_free(block);
	memid_heap_trim();

	ASSERT_EQ(0, hbw_posix_memalign(&block, 2 * MIB, 8 * MIB));
	EXPECT_EQ(8 * MIB, bytes_on(block, 8 * MIB, HBM_NODE));
	EXPECT_EQ(0, bytes_flagged(block, 8 * MIB, KPF_THP));
}

TEST_F(psize, leaves_khugepaged_shut_out_of_a_shared_node)
{
	struct frames hbm = { PAGES(RAM_START + 512 * MIB), PAGES(RAM_START + 576 * MIB) };
	void *block;

	/* Being on the CPUs' own node, this is the nearest HBM. */
	ASSERT_EQ(0, shell("echo %#lx-%#lx hbm >" IDS_DIR "/declare", hbm.start * PAGE, hbm.end * PAGE - 1));
	ASSERT_EQ(0, hbw_posix_memalign_psize(&block, 64, 8 * MIB, HBW_PAGESIZE_2MB));
	fill(block, 8 * MIB);
	ASSERT_EQ(8 * MIB, bytes_in(block, 8 * MIB, hbm));

	wait_for_khugepaged();
	EXPECT_EQ(0, bytes_flagged(block, 8 * MIB, KPF_THP));
	EXPECT_EQ(8 * MIB, bytes_in(block, 8 * MIB, hbm));
}

/* The node that has all the pages of a new run and of a new huge allocation, or -1. */
static int node_of_heap(struct memid_heap *heap)
{
	char *run = memid_heap_aligned_alloc(heap, PAGE, 4 * MIB);
	char *huge = memid_heap_malloc(heap, 32 * MIB);
	int node;

	if (!run || !huge)
		die("no block: %s", memid_heap_last_error());
	node = node_of(run);
	if (bytes_on(run, 4 * MIB, node) + bytes_on(huge, 32 * MIB, node) != 36 * MIB)
		node = -1;
	memid_heap_free(run);
	memid_heap_free(huge);
	memid_heap_trim();
	return node;
}

FIXTURE(numbering) {};

/* Id 2 is the HBM with the module, and node 2 without. */
FIXTURE_VARIANT(numbering) {
	bool module_at_first;
	int old_node_of_2, new_node_of_2;
};

FIXTURE_VARIANT_ADD(numbering, load) { false, BIG_NODE, HBM_NODE };
FIXTURE_VARIANT_ADD(numbering, unload) { true, HBM_NODE, BIG_NODE };

FIXTURE_SETUP(numbering)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	set_module(variant->module_at_first);
}

FIXTURE_TEARDOWN(numbering) {}

TEST_F(numbering, leaves_a_heap_on_its_memory)
{
	struct memid_heap *by_class, *by_number, *resolved;
	struct memid_policy policy;

	run_on(0);
	ASSERT_EQ(0, memid_policy_parse(&policy, "bind:hbm"));
	resolved = memid_heap_of(&policy);
	by_class = memid_heap_get("bind:hbm", 0);
	by_number = memid_heap_get("bind:2", 0);
	EXPECT_EQ(HBM_NODE, node_of_heap(by_class));
	EXPECT_EQ(variant->old_node_of_2, node_of_heap(by_number));

	/* CPU 0 has resolved each heap by now, and CPU 1 none. */
	set_module(!variant->module_at_first);
	for (int cpu = 0; cpu < 2; cpu++) {
		run_on(cpu);
		EXPECT_EQ(HBM_NODE, node_of_heap(by_class));
		EXPECT_EQ(HBM_NODE, node_of_heap(resolved));
		EXPECT_EQ(resolved, memid_heap_of(&policy));
		EXPECT_EQ(variant->old_node_of_2, node_of_heap(by_number));
		EXPECT_EQ(variant->new_node_of_2, node_of_heap(memid_heap_get("bind:2", 0)));
	}
}

FIXTURE(cpuset) {};
FIXTURE_SETUP(cpuset) {}

FIXTURE_TEARDOWN_PARENT(cpuset)
{
	rmdir(CGROUP);
}

TEST_F(cpuset, without_hbm_has_the_hbw_calls_use_other_memory)
{
	char *block;

	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	set_module(true);
	enter_cgroup("cpuset.mems", "2");

	EXPECT_EQ(ENODEV, hbw_check_available());
	block = hbw_malloc(MIB);
	ASSERT_NE(NULL, block);
	fill(block, MIB);
	EXPECT_EQ(MIB, bytes_on(PAGE_OF(block), MIB, BIG_NODE));
}

TEST_HARNESS_MAIN
