// SPDX-License-Identifier: MIT
/*
 * Lets libmemoryids run in the middle of a program that knows nothing of it. The caller may
 * have almost no stack left, be a signal handler, or hold the locks of its allocator. So
 * the work gets a stack of its own, and memory that comes straight from the kernel.
 */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "preload.h"

#define STACK_SIZE	((size_t)96 << 10)
#define FAR_SIZE	((size_t)1 << 30)
#define MAGIC		((uintptr_t)0x6d656d6f72796964)

/* The linker sends the allocations of the rest of the library here; see build.mk. */
void *own_malloc(size_t size) __asm__("__wrap_malloc");
void *own_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *own_realloc(void *ptr, size_t size) __asm__("__wrap_realloc");
void *own_reallocarray(void *ptr, size_t count, size_t size) __asm__("__wrap_reallocarray");
char *own_strdup(const char *text) __asm__("__wrap_strdup");
void own_free(void *ptr) __asm__("__wrap_free");
void *programs_realloc(void *ptr, size_t size) __asm__("__real_realloc");
void programs_free(void *ptr) __asm__("__real_free");

/* What starts each mapping of ours. @check is its address, mixed with MAGIC. */
struct header {
	uintptr_t check;
	size_t len;
} __attribute__((aligned(16)));

struct workspace {
	char stack[STACK_SIZE];
	ucontext_t caller;
	ucontext_t worker;
	void (*work)(void *context);
	void *context;
};

/* One thread at a time uses this. Concurrent callers map a temporary one. */
static struct workspace first_workspace;
static atomic_flag first_is_taken;
static _Thread_local struct workspace *current __attribute__((tls_model("initial-exec")));

/* NULL for memory from the program's allocator, such as scandir() returns. */
static struct header *header_of(void *ptr)
{
	struct header *header = (struct header *)ptr - 1;

	if ((uintptr_t)ptr % page_size() != sizeof(*header))
		return NULL;
	return header->check == ((uintptr_t)header ^ MAGIC) ? header : NULL;
}

/*
 * A program may unmap a range and count on finding it empty, which is where the kernel would
 * put our next mapping. So ask for addresses far below the libraries, unless a sanitizer has those.
 */
void *map_far(size_t len, int prot, int flags, int fd)
{
	static atomic_uintptr_t offset;
	uintptr_t base = round_up((uintptr_t)&offset / 2, huge_page_size());

	return (void *)next.syscall(SYS_mmap, settings.sanitized ? 0 : base + atomic_fetch_add(&offset, len) % FAR_SIZE,
				    len, (long)prot, (long)flags, (long)fd, 0L);
}

static void *map_private(size_t size)
{
	size_t len = round_up(size + sizeof(struct header), page_size());
	struct header *header = len > size ? map_far(len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1) : MAP_FAILED;

	if (header == MAP_FAILED)
		return NULL;
	*header = (struct header){ (uintptr_t)header ^ MAGIC, len };
	return header + 1;
}

/* Startup makes many small allocations, and may safely use the program's allocator. */
void *own_malloc(size_t size)
{
	return settings.starting ? programs_realloc(NULL, size ?: 1) : map_private(size);
}

void own_free(void *ptr)
{
	struct header *header = ptr ? header_of(ptr) : NULL;

	if (header)
		next.syscall(SYS_munmap, header, header->len);
	else if (ptr)
		programs_free(ptr);
}

void *own_realloc(void *ptr, size_t size)
{
	struct header *header = ptr ? header_of(ptr) : NULL;
	void *copy;

	if (!header)
		return ptr ? programs_realloc(ptr, size) : own_malloc(size);
	if (size <= header->len - sizeof(*header))
		return ptr;

	copy = map_private(size);
	if (copy) {
		memcpy(copy, ptr, header->len - sizeof(*header));
		own_free(ptr);
	}
	return copy;
}

void *own_reallocarray(void *ptr, size_t count, size_t size)
{
	size_t bytes;

	return own_realloc(ptr, __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes);
}

void *own_calloc(size_t count, size_t size)
{
	void *ptr = own_reallocarray(NULL, count, size);

	return ptr && !header_of(ptr) ? memset(ptr, 0, count * size) : ptr;
}

char *own_strdup(const char *text)
{
	char *copy = own_malloc(strlen(text) + 1);

	return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

static void run_current(void)
{
	current->work(current->context);
}

/* All signals but those that an instruction of ours can raise. */
void fill_asynchronous_signals(sigset_t *set)
{
	static const int synchronous[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };

	sigfillset(set);
	for (size_t i = 0; i < ARRAY_SIZE(synchronous); i++)
		sigdelset(set, synchronous[i]);
}

/* A handler of the program's must not run on our stack, unless it is for a fault of ours. */
static void run_on(struct workspace *workspace)
{
	ucontext_t *worker = &workspace->worker;

	current = workspace;
	getcontext(worker);
	worker->uc_stack = (stack_t){ .ss_sp = workspace->stack, .ss_size = sizeof(workspace->stack) };
	worker->uc_link = &workspace->caller;
	fill_asynchronous_signals(&worker->uc_sigmask);
	makecontext(worker, run_current, 0);
	swapcontext(&workspace->caller, worker);
	current = NULL;
}

/* Calls @work, unless there is no memory for its stack. The caller is inside the library. */
void isolate(void (*work)(void *context), void *context)
{
	struct workspace *workspace = &first_workspace;
	int cancel_state;

	if (current || settings.sanitized) {
		work(context);
		return;
	}
	if (atomic_flag_test_and_set(&first_is_taken))
		workspace = map_private(sizeof(*workspace));
	if (!workspace)
		return;

	workspace->work = work;
	workspace->context = context;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	run_on(workspace);
	pthread_setcancelstate(cancel_state, NULL);

	if (workspace == &first_workspace)
		atomic_flag_clear(&first_is_taken);
	else
		own_free(workspace);
}

void isolate_after_fork(void)
{
	atomic_flag_clear(&first_is_taken);
}
