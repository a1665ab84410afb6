// SPDX-License-Identifier: MIT
/*
 * The thread that runs the rebalancer of move/keep.c, for as long as the process has a binding
 * with PMBIND_F_KEEP or with the mode PMBIND_HOT.
 */
#include <fcntl.h>
#include <linux/close_range.h>
#include <memoryids.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../base/clock.h"
#include "../base/error.h"
#include "../base/threads.h"
#include "../move/own.h"
#include "../os/helpers.h"
#include "../query/binding.h"
#include "request.h"

/* The preload library makes no such bindings, and so leaves the mover out. */
#pragma weak keep_own_bindings

/* Binds follow each other closely in a heap, and must not keep the thread from its turn. */
#define NO_REBALANCER { .lock = PTHREAD_MUTEX_INITIALIZER, .rebinds = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP }

/**
 * struct rebalancer - the one rebalancer of the process
 * @rebinds: see struct own
 * @lock: guards the rest
 * @process: where the thread is and will go round at least once more, or 0
 * @start: below all ranges that it has been given
 * @end: above them
 * @holds: the binds that are under way
 * @releases: counts those that are over
 */
struct rebalancer {
	pthread_rwlock_t rebinds;
	pthread_mutex_t lock;
	atomic_int process;
	const char *start;
	const char *end;
	unsigned int holds;
	unsigned long releases;
};

static struct rebalancer rebalancer = NO_REBALANCER;

/* What a new thread is given. It sets @code to 0 or an errno, and then posts @taken. */
struct launch {
	int fd;
	int anchor;
	int code;
	sem_t taken;
};

/*
 * With a table of descriptors of its own, the thread's cannot be closed by the
 * program or inherited by a child, and it holds none of theirs open.
 */
static int take_descriptor(int fd)
{
	if (syscall(SYS_close_range, fd + 1, ~0U, CLOSE_RANGE_UNSHARE))
		return fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (fd)
		syscall(SYS_close_range, 0, fd - 1, 0);
	return fd;
}

/* Returns false if the program's threads have ended, or if nothing is left to keep and no bind was under way. */
static bool is_needed(int fd)
{
	struct memoryids_activity_args activity;
	unsigned long releases;
	bool running;

	pthread_mutex_lock(&rebalancer.lock);
	releases = rebalancer.releases;
	pthread_mutex_unlock(&rebalancer.lock);

	if (!read_activity(fd, &activity) && (activity.nr_kept || activity.nr_hot) && !program_has_ended(true))
		return true;

	pthread_mutex_lock(&rebalancer.lock);
	running = rebalancer.holds || rebalancer.releases != releases;
	if (!running)
		rebalancer.process = 0;
	pthread_mutex_unlock(&rebalancer.lock);
	return running;
}

/* The thread's descriptor @fd, when it is @next to check that it is needed, and the answer. */
struct duty {
	int fd;
	uint64_t next;
	bool is_needed;
};

static bool goes_on(const struct memid_move_report *unused, void *context)
{
	struct duty *duty = context;

	(void)unused;
	if (duty->is_needed && nanoseconds(CLOCK_MONOTONIC) >= duty->next) {
		duty->is_needed = is_needed(duty->fd);
		duty->next = nanoseconds(CLOCK_MONOTONIC) + SECOND / 2;
	}
	return duty->is_needed;
}

static void *run_rebalancer(void *argument)
{
	struct launch *launch = argument;
	struct duty duty = { .fd = take_descriptor(launch->fd), .is_needed = true };
	int marks = duty.fd < 0 ? -1 : mark_helpers(launch->anchor);

	launch->code = marks < 0 ? errno : 0;
	sem_post(&launch->taken);
	if (marks >= 0) {
		keep_own_bindings(duty.fd, &rebalancer.rebinds, goes_on, &duty);
		close(marks);
	}
	if (duty.fd >= 0)
		close(duty.fd);
	return NULL;
}

/*
 * If the program's threads all end, the last one left runs exit(). That has to flush
 * the program's files, so this thread, which shares their table, outlasts the rebalancer.
 */
static void *run_anchor(void *argument)
{
	struct launch *launch = argument;
	pthread_t thread;
	int code;

	pthread_setname_np(pthread_self(), MEMORYIDS_KEEPER_NAME);
	launch->anchor = thread_number();
	code = pthread_create(&thread, NULL, run_rebalancer, launch);
	if (code) {
		launch->code = code;
		sem_post(&launch->taken);
	} else {
		pthread_join(thread, NULL);
	}
	return NULL;
}

