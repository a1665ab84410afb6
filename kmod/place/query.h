/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_QUERY_H
#define MEMID_QUERY_H

#include <linux/memoryids.h>

#include "../mm/target.h"

long memid_where(const struct memid_target *target, unsigned long start, unsigned long end,
		 bool runs, struct memid_extent __user *extents, u32 max_extents);
int memid_advice(const struct memid_target *target, unsigned long addr, u64 *len, u64 *advice);

#endif
