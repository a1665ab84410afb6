// SPDX-License-Identifier: GPL-2.0
/* Binds whose range, caller or ids have a history. */
#include <linux/kernel-page-flags.h>
#include <memoryids/plan.h>
#include <numaif.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "harness.h"
#include "paths.h"

#define LEN	(4 * MIB)
#define PLACE	(PMBIND_F_MOVE | PMBIND_F_POPULATE)

/* Whether the line VmFlags of the mapping at @addr has @flag. */
static bool has_flag(const char *addr, const char *flag)
{
	char heading[32];
	const char *flags;

	snprintf(heading, sizeof(heading), "\n%lx-", (uintptr_t)addr);
	flags = strstr(read_text("/proc/self/smaps"), heading);
	if (!flags)
		die("no mapping starts at %p", addr);
	flags = strstr(flags, "VmFlags:");
	return memmem(flags, strcspn(flags, "\n"), flag, strlen(flag));
}

FIXTURE(range) {
	struct outcome outcome;
	struct memid_policy hbm;
};

LIBRARY_PATHS(range);

FIXTURE_SETUP(range)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(variant->path);
	ASSERT_EQ(0, memid_policy_parse(&self->hbm, "bind:hbm"));
}

FIXTURE_TEARDOWN(range) {}

TEST_F(range, may_be_a_block_from_malloc)
{
	char *block = malloc(3 * PAGE), *first = block - (uintptr_t)block % PAGE;
	struct memid_extent extent;

	/* Until it is written, a page of the heap may be shared with the harness's process. */
	ASSERT_NE(first, block);
	memset(block, 1, 3 * PAGE);
	EXPECT_EQ(0, memid_bind(block, 3 * PAGE, &self->hbm, PLACE));
	EXPECT_EQ(4 * PAGE, bytes_on(first, 4 * PAGE, HBM_NODE));
	ASSERT_EQ(1, memid_where(block, 3 * PAGE, &extent, 1));
	EXPECT_EQ(HBM_NODE, extent.node);
	EXPECT_EQ(EINVAL, ERRNO_OF(pmbind(block, PAGE, PMBIND_BIND, (unsigned long[]){ id_on(HBM_NODE) }, 1, 0)));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_bind(block, SIZE_MAX, &self->hbm, 0)));
	free(block);
}

TEST_F(range, that_is_locked_takes_no_neighbour_along_and_stays_locked)
{
	static const unsigned int kinds[] = { 0, MLOCK_ONFAULT };
	size_t margin = 16 * PAGE;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		char *addr = map_on(BIG_NODE, LEN, MADV_HUGEPAGE), *inner = addr + margin;

		ASSERT_EQ(0, mlock2(addr, LEN, kinds[i]));
		ASSERT_EQ(LEN, bytes_flagged(addr, LEN, KPF_THP));
		EXPECT_EQ(0, memid_bind(inner, LEN - 2 * margin, &self->hbm, PMBIND_F_MOVE));
		EXPECT_EQ(LEN - 2 * margin, bytes_on(inner, LEN - 2 * margin, HBM_NODE));
		EXPECT_EQ(2 * margin, bytes_on(addr, LEN, BIG_NODE));
		EXPECT_EQ(LEN / 1024, field(read_text("/proc/self/status"), "VmLck:"));
		/* Linux 6.1 has no name for that flag. */
		EXPECT_EQ(kinds[i] && linux_is_at_least(6, 2), has_flag(inner, " lf"));
		EXPECT_TRUE(intact(addr, LEN));

		/* mremap() takes only one mapping. */
		inner = mremap(inner, LEN - 2 * margin, LEN, MREMAP_MAYMOVE);
		EXPECT_NE(MAP_FAILED, inner);
		munmap(inner, LEN);
		munmap(addr, LEN);
	}
}

TEST_F(range, moves_past_a_large_page_that_is_pinned)
{
	char *addr = map_on(BIG_NODE, HUGE_PAGE, MADV_HUGEPAGE), *rest = addr + 8 * PAGE;
	size_t len = HUGE_PAGE - 8 * PAGE;

	pin(addr, PAGE);
	ASSERT_EQ(0, madvise(addr, HUGE_PAGE, MADV_NOHUGEPAGE) ?: madvise(rest, len, MADV_DONTNEED));
	fill(rest, len);
	ASSERT_EQ(8 * PAGE, bytes_flagged(addr, HUGE_PAGE, KPF_THP));

	/* The module leaves such a range to system calls. */
	ASSERT_EQ(0, madvise(addr, HUGE_PAGE, MADV_MERGEABLE));
	EXPECT_EQ(0, bind_nodes(addr, HUGE_PAGE, PMBIND_BIND, PMBIND_F_MOVE, &self->outcome, LIST(HBM_NODE)));
	EXPECT_EQ(len, bytes_on(rest, len, HBM_NODE));
	EXPECT_EQ(8, self->outcome.report.left[PMBIND_LEFT_BUSY]);
}

