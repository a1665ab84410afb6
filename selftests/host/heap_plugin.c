// SPDX-License-Identifier: GPL-2.0
/* A plugin that links the heap library. */
#include <memoryids/heap.h>
#include <string.h>

/* Returns whether blocks of every kind, and a failure, behave. */
int use_a_heap(void)
{
	struct memid_heap *heap = memid_heap_get("ddr", 0);

	for (size_t size = 1; size <= (size_t)32 << 20; size *= 2) {
		char *block = memid_heap_calloc(heap, size, 1);

		if (!block || block[size - 1])
			return 0;
		block[size - 1] = 1;
		memid_heap_free(block);
	}
	return !memid_heap_get("fast", 0) && strstr(memid_heap_last_error(), "'fast' is not");
}
