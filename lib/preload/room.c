// SPDX-License-Identifier: MIT
/*
 * Whether faults will keep a block on the list. They will while the ids that they reach have
 * room for it, and for the untouched part of the large blocks that came before.
 *
 * A look at the room reads the kernel's files, so it leaves a credit that serves the
 * allocations that follow, until that is used up or has grown old.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "../base/ranges.h"
#include "../base/sysfs.h"
#include "../os/cgroup.h"
#include "../os/resident.h"
#include "../os/room.h"
#include "preload.h"

/* With less room than this, an id is full. */
#define LEAST_ROOM	(2 * MIB)

/* Cache is dropped this far ahead of the faults, once it fills this share of a node. */
#define CACHE_HEADROOM	(16 * MIB)
#define CACHE_SHARE	32

/* A block that takes more than this share of the credit gets a look of its own. */
#define CREDIT_SHARE	4

/* As multiples of the time that a look takes: how long its credit lasts, and the least pause. */
#define LIFETIME	400
#define PAUSE		20

/**
 * struct level - what is known of one id, in bytes
 * @look: the look that read it
 * @counted: the look that has last added it to a sum
 * @spare: free now
 * @room: that, and what dropping its cache and draining per-CPU lists would add
 * @least_cache: how much cache it takes to be worth dropping
 */
struct level {
	unsigned int look;
	unsigned int counted;
	size_t spare;
	size_t room;
	size_t least_cache;
};

/**
 * struct look - one look at the room, on behalf of a block
 * @span: the block, whose address is NULL if it has none yet
 * @needed: the bytes that it has yet to get
 * @promised: the same for earlier blocks
 * @reachable: the room that faults fill in order
 * @ready: what any one thread can take before cache would have to be dropped, at most that
 * @first_spare: the least that is free on the first open id of any list
 * @whole: whether faults reach all of the list
 * @available: what the block can have by faults
 * @way: the verdict
 */
struct look {
	struct span span;
	size_t needed;
	size_t promised;
	size_t reachable;
	size_t ready;
	size_t first_spare;
	bool whole;
	size_t available;
	enum way way;
};

/* Large blocks that were left to faults, and may not have been touched all over. */
static struct ranges promised = RANGES_INIT;

/* Guards the levels. The rest is written under it, and read without. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct level *levels;
static atomic_uint looks;
static _Atomic int64_t credit, cache_credit, small_credit = LARGE_BLOCK;
static _Atomic uint64_t expiry, pause_end;
static atomic_bool exhausted, is_short, nothing_to_decide;

int room_init(void)
{
	levels = calloc(settings.lists.ids->count + 1, sizeof(*levels));
	return levels ? 0 : -1;
}

/* A node that cannot be read passes for endless, which leaves everything to faults. */
static struct level *level_of(const struct entry *entry)
{
	struct level *level = &levels[entry->index];
	struct node_memory memory;

	if (level->look == looks)
		return level;
	if (read_node_memory(entry->node, &memory))
		memory = (struct node_memory){ .above_high = INT_MAX, .room = INT_MAX };
	level->look = looks;
	level->spare = memory.above_high * page_size();
	level->room = (memory.room + memory.parked) * page_size();
	level->least_cache = max_size(level->least_cache,
				      max_size(memory.size * page_size() / CACHE_SHARE, CACHE_HEADROOM / 2));
	return level;
}

/* A fault goes to another node rather than drop cache. On its own node, that is as without us. */
static bool has_cache_in_the_way(const struct list *list, const struct entry *entry)
{
	const struct level *level = level_of(entry);

	return level->room - level->spare > level->least_cache && settings.lists.ids->count > 1 &&
	       (entry->node != list->node || settings.mode == PMBIND_BIND);
}

/* The last of the cache of another node is never dropped, so it is no room for faults. */
static bool is_full(const struct list *list, const struct entry *entry)
{
	const struct level *level = level_of(entry);

	if (entry->node == list->node || has_cache_in_the_way(list, entry))
		return level->room < LEAST_ROOM;
	return level->spare < LEAST_ROOM;
}

