// SPDX-License-Identifier: MIT
/*
 * Holds the module's device open between binds, for a program that asks for it. The program may
 * close the descriptor and use its number for something else, so each bind checks what it is.
 */
#include <fcntl.h>
#include <memoryids.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "../os/helpers.h"
#include "hold.h"

/*
 * The held file is told from all others, even from others of the device, by its signal for I/O.
 * The device never sends one, and no program would ask for this one.
 */
#define MARK	SIGSTOP

/**
 * struct hold - the device of this process
 * @lock: a bind holds it for reading while it uses @device
 * @is_wanted: whether the program has asked for it
 * @device: its descriptor, or NO_DEVICE
 */
struct hold {
	pthread_rwlock_t lock;
	atomic_bool is_wanted;
	int device;
};

static struct hold hold = { .lock = PTHREAD_RWLOCK_INITIALIZER, .device = NO_DEVICE };

static bool is_held(void)
{
	return hold.device != NO_DEVICE && fcntl(hold.device, F_GETSIG) == MARK;
}

/* Holds a copy of @device, unless one is held. Its number is never that of a standard stream, nor from a helper's own table. */
static void take(int device)
{
	if (!is_held() && !is_helper() && !fcntl(device, F_SETSIG, MARK))
		hold.device = fcntl(device, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static void release(void)
{
	if (is_held())
		close(hold.device);
	hold.device = NO_DEVICE;
}

/* An open device has no state, so the child goes on with it, unless the parent was about to release it. */
static void after_fork(void)
{
	pthread_rwlock_init(&hold.lock, NULL);
	if (!hold.is_wanted)
		release();
}

static void prepare(void)
{
	pthread_atfork(NULL, NULL, after_fork);
}

/* Is target_open(), with the held device if there is one. Returns 1 then, and otherwise 0 or -1. It never waits. */
int hold_begin(struct target *target)
{
	if (hold.is_wanted && !pthread_rwlock_tryrdlock(&hold.lock)) {
		if (is_held()) {
			*target = own_target;
			target->device = hold.device;
			return 1;
		}
		pthread_rwlock_unlock(&hold.lock);
	}

	if (target_open(target))
		return -1;
	if (hold.is_wanted && target_has_device(target) && !pthread_rwlock_trywrlock(&hold.lock)) {
		if (hold.is_wanted)
			take(target->device);
		pthread_rwlock_unlock(&hold.lock);
	}
	return 0;
}

/* @begun is the result of hold_begin(). Keeps errno. */
void hold_end(struct target *target, int begun)
{
	if (begun > 0)
		pthread_rwlock_unlock(&hold.lock);
	else
		target_close(target);
}

int memid_hold_device(int holds)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int cancel_state, had_asked;

	pthread_once(&once, prepare);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	had_asked = atomic_exchange(&hold.is_wanted, !!holds);
	if (!holds) {
		pthread_rwlock_wrlock(&hold.lock);
		release();
		pthread_rwlock_unlock(&hold.lock);
	}
	pthread_setcancelstate(cancel_state, NULL);
	return had_asked;
}
