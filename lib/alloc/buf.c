// SPDX-License-Identifier: MIT
/*
 * The growable buffer. A small one is a slot of a slab, and grows by copying. A
 * large one is a region, and never copies.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "../base/error.h"
#include "../base/util.h"
#include "../ids/policy.h"
#include "../vm/region.h"
#include "buf.h"
#include "slab.h"

/*
 * A buffer that fills a page loses no memory by having a region. But each region
 * is two of the process's 65,530 mappings, so once buffers have this many, those
 * that fit a slot take one.
 */
#define MANY_REGIONS 128

static atomic_size_t nr_regions;

static bool is_pinned(const struct memid_buf *buf)
{
	return buf->region && buf->region->pinned;
}

/* The size of the slot that @buf should take for @capacity bytes, or 0 for a region. */
static size_t slot_for(const struct memid_buf *buf, size_t capacity, size_t align)
{
	size_t needed = max_size(capacity, align), size = MIN_SLOT;

	if (needed > MAX_SLOT || is_pinned(buf))
		return 0;
	while (size < needed)
		size *= 2;

	if (size < page_size())
		return size;
	if (buf->region)
		return 0;
	return size <= buf->capacity || nr_regions >= MANY_REGIONS ? size : 0;
}

static struct region *new_region(const struct memid_buf *buf, size_t align)
{
	struct region *region = malloc(sizeof(*region));

	if (!region) {
		set_system_error("cannot allocate a region");
		return NULL;
	}
	if (region_init(region, slab_cache_policy(buf->cache), align)) {
		free(region);
		return NULL;
	}
	nr_regions++;
	return region;
}

static void free_region(struct region *region)
{
	region_destroy(region);
	free(region);
	nr_regions--;
}

/* Moves @buf to the @capacity bytes at @data, and gives back what it had. */
static void move_to(struct memid_buf *buf, char *data, size_t capacity)
{
	size_t len = min_size(buf->capacity, capacity);

	if (len)
		memcpy(data, buf->data, len);
	if (buf->slab)
		slot_free(buf->slab, buf->data);
	if (buf->region)
		free_region(buf->region);

	buf->data = data;
	buf->capacity = capacity;
	buf->slab = NULL;
	buf->region = NULL;
}

static int move_to_slot(struct memid_buf *buf, size_t size)
{
	struct slab *slab;
	char *slot = slot_alloc(buf->cache, size, &slab);

	if (!slot)
		return -1;
	move_to(buf, slot, size);
	buf->slab = slab;
	return 0;
}

/* Updates @buf after an operation on @region that returned @err. @region may be a new one. */
static int finish_change(struct memid_buf *buf, struct region *region, int err)
{
	if (region != buf->region) {
		if (err) {
			free_region(region);
			return -1;
		}
		move_to(buf, region->base, region->committed);
		buf->region = region;
	}
	buf->data = region->base;
	buf->capacity = region->committed;
	return err;
}

static int refit_region(struct memid_buf *buf, size_t capacity, size_t align)
{
	struct region *region = buf->region ?: new_region(buf, align);
	int err;

	if (!region)
		return -1;
	err = region_commit_aligned(region, capacity, align);
	if (!err)
		region_shrink(region, capacity);
	return finish_change(buf, region, err);
}

/*
 * Gives @buf the least storage that holds @capacity bytes, and raises its
 * alignment to @align. A failure changes nothing.
 */
int buf_refit(struct memid_buf *buf, size_t capacity, size_t align)
{
	size_t slot;
	int err = 0;

	align = max_size(align, buf->align);
	slot = slot_for(buf, capacity, align);
	if (slot && (!buf->slab || slot != buf->capacity))
		err = move_to_slot(buf, slot);

	/* A region can shrink even where there is no room for a slot. */
	if (!slot || (err && buf->region))
		err = refit_region(buf, capacity, align);
	if (!err)
		buf->align = align;
	return err;
}

int buf_init(struct memid_buf *buf, const struct memid_policy *policy, size_t align)
{
	if (check_alignment(align))
		return -1;
	*buf = (struct memid_buf){ .align = align ?: MEMID_DEFAULT_ALIGN, .cache = slab_cache_get(policy) };
	return buf->cache ? 0 : -1;
}

