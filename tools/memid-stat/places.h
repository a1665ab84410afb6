/* SPDX-License-Identifier: MIT */
#ifndef MEMID_STAT_PLACES_H
#define MEMID_STAT_PLACES_H

#include <memoryids.h>

/**
 * struct place - something that bytes are counted on
 * @kind: an id; a shared node, for pages whose id there is not known; resident
 *	memory of which not even the node is known; or swap
 * @id: the id, for PLACE_ID
 * @node: its node, or -1
 * @class_name: the class of all its memory, or NULL
 * @is_pool: whether it is a device's memory, which the kernel counts on no node
 */
struct place {
	enum { PLACE_ID, PLACE_NODE, PLACE_UNKNOWN, PLACE_SWAP } kind;
	const struct memid_info *id;
	int node;
	const char *class_name;
	bool is_pool;
};

/* The frames [@start, @end) belong to the place with the index @place. */
struct span {
	uint64_t start;
	uint64_t end;
	size_t place;
};

/**
 * struct places - the places of this machine
 * @list: the ids
 * @all: the places, in order of kind
 * @count: how many
 * @unknown: the index of PLACE_UNKNOWN
 * @swap: the index of PLACE_SWAP
 * @spans: in order of frame; none without the module or without root
 * @nr_spans: how many
 */
struct places {
	struct memid_list *list;
	struct place *all;
	size_t count;
	size_t unknown;
	size_t swap;
	struct span *spans;
	size_t nr_spans;
};

void places_read(struct places *places);
void places_free(struct places *places);
size_t place_of_id(const struct places *places, unsigned int id);
size_t place_of_node(const struct places *places, int node);
size_t place_of_frame(const struct places *places, uint64_t frame);
bool is_ram_of(const struct place *place, int node);

#endif