/* A child inherits neither the thread nor the module's bindings. */
static void forget_rebalancer(void)
{
	rebalancer = (struct rebalancer)NO_REBALANCER;
}

static void prepare(void)
{
	pthread_atfork(NULL, NULL, forget_rebalancer);
}

/* Returns 0, or the errno. */
static int start_rebalancer(int fd)
{
	struct launch launch = { .fd = fd };
	int code;

	sem_init(&launch.taken, 0, 0);
	code = start_detached(run_anchor, &launch);
	if (!code) {
		while (sem_wait(&launch.taken))
			continue;
		code = launch.code;
	}
	sem_destroy(&launch.taken);
	return code;
}

/* Makes sure of a rebalancer for a range, until after rebalancer_release(). */
int rebalancer_hold(int device, const char *addr, size_t len)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct memoryids_activity_args activity;
	bool running;
	int code;

	if (!keep_own_bindings)
		return fail(EOPNOTSUPP, "this copy of the library has no rebalancer; link libmemoryids");
	if (!rebalancer.process && read_activity(device, &activity))
		return fail(EOPNOTSUPP, OLD_MODULE);

	pthread_once(&once, prepare);
	stay_loaded();
	pthread_mutex_lock(&rebalancer.lock);
	/* A child of _Fork() or clone() has run no handler. */
	running = rebalancer.process == getpid();
	code = running ? 0 : start_rebalancer(device);
	if (!code) {
		rebalancer.process = getpid();
		rebalancer.start = running && rebalancer.start < addr ? rebalancer.start : addr;
		rebalancer.end = running && rebalancer.end > addr + len ? rebalancer.end : addr + len;
		rebalancer.holds++;
	}
	pthread_mutex_unlock(&rebalancer.lock);

	errno = code;
	if (code == ENOENT)
		return fail(EOPNOTSUPP, "the rebalancer needs /proc; mount it");
	return code ? fail_system("cannot start the rebalancer's thread") : 0;
}

/* For a caller that has lost the device, and so can neither ask nor end the keeping. */
bool rebalancer_may_cover(const char *addr, size_t len)
{
	bool overlaps;

	if (!rebalancer.process || rebalancer.process != getpid())
		return false;
	pthread_mutex_lock(&rebalancer.lock);
	overlaps = addr < rebalancer.end && rebalancer.start < addr + len;
	pthread_mutex_unlock(&rebalancer.lock);
	return overlaps;
}

/* A bind that places pages drops PMBIND_F_KEEP until it is done. */
static bool leaves_as_it_is(const struct request *request, const struct memid_policy *policy)
{
	bool is_same = request->mode == policy->mode && request->nr_ids == policy->nr_ids &&
		       is_rebalanced(request) && !is_kept_later(request);

	for (unsigned int i = 0; is_same && i < request->nr_ids; i++)
		is_same = request->ids[i] == policy->ids[i];
	return is_same;
}

static bool ends_rebalanced_binding(const struct request *request)
{
	struct binding old = { .addr = request->addr };

	while (!next_binding(request->target.device, THE_CALLER, old.addr + old.len, &old) && old.addr < request->addr + request->len)
		if ((old.policy.mode == PMBIND_HOT || (old.policy.flags & MEMID_POLICY_KEEP)) && !leaves_as_it_is(request, &old.policy))
			return true;
	return false;
}

/*
 * Keeps the rebalancer from undoing a bind. This waits out a batch that is under way, and later ones
 * leave out what has been bound anew. Returns true if it must go on holding them off, until rebalancer_resume().
 */
bool rebalancer_pause(const struct request *request)
{
	if (!rebalancer_may_cover(request->addr, request->len) || (is_rebalanced(request) && !ends_rebalanced_binding(request)) ||
	    pthread_rwlock_rdlock(&rebalancer.rebinds))
		return false;
	if (ends_rebalanced_binding(request))
		return true;
	rebalancer_resume();
	return false;
}

void rebalancer_resume(void)
{
	pthread_rwlock_unlock(&rebalancer.rebinds);
}

void rebalancer_release(void)
{
	pthread_mutex_lock(&rebalancer.lock);
	rebalancer.holds--;
	rebalancer.releases++;
	pthread_mutex_unlock(&rebalancer.lock);
}
