// SPDX-License-Identifier: MIT
/* Keeps each thread's node policy in step with the CPUs that it may run on. */
#include <signal.h>
#include <sys/syscall.h>

#include "preload.h"

/* By default this signal is ignored, so one that comes too late harms nobody. */
#define STEERING_SIGNAL	SIGURG
#define MAX_TIMERS	1024

/* How the kernel numbers the clock of a thread's CPU time. */
#define CLOCK_OF_THREAD(tid)	((long)(int)(~(unsigned int)(tid) << 3 | 6))
#define THREAD_OF_CLOCK(clock)	((pid_t)~((clock) >> 3))

/* One more than the kernel's number of each timer that has been set, by a hash of its thread. */
static atomic_int timers[MAX_TIMERS];

void use_cpus(const struct cpus *cpus)
{
	for_each_list(list, &settings.lists)
		if (list_has_cpu_in(&settings.lists, list, cpus) && !atomic_exchange(&list->in_use, true))
			mark_ids(list);
}

/* A policy that the program, or numactl, has given the thread stays. */
static bool has_own_policy(void)
{
	int mode = MPOL_DEFAULT;

	get_mempolicy(&mode, NULL, 0, NULL, 0);
	return mode != MPOL_DEFAULT && mode != MPOL_LOCAL && !(mode & MPOL_F_STATIC_NODES);
}

/*
 * Under --min-size, large blocks have node policies of their own. Smaller ones are
 * populated, and then any policy at all keeps NUMA balancing away from them.
 */
static void steer_for(const struct cpus *cpus)
{
	struct node_policy policy = { .mode = MPOL_LOCAL };

	if (settings.mode == PMBIND_DEFAULT || settings.min_size >= LARGE_BLOCK || has_own_policy())
		return;
	if (!settings.min_size)
		policy = node_policy_for(&settings.lists, cpus);
	set_thread_policy(&policy);
}

void steer_thread(void)
{
	struct cpus cpus;

	if (!sched_getaffinity(0, sizeof(cpus), cpus.sets))
		steer_for(&cpus);
}

static void on_signal(int number)
{
	int code = errno;

	(void)number;
	if (settings.active)
		steer_thread();
	errno = code;
}

static bool take_signal(void)
{
	struct sigaction ours = { .sa_handler = on_signal, .sa_flags = SA_RESTART | SA_ONSTACK }, now;

	if (sigaction(STEERING_SIGNAL, NULL, &now))
		return false;
	return now.sa_handler == on_signal ||
	       (now.sa_handler == SIG_DFL && !sigaction(STEERING_SIGNAL, &ours, NULL));
}

/*
 * Only a thread itself can set its node policy. A signal that is sent at once could end
 * a sleep with EINTR. That of a timer on the thread's CPU time comes at its next tick,
 * as it returns to user mode, and so interrupts no system call.
 */
static void steer_other_thread(pid_t tid)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = STEERING_SIGNAL };
	struct itimerspec soon = { .it_value.tv_nsec = 1 };
	int timer;

	event._sigev_un._tid = tid;
	if (!take_signal() || next.syscall(SYS_timer_create, CLOCK_OF_THREAD(tid), &event, &timer))
		return;
	next.syscall(SYS_timer_settime, (long)timer, 0L, &soon, NULL);

	timer = atomic_exchange(&timers[tid % MAX_TIMERS], timer + 1);
	if (timer)
		next.syscall(SYS_timer_delete, (long)timer - 1);
}

static void follow(void *context)
{
	pid_t tid = *(pid_t *)context;
	struct cpus cpus;

	if (tid == gettid())
		tid = 0;
	if ((tid && tgkill(getpid(), tid, 0)) || sched_getaffinity(tid, sizeof(cpus), cpus.sets))
		return;

	use_cpus(&cpus);
	if (!tid)
		steer_for(&cpus);
	else if (settings.lists.differ)
		steer_other_thread(tid);
}

static void run_if_it_matters(void (*work)(void *context), void *context)
{
	int code = errno;

	if (!is_active() || settings.lists.count == 1)
		return;
	self.inside = true;
	isolate(work, context);
	self.inside = false;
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
static void steer_as_attributes_say(void *attributes)
{
	struct cpus cpus;

	if (pthread_attr_getaffinity_np(attributes, sizeof(cpus), cpus.sets) ||
	    (size_t)CPU_COUNT_S(sizeof(cpus), cpus.sets) == sizeof(cpus) * CHAR_BIT)
		return;
	use_cpus(&cpus);
	steer_for(&cpus);
}

void steer_as_new_thread(const pthread_attr_t *attributes)
{
	run_if_it_matters(steer_as_attributes_say, (void *)attributes);
}

/* A child has no timers, and the program's own may get the same numbers. */
void affinity_after_fork(void)
{
	for (size_t i = 0; settings.lists.differ && i < MAX_TIMERS; i++)
		timers[i] = 0;
}
