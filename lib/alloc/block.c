// SPDX-License-Identifier: MIT
/*
 * Blocks: buffers that are found by their address. A table does that, because a
 * header before the data would cost a whole unit of alignment in fast memory, and
 * could not tell a block from a stray pointer.
 */
#include <pthread.h>
#include <stdlib.h>

#include "../base/error.h"
#include "../base/util.h"
#include "../vm/region.h"
#include "buf.h"

#define FIRST_BITS 6

struct block {
	struct block *next;
	struct memid_buf buf;
};

/* A hash table with intrusive chains, so that reinserting a block cannot fail. */
static struct block *first_buckets[1 << FIRST_BITS];
static struct block **buckets = first_buckets;
static unsigned int bucket_bits = FIRST_BITS;
static size_t nr_blocks;

/* Guards the table. It is never held together with the lock of the slab caches. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_table(void)
{
	pthread_mutex_lock(&table_lock);
}

static void unlock_table(void)
{
	pthread_mutex_unlock(&table_lock);
}

static __attribute__((constructor)) void guard_table_against_fork(void)
{
	pthread_atfork(lock_table, unlock_table, unlock_table);
}

/* The top bits of the product depend on all of the address, whose low bits are zero. */
static struct block **bucket_of(const void *data)
{
	return &buckets[(uintptr_t)data * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bucket_bits)];
}

static void chain(struct block *block)
{
	struct block **bucket = bucket_of(block->buf.data);

	block->next = *bucket;
	*bucket = block;
}

/* Without memory for this the chains just get longer. Keeps errno. */
static void double_table(void)
{
	size_t count = (size_t)1 << bucket_bits;
	struct block **old = buckets, *block;
	int saved = errno;

	buckets = calloc(2 * count, sizeof(struct block *));
	errno = saved;
	if (!buckets) {
		buckets = old;
		return;
	}

	bucket_bits++;
	for (size_t i = 0; i < count; i++) {
		while ((block = old[i])) {
			old[i] = block->next;
			chain(block);
		}
	}
	if (old != first_buckets)
		free(old);
}

static void table_insert(struct block *block)
{
	lock_table();
	if (++nr_blocks > (size_t)1 << bucket_bits)
		double_table();
	chain(block);
	unlock_table();
}

/* A block leaves the table while it changes: another thread may get its old address at once. */
static struct block *table_remove(const void *data)
{
	struct block **link, *block;

	lock_table();
	for (link = bucket_of(data); *link && (*link)->buf.data != data;)
		link = &(*link)->next;
	block = *link;
	if (block) {
		*link = block->next;
		nr_blocks--;
	}
	unlock_table();

	if (!block)
		set_error(EINVAL, "%p is not a live block from memid_block_alloc()", data);
	return block;
}

static int resize(struct memid_buf *buf, size_t count, size_t size, size_t align)
{
	size_t bytes;

	if (check_alignment(align))
		return -1;
	if (__builtin_mul_overflow(count, size, &bytes))
		return fail(ENOMEM, "%zu elements of %zu bytes are more than an address space holds",
			    count, size);

	/* An empty block needs an address of its own too. */
	bytes = max_size(bytes, 1);
	if (align > buf->align && buf_refit(buf, bytes, align))
		return -1;

	/* This is a block's only way to release memory. If it fails, the capacity stays. */
	if (bytes < buf->size && bytes <= buf->capacity / 2)
		buf_refit(buf, bytes, 0);
	return memid_buf_resize(buf, bytes);
}

void *memid_block_alloc(const struct memid_policy *policy, size_t count, size_t size, size_t align)
{
	struct block *block = malloc(sizeof(*block));

	if (!block) {
		set_system_error("cannot allocate a block");
		return NULL;
	}
	if (buf_init(&block->buf, policy, align))
		goto free_block;
	if (resize(&block->buf, count, size, 0))
		goto destroy_buf;

	table_insert(block);
	return block->buf.data;

destroy_buf:
	buf_destroy(&block->buf);
free_block:
	free(block);
	return NULL;
}

void *memid_block_realloc(void *data, size_t count, size_t size, size_t align)
{
	struct block *block;

	if (!data)
		return memid_block_alloc(NULL, count, size, align);
	block = table_remove(data);
	if (!block)
		return NULL;

	data = resize(&block->buf, count, size, align) ? NULL : block->buf.data;
	table_insert(block);
	return data;
}

int memid_block_free(void *data)
{
	struct block *block;

	if (!data)
		return 0;
	block = table_remove(data);
	if (!block)
		return -1;

	buf_destroy(&block->buf);
	free(block);
	return 0;
}
