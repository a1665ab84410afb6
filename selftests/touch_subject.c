// SPDX-License-Identifier: GPL-2.0
/*
 * touch_subject WAY MIB MIB: the main thread allocates one array, and a thread on each of
 * two CPUs fills that much of it. WAY says how they get there. The output is like triad's.
 */
#include <memoryids/heap.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "kernel.h"

#define NODES		4
#define LONGEST_TICK	0.01

struct worker {
	pthread_t thread;
	volatile pid_t tid;
	cpu_set_t cpus;
	char *part;
	size_t len;
};

static const char *way;
static pthread_barrier_t pinned;

static bool is(const char *name)
{
	return !strcmp(way, name);
}

static double cpu_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

/* A thread that another one has pinned follows within one tick of its own CPU time. */
static void run_past_a_tick(void)
{
	double start = cpu_seconds();

	while (cpu_seconds() - start < 3 * LONGEST_TICK)
		continue;
}

static void *work(void *argument)
{
	static const struct timespec second = { .tv_sec = 1 };
	struct worker *worker = argument;

	worker->tid = gettid();
	if (is("itself") || is("heap"))
		sched_setaffinity(0, sizeof(cpu_set_t), &worker->cpus);
	if (is("syscall"))
		syscall(SYS_sched_setaffinity, 0, sizeof(cpu_set_t), &worker->cpus);
	if (is("asleep") && nanosleep(&second, NULL))
		die("the sleep was cut short");
	pthread_barrier_wait(&pinned);
	if (is("maker") || is("tid") || is("asleep"))
		run_past_a_tick();

	for (size_t at = 0; at < worker->len; at += PAGE)
		worker->part[at] = 1;
	return NULL;
}

static void start(struct worker *worker, int cpu)
{
	pthread_attr_t attributes;

	CPU_SET(cpu, &worker->cpus);
	pthread_attr_init(&attributes);
	if (is("attributes"))
		pthread_attr_setaffinity_np(&attributes, sizeof(cpu_set_t), &worker->cpus);
	if (pthread_create(&worker->thread, &attributes, work, worker) || !within(10, worker->tid))
		die("cannot start a thread");

	if (is("maker") || is("asleep"))
		pthread_setaffinity_np(worker->thread, sizeof(cpu_set_t), &worker->cpus);
	if (is("tid"))
		sched_setaffinity(worker->tid, sizeof(cpu_set_t), &worker->cpus);
	if (is("unseen") && shell("env -u LD_PRELOAD taskset -p %d %d >/dev/null", 1 << cpu, worker->tid))
		die("taskset failed");
}

int main(int argc, char **argv)
{
	struct worker workers[2] = {};
	cpu_set_t first = {};
	size_t len;
	char *array;

	if (argc != 4)
		die("usage: touch_subject WAY MIB MIB");
	way = argv[1];
	for (int i = 0; i < 2; i++)
		workers[i].len = strtoul(argv[2 + i], NULL, 10) * MIB;
	len = workers[0].len + workers[1].len;
	array = is("heap") ? memid_heap_aligned_alloc(memid_heap_get("hbm,ddr", 0), HUGE_PAGE, len) :
			     aligned_alloc(HUGE_PAGE, len);
	if (!array)
		die("cannot allocate");

	/* The threads then start on the wrong socket, as those of a pinned main thread do. */
	CPU_SET(0, &first);
	if (!is("unseen"))
		sched_setaffinity(0, sizeof(first), &first);

	pthread_barrier_init(&pinned, NULL, 3);
	for (int i = 0; i < 2; i++) {
		workers[i].part = array + i * workers[0].len;
		start(&workers[i], i);
	}
	pthread_barrier_wait(&pinned);

	for (int i = 0; i < 2; i++) {
		pthread_join(workers[i].thread, NULL);
		printf("thread %d :", i);
		for (int node = 0; node < NODES; node++)
			if (bytes_on(workers[i].part, workers[i].len, node))
				printf(" %zu MiB on node %d", bytes_on(workers[i].part, workers[i].len, node) / MIB, node);
		putchar('\n');
	}
	return 0;
}
