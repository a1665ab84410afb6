// SPDX-License-Identifier: MIT
/*
 * The access map: which unfinished tasks use which bytes.
 *
 * Each size class, a power of 4, cuts the address space into cells of that size.
 * An entry is hashed by its mode, its class and the cell of its first byte, so
 * a lookup finds ranges that start elsewhere by probing one cell further back,
 * and a read never meets the other reads. Narrow strided views use the cells of
 * a grid instead.
 *
 * Completion does not touch the map. Entries are numbered as they arrive and a
 * bucket lists them newest first, so moving @oldest past the finished ones
 * retires them, and a lookup stops at the first number below it. That clears
 * nearly all of a ring's map, whose tasks come from one scope depth and finish
 * roughly in order. A finished entry above @oldest says nothing about those
 * behind it, which is the usual case in the fallback map: a lookup unlinks it
 * and goes on, and a full pool is compacted before it is allowed to grow.
 */
#include <stdlib.h>
#include <string.h>

#include "../base/error.h"
#include "cacheline.h"
#include "compiler.h"
#include "map.h"

#define MIN_ENTRIES		64
#define BUCKETS_PER_ENTRY	4
#define WORDS_PER_ENTRY		8

/* How often the queue may wrap between rebuilds. These keep entry numbers within 32 bits. */
#define LAPS			14
#define LAPS_IF_SUMMARISED	2
#define MAX_ENTRIES		((uint32_t)1 << 27)

/* This many neighbouring cells get neighbouring buckets, for the cache's sake. */
#define RUN_BITS		8

/* A lookup that spans more cells than this asks the summary which to probe. */
#define MAX_PLAIN_PROBES	8
#define WORD_SHIFT		6

/* How many entries of its bucket a read checks for a duplicate. */
#define DUP_SEARCH		8

#define READ_GROUPS		0x5555555555555555ULL
#define WRITE_GROUPS		(~READ_GROUPS)

static struct map_entry *entry_at(const struct access_map *map, uint32_t number)
{
	return &map->entries[number & (map->capacity - 1)];
}

static struct view view_at(const struct access_map *map, uint32_t number)
{
	const struct map_entry *entry = entry_at(map, number);

	return (struct view){ entry->first, entry->last,
			      entry->strided ? &map->shapes[number & (map->capacity - 1)] : NULL };
}

static bool is_live(const struct map_entry *entry, const struct tasks *tasks)
{
	return task_unfinished(tasks, entry->task);
}

static size_t free_entries(const struct access_map *map)
{
	return map->capacity - (map->next - map->oldest);
}

static bool is_write(unsigned int group)
{
	return group % 2;
}

static unsigned int class_group(const struct view *view, bool write)
{
	return ((63 - __builtin_clzll((view->last - view->first) | 1)) & ~1U) + write;
}

/* No entry of @group, which is of a size class, is longer than a cell. */
static unsigned int cell_shift(unsigned int group)
{
	return (group & ~1U) + MIN_CELL_SHIFT;
}

/* The group for a strided view: that of its grid, unless it is too wide or there are too many. */
static unsigned int strided_group(struct access_map *map, const struct view *view, bool write)
{
	uint64_t used = (map->groups[1] | map->groups[1] >> 1) & READ_GROUPS;
	unsigned int bit;
	struct grid grid;

	if (!grid_for(&grid, view))
		return class_group(view, write);

	for (uint64_t rest = used; rest; rest &= rest - 1) {
		bit = __builtin_ctzll(rest);
		if (grid_join(&map->grids[bit / 2], &grid))
			return FIRST_GRID_GROUP + bit + write;
	}
	if (used == READ_GROUPS)
		return class_group(view, write);

	bit = __builtin_ctzll(READ_GROUPS & ~used);
	map->grids[bit / 2] = grid;
	return FIRST_GRID_GROUP + bit + write;
}

static const struct grid *grid_of(const struct access_map *map, unsigned int group)
{
	return &map->grids[(group - FIRST_GRID_GROUP) / 2];
}

