/* SPDX-License-Identifier: MIT */
#ifndef MEMID_SPLIT_H
#define MEMID_SPLIT_H

#include "target.h"

bool split_large_page(const struct target *target, char *addr);
bool split_partial_huge_pages(const struct target *target, char *addr, size_t len);

#endif
