/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_NODEMASK_H
#define SHIM_LINUX_NODEMASK_H

#include "../kernel.h"

typedef unsigned long nodemask_t;

enum node_states { N_CPU };

#define nodes_empty(mask)	(!(mask))
#define first_node(mask)	__builtin_ctzl(mask)

/* The test defines this. */
bool node_state(int nid, enum node_states state);

#endif
