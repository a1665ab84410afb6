/* SPDX-License-Identifier: MIT */
#ifndef MEMID_GPUS_H
#define MEMID_GPUS_H

#include "../os/nodemask.h"

struct nodemask unlisted_gpus(const struct nodemask *listed);
struct nodemask hosts_behind_gpus(const struct nodemask *listed, int from);

#endif
