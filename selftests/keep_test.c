// SPDX-License-Identifier: GPL-2.0
/* PMBIND_F_KEEP, and the manners of the rebalancer. */
#include <dlfcn.h>
#include <fcntl.h>
#include <numaif.h>
#include <linux/kernel-page-flags.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "harness.h"
#include "paths.h"

#define LEN		(4 * MIB)
#define PATIENCE	10

enum { DDR, PMEM, HBM, BIG, SMALL };

static int keep(char *addr, size_t len, const int *ids, size_t count)
{
	return bind_list(addr, len, PMBIND_BIND, PMBIND_F_KEEP, NULL, ids, count);
}

/* A range on the wrong node, with a binding that asks for the HBM. */
static char *misplaced_and_kept(void)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);

	if (keep(addr, LEN, LIST(HBM)))
		die("cannot keep: %s", memid_last_error());
	return addr;
}

static bool reaches_hbm(const char *addr)
{
	return within(PATIENCE, bytes_on(addr, LEN, HBM_NODE) == LEN) && intact(addr, LEN);
}

/* Returns once the rebalancer has moved a new page, and so is done with what it had begun. */
static void wait_for_a_visit(void)
{
	char *page = map_on(BIG_NODE, PAGE, MADV_NOHUGEPAGE);

	if (keep(page, PAGE, LIST(SMALL)) || !within(PATIENCE, node_of(page) == SMALL_NODE))
		die("the rebalancer does not come");
	munmap(page, PAGE);
}

/* Between two visits, it has looked at every other binding. */
static void wait_for_a_round(void)
{
	wait_for_a_visit();
	wait_for_a_visit();
}

static uint64_t threads(void)
{
	return field(read_text("/proc/self/status"), "Threads:");
}

FIXTURE(rebalancer) {};

FIXTURE_SETUP(rebalancer)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(LIBRARY);
}

FIXTURE_TEARDOWN_PARENT(rebalancer)
{
	rmdir(CGROUP);
}

TEST_F(rebalancer, orders_a_lazy_range_and_promotes_it_when_room_appears)
{
	size_t len = 64 * MIB, taken, on_hbm;
	char *addr = map(len, MADV_NOHUGEPAGE), *last = addr + len - PAGE;
	char *filler = exhaust(HBM, &taken);

	/* Faults that spill go by distance and then by number, so to node 2 and not to node 3. */
	ASSERT_EQ(0, keep(addr, len, LIST(HBM, SMALL, BIG)));
	wait_for_a_round();
	fill(addr, len);
	/*
	 * A page on its way is on no node, so that none is left on node 2 would prove nothing.
	 * Look at the last page first: each move has to interrupt a thread that is awake.
	 */
	EXPECT_TRUE(within(PATIENCE, node_of(last) == SMALL_NODE &&
			   bytes_on(addr, len, HBM_NODE) + bytes_on(addr, len, SMALL_NODE) == len));

	/* The rebalancer then sees that its own moves need no mending. */
	wait_for_a_round();
	on_hbm = bytes_on(addr, len, HBM_NODE);
	ASSERT_LT(on_hbm, len / 2);
	EXPECT_EQ(len - on_hbm, bytes_on(addr, len, SMALL_NODE));

	munmap(filler, taken);
	EXPECT_TRUE(within(PATIENCE, node_of(last) == HBM_NODE && bytes_on(addr, len, HBM_NODE) == len));
	EXPECT_TRUE(intact(addr, len));
}

