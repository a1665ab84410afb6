/* SPDX-License-Identifier: MIT */
#ifndef MEMID_PLAN_MARKDOWN_H
#define MEMID_PLAN_MARKDOWN_H

#include "table.h"

int markdown_unwrap(struct table *table);

#endif
