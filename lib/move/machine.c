// SPDX-License-Identifier: MIT
/* The ids for one pass. The open device keeps the module loaded, so they are not renumbered meanwhile. */
#include <fcntl.h>

#include "../base/error.h"
#include "../os/room.h"
#include "machine.h"

/* A process that rebalances its own bindings may have lost the right to open the device since it bound them. */
int open_device_for(struct target *caller, const struct own *own)
{
	if (!own)
		return target_open(caller);
	*caller = own_target;
	caller->device = fcntl(own->device, F_DUPFD_CLOEXEC, 0);
	return caller->device < 0 ? fail_system("cannot use " DEVICE_PATH) : 0;
}

/* @own may be NULL. The ids have their @free only with @measures. */
int machine_open(struct machine *machine, const struct own *own, bool measures)
{
	machine->ids = NULL;
	if (open_device_for(&machine->own, own))
		return -1;

	if (target_has_device(&machine->own) &&
	    !(target_features(&machine->own).features & MEMORYIDS_FEATURE_OTHER_PROCESSES))
		set_error(EOPNOTSUPP, OLD_MODULE);
	else if (measures)
		machine->ids = memid_list_new();
	else
		machine->ids = target_has_device(&machine->own) ? list_new_by_device(&machine->own) : list_new_unmeasured();
	if (machine->ids)
		return 0;

	target_close(&machine->own);
	return -1;
}

/* Keeps errno. */
void machine_close(struct machine *machine)
{
	target_close(&machine->own);
	memid_list_free(machine->ids);
}

/* An id may be newer than the list. */
int place_of_id(const struct machine *machine, unsigned int id)
{
	for (size_t i = 0; i < machine->ids->count; i++)
		if (machine->ids->entries[i].id == id)
			return (int)i;
	return PLACE_HIDDEN;
}

int place_of_node(const struct machine *machine, int node)
{
	const struct memid_info *info = list_sole_id_of(machine->ids, node);

	return info ? (int)(info - machine->ids->entries) : (int)machine->ids->count + node;
}

/* In bytes. An id that cannot be asked has none. */
uint64_t room_of_id(const struct target *own, unsigned int id, int node)
{
	struct node_memory memory;

	if (target_has_device(own))
		return target_room(own, id).room;
	return read_node_memory(node, &memory) ? 0 : (memory.room + memory.parked) * page_size();
}

/* The part of that which needs no reclaim, in pages. Only the module tells it, and only of a whole node. */
uint64_t free_pages_of(const struct machine *machine, int place)
{
	return target_has_device(&machine->own) ? target_room(&machine->own, id_at(machine, place)->id).free / page_size() : 0;
}