TEST_F(rebalancer, brings_faults_to_an_id_that_no_node_policy_can_name)
{
	struct frames pmem = frames_named("System RAM (kmem)");
	char *ddr = map(LEN, MADV_NORMAL), *stripes = map(2 * LEN, MADV_NOHUGEPAGE);

	ASSERT_EQ(0, keep(ddr, LEN, LIST(DDR)));
	ASSERT_EQ(0, bind_list(stripes, 2 * LEN, PMBIND_INTERLEAVE, PMBIND_F_KEEP, NULL,
			       LIST(HBM, HBM, HBM, SMALL)));
	fill(ddr, LEN);
	fill(stripes, 2 * LEN);
	EXPECT_TRUE(within(PATIENCE, !bytes_in(ddr, LEN, pmem) && bytes_on(ddr, LEN, SHARED_NODE) == LEN));
	EXPECT_TRUE(within(PATIENCE, bytes_on(stripes, 2 * LEN, HBM_NODE) == 3 * STRIPE));
}

TEST_F(rebalancer, moves_huge_pages)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_HUGEPAGE);

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	ASSERT_EQ(0, keep(addr, LEN, LIST(HBM)));
	EXPECT_TRUE(reaches_hbm(addr));
}

TEST_F(rebalancer, leaves_shared_memory_which_the_module_cannot_move)
{
	char *addr = mmap(NULL, LEN, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	set_node(addr, LEN, BIG_NODE);
	fill(addr, LEN);
	ASSERT_EQ(0, keep(addr, LEN, LIST(HBM)));
	wait_for_a_round();
	EXPECT_EQ(LEN, bytes_on(addr, LEN, BIG_NODE));
}

TEST_F(rebalancer, serves_kept_and_hot_ranges_of_one_process_each_by_its_list)
{
	char *hot = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);

	ASSERT_EQ(0, bind_list(hot, LEN, PMBIND_HOT, 0, NULL, LIST(SMALL, BIG)));
	EXPECT_TRUE(reaches_hbm(misplaced_and_kept()));
	EXPECT_TRUE(within(PATIENCE, bytes_on(hot, LEN, SMALL_NODE) == LEN));
}

TEST_F(rebalancer, gives_the_stripes_of_an_id_outside_the_cpuset_to_the_next_entry_as_a_bind_does)
{
	size_t len = 4 * STRIPE;
	char *kept = map_on(SHARED_NODE, len, MADV_NOHUGEPAGE), *moved = map_on(SHARED_NODE, len, MADV_NOHUGEPAGE);

	enter_cgroup("cpuset.mems", "0-2");
	ASSERT_EQ(0, bind_list(moved, len, PMBIND_INTERLEAVE, PMBIND_F_MOVE, NULL, LIST(HBM, SMALL, HBM, BIG)));
	ASSERT_EQ(0, bind_list(kept, len, PMBIND_INTERLEAVE, PMBIND_F_KEEP, NULL, LIST(BIG, HBM, HBM, SMALL)));
	EXPECT_EQ(3 * STRIPE, bytes_on(moved, len, HBM_NODE));
	EXPECT_TRUE(within(PATIENCE, bytes_on(kept, len, HBM_NODE) + bytes_on(kept, len, BIG_NODE) == len));
	EXPECT_EQ(2 * STRIPE, bytes_on(kept, len, BIG_NODE));
}

TEST_F(rebalancer, looks_after_a_buffer_as_it_grows)
{
	struct memid_policy policy = policy_of(PMBIND_BIND, LIST(HBM_NODE)), found;
	struct frames pmem = frames_named("System RAM (kmem)");
	struct memid_buf *buf = memid_buf_new(&policy, PAGE);

	ASSERT_EQ(0, memid_policy_parse(&policy, "bind:ddr"));
	policy.flags = MEMID_POLICY_LAZY;
	ASSERT_EQ(0, memid_buf_resize(buf, 16 * PAGE));
	ASSERT_EQ(0, memid_buf_rebind(buf, &policy, PMBIND_F_KEEP));
	ASSERT_EQ(0, memid_buf_resize(buf, LEN));
	fill(memid_buf_data(buf), LEN);

	ASSERT_EQ(0, memid_get_binding((char *)memid_buf_data(buf) + LEN - 1, &found, NULL, NULL));
	EXPECT_EQ(MEMID_POLICY_KEEP, found.flags);
	EXPECT_TRUE(within(PATIENCE, !bytes_in(memid_buf_data(buf), LEN, pmem) &&
			   bytes_on(memid_buf_data(buf), LEN, SHARED_NODE) == LEN));
}

