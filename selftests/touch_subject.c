// SPDX-License-Identifier: GPL-2.0
/*
 * touch_subject WAY MIB MIB: the main thread allocates one array, and a thread on each of
 * two CPUs fills that much of it. WAY says how they get there. The output is like triad's.
 */
#include <errno.h>
#include <linux/futex.h>
#include <memoryids/heap.h>
#include <numaif.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "kernel.h"

#define NODES		4
#define LONGEST_TICK	0.01
#define HUGE_ORDER	9
#define ZONE_NAME_WIDTH	9

struct worker {
	pthread_t thread;
	volatile pid_t tid;
	cpu_set_t cpus;
	char *part;
	size_t len;
};

static const char *way;
static pthread_barrier_t barrier;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static volatile int go;

static bool is(const char *name)
{
	return !strcmp(way, name);
}

static bool is_heap(void)
{
	return strstr(way, "heap");
}

/* These ways name how a thread waits until its maker has pinned it. */
static bool waits_otherwise(void)
{
	return is("semaphore") || is("condition") || is("futex") || is("spin");
}

static double cpu_seconds(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

/* One that spins learns of the pinning from a timer, within a tick of its own CPU time. */
static void spin_past_a_tick(void)
{
	double start;

	while (!go)
		continue;
	for (start = cpu_seconds(); cpu_seconds() - start < 3 * LONGEST_TICK;)
		continue;
}

static void wait_until_pinned(void)
{
	if (is("semaphore")) {
		sem_wait(&semaphore);
	} else if (is("condition")) {
		pthread_mutex_lock(&mutex);
		while (!go)
			pthread_cond_wait(&condition, &mutex);
		pthread_mutex_unlock(&mutex);
	} else if (is("futex")) {
		do
			syscall(SYS_futex, &go, FUTEX_WAIT, 0, NULL);
		while (!go);
	} else if (is("spin")) {
		spin_past_a_tick();
	} else {
		pthread_barrier_wait(&barrier);
	}
}

static void let_them_go(void)
{
	pthread_mutex_lock(&mutex);
	go = 1;
	pthread_mutex_unlock(&mutex);
	pthread_cond_broadcast(&condition);
	syscall(SYS_futex, &go, FUTEX_WAKE, 2);
	sem_post(&semaphore);
	sem_post(&semaphore);
	if (!waits_otherwise())
		pthread_barrier_wait(&barrier);
}

static bool faults_may_go_to(void *addr, int node)
{
	unsigned long mask = 0;

	get_mempolicy(NULL, &mask, MASK_BITS, addr, MPOL_F_ADDR);
	return mask >> node & 1;
}

/* The last two of the columns count the free blocks of one huge page and of two. */
static long free_huge_pages(int node)
{
	const char *zone = read_text("/proc/buddyinfo");
	char header[32], *rest;
	long total = 0;

	snprintf(header, sizeof(header), "Node %d, zone", node);
	while ((zone = strstr(zone, header))) {
		zone += strlen(header) + ZONE_NAME_WIDTH;
		for (int order = 0; order <= HUGE_ORDER + 1; order++, zone = rest) {
			long blocks = strtol(zone, &rest, 10);

			total += order < HUGE_ORDER ? 0 : blocks << (order - HUGE_ORDER);
		}
	}
	return total;
}

/* The threads take turns, as read_text() has one buffer. */
static bool is_nearly_full(int node)
{
	bool is_full;

	pthread_mutex_lock(&mutex);
	is_full = node_levels(node).spare <= (int64_t)(3 * MIB) || free_huge_pages(node) < 2;
	pthread_mutex_unlock(&mutex);
	return is_full;
}

/* Gives the heap's watcher its turn whenever the thread's own HBM is nearly full, so that nothing races. */
static void wait_for_watcher(char *addr, int cpu)
{
	int hbm = cpu + 2;

	if (!within(30, !faults_may_go_to(addr, hbm) || !is_nearly_full(hbm)))
		die("node %d is full, and the block's faults still go there", hbm);
}

static void *work(void *argument)
{
	static const struct timespec second = { .tv_sec = 1 };
	struct worker *worker = argument;

	worker->tid = gettid();
	if (is("itself") || is_heap())
		sched_setaffinity(0, sizeof(cpu_set_t), &worker->cpus);
	if (is("syscall"))
		syscall(SYS_sched_setaffinity, 0, sizeof(cpu_set_t), &worker->cpus);
	if (is("asleep") && nanosleep(&second, NULL))
		die("the sleep was cut short");
	wait_until_pinned();

	for (size_t at = 0; at < worker->len; at += PAGE) {
		if (is_heap() && at % HUGE_PAGE == 0)
			wait_for_watcher(worker->part + at, sched_getcpu());
		worker->part[at] = 1;
	}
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

	if (is("maker") || is("asleep") || waits_otherwise())
		pthread_setaffinity_np(worker->thread, sizeof(cpu_set_t), &worker->cpus);
	if (is("tid"))
		sched_setaffinity(worker->tid, sizeof(cpu_set_t), &worker->cpus);
	if (is("unseen") && shell("env -u LD_PRELOAD taskset -p %d %d >/dev/null", 1 << cpu, worker->tid))
		die("taskset failed");
}

static char *allocate(size_t len)
{
	struct memid_heap *heap = is_heap() ? memid_heap_get(getenv("HEAP_POLICY") ?: "hbm,ddr", 0) : NULL;
	char *block;

	if (!is("heap-moved"))
		return heap ? memid_heap_aligned_alloc(heap, HUGE_PAGE, len) : aligned_alloc(HUGE_PAGE, len);

	/* It outgrows its addresses, and so moves while it is untouched. */
	block = memid_heap_aligned_alloc(heap, HUGE_PAGE, len);
	return block ? memid_heap_realloc(heap, block, len + 64 * MIB) : NULL;
}

static void fail_to_bind(char *addr, size_t len)
{
	const struct memid_policy absent = { .mode = PMBIND_PREFERRED, .nr_ids = 1, .ids = { 999 } };

	if (!memid_bind(addr, len, &absent, 0) || errno != ENODEV)
		die("a bind to an id that does not exist was not ENODEV");
}

/* Takes all of the first HBM with a mapping of its own, as a neighbour would. It may give half back, in small pieces. */
static void crowd_first_hbm(bool fragments)
{
	size_t len = (size_t)node_levels(2).spare + 16 * MIB, piece = 16 * PAGE;
	char *memory = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned long mask = 1 << 2;

	if (memory == MAP_FAILED || mbind(memory, len, MPOL_PREFERRED, &mask, MASK_BITS, 0))
		die("cannot map the neighbour's memory");
	if (fragments)
		madvise(memory, len, MADV_NOHUGEPAGE);
	memset(memory, 1, len);
	for (size_t at = 0; fragments && at + piece <= len; at += 2 * piece)
		madvise(memory + at, piece, MADV_DONTNEED);
}

static bool is_watched(void)
{
	return field(read_text("/proc/self/status"), "Threads:") > 1;
}

/* Reads the block, which maps the zero page, and gives its first page another policy. The watcher must stay. */
static void use_without_writing(char *addr, size_t len)
{
	if (madvise(addr, len, MADV_POPULATE_READ) || mbind(addr, PAGE, MPOL_LOCAL, NULL, 0, 0))
		die("cannot read the block");
	if (within(5, !is_watched()))
		die("the block is no longer watched");
}

static void write_and_await_move(char *addr, size_t len)
{
	memset(addr, 1, len);
	if (!within(120, bytes_on(addr, len, 2) > 0))
		die("no page has come to the first HBM");
}

/* A node can get free pages back after it was filled, from a per-CPU list or from kswapd. */
static bool cache_keeps_faults_off(int cache, char *addr)
{
	add_cache(cache, 2, node_levels(2).spare - (int64_t)MIB);
	return !faults_may_go_to(addr, 2);
}

/* Moves a block to the first DDR while the watcher is moving its pages from there. */
static void rebind_during_sweep(char *addr, size_t len)
{
	struct memid_policy ddr;
	int cache;

	run_on(0);
	cache = fill_with_cache(2);
	if (memid_policy_parse(&ddr, "ddr") || !within(30, cache_keeps_faults_off(cache, addr)))
		die("the block's faults still go to the first HBM, which has %ld KiB spare; %s", node_levels(2).spare / 1024,
		    is_watched() ? "it is watched" : "the watcher has ended");
	write_and_await_move(addr, len / 2);
	if (memid_bind(addr, len, &ddr, PMBIND_F_MOVE))
		die("cannot bind the block: %s", memid_last_error());
	printf("%zu MiB in HBM\n", bytes_on(addr, len, 2) / MIB);
}

/* Writes all but the last page, and that one only when the first HBM is full of page cache. */
static void write_last_page_late(char *addr, size_t len)
{
	char *last = addr + len - PAGE;
	int cache;

	run_on(0);
	madvise(addr, len, MADV_NOHUGEPAGE);
	memset(addr, 1, len - PAGE);
	cache = fill_with_cache(2);
	if (!within(30, cache_keeps_faults_off(cache, last)))
		die("the last page is not steered");
	*last = 1;
	printf("%s", within(60, node_of(last) == 2 && !is_watched()) ? "in HBM, and alone" : "left");
}

/* Page cache leaves 24 MiB of the first HBM free. Prints where the faults of a range of @len begin. */
static void begin_near_cache(size_t len)
{
	char *hole = map_on(2, 24 * MIB, MADV_HUGEPAGE), *addr = map(len, MADV_NORMAL);

	fill_with_cache(2);
	munmap(hole, 24 * MIB);
	drain_cpu_lists(2);
	if (memid_bind_first_touch(addr, len, "hbm,ddr"))
		die("cannot bind the range: %s", memid_last_error());
	printf("%s", faults_may_go_to(addr, 2) ? "HBM" : "DDR");
}

/* memid-run's rebalancer stripes two later mappings, so a whole pass has seen the block. */
static void outwait_rebalancer(char *addr, size_t len)
{
	memset(addr, 1, len);
	for (int i = 0; i < 2; i++) {
		char *later = map(len, MADV_NORMAL);

		memset(later, 1, len);
		if (!within(60, bytes_on(later, len, 2) + bytes_on(later, len, 3) > 0))
			die("the rebalancer does not come");
	}
	printf("%zu MiB in DDR", (bytes_on(addr, len, 0) + bytes_on(addr, len, 1)) / MIB);
}

static bool main_thread_has_ended(void)
{
	return strstr(read_text("/proc/self/status"), "zombie");
}

static void add_rebalancer_and_rename_threads(void)
{
	struct memid_policy policy;

	if (memid_policy_parse(&policy, "hbm") || memid_bind(map(PAGE, MADV_NORMAL), PAGE, &policy, PMBIND_F_KEEP))
		die("%s", memid_last_error());
	if (!within(10, field(read_text("/proc/self/status"), "Threads:") == 5))
		die("the library does not have its four threads");
	for (int thread = getpid() + 1, left = 4; left; thread++)
		left -= !try_write("renamed", "/proc/self/task/%d/comm", thread);
}

static void *run_workers(void *argument)
{
	struct worker *workers = argument;
	cpu_set_t first = {};

	if (is("heap-orphaned") && !within(10, main_thread_has_ended()))
		die("the main thread lives on");
	/* Its name, which the workers inherit, does not make a thread the library's. */
	if (is("heap-orphaned"))
		prctl(PR_SET_NAME, "memid-steer");

	/* The threads then start on the wrong socket, as those of a pinned main thread do. */
	CPU_SET(0, &first);
	if (!is("unseen"))
		sched_setaffinity(0, sizeof(first), &first);

	pthread_barrier_init(&barrier, NULL, 3);
	sem_init(&semaphore, 0, 0);
	for (int i = 0; i < 2; i++)
		start(&workers[i], i);
	let_them_go();

	for (int i = 0; i < 2; i++)
		pthread_join(workers[i].thread, NULL);
	if ((is("heap-cached") || is("heap-fragmented") || is("heap-far")) && !within(120, !is_watched()))
		die("the watcher does not finish its moves");

	for (int i = 0; i < 2; i++) {
		printf("thread %d :", i);
		for (int node = 0; node < NODES; node++)
			if (bytes_on(workers[i].part, workers[i].len, node))
				printf(" %zu MiB on node %d", bytes_on(workers[i].part, workers[i].len, node) / MIB, node);
		putchar('\n');
	}
	return NULL;
}

/* It ends with the nodes that it began with. An HBM that had left would get no faults until the watcher's next look. */
static void change_cpuset(void)
{
	write_text("0", "/sys/fs/cgroup/touch/cgroup.procs");
	write_text("0,2-3", "/sys/fs/cgroup/touch/cpuset.mems");
	write_text("0-3", "/sys/fs/cgroup/touch/cpuset.mems");
}

int main(int argc, char **argv)
{
	static struct worker workers[2];
	pthread_t heir;
	size_t len;
	char *array;

	if (argc != 4)
		die("usage: touch_subject WAY MIB MIB");
	way = argv[1];
	for (int i = 0; i < 2; i++)
		workers[i].len = strtoul(argv[2 + i], NULL, 10) * MIB;
	len = workers[0].len + workers[1].len;
	if (is("near-cache")) {
		begin_near_cache(len);
		return 0;
	}
	array = allocate(len);
	if (!array)
		die("cannot allocate");
	for (int i = 0; i < 2; i++)
		workers[i].part = array + i * workers[0].len;

	if (is("heap-refused"))
		fail_to_bind(array, len);
	if (is("heap-confined"))
		change_cpuset();
	if (is("heap-cached"))
		fill_with_cache(2);
	if (is("heap-read"))
		use_without_writing(array, len);
	if (is("heap-crowded") || is("heap-fragmented"))
		crowd_first_hbm(is("heap-fragmented"));

	if (is("heap-rebound")) {
		rebind_during_sweep(array, len);
		return 0;
	}
	if (is("heap-rebalanced")) {
		outwait_rebalancer(array, len);
		return 0;
	}
	if (is("heap-late")) {
		write_last_page_late(array, len);
		return 0;
	}
	if (is("heap-forked") || is("heap-child")) {
		pid_t child = fork();

		if (child)
			return exit_status(child);
	}

	/* The heap's watcher must not keep such a process alive, or lose its output. */
	if (is("heap-renamed"))
		add_rebalancer_and_rename_threads();
	if (is("heap-exit") || is("heap-child") || is("heap-renamed")) {
		printf("%s", is_watched() ? "watched" : "alone");
		pthread_exit(NULL);
	}
	if (is("heap-orphaned") && !pthread_create(&heir, NULL, run_workers, workers))
		pthread_exit(NULL);

	run_workers(workers);
	return 0;
}
