/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_WORKERS_H
#define MEMID_WORKERS_H

#include "batch.h"

unsigned int memid_workers_wanted(struct memid_placement *p, unsigned long *end);
void memid_workers_run(struct memid_placement *p, unsigned int count, unsigned long end);

#endif
