/* SPDX-License-Identifier: MIT */
#ifndef MEMID_CGROUP_H
#define MEMID_CGROUP_H

#include "claim.h"

#define CGROUP_UNLIMITED UINT64_MAX

uint64_t cgroup_headroom(void);
bool cgroup_admits(struct claim *claim, char *addr, size_t len);

#endif
