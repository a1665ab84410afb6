/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_TOPOLOGY_H
#define MEMID_TOPOLOGY_H

#include "id.h"

extern const char *const memid_perf_names[MEMID_NR_PERF];

struct device *memid_get_device(const char *bus, const char *name);
struct device *memid_get_node_device(int nid);
struct memid_machine memid_describe_machine(void);
unsigned int memid_node_signs(int nid);
void memid_node_perf(int nid, unsigned int perf[MEMID_NR_PERF]);
void memid_node_initiators(int nid, nodemask_t *initiators);
char *memid_node_cpulist(int nid);

#endif
