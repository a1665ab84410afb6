/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_BLOCK_LOCK_H
#define MEMID_BLOCK_LOCK_H

#include <linux/list_bl.h>
#include <linux/mm_types.h>

/**
 * struct memid_block_lock - a held lock on what one PMD entry maps. It lives on its holder's stack.
 * @link: among the held locks
 * @mm: the address space
 * @index: the block's address over its size
 */
struct memid_block_lock {
	struct hlist_bl_node link;
	struct mm_struct *mm;
	unsigned long index;
};

int memid_lock_block(struct memid_block_lock *lock, struct mm_struct *mm, unsigned long addr);
void memid_unlock_block(struct memid_block_lock *lock);

#endif
