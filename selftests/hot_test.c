// SPDX-License-Identifier: GPL-2.0
/* The mode hot, and memid-stat --heat. A thread reads some pages of a mapping, and the kernel says where those end up. */
#include <linux/kernel-page-flags.h>
#include <linux/seccomp.h>
#include <memoryids/heap.h>
#include <numaif.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "driver.h"
#include "harness.h"
#include "outside.h"

#define LEN		(32 * MIB)
#define EVERY		16		/* one unit in this many is hot, and three more may be warm */
#define HOT		(LEN / EVERY)
#define LIMIT		(2 * HOT)
#define PATIENCE	120
#define POLICY		"hot:hbm,ddr@2"
#define LIMITED		(&(struct memid_move_options){ .flags = MEMID_MOVE_LIMIT, .limit = LIMIT })

/* What the reader does. It is in shared memory, so a subject's parent can change it. */
static struct reading {
	char *addr;
	size_t unit;
	atomic_size_t hot;
	bool has_warm;
	bool is_uniform;
} *reading;

static void read_units(size_t remainder, size_t round)
{
	for (size_t at = remainder * reading->unit; at < LEN; at += EVERY * reading->unit)
		(void)*(volatile char *)(reading->addr + at + round * PAGE % reading->unit);
}

static void *read_for_ever(void *unused)
{
	unsigned short seed[3] = {};
	double next = 0;

	while (reading->is_uniform)
		(void)*(volatile char *)(reading->addr + (size_t)nrand48(seed) % LEN);
	for (size_t round = 0;; round++) {
		read_units(reading->hot, round);
		if (!reading->has_warm || round % 16 || seconds() < next)
			continue;
		for (size_t warm = 1; warm <= 3; warm++)
			read_units(reading->hot - warm, round);
		next = seconds() + 0.05;
	}
	return NULL;
}

static bool start_reading(struct subject *self)
{
	pthread_t thread;

	reading->addr = self->addr;
	return !pthread_create(&thread, NULL, read_for_ever, NULL);
}

static void share_reading(void)
{
	reading = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (reading == MAP_FAILED)
		die("cannot share a page");
	*reading = (struct reading){ .unit = PAGE, .hot = EVERY - 1 };
}

/* The bytes on @node of the units of @subject that have this @remainder. */
static size_t units_on(const struct subject *subject, size_t remainder, int node)
{
	static void *pages[LEN / 4096];
	static int nodes[LEN / 4096];
	size_t nr = 0, bytes = 0;

	for (size_t at = 0; at < LEN; at += PAGE)
		if (at / reading->unit % EVERY == remainder)
			pages[nr++] = subject->addr + at;
	if (move_pages(subject->pid, nr, pages, NULL, nodes, 0))
		die("cannot ask where the pages are");
	while (nr--)
		bytes += nodes[nr] == node ? PAGE : 0;
	return bytes;
}

static bool hot_pages_are_on_hbm(const struct subject *subject)
{
	return units_on(subject, reading->hot, HBM_NODE) == HOT;
}

/* Leaves about @room bytes of @node. */
static void shrink(int node, size_t room)
{
	size_t taken;

	munmap(exhaust(id_on(node), &taken), room);
}

/* A reading subject whose lowest addresses have the HBM, up to LIMIT. */
static struct subject start_reader(int advice)
{
	struct subject subject = start_subject(BIG_NODE, LEN, advice);

	if (move_pid(subject.pid, "hbm,ddr@2", LIMITED, NULL) || !tell(&subject, start_reading))
		die("cannot start a reader");
	return subject;
}

static pid_t start_keeper(pid_t pid)
{
	struct memid_move_options options = { .flags = MEMID_MOVE_LIMIT | MEMID_MOVE_KEEP, .limit = LIMIT };
	pid_t keeper = fork_until_stopped();

	if (!keeper)
		_exit(move_pid(pid, POLICY, &options, NULL));
	return keeper;
}

FIXTURE(hot) {
	struct memid_move_report report;
};

FIXTURE_SETUP(hot)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(LIBRARY);
	make_cgroup();
	share_reading();
}

FIXTURE_TEARDOWN_PARENT(hot)
{
	remove_cgroup();
	set_numa_balancing(false);
	unload_driver();
}