void buf_destroy(struct memid_buf *buf)
{
	move_to(buf, NULL, 0);
	slab_cache_put(buf->cache);
}

struct memid_buf *memid_buf_new(const struct memid_policy *policy, size_t align)
{
	struct memid_buf *buf = malloc(sizeof(*buf));

	if (!buf) {
		set_system_error("cannot allocate a buffer");
		return NULL;
	}
	if (buf_init(buf, policy, align)) {
		free(buf);
		return NULL;
	}
	return buf;
}

int memid_buf_reserve(struct memid_buf *buf, size_t capacity)
{
	return capacity <= buf->capacity ? 0 : buf_refit(buf, capacity, 0);
}

static int grow(struct memid_buf *buf, size_t size)
{
	if (!buf->region)
		return buf_refit(buf, size, 0);
	return finish_change(buf, buf->region, region_grow(buf->region, size, SIZE_MAX));
}

int memid_buf_resize(struct memid_buf *buf, size_t size)
{
	if (size > buf->capacity && grow(buf, size))
		return -1;
	buf->size = size;
	return 0;
}

int memid_buf_append(struct memid_buf *buf, const void *data, size_t size)
{
	if (!size)
		return 0;
	if (!data)
		return fail(EINVAL, "the %zu bytes to append are at NULL", size);

	if (size > buf->capacity - buf->size) {
		size_t offset = (uintptr_t)data - (uintptr_t)buf->data;
		bool inside = offset < buf->capacity;

		if (check_size(size) || grow(buf, buf->size + size))
			return -1;
		if (inside)
			data = buf->data + offset;
	}

	memmove(buf->data + buf->size, data, size);
	buf->size += size;
	return 0;
}

int memid_buf_shrink_to_fit(struct memid_buf *buf)
{
	if (buf->size || is_pinned(buf))
		return buf_refit(buf, buf->size, 0);
	move_to(buf, NULL, 0);
	return 0;
}

int memid_buf_pin(struct memid_buf *buf, size_t max_capacity)
{
	struct region *region = buf->region ?: new_region(buf, buf->align);
	int err;

	if (!region)
		return -1;
	err = region_pin(region, max_size(max_capacity, buf->capacity)) ?:
	      region_commit(region, buf->capacity);
	return finish_change(buf, region, err);
}

/* A slot shares its pages with other buffers, so copy it to a slab of the new policy. */
static int rebind_slot(struct memid_buf *buf, unsigned int flags)
{
	const struct memid_policy *policy = slab_cache_policy(buf->cache);

	if (!flags)
		return 0;
	/* An empty range only has the flags checked. */
	if (memid_bind(NULL, 0, policy, flags))
		return -1;
	if (!buf->slab)
		return 0;

	if (slab_cache_of(buf->slab) != buf->cache && move_to_slot(buf, buf->capacity))
		return -1;
	return memid_bind(buf->data, buf->capacity, policy, flags);
}

int memid_buf_rebind(struct memid_buf *buf, const struct memid_policy *policy, unsigned int flags)
{
	struct memid_policy after = policy_after_rebind(policy, flags);
	struct slab_cache *cache = slab_cache_get(&after), *unused = buf->cache;
	int err;

	if (!cache)
		return -1;

	buf->cache = cache;
	err = buf->region ? region_rebind(buf->region, policy, flags) : rebind_slot(buf, flags);
	if (err && !binding_stands(errno)) {
		buf->cache = unused;
		unused = cache;
	}
	slab_cache_put(unused);
	return err;
}

void *memid_buf_data(const struct memid_buf *buf)
{
	return buf->data;
}

size_t memid_buf_size(const struct memid_buf *buf)
{
	return buf->size;
}

size_t memid_buf_capacity(const struct memid_buf *buf)
{
	return buf->capacity;
}

void memid_buf_free(struct memid_buf *buf)
{
	if (!buf)
		return;
	buf_destroy(buf);
	free(buf);
}
