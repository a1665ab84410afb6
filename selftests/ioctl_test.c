// SPDX-License-Identifier: GPL-2.0
/* The form of the ioctls: sizes, pointers, signals and the query. No library. */
#include <fcntl.h>
#include <signal.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "harness.h"
#include "raw.h"

#define LEN (8 * MIB)

FIXTURE(ioctl) {
	char *addr;
	uint64_t id;
	uint64_t placed;
	struct pmbind_args args;
	struct memid_extent extents[8];
	struct memoryids_where_args where;
};

FIXTURE_SETUP(ioctl)
{
	set_module(true);
	self->addr = map(LEN, MADV_NOHUGEPAGE);
	set_node(self->addr, LEN, 0);
	self->id = id_on(whole_node());
	self->args = args_for(self->addr, LEN, PMBIND_BIND, PMBIND_F_POPULATE, &self->id, 1);
	self->args.placed = (uintptr_t)&self->placed;
	self->where = (struct memoryids_where_args){
		.size = sizeof(self->where),
		.addr = (uintptr_t)self->addr,
		.len = LEN,
		.extents = (uintptr_t)self->extents,
		.max_extents = ARRAY_SIZE(self->extents),
	};
}

FIXTURE_TEARDOWN(ioctl) {}

TEST_F(ioctl, the_device_is_not_open_to_everyone)
{
	struct stat status;

	ASSERT_EQ(0, stat(DEVICE, &status));
	EXPECT_EQ(S_IFCHR | 0660, status.st_mode);
}

TEST_F(ioctl, an_unknown_command_is_enotty)
{
	EXPECT_EQ(ENOTTY, call(_IO(MEMORYIDS_IOC_TYPE, 0x7f), &self->args));
	EXPECT_EQ(ENOTTY, call(_IO(MEMORYIDS_IOC_TYPE, 0x03), &self->args));
}

TEST_F(ioctl, an_argument_may_grow_by_zeroes_only)
{
	struct { struct pmbind_args args; uint64_t future; } grown = { self->args, 1 };

	grown.args.size = sizeof(grown);
	EXPECT_EQ(E2BIG, call(MEMORYIDS_IOC_PMBIND, &grown));
	grown.args.size = UINT32_MAX;
	EXPECT_EQ(E2BIG, call(MEMORYIDS_IOC_PMBIND, &grown));
	grown.args.size = offsetof(struct pmbind_args, threads) - 8;
	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_PMBIND, &grown));
	EXPECT_EQ(0, bytes_present(self->addr, LEN));

	/* What lies beyond a shorter one is not read. */
	grown.args.size = offsetof(struct pmbind_args, threads);
	grown.args.nodes = 1;
	EXPECT_EQ(0, call(MEMORYIDS_IOC_PMBIND, &grown));
	grown.args.nodes = 0;

	grown.args.size = sizeof(grown);
	grown.future = 0;
	EXPECT_EQ(0, call(MEMORYIDS_IOC_PMBIND, &grown));
	EXPECT_EQ(LEN, bytes_on(self->addr, LEN, whole_node()));
}

TEST_F(ioctl, bad_pointers_are_efault_and_change_nothing)
{
	struct pmbind_args *readonly = (void *)map(PAGE, MADV_NORMAL);

	*readonly = self->args;
	ASSERT_EQ(0, mprotect(readonly, PAGE, PROT_READ));
	EXPECT_EQ(EFAULT, call(MEMORYIDS_IOC_PMBIND, NULL));
	EXPECT_EQ(EFAULT, call(MEMORYIDS_IOC_PMBIND, readonly));
	self->args.placed = (uintptr_t)readonly;
	EXPECT_EQ(EFAULT, call(MEMORYIDS_IOC_PMBIND, &self->args));
	self->args.placed = 0;
	self->args.nodes = (uintptr_t)readonly;
	EXPECT_EQ(EFAULT, call(MEMORYIDS_IOC_PMBIND, &self->args));
	self->args.nodes = 0;
	self->args.addr = 0xffff888000000000;
	EXPECT_EQ(EFAULT, call(MEMORYIDS_IOC_PMBIND, &self->args));
	EXPECT_EQ(0, bytes_present(self->addr, LEN));
	EXPECT_STREQ("", bindings(self->addr, LEN));

	self->where.extents = (uintptr_t)readonly;
	EXPECT_EQ(EFAULT, call(MEMORYIDS_IOC_WHERE, &self->where));
}

