/* SPDX-License-Identifier: MIT */
#ifndef MEMID_PLAN_SAVE_H
#define MEMID_PLAN_SAVE_H

#include "sheet.h"

bool is_same_file(const char *one, const char *other);
bool is_stdout(const char *path);
int save_check(const char *path);
int save(const char *path, void (*print)(const struct sheet *sheet, FILE *file),
	 const struct sheet *sheet);

#endif
