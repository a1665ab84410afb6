/* SPDX-License-Identifier: MIT */
#ifndef MEMID_CGROUP_H
#define MEMID_CGROUP_H

#include "claim.h"
#include "target.h"

#define CGROUP_UNLIMITED UINT64_MAX

uint64_t cgroup_headroom(const struct target *target);
bool cgroup_admits(const struct target *target, struct claim *claim, char *addr, size_t len);

#endif
