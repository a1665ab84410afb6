/* SPDX-License-Identifier: MIT */
#ifndef MEMID_REGION_H
#define MEMID_REGION_H

#include <memoryids.h>

/**
 * struct region - reserved address space, bound as a whole and committed in steps
 * @base: its start; NULL until the first commit
 * @committed: the bytes that may be used, in whole pages
 * @reserved: the bytes up to which it grows in place
 * @align: the alignment of @base
 * @policy: where its pages go
 *
 * Allocators get their memory here, and make no system call of their own.
 */
struct region {
	char *base;
	size_t committed;
	size_t reserved;
	size_t align;
	struct memid_policy policy;
};

int region_init(struct region *region, const struct memid_policy *policy, size_t align);
int region_commit(struct region *region, size_t size);
int region_rebind(struct region *region, const struct memid_policy *policy, unsigned int flags);
void region_destroy(struct region *region);

#endif
