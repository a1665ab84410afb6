// SPDX-License-Identifier: MIT
/* Sets of addresses, as sorted arrays. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "ranges.h"
#include "util.h"

struct run {
	uintptr_t start;
	uintptr_t end;
};

/* The index of the first run that ends above @addr. */
static size_t first_above(const struct ranges *set, uintptr_t addr)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (set->runs[middle].end > addr)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Puts @count runs in place of those from @first up to @last. False if there is no memory. */
static bool splice(struct ranges *set, size_t first, size_t last, const struct run *runs,
		   size_t count)
{
	size_t total = set->count - (last - first) + count;

	if (first == last && !count)
		return true;
	if (total > set->capacity) {
		struct run *grown = reallocarray(set->runs, 2 * total, sizeof(*grown));

		if (!grown)
			return false;
		set->runs = grown;
		set->capacity = 2 * total;
	}

	for (size_t i = first; i < last; i++)
		set->bytes -= set->runs[i].end - set->runs[i].start;
	memmove(set->runs + first + count, set->runs + last, (set->count - last) * sizeof(*runs));
	for (size_t i = 0; i < count; i++) {
		set->runs[first + i] = runs[i];
		set->bytes += runs[i].end - runs[i].start;
	}
	set->count = total;
	return true;
}

static bool add(struct ranges *set, struct run run)
{
	size_t first = first_above(set, run.start ? run.start - 1 : 0), last = first;

	for (; last < set->count && set->runs[last].start <= run.end; last++) {
		run.start = min_size(run.start, set->runs[last].start);
		run.end = max_size(run.end, set->runs[last].end);
	}
	return splice(set, first, last, &run, 1);
}

static bool cut(struct ranges *set, struct run hole)
{
	size_t first = first_above(set, hole.start), last = first, count = 0;
	struct run rest[2];

	for (; last < set->count && set->runs[last].start < hole.end; last++) {
		if (set->runs[last].start < hole.start)
			rest[count++] = (struct run){ set->runs[last].start, hole.start };
		if (set->runs[last].end > hole.end)
			rest[count++] = (struct run){ hole.end, set->runs[last].end };
	}
	return splice(set, first, last, rest, count);
}

/* A garbage collector may stop this thread with a signal, and then map memory itself. */
static void lock(struct ranges *set, sigset_t *before)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, before);
	pthread_mutex_lock(&set->lock);
}

static void unlock(struct ranges *set, const sigset_t *before)
{
	pthread_mutex_unlock(&set->lock);
	pthread_sigmask(SIG_SETMASK, before, NULL);
}

/* Adds as much of the start of a range as keeps the set within @max_bytes, and returns that. */
size_t ranges_add(struct ranges *set, const char *addr, size_t len, size_t max_bytes)
{
	struct run run = { (uintptr_t)addr, (uintptr_t)addr + len };
	sigset_t signals;

	lock(set, &signals);
	if (len && max_bytes != SIZE_MAX)
		cut(set, run);
	len = min_size(len, max_bytes - min_size(max_bytes, set->bytes));
	if (len && !add(set, (struct run){ run.start, run.start + len }))
		len = 0;
	unlock(set, &signals);
	return len;
}

/* Returns the bytes that the set has lost. */
size_t ranges_remove(struct ranges *set, const char *addr, size_t len)
{
	sigset_t signals;
	size_t lost;

	if (!len || !set->bytes)
		return 0;
	lock(set, &signals);
	lost = set->bytes;
	cut(set, (struct run){ (uintptr_t)addr, (uintptr_t)addr + len });
	lost -= set->bytes;
	unlock(set, &signals);
	return lost;
}

/* Raises *@addr to the first part of the set below @end, and returns its length, or 0. */
size_t ranges_next(struct ranges *set, char **addr, const char *end)
{
	size_t len = 0, i;
	sigset_t signals;

	lock(set, &signals);
	i = first_above(set, (uintptr_t)*addr);
	if (*addr < end && i < set->count && set->runs[i].start < (uintptr_t)end) {
		*addr = (char *)max_size((uintptr_t)*addr, set->runs[i].start);
		len = min_size(set->runs[i].end, (uintptr_t)end) - (uintptr_t)*addr;
	}
	unlock(set, &signals);
	return len;
}

/* Returns the sum of @count over the runs of the set, and removes those for which it is 0. */
size_t ranges_prune(struct ranges *set, size_t (*count)(char *addr, size_t len))
{
	size_t len, sum = 0;
	char *addr = NULL;

	ranges_for_each(set, addr, len, RANGES_END) {
		size_t part = count(addr, len);

		if (!part)
			ranges_remove(set, addr, len);
		sum += part;
	}
	return sum;
}

/*
 * For the child. Taking the lock before fork() could deadlock with an allocator's own
 * handlers, so a set that another thread was changing starts afresh.
 */
void ranges_after_fork(struct ranges *set)
{
	if (pthread_mutex_trylock(&set->lock))
		*set = (struct ranges)RANGES_INIT;
	else
		pthread_mutex_unlock(&set->lock);
}
