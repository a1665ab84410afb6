// SPDX-License-Identifier: GPL-2.0
/* Who may move another process, and what happens when it changes in mid-move. */
#include <fcntl.h>
#include <numaif.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "harness.h"
#include "outside.h"

#define LEN	(4 * MIB)

/* More than one batch of base pages. */
#define LONG	(80 * MIB)

/* It keeps its name, by which busybox picks the command. */
#define SETUID_PROGRAM "/tmp/sleep"

static void set_up(enum path path)
{
	use_path(path);
	make_cgroup();
	chmod(DEVICE, 0666);
}

static void tear_down(void)
{
	remove_cgroup();
	chmod(DEVICE, 0660);
	unlink(SETUID_PROGRAM);
}

/* A change of user makes a process non-dumpable. */
static bool turn_into_nobody(struct subject *self)
{
	become_nobody();
	return !prctl(PR_SET_DUMPABLE, 1);
}

static bool stop_being_dumpable(struct subject *self)
{
	return !prctl(PR_SET_DUMPABLE, 0);
}

static bool lies_where_it_did(struct subject *self)
{
	return bytes_on(self->addr, self->len, BIG_NODE) == self->len;
}

static bool run_setuid_program(struct subject *self)
{
	execl(SETUID_PROGRAM, "sleep", "600", NULL);
	die("cannot run " SETUID_PROGRAM);
}

static void install_setuid_program(void)
{
	if (shell("cp /bin/busybox " SETUID_PROGRAM) || chmod(SETUID_PROGRAM, 04755))
		die("cannot install " SETUID_PROGRAM);
}

FIXTURE(safety) {
	struct memid_move_report report;
};

LIBRARY_PATHS(safety);

FIXTURE_SETUP(safety)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	set_up(variant->path);
}

FIXTURE_TEARDOWN_PARENT(safety)
{
	tear_down();
}

TEST_F(safety, a_user_moves_only_dumpable_processes_of_their_own)
{
	struct subject roots = start_subject(BIG_NODE, LEN, MADV_NORMAL), own = start_subject(BIG_NODE, LEN, MADV_NORMAL);
	struct subject hidden = start_subject(BIG_NODE, LEN, MADV_NORMAL);

	ASSERT_TRUE(tell(&own, turn_into_nobody) && tell(&hidden, turn_into_nobody) && tell(&hidden, stop_being_dumpable));
	become_nobody();
	EXPECT_EQ(EPERM, move_pid(roots.pid, "hbm", NULL, NULL));
	EXPECT_EQ(EPERM, move_pid(hidden.pid, "hbm", NULL, NULL));

	EXPECT_EQ(EPERM, move_cgroup("hbm", NULL, &self->report));
	EXPECT_EQ(2, self->report.after.denied);
	EXPECT_EQ(LEN, bytes_of(&own, HBM_NODE));
	EXPECT_TRUE(tell(&roots, lies_where_it_did));
	EXPECT_TRUE(tell(&hidden, lies_where_it_did));
}

TEST_F(safety, a_user_namespace_gives_no_rights)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NORMAL);

	if (!exists("/proc/self/ns/user"))
		SKIP(return, "needs CONFIG_USER_NS");
	become_nobody();
	ASSERT_EQ(0, unshare(CLONE_NEWUSER));
	EXPECT_EQ(EPERM, move_pid(subject.pid, "hbm", NULL, NULL));
	EXPECT_TRUE(tell(&subject, lies_where_it_did));
}

TEST_F(safety, a_handle_does_not_pass_to_the_next_process_with_its_number)
{
	struct subject first = start_subject(BIG_NODE, LEN, MADV_NORMAL), second;
	struct memid_target *target = memid_target_open_pid(first.pid);

	ASSERT_NE(NULL, target);
	stop(first.pid);
	second = start_subject_as(first.pid, BIG_NODE, LEN, MADV_NORMAL);
	ASSERT_EQ(first.pid, second.pid);
	EXPECT_EQ(ESRCH, ERRNO_OF(memid_move(target, "hbm", NULL, NULL)));
	EXPECT_EQ(LEN, bytes_of(&second, BIG_NODE));
	memid_target_close(target);
}

/* What happens to a subject once the first of its mapping has moved. */
struct interruption {
	struct subject *subject;
	subject_order order;
	bool is_over;
};

static bool interrupt(const struct memid_move_report *report, void *context)
{
	struct interruption *interruption = context;

	if (!interruption->is_over && report->moved >= HUGE_PAGE && report->moved < LONG) {
		tell(interruption->subject, interruption->order);
		interruption->is_over = true;
	}
	return true;
}

