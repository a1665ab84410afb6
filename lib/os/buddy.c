// SPDX-License-Identifier: MIT
/* The kernel's free lists, from /proc/buddyinfo. */
#include <stdlib.h>
#include <string.h>

#include "../base/util.h"
#include "buddy.h"

/* "Node 2, zone   Normal" is followed by a count for each order. Returns false at the end of the file. */
bool next_buddy_zone(struct lines *buddyinfo, struct buddy_zone *zone)
{
	char *line, *rest = NULL;

	while (!rest && (line = lines_next(buddyinfo)))
		rest = strncmp(line, "Node ", strlen("Node ")) != 0 ? NULL : strstr(line, "zone ");
	if (!rest)
		return false;

	rest += strlen("zone ");
	rest += strspn(rest, " ");
	*zone = (struct buddy_zone){
		.node = (int)strtol(line + strlen("Node "), NULL, 10),
		.is_movable = !strncmp(rest, "Movable ", strlen("Movable ")),
	};
	rest += strcspn(rest, " ");
	for (uint64_t block = 1; rest != line; block *= 2) {
		uint64_t pages;

		line = rest;
		pages = strtoull(line, &rest, 10) * block;
		zone->free += pages;
		zone->in_huge_blocks += block * page_size() >= huge_page_size() ? pages : 0;
	}
	return true;
}
