// SPDX-License-Identifier: GPL-2.0
/* Where memid_move() puts the pages of another process or of a cgroup. */
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <numaif.h>
#include <sched.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "driver.h"
#include "harness.h"
#include "outside.h"

#define LEN		(8 * MIB)
#define LIMITED(bytes)	(&(struct memid_move_options){ .flags = MEMID_MOVE_LIMIT, .limit = (bytes) })
#define HUGETLB_POOL	"/sys/devices/system/node/node%d/hugepages/hugepages-2048kB/nr_hugepages"

/* What a move may leave of a node's room: three blocks, and the pages that per-CPU lists keep. */
#define SLACK		((int64_t)(3 * STRIPE + 512 * PAGE))

/* More than a subject has besides its mapping. */
#define REST		(2 * MIB)

FIXTURE(outside) {
	struct memid_move_report report;
};

LIBRARY_PATHS(outside);

FIXTURE_SETUP(outside)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(variant->path);
	make_cgroup();
}

FIXTURE_TEARDOWN_PARENT(outside)
{
	remove_cgroup();
	write_text("0", "/proc/sys/vm/nr_hugepages");
}

static bool is_all_huge(struct subject *self)
{
	return bytes_flagged(self->addr, self->len, KPF_THP) == self->len;
}

/* Replaces the subject's mapping with one of @flags, which it fills unless that is of a file. */
static bool remap(struct subject *self, int flags, int fd)
{
	if (mmap(self->addr, self->len, fd < 0 ? PROT_READ | PROT_WRITE : PROT_READ, flags | MAP_FIXED, fd, 0) != self->addr)
		return false;
	set_node(self->addr, self->len, BIG_NODE);
	if (fd < 0)
		fill(self->addr, self->len);
	return !madvise(self->addr, self->len, MADV_POPULATE_READ);
}

static bool use_shared_memory(struct subject *self)
{
	return remap(self, MAP_SHARED | MAP_ANONYMOUS, -1);
}

static bool use_hugetlb(struct subject *self)
{
	return remap(self, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1);
}

static bool use_file(struct subject *self)
{
	return remap(self, MAP_SHARED, open_or_die(getenv("MEMORYIDS_CACHE_DEVICE") ?: "", O_RDONLY));
}

static bool use_big_file(struct subject *self)
{
	munmap(self->addr, self->len);
	self->len = 300 * MIB;
	self->addr = map(self->len, MADV_NORMAL);
	return use_file(self);
}

static bool is_all_present(struct subject *self)
{
	return bytes_present(self->addr, self->len) == self->len;
}

TEST_F(outside, moves_base_pages_huge_pages_shared_memory_and_a_file)
{
	struct subject all[] = {
		start_subject(BIG_NODE, LEN, MADV_NOHUGEPAGE), start_subject(BIG_NODE, LEN, MADV_HUGEPAGE),
		start_subject(BIG_NODE, LEN, MADV_NORMAL), start_subject(BIG_NODE, LEN, MADV_NORMAL),
	};

	ASSERT_EQ(HUGE_PAGE <= LEN, tell(&all[1], is_all_huge));
	ASSERT_TRUE(tell(&all[2], use_shared_memory));
	ASSERT_TRUE(tell(&all[3], use_file));
	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		EXPECT_EQ(0, bytes_of(&all[i], HBM_NODE));
		EXPECT_EQ(0, move_pid(all[i].pid, "bind:hbm", NULL, &self->report));
		EXPECT_EQ(LEN, bytes_of(&all[i], HBM_NODE));
		EXPECT_GE(self->report.moved, LEN);
		EXPECT_LT(self->report.moved, LEN + REST);
		EXPECT_TRUE(i == 3 || tell(&all[i], is_intact));
	}
	EXPECT_EQ(HUGE_PAGE <= LEN, tell(&all[1], is_all_huge));
}