static bool is_within_limit_and_done(const struct subject *subject)
{
	if (bytes_of(subject, HBM_NODE) > LIMIT + 64 * PAGE)
		die("%zu bytes are on the HBM", bytes_of(subject, HBM_NODE));
	return hot_pages_are_on_hbm(subject);
}

TEST_F(hot, a_keeper_follows_scattered_reads_within_the_limit_and_ends_with_its_target)
{
	struct subject subject = start_reader(MADV_NOHUGEPAGE);
	pid_t keeper = start_keeper(subject.pid);

	ASSERT_LT(units_on(&subject, reading->hot, HBM_NODE), HOT / 4);
	EXPECT_TRUE(within(PATIENCE, is_within_limit_and_done(&subject)));
	reading->hot = 6;
	EXPECT_TRUE(within(PATIENCE, is_within_limit_and_done(&subject)));
	EXPECT_LE(bytes_of(&subject, HBM_NODE), LIMIT);
	EXPECT_TRUE(tell(&subject, is_intact));
	stop(subject.pid);
	EXPECT_EQ(0, exit_status(keeper));
}

static void send_hot_pages_back(const struct subject *subject)
{
	static void *pages[HOT / 4096];
	static int nodes[HOT / 4096], results[HOT / 4096];

	for (size_t i = 0; i < PAGES(HOT); i++) {
		pages[i] = subject->addr + (i * EVERY + reading->hot) * PAGE;
		nodes[i] = BIG_NODE;
	}
	if (move_pages(subject->pid, PAGES(HOT), pages, nodes, results, MPOL_MF_MOVE) < 0)
		die("cannot move the hot pages back");
}

/* The pauses after the second promotion and on are 2, 4, 8 and 16 s. */
TEST_F(hot, a_keeper_backs_off_from_pages_that_bounce)
{
	struct subject subject = start_reader(MADV_NOHUGEPAGE);
	pid_t keeper = start_keeper(subject.pid);

	for (int promotions = 0; promotions < 5; promotions++) {
		ASSERT_TRUE(within(PATIENCE, units_on(&subject, reading->hot, HBM_NODE) > HOT / 2));
		ASSERT_TRUE(within(PATIENCE, hot_pages_are_on_hbm(&subject)));
		send_hot_pages_back(&subject);
	}
	EXPECT_FALSE(within(10, units_on(&subject, reading->hot, HBM_NODE) > HOT / 2));
	stop(keeper);
}

static bool hot_pages_are_in(const struct subject *self, const char *name)
{
	struct frames frames = frames_named(name);
	size_t bytes = 0;

	for (size_t at = reading->hot * PAGE; at < LEN; at += EVERY * PAGE)
		bytes += bytes_in(self->addr + at, PAGE, frames);
	return bytes == HOT && bytes_in(self->addr, LEN, frames) <= LIMIT;
}

static bool hot_pages_are_in_pmem(struct subject *self)
{
	return hot_pages_are_in(self, "System RAM (kmem)");
}

static bool hot_pages_are_in_pool(struct subject *self)
{
	return hot_pages_are_in(self, DRIVER "\n");
}

/* The second move finds the first id full of pages that have gone cold. */
TEST_F(hot, the_first_id_may_be_a_part_of_a_node_or_a_device)
{
	struct subject subject = start_reader(MADV_NOHUGEPAGE);

	ASSERT_TRUE(try_driver(""));
	for (reading->hot = 4; reading->hot <= 5; reading->hot++) {
		ASSERT_EQ(0, move_pid(subject.pid, "hot:pmem,ddr@2", LIMITED, NULL));
		EXPECT_TRUE(tell(&subject, hot_pages_are_in_pmem));
	}
	for (; reading->hot <= 7; reading->hot++) {
		ASSERT_EQ(0, move_pid(subject.pid, "hot:device,ddr@2", LIMITED, NULL));
		EXPECT_TRUE(tell(&subject, hot_pages_are_in_pool));
	}
	EXPECT_TRUE(tell(&subject, is_intact));
}

static bool drop_node_policy(struct subject *self)
{
	return !mbind(self->addr, self->len, MPOL_DEFAULT, NULL, 0, 0);
}

