// SPDX-License-Identifier: GPL-2.0
/* memid_where() in a sparse address space: what it asks of the kernel, and that passing over holes changes no answer. */
#include <fcntl.h>
#include <linux/mman.h>
#include <memoryids.h>
#include <numaif.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../../lib/base/util.h"
#include "../../lib/os/pagemap.h"
#include "../harness.h"

#define MAX_EXTENTS 4096

static struct memid_extent extents[MAX_EXTENTS];
static size_t pages_asked, scans;
static bool hides_scan;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
typeof(ioctl) __real_ioctl;
typeof(pread) __real_pread;
typeof(move_pages) __real_move_pages;

int __wrap_ioctl(int fd, unsigned long request, void *arg)
{
	scans += request == PAGEMAP_SCAN;
	if (request != PAGEMAP_SCAN || !hides_scan)
		return __real_ioctl(fd, request, arg);
	errno = ENOTTY;
	return -1;
}

ssize_t __wrap_pread(int fd, void *entries, size_t size, off_t offset)
{
	pages_asked += size / sizeof(uint64_t);
	return __real_pread(fd, entries, size, offset);
}

long __wrap_move_pages(int pid, unsigned long count, void **pages, const int *nodes, int *results, int flags)
{
	pages_asked += count;
	return __real_move_pages(pid, count, pages, nodes, results, flags);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static bool kernel_has_scan(void)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	bool has = !__real_ioctl(pagemap, PAGEMAP_SCAN, &(struct pm_scan_arg){ .size = sizeof(struct pm_scan_arg) });

	close(pagemap);
	return has;
}

/* It is all on one node, so that only holes and the zero page divide it. */
static char *map_sparse(size_t len)
{
	char *addr = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	unsigned long nodes[MAX_NODES / 64] = {};
	int node = 0;

	if (addr == MAP_FAILED || get_mempolicy(&node, NULL, 0, &node, MPOL_F_NODE | MPOL_F_ADDR))
		abort();
	nodes[node / 64] = 1UL << node % 64;
	mbind(addr, len, MPOL_BIND, nodes, MAX_NODES + 1, 0);
	madvise(addr, len, MADV_NOHUGEPAGE);
	return addr;
}

/* Without PAGEMAP_SCAN it has to read the entry of each page, but only once. */
TEST(the_kernel_is_asked_about_the_pages_and_not_about_the_holes)
{
	size_t count = 64, stride = 128 * BLOCK_BYTES, len = count * stride;
	char *addr = map_sparse(len);

	for (size_t i = 0; i < count; i++)
		addr[i * stride + stride / 2] = 1;

	ASSERT_EQ(2 * count + 1, memid_where(addr, len, extents, MAX_EXTENTS));
	for (size_t i = 0; i < count; i++) {
		EXPECT_EQ((uintptr_t)addr + i * stride + stride / 2, extents[2 * i + 1].addr);
		EXPECT_EQ(page_size(), extents[2 * i + 1].len);
		EXPECT_EQ(MEMID_RESIDENT, extents[2 * i + 1].state);
	}
	EXPECT_LT(pages_asked, kernel_has_scan() ? 8 * BLOCK_BYTES / page_size() : len / page_size() * 17 / 16);
}

TEST(dense_memory_is_not_scanned)
{
	size_t len = 4 * BLOCK_BYTES;
	char *addr = memset(map_sparse(len), 1, len);

	EXPECT_EQ(1, memid_where(addr + 1, len - 1, extents, MAX_EXTENTS));
	EXPECT_EQ(0, scans);
}

TEST(every_page_of_random_layouts_has_its_state)
{
	size_t block = BLOCK_BYTES / page_size(), nr = 16 * block;
	char *addr = map_sparse(nr * page_size());
	uint8_t *states = malloc(nr);
	unsigned int seed = 1;

	for (int round = 0; round < 200; round++) {
		size_t skipped = rand_r(&seed) % block, page = skipped;
		ssize_t count;

		ASSERT_EQ(0, madvise(addr, nr * page_size(), MADV_DONTNEED));
		memset(states, MEMID_ABSENT, nr);
		for (size_t at = 0, run; (at += rand_r(&seed) % (rand_r(&seed) % 2 ? 4 : 3 * block)) < nr;) {
			uint8_t state = rand_r(&seed) % 3 ? MEMID_RESIDENT : MEMID_ZERO;

			/* Some runs start at the last page of a block, or at the first. */
			if (!(rand_r(&seed) % 4))
				at += block_length(addr + at * page_size(), SIZE_MAX) / page_size() - rand_r(&seed) % 2;
			run = 1 + rand_r(&seed) % (rand_r(&seed) % 16 ? 3 : 2 * block);
			for (; run-- && at < nr; states[at++] = state)
				ASSERT_EQ(0, madvise(addr + at * page_size(), 1, state == MEMID_ZERO ? MADV_POPULATE_READ : MADV_POPULATE_WRITE));
		}

		hides_scan = !(round % 4);
		count = memid_where(addr + skipped * page_size(), (nr - skipped) * page_size(), extents, MAX_EXTENTS);
		ASSERT_TRUE(count > 0 && count <= MAX_EXTENTS);
		for (const struct memid_extent *extent = extents; extent < extents + count; extent++) {
			ASSERT_EQ((uintptr_t)addr + page * page_size(), extent->addr);
			for (size_t end = page + extent->len / page_size(); page < end; page++)
				ASSERT_EQ(states[page], extent->state);
		}
		ASSERT_EQ(nr, page);
	}
	free(states);
}

/* The kernel says whether it has made a huge page, which depends on the host. */
TEST(a_base_page_is_told_from_a_hole_and_from_a_huge_page)
{
	size_t len = huge_page_size();
	char *start = map_sparse(2 * len), *addr = start + huge_length(start, len);
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	bool is_huge;

	EXPECT_FALSE(pagemap_is_base_page(pagemap, addr));
	memset(addr, 1, len);
	EXPECT_EQ(kernel_has_scan(), pagemap_is_base_page(pagemap, addr));
	hides_scan = true;
	EXPECT_FALSE(pagemap_is_base_page(pagemap, addr));

	hides_scan = false;
	is_huge = !madvise(addr, len, MADV_HUGEPAGE) && !madvise(addr, len, MADV_COLLAPSE);
	EXPECT_EQ(kernel_has_scan() && !is_huge, pagemap_is_base_page(pagemap, addr));
	close(pagemap);
}

TEST_HARNESS_MAIN