/* While this is set, the range goes away just after it gets a node policy of several nodes. */
static bool unmaps;

/* If this is set, it goes there. */
static char *destination;

long mbind(void *start, unsigned long len, int mode, const unsigned long *mask, unsigned long bits,
	   unsigned int flags)
{
	long ret = syscall(SYS_mbind, start, len, mode, mask, bits, flags);

	if (unmaps && len && (mode & 0xff) != MPOL_PREFERRED && mode != MPOL_DEFAULT) {
		unmaps = false;
		if (!destination)
			munmap(start, len);
		else if (mremap(start, len, len, MREMAP_MAYMOVE | MREMAP_FIXED, destination) != destination)
			die("mremap");
	}
	return ret;
}

TEST_F(range, that_is_unmapped_on_the_way_is_efault)
{
	char *addr = map(LEN, MADV_NORMAL);

	unmaps = true;
	EXPECT_EQ(EFAULT, bind_nodes(addr, LEN, PMBIND_BIND, 0, NULL, LIST(HBM_NODE, BIG_NODE)));
	EXPECT_FALSE(unmaps);
}

TEST_F(range, that_is_remapped_on_the_way_is_efault)
{
	char *addr = map(LEN, MADV_NORMAL);

	destination = map(LEN, MADV_NORMAL);
	unmaps = true;
	EXPECT_EQ(EFAULT, bind_nodes(addr, LEN, PMBIND_BIND, 0, NULL, LIST(HBM_NODE, BIG_NODE)));
	EXPECT_FALSE(unmaps);
}

static pthread_t leader;

static void *bind_alone(void *policy)
{
	char *shared = mmap(NULL, LEN, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	char *addr = map(LEN, MADV_NORMAL);

	pthread_join(leader, NULL);
	if (!within(10, !*read_text("/proc/self/maps")))
		die("the main thread is still there");
	_exit(memid_bind(addr, LEN, policy, PLACE) || memid_bind(shared, LEN, policy, PLACE) ||
	      bytes_on(addr, LEN, HBM_NODE) != LEN || bytes_on(shared, LEN, HBM_NODE) != LEN);
}

TEST_F(range, can_be_bound_after_the_main_thread_has_ended)
{
	pid_t child = fork();
	pthread_t thread;

	if (!child) {
		leader = pthread_self();
		pthread_create(&thread, NULL, bind_alone, &self->hbm);
		syscall(SYS_exit, 0);
	}
	EXPECT_EQ(0, exit_status(child));
}

TEST_F(range, gets_the_same_memory_after_the_module_comes_or_goes)
{
	struct memid_buf *small = memid_buf_new(&self->hbm, PAGE);
	struct memid_plan *plan = memid_plan_new(0);
	struct memid_plan_memory *memory;
	struct memid_policy again;
	char text[64], *addr = map(LEN, MADV_NORMAL);

	ASSERT_EQ(0, memid_plan_set_policy(plan, &self->hbm));
	set_module(variant->path == NO_MODULE);

	EXPECT_EQ(0, memid_bind(addr, LEN, &self->hbm, PLACE));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, HBM_NODE));
	ASSERT_EQ(0, memid_buf_resize(small, PAGE));
	EXPECT_EQ(HBM_NODE, node_of(memid_buf_data(small)));

	ASSERT_EQ(0, memid_policy_format(&self->hbm, text, sizeof(text)) ?: memid_policy_parse(&again, text));
	EXPECT_EQ(id_on(HBM_NODE), again.ids[0]);

	ASSERT_EQ(0, memid_plan_add(plan, &(struct memid_plan_buffer){ .size = LEN, .upper = 1 }));
	ASSERT_EQ(0, memid_plan_solve(plan, NULL, NULL));
	memory = memid_plan_instantiate(plan);
	ASSERT_NE(NULL, memory);
	EXPECT_EQ(LEN, bytes_on(memid_plan_pointer(memory, 0), LEN, HBM_NODE));
}