TEST_F(hot, numa_balancing_does_not_take_them_back)
{
	struct subject subject = start_reader(MADV_NOHUGEPAGE);
	pid_t keeper = start_keeper(subject.pid);

	ASSERT_TRUE(tell(&subject, drop_node_policy));
	ASSERT_TRUE(within(PATIENCE, hot_pages_are_on_hbm(&subject)));
	set_numa_balancing(true);
	EXPECT_FALSE(within(6, !hot_pages_are_on_hbm(&subject)));
	stop(keeper);
}

TEST_F(hot, the_hottest_pages_get_the_first_id_and_the_next_get_the_second)
{
	struct memid_move_options options = { .flags = MEMID_MOVE_LIMIT, .limit = HOT + MIB };
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NOHUGEPAGE);
	size_t warm = 0;

	shrink(SMALL_NODE, 5 * HOT);
	reading->has_warm = true;
	ASSERT_EQ(0, move_pid(subject.pid, "hbm,ddr@3,ddr@2", &options, NULL));
	ASSERT_TRUE(tell(&subject, start_reading));
	ASSERT_GT(bytes_of(&subject, BIG_NODE), LEN / 2);

	ASSERT_EQ(0, move_pid(subject.pid, "hot:hbm,ddr@3,ddr@2", &options, &self->report));
	EXPECT_TRUE(hot_pages_are_on_hbm(&subject));
	for (size_t i = 1; i <= 3; i++)
		warm += units_on(&subject, reading->hot - i, SMALL_NODE) + units_on(&subject, reading->hot - i, HBM_NODE);
	EXPECT_EQ(3 * HOT, warm);
	EXPECT_LE(bytes_of(&subject, HBM_NODE), options.limit);
	EXPECT_TRUE(tell(&subject, is_intact));
}

static bool is_all_huge(struct subject *self)
{
	return bytes_flagged(self->addr, self->len, KPF_THP) == self->len;
}

TEST_F(hot, huge_pages_change_places_whole_and_a_dry_run_moves_none)
{
	struct memid_move_options dry = { .flags = MEMID_MOVE_LIMIT | MEMID_MOVE_DRY_RUN, .limit = LIMIT };
	struct subject subject;

	reading->unit = HUGE_PAGE;
	subject = start_reader(MADV_HUGEPAGE);
	ASSERT_EQ(0, move_pid(subject.pid, POLICY, &dry, &self->report));
	EXPECT_GE(self->report.moved, HOT);
	ASSERT_EQ(0, units_on(&subject, reading->hot, HBM_NODE));

	ASSERT_EQ(0, move_pid(subject.pid, POLICY, LIMITED, &self->report));
	EXPECT_TRUE(hot_pages_are_on_hbm(&subject));
	EXPECT_LE(bytes_of(&subject, HBM_NODE), LIMIT);
	EXPECT_TRUE(tell(&subject, is_all_huge));
}

/* The reader's own stack and data are hotter, and may take the place of a few. */
TEST_F(hot, uniform_reads_move_next_to_nothing)
{
	struct subject subject;
	size_t before;

	reading->is_uniform = true;
	subject = start_reader(MADV_NOHUGEPAGE);
	subject.len = LIMIT;
	before = bytes_of(&subject, HBM_NODE);
	ASSERT_GE(before, LIMIT / 4);
	ASSERT_EQ(0, move_pid(subject.pid, POLICY, LIMITED, &self->report));
	EXPECT_GE(bytes_of(&subject, HBM_NODE), before - LEN / 100);
}

/* Few pages, but in so many blocks that one history has to stand for four. */
static bool add_sparse_mapping(struct subject *self)
{
	size_t len = 4608 * MIB;
	char *addr = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (addr == MAP_FAILED || madvise(addr, len, MADV_NOHUGEPAGE))
		return false;
	for (char *block = addr + -(uintptr_t)addr % HUGE_PAGE; block + HUGE_PAGE <= addr + len; block += HUGE_PAGE)
		block[0] = block[HUGE_PAGE - 1] = 1;
	return true;
}

