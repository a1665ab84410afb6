/* SPDX-License-Identifier: MIT */
#ifndef MEMID_EXPORT_H
#define MEMID_EXPORT_H

/*
 * Follows the declaration of an internal function that the heap, the planner or the rings
 * call. The symbol gets a prefix, so that it cannot clash with a function of the program, and
 * private.map.in puts it in a version node that only the same release has.
 */
#define EXPORT_PRIVATE(name) \
	extern __typeof__(name) name __asm__("memid_private_" #name) __attribute__((visibility("default")))

#endif