/* Populating drops cache. The pages are freed again, for whichever thread comes to touch the block. */
static void drop_cache(const struct list *list, const struct entry *entry, size_t wanted)
{
	struct memid_policy only = list->policy;
	struct level *level = level_of(entry);
	size_t len = round_up(min_size(wanted, level->room), page_size());
	char *addr;

	if (!can_spare(len))
		return;
	addr = next.mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (addr == MAP_FAILED)
		return;
	only.mode = PMBIND_BIND;
	only.ids[0] = settings.lists.ids->entries[entry->index].id;
	only.nr_ids = 1;
	populate(&only, (struct span){ addr, len });
	next.munmap(addr, len);

	level->look = 0;
	level = level_of(entry);
	if (level->spare + LEAST_ROOM < len)
		level->least_cache = level->room - level->spare + CACHE_HEADROOM / 2;
}

static bool spans_several_lists(void)
{
	const struct list *first = NULL;

	for_each_list(list, &settings.lists) {
		if (list->in_use && first && list->policy.ids[0] != first->policy.ids[0])
			return true;
		first = list->in_use ? list : first;
	}
	return false;
}

/*
 * The entries from the first with room that are left to faults. Where threads have different
 * lists, only a fault knows whose a page is, so all whole nodes are, whatever their order.
 */
static unsigned int open_entries(struct list *list, const struct entry **first)
{
	unsigned int open = 0;

	while (open < list->policy.nr_ids && list->entries[open].span && is_full(list, &list->entries[open]))
		open++;
	list->open = open;
	*first = &list->entries[open];
	return spans_several_lists() ? (*first)->span : (*first)->reach;
}

static void add_up_room(struct look *look)
{
	look->whole = true;
	look->ready = SIZE_MAX;
	look->first_spare = INT64_MAX;
	is_short = false;
	for_each_list(list, &settings.lists) {
		const struct entry *entry = NULL;
		unsigned int count = list->in_use ? open_entries(list, &entry) : 0;

		if (!entry)
			continue;
		look->whole &= list->open + count == list->policy.nr_ids;
		is_short |= list->open || !count || level_of(entry)->spare < CACHE_HEADROOM;
		if (count)
			look->first_spare = min_size(look->first_spare, level_of(entry)->spare);

		for (size_t before = 0; count--; entry++) {
			struct level *level = level_of(entry);

			if (has_cache_in_the_way(list, entry))
				look->ready = min_size(look->ready, before + level->spare);
			before += level->room;
			look->reachable += level->counted == looks ? 0 : level->room;
			level->counted = looks;
		}
	}
	look->ready = min_size(look->ready, look->reachable);
}

static void drop_caches(size_t demand)
{
	for_each_list(list, &settings.lists) {
		const struct entry *entry = NULL;
		unsigned int count = list->in_use ? open_entries(list, &entry) : 0;

		for (size_t left = demand; count-- && left; entry++) {
			if (level_of(entry)->spare < left && has_cache_in_the_way(list, entry))
				drop_cache(list, entry, left + CACHE_HEADROOM);
			left -= min_size(left, level_of(entry)->room);
		}
	}
}

static void judge(struct look *look)
{
	size_t most = look->reachable;

	if (settings.mode == PMBIND_BIND)
		most = min_size(most, cgroup_headroom(&own_target));

	/* Only a close call is worth asking the kernel what is resident. */
	look->needed = look->span.len;
	look->promised = promised.bytes;
	if (look->promised + look->needed > min_size(most, look->ready) / 2) {
		look->promised = ranges_prune(&promised, absent_bytes);
		if (look->span.addr && (settings.mode == PMBIND_BIND || look->needed / 2 < most))
			look->needed = absent_bytes(look->span.addr, look->span.len);
	}

	look->ready = min_size(look->ready, most);
	look->available = most - min_size(most, look->promised);
	if (look->needed <= look->available || (look->whole && settings.mode != PMBIND_BIND))
		look->way = BY_FAULTS;
	else
		look->way = look->whole ? REFUSED : BY_POPULATING;
}

