// SPDX-License-Identifier: GPL-2.0
/* The pools that drivers provide: their registration, and the allocator of their pages. */
#include <linux/bitmap.h>
#include <linux/device.h>
#include <linux/pagemap.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "pool.h"

/* A user who has pages of a pool. Counting by process would not survive a fork. */
struct pool_user {
	struct list_head link;
	kuid_t uid;
	unsigned long nr_pages;
};

/* Guards each id's pointer to its pool, which is set while pages may be taken. */
static DECLARE_RWSEM(open_lock);

unsigned long memid_pool_room(const struct memid *id)
{
	unsigned long room;

	down_read(&open_lock);
	room = id->pool ? id->pool->nr_pages - READ_ONCE(id->pool->nr_used) : 0;
	up_read(&open_lock);
	return room;
}

/* Finds the entry of @uid. If there is none it adds *@prealloc, and sets that to NULL. */
static struct pool_user *memid_pool_find_user(struct memid_pool *pool, kuid_t uid,
					      struct pool_user **prealloc)
{
	struct pool_user *user;

	list_for_each_entry(user, &pool->users, link)
		if (uid_eq(user->uid, uid))
			return user;

	user = *prealloc;
	*prealloc = NULL;
	user->uid = uid;
	list_add(&user->link, &pool->users);
	return user;
}

static void memid_pool_prune_user(struct pool_user *user)
{
	if (!user->nr_pages) {
		list_del(&user->link);
		kfree(user);
	}
}

static struct page *memid_pool_take_page(struct memid_pool *pool, struct pool_user *user)
{
	unsigned long index = find_next_zero_bit(pool->used, pool->nr_pages, pool->next);

	if (index == pool->nr_pages)
		index = find_first_zero_bit(pool->used, pool->nr_pages);
	__set_bit(index, pool->used);
	WRITE_ONCE(pool->nr_used, pool->nr_used + 1);
	pool->next = index + 1;
	pool->holders[index] = user;
	user->nr_pages++;
	return pfn_to_page(pool->devmem.first_pfn + index);
}

static unsigned int memid_pool_take_pages(struct memid_pool *pool, kuid_t uid,
					  struct pool_user **prealloc, struct page **pages,
					  unsigned int nr)
{
	unsigned long quota = READ_ONCE(pool->id->quota);
	struct pool_user *user;
	unsigned int i, got = 0;

	spin_lock_irq(&pool->lock);
	user = memid_pool_find_user(pool, uid, prealloc);
	while (got < nr && pool->nr_used < pool->nr_pages && user->nr_pages < quota)
		pages[got++] = memid_pool_take_page(pool, user);
	memid_pool_prune_user(user);
	spin_unlock_irq(&pool->lock);

	for (i = 0; i < got; i++) {
		/* Nothing else clears the flags of a device page's last use. */
		memid_page_flags(pages[i]) &= ~PAGE_FLAGS_CHECK_AT_PREP | BIT(PG_reserved);
		zone_device_page_init(pages[i], &pool->devmem.pagemap, 0);
		unlock_page(pages[i]);
	}
	return got;
}

unsigned int memid_pool_alloc(const struct memid_target *target, struct memid *id,
			      struct page **pages, unsigned int nr)
{
	struct pool_user *prealloc = kzalloc(sizeof(*prealloc), GFP_KERNEL);
	unsigned int got = 0;

	down_read(&open_lock);
	if (prealloc && id->pool)
		got = memid_pool_take_pages(id->pool, target->quota_uid, &prealloc, pages, nr);
	up_read(&open_lock);
	kfree(prealloc);
	return got;
}

static void memid_pool_free_page(struct memid_freed *freed)
{
	struct page *page = memid_freed_page(freed);
	unsigned long flags, index = memid_devmem_index(page);
	struct memid_pool *pool = container_of(memid_devmem_of(page), struct memid_pool, devmem);

	spin_lock_irqsave(&pool->lock, flags);
	__clear_bit(index, pool->used);
	WRITE_ONCE(pool->nr_used, pool->nr_used - 1);
	pool->holders[index]->nr_pages--;
	memid_pool_prune_user(pool->holders[index]);
	spin_unlock_irqrestore(&pool->lock, flags);
}

