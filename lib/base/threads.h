/* SPDX-License-Identifier: MIT */
#ifndef MEMID_THREADS_H
#define MEMID_THREADS_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

/* Enough for any kernel configuration. */
struct cpus {
	cpu_set_t sets[8];
};

/* Does part @part of @nr_parts of a job. */
typedef void (*part_function)(void *job, unsigned int part, unsigned int nr_parts);

int first_cpu_in(const struct cpus *cpus, int node);
unsigned int thread_limit(void);
unsigned int count_threads_for(size_t bytes);
size_t count_spare_cpus(void);
void run_in_parts(part_function function, void *job, size_t bytes);
void stay_loaded(void);
int start_detached(void *(*run)(void *argument), void *argument);

#endif