TEST_F(outside, follows_a_ranking)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NOHUGEPAGE);

	EXPECT_EQ(0, move_pid(subject.pid, "bandwidth", NULL, NULL));
	EXPECT_EQ(LEN, bytes_of(&subject, HBM_NODE));
	EXPECT_EQ(0, move_pid(subject.pid, "latency", NULL, NULL));
	EXPECT_EQ(LEN, bytes_of(&subject, SHARED_NODE));
}

TEST_F(outside, moves_hugetlb_pages_as_far_as_the_pool_goes)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NORMAL);

	ASSERT_EQ(0, try_write("4", HUGETLB_POOL, BIG_NODE));
	ASSERT_EQ(0, try_write("3", HUGETLB_POOL, HBM_NODE));
	ASSERT_TRUE(tell(&subject, use_hugetlb));
	EXPECT_EQ(0, move_pid(subject.pid, "hbm", NULL, &self->report));
	EXPECT_EQ(3 * STRIPE, bytes_of(&subject, HBM_NODE));
	EXPECT_EQ(STRIPE, self->report.left[PMBIND_LEFT_NO_ROOM]);
	EXPECT_TRUE(tell(&subject, is_intact));
}

/* The first block keeps its huge page at both ends, and has a page of its own in between. */
static bool replace_a_page_of_a_huge_one(struct subject *self)
{
	madvise(self->addr + STRIPE / 2, PAGE, MADV_DONTNEED);
	fill(self->addr, self->len);
	return true;
}

TEST_F(outside, moves_all_of_a_block_that_has_pages_of_both_sizes)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_HUGEPAGE);

	ASSERT_TRUE(tell(&subject, replace_a_page_of_a_huge_one));
	EXPECT_EQ(0, move_pid(subject.pid, "hbm", NULL, NULL));
	EXPECT_EQ(LEN, bytes_of(&subject, HBM_NODE));
}

/* System calls alone cannot have all that earlier tests have freed as pages of another size. */
static int64_t room_on_hbm(enum path path)
{
	if (path == NO_MODULE)
		drain_cpu_lists(HBM_NODE);
	return above_high_watermark(HBM_NODE);
}

static bool lies_on_hbm_and_then_small(struct subject *self)
{
	return lies_in_order(self->addr, self->len, LIST(HBM_NODE, SMALL_NODE));
}

TEST_F(outside, a_full_id_spills_to_the_next_and_a_full_bind_list_is_enomem)
{
	struct subject subject = start_subject(BIG_NODE, 264 * MIB, MADV_NORMAL);
	int64_t room = room_on_hbm(variant->path);
	size_t on_hbm;

	EXPECT_EQ(ENOMEM, move_pid(subject.pid, "bind:hbm", NULL, &self->report));
	on_hbm = bytes_of(&subject, HBM_NODE);
	EXPECT_GT((int64_t)on_hbm, room - SLACK);
	EXPECT_GE(above_high_watermark(HBM_NODE), 0);
	EXPECT_GE(self->report.left[PMBIND_LEFT_NO_ROOM], subject.len - on_hbm);

	EXPECT_EQ(0, move_pid(subject.pid, "bind:hbm,ddr@3", NULL, &self->report));
	EXPECT_EQ(0, self->report.left[PMBIND_LEFT_NO_ROOM]);
	EXPECT_TRUE(tell(&subject, lies_on_hbm_and_then_small));
	EXPECT_TRUE(tell(&subject, is_intact));
}

TEST_F(outside, a_file_that_is_larger_than_the_id_does_not_push_itself_out)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NORMAL);
	int64_t room = room_on_hbm(variant->path);

	ASSERT_TRUE(tell(&subject, use_big_file));
	EXPECT_EQ(0, move_pid(subject.pid, "hbm,ddr@2", NULL, &self->report));
	EXPECT_GT((int64_t)bytes_of(&subject, HBM_NODE), room - SLACK);
	EXPECT_TRUE(tell(&subject, is_all_present));
}

