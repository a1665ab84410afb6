// SPDX-License-Identifier: MIT
/*
 * Measures the scoped rings: their cost per task against OpenMP's, how that
 * grows with the live entries, and their footprint beside a single ring's. Times
 * are taken in interleaved pairs: CPU time on one thread, elapsed time on two.
 * Every run checks the waits that it got.
 */
#include <err.h>
#include <pthread.h>

#include "bench.h"

static void *do_nothing(void *arg)
{
	return arg;
}

int main(void)
{
	pthread_t thread;

	/* glibc's locks may take a fast path in a process that has never had a second thread. */
	if (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL))
		errx(1, "cannot run a thread");

	against_openmp();
	as_entries_grow(100000);
	as_entries_grow(1000000);
	footprint();
	return 0;
}
