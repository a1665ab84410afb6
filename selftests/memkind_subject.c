// SPDX-License-Identifier: GPL-2.0
/*
 * usage: memkind_subject KIND|hbw|hbw-bind MIB [ALLOCATING-CPU TOUCHING-CPU]
 *
 * It is linked with Debian's libmemkind. It allocates and fills a block, and prints the MiB on each
 * node as in "0:8 1:4 ", with "pmem:8 " for those among them in a dax device. Or it prints why it could not.
 */
#include <errno.h>
#include <hbwmalloc.h>
#include <memkind.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernel.h"

#define NAMED(name) { #name, MEMKIND_##name }

static pthread_barrier_t allocated;
static char *block;
static size_t size;

static memkind_t kind_named(const char *name)
{
	const struct { const char *name; memkind_t kind; } kinds[] = {
		NAMED(DEFAULT), NAMED(REGULAR), NAMED(INTERLEAVE), NAMED(HBW), NAMED(HBW_ALL), NAMED(HBW_PREFERRED),
		NAMED(HBW_INTERLEAVE), NAMED(HBW_HUGETLB), NAMED(DAX_KMEM), NAMED(DAX_KMEM_ALL),
		NAMED(DAX_KMEM_PREFERRED), NAMED(DAX_KMEM_INTERLEAVE), NAMED(HIGHEST_CAPACITY),
		NAMED(HIGHEST_CAPACITY_PREFERRED), NAMED(HIGHEST_CAPACITY_LOCAL), NAMED(HIGHEST_CAPACITY_LOCAL_PREFERRED),
		NAMED(LOWEST_LATENCY_LOCAL), NAMED(LOWEST_LATENCY_LOCAL_PREFERRED), NAMED(HIGHEST_BANDWIDTH_LOCAL),
		NAMED(HIGHEST_BANDWIDTH_LOCAL_PREFERRED),
	};

	for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
		if (!strcmp(name, kinds[i].name))
			return kinds[i].kind;
	die("no kind %s", name);
}

static void *touch(void *cpu)
{
	pthread_barrier_wait(&allocated);
	if (cpu)
		run_on((int)strtol(cpu, NULL, 10));
	for (size_t at = 0; block && at < size; at += PAGE)
		block[at] = 1;
	return NULL;
}

static void print_places(void)
{
	size_t in_pmem = is_four_tiers() ? bytes_in(block, size, frames_named("dax0.0")) : 0;

	for (int node = 0; node < 4; node++)
		if (bytes_on(block, size, node) >= MIB / 2)
			printf("%d:%zu ", node, (bytes_on(block, size, node) + MIB / 2) / MIB);
	if (in_pmem >= MIB / 2)
		printf("pmem:%zu ", (in_pmem + MIB / 2) / MIB);
}

int main(int argc, char **argv)
{
	memkind_t kind;
	pthread_t toucher;
	bool is_hbw;
	int code;

	if (argc != 3 && argc != 5)
		die("wrong arguments");
	is_hbw = !strncmp(argv[1], "hbw", 3);
	kind = !is_hbw ? kind_named(argv[1]) : argv[1][3] ? MEMKIND_HBW : MEMKIND_HBW_PREFERRED;
	size = strtoul(argv[2], NULL, 10) * MIB;
	if ((is_hbw && argv[1][3] && hbw_set_policy(HBW_POLICY_BIND)) || pthread_barrier_init(&allocated, NULL, 2) ||
	    pthread_create(&toucher, NULL, touch, argc == 5 ? argv[4] : NULL))
		die("cannot start");
	if (argc == 5)
		run_on((int)strtol(argv[3], NULL, 10));

	block = is_hbw ? hbw_malloc(size) : memkind_malloc(kind, size);
	code = errno;
	pthread_barrier_wait(&allocated);
	pthread_join(toucher, NULL);
	if (!block) {
		printf("%s, available %d", code == ENOMEM ? "ENOMEM" : strerror(code), memkind_check_available(kind));
		return 0;
	}
	print_places();
	if (memkind_detect_kind(block) != kind)
		printf("of another kind");
	memkind_free(NULL, block);
	return 0;
}
