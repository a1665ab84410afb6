/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_TASKS_H
#define MEMID_RINGS_TASKS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* No slot ever holds this, so it is never unfinished. */
#define NO_TASK		(-1)

#define SLOT_FREE	(-2)
#define SLOT_AWAITED	(-3)

/**
 * struct task_table - slots, indexed by the low bits of a task's number
 * @mask: their number, less 1
 * @outgrown: the table before, now empty, at which a completion may still be looking
 * @slots: each has the number of an unfinished task, or SLOT_AWAITED while the owner
 *	sleeps on that; else SLOT_FREE
 */
struct task_table {
	size_t mask;
	struct task_table *outgrown;

	_Atomic int64_t slots[];
};

/**
 * struct tasks - the tasks of one set of rings
 * @slots: those of @table
 * @waiters: for each slot, the latest task that was found to wait for its task
 * @mask: that of @table
 * @next: no task has had this number or a higher one
 * @checked: only the slots of the numbers from this one up to @next can be taken
 * @recount_at: the value of @next from which a taken slot causes a recount of the taken slots
 * @waits: a stack of the tasks that submissions are about to report
 * @nr_waits: its height
 * @max_waits: its capacity
 * @lock: held by the owner while a task's slot does not hold its number, which is
 *	while it moves the task to a larger table or sleeps on it
 * @progress: signalled when @awaited completes
 * @awaited: the task on which the owner sleeps, or NO_TASK; under @lock
 * @table: the current table; written under @lock
 *
 * The fields from @lock on are all that the owner, the thread that submits, shares
 * with those that complete. @table is last to be off the cache lines that it writes.
 */
struct tasks {
	_Atomic int64_t *slots;
	int64_t *waiters;
	size_t mask;
	int64_t next;
	int64_t checked;
	int64_t recount_at;
	int64_t *waits;
	size_t nr_waits;
	size_t max_waits;
	pthread_mutex_t lock;
	pthread_cond_t progress;
	int64_t awaited;
	struct task_table *_Atomic table;
};

int tasks_init(struct tasks *tasks);
void tasks_destroy(struct tasks *tasks);
int tasks_make_room(struct tasks *tasks);
bool tasks_all_finished(struct tasks *tasks);
int tasks_complete_locked(struct tasks *tasks, int64_t task);
bool tasks_await(struct tasks *tasks, int64_t task, const struct timespec *deadline);

static inline _Atomic int64_t *task_slot(const struct tasks *tasks, int64_t task)
{
	return &tasks->slots[(size_t)task & tasks->mask];
}

/* Pairs with completion, so that the owner sees what a finished task has done. */
static inline int64_t slot_state(const _Atomic int64_t *slot)
{
	return atomic_load_explicit(slot, memory_order_acquire);
}

/* Numbers are never reused, so this holds whoever has the slot now. */
static inline bool task_unfinished(const struct tasks *tasks, int64_t task)
{
	return slot_state(task_slot(tasks, task)) == task;
}

static inline bool tasks_have_slot(const struct tasks *tasks)
{
	return slot_state(task_slot(tasks, tasks->next)) == SLOT_FREE;
}

/* Makes room for one more task, and for it to wait for all the others. */
static inline int tasks_reserve(struct tasks *tasks)
{
	if (tasks_have_slot(tasks) && tasks->nr_waits + tasks->mask <= tasks->max_waits)
		return 0;
	return tasks_make_room(tasks);
}

static inline int64_t tasks_add(struct tasks *tasks)
{
	int64_t task = tasks->next++;

	atomic_store_explicit(task_slot(tasks, task), task, memory_order_release);
	return task;
}

/* If @task is unfinished, returns true, and notes once that @waiter waits for it if they differ. */
static inline bool tasks_note_wait(struct tasks *tasks, int64_t waiter, int64_t task)
{
	size_t slot = (size_t)task & tasks->mask;

	if (slot_state(&tasks->slots[slot]) != task)
		return false;
	if (task != waiter && tasks->waiters[slot] != waiter) {
		tasks->waiters[slot] = waiter;
		tasks->waits[tasks->nr_waits++] = task;
	}
	return true;
}

/* Frees the slot of @task, if the slot still holds its number. */
static inline bool tasks_vacate(struct tasks *tasks, int64_t task)
{
	struct task_table *table = atomic_load_explicit(&tasks->table, memory_order_acquire);
	_Atomic int64_t *slot = &table->slots[(size_t)task & table->mask];

	return task >= 0 && atomic_compare_exchange_strong(slot, &task, SLOT_FREE);
}

/* For any thread. Once the slot is free the owner may free @tasks, so nothing may follow that. */
static inline int tasks_complete(struct tasks *tasks, int64_t task)
{
	return tasks_vacate(tasks, task) ? 0 : tasks_complete_locked(tasks, task);
}

#endif
