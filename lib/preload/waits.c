// SPDX-License-Identifier: MIT
/*
 * A thread that another one pins usually waits for that before it touches its data. It sets
 * its node policy as the wait ends, and so misplaces no page. syscalls.c does so for a futex.
 */
#include "preload.h"

EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
	int result = NEXT(pthread_barrier_wait)(barrier);

	follow_pins();
	return result;
}

EXPORT int sem_wait(sem_t *semaphore)
{
	int result = NEXT(sem_wait)(semaphore);

	follow_pins();
	return result;
}

/* This also ends each wait for a condition, whose own calls have two incompatible versions. */
EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	follow_pins();
	return NEXT(pthread_mutex_unlock)(mutex);
}
