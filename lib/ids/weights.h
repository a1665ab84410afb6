/* SPDX-License-Identifier: MIT */
#ifndef MEMID_WEIGHTS_H
#define MEMID_WEIGHTS_H

#include <stddef.h>
#include <stdint.h>

#define MAX_STRIPES 64

size_t deal_stripes(const uint64_t *bandwidths, size_t count, uint8_t stripes[MAX_STRIPES]);

#endif
