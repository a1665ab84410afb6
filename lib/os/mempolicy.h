/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MEMPOLICY_H
#define MEMID_MEMPOLICY_H

#include "target.h"

bool mempolicy_is_available(const struct target *target);
int mempolicy_set(const struct target *target, void *addr, size_t len, int mode, const struct nodemask *nodes);
int mempolicy_set_home(const struct target *target, void *addr, size_t len, int node);
struct nodemask renumber_nodes(const struct nodemask *nodes, bool to_relative);
bool may_hide_nodes(const struct nodemask *read_back);
int node_for_fault(void *addr, int node);

#endif