TEST_F(outside, an_interleave_takes_stripes_in_turn_and_then_rests)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NORMAL);

	EXPECT_EQ(0, move_pid(subject.pid, "interleave:hbm*3,ddr@3", NULL, NULL));
	EXPECT_EQ(LEN / 4 * 3, bytes_of(&subject, HBM_NODE));
	EXPECT_EQ(LEN / 4, bytes_of(&subject, SMALL_NODE));
	EXPECT_EQ(0, move_pid(subject.pid, "interleave:hbm*3,ddr@3", NULL, &self->report));
	EXPECT_LT(self->report.moved, MIB / 4);
}

static bool fault_anew_in_turn(struct subject *self)
{
	unsigned long nodes = 1UL << HBM_NODE | 1UL << SMALL_NODE;

	if (madvise(self->addr, self->len, MADV_DONTNEED) || mbind(self->addr, self->len, MPOL_INTERLEAVE, &nodes, MASK_BITS, 0))
		return false;
	fill(self->addr, self->len);
	return true;
}

static bool is_three_to_one(const struct subject *subject)
{
	return bytes_of(subject, HBM_NODE) == LEN / 4 * 3 && bytes_of(subject, SMALL_NODE) == LEN / 4;
}

TEST_F(outside, a_keeper_gives_later_faults_their_weights)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NOHUGEPAGE);
	pid_t keeper = fork_until_stopped();

	if (!keeper)
		_exit(move_pid(subject.pid, "interleave:hbm*3,ddr@3", &(struct memid_move_options){ .flags = MEMID_MOVE_KEEP }, NULL));
	ASSERT_TRUE(within(30, is_three_to_one(&subject)));
	ASSERT_TRUE(tell(&subject, fault_anew_in_turn));
	EXPECT_TRUE(within(30, is_three_to_one(&subject)));
	stop(keeper);
}

TEST_F(outside, a_dry_run_tells_what_would_move_and_moves_nothing)
{
	struct memid_move_options options = { .flags = MEMID_MOVE_DRY_RUN | MEMID_MOVE_LIMIT, .limit = LEN / 2 + MIB };
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NORMAL);

	EXPECT_EQ(0, move_pid(subject.pid, "hbm", &options, &self->report));
	EXPECT_GE(self->report.moved, LEN / 2);
	EXPECT_LE(self->report.moved, options.limit);
	EXPECT_EQ(LEN, bytes_of(&subject, BIG_NODE));
}

static bool spread_over_64_gib(struct subject *self)
{
	size_t len = 64UL << 30;
	char *addr = mmap(NULL, len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (addr == MAP_FAILED || mprotect(addr, len, PROT_READ | PROT_WRITE))
		return false;
	set_node(addr, len, BIG_NODE);
	*addr = 1;
	self->addr = addr + (3UL << 30) + PAGE;
	fill(self->addr, self->len);
	return true;
}

TEST_F(outside, finds_the_pages_of_a_sparse_mapping)
{
	struct subject subject = start_subject(BIG_NODE, MIB, MADV_NORMAL);

	ASSERT_TRUE(tell(&subject, spread_over_64_gib));
	EXPECT_EQ(0, move_pid(subject.pid, "hbm", NULL, NULL));
	EXPECT_EQ(MIB, bytes_of(&subject, HBM_NODE));
}

static bool pin_second_block(struct subject *self)
{
	pin(self->addr + STRIPE, PAGE);
	return true;
}

TEST_F(outside, a_pinned_page_is_left_as_busy_and_holds_up_no_other)
{
	for (int huge = 0; huge <= (HUGE_PAGE <= LEN); huge++) {
		struct subject subject = start_subject(BIG_NODE, LEN, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
		size_t pinned = huge ? HUGE_PAGE : PAGE;

		ASSERT_TRUE(tell(&subject, pin_second_block));
		EXPECT_EQ(0, move_pid(subject.pid, "hbm", NULL, &self->report));
		EXPECT_EQ(LEN - pinned, bytes_of(&subject, HBM_NODE));
		EXPECT_EQ(pinned, self->report.left[PMBIND_LEFT_BUSY]);
	}
}

TEST_F(outside, pages_that_an_outsider_maps_are_left_and_those_of_the_group_move)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NORMAL);

	ASSERT_TRUE(tell(&subject, fork_a_sharer));
	EXPECT_EQ(0, move_pid(subject.pid, "hbm", NULL, &self->report));
	EXPECT_EQ(LEN, bytes_of(&subject, BIG_NODE));
	EXPECT_GE(self->report.left[PMBIND_LEFT_SHARED], LEN);

	EXPECT_EQ(0, move_cgroup("hbm", NULL, &self->report));
	EXPECT_EQ(LEN, bytes_of(&subject, HBM_NODE));
	EXPECT_EQ(2, self->report.after.processes);
	EXPECT_LT(self->report.after.resident, LEN + LEN / 2 + REST);
	EXPECT_TRUE(tell(&subject, is_intact));
}

