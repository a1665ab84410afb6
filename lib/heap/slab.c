// SPDX-License-Identifier: MIT
/* Slabs: runs that are cut into small blocks of one size class. */
#include <stdlib.h>
#include <string.h>

#include "../base/util.h"
#include "arena.h"
#include "fail.h"
#include "slab.h"

#define MIN_SLAB_SIZE	((size_t)16 << 10)
#define MAX_BLOCKS	512
#define WORD_BITS	64

/**
 * struct slab - which blocks of a run are free
 * @link: in its shard's list, unless it is full
 * @shard: whose it is
 * @run: its pages
 * @base: their address
 * @class: the size class
 * @nr_blocks: how many it holds
 * @nr_free: how many of those are neither handed out nor in a tcache
 * @free_map: has a bit set for each of these
 */
struct slab {
	LIST_ENTRY(slab) link;
	struct shard *shard;
	struct run *run;
	char *base;
	unsigned int class;
	unsigned int nr_blocks;
	unsigned int nr_free;
	uint64_t free_map[MAX_BLOCKS / WORD_BITS];
};

/* Blocks fill a slab exactly. No class needs more than MAX_BLOCKS for that. */
static size_t slab_size(size_t block_size)
{
	size_t size = min_size(MIN_SLAB_SIZE, MAX_BLOCKS * block_size);

	while (size % block_size)
		size += RUN_PAGE;
	return size;
}

/* The first and last entries of @runs stay as they are, as the run's neighbours read them. */
static void mark_pages(struct run *run, struct slab *slab)
{
	size_t first = run->extent.start / RUN_PAGE, count = run_size(run) / RUN_PAGE;

	run->slab = slab;
	memset(&run->segment->classes[first], slab ? (int)slab->class : NO_CLASS, count);
	for (size_t i = 1; i + 1 < count; i++)
		run->segment->runs[first + i] = slab ? run : NULL;
}

static struct slab *slab_new(struct arena *arena, struct shard *shard, unsigned int class)
{
	struct slab *slab = metadata_new(sizeof(*slab));
	size_t size = slab_size(class_sizes[class]);

	if (!slab)
		return NULL;
	slab->run = run_alloc(arena, size, RUN_PAGE, false);
	if (!slab->run) {
		free(slab);
		return NULL;
	}

	slab->shard = shard;
	slab->base = run_address(slab->run);
	slab->class = class;
	slab->nr_blocks = (unsigned int)(size / class_sizes[class]);
	slab->nr_free = slab->nr_blocks;
	memset(slab->free_map, 0xff, slab->nr_blocks / WORD_BITS * sizeof(uint64_t));
	if (slab->nr_blocks % WORD_BITS)
		slab->free_map[slab->nr_blocks / WORD_BITS] = (1ULL << slab->nr_blocks % WORD_BITS) - 1;
	mark_pages(slab->run, slab);
	return slab;
}

static void slab_free(struct slab *slab)
{
	mark_pages(slab->run, NULL);
	run_free(slab->run);
	free(slab);
}

/* The lowest block comes last, which is the top of a tcache's stack. */
static size_t take_from(struct slab *slab, void **blocks, size_t count)
{
	size_t taken = min_size(count, slab->nr_free), word = 0;

	for (size_t left = taken; left; left--) {
		size_t index;

		while (!slab->free_map[word])
			word++;
		index = word * WORD_BITS + (size_t)__builtin_ctzll(slab->free_map[word]);
		slab->free_map[word] &= slab->free_map[word] - 1;
		blocks[left - 1] = slab->base + index * class_sizes[slab->class];
	}
	slab->nr_free -= (unsigned int)taken;
	if (!slab->nr_free)
		LIST_REMOVE(slab, link);
	return taken;
}

/* Takes up to @count blocks from the shard that @shard_nr picks. Returns how many, or 0 on failure. */
size_t slabs_take(struct arena *arena, unsigned int shard_nr, unsigned int class, void **blocks,
		  size_t count)
{
	struct shard *shard = &arena->shards[shard_nr % NR_SHARDS];
	struct slab *slab;
	size_t taken = 0;

	pthread_mutex_lock(&shard->lock);
	while (taken < count && !LIST_EMPTY(&shard->partial[class]))
		taken += take_from(LIST_FIRST(&shard->partial[class]), blocks + taken, count - taken);
	pthread_mutex_unlock(&shard->lock);
	if (taken)
		return taken;

	slab = slab_new(arena, shard, class);
	if (!slab)
		return 0;
	pthread_mutex_lock(&shard->lock);
	LIST_INSERT_HEAD(&shard->partial[class], slab, link);
	taken = take_from(slab, blocks, count);
	pthread_mutex_unlock(&shard->lock);
	return taken;
}

/* A block that was freed twice may have lost its slab by now. */
static struct slab *slab_of(const void *block)
{
	struct owner *owner = owner_of(block);

	if (!owner || owner->arena_number == NO_ARENA ||
	    to_segment(owner)->classes[page_index(block)] == NO_CLASS)
		die_of_bad_pointer();
	return to_segment(owner)->runs[page_index(block)]->slab;
}

static void give_to(struct slab *slab, const char *block)
{
	uint32_t offset = (uint32_t)(block - slab->base), index = offset / class_sizes[slab->class];
	uint64_t *word = &slab->free_map[index / WORD_BITS], bit = 1ULL << index % WORD_BITS;

	if (offset % class_sizes[slab->class] || (*word & bit))
		die_of_bad_pointer();
	*word |= bit;

	if (!slab->nr_free++)
		LIST_INSERT_HEAD(&slab->shard->partial[slab->class], slab, link);
	if (slab->nr_free == slab->nr_blocks) {
		LIST_REMOVE(slab, link);
		slab_free(slab);
	}
}

/* Returns blocks to their slabs, which may be of any shards. */
void slabs_give(void *const *blocks, size_t count)
{
	struct shard *locked = NULL;

	for (size_t i = 0; i < count; i++) {
		struct slab *slab = slab_of(blocks[i]);

		if (!locked || slab->shard != locked) {
			if (locked)
				pthread_mutex_unlock(&locked->lock);
			locked = slab->shard;
			pthread_mutex_lock(&locked->lock);
		}
		give_to(slab, blocks[i]);
	}
	if (locked)
		pthread_mutex_unlock(&locked->lock);
}
