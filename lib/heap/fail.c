// SPDX-License-Identifier: MIT
/* The ways in which a call of the heap fails. */
#include <stdlib.h>
#include <unistd.h>

#include "fail.h"

_Thread_local const char *heap_error = "";

/*
 * Metadata comes zeroed from the program's malloc(). So it takes no scarce memory, and a free
 * block is never touched, which would migrate a device's page to RAM.
 */
void *metadata_new(size_t size)
{
	void *data = calloc(1, size);

	if (!data)
		fail_with(ENOMEM, "malloc() has no memory for the heap's own data");
	return data;
}

void die_of_bad_pointer(void)
{
	static const char text[] =
		"memoryids: a heap was given a pointer that no heap gave out, or that is free\n";

	while (write(STDERR_FILENO, text, sizeof(text) - 1) < 0 && errno == EINTR)
		continue;
	abort();
}
