/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Ids: the online memory of one origin on one node.
 *
 * An id is freed only when the module unloads, so a pointer to one needs no
 * reference. Only discovery changes the table, under its own lock; readers take
 * none.
 */
#ifndef MEMID_ID_H
#define MEMID_ID_H

#include <linux/nodemask.h>
#include <linux/xarray.h>

struct device;

enum memid_origin {
	MEMID_ORIGIN_RAM,
	MEMID_ORIGIN_PMEM,
};

enum memid_class {
	MEMID_CLASS_AUTO,	/* not a class: nothing overrides the rule */
	MEMID_CLASS_DDR,
	MEMID_CLASS_HBM,
	MEMID_CLASS_PMEM,
	MEMID_CLASS_CXL,
	MEMID_CLASS_DEVICE,
};

enum memid_figure {
	MEMID_READ_BANDWIDTH,
	MEMID_WRITE_BANDWIDTH,
	MEMID_READ_LATENCY,
	MEMID_WRITE_LATENCY,
	MEMID_NR_FIGURES,
};

/**
 * struct memid - one id
 * @number: its name, in sysfs and in lists
 * @nid: its node
 * @origin: where its memory comes from
 * @nr_pages: how much of it is online
 * @class: what root has said it is
 * @firmware: the figures as the firmware gives them, which decide the class
 * @figures: the same, until root overwrites them
 * @dev: its directory in sysfs, while it has memory
 */
struct memid {
	u32 number;
	int nid;
	enum memid_origin origin;
	unsigned long nr_pages;
	enum memid_class class;
	unsigned int firmware[MEMID_NR_FIGURES];
	unsigned int figures[MEMID_NR_FIGURES];
	struct device *dev;
};

/* The page frames [@start, @end), all of which belong to @id. */
struct memid_span {
	unsigned long start;
	unsigned long end;
	struct memid *id;
};

/* id.c */
extern struct xarray memid_table;

#define memid_for_each(number, id) xa_for_each(&memid_table, number, id)

#define memid_for_each_span(span) \
	for ((span)->end = 0; memid_next_span(span);)

static inline bool memid_online(const struct memid *id)
{
	return READ_ONCE(id->nr_pages);
}

struct memid *memid_find(u64 number);
struct memid *memid_get_or_create(int nid, enum memid_origin origin);
bool memid_shares_node(const struct memid *id);
bool memid_next_span(struct memid_span *span);
struct memid *memid_of_pfn(unsigned long pfn, struct memid_span *last);
int memid_assign(unsigned long start, unsigned long end, struct memid *id);
void memid_destroy_all(void);

/* class.c */
const char *memid_class_name(const struct memid *id);
const char *memid_class_reason(const struct memid *id);
int memid_class_override(struct memid *id, const char *name);

/* discover.c */
int memid_discover_init(void);
void memid_discover_exit(void);

/* sysfs.c */
int memid_sysfs_init(void);
void memid_sysfs_exit(void);
int memid_sysfs_add(struct memid *id, struct device *owner);
void memid_sysfs_remove(struct memid *id);

#endif
