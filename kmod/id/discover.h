/* SPDX-License-Identifier: GPL-2.0 */
/* How RAM gets its ids. */
#ifndef MEMID_DISCOVER_H
#define MEMID_DISCOVER_H

#include "id.h"

struct resource;

/* origin.c */
struct memid *memid_owner_of(const struct resource *res, int nid, unsigned long pfn,
			     unsigned long *end);
struct device *memid_get_dax_device(const struct memid *id);

/* discover.c */
int memid_discover_range(int nid, unsigned long start, unsigned long end);
int memid_discover_init(void);
void memid_discover_exit(void);

/* declare.c */
int memid_declare(const struct range *range, enum memid_class class);
int memid_undeclare(const struct range *range);

#endif