TEST_F(hot, a_large_target_is_ranked_in_groups_of_pages)
{
	struct subject subject;

	reading->unit = 8 * PAGE;
	subject = start_reader(MADV_NOHUGEPAGE);
	ASSERT_TRUE(tell(&subject, add_sparse_mapping));
	ASSERT_EQ(0, move_pid(subject.pid, POLICY, LIMITED, &self->report));
	EXPECT_TRUE(hot_pages_are_on_hbm(&subject));
}

static char *seldom;

static void sweep(const volatile char *addr, size_t len)
{
	for (size_t at = 0; at < len; at += 64)
		(void)addr[at];
}

static void *sweep_for_ever(void *often)
{
	for (;;) {
		for (int again = 0; again < 16; again++)
			sweep(often, LEN);
		sweep(seldom, LEN);
	}
	return NULL;
}

static bool start_sweeping(struct subject *self)
{
	pthread_t thread;

	seldom = map_on(HBM_NODE, LEN, MADV_NOHUGEPAGE);
	return !pthread_create(&thread, NULL, sweep_for_ever, self->addr);
}

/* One sweep sets one bit of a huge page, and 512 of as many base pages. */
TEST_F(hot, huge_pages_that_are_swept_often_come_before_base_pages_that_are_swept_seldom)
{
	struct memid_move_options options = { .flags = MEMID_MOVE_LIMIT, .limit = LEN + LIMIT };
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_HUGEPAGE);

	ASSERT_TRUE(tell(&subject, is_all_huge) && tell(&subject, start_sweeping));
	ASSERT_EQ(0, move_pid(subject.pid, POLICY, &options, NULL));
	EXPECT_GE(bytes_of(&subject, HBM_NODE), LEN * 3 / 4);
}

static bool pin_some_hot_pages(struct subject *self)
{
	for (size_t i = 0; i < 16; i++)
		pin(self->addr + LEN - (i * EVERY + 1) * PAGE, PAGE);
	return true;
}

TEST_F(hot, pinned_pages_are_reported_and_hold_up_no_others)
{
	struct subject subject = start_reader(MADV_NOHUGEPAGE);

	ASSERT_TRUE(tell(&subject, pin_some_hot_pages));
	ASSERT_EQ(0, move_pid(subject.pid, POLICY, LIMITED, &self->report));
	EXPECT_EQ(HOT - 16 * PAGE, units_on(&subject, reading->hot, HBM_NODE));
	EXPECT_EQ(16 * PAGE, self->report.left[PMBIND_LEFT_BUSY]);
}

static char *shared_memory;

static bool map_shared_memory(struct subject *self)
{
	self->addr = shared_memory;
	self->len = LEN;
	return is_intact(self);
}

