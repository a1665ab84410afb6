/* SPDX-License-Identifier: MIT */
#ifndef MEMID_CLASSES_H
#define MEMID_CLASSES_H

#include "../../common/evidence.h"
#include "../os/nodemask.h"
#include "ids.h"

/* cpu.c */
struct memid_machine identify_cpu(void);

/* signs.c */
struct nodemask nodes_with_cpus(const char *cpu_nodes);

/* classes.c */
int classify_nodes(struct memid_list *list, const char *cpu_nodes, struct memid_machine machine);
char *read_evidence(const struct memid_list *list, const struct memid_info *info);
int find_unexplained_node(void);

#endif
