/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_CONTIG_H
#define MEMID_CONTIG_H

#include "../id/id.h"

unsigned int memid_contig_alloc(struct memid *id, unsigned long zones, struct page **pages,
				unsigned int nr);

#endif