TEST_F(ioctl, flags_and_padding_must_be_zero)
{
	struct memoryids_binding_args flagged = { .size = sizeof(flagged), .flags = 1 };
	struct memoryids_activity_args activity = { .size = sizeof(activity), .flags = 1 };

	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_GET_BINDING, &flagged));
	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_GET_ACTIVITY, &activity));
	self->args.pad = 1;
	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_PMBIND, &self->args));
	self->where.flags = 2;
	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_WHERE, &self->where));
}

TEST_F(ioctl, the_next_id_checks_its_argument_and_stays_within_the_buffer)
{
	char cpulist[64];
	struct memoryids_id_args args = { sizeof(args), .cpulist = (uintptr_t)cpulist, .cpulist_size = UINT64_MAX };

	ASSERT_EQ(0, call(MEMORYIDS_IOC_NEXT_ID, &args));
	args.cpulist_size = strlen(cpulist) + 1;
	EXPECT_EQ(0, call(MEMORYIDS_IOC_NEXT_ID, &args));
	cpulist[--args.cpulist_size] = 'x';
	EXPECT_EQ(ERANGE, call(MEMORYIDS_IOC_NEXT_ID, &args));
	EXPECT_EQ('x', cpulist[args.cpulist_size]);

	args = (struct memoryids_id_args){ sizeof(args), .cpulist_size = sizeof(cpulist) };
	EXPECT_EQ(EFAULT, call(MEMORYIDS_IOC_NEXT_ID, &args));
	args.id = UINT64_MAX;
	EXPECT_EQ(ENOENT, call(MEMORYIDS_IOC_NEXT_ID, &args));
	args.flags = 1;
	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_NEXT_ID, &args));
}

static struct memoryids_activity_args activity_now(void)
{
	struct memoryids_activity_args activity = { .size = sizeof(activity), .nr_kept = 9 };

	if (call(MEMORYIDS_IOC_GET_ACTIVITY, &activity))
		die("cannot read the activity");
	return activity;
}

TEST_F(ioctl, the_activity_counts_kept_and_hot_bindings_and_changes_to_kept_pages)
{
	char *kept = self->addr, *hot = kept + LEN / 4, *plain = kept + LEN / 2;
	uint64_t changes;

	fill(self->addr, LEN);
	EXPECT_EQ(0, activity_now().nr_kept);
	ASSERT_EQ(0, raw_bind(kept, LEN / 4, PMBIND_BIND, PMBIND_F_KEEP, NULL, LIST(whole_node())));
	ASSERT_EQ(0, raw_bind(hot, LEN / 4, PMBIND_HOT, PMBIND_F_KEEP, NULL, LIST(whole_node())));
	ASSERT_EQ(0, raw_bind(plain, LEN / 4, PMBIND_BIND, 0, NULL, LIST(whole_node())));
	munmap(kept + PAGE, PAGE);
	EXPECT_EQ(2, activity_now().nr_kept);
	EXPECT_EQ(1, activity_now().nr_hot);
	EXPECT_EQ(2, activity_now().binds);

	changes = activity_now().changes;
	madvise(hot, LEN / 2, MADV_DONTNEED);
	EXPECT_EQ(changes, activity_now().changes);
	madvise(kept, PAGE, MADV_DONTNEED);
	EXPECT_LT(changes, activity_now().changes);

	munmap(self->addr, LEN);
	EXPECT_EQ(0, activity_now().nr_kept + activity_now().nr_hot);
}

TEST_F(ioctl, resume_must_lie_in_the_range)
{
	self->args.resume = self->args.addr + LEN + PAGE;
	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_PMBIND, &self->args));
	self->args.resume = self->args.addr - PAGE;
	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_PMBIND, &self->args));
	self->args.resume = self->args.addr + 1;
	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_PMBIND, &self->args));
}

