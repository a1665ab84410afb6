/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MAPS_H
#define MEMID_MAPS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

#include "target.h"

/**
 * struct mapping - the part of one mapping that lies in a range
 * @addr: its start
 * @len: its length
 * @populate: the madvise(2) advice that gives it pages, or 0 if it may have none
 * @file: whether a file or shared memory backs it
 * @path: the name of that, or NULL. It is valid during the visit.
 * @device: the device of that
 * @inode: its inode
 * @offset: where @addr lies in it
 * @hugetlb_size: the size of its pages if it is a hugetlb mapping, or 0
 */
struct mapping {
	char *addr;
	size_t len;
	int populate;
	bool file;
	const char *path;
	dev_t device;
	uint64_t inode;
	uint64_t offset;
	size_t hugetlb_size;
};

typedef int (*mapping_visitor)(const struct mapping *mapping, void *context);

bool faults_huge_pages(const struct target *target, const char *addr);
size_t mapping_rss(const struct target *target, const char *addr);
bool is_shared_memory(const struct mapping *mapping);
int visit_mappings(const struct target *target, char *addr, size_t len, mapping_visitor visit, void *context);
int visit_mapped_parts(const struct target *target, char *addr, size_t len, mapping_visitor visit, void *context);

#endif