TEST_F(rebalancer, leaves_alone_what_was_unmapped_unbound_or_bound_without_it)
{
	char *addr = map_on(BIG_NODE, 4 * LEN, MADV_NOHUGEPAGE);

	ASSERT_EQ(0, keep(addr, 4 * LEN, LIST(BIG)));
	ASSERT_EQ(addr, mmap(addr, LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
			     -1, 0));
	set_node(addr, LEN, SMALL_NODE);
	fill(addr, LEN);
	ASSERT_EQ(0, memid_bind(addr + LEN, LEN, NULL, 0));
	ASSERT_EQ(0, bind_list(addr + 2 * LEN, LEN, PMBIND_BIND, 0, NULL, LIST(BIG)));

	/* The last quarter is still kept, and shows that the rebalancer has been round. */
	ASSERT_EQ(0, mbind(addr + LEN, 3 * LEN, MPOL_BIND, &(unsigned long){ 1UL << SMALL_NODE }, 64,
			   MPOL_MF_MOVE));
	EXPECT_TRUE(within(PATIENCE, bytes_on(addr + 3 * LEN, LEN, BIG_NODE) == LEN));
	EXPECT_EQ(3 * LEN, bytes_on(addr, 3 * LEN, SMALL_NODE));
}

TEST_F(rebalancer, stops_in_the_middle_of_a_pass_at_an_address_that_was_reused)
{
	size_t len = 160 * MIB;
	char *addr = map_on(BIG_NODE, len, MADV_NOHUGEPAGE), *tail = addr + len - LEN;
	char *other = map_on(SMALL_NODE, LEN, MADV_NOHUGEPAGE);

	ASSERT_EQ(0, keep(addr, len, LIST(HBM)));
	while (node_of(addr) != HBM_NODE)
		continue;
	ASSERT_EQ(tail, mremap(other, LEN, LEN, MREMAP_MAYMOVE | MREMAP_FIXED, tail));
	ASSERT_NE(HBM_NODE, node_of(tail - PAGE));

	EXPECT_TRUE(within(PATIENCE, node_of(tail - PAGE) == HBM_NODE));
	wait_for_a_visit();
	EXPECT_EQ(LEN, bytes_on(tail, LEN, SMALL_NODE));
}

TEST_F(rebalancer, may_move_pages_only_to_an_id_that_their_bind_list_has)
{
	const unsigned int flags = PMBIND_F_MOVE | PMBIND_F_WHILE_KEPT;
	char *addr = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);

	ASSERT_EQ(0, raw_bind_list(addr, LEN, PMBIND_BIND, 0, NULL, LIST(SMALL, HBM)));
	EXPECT_EQ(ESTALE, raw_bind_list(addr, LEN, PMBIND_BIND, flags, NULL, LIST(HBM)));
	ASSERT_EQ(0, raw_bind_list(addr, LEN, PMBIND_BIND, PMBIND_F_KEEP, NULL, LIST(SMALL, HBM)));
	EXPECT_EQ(ESTALE, raw_bind_list(addr, LEN, PMBIND_BIND, flags, NULL, LIST(DDR)));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, BIG_NODE));
	EXPECT_EQ(0, raw_bind_list(addr, LEN, PMBIND_BIND, flags, NULL, LIST(HBM)));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, HBM_NODE));
}

/* Each pass gains no more than the last, which would double the pause if the ranges were not new. */
TEST_F(rebalancer, does_not_back_off_from_ranges_that_come_and_go)
{
	double start = seconds();

	for (int i = 0; i < 5; i++)
		wait_for_a_visit();
	EXPECT_LT(seconds() - start, 2 + 4 + 8);
}

