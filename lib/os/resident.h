/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RESIDENT_H
#define MEMID_RESIDENT_H

#include "target.h"

size_t absent_bytes(char *addr, size_t len);
size_t unwritten_bytes(const struct target *target, char *addr, size_t len);

#endif
