/* SPDX-License-Identifier: MIT */
#ifndef MEMID_NODES_H
#define MEMID_NODES_H

#include "ids.h"

int list_add_unmeasured_nodes(struct memid_list *list);

#endif
