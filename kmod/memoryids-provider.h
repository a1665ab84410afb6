/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For drivers that offer a device's memory to processes. A driver describes a
 * pool, and memoryids does the rest: it makes the struct pages, gives the pool
 * an id, allocates from it and moves pages in and out.
 */
#ifndef MEMORYIDS_PROVIDER_H
#define MEMORYIDS_PROVIDER_H

#include <linux/types.h>

struct device;
struct memid_pool;
struct page;

/**
 * struct memid_pool_ops - how to reach a pool that CPUs cannot
 * @read: copies the page at @offset bytes into the pool to @to, a page of RAM
 * @write: copies @from to the page at @offset
 *
 * Both return 0 or an error once the copy is over, and leave the page where it
 * was by failing. They may sleep, and run on several CPUs at once. They are
 * called with page locks and often an mmap_lock held, so they must not touch
 * user memory. The source may be poisoned: a CPU must read it with
 * copy_mc_to_kernel(), and the error for that is -EHWPOISON.
 */
struct memid_pool_ops {
	int (*read)(void *data, u64 offset, struct page *to);
	int (*write)(void *data, u64 offset, struct page *from);
};

/**
 * struct memid_pool_config - the description of a pool
 * @name: unique among the device's pools. Registering it again gives the same id.
 * @start: of a coherent pool: its physical address, which the driver has
 *	reserved. CPUs must be able to cache it and to use atomics on it.
 * @size: in bytes. This and @start are multiples of memid_pool_align().
 * @ops: NULL for a coherent pool. Any other needs CONFIG_DEVICE_PRIVATE.
 * @data: passed to @ops
 * @read_bandwidth: MB/s from the nearest CPUs, 0 if unknown
 * @write_bandwidth: likewise
 * @read_latency: ns from the nearest CPUs, 0 if unknown
 * @write_latency: likewise
 */
struct memid_pool_config {
	const char *name;
	phys_addr_t start;
	u64 size;
	const struct memid_pool_ops *ops;
	void *data;
	unsigned int read_bandwidth;
	unsigned int write_bandwidth;
	unsigned int read_latency;
	unsigned int write_latency;
};

unsigned long memid_pool_align(void);
struct memid_pool *memid_pool_register(struct device *dev, const struct memid_pool_config *config);
void memid_pool_unregister(struct memid_pool *pool);
int devm_memid_pool_register(struct device *dev, const struct memid_pool_config *config);

#endif
