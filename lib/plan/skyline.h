/* SPDX-License-Identifier: MIT */
#ifndef MEMID_PLAN_SKYLINE_H
#define MEMID_PLAN_SKYLINE_H

#include "problem.h"

struct skyline;

struct skyline *skyline_new(const struct problem *problem, struct keyed *order,
			    struct scratch *scratch, struct work_budget *budget);
void skyline_pack(struct skyline *sky, const struct keyed *order, struct layout *layout);

#endif
