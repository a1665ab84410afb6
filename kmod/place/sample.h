/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_SAMPLE_H
#define MEMID_SAMPLE_H

#include <linux/memoryids.h>

#include "../mm/target.h"

int memid_sample(const struct memid_target *target, struct memoryids_sample_args *args);

#endif
