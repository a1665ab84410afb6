/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_BINDING_H
#define MEMID_BINDING_H

#include "policy.h"

int memid_binding_init(void);
void memid_binding_exit(void);
int memid_binding_set(unsigned long start, unsigned long end, struct memid_policy *policy);
struct memid_policy *memid_binding_find(unsigned long addr, unsigned long *start,
					unsigned long *end);

#endif
