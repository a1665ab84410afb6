/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RESIDENT_H
#define MEMID_RESIDENT_H

#include <stddef.h>

size_t absent_bytes(char *addr, size_t len);
size_t unwritten_bytes(char *addr, size_t len);

#endif
