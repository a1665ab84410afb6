/* SPDX-License-Identifier: MIT */
/*
 * The binary interface of memkind 1.14, which memkind(3) describes. Programs are compiled with
 * memkind's own headers, so this one is not installed. Its enums are passed as int.
 */
#ifndef MEMID_MEMKIND_ABI_H
#define MEMID_MEMKIND_ABI_H

#include <stdbool.h>
#include <sys/types.h>

#define MEMKIND_VERSION 1014000

#define MEMKIND_ERROR_UNAVAILABLE		(-1)
#define MEMKIND_ERROR_MBIND			(-2)
#define MEMKIND_ERROR_MMAP			(-3)
#define MEMKIND_ERROR_MALLOC			(-6)
#define MEMKIND_ERROR_ENVIRON			(-12)
#define MEMKIND_ERROR_INVALID			(-13)
#define MEMKIND_ERROR_TOOMANY			(-15)
#define MEMKIND_ERROR_BADOPS			(-17)
#define MEMKIND_ERROR_HUGETLB			(-18)
#define MEMKIND_ERROR_MEMTYPE_NOT_AVAILABLE	(-20)
#define MEMKIND_ERROR_OPERATION_FAILED		(-21)
#define MEMKIND_ERROR_ARENAS_CREATE		(-22)
#define MEMKIND_ERROR_RUNTIME			(-255)

#define MEMKIND_MEMTYPE_DEFAULT		1
#define MEMKIND_MEMTYPE_HIGH_BANDWIDTH	2
#define MEMKIND_MASK_PAGE_SIZE_2MB	21

enum {
	MEMKIND_POLICY_BIND_LOCAL,
	MEMKIND_POLICY_BIND_ALL,
	MEMKIND_POLICY_PREFERRED_LOCAL,
	MEMKIND_POLICY_INTERLEAVE_LOCAL,
	MEMKIND_POLICY_INTERLEAVE_ALL,
};

struct kind;

#pragma GCC visibility push(default)

/* alloc.c */
void *memkind_malloc(struct kind *kind, size_t size);
void *memkind_calloc(struct kind *kind, size_t count, size_t size);
void *memkind_realloc(struct kind *kind, void *ptr, size_t size);
int memkind_posix_memalign(struct kind *kind, void **result, size_t align, size_t size);
void memkind_free(struct kind *kind, void *ptr);
size_t memkind_malloc_usable_size(struct kind *kind, void *ptr);
struct kind *memkind_detect_kind(void *ptr);

/* query.c */
int memkind_check_available(struct kind *kind);
ssize_t memkind_get_capacity(struct kind *kind);
int memkind_create_kind(int types, int policy, int flags, struct kind **kind);
int memkind_destroy_kind(struct kind *kind);
int memkind_get_kind_by_partition(int partition, struct kind **kind);
int memkind_get_version(void);
void memkind_error_message(int code, char *text, size_t size);

/* unoffered.c */
int memkind_create_pmem(const char *folder, size_t size, struct kind **kind);
int memkind_create_pmem_with_config(void *config, struct kind **kind);
int memkind_create_fixed(void *addr, size_t size, struct kind **kind);
int memkind_check_dax_path(const char *folder);
void *memkind_config_new(void);
void memkind_config_delete(void *config);
void memkind_config_set_path(void *config, const char *folder);
void memkind_config_set_size(void *config, size_t size);
void memkind_config_set_memory_usage_policy(void *config, int policy);
int memkind_update_cached_stats(void);
int memkind_get_stat(struct kind *kind, int type, size_t *value);
int memkind_stats_print(void (*print)(void *context, const char *text), void *context, int options);
int memkind_set_bg_threads(bool on);
void *memkind_defrag_reallocate(struct kind *kind, void *ptr);

void *memtier_builder_new(int policy);
void memtier_builder_delete(void *builder);
int memtier_builder_add_tier(void *builder, struct kind *kind, unsigned int ratio);
int memtier_ctl_set(void *builder, const char *name, const void *value);
void *memtier_builder_construct_memtier_memory(void *builder);
void memtier_delete_memtier_memory(void *tiers);
void *memtier_malloc(void *tiers, size_t size);
void *memtier_calloc(void *tiers, size_t count, size_t size);
void *memtier_realloc(void *tiers, void *ptr, size_t size);
int memtier_posix_memalign(void *tiers, void **result, size_t align, size_t size);
void *memtier_kind_malloc(struct kind *kind, size_t size);
void *memtier_kind_calloc(struct kind *kind, size_t count, size_t size);
void *memtier_kind_realloc(struct kind *kind, void *ptr, size_t size);
int memtier_kind_posix_memalign(struct kind *kind, void **result, size_t align, size_t size);
void memtier_kind_free(struct kind *kind, void *ptr);
size_t memtier_usable_size(void *ptr);
size_t memtier_kind_allocated_size(struct kind *kind);

#pragma GCC visibility pop

#endif
