/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HOLD_H
#define MEMID_HOLD_H

#include "../os/target.h"

int hold_begin(struct target *target);
void hold_end(struct target *target, int begun);

#endif
