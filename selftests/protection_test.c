// SPDX-License-Identifier: GPL-2.0
/* The page cache that the module drops for room, and cgroups that protect theirs. No library. */
#include <fcntl.h>
#include <numaif.h>

#include "harness.h"
#include "raw.h"

#define GUARDED	(64 * MIB)
#define OTHER	(128 * MIB)

FIXTURE(cache) {
	int disk;
};

FIXTURE_SETUP(cache)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	set_module(true);
	self->disk = open_or_die(getenv("MEMORYIDS_CACHE_DEVICE"), O_RDONLY);
}

FIXTURE_TEARDOWN_PARENT(cache)
{
	rmdir(CGROUP);
}

/* Caches a part of the disk on the HBM. The mapping that it returns maps none of that. */
static char *cache_on_hbm(int disk, size_t offset, size_t len)
{
	char *addr = mmap(NULL, len, PROT_READ, MAP_SHARED, disk, (off_t)offset);
	unsigned long mask = 1UL << HBM_NODE;

	if (addr == MAP_FAILED || madvise(addr, len, MADV_POPULATE_READ) ||
	    mbind(addr, len, MPOL_BIND, &mask, MASK_BITS, MPOL_MF_MOVE) || bytes_on(addr, len, HBM_NODE) != len ||
	    madvise(addr, len, MADV_DONTNEED))
		die("cannot put cache on the HBM");
	return addr;
}

static size_t bytes_cached(char *addr, size_t len)
{
	unsigned char in_core[PAGES(len)];
	size_t bytes = 0;

	if (mincore(addr, len, in_core))
		die("mincore failed");
	for (size_t i = 0; i < PAGES(len); i++)
		bytes += in_core[i] & 1 ? PAGE : 0;
	return bytes;
}

/* The cgroup's cache lies in the middle of the other, so a search in the order of frames meets it. */
static char *cache_under(int disk, const char *setting)
{
	char *guarded;

	cache_on_hbm(disk, GUARDED + 16 * MIB, OTHER / 2);
	enter_cgroup(setting, "max");
	guarded = cache_on_hbm(disk, 0, GUARDED);
	write_text("0", "/sys/fs/cgroup/cgroup.procs");
	cache_on_hbm(disk, GUARDED + 16 * MIB + OTHER / 2, OTHER / 2);
	return guarded;
}

static size_t populate_hbm(size_t len)
{
	char *array = map(len, MADV_NOHUGEPAGE);

	if (raw_bind(array, len, PMBIND_BIND, PMBIND_F_POPULATE, NULL, LIST(HBM_NODE, BIG_NODE)))
		die("cannot populate");
	return bytes_on(array, len, HBM_NODE);
}

TEST_F(cache, under_memory_min_stays)
{
	char *guarded = cache_under(self->disk, "memory.min");

	EXPECT_GE(populate_hbm(256 * MIB), OTHER);
	EXPECT_EQ(GUARDED, bytes_cached(guarded, GUARDED));
}

TEST_F(cache, under_memory_low_goes_after_all_other)
{
	char *guarded = cache_under(self->disk, "memory.low");
	size_t len = PAGES((size_t)node_levels(HBM_NODE).spare) * PAGE + OTHER - 24 * MIB;

	EXPECT_EQ(len, populate_hbm(len));
	EXPECT_EQ(GUARDED, bytes_cached(guarded, GUARDED));
	EXPECT_EQ(GUARDED, populate_hbm(GUARDED));
}

TEST_HARNESS_MAIN
