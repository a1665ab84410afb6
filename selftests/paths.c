// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "paths.h"

static enum path current_path;

void use_path(enum path path)
{
	current_path = path;
	set_module(path != NO_MODULE);
}

struct memid_policy policy_of(int mode, const int *nodes, size_t count)
{
	struct memid_policy policy = { .mode = mode, .nr_ids = count };

	for (size_t i = 0; i < count; i++)
		policy.ids[i] = id_on(nodes[i]);
	return policy;
}

int bind_ids(void *addr, size_t len, int mode, unsigned int flags, const uint64_t *ids,
	     size_t count)
{
	struct pmbind_args args = args_for(addr, len, mode, flags, ids, count);

	if (current_path == RAW)
		return call(MEMORYIDS_IOC_PMBIND, &args);
	return pmbind(addr, len, mode, ids, count, flags) ? errno : 0;
}

int bind_list(void *addr, size_t len, int mode, unsigned int flags, struct outcome *outcome,
	      const int *ids, size_t count)
{
	struct memid_policy policy = { .mode = mode, .nr_ids = count };
	struct memid_report report;
	int err;

	if (current_path == RAW)
		return raw_bind_list(addr, len, mode, flags, outcome, ids, count);

	for (size_t i = 0; i < count; i++)
		policy.ids[i] = ids[i];
	err = memid_bind_report(addr, len, &policy, flags, &report) ? errno : 0;
	if (outcome) {
		memcpy(outcome->placed, report.placed, sizeof(report.placed));
		memcpy(outcome->report.left, report.left, sizeof(report.left));
		outcome->report.off_list = report.off_list;
	}
	return err;
}

int bind_nodes(void *addr, size_t len, int mode, unsigned int flags, struct outcome *outcome,
	       const int *nodes, size_t count)
{
	return bind_list(addr, len, mode, flags, outcome, ids_on(nodes, count), count);
}

/* Populates a range on the HBM and then on DDR, and returns the bytes on the HBM. */
size_t overflow_hbm_inside_a_block(char *addr, size_t len)
{
	size_t on_hbm;

	/* A few pages less move the tier boundary into a block, should it fall between two. */
	do {
		map_on(HBM_NODE, 64 * PAGE, MADV_NOHUGEPAGE);
		if (madvise(addr, len, MADV_DONTNEED) ||
		    bind_nodes(addr, len, PMBIND_BIND, PMBIND_F_MOVE | PMBIND_F_POPULATE, NULL,
			       LIST(HBM_NODE, BIG_NODE)))
			die("cannot populate the range");
		on_hbm = bytes_on(addr, len, HBM_NODE);
	} while (!(on_hbm % STRIPE));
	return on_hbm;
}
