// SPDX-License-Identifier: MIT
/*
 * The size and room of a node, from /proc/zoneinfo. Unlike kmod/room.c, this
 * counts all of the clean cache: here it is the kernel that drops it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "error.h"
#include "room.h"
#include "sysfs.h"
#include "util.h"

#define ZONEINFO "/proc/zoneinfo"

/* The lines that make up a zone's room, and their signs. */
static const struct term {
	const char *name;
	int sign;
} terms[] = {
	{ "pages free ",		1 },
	{ "high ",			-1 },
	{ "nr_zone_inactive_file ",	1 },
	{ "nr_zone_active_file ",	1 },
	{ "nr_zone_write_pending ",	-1 },
};

static const char *after(const char *line, const char *prefix)
{
	return strncmp(line, prefix, strlen(prefix)) != 0 ? NULL : line + strlen(prefix);
}

/* A low zone is kept from allocations that could have used a higher one. */
static int64_t largest_protection(const char *list)
{
	int64_t largest = 0;
	char *end;

	for (;; list = end + 1) {
		int64_t pages = strtoll(list, &end, 10);

		if (pages > largest)
			largest = pages;
		if (*end != ',')
			return largest;
	}
}

static int64_t room_in_line(const char *line)
{
	const char *value = after(line, "protection: (");

	if (value)
		return -largest_protection(value);

	for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
		value = after(line, terms[i].name);
		if (value)
			return terms[i].sign * strtoll(value, NULL, 10);
	}
	return 0;
}

/* The room that @node has for hugetlb pages of @size, in base pages: what is free in its pool. */
uint64_t hugetlb_room(int node, size_t size)
{
	return sysfs_number(SYSFS_NODES "/node%d/hugepages/hugepages-%zukB/free_hugepages", node,
			    size / 1024) * (size / page_size());
}

int read_node_memory(int node, struct node_memory *memory)
{
	FILE *file = fopen(ZONEINFO, "re");
	int64_t zone_room = 0;
	long current = -1;
	char buffer[256];

	if (!file)
		return fail_system("cannot tell the room of node %d: " ZONEINFO, node);

	*memory = (struct node_memory){};
	while (current <= node) {
		/* The end of the file closes a zone, as the start of the next does. */
		const char *line = fgets(buffer, sizeof(buffer), file);
		const char *header = line ? after(line, "Node ") : NULL;

		if (!line || header) {
			memory->room += zone_room > 0 ? (uint64_t)zone_room : 0;
			zone_room = 0;
			current = header ? strtol(header, NULL, 10) : node + 1L;
		} else if (current == node) {
			const char *present;

			line += strspn(line, " ");
			zone_room += room_in_line(line);
			present = after(line, "present ");
			memory->size += present ? strtoull(present, NULL, 10) : 0;
		}
	}
	fclose(file);
	return 0;
}
