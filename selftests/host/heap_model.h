/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Threads make, resize, pass on and free blocks at random, and each block is held
 * to a record of what it must contain. HEAP_SEED repeats each thread's choices.
 */
#ifndef SELFTEST_HEAP_MODEL_H
#define SELFTEST_HEAP_MODEL_H

#include <memoryids/heap.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "../harness.h"
#include "../kernel.h"

#define THREADS	4
#define SLOTS	1024
#define HEAPS	3

/* A long block is written at this stride, which no overlap of two runs can escape. */
#define STRIDE	4096

struct record {
	unsigned char *data;
	size_t size;
	unsigned int tag;
};

static struct memid_heap *heaps[HEAPS];
static struct record *_Atomic slots[SLOTS];

static size_t below(unsigned int *seed, size_t limit)
{
	return (size_t)rand_r(seed) % limit;
}

static size_t random_size(unsigned int *seed)
{
	size_t kind = below(seed, 1000);

	if (kind < 2)
		return below(seed, 72 * MIB);
	return below(seed, (size_t)1 << below(seed, kind < 200 ? 22 : 13));
}

static size_t next_offset(size_t offset)
{
	return offset + (offset < STRIDE ? 1 : STRIDE);
}

static unsigned char byte_at(unsigned int tag, size_t offset)
{
	return tag ? (unsigned char)((tag + offset) * 0x9e3779b1U >> 24 | 1) : 0;
}

static void check(const struct record *record, size_t size)
{
	for (size_t i = 0; i < size; i = next_offset(i))
		if (record->data[i] != byte_at(record->tag, i))
			die("byte %zu of %zu at %p is wrong", i, record->size, record->data);
}

/* All of the usable size belongs to the block. */
static void adopt(struct record *record, size_t size, size_t align, unsigned int tag)
{
	record->size = memid_heap_usable_size(record->data);
	record->tag = tag;
	if (record->size < size || (uintptr_t)record->data % (size > 8 && align < 16 ? 16 : align))
		die("%p is no block of %zu bytes, aligned to %zu", record->data, size, align);
	for (size_t i = 0; i < record->size; i = next_offset(i))
		record->data[i] = byte_at(tag, i);
}

static void discard(struct record *record)
{
	if (!record)
		return;
	check(record, record->size);
	memid_heap_free(record->data);
	free(record);
}

static struct record *make_or_resize(struct record *record, unsigned int *seed)
{
	struct memid_heap *heap = heaps[below(seed, HEAPS)];
	size_t size = random_size(seed), align = 8, kept = 0;

	if (record) {
		if (below(seed, 2))
			size = record->size / 2 + below(seed, record->size);
		kept = size < record->size ? size : record->size;
		record->data = memid_heap_realloc(heap, record->data, size);
	} else {
		record = calloc(1, sizeof(*record));
		if (!record)
			die("out of memory");
		if (!below(seed, 3)) {
			kept = size;
			record->data = memid_heap_calloc(heap, size, 1);
		} else if (!below(seed, 4)) {
			align <<= below(seed, 21);
			record->data = memid_heap_aligned_alloc(heap, align, size);
		} else {
			record->data = memid_heap_malloc(heap, size);
		}
	}
	if (!record->data)
		die("no block of %zu bytes: %s", size, memid_heap_last_error());
	check(record, kept);
	adopt(record, size, align, 1 + (unsigned int)rand_r(seed));
	return record;
}

/* Enough blocks of one size to fill slabs, and to overflow a tcache. */
static void burst(unsigned int *seed)
{
	struct memid_heap *heap = heaps[below(seed, HEAPS)];
	size_t size = below(seed, 300);
	struct record records[700];

	for (unsigned int i = 0; i < 700; i++) {
		records[i].data = memid_heap_malloc(heap, size);
		adopt(&records[i], size, 8, i + 1);
	}
	for (unsigned int i = 0; i < 700; i++) {
		check(&records[i], records[i].size);
		memid_heap_free(records[i].data);
	}
}

static void *work(void *seed)
{
	for (int step = 0; step < STEPS; step++) {
		struct record *record = atomic_exchange(&slots[below(seed, SLOTS)], NULL);

		discard(atomic_exchange(&slots[below(seed, SLOTS)], make_or_resize(record, seed)));
		if (!below(seed, 500))
			burst(seed);
		if (!below(seed, 1000))
			memid_heap_trim();
	}
	return NULL;
}

TEST(blocks_keep_their_contents_and_all_memory_comes_back)
{
	unsigned int seed = strtoul(getenv("HEAP_SEED") ?: "1", NULL, 0), seeds[THREADS];
	pthread_t threads[THREADS];
	unsigned char *seen[SLOTS];

	heaps[0] = memid_heap_get("ddr", 0);
	heaps[1] = memid_heap_get("ddr", MEMID_POLICY_LAZY);
	heaps[2] = memid_heap_get(NULL, 0);

	/* Later rounds inherit the blocks of threads that have ended. */
	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < THREADS; i++) {
			seeds[i] = rand_r(&seed);
			ASSERT_EQ(0, pthread_create(&threads[i], NULL, work, &seeds[i]));
		}
		for (int i = 0; i < THREADS; i++)
			pthread_join(threads[i], NULL);
	}

	for (int i = 0; i < SLOTS; i++) {
		struct record *record = slots[i];

		seen[i] = record ? record->data - (uintptr_t)record->data % PAGE : NULL;
		discard(record);
	}
	/* A segment is unmapped only if every block has come back, and every run has coalesced. */
	memid_heap_trim();
	for (int i = 0; i < SLOTS; i++)
		ASSERT_EQ(ENOMEM, ERRNO_OF(msync(seen[i], PAGE, MS_ASYNC)));
}

#endif