static int move_with(struct subject *subject, subject_order order, struct memid_move_report *report)
{
	struct interruption interruption = { subject, order };
	struct memid_move_options options = { .progress = interrupt, .context = &interruption };
	int err = move_pid(subject->pid, "hbm", &options, report);

	if (!interruption.is_over)
		die("the move was not interrupted");
	return err;
}

static bool leave(struct subject *self)
{
	_exit(7);
}

static bool unmap_upper_part(struct subject *self)
{
	self->len -= 3 * MIB;
	return !munmap(self->addr + self->len, 3 * MIB);
}

static bool fork_and_wait(struct subject *self)
{
	return start_sharer() > 0;
}

static bool run_plain_program(struct subject *self)
{
	execlp("sleep", "sleep", "600", NULL);
	die("cannot run sleep");
}

TEST_F(safety, a_target_that_exits_execs_unmaps_or_forks_in_mid_move_loses_nothing)
{
	struct subject subject = start_subject(BIG_NODE, LONG, MADV_NOHUGEPAGE);

	EXPECT_EQ(ESRCH, move_with(&subject, leave, NULL));
	EXPECT_EQ(7, exit_status(subject.pid));

	subject = start_subject(BIG_NODE, LONG, MADV_NOHUGEPAGE);
	EXPECT_EQ(0, move_with(&subject, run_plain_program, &self->report));
	EXPECT_LT(self->report.after.resident, 4 * LEN);
	EXPECT_EQ(0, waitpid(subject.pid, NULL, WNOHANG));

	subject = start_subject(BIG_NODE, LONG, MADV_NOHUGEPAGE);
	EXPECT_EQ(0, move_with(&subject, unmap_upper_part, &self->report));
	EXPECT_EQ(subject.len, bytes_of(&subject, HBM_NODE));
	EXPECT_EQ(0, self->report.left[PMBIND_LEFT_BUSY]);
	EXPECT_TRUE(tell(&subject, is_intact));

	subject = start_subject(BIG_NODE, LONG, MADV_NOHUGEPAGE);
	EXPECT_EQ(0, move_with(&subject, fork_and_wait, &self->report));
	EXPECT_GE(self->report.left[PMBIND_LEFT_SHARED], bytes_of(&subject, BIG_NODE));
	EXPECT_GT(bytes_of(&subject, BIG_NODE), 0);
	EXPECT_TRUE(tell(&subject, is_intact));
}

TEST_F(safety, rights_that_are_lost_in_mid_move_end_it)
{
	struct subject execs = start_subject(BIG_NODE, LONG, MADV_NOHUGEPAGE);
	struct subject hides = start_subject(BIG_NODE, LONG, MADV_NOHUGEPAGE);

	install_setuid_program();
	ASSERT_TRUE(tell(&execs, turn_into_nobody) && tell(&hides, turn_into_nobody));
	become_nobody();
	EXPECT_EQ(EPERM, move_with(&execs, run_setuid_program, NULL));
	EXPECT_EQ(EPERM, move_with(&hides, stop_being_dumpable, &self->report));
	EXPECT_LT(self->report.moved, LONG);
	EXPECT_TRUE(tell(&hides, is_intact));
}

/* A mover of a @subject, which stops at each move_pages(2). */
struct stepped {
	struct subject subject;
	struct memid_move_report *report;
	atomic_int listener;
	int result;
	bool is_crowded;
};

static void *move_stepped(void *argument)
{
	struct stepped *stepped = argument;

	memid_set_threads(1);
	stepped->listener = intercept(SYS_move_pages);
	stepped->result = move_pid(stepped->subject.pid, "bind:hbm,ddr@3", NULL, stepped->report);
	return NULL;
}

/* It leaves room for the step that has begun, which is a sixteenth of the HBM. */
static void crowd_before_first_move(const struct seccomp_data *call, void *context)
{
	struct stepped *stepped = context;
	size_t taken;

	if (stepped->is_crowded || !is_move_of_pages(call))
		return;
	munmap(exhaust(id_on(HBM_NODE), &taken), 20 * MIB);
	drain_cpu_lists(HBM_NODE);
	stepped->is_crowded = true;
}

TEST(a_neighbour_that_takes_the_room_in_mid_batch_keeps_the_reserve_of_the_node)
{
	struct memid_move_report report;
	struct stepped stepped = { .report = &report };
	pthread_t mover;

	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(LIBRARY);
	stepped.subject = start_subject(BIG_NODE, LONG, MADV_HUGEPAGE);
	ASSERT_EQ(0, pthread_create(&mover, NULL, move_stepped, &stepped));
	ASSERT_TRUE(within(30, stepped.listener));
	let_through(stepped.listener, crowd_before_first_move, &stepped);
	pthread_join(mover, NULL);

	EXPECT_EQ(0, stepped.result);
	EXPECT_GE(above_high_watermark(HBM_NODE), 0);
	EXPECT_GE(bytes_of(&stepped.subject, HBM_NODE), 8 * MIB);
	EXPECT_EQ(LONG, bytes_of(&stepped.subject, HBM_NODE) + bytes_of(&stepped.subject, SMALL_NODE));
	EXPECT_EQ(0, report.left[PMBIND_LEFT_BUSY]);
	EXPECT_TRUE(tell(&stepped.subject, is_intact));
}

