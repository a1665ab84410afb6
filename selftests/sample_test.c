// SPDX-License-Identifier: GPL-2.0
/* The ioctls that read and clear accessed bits, and that put off NUMA balancing. */
#include <fcntl.h>
#include <numaif.h>
#include <sys/ioctl.h>

#include "harness.h"
#include "raw.h"

#define CLEAR	MEMORYIDS_SAMPLE_F_CLEAR
#define READ	MEMORYIDS_SAMPLE_F_READ
#define NR	PAGES(STRIPE)
#define LRU_GEN	"/sys/kernel/mm/lru_gen/enabled"

static uint8_t results[MEMORYIDS_MAX_PROBED_PAGES];
static struct memid_probe probes[MEMORYIDS_MAX_PROBES + 1];

/* For every page of @len bytes, which are whole blocks. */
static struct memoryids_sample_args args_over(const char *addr, size_t len, uint32_t flags)
{
	for (size_t i = 0; i < len / STRIPE; i++)
		probes[i] = (struct memid_probe){ (uintptr_t)addr + i * STRIPE, NR, 1 };
	memset(results, 0xff, sizeof(results));
	return (struct memoryids_sample_args){ sizeof(struct memoryids_sample_args), flags, (uintptr_t)probes,
					       (uintptr_t)results, len / STRIPE };
}

static int sample(const char *addr, size_t len, uint32_t flags)
{
	struct memoryids_sample_args args = args_over(addr, len, flags);

	return call(MEMORYIDS_IOC_SAMPLE, &args);
}

static size_t count_results(size_t nr, uint8_t value)
{
	size_t count = 0;

	for (size_t i = 0; i < nr; i++)
		count += results[i] == value;
	return count;
}

static void read_pages(const volatile char *addr, size_t len)
{
	for (size_t at = 0; at < len; at += PAGE)
		(void)addr[at];
}

static struct memid_process process_of(pid_t pid)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/pagemap", pid);
	return (struct memid_process){ pid, open_or_die(path, O_RDONLY) };
}

FIXTURE(sampling) {
	char *addr;
};

FIXTURE_SETUP(sampling)
{
	set_module(true);
	self->addr = map(STRIPE, MADV_NOHUGEPAGE);
	fill(self->addr, STRIPE);
}

FIXTURE_TEARDOWN_PARENT(sampling)
{
	set_numa_balancing(false);
}

TEST_F(sampling, reads_and_writes_show_and_nothing_else_does)
{
	ASSERT_EQ(0, sample(self->addr, STRIPE, CLEAR));
	read_pages(self->addr + 3 * PAGE, PAGE);
	*(volatile char *)(self->addr + (NR - 1) * PAGE) = 1;

	ASSERT_EQ(0, sample(self->addr, STRIPE, READ));
	EXPECT_EQ(MEMID_SAMPLE_ACCESSED, results[3]);
	EXPECT_EQ(MEMID_SAMPLE_ACCESSED, results[NR - 1]);
	EXPECT_EQ(NR - 2, count_results(NR, 0));
	EXPECT_EQ(0xff, results[NR]);
}

TEST_F(sampling, a_stride_clears_only_its_own_pages)
{
	struct memoryids_sample_args args = args_over(self->addr, STRIPE, CLEAR);

	probes[0] = (struct memid_probe){ (uintptr_t)self->addr + PAGE, NR / 4, 4 };
	ASSERT_EQ(0, call(MEMORYIDS_IOC_SAMPLE, &args));
	ASSERT_EQ(0, sample(self->addr, STRIPE, READ));
	for (size_t i = 0; i < NR; i++)
		ASSERT_EQ(i % 4 == 1 ? 0 : MEMID_SAMPLE_ACCESSED, results[i]);
}

TEST_F(sampling, a_huge_page_has_one_bit_and_tells_its_order_once_it_is_mapped_in_parts)
{
	char *addr = map(2 * STRIPE, MADV_HUGEPAGE);

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	fill(addr, 2 * STRIPE);
	ASSERT_EQ(0, sample(addr, 2 * STRIPE, CLEAR));
	read_pages(addr + STRIPE + 5 * PAGE, PAGE);
	ASSERT_EQ(0, sample(addr, 2 * STRIPE, READ));
	EXPECT_EQ(NR, count_results(NR, MEMID_SAMPLE_HUGE));
	EXPECT_EQ(NR, count_results(2 * NR, MEMID_SAMPLE_HUGE | MEMID_SAMPLE_ACCESSED));

	ASSERT_EQ(0, mprotect(addr + STRIPE - PAGE, PAGE, PROT_READ));
	ASSERT_EQ(0, sample(addr, STRIPE, READ | MEMORYIDS_SAMPLE_F_ORDERS));
	EXPECT_EQ(NR - 1, count_results(NR, __builtin_ctzl(NR)));
}

