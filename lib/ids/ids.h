/* SPDX-License-Identifier: MIT */
#ifndef MEMID_IDS_H
#define MEMID_IDS_H

#include <memoryids.h>
#include <string.h>

/* Where the pages of an id come from. System calls can name only a whole node. */
enum source {
	SOURCE_WHOLE_NODE = MEMID_SOURCE_WHOLE_NODE,
	SOURCE_SHARED_NODE = MEMID_SOURCE_SHARED_NODE,
	SOURCE_DEVICE = MEMID_SOURCE_DEVICE,
};

/* The list owns the strings of its entries. @sources has one for each. With @lacks_sizes, they are nodes of size 0. */
struct memid_list {
	size_t count;
	struct memid_info *entries;
	enum source *sources;
	uint32_t numbering;
	bool lacks_sizes;
};

struct memid_machine;
struct target;

/* A list in such a mode goes on to any memory, so an empty one means unbound. */
static inline bool may_be_empty(unsigned int mode)
{
	return mode == PMBIND_PREFERRED || mode == PMBIND_HOT;
}

/* Whether an id is the memory of a GPU or the like, which the kernel counts as RAM. */
static inline bool is_gpu_node(enum source source, const char *class_name)
{
	return source != SOURCE_DEVICE && !strcmp(class_name, "device");
}

/* ids.c */
int check_can_sample(const struct target *caller, const char *what);
struct memid_list *list_new_unmeasured(void);
struct memid_list *list_new_by_device(const struct target *caller);
struct memid_info *list_append(struct memid_list *list);
void read_performance(struct memid_info *info, int folder, bool with_writes);
int node_of_id(unsigned long id);
enum source source_of_id(unsigned long id);
const struct memid_info *list_sole_id_of(const struct memid_list *list, int node);

/* nodes.c */
int list_add_nodes(struct memid_list *list, struct memid_machine machine, bool measures);

#endif