static const struct dev_pagemap_ops pagemap_ops = {
	.folio_free = memid_pool_free_page,
	.migrate_to_ram = memid_evict_page,
};

/* A page needs a frame number, even if no CPU can reach it. */
static struct resource *memid_pool_reserve_pfns(u64 size)
{
#ifdef CONFIG_DEVICE_PRIVATE
	return request_free_mem_region(&iomem_resource, size, KBUILD_MODNAME);
#else
	return ERR_PTR(-EOPNOTSUPP);
#endif
}

static void memid_pool_free(struct memid_pool *pool)
{
	if (pool->frames)
		release_mem_region(pool->frames->start, resource_size(pool->frames));
	vfree(pool->holders);
	kvfree(pool->used);
	kfree(pool);
}

static int memid_pool_map(struct memid_pool *pool, u64 start, u64 size, int nid)
{
	struct dev_pagemap *pagemap = &pool->devmem.pagemap;

	pool->nr_pages = PHYS_PFN(size);
	pool->used = kvcalloc(BITS_TO_LONGS(pool->nr_pages), sizeof(long), GFP_KERNEL);
	pool->holders = vcalloc(pool->nr_pages, sizeof(*pool->holders));
	if (!pool->used || !pool->holders)
		return -ENOMEM;

	if (pool->devmem.ops) {
		struct resource *frames = memid_pool_reserve_pfns(size);

		if (IS_ERR(frames))
			return PTR_ERR(frames);
		pool->frames = frames;
		start = frames->start;
	}

	pool->devmem.first_pfn = PHYS_PFN(start);
	pagemap->type = pool->devmem.ops ? MEMORY_DEVICE_PRIVATE : MEMORY_DEVICE_COHERENT;
	pagemap->range = (struct range){ .start = start, .end = start + size - 1 };
	pagemap->nr_range = 1;
	pagemap->ops = &pagemap_ops;
	pagemap->owner = MEMID_PAGEMAP_OWNER;
	return PTR_ERR_OR_ZERO(memremap_pages(pagemap, nid));
}

static void memid_pool_set_open(struct memid_pool *pool, bool open)
{
	down_write(&open_lock);
	pool->id->pool = open ? pool : NULL;
	up_write(&open_lock);
}

static void memid_pool_set_perf(struct memid *id, const struct memid_pool_config *config)
{
	const unsigned int perf[MEMID_NR_PERF] = {
		[MEMID_READ_BANDWIDTH]	= config->read_bandwidth,
		[MEMID_WRITE_BANDWIDTH]	= config->write_bandwidth,
		[MEMID_READ_LATENCY]	= config->read_latency,
		[MEMID_WRITE_LATENCY]	= config->write_latency,
	};

	/* Keep what root wrote if the same pool is registered again, as for RAM. */
	if (memcmp(id->firmware, perf, sizeof(perf))) {
		memcpy(id->firmware, perf, sizeof(perf));
		memcpy(id->perf, perf, sizeof(perf));
	}
}

static int memid_pool_assign_frames(struct memid_pool *pool, struct memid *id)
{
	return memid_assign(pool->devmem.first_pfn, pool->devmem.first_pfn + pool->nr_pages, id);
}

static void memid_pool_remove_id(struct memid_pool *pool)
{
	memid_pool_assign_frames(pool, NULL);
	pool->id->provider = NULL;
	memid_notify_change();
}

static int memid_pool_add_id(struct memid_pool *pool, struct device *dev, int nid,
			     const struct memid_pool_config *config)
{
	char *name = kasprintf(GFP_KERNEL, "%s/%s", dev_name(dev), config->name);
	struct memid *id;
	int err;

	if (!name)
		return -ENOMEM;
	id = memid_get_or_create(nid, MEMID_ORIGIN_DEVICE, name);
	kfree(name);
	if (IS_ERR(id))
		return PTR_ERR(id);
	if (id->provider)
		return -EEXIST;

	pool->id = id;
	id->provider = dev;
	WRITE_ONCE(id->noncoherent, !!pool->devmem.ops);
	memid_pool_set_perf(id, config);
	err = memid_pool_assign_frames(pool, id);
	if (err) {
		memid_pool_remove_id(pool);
		return err;
	}

	/*
	 * Allow allocations before the uevent, for whoever acts on it. Pages may be in use
	 * from then on, so registration must not fail after this.
	 */
	memid_pool_set_open(pool, true);
	err = memid_notify_change();
	if (err)
		dev_err(dev, "id %u is missing from sysfs (%pe)\n", id->number, ERR_PTR(err));
	return 0;
}

