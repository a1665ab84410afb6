// SPDX-License-Identifier: GPL-2.0
/* Device memory, from the ivshmem device of four-tiers. Pages are judged by their frames. */
#include <fcntl.h>
#include <pthread.h>

#include "harness.h"
#include "pool.h"

static bool is_filled(const char *addr, size_t len, char byte)
{
	return addr[0] == byte && !memcmp(addr, addr + 1, len - 1);
}

FIXTURE(pool) {
	struct frames frames;
	char *addr;
};

FIXTURE_VARIANT(pool) {
	bool coherent;
};

FIXTURE_VARIANT_ADD(pool, coherent) { true };
FIXTURE_VARIANT_ADD(pool, noncoherent) { false };

#define IN_POOL(addr, len) bytes_in(addr, len, self->frames)

/* Each test starts with LEN bytes of a pattern in the pool. */
FIXTURE_SETUP(pool)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	if (variant->coherent)
		load_driver("bandwidth=9000 latency=700");
	else if (!try_afresh("bandwidth=9000 latency=700 noncoherent=64"))
		SKIP(return, "needs CONFIG_DEVICE_PRIVATE");

	/* The frames that stand for a non-coherent pool are reserved by the core. */
	self->frames = frames_named(variant->coherent ? DRIVER "\n" : "memoryids\n");
	self->addr = map_on(BIG_NODE, LEN, MADV_NORMAL);
	ASSERT_EQ(0, bind_list(self->addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	ASSERT_EQ(LEN, IN_POOL(self->addr, LEN));
}

FIXTURE_TEARDOWN_PARENT(pool)
{
	rmdir(CGROUP);
	unload_driver();
}

TEST_F(pool, is_an_id_with_its_device_and_figures)
{
	struct memid_policy policy;

	EXPECT_STREQ("device", read_text(ID_DIR "/class", POOL));
	EXPECT_STREQ("provider", read_text(ID_DIR "/class_reason", POOL));
	EXPECT_EQ(0, shell("[ " ID_DIR "/device -ef " DRIVER_DIR "/%s ]", POOL, pci_name()));
	EXPECT_EQ(0, node_of_id(POOL));
	EXPECT_EQ(variant->coherent, number_in(POOL, "coherent"));
	EXPECT_EQ(POOL_SIZE, number_in(POOL, "size"));
	EXPECT_EQ(POOL_SIZE - LEN, number_in(POOL, "free"));
	EXPECT_EQ(9000, number_in(POOL, "write_bandwidth"));
	EXPECT_EQ(700, number_in(POOL, "read_latency"));

	ASSERT_EQ(0, memid_policy_parse(&policy, "bind:device"));
	EXPECT_EQ(POOL, policy.ids[0]);
	ASSERT_EQ(0, memid_policy_parse(&policy, "capacity"));
	EXPECT_EQ(POOL, policy.nr_ids);
}

TEST_F(pool, fills_first_and_the_rest_goes_to_the_next_id)
{
	size_t len = 96 * MIB;
	char *addr = map_on(SMALL_NODE, len, MADV_NORMAL);
	struct memid_extent extents[2];
	struct outcome outcome;

	munmap(self->addr, LEN);
	EXPECT_EQ(0, bind_list(addr, len, PMBIND_BIND, PLACE, &outcome, LIST(POOL, BIG)));
	EXPECT_EQ(64 * MIB, IN_POOL(addr, 64 * MIB));
	EXPECT_EQ(32 * MIB, bytes_on(addr + 64 * MIB, 32 * MIB, BIG_NODE));
	EXPECT_EQ(PAGES(64 * MIB), outcome.placed[0]);
	EXPECT_EQ(PAGES(32 * MIB), outcome.placed[1]);
	EXPECT_EQ(0, number_in(POOL, "free"));

	ASSERT_EQ(2, memid_where(addr, len, extents, 2));
	EXPECT_EQ(POOL, extents[0].id);
	EXPECT_EQ(64 * MIB, extents[0].len);
	EXPECT_EQ(ENOMEM, bind_list(addr, len, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	EXPECT_TRUE(intact(addr, len));

	/* Every page has now been used, and none may show what it held. */
	ASSERT_EQ(0, madvise(addr, len, MADV_DONTNEED));
	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	EXPECT_EQ(LEN, IN_POOL(addr, LEN));
	EXPECT_TRUE(all_zero(addr, LEN));
}

TEST_F(pool, the_host_finds_the_data_in_the_backing_file)
{
	int disk = open(getenv("MEMORYIDS_BAR_DEVICE") ?: "", O_RDONLY | O_DIRECT);
	char *seen = map(LEN, MADV_NOHUGEPAGE);
	uint64_t stamp = getpid();

	/* Earlier tests have left the same pattern in the file, so this one is stamped. */
	for (size_t i = 0; i < LEN / sizeof(stamp); i++)
		((uint64_t *)self->addr)[i] ^= stamp;
	load_driver(variant->coherent ? "" : "noncoherent=64");
	ASSERT_EQ(0, bind_list(self->addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));

	/* A new pool gives its pages in order. */
	ASSERT_EQ(LEN, pread(disk, seen, LEN, 0));
	for (size_t i = 0; i < LEN / sizeof(stamp); i++)
		((uint64_t *)seen)[i] ^= stamp;
	EXPECT_TRUE(intact(seen, LEN));
}

TEST_F(pool, a_touch_moves_a_page_only_if_it_is_not_coherent)
{
	self->addr[PAGE]++;
	self->addr[PAGE]--;
	EXPECT_EQ(variant->coherent ? LEN : LEN - PAGE, IN_POOL(self->addr, LEN));
	EXPECT_TRUE(intact(self->addr, LEN));
	EXPECT_EQ(variant->coherent ? LEN : 0, IN_POOL(self->addr, LEN));
	EXPECT_EQ(variant->coherent ? POOL_SIZE - LEN : POOL_SIZE, number_in(POOL, "free"));
}

struct link {
	struct link *next;
	size_t value;
};

TEST_F(pool, a_list_built_by_malloc_can_be_walked)
{
	const size_t count = 100000;
	char *low = (char *)-1, *high = NULL;
	struct link *head = NULL, *link;
	size_t len, sum = 0;

	for (size_t i = 1; i <= count; i++) {
		link = malloc(sizeof(*link));
		*link = (struct link){ head, i };
		head = link;
		low = (char *)link < low ? (char *)link : low;
		high = (char *)link > high ? (char *)link : high;
	}
	low -= (uintptr_t)low % PAGE;
	len = (high - low) / PAGE * PAGE;

	EXPECT_EQ(0, bind_list(low, len, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(POOL)));
	/* This process's own calls of malloc() touch a few. */
	EXPECT_GE(IN_POOL(low, len), variant->coherent ? len : len - 16 * PAGE);

	for (; head; head = link) {
		sum += head->value;
		link = head->next;
		free(head);
	}
	EXPECT_EQ(count * (count + 1) / 2, sum);
}

TEST_F(pool, pages_move_back_out)
{
	EXPECT_EQ(0, bind_list(self->addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(HBM)));
	EXPECT_EQ(LEN, bytes_on(self->addr, LEN, HBM_NODE));
	EXPECT_EQ(POOL_SIZE, number_in(POOL, "free"));
	EXPECT_TRUE(intact(self->addr, LEN));
}

TEST_F(pool, an_unreadable_range_still_shows_where_it_is)
{
	struct memid_extent extent;

	ASSERT_EQ(0, mprotect(self->addr, LEN, PROT_NONE));
	EXPECT_EQ(1, memid_where(self->addr, LEN, &extent, 1));
	EXPECT_EQ(POOL, extent.id);
	ASSERT_EQ(0, mprotect(self->addr, LEN, PROT_READ));
	EXPECT_TRUE(intact(self->addr, LEN));
}

TEST_F(pool, fork_gives_each_process_its_own_data)
{
	pid_t child = fork();

	if (!child) {
		bool inherited = intact(self->addr, LEN);

		memset(self->addr, 7, LEN);
		_exit(!inherited || !is_filled(self->addr, LEN, 7));
	}
	EXPECT_EQ(0, exit_status(child));
	EXPECT_EQ(variant->coherent ? LEN : 0, IN_POOL(self->addr, LEN));
	EXPECT_TRUE(intact(self->addr, LEN));
}

TEST_F(pool, mremap_takes_the_pages_along)
{
	char *to = map(2 * LEN, MADV_NORMAL) + PAGE;

	ASSERT_EQ(to, mremap(self->addr, LEN, LEN, MREMAP_MAYMOVE | MREMAP_FIXED, to));
	EXPECT_EQ(LEN, IN_POOL(to, LEN));
	EXPECT_TRUE(intact(to, LEN));
}

TEST_F(pool, exit_returns_the_pages)
{
	pid_t child = fork();

	if (!child) {
		char *addr = map(LEN, MADV_NORMAL);

		_exit(bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)) ||
		      IN_POOL(addr, LEN) != LEN);
	}
	EXPECT_EQ(0, exit_status(child));
	EXPECT_EQ(POOL_SIZE - LEN, number_in(POOL, "free"));
	EXPECT_TRUE(intact(self->addr, LEN));
}

static int64_t charged_mib(void)
{
	return (int64_t)((field(read_text(CGROUP "/memory.current"), "") + MIB / 2) / MIB);
}

TEST_F(pool, pages_are_charged_to_the_cgroup)
{
	char *populated = map(16 * MIB, MADV_NORMAL), *moved;
	int64_t before;

	enter_cgroup("memory.max", "max");
	before = charged_mib();
	moved = map_on(BIG_NODE, 16 * MIB, MADV_NOHUGEPAGE);
	ASSERT_EQ(0, bind_list(moved, 16 * MIB, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	ASSERT_EQ(0, bind_list(populated, 16 * MIB, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	EXPECT_LE(labs(charged_mib() - before - 32), 2);

	munmap(moved, 16 * MIB);
	munmap(populated, 16 * MIB);
	EXPECT_LE(labs(charged_mib() - before), 2);
}

TEST_F(pool, the_cpuset_must_allow_its_node)
{
	char *addr = map(LEN, MADV_NORMAL);

	enter_cgroup("cpuset.mems", "2");
	EXPECT_EQ(EINVAL, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	EXPECT_NE(NULL, strstr(memid_last_error(), "cpuset"));
	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL, BIG)));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, BIG_NODE));
}

TEST_F(pool, a_quota_holds_for_each_user_over_all_processes)
{
	char *addr = map(2 * LEN, MADV_NORMAL);
	struct outcome outcome;
	pid_t child;

	EXPECT_EQ(POOL_SIZE, number_in(POOL, "quota"));
	EXPECT_FALSE(exists(ID_DIR "/quota", HBM));
	ASSERT_EQ(0, try_write("6291456", ID_DIR "/quota", POOL));

	child = fork();
	if (!child)
		_exit(bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	EXPECT_EQ(ENOMEM, exit_status(child));

	EXPECT_EQ(ENOMEM, bind_list(addr, LEN, PMBIND_BIND, PLACE, &outcome, LIST(POOL)));
	EXPECT_NE(NULL, strstr(memid_last_error(), "quota"));
	EXPECT_EQ(2 * MIB, IN_POOL(addr, LEN));
	EXPECT_EQ(PAGES(2 * MIB), outcome.report.left[PMBIND_LEFT_QUOTA]);
	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL, HBM)));
	EXPECT_EQ(2 * MIB, bytes_on(addr, LEN, HBM_NODE));

	/* Only the real user changes, so pagemap can still be read. */
	ASSERT_EQ(0, setreuid(NOBODY, 0));
	EXPECT_EQ(0, bind_list(addr + LEN, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	EXPECT_EQ(LEN, IN_POOL(addr + LEN, LEN));
}

TEST_F(pool, comes_free_of_pages_that_were_locked_and_unmapped_on_another_cpu)
{
	run_on(1);
	ASSERT_EQ(0, munmap(self->addr + 8 * PAGE, LEN - 8 * PAGE));
	ASSERT_EQ(0, mlock2(self->addr, 8 * PAGE, MLOCK_ONFAULT));
	ASSERT_EQ(0, munmap(self->addr, 8 * PAGE));

	run_on(0);
	write_text(pci_name(), DRIVER_DIR "/unbind");
	EXPECT_FALSE(exists(ID_DIR, POOL));
}

TEST_F(pool, later_faults_land_on_the_listed_nodes)
{
	char *addr = map(LEN, MADV_NORMAL);

	EXPECT_EQ(EOPNOTSUPP, bind_list(addr, LEN, PMBIND_BIND, 0, NULL, LIST(POOL, SMALL)));
	EXPECT_NE(NULL, strstr(memid_last_error(), "id 5 is on a device"));
	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_PREFERRED, 0, NULL, LIST(POOL, SMALL)));
	fill(addr, LEN);
	EXPECT_EQ(LEN, bytes_on(addr, LEN, SMALL_NODE));
}

