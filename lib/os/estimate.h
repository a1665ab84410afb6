/* SPDX-License-Identifier: MIT */
#ifndef MEMID_ESTIMATE_H
#define MEMID_ESTIMATE_H

#include <stdbool.h>
#include <stdint.h>

/* For @kept_cache: only what is free is room. */
#define ALL_CACHE UINT64_MAX

uint64_t managed_pages(int node);
bool surely_has_room(int node, uint64_t pages, uint64_t kept_cache);

#endif
