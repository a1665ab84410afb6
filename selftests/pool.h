/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of a pool and of its driver share. */
#ifndef SELFTEST_POOL_H
#define SELFTEST_POOL_H

#include "driver.h"
#include "paths.h"

#define LEN		(4 * MIB)
#define POOL_SIZE	(64 * MIB)
#define PLACE		(PMBIND_F_MOVE | PMBIND_F_POPULATE | PMBIND_F_STRICT)

enum { DDR, PMEM, HBM, BIG, SMALL, POOL, SECOND_POOL };

/* With a fresh core, so that the pools have the numbers above. */
static inline bool try_afresh(const char *parameters)
{
	unload_driver();
	set_module(false);
	use_path(LIBRARY);
	return try_driver(parameters);
}

static inline void load_driver(const char *parameters)
{
	if (!try_afresh(parameters))
		die("cannot load the driver");
}

#endif
