/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_LINUX_TOPOLOGY_H
#define SHIM_LINUX_TOPOLOGY_H

#include "../kernel.h"

/* The test defines this. The library has a function of the kernel's name. */
int shim_node_distance(int from, int to);

#define node_distance(from, to) shim_node_distance(from, to)

#endif
