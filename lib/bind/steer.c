// SPDX-License-Identifier: MIT
/*
 * Keeps each CPU's list for a range that CPUs with different lists will touch.
 *
 * A range has one node policy for all threads. MPOL_PREFERRED_MANY takes the nearest of its nodes
 * to the CPU that faults, so it is given one node of each list: the first that has room. When
 * that fills, the kernel would go on to the other CPUs' nodes. So until the range is written,
 * a thread watches the room and puts the list's next node in the place of a full one.
 */
#include <linux/close_range.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "../base/clock.h"
#include "../base/threads.h"
#include "../ids/distances.h"
#include "../os/maps.h"
#include "../os/resident.h"
#include "../os/room.h"
#include "steer.h"

/* A node counts as full with this share of its size left, for the faults between two looks. */
#define MARGIN_SHARE	64

/* More than one CPU faults in. */
#define BYTES_PER_US	4096

/* A pause is at least this many times what the work before it took, unless the room is shrinking. */
#define COST_FACTOR	100
#define MIN_PAUSE_US	500
#define MAX_PAUSE_US	1000000

enum page_kind { NOT_ASKED, BASE_PAGES, HUGE_PAGES };

/**
 * struct steered - a range that is not fully written
 * @next: another
 * @addr: its start
 * @len: its length
 * @nodes: those of its node policy
 * @kind: what its faults ask for
 * @nr_routes: the length of @routes
 * @routes: one for each node with CPUs of the process
 */
struct steered {
	struct steered *next;
	char *addr;
	size_t len;
	struct nodemask nodes;
	enum page_kind kind;
	size_t nr_routes;
	struct route routes[];
};

/* The bytes that faults of each size can have on a node. */
struct room {
	size_t base;
	size_t huge;
};

/* One look at the nodes. @least is the smallest room of those that faults go to and that have a successor. */
struct rooms {
	struct nodemask known;
	struct room of[MAX_NODES];
	size_t least;
};

static struct steering {
	pthread_mutex_t lock;
	pthread_cond_t added;
	struct steered *ranges;
	atomic_bool has_had_ranges;
	bool is_running;
} steering = { .lock = PTHREAD_MUTEX_INITIALIZER, .added = PTHREAD_COND_INITIALIZER };

/* A fault takes another CPU's node before it would drop cache, compact memory or make do with base pages. */
static struct room read_room(int node)
{
	struct node_memory memory;
	size_t margin, huge;

	if (read_node_memory(node, &memory))
		return (struct room){};
	margin = memory.size / MARGIN_SHARE;
	huge = min_size(memory.above_high, free_in_huge_blocks(node));
	return (struct room){
		.base = (memory.above_high - min_size(memory.above_high, margin)) * page_size(),
		.huge = (huge - min_size(huge, margin)) * page_size(),
	};
}

static size_t room_for(struct steered *range, struct rooms *rooms, int node)
{
	struct room *room = &rooms->of[node];

	if (!nodemask_has(&rooms->known, node))
		*room = read_room(node);
	nodemask_add(&rooms->known, node);

	if (range->kind == NOT_ASKED && room->base && !room->huge)
		range->kind = faults_huge_pages(&own_target, range->addr + range->len / 2) ? HUGE_PAGES : BASE_PAGES;
	return range->kind == BASE_PAGES ? room->base : room->huge;
}

static int first_with_room(struct steered *range, const struct route *route, struct rooms *rooms)
{
	unsigned int i = 0;

	while (i + 1 < route->count && !room_for(range, rooms, route->nodes[i]))
		i++;
	if (i + 1 < route->count)
		rooms->least = min_size(rooms->least, room_for(range, rooms, route->nodes[i]));
	return route->nodes[i];
}

static struct nodemask nodes_with_room(struct steered *range, struct rooms *rooms)
{
	struct nodemask nodes = {};

	for (size_t i = 0; i < range->nr_routes; i++)
		nodemask_add(&nodes, first_with_room(range, &range->routes[i], rooms));
	return nodes;
}

