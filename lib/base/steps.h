/* SPDX-License-Identifier: MIT */
#ifndef MEMID_STEPS_H
#define MEMID_STEPS_H

#include <stdbool.h>
#include <stddef.h>

/* One thread's view of a job that threads share a step at a time. */
struct stepper;

/* Does the steps that next_step() gives it. */
typedef void (*step_function)(void *job, struct stepper *stepper);

bool next_step(struct stepper *stepper, size_t *first, size_t *end);
void run_in_steps(step_function function, void *job, size_t count, size_t bytes);

#endif
