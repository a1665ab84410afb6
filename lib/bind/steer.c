// SPDX-License-Identifier: MIT
/*
 * Keeps each CPU's list for a range that CPUs with different lists will touch.
 *
 * When a node of the range's policy fills, the kernel would go on to the other CPUs' nodes.
 * So until the range is written, a thread watches the room and changes the policy in time.
 * Between two looks it moves the pages that no policy could send to the right node.
 */
#include <errno.h>
#include <linux/close_range.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "../base/clock.h"
#include "../base/threads.h"
#include "../os/helpers.h"
#include "../os/maps.h"
#include "../os/resident.h"
#include "steer.h"
#include "sweep.h"

/* More than one CPU faults in. */
#define BYTES_PER_US	4096

/* A large block of a heap starts up to this far into its range, and nothing ever writes what lies before it. */
#define MAX_PADDING	(15 * page_size())
#define PADDED_MIN	((size_t)4 << 20)

/* A pause grows to this many times what the work before it took, while that work changes nothing. */
#define COST_FACTOR	100
#define MIN_PAUSE_US	500
#define MAX_PAUSE_US	1000000

/**
 * struct steering - the ranges of the process. fork() takes no lock, so the list is whole at every moment.
 * @lock: guards all of this
 * @moving: taken under @lock, and held without it while a block of any range is being moved
 * @added: ends the watcher's pause
 * @ranges: the list
 * @suspensions: how many binds are placing pages of a range, which no sweep may undo
 * @has_had_ranges: spares other processes the lock
 * @has_news: whether a range has come since the watcher's last look
 * @is_running: whether there is a watcher
 */
struct steering {
	pthread_mutex_t lock;
	pthread_mutex_t moving;
	pthread_cond_t added;
	struct steered *ranges;
	unsigned int suspensions;
	atomic_bool has_had_ranges;
	bool has_news;
	bool is_running;
};

static struct steering steering = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.moving = PTHREAD_MUTEX_INITIALIZER,
	.added = PTHREAD_COND_INITIALIZER,
};

/**
 * struct pace - when the ranges are swept, in microseconds
 * @next: the time for the next sweep
 * @wait: the pause before it
 * @cost: the CPU time of this one so far
 * @move_time: the part of that in which pages moved
 */
struct pace {
	uint64_t next;
	uint64_t wait;
	uint64_t cost;
	uint64_t move_time;
};

static uint64_t microseconds(clockid_t clock)
{
	return nanoseconds(clock) / MICROSECOND;
}

static int switch_mapping(const struct mapping *mapping, void *range)
{
	if (has_steered_policy(range, mapping->addr))
		set_steered_policy(range, mapping->addr, mapping->len);
	return 0;
}

static void switch_policy(struct steered *range)
{
	visit_mapped_parts(&own_target, range->addr, range->len, switch_mapping, range);
}

/* Returns the least room of a node that faults go to and that has a successor. */
static size_t look_at_room(void)
{
	struct rooms *rooms = calloc(1, sizeof(*rooms));
	size_t least;

	if (!rooms)
		return 0;
	rooms->least = SIZE_MAX;
	for (struct steered *range = steering.ranges; range && steering.has_news; range = range->next)
		rooms->unwritten += range->is_written ? 0 : range->len;
	for (struct steered *range = steering.ranges; range; range = range->next)
		if (choose_nodes(range, rooms))
			switch_policy(range);
	least = rooms->least;
	free(rooms);
	return least;
}

static bool is_empty(struct steered *range)
{
	return !range->len;
}

static bool is_being_swept(const struct steered *range)
{
	return range->spills && range->swept < range->len;
}

static bool is_finished(struct steered *range)
{
	return range->is_written && !is_being_swept(range);
}

/* A page that has only been read gets its memory at the first write. */
static int find_unwritten(const struct mapping *mapping, void *range)
{
	return has_steered_policy(range, mapping->addr) && unwritten_bytes(&own_target, mapping->addr, mapping->len);
}

