/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_OWN_H
#define MEMID_MOVE_OWN_H

#include <memoryids.h>
#include <pthread.h>

/* A binding, and the index of its policy. */
struct own_range {
	char *addr;
	size_t len;
	size_t policy;
};

/**
 * struct own - the caller's kept bindings or its hot ones, as a target
 * @device: the module's device, which is borrowed
 * @rebinds: held for writing while pages move, and for reading by a bind that may end a binding
 * @is_hot: which of the two
 * @ranges: the bindings as of the latest survey, in order of address
 * @nr_ranges: how many
 * @bytes: their total length
 * @policies: their policies, each once
 * @nr_policies: how many
 */
struct own {
	int device;
	pthread_rwlock_t *rebinds;
	bool is_hot;
	struct own_range *ranges;
	size_t nr_ranges;
	size_t bytes;
	struct memid_policy *policies;
	size_t nr_policies;
};

/* keep.c */
void keep_own_bindings(int device, pthread_rwlock_t *rebinds, bool (*goes_on)(const struct memid_move_report *report, void *context),
		       void *context);

/* own.c */
int own_read_bindings(struct own *own);
const struct own_range *own_range_from(const struct own *own, const char *addr);
bool own_is_unchanged(const struct own *own, const char *addr, size_t len, struct own_range *known);

#endif