TEST_F(hot, shared_memory_is_hot_if_any_process_of_a_cgroup_reads_it)
{
	struct subject idle, busy;

	shared_memory = map(LEN, MADV_NORMAL);
	ASSERT_EQ(shared_memory, mmap(shared_memory, LEN, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
	set_node(shared_memory, LEN, BIG_NODE);
	fill(shared_memory, LEN);
	idle = start_subject(BIG_NODE, PAGE, MADV_NORMAL);
	busy = start_subject(BIG_NODE, PAGE, MADV_NORMAL);
	munmap(shared_memory, LEN);
	ASSERT_TRUE(tell(&idle, map_shared_memory) && tell(&busy, map_shared_memory) && tell(&busy, start_reading));

	ASSERT_EQ(0, move_cgroup(POLICY, LIMITED, &self->report));
	EXPECT_TRUE(hot_pages_are_on_hbm(&busy));
	EXPECT_LE(bytes_of(&busy, HBM_NODE), LIMIT);
}

static size_t count_threads(void)
{
	return field(read_text("/proc/self/status"), "\nThreads:");
}

/* The table comes last, and finds the HBM full of an earlier range with the same policy. */
TEST_F(hot, pmbind_ranks_its_ranges_together_and_no_others_until_they_are_bound_anew)
{
	struct subject table = { .addr = map(LEN, MADV_NOHUGEPAGE), .len = LEN };
	char *idle = map(LEN, MADV_NOHUGEPAGE), *other = map_on(HBM_NODE, HOT, MADV_NOHUGEPAGE);
	struct memid_policy policy;

	shrink(HBM_NODE, 4 * HOT);
	ASSERT_EQ(0, bind_nodes(idle, LEN, PMBIND_HOT, PMBIND_F_POPULATE, NULL, LIST(HBM_NODE, BIG_NODE)));
	ASSERT_EQ(0, pmbind(table.addr, LEN, PMBIND_HOT, (unsigned long[]){ id_on(HBM_NODE), id_on(BIG_NODE) }, 2, PMBIND_F_POPULATE));
	ASSERT_LT(bytes_on(table.addr, LEN, HBM_NODE), HOT);
	fill(table.addr, LEN);
	ASSERT_TRUE(start_reading(&table));
	EXPECT_TRUE(within(PATIENCE, hot_pages_are_on_hbm(&table)));
	EXPECT_EQ(HOT, bytes_on(other, HOT, HBM_NODE));
	EXPECT_TRUE(intact(table.addr, LEN));
	ASSERT_EQ(0, memid_get_binding(table.addr + LEN - PAGE, &policy, NULL, NULL));
	EXPECT_EQ(PMBIND_HOT, policy.mode);

	ASSERT_EQ(0, bind_nodes(table.addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(BIG_NODE)));
	munmap(idle, LEN);
	EXPECT_TRUE(within(10, count_threads() == 2));
	EXPECT_EQ(LEN, bytes_on(table.addr, LEN, BIG_NODE));
}

/* A hot binding whose rebalancer stops at each system call @number, until the test lets it go on through @listener. */
struct stepped {
	struct subject table;
	unsigned int number;
	atomic_int listener;
	atomic_bool is_bound;
};

static void *bind_stepped(void *argument)
{
	struct stepped *stepped = argument;

	stepped->listener = intercept(stepped->number);
	if (bind_nodes(stepped->table.addr, LEN, PMBIND_HOT, 0, NULL, LIST(HBM_NODE, BIG_NODE)))
		die("%s", memid_last_error());
	stepped->is_bound = true;
	return NULL;
}

static bool is_move(const struct seccomp_data *call)
{
	return call->nr == SYS_ioctl ? (unsigned int)call->args[1] == MEMORYIDS_IOC_PMBIND : call->args[1] && call->args[3];
}

/*
 * Maps the range anew when the rebalancer has decided to move pages, and just before the kernel sees that call.
 * The new pages prefer @node, or with -1 have no policy. Returns how much of them is elsewhere once the rebalancer has ended.
 */
static size_t reuse_during_a_move(unsigned int number, int advice, int node)
{
	struct stepped stepped = { { .addr = map_on(BIG_NODE, LEN, advice), .len = LEN }, number };
	struct pollfd listener = { .events = POLLIN };
	char *addr = stepped.table.addr;
	bool is_reused = false;
	pthread_t binder;

	shrink(HBM_NODE, 4 * HOT);
	if (!start_reading(&stepped.table) || pthread_create(&binder, NULL, bind_stepped, &stepped) ||
	    pthread_detach(binder) || !within(PATIENCE, (listener.fd = stepped.listener)))
		die("cannot start the threads");

	while (poll(&listener, 1, PATIENCE * 1000) == 1 && (listener.revents & POLLIN)) {
		struct seccomp_notif call = {};

		if (ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_RECV, &call))
			continue;
		if (!is_reused && stepped.is_bound && is_move(&call.data)) {
			is_reused = mmap(addr, LEN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == addr;
			madvise(addr, LEN, advice);
			if (node >= 0)
				set_node(addr, LEN, node);
			fill(addr, LEN);
		}
		ioctl(listener.fd, SECCOMP_IOCTL_NOTIF_SEND,
		      &(struct seccomp_notif_resp){ .id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE });
	}
	if (!is_reused || !(listener.revents & POLLHUP) || !intact(addr, LEN))
		die("the rebalancer has made no move, has not ended, or has lost data");
	return LEN - bytes_on(addr, LEN, node < 0 ? SHARED_NODE : node);
}

TEST_F(hot, the_module_moves_nothing_of_a_new_mapping_at_a_hot_address)
{
	reading->unit = 8 * PAGE;
	EXPECT_EQ(0, reuse_during_a_move(SYS_ioctl, MADV_NOHUGEPAGE, SMALL_NODE));
}

TEST_F(hot, what_move_pages_takes_of_a_new_mapping_goes_back_to_its_node)
{
	reading->unit = HUGE_PAGE;
	EXPECT_EQ(0, reuse_during_a_move(SYS_move_pages, MADV_HUGEPAGE, SMALL_NODE));
}

TEST_F(hot, or_without_a_policy_to_the_local_node)
{
	EXPECT_EQ(0, reuse_during_a_move(SYS_move_pages, MADV_NOHUGEPAGE, -1));
}

static void *bind_without_move_pages(void *addr)
{
	deny(SYS_move_pages);
	return bind_nodes(addr, LEN, PMBIND_HOT, PMBIND_F_POPULATE, NULL, LIST(HBM_NODE, BIG_NODE)) ? NULL : addr;
}

/* The rebalancer inherits the filter of the thread that binds, and this one stays free to ask the kernel. */
TEST_F(hot, a_binding_is_ranked_where_move_pages_is_denied)
{
	struct subject table = { .addr = map(LEN, MADV_NOHUGEPAGE), .len = LEN };
	pthread_t binder;
	void *bound;

	shrink(HBM_NODE, 4 * HOT);
	ASSERT_EQ(0, pthread_create(&binder, NULL, bind_without_move_pages, table.addr));
	pthread_join(binder, &bound);
	ASSERT_EQ(table.addr, bound);
	ASSERT_TRUE(!hot_pages_are_on_hbm(&table) && start_reading(&table));
	EXPECT_TRUE(within(PATIENCE, hot_pages_are_on_hbm(&table)));
}

/* Such a process cannot open its own pagemap, nor the device any more. */
TEST_F(hot, a_buffer_stays_hot_when_it_grows_and_after_a_change_of_user)
{
	struct subject table = { .len = LEN };
	struct memid_policy policy;
	struct memid_buf *buf;
	pid_t child = fork();

	if (child) {
		EXPECT_EQ(0, exit_status(child));
		return;
	}
	shrink(HBM_NODE, 4 * HOT);
	buf = memid_policy_parse(&policy, POLICY) ? NULL : memid_buf_new(&policy, HUGE_PAGE);
	if (!buf || memid_buf_resize(buf, PAGE) || memid_buf_resize(buf, LEN))
		die("%s", memid_last_error());
	table.addr = memid_buf_data(buf);
	reading->unit = HUGE_PAGE;
	become_nobody();
	_exit(hot_pages_are_on_hbm(&table) || !start_reading(&table) || !within(PATIENCE, hot_pages_are_on_hbm(&table)));
}

TEST_F(hot, a_block_of_a_heap_stays_hot_when_it_grows)
{
	struct memid_heap *heap = memid_heap_get(POLICY, 0);
	struct subject table = { .len = LEN };
	char *block;

	ASSERT_NE(NULL, heap);
	shrink(HBM_NODE, 4 * HOT);
	block = memid_heap_realloc(heap, memid_heap_malloc(heap, 2 * HOT), LEN + 2 * HUGE_PAGE);
	ASSERT_NE(NULL, block);
	table.addr = block + -(uintptr_t)block % HUGE_PAGE;
	reading->unit = HUGE_PAGE;
	ASSERT_FALSE(hot_pages_are_on_hbm(&table));
	ASSERT_TRUE(start_reading(&table));
	EXPECT_TRUE(within(PATIENCE, hot_pages_are_on_hbm(&table)));
}

/* What this program does when the test below starts it under memid-run. */
__attribute__((constructor)) static void be_unmodified_program(void)
{
	struct subject table = { .len = LEN };

	if (!getenv("HOT_TEST_IS_THE_PROGRAM"))
		return;
	share_reading();
	table.addr = map(LEN, MADV_NOHUGEPAGE);
	fill(table.addr, LEN);
	_exit(!start_reading(&table) || !within(PATIENCE, is_within_limit_and_done(&table)) || !intact(table.addr, LEN));
}

TEST_F(hot, memid_run_gives_its_limit_to_the_hot_pages_and_needs_only_the_device)
{
	pid_t user = fork();

	if (!user) {
		if (chown(DEVICE, 0, NOBODY))
			die("cannot share the device");
		become_nobody();
		_exit(!!shell("HOT_TEST_IS_THE_PROGRAM=1 memid-run --limit=%zu " POLICY " ./hot_test", LIMIT));
	}
	EXPECT_EQ(0, exit_status(user));
	EXPECT_EQ(0, chown(DEVICE, 0, 0));
	EXPECT_TRUE(within(30, shell("pidof memid-run >/dev/null")));
}

TEST_F(hot, without_the_device_or_the_module_it_says_so)
{
	char *addr = map(PAGE, MADV_NORMAL);
	struct memid_policy policy;
	pid_t user = fork();

	ASSERT_EQ(0, memid_policy_parse(&policy, POLICY));
	if (!user) {
		become_nobody();
		_exit(ERRNO_OF(memid_bind(addr, PAGE, &policy, 0)) != EACCES || !strstr(memid_last_error(), "hot needs access to /dev/"));
	}
	EXPECT_EQ(0, exit_status(user));
	EXPECT_EQ(0, shell("memid-run --min-size=1M hot:hbm,ddr true 2>&1 | grep -q 'cannot go with --min-size'"));
	EXPECT_EQ(0, shell("memid-run --limit=1M hot:ddr@3,ddr@2 true 2>&1 | grep -q 'only one id of that'"));

	set_module(false);
	EXPECT_EQ(0, shell("memid-run hot:hbm,ddr echo ran 2>&1 | grep -q 'hot needs the module'"));
	EXPECT_EQ(0, shell("memid-stat --heat 1 2>&1 | grep -q 'heat needs the module'"));
	EXPECT_EQ(EOPNOTSUPP, ERRNO_OF(memid_bind(addr, PAGE, &policy, 0)));
	EXPECT_NE(NULL, strstr(memid_last_error(), "hot needs the module"));
	EXPECT_EQ(NULL, memid_heap_get("hot:hbm,ddr", 0));
	EXPECT_EQ(EOPNOTSUPP, move_pid(getppid(), POLICY, NULL, NULL));
}

static bool take_awkward_name(struct subject *self)
{
	return !prctl(PR_SET_NAME, "<b>&\"\033");
}

static double number_after(const char *text, const char *first, const char *second)
{
	text = strstr(text, first);
	text = text ? strstr(text, second) : NULL;
	if (!text)
		die("no %s after %s", second, first);
	return strtod(text + strlen(second), NULL);
}

TEST_F(hot, memid_stat_finds_the_hot_pages_and_moves_none)
{
	struct subject subject = start_reader(MADV_NOHUGEPAGE);
	size_t before = units_on(&subject, reading->hot, HBM_NODE);
	char start[PATH_SIZE];
	const char *text;
	double took;

	ASSERT_TRUE(tell(&subject, take_awkward_name));
	snprintf(start, sizeof(start), "\"start\":\"%p\"", subject.addr);
	took = seconds();
	ASSERT_EQ(0, shell("memid-stat --heat=16 --json %d >/tmp/heat", subject.pid));
	took = seconds() - took;
	text = read_text("/tmp/heat");
	EXPECT_TRUE(number_after(text, "", "\"seconds\":") > 14 && number_after(text, "", "\"seconds\":") <= took);
	EXPECT_EQ(LEN, (size_t)number_after(text, start, "\"resident\":"));
	EXPECT_EQ(HOT, (size_t)number_after(text, start, "\"used\":"));
	EXPECT_TRUE(number_after(text, start, "\"share\":") > 0.5);

	ASSERT_EQ(0, shell("memid-stat --heat --bytes %d >/tmp/heat", subject.pid));
	text = read_text("/tmp/heat");
	EXPECT_GT((size_t)number_after(text, "nine tenths", "and "), HOT / 2);
	EXPECT_LT((size_t)number_after(text, "nine tenths", "and "), HOT + HOT / 4);
	EXPECT_NE(NULL, strstr(text, "(<b>&\"\\x1b)"));

	ASSERT_EQ(0, shell("memid-stat --heat --svg %d >/tmp/heat", subject.pid));
	EXPECT_EQ(0, shell("grep -qF '(&#60;b&#62;&#38;&#34;\\x1b)' /tmp/heat && [ $(grep -c hsl /tmp/heat) -gt 1000 ]"));
	EXPECT_EQ(before, units_on(&subject, reading->hot, HBM_NODE));
}

TEST_HARNESS_MAIN
