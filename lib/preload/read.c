// SPDX-License-Identifier: MIT
/*
 * Reads into a new allocation. The file's page cache follows the thread's node policy too, and
 * would take the room on which the allocation was counting. A fault does not drop cache, but
 * populating does, and the reading thread is the first to touch those pages anyway.
 */
#include <stdio.h>
#include <sys/stat.h>

#include "preload.h"

static void prepare_allocation(int fd, void *buffer, size_t size)
{
	const struct list *list = list_of_cpu(&settings.lists, sched_getcpu());
	struct span span = span_of(buffer, size);
	int code = errno;
	struct stat file;

	if (needs_no_watching(list) || settings.min_size)
		return;

	self.in_library = true;
	if (room_is_at_risk(span) && !is_placed(span) && !fstat(fd, &file) &&
	    (S_ISREG(file.st_mode) || S_ISBLK(file.st_mode))) {
		span = span_of(buffer, S_ISREG(file.st_mode) ? min_size(size, (size_t)file.st_size) : size);
		set_placed((struct span){ span.addr, populate(&list->policy, span) }, true);
	}
	self.in_library = false;
	errno = code;
}

static inline bool is_worth_preparing(size_t size)
{
	return size >= RETURNABLE_ALLOC && size <= SIZE_MAX / 2 && is_watching();
}

/* By other names, as the C library's headers may define these inline. */
EXPORT ssize_t watched_read(int fd, void *buffer, size_t size) __asm__("read");
EXPORT ssize_t watched_pread(int fd, void *buffer, size_t size, off_t offset) __asm__("pread");
EXPORT ssize_t watched_pread64(int fd, void *buffer, size_t size, off_t offset) __asm__("pread64");
EXPORT size_t watched_fread(void *buffer, size_t size, size_t count, FILE *stream) __asm__("fread");

ssize_t watched_read(int fd, void *buffer, size_t size)
{
	if (is_worth_preparing(size))
		prepare_allocation(fd, buffer, size);
	return NEXT(read)(fd, buffer, size);
}

ssize_t watched_pread(int fd, void *buffer, size_t size, off_t offset)
{
	if (is_worth_preparing(size))
		prepare_allocation(fd, buffer, size);
	return NEXT(pread)(fd, buffer, size, offset);
}

ssize_t watched_pread64(int fd, void *buffer, size_t size, off_t offset)
{
	return watched_pread(fd, buffer, size, offset);
}

size_t watched_fread(void *buffer, size_t size, size_t count, FILE *stream)
{
	if (is_worth_preparing(size * count))
		prepare_allocation(fileno(stream), buffer, size * count);
	return NEXT(fread)(buffer, size, count, stream);
}
