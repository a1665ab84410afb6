// SPDX-License-Identifier: GPL-2.0
/* Runs plans on real threads, with TSan as the judge of the rule. */
#include <pthread.h>

#include "../harness.h"
#include "plan_oracle.h"

#define THREADS		3
#define TSAN_EXIT	66

/* TSan remembers only a few accesses to each word, so a byte of the program is a word here. */
#define WORD sizeof(uint64_t)

struct run {
	const struct program *program;
	volatile uint64_t *data[MAX_BUFFERS];
	pthread_barrier_t barrier;
	int departures;
	int turn;
	int next_thread;
};

/* A shared word is one thread's too, but no thread that the planner knows. */
static int toucher(const struct program *program, size_t index, uint64_t at)
{
	int owner = owner_of_byte(&program->buffers[index], at);

	return owner == EVERY_THREAD ? (int)((at + index) % THREADS) : owner;
}

/* Writes each buffer in its first step, and reads it back in its last. */
static bool take_step(struct run *run, int thread, int time)
{
	bool intact = true;

	for (int reading = 0; reading < 2; reading++) {
		for (size_t i = 0; i < run->program->count; i++) {
			const struct memid_plan_buffer *buffer = &run->program->buffers[i];

			if (time != (reading ? buffer->upper - 1 : buffer->lower))
				continue;
			for (uint64_t at = 0; at < buffer->size; at++) {
				if (toucher(run->program, i, at) != thread)
					continue;
				if (reading)
					intact &= run->data[i][at] == (i << 32 | at);
				else
					run->data[i][at] = i << 32 | at;
			}
		}
	}
	return intact;
}

/*
 * To TSan a barrier is one clock, which a thread adds to as it arrives and reads as it
 * leaves. One that leaves late would so be ordered after what another did on its way to
 * the next barrier. Hence none goes on until all have left.
 */
static void pass_barrier(struct run *run)
{
	int all;

	pthread_barrier_wait(&run->barrier);
	all = (__atomic_fetch_add(&run->departures, 1, __ATOMIC_RELAXED) / THREADS + 1) * THREADS;
	while (__atomic_load_n(&run->departures, __ATOMIC_RELAXED) < all)
		usleep(20);
}

/*
 * TSan can miss two accesses in the same instant, so the threads take turns between
 * barriers. They do so by relaxed atomics, in which TSan sees no ordering.
 */
static void *work(void *context)
{
	struct run *run = context;
	int thread = __atomic_fetch_add(&run->next_thread, 1, __ATOMIC_RELAXED);
	int steps = MAX_TIME * (run->program->loop ? 3 : 1);
	bool intact = true;

	for (int step = 0; step < steps;) {
		if (run->program->barriers >> step % MAX_TIME & 1)
			pass_barrier(run);
		while (__atomic_load_n(&run->turn, __ATOMIC_RELAXED) % THREADS != thread)
			usleep(20);
		do {
			intact &= take_step(run, thread, step++ % MAX_TIME);
		} while (step < steps && !(run->program->barriers >> step % MAX_TIME & 1));
		__atomic_fetch_add(&run->turn, 1, __ATOMIC_RELAXED);
	}
	return intact ? run : NULL;
}

static bool execute(struct run *run)
{
	pthread_t threads[THREADS];
	bool intact = true;
	void *result;

	pthread_barrier_init(&run->barrier, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, work, run))
			abort();
	for (int i = 0; i < THREADS; i++)
		intact &= !pthread_join(threads[i], &result) && result;
	pthread_barrier_destroy(&run->barrier);
	return intact;
}

static struct memid_plan *plan_in_words(struct program program, uint64_t capacity)
{
	for (size_t i = 0; i < program.count; i++) {
		program.buffers[i].size *= WORD;
		program.buffers[i].chunk *= WORD;
		program.buffers[i].align = WORD;
	}
	return plan_of(&program, capacity);
}

/* Runs in a child. Returns 0, TSAN_EXIT if TSan has reported a race, or else -1. */
static int outcome_of(struct run *run)
{
	FILE *log = tmpfile();
	char report[4096] = "";
	int status = -1;
	pid_t child;

	fflush(NULL);
	child = fork();
	if (!child) {
		dup2(fileno(log), STDERR_FILENO);
		exit(!execute(run));
	}
	waitpid(child, &status, 0);
	rewind(log);
	if (fread(report, 1, sizeof(report) - 1, log) && strstr(report, "data race") &&
	    WEXITSTATUS(status) == TSAN_EXIT)
		status = TSAN_EXIT;
	else if (status)
		status = -1;
	fclose(log);
	return status;
}

