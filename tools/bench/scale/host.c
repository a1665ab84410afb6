// SPDX-License-Identifier: MIT
/* What the library costs without the module: on a mock of a large machine, and in a sparse address space. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../lib/base/sysfs.h"
#include "../../common/clock.h"
#include "../spread.h"
#include "mock.h"
#include "scale.h"

#define SAMPLES	15
#define MIB	((size_t)1 << 20)
#define TIB	((size_t)1 << 40)

typedef void (*work)(const char *text);

struct sample {
	double seconds;
	struct mock_counts counts;
};

static void parse(const char *text)
{
	struct memid_policy policy;

	if (memid_policy_parse(&policy, text))
		errx(EXIT_FAILURE, "%s", memid_last_error());
}

/* A bind reads as much for one page as for each 64 MiB. The last node is the furthest into the files. */
static void bind_page(const char *text)
{
	struct memid_policy policy = { .mode = PMBIND_BIND, .nr_ids = 1, .ids = { MOCK_NODES - 1 } };
	size_t page = (size_t)getpagesize();

	(void)text;
	bind_or_exit(map(page), page, &policy, PMBIND_F_POPULATE);
}

static void list_ids(const char *text)
{
	struct memid_list *ids = memid_list_new();

	(void)text;
	if (!ids || memid_list_count(ids) != MOCK_NODES)
		errx(EXIT_FAILURE, "the library does not see the mock");
	memid_list_free(ids);
}

static struct sample time_call(work call, const char *text)
{
	double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);

	mock_counts = (struct mock_counts){};
	call(text);
	return (struct sample){ seconds_on(CLOCK_THREAD_CPUTIME_ID) - start, mock_counts };
}

/* Each sample is a new process, so the first call finds nothing that the library remembers. */
static void time_work(const char *name, work call, const char *text)
{
	struct sample *calls = mmap(NULL, 2 * sizeof(*calls), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	double first[SAMPLES], second[SAMPLES];
	int status;

	if (calls == MAP_FAILED)
		err(EXIT_FAILURE, "mmap");
	fflush(stdout);
	for (int i = 0; i < SAMPLES; i++) {
		if (!fork()) {
			calls[0] = time_call(call, text);
			calls[1] = time_call(call, text);
			_exit(EXIT_SUCCESS);
		}
		if (wait(&status) < 0 || status) {
			mock_end();
			errx(EXIT_FAILURE, "%s has failed", name);
		}
		first[i] = calls[0].seconds * 1e3;
		second[i] = calls[1].seconds * 1e3;
	}
	printf("  %-16s %7.2f ms, and %7.2f ms at first; %4lu paths, %4lu opened, %8lu bytes\n", name,
	       spread_of(second, SAMPLES).median, spread_of(first, SAMPLES).median, calls->counts.lookups,
	       calls->counts.files, calls->counts.bytes);
	munmap(calls, 2 * sizeof(*calls));
}

static void time_mock(const struct mock *mock, const char *kind)
{
	printf("a mock of %d nodes and %d CPUs%s:\n", MOCK_NODES, mock->nr_cpus, kind);
	mock_write(mock);
	time_work("parse hbm,ddr", parse, "hbm,ddr");
	time_work("bind a page", bind_page, NULL);
	time_work("parse capacity", parse, "capacity");
	time_work("list the ids", list_ids, NULL);
	mock_end();
}

/* In microseconds. */
static double time_file(const char *path)
{
	double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
	char text[4096];

	for (int i = 0; i < 1000; i++) {
		int fd = open(path, O_RDONLY | O_CLOEXEC);

		if (fd < 0 || read(fd, text, sizeof(text)) < 0)
			err(EXIT_FAILURE, "%s", path);
		close(fd);
	}
	return (seconds_on(CLOCK_THREAD_CPUTIME_ID) - start) * 1e3;
}

/* The kernel has to write a file of sysfs for each reader, and the mock does not. */
static void compare_files(const struct mock *mock)
{
	static const char *const paths[] = { SYSFS_NODES "/has_memory", SYSFS_NODES "/node0/meminfo" };

	for (size_t i = 0; i < sizeof(paths) / sizeof(*paths); i++) {
		double real = time_file(paths[i]);

		mock_write(mock);
		printf("%s takes %.1f us on the mock, and %.1f us on this host\n", paths[i], time_file(paths[i]), real);
		mock_end();
	}
}

static void time_sparse_range(size_t stride)
{
	size_t count = TIB / stride;
	char *addr = map(TIB);
	ssize_t found;
	double time;

	madvise(addr, TIB, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++)
		addr[i * stride + stride / 2] = 1;

	time = seconds_on(CLOCK_THREAD_CPUTIME_ID);
	found = memid_where(addr, TIB, NULL, 0);
	time = seconds_on(CLOCK_THREAD_CPUTIME_ID) - time;
	if (found != (ssize_t)(2 * count + 1))
		errx(EXIT_FAILURE, "memid_where() has found %zd extents around %zu pages", found, count);
	printf("memid_where() on 1 TiB with %5zu scattered pages: %8.2f ms\n", count, time * 1e3);
	munmap(addr, TIB);
}

/* All times are CPU time, and those on the mock are medians. */
void time_without_module(void)
{
	struct mock mock = mock_default(192), larger = mock_default(1536);

	time_mock(&mock, "");
	time_mock(&larger, "");
	mock.has_kmem = true;
	time_mock(&mock, ", with its HBM on dax devices");
	mock.has_kmem = false;
	mock.has_hmat = false;
	time_mock(&mock, ", without an HMAT");
	compare_files(&mock);

	if (memid_has_module()) {
		puts("memid_where() is not timed, because the module is loaded");
		return;
	}
	time_sparse_range(TIB);
	time_sparse_range(1024 * MIB);
	time_sparse_range(16 * MIB);
}
