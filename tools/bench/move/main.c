// SPDX-License-Identifier: MIT
/*
 * Times an ordered move against the kernel's own calls, between the first ids of
 * two policies. Every run is checked for placement and contents.
 *
 *	move POLICY POLICY
 */
#include <err.h>
#include <memoryids.h>
#include <numaif.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define PAIRS		7
#define MAX_NODES	1024
#define WORD_BITS	(8 * (int)sizeof(long))
#define ALIGNMENT	((size_t)2 << 20)

struct place {
	struct memid_policy policy;
	int node;
	unsigned long mask[MAX_NODES / WORD_BITS];
};

struct array {
	char *addr;
	size_t len;
	size_t nr_pages;
	void **pages;
	int *nodes;
	int *status;
};

static long by_memoryids(struct array *array, const struct place *to)
{
	return memid_bind(array->addr, array->len, &to->policy, PMBIND_F_MOVE);
}

static long by_mbind(struct array *array, const struct place *to)
{
	return mbind(array->addr, array->len, MPOL_BIND, to->mask, MAX_NODES + 1, MPOL_MF_MOVE);
}

static long by_move_pages(struct array *array, const struct place *to)
{
	(void)to;
	return move_pages(0, array->nr_pages, array->pages, array->nodes, array->status, 0);
}

static const struct work {
	const char *name;
	size_t len;
	int advice;
} works[] = {
	{ "64 MiB of base pages", (size_t)64 << 20, MADV_NOHUGEPAGE },
	{ "64 MiB of huge pages", (size_t)64 << 20, MADV_HUGEPAGE },
	{ "16 KiB", (size_t)16 << 10, MADV_NOHUGEPAGE },
	{}
};

static struct place find_place(const char *text)
{
	struct memid_list *ids = memid_list_new();
	struct place place = {};

	if (!ids || memid_policy_parse(&place.policy, text))
		errx(1, "%s", memid_last_error());
	if (!place.policy.nr_ids)
		errx(1, "a policy stands for no memory on this machine");

	place.policy.mode = PMBIND_BIND;
	place.policy.nr_ids = 1;
	place.node = memid_list_find(ids, place.policy.ids[0])->node;
	place.mask[place.node / WORD_BITS] = 1UL << place.node % WORD_BITS;
	memid_list_free(ids);
	return place;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The seconds that @move takes on a fresh array. */
static double time_move(long (*move)(struct array *, const struct place *),
			const struct work *work, const struct place *from, const struct place *to)
{
	char *mapping = mmap(NULL, work->len + ALIGNMENT, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	size_t page = (size_t)getpagesize(), nr_pages = (work->len + page - 1) / page;
	struct array array = {
		mapping + -(uintptr_t)mapping % ALIGNMENT, work->len, nr_pages,
		calloc(nr_pages, sizeof(void *)), calloc(nr_pages, sizeof(int)),
		calloc(nr_pages, sizeof(int)),
	};
	double seconds;

	if (mapping == MAP_FAILED || !array.pages || !array.nodes || !array.status ||
	    madvise(array.addr, array.len, work->advice) || by_mbind(&array, from))
		err(1, "cannot make an array");
	for (size_t i = 0; i < nr_pages; i++) {
		array.pages[i] = array.addr + i * page;
		array.nodes[i] = to->node;
		*(size_t *)array.pages[i] = i;
	}

	seconds = now();
	if (move(&array, to) < 0)
		err(1, "%s: the move failed", work->name);
	seconds = now() - seconds;

	if (move_pages(0, nr_pages, array.pages, NULL, array.status, 0))
		err(1, "move_pages");
	for (size_t i = 0; i < nr_pages; i++)
		if (array.status[i] != to->node || *(size_t *)array.pages[i] != i)
			errx(1, "%s: page %zu is misplaced or damaged", work->name, i);

	munmap(mapping, work->len + ALIGNMENT);
	free(array.pages);
	free(array.nodes);
	free(array.status);
	return seconds;
}

static int compare(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static void print_ratios(double ratios[PAIRS])
{
	qsort(ratios, PAIRS, sizeof(*ratios), compare);
	printf("  %5.2f (%5.2f to %5.2f)", ratios[PAIRS / 2], ratios[0], ratios[PAIRS - 1]);
}

int main(int argc, char **argv)
{
	struct place to, from;

	if (argc != 3)
		errx(2, "usage: move POLICY POLICY, such as: move hbm ddr");
	to = find_place(argv[1]);
	from = find_place(argv[2]);
	if (to.node == from.node)
		errx(2, "both policies begin on node %d", to.node);

	printf("Their time over ours, median and range of %d pairs; above 1, we are faster.\n", PAIRS);
	printf("%-20s  %-22s  %s\n", "", "mbind", "move_pages");
	for (const struct work *work = works; work->name; work++) {
		double to_mbind[PAIRS], to_move_pages[PAIRS];

		for (int pair = 0; pair < PAIRS; pair++) {
			double ours = time_move(by_memoryids, work, &from, &to);

			to_mbind[pair] = time_move(by_mbind, work, &from, &to) / ours;
			to_move_pages[pair] = time_move(by_move_pages, work, &from, &to) / ours;
		}
		printf("%-20s", work->name);
		print_ratios(to_mbind);
		print_ratios(to_move_pages);
		putchar('\n');
	}
	return 0;
}
