/* SPDX-License-Identifier: MIT */
/*
 * The operations on private anonymous address space that all allocators share. Addresses and
 * lengths are multiples of a page. A failure sets errno and memid_last_error().
 *
 * There is one rule for signals: the handler runs, and the operation goes on from where it
 * was. None of these blocks a signal, fails with EINTR or is a cancellation point. A caller that
 * changes stacks, as the preload library does, has to block signals for that itself.
 */
#ifndef MEMID_VM_H
#define MEMID_VM_H

#include <memoryids.h>

#include "../base/export.h"

char *vm_reserve(size_t len, size_t align, int map_flags);
int vm_bind(char *addr, size_t len, const struct memid_policy *policy);
int vm_commit(char *addr, size_t len);
int vm_populate(char *addr, size_t len, const struct memid_policy *policy, unsigned int flags);
size_t vm_populate_foreign(char *addr, size_t len, const struct memid_policy *policy);
void vm_move(char *to, char *from, size_t len, const struct memid_policy *policy);

/* These keep errno. */
void vm_purge(char *addr, size_t len);
void vm_decommit(char *addr, size_t len);
void vm_release(char *addr, size_t len);

EXPORT_PRIVATE(vm_reserve);
EXPORT_PRIVATE(vm_bind);
EXPORT_PRIVATE(vm_commit);
EXPORT_PRIVATE(vm_populate);
EXPORT_PRIVATE(vm_move);
EXPORT_PRIVATE(vm_purge);
EXPORT_PRIVATE(vm_decommit);
EXPORT_PRIVATE(vm_release);

#endif
