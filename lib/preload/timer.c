// SPDX-License-Identifier: MIT
/*
 * Runs library code on one of the program's threads. A signal that is sent directly could end a
 * sleep with EINTR. That of a timer on the thread's CPU time arrives as the thread returns to
 * user mode, and so interrupts no system call.
 */
#include <signal.h>
#include <sys/syscall.h>

#include "preload.h"

/* By default this signal is ignored, so one that comes too late harms nobody. */
#define TIMER_SIGNAL	SIGURG
#define MAX_TIMERS	1024

/* How the kernel numbers the clock of a thread's CPU time. */
#define CLOCK_OF_THREAD(tid)	((long)(int)(~(unsigned int)(tid) << 3 | 6))

/* One more than the kernel's number of each timer that has been set, by a hash of its thread. */
static atomic_int timers[NR_TIMER_JOBS][MAX_TIMERS];
static atomic_bool has_timers;

/* The signals of two timers may coalesce, so check for both jobs. */
static void on_signal(int number)
{
	int code = errno;

	(void)number;
	if (settings.active) {
		follow_pins();
		promote_spilled();
	}
	errno = code;
}

/* A handler of the program's might jump out of ours, so none may run inside it. */
static bool take_signal(void)
{
	struct sigaction ours = { .sa_handler = on_signal, .sa_flags = SA_RESTART | SA_ONSTACK }, now;

	fill_asynchronous_signals(&ours.sa_mask);
	if (sigaction(TIMER_SIGNAL, NULL, &now))
		return false;
	return now.sa_handler == on_signal ||
	       (now.sa_handler == SIG_DFL && !sigaction(TIMER_SIGNAL, &ours, NULL));
}

/* A thread that blocks the signal may use sigwait() on it. Do not call this under isolate(). */
bool timer_is_blocked(void)
{
	sigset_t blocked;

	return pthread_sigmask(SIG_BLOCK, NULL, &blocked) || sigismember(&blocked, TIMER_SIGNAL);
}

/* Interrupts thread @tid once, when it has used another @delay nanoseconds of CPU time. */
void set_timer(enum timer_job job, pid_t tid, uint64_t delay)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TIMER_SIGNAL };
	struct itimerspec when = { .it_value = { (time_t)(delay / SECOND), (long)(delay % SECOND) } };
	int timer;

	event._sigev_un._tid = tid;
	if (!take_signal() || next.syscall(SYS_timer_create, CLOCK_OF_THREAD(tid), &event, &timer))
		return;
	next.syscall(SYS_timer_settime, (long)timer, 0L, &when, NULL);

	has_timers = true;
	timer = atomic_exchange(&timers[job][tid % MAX_TIMERS], timer + 1);
	if (timer)
		next.syscall(SYS_timer_delete, (long)timer - 1);
}

/* A child has no timers, and the program's own may get the same numbers. */
void timers_after_fork(void)
{
	if (atomic_exchange(&has_timers, false))
		memset(timers, 0, sizeof(timers));
}