/* Of the three processes that share the mapping afterwards, the last has only one page of it. */
static bool fork_two_sharers(struct subject *self)
{
	return start_sharer() > 0 && !madvise(self->addr, MIB, MADV_DONTFORK) &&
	       !madvise(self->addr + MIB + PAGE, self->len - MIB - PAGE, MADV_DONTFORK) &&
	       !shell("echo %d >/sys/fs/cgroup/cgroup.procs", start_sharer());
}

TEST_F(outside, a_page_that_an_outsider_maps_holds_back_only_its_own_folio)
{
	for (int huge = 0; huge <= (HUGE_PAGE <= LEN); huge++) {
		struct subject subject = start_subject(BIG_NODE, LEN, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);

		ASSERT_TRUE(tell(&subject, fork_two_sharers));
		EXPECT_EQ(0, move_cgroup("hbm", NULL, NULL));
		EXPECT_EQ(huge ? HUGE_PAGE : PAGE, bytes_of(&subject, BIG_NODE));
	}
}

/* The anonymous memory of the cgroup on the HBM, as the memory controller has it. */
static size_t charged_on_hbm(void)
{
	try_write("1", "/proc/sys/vm/stat_refresh");
	return field(read_text(CGROUP "/memory.numa_stat"), " N1=");
}

static size_t sum_of(const struct subject *all, size_t count, int node)
{
	size_t bytes = 0;

	for (size_t i = 0; i < count; i++)
		bytes += bytes_of(&all[i], node);
	return bytes;
}