TEST_F(rebalancer, backs_off_from_whoever_undoes_its_work)
{
	char *addr = map_on(BIG_NODE, PAGE, MADV_NOHUGEPAGE);
	double end = seconds() + 9;
	int undone = 0, status;

	/* It comes after 1, 2, 4 and 8 seconds, where it would have come each second. */
	ASSERT_EQ(0, keep(addr, PAGE, LIST(HBM)));
	while (within(end - seconds(), node_of(addr) == HBM_NODE) && seconds() < end) {
		move_pages(0, 1, (void **)&addr, &(int){ BIG_NODE }, &status, MPOL_MF_MOVE);
		undone++;
	}
	EXPECT_GE(undone, 2);
	EXPECT_LE(undone, 4);
}

TEST_F(rebalancer, survives_fork_and_a_child_can_have_its_own)
{
	char *addr = misplaced_and_kept();
	pid_t child;

	ASSERT_EQ(0, madvise(addr, LEN, MADV_DONTFORK));
	child = fork();
	if (!child)
		_exit(threads() != 1 || !reaches_hbm(misplaced_and_kept()));
	EXPECT_EQ(0, exit_status(child));
	EXPECT_TRUE(reaches_hbm(addr));
}

TEST_F(rebalancer, survives_a_time_in_which_no_file_can_be_opened)
{
	char *addr = misplaced_and_kept();
	struct rlimit files;

	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &files) ?: setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, files.rlim_max }));
	sleep(2);
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &files));
	EXPECT_TRUE(reaches_hbm(addr));
}

/* Shared memory of more than one step of a move, and then LEN of private memory. */
#define SHARED_LEN (8 * LEN)

static void *keep_without_move_pages(void *addr)
{
	deny(SYS_move_pages);
	if (keep(addr, SHARED_LEN + LEN, LIST(HBM)))
		die("%s", memid_last_error());
	return NULL;
}

