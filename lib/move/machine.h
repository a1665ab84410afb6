/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_MACHINE_H
#define MEMID_MOVE_MACHINE_H

#include "../ids/ids.h"
#include "../os/target.h"
#include "own.h"

/*
 * A place says where a page is. Below the number of ids, it is an index into their list. From
 * there on it counts nodes, for a page whose node has several ids that cannot be told apart.
 */
#define PLACE_ABSENT	(-1)
#define PLACE_HIDDEN	(-2)	/* resident, but the kernel does not say where */

/**
 * struct machine - the ids, as one pass sees them
 * @own: the caller, with the module's device if that can be had
 * @ids: the ids
 */
struct machine {
	struct target own;
	struct memid_list *ids;
};

int open_device_for(struct target *caller, const struct own *own);
int machine_open(struct machine *machine, const struct own *own, bool measures);
void machine_close(struct machine *machine);
int place_of_id(const struct machine *machine, unsigned int id);
int place_of_node(const struct machine *machine, int node);
uint64_t free_pages_of(const struct machine *machine, int place);
uint64_t room_of_id(const struct target *own, unsigned int id, int node);

/* NULL if the place is not that of an id. */
static inline const struct memid_info *id_at(const struct machine *machine, int place)
{
	return (size_t)place < machine->ids->count ? &machine->ids->entries[place] : NULL;
}

static inline int node_at(const struct machine *machine, int place)
{
	return id_at(machine, place) ? id_at(machine, place)->node : place - (int)machine->ids->count;
}

static inline bool is_whole_node(const struct machine *machine, int place)
{
	return machine->ids->sources[place] == SOURCE_WHOLE_NODE;
}

static inline bool is_on_gpu(const struct machine *machine, int place)
{
	return id_at(machine, place) && is_gpu_node(machine->ids->sources[place], id_at(machine, place)->class_name);
}

static inline bool can_reach(const struct machine *machine, int place)
{
	return is_whole_node(machine, place) || target_has_device(&machine->own);
}

#endif
