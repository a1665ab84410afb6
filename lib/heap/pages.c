// SPDX-License-Identifier: MIT
/* What heaps ask of the kernel and of libmemoryids for the pages behind their addresses. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "../base/util.h"
#include "../os/mapping.h"
#include "fail.h"
#include "pages.h"

/* Each bind tries the full ids again, so few keep the order best. But signals wait for one. */
#define POPULATE_STEP ((size_t)1 << 30)

/* Reserves @len bytes, which cannot be touched yet. @align is at least a page. */
char *pages_reserve(size_t len, size_t align, int map_flags)
{
	char *area, *addr;

	area = mmap(NULL, len + align, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | map_flags, -1, 0);
	if (area == MAP_FAILED) {
		fail_with(ENOMEM, "no address space is left for the heap; see ulimit -v and -l");
		return NULL;
	}

	addr = (char *)round_up((uintptr_t)area, align);
	if (addr != area)
		munmap(area, (size_t)(addr - area));
	munmap(addr + len, align - (size_t)(addr - area));
	return addr;
}

int pages_make_writable(char *addr, size_t len)
{
	if (open_empty_range(addr, len))
		return fail_with(ENOMEM, "the kernel refuses that much memory; see vm.overcommit_memory");
	return 0;
}

/* Like malloc(), no call of the heap is a cancellation point. */
static int bind_range(char *addr, size_t len, const struct memid_policy *policy, unsigned int flags,
		      struct memid_report *report)
{
	int err, cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	err = memid_bind_report(addr, len, policy, flags, report);
	pthread_setcancelstate(cancel_state, NULL);
	return err ? fail_as_library() : 0;
}

/* Binds a range, and leaves its pages to their faults. */
int pages_bind(char *addr, size_t len, const struct memid_policy *policy)
{
	return policy->mode == PMBIND_DEFAULT ? 0 : bind_range(addr, len, policy, 0, NULL);
}

/* Returns whether it could. Without @text, @policy holds for every CPU. */
bool pages_leave_to_first_touch(char *addr, size_t len, const char *text,
				const struct memid_policy *policy)
{
	char numbers[MEMID_POLICY_TEXT_MAX];
	int cancel_state;
	bool done;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	done = (text || !memid_policy_format(policy, numbers, sizeof(numbers))) &&
	       !memid_bind_first_touch(addr, len, text ?: numbers);
	pthread_setcancelstate(cancel_state, NULL);
	return done;
}

/* A signal would end the bind, and a profiler's would do so at every try. */
static int populate_step(char *addr, size_t len, const struct memid_policy *policy)
{
	struct memid_report report;
	sigset_t all, before;
	size_t placed = 0;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	do
		err = bind_range(addr, len, policy, PMBIND_F_POPULATE | PMBIND_F_MOVE, &report);
	while (err && errno == EINTR);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (err)
		return -1;

	for (size_t i = 0; i < policy->nr_ids; i++)
		placed += report.placed[i] * page_size();
	if (policy->mode == PMBIND_BIND && placed < len)
		return fail_with(ENOMEM, "some new pages could not be placed on the listed ids");
	return 0;
}

/* Binds a range and places its pages. After a failure the caller discards them. */
int pages_populate(char *addr, size_t len, const struct memid_policy *policy)
{
	for (size_t done = 0; done < len; done += POPULATE_STEP)
		if (populate_step(addr + done, min_size(len - done, POPULATE_STEP), policy))
			return -1;
	return 0;
}

/* The range reads as zeroes afterwards, and keeps its node policy. */
void pages_discard(char *addr, size_t len)
{
	if (drop_pages(addr, len))
		explicit_bzero(addr, len);
}

/* The bytes at the start of a range that lie in one mapping. */
static size_t first_mapping(char *addr, size_t len)
{
	size_t fits = 1, spans = len / page_size();

	if (is_one_mapping(addr, len))
		return len;
	while (spans - fits > 1) {
		size_t middle = fits + (spans - fits) / 2;

		*(is_one_mapping(addr, middle * page_size()) ? &fits : &spans) = middle;
	}
	return fits * page_size();
}

/*
 * mremap() for a range that binding has split into several mappings, which the
 * system call refuses. Returns the bytes that have moved, which are fewer than
 * @len only if the kernel refuses one.
 */
size_t pages_move(char *from, char *to, size_t len)
{
	size_t done = 0;

	while (done < len) {
		size_t piece = first_mapping(from + done, len - done);

		if (mremap(from + done, piece, piece, MREMAP_MAYMOVE | MREMAP_FIXED,
			   to + done) == MAP_FAILED)
			break;
		done += piece;
	}
	return done;
}
