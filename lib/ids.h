/* SPDX-License-Identifier: MIT */
#ifndef MEMID_IDS_H
#define MEMID_IDS_H

#include <memoryids.h>

/* The list owns the strings of its entries. */
struct memid_list {
	size_t count;
	struct memid_info *entries;
};

/* ids.c */
struct memid_info *list_append(struct memid_list *list);
void read_figures(struct memid_info *info, const char *directory);
int node_of_id(unsigned long id);
const struct memid_info *list_sole_id_of(const struct memid_list *list, int node);

/* nodes.c */
int list_add_nodes(struct memid_list *list);
int node_distance(int from, int to);

#endif