TEST_F(outside, the_limit_is_for_all_processes_together)
{
	size_t limit = LEN + LEN / 2 + MIB;
	struct subject all[4];

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		all[i] = start_subject(HBM_NODE, LEN, i % 2 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	ASSERT_EQ(0, mkdir(CGROUP "/inner", 0755));
	ASSERT_EQ(0, shell("echo %d >" CGROUP "/inner/cgroup.procs", all[3].pid));

	EXPECT_EQ(0, move_cgroup("bind:hbm,ddr@3", LIMITED(limit), &self->report));
	EXPECT_EQ(LEN + LEN / 2, sum_of(all, 4, HBM_NODE));
	EXPECT_EQ(2 * LEN + LEN / 2, sum_of(all, 4, SMALL_NODE));
	EXPECT_TRUE(within(10, charged_on_hbm() <= limit));

	EXPECT_EQ(0, move_cgroup("bind:hbm,ddr@3", LIMITED(limit + LEN), &self->report));
	/* The subjects' other pages count too, and those of 64 KiB take more than the odd MiB. */
	EXPECT_EQ(2 * LEN + LEN / 2 - (PAGE == 64 << 10 ? STRIPE : 0), sum_of(all, 4, HBM_NODE));

	/* A preferred list goes on to other memory. */
	EXPECT_EQ(0, move_cgroup("hbm", LIMITED(MIB), &self->report));
	EXPECT_EQ(0, sum_of(all, 4, HBM_NODE));
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		EXPECT_TRUE(tell(&all[i], is_intact));
}

TEST_F(outside, a_limit_that_cannot_be_held_is_a_failure)
{
	struct subject subject = start_subject(HBM_NODE, LEN, MADV_NORMAL);

	EXPECT_EQ(EINVAL, move_pid(subject.pid, "bind:hbm", LIMITED(MIB), NULL));
	ASSERT_TRUE(tell(&subject, fork_a_sharer));
	EXPECT_EQ(EDQUOT, move_pid(subject.pid, "hbm,ddr@2", LIMITED(MIB), &self->report));
	EXPECT_GE(self->report.over_limit, LEN - MIB);
}

TEST_F(outside, the_limit_is_not_put_on_another_class_where_the_first_is_missing)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NORMAL);

	EXPECT_EQ(0, move_pid(subject.pid, "cxl,ddr@3,hbm", LIMITED(MIB), NULL));
	EXPECT_EQ(LEN, bytes_of(&subject, SMALL_NODE));
}

TEST_F(outside, the_cpuset_and_the_memory_limit_of_the_target_hold)
{
	struct subject subject;

	write_text("0,2-3", CGROUP "/cpuset.mems");
	subject = start_subject(BIG_NODE, 4 * LEN, MADV_NORMAL);
	ASSERT_EQ(0, shell("echo $(($(cat " CGROUP "/memory.current) + 524288)) >" CGROUP "/memory.max"));

	EXPECT_EQ(ENODEV, move_pid(subject.pid, "bind:hbm", NULL, NULL));
	EXPECT_EQ(EINVAL, move_pid(subject.pid, "hbm@1", NULL, NULL));
	EXPECT_EQ(0, move_pid(subject.pid, "hbm@1,hbm,ddr@3", NULL, NULL));
	EXPECT_EQ(4 * LEN, bytes_of(&subject, SMALL_NODE));
	EXPECT_TRUE(tell(&subject, is_intact));
	EXPECT_EQ(0, field(read_text(CGROUP "/memory.events"), "\noom_kill "));
}

TEST_F(outside, a_process_that_cannot_use_the_list_holds_up_no_other)
{
	struct subject confined = start_subject(BIG_NODE, LEN, MADV_NORMAL), other = start_subject(BIG_NODE, LEN, MADV_NORMAL);

	/* A cgroup that hands cpusets down is threaded from then on, if it has processes itself. */
	ASSERT_EQ(0, mkdir(CGROUP "/inner", 0755));
	write_text("threaded", CGROUP "/inner/cgroup.type");
	write_text("+cpuset", CGROUP "/cgroup.subtree_control");
	write_text("0,2", CGROUP "/inner/cpuset.mems");
	ASSERT_EQ(0, shell("echo %d >" CGROUP "/inner/cgroup.threads", confined.pid));
	EXPECT_EQ(EINVAL, move_cgroup("bind:hbm", NULL, NULL));
	EXPECT_EQ(0, bytes_of(&confined, HBM_NODE));
	EXPECT_EQ(LEN, bytes_of(&other, HBM_NODE));
}

static int wait_for_ever(void *unused)
{
	return pause();
}

static bool lend_memory_to_a_child(struct subject *self)
{
	return clone(wait_for_ever, map(MIB, MADV_NORMAL) + MIB, CLONE_VM | SIGCHLD, NULL) > 0;
}

