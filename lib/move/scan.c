// SPDX-License-Identifier: MIT
/*
 * Finds where the pages of another process lie: by the module's query, or else by
 * move_pages(2). Each step holds the process's mmap_lock only briefly, which numa_maps and
 * smaps would not.
 */
#include <sys/uio.h>

#include "../os/pagemap.h"
#include "array.h"
#include "scan.h"

/* After a hole this long, it pays to ask smaps whether the mapping has any more pages. */
#define LONG_HOLE ((size_t)1 << 30)

/* The caller destroys it, also after a failure. */
int scan_init(struct scan *scan, const struct machine *machine, bool reveals)
{
	size_t nr = huge_page_size() / page_size();

	*scan = (struct scan){
		.machine = machine,
		.reveals = reveals,
		.places = calloc(nr, sizeof(*scan->places)),
		.entries = calloc(nr, sizeof(*scan->entries)),
		.pages = calloc(nr, sizeof(*scan->pages)),
		.extents = calloc(nr, sizeof(*scan->extents)),
	};
	return scan->places && scan->entries && scan->pages && scan->extents ? 0 : fail_out_of_memory();
}

void scan_destroy(struct scan *scan)
{
	free(scan->places);
	free(scan->entries);
	free(scan->pages);
	free(scan->extents);
}

void scan_begin(struct scan *scan, const struct process *process, const struct mapping *mapping)
{
	scan->process = process;
	scan->mapping = mapping;
	scan->addr = mapping->addr;
	scan->nr = 0;
	scan->run = (struct memid_extent){};
	scan->found = 0;
	scan->hole = 0;
	scan->rss = SIZE_MAX;
}

/* How many of the next @len bytes are known to have no resident page. */
static size_t measure_hole(struct scan *scan, size_t len)
{
	uintptr_t start = (uintptr_t)scan->addr;
	uint64_t next = start;

	if (pagemap_skip_hole(scan->process->pagemap, &next, start + len))
		return next - start;
	if (target_has_device(&scan->process->target)) {
		if (process_where(scan->process, scan->addr, len, scan->extents, 1, 0) != 1)
			return 0;
		return scan->extents->state == MEMID_RESIDENT || scan->extents->state == MEMID_UNKNOWN ? 0 : scan->extents->len;
	}

	if (scan->hole >= LONG_HOLE && scan->rss == SIZE_MAX && !scan->mapping->hugetlb_size)
		scan->rss = mapping_rss(&scan->process->target, scan->mapping->addr);
	return scan->found >= scan->rss ? len : 0;
}

/* The zero page is present too, but is never exclusive or a file's. */
static int unplaced(const struct scan *scan, size_t i)
{
	uint64_t entry = scan->entries[i];

	return (entry & PM_PRESENT) && (entry & (PM_EXCLUSIVE | (scan->mapping->file ? PM_FILE : 0))) ? PLACE_HIDDEN :
												      PLACE_ABSENT;
}

/* A query for runs also tells the kind of the pages, but their id only if they are anonymous and all on one. */
static int ask_module(struct scan *scan)
{
	size_t len = scan->nr * page_size(), rest = (size_t)(scan->mapping->addr + scan->mapping->len - scan->addr);
	bool is_dense = !scan->mapping->file && (scan->entries[0] & scan->entries[scan->nr - 1] & PM_PRESENT);
	struct memid_extent *run = &scan->run;

	if (is_dense && run->addr + run->len <= (uintptr_t)scan->addr &&
	    process_where(scan->process, scan->addr, rest, run, 1, MEMORYIDS_WHERE_F_RUNS) != 1)
		run->len = 0;
	if (!is_dense || run->state != MEMID_RESIDENT || run->addr + run->len < (uintptr_t)scan->addr + len)
		return process_where(scan->process, scan->addr, len, scan->extents, scan->nr, 0);

	scan->kind = run->kind & MEMID_KIND_MASK;
	*scan->extents = *run;
	scan->extents->len = len;
	return 1;
}

static int locate_by_module(struct scan *scan)
{
	int count = ask_module(scan);
	size_t i = 0;

	for (const struct memid_extent *extent = scan->extents; count > 0 && i < scan->nr; extent++, count--) {
		int place = extent->state == MEMID_RESIDENT ? place_of_id(scan->machine, (unsigned int)extent->id) : -1;

		for (size_t end = i + extent->len / page_size(); i < end; i++)
			scan->places[i] = place >= 0 ? place : unplaced(scan, i);
	}
	return count < 0 ? -1 : 0;
}

static int locate_by_syscall(struct scan *scan)
{
	int node = -1, place = PLACE_ABSENT;

	for (size_t i = 0; i < scan->nr; i++)
		scan->pages[i] = scan->addr + i * scan->unit;
	if (target_move_pages(&scan->process->target, scan->nr, scan->pages, NULL, scan->places, 0))
		return -1;

	for (size_t i = 0; i < scan->nr; i++) {
		if (scan->places[i] >= 0 && scan->places[i] != node) {
			node = scan->places[i];
			place = place_of_node(scan->machine, node);
		}
		scan->places[i] = scan->places[i] < 0 ? unplaced(scan, i) : place;
	}
	return 0;
}

/* Older kernels hide a page that NUMA balancing has marked from move_pages(2), until it is next read. */
static bool reveal(const struct scan *scan)
{
	bool revealed = false;
	char byte;

	for (size_t i = 0; i < scan->nr; i++) {
		struct iovec local = { &byte, 1 }, remote = { scan->pages[i], 1 };

		if (scan->places[i] != PLACE_HIDDEN)
			continue;
		if (process_vm_readv(scan->process->target.pid, &local, 1, &remote, 1, 0) < 0)
			break;
		revealed = true;
	}
	return revealed;
}

