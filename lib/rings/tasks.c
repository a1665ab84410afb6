// SPDX-License-Identifier: MIT
/* The table of tasks, and the hand-over of completions to the thread that submits. */
#include <inttypes.h>
#include <stdlib.h>

#include "../error.h"
#include "tasks.h"

#define MIN_SLOTS 64

/* Numbers that differ in their low bits still do with one more, so nothing collides. */
static void move_tasks(const struct tasks *tasks, struct task_slot *slots, int64_t *finished,
		       size_t mask)
{
	for (size_t i = 0; i <= tasks->mask; i++) {
		int64_t state = tasks->slots[i].state;

		if (state != SLOT_FREE)
			slots[(size_t)(state < 0 ? ~state : state) & mask] = tasks->slots[i];
	}
	for (size_t i = tasks->nr_collected; i != tasks->nr_finished; i++)
		finished[i & mask] = tasks->finished[i & tasks->mask];
}

static int resize_table(struct tasks *tasks, size_t length)
{
	struct task_slot *slots = calloc(length, sizeof(*slots)), *old_slots = tasks->slots;
	int64_t *finished = calloc(length, sizeof(*finished)), *old_finished = tasks->finished;

	if (!slots || !finished) {
		free(slots);
		free(finished);
		return fail(ENOMEM, "no memory to track %zu tasks", tasks->count + 1);
	}
	for (size_t i = 0; i < length; i++)
		atomic_init(&slots[i].state, SLOT_FREE);

	pthread_mutex_lock(&tasks->lock);
	if (old_slots)
		move_tasks(tasks, slots, finished, length - 1);
	tasks->slots = slots;
	tasks->finished = finished;
	tasks->mask = length - 1;
	pthread_mutex_unlock(&tasks->lock);

	free(old_slots);
	free(old_finished);
	return 0;
}

int tasks_grow(struct tasks *tasks)
{
	size_t max_waits;
	int64_t *waits;

	if (tasks->count > tasks->mask / 2 && resize_table(tasks, 2 * (tasks->mask + 1)))
		return -1;

	max_waits = 2 * tasks->nr_waits + tasks->mask / 2;
	if (max_waits <= tasks->max_waits)
		return 0;
	waits = reallocarray(tasks->waits, max_waits, sizeof(*waits));
	if (!waits)
		return fail(ENOMEM, "no memory to list the %zu tasks to wait for", tasks->count);
	tasks->waits = waits;
	tasks->max_waits = max_waits;
	return 0;
}

/* @tasks is all zeroes. Call tasks_destroy() also after a failure. */
int tasks_init(struct tasks *tasks)
{
	pthread_condattr_t monotonic;

	/* With these attributes none of this can fail on Linux. */
	pthread_mutex_init(&tasks->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&tasks->progress, &monotonic);
	pthread_condattr_destroy(&monotonic);

	return resize_table(tasks, MIN_SLOTS) ?: tasks_grow(tasks);
}

void tasks_destroy(struct tasks *tasks)
{
	/* The owner can see a completion before its thread has let go of the lock. */
	pthread_mutex_lock(&tasks->lock);
	pthread_mutex_unlock(&tasks->lock);

	pthread_cond_destroy(&tasks->progress);
	pthread_mutex_destroy(&tasks->lock);
	free(tasks->slots);
	free(tasks->finished);
	free(tasks->waits);
}

int tasks_complete(struct tasks *tasks, int64_t task)
{
	size_t nr_finished;

	pthread_mutex_lock(&tasks->lock);
	if (task < 0 || !task_unfinished(tasks, task)) {
		pthread_mutex_unlock(&tasks->lock);
		return fail(EINVAL, "task %" PRId64 " has completed already, or was never submitted",
			    task);
	}

	/* Each task in the queue still has its slot, so the queue cannot overflow. */
	nr_finished = atomic_load_explicit(&tasks->nr_finished, memory_order_relaxed);
	tasks->finished[nr_finished & tasks->mask] = task;
	atomic_store_explicit(&task_slot(tasks, task)->state, ~task, memory_order_release);
	atomic_store_explicit(&tasks->nr_finished, nr_finished + 1, memory_order_release);

	if (tasks->sleeping)
		pthread_cond_signal(&tasks->progress);
	pthread_mutex_unlock(&tasks->lock);
	return 0;
}

/* Sleeps until there is a task to collect. Returns false if @deadline, if any, has passed. */
bool tasks_await(struct tasks *tasks, const struct timespec *deadline)
{
	int cancel_state, err = 0;

	/* A thread cancelled in its sleep would leave with the lock. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&tasks->lock);
	tasks->sleeping = true;
	while (!err && !tasks_can_collect(tasks))
		err = deadline ? pthread_cond_timedwait(&tasks->progress, &tasks->lock, deadline) :
				 pthread_cond_wait(&tasks->progress, &tasks->lock);
	tasks->sleeping = false;
	pthread_mutex_unlock(&tasks->lock);
	pthread_setcancelstate(cancel_state, NULL);
	return !err;
}
