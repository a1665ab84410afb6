/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ids: the online memory of one origin on one node.
 *
 * An id is freed only when the module unloads, so a pointer to one needs no
 * reference. The table changes only under memid_lock; readers need no lock.
 */
#ifndef MEMID_ID_H
#define MEMID_ID_H

#include <linux/mutex.h>
#include <linux/nodemask.h>
#include <linux/range.h>
#include <linux/rwsem.h>
#include <linux/xarray.h>

#include "../../common/evidence.h"

struct device;
struct memid_pool;
struct notifier_block;

enum memid_origin {
	MEMID_ORIGIN_RAM,
	MEMID_ORIGIN_PMEM,
	MEMID_ORIGIN_CXL,
	MEMID_ORIGIN_DECLARED,
	MEMID_ORIGIN_DEVICE,
};

enum memid_perf {
	MEMID_READ_BANDWIDTH,
	MEMID_WRITE_BANDWIDTH,
	MEMID_READ_LATENCY,
	MEMID_WRITE_LATENCY,
	MEMID_NR_PERF,
};

/**
 * struct memid_cursor - where the next scan of an id's memmap starts, and how the last one ended
 * @pfn: the next frame to look at
 * @cache_left: the page cache that remained after a search that found too little
 * @searched: when that was, in jiffies
 * @level: how far the scan has had to lower its demands
 * @lowered: when it last did, in jiffies
 * @cache_seen: the page cache that remained after the last scan
 */
struct memid_cursor {
	unsigned long pfn;
	unsigned long cache_left;
	unsigned long searched;
	unsigned int level;
	unsigned long lowered;
	unsigned long cache_seen;
};

/**
 * struct memid - one id
 * @number: its name, in sysfs and in lists
 * @nid: its node
 * @origin: where its memory comes from
 * @name: tells apart the pools or the declared ranges of one node; otherwise ""
 * @nr_pages: how much of it is online
 * @shares_node: whether other RAM is online on its node
 * @noncoherent: whether a CPU access migrates its pages back to RAM
 * @signs: the MEMID_SIGN_* flags that its addresses have shown, beyond its origin
 * @class: the class that root has written to sysfs, which overrides the rule
 * @declared: the addresses that root has given it, while @declared_class is set
 * @declared_class: the class that came with those
 * @firmware: the performance attributes as the firmware or the provider gives them
 * @perf: the same, until root overwrites them
 * @contig_cursor: for contig.c
 * @reclaim_cursor: for reclaim.c
 * @pool: belongs to pool.c
 * @quota: the most pages of the pool that one user may have
 * @provider: the device whose pool it is, while it has memory
 * @dev: its directory in sysfs, while it has memory
 * @announced: @nr_pages at its last uevent
 */
struct memid {
	u32 number;
	int nid;
	enum memid_origin origin;
	const char *name;
	unsigned long nr_pages;
	bool shares_node;
	bool noncoherent;
	unsigned int signs;
	enum memid_class class;
	struct range declared;
	enum memid_class declared_class;
	unsigned int firmware[MEMID_NR_PERF];
	unsigned int perf[MEMID_NR_PERF];
	struct memid_cursor contig_cursor;
	struct memid_cursor reclaim_cursor;
	struct memid_pool *pool;
	unsigned long quota;
	struct device *provider;
	struct device *dev;
	unsigned long announced;
};

/* The page frames [@start, @end), all of which belong to @id. */
struct memid_span {
	unsigned long start;
	unsigned long end;
	struct memid *id;
};

extern struct xarray memid_table;
extern struct mutex memid_lock;
extern struct rw_semaphore memid_frames_lock;

#define memid_for_each(number, id) xa_for_each(&memid_table, number, id)

#define memid_for_each_span(span) \
	for ((span)->end = 0; memid_next_span(span);)

static inline bool memid_online(const struct memid *id)
{
	return READ_ONCE(id->nr_pages);
}

static inline bool memid_is_device(const struct memid *id)
{
	return id->origin == MEMID_ORIGIN_DEVICE;
}

struct memid *memid_find(u64 number);
struct memid *memid_next_online(u64 first);
struct memid *memid_get_or_create(int nid, enum memid_origin origin, const char *name);
bool memid_next_span(struct memid_span *span);
struct memid *memid_of_pfn(unsigned long pfn, struct memid_span *last);
int memid_assign(unsigned long start, unsigned long end, struct memid *id);
void memid_drop_spans(void);
void memid_destroy_all(void);
void memid_register_change_notifier(struct notifier_block *block);
int memid_notify_change(void);

#endif
