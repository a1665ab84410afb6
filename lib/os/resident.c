// SPDX-License-Identifier: MIT
/* How much of a range of whole pages has yet to be given memory. */
#include <fcntl.h>
#include <sys/mman.h>

#include "../base/util.h"
#include "pagemap.h"
#include "resident.h"

#define STEP_BYTES 4096

/* Holes do not count, nor does what shares a step with one. */
size_t absent_bytes(char *addr, size_t len)
{
	unsigned char in_core[STEP_BYTES];
	size_t absent = 0, nr;

	for (char *end = addr + len; addr < end; addr += nr * page_size()) {
		nr = min_size((size_t)(end - addr) / page_size(), sizeof(in_core));
		if (mincore(addr, nr * page_size(), in_core))
			continue;
		for (size_t i = 0; i < nr; i++)
			absent += !(in_core[i] & 1);
	}
	return absent * page_size();
}

/* For private memory, where a page that has only been read is the zero page or a file's. */
size_t unwritten_bytes(const struct target *target, char *addr, size_t len)
{
	char path[PROC_PATH_SIZE];
	int pagemap = open(target_path(target, "pagemap", path), O_RDONLY | O_CLOEXEC);
	size_t page = (uintptr_t)addr / page_size(), end = page + len / page_size(), count = 0, nr;
	uint64_t entries[STEP_BYTES / sizeof(uint64_t)];

	/* A process that changed its user may not read its own pagemap. */
	if (pagemap < 0)
		return absent_bytes(addr, len);

	for (; page < end; page += nr) {
		nr = min_size(end - page, ARRAY_SIZE(entries));
		if (pread(pagemap, entries, nr * sizeof(*entries), (off_t)(page * sizeof(*entries))) !=
		    (ssize_t)(nr * sizeof(*entries)))
			break;
		for (size_t i = 0; i < nr; i++)
			count += !(entries[i] & PM_EXCLUSIVE);
	}
	close(pagemap);
	return (count + end - page) * page_size();
}