/* A range that the program has unmapped or bound by itself counts as written. */
static void mark_written(void)
{
	for (struct steered *range = steering.ranges; range; range = range->next) {
		size_t padding = range->len < PADDED_MIN ? 0 : MAX_PADDING;

		if (range->is_written || visit_mapped_parts(&own_target, range->addr + padding, range->len - padding, find_unwritten, range) > 0)
			continue;
		range->swept = 0;
		range->is_written = true;
	}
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

static struct steered *next_to_sweep(void)
{
	struct steered *range = steering.suspensions ? NULL : steering.ranges;

	while (range && !is_being_swept(range))
		range = range->next;
	return range;
}

/*
 * Lets go of the lock meanwhile, so that other calls wait for a move only behind one on a steered range.
 * Moves take the room of faults, so it stops for a new look once it has used half of @room.
 * Returns false if it cannot begin.
 */
static bool sweep_until(struct pace *pace, uint64_t end, size_t room)
{
	uint64_t start = microseconds(CLOCK_THREAD_CPUTIME_ID);
	struct sweeper sweeper;
	struct steered *range;

	if (sweeper_init(&sweeper))
		return false;
	while ((range = next_to_sweep())) {
		pthread_mutex_lock(&steering.moving);
		pthread_mutex_unlock(&steering.lock);
		sweep_block(&sweeper, range);
		pthread_mutex_unlock(&steering.moving);
		pthread_mutex_lock(&steering.lock);
		if (steering.has_news || sweeper.moved > room / 2 || microseconds(CLOCK_MONOTONIC) >= end)
			break;
	}
	pace->move_time += sweeper.move_time / MICROSECOND;
	sweeper_destroy(&sweeper);
	pace->cost += microseconds(CLOCK_THREAD_CPUTIME_ID) - start;
	return true;
}

/* Goes on with the sweep, or begins one that is due. Returns the time to come back, which is @end at the latest. */
static uint64_t sweep(struct pace *pace, uint64_t end, size_t room, uint64_t look_cost)
{
	bool is_due = !next_to_sweep() && microseconds(CLOCK_MONOTONIC) >= pace->next, spills = false;

	for (struct steered *range = steering.ranges; range; range = range->next) {
		spills |= range->spills;
		if (is_due && !range->is_written)
			range->swept = 0;
	}
	if (!next_to_sweep())
		return spills && !is_due ? min_size(end, pace->next) : end;

	if (!sweep_until(pace, end, room))
		return end;
	if (next_to_sweep())
		return 0;
	pace->cost += look_cost;
	pace->cost -= min_size(pace->cost, pace->move_time);
	pace->wait = pace->move_time >= pace->cost ? 0 :
		     min_size(2 * pace->wait + pace->cost, pace->cost * COST_FACTOR);
	*pace = (struct pace){ .next = microseconds(CLOCK_MONOTONIC) + MIN_PAUSE_US + pace->wait, .wait = pace->wait };
	return min_size(end, pace->next);
}

/* @anchor points to the number of the thread that waits for this one. */
static void *watch_room(void *anchor)
{
	size_t rate, last = 0;
	uint64_t next_scan = 0, idle_pause = 0;
	struct pace pace = {};
	bool is_marked;

	/* With no descriptors in common, those that it opens never get in the program's way. */
	is_marked = !syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) && mark_helpers(*(int *)anchor) >= 0;
	rate = (size_t)sysconf(_SC_NPROCESSORS_ONLN) * BYTES_PER_US;
	pthread_mutex_lock(&steering.lock);
	while (steering.ranges) {
		uint64_t start = microseconds(CLOCK_THREAD_CPUTIME_ID), cost, end;
		size_t least = look_at_room();
		struct timespec time;

		cost = microseconds(CLOCK_THREAD_CPUTIME_ID) - start;
		if (microseconds(CLOCK_MONOTONIC) >= next_scan) {
			mark_written();
			if (program_has_ended(is_marked))
				break;
			next_scan = microseconds(CLOCK_MONOTONIC) +
				    (microseconds(CLOCK_THREAD_CPUTIME_ID) - start) * COST_FACTOR;
		}

		idle_pause = least < last ? 0 : min_size(idle_pause + cost, cost * COST_FACTOR);
		last = least;
		end = microseconds(CLOCK_MONOTONIC) +
		      min_size(max_size(least / rate, MIN_PAUSE_US + idle_pause), MAX_PAUSE_US);
		steering.has_news = false;
		time = timespec_of(sweep(&pace, end, least, cost) * MICROSECOND);
		prune(is_finished);
		if (steering.ranges && !steering.has_news)
			pthread_cond_clockwait(&steering.added, &steering.lock, CLOCK_MONOTONIC, &time);
	}
	steering.is_running = false;
	pthread_mutex_unlock(&steering.lock);
	return NULL;
}

/* The last thread of a process runs exit(), which needs the program's descriptors. This one has them. */
static void *outlast_watcher(void *unused)
{
	int anchor = thread_number();
	pthread_t thread;

	pthread_setname_np(pthread_self(), STEERING_NAME);
	if (!pthread_create(&thread, NULL, watch_room, &anchor)) {
		pthread_join(thread, NULL);
		return unused;
	}
	pthread_mutex_lock(&steering.lock);
	steering.is_running = false;
	pthread_mutex_unlock(&steering.lock);
	return unused;
}

