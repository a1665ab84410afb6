// SPDX-License-Identifier: GPL-2.0
/* What happens when a list or a cgroup is full: calls fail, faults spill, and nobody is killed. */
#include <fcntl.h>
#include <numaif.h>
#include <time.h>

#include "harness.h"
#include "paths.h"

#define LEN	(24 * MIB)
#define RACERS	8

FIXTURE(full) {
	uint64_t kills;
	struct outcome outcome;
};

LIBRARY_PATHS(full);

FIXTURE_SETUP(full)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(variant->path);
	self->kills = vmstat("oom_kill");
}

FIXTURE_TEARDOWN_PARENT(full)
{
	rmdir(CGROUP);
}

static int populate_hbm(char *addr, size_t len)
{
	return bind_nodes(addr, len, PMBIND_BIND, PMBIND_F_POPULATE, NULL, LIST(HBM_NODE));
}

static void fill_hbm(void)
{
	char *addr = map(256 * MIB, MADV_HUGEPAGE);

	if (madvise(addr, 256 * MIB, MADV_DONTFORK) || populate_hbm(addr, 256 * MIB) != ENOMEM)
		die("the HBM did not fill");
}

/* Whether faults fill the range, and some of them have had to leave the HBM. */
static bool spills(char *addr)
{
	fill(addr, LEN);
	return intact(addr, LEN) && bytes_on(addr, LEN, HBM_NODE) < LEN;
}

