// SPDX-License-Identifier: GPL-2.0
/* Confined callers: cpusets, memory limits, other users and seccomp. */
#include <linux/sched.h>
#include <numaif.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "harness.h"
#include "paths.h"

#define LEN	(4 * MIB)
#define PLACE	(PMBIND_F_MOVE | PMBIND_F_POPULATE)

FIXTURE(confined) {
	char *addr;
};

ALL_PATHS(confined);

FIXTURE_SETUP(confined)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(variant->path);
	self->addr = map(LEN, MADV_NORMAL);
}

/* By the parent, which is still root and outside the cgroup. */
FIXTURE_TEARDOWN_PARENT(confined)
{
	rmdir(CGROUP);
	chown(DEVICE, 0, 0);
}

TEST_F(confined, an_id_outside_the_cpuset_is_skipped)
{
	enter_cgroup("cpuset.mems", "0,2");
	EXPECT_EQ(0, bind_nodes(self->addr, LEN, PMBIND_BIND, PLACE, NULL,
				LIST(HBM_NODE, BIG_NODE)));
	EXPECT_EQ(LEN, bytes_on(self->addr, LEN, BIG_NODE));
}

TEST_F(confined, a_list_wholly_outside_the_cpuset_is_einval)
{
	enter_cgroup("cpuset.mems", "0,2");
	for (int mode = PMBIND_PREFERRED; mode <= PMBIND_BIND; mode++)
		EXPECT_EQ(EINVAL, bind_nodes(self->addr, LEN, mode, PLACE, NULL,
					     LIST(HBM_NODE, SMALL_NODE)));
	EXPECT_EQ(0, bytes_present(self->addr, LEN));
	EXPECT_EQ(MPOL_DEFAULT, node_policy_of(self->addr));
}

TEST_F(confined, a_spill_stays_in_the_cpuset)
{
	size_t len = 280 * MIB;
	char *addr = map(len, MADV_NORMAL);

	/* Linux 6.1 does not tell where a page is that NUMA balancing has marked. */
	set_node(addr, len, BIG_NODE);
	enter_cgroup("cpuset.mems", "1,2");
	EXPECT_EQ(0, bind_nodes(addr, len, PMBIND_PREFERRED, PLACE, NULL, LIST(HBM_NODE)));
	EXPECT_TRUE(lies_in_order(addr, len, LIST(HBM_NODE, BIG_NODE)));
}

TEST_F(confined, a_cpuset_that_shrinks_later_narrows_the_list)
{
	enter_cgroup("cpuset.mems", "0-3");
	ASSERT_EQ(0, bind_nodes(self->addr, LEN, PMBIND_BIND, 0, NULL, LIST(HBM_NODE, SMALL_NODE)));
	fill(self->addr, LEN / 2);

	/* The kernel moves what is there, and later faults must not leave the list. */
	write_text("0,2-3", CGROUP "/cpuset.mems");
	fill(self->addr, LEN);
	if (variant->path != RAW)
		EXPECT_EQ(LEN / 2, bytes_on(self->addr + LEN / 2, LEN / 2, SMALL_NODE));

	EXPECT_EQ(0, bind_nodes(self->addr, LEN, PMBIND_BIND, PLACE | PMBIND_F_STRICT, NULL,
				LIST(HBM_NODE, SMALL_NODE)));
	EXPECT_EQ(LEN, bytes_on(self->addr, LEN, SMALL_NODE));
	EXPECT_TRUE(intact(self->addr, LEN));
}

TEST_F(confined, the_cpuset_also_bars_the_ids_of_a_shared_node)
{
	enter_cgroup("cpuset.mems", "2");
	EXPECT_EQ(0, bind_nodes(self->addr, LEN, PMBIND_BIND, PLACE, NULL,
				LIST(SHARED_NODE, BIG_NODE)));
	EXPECT_EQ(LEN, bytes_on(self->addr, LEN, BIG_NODE));
}

TEST_F(confined, of_two_that_race_for_the_hbm_one_gets_enomem_and_neither_dies)
{
	size_t len = 144 * MIB;
	uint64_t kills = vmstat("oom_kill");
	int results[2], refused = 0, err;
	pid_t racers[2];

	ASSERT_EQ(0, pipe(results));
	for (size_t i = 0; i < ARRAY_SIZE(racers); i++) {
		racers[i] = fork();
		if (racers[i])
			continue;
		err = bind_nodes(map(len, MADV_NORMAL), len, PMBIND_BIND, PLACE, NULL, LIST(HBM_NODE));
		if (write(results[1], &err, sizeof(err)) > 0)
			pause();
		_exit(1);
	}
	close(results[1]);

	for (size_t i = 0; i < ARRAY_SIZE(racers); i++) {
		ASSERT_EQ(sizeof(err), read(results[0], &err, sizeof(err)));
		EXPECT_TRUE(!err || err == ENOMEM);
		refused += err == ENOMEM;
	}
	EXPECT_GE(refused, 1);
	EXPECT_EQ(kills, vmstat("oom_kill"));
	for (size_t i = 0; i < ARRAY_SIZE(racers); i++) {
		kill(racers[i], SIGTERM);
		EXPECT_EQ(-SIGTERM, exit_status(racers[i]));
	}
}

