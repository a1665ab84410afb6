// SPDX-License-Identifier: MIT
/*
 * The calls that are not offered: kinds on a file or on the program's own range, statistics, and
 * memtier. They exist so that a program loads, and each fails in the way that its callers expect.
 */
#include <errno.h>
#include <stddef.h>

#include "abi.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static void *no_memory(void)
{
	errno = ENOMEM;
	return NULL;
}

int memkind_create_pmem(const char *folder, size_t size, struct kind **kind)
{
	return MEMKIND_ERROR_UNAVAILABLE;
}

int memkind_create_pmem_with_config(void *config, struct kind **kind)
{
	return MEMKIND_ERROR_UNAVAILABLE;
}

int memkind_create_fixed(void *addr, size_t size, struct kind **kind)
{
	return MEMKIND_ERROR_UNAVAILABLE;
}

int memkind_check_dax_path(const char *folder)
{
	return MEMKIND_ERROR_UNAVAILABLE;
}

/* There is never a configuration, so the next four calls have nothing to act on. */
void *memkind_config_new(void)
{
	return no_memory();
}

void memkind_config_delete(void *config)
{
}

void memkind_config_set_path(void *config, const char *folder)
{
}

void memkind_config_set_size(void *config, size_t size)
{
}

void memkind_config_set_memory_usage_policy(void *config, int policy)
{
}

int memkind_update_cached_stats(void)
{
	return MEMKIND_ERROR_OPERATION_FAILED;
}

int memkind_get_stat(struct kind *kind, int type, size_t *value)
{
	return MEMKIND_ERROR_OPERATION_FAILED;
}

int memkind_stats_print(void (*print)(void *context, const char *text), void *context, int options)
{
	return MEMKIND_ERROR_OPERATION_FAILED;
}

/* No thread gives memory back, so they are off already. */
int memkind_set_bg_threads(bool on)
{
	return on ? MEMKIND_ERROR_OPERATION_FAILED : 0;
}

/* NULL says that the block stays where it is. */
void *memkind_defrag_reallocate(struct kind *kind, void *ptr)
{
	return NULL;
}

/* There is never a builder either, nor a set of tiers. */
void *memtier_builder_new(int policy)
{
	return no_memory();
}

void memtier_builder_delete(void *builder)
{
}

int memtier_builder_add_tier(void *builder, struct kind *kind, unsigned int ratio)
{
	return MEMKIND_ERROR_OPERATION_FAILED;
}

int memtier_ctl_set(void *builder, const char *name, const void *value)
{
	return MEMKIND_ERROR_OPERATION_FAILED;
}

void *memtier_builder_construct_memtier_memory(void *builder)
{
	return no_memory();
}

void memtier_delete_memtier_memory(void *tiers)
{
}

void *memtier_malloc(void *tiers, size_t size)
{
	return no_memory();
}

void *memtier_calloc(void *tiers, size_t count, size_t size)
{
	return no_memory();
}

void *memtier_realloc(void *tiers, void *ptr, size_t size)
{
	return no_memory();
}

int memtier_posix_memalign(void *tiers, void **result, size_t align, size_t size)
{
	return ENOMEM;
}

void *memtier_kind_malloc(struct kind *kind, size_t size)
{
	return no_memory();
}

void *memtier_kind_calloc(struct kind *kind, size_t count, size_t size)
{
	return no_memory();
}

void *memtier_kind_realloc(struct kind *kind, void *ptr, size_t size)
{
	return no_memory();
}

int memtier_kind_posix_memalign(struct kind *kind, void **result, size_t align, size_t size)
{
	return ENOMEM;
}

void memtier_kind_free(struct kind *kind, void *ptr)
{
	memkind_free(kind, ptr);
}

size_t memtier_usable_size(void *ptr)
{
	return memkind_malloc_usable_size(NULL, ptr);
}

/* It counts what the memtier calls have allocated. */
size_t memtier_kind_allocated_size(struct kind *kind)
{
	return 0;
}

/* NOLINTEND(misc-unused-parameters) */
