/* SPDX-License-Identifier: MIT */
#ifndef MEMID_SIGNS_H
#define MEMID_SIGNS_H

#include "../os/nodemask.h"

void add_signs_of_cpuless_nodes(const struct nodemask *nodes, unsigned int signs[MAX_NODES]);

#endif
