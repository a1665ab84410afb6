/* SPDX-License-Identifier: GPL-2.0 */
/* Shorthand for the tests of the scoped rings. A helper that cannot do its job fails the test. */
#ifndef SELFTEST_RINGS_H
#define SELFTEST_RINGS_H

#include <memoryids/rings.h>

#include "../kernel.h"

#define ACCESS(how, at, bytes, ...) \
	((struct memid_access){ .addr = (at), .len = (bytes), .mode = (how), \
				.dims = { __VA_ARGS__ } })
#define READS(...)	ACCESS(MEMID_READ, __VA_ARGS__)
#define WRITES(...)	ACCESS(MEMID_WRITE, __VA_ARGS__)
#define UPDATES(...)	ACCESS(MEMID_READ | MEMID_WRITE, __VA_ARGS__)

#define LIST(type, ...) (type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }) / sizeof(type)
#define SUBMIT(rings, ...) submit(rings, LIST(struct memid_access, __VA_ARGS__))
#define WAITED_FOR(...) waited_for(LIST(int64_t, __VA_ARGS__))

/* The errno of a call that returns NULL on failure, or 0 if it succeeds. */
#define ERRNO_OF_NULL(call) ((call) ? 0 : errno)

#define MAX_WAITS 200000

/* What note_wait() has been told since submit() last began. */
extern int64_t waits[MAX_WAITS];
extern size_t nr_waits;

void note_wait(int64_t task, void *context);
bool waited_for(const int64_t *tasks, size_t count);

struct memid_rings *new_rings(size_t count, size_t size);
void begin(struct memid_rings *rings);
void end(struct memid_rings *rings);
char *alloc(struct memid_rings *rings, size_t size);
int64_t submit(struct memid_rings *rings, const struct memid_access *accesses, size_t count);
void complete(struct memid_rings *rings, int64_t task);
struct memid_ring_stats stats_of(struct memid_rings *rings, size_t ring);

/* Numbers below @limit, which follow from @seed. */
extern uint64_t seed;
size_t pick(size_t limit);

#endif
