/* SPDX-License-Identifier: MIT */
#ifndef MEMID_STAT_LISTED_H
#define MEMID_STAT_LISTED_H

#include "maps.h"

bool *listed_by_memid_run(const struct process *process, const struct places *places);
uint64_t bytes_off_list(const struct mapping *mapping, const struct places *places, const bool *listed);

#endif
