// SPDX-License-Identifier: MIT
/*
 * Times the arena and the buffer against other allocators, and says which targets
 * they meet.
 *
 *	alloc [small|large|grow]
 *
 * A process has one malloc(), tuned when it starts. So each measurement is a new
 * process, and the contenders take turns for several rounds.
 */
#include <dlfcn.h>
#include <err.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "contenders.h"

#define ROUNDS		5
#define WORKER		"--worker"
#define NR_TARGETS	2

/* How many times our time the time of @peer must be at least. */
struct target {
	int peer;
	double ratio;
	const char *text;
};

static const struct work {
	const char *name;
	const char *title;
	const char *unit;
	double ns_per_unit;
	struct target targets[NR_TARGETS];
} works[NR_WORKS] = {
	[SMALL] = {
		"small", "1,000 allocations of 8 to 256 bytes, then release; per allocation", "ns", 1,
		{ { BUMP, 1 / 1.3, "within 1.3 times a bump pointer" },
		  { GLIBC, 8, "8 times as fast as glibc" } },
	},
	[LARGE] = {
		"large", "Fill and drop 128 + 256 MiB; per pass, from the third on", "ms", 1e6,
		{ { BUMP, 1 / 1.05, "within 1.05 times a reused buffer" },
		  { GLIBC, 10, "10 times as fast as glibc" } },
	},
	[GROW] = {
		"grow", "Double 4 KiB to 1 GiB at alignment 64, filling it", "ms", 1e6,
		{ { COPYING, 2, "twice as fast as posix_memalign + memcpy" },
		  { GLIBC, 1, "no slower than glibc's realloc" } },
	},
};

static struct result results[NR_CONTENDERS][ROUNDS];

/* The loader only warns of a library that it cannot preload. */
static void check_malloc(const struct contender *contender)
{
	const char *wanted = contender->preload ?: "libc.so";
	Dl_info info;

	if (!dladdr(dlsym(RTLD_DEFAULT, "malloc"), &info) || !strstr(info.dli_fname, wanted))
		errx(1, "malloc() does not come from %s; is that installed?", wanted);
}

static int run_worker(const char *work, const char *name)
{
	for (const struct contender *c = contenders; c < contenders + NR_CONTENDERS; c++) {
		for (int w = 0; w < NR_WORKS; w++) {
			struct result result;

			if (!c->run[w] || strcmp(work, works[w].name) != 0 ||
			    strcmp(name, c->name) != 0)
				continue;
			check_malloc(c);
			result = c->run[w]();
			return write(STDOUT_FILENO, &result, sizeof(result)) != sizeof(result);
		}
	}
	errx(2, "no work %s for %s", work, name);
}

static struct result measure(const struct work *work, const struct contender *contender)
{
	char preload[64], *environment[] = { preload, (char *)contender->tuning, NULL };
	struct result result;
	int fds[2], status;
	ssize_t got;
	pid_t child;

	snprintf(preload, sizeof(preload), "LD_PRELOAD=%s", contender->preload ?: "");
	child = pipe(fds) ? -1 : fork();
	if (child < 0)
		err(1, "cannot start a process");
	if (!child) {
		dup2(fds[1], STDOUT_FILENO);
		execle("/proc/self/exe", "alloc", WORKER, work->name, contender->name, NULL,
		       environment);
		_exit(127);
	}

	close(fds[1]);
	got = read(fds[0], &result, sizeof(result));
	close(fds[0]);
	if (waitpid(child, &status, 0) != child || status || got != sizeof(result))
		errx(1, "%s failed at the %s work", contender->name, work->name);
	return result;
}

/* Fills @ratios with the time of contender @c over ours, round by round, and sorts them. */
static double median_ratio(int c, struct result *ratios)
{
	for (int round = 0; round < ROUNDS; round++)
		ratios[round] = (struct result){
			.time = results[c][round].time / results[OURS][round].time,
		};
	return median_by_time(ratios, ROUNDS).time;
}

static void print_contender(const struct work *work, int c)
{
	struct result sorted[ROUNDS], ratios[ROUNDS], median;
	double ratio = median_ratio(c, ratios);

	memcpy(sorted, results[c], sizeof(sorted));
	median = median_by_time(sorted, ROUNDS);
	printf("  %-28s %9.2f %7.2f (%6.2f to %6.2f) %9.0f", contenders[c].name,
	       median.time / work->ns_per_unit, ratio, ratios[0].time, ratios[ROUNDS - 1].time,
	       median.faults);
	if (median.misaligned > 0)
		printf("  lost the alignment %.0f times", median.misaligned);
	putchar('\n');
}

static void print_result(bool met, const char *text)
{
	printf("  %-6s %s: ", met ? "met" : "MISSED", text);
}

static void print_targets(const struct work *work)
{
	struct result ratios[ROUNDS];
	double copied = 0;

	for (const struct target *t = work->targets; t < work->targets + NR_TARGETS; t++) {
		double ratio = median_ratio(t->peer, ratios);

		print_result(ratio >= t->ratio, t->text);
		printf("%.2f\n", t->ratio < 1 ? 1 / ratio : ratio);
	}
	if (work != &works[GROW])
		return;

	for (int round = 0; round < ROUNDS; round++)
		copied += results[OURS][round].copied;
	print_result(copied == 0, "no byte copied");
	printf("%.0f, against %.0f for %s\n", copied / ROUNDS, results[COPYING][0].copied,
	       contenders[COPYING].name);
}

static void run_work(int w)
{
	const struct work *work = &works[w];

	printf("%s\n  %-28s %6s %s %7s %18s %9s\n", work->title, "", "CPU", work->unit, "/ ours",
	       "range", "faults");
	fflush(stdout);

	/* Every other round goes backwards, so that no one always follows the same neighbour. */
	for (int round = 0; round < ROUNDS; round++) {
		for (int turn = 0; turn < NR_CONTENDERS; turn++) {
			int c = round % 2 ? NR_CONTENDERS - 1 - turn : turn;

			if (contenders[c].run[w])
				results[c][round] = measure(work, &contenders[c]);
		}
	}

	for (int c = 0; c < NR_CONTENDERS; c++)
		if (contenders[c].run[w])
			print_contender(work, c);
	print_targets(work);
	putchar('\n');
}

int main(int argc, char **argv)
{
	bool found = false;

	if (argc == 4 && !strcmp(argv[1], WORKER))
		return run_worker(argv[2], argv[3]);

	for (int w = 0; w < NR_WORKS; w++) {
		if (argc == 1 || (argc == 2 && !strcmp(argv[1], works[w].name))) {
			run_work(w);
			found = true;
		}
	}
	if (!found)
		errx(2, "usage: alloc [small|large|grow]");
	return 0;
}
