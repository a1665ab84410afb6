/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAP_CLASSES_H
#define MEMID_HEAP_CLASSES_H

#include <stddef.h>
#include <stdint.h>

/* Blocks of up to SMALL_MAX bytes lie in slabs, and are a multiple of QUANTUM. */
#define QUANTUM		8
#define SMALL_MAX	((size_t)32 << 10)

/* Classes count from 1. */
#define NO_CLASS	0
#define NR_CLASSES	42

extern uint32_t class_sizes[NR_CLASSES] __attribute__((visibility("hidden")));
extern uint8_t class_by_quanta[SMALL_MAX / QUANTUM + 1] __attribute__((visibility("hidden")));

/* A @size that is a multiple of a power of two gets a class that is one too. */
static inline unsigned int class_of_size(size_t size)
{
	return class_by_quanta[(size + QUANTUM - 1) / QUANTUM];
}

void classes_init(void);

#endif
