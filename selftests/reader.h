/* SPDX-License-Identifier: GPL-2.0 */
/* A thread that reads some pages of a mapping, for the tests of the mode hot, and the kernel's word on where those are. */
#ifndef SELFTEST_READER_H
#define SELFTEST_READER_H

#include <stdatomic.h>

#include "outside.h"

#define LEN		(32 * MIB)
#define EVERY		16		/* one unit in this many is hot, and three more may be warm */
#define HOT		(LEN / EVERY)
#define LIMIT		(2 * HOT)
#define PATIENCE	120
#define POLICY		"hot:hbm,ddr@2"

/* What the reader does. It is in shared memory, so a subject's parent can change it. */
struct reading {
	char *addr;
	size_t unit;
	atomic_size_t hot;
	bool has_warm;
	bool is_uniform;
};

extern struct reading *reading;

void share_reading(void);
bool start_reading(struct subject *self);
size_t units_on(const struct subject *subject, size_t remainder, int node);
bool hot_pages_are_on_hbm(const struct subject *subject);
void shrink(int node, size_t room);

#endif
