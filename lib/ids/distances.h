/* SPDX-License-Identifier: MIT */
#ifndef MEMID_DISTANCES_H
#define MEMID_DISTANCES_H

#include "../base/util.h"

#define NR_ACCESS_CLASSES 2

/* The view from the nearest CPUs, then the one from initiators of any kind. */
extern const char *const access_classes[NR_ACCESS_CLASSES];

void read_distances_among(const char *online, int from, int *distances);
void read_distances(int from, int *distances);

#endif
