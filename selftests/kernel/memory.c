// SPDX-License-Identifier: GPL-2.0
/* Mappings to test with, and their contents. */
#include <fcntl.h>
#include <numaif.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "../kernel.h"

/* On an emulated CPU, the jump of a short loop costs more than its body. */
#define UNROLLED _Pragma("GCC unroll 32")

char *map(size_t len, int advice)
{
	size_t all = len + 3 * HUGE_PAGE;
	char *start = mmap(NULL, all, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *addr = start + 2 * HUGE_PAGE - (uintptr_t)start % HUGE_PAGE;

	if (start == MAP_FAILED || munmap(start, addr - start) ||
	    munmap(addr + len, start + all - addr - len) || mprotect(addr, len, PROT_READ | PROT_WRITE) ||
	    madvise(addr, len, advice))
		die("cannot map %zu bytes", len);
	return addr;
}

/* Also keeps NUMA balancing away from the range. */
void set_node(char *addr, size_t len, int node)
{
	unsigned long mask = 1UL << node;

	if (mbind(addr, len, MPOL_BIND, &mask, MASK_BITS, 0))
		die("cannot bind to node %d", node);
}

/* A filled mapping that lies wholly on @node. */
char *map_on(int node, size_t len, int advice)
{
	char *addr = map(len, advice);

	set_node(addr, len, node);
	fill(addr, len);
	return addr;
}

/* Each word depends on its offset, so swapped and stale pages both show. */
static uint64_t pattern(size_t word)
{
	return (word + 1) * 0x9e3779b97f4a7c15;
}

void fill(char *addr, size_t len)
{
	uint64_t *words = (uint64_t *)addr;

	UNROLLED
	for (size_t i = 0; i < len / sizeof(*words); i++)
		words[i] = pattern(i);
}

bool intact(const char *addr, size_t len)
{
	const uint64_t *words = (const uint64_t *)addr;
	uint64_t difference = 0;

	UNROLLED
	for (size_t i = 0; i < len / sizeof(*words); i++)
		difference |= words[i] ^ pattern(i);
	return !difference;
}

bool all_zero(const char *addr, size_t len)
{
	const uint64_t *words = (const uint64_t *)addr;
	uint64_t bits = 0;

	UNROLLED
	for (size_t i = 0; i < len / sizeof(*words); i++)
		bits |= words[i];
	return !bits;
}

/* Holds a few pages the way that I/O does, until the process ends. */
void pin(const void *addr, size_t len)
{
	struct iovec range = { (void *)addr, len };
	int fds[2];

	if (pipe(fds) || vmsplice(fds[1], &range, 1, 0) != (ssize_t)len)
		die("cannot pin %zu bytes", len);
}
