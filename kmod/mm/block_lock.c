// SPDX-License-Identifier: GPL-2.0
/*
 * A sleeping lock for each block of each address space. It is taken under mmap_lock,
 * so a task must never wait for one that works on another address space.
 */
#include <linux/hash.h>
#include <linux/mm.h>
#include <linux/wait_bit.h>

#include "block_lock.h"

#define BUCKET_BITS 8

static struct hlist_bl_head buckets[1 << BUCKET_BITS];

static struct hlist_bl_head *memid_bucket_of(const struct memid_block_lock *lock)
{
	return &buckets[hash_long((unsigned long)lock->mm + lock->index, BUCKET_BITS)];
}

static bool memid_trylock_block(struct memid_block_lock *lock)
{
	struct hlist_bl_head *bucket = memid_bucket_of(lock);
	struct memid_block_lock *held;
	struct hlist_bl_node *node;

	hlist_bl_lock(bucket);
	hlist_bl_for_each_entry(held, node, bucket, link)
		if (held->mm == lock->mm && held->index == lock->index)
			break;
	if (!node)
		hlist_bl_add_head(&lock->link, bucket);
	hlist_bl_unlock(bucket);
	return !node;
}

/* Returns 0, or -EINTR after a fatal signal. */
int memid_lock_block(struct memid_block_lock *lock, struct mm_struct *mm, unsigned long addr)
{
	*lock = (struct memid_block_lock){ .mm = mm, .index = addr >> PMD_SHIFT };
	if (wait_var_event_killable(memid_bucket_of(lock), memid_trylock_block(lock)))
		return -EINTR;
	return 0;
}

void memid_unlock_block(struct memid_block_lock *lock)
{
	struct hlist_bl_head *bucket = memid_bucket_of(lock);

	hlist_bl_lock(bucket);
	hlist_bl_del(&lock->link);
	hlist_bl_unlock(bucket);

	/* Pairs with prepare_to_wait_event(), as wake_up_var() looks for waiters unlocked. */
	smp_mb();
	wake_up_var(bucket);
}