static void wake_watcher(void)
{
	if (!steering.is_running)
		steering.is_running = !start_detached(outlast_watcher, NULL);
	steering.has_news = true;
	pthread_cond_signal(&steering.added);
}

static void reset_after_fork(void)
{
	pthread_mutex_init(&steering.lock, NULL);
	pthread_mutex_init(&steering.moving, NULL);
	pthread_cond_init(&steering.added, NULL);
	steering.suspensions = 0;
	steering.is_running = false;
}

/* Registered first, this runs before the program's own fork handlers, which may free a block. */
__attribute__((constructor(101))) static void start_steering(void)
{
	pthread_atfork(NULL, NULL, reset_after_fork);
}

/* Most children exec or need to stay single-threaded, so one gets a watcher only if its ranges do not fit. */
static void watch_after_fork(void)
{
	size_t total = 0, least;
	bool spills = false;
	int saved = errno, cancel_state;

	if (!steering.ranges)
		return;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&steering.lock);
	/* The parent may have been halfway through a range. */
	for (struct steered *range = steering.ranges; range; range = range->next)
		switch_policy(range);
	least = look_at_room();
	for (struct steered *range = steering.ranges; range; range = range->next) {
		total += range->len;
		spills |= range->spills;
	}
	if (spills || total > least)
		wake_watcher();
	pthread_mutex_unlock(&steering.lock);
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved;
}

static void prepare(void)
{
	pthread_atfork(NULL, NULL, watch_after_fork);
}

static size_t size_with(size_t nr_routes)
{
	return sizeof(struct steered) + nr_routes * sizeof(struct route);
}

static void insert(struct steered **link, struct steered *range)
{
	range->next = *link;
	__atomic_store_n(link, range, __ATOMIC_RELEASE);
}

static bool overlaps(const struct steered *range, const char *addr, size_t len)
{
	return range->addr < addr + len && addr < range->addr + range->len;
}

/* Returns whether a range overlaps [@addr, @addr + @len). None that does is being moved until the lock is dropped. */
static bool wait_for_move(const char *addr, size_t len)
{
	struct steered *range = steering.ranges;

	while (range && !overlaps(range, addr, len))
		range = range->next;
	if (range) {
		pthread_mutex_lock(&steering.moving);
		pthread_mutex_unlock(&steering.moving);
	}
	return range;
}

/* Takes [@addr, @end) out of @range. What lies above becomes a range of its own, if there is memory. */
static void cut(struct steered *range, char *addr, char *end)
{
	struct steered *tail = end < range->addr + range->len ? malloc(size_with(range->nr_routes)) : NULL;

	if (tail) {
		memcpy(tail, range, size_with(range->nr_routes));
		tail->addr = end;
		tail->len = (size_t)(range->addr + range->len - end);
		tail->swept = 0;
		insert(&range->next, tail);
	}
	range->len = range->addr < addr ? (size_t)(addr - range->addr) : 0;
}

/* Comes before a range gets another node policy or is unmapped, so that the watcher cannot overwrite that. */
void steer_forget(char *addr, size_t len)
{
	if (!steering.has_had_ranges || !len)
		return;
	pthread_mutex_lock(&steering.lock);
	if (wait_for_move(addr, len)) {
		for (struct steered *range = steering.ranges; range; range = range->next)
			if (overlaps(range, addr, len))
				cut(range, addr, addr + len);
		prune(is_empty);
	}
	pthread_mutex_unlock(&steering.lock);
}

/* A bind places pages before it sets the node policy. Returns whether steer_resume() must follow. */
bool steer_suspend(char *addr, size_t len)
{
	bool is_steered;

	if (!steering.has_had_ranges || !len)
		return false;
	pthread_mutex_lock(&steering.lock);
	is_steered = wait_for_move(addr, len);
	steering.suspensions += is_steered;
	pthread_mutex_unlock(&steering.lock);
	return is_steered;
}

void steer_resume(void)
{
	pthread_mutex_lock(&steering.lock);
	steering.suspensions--;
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
	rooms->unwritten = len;
	choose_nodes(range, rooms);
	free(rooms);

	pthread_once(&once, prepare);
	stay_loaded();
	pthread_mutex_lock(&steering.lock);
	steering.has_had_ranges = true;
	err = set_steered_policy(range, addr, len);
	if (err) {
		free(range);
	} else {
		insert(&steering.ranges, range);
		wake_watcher();
	}
	pthread_mutex_unlock(&steering.lock);
	return err;
}
