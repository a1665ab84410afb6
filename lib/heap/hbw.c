// SPDX-License-Identifier: MIT
/* The hbw_* calls, on one heap. */
#include <errno.h>
#include <memoryids/hbwmalloc.h>
#include <memoryids/heap.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "../base/util.h"
#include "blocks.h"

#define VERIFY_PAGES 512

static const char *const policy_texts[] = {
	[HBW_POLICY_BIND]	= "bind:hbm",
	[HBW_POLICY_PREFERRED]	= "hbm",
	[HBW_POLICY_INTERLEAVE]	= "interleave:hbm@all",
	[HBW_POLICY_BIND_ALL]	= "bind:hbm@all",
};

/* 0 until hbw_set_policy() or the first allocation settles it. */
static atomic_int chosen;
static struct memid_heap *_Atomic chosen_heap;

static bool choose(hbw_policy_t mode)
{
	return atomic_compare_exchange_strong(&chosen, &(int){ 0 }, (int)mode);
}

static struct memid_heap *find_heap(void)
{
	choose(HBW_POLICY_PREFERRED);
	chosen_heap = memid_heap_get(policy_texts[chosen], 0);
	if (!chosen_heap)
		errno = ENOMEM;
	return chosen_heap;
}

/* NULL, with ENOMEM, if the policy needs HBM and there is none. */
static struct memid_heap *hbw_heap(void)
{
	return chosen_heap ?: find_heap();
}

hbw_policy_t hbw_get_policy(void)
{
	return chosen ?: HBW_POLICY_PREFERRED;
}

int hbw_set_policy(hbw_policy_t mode)
{
	if ((size_t)mode >= ARRAY_SIZE(policy_texts) || !policy_texts[mode])
		return EINVAL;
	return choose(mode) ? 0 : EPERM;
}

int hbw_check_available(void)
{
	struct memid_policy policy;

	/* The range is empty, so this only asks whether the process may bind there. */
	if (memid_policy_parse(&policy, "bind:hbm@all") ||
	    memid_bind(NULL, 0, &policy, PMBIND_F_POPULATE))
		return ENODEV;
	return 0;
}

void *hbw_malloc(size_t size)
{
	struct memid_heap *heap = hbw_heap();

	return heap && size ? memid_heap_malloc(heap, size) : NULL;
}

void *hbw_calloc(size_t num, size_t size)
{
	struct memid_heap *heap = hbw_heap();

	return heap && num && size ? memid_heap_calloc(heap, num, size) : NULL;
}

void *hbw_realloc(void *ptr, size_t size)
{
	struct memid_heap *heap = hbw_heap();

	if (!size)
		memid_heap_free(ptr);
	return heap && size ? memid_heap_realloc(heap, ptr, size) : NULL;
}

static int memalign_with(void **memptr, size_t alignment, size_t size, unsigned int flags)
{
	struct memid_heap *heap = hbw_heap();
	void *ptr = NULL;

	if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
		return EINVAL;
	if (size) {
		ptr = heap ? blocks_alloc(heap, size, alignment, flags) : NULL;
		if (!ptr)
			return ENOMEM;
	}
	*memptr = ptr;
	return 0;
}

int hbw_posix_memalign(void **memptr, size_t alignment, size_t size)
{
	return memalign_with(memptr, alignment, size, 0);
}

int hbw_posix_memalign_psize(void **memptr, size_t alignment, size_t size, hbw_pagesize_t pagesize)
{
	size_t wanted = (size_t)1 << (pagesize == HBW_PAGESIZE_2MB ? 21 : 30);
	size_t huge = min_size(wanted, huge_page_size());

	if (pagesize == HBW_PAGESIZE_4KB)
		return hbw_posix_memalign(memptr, alignment, size);
	if ((pagesize != HBW_PAGESIZE_2MB && pagesize != HBW_PAGESIZE_1GB) ||
	    alignment < sizeof(void *) || (alignment & (alignment - 1)))
		return EINVAL;
	if (round_up(size, huge) < size)
		return ENOMEM;
	return memalign_with(memptr, max_size(alignment, huge), round_up(size, huge), BLOCK_THP);
}

void hbw_free(void *ptr)
{
	memid_heap_free(ptr);
}

size_t hbw_malloc_usable_size(void *ptr)
{
	return memid_heap_usable_size(ptr);
}

static int verify_step(const struct memid_list *ids, struct memid_extent *extents, char *addr,
		       size_t len, int flags)
{
	size_t offset = (uintptr_t)addr % page_size();
	ssize_t count;

	if ((flags & HBW_TOUCH_PAGES) && madvise(addr - offset, len + offset, MADV_POPULATE_WRITE))
		return EFAULT;

	count = memid_where(addr, len, extents, VERIFY_PAGES + 1);
	for (ssize_t i = 0; i < count; i++) {
		const struct memid_info *info = NULL;

		if (extents[i].state == MEMID_RESIDENT)
			info = memid_list_find(ids, (unsigned long)extents[i].id);
		if (!info || strcmp(info->class_name, "hbm") != 0)
			return -1;
	}
	return count < 0 ? EFAULT : 0;
}

int hbw_verify_memory_region(void *addr, size_t size, int flags)
{
	size_t step = VERIFY_PAGES * page_size();
	struct memid_extent *extents;
	struct memid_list *ids;
	int result;

	if (!addr || !size || (flags & ~HBW_TOUCH_PAGES))
		return EINVAL;

	extents = calloc(VERIFY_PAGES + 1, sizeof(*extents));
	ids = memid_list_new();
	result = extents && ids ? 0 : EFAULT;
	for (size_t done = 0; done < size && !result; done += step)
		result = verify_step(ids, extents, (char *)addr + done, min_size(step, size - done),
				     flags);
	memid_list_free(ids);
	free(extents);
	return result;
}
