// SPDX-License-Identifier: MIT
/* The growable buffer: a size on top of a region. */
#include <stdlib.h>
#include <string.h>

#include "error.h"
#include "region.h"
#include "util.h"

/* Capacity is populated and fast memory is scarce, so stop doubling early. */
#define MAX_GROWTH_STEP ((size_t)2 << 20)

struct memid_buf {
	size_t size;
	struct region region;
};

struct memid_buf *memid_buf_new(const struct memid_policy *policy, size_t align)
{
	struct memid_buf *buf = calloc(1, sizeof(*buf));

	if (!buf) {
		set_system_error("cannot allocate a buffer");
		return NULL;
	}
	if (region_init(&buf->region, policy, align)) {
		free(buf);
		return NULL;
	}
	return buf;
}

int memid_buf_reserve(struct memid_buf *buf, size_t capacity)
{
	return region_commit(&buf->region, capacity);
}

int memid_buf_resize(struct memid_buf *buf, size_t size)
{
	size_t capacity = buf->region.committed;
	size_t ample = capacity + min_size(capacity, MAX_GROWTH_STEP);

	/* What is asked for may still fit where the step does not. */
	if (size > capacity && (size >= ample || region_commit(&buf->region, ample)) &&
	    region_commit(&buf->region, size))
		return -1;

	buf->size = size;
	return 0;
}

int memid_buf_append(struct memid_buf *buf, const void *data, size_t size)
{
	size_t offset = (uintptr_t)data - (uintptr_t)buf->region.base, old_size = buf->size;
	bool inside = offset < buf->region.committed;

	if (!size)
		return 0;
	if (!data)
		return fail(EINVAL, "the %zu bytes to append are at NULL", size);
	if (size > SIZE_MAX - old_size)
		return fail(ENOMEM, "%zu more bytes are more than an address space holds", size);
	if (memid_buf_resize(buf, old_size + size))
		return -1;

	memmove(buf->region.base + old_size, inside ? buf->region.base + offset : data, size);
	return 0;
}

int memid_buf_rebind(struct memid_buf *buf, const struct memid_policy *policy, unsigned int flags)
{
	return region_rebind(&buf->region, policy, flags);
}

void *memid_buf_data(const struct memid_buf *buf)
{
	return buf->region.base;
}

size_t memid_buf_size(const struct memid_buf *buf)
{
	return buf->size;
}

size_t memid_buf_capacity(const struct memid_buf *buf)
{
	return buf->region.committed;
}

void memid_buf_free(struct memid_buf *buf)
{
	if (!buf)
		return;
	region_destroy(&buf->region);
	free(buf);
}
