// SPDX-License-Identifier: MIT
/* A workload that counts its own reads, and the share of them that a node serves by the kernel's word. */
#include <err.h>
#include <math.h>
#include <numaif.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "load.h"

#define ZIPF_EXPONENT 0.99

/* Zeroed, and shared with later children. */
void *allocate(size_t count, size_t size)
{
	void *array = mmap(NULL, count * size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (array == MAP_FAILED)
		err(EXIT_FAILURE, "cannot allocate");
	return array;
}

pid_t start_child(void)
{
	pid_t child = fork();

	if (child < 0)
		err(EXIT_FAILURE, "cannot start a child");
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return child;
}

void stop_child(pid_t child)
{
	int status;

	if (kill(child, SIGKILL) || waitpid(child, &status, 0) != child || !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		errx(EXIT_FAILURE, "a child has ended before its time");
}

/* Scatters the hot items anew. */
void load_shuffle(struct load *load)
{
	static unsigned short seed[3] = { 1, 2, 3 };

	for (size_t i = load->count; i > 1; i--) {
		size_t other = (size_t)nrand48(seed) % i;
		uint32_t item = load->by_rank[other];

		load->by_rank[other] = load->by_rank[i - 1];
		load->by_rank[i - 1] = item;
	}
}

void load_init(struct load *load, enum pattern pattern, size_t count, size_t size)
{
	double total = 0, sum = 0;

	*load = (struct load){ pattern, count, size, 0, 0, allocate(count, sizeof(*load->items)), allocate(count, sizeof(uint32_t)),
			       allocate(count, sizeof(uint32_t)), allocate(count, sizeof(uint32_t)) };
	for (size_t rank = 0; rank < count; rank++)
		total += pow((double)rank + 1, -ZIPF_EXPONENT);
	for (size_t rank = 0; rank < count; rank++) {
		sum += pow((double)rank + 1, -ZIPF_EXPONENT);
		load->limits[rank] = (uint32_t)(sum / total * UINT32_MAX);
		load->by_rank[rank] = (uint32_t)rank;
	}
	load_shuffle(load);
}

/* Picks an item, and counts a read of it. */
uint32_t load_pick(const struct load *load, uint64_t *state)
{
	size_t low = 0, high = load->count - 1;
	uint32_t random, item;

	*state = load->pattern == SWEEP ? *state + 1 : *state * 6364136223846793005 + 1442695040888963407;
	random = (uint32_t)(*state >> 32);
	while (load->pattern == ZIPF && low < high) {
		size_t middle = (low + high) / 2;

		if (load->limits[middle] < random)
			low = middle + 1;
		else
			high = middle;
	}
	if (load->pattern == SWEEP && *state > high)
		*state = 0;
	item = load->pattern == ZIPF ? load->by_rank[low] : (uint32_t)(load->pattern == SWEEP ? *state : random * load->count >> 32);
	atomic_store_explicit(&load->reads[item], load->reads[item] + 1, memory_order_relaxed);
	return item;
}

static void fill_on(int node, char *addr, size_t len)
{
	unsigned long mask = 1UL << node;

	if (mbind(addr, len, MPOL_PREFERRED, &mask, sizeof(mask) * 8, 0))
		err(EXIT_FAILURE, "cannot prefer node %d", node);
	memset(addr, 1, len);
	mbind(addr, len, MPOL_DEFAULT, NULL, 0, 0);
}

/* A sweep reads each item a cache line in every KiB. The other patterns read one line of it. */
static _Noreturn void read_for_ever(const struct load *load)
{
	for (uint64_t state = 0;;) {
		const _Atomic char *item = load->items[load_pick(load, &state)];

		if (load->pattern != SWEEP)
			atomic_load(&item[state >> 11 & (load->size - 1)]);
		for (size_t offset = 0; load->pattern == SWEEP && offset < load->size; offset += KIB)
			atomic_load(&item[offset]);
	}
}

/* Each item is a page, and the first @fast_bytes of them start on the first node. The reader stays on CPU 0. */
void load_start(struct load *load, size_t fast_bytes, const int nodes[2])
{
	size_t len = load->count * load->size;
	cpu_set_t first = {};

	load->reader = start_child();
	load->owner = load->reader;
	if (!load->reader) {
		char *data = aligned_alloc(2 * MIB, len);

		CPU_SET(0, &first);
		if (!data || sched_setaffinity(0, sizeof(first), &first) ||
		    madvise(data, len, load->size == 2 * MIB ? MADV_HUGEPAGE : MADV_NOHUGEPAGE))
			err(EXIT_FAILURE, "cannot set up the data");
		fill_on(nodes[0], data, fast_bytes);
		fill_on(nodes[1], data + fast_bytes, len - fast_bytes);
		for (size_t i = 0; i < load->count; i++)
			load->items[i] = data + i * load->size;
		raise(SIGSTOP);
		read_for_ever(load);
	}
	waitpid(load->reader, NULL, WUNTRACED);
	kill(load->reader, SIGCONT);
}

/* Counts the reads of the next @seconds, and then asks where the items are. */
struct share load_share(const struct load *load, int node, unsigned int seconds)
{
	uint32_t *reads = allocate(load->count, sizeof(*reads));
	int *nodes = allocate(load->count, sizeof(*nodes));
	double total = 0, served = 0, best = 0;
	size_t held = 0;

	for (size_t i = 0; i < load->count; i++)
		reads[i] = load->reads[i];
	sleep(seconds);
	for (size_t i = 0; i < load->count; i++)
		reads[i] = load->reads[i] - reads[i];
	if (move_pages(load->owner, load->count, load->items, NULL, nodes, 0))
		err(EXIT_FAILURE, "cannot ask where the pages are");

	for (size_t i = 0; i < load->count; i++) {
		total += reads[i];
		served += nodes[i] == node ? reads[i] : 0;
		held += nodes[i] == node;
	}
	/* The ranks, and not the counts, say which items are best: the highest counts are partly luck. */
	for (size_t rank = 0; rank < held; rank++)
		best += reads[load->by_rank[rank]];
	munmap(reads, load->count * sizeof(*reads));
	munmap(nodes, load->count * sizeof(*nodes));
	return (struct share){ served / total, best / total, held * load->size };
}

void load_end(struct load *load)
{
	stop_child(load->reader);
	munmap(load->items, load->count * sizeof(*load->items));
	munmap(load->by_rank, load->count * sizeof(uint32_t));
	munmap((void *)load->reads, load->count * sizeof(uint32_t));
	munmap(load->limits, load->count * sizeof(uint32_t));
}
