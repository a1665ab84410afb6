// SPDX-License-Identifier: MIT
/*
 * mmap(), munmap() and mremap(). They end in the next library's and never in a bare
 * system call, because MPI libraries watch those to keep their RDMA caches valid.
 */
#include <stdarg.h>
#include <sys/mman.h>

#include "../base/ranges.h"
#include "preload.h"

/* Mappings with these flags are sparse, or have a page source of their own. */
#define IGNORED_FLAGS	(MAP_NORESERVE | MAP_STACK | MAP_GROWSDOWN | MAP_HUGETLB)

/* With these the kernel would fault the pages in before there is known to be room. */
#define EARLY_FAULTS	(MAP_POPULATE | MAP_LOCKED)

/* The program's plain mappings, those below --min-size too, as they may grow. */
static struct ranges plain = RANGES_INIT;

static bool is_plain(int prot, int flags)
{
	return prot == (PROT_READ | PROT_WRITE) && (flags & MAP_TYPE) == MAP_PRIVATE &&
	       (flags & MAP_ANONYMOUS) && !(flags & IGNORED_FLAGS);
}

/* Whether the kernel would take this for a range. */
static bool is_range(const void *addr, size_t len)
{
	return !((uintptr_t)addr % page_size()) && len && len <= SIZE_MAX / 2 &&
	       (uintptr_t)addr <= UINTPTR_MAX / 2;
}

/* Returns whether any of the range was plain before. */
static bool set_plain(struct span span, bool is)
{
	int code = errno;
	bool was;

	self.in_library = true;
	was = ranges_remove(&plain, span.addr, span.len);
	if (is)
		ranges_add(&plain, span.addr, span.len, SIZE_MAX);
	self.in_library = false;
	errno = code;
	return was;
}

/* Called before the unmap, as another thread may reuse the range. Returns whether it was plain. */
static bool forget(void *addr, size_t len)
{
	bool was_plain = is_range(addr, len) && set_plain(span_of(addr, len), false);

	if (is_range(addr, len))
		release_allocation(span_of(addr, len), was_plain);
	return was_plain;
}

static bool adopt(void *addr, size_t len)
{
	set_plain(span_of(addr, len), true);
	return place_allocation(addr, len, true);
}

static void *map_plain(void *hint, size_t len, int flags, int fd)
{
	char *addr = next.mmap(hint, len, PROT_READ | PROT_WRITE, flags & ~EARLY_FAULTS, fd, 0);
	int code = ENOMEM;

	if (addr == MAP_FAILED)
		return addr;
	if (adopt(addr, len)) {
		if (flags & MAP_POPULATE)
			madvise(addr, len, MADV_POPULATE_WRITE);
		if (!(flags & MAP_LOCKED) || !mlock(addr, len))
			return addr;
		code = errno == EPERM ? EPERM : EAGAIN;
	}

	/* A program that commits part of its reservation does not expect a hole there. */
	forget(addr, len);
	if (!(flags & MAP_FIXED) ||
	    next.mmap(addr, len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		next.munmap(addr, len);
	errno = code;
	return MAP_FAILED;
}

EXPORT void *mmap(void *hint, size_t len, int prot, int flags, int fd, off_t offset)
{
	void *addr;

	if (!is_watching())
		return NEXT(mmap)(hint, len, prot, flags, fd, offset);

	if ((flags & MAP_FIXED) && !(flags & MAP_FIXED_NOREPLACE))
		forget(hint, len);
	if (is_plain(prot, flags) && !offset)
		addr = map_plain(hint, len, flags, fd);
	else
		addr = next.mmap(hint, len, prot, flags, fd, offset);
	if (addr != MAP_FAILED && !(flags & MAP_ANONYMOUS) && (prot & PROT_READ))
		watch_file(span_of(addr, len));
	limit_settle();
	return addr;
}

EXPORT void *mmap64(void *hint, size_t len, int prot, int flags, int fd, off64_t offset)
{
	return mmap(hint, len, prot, flags, fd, offset);
}

EXPORT int munmap(void *addr, size_t len)
{
	int err;

	if (is_watching())
		forget(addr, len);
	err = NEXT(munmap)(addr, len);
	limit_settle();
	return err;
}

/* Like realloc(), this cannot be undone, so check for room first. */
static void *remap(void *old, size_t len, size_t new_len, int flags, void *target)
{
	void *addr = MAP_FAILED;
	bool was_plain;

	limit_hold();
	was_plain = forget(old, len);
	if (was_plain && new_len > len && new_len >= LARGE_ALLOC && !may_grow_by(new_len - len)) {
		errno = ENOMEM;
	} else {
		if (flags & MREMAP_FIXED)
			forget(target, new_len);
		addr = next.mremap(old, len, new_len, flags, target);
	}

	if (was_plain && addr == MAP_FAILED)
		adopt(old, len);
	if (was_plain && addr != MAP_FAILED && (flags & MREMAP_DONTUNMAP))
		set_plain(span_of(old, len), true);
	if (was_plain && addr != MAP_FAILED)
		adopt(addr, new_len);
	limit_unhold();
	return addr;
}

EXPORT void *mremap(void *old, size_t len, size_t new_len, int flags, ...)
{
	void *target = NULL;
	va_list args;

	va_start(args, flags);
	if (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP))
		target = va_arg(args, void *);
	va_end(args);
	if (!is_watching())
		return NEXT(mremap)(old, len, new_len, flags, target);
	return remap(old, len, new_len, flags, target);
}

void mmap_after_fork(void)
{
	ranges_after_fork(&plain);
}
