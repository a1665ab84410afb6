/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_PROBE_H
#define MEMID_PROBE_H

#include <linux/memoryids.h>
#include <linux/mm_types.h>

void memid_probe_pages(struct vm_area_struct *vma, const struct memid_probe *probe,
		       unsigned int action, u8 *results);

#endif