static void take_look(void *context)
{
	struct look *look = context;
	uint64_t start, cost;
	size_t demand;

	pthread_mutex_lock(&lock);
	start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
	looks++;
	add_up_room(look);
	judge(look);
	cost = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;

	demand = look->promised + (look->way == BY_FAULTS ? look->needed : 0);
	if (look->ready < look->reachable && demand + CACHE_HEADROOM / 2 > look->ready && can_spare(look->needed))
		drop_caches(demand + CACHE_HEADROOM / 2);
	if (look->span.addr && look->needed && look->needed <= look->available)
		ranges_add(&promised, look->span.addr, look->span.len, SIZE_MAX);

	credit = (int64_t)look->ready - (int64_t)demand;
	small_credit = credit / 2;
	cache_credit = (int64_t)look->first_spare - (int64_t)demand;
	exhausted = look->whole && !look->reachable;
	nothing_to_decide = look->whole && look->ready == look->reachable && settings.mode != PMBIND_BIND;
	expiry = nanoseconds(CLOCK_MONOTONIC_COARSE) + cost * LIFETIME;
	pause_end = nanoseconds(CLOCK_MONOTONIC) + cost * PAUSE;
	pthread_mutex_unlock(&lock);
}

static bool is_credit_fresh(void)
{
	return nanoseconds(CLOCK_MONOTONIC_COARSE) < expiry;
}

static bool is_within_credit(size_t len)
{
	int64_t left = credit;

	return left > 0 && len <= (size_t)left / CREDIT_SHARE && is_credit_fresh();
}

enum way room_admit(struct span span)
{
	struct look look = { .span = span, .way = BY_FAULTS };

	/* The block may lie in a mapping that its allocator has made. */
	room_release(span);
	cache_credit -= (int64_t)span.len;
	if (is_within_credit(span.len))
		credit -= (int64_t)ranges_add(&promised, span.addr, span.len, SIZE_MAX);
	else if (credit >= (int64_t)span.len || !nothing_to_decide || !is_credit_fresh())
		isolate(take_look, &look);
	return look.way;
}

void room_release(struct span span)
{
	credit += (int64_t)ranges_remove(&promised, span.addr, span.len);
}

/* Adds the room of the caller's ids that faults do not reach. */
static void look_at_all_ids(void *context)
{
	const struct list *list = list_of_cpu(&settings.lists, sched_getcpu());
	struct look *look = context;
	size_t rest = 0;

	take_look(look);
	if (look->way != BY_POPULATING)
		return;

	pthread_mutex_lock(&lock);
	for (const struct entry *entry = list->entries; entry < list->entries + list->policy.nr_ids; entry++)
		if (entry->source != SOURCE_WHOLE_NODE)
			rest += sysfs_number(SYSFS_IDS "/memoryid%u/free", list->policy.ids[entry - list->entries]);
		else if (levels[entry->index].counted != looks)
			rest += level_of(entry)->room;
	pthread_mutex_unlock(&lock);
	if (look->needed > min_size(look->available + rest, cgroup_headroom(&own_target)))
		look->way = REFUSED;
}

/* For memory that has no address yet. */
bool room_may_hold(size_t len)
{
	struct look look = { .span.len = len, .way = BY_FAULTS };

	if (!is_within_credit(len))
		isolate(look_at_all_ids, &look);
	return look.way != REFUSED;
}

/*
 * Counts @volume bytes of small blocks, which may all be new memory or none. Returns the
 * number of the latest look.
 */
unsigned int room_sample(size_t volume)
{
	struct look look = {};
	bool is_spent;

	small_credit -= (int64_t)volume;
	is_spent = small_credit < 0 && !nothing_to_decide;
	if (is_spent ? nanoseconds(CLOCK_MONOTONIC) >= pause_end : looks && !is_credit_fresh())
		isolate(take_look, &look);
	return looks;
}

/* Whether @span was left to faults, and as much new page cache might leave it no room. */
bool room_is_at_risk(struct span span)
{
	char *addr = span.addr;

	cache_credit -= (int64_t)span.len;
	return cache_credit < 0 && promised.bytes && ranges_next(&promised, &addr, span.addr + 1);
}

/* As of the latest look. */
bool room_was_exhausted(void)
{
	return exhausted;
}

/* Looks again, as memory may have been freed since. */
bool room_is_exhausted(void)
{
	struct look look = {};

	isolate(take_look, &look);
	return exhausted;
}

/* Looks now whether any page may lately have had to go past a first id. */
bool room_is_short(void)
{
	struct look look = {};

	isolate(take_look, &look);
	return is_short;
}

void room_after_fork(void)
{
	pthread_mutex_init(&lock, NULL);
	ranges_after_fork(&promised);
	credit = 0;
}
