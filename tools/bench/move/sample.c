// SPDX-License-Identifier: MIT
/* Takes one timing, then asks the kernel where the pages are and checks their contents. */
#include <err.h>
#include <numaif.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../common/clock.h"
#include "move.h"

static void *checked(void *pointer)
{
	if (!pointer || pointer == MAP_FAILED)
		err(1, "cannot make an array");
	return pointer;
}

/* The first and the last word of a page say which it is. */
static size_t *word_of(const struct array *array, size_t page, size_t last)
{
	return (size_t *)(array->addr + (page + last) * page_size()) - last;
}

static void fill(struct array *array, const struct place *place)
{
	if (mbind(array->addr, array->len, MPOL_BIND, place->mask, MAX_NODES + 1, 0) ||
	    madvise(array->addr, array->len, MADV_POPULATE_WRITE))
		err(1, "cannot put an array on node %d", place->node);
	for (size_t i = 0; i < array->nr_pages; i++)
		*word_of(array, i, 0) = *word_of(array, i, 1) = i + 1;
}

static struct array make_array(const struct stage *stage, size_t len, bool huge, enum start start)
{
	struct array array = { .nr_pages = (len + page_size() - 1) / page_size() };

	array.len = array.nr_pages * page_size();
	array.mapping = checked(mmap(NULL, array.len + huge_size(), PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	array.addr = array.mapping + -(uintptr_t)array.mapping % huge_size();
	array.pages = checked(calloc(array.nr_pages, sizeof(*array.pages)));
	array.heads = checked(calloc(array.nr_pages, sizeof(*array.heads)));
	array.nodes = checked(calloc(array.nr_pages, sizeof(*array.nodes)));
	array.status = checked(calloc(array.nr_pages, sizeof(*array.status)));

	for (size_t i = 0; i < array.nr_pages; i++) {
		array.pages[i] = array.addr + i * page_size();
		array.nodes[i] = stage->to.node;
		array.status[i] = -1;
		if (!(i * page_size() % huge_size()))
			array.heads[array.nr_heads++] = array.pages[i];
	}

	if (madvise(array.addr, array.len, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE))
		err(1, "this kernel has no transparent huge pages");
	if (start != UNTOUCHED)
		fill(&array, start == ON_SOURCE ? &stage->from : &stage->to);
	return array;
}

static void free_array(struct array *array)
{
	munmap(array->mapping, array->len + huge_size());
	free(array->pages);
	free(array->heads);
	free(array->nodes);
	free(array->status);
}

static void check_array(const struct stage *stage, const struct side *side, struct array *array)
{
	if (move_pages(0, array->nr_pages, array->pages, NULL, array->status, 0))
		err(1, "move_pages");

	for (size_t i = 0; i < array->nr_pages; i++) {
		size_t expected = side->start == UNTOUCHED ? 0 : i + 1;

		if (array->status[i] != stage->to.node)
			errx(1, "%s left page %zu on %d", side->name, i, array->status[i]);
		if (*word_of(array, i, 0) != expected || *word_of(array, i, 1) != expected)
			errx(1, "%s damaged page %zu", side->name, i);
	}
}

static double share_of_huge_pages(const struct array *array)
{
	FILE *file = checked(fopen("/proc/self/smaps", "re"));
	static const char key[] = "AnonHugePages:";
	char line[512], *rest;
	bool inside = false;
	double bytes = 0;

	while (fgets(line, sizeof(line), file)) {
		uintptr_t start = strtoul(line, &rest, 16);

		if (*rest == '-')
			inside = start - (uintptr_t)array->addr < array->len;
		else if (inside && !strncmp(line, key, strlen(key)))
			bytes += 1024 * strtod(line + strlen(key), NULL);
	}
	fclose(file);
	return bytes / (double)array->len;
}

static struct sample time_once(const struct stage *stage, const struct side *side, size_t len,
			       bool huge)
{
	struct array array = make_array(stage, len, huge, side->start);
	struct sample sample = { .seconds = -seconds_on(CLOCK_MONOTONIC) };

	if (side->run(stage, &array) < 0)
		err(1, "%s failed", side->name);
	sample.seconds += seconds_on(CLOCK_MONOTONIC);

	check_array(stage, side, &array);
	sample.huge = huge ? share_of_huge_pages(&array) : 0;
	free_array(&array);
	return sample;
}

static struct sample time_side(const struct stage *stage, const struct work *work,
			       const struct side *side)
{
	size_t len = side->len ?: work->len;
	struct sample mean = {};

	if (!work->cold)
		time_once(stage, side, len < 4 * huge_size() ? len : 4 * huge_size(), work->huge);

	for (int i = 0; i < work->repeats; i++) {
		struct sample sample = time_once(stage, side, len, work->huge);

		mean.seconds += sample.seconds * (double)work->len / (double)len / work->repeats;
		mean.huge += sample.huge / work->repeats;
	}
	return mean;
}

/* In a process of its own: one that has bound has an mmu notifier, which would slow the peers. */
struct sample take_sample(const struct stage *stage, const struct work *work,
			  const struct side *side)
{
	struct sample result, *shared = checked(mmap(NULL, sizeof(result), PROT_READ | PROT_WRITE,
						     MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	int status;
	pid_t child;

	fflush(NULL);
	child = fork();
	if (!child) {
		*shared = time_side(stage, work, side);
		_exit(0);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0 || status)
		errx(1, "cannot %s", work->name);

	result = *shared;
	munmap(shared, sizeof(result));
	return result;
}
