// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces pages through migrate_vma, and knows what must never be given to it.
 * That interface was made for device drivers, and leaves to its caller checks
 * that migrate_pages() makes itself. All of this runs under mmap_lock.
 */
#include <linux/hugetlb_inline.h>
#include <linux/memory_hotplug.h>
#include <linux/memoryids.h>
#include <linux/pagemap.h>
#include <linux/userfaultfd_k.h>

#include "block_lock.h"
#include "copy.h"
#include "migrate.h"
#include "pagewalk.h"

/* Why no page of @vma may be replaced, or MEMID_MOVABLE. */
int memid_vma_skip_reason(struct vm_area_struct *vma)
{
	if (is_vm_hugetlb_page(vma))
		return PMBIND_LEFT_HUGETLB;
	if ((vma->vm_flags & VM_SPECIAL) || vma_is_dax(vma))
		return PMBIND_LEFT_SPECIAL;
	/* Page cache comes out of migrate_vma in a bad state. */
	if (!vma_is_anonymous(vma))
		return PMBIND_LEFT_FILE;
	/* Setup alone, racing with ksmd, makes the next write hit a BUG. */
	if (vma->vm_flags & VM_MERGEABLE)
		return PMBIND_LEFT_KSM;
	return MEMID_MOVABLE;
}

/* migrate_vma would fill a guard area, and lose userfaultfd's write protection. */
bool memid_vma_populatable(struct vm_area_struct *vma)
{
	return (vma->vm_flags & VM_WRITE) && !userfaultfd_armed(vma);
}

static int memid_folio_skip_reason(struct folio *folio, struct page *page, bool huge,
				   unsigned int how)
{
	if (page_folio(page) != folio || !folio_test_anon(folio) || PageHWPoison(page))
		return PMBIND_LEFT_BUSY;
	/* One can come back from swap after its range has stopped being mergeable. */
	if (folio_test_ksm(folio))
		return PMBIND_LEFT_KSM;
	/* This cannot wait until after setup, which unmaps a page from everyone. */
	if (!(how & MEMID_MOVE_SHARED) && memid_mapped_shared(folio, page))
		return PMBIND_LEFT_SHARED;
	if (folio_test_large(folio) && !huge)
		return PMBIND_LEFT_HUGE;

	if (folio_test_writeback(folio) &&
	    ((how & MEMID_MOVE_NOWAIT) || folio_wait_writeback_killable(folio)))
		return PMBIND_LEFT_BUSY;

	/* Another process has mlocked it. The target's own VM_LOCKED ranges never get here. */
	if ((how & MEMID_MOVE_TO_DEVICE) && folio_test_mlocked(folio))
		return PMBIND_LEFT_LOCKED;
	if ((how & MEMID_MOVE_TO_DEVICE) && memid_page_is_tagged(page))
		return PMBIND_LEFT_TAGGED;
	/* Some kernels take it out of the swap cache, and the others fail it. No header tells. */
	if ((how & MEMID_MOVE_TO_DEVICE) && (how & MEMID_MOVE_FAILED) &&
	    folio_test_swapcache(folio))
		return PMBIND_LEFT_SWAP_CACHE;
	return MEMID_MOVABLE;
}

static int memid_migrate_check_page(struct page *page, bool huge, unsigned int how)
{
	struct folio *folio = page_folio(page);
	int reason;

	if (!folio_try_get(folio))
		return PMBIND_LEFT_BUSY;
	reason = memid_folio_skip_reason(folio, page, huge, how);
	folio_put(folio);
	return reason;
}

/* Why the @i-th page of @scan, a resident one, cannot move now, or MEMID_MOVABLE. */
int memid_page_skip_reason(const struct memid_scan *scan, unsigned int i, unsigned int how)
{
	unsigned long pfn = memid_scan_pfn(scan, i);
	struct page *page = pfn_to_online_page(pfn);
	struct dev_pagemap *pagemap;
	int reason = PMBIND_LEFT_SPECIAL;

	if (page)
		return memid_migrate_check_page(page, scan->huge, how);
	if (pfn == MEMID_PFN_CHANGING)
		return PMBIND_LEFT_BUSY;

	/* The reference keeps a device's memmap from going away. */
	pagemap = pfn == MEMID_PFN_UNKNOWN ? NULL : get_dev_pagemap(pfn);
	if (pagemap && pagemap->owner == MEMID_PAGEMAP_OWNER)
		reason = memid_migrate_check_page(pfn_to_page(pfn), false, how);
	put_dev_pagemap(pagemap);
	return reason;
}

/* A cheap guess, without a reference, at whether the @i-th page is part of a large one. */
bool memid_page_is_large(const struct memid_scan *scan, unsigned int i)
{
	struct page *page = pfn_to_online_page(memid_scan_pfn(scan, i));

	return page && PageCompound(page);
}

/* Locks @new and returns its entry for migrate_vma's dst, which takes over the reference. */
static unsigned long memid_migrate_dst_entry(struct page *new)
{
	lock_page(new);
	return migrate_pfn(page_to_pfn(new));
}