static uint64_t cell_of(const struct access_map *map, unsigned int group, uint64_t addr)
{
	return group < FIRST_GRID_GROUP ? addr >> cell_shift(group) :
					  grid_cell(grid_of(map, group), addr);
}

static size_t hash(uint64_t key, unsigned int salt)
{
	/* The fractional bits of the golden ratio, and of the square root of 2. */
	uint64_t mixed = (key + salt * 0x6a09e667f3bcc909ULL) * 0x9e3779b97f4a7c15ULL;

	return (mixed ^ (mixed >> 32)) * 0x9e3779b97f4a7c15ULL >> 32;
}

static uint32_t *bucket_of(const struct access_map *map, unsigned int group, uint64_t cell)
{
	return &map->buckets[(hash(cell >> RUN_BITS, group) + cell) &
			     ((size_t)map->capacity * BUCKETS_PER_ENTRY - 1)];
}

/*
 * The summary spares a large range from probing every small cell under it. A bit
 * of level 0 stands for a cell, and a bit of each higher level for a word of the
 * one below. A group has no levels until a lookup has needed them.
 *
 * Words are hashed, and bits stay set until a rebuild, so a set bit is only a
 * hint. Each false one leads to another word, so a search would branch without
 * end if words averaged one. Keeping two copies, as a Bloom filter, prevents that.
 */
static uint64_t *summary_word(const struct access_map *map, unsigned int group,
			      unsigned int level, uint64_t bit, unsigned int copy)
{
	return &map->summary[hash(bit >> WORD_SHIFT, (2 * level + copy) * MAP_GROUPS + group) &
			     ((size_t)map->capacity * WORDS_PER_ENTRY - 1)];
}

static void summarise(struct access_map *map, unsigned int group, uint64_t cell)
{
	uint64_t bit = cell;

	for (unsigned int level = 0; level < map->heights[group]; level++) {
		*summary_word(map, group, level, bit, 0) |= (uint64_t)1 << (bit % 64);
		*summary_word(map, group, level, bit, 1) |= (uint64_t)1 << (bit % 64);
		bit >>= WORD_SHIFT;
	}
}

/* The first cell from @cell on that may have entries, or one past @last. */
static uint64_t skip_empty(const struct access_map *map, unsigned int group, unsigned int height,
			   uint64_t cell, uint64_t last)
{
	unsigned int level = height;

	while (level-- && cell <= last) {
		uint64_t bit = cell >> (level * WORD_SHIFT);
		uint64_t word = (*summary_word(map, group, level, bit, 0) &
				 *summary_word(map, group, level, bit, 1)) >> (bit % 64);

		if (word & 1)
			continue;
		bit = word ? bit + (uint64_t)__builtin_ctzll(word) : (bit | 63) + 1;
		cell = bit << (level * WORD_SHIFT);
		level = height;
	}
	return cell;
}

/*
 * Puts a read in the place of an earlier one of the same view. However many
 * tasks read a tensor, a write next to it then has one entry to step over.
 */
static void chain_duplicate(struct access_map *map, uint32_t number)
{
	struct map_entry *entry = entry_at(map, number);
	struct view view = view_at(map, number);
	uint32_t *link = &entry->older;

	for (int i = 0; i < DUP_SEARCH && *link >= map->oldest; i++) {
		struct map_entry *other = entry_at(map, *link);
		struct view other_view = view_at(map, *link);

		if (other->group == entry->group && views_equal(&view, &other_view)) {
			entry->dup = *link;
			*link = other->older;
			return;
		}
		link = &other->older;
	}
}