TEST_F(pool, locked_pages_pass_it_over)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);
	uint64_t locked = vmstat("nr_mlock");
	struct outcome outcome;

	ASSERT_EQ(0, mlock(addr, LEN));
	EXPECT_EQ(EIO, bind_list(addr, LEN, PMBIND_BIND, PLACE, &outcome, LIST(POOL)));
	EXPECT_EQ(PAGES(LEN), outcome.report.left[PMBIND_LEFT_LOCKED]);
	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL, HBM)));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, HBM_NODE));
	munmap(addr, LEN);

	/* The count waits on per-CPU batches, which compaction drains. */
	write_text("1", "/proc/sys/vm/compact_memory");
	EXPECT_EQ(locked, vmstat("nr_mlock"));
}

/* Turns swap on, and returns a mapping that is mostly there. */
static char *map_swapped(size_t len)
{
	char *addr = map_on(BIG_NODE, len, MADV_NOHUGEPAGE);

	set_swap(true);
	if (madvise(addr, len, MADV_PAGEOUT) || bytes_swapped(addr, len) <= len * 3 / 4)
		die("cannot swap the pages out");
	while (vmstat("nr_writeback"))
		usleep(10000);
	return addr;
}

TEST_F(pool, takes_pages_that_were_swapped_out)
{
	char *addr = map_swapped(MIB);
	struct outcome outcome;

	/* On 6.1 a page stays in the swap cache if another CPU still has it in a batch. */
	EXPECT_EQ(0, bind_list(addr, MIB, PMBIND_BIND, PLACE & ~PMBIND_F_STRICT, &outcome, LIST(POOL)));
	EXPECT_GT(IN_POOL(addr, MIB), MIB * 3 / 4);
	EXPECT_EQ(MIB - IN_POOL(addr, MIB), outcome.report.left[PMBIND_LEFT_SWAP_CACHE] * PAGE);
	EXPECT_TRUE(intact(addr, MIB));
	set_swap(false);
}

