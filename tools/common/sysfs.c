// SPDX-License-Identifier: MIT
/* Opens an id's sysfs files, to read its ranges and source or store performance attributes. */
#include <limits.h>

#include "sysfs.h"

/* As fopen(). */
FILE *open_attribute(const struct memid_info *id, const char *name, const char *mode)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/devices/system/memoryids/memoryid%u/%s", id->id, name);
	return fopen(path, mode);
}