TEST_F(safety, a_frozen_target_is_moved)
{
	struct subject subject = start_subject(BIG_NODE, LEN, MADV_NOHUGEPAGE);

	write_text("1", CGROUP "/cgroup.freeze");
	ASSERT_TRUE(within(10, field(read_text(CGROUP "/cgroup.events"), "frozen ")));
	EXPECT_EQ(0, move_cgroup("hbm", NULL, NULL));
	EXPECT_EQ(LEN, bytes_of(&subject, HBM_NODE));
	write_text("0", CGROUP "/cgroup.freeze");
	EXPECT_TRUE(tell(&subject, is_intact));
}

TEST_F(safety, a_mover_that_is_killed_loses_nothing)
{
	struct subject subject = start_subject(BIG_NODE, LONG, MADV_NOHUGEPAGE);

	for (int round = 0; round < 3; round++) {
		uint64_t moved = vmstat("pgalloc_normal") + vmstat("pgalloc_dma32");
		pid_t mover = fork_until_stopped();

		while (!mover)
			if (move_pid(subject.pid, "hbm", NULL, NULL) || move_pid(subject.pid, "ddr@2", NULL, NULL))
				_exit(1);
		EXPECT_TRUE(within(60, vmstat("pgalloc_normal") + vmstat("pgalloc_dma32") > moved + PAGES(LONG) / 2));
		kill(mover, SIGKILL);
		EXPECT_EQ(-SIGKILL, exit_status(mover));
		EXPECT_EQ(LONG, bytes_of(&subject, HBM_NODE) + bytes_of(&subject, BIG_NODE));
		EXPECT_TRUE(tell(&subject, is_intact));
	}
}

FIXTURE(raw) {
	struct subject subject;
	struct pmbind_args args;
	uint64_t id;
};

static int open_file_of(pid_t pid, const char *name, int flags)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return open_or_die(path, flags);
}

/* Each test starts with a valid request to move a subject to the HBM. */
FIXTURE_SETUP(raw)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	set_up(RAW);
	self->subject = start_subject(BIG_NODE, LEN, MADV_NOHUGEPAGE);
	self->id = id_on(HBM_NODE);
	self->args = args_for(self->subject.addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, &self->id, 1);
	self->args.process = (struct memid_process){ self->subject.pid, open_file_of(self->subject.pid, "pagemap", O_RDONLY) };
}

FIXTURE_TEARDOWN_PARENT(raw)
{
	tear_down();
}

static int bind_as(struct pmbind_args args, int mode, unsigned int flags)
{
	args.mode = mode;
	args.flags = flags;
	args.nr_ids = mode != PMBIND_DEFAULT;
	return call(MEMORYIDS_IOC_PMBIND, &args);
}

/* The errno of three ioctls, which must be the same. */
static int call_for(struct pmbind_args args, pid_t tid, int pagemap)
{
	struct memid_extent extent;
	struct memoryids_where_args where = {
		sizeof(where), 0, args.addr, args.len, (uintptr_t)&extent, 1, .process = { tid, pagemap },
	};
	struct memoryids_binding_args binding = { sizeof(binding), .process = where.process };
	int err = call(MEMORYIDS_IOC_WHERE, &where);

	args.process = where.process;
	return call(MEMORYIDS_IOC_PMBIND, &args) == err && call(MEMORYIDS_IOC_GET_BINDING, &binding) == (err ?: ENOENT) ? err : -1;
}

static bool has_no_binding(struct subject *self)
{
	return !*bindings(self->addr, self->len);
}

