// SPDX-License-Identifier: MIT
/*
 * Moving another process: memid_move() beside migrate_pages(2), which is all that
 * migratepages(8) calls; and what keeping and counting a target cost.
 *
 *	outside NODE NODE
 *
 * Each node must hold one id, of class ddr or hbm.
 */
#include <err.h>
#include <errno.h>
#include <memoryids.h>
#include <numaif.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../common/cli.h"
#include "../../common/clock.h"
#include "../spread.h"

#define MIB		((size_t)1 << 20)
#define MOVED_SIZE	(64 * MIB)
#define PAIRS		7
#define SETTLE_SECONDS	3
#define IDLE_SECONDS	10

static int nodes[2];
static char policies[2][sizeof("bind:hbm@-2147483648,ddr@-2147483648")];

/* A child that has filled @len bytes at @addr, of a mapping of @reserved. */
struct subject {
	pid_t pid;
	char *addr;
	size_t len;
	size_t reserved;
	int advice;
};

static void fill_on_first_node(const struct subject *subject)
{
	unsigned long mask = 1UL << nodes[0];

	if (madvise(subject->addr, subject->reserved, subject->advice) ||
	    mbind(subject->addr, subject->reserved, MPOL_PREFERRED, &mask, sizeof(mask) * 8, 0))
		err(EXIT_FAILURE, "cannot set up the mapping");
	memset(subject->addr, 1, subject->len);
}

static struct subject start_subject(size_t len, size_t reserved, int advice)
{
	char *area = mmap(NULL, reserved + 2 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct subject subject = { area == MAP_FAILED ? -1 : fork(), area + -(uintptr_t)area % (2 * MIB), len, reserved, advice };

	if (subject.pid < 0)
		err(EXIT_FAILURE, "cannot start a subject");
	if (!subject.pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		fill_on_first_node(&subject);
		raise(SIGSTOP);
		_exit(0);
	}
	munmap(area, reserved + 2 * MIB);
	waitpid(subject.pid, NULL, WUNTRACED);
	return subject;
}

static void stop_subject(const struct subject *subject)
{
	kill(subject->pid, SIGKILL);
	waitpid(subject->pid, NULL, 0);
}

static void move_by_library(const struct subject *subject, int to, const struct memid_move_options *options)
{
	struct memid_target *target = memid_target_open_pid(subject->pid);

	if (!target || (memid_move(target, policies[to], options, NULL) && errno != ECANCELED))
		errx(EXIT_FAILURE, "%s", memid_last_error());
	memid_target_close(target);
}

static void move_by_kernel(const struct subject *subject, int to)
{
	unsigned long old = 1UL << nodes[!to], new = 1UL << nodes[to];

	if (migrate_pages(subject->pid, sizeof(old) * 8, &old, &new) < 0)
		err(EXIT_FAILURE, "migrate_pages");
}

static void check_arrival(const struct subject *subject, int to)
{
	for (char *page = subject->addr + MIB; page < subject->addr + subject->len; page += 2 * MIB) {
		int node = -1;

		if (move_pages(subject->pid, 1, (void **)&page, NULL, &node, 0) || node != nodes[to])
			errx(EXIT_FAILURE, "a page is on node %d, and not on %d", node, nodes[to]);
	}
}

/* The seconds of a move there and back. */
static double time_round_trip(const struct subject *subject, bool by_library)
{
	double sum = 0;

	for (int to = 1; to >= 0; to--) {
		double start = seconds_on(CLOCK_MONOTONIC);

		if (by_library)
			move_by_library(subject, to, NULL);
		else
			move_by_kernel(subject, to);
		sum += seconds_on(CLOCK_MONOTONIC) - start;
		check_arrival(subject, to);
	}
	return sum;
}

static void compare_moves(const char *name, int advice, const char *target)
{
	struct subject subject = start_subject(MOVED_SIZE, MOVED_SIZE, advice);
	double ratios[PAIRS];
	struct spread spread;

	time_round_trip(&subject, true);
	time_round_trip(&subject, false);
	for (int pair = 0; pair < PAIRS; pair++) {
		double times[2];

		times[pair % 2] = time_round_trip(&subject, pair % 2);
		times[!(pair % 2)] = time_round_trip(&subject, !(pair % 2));
		ratios[pair] = times[false] / times[true];
	}
	spread = spread_of(ratios, PAIRS);
	printf("%s pages: %.2f times as fast as migrate_pages(2), from %.2f to %.2f (target: %s)\n", name, spread.median,
	       spread.least, spread.most, target);
	stop_subject(&subject);
}

/* The CPU time of a pass that has nothing to move. */
static void time_pass(const char *name, size_t len, size_t reserved)
{
	struct subject subject = start_subject(len, reserved, MADV_NOHUGEPAGE);
	double times[PAIRS];

	for (int i = 0; i < PAIRS; i++) {
		times[i] = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
		move_by_library(&subject, 0, NULL);
		times[i] = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - times[i];
	}
	printf("a pass over %s: %.1f ms\n", name, spread_of(times, PAIRS).median * 1000);
	stop_subject(&subject);
}

/* @context holds the wall and the CPU time at which the count began, once the first passes are over. */
static bool count_idle_time(const struct memid_move_report *report, void *context)
{
	double *start = context, now = seconds_on(CLOCK_MONOTONIC), used = seconds_on(CLOCK_PROCESS_CPUTIME_ID);

	(void)report;
	if (!start[1] && now > start[0] + SETTLE_SECONDS) {
		start[0] = now;
		start[1] = used;
	}
	if (!start[1] || now < start[0] + IDLE_SECONDS)
		return true;
	printf("keeping an idle target: %.2f%% of a CPU (target: under 1%%)\n", 100 * (used - start[1]) / (now - start[0]));
	return false;
}

static void time_idle_keeper(void)
{
	struct subject subject = start_subject(MOVED_SIZE, MOVED_SIZE, MADV_NOHUGEPAGE);
	double start[2] = { seconds_on(CLOCK_MONOTONIC) };

	move_by_library(&subject, 0, &(struct memid_move_options){ .flags = MEMID_MOVE_KEEP, .progress = count_idle_time,
								   .context = start });
	stop_subject(&subject);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(EXIT_USAGE, "usage: outside NODE NODE");
	for (int i = 0; i < 2; i++) {
		nodes[i] = parse_positive(argv[1 + i], "a node");
		snprintf(policies[i], sizeof(policies[i]), "bind:hbm@%d,ddr@%d", nodes[i], nodes[i]);
	}

	compare_moves("base", MADV_NOHUGEPAGE, "2");
	compare_moves("huge", MADV_HUGEPAGE, "1");
	time_pass("32 MiB", 32 * MIB, 32 * MIB);
	time_pass("320 MiB", 320 * MIB, 320 * MIB);
	time_pass("32 MiB in a mapping of 1 TiB", 32 * MIB, MIB * MIB);
	time_idle_keeper();
	return EXIT_SUCCESS;
}