FIXTURE(module) {
	struct memid_policy pmem;
	struct memid_policy hbm;
};

FIXTURE_SETUP(module)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(LIBRARY);
	ASSERT_EQ(0, memid_policy_parse(&self->pmem, "bind:pmem") ?: memid_policy_parse(&self->hbm, "bind:hbm"));
}

FIXTURE_TEARDOWN(module) {}

TEST_F(module, memory_that_loses_its_id_is_skipped_and_never_taken_for_another)
{
	char *addr = map(LEN, MADV_NORMAL);
	struct memid_report report;
	struct memid_policy both;

	ASSERT_EQ(0, memid_policy_parse(&both, "bind:pmem,ddr@3"));
	set_module(false);
	EXPECT_EQ(ENODEV, ERRNO_OF(memid_bind(addr, LEN, &self->pmem, PLACE)));
	EXPECT_EQ(0, memid_bind_report(addr, LEN, &both, PLACE, &report));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, SMALL_NODE));
	EXPECT_EQ(PAGES(LEN), report.placed[1]);
}

TEST_F(module, huge_pages_come_back_when_a_rebind_leaves_the_shared_node)
{
	char *addr = map(2 * LEN, MADV_NORMAL), *own = addr + LEN;

	ASSERT_EQ(0, madvise(own, LEN, MADV_NOHUGEPAGE));
	ASSERT_EQ(0, memid_bind(addr, 2 * LEN, &self->pmem, PLACE));
	EXPECT_TRUE(has_flag(addr, " nh"));

	/* Neither a bind that stays there nor one that fails lifts it. */
	ASSERT_EQ(0, memid_bind(addr, 2 * LEN, &self->pmem, PMBIND_F_MOVE));
	ASSERT_EQ(ENODEV, bind_list(addr, 2 * LEN, PMBIND_BIND, PLACE, NULL, LIST(99)));
	EXPECT_TRUE(has_flag(addr, " nh"));

	ASSERT_EQ(0, memid_bind(addr, 2 * LEN, &self->hbm, PLACE));
	EXPECT_FALSE(has_flag(addr, " nh"));
	EXPECT_TRUE(has_flag(own, " nh"));
}

TEST_F(module, huge_pages_come_back_to_the_block_in_which_an_id_ran_out)
{
	size_t len = 256 * MIB, on_hbm;
	char *addr = map(len, MADV_HUGEPAGE), *block;

	on_hbm = overflow_hbm_inside_a_block(addr, len);
	block = addr + on_hbm / HUGE_PAGE * HUGE_PAGE;
	ASSERT_EQ(0, munmap(addr, block - addr));
	EXPECT_TRUE(has_flag(block, " nh"));
	ASSERT_EQ(0, bind_nodes(block, HUGE_PAGE, PMBIND_BIND, PLACE, NULL, LIST(BIG_NODE)));
	EXPECT_FALSE(has_flag(block, " nh"));
	EXPECT_TRUE(has_flag(block, " hg"));
}

TEST_F(module, the_advice_of_a_new_mapping_at_the_same_address_stays)
{
	char *addr = map(LEN, MADV_NORMAL);

	ASSERT_EQ(0, memid_bind(addr, LEN, &self->pmem, PLACE));
	ASSERT_EQ(addr, mmap(addr, LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	ASSERT_EQ(0, madvise(addr, LEN, MADV_NOHUGEPAGE));
	ASSERT_EQ(0, memid_bind(addr, LEN, &self->hbm, PLACE));
	EXPECT_TRUE(has_flag(addr, " nh"));
}

TEST_F(module, tells_the_advice_of_a_mapping)
{
	char *addr = map(LEN, MADV_HUGEPAGE);
	struct memoryids_advice_args args = { .size = sizeof(args), .addr = (uintptr_t)addr + PAGE };

	EXPECT_EQ(0, call(MEMORYIDS_IOC_GET_ADVICE, &args));
	EXPECT_EQ(MEMORYIDS_ADVICE_HUGE, args.advice);
	EXPECT_EQ(LEN - PAGE, args.len);
	args.flags = 1;
	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_GET_ADVICE, &args));
	args = (struct memoryids_advice_args){ .size = sizeof(args), .addr = (uintptr_t)addr + LEN };
	EXPECT_EQ(EFAULT, call(MEMORYIDS_IOC_GET_ADVICE, &args));
}

TEST_HARNESS_MAIN
