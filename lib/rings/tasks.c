// SPDX-License-Identifier: MIT
/*
 * The table of unfinished tasks. A completion frees a slot and tells nobody: the
 * owner looks at the slot when it needs to know. To be told, or to move a task,
 * it takes the number out of the slot, which sends the completion to the lock.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "../base/error.h"
#include "tasks.h"

#define MIN_SLOTS 64

/* Numbers that differ in their low bits still do with one more, so nothing collides. */
static void move_tasks(struct task_table *to, struct task_table *from)
{
	for (size_t i = 0; i <= from->mask; i++) {
		int64_t task = atomic_exchange(&from->slots[i], SLOT_FREE);

		if (task != SLOT_FREE)
			atomic_init(&to->slots[(size_t)task & to->mask], task);
	}
}

static int grow_table(struct tasks *tasks, size_t length)
{
	struct task_table *table = calloc(1, sizeof(*table) + length * sizeof(*table->slots));
	int64_t *waiters = calloc(length, sizeof(*waiters));

	if (!table || !waiters) {
		free(table);
		free(waiters);
		return fail(ENOMEM, "no memory to track %zu tasks", length);
	}
	table->mask = length - 1;
	table->outgrown = tasks->table;
	for (size_t i = 0; i < length; i++)
		atomic_init(&table->slots[i], SLOT_FREE);

	pthread_mutex_lock(&tasks->lock);
	if (table->outgrown)
		move_tasks(table, table->outgrown);
	tasks->table = table;
	pthread_mutex_unlock(&tasks->lock);

	free(tasks->waiters);
	tasks->waiters = waiters;
	tasks->slots = table->slots;
	tasks->mask = table->mask;
	tasks->checked = 0;
	return 0;
}

static size_t count_unfinished(const struct tasks *tasks)
{
	size_t count = 0;

	for (size_t i = 0; i <= tasks->mask; i++)
		count += slot_state(&tasks->slots[i]) != SLOT_FREE;
	return count;
}

/* Goes on where the last call stopped, so it costs each task one look at its slot. */
bool tasks_all_finished(struct tasks *tasks)
{
	const _Atomic int64_t *slots = tasks->slots;
	int64_t next = tasks->next, mask = (int64_t)tasks->mask;
	int64_t task = tasks->checked < next - mask ? next - mask - 1 : tasks->checked;

	while (task != next && slot_state(&slots[task & mask]) == SLOT_FREE)
		task++;
	tasks->checked = task;
	return task == next;
}

/* Passing over the numbers of taken slots keeps one slow task from growing the table. */
static int find_free_slot(struct tasks *tasks)
{
	while (!tasks_have_slot(tasks)) {
		size_t length = tasks->mask + 1;

		if (tasks->next < tasks->recount_at)
			tasks->next++;
		else if (count_unfinished(tasks) <= length / 2)
			tasks->recount_at = tasks->next + (int64_t)length;
		else if (grow_table(tasks, 2 * length))
			return -1;
	}
	return 0;
}

int tasks_make_room(struct tasks *tasks)
{
	size_t max_waits;
	int64_t *waits;

	if (find_free_slot(tasks))
		return -1;
	if (tasks->nr_waits + tasks->mask <= tasks->max_waits)
		return 0;

	max_waits = 2 * tasks->nr_waits + tasks->mask;
	waits = reallocarray(tasks->waits, max_waits, sizeof(*waits));
	if (!waits)
		return fail(ENOMEM, "no memory to list %zu tasks to wait for", max_waits);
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

	tasks->awaited = NO_TASK;
	return grow_table(tasks, MIN_SLOTS) ?: tasks_make_room(tasks);
}

void tasks_destroy(struct tasks *tasks)
{
	struct task_table *table = tasks->table;

	/* The owner can see a completion before its thread has let go of the lock. */
	pthread_mutex_lock(&tasks->lock);
	pthread_mutex_unlock(&tasks->lock);

	pthread_cond_destroy(&tasks->progress);
	pthread_mutex_destroy(&tasks->lock);
	while (table) {
		struct task_table *outgrown = table->outgrown;

		free(table);
		table = outgrown;
	}
	free(tasks->waiters);
	free(tasks->waits);
}

/* Completes a task that was not in its slot: it is awaited, has moved, or does not exist. */
int tasks_complete_locked(struct tasks *tasks, int64_t task)
{
	bool found = true;

	pthread_mutex_lock(&tasks->lock);
	if (task != NO_TASK && task == tasks->awaited) {
		tasks->awaited = NO_TASK;
		pthread_cond_signal(&tasks->progress);
	} else {
		found = tasks_vacate(tasks, task);
	}
	pthread_mutex_unlock(&tasks->lock);

	if (!found)
		return fail(EINVAL, "task %" PRId64 " has completed already, or was never submitted",
			    task);
	return 0;
}

/* Sleeps until @task has completed. Returns false if @deadline, if any, passed first. */
bool tasks_await(struct tasks *tasks, int64_t task, const struct timespec *deadline)
{
	_Atomic int64_t *slot = task_slot(tasks, task);
	int cancel_state, err = 0;
	int64_t state = task;

	/* A thread cancelled in its sleep would leave with the lock. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&tasks->lock);
	if (atomic_compare_exchange_strong(slot, &state, SLOT_AWAITED)) {
		tasks->awaited = task;
		while (!err && tasks->awaited == task)
			err = deadline ?
			      pthread_cond_timedwait(&tasks->progress, &tasks->lock, deadline) :
			      pthread_cond_wait(&tasks->progress, &tasks->lock);
		*slot = tasks->awaited == task ? task : SLOT_FREE;
		tasks->awaited = NO_TASK;
	}
	pthread_mutex_unlock(&tasks->lock);
	pthread_setcancelstate(cancel_state, NULL);
	return !err;
}
