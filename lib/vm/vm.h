/* SPDX-License-Identifier: MIT */
/*
 * The operations on private anonymous address space that all allocators share. Addresses and
 * lengths are multiples of a page. A failure sets errno and memid_last_error().
 *
 * There is one rule for signals: the handler runs, and the operation goes on from where it
 * was. None of these blocks a signal, fails with EINTR or is a cancellation point.
 */
#ifndef MEMID_VM_H
#define MEMID_VM_H

#include <memoryids.h>

#include "../base/export.h"

char *vm_reserve(size_t len, size_t align, int map_flags) EXPORT_PRIVATE(vm_reserve);
int vm_bind(char *addr, size_t len, const struct memid_policy *policy) EXPORT_PRIVATE(vm_bind);
int vm_commit(char *addr, size_t len) EXPORT_PRIVATE(vm_commit);
int vm_populate(char *addr, size_t len, const struct memid_policy *policy, unsigned int flags)
	EXPORT_PRIVATE(vm_populate);
size_t vm_populate_foreign(char *addr, size_t len, const struct memid_policy *policy);
void vm_move(char *to, char *from, size_t len, const struct memid_policy *policy)
	EXPORT_PRIVATE(vm_move);

/* These keep errno. */
void vm_purge(char *addr, size_t len) EXPORT_PRIVATE(vm_purge);
void vm_decommit(char *addr, size_t len) EXPORT_PRIVATE(vm_decommit);
void vm_release(char *addr, size_t len) EXPORT_PRIVATE(vm_release);

#endif