/**
 * memid_pool_align() - what the start and the size of a pool are multiples of
 *
 * arm64 frees a page of the memmap with the first range that it describes, and its neighbours
 * then crash. So no pool shares one, which takes 64 MiB with pages of 64 KiB.
 *
 * Return: the bytes, a power of two.
 */
unsigned long memid_pool_align(void)
{
	unsigned long span = PFN_PHYS(PAGE_SIZE >> STRUCT_PAGE_MAX_SHIFT);

	return max(memremap_compat_align(), span);
}
EXPORT_SYMBOL_GPL(memid_pool_align);

static bool memid_pool_config_valid(const struct memid_pool_config *config)
{
	u64 start = config->ops ? 0 : config->start;

	if (config->ops && (!config->ops->read || !config->ops->write))
		return false;
	return config->name && start + config->size > start &&
	       IS_ALIGNED(start | config->size, memid_pool_align());
}

/**
 * memid_pool_register() - make a pool of a device's memory an id
 * @dev: the device. The id links to it and takes its node, or else the first.
 * @config: the pool, which is copied. What its memory held is lost.
 *
 * Return: the pool, or an error pointer: -EINVAL for a bad @config, -EEXIST if
 * its name is in use, -EOPNOTSUPP if it is not coherent and the kernel lacks
 * CONFIG_DEVICE_PRIVATE, or what memremap_pages() gives.
 */
struct memid_pool *memid_pool_register(struct device *dev, const struct memid_pool_config *config)
{
	int err, nid = dev_to_node(dev);
	struct memid_pool *pool;

	if (!memid_pool_config_valid(config))
		return ERR_PTR(-EINVAL);
	if (nid == NUMA_NO_NODE || !node_online(nid))
		nid = first_memory_node;

	pool = kzalloc(sizeof(*pool), GFP_KERNEL);
	if (!pool)
		return ERR_PTR(-ENOMEM);
	pool->devmem.ops = config->ops;
	pool->devmem.data = config->data;
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->users);

	/* This takes the lock of memory hotplug, inside which memid_lock nests. */
	err = memid_pool_map(pool, config->start, config->size, nid);
	if (err)
		goto free;

	mutex_lock(&memid_lock);
	err = memid_pool_add_id(pool, dev, nid, config);
	mutex_unlock(&memid_lock);
	if (err)
		goto unmap;
	return pool;

unmap:
	memunmap_pages(&pool->devmem.pagemap);
free:
	memid_pool_free(pool);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(memid_pool_register);

/**
 * memid_pool_unregister() - move every page of a pool to RAM, and remove it
 * @pool: the pool. Its memory and its ops must work until this returns.
 *
 * It waits, and cannot be interrupted, for as long as any page is pinned.
 */
void memid_pool_unregister(struct memid_pool *pool)
{
	memid_pool_set_open(pool, false);
	memid_evict_all(pool);

	mutex_lock(&memid_lock);
	memid_pool_remove_id(pool);
	mutex_unlock(&memid_lock);

	memunmap_pages(&pool->devmem.pagemap);
	memid_pool_free(pool);
}
EXPORT_SYMBOL_GPL(memid_pool_unregister);

static void memid_pool_devm_release(void *pool)
{
	memid_pool_unregister(pool);
}

/**
 * devm_memid_pool_register() - memid_pool_register(), until the driver is unbound
 * @dev: the device
 * @config: the pool
 *
 * Return: 0, or the error.
 */
int devm_memid_pool_register(struct device *dev, const struct memid_pool_config *config)
{
	struct memid_pool *pool = memid_pool_register(dev, config);

	return PTR_ERR_OR_ZERO(pool) ?:
	       devm_add_action_or_reset(dev, memid_pool_devm_release, pool);
}
EXPORT_SYMBOL_GPL(devm_memid_pool_register);
