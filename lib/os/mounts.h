/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOUNTS_H
#define MEMID_MOUNTS_H

#include "target.h"

bool has_page_cache(const struct target *target, dev_t device);

#endif
