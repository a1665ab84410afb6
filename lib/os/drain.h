/* SPDX-License-Identifier: MIT */
#ifndef MEMID_DRAIN_H
#define MEMID_DRAIN_H

#include "room.h"

int gather_parked_pages(int node, struct node_memory *memory);
int release_parked_pages(int node, struct node_memory *memory);

#endif
