/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HELPERS_H
#define MEMID_HELPERS_H

#include <stdbool.h>

int thread_number(void);
int mark_helpers(int anchor);
bool program_has_ended(bool is_marked);

#endif
