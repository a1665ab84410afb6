// SPDX-License-Identifier: GPL-2.0
/* Where pages are, by move_pages(2), pagemap and kpageflags. */
#include <errno.h>
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <numaif.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../kernel.h"

#define SWAP_TYPE_BITS	5
#define FRAME_MASK	((1ULL << 55) - 1)

/* While a page is being compacted, it is in core and yet on no node. */
static bool any_is_hidden(const void *addr, size_t len, const int *nodes)
{
	unsigned char *in_core = calloc(PAGES(len), 1);
	bool hidden = false;

	if (in_core && !mincore((void *)addr, len, in_core))
		for (size_t i = 0; i < PAGES(len); i++)
			hidden |= nodes[i] == -ENOENT && (in_core[i] & 1);
	free(in_core);
	return hidden;
}

/* The node of each page, or a negative errno. The caller frees the array. */
static int *nodes_of(const void *addr, size_t len)
{
	void **pages = calloc(PAGES(len), sizeof(*pages));
	int *nodes = calloc(PAGES(len), sizeof(*nodes));

	if (!pages || !nodes)
		die("out of memory");
	for (size_t i = 0; i < PAGES(len); i++)
		pages[i] = (char *)addr + i * PAGE;
	for (int attempt = 0; attempt < 6; attempt++) {
		if (move_pages(0, PAGES(len), pages, NULL, nodes, 0))
			die("move_pages");
		if (!any_is_hidden(addr, len, nodes))
			break;
		usleep(2000);
	}
	free(pages);
	return nodes;
}

int node_of(const void *addr)
{
	int *nodes = nodes_of(addr, PAGE), node = nodes[0];

	free(nodes);
	return node;
}

size_t bytes_on(const void *addr, size_t len, int node)
{
	int *nodes = nodes_of(addr, len);
	size_t bytes = 0;

	for (size_t i = 0; i < PAGES(len); i++)
		bytes += nodes[i] == node ? PAGE : 0;
	free(nodes);
	return bytes;
}

/* Whether every page is on one of @nodes, and none on an earlier one than the page below it. */
bool lies_in_order(const void *addr, size_t len, const int *nodes, size_t count)
{
	int *found = nodes_of(addr, len);
	size_t rank = 0;

	for (size_t i = 0; i < PAGES(len) && rank < count; i++) {
		while (rank < count && found[i] != nodes[rank])
			rank++;
		if (rank == count)
			printf("# page %zu is out of order, on node %d\n", i, found[i]);
	}
	fflush(stdout);
	free(found);
	return rank < count;
}

static uint64_t entry_of(int fd, uint64_t index)
{
	uint64_t entry;

	if (pread(fd, &entry, sizeof(entry), (off_t)(index * sizeof(entry))) != sizeof(entry))
		die("cannot read entry %lu", index);
	return entry;
}

uint64_t frame_of(const void *addr)
{
	int fd = open_or_die("/proc/self/pagemap", O_RDONLY);
	uint64_t entry = entry_of(fd, (uintptr_t)addr / PAGE);

	close(fd);
	return entry >> 63 ? entry & FRAME_MASK : 0;
}

/* The first resource in /proc/iomem whose name begins with @name. */
struct frames frames_named(const char *name)
{
	static char text[1 << 16];
	char key[PATH_SIZE], *line, *next;
	struct frames frames;

	/* A name may end in a newline. */
	snprintf(text, sizeof(text), "%s\n", read_text("/proc/iomem"));
	snprintf(key, sizeof(key), " : %s", name);
	line = strstr(text, key);
	if (!line)
		die("no %s in /proc/iomem", name);
	while (line > text && line[-1] != '\n')
		line--;
	frames.start = strtoull(line, &next, 16) / PAGE;
	frames.end = (strtoull(next + 1, NULL, 16) + 1) / PAGE;
	return frames;
}

