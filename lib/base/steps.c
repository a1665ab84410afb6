// SPDX-License-Identifier: MIT
/*
 * Shares the items of a job among threads a step at a time, so that a slow CPU takes fewer.
 * The caller first does a few alone, and the other threads stop if all together are slower than that.
 */
#include <linux/memoryids.h>
#include <stdatomic.h>

#include "clock.h"
#include "steps.h"
#include "threads.h"
#include "util.h"

/* A step may begin by interrupting every CPU, so it should not be short. */
#define MIN_STEP	3

/* The caller does this share alone, and at least MIN_STEP. */
#define TRIAL_SHARE	32

typedef _Atomic double atomic_double;

/**
 * struct steps - one job
 * @function: does its steps
 * @job: for that
 * @next: the first item that no thread has taken
 * @end: the item before which they stop
 * @rate_alone: the caller's items per nanosecond, before there were threads
 * @rates: those of each thread since, or 0 until it has done a step
 * @is_alone: whether the threads have been found not to help
 */
struct steps {
	step_function function;
	void *job;
	atomic_size_t next;
	size_t end;
	double rate_alone;
	atomic_double rates[PMBIND_MAX_THREADS];
	atomic_bool is_alone;
};

/* Thread 0 is the caller. It has taken @items since @start. */
struct stepper {
	struct steps *steps;
	unsigned int thread;
	unsigned int nr_threads;
	size_t items;
	uint64_t start;
};

/* There is no verdict until every thread has done a step. */
static bool threads_help(const struct steps *steps, unsigned int nr_threads)
{
	double together = 0;

	for (unsigned int i = 0; i < nr_threads; i++) {
		if (!steps->rates[i])
			return true;
		together += steps->rates[i];
	}
	return together >= steps->rate_alone;
}

/* Gives the thread the items [*@first, *@end). Returns false if it is to stop. */
bool next_step(struct stepper *stepper, size_t *first, size_t *end)
{
	struct steps *steps = stepper->steps;
	uint64_t now = nanoseconds(CLOCK_MONOTONIC);
	size_t items = steps->end - min_size(steps->next, steps->end);

	if (stepper->items)
		steps->rates[stepper->thread] = (double)stepper->items / (double)(now - stepper->start + 1);
	else
		stepper->start = now;
	if (stepper->nr_threads > 1 && !threads_help(steps, stepper->nr_threads))
		steps->is_alone = true;
	if (!items || (steps->is_alone && stepper->thread))
		return false;

	/* Steps shrink, so that no thread waits long for the last. */
	if (stepper->nr_threads > 1 && !steps->is_alone)
		items = max_size(items / stepper->nr_threads / 2, MIN_STEP);
	*first = min_size(atomic_fetch_add(&steps->next, items), steps->end);
	*end = min_size(*first + items, steps->end);
	stepper->items += *end - *first;
	return *first < *end;
}

static void run_part(void *job, unsigned int thread, unsigned int nr_threads)
{
	struct stepper stepper = { .steps = job, .thread = thread, .nr_threads = nr_threads };

	stepper.steps->function(stepper.steps->job, &stepper);
}

/* Has @function do @count items, which are @bytes of memory. A thread that it ends early may leave some undone. */
void run_in_steps(step_function function, void *job, size_t count, size_t bytes)
{
	struct steps steps = { .function = function, .job = job };

	if (count_threads_for(bytes) > 1) {
		steps.end = min_size(max_size(count / TRIAL_SHARE, MIN_STEP), count / 2);
		run_part(&steps, 0, 1);
		steps.rate_alone = atomic_exchange(&steps.rates[0], 0);
	}
	steps.end = count;
	run_in_parts(run_part, &steps, bytes);
}