/* Whether no CPU would find another's node nearer than its own. */
static bool each_is_nearest(struct steered *range, const struct nodemask *nodes, struct rooms *rooms)
{
	int distances[MAX_NODES];

	for (size_t i = 0; i < range->nr_routes; i++) {
		int own = first_with_room(range, &range->routes[i], rooms);

		read_distances(range->routes[i].from, distances);
		for (int node = 0; node < MAX_NODES; node++)
			if (nodemask_has(nodes, node) && distances[node] < distances[own])
				return false;
	}
	return true;
}

/* Updates @range->nodes, and returns whether they have changed. */
static bool choose_nodes(struct steered *range, struct rooms *rooms)
{
	struct nodemask nodes = nodes_with_room(range, rooms);

	if (!memcmp(&nodes, &range->nodes, sizeof(nodes)) || !each_is_nearest(range, &nodes, rooms))
		return false;
	range->nodes = nodes;
	return true;
}

static int prefer(char *addr, size_t len, const struct nodemask *nodes)
{
	return (int)mbind(addr, len, MPOL_PREFERRED_MANY | MPOL_F_STATIC_NODES, nodes->words, MASK_BITS, 0);
}

/* Nothing tells of the program's own munmap() or mbind(), but either takes this policy away. */
static bool prefers(char *addr, const struct nodemask *nodes)
{
	struct nodemask now;
	int mode;

	return !get_mempolicy(&mode, now.words, MASK_BITS, addr, MPOL_F_ADDR) &&
	       mode == (MPOL_PREFERRED_MANY | MPOL_F_STATIC_NODES) && !memcmp(&now, nodes, sizeof(now));
}

/* @context is the old nodes and the new. */
static int switch_mapping(const struct mapping *mapping, void *context)
{
	const struct nodemask *nodes = context;

	if (prefers(mapping->addr, &nodes[0]))
		prefer(mapping->addr, mapping->len, &nodes[1]);
	return 0;
}

static void switch_ranges(struct rooms *rooms)
{
	for (struct steered *range = steering.ranges; range; range = range->next) {
		struct nodemask nodes[2] = { range->nodes };

		if (!choose_nodes(range, rooms))
			continue;
		nodes[1] = range->nodes;
		visit_mapped_parts(&own_target, range->addr, range->len, switch_mapping, nodes);
	}
}

static bool is_empty(struct steered *range)
{
	return !range->len;
}

/* @context is the range. A page that has only been read gets its memory at the first write. */
static int find_unwritten(const struct mapping *mapping, void *context)
{
	const struct steered *range = context;

	return prefers(mapping->addr, &range->nodes) &&
	       unwritten_bytes(&own_target, mapping->addr, mapping->len) > huge_page_size();
}

static bool is_written_or_gone(struct steered *range)
{
	return visit_mapped_parts(&own_target, range->addr, range->len, find_unwritten, range) <= 0;
}

static void prune(bool (*is_done)(struct steered *range))
{
	for (struct steered **link = &steering.ranges, *range; (range = *link);) {
		if (is_done(range)) {
			*link = range->next;
			free(range);
		} else {
			link = &range->next;
		}
	}
}

static uint64_t microseconds(clockid_t clock)
{
	return nanoseconds(clock) / MICROSECOND;
}

/* Lets go of the lock meanwhile. A new range ends the pause, since its nodes may have less room. */
static void pause_for(uint64_t us)
{
	uint64_t end = nanoseconds(CLOCK_MONOTONIC) + us * MICROSECOND;
	struct timespec time = { .tv_sec = (time_t)(end / SECOND), .tv_nsec = (long)(end % SECOND) };

	pthread_cond_clockwait(&steering.added, &steering.lock, CLOCK_MONOTONIC, &time);
}