TEST_F(sampling, holes_and_unmapped_addresses_are_idle_and_stay_empty)
{
	char *addr = map(2 * STRIPE, MADV_NOHUGEPAGE);

	*addr = 1;
	ASSERT_EQ(0, sample(addr, 3 * STRIPE, CLEAR | READ));
	EXPECT_EQ(3 * NR, count_results(3 * NR, 0));
	EXPECT_EQ(PAGE, bytes_present(addr, 2 * STRIPE));
	EXPECT_EQ(0, sample((char *)-STRIPE, STRIPE, CLEAR | READ));
}

/* Such a page never leaves the TLB, and a CPU sets the bit only when it loads the entry. */
TEST_F(sampling, a_page_that_another_process_reads_all_the_time_shows_in_every_window)
{
	pid_t child = fork_until_stopped();
	struct memoryids_sample_args args;
	struct memid_process process;

	run_on(!child);
	if (!child)
		for (;;)
			read_pages(self->addr + 7 * PAGE, PAGE);
	process = process_of(child);
	for (int window = 0; window < 20; window++) {
		args = args_over(self->addr, STRIPE, CLEAR);
		args.process = process;
		ASSERT_EQ(0, call(MEMORYIDS_IOC_SAMPLE, &args));
		args.flags = READ;
		ASSERT_TRUE(within(10, !call(MEMORYIDS_IOC_SAMPLE, &args) && results[7] == MEMID_SAMPLE_ACCESSED));
		EXPECT_EQ(NR - 1, count_results(NR, 0));
	}
	stop(child);
}

TEST_F(sampling, a_window_lasts_at_least_as_long_as_asked)
{
	struct memoryids_sample_args args = args_over(self->addr, STRIPE, CLEAR | READ);

	for (args.window = 125; args.window <= MEMORYIDS_MAX_WINDOW; args.window *= 2) {
		ASSERT_EQ(0, call(MEMORYIDS_IOC_SAMPLE, &args));
		EXPECT_GE(args.elapsed, args.window);
	}
}

#define SPOILT(change) ({ \
	struct memoryids_sample_args args = args_over(self->addr, STRIPE, CLEAR | READ); \
	change; \
	call(MEMORYIDS_IOC_SAMPLE, &args); \
})

TEST_F(sampling, bad_arguments_are_refused_before_any_bit_is_cleared)
{
	struct memoryids_sample_args many = args_over(self->addr, STRIPE, CLEAR);

	many.nr_probes = MEMORYIDS_MAX_PROBED_PAGES / PAGES(HUGE_PAGE) + 1;
	for (size_t i = 0; i < many.nr_probes; i++)
		probes[i] = (struct memid_probe){ (uintptr_t)self->addr + i * HUGE_PAGE, PAGES(HUGE_PAGE), 1 };
	EXPECT_EQ(E2BIG, call(MEMORYIDS_IOC_SAMPLE, &many));
	EXPECT_EQ(E2BIG, SPOILT(args.nr_probes = MEMORYIDS_MAX_PROBES + 1));
	EXPECT_EQ(EINVAL, SPOILT(args.nr_probes = 0));
	EXPECT_EQ(EINVAL, SPOILT(args.flags = 0));
	EXPECT_EQ(EINVAL, SPOILT(args.flags |= 8));
	EXPECT_EQ(EINVAL, SPOILT(args.flags |= MEMORYIDS_SAMPLE_F_ORDERS));
	EXPECT_EQ(EINVAL, SPOILT(args.window = MEMORYIDS_MAX_WINDOW + 1));
	EXPECT_EQ(EINVAL, SPOILT((args.flags = CLEAR, args.window = 1)));
	EXPECT_EQ(EFAULT, SPOILT(args.probes = 8));
	EXPECT_EQ(EINVAL, SPOILT(probes->addr++));
	EXPECT_EQ(EINVAL, SPOILT(probes->addr += HUGE_PAGE - STRIPE + PAGE));
	EXPECT_EQ(EINVAL, SPOILT(probes->nr = 0));
	EXPECT_EQ(EINVAL, SPOILT(probes->stride = 0));
	EXPECT_EQ(EINVAL, SPOILT((probes->nr = 3, probes->stride = 1U << 31)));

	ASSERT_EQ(0, sample(self->addr, STRIPE, READ));
	EXPECT_EQ(NR, count_results(NR, MEMID_SAMPLE_ACCESSED));
	EXPECT_EQ(EFAULT, SPOILT(args.results = 8));
}

TEST_F(sampling, another_users_process_is_out_of_reach)
{
	pid_t child = start_sharer(), user;
	struct memoryids_sample_args args = args_over(self->addr, STRIPE, READ);
	struct memoryids_defer_args defer = { sizeof(defer), 0, process_of(child) };
	int device = open_or_die(DEVICE, O_RDWR);

	args.process = defer.process;
	EXPECT_EQ(0, call(MEMORYIDS_IOC_SAMPLE, &args));
	EXPECT_EQ(0, call(MEMORYIDS_IOC_DEFER_BALANCING, &defer));
	user = fork();
	if (!user) {
		become_nobody();
		_exit(ERRNO_OF(ioctl(device, MEMORYIDS_IOC_SAMPLE, &args)) != EPERM ||
		      ERRNO_OF(ioctl(device, MEMORYIDS_IOC_DEFER_BALANCING, &defer)) != EPERM);
	}
	EXPECT_EQ(0, exit_status(user));
	stop(child);
}

