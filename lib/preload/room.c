// SPDX-License-Identifier: MIT
/*
 * Admission control: whether page faults will keep an allocation on the list. They will if the
 * ids that they can reach have room for it and for the untouched part of earlier large
 * allocations.
 *
 * A check of the room reads /proc and sysfs, which is slow. So it leaves a credit, against which
 * later allocations are admitted until it is used up or expires.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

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

/* An allocation that takes more than this share of the credit gets a check of its own. */
#define CREDIT_SHARE	4

/* In multiples of a check's duration: how long its credit lasts, and the least pause after it. */
#define LIFETIME	400
#define PAUSE		20

/**
 * struct id_room - what is known of one id, in bytes
 * @generation: that of the check that read it
 * @counted: the check that last added it to a sum
 * @free: free above the high watermark
 * @room: that, and what dropping its cache and draining per-CPU lists would add
 * @least_cache: how much cache it takes to be worth dropping
 */
struct id_room {
	unsigned int generation;
	unsigned int counted;
	size_t free;
	size_t room;
	size_t least_cache;
};

/**
 * struct check - one check of the room, made for an allocation
 * @span: the allocation, whose address is NULL if it has none yet
 * @needed: the bytes that it has yet to get
 * @promised: the same for earlier allocations
 * @reachable: the room that faults fill in order
 * @ready: what any one thread can take before cache would have to be dropped, at most that
 * @first_free: the least that is free on the first open id of any list
 * @whole: whether faults reach all of the list
 * @available: what the allocation can have by faults
 * @result: what to do with the allocation
 */
struct check {
	struct span span;
	size_t needed;
	size_t promised;
	size_t reachable;
	size_t ready;
	size_t first_free;
	bool whole;
	size_t available;
	enum admission result;
};

/* Large allocations that were left to faults, and may not have been touched all over. */
static struct ranges promised = RANGES_INIT;

/* Guards rooms[]. The rest is written under it, and read without. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct id_room *rooms;
static atomic_uint generation;
static _Atomic int64_t credit, cache_credit, small_credit = LARGE_ALLOC;
static _Atomic uint64_t expiry, pause_end;
static atomic_bool exhausted, is_short, nothing_to_decide;

int room_init(void)
{
	rooms = calloc(settings.lists.ids->count + 1, sizeof(*rooms));
	return rooms ? 0 : -1;
}

/* A node that cannot be read counts as unlimited, which leaves everything to faults. */
static struct id_room *room_of(const struct entry *entry)
{
	struct id_room *id = &rooms[entry->index];
	struct node_memory memory;

	if (id->generation == generation)
		return id;
	if (read_node_memory(entry->node, &memory))
		memory = (struct node_memory){ .above_high = INT_MAX, .room = INT_MAX };
	id->generation = generation;
	id->free = memory.above_high * page_size();
	id->room = (memory.room + memory.parked) * page_size();
	id->least_cache = max_size(id->least_cache,
				      max_size(memory.size * page_size() / CACHE_SHARE, CACHE_HEADROOM / 2));
	return id;
}

/*
 * A fault falls back to another node rather than reclaim page cache. On the thread's own node
 * that is the kernel's normal behaviour, so it is corrected there only for bind, or to spare a GPU.
 */
static bool has_cache_in_the_way(const struct list *list, const struct entry *entry)
{
	const struct id_room *id = room_of(entry);

	return id->room - id->free > id->least_cache && settings.lists.ids->count > 1 &&
	       (entry->node != list->node || settings.mode == PMBIND_BIND || list->may_reach_gpu);
}

/* On a remote node, cache below least_cache is never dropped, so it does not count as room. */
static bool is_full(const struct list *list, const struct entry *entry)
{
	const struct id_room *id = room_of(entry);

	if (entry->node == list->node || has_cache_in_the_way(list, entry))
		return id->room < LEAST_ROOM;
	return id->free < LEAST_ROOM;
}

