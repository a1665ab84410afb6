/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_PAGEWALK_H
#define MEMID_PAGEWALK_H

#include "scan.h"

pmd_t *memid_find_pmd(struct mm_struct *mm, unsigned long addr);
bool memid_read_entries(struct memid_scan *scan);
unsigned int memid_find_frames(struct mm_struct *mm, unsigned long *addr, unsigned long end,
			       unsigned long first_pfn, unsigned long nr_pages);
bool memid_huge_page_busy(struct mm_struct *mm, unsigned long addr);

#endif