TEST_F(raw, an_outsider_only_moves_pages)
{
	EXPECT_TRUE(module_has(MEMORYIDS_FEATURE_OTHER_PROCESSES));
	EXPECT_EQ(EINVAL, bind_as(self->args, PMBIND_BIND, 0));
	EXPECT_EQ(EINVAL, bind_as(self->args, PMBIND_BIND, PMBIND_F_MOVE | PMBIND_F_POPULATE));
	EXPECT_EQ(EINVAL, bind_as(self->args, PMBIND_BIND, PMBIND_F_MOVE | PMBIND_F_KEEP));
	EXPECT_EQ(EINVAL, bind_as(self->args, PMBIND_BIND, PMBIND_F_MOVE | PMBIND_F_WHILE_KEPT));
	EXPECT_EQ(EINVAL, bind_as(self->args, PMBIND_DEFAULT, PMBIND_F_MOVE));
	EXPECT_EQ(LEN, bytes_of(&self->subject, BIG_NODE));

	EXPECT_EQ(0, call(MEMORYIDS_IOC_PMBIND, &self->args));
	EXPECT_EQ(LEN, bytes_of(&self->subject, HBM_NODE));
	EXPECT_TRUE(tell(&self->subject, has_no_binding));
	EXPECT_TRUE(tell(&self->subject, is_intact));
}

static bool drop_policy_of_first_half(struct subject *self)
{
	set_node(self->addr, self->len, BIG_NODE);
	return !mbind(self->addr, self->len / 2, MPOL_DEFAULT, NULL, 0, 0);
}

TEST_F(raw, a_move_can_stop_at_a_mapping_with_a_node_policy)
{
	ASSERT_TRUE(tell(&self->subject, drop_policy_of_first_half));
	EXPECT_EQ(ESTALE, bind_as(self->args, PMBIND_BIND, PMBIND_F_MOVE | PMBIND_F_WHILE_UNBOUND));
	EXPECT_EQ(LEN / 2, bytes_of(&self->subject, HBM_NODE));

	self->args.process = (struct memid_process){};
	EXPECT_EQ(EINVAL, bind_as(self->args, PMBIND_BIND, PMBIND_F_MOVE | PMBIND_F_WHILE_UNBOUND));
}

TEST_F(raw, the_descriptor_must_be_the_pagemap_of_that_process)
{
	pid_t pid = self->subject.pid;

	EXPECT_EQ(EBADF, call_for(self->args, pid, -1));
	EXPECT_EQ(EBADF, call_for(self->args, pid, open_file_of(pid, "mem", O_RDONLY)));
	EXPECT_EQ(EBADF, call_for(self->args, pid, open_file_of(pid, "pagemap", O_PATH)));
	EXPECT_EQ(EBADF, call_for(self->args, pid, open_or_die("/tmp/pagemap", O_RDONLY | O_CREAT)));
	unlink("/tmp/pagemap");
	EXPECT_EQ(ESRCH, call_for(self->args, pid, open_file_of(getpid(), "pagemap", O_RDONLY)));
	EXPECT_EQ(ESRCH, call_for(self->args, -1, self->args.process.pagemap));
	EXPECT_EQ(ESRCH, call_for(self->args, 2, self->args.process.pagemap));
	EXPECT_EQ(EINVAL, call_for(self->args, 0, self->args.process.pagemap));
	EXPECT_EQ(LEN, bytes_of(&self->subject, BIG_NODE));

	stop(pid);
	EXPECT_EQ(ESRCH, call_for(self->args, pid, self->args.process.pagemap));
}

TEST_F(raw, a_descriptor_from_someone_with_more_rights_gives_none)
{
	become_nobody();
	EXPECT_EQ(EPERM, call_for(self->args, self->subject.pid, self->args.process.pagemap));
	EXPECT_TRUE(tell(&self->subject, lies_where_it_did));
}

TEST_F(raw, a_descriptor_from_before_a_setuid_exec_gives_no_rights)
{
	install_setuid_program();
	ASSERT_TRUE(tell(&self->subject, turn_into_nobody));
	become_nobody();
	EXPECT_EQ(EPERM, bind_as(self->args, PMBIND_BIND, PMBIND_F_MOVE_ALL));
	EXPECT_EQ(0, call_for(self->args, self->subject.pid, self->args.process.pagemap));
	tell(&self->subject, run_setuid_program);
	EXPECT_EQ(EPERM, call_for(self->args, self->subject.pid, self->args.process.pagemap));
}

TEST_F(raw, the_real_user_counts_as_for_move_pages)
{
	ASSERT_TRUE(tell(&self->subject, turn_into_nobody));
	ASSERT_EQ(0, setresgid(1, NOBODY, NOBODY) || setresuid(1, NOBODY, NOBODY));
	EXPECT_EQ(EPERM, call_for(self->args, self->subject.pid, self->args.process.pagemap));
	EXPECT_TRUE(tell(&self->subject, lies_where_it_did));
}

TEST_F(raw, the_cpuset_of_the_target_holds)
{
	write_text("0,2", CGROUP "/cpuset.mems");
	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_PMBIND, &self->args));
	EXPECT_EQ(0, bytes_of(&self->subject, HBM_NODE));
}

TEST_HARNESS_MAIN
