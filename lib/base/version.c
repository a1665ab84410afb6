// SPDX-License-Identifier: MIT
#include <memoryids.h>

const char *memid_version(void)
{
	return MEMID_VERSION;
}
