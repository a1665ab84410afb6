// SPDX-License-Identifier: MIT
/* Looks up the next definition of every interposed function, at the first call of any. */
#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "preload.h"

#define FIND(name) .name = dlsym(RTLD_NEXT, #name)

struct next next;
atomic_bool next_is_known;

/* Returns false to a call from dlsym() itself, which before glibc 2.34 allocates if it can. */
bool find_next(void)
{
	static _Thread_local bool looking __attribute__((tls_model("initial-exec")));

	if (next_is_known || looking)
		return next_is_known;

	looking = true;
	next = (struct next){
		FIND(malloc), FIND(calloc), FIND(realloc), FIND(memalign), FIND(aligned_alloc),
		FIND(posix_memalign), FIND(valloc), FIND(pvalloc), FIND(free), FIND(malloc_usable_size),
		FIND(mmap), FIND(mremap), FIND(munmap), FIND(pthread_create), FIND(pthread_setaffinity_np),
		FIND(sched_setaffinity), FIND(prctl), FIND(syscall), FIND(_exit), FIND(read), FIND(pread),
		FIND(fread), FIND(pthread_barrier_wait), FIND(pthread_mutex_unlock), FIND(sem_wait),
	};
	next_is_known = true;
	looking = false;
	return true;
}

static bool are_in_one_object(const void *a, const void *b)
{
	Dl_info one, other;

	return dladdr(a, &one) && dladdr(b, &other) && one.dli_fbase == other.dli_fbase;
}

/* Also drops a malloc_usable_size() that is not the allocator's own, and would misread its allocations. */
bool uses_glibc_malloc(void)
{
	if (!are_in_one_object(next.malloc, next.malloc_usable_size))
		next.malloc_usable_size = NULL;
	return are_in_one_object(next.malloc, gnu_get_libc_version());
}
