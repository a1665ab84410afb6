/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MEMKIND_OPENMP_H
#define MEMID_MEMKIND_OPENMP_H

#include "kinds.h"

struct runtime;

/* Each @caller is the return address of a public call. */
void openmp_recognise(const void *caller);
const struct runtime *openmp_runtime_at(const void *caller);
struct kind *openmp_kind(const struct runtime *runtime, const struct kind *kind);
bool openmp_may_allocate(const struct runtime *runtime, const void *caller);
bool openmp_needs_fallback(const struct runtime *runtime, const struct kind *kind, const void *caller);

/* NULL unless @caller is a runtime, and @kind one of the two that mean something else to those. */
static inline const struct runtime *runtime_for(const struct kind *kind, const void *caller)
{
	return kind == KIND(HBW_PREFERRED) || kind == KIND(DAX_KMEM_ALL) ? openmp_runtime_at(caller) : NULL;
}

#endif
