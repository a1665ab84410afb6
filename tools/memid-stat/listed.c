// SPDX-License-Identifier: MIT
/* Which memory a process was told to use, and how much of its own lies elsewhere. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "../../lib/base/sysfs.h"
#include "../../lib/preload/environment.h"
#include "listed.h"

#define MARKER "/memfd:" MARKER_PREFIX

/* @name is CLASS@NODE. A page known only by its node counts as listed if any id there is. */
static void mark(bool *listed, const struct places *places, const char *name)
{
	size_t len = strcspn(name, "@");
	long node = name[len] ? strtol(name + len + 1, NULL, 10) : -1;

	for (size_t i = 0; i < places->unknown; i++) {
		const struct place *place = &places->all[i];

		if (place->node == node && (place->kind == PLACE_NODE ||
					    (strlen(place->class_name) == len && !strncmp(place->class_name, name, len))))
			listed[i] = true;
	}
}

/* One flag for each place, for the caller to free; or NULL if the process is not under memid-run. */
bool *listed_by_memid_run(const struct process *process, const struct places *places)
{
	FILE *maps = process_file(process, "maps");
	bool *listed = NULL;
	char *line = NULL;
	size_t size = 0;

	while (maps && getline(&line, &size, maps) > 0) {
		const char *name = strchr(line, '/');

		if (!name || strncmp(name, MARKER, strlen(MARKER)) != 0)
			continue;
		listed = listed ?: calloc(places->count, sizeof(*listed));
		if (!listed)
			err(EXIT_FAILURE, "cannot take a sample");
		mark(listed, places, name + strlen(MARKER));
	}
	free(line);
	if (maps)
		fclose(maps);
	return listed;
}

static bool is_named_by_policy(const struct mapping *mapping, const struct place *place)
{
	return !mapping->policy_nodes || place->is_pool || numbers_contain(mapping->policy_nodes, place->node);
}

/* In a private mapping of a file, the process's own pages are taken to be the best placed. */
uint64_t bytes_off_list(const struct mapping *mapping, const struct places *places, const bool *listed)
{
	uint64_t on = mapping->bytes[places->unknown], off = 0;

	for (size_t i = 0; i < places->unknown; i++)
		*((listed ? listed[i] : is_named_by_policy(mapping, &places->all[i])) ? &on : &off) +=
			mapping->bytes[i];

	if (!strcmp(mapping->permissions, "rw-s") || mapping->anonymous >= on + off)
		return off;
	return mapping->anonymous > on ? mapping->anonymous - on : 0;
}
