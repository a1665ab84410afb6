// SPDX-License-Identifier: GPL-2.0
/*
 * Completion from several threads. Tasks touch their memory with plain loads
 * and stores, and the test's own signals are relaxed where it can afford that,
 * so TSan sees a race unless the rings order them.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "../harness.h"
#include "rings.h"

#define THREADS		4
#define TASKS		20000
#define COUNTERS	8
#define WORDS		8

static struct memid_rings *rings;

/* A task adds the words of @scratch to @counter, once @after, if any, is done. */
static struct job {
	int64_t task;
	long *scratch;
	long *counter;
	struct job *after;
	atomic_bool done;
} jobs[TASKS];

static atomic_size_t nr_published, nr_taken, nr_completed;

static void *work(void *arg)
{
	for (size_t i; (i = atomic_fetch_add_explicit(&nr_taken, 1, memory_order_relaxed)) < TASKS;) {
		struct job *job = &jobs[i];

		while (nr_published <= i || (job->after && !job->after->done))
			sched_yield();
		for (int word = 0; word < WORDS; word++)
			*job->counter += job->scratch[word];
		job->done = true;
		complete(rings, job->task);
	}
	return NULL;
}

static void start_threads(pthread_t *threads, void *(*function)(void *))
{
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, function, NULL))
			die("cannot start a thread");
}

static void join_threads(pthread_t *threads)
{
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void run_jobs(struct __test_metadata *_metadata, size_t ring_bytes)
{
	long counters[COUNTERS] = {}, expected[COUNTERS] = {};
	struct job *last[COUNTERS] = {};
	pthread_t threads[THREADS];

	rings = new_rings(1, ring_bytes);
	start_threads(threads, work);
	for (size_t i = 0; i < TASKS; i++) {
		size_t which = pick(COUNTERS);
		struct job *job = &jobs[i];

		begin(rings);
		job->counter = &counters[which];
		job->scratch = memid_scope_alloc(rings, WORDS * sizeof(long), 0);
		ASSERT_NE(NULL, job->scratch);
		for (int word = 0; word < WORDS; word++)
			job->scratch[word] = i;
		expected[which] += WORDS * i;

		job->task = SUBMIT(rings, READS(job->scratch, WORDS * sizeof(long)),
				   UPDATES(job->counter, sizeof(long)));
		end(rings);
		if (nr_waits) {
			ASSERT_TRUE(last[which] && WAITED_FOR(last[which]->task));
			job->after = last[which];
		}
		last[which] = job;
		nr_published = i + 1;
	}
	join_threads(threads);

	EXPECT_EQ(0, memcmp(expected, counters, sizeof(counters)));
	EXPECT_EQ(0, stats_of(rings, 0).used);
}

TEST(threads_free_space_for_an_owner_that_waits)
{
	run_jobs(_metadata, 6 * WORDS * sizeof(long));
	EXPECT_GT(stats_of(rings, 0).stalls, 0);
	memid_rings_free(rings);
}

TEST(threads_complete_tasks_while_the_owner_runs_ahead)
{
	run_jobs(_metadata, 2 * MIB);
	memid_rings_free(rings);
}

/* All the threads go for every second task, and so leave the table to grow under them. */
static void *race(void *arg)
{
	for (size_t i = 0; i < TASKS; i += 2) {
		while (nr_published <= i)
			sched_yield();
		if (!memid_task_complete(rings, jobs[i].task))
			atomic_fetch_add_explicit(&nr_completed, 1, memory_order_relaxed);
	}
	return NULL;
}

TEST(of_threads_that_complete_one_task_one_succeeds)
{
	pthread_t threads[THREADS];

	rings = new_rings(1, MIB);
	start_threads(threads, race);
	for (size_t i = 0; i < TASKS; i++) {
		begin(rings);
		jobs[i].task = SUBMIT(rings, WRITES(alloc(rings, 8), 8));
		end(rings);
		nr_published = i + 1;
		if (i % 100 == 0)
			sched_yield();
	}
	join_threads(threads);

	EXPECT_EQ(TASKS / 2, (size_t)nr_completed);
	for (size_t i = 1; i < TASKS; i += 2)
		complete(rings, jobs[i].task);
	EXPECT_EQ(0, stats_of(rings, 0).used);
	memid_rings_free(rings);
}

static void *complete_first_job(void *arg)
{
	struct memid_rings *own = arg;

	*jobs->scratch = 1;
	complete(own, jobs->task);
	return NULL;
}

TEST(what_a_task_did_is_visible_once_a_reader_of_its_allocation_is_not_told_of_it)
{
	pthread_t thread;

	rings = new_rings(1, PAGE);
	begin(rings);
	jobs->scratch = (long *)alloc(rings, sizeof(long));
	jobs->task = SUBMIT(rings, WRITES(jobs->scratch, sizeof(long)));
	ASSERT_EQ(0, pthread_create(&thread, NULL, complete_first_job, rings));

	do {
		sched_yield();
		complete(rings, SUBMIT(rings, READS(jobs->scratch, sizeof(long))));
	} while (nr_waits);
	EXPECT_EQ(1, *jobs->scratch);
	pthread_join(thread, NULL);
	memid_rings_free(rings);
}

/* Waits that run out at once put the task back in its slot, just as it may be completing. */
TEST(the_owner_may_free_the_rings_as_soon_as_it_has_seen_the_last_completion)
{
	for (int round = 0; round < 200; round++) {
		struct memid_rings *own = new_rings(1, sizeof(long));
		uint64_t timeout_ns = round % 2 ? UINT64_MAX : 0;
		pthread_t thread;
		long *again;

		begin(own);
		jobs->scratch = (long *)alloc(own, sizeof(long));
		jobs->task = SUBMIT(own, WRITES(jobs->scratch, sizeof(long)));
		end(own);
		ASSERT_EQ(0, pthread_create(&thread, NULL, complete_first_job, own));

		begin(own);
		while (!(again = memid_scope_timed_alloc(own, sizeof(long), 0, timeout_ns)))
			ASSERT_EQ(ETIMEDOUT, errno);
		ASSERT_EQ(1, *again);
		ASSERT_EQ(EINVAL, ERRNO_OF(memid_task_complete(own, jobs->task)));
		memid_rings_free(own);
		pthread_join(thread, NULL);
	}
}

TEST_HARNESS_MAIN
