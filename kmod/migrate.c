// SPDX-License-Identifier: GPL-2.0
/*
 * Replaces pages through migrate_vma, and knows what must never be given to it.
 * That interface was made for device drivers, and leaves to its caller checks
 * that migrate_pages() makes itself. All of this runs under mmap_lock.
 */
#include <linux/hash.h>
#include <linux/highmem.h>
#include <linux/hugetlb_inline.h>
#include <linux/memory_hotplug.h>
#include <linux/memoryids.h>
#include <linux/pagemap.h>
#include <linux/userfaultfd_k.h>

#include "entry.h"
#include "migrate.h"

#define SETUP_LOCK_BITS 8

/*
 * migrate_vma_setup() leaks a huge page that it finds locked, as it is while
 * another setup splits it. These locks, hashed by mm, keep two setups apart.
 */
static struct mutex setup_locks[1 << SETUP_LOCK_BITS];

void memid_migrate_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(setup_locks); i++)
		mutex_init(&setup_locks[i]);
}

/* Why no page of @vma may be replaced, or MEMID_MOVABLE. */
int memid_vma_obstacle(struct vm_area_struct *vma)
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

static int folio_obstacle(struct folio *folio, struct page *page, bool huge, bool move_shared)
{
	if (page_folio(page) != folio || !folio_test_anon(folio) || PageHWPoison(page))
		return PMBIND_LEFT_BUSY;
	/* One can come back from swap after its range has stopped being mergeable. */
	if (folio_test_ksm(folio))
		return PMBIND_LEFT_KSM;
	/* This cannot wait until after setup, which unmaps a page from everyone. */
	if (!move_shared && memid_mapped_shared(folio, page))
		return PMBIND_LEFT_SHARED;
	if (folio_test_large(folio) && !huge)
		return PMBIND_LEFT_HUGE;

	if (folio_test_writeback(folio) && folio_wait_writeback_killable(folio))
		return PMBIND_LEFT_BUSY;
	return MEMID_MOVABLE;
}

/* Why the @i-th page of @scan, a resident one, cannot move now, or MEMID_MOVABLE. */
int memid_page_obstacle(const struct memid_scan *scan, unsigned int i, bool move_shared)
{
	struct page *page = pfn_to_online_page(scan->pfns[i]);
	struct folio *folio;
	int obstacle;

	if (scan->pfns[i] == MEMID_PFN_CHANGING)
		return PMBIND_LEFT_BUSY;
	if (!page)
		return PMBIND_LEFT_SPECIAL;

	folio = page_folio(page);
	if (!folio_try_get(folio))
		return PMBIND_LEFT_BUSY;
	obstacle = folio_obstacle(folio, page, scan->huge, move_shared);
	folio_put(folio);
	return obstacle;
}

/* Gives @new the contents that @src stands for. Returns false if it must stay. */
static bool fill_page(struct page *new, unsigned long src, unsigned long addr, bool populate)
{
	struct page *old = migrate_pfn_to_page(src);

	if (!(src & MIGRATE_PFN_MIGRATE))
		return false;

	if (!old) {
		if (populate)
			clear_user_highpage(new, addr);
		return populate;
	}

	/*
	 * Only now is the page locked, so only these checks are final. One that
	 * is being written to swap would hit a BUG in migrate_vma_pages().
	 */
	if (!PageAnon(old) || PageWriteback(old) || PageHWPoison(old))
		return false;
	copy_highpage(new, old);
	return true;
}

static int setup(struct migrate_vma *migrate)
{
	struct mutex *lock = &setup_locks[hash_ptr(migrate->vma->vm_mm, SETUP_LOCK_BITS)];
	int err = mutex_lock_killable(lock);

	if (err)
		return err;

	/*
	 * Setup also spins, without yielding, on a huge page that is being
	 * migrated. Look for both at the last moment, and on a fresh time slice.
	 */
	cond_resched();
	if (memid_huge_page_busy(migrate->vma->vm_mm, migrate->start))
		err = -EBUSY;
	else
		err = migrate_vma_setup(migrate);
	mutex_unlock(lock);
	return err;
}

/*
 * Replaces the @nr pages at @start with @run->pages; holes too if @populate.
 * @vma has no obstacle. Any page may fail, so ask memid_migrated() afterwards.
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
		.flags = MIGRATE_VMA_SELECT_SYSTEM,
	};
	bool ready = !setup(&migrate);
	unsigned int i;

	for (i = 0; i < nr; i++) {
		struct page *new = run->pages[i];

		if (!ready)
			run->src[i] = 0;
		if (fill_page(new, run->src[i], start + i * PAGE_SIZE, populate)) {
			lock_page(new);
			run->dst[i] = migrate_pfn(page_to_pfn(new));
		} else {
			run->dst[i] = 0;
			put_page(new);
		}
	}

	if (ready) {
		migrate_vma_pages(&migrate);
		migrate_vma_finalize(&migrate);
	}
}
