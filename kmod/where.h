/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_WHERE_H
#define MEMID_WHERE_H

#include <linux/memoryids.h>

long memid_where(unsigned long start, unsigned long end, struct memid_extent __user *extents,
		 u32 max_extents);
int memid_advice(unsigned long addr, u64 *len, u64 *advice);

#endif