static char *pages_off_the_cpus_node(void)
{
	char *addr = map_on(HBM_NODE, 2 * STRIPE, MADV_NOHUGEPAGE);

	if (mbind(addr, 2 * STRIPE, MPOL_DEFAULT, NULL, 0, 0))
		die("cannot drop a node policy");
	return addr;
}

/* The child is the control. It starts later and does the same, so balancing would have come here by then. */
TEST_F(sampling, numa_balancing_can_be_put_off)
{
	struct memoryids_defer_args args = { .size = sizeof(args) };
	double until = 0;
	pid_t control;
	char *addr;

	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	control = fork();
	if (control)
		ASSERT_EQ(0, call(MEMORYIDS_IOC_DEFER_BALANCING, &args));
	addr = pages_off_the_cpus_node();
	set_numa_balancing(true);

	while (!until || seconds() < until) {
		read_pages(addr, 2 * STRIPE);
		if (!control && bytes_on(addr, 2 * STRIPE, SHARED_NODE))
			_exit(0);
		if (control && !until && waitpid(control, NULL, WNOHANG))
			until = seconds() + 2;
	}
	EXPECT_EQ(2 * STRIPE, bytes_on(addr, 2 * STRIPE, HBM_NODE));
}

FIXTURE(reclaim) {
	char before[sizeof("0x0007")];
};

FIXTURE_VARIANT(reclaim) {
	const char *generations;
};

FIXTURE_VARIANT_ADD(reclaim, two_lists) { "n" };
FIXTURE_VARIANT_ADD(reclaim, generations_if_the_kernel_has_them) { "y" };

FIXTURE_SETUP(reclaim)
{
	set_module(true);
	set_swap(true);
	if (exists(LRU_GEN)) {
		snprintf(self->before, sizeof(self->before), "%s", read_text(LRU_GEN));
		write_text(variant->generations, LRU_GEN);
	}
}

FIXTURE_TEARDOWN_PARENT(reclaim)
{
	set_swap(false);
	rmdir(CGROUP);
	if (*self->before)
		write_text(self->before, LRU_GEN);
}

/* Of four neighbours, the first two are hot. Only the first has its bit cleared, and always before reclaim can see it. */
enum { SAMPLED, UNSAMPLED, COLD, NEIGHBOURS = 4 };

static size_t pages_swapped(const char *addr, size_t len, size_t kind)
{
	size_t count = 0;

	for (size_t page = kind; page < PAGES(len); page += NEIGHBOURS)
		count += !!bytes_swapped(addr + page * PAGE, PAGE);
	return count;
}

TEST_F(reclaim, spares_hot_pages_whose_bits_have_been_cleared)
{
	const size_t len = 8 * MIB;
	char *addr = map(len, MADV_NOHUGEPAGE);
	struct memoryids_sample_args args = args_over(addr, len, CLEAR);
	size_t swapped[COLD + 1] = {};

	for (size_t i = 0; i < args.nr_probes; i++)
		probes[i] = (struct memid_probe){ probes[i].addr, NR / NEIGHBOURS, NEIGHBOURS };
	enter_cgroup("memory.max", "max");
	fill(addr, len);

	/* Pages that have a copy in swap are freed at once. Reclaim would go round the others until it had unmapped all. */
	ASSERT_TRUE(within(60, !madvise(addr, len, MADV_PAGEOUT) && bytes_swapped(addr, len) == len));
	ASSERT_TRUE(within(60, !field(read_text("/proc/meminfo"), "\nWriteback:")));
	read_pages(addr, len);

	/* This makes all pages old, but flushes no TLB. The sample finds nothing to clear, and does. */
	write_text("1", "/proc/self/clear_refs");
	ASSERT_EQ(0, call(MEMORYIDS_IOC_SAMPLE, &args));

	for (int round = 0; round < 64 && bytes_swapped(addr, len) < len / 4; round++) {
		for (size_t page = 0; page < PAGES(len); page += NEIGHBOURS)
			read_pages(addr + page * PAGE, 2 * PAGE);
		ASSERT_EQ(0, call(MEMORYIDS_IOC_SAMPLE, &args));
		try_write("256K", CGROUP "/memory.reclaim");
		for (size_t kind = 0; kind < COLD; kind++)
			swapped[kind] += pages_swapped(addr, len, kind);
	}

	swapped[COLD] = pages_swapped(addr, len, COLD);
	TH_LOG("swapped: %zu sampled, %zu unsampled, %zu cold", swapped[SAMPLED], swapped[UNSAMPLED], swapped[COLD]);
	EXPECT_GE(swapped[COLD], PAGES(len) / 32);
	EXPECT_LE(swapped[SAMPLED], swapped[UNSAMPLED] + 16);
	EXPECT_TRUE(intact(addr, len));
}

TEST_HARNESS_MAIN