TEST_F(outside, an_address_space_that_two_processes_share_counts_once)
{
	struct subject subject = start_subject(HBM_NODE, LEN, MADV_NORMAL);

	if (ERRNO_OF(syscall(SYS_kcmp, 0, 0, 0, 0, 0)) == ENOSYS)
		SKIP(return, "needs CONFIG_KCMP");
	ASSERT_TRUE(tell(&subject, lend_memory_to_a_child));
	EXPECT_EQ(0, move_cgroup("hbm,ddr@3", LIMITED(LEN + REST), NULL));
	EXPECT_EQ(LEN, bytes_of(&subject, HBM_NODE));
}

static pid_t start_keeper(const char *policy, const char *target, const char *limit)
{
	pid_t keeper = fork_until_stopped();

	if (!keeper) {
		dup2(open_or_die("/dev/null", O_WRONLY), STDOUT_FILENO);
		execlp("memid-move", "memid-move", "--keep", policy, target, limit, NULL);
		die("cannot run memid-move");
	}
	return keeper;
}

static bool map_anew(struct subject *self)
{
	self->addr = map_on(BIG_NODE, self->len, MADV_NORMAL);
	return true;
}

TEST_F(outside, keep_follows_new_pages_and_processes_holds_the_limit_and_ends_with_the_group)
{
	struct subject first = start_subject(BIG_NODE, LEN, MADV_NORMAL), second, third;
	pid_t keeper = start_keeper("hbm,ddr@3", "--cgroup=memoryids-test", "--limit=25M");

	EXPECT_TRUE(within(60, bytes_of(&first, HBM_NODE) == LEN));
	ASSERT_TRUE(tell(&first, map_anew));
	EXPECT_TRUE(within(60, bytes_of(&first, HBM_NODE) == LEN));
	second = start_subject(BIG_NODE, LEN, MADV_NORMAL);
	EXPECT_TRUE(within(60, bytes_of(&second, HBM_NODE) == LEN));
	third = start_subject(HBM_NODE, LEN, MADV_NORMAL);
	EXPECT_TRUE(within(60, bytes_of(&third, SMALL_NODE) == LEN));

	stop(first.pid);
	EXPECT_TRUE(within(60, bytes_of(&third, HBM_NODE) == LEN));
	stop(second.pid);
	stop(third.pid);
	EXPECT_EQ(0, exit_status(keeper));
}

TEST_F(outside, keep_promotes_when_room_appears_and_ends_with_the_process)
{
	struct subject subject = start_subject(BIG_NODE, 4 * LEN, MADV_NORMAL);
	char *neighbour, target[32];
	pid_t keeper;
	size_t len;

	/* The neighbour's faults cannot have the pages on another CPU's list, and would call the OOM killer. */
	drain_cpu_lists(HBM_NODE);
	len = (size_t)above_high_watermark(HBM_NODE) / STRIPE * STRIPE - 2 * LEN;
	neighbour = map_on(HBM_NODE, len, MADV_NORMAL);
	ASSERT_EQ(0, madvise(neighbour, len, MADV_DONTFORK));
	snprintf(target, sizeof(target), "--pid=%d", subject.pid);
	keeper = start_keeper("hbm,ddr@3", target, NULL);
	EXPECT_TRUE(within(60, bytes_of(&subject, HBM_NODE) + bytes_of(&subject, SMALL_NODE) == 4 * LEN));
	EXPECT_GE(bytes_of(&subject, SMALL_NODE), LEN);

	munmap(neighbour, len);
	EXPECT_TRUE(within(40, bytes_of(&subject, HBM_NODE) == 4 * LEN));
	stop(subject.pid);
	EXPECT_EQ(0, exit_status(keeper));
}

FIXTURE(any_id) {
	struct memid_move_report report;
};

FIXTURE_SETUP(any_id)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(LIBRARY);
	if (!try_driver(""))
		die("cannot load the driver");
}

FIXTURE_TEARDOWN_PARENT(any_id)
{
	unload_driver();
}

static bool is_in_pmem(struct subject *self)
{
	return bytes_in(self->addr, self->len, frames_named("System RAM (kmem)")) == self->len;
}

