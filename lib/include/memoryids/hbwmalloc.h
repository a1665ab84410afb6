/* SPDX-License-Identifier: MIT */
/*
 * The hbw_* calls, for programs that were written for memkind. With the flags of
 * `pkg-config memoryids-hbw`, <hbwmalloc.h> is this file. All are thread-safe.
 */
#ifndef MEMORYIDS_HBWMALLOC_H
#define MEMORYIDS_HBWMALLOC_H

#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum {
	HBW_POLICY_BIND = 1,		/* bind:hbm */
	HBW_POLICY_PREFERRED = 2,	/* hbm, and the default */
	HBW_POLICY_INTERLEAVE = 3,	/* interleave:hbm@all */
	HBW_POLICY_BIND_ALL = 4		/* bind:hbm@all */
} hbw_policy_t;

typedef enum {
	HBW_PAGESIZE_4KB = 1,
	HBW_PAGESIZE_2MB = 2,
	HBW_PAGESIZE_1GB_STRICT = 3,
	HBW_PAGESIZE_1GB = 4,
	HBW_PAGESIZE_MAX_VALUE
} hbw_pagesize_t;

enum { HBW_TOUCH_PAGES = 1 };

/**
 * hbw_check_available() - look for an id of the class hbm
 *
 * Return: 0 if there is one that this process may bind to, or ENODEV.
 */
int hbw_check_available(void);

/**
 * hbw_get_policy() - the policy of all hbw_* allocations
 *
 * Return: what hbw_set_policy() has set, or by default HBW_POLICY_PREFERRED.
 */
hbw_policy_t hbw_get_policy(void);

/**
 * hbw_set_policy() - choose the policy of all hbw_* allocations
 * @mode: an HBW_POLICY_* value
 *
 * Return: 0, EINVAL for an unknown @mode, or EPERM if a policy has been chosen or a
 * block allocated before.
 */
int hbw_set_policy(hbw_policy_t mode);

/**
 * hbw_malloc() - allocate a block under the policy of hbw_get_policy()
 * @size: in bytes
 *
 * Return: the block, NULL for a @size of 0, or NULL with errno set to ENOMEM.
 */
void *hbw_malloc(size_t size);

/**
 * hbw_calloc() - allocate a zeroed array under the policy of hbw_get_policy()
 * @num: the number of elements
 * @size: the bytes of each
 *
 * Return: as hbw_malloc().
 */
void *hbw_calloc(size_t num, size_t size);

/**
 * hbw_realloc() - resize a block under the policy of hbw_get_policy()
 * @ptr: a block, or NULL
 * @size: in bytes; 0 frees the block
 *
 * Return: as hbw_malloc().
 */
void *hbw_realloc(void *ptr, size_t size);

/**
 * hbw_posix_memalign() - allocate an aligned block
 * @memptr: receives the block, which is NULL for a @size of 0
 * @alignment: a power of two, and at least the size of a pointer
 * @size: in bytes
 *
 * Return: 0, EINVAL or ENOMEM.
 */
int hbw_posix_memalign(void **memptr, size_t alignment, size_t size);

/**
 * hbw_posix_memalign_psize() - allocate an aligned block, and ask for a page size
 * @memptr: receives the block
 * @alignment: as for hbw_posix_memalign()
 * @size: in bytes
 * @pagesize: HBW_PAGESIZE_2MB and HBW_PAGESIZE_1GB align the block for transparent
 *	huge pages, to no more than the named size, and advise the kernel to use
 *	such pages. No hugetlb pool is used.
 *
 * Such a block has a mapping of its own, so the advice ends with it. On an id that
 * shares its node the advice is withdrawn, as khugepaged would move the pages off it.
 *
 * Return: as hbw_posix_memalign(). HBW_PAGESIZE_1GB_STRICT is EINVAL.
 */
int hbw_posix_memalign_psize(void **memptr, size_t alignment, size_t size, hbw_pagesize_t pagesize);

/**
 * hbw_free() - free a block of the hbw_* calls
 * @ptr: a block, or NULL
 */
void hbw_free(void *ptr);

/**
 * hbw_malloc_usable_size() - the usable size of a block of the hbw_* calls
 * @ptr: a block, or NULL
 *
 * Return: the bytes that may be used.
 */
size_t hbw_malloc_usable_size(void *ptr);

/**
 * hbw_verify_memory_region() - ask the kernel whether a range lies in HBM
 * @addr: its start
 * @size: its length
 * @flags: HBW_TOUCH_PAGES to fault its pages in first, or 0
 *
 * Return: 0 if every page is on an id of the class hbm, -1 if one is not, EINVAL for
 * an empty range or an unknown flag, and EFAULT if the pages cannot be located.
 */
int hbw_verify_memory_region(void *addr, size_t size, int flags);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* MEMORYIDS_HBWMALLOC_H */
