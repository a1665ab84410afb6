// SPDX-License-Identifier: GPL-2.0
/* How threads share a job, by a clock that only the work advances. Two threads take turns, so nothing races. */
#include <memoryids.h>
#include <pthread.h>
#include <semaphore.h>

#include "../harness.h"

/* This has its own copy of the file, on that clock and those threads. */
#define clock_gettime	work_clock
#define run_in_parts	run_in_turns
#define run_part	run_steps_part
#define next_step	own_next_step
#define run_in_steps	own_run_in_steps
#define count_threads_for two_threads

static _Thread_local long work_done;

static int work_clock(clockid_t clock, struct timespec *now)
{
	*now = (struct timespec){ .tv_nsec = work_done };
	return 0;
}

#undef ARRAY_SIZE
#include "../../lib/base/steps.c" /* NOLINT(bugprone-suspicious-include) */

#define ITEMS 320

/* An item takes 1,000 ns alone, and @shared_cost while the other thread works too. */
struct work {
	long shared_cost;
	sem_t turns[2];
	bool has_ended[2];
	unsigned int steps[2];
	unsigned int times_done[ITEMS];
};

unsigned int two_threads(size_t bytes)
{
	return 2;
}

static void *help(void *steps)
{
	run_steps_part(steps, 1, 2);
	return NULL;
}

void run_in_turns(part_function function, void *steps, size_t bytes)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, help, steps))
		abort();
	function(steps, 0, 2);
	pthread_join(thread, NULL);
}

static void do_steps(void *job, struct stepper *stepper)
{
	unsigned int own = stepper->thread;
	bool is_shared = stepper->nr_threads > 1;
	struct work *work = job;
	size_t first, end;

	if (own)
		sem_wait(&work->turns[own]);
	while (next_step(stepper, &first, &end)) {
		work->steps[own]++;
		for (; first < end; first++) {
			work->times_done[first]++;
			work_done += is_shared ? work->shared_cost : 1000;
		}
		if (is_shared && !work->has_ended[!own]) {
			sem_post(&work->turns[!own]);
			sem_wait(&work->turns[own]);
		}
	}
	work->has_ended[own] = is_shared;
	if (is_shared)
		sem_post(&work->turns[!own]);
}

FIXTURE(steps) {};

FIXTURE_VARIANT(steps) {
	long shared_cost;
	bool helps;
};

FIXTURE_VARIANT_ADD(steps, twice_as_fast) { 1000, true };
FIXTURE_VARIANT_ADD(steps, a_little_faster) { 1900, true };
FIXTURE_VARIANT_ADD(steps, a_little_slower) { 2100, false };

FIXTURE_SETUP(steps) {}

FIXTURE_TEARDOWN(steps) {}

TEST_F(steps, each_item_is_done_once_and_a_thread_stays_only_if_it_helps)
{
	struct work work = { .shared_cost = variant->shared_cost };

	sem_init(&work.turns[0], 0, 0);
	sem_init(&work.turns[1], 0, 0);
	run_in_steps(do_steps, &work, ITEMS, SIZE_MAX);

	for (size_t i = 0; i < ITEMS; i++)
		ASSERT_EQ(1, work.times_done[i]);
	EXPECT_EQ(variant->helps, work.steps[1] > 1);
}

TEST_HARNESS_MAIN
