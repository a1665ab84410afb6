// SPDX-License-Identifier: MIT
/* The size classes of small blocks: 8, steps of 16 up to 128, and then four to each doubling. */
#include "../base/util.h"
#include "classes.h"

uint32_t class_sizes[NR_CLASSES];
uint8_t class_by_quanta[SMALL_MAX / QUANTUM + 1];

static size_t next_size(size_t size)
{
	size_t power_of_two = (size_t)1 << (63 - __builtin_clzl(size));

	return size + min_size(size, max_size(power_of_two / 4, 16));
}

void classes_init(void)
{
	size_t size = QUANTUM, quanta = 0;

	for (uint8_t class = 1; class < NR_CLASSES; class++) {
		class_sizes[class] = (uint32_t)size;
		while (quanta * QUANTUM <= size)
			class_by_quanta[quanta++] = class;
		size = next_size(size);
	}
}