TEST_F(ioctl, a_resumed_call_skips_the_ids_that_were_full)
{
	self->args.resume = self->args.addr;
	self->args.nr_full = 2;
	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_PMBIND, &self->args));
	self->args.nr_full = 1;
	EXPECT_EQ(ENOMEM, call(MEMORYIDS_IOC_PMBIND, &self->args));
	EXPECT_EQ(0, bytes_present(self->addr, LEN));

	/* That call finished, so the same argument now starts afresh. */
	EXPECT_EQ(0, call(MEMORYIDS_IOC_PMBIND, &self->args));
	EXPECT_EQ(LEN, bytes_on(self->addr, LEN, whole_node()));
}

TEST_F(ioctl, the_arguments_may_lie_in_the_range_that_moves)
{
	struct pmbind_args *inside = (void *)self->addr;

	*inside = self->args;
	inside->flags |= PMBIND_F_MOVE;
	EXPECT_EQ(0, call(MEMORYIDS_IOC_PMBIND, inside));
	EXPECT_EQ(LEN, bytes_on(self->addr, LEN, whole_node()));
}

TEST_F(ioctl, an_inherited_descriptor_acts_on_its_user)
{
	int fd = open(DEVICE, O_RDWR);
	pid_t child = fork();

	if (!child)
		_exit(ioctl(fd, MEMORYIDS_IOC_PMBIND, &self->args) ||
		      bytes_on(self->addr, LEN, whole_node()) != LEN);
	EXPECT_EQ(0, exit_status(child));
	EXPECT_EQ(0, bytes_present(self->addr, LEN));
	EXPECT_STREQ("", bindings(self->addr, LEN));
}

TEST_F(ioctl, a_descriptor_that_is_sent_acts_on_its_receiver)
{
	union { struct cmsghdr header; char room[CMSG_SPACE(sizeof(int))]; } control = {
		{ .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS }
	};
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };
	int sockets[2], *fd = (int *)CMSG_DATA(&control.header);
	pid_t child;

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets));
	child = fork();
	if (!child)
		_exit(recvmsg(sockets[1], &message, 0) || ioctl(*fd, MEMORYIDS_IOC_PMBIND, &self->args) ||
		      bytes_on(self->addr, LEN, whole_node()) != LEN);

	*fd = open(DEVICE, O_RDWR);
	ASSERT_EQ(0, sendmsg(sockets[0], &message, 0));
	EXPECT_EQ(0, exit_status(child));
	EXPECT_EQ(0, bytes_present(self->addr, LEN));
	EXPECT_STREQ("", bindings(self->addr, LEN));
}

TEST_F(ioctl, default_populates_under_the_node_policy)
{
	EXPECT_EQ(0, raw_bind(self->addr, LEN, PMBIND_DEFAULT, PMBIND_F_POPULATE | PMBIND_F_STRICT,
			      NULL, NULL, 0));
	EXPECT_EQ(LEN, bytes_on(self->addr, LEN, 0));
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
	signals++;
}

/* Populates 128 MiB while a signal arrives every few milliseconds. */
static int bind_under_signals(FIXTURE_DATA(ioctl) *self, int action_flags)
{
	struct sigaction action = { .sa_handler = count_signal, .sa_flags = action_flags };
	struct itimerval often = { { 0, 4000 }, { 0, 4000 } }, never = {};
	int fd = open(DEVICE, O_RDWR), err;

	self->addr = map(128 * MIB, MADV_NOHUGEPAGE);
	set_node(self->addr, 128 * MIB, 0);
	self->args.addr = (uintptr_t)self->addr;
	self->args.len = 128 * MIB;

	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	err = ERRNO_OF(ioctl(fd, MEMORYIDS_IOC_PMBIND, &self->args));
	setitimer(ITIMER_REAL, &never, NULL);
	return err;
}

TEST_F(ioctl, a_signal_is_eintr_and_the_call_can_resume)
{
	ASSERT_EQ(EINTR, bind_under_signals(self, 0));
	EXPECT_GT(self->args.resume, self->args.addr);
	EXPECT_EQ(self->args.resume - self->args.addr, bytes_present(self->addr, 128 * MIB));
	EXPECT_STRNE("", bindings(self->addr, 128 * MIB));

	EXPECT_EQ(0, call(MEMORYIDS_IOC_PMBIND, &self->args));
	EXPECT_EQ(0, self->args.resume);
	EXPECT_EQ(PAGES(128 * MIB), self->placed);
	EXPECT_EQ(128 * MIB, bytes_on(self->addr, 128 * MIB, whole_node()));
}

