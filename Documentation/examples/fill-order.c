// SPDX-License-Identifier: MIT
/*
 * Binds an array to a policy a step at a time, and shows where it lands.
 *
 *	fill-order MIB POLICY
 *
 * Exits with 3 if the array does not fit.
 */
#include <err.h>
#include <errno.h>
#include <memoryids.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB		((size_t)1 << 20)
#define STEPS		8
#define BAR_WIDTH	56
#define MAX_EXTENTS	256

/* The letter of an extent: A for the first id of the list, B for the second, and so on. */
static int letter(const struct memid_policy *policy, const struct memid_extent *extent)
{
	if (extent->state != MEMID_RESIDENT)
		return '.';
	for (int i = 0; i < (int)policy->nr_ids && i < 26; i++)
		if (policy->ids[i] == (uint32_t)extent->id)
			return 'A' + i;
	return '?';
}

static void show(const char *array, size_t size, const struct memid_policy *policy)
{
	struct memid_extent extents[MAX_EXTENTS];
	ssize_t count = memid_where(array, size, extents, MAX_EXTENTS);
	size_t cell = 0;

	if (count < 0)
		errx(1, "%s", memid_last_error());

	putchar('[');
	for (ssize_t i = 0; i < count && i < MAX_EXTENTS; i++) {
		size_t end = extents[i].addr + extents[i].len - (uintptr_t)array;

		for (; cell < BAR_WIDTH && cell * (size / BAR_WIDTH) < end; cell++)
			putchar(letter(policy, &extents[i]));
	}
	puts("]");
	fflush(stdout);
}

static void summarise(const struct memid_policy *policy, const uint64_t *pages)
{
	struct memid_list *ids = memid_list_new();

	for (int i = 0; ids && i < (int)policy->nr_ids && i < 26; i++) {
		const struct memid_info *info = memid_list_find(ids, policy->ids[i]);

		if (info)
			printf("%c: %4zu MiB on id %u (%s, node %d)\n", 'A' + i,
			       (size_t)pages[i] * (size_t)getpagesize() / MIB, info->id,
			       info->class_name, info->node);
	}
	memid_list_free(ids);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	uint64_t pages[PMBIND_MAX_IDS] = {};
	struct memid_policy policy;
	struct memid_report report;
	size_t size, step;
	char *array, *end;
	int error = 0;

	size = argc == 3 ? strtoul(argv[1], &end, 10) : 0;
	if (!size || *end || size > SIZE_MAX / MIB)
		errx(2, "usage: fill-order MIB POLICY, such as: fill-order 560 hbm,ddr@3");
	if (memid_policy_parse(&policy, argv[2]))
		errx(2, "%s", memid_last_error());

	size *= MIB;
	step = size / STEPS;
	array = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (array == MAP_FAILED)
		err(1, "mmap");

	/* One call would do. The steps are there to be watched. */
	for (size_t done = 0; done < size && !error; done += step) {
		if (memid_bind_report(array + done, step, &policy, PMBIND_F_POPULATE, &report))
			error = errno;
		for (size_t i = 0; i < policy.nr_ids; i++)
			pages[i] += report.placed[i];
		show(array, size, &policy);
	}

	summarise(&policy, pages);
	if (error)
		errx(error == ENOMEM ? 3 : 1, "%s", memid_last_error());
	return 0;
}
