/* SPDX-License-Identifier: MIT */
#ifndef MEMID_CLOCK_H
#define MEMID_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MICROSECOND	((uint64_t)1000)
#define SECOND		((uint64_t)1000000000)

static inline uint64_t nanoseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / SECOND), .tv_nsec = (long)(ns % SECOND) };
}

#endif