TEST_F(ioctl, sa_restart_hides_signals)
{
	ASSERT_EQ(0, bind_under_signals(self, SA_RESTART));
	EXPECT_GT(signals, 1);
	EXPECT_EQ(PAGES(128 * MIB), self->placed);
	EXPECT_EQ(128 * MIB, bytes_on(self->addr, 128 * MIB, whole_node()));
}

TEST_F(ioctl, where_fills_what_fits_and_can_go_on)
{
	set_node(self->addr, LEN, whole_node());
	fill(self->addr + PAGE, 3 * PAGE);
	self->where.max_extents = 2;
	self->extents[2].len = 77;

	ASSERT_EQ(0, call(MEMORYIDS_IOC_WHERE, &self->where));
	ASSERT_EQ(2, self->where.nr_extents);
	EXPECT_EQ(MEMID_ABSENT, self->extents[0].state);
	EXPECT_EQ(MEMID_RESIDENT, self->extents[1].state);
	EXPECT_EQ((uintptr_t)self->addr + PAGE, self->extents[1].addr);
	EXPECT_EQ(3 * PAGE, self->extents[1].len);
	EXPECT_EQ(self->id, self->extents[1].id);
	EXPECT_EQ(whole_node(), self->extents[1].node);
	EXPECT_EQ(77, self->extents[2].len);

	self->where.addr += 4 * PAGE;
	self->where.len -= 4 * PAGE;
	ASSERT_EQ(0, call(MEMORYIDS_IOC_WHERE, &self->where));
	EXPECT_EQ(1, self->where.nr_extents);
	EXPECT_EQ(LEN - 4 * PAGE, self->extents[0].len);
}

TEST_F(ioctl, where_refuses_holes_and_an_empty_array)
{
	self->where.len += PAGE;
	EXPECT_EQ(EFAULT, call(MEMORYIDS_IOC_WHERE, &self->where));
	self->where.max_extents = 0;
	EXPECT_EQ(EINVAL, call(MEMORYIDS_IOC_WHERE, &self->where));
}

#ifdef __x86_64__
TEST_F(ioctl, a_32_bit_program_binds_and_asks)
{
	EXPECT_EQ(0, shell("./caller32 %lu", self->id));
}
#endif

#define HUGE_BIND (384 * MIB)

static void *bind_hugely(void *addr)
{
	return (void *)(long)raw_bind(addr, HUGE_BIND, PMBIND_PREFERRED, PMBIND_F_POPULATE, NULL,
				      LIST(whole_node()));
}

TEST_F(ioctl, a_huge_bind_lets_other_threads_map_memory)
{
	char *addr = map(HUGE_BIND, MADV_NOHUGEPAGE);
	pthread_t thread;
	void *err;

	ASSERT_EQ(0, pthread_create(&thread, NULL, bind_hugely, addr));
	while (!frame_of(addr))
		continue;
	munmap(map(PAGE, MADV_NORMAL), PAGE);
	EXPECT_EQ(0, frame_of(addr + HUGE_BIND - PAGE));
	pthread_join(thread, &err);
	EXPECT_EQ(NULL, err);
}

TEST_F(ioctl, a_huge_bind_is_killable_at_once)
{
	struct rusage usage;
	pid_t child = fork();
	int status;

	if (!child)
		_exit(!!bind_hugely(map(HUGE_BIND, MADV_NOHUGEPAGE)));
	while (field(read_text("/proc/%d/status", child), "RssAnon:") < 8192)
		continue;
	kill(child, SIGKILL);
	ASSERT_EQ(child, wait4(child, &status, 0, &usage));
	EXPECT_TRUE(WIFSIGNALED(status));
	EXPECT_LT(usage.ru_maxrss * 1024, HUGE_BIND / 4 * 3);
}

TEST_HARNESS_MAIN
