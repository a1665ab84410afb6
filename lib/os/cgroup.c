// SPDX-License-Identifier: MIT
/* How much a target can be given before a cgroup's memory.max brings the OOM killer. */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "../base/lines.h"
#include "../base/sysfs.h"
#include "../base/util.h"
#include "cgroup.h"
#include "maps.h"
#include "resident.h"

#define PATH_SIZE 512

/* What stays free, so that the caller can go on after a populate. */
#define RESERVE		((uint64_t)2 << 20)

/* Page tables and the module's records are charged too. This share is ample for them. */
#define OVERHEAD_SHARE	256

/* Looking takes several files, so small calls share one look: for a second, and this much. */
#define MAX_CREDIT	((size_t)4 << 20)
#define CREDIT_SHARE	64

static _Atomic size_t credit;
static _Atomic time_t credit_time;

/* @path is the memory.max of the outermost cgroup that has a limit. */
struct limits {
	uint64_t headroom;
	char path[PATH_SIZE];
};

/* @bytes is what populating a range of @target would be charged. */
struct charge {
	const struct target *target;
	size_t bytes;
};

/* A file that is missing, or says "max", gives @otherwise. */
static uint64_t number_in(const char *folder, const char *file, const char *key, uint64_t otherwise)
{
	char path[PATH_SIZE];

	snprintf(path, sizeof(path), "%s/%s", folder, file);
	return lines_number(path, key, otherwise);
}

static uint64_t below(const char *folder, const char *limit, const char *usage)
{
	uint64_t most = number_in(folder, limit, "", CGROUP_UNLIMITED);

	return most == CGROUP_UNLIMITED ? most : most - min_size(most, number_in(folder, usage, "", 0));
}

/* Copies the target's cgroup v2 into @folder, and returns false if it has none. */
static bool find_cgroup(const struct target *target, char folder[PATH_SIZE / 2])
{
	char path[PROC_PATH_SIZE];
	struct lines lines;
	const char *line;

	if (lines_open(&lines, target_path(target, "cgroup", path)))
		return false;
	while ((line = lines_next(&lines)) && strncmp(line, "0::", 3) != 0)
		continue;
	if (line)
		snprintf(folder, PATH_SIZE / 2, SYSFS_CGROUPS "%s", strcmp(line, "0::/") ? line + 3 : "");
	lines_close(&lines);
	return line;
}

#define for_each_ancestor(folder) \
	for (; strlen(folder) >= strlen(SYSFS_CGROUPS); *strrchr(folder, '/') = '\0')

static uint64_t swap_headroom(const char *cgroup)
{
	uint64_t headroom = lines_number("/proc/meminfo", "SwapFree:", 0) * 1024;
	char folder[PATH_SIZE / 2];

	snprintf(folder, sizeof(folder), "%s", headroom ? cgroup : "");
	for_each_ancestor(folder)
		headroom = min_size(headroom, below(folder, "memory.swap.max", "memory.swap.current"));
	return headroom;
}

/* At its limit, a cgroup drops its caches and swaps before it kills. */
static void read_limits(const struct target *target, struct limits *limits)
{
	char folder[PATH_SIZE / 2], own[PATH_SIZE / 2];

	limits->headroom = CGROUP_UNLIMITED;
	if (!find_cgroup(target, own))
		return;

	memcpy(folder, own, sizeof(folder));
	for_each_ancestor(folder) {
		uint64_t headroom = below(folder, "memory.max", "memory.current");

		if (headroom == CGROUP_UNLIMITED)
			continue;
		headroom += number_in(folder, "memory.stat", "inactive_file ", 0) +
			    number_in(folder, "memory.stat", "active_file ", 0) +
			    number_in(folder, "memory.stat", "slab_reclaimable ", 0) + swap_headroom(own);
		limits->headroom = min_size(limits->headroom, headroom - min_size(headroom, RESERVE));
		snprintf(limits->path, sizeof(limits->path), "%s/memory.max", folder);
	}
}

/* In bytes, or CGROUP_UNLIMITED. */
uint64_t cgroup_headroom(const struct target *target)
{
	struct limits limits;

	read_limits(target, &limits);
	return limits.headroom;
}

static int measure_headroom(void *target, uint64_t *pages)
{
	*pages = cgroup_headroom(target) / page_size();
	return 0;
}

static int add_charge(const struct mapping *mapping, void *context)
{
	struct charge *charge = context;

	if (mapping->hugetlb_size || !mapping->populate)
		return 0;
	if (mapping->populate == MADV_POPULATE_WRITE)
		charge->bytes += unwritten_bytes(charge->target, mapping->addr, mapping->len);
	else if (is_shared_memory(mapping))
		charge->bytes += absent_bytes(mapping->addr, mapping->len);
	return 0;
}

static bool spend_credit(size_t len)
{
	size_t left = credit;

	while (len <= left && credit_time == time(NULL))
		if (atomic_compare_exchange_weak(&credit, &left, left - len))
			return true;
	return false;
}

/* Whether a range can be populated. If so, @claim holds the pages until the caller closes it. */
bool cgroup_admits(const struct target *target, struct claim *claim, char *addr, size_t len)
{
	struct charge charge = { target, 0 };
	struct limits limits;
	size_t pages;

	if (!len || spend_credit(len))
		return true;

	read_limits(target, &limits);
	credit = min_size((limits.headroom - min_size(limits.headroom, len)) / CREDIT_SHARE, MAX_CREDIT);
	credit_time = time(NULL);
	if (limits.headroom == CGROUP_UNLIMITED)
		return true;

	/* Only a close call is worth finding out what is resident. A hole is the bind's to report. */
	if (len < limits.headroom / CREDIT_SHARE)
		charge.bytes = len;
	else if (visit_mappings(target, addr, len, add_charge, &charge) || !charge.bytes)
		return true;

	pages = round_up(charge.bytes + charge.bytes / OVERHEAD_SHARE, page_size()) / page_size();
	claim_take(claim, &(struct supply){ limits.path, measure_headroom, (void *)target }, pages, pages);
	return claim->pages;
}
