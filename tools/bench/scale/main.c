// SPDX-License-Identifier: MIT
/*
 * What bindings cost while they stand: time and kernel memory by their number,
 * and the CPU time of an idle rebalancer. It needs the module.
 *
 *	scale POLICY
 *
 * Without an argument it measures the library without the module, in host.c.
 */
#include <err.h>
#include <memoryids.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../common/clock.h"
#include "scale.h"

#define KEPT_SIZE	((size_t)512 << 20)
#define SETTLE_SECONDS	5
#define IDLE_SECONDS	20

static long slab_bytes(void)
{
	static const char key[] = "SUnreclaim:";
	FILE *file = fopen("/proc/meminfo", "re");
	char line[128];
	long kib = -1;

	while (file && fgets(line, sizeof(line), file))
		if (!strncmp(line, key, strlen(key)))
			kib = strtol(line + strlen(key), NULL, 10);
	if (kib < 0)
		errx(EXIT_FAILURE, "no %s in /proc/meminfo", key);
	fclose(file);
	return kib * 1024;
}

char *map(size_t len)
{
	char *addr = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (addr == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	return addr;
}

void bind_or_exit(char *addr, size_t len, const struct memid_policy *policy, unsigned int flags)
{
	if (memid_bind(addr, len, policy, flags))
		errx(EXIT_FAILURE, "%s", memid_last_error());
}

/* Every other page, so that no two bindings join. The mapping stays, or its slabs would be reused. */
static void make_bindings(const struct memid_policy *policy, size_t count)
{
	size_t page = (size_t)getpagesize();
	char *addr = map(2 * count * page);
	double time = seconds_on(CLOCK_THREAD_CPUTIME_ID);
	long bytes = slab_bytes();

	for (size_t i = 0; i < count; i++)
		bind_or_exit(addr + 2 * i * page, page, policy, PMBIND_F_POPULATE);
	printf("%6zu bindings: %6.0f us and %5ld bytes of kernel memory each\n", count,
	       (seconds_on(CLOCK_THREAD_CPUTIME_ID) - time) * 1e6 / (double)count,
	       (slab_bytes() - bytes) / (long)count);
}

/* This thread sleeps, so the process's time is the rebalancer's. */
static void time_idle_rebalancer(const struct memid_policy *policy)
{
	char *addr = map(KEPT_SIZE);
	double time;

	madvise(addr, KEPT_SIZE, MADV_NOHUGEPAGE);
	bind_or_exit(addr, KEPT_SIZE, policy, PMBIND_F_POPULATE | PMBIND_F_KEEP);
	sleep(SETTLE_SECONDS);

	time = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
	sleep(IDLE_SECONDS);
	time = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - time;
	printf("an idle rebalancer: %.3f%% of a CPU per GiB (target: under 0.5%%)\n",
	       100 * time / IDLE_SECONDS * (double)(1 << 30) / KEPT_SIZE);
	munmap(addr, KEPT_SIZE);
}

int main(int argc, char **argv)
{
	struct memid_policy policy;

	if (argc > 2)
		errx(2, "usage: scale [POLICY]");
	if (argc < 2) {
		time_without_module();
		return EXIT_SUCCESS;
	}
	if (memid_policy_parse(&policy, argv[1]))
		errx(EXIT_FAILURE, "%s", memid_last_error());

	time_idle_rebalancer(&policy);
	make_bindings(&policy, 1000);
	make_bindings(&policy, 10000);
	return EXIT_SUCCESS;
}
