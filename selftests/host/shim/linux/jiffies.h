/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_JIFFIES_H
#define SHIM_LINUX_JIFFIES_H

#include "../kernel.h"

#define HZ 250UL

static inline unsigned long nsecs_to_jiffies(u64 ns)
{
	return ns / (1000000000 / HZ);
}

#endif