static void *watch_room(void *unused)
{
	size_t rate = (size_t)sysconf(_SC_NPROCESSORS_ONLN) * BYTES_PER_US, last = 0;
	uint64_t next_prune = 0, idle_pause = 0;

	/* With no descriptors in common, those that it opens never get in the program's way. */
	syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE);
	pthread_mutex_lock(&steering.lock);
	while (steering.ranges) {
		uint64_t start = microseconds(CLOCK_THREAD_CPUTIME_ID), cost;
		struct rooms rooms = { .least = SIZE_MAX };

		switch_ranges(&rooms);
		cost = microseconds(CLOCK_THREAD_CPUTIME_ID) - start;
		if (microseconds(CLOCK_MONOTONIC) >= next_prune) {
			prune(is_written_or_gone);
			if (!steering.ranges || program_has_ended())
				break;
			next_prune = microseconds(CLOCK_MONOTONIC) +
				     (microseconds(CLOCK_THREAD_CPUTIME_ID) - start) * COST_FACTOR;
		}

		idle_pause = rooms.least < last ? 0 : min_size(idle_pause + cost, cost * COST_FACTOR);
		last = rooms.least;
		pause_for(min_size(max_size(rooms.least / rate, MIN_PAUSE_US + idle_pause), MAX_PAUSE_US));
	}
	steering.is_running = false;
	pthread_mutex_unlock(&steering.lock);
	return unused;
}

/* The last thread of a process runs exit(), which needs the program's descriptors. This one has them. */
static void *outlast_watcher(void *unused)
{
	pthread_t thread;

	pthread_setname_np(pthread_self(), STEER_THREAD_NAME);
	if (!pthread_create(&thread, NULL, watch_room, NULL)) {
		pthread_join(thread, NULL);
		return unused;
	}
	pthread_mutex_lock(&steering.lock);
	steering.is_running = false;
	pthread_mutex_unlock(&steering.lock);
	return unused;
}

/* A child has no watcher, and the list may be in the middle of a change. */
static void after_fork(void)
{
	steering = (struct steering){ .lock = PTHREAD_MUTEX_INITIALIZER, .added = PTHREAD_COND_INITIALIZER };
}

static void prepare(void)
{
	pthread_atfork(NULL, NULL, after_fork);
}

static size_t size_with(size_t nr_routes)
{
	return sizeof(struct steered) + nr_routes * sizeof(struct route);
}

/* Takes [@addr, @end) out of @range. What lies above becomes a range of its own, if there is memory. */
static void cut(struct steered *range, char *addr, char *end)
{
	struct steered *tail = end < range->addr + range->len ? malloc(size_with(range->nr_routes)) : NULL;

	if (tail) {
		memcpy(tail, range, size_with(range->nr_routes));
		tail->addr = end;
		tail->len = (size_t)(range->addr + range->len - end);
		range->next = tail;
	}
	range->len = range->addr < addr ? (size_t)(addr - range->addr) : 0;
}

/* Comes before a range gets another node policy or is unmapped, so that the watcher cannot overwrite that. */
void steer_forget(char *addr, size_t len)
{
	if (!steering.has_had_ranges || !len)
		return;
	pthread_mutex_lock(&steering.lock);
	for (struct steered *range = steering.ranges; range; range = range->next)
		if (range->addr < addr + len && addr < range->addr + range->len)
			cut(range, addr, addr + len);
	prune(is_empty);
	pthread_mutex_unlock(&steering.lock);
}

/* Sets the node policy of an unbound range, and keeps it up to date. Returns 0, or -1 if that cannot be done. */
int steer_range(char *addr, size_t len, const struct route *routes, size_t nr_routes)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct steered *range = malloc(size_with(nr_routes));
	struct rooms *rooms = calloc(1, sizeof(*rooms));
	int err;

	if (!range || !rooms) {
		free(range);
		free(rooms);
		return -1;
	}
	*range = (struct steered){ .addr = addr, .len = len, .nr_routes = nr_routes };
	memcpy(range->routes, routes, nr_routes * sizeof(*routes));
	for (size_t i = 0; i < nr_routes; i++)
		nodemask_add(&range->nodes, routes[i].nodes[0]);
	choose_nodes(range, rooms);
	free(rooms);

	pthread_once(&once, prepare);
	stay_loaded();
	pthread_mutex_lock(&steering.lock);
	steering.has_had_ranges = true;
	err = prefer(addr, len, &range->nodes);
	range->next = steering.ranges;
	steering.ranges = range;
	if (!steering.is_running && !err)
		steering.is_running = !start_detached(outlast_watcher, NULL);
	pthread_cond_signal(&steering.added);
	pthread_mutex_unlock(&steering.lock);
	return err;
}
