// SPDX-License-Identifier: MIT
/* The solver's memory. */
#include <stdint.h>
#include <stdlib.h>

#include "../base/error.h"
#include "scratch.h"

union scratch_block {
	union scratch_block *next;
	max_align_t align;
};

void *scratch_alloc(struct scratch *scratch, size_t count, size_t size)
{
	union scratch_block *block = NULL;

	if (!scratch->failed && count < SIZE_MAX / 2 / size)
		block = calloc(1, sizeof(*block) + count * size);
	if (!block) {
		scratch->failed = true;
		set_error(ENOMEM, "no memory for the plan");
		return NULL;
	}
	block->next = scratch->blocks;
	scratch->blocks = block;
	return block + 1;
}

void scratch_free(struct scratch *scratch)
{
	while (scratch->blocks) {
		union scratch_block *block = scratch->blocks;

		scratch->blocks = block->next;
		free(block);
	}
}

/* Doubles the @room of @array. On failure it returns NULL, and changes nothing. */
void *grow_array(void *array, size_t *room, size_t size)
{
	array = reallocarray(array, 2 * *room + 1, size);
	if (array)
		*room = 2 * *room + 1;
	else
		set_error(ENOMEM, "no memory for the plan");
	return array;
}
