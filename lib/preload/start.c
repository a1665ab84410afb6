// SPDX-License-Identifier: MIT
/*
 * Starts the library, on the main thread. That may be long before its constructor, since
 * another library's may allocate, or pin the thread as an OpenMP runtime's does.
 */
#include <stdlib.h>

#include "../base/lines.h"
#include "environment.h"
#include "preload.h"

struct settings settings;
_Thread_local struct thread self __attribute__((tls_model("initial-exec")));

/* Every sanitizer's runtime has this. */
void sanitizer_set_report_path(const char *path) __asm__("__sanitizer_set_report_path") __attribute__((weak));

#define NAMED(symbol) __asm__(#symbol)
EXPORT const char *asan_default_options(void) NAMED(__asan_default_options);

/* AddressSanitizer refuses to start behind another library, though every call reaches it. */
const char *asan_default_options(void)
{
	return "verify_asan_link_order=0";
}

static _Noreturn void die(const char *what, const char *why)
{
	print_message(STDERR_FILENO, "memid-run: %s: %s%s\n", program_name(), what, why);
	_exit(EXIT_OURS);
}

static size_t size_from(const char *variable, size_t otherwise)
{
	const char *text = getenv(variable);

	if (!text)
		return otherwise;
	if (!*text || text[strspn(text, "0123456789")])
		die(variable, " is not a number; let memid-run set it");
	return strtoul(text, NULL, 10);
}

static void after_fork(void)
{
	isolate_after_fork();
	timers_after_fork();
	promote_after_fork();
	mmap_after_fork();
	place_after_fork();
	limit_after_fork();
	room_after_fork();
	report_after_fork();
}

static bool has_anything_to_watch(void)
{
	bool by_faults_alone = true, plain = true;

	if (settings.sanitized || !next.malloc_usable_size)
		return false;
	for_each_list(list, &settings.lists) {
		by_faults_alone &= list->policy.mode == PMBIND_INTERLEAVE && list->entries->whole_nodes && !list->may_reach_gpu;
		plain &= needs_no_watching(list);
	}
	return settings.report || settings.min_size || settings.limit != NO_LIMIT ||
	       settings.mode == PMBIND_BIND || !(settings.lazy || plain || by_faults_alone);
}

/* A child may have lost the right to the device. Only bind must not go on without. */
static void check_access(const struct list *list)
{
	if (settings.mode == PMBIND_BIND && !settings.lazy && list->entries->whole_nodes < list->policy.nr_ids &&
	    memid_bind(NULL, 0, &list->whole, PMBIND_F_POPULATE))
		die("", memid_last_error());
}

static void start_with(const char *policy)
{
	struct cpus cpus;

	settings.min_size = size_from(ENV_MIN_SIZE, 0);
	settings.limit = size_from(ENV_LIMIT, NO_LIMIT);
	settings.job = size_from(ENV_JOB, 0);
	settings.lazy = getenv(ENV_LAZY);
	settings.lists.has_rebalancer = getenv(ENV_REBALANCED);
	settings.is_rebalanced = !strcmp(getenv(ENV_REBALANCED) ?: "", REBALANCED_ALL);
	settings.report = getenv(ENV_REPORT);

	/* The program has confined itself and then called exec; see deactivate(). */
	if (lines_number("/proc/thread-self/status", FILTERS_KEY, 0) > size_from(ENV_FILTERS, 0))
		return;

	/* Starting a thread would take the loader's locks, under which dlopen() calls malloc(). */
	memid_set_threads(1);

	/* A child in a sandbox may see no machine. It still has the node policy of its parent. */
	if (lists_resolve(&settings.lists, policy, settings.limit != NO_LIMIT, getenv(ENV_OOM_KILL)) ||
	    sched_getaffinity(0, sizeof(cpus), cpus.sets) || room_init()) {
		print_message(STDERR_FILENO, "memid-run: warning: %s: %s; only the node policy applies\n",
			      program_name(), memid_last_error());
		return;
	}
	settings.mode = settings.lists.all->whole.mode;
	settings.lists.is_striped_later = settings.is_rebalanced && settings.mode == PMBIND_INTERLEAVE;
	check_access(list_of_cpu(&settings.lists, sched_getcpu()));
	use_cpus(&cpus);
	if (report_init() || threads_init() || pthread_atfork(place_before_fork, NULL, after_fork))
		die("", "out of memory");

	update_thread_policy();
	settings.watches = has_anything_to_watch();
	settings.active = true;
}

static void start(bool early)
{
	static atomic_bool started;
	int code = errno;
	bool is_glibcs;

	/* The loader may allocate before the C library has an environment. */
	if (started || self.in_library || !environ || !find_next())
		return;

	self.in_library = true;
	settings.sanitized = sanitizer_set_report_path;
	is_glibcs = !settings.sanitized && uses_glibc_malloc();

	/* Another allocator may be in the middle of its own start. */
	if ((is_glibcs || !early) && !atomic_exchange(&started, true) && getenv(ENV_POLICY)) {
		settings.starting = true;
		start_with(getenv(ENV_POLICY));
		settings.starting = false;
	}
	self.in_library = false;
	self.budget = 0;
	errno = code;
}

/* From an allocation. */
void start_early(void)
{
	start(true);
}

__attribute__((constructor(101))) void start_now(void)
{
	start(false);
}

/* A seccomp filter may kill the program for any system call that it does not make itself. */
void deactivate(void)
{
	settings.active = false;
	settings.watches = false;
}