/* Without a pagemap, entries that say the least leave it all to the module. */
static int read_entries(struct scan *scan, size_t nr)
{
	size_t size = nr * sizeof(*scan->entries);

	if (scan->process->pagemap < 0) {
		for (size_t i = 0; i < nr; i++)
			scan->entries[i] = PM_SWAP;
		return 0;
	}
	errno = ESRCH;
	return pread(scan->process->pagemap, scan->entries, size,
		     (off_t)((uintptr_t)scan->addr / page_size() * sizeof(*scan->entries))) == (ssize_t)size ? 0 : -1;
}

/*
 * A huge page that no other process maps is one unit, which saves a look at each of its base pages.
 * Another may map only later ones. If that is no member, the move finds out soon enough.
 */
static bool locate_huge_page(struct scan *scan)
{
	const struct memid_extent *run = &scan->run;
	size_t nr = scan->is_alone ? 1 : scan->nr;

	if (run->state != MEMID_RESIDENT || (run->kind & MEMID_KIND_MASK) != MEMID_KIND_HUGE ||
	    run->addr + run->len < (uintptr_t)scan->addr + huge_page_size() || read_entries(scan, nr))
		return false;
	for (size_t i = 0; i < nr; i++)
		if ((scan->entries[i] & (PM_PRESENT | PM_EXCLUSIVE)) != (PM_PRESENT | PM_EXCLUSIVE))
			return false;

	scan->nr = 1;
	scan->unit = huge_page_size();
	scan->kind = MEMID_KIND_HUGE;
	*scan->places = place_of_id(scan->machine, (unsigned int)run->id);
	return true;
}

/* Returns how many pages of the block are resident, or -1. */
static ssize_t locate_block(struct scan *scan)
{
	uint64_t any = 0;
	ssize_t count = 0;

	if (locate_huge_page(scan))
		return 1;
	scan->kind = UNKNOWN_KIND;
	if (read_entries(scan, scan->nr))
		return -1;
	for (size_t i = 0; i < scan->nr; i++)
		any |= scan->entries[i];

	/* A page on a device that CPUs cannot reach looks swapped out. */
	if (!(any & (PM_PRESENT | PM_SWAP)))
		return 0;
	if (target_has_device(&scan->process->target) ? locate_by_module(scan) :
	    locate_by_syscall(scan) || (scan->reveals && reveal(scan) && locate_by_syscall(scan)))
		return errno == EFAULT ? 0 : -1;

	for (size_t i = 0; i < scan->nr; i++)
		count += scan->places[i] != PLACE_ABSENT;
	return count;
}

/* Goes on to the mapping's next block with a resident page. Returns 1, 0 at the end, or -1 with only errno set. */
int scan_next(struct scan *scan)
{
	const char *end = scan->mapping->addr + scan->mapping->len;
	ssize_t resident = 0;

	while (!resident) {
		scan->addr += scan->nr * scan->unit;
		scan->unit = scan->mapping->hugetlb_size ?: page_size();
		if (scan->hole && scan->addr < end)
			scan->addr += measure_hole(scan, (size_t)(end - scan->addr)) / scan->unit * scan->unit;
		if (scan->addr >= end)
			return 0;

		scan->nr = scan->mapping->hugetlb_size ? 1 : huge_length(scan->addr, (size_t)(end - scan->addr)) / scan->unit;
		resident = locate_block(scan);
		scan->hole = resident ? 0 : scan->hole + scan->nr * scan->unit;
	}
	if (resident < 0)
		return -1;
	scan->found += (size_t)resident * scan->unit;
	return 1;
}

/* Whether the pages may be one huge page that is larger than BLOCK_BYTES, and would all go along with any that moves. */
bool scan_may_be_huge_page(const struct scan *scan)
{
	if (huge_page_size() == BLOCK_BYTES || scan->kind == MEMID_KIND_BASE || scan->nr * scan->unit != huge_page_size())
		return false;
	for (size_t i = 0; i < scan->nr; i++)
		if (scan->places[i] != *scan->places)
			return false;
	return scan->kind == MEMID_KIND_HUGE || !pagemap_is_base_page(scan->process->pagemap, scan->addr);
}

/* Tells the @order of the block's largest folio, and whether it is mapped as a huge page. */
void scan_folios(struct scan *scan, uint8_t *order, bool *is_huge)
{
	struct memid_probe probe = { (uintptr_t)scan->addr, (uint32_t)scan->nr, 1 };
	uint8_t *results = (uint8_t *)scan->pages;
	struct memoryids_sample_args args = {
		.flags = MEMORYIDS_SAMPLE_F_READ | MEMORYIDS_SAMPLE_F_ORDERS,
		.probes = (uintptr_t)&probe,
		.results = (uintptr_t)results,
		.nr_probes = 1,
	};

	*order = 0;
	*is_huge = scan->kind == MEMID_KIND_HUGE;
	if (*is_huge || scan->kind == MEMID_KIND_BASE || process_sample(scan->process, &args))
		return;

	*is_huge = (results[0] & MEMID_SAMPLE_HUGE) && scan->nr * page_size() == huge_page_size();
	if (*is_huge)
		scan->kind = MEMID_KIND_HUGE;
	for (size_t i = 0; i < scan->nr; i++)
		*order = (uint8_t)max_size(*order, results[i] & MEMID_SAMPLE_ORDER_MASK);
	if (results[0] & MEMID_SAMPLE_HUGE)
		*order = MEMID_SAMPLE_ORDER_MASK;
}
