/* SPDX-License-Identifier: GPL-2.0 */
/* The three ways to bind, so that one test can hold them all to one rule. */
#ifndef SELFTEST_PATHS_H
#define SELFTEST_PATHS_H

#include <memoryids.h>

#include "raw.h"

enum path { RAW, LIBRARY, NO_MODULE };

#define PATH_VARIANT(fixture, name, way) FIXTURE_VARIANT_ADD(fixture, name) { .path = way }

#define LIBRARY_PATHS(fixture) \
	FIXTURE_VARIANT(fixture) { enum path path; }; \
	PATH_VARIANT(fixture, library, LIBRARY); \
	PATH_VARIANT(fixture, no_module, NO_MODULE)

#define ALL_PATHS(fixture) \
	LIBRARY_PATHS(fixture); \
	PATH_VARIANT(fixture, raw, RAW)

/* Loads or unloads the module to suit, and selects the way for what follows. */
void use_path(enum path path);

struct memid_policy policy_of(int mode, const int *nodes, size_t count);

/* These return 0, or the errno. */
int bind_ids(void *addr, size_t len, int mode, unsigned int flags, const uint64_t *ids,
	     size_t count);
int bind_list(void *addr, size_t len, int mode, unsigned int flags, struct outcome *outcome,
	      const int *ids, size_t count);
int bind_nodes(void *addr, size_t len, int mode, unsigned int flags, struct outcome *outcome,
	       const int *nodes, size_t count);

size_t overflow_hbm_inside_a_block(char *addr, size_t len);

#endif
