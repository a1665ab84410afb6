/* SPDX-License-Identifier: MIT */
#ifndef MEMID_STEER_H
#define MEMID_STEER_H

#include "route.h"

int steer_range(char *addr, size_t len, const struct route *routes, size_t nr_routes);
void steer_forget(char *addr, size_t len);
bool steer_suspend(char *addr, size_t len);
void steer_resume(void);

#endif
