// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading. The kernel's log is judged from outside. No library. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harness.h"
#include "raw.h"

#define ROUNDS	100
#define LEN	(64 * PAGE)

static char *bind_something(int node)
{
	char *addr = map_on(0, LEN, MADV_NORMAL);

	if (raw_bind(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL, &node, 1) ||
	    bytes_on(addr, LEN, node) != LEN)
		die("cannot bind");
	return addr;
}

/* Binds, stops until the module is gone, and then unmaps, which a stale notifier would see. */
static pid_t start_survivor(int node)
{
	pid_t child = fork();
	char *addr;

	if (child)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	addr = bind_something(node);
	raise(SIGSTOP);
	_exit(!intact(addr, LEN) || munmap(addr, LEN));
}

TEST(loads_and_unloads_under_bound_processes)
{
	int node = whole_node(), status;

	for (int round = 0; round < ROUNDS; round++) {
		pid_t survivor, quitter;
		char *addr;

		set_module(true);
		survivor = start_survivor(node);
		ASSERT_EQ(survivor, waitpid(survivor, &status, WUNTRACED));
		ASSERT_TRUE(WIFSTOPPED(status));
		addr = bind_something(node);

		/* This one exits while the module unloads. */
		quitter = start_survivor(node);
		ASSERT_EQ(quitter, waitpid(quitter, &status, WUNTRACED));
		kill(quitter, SIGKILL);

		set_module(false);
		ASSERT_FALSE(exists("/sys/devices/system/memoryids"));
		ASSERT_FALSE(exists(DEVICE));

		kill(survivor, SIGCONT);
		ASSERT_EQ(0, exit_status(survivor));
		ASSERT_EQ(-SIGKILL, exit_status(quitter));
		ASSERT_TRUE(intact(addr, LEN));
		ASSERT_EQ(0, munmap(addr, LEN));
	}
}

TEST(a_reload_forgets_the_bindings)
{
	char *addr;

	set_module(true);
	addr = bind_something(whole_node());
	EXPECT_STRNE("", bindings(addr, LEN));
	set_module(false);
	set_module(true);
	EXPECT_STREQ("", bindings(addr, LEN));
}

TEST(an_open_device_holds_the_module)
{
	set_module(true);
	ASSERT_LE(0, open(DEVICE, O_RDWR));
	EXPECT_EQ(EWOULDBLOCK, ERRNO_OF(syscall(SYS_delete_module, "memoryids", O_NONBLOCK)));
}

TEST_HARNESS_MAIN