/* Reads the entries [@first, @first + @count) of a file such as pagemap. The caller frees them. */
static uint64_t *entries_of(const char *path, uint64_t first, size_t count)
{
	size_t size = count * sizeof(uint64_t);
	uint64_t *entries = malloc(size);
	int fd = open_or_die(path, O_RDONLY);

	if (!entries || pread(fd, entries, size, (off_t)(first * sizeof(uint64_t))) != (ssize_t)size)
		die("cannot read %s", path);
	close(fd);
	return entries;
}

/* A page on a per-CPU list has no flags at all, which is rare in one that is in use. */
size_t bytes_free(struct frames frames)
{
	size_t count = frames.end - frames.start, bytes = 0;
	uint64_t *flags = entries_of("/proc/kpageflags", frames.start, count);

	for (size_t i = 0; i < count; i++)
		bytes += !flags[i] || (flags[i] >> KPF_BUDDY & 1) ? PAGE : 0;
	free(flags);
	return bytes;
}

/* The part of that in blocks that are known to hold no kernel data. @frames starts and ends on a block. */
size_t bytes_free_among_user_pages(struct frames frames)
{
	const uint64_t harmless = 1UL << KPF_BUDDY | 1UL << KPF_LRU | 1UL << KPF_ANON;
	size_t count = frames.end - frames.start, bytes = 0;
	uint64_t *flags = entries_of("/proc/kpageflags", frames.start, count);

	for (uint64_t *block = flags; block < flags + count; block += PAGES(HUGE_PAGE)) {
		size_t i, in_block = 0;

		for (i = 0; i < PAGES(HUGE_PAGE) && (block[i] & harmless); i++)
			in_block += block[i] >> KPF_BUDDY & 1 ? PAGE : 0;
		bytes += i == PAGES(HUGE_PAGE) ? in_block : 0;
	}
	free(flags);
	return bytes;
}

/* The entry of a page that CPUs cannot reach looks like swap, with the frame as its offset. */
size_t bytes_in(const void *addr, size_t len, struct frames frames)
{
	uint64_t *entries = entries_of("/proc/self/pagemap", (uintptr_t)addr / PAGE, PAGES(len));
	size_t bytes = 0;

	for (size_t i = 0; i < PAGES(len); i++) {
		uint64_t frame = (entries[i] & FRAME_MASK) >> (entries[i] >> 63 ? 0 : SWAP_TYPE_BITS);

		if (entries[i] >> 62 && frame >= frames.start && frame < frames.end)
			bytes += PAGE;
	}
	free(entries);
	return bytes;
}

static size_t bytes_with(const void *addr, size_t len, int bit)
{
	uint64_t *entries = entries_of("/proc/self/pagemap", (uintptr_t)addr / PAGE, PAGES(len));
	size_t bytes = 0;

	for (size_t i = 0; i < PAGES(len); i++)
		bytes += entries[i] >> bit & 1 ? PAGE : 0;
	free(entries);
	return bytes;
}

size_t bytes_present(const void *addr, size_t len)
{
	return bytes_with(addr, len, 63);
}

size_t bytes_swapped(const void *addr, size_t len)
{
	return bytes_with(addr, len, 62);
}

size_t bytes_flagged(const void *addr, size_t len, int kpageflag)
{
	uint64_t *entries = entries_of("/proc/self/pagemap", (uintptr_t)addr / PAGE, PAGES(len));
	int flags = open_or_die("/proc/kpageflags", O_RDONLY);
	size_t bytes = 0;

	for (size_t i = 0; i < PAGES(len); i++)
		if (entries[i] >> 63 && entry_of(flags, entries[i] & FRAME_MASK) >> kpageflag & 1)
			bytes += PAGE;
	close(flags);
	free(entries);
	return bytes;
}

/* The MPOL_* mode, without its flags. */
int node_policy_of(const void *addr)
{
	int mode;

	if (get_mempolicy(&mode, NULL, 0, (void *)addr, MPOL_F_ADDR))
		die("get_mempolicy");
	return mode & 0xff;
}