TEST_F(confined, a_memory_limit_is_enomem_and_acts_on_the_bare_ioctl_as_on_any_fault)
{
	bool kills = variant->path == RAW;
	pid_t child;

	if (kills)
		write_text("<4>guest: expecting an OOM kill\n", "/dev/kmsg");
	child = fork();
	if (!child) {
		enter_cgroup("memory.max", "16M");
		_exit(bind_nodes(map(64 * MIB, MADV_NORMAL), 64 * MIB, PMBIND_BIND, PLACE, NULL,
				 LIST(HBM_NODE)));
	}
	EXPECT_EQ(kills ? -SIGKILL : ENOMEM, exit_status(child));
	if (kills)
		write_text("<4>guest: the OOM kill is over\n", "/dev/kmsg");
	EXPECT_EQ(kills, field(read_text(CGROUP "/memory.events"), "\noom_kill ") > 0);
}

TEST_F(confined, a_member_of_the_group_can_bind_but_not_move_all)
{
	chown(DEVICE, 0, NOBODY);
	become_nobody();
	EXPECT_EQ(EPERM, bind_nodes(self->addr, LEN, PMBIND_BIND, PLACE | PMBIND_F_MOVE_ALL, NULL,
				    LIST(HBM_NODE)));
	EXPECT_EQ(0, bytes_on(self->addr, LEN, HBM_NODE));
	EXPECT_EQ(0, bind_nodes(self->addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(HBM_NODE)));
	EXPECT_EQ(LEN, bytes_on(self->addr, LEN, HBM_NODE));
}

TEST(without_access_to_the_device_only_whole_nodes_work)
{
	struct memid_extent extent;
	struct memid_policy policy;
	char *addr;

	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);

	use_path(LIBRARY);
	addr = map_on(SHARED_NODE, LEN, MADV_NORMAL);
	become_nobody();
	EXPECT_TRUE(memid_has_module());

	ASSERT_EQ(1, memid_where(addr, LEN, &extent, 1));
	EXPECT_EQ(MEMID_UNKNOWN, extent.state);
	EXPECT_EQ(SHARED_NODE, extent.node);
	EXPECT_EQ(EACCES, bind_nodes(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(SHARED_NODE)));
	EXPECT_EQ(EACCES, bind_nodes(addr, LEN, PMBIND_BIND, PMBIND_F_KEEP, NULL, LIST(HBM_NODE)));
	EXPECT_EQ(EACCES, ERRNO_OF(memid_get_binding(addr, &policy, NULL, NULL)));

	EXPECT_EQ(0, bind_nodes(addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(SMALL_NODE, HBM_NODE)));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, SMALL_NODE));
	ASSERT_EQ(1, memid_where(addr, LEN, &extent, 1));
	EXPECT_EQ(id_on(SMALL_NODE), extent.id);
}

TEST(where_sysfs_hides_the_ids_a_number_is_a_node_even_with_the_device)
{
	struct memid_policy policy;
	char *addr = map(LEN, MADV_NORMAL);

	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);

	set_module(true);
	ASSERT_NE(HBM_NODE, node_of_id(HBM_NODE));
	ASSERT_EQ(0, syscall(SYS_unshare, CLONE_NEWNS) ?: mount(NULL, "/sys", NULL, MS_PRIVATE, NULL));
	ASSERT_EQ(0, shell("cd /sys/devices/system && mount -o bind node /tmp && mount -t tmpfs none . && %s",
			   "cd $PWD && mkdir node && mount -o move /tmp node"));

	ASSERT_EQ(0, memid_policy_parse(&policy, "bind:1"));
	EXPECT_EQ(0, memid_bind(addr, LEN, &policy, PLACE));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, HBM_NODE));
}

FIXTURE(seccomp) {
	char *addr;
	struct outcome outcome;
};

LIBRARY_PATHS(seccomp);

FIXTURE_SETUP(seccomp)
{
	use_path(variant->path);
	self->addr = map(LEN, MADV_NORMAL);
}

FIXTURE_TEARDOWN(seccomp) {}

TEST_F(seccomp, without_mbind_bind_fails_and_preferred_claims_only_what_it_got)
{
	deny(SYS_mbind);
	EXPECT_EQ(EPERM, bind_nodes(self->addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(whole_node())));
	EXPECT_EQ(0, bytes_present(self->addr, LEN));

	EXPECT_EQ(0, bind_nodes(self->addr, LEN, PMBIND_PREFERRED, PLACE, &self->outcome,
				LIST(whole_node())));
	EXPECT_EQ(LEN, bytes_present(self->addr, LEN));
	if (variant->path == NO_MODULE) {
		EXPECT_EQ(0, self->outcome.placed[0]);
		EXPECT_EQ(PAGES(LEN), self->outcome.report.left[PMBIND_LEFT_DENIED]);
	} else {
		EXPECT_EQ(PAGES(LEN), self->outcome.placed[0]);
		EXPECT_EQ(LEN, bytes_on(self->addr, LEN, whole_node()));
	}
}

TEST_F(seccomp, without_move_pages_only_the_module_can_vouch_for_a_bind)
{
	deny(SYS_move_pages);
	EXPECT_EQ(variant->path == NO_MODULE ? EPERM : 0,
		  bind_nodes(self->addr, LEN, PMBIND_BIND, PLACE, NULL, LIST(whole_node())));
	EXPECT_EQ(variant->path == NO_MODULE ? 0 : LEN, bytes_present(self->addr, LEN));
}

TEST_HARNESS_MAIN
