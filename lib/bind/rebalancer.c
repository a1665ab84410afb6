// SPDX-License-Identifier: MIT
/*
 * The rebalancer: a thread that lends the module its time, once a second, for as long
 * as the process has a binding with PMBIND_F_KEEP. The module picks the pages and
 * moves them, because only it can do so while sure that they are still bound.
 * While there are bindings with the mode PMBIND_HOT, the thread also ranks those.
 */
#include <fcntl.h>
#include <linux/close_range.h>
#include <memoryids.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../base/clock.h"
#include "../base/error.h"
#include "../base/threads.h"
#include "../move/own.h"
#include "../os/helpers.h"
#include "../query/binding.h"
#include "request.h"

/* The preload library makes no hot bindings, and so leaves the mover out. */
#pragma weak keep_own_bindings

/* Binds follow each other closely in a heap, and must not keep the thread from its turn. */
#define NO_REBALANCER { .lock = PTHREAD_MUTEX_INITIALIZER, .rebinds = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP }

/**
 * struct rebalancer - the one rebalancer of the process
 * @rebinds: see struct own
 * @nr_hot_binds: likewise, its @nr_binds
 * @lock: guards the rest
 * @process: where the thread is and will go round at least once more, or 0
 * @start: below all ranges that it has been given
 * @end: above them
 * @holds: the binds that are under way
 * @releases: counts those that are over
 */
struct rebalancer {
	pthread_rwlock_t rebinds;
	atomic_ulong nr_hot_binds;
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

/* Goes round once. Returns false if nothing is left to keep, and no bind was under way. */
static bool keep(int fd)
{
	struct memoryids_keep_args args = { .size = sizeof(args) };
	unsigned long releases;
	bool running;

	pthread_mutex_lock(&rebalancer.lock);
	releases = rebalancer.releases;
	pthread_mutex_unlock(&rebalancer.lock);

	if (!ioctl(fd, MEMORYIDS_IOC_KEEP, &args) || errno == EINTR || errno == ENOMEM)
		return true;

	pthread_mutex_lock(&rebalancer.lock);
	running = rebalancer.holds || rebalancer.releases != releases;
	if (!running)
		rebalancer.process = 0;
	pthread_mutex_unlock(&rebalancer.lock);
	return running;
}

/* The thread's descriptor @fd, when it is next to go round, and whether it is to go on. */
struct rounds {
	int fd;
	uint64_t next;
	bool is_running;
};

static bool go_round_if_due(const struct memid_move_report *unused, void *context)
{
	struct rounds *rounds = context;

	(void)unused;
	if (rounds->is_running && nanoseconds(CLOCK_MONOTONIC) >= rounds->next) {
		rounds->is_running = keep(rounds->fd);
		rounds->next = nanoseconds(CLOCK_MONOTONIC) + SECOND / 2;
	}
	return rounds->is_running;
}

static void go_round(int fd)
{
	struct rounds rounds = { fd, 0, true };

	do {
		struct own own = { .device = fd, .rebinds = &rebalancer.rebinds, .nr_binds = &rebalancer.nr_hot_binds };

		sleep(1);
		if (rebalancer.nr_hot_binds && keep_own_bindings)
			keep_own_bindings(&own, go_round_if_due, &rounds);
	} while (go_round_if_due(NULL, &rounds));
}

/* Lets the module tell when the program's own threads have all ended. Returns 0, or the errno. */
static int register_thread(int fd)
{
	struct memoryids_keep_args args = { .size = sizeof(args), .flags = MEMORYIDS_KEEP_F_REGISTER };

	return ioctl(fd, MEMORYIDS_IOC_KEEP, &args) ? errno : 0;
}

static void *run_rebalancer(void *argument)
{
	struct launch *launch = argument;
	int code = register_thread(launch->fd);
	int fd = code ? -1 : take_descriptor(launch->fd), marks;

	launch->code = code ?: fd < 0 ? errno : 0;
	marks = fd < 0 ? -1 : mark_helpers(launch->anchor);
	sem_post(&launch->taken);
	if (fd < 0)
		return NULL;

	go_round(fd);
	if (marks >= 0)
		close(marks);
	close(fd);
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
	code = register_thread(launch->fd) ?: pthread_create(&thread, NULL, run_rebalancer, launch);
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
	bool running;
	int code;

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

static bool asks_for(const struct request *request, const struct memid_policy *policy)
{
	bool is_same = request->mode == policy->mode && request->nr_ids == policy->nr_ids;

	for (unsigned int i = 0; is_same && i < request->nr_ids; i++)
		is_same = request->ids[i] == policy->ids[i];
	return is_same;
}

static bool ends_hot_binding(const struct request *request)
{
	struct binding hot = { .addr = request->addr };

	while (next_hot_binding(request->target.device, hot.addr + hot.len, &hot) && hot.addr < request->addr + request->len)
		if (!asks_for(request, &hot.policy))
			return true;
	return false;
}

/*
 * Keeps the rebalancer from undoing a bind by heat. This waits out a batch that is under way, and later
 * ones leave out what has been bound anew. Returns true if it must go on holding them off, until rebalancer_resume().
 */
bool rebalancer_pause(const struct request *request)
{
	if (!rebalancer.nr_hot_binds || !rebalancer_may_cover(request->addr, request->len) ||
	    (request->mode == PMBIND_HOT && !ends_hot_binding(request)) || pthread_rwlock_rdlock(&rebalancer.rebinds))
		return false;
	if (ends_hot_binding(request))
		return true;
	rebalancer_resume();
	return false;
}

void rebalancer_resume(void)
{
	pthread_rwlock_unlock(&rebalancer.rebinds);
}

void rebalancer_release(bool is_hot)
{
	rebalancer.nr_hot_binds += is_hot;
	pthread_mutex_lock(&rebalancer.lock);
	rebalancer.holds--;
	rebalancer.releases++;
	pthread_mutex_unlock(&rebalancer.lock);
}
