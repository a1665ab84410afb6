/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RUN_H
#define MEMID_RUN_H

#include <memoryids.h>

/* program.c */
void warn_if_not_preloadable(const char *command);

#endif