/* Reclaims cache by populating a scratch mapping, and frees that for later faults. */
static void drop_cache(const struct list *list, const struct entry *entry, size_t wanted)
{
	struct memid_policy only = list->policy;
	struct id_room *id = room_of(entry);
	size_t len = round_up(min_size(wanted, id->room), page_size());
	char *addr;

	if (!can_prefault(len))
		return;
	addr = next.mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (addr == MAP_FAILED)
		return;
	only.mode = PMBIND_BIND;
	only.ids[0] = settings.lists.ids->entries[entry->index].id;
	only.nr_ids = 1;
	populate(&only, (struct span){ addr, len });
	next.munmap(addr, len);

	id->generation = 0;
	id = room_of(entry);
	if (id->free + LEAST_ROOM < len)
		id->least_cache = id->room - id->free + CACHE_HEADROOM / 2;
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
 * Finds the first entry with room, and returns how many from there on are left to faults. If
 * threads have different lists, only the fault can tell which applies, so that is all
 * consecutive whole nodes, in any order.
 */
static unsigned int open_entries(struct list *list, const struct entry **first)
{
	unsigned int open = 0;

	while (open < list->policy.nr_ids && list->entries[open].whole_nodes && is_full(list, &list->entries[open]))
		open++;
	list->first_open = open;
	*first = &list->entries[open];
	return spans_several_lists() ? (*first)->whole_nodes : (*first)->in_order;
}

static void add_up_room(struct check *check)
{
	check->whole = true;
	check->ready = SIZE_MAX;
	check->first_free = INT64_MAX;
	is_short = false;
	for_each_list(list, &settings.lists) {
		const struct entry *entry = NULL;
		unsigned int count = list->in_use ? open_entries(list, &entry) : 0;

		if (!entry)
			continue;
		check->whole &= list->first_open + count == list->policy.nr_ids;
		is_short |= list->first_open || !count || room_of(entry)->free < CACHE_HEADROOM;
		if (count)
			check->first_free = min_size(check->first_free, room_of(entry)->free);

		for (size_t before = 0; count--; entry++) {
			struct id_room *id = room_of(entry);

			if (has_cache_in_the_way(list, entry))
				check->ready = min_size(check->ready, before + id->free);
			before += id->room;
			check->reachable += id->counted == generation ? 0 : id->room;
			id->counted = generation;
		}
	}
	check->ready = min_size(check->ready, check->reachable);
}

static void drop_caches(size_t demand)
{
	for_each_list(list, &settings.lists) {
		const struct entry *entry = NULL;
		unsigned int count = list->in_use ? open_entries(list, &entry) : 0;

		for (size_t left = demand; count-- && left; entry++) {
			if (room_of(entry)->free < left && has_cache_in_the_way(list, entry))
				drop_cache(list, entry, left + CACHE_HEADROOM);
			left -= min_size(left, room_of(entry)->room);
		}
	}
}

static void decide(struct check *check)
{
	size_t most = check->reachable;

	if (settings.mode == PMBIND_BIND)
		most = min_size(most, cgroup_headroom(&own_target));

	/* Call mincore() only when room is tight. */
	check->needed = check->span.len;
	check->promised = promised.bytes;
	if (check->promised + check->needed > min_size(most, check->ready) / 2) {
		check->promised = ranges_prune(&promised, absent_bytes);
		if (check->span.addr && (settings.mode == PMBIND_BIND || check->needed / 2 < most))
			check->needed = absent_bytes(check->span.addr, check->span.len);
	}

	check->ready = min_size(check->ready, most);
	check->available = most - min_size(most, check->promised);
	if (check->needed <= check->available || (check->whole && settings.mode != PMBIND_BIND))
		check->result = BY_FAULTS;
	else
		check->result = check->whole ? REFUSED : BY_POPULATING;
}

static void check_room(void *context)
{
	struct check *check = context;
	uint64_t start, cost;
	size_t demand;

	pthread_mutex_lock(&lock);
	start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
	generation++;
	add_up_room(check);
	decide(check);
	cost = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;

	demand = check->promised + (check->result == BY_FAULTS ? check->needed : 0);
	if (check->ready < check->reachable && demand + CACHE_HEADROOM / 2 > check->ready &&
	    can_prefault(check->needed))
		drop_caches(demand + CACHE_HEADROOM / 2);
	if (check->span.addr && check->needed && check->needed <= check->available)
		ranges_add(&promised, check->span.addr, check->span.len, SIZE_MAX);

	credit = (int64_t)check->ready - (int64_t)demand;
	small_credit = credit / 2;
	cache_credit = (int64_t)check->first_free - (int64_t)demand;
	exhausted = check->whole && !check->reachable;
	nothing_to_decide = check->whole && check->ready == check->reachable && settings.mode != PMBIND_BIND;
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

enum admission room_admit(struct span span)
{
	struct check check = { .span = span, .result = BY_FAULTS };

	/* The allocation may lie in a mapping that its allocator has made. */
	room_release(span);
	cache_credit -= (int64_t)span.len;
	if (is_within_credit(span.len))
		credit -= (int64_t)ranges_add(&promised, span.addr, span.len, SIZE_MAX);
	else if (credit >= (int64_t)span.len || !nothing_to_decide || !is_credit_fresh())
		isolate(check_room, &check);
	return check.result;
}

void room_release(struct span span)
{
	credit += (int64_t)ranges_remove(&promised, span.addr, span.len);
}

/* Adds the room of the caller's ids that faults do not reach. */
static void check_all_ids(void *context)
{
	const struct list *list = list_of_cpu(&settings.lists, sched_getcpu());
	struct check *check = context;
	size_t rest = 0;

	check_room(check);
	if (check->result != BY_POPULATING)
		return;

	pthread_mutex_lock(&lock);
	for (const struct entry *entry = list->entries; entry < list->entries + list->policy.nr_ids; entry++)
		if (entry->source != SOURCE_WHOLE_NODE)
			rest += sysfs_number(SYSFS_IDS "/memoryid%u/free", list->policy.ids[entry - list->entries]);
		else if (rooms[entry->index].counted != generation)
			rest += room_of(entry)->room;
	pthread_mutex_unlock(&lock);
	if (check->needed > min_size(check->available + rest, cgroup_headroom(&own_target)))
		check->result = REFUSED;
}

/* For memory that has no address yet. */
bool room_may_hold(size_t len)
{
	struct check check = { .span.len = len, .result = BY_FAULTS };

	if (!is_within_credit(len))
		isolate(check_all_ids, &check);
	return check.result != REFUSED;
}

/* The pause is for a program that reuses its memory. One that takes more would pass the end of a bind list. */
static bool may_pause(void)
{
	static atomic_long faults;
	struct rusage usage;

	if (nanoseconds(CLOCK_MONOTONIC) >= pause_end)
		return false;
	return settings.mode != PMBIND_BIND || getrusage(RUSAGE_SELF, &usage) ||
	       atomic_exchange(&faults, usage.ru_minflt) == usage.ru_minflt;
}

/*
 * Accounts for @volume bytes of small allocations, which may or may not be new memory. Returns
 * the generation of the latest check.
 */
unsigned int room_sample(size_t volume)
{
	struct check check = {};
	bool is_spent;

	small_credit -= (int64_t)volume;
	is_spent = small_credit < 0 && !nothing_to_decide;
	if (is_spent ? !may_pause() : generation && !is_credit_fresh())
		isolate(check_room, &check);
	return generation;
}

/* Whether @span was left to faults, and as much new page cache might leave it no room. */
bool room_is_at_risk(struct span span)
{
	char *addr = span.addr;

	cache_credit -= (int64_t)span.len;
	return cache_credit < 0 && promised.bytes && ranges_next(&promised, &addr, span.addr + 1);
}

/* As of the latest check. */
bool room_was_exhausted(void)
{
	return exhausted;
}

/* Checks again, as memory may have been freed since. */
bool room_is_exhausted(void)
{
	struct check check = {};

	isolate(check_room, &check);
	return exhausted;
}

/* Checks whether any page may recently have spilled past a first id. */
bool room_is_short(void)
{
	struct check check = {};

	isolate(check_room, &check);
	return is_short;
}

void room_after_fork(void)
{
	pthread_mutex_init(&lock, NULL);
	ranges_after_fork(&promised);
	credit = 0;
}