/* Only after setup is the page locked and unmapped, so only these checks are final. */
static bool memid_migrate_src_ok(struct page *old)
{
	/* One that is being written to swap would hit a BUG in migrate_vma_pages(). */
	if (!PageAnon(old) || PageWriteback(old) || PageHWPoison(old))
		return false;

	/* Setup overlooks one reference to a device's page, and its holder may be writing. */
	if (is_device_coherent_page(old) && page_count(old) != 1)
		return false;
	/* The copy must see what the last holder wrote before its put_page(). */
	smp_rmb();
	return true;
}

/*
 * Sets *@dst to the entry that has @new replace the page in the entry @src. That is 0 for a
 * hole and for a page that must stay, and then @new is still the caller's. Returns the error
 * of the copy, if there was one.
 */
int memid_migrate_to(struct page *new, unsigned long src, unsigned long *dst)
{
	struct page *old = src & MIGRATE_PFN_MIGRATE ? migrate_pfn_to_page(src) : NULL;
	int err;

	*dst = 0;
	if (!old || !memid_migrate_src_ok(old))
		return 0;
	/* No pool stores tags. Another process that maps the page may have just given it some. */
	if (is_zone_device_page(new) && memid_page_is_tagged(old))
		return 0;
	err = memid_copy_page(new, old);
	if (!err)
		*dst = memid_migrate_dst_entry(new);
	return err;
}

/*
 * migrate_vma_setup() leaks a huge page that it finds locked, as it is while another setup
 * splits it. So our own calls on one block take turns.
 */
static int memid_migrate_setup(struct migrate_vma *migrate)
{
	struct memid_block_lock lock;
	int err = memid_lock_block(&lock, migrate->vma->vm_mm, migrate->start);

	if (err)
		return err;

	/*
	 * Setup also spins, without rescheduling, on a huge page that is being migrated. Check
	 * for that and for a locked huge page as late as possible, and reschedule first so
	 * that preemption in between is unlikely.
	 */
	cond_resched();
	if (memid_huge_page_busy(migrate->vma->vm_mm, migrate->start))
		err = -EBUSY;
	else
		err = migrate_vma_setup(migrate);
	memid_unlock_block(&lock);
	return err;
}

/*
 * Replaces the @nr pages at @start with @run->pages; holes too if @populate.
 * @vma has no skip reason. Any page may fail, so ask memid_migrated() afterwards.
 */
void memid_migrate(struct memid_run *run, struct vm_area_struct *vma, unsigned long start,
		   unsigned int nr, bool populate)
{
	struct migrate_vma migrate = {
		.vma = vma,
		.start = start,
		.end = start + nr * PAGE_SIZE,
		.src = run->src,
		.dst = run->dst,
		.pgmap_owner = MEMID_PAGEMAP_OWNER,
		.flags = MIGRATE_VMA_SELECT_DEVICE_COHERENT | MIGRATE_VMA_SELECT_DEVICE_PRIVATE |
			 (run->devices_only ? 0 : MIGRATE_VMA_SELECT_SYSTEM),
	};
	bool ready = !memid_migrate_setup(&migrate);
	unsigned int i;

	bitmap_zero(run->poisoned, MEMID_BATCH_PAGES);
	for (i = 0; i < nr; i++) {
		struct page *new = run->pages[i];

		if (!ready)
			run->src[i] = 0;
		if (populate && run->src[i] == MIGRATE_PFN_MIGRATE)
			run->dst[i] = memid_clear_page(new, start + i * PAGE_SIZE) ? 0 :
				      memid_migrate_dst_entry(new);
		else if (memid_migrate_to(new, run->src[i], &run->dst[i]) == -EHWPOISON)
			__set_bit(i, run->poisoned);
		if (run->dst[i])
			run->pages[i] = NULL;
	}

	if (ready) {
		migrate_vma_pages(&migrate);
		migrate_vma_finalize(&migrate);
	}
}

/* Replaces the huge page at @start with @new, which it consumes. Returns whether it could. */
bool memid_migrate_huge(struct memid_run *run, struct vm_area_struct *vma, unsigned long start,
			struct folio *new)
{
	const unsigned long whole = MIGRATE_PFN_VALID | MIGRATE_PFN_MIGRATE | MEMID_PFN_COMPOUND;
	struct migrate_vma migrate = {
		.vma = vma,
		.start = start,
		.end = start + MEMID_BATCH_SIZE,
		.src = run->src,
		.dst = run->dst,
		.flags = MIGRATE_VMA_SELECT_SYSTEM | MEMID_SELECT_COMPOUND,
	};
	struct page *old;

	if (memid_migrate_setup(&migrate)) {
		folio_put(new);
		return false;
	}

	/* If it has been split or freed since the scan, nothing gets a destination. */
	old = (run->src[0] & whole) == whole ? migrate_pfn_to_page(run->src[0]) : NULL;
	memset(run->dst, 0, MEMID_BATCH_PAGES * sizeof(*run->dst));
	if (old && compound_nr(old) == folio_nr_pages(new) && memid_migrate_src_ok(old) &&
	    !memid_copy_huge_page(new, page_folio(old)))
		run->dst[0] = memid_migrate_dst_entry(&new->page) | MEMID_PFN_COMPOUND;
	else
		folio_put(new);

	migrate_vma_pages(&migrate);
	migrate_vma_finalize(&migrate);
	return memid_migrated(run, 0);
}
