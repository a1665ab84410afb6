// SPDX-License-Identifier: MIT
/* Where pages are, by node, as far as system calls tell. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../base/error.h"
#include "../base/util.h"
#include "locate.h"
#include "pagemap.h"

/* A page can be migrated again before it has been found. */
#define SETTLE_ATTEMPTS	4

int locator_init(struct locator *locator, const struct target *target)
{
	size_t nr = huge_page_size() / page_size();
	char path[PROC_PATH_SIZE];

	locator->target = target;
	locator->settles = false;
	locator->where = calloc(nr, sizeof(*locator->where));
	locator->pages = calloc(nr, sizeof(*locator->pages));
	locator->entries = calloc(nr, sizeof(*locator->entries));
	locator->in_core = malloc(nr);
	locator->pagemap = open(target_path(target, "pagemap", path), O_RDONLY | O_CLOEXEC);
	if (locator->where && locator->pages && locator->entries && locator->in_core)
		return 0;

	locator_destroy(locator);
	return fail(ENOMEM, "out of memory while looking for pages");
}

void locator_destroy(struct locator *locator)
{
	if (locator->pagemap >= 0)
		close(locator->pagemap);
	free(locator->where);
	free(locator->pages);
	free(locator->entries);
	free(locator->in_core);
}

static void read_entries(struct locator *locator, char *addr, size_t nr)
{
	size_t size = nr * sizeof(*locator->entries);
	off_t offset = (off_t)((uintptr_t)addr / page_size() * sizeof(*locator->entries));
	bool swapped = false;

	/* A process that changed its user may not read its own pagemap. */
	bool blind = pread(locator->pagemap, locator->entries, size, offset) != (ssize_t)size;

	if (blind)
		memset(locator->entries, 0, size);
	for (size_t i = 0; i < nr && locator->settles; i++)
		swapped |= !!(locator->entries[i] & PM_SWAP);
	if ((!blind && !swapped) || mincore(addr, nr * page_size(), locator->in_core))
		return;

	for (size_t i = 0; i < nr; i++)
		if ((locator->in_core[i] & 1) && (blind || (locator->entries[i] & PM_SWAP)))
			locator->entries[i] = PM_PRESENT;
}

static int query(struct locator *locator, size_t first, size_t nr)
{
	if (target_move_pages(locator->target, nr, locator->pages + first, NULL, locator->where + first, 0))
		return fail_system("move_pages(2) cannot tell where %p is", locator->pages[first]);
	return 0;
}

static bool is_hidden(const struct locator *locator, size_t i)
{
	return locator->where[i] < 0 && (locator->entries[i] & PM_PRESENT);
}

/*
 * These pages are mapped, yet move_pages(2) gave them no node. Either they are
 * the zero page, or they are being migrated, or NUMA balancing has marked them,
 * which hides a page from older kernels until it is next read.
 */
static int reveal(struct locator *locator, size_t first, size_t nr)
{
	int attempts = locator->settles ? SETTLE_ATTEMPTS : 1;
	bool read, lost;

	do {
		read = !target_advise(locator->target, locator->pages[first], nr * page_size(), MADV_POPULATE_READ);
		if (query(locator, first, nr))
			return -1;
		lost = false;
		for (size_t i = first; i < first + nr; i++)
			lost |= locator->where[i] == -ENOENT;
	} while (read && lost && --attempts);

	for (size_t i = first; i < first + nr; i++)
		if (locator->where[i] < 0)
			locator->where[i] = read && locator->where[i] == -EFAULT ? PAGE_ZERO :
										   PAGE_UNKNOWN;
	return 0;
}

/* pagemap tells that a block is empty much faster than move_pages(2) does. */
static bool is_empty(struct locator *locator, char *addr, size_t nr)
{
	if (nr < BLOCK_BYTES / page_size() || query(locator, 0, 1) || locator->where[0] >= 0)
		return false;
	read_entries(locator, addr, nr);
	for (size_t i = 0; i < nr; i++) {
		if (locator->entries[i] & (PM_PRESENT | PM_SWAP))
			return false;
		locator->where[i] = PAGE_ABSENT;
	}
	return true;
}

/* Fills @locator->where for @nr pages, which lie within one block. */
int locate(struct locator *locator, char *addr, size_t nr)
{
	size_t i, run;

	for (i = 0; i < nr; i++)
		locator->pages[i] = addr + i * page_size();
	if (is_empty(locator, addr, nr))
		return 0;
	if (query(locator, 0, nr))
		return -1;

	for (i = 0; i < nr && locator->where[i] >= 0; i++)
		continue;
	if (i < nr)
		read_entries(locator, addr, nr);

	for (; i < nr; i += run ?: 1) {
		for (run = 0; i + run < nr && is_hidden(locator, i + run); run++)
			continue;
		if (run && reveal(locator, i, run))
			return -1;
		if (!run && locator->where[i] < 0)
			locator->where[i] = locator->entries[i] & PM_SWAP ? PAGE_SWAPPED :
									    PAGE_ABSENT;
	}
	return 0;
}
