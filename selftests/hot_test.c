// SPDX-License-Identifier: GPL-2.0
/* The mode hot from outside and under memid-run, and memid-stat --heat. */
#include <linux/kernel-page-flags.h>
#include <memoryids/heap.h>
#include <numaif.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "driver.h"
#include "harness.h"
#include "reader.h"

#define LIMITED		(&(struct memid_move_options){ .flags = MEMID_MOVE_LIMIT, .limit = LIMIT })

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

/* The pauses after the second promotion and on are 2, 4, 8 and 16 s. To wait for the last few pages could be to wait out a pause. */
TEST_F(hot, a_keeper_backs_off_from_pages_that_bounce)
{
	struct subject subject = start_reader(MADV_NOHUGEPAGE);
	pid_t keeper = start_keeper(subject.pid);

	for (int promotions = 0; promotions < 5; promotions++) {
		ASSERT_TRUE(within(PATIENCE, units_on(&subject, reading->hot, HBM_NODE) > HOT / 4 * 3));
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
