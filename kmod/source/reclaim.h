/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_RECLAIM_H
#define MEMID_RECLAIM_H

#include "../id/id.h"

unsigned long memid_drop_cache(struct memid *id, unsigned long zones, unsigned long nr);

#endif