static inline void append(struct access_map *map, const struct view *view, unsigned int group,
			  int64_t task)
{
	uint64_t cell = cell_of(map, group, view->first);
	uint32_t *bucket = bucket_of(map, group, cell);
	uint32_t number = map->next++, older = *bucket;
	struct map_entry *entry = entry_at(map, number);

	*entry = (struct map_entry){ .first = view->first, .last = view->last, .task = task,
				     .older = older, .group = group, .strided = !!view->shape };
	if (view->shape)
		memmove(&map->shapes[number & (map->capacity - 1)], view->shape,
			sizeof(*view->shape));
	*bucket = number;
	map->groups[group / 64] |= (uint64_t)1 << (group % 64);
	if (group < FIRST_GRID_GROUP && view->last >> cell_shift(group) != cell)
		map->straddling |= (uint64_t)1 << group;

	if (!is_write(group) && older >= map->oldest)
		chain_duplicate(map, number);
	summarise(map, group, cell);
}

/* The caller has reserved an entry. */
void access_map_add(struct access_map *map, const struct map_request *request)
{
	const struct view *view = &request->view;
	bool write = request->mode == MEMID_WRITE;

	append(map, view, view->shape ? strided_group(map, view, write) : class_group(view, write),
	       request->task);
}

/* Fills @map with the live entries of @old, with which it may share its arrays. */
static void rebuild(struct access_map *map, const struct access_map *old, const struct tasks *tasks)
{
	memset(map->buckets, 0, sizeof(*map->buckets) * BUCKETS_PER_ENTRY * map->capacity);
	if (map->summarised)
		memset(map->summary, 0, sizeof(*map->summary) * WORDS_PER_ENTRY * map->capacity);

	/* Starting at the same index, no entry is overwritten before it is read. 0 ends a list. */
	map->oldest = map->capacity + old->oldest % map->capacity;
	map->next = map->oldest;
	memset(map->groups, 0, sizeof(map->groups));
	map->straddling = 0;

	for (uint32_t number = old->oldest; number != old->next; number++) {
		const struct map_entry *entry = entry_at(old, number);
		struct view view = view_at(old, number);

		if (is_live(entry, tasks))
			append(map, &view, entry->group, entry->task);
	}
	map->rebuild_at = map->next + map->capacity * (map->summarised ? LAPS_IF_SUMMARISED : LAPS);
}

static void compact(struct access_map *map, const struct tasks *tasks)
{
	struct access_map old = *map;

	rebuild(map, &old, tasks);
}

void access_map_destroy(struct access_map *map)
{
	free(map->entries);
	free(map->shapes);
	free(map->buckets);
	free(map->summary);
}

static bool grow(struct access_map *map, const struct tasks *tasks, uint32_t capacity)
{
	struct access_map old = *map;

	map->capacity = capacity;
	map->entries = cacheline_alloc(capacity, sizeof(*map->entries));
	map->shapes = old.shapes ? reallocarray(NULL, capacity, sizeof(*map->shapes)) : NULL;
	map->buckets = reallocarray(NULL, capacity, sizeof(*map->buckets) * BUCKETS_PER_ENTRY);
	map->summary = reallocarray(NULL, capacity, sizeof(*map->summary) * WORDS_PER_ENTRY);
	if (!map->entries || (old.shapes && !map->shapes) || !map->buckets || !map->summary) {
		access_map_destroy(map);
		*map = old;
		return false;
	}
	rebuild(map, &old, tasks);
	access_map_destroy(&old);
	return true;
}

/* Frees @count entries, and half the pool, so that the cost of getting here is amortised. */
static bool make_room(struct access_map *map, const struct tasks *tasks, size_t count)
{
	uint32_t capacity = map->capacity ?: MIN_ENTRIES;
	size_t live = 0;

	for (uint32_t number = map->oldest; number != map->next; number++)
		live += is_live(entry_at(map, number), tasks);
	if (count > MAX_ENTRIES || live + count > MAX_ENTRIES)
		return false;

	while (capacity < live + count || (capacity < 2 * live && capacity < MAX_ENTRIES))
		capacity *= 2;
	if (capacity > map->capacity)
		return grow(map, tasks, capacity);
	compact(map, tasks);
	return true;
}

