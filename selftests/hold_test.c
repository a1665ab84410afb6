// SPDX-License-Identifier: GPL-2.0
/* memid_hold_device(), in programs that do not look after its descriptor. */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "harness.h"
#include "paths.h"

#define LEN	(4 * PAGE)
#define MAX_FD	64

/* Returns the lowest descriptor of the device from @fd on, or -1. */
static int device_from(int fd)
{
	struct stat device, file;

	if (stat(DEVICE, &device))
		die("no device");
	for (; fd < MAX_FD; fd++)
		if (!fstat(fd, &file) && S_ISCHR(file.st_mode) && file.st_rdev == device.st_rdev)
			return fd;
	return -1;
}

/* Only the module can reach one id of a shared node. */
static bool binds_by_module(void)
{
	char *addr = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);
	struct memid_policy pmem;

	return !memid_policy_parse(&pmem, "bind:pmem") && !memid_bind(addr, LEN, &pmem, PMBIND_F_MOVE) &&
	       bytes_in(addr, LEN, frames_named("dax0.0")) == LEN;
}

FIXTURE(hold) {
	int device;
};

FIXTURE_SETUP(hold)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(LIBRARY);
	ASSERT_TRUE(binds_by_module());
	ASSERT_EQ(-1, device_from(0));

	ASSERT_EQ(0, memid_hold_device(1));
	ASSERT_TRUE(binds_by_module());
	self->device = device_from(0);
	ASSERT_LE(0, self->device);
}

FIXTURE_TEARDOWN(hold) {}

TEST_F(hold, keeps_one_descriptor_until_it_is_ended)
{
	EXPECT_TRUE(binds_by_module());
	EXPECT_EQ(self->device, device_from(0));
	EXPECT_EQ(-1, device_from(self->device + 1));
	EXPECT_EQ(FD_CLOEXEC, fcntl(self->device, F_GETFD));

	EXPECT_EQ(1, memid_hold_device(0));
	EXPECT_TRUE(binds_by_module());
	EXPECT_EQ(-1, device_from(0));
	set_module(false);
}

TEST_F(hold, leaves_alone_the_file_that_takes_its_number)
{
	int null = open_or_die("/dev/null", O_RDWR);

	ASSERT_EQ(self->device, dup2(null, self->device));
	EXPECT_TRUE(binds_by_module());
	ASSERT_EQ(0, close(device_from(0)));
	EXPECT_TRUE(binds_by_module());

	self->device = device_from(0);
	ASSERT_EQ(self->device, dup2(null, self->device));
	memid_hold_device(0);
	EXPECT_EQ(1, write(self->device, "", 1));
}

TEST_F(hold, does_not_take_another_descriptor_of_the_device_for_its_own)
{
	int other = open_or_die(DEVICE, O_RDWR);

	ASSERT_EQ(self->device, dup2(other, self->device));
	ASSERT_EQ(0, close(other));
	EXPECT_TRUE(binds_by_module());
	EXPECT_LE(0, device_from(self->device + 1));

	memid_hold_device(0);
	EXPECT_EQ(self->device, device_from(0));
}

/* The child could not open the device itself. */
TEST_F(hold, serves_a_child_of_fork_for_its_own_pages)
{
	struct memid_policy pmem;
	pid_t child;

	ASSERT_EQ(0, memid_policy_parse(&pmem, "bind:pmem"));
	child = fork();
	if (!child) {
		char *addr = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);

		become_nobody();
		_exit(memid_bind(addr, LEN, &pmem, PMBIND_F_MOVE) || bytes_on(addr, LEN, SHARED_NODE) != LEN);
	}
	EXPECT_EQ(0, exit_status(child));
}

/* Once this is set, the next calloc() of another thread binds it, as an allocator over the library might. */
static char *_Atomic page_to_bind;

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
void *__libc_calloc(size_t count, size_t size);

void *calloc(size_t count, size_t size)
{
	char *page = gettid() == getpid() ? NULL : atomic_exchange(&page_to_bind, NULL);

	if (page && memid_bind(page, PAGE, NULL, 0))
		die("cannot bind: %s", memid_last_error());
	return __libc_calloc(count, size);
}

TEST_F(hold, is_not_moved_to_the_descriptors_of_the_rebalancer_by_an_allocator_that_binds)
{
	char *kept = map_on(BIG_NODE, LEN, MADV_NOHUGEPAGE);

	/* The rebalancer gets the program's descriptor, so hold another afterwards. */
	memid_hold_device(0);
	ASSERT_EQ(0, bind_nodes(kept, LEN, PMBIND_BIND, PMBIND_F_KEEP, NULL, LIST(HBM_NODE)));
	memid_hold_device(1);
	ASSERT_TRUE(binds_by_module());

	page_to_bind = map(PAGE, MADV_NORMAL);
	ASSERT_TRUE(within(10, !page_to_bind && node_of(kept) == HBM_NODE));
	memid_hold_device(0);
	EXPECT_EQ(-1, device_from(0));
}

TEST_HARNESS_MAIN
