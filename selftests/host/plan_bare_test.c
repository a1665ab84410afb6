// SPDX-License-Identifier: GPL-2.0
/* The planner at its limits of size, and with no system call to be had. */
#include <linux/seccomp.h>
#include <linux/filter.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "../harness.h"
#include "plan_oracle.h"

/* Kills the process at any system call but its exit. */
static int forbid_system_calls(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ?:
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static int solve_in_every_way(void)
{
	struct memid_plan_options options = { 30, .flags = MEMID_SOLVE_ADD_BARRIERS };
	struct instance made = generate_churn(1000, 20, 1000, 1);
	struct memid_plan *plan = instance_plan(&made, NO_LIMIT);

	return memid_plan_solve(plan, &options, NULL) || memid_plan_verify(plan, NULL) ||
	       memid_plan_add_barrier(plan, 5) || memid_plan_set_capacity(plan, ANY, 1500) ||
	       memid_plan_set_capacity(plan, 1, 1500) || memid_plan_solve(plan, &options, NULL) ||
	       memid_plan_verify(plan, NULL);
}

TEST(solving_and_verifying_make_no_system_call)
{
	pid_t child = fork();
	int status;

	if (!child) {
		void *volatile heap;

		/* So that malloc() has no need of one either. */
		mallopt(M_MMAP_MAX, 0);
		mallopt(M_TRIM_THRESHOLD, 1 << 30);
		heap = malloc(64 << 20);
		free(heap);
		_exit(forbid_system_calls() ? 2 : solve_in_every_way());
	}
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(0, status);
}

TEST(a_million_buffers_get_a_sound_layout)
{
	struct memid_plan_options options = { 1, .flags = MEMID_SOLVE_FAST };
	struct instance made = generate_churn(1000000, 100, 1 << 30, 2);
	struct memid_plan *plan = instance_plan(&made, NO_LIMIT);
	struct memid_plan_result result;

	ASSERT_EQ(0, memid_plan_solve(plan, &options, &result));
	EXPECT_EQ(1 << 30, result.bound);
	EXPECT_LT(result.peak, 2 * result.bound);
	EXPECT_EQ(0, memid_plan_verify(plan, NULL));
}

TEST(one_buffer_or_barrier_past_the_limit_is_refused)
{
	struct memid_plan_buffer buffer = { 0, 1, 1 };
	struct memid_plan *plan = memid_plan_new(0);

	for (int i = 0; i < MEMID_PLAN_MAX_BUFFERS; i++)
		ASSERT_EQ(i, memid_plan_add(plan, &buffer));
	EXPECT_EQ(E2BIG, ERRNO_OF(memid_plan_add(plan, &buffer)));
	for (int i = 0; i < MEMID_PLAN_MAX_BARRIERS; i++)
		ASSERT_EQ(0, memid_plan_add_barrier(plan, i));
	EXPECT_EQ(E2BIG, ERRNO_OF(memid_plan_add_barrier(plan, 0)));
}

TEST_HARNESS_MAIN