/* Makes sure that @count entries, not 0, can be added, with shapes if @strided. */
int access_map_reserve(struct access_map *map, const struct tasks *tasks, size_t count,
		       bool strided)
{
	uint32_t oldest = map->oldest;

	while (oldest != map->next && !is_live(entry_at(map, oldest), tasks))
		oldest++;
	map->oldest = oldest;

	if (free_entries(map) < count && !make_room(map, tasks, count))
		return fail(ENOMEM, "no memory to track %zu more accesses", count);
	if (map->next >= map->rebuild_at)
		compact(map, tasks);

	if (strided && !map->shapes) {
		map->shapes = reallocarray(NULL, map->capacity, sizeof(*map->shapes));
		if (!map->shapes)
			return fail(ENOMEM, "no memory to track strided accesses");
	}
	return 0;
}

/* A lookup under way. It stops with @shortfall if it needs that many entries to split some. */
struct lookup {
	struct access_map *map;
	struct tasks *tasks;
	const struct map_request *request;
	size_t shortfall;
	bool no_splits;
};

/* Notes a wait for @head and its duplicates, if live. Returns how many duplicates are left. */
static size_t wait_for(struct lookup *lookup, struct map_entry *head)
{
	struct access_map *map = lookup->map;
	size_t count = 0;

	tasks_note_wait(lookup->tasks, lookup->request->task, head->task);

	for (uint32_t *link = &head->dup; *link >= map->oldest; map->visits++) {
		struct map_entry *dup = entry_at(map, *link);

		if (is_live(dup, lookup->tasks)) {
			tasks_note_wait(lookup->tasks, lookup->request->task, dup->task);
			link = &dup->dup;
			count++;
		} else {
			*link = dup->dup;
		}
	}
	return count;
}

static void retire(struct access_map *map, uint32_t number)
{
	for (; number >= map->oldest; number = entry_at(map, number)->dup)
		entry_at(map, number)->task = NO_TASK;
}

/*
 * Takes the contiguous write out of a contiguous entry and its duplicates, @count in
 * all, which reach beyond it. What is left lies within what was, so lookups
 * still find it in its bucket.
 */
static void trim(struct lookup *lookup, uint32_t number, size_t count)
{
	const struct view *write = &lookup->request->view;
	struct access_map *map = lookup->map;
	struct view kept = view_at(map, number), above = { write->last + 1, kept.last, NULL };
	bool split = kept.first < write->first && kept.last > write->last;

	if (split && free_entries(map) < count + lookup->request->promised) {
		if (!lookup->no_splits)
			lookup->shortfall = count + lookup->request->promised;
		return;
	}
	if (kept.first < write->first)
		kept.last = write->first - 1;
	else
		kept = above;

	for (; number >= map->oldest; number = entry_at(map, number)->dup) {
		struct map_entry *entry = entry_at(map, number);

		entry->first = kept.first;
		entry->last = kept.last;
		if (split)
			append(map, &above, class_group(&above, is_write(entry->group)), entry->task);
	}
}

/* Whether @head and all its duplicates have finished. Unlinks the leading finished ones. */
static bool all_finished(struct lookup *lookup, struct map_entry *head)
{
	struct access_map *map = lookup->map;

	if (is_live(head, lookup->tasks))
		return false;
	while (head->dup >= map->oldest && !is_live(entry_at(map, head->dup), lookup->tasks))
		head->dup = entry_at(map, head->dup)->dup;
	return head->dup < map->oldest;
}

static void search_bucket(struct lookup *lookup, uint32_t *link, unsigned int group)
{
	const struct map_request *request = lookup->request;
	struct access_map *map = lookup->map;

	while (*link >= map->oldest && !lookup->shortfall) {
		uint32_t number = *link;
		struct map_entry *entry = entry_at(map, number);
		struct view view = view_at(map, number);

		map->visits++;
		if (all_finished(lookup, entry)) {
			*link = entry->older;
			continue;
		}
		if (entry->group == group && views_overlap(&request->view, &view)) {
			size_t dups = wait_for(lookup, entry);

			if (request->mode == MEMID_WRITE && view_covers(&request->view, &view)) {
				retire(map, number);
				*link = entry->older;
				continue;
			}
			if (request->mode == MEMID_WRITE && !request->view.shape && !view.shape)
				trim(lookup, number, dups + 1);
		}
		link = &entry->older;
	}
}

