/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_OWN_H
#define MEMID_MOVE_OWN_H

#include <memoryids.h>
#include <pthread.h>
#include <stdatomic.h>

/* A binding with the mode PMBIND_HOT, and the index of its policy. */
struct hot_range {
	char *addr;
	size_t len;
	size_t policy;
};

/**
 * struct own - the caller's own hot bindings, as a target
 * @device: the module's device, which is borrowed
 * @rebinds: held for writing while pages move, and for reading by a bind that may end a hot binding
 * @nr_binds: grows with each hot bind
 * @ranges: the bindings as of the latest survey, in order of address
 * @nr_ranges: how many
 * @policies: their policies, each once
 * @nr_policies: how many
 */
struct own {
	int device;
	pthread_rwlock_t *rebinds;
	const atomic_ulong *nr_binds;
	struct hot_range *ranges;
	size_t nr_ranges;
	struct memid_policy *policies;
	size_t nr_policies;
};

/* move.c */
void keep_own_bindings(struct own *own, bool (*goes_on)(const struct memid_move_report *report, void *context), void *context);

/* own.c */
bool own_has_bindings(const struct own *own);
int own_read_bindings(struct own *own);
const struct hot_range *own_range_from(const struct own *own, const char *addr);
bool own_is_unchanged(const struct own *own, const char *addr, size_t len, struct hot_range *known);

#endif
