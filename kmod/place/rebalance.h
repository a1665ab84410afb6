/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_REBALANCE_H
#define MEMID_REBALANCE_H

#include "../mm/target.h"

int memid_rebalance(struct memid_target *target, u64 *moved);

#endif