TEST(solved_plans_run_without_a_race)
{
	size_t overlaid = 0, extra = 0;

	for (uint64_t round = 0, seed = 1; round < 60; round++) {
		struct memid_plan_options options = { 3, .flags = MEMID_SOLVE_ADD_BARRIERS };
		struct program program = random_program(&seed, 12, 12, 24);
		struct run run = { .program = &program };
		struct memid_plan_memory *memory;
		struct memid_plan_result result;
		struct memid_plan *plan = plan_in_words(program, NO_LIMIT);
		uint64_t total = 0;

		/* Every other one must fit where one thread would, which takes extra barriers. */
		ASSERT_EQ(0, memid_plan_solve(plan, &options, &result));
		memid_plan_free(plan);
		add_threads(&program, &seed, THREADS);
		plan = plan_in_words(program, round & 1 ? result.peak * 9 / 8 : NO_LIMIT);
		ASSERT_EQ(0, memid_plan_solve(plan, &options, &result));
		memory = memid_plan_instantiate(plan);
		ASSERT_NE(NULL, memory);

		for (size_t i = 0; i < program.count; i++) {
			run.data[i] = memid_plan_pointer(memory, i);
			total += program.buffers[i].size * WORD;
		}
		program.barriers |= extra_barriers_of(plan);
		overlaid += !program.barriers && result.peak < total;
		extra += result.extra_barriers;
		ASSERT_EQ(0, outcome_of(&run));
		memid_plan_memory_free(memory);
		memid_plan_free(plan);
	}
	EXPECT_GT(overlaid, 2);
	EXPECT_GT(extra, 20);
}

#define SPLIT(how, words) .ownership = MEMID_OWNER_##how, .threads = THREADS, .chunk = (words)

TEST(tsan_and_the_verifier_catch_the_same_broken_plans)
{
	static const struct {
		struct memid_plan_buffer second;
		uint64_t offset;
		uint32_t barriers;
		bool loop;
		uint32_t fault;
	} cases[] = {
		{ { 1, 2, 12, SPLIT(CYCLIC, 1) }, 0, 0, true, MEMID_FAULT_NONE },
		{ { 1, 2, 12, SPLIT(CYCLIC, 1) }, THREADS, 0, true, MEMID_FAULT_NONE },
		{ { 1, 2, 12, SPLIT(CYCLIC, 1) }, 1, 0, false, MEMID_FAULT_RACE },
		{ { 1, 2, 12, SPLIT(BLOCK, 1) }, 0, 0, false, MEMID_FAULT_RACE },
		{ { 1, 2, 12, SPLIT(BLOCK, 1) }, 0, 1 << 1, false, MEMID_FAULT_NONE },
		{ { 1, 2, 12, SPLIT(BLOCK, 1) }, 0, 1 << 1, true, MEMID_FAULT_LOOP_RACE },
		{ { 1, 2, 12, SPLIT(BLOCK, 1) }, 0, 1 << 1 | 1 << 2, true, MEMID_FAULT_NONE },
		{ { 1, 2, 12 }, 0, 0, false, MEMID_FAULT_RACE },
	};
	static uint64_t memory[32];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct program program = { { { 0, 1, 12, SPLIT(CYCLIC, 1) }, cases[i].second }, 2,
					   cases[i].barriers, true, cases[i].loop };
		struct run run = { &program, { memory, memory + cases[i].offset } };
		struct memid_plan *plan = plan_in_words(program, NO_LIMIT);
		struct memid_plan_fault fault;

		memid_plan_set_place(plan, 0, ANY, 0);
		memid_plan_set_place(plan, 1, ANY, cases[i].offset * WORD);
		memid_plan_verify(plan, &fault);
		EXPECT_EQ(cases[i].fault, fault.kind);
		EXPECT_EQ(cases[i].fault ? TSAN_EXIT : 0, outcome_of(&run));
		memid_plan_free(plan);
	}
}

TEST_HARNESS_MAIN
