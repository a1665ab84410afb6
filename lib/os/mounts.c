// SPDX-License-Identifier: MIT
/* The file systems that a process sees, from /proc/PID/mountinfo. */
#include <stdio.h>
#include <sys/sysmacros.h>

#include "../base/lines.h"
#include "mounts.h"

static bool lives_in_memory(const char *line)
{
	static const char *const types[] = { " - tmpfs ", " - ramfs ", " - rootfs " };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (strstr(line, types[i]))
			return true;
	return false;
}

/*
 * Whether the files of @device have a store, so that the kernel can drop their pages. Shared
 * memory without a name is on no mount. statfs() would tell too, but can hang on a network's files.
 */
bool has_page_cache(const struct target *target, dev_t device)
{
	char path[PROC_PATH_SIZE], number[sizeof(" 0:4294967295 ")];
	struct lines lines;
	const char *line;
	bool has_store;

	if (major(device) || lines_open(&lines, target_path(target, "mountinfo", path)))
		return true;

	snprintf(number, sizeof(number), " 0:%u ", minor(device));
	while ((line = lines_next(&lines)) && !strstr(line, number))
		continue;
	has_store = line && !lives_in_memory(line);
	lines_close(&lines);
	return has_store;
}
