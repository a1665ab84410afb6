// SPDX-License-Identifier: MIT
/* Measures one id from its nearest CPUs. memid-ls(1) describes the method. */
#include <errno.h>
#include <numa.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../common/clock.h"
#include "ls.h"

#define MIB		((size_t)1 << 20)
#define ROUNDS		3

/* The array is a multiple of the last-level cache, within these limits and half the room. */
#define CACHE_FACTOR	4
#define USUAL_SIZE	(128 * MIB)
#define MAX_SIZE	(4096 * MIB)
#define MIN_SIZE	(8 * MIB)

/* Links lie too far apart to be fetched in pairs, and a window's pages fit in the TLB. */
#define LINK_STRIDE	256
#define WINDOW		(2 * MIB)
#define WINDOW_LINKS	(WINDOW / LINK_STRIDE)

/* Wide enough for any CPU's loads; the compiler splits it into the vectors that exist. */
typedef uint64_t line_t __attribute__((vector_size(64)));

/**
 * struct probe - one measurement
 * @array: the memory, a whole number of windows
 * @size: its bytes
 * @cpus: the CPUs to measure from
 * @nr_cpus: how many
 * @gate: held while the threads are being started
 */
struct probe {
	char *array;
	size_t size;
	int *cpus;
	size_t nr_cpus;
	pthread_rwlock_t gate;
};

/* What one thread does to its part of the array, and when it did. */
struct job {
	struct probe *probe;
	void (*work)(char *part, size_t size);
	char *part;
	size_t size;
	pthread_t thread;
	double start;
	double end;
};

static void read_part(char *part, size_t size)
{
	const line_t *lines = (const line_t *)part;
	line_t sum = {};

	for (size_t i = 0; i < size / sizeof(line_t); i++)
		sum ^= lines[i];
	__asm__ volatile("" : : "m"(sum));
}

static void write_part(char *part, size_t size)
{
	line_t *lines = (line_t *)part, value = { 1, 2, 3, 4, 5, 6, 7, 8 };

	for (size_t i = 0; i < size / sizeof(line_t); i++)
		lines[i] = value;
}

/* Each load gives the address of the next, so none can overlap. */
static void read_chain(char *part, size_t size)
{
	uintptr_t link = (uintptr_t)part;

	for (size_t i = 0; i < size / LINK_STRIDE; i++)
		link = __atomic_load_n((uintptr_t *)link, __ATOMIC_RELAXED);
}

/* A plain store would only be buffered. This one waits until the CPU owns the line. */
static void write_chain(char *part, size_t size)
{
	uintptr_t link = (uintptr_t)part, nothing = 0;

	__asm__("" : "+r"(nothing));
	for (size_t i = 0; i < size / LINK_STRIDE; i++)
		link = __atomic_fetch_add((uintptr_t *)link, nothing, __ATOMIC_RELAXED);
}

/* Chains the windows one after another, and the links of each in a random order. */
static void make_chain(const struct probe *probe)
{
	size_t order[WINDOW_LINKS] = {};
	unsigned short seed[3] = {};

	for (size_t i = 1; i < WINDOW_LINKS; i++) {
		size_t other = 1 + (size_t)nrand48(seed) % i;

		order[i] = order[other];
		order[other] = i * LINK_STRIDE;
	}
	for (char *window = probe->array; window < probe->array + probe->size; window += WINDOW)
		for (size_t i = 0; i < WINDOW_LINKS; i++)
			*(char **)(window + order[i]) =
				window + (i + 1 < WINDOW_LINKS ? order[i + 1] : WINDOW);
}

static void *run_job(void *argument)
{
	struct job *job = argument;

	pthread_rwlock_rdlock(&job->probe->gate);
	pthread_rwlock_unlock(&job->probe->gate);

	job->start = seconds_on(CLOCK_MONOTONIC);
	job->work(job->part, job->size);
	job->end = seconds_on(CLOCK_MONOTONIC);
	return NULL;
}

/* Returns 0, or the errno. */
static int start_job(struct job *job, int cpu)
{
	size_t size = CPU_ALLOC_SIZE(cpu + 1);
	cpu_set_t *cpus = CPU_ALLOC(cpu + 1);
	pthread_attr_t attributes;
	int code = cpus ? pthread_attr_init(&attributes) : ENOMEM;

	if (!code) {
		CPU_ZERO_S(size, cpus);
		CPU_SET_S(cpu, size, cpus);
		code = pthread_attr_setaffinity_np(&attributes, size, cpus) ?:
		       pthread_create(&job->thread, &attributes, run_job, job);
		pthread_attr_destroy(&attributes);
	}
	CPU_FREE(cpus);
	return code;
}