TEST_F(full, faults_take_other_memory_and_kill_nobody)
{
	char *copied = map(LEN, MADV_NOHUGEPAGE), *dropped = map(LEN, MADV_NORMAL);
	char *shared = mmap(NULL, LEN, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct memid_policy policy = policy_of(PMBIND_BIND, LIST(HBM_NODE));
	struct memid_buf *buf;
	pid_t child;

	policy.flags = MEMID_POLICY_LAZY;
	buf = memid_buf_new(&policy, PAGE);
	ASSERT_EQ(0, memid_buf_resize(buf, LEN));
	ASSERT_EQ(0, populate_hbm(copied, LEN) ?: populate_hbm(dropped, LEN));
	ASSERT_EQ(0, bind_nodes(shared, LEN, PMBIND_BIND, 0, NULL, LIST(HBM_NODE)));
	ASSERT_EQ(0, madvise(dropped, LEN, MADV_DONTNEED));
	fill_hbm();

	child = fork();
	if (!child)
		_exit(!spills(copied));
	EXPECT_EQ(0, exit_status(child));
	EXPECT_TRUE(spills(dropped));
	EXPECT_TRUE(spills(shared));
	EXPECT_TRUE(spills(memid_buf_data(buf)));
	EXPECT_EQ(self->kills, vmstat("oom_kill"));
}

TEST_F(full, the_kill_comes_only_when_it_is_asked_for)
{
	char *addr = map(256 * MIB, MADV_HUGEPAGE);
	pid_t child;

	EXPECT_EQ(EINVAL, bind_nodes(addr, PAGE, PMBIND_PREFERRED, PMBIND_F_OOM_KILL, NULL, LIST(HBM_NODE)));
	ASSERT_EQ(0, bind_nodes(addr, 256 * MIB, PMBIND_BIND, PMBIND_F_OOM_KILL, NULL, LIST(HBM_NODE)));

	write_text("<4>guest: expecting an OOM kill\n", "/dev/kmsg");
	child = fork();
	if (!child)
		_exit(!madvise(addr, 256 * MIB, MADV_POPULATE_WRITE));
	EXPECT_EQ(-SIGKILL, exit_status(child));
	write_text("<4>guest: the OOM kill is over\n", "/dev/kmsg");
}

TEST_F(full, a_policy_can_ask_for_the_kill_too)
{
	struct memid_policy policy = policy_of(PMBIND_BIND, LIST(HBM_NODE));
	char *addr = map(PAGE, MADV_NORMAL);
	struct memid_buf *buf;

	ASSERT_EQ(0, memid_bind(addr, PAGE, &policy, 0));
	EXPECT_EQ(MPOL_PREFERRED, node_policy_of(addr));

	policy.flags = MEMID_POLICY_OOM_KILL | MEMID_POLICY_LAZY;
	ASSERT_EQ(0, memid_bind(addr, PAGE, &policy, 0));
	EXPECT_EQ(MPOL_BIND, node_policy_of(addr));
	buf = memid_buf_new(&policy, PAGE);
	ASSERT_EQ(0, memid_buf_resize(buf, PAGE));
	EXPECT_EQ(MPOL_BIND, node_policy_of(memid_buf_data(buf)));
}

/* All populate @len bytes at once, and hold them until all are done. Returns how many were refused. */
static int race(size_t len, int advice, void (*when_done)(void))
{
	int results[2], refused = 0, err;
	pid_t racers[RACERS];

	if (pipe(results))
		die("pipe");
	for (size_t i = 0; i < RACERS; i++) {
		racers[i] = fork_until_stopped();
		if (racers[i])
			continue;
		err = populate_hbm(map(len, advice), len);
		if (write(results[1], &err, sizeof(err)) > 0 && !close(results[1]))
			pause();
		_exit(1);
	}
	close(results[1]);

	for (size_t i = 0; i < RACERS; i++) {
		if (read(results[0], &err, sizeof(err)) != sizeof(err) || (err && err != ENOMEM))
			die("a racer was killed, or failed");
		refused += !!err;
	}
	when_done();
	for (size_t i = 0; i < RACERS; i++)
		stop(racers[i]);
	close(results[0]);
	return refused;
}

/* The neighbour and a last block may each take a huge page's worth past the high watermark. */
static void check_reserve(void)
{
	int64_t spare = above_high_watermark(HBM_NODE);

	if (spare < -(int64_t)HUGE_PAGE)
		die("the HBM is %ld KiB below its high watermark", -spare / 1024);
}

/* As under numactl --membind, it keeps faulting on the HBM. */
static pid_t start_neighbour(void)
{
	pid_t child = fork_until_stopped();

	if (child)
		return child;
	for (;;)
		munmap(map_on(HBM_NODE, MIB, MADV_NOHUGEPAGE), MIB);
}

TEST_F(full, racing_calls_leave_the_node_its_reserve)
{
	pid_t neighbour = start_neighbour();

	for (int round = 0; round < 4; round++)
		EXPECT_GE(race(64 * MIB, MADV_HUGEPAGE, check_reserve), 5);
	stop(neighbour);
	EXPECT_EQ(self->kills, vmstat("oom_kill"));
}

#define CLAIMED (2 * HUGE_PAGE)

/* The claim of a racer that was preempted just before its faults, or -1. */
static int claim = -1;

static void resume_racer(void)
{
	int fd = claim;

	claim = -1;
	if (fd >= 0 && map_on(HBM_NODE, CLAIMED, MADV_HUGEPAGE))
		close(fd);
}

/* Stands in for the C library's, so that the racer goes on as soon as the library waits for it. */
int usleep(useconds_t us)
{
	resume_racer();
	return nanosleep(&(struct timespec){ us / 1000000, us % 1000000 * 1000L }, NULL);
}

TEST_F(full, what_a_preempted_call_has_claimed_is_left_to_it)
{
	struct flock lock = { .l_type = F_RDLCK, .l_start = 1, .l_len = PAGES(CLAIMED) };

	run_on(0);
	claim = open_or_die("/sys/devices/system/node/node1/meminfo", O_RDONLY);
	ASSERT_EQ(0, fcntl(claim, F_OFD_SETLK, &lock));
	fill_hbm();
	resume_racer();
	check_reserve();
}

/* A neighbour's faults have cut into the claim, so that less than a block of it is left. */
TEST_F(full, and_so_is_the_last_part_of_that)
{
	struct flock lock = { .l_type = F_RDLCK, .l_start = 1, .l_len = PAGES(CLAIMED) };
	char *last, *addr = map(CLAIMED, MADV_HUGEPAGE);

	run_on(0);
	last = map_on(HBM_NODE, MIB, MADV_NOHUGEPAGE);
	fill_hbm();
	munmap(last, MIB);
	claim = open_or_die("/sys/devices/system/node/node1/meminfo", O_RDONLY);
	ASSERT_EQ(0, fcntl(claim, F_OFD_SETLK, &lock));
	EXPECT_EQ(ENOMEM, populate_hbm(addr, CLAIMED));
	EXPECT_EQ(0, bytes_on(addr, CLAIMED, HBM_NODE));
}

static void expect_room_in_turns(struct __test_metadata *_metadata, enum path path, int mode, int turns)
{
	static const int advice[] = { MADV_NOHUGEPAGE, MADV_HUGEPAGE };

	for (int turn = 0; turn < turns; turn++) {
		size_t len = (turn ? 216 : 220) * MIB;
		char *addr = map(len, advice[turn / 3]);

		/* System calls alone cannot have all that was freed as pages of the other size. */
		if (path == NO_MODULE && turn % 3 == 0)
			drain_cpu_lists(HBM_NODE);

		/* Linux 6.1 does not tell where a page is that NUMA balancing has marked. */
		set_node(addr, len, BIG_NODE);
		run_on(turn % 2);
		EXPECT_EQ(0, bind_nodes(addr, len, mode, PMBIND_F_POPULATE, NULL, LIST(HBM_NODE))) {
			struct levels levels = node_levels(HBM_NODE);

			TH_LOG("turn %d left %ld KiB spare, %ld parked and a boost of %ld", turn,
			       levels.spare / 1024, levels.with_cpus / 1024, levels.boost / 1024);
		}
		EXPECT_EQ(len, bytes_on(addr, len, HBM_NODE));

		/* Fetching pages from another CPU's list must not leave as many on the lists. */
		if (path == NO_MODULE)
			EXPECT_LT(node_levels(HBM_NODE).with_cpus, (int64_t)(4 * HUGE_PAGE));
		munmap(addr, len);
	}
}

TEST_F(full, pages_that_a_cpu_has_just_freed_are_room)
{
	expect_room_in_turns(_metadata, variant->path, PMBIND_BIND, 6);
}

TEST_F(full, nor_does_a_preferred_list_spill_past_freed_pages)
{
	expect_room_in_turns(_metadata, variant->path, PMBIND_PREFERRED, 3);
}

TEST(the_module_makes_freed_base_pages_room_for_a_move_of_huge_ones)
{
	const size_t len = 256 * MIB;

	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(LIBRARY);
	for (int cpu = 0; cpu < 2; cpu++) {
		char *addr = map_on(BIG_NODE, len, MADV_HUGEPAGE);
		struct levels levels;

		run_on(cpu);
		munmap(map_on(HBM_NODE, 64 * MIB, MADV_NOHUGEPAGE), 64 * MIB);
		run_on(0);
		EXPECT_EQ(ENOMEM, bind_nodes(addr, len, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(HBM_NODE)));

		/* Less than a block stays in the node, and little on the lists. */
		levels = node_levels(HBM_NODE);
		EXPECT_LT(levels.spare + levels.with_cpus, (int64_t)(2 * HUGE_PAGE));
		check_reserve();
		munmap(addr, len);
	}
}

TEST_F(full, going_after_freed_pages_kills_nobody_at_the_memory_limit)
{
	char *freed = map_on(HBM_NODE, LEN, MADV_HUGEPAGE), *addr, limit[32];

	fill_hbm();
	enter_cgroup("memory.max", "max");
	addr = map_on(BIG_NODE, 2 * LEN, MADV_HUGEPAGE);
	run_on(1);
	munmap(freed, LEN);
	run_on(0);
	snprintf(limit, sizeof(limit), "%lu", strtoul(read_text(CGROUP "/memory.current"), NULL, 10) + MIB);
	write_text(limit, CGROUP "/memory.max");

	EXPECT_EQ(ENOMEM, bind_nodes(addr, 2 * LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(HBM_NODE)));
	EXPECT_EQ(self->kills, vmstat("oom_kill"));
}

TEST_F(full, a_populate_past_the_memory_limit_is_enomem_in_every_mode)
{
	char *addr = map(64 * MIB, MADV_NORMAL);

	enter_cgroup("memory.max", "32M");
	fill(addr, 4 * MIB);
	for (int mode = PMBIND_PREFERRED; mode <= PMBIND_INTERLEAVE; mode++) {
		EXPECT_EQ(ENOMEM, bind_nodes(addr, 64 * MIB, mode, PMBIND_F_POPULATE | PMBIND_F_MOVE,
					     &self->outcome, LIST(HBM_NODE)));
		EXPECT_NE(NULL, strstr(memid_last_error(), "memory.max"));
		EXPECT_EQ(PAGES(4 * MIB), self->outcome.placed[0]);
		EXPECT_EQ(PAGES(60 * MIB), self->outcome.report.left[PMBIND_LEFT_NO_ROOM]);
	}
	EXPECT_EQ(ENOMEM, ERRNO_OF(memid_bind(addr, 64 * MIB, NULL, PMBIND_F_POPULATE)));
	EXPECT_EQ(NULL, memid_block_alloc(NULL, 64, MIB, 0));

	/* What is resident is not counted twice. */
	EXPECT_EQ(0, populate_hbm(addr, 20 * MIB));
	EXPECT_EQ(0, populate_hbm(addr, 24 * MIB));
	EXPECT_EQ(24 * MIB, bytes_on(addr, 64 * MIB, HBM_NODE));
	EXPECT_EQ(self->kills, vmstat("oom_kill"));
}

TEST_F(full, page_cache_does_not_count_against_the_memory_limit)
{
	int fd = open_or_die(getenv("MEMORYIDS_CACHE_DEVICE"), O_RDONLY);
	static char buffer[1 << 18];

	enter_cgroup("memory.max", "48M");
	for (size_t done = 0; done < 64 * MIB; done += sizeof(buffer))
		ASSERT_EQ(sizeof(buffer), read(fd, buffer, sizeof(buffer)));
	ASSERT_GT(field(read_text(CGROUP "/memory.current"), ""), 40 * MIB);
	EXPECT_EQ(0, populate_hbm(map(LEN, MADV_NORMAL), LEN));
}

static void check_nothing(void)
{
}

TEST_F(full, racing_calls_share_the_memory_limit)
{
	enter_cgroup("memory.max", "96M");
	EXPECT_EQ(RACERS - 3, race(LEN, MADV_NOHUGEPAGE, check_nothing));
	EXPECT_EQ(self->kills, vmstat("oom_kill"));
}

TEST_HARNESS_MAIN
