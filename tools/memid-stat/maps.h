/* SPDX-License-Identifier: MIT */
#ifndef MEMID_STAT_MAPS_H
#define MEMID_STAT_MAPS_H

#include "places.h"
#include "process.h"

/**
 * struct mapping - one mapping of the process
 * @start: its first address
 * @end: the address after its last
 * @permissions: such as "rw-p"
 * @name: its file, a name such as "[heap]", or empty
 * @resident: the bytes that the kernel counts as resident, hugetlb included
 * @huge: those of them that are mapped as huge pages
 * @anonymous: those of them that are anonymous
 * @policy_nodes: the nodes of its node policy, as in "0-3,8", or NULL
 * @off_list: the bytes of its own that lie on memory which it was not told to use
 * @bytes: the bytes on each place
 */
struct mapping {
	uint64_t start;
	uint64_t end;
	char permissions[sizeof("rw-p")];
	char *name;
	uint64_t resident;
	uint64_t huge;
	uint64_t anonymous;
	char *policy_nodes;
	uint64_t off_list;
	uint64_t *bytes;
};

/* A file, and its next line if @has_line. */
struct lines {
	FILE *file;
	char *line;
	size_t size;
	bool has_line;
};

/**
 * struct maps - a pass over the mappings of a process
 * @places: what to count on
 * @witness: its file maps, which turns empty when the address space is gone
 * @smaps: the mappings and their sums
 * @numa_maps: their pages by node; no file on a kernel without NUMA
 * @error: the errno of the first read that failed, or 0
 */
struct maps {
	const struct places *places;
	FILE *witness;
	struct lines smaps;
	struct lines numa_maps;
	int error;
};

void maps_open(struct maps *maps, const struct process *process, const struct places *places);
bool maps_next(struct maps *maps, struct mapping *mapping);
int maps_close(struct maps *maps);
void mapping_free(struct mapping *mapping);

#endif
