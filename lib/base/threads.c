// SPDX-License-Identifier: MIT
/* The library's threads: those of one big bind, which end before it returns, and those that outlast a call. */
#include <dlfcn.h>
#include <memoryids.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "sysfs.h"
#include "threads.h"
#include "util.h"

#define STACK_SIZE ((size_t)256 << 10)
#define CHORE_US 200

/* A static program has no need of them. */
#pragma weak dladdr
#pragma weak dlopen

struct part {
	part_function function;
	void *job;
	unsigned int index;
	unsigned int count;
	pthread_t thread;
	bool started;
};

/* 0 until it is set or first needed. */
static atomic_uint limit;

static unsigned int usual_limit(void)
{
	const char *text = secure_getenv("MEMORYIDS_THREADS") ?: "";
	char *end;
	long number = strtol(text, &end, 10);

	if (*end || number < 1)
		return PMBIND_USUAL_THREADS;
	return (unsigned int)min_size((size_t)number, PMBIND_MAX_THREADS);
}

unsigned int thread_limit(void)
{
	unsigned int unset = 0;

	if (!limit)
		atomic_compare_exchange_strong(&limit, &unset, usual_limit());
	return limit;
}

unsigned int memid_set_threads(unsigned int threads)
{
	unsigned int before = thread_limit();

	limit = threads ? (unsigned int)min_size(threads, PMBIND_MAX_THREADS) : usual_limit();
	return before;
}

/* Leaves in @others the CPUs that the caller may use and is not on. */
static unsigned int count_parts(size_t bytes, struct cpus *others)
{
	size_t count = min_size(thread_limit(), bytes / PMBIND_THREAD_BYTES);

	if (count < 2 || sched_getaffinity(0, sizeof(*others), others->sets))
		return 1;
	count = min_size(count, (size_t)CPU_COUNT_S(sizeof(*others), others->sets));
	CPU_CLR_S((size_t)sched_getcpu(), sizeof(*others), others->sets);
	return (unsigned int)count;
}

unsigned int count_threads_for(size_t bytes)
{
	struct cpus others;

	return count_parts(bytes, &others);
}

static void *run_part(void *argument)
{
	const struct part *part = argument;

	part->function(part->job, part->index, part->count);
	return NULL;
}

/* The thread inherits a full mask, and so never takes a signal of the program's. Returns 0, or the errno. */
static int start_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)
{
	sigset_t all, before;
	int code;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	code = pthread_create(thread, attributes, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return code;
}

/* Left to the scheduler, a thread often waits a whole tick behind its maker. */
static void start_parts(struct part *parts, unsigned int count, const struct cpus *cpus)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	pthread_attr_setaffinity_np(&attributes, sizeof(*cpus), cpus->sets);
	for (struct part *part = parts; part < parts + count; part++)
		part->started = !start_thread(&part->thread, &attributes, run_part, part);
	pthread_attr_destroy(&attributes);
}

/* The lowest of @cpus that is on @node, or -1. */
int first_cpu_in(const struct cpus *cpus, int node)
{
	char *own = sysfs_line(SYSFS_NODES "/node%d/cpulist", node);
	int cpu;

	numbers_for_each(cpu, own)
		if (CPU_ISSET_S((size_t)cpu, sizeof(*cpus), cpus->sets))
			break;
	free(own);
	return cpu;
}

/* The tasks of the machine that want a CPU now, besides the caller. */
static size_t count_other_runners(void)
{
	char *load = sysfs_line("/proc/loadavg"), *slash = load ? strchr(load, '/') : NULL;
	const char *runners = slash ? memrchr(load, ' ', (size_t)(slash - load)) : NULL;
	size_t count = runners ? strtoul(runners, NULL, 10) : 0;

	free(load);
	return count - !!count;
}

/* The caller's CPU and those that nobody wants. A second look passes over the kernel's brief chores. */
size_t count_spare_cpus(void)
{
	size_t others = count_other_runners(), all;

	if (!others)
		return PMBIND_MAX_THREADS;
	usleep(CHORE_US);
	others = min_size(others, count_other_runners());
	all = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
	return all > others ? all - others : 1;
}

/* Spreads a job on @bytes of memory. The caller does each part that gets no thread. */
void run_in_parts(part_function function, void *job, size_t bytes)
{
	struct part parts[PMBIND_MAX_THREADS];
	struct cpus others;
	unsigned int count = count_parts(bytes, &others);

	for (unsigned int i = 0; i < count; i++)
		parts[i] = (struct part){ .function = function, .job = job, .index = i, .count = count };
	if (count > 1)
		start_parts(parts + 1, count - 1, &others);

	for (unsigned int i = 0; i < count; i++) {
		if (parts[i].started)
			pthread_join(parts[i].thread, NULL);
		else
			run_part(&parts[i]);
	}
}

/* dlclose() must not take this code from under a thread, whichever object holds it. Hold no lock. */
void stay_loaded(void)
{
	static atomic_bool asked;
	Dl_info object;

	if (!atomic_exchange(&asked, true) && dladdr && dlopen && dladdr(&limit, &object))
		dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/* Returns 0, or the errno. */
int start_detached(void *(*run)(void *argument), void *argument)
{
	pthread_t thread;

	return start_thread(&thread, NULL, run, argument) ?: pthread_detach(thread);
}