/* Returns the summary levels needed to search @cells cells of @group, and builds any missing. */
static unsigned int prepare_summary(struct lookup *lookup, unsigned int group, uint64_t cells)
{
	struct access_map *map = lookup->map;
	unsigned int height = 0;

	for (; cells > MAX_PLAIN_PROBES; cells >>= WORD_SHIFT)
		height++;
	if (height > map->heights[group]) {
		map->heights[group] = height;
		map->summarised = true;
		compact(map, lookup->tasks);
	}
	return height;
}

static __always_inline void search_cell(struct lookup *lookup, unsigned int group, uint64_t cell)
{
	uint32_t *bucket = bucket_of(lookup->map, group, cell);

	lookup->map->visits++;
	if (*bucket >= lookup->map->oldest)
		search_bucket(lookup, bucket, group);
}

static noinline void search_many_cells(struct lookup *lookup, unsigned int group, uint64_t cell,
				       uint64_t last)
{
	unsigned int height = prepare_summary(lookup, group, last - cell + 1);

	while ((cell = skip_empty(lookup->map, group, height, cell, last)) <= last)
		search_cell(lookup, group, cell++);
}

static __always_inline void search_cells(struct lookup *lookup, unsigned int group, uint64_t cell,
					 uint64_t last)
{
	if (last - cell >= MAX_PLAIN_PROBES)
		search_many_cells(lookup, group, cell, last);
	else
		for (; cell <= last; cell++)
			search_cell(lookup, group, cell);
}

static void search_class(struct lookup *lookup, unsigned int group)
{
	const struct view *view = &lookup->request->view;
	uint64_t cell = view->first >> cell_shift(group);

	/* What starts in the cell before may reach into this one. */
	if (cell && (lookup->map->straddling >> group & 1))
		cell--;
	search_cells(lookup, group, cell, view->last >> cell_shift(group));
}

static void search_grid(struct lookup *lookup, unsigned int group)
{
	struct grid_scan scans[2];
	size_t count = grid_scans(grid_of(lookup->map, group), &lookup->request->view, scans);

	for (size_t i = 0; i < count; i++)
		for (uint64_t cell = scans[i].cell; cell < scans[i].end; cell += scans[i].step)
			search_cells(lookup, group, cell, cell + scans[i].width - 1);
}

/*
 * Notes a wait for each entry of one of @modes that overlaps the request. A
 * write then takes its bytes out of them. This cannot fail: an entry that there
 * is no memory to split stays whole, which can add waits but never lose one.
 */
void access_map_lookup(struct access_map *map, struct tasks *tasks,
		       const struct map_request *request, unsigned int modes)
{
	struct lookup lookup = { .map = map, .tasks = tasks, .request = request };
	uint64_t wanted = (modes & MEMID_READ ? READ_GROUPS : 0) |
			  (modes & MEMID_WRITE ? WRITE_GROUPS : 0);

	for (uint64_t groups = map->groups[1] & wanted; groups; groups &= groups - 1)
		search_grid(&lookup, FIRST_GRID_GROUP + __builtin_ctzll(groups));

	for (uint64_t groups = map->groups[0] & wanted; groups;) {
		search_class(&lookup, __builtin_ctzll(groups));
		if (lookup.shortfall) {
			/* That renumbers the entries, but searching again does no harm. */
			lookup.no_splits = !make_room(map, tasks, lookup.shortfall);
			lookup.shortfall = 0;
		} else {
			groups &= groups - 1;
		}
	}
}
