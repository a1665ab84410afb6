/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_TASKS_H
#define MEMID_RINGS_TASKS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define SLOT_FREE INT64_MIN

/* It is never unfinished: only task 0 leaves this state, and in another slot than this maps to. */
#define NO_TASK (-1)

/**
 * struct task_slot - a task, from its submission until it is collected
 * @state: its number while it is unfinished, then the complement; or SLOT_FREE
 * @waiter: the latest task that was found to wait for it
 * @pins: the head of its list of pins
 */
struct task_slot {
	_Atomic int64_t state;
	int64_t waiter;
	uint32_t pins;
};

/**
 * struct tasks - the tasks of one set of rings
 * @slots: indexed by the low bits of a task's number, and at most half full
 * @finished: a circular queue of the tasks to collect, as long as @slots
 * @mask: the length of both, less 1
 * @count: the slots in use
 * @next: no task has had this number or a higher one
 * @nr_collected: how many tasks have left @finished
 * @waits: a stack of the tasks that submissions are about to report
 * @nr_waits: its height
 * @max_waits: its capacity
 * @lock: serialises completions, with each other and with changes of @slots,
 *	@finished and @mask
 * @progress: signalled by a completion
 * @sleeping: whether the owner waits for @progress; under @lock
 * @nr_finished: how many tasks have entered @finished; written under @lock
 *
 * This is all that the owner, the thread that submits, shares with those that
 * complete. The owner takes @lock only to grow the table or to sleep.
 */
struct tasks {
	struct task_slot *slots;
	int64_t *finished;
	size_t mask;
	size_t count;
	int64_t next;
	size_t nr_collected;
	int64_t *waits;
	size_t nr_waits;
	size_t max_waits;
	pthread_mutex_t lock;
	pthread_cond_t progress;
	bool sleeping;
	atomic_size_t nr_finished;
};

int tasks_init(struct tasks *tasks);
void tasks_destroy(struct tasks *tasks);
int tasks_grow(struct tasks *tasks);
int tasks_complete(struct tasks *tasks, int64_t task);
bool tasks_await(struct tasks *tasks, const struct timespec *deadline);

static inline struct task_slot *task_slot(const struct tasks *tasks, int64_t task)
{
	return &tasks->slots[(size_t)task & tasks->mask];
}

/* Numbers are never reused, so this holds whoever has the slot now. Pairs with completion. */
static inline bool task_unfinished(const struct tasks *tasks, int64_t task)
{
	return atomic_load_explicit(&task_slot(tasks, task)->state, memory_order_acquire) == task;
}

/* Makes room for one more task, and for it to wait for all the others. */
static inline int tasks_reserve(struct tasks *tasks)
{
	if (tasks->count <= tasks->mask / 2 && tasks->nr_waits + tasks->count <= tasks->max_waits)
		return 0;
	return tasks_grow(tasks);
}

/* Passing over the numbers of occupied slots keeps one slow task from growing the table. */
static inline int64_t tasks_add(struct tasks *tasks)
{
	struct task_slot *slot;
	int64_t task;

	do {
		task = tasks->next++;
		slot = task_slot(tasks, task);
	} while (atomic_load_explicit(&slot->state, memory_order_relaxed) != SLOT_FREE);

	/* So it never waits for itself. */
	slot->waiter = task;
	slot->pins = 0;
	atomic_store_explicit(&slot->state, task, memory_order_release);
	tasks->count++;
	return task;
}

/* Notes, once, that @waiter waits for @task, whose slot has not been collected. */
static inline void tasks_note_wait(struct tasks *tasks, int64_t waiter, int64_t task)
{
	struct task_slot *slot = task_slot(tasks, task);

	if (slot->waiter != waiter) {
		slot->waiter = waiter;
		tasks->waits[tasks->nr_waits++] = task;
	}
}

static inline bool tasks_can_collect(const struct tasks *tasks)
{
	return atomic_load_explicit(&tasks->nr_finished, memory_order_acquire) !=
	       tasks->nr_collected;
}

/* Frees the slot of one finished task, and returns its pins. */
static inline uint32_t tasks_collect(struct tasks *tasks)
{
	int64_t task = tasks->finished[tasks->nr_collected++ & tasks->mask];
	struct task_slot *slot = task_slot(tasks, task);

	atomic_store_explicit(&slot->state, SLOT_FREE, memory_order_relaxed);
	tasks->count--;
	return slot->pins;
}

#endif
