// SPDX-License-Identifier: MIT
/*
 * Shows memid-stat which ids are listed. A thread's node policy names only some of them, and
 * servers overwrite their environment, but the name of a mapping stays in /proc/PID/maps.
 */
#include <stdio.h>
#include <sys/mman.h>

#include "environment.h"
#include "preload.h"

void mark_ids(const struct list *list)
{
	char name[sizeof(MARKER_PREFIX "device@-2147483648")];

	for (size_t i = 0; !settings.min_size && i < settings.lists.ids->count; i++) {
		const struct memid_info *info = &settings.lists.ids->entries[i];
		int fd;

		if (rank_in_list(list, info->id) == RANK_OTHER)
			continue;
		snprintf(name, sizeof(name), MARKER_PREFIX "%s@%d", info->class_name, info->node);
		fd = memfd_create(name, MFD_CLOEXEC);
		if (fd >= 0) {
			next.mmap(NULL, page_size(), PROT_NONE, MAP_PRIVATE, fd, 0);
			close(fd);
		}
	}
}
