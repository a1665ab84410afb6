/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RANGES_H
#define MEMID_RANGES_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/**
 * struct ranges - a set of addresses, which any thread may use
 * @lock: guards changes. No other lock of ours is taken under it.
 * @runs: in order, and none touches the next
 * @count: how many
 * @capacity: how many fit
 * @bytes: their total length
 */
struct ranges {
	pthread_mutex_t lock;
	struct run *runs;
	size_t count;
	size_t capacity;
	atomic_size_t bytes;
};

#define RANGES_INIT { .lock = PTHREAD_MUTEX_INITIALIZER }

size_t ranges_add(struct ranges *set, const char *addr, size_t len, size_t max_bytes);
size_t ranges_remove(struct ranges *set, const char *addr, size_t len);
size_t ranges_next(struct ranges *set, char **addr, const char *end);
size_t ranges_prune(struct ranges *set, size_t (*count)(char *addr, size_t len));
void ranges_after_fork(struct ranges *set);

/* Visits each part of @set from @at up to @end, as @at and @len. The body may change the set. */
#define ranges_for_each(set, at, len, end) \
	for (; ((len) = ranges_next(set, &(at), end)); (at) += (len))

/* An @end that is above every address. */
#define RANGES_END ((char *)UINTPTR_MAX)

#endif