TEST_F(pool, takes_pages_that_are_also_in_swap_or_says_why_not)
{
	char *addr = map_swapped(MIB);
	struct outcome outcome;

	/* A page that is only read back stays in the swap cache. */
	EXPECT_TRUE(intact(addr, MIB));
	EXPECT_GT(vmstat("nr_swapcached"), PAGES(MIB) / 2);

	EXPECT_EQ(0, bind_list(addr, MIB, PMBIND_BIND, PMBIND_F_MOVE, &outcome, LIST(POOL)));
	EXPECT_EQ(MIB - IN_POOL(addr, MIB), outcome.report.left[PMBIND_LEFT_SWAP_CACHE] * PAGE);
	EXPECT_TRUE(intact(addr, MIB));
	set_swap(false);
}

TEST_F(pool, unbinding_the_driver_empties_it_and_loses_nothing)
{
	pid_t sharer = start_sharer();
	int socket = listen_to_uevents();

	/* The first half is now the other process's alone. */
	ASSERT_EQ(0, madvise(self->addr, LEN / 2, MADV_DONTNEED));
	fill(self->addr, LEN / 2);

	write_text(pci_name(), DRIVER_DIR "/unbind");
	EXPECT_STREQ("remove memoryid5", uevents(socket, "memoryids"));
	EXPECT_EQ(0, IN_POOL(self->addr, LEN));
	EXPECT_TRUE(intact(self->addr, LEN));
	stop(sharer);

	EXPECT_EQ(ENODEV, bind_list(self->addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL)));
	EXPECT_EQ(0, bind_list(self->addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL, HBM)));
	EXPECT_EQ(LEN, bytes_on(self->addr, LEN, HBM_NODE));

	write_text(pci_name(), DRIVER_DIR "/bind");
	EXPECT_STREQ("add memoryid5", uevents(socket, "memoryids"));
	EXPECT_EQ(0, bind_list(self->addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(POOL, HBM)));
	EXPECT_EQ(LEN, IN_POOL(self->addr, LEN));
	EXPECT_TRUE(intact(self->addr, LEN));
}

