/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_ENTRY_H
#define MEMID_ENTRY_H

#include "scan.h"

bool memid_explain_holes(struct memid_scan *scan);
bool memid_huge_page_busy(struct mm_struct *mm, unsigned long addr);

#endif
