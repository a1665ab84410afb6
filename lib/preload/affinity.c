// SPDX-License-Identifier: MIT
/* Keeps each thread's node policy in step with the CPUs that it may run on. */
#include <signal.h>

#include "preload.h"

/* How the kernel numbers the clock of a thread's CPU time. */
#define THREAD_OF_CLOCK(clock)	((pid_t)~((clock) >> 3))

#define PIN_SLOTS 1024

/* Counts the times that one thread has pinned another. By a hash of the other, its count at the last of those. */
atomic_uint pins_by_others;
static atomic_uint last_pins[PIN_SLOTS];

void use_cpus(const struct cpus *cpus)
{
	for_each_list(list, &settings.lists)
		if (list_has_cpu_in(&settings.lists, list, cpus) && !atomic_exchange(&list->in_use, true))
			mark_ids(list);
}

/* A policy that the program, or numactl, has given the thread stays. */
bool has_own_policy(void)
{
	int mode = MPOL_DEFAULT;

	get_mempolicy(&mode, NULL, 0, NULL, 0);
	return mode != MPOL_DEFAULT && mode != MPOL_LOCAL && !(mode & MPOL_F_STATIC_NODES);
}

/*
 * Under --min-size, large allocations have node policies of their own. Smaller ones are
 * populated, and then any policy at all keeps NUMA balancing away from them.
 */
static void set_policy_for(const struct cpus *cpus)
{
	struct node_policy policy = { .mode = MPOL_LOCAL };

	if (settings.mode == PMBIND_DEFAULT || settings.min_size >= LARGE_ALLOC || has_own_policy())
		return;
	if (!settings.min_size)
		policy = node_policy_for(&settings.lists, cpus);
	set_thread_policy(&policy);
}

void update_thread_policy(void)
{
	struct cpus cpus;

	if (!sched_getaffinity(0, sizeof(cpus), cpus.sets))
		set_policy_for(&cpus);
}

/* The timer's signal may interrupt this for a later pin, whose policy must then be the last to be set. */
void catch_up_with_pins(void)
{
	unsigned int seen = self.seen_pins, pin;
	int code = errno;

	self.seen_pins = pins_by_others;
	while (settings.active && (pin = last_pins[gettid() % PIN_SLOTS]) > seen) {
		seen = pin;
		update_thread_policy();
	}
	errno = code;
}

/* The slot must be above any count that the thread has seen, until the count passes it. */
static void note_pin(pid_t tid)
{
	unsigned int count = pins_by_others;

	do
		last_pins[tid % PIN_SLOTS] = count + 1;
	while (!atomic_compare_exchange_weak(&pins_by_others, &count, count + 1));
}

/* Only a thread itself can set its node policy. Another does so in waits.c, or at its next tick. */
static void follow(void *context)
{
	pid_t tid = *(pid_t *)context;
	struct cpus cpus;

	if (tid == gettid())
		tid = 0;
	if ((tid && tgkill(getpid(), tid, 0)) || sched_getaffinity(tid, sizeof(cpus), cpus.sets))
		return;

	use_cpus(&cpus);
	if (!tid) {
		set_policy_for(&cpus);
	} else if (settings.lists.differ) {
		note_pin(tid);
		set_timer(TIMER_POLICY, tid, 1);
	}
}

static void run_if_it_matters(void (*work)(void *context), void *context)
{
	int code = errno;

	if (!is_active() || settings.lists.count == 1)
		return;
	self.in_library = true;
	isolate(work, context);
	self.in_library = false;
	errno = code;
}

/* Follows a change to the affinity of @tid, which may be 0 or in another process. */
void follow_affinity(pid_t tid)
{
	run_if_it_matters(follow, &tid);
}

EXPORT int sched_setaffinity(pid_t tid, size_t size, const cpu_set_t *cpus)
{
	int err;

	start_now();
	err = NEXT(sched_setaffinity)(tid, size, cpus);
	if (!err)
		follow_affinity(tid);
	return err;
}

EXPORT int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *cpus)
{
	clockid_t clock;
	int code;

	start_now();
	code = NEXT(pthread_setaffinity_np)(thread, size, cpus);
	if (!code && !pthread_getcpuclockid(thread, &clock))
		follow_affinity(THREAD_OF_CLOCK(clock));
	return code;
}

/* Attributes that name no CPUs give all that there could be. */
static void set_policy_for_attributes(void *attributes)
{
	struct cpus cpus;

	if (pthread_attr_getaffinity_np(attributes, sizeof(cpus), cpus.sets) ||
	    (size_t)CPU_COUNT_S(sizeof(cpus), cpus.sets) == sizeof(cpus) * CHAR_BIT)
		return;
	use_cpus(&cpus);
	set_policy_for(&cpus);
}

void use_policy_of_new_thread(const pthread_attr_t *attributes)
{
	run_if_it_matters(set_policy_for_attributes, (void *)attributes);
}