static bool is_in_pool(struct subject *self)
{
	return bytes_in(self->addr, self->len, frames_named(DRIVER "\n")) == self->len;
}

TEST_F(any_id, pages_go_to_a_part_of_a_node_to_a_device_and_back)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NORMAL);

	EXPECT_EQ(0, move_pid(subject.pid, "bind:pmem", NULL, NULL));
	EXPECT_TRUE(tell(&subject, is_in_pmem));
	EXPECT_EQ(0, move_pid(subject.pid, "bind:device", NULL, NULL));
	EXPECT_TRUE(tell(&subject, is_in_pool));
	EXPECT_EQ(0, move_pid(subject.pid, "bind:hbm", NULL, NULL));
	EXPECT_EQ(LEN, bytes_of(&subject, HBM_NODE));
	EXPECT_TRUE(tell(&subject, is_intact));
}

TEST_F(any_id, a_full_device_spills_to_the_next_id)
{
	struct subject subject = start_subject(BIG_NODE, 80 * MIB, MADV_NORMAL);
	struct frames pool = frames_named(DRIVER "\n");
	size_t room = (pool.end - pool.start) * PAGE;

	EXPECT_EQ(0, move_pid(subject.pid, "bind:device,hbm", NULL, NULL));
	EXPECT_EQ(0, bytes_of(&subject, BIG_NODE));
	EXPECT_GE(bytes_of(&subject, HBM_NODE), subject.len - room);
	EXPECT_LT(bytes_of(&subject, HBM_NODE), subject.len - room + REST);
	EXPECT_TRUE(tell(&subject, is_intact));
	stop(subject.pid);
}

static bool lock(struct subject *self)
{
	return !mlock(self->addr, self->len);
}

TEST_F(any_id, pages_that_a_device_turns_down_go_to_the_next_id)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NORMAL);

	ASSERT_TRUE(tell(&subject, lock));
	EXPECT_EQ(0, move_pid(subject.pid, "device,hbm", NULL, NULL));
	EXPECT_EQ(LEN, bytes_of(&subject, HBM_NODE));
	EXPECT_EQ(0, move_pid(subject.pid, "bind:hbm,device,ddr@3", LIMITED(MIB), NULL));
	EXPECT_EQ(LEN, bytes_of(&subject, SMALL_NODE));
	stop(subject.pid);
}

/* The first segment of a namespace has the inode number 0, as anonymous memory has. */
static bool use_first_segment(struct subject *self)
{
	if (unshare(CLONE_NEWIPC))
		return false;
	if (shmat(shmget(IPC_PRIVATE, self->len, 0600), self->addr, SHM_REMAP) != self->addr || shmctl(0, IPC_RMID, NULL))
		return false;
	set_node(self->addr, self->len, BIG_NODE);
	fill(self->addr, self->len);
	return true;
}

TEST_F(any_id, the_first_system_v_segment_is_shared_memory)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NORMAL);

	if (!exists("/proc/sysvipc"))
		SKIP(return, "needs CONFIG_SYSVIPC");
	ASSERT_TRUE(tell(&subject, use_first_segment));
	EXPECT_EQ(0, move_pid(subject.pid, "hbm", NULL, NULL));
	EXPECT_EQ(LEN, bytes_of(&subject, HBM_NODE));
}

TEST_F(any_id, shared_memory_passes_over_an_id_that_is_not_a_whole_node)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NORMAL);

	ASSERT_TRUE(tell(&subject, use_shared_memory));
	EXPECT_EQ(0, move_pid(subject.pid, "pmem", NULL, &self->report));
	EXPECT_GE(self->report.left[PMBIND_LEFT_FILE], LEN);
	EXPECT_EQ(0, move_pid(subject.pid, "pmem,hbm", NULL, NULL));
	EXPECT_EQ(LEN, bytes_of(&subject, HBM_NODE));
}

TEST_HARNESS_MAIN
