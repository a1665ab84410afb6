// SPDX-License-Identifier: MIT
/* Describes a range as extents: from the module if it can be had, otherwise by node. */
#include <sys/ioctl.h>

#include "../base/error.h"
#include "../base/util.h"
#include "../ids/ids.h"
#include "../os/locate.h"
#include "../os/pagemap.h"
#include "../os/target.h"

#define EXTENTS_PER_IOCTL 64

/**
 * struct query - the state of one call
 * @target: the address space
 * @start: the first byte asked about
 * @end: the byte after the last
 * @extents: the caller's array
 * @max: its length
 * @count: the extents found, of which the last is @last
 * @last: the extent that is still growing
 */
struct query {
	struct target target;
	uintptr_t start;
	uintptr_t end;
	struct memid_extent *extents;
	size_t max;
	size_t count;
	struct memid_extent last;
};

static void add_extent(struct query *query, struct memid_extent extent)
{
	struct memid_extent *last = &query->last;
	uintptr_t end = min_size(extent.addr + extent.len, query->end);

	if (!query->count || last->state != extent.state || last->id != extent.id ||
	    last->node != extent.node) {
		*last = extent;
		last->addr = max_size(extent.addr, query->start);
		query->count++;
	}
	last->len = end - last->addr;
	if (query->count <= query->max)
		query->extents[query->count - 1] = *last;
}

static struct memid_extent describe(const struct memid_list *ids, char *addr, size_t nr, int where)
{
	struct memid_extent extent = {
		.addr = (uintptr_t)addr,
		.len = nr * page_size(),
		.id = -1,
		.node = -1,
	};
	const struct memid_info *info;

	if (where < 0) {
		extent.state = (uint32_t)-where;
		return extent;
	}

	info = list_sole_id_of(ids, where);
	extent.node = where;
	extent.state = info ? MEMID_RESIDENT : MEMID_UNKNOWN;
	if (info)
		extent.id = (int)info->id;
	return extent;
}

/* For @nr pages within one block. */
static int add_pages(struct query *query, const struct memid_list *ids, struct locator *locator,
		     char *addr, size_t nr)
{
	size_t run;

	if (locate(locator, addr, nr))
		return -1;

	for (size_t i = 0; i < nr; i += run) {
		int where = locator->where[i];

		for (run = 1; i + run < nr && locator->where[i + run] == where; run++)
			continue;
		add_extent(query, describe(ids, addr + i * page_size(), run, where));
	}
	return 0;
}

/* The kernel is asked where a hole ends only if one may start. So dense memory pays nothing for that. */
static int add_blocks(struct query *query, const struct memid_list *ids, struct locator *locator,
		      char *addr, size_t len)
{
	size_t hole, used;

	for (char *end = addr + len; addr < end; addr += hole + used) {
		bool may_be_hole = query->count && (query->last.state == MEMID_ABSENT || (uintptr_t)addr % BLOCK_BYTES);

		len = (size_t)(end - addr);
		if (!may_be_hole || !pagemap_find_used(locator->pagemap, addr, len, &hole, &used)) {
			hole = 0;
			used = block_length(addr, len);
		}

		if (hole)
			add_extent(query, describe(ids, addr, hole / page_size(), PAGE_ABSENT));
		if (used && add_pages(query, ids, locator, addr + hole, used / page_size()))
			return -1;
	}
	return 0;
}

static int add_by_syscalls(struct query *query, char *addr, size_t len)
{
	struct memid_list *ids = list_new_unmeasured();
	struct locator locator;
	int err = ids ? locator_init(&locator, &query->target) : -1;

	if (!err) {
		err = add_blocks(query, ids, &locator, addr, len);
		locator_destroy(&locator);
	}
	memid_list_free(ids);
	return err;
}

static int add_by_module(struct query *query, char *addr, size_t len)
{
	struct memid_extent found[EXTENTS_PER_IOCTL] = {};
	struct memoryids_where_args args = {
		.size = sizeof(args),
		.extents = (uintptr_t)found,
		.max_extents = EXTENTS_PER_IOCTL,
	};

	while (len) {
		args.addr = (uintptr_t)addr;
		args.len = len;
		if (ioctl(query->target.device, MEMORYIDS_IOC_WHERE, &args))
			return fail_system("cannot tell where %zu bytes at %p lie", len, addr);

		for (size_t i = 0; i < args.nr_extents; i++) {
			found[i].addr = (uintptr_t)addr;
			add_extent(query, found[i]);
			addr += found[i].len;
			len -= found[i].len;
		}
	}
	return 0;
}

static int add_range(struct query *query, char *addr, size_t len)
{
	int err;

	if (target_open(&query->target))
		return -1;
	err = target_check_mapped(&query->target, addr, len) ?:
	      target_has_device(&query->target) ? add_by_module(query, addr, len) : add_by_syscalls(query, addr, len);
	target_close(&query->target);
	return err;
}

ssize_t memid_where(const void *addr, size_t len, struct memid_extent *extents, size_t max)
{
	struct query query = {
		.start = (uintptr_t)addr,
		.end = (uintptr_t)addr + len,
		.extents = extents,
		.max = max,
	};
	char *first_page = (char *)addr - query.start % page_size();
	uintptr_t end = round_up(query.end, page_size());

	if (max && !extents)
		return fail(EINVAL, "memid_where() needs an array for %zu extents", max);
	if (query.end < query.start || end < query.end)
		return fail(EINVAL, "%zu bytes at %p run past the end of memory", len, addr);
	if (!len)
		return 0;

	return add_range(&query, first_page, end - (uintptr_t)first_page) ?: (ssize_t)query.count;
}
