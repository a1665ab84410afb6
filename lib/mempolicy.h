/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MEMPOLICY_H
#define MEMID_MEMPOLICY_H

#include "nodemask.h"
#include "request.h"

bool can_set_node_policy(void);
void drop_nodes_outside_cpuset(struct request *request);
int set_node_policy(const struct request *request);
int steer_faults(const struct request *request, unsigned int entry, void *addr, size_t len);

#endif