/* The seconds from the first thread's start to the last one's end, or 0 with errno. */
static double time_round(struct probe *probe, void (*work)(char *, size_t), size_t threads)
{
	struct job *jobs = calloc(threads, sizeof(*jobs));
	size_t started, lines = probe->size / sizeof(line_t);
	double start = 0, end = 0;
	int code = jobs ? 0 : ENOMEM;

	pthread_rwlock_wrlock(&probe->gate);
	for (started = 0; started < threads && !code; started += !code) {
		size_t from = lines * started / threads, to = lines * (started + 1) / threads;

		jobs[started] = (struct job){
			.probe = probe,
			.work = work,
			.part = probe->array + from * sizeof(line_t),
			.size = (to - from) * sizeof(line_t),
		};
		code = start_job(&jobs[started], probe->cpus[started]);
	}
	pthread_rwlock_unlock(&probe->gate);

	for (size_t i = 0; i < started; i++) {
		pthread_join(jobs[i].thread, NULL);
		start = !i || jobs[i].start < start ? jobs[i].start : start;
		end = jobs[i].end > end ? jobs[i].end : end;
	}
	free(jobs);
	errno = code;
	return code ? 0 : end - start;
}

/* Other programs only ever add time, so the fastest round is the most accurate. */
static double time_best(struct probe *probe, void (*work)(char *, size_t), size_t threads)
{
	double best = time_round(probe, work, threads);

	for (int round = 1; round < ROUNDS && best > 0; round++) {
		double time = time_round(probe, work, threads);

		best = time < best ? time : best;
	}
	return best;
}

/* These two give at least 1, or 0 with errno. */
static uint64_t bandwidth(struct probe *probe, void (*work)(char *, size_t))
{
	double time = time_best(probe, work, probe->nr_cpus);

	return time > 0 ? (uint64_t)((double)probe->size / 1e6 / time) + 1 : 0;
}

static uint64_t latency(struct probe *probe, void (*work)(char *, size_t))
{
	double time = time_best(probe, work, 1);

	return time > 0 ? (uint64_t)(time * 1e9 * LINK_STRIDE / (double)probe->size) + 1 : 0;
}

static bool measure_attributes(struct probe *probe, struct memid_info *id, void (*step_done)(void))
{
	const struct {
		uint64_t *value;
		uint64_t (*take)(struct probe *probe, void (*work)(char *, size_t));
		void (*work)(char *part, size_t size);
	} steps[PROBE_STEPS - 1] = {
		{ &id->read_latency, latency, read_chain },
		{ &id->write_latency, latency, write_chain },
		{ &id->read_bandwidth, bandwidth, read_part },
		{ &id->write_bandwidth, bandwidth, write_part },
	};

	make_chain(probe);
	for (size_t i = 0; i < PROBE_STEPS - 1; i++) {
		step_done();
		*steps[i].value = steps[i].take(probe, steps[i].work);
		if (!*steps[i].value)
			return false;
	}
	step_done();
	return true;
}

/* Those of the nearest CPUs that this process may use. */
static void find_cpus(struct probe *probe, const char *list)
{
	struct bitmask *nearest = numa_parse_cpustring_all(list);

	probe->cpus = nearest ? calloc(nearest->size, sizeof(*probe->cpus)) : NULL;
	for (unsigned int cpu = 0; probe->cpus && cpu < nearest->size; cpu++)
		if (numa_bitmask_isbitset(nearest, cpu) &&
		    numa_bitmask_isbitset(numa_all_cpus_ptr, cpu))
			probe->cpus[probe->nr_cpus++] = (int)cpu;
	if (nearest)
		numa_bitmask_free(nearest);
}

static size_t choose_size(const struct memid_info *id)
{
	long cache = sysconf(_SC_LEVEL3_CACHE_SIZE);
	size_t size = cache > 0 ? CACHE_FACTOR * (size_t)cache : 0;

	size = size < USUAL_SIZE ? USUAL_SIZE : size > MAX_SIZE ? MAX_SIZE : size;
	return (size < id->free / 2 ? size : id->free / 2) / WINDOW * WINDOW;
}

static const char *probe_buffer(struct probe *probe, struct memid_buf *buf, struct memid_info *id,
				void (*step_done)(void))
{
	struct memid_extent extent;

	if (!buf || memid_buf_resize(buf, probe->size))
		return memid_last_error();

	probe->array = memid_buf_data(buf);
	if (!measure_attributes(probe, id, step_done))
		return strerror(errno);

	if (memid_where(probe->array, probe->size, &extent, 1) != 1 || extent.id != (int)id->id)
		return "the kernel moved some pages meanwhile; try again";
	return NULL;
}

/* Measures @id, and calls @step_done PROBE_STEPS times. Returns NULL, or an error message. */
const char *probe_id(struct memid_info *id, void (*step_done)(void))
{
	struct memid_policy policy = { .mode = PMBIND_BIND, .nr_ids = 1, .ids = { id->id } };
	struct probe probe = { .size = choose_size(id), .gate = PTHREAD_RWLOCK_INITIALIZER };
	const char *failure = "this process may run on none of its nearest CPUs; widen its CPU affinity or cpuset";
	struct memid_buf *buf;

	if (probe.size < MIN_SIZE)
		return "it has too little room; measuring needs 16 MiB free";

	find_cpus(&probe, id->local_cpulist);
	if (probe.nr_cpus) {
		buf = memid_buf_new(&policy, WINDOW);
		failure = probe_buffer(&probe, buf, id, step_done);
		memid_buf_free(buf);
	}
	free(probe.cpus);
	return failure;
}
