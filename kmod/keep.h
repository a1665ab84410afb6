/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_KEEP_H
#define MEMID_KEEP_H

#include <linux/types.h>

int memid_keep(u64 *moved);

#endif