struct churn {
	char *addr;
	volatile bool stop;
	uint64_t rounds;
};

/* Counts in the first word of every page, and asks for the pool after each round. */
static void *churn(void *argument)
{
	struct churn *state = argument;

	for (; !state->stop; state->rounds++) {
		for (size_t offset = 0; offset < MIB; offset += PAGE)
			++*(volatile uint64_t *)(state->addr + offset);
		bind_list(state->addr, MIB, PMBIND_BIND, PMBIND_F_MOVE, NULL,
			  LIST(state->rounds % 4 ? POOL : HBM, BIG));
	}
	return NULL;
}

TEST_F(pool, no_write_is_lost_while_the_driver_comes_and_goes)
{
	struct churn state = { .addr = map(MIB, MADV_NORMAL) };
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, churn, &state));
	for (int i = 0; i < 5; i++) {
		while (!IN_POOL(state.addr, MIB))
			continue;
		write_text(pci_name(), DRIVER_DIR "/unbind");
		write_text(pci_name(), DRIVER_DIR "/bind");
	}
	state.stop = true;
	pthread_join(thread, NULL);

	for (size_t offset = 0; offset < MIB; offset += PAGE)
		ASSERT_EQ(state.rounds, *(uint64_t *)(state.addr + offset));
}

TEST_HARNESS_MAIN
