/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HELPERS_H
#define MEMID_HELPERS_H

#include <stdbool.h>

#define STEERING_NAME "memid-steer"

int thread_number(void);
bool is_helper(void);
int mark_helpers(int anchor);
bool program_has_ended(bool is_marked);

#endif
