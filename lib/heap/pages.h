/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAP_PAGES_H
#define MEMID_HEAP_PAGES_H

#include <memoryids.h>

char *pages_reserve(size_t len, size_t align, int map_flags);
int pages_make_writable(char *addr, size_t len);
int pages_bind(char *addr, size_t len, const struct memid_policy *policy);
bool pages_leave_to_first_touch(char *addr, size_t len, const char *text,
				const struct memid_policy *policy);
int pages_populate(char *addr, size_t len, const struct memid_policy *policy);
void pages_discard(char *addr, size_t len);
size_t pages_move(char *from, char *to, size_t len);

#endif