TEST_F(rebalancer, moves_private_pages_where_move_pages_is_denied)
{
	char *addr = map(SHARED_LEN + LEN, MADV_NOHUGEPAGE);
	pthread_t binder;

	ASSERT_EQ(addr, mmap(addr, SHARED_LEN, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	set_node(addr, SHARED_LEN + LEN, BIG_NODE);
	fill(addr, SHARED_LEN + LEN);
	ASSERT_EQ(0, pthread_create(&binder, NULL, keep_without_move_pages, addr) ?: pthread_join(binder, NULL));
	EXPECT_TRUE(within(PATIENCE, bytes_on(addr + SHARED_LEN, LEN, HBM_NODE) == LEN));
}

TEST_F(rebalancer, survives_dlclose)
{
	void *plugin = dlopen("./keep_plugin.so", RTLD_NOW);
	char *addr = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);
	__typeof__(pmbind) *own_pmbind;

	ASSERT_NE(NULL, plugin);
	own_pmbind = dlsym(plugin, "pmbind");
	ASSERT_NE(&pmbind, own_pmbind);
	ASSERT_EQ(0, own_pmbind(addr, LEN, PMBIND_BIND, &(unsigned long){ HBM }, 1, PMBIND_F_KEEP));
	ASSERT_EQ(0, dlclose(plugin));
	EXPECT_TRUE(reaches_hbm(addr));
}

TEST_F(rebalancer, takes_no_signal_and_holds_no_descriptor_of_the_program)
{
	struct timespec no_wait = {};
	sigset_t usr1;
	int fds[2];
	char *addr;

	ASSERT_EQ(0, pipe2(fds, O_NONBLOCK));
	addr = misplaced_and_kept();

	/* Its default is to kill, and only the rebalancer could take it. */
	sigemptyset(&usr1);
	sigaddset(&usr1, SIGUSR1);
	sigprocmask(SIG_BLOCK, &usr1, NULL);
	kill(getpid(), SIGUSR1);

	close(fds[1]);
	EXPECT_EQ(0, read(fds[0], fds, 1));
	closefrom(3);
	become_nobody();
	EXPECT_TRUE(reaches_hbm(addr));
	EXPECT_EQ(SIGUSR1, sigtimedwait(&usr1, NULL, &no_wait));
}

TEST_F(rebalancer, ends_with_the_last_kept_binding_or_the_last_thread)
{
	pid_t child = fork();
	char *addr;

	if (!child) {
		misplaced_and_kept();
		syscall(SYS_exit, 0);
	}

	addr = misplaced_and_kept();
	EXPECT_EQ(3, threads());
	munmap(addr, LEN);
	EXPECT_TRUE(within(PATIENCE, threads() == 1));
	EXPECT_TRUE(reaches_hbm(misplaced_and_kept()));
	EXPECT_TRUE(within(PATIENCE, waitpid(child, NULL, WNOHANG) == child));
}

/* Two rebalancers, neither of which may keep the other alive. */
static void write_and_end_the_last_thread(int fd)
{
	__typeof__(pmbind) *other_pmbind = dlsym(dlopen("./keep_plugin.so", RTLD_NOW), "pmbind");

	misplaced_and_kept();
	if (other_pmbind(map(LEN, MADV_NORMAL), LEN, PMBIND_BIND, &(unsigned long){ HBM }, 1,
			 PMBIND_F_KEEP))
		_exit(1);
	fputs("buffered", fdopen(fd, "w"));
	pthread_exit(NULL);
}

TEST_F(rebalancer, lets_exit_flush_the_files_of_a_program_whose_threads_have_ended)
{
	char text[16] = "";
	pid_t child;
	int fds[2];

	ASSERT_EQ(0, pipe2(fds, O_NONBLOCK));
	fflush(NULL);
	child = fork();
	if (!child)
		write_and_end_the_last_thread(fds[1]);
	ASSERT_TRUE(within(PATIENCE, waitpid(child, NULL, WNOHANG) == child));
	EXPECT_EQ(8, read(fds[0], text, sizeof(text) - 1));
	EXPECT_STREQ("buffered", text);
}

TEST_F(rebalancer, is_given_a_range_only_when_that_has_been_placed)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_HUGEPAGE);
	struct memid_policy found;

	if (HAS_LARGE_PAGES)
		SKIP(return, NEEDS_SMALL_HUGE_PAGES);
	ASSERT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PMBIND_F_KEEP | PMBIND_F_MOVE, NULL, LIST(HBM)));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, HBM_NODE));
	EXPECT_EQ(LEN, bytes_flagged(addr, LEN, KPF_THP));
	ASSERT_EQ(0, memid_get_binding(addr, &found, NULL, NULL));
	EXPECT_EQ(MEMID_POLICY_KEEP, found.flags);
}

TEST_F(rebalancer, is_not_left_to_undo_a_bind_that_the_module_never_saw)
{
	char *addr = misplaced_and_kept(), *other = map(LEN, MADV_NORMAL);

	become_nobody();
	EXPECT_EQ(EACCES, bind_list(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(SMALL)));
	EXPECT_EQ(0, bind_list(other, LEN, PMBIND_BIND, PMBIND_F_POPULATE, NULL, LIST(SMALL)));
}

TEST_F(rebalancer, needs_proc)
{
	char *addr = map(LEN, MADV_NORMAL);

	ASSERT_EQ(0, unshare(CLONE_NEWNS) ?: mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ?: umount2("/proc", MNT_DETACH));
	EXPECT_EQ(EOPNOTSUPP, keep(addr, LEN, LIST(HBM)));
	EXPECT_STREQ("", bindings(addr, LEN));
}

TEST_F(rebalancer, needs_the_module)
{
	char *addr = map(LEN, MADV_NORMAL);

	use_path(NO_MODULE);
	EXPECT_EQ(EOPNOTSUPP, keep(addr, LEN, LIST(HBM_NODE)));
	EXPECT_EQ(MPOL_DEFAULT, node_policy_of(addr));
	EXPECT_EQ(1, threads());
}

TEST_HARNESS_MAIN
