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
#include <sched.h>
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
#define LARGE_SIZE	(160 * MIB)
#define PAIRS		7
#define MOVE_PAIRS	31
#define SETTLE_SECONDS	3
#define IDLE_SECONDS	10

static int nodes[2];
static char policies[2][sizeof("bind:hbm@-2147483648,ddr@-2147483648")];

/* The longest wait of a running subject, in seconds. It is in shared memory. */
static _Atomic double *longest_stall;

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

/* Notes the time since @start, and returns the present. */
static double note_stall(double start)
{
	double now = seconds_on(CLOCK_MONOTONIC);

	if (now - start > *longest_stall)
		*longest_stall = now - start;
	return now;
}

/* The write waits while its page is on the way, and mprotect() while anyone holds the mmap_lock. */
static _Noreturn void time_stalls(const struct subject *subject)
{
	size_t page = (size_t)getpagesize();
	double start = seconds_on(CLOCK_MONOTONIC);

	for (size_t at = 0;; at = (at + MIB + page) % subject->len) {
		subject->addr[at] = 1;
		start = note_stall(start);
		mprotect((void *)longest_stall, page, PROT_READ | PROT_WRITE);
		start = note_stall(start);
	}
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
		time_stalls(&subject);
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

static void compare_moves(const char *name, int advice, size_t len, const char *target)
{
	struct subject subject = start_subject(len, len, advice);
	double ratios[MOVE_PAIRS];
	struct spread spread;

	time_round_trip(&subject, true);
	time_round_trip(&subject, false);
	for (int pair = 0; pair < MOVE_PAIRS; pair++) {
		double times[2];

		times[pair % 2] = time_round_trip(&subject, pair % 2);
		times[!(pair % 2)] = time_round_trip(&subject, !(pair % 2));
		ratios[pair] = times[false] / times[true];
	}
	spread = spread_of(ratios, MOVE_PAIRS);
	printf("%zu MiB of %s pages: %.2f times as fast as migrate_pages(2), from %.2f to %.2f (target: %s)\n", len / MIB, name,
	       spread.median, spread.least, spread.most, target);
	stop_subject(&subject);
}

/* The subject gets a CPU to itself, so that it waits only for the move. */
static void compare_stalls(const char *name, int advice)
{
	struct subject subject = start_subject(MOVED_SIZE, MOVED_SIZE, advice);
	cpu_set_t all, own = {}, others;
	double stalls[2][PAIRS];
	struct spread ours, theirs;

	CPU_SET((size_t)sched_getcpu(), &own);
	if (sched_getaffinity(0, sizeof(all), &all))
		err(EXIT_FAILURE, "sched_getaffinity");
	CPU_XOR(&others, &all, &own);
	if (sched_setaffinity(subject.pid, sizeof(own), &own) || sched_setaffinity(0, sizeof(others), &others))
		err(EXIT_FAILURE, "cannot give the subject a CPU of its own");

	kill(subject.pid, SIGCONT);
	time_round_trip(&subject, true);
	for (int i = 0; i < 2 * PAIRS; i++) {
		*longest_stall = 0;
		time_round_trip(&subject, i % 2);
		stalls[i % 2][i / 2] = *longest_stall * 1000;
	}
	ours = spread_of(stalls[true], PAIRS);
	theirs = spread_of(stalls[false], PAIRS);
	printf("%s pages: the longest stall is %.1f ms, from %.1f to %.1f (target: 20); under migrate_pages(2) %.1f, from %.1f to %.1f\n",
	       name, ours.median, ours.least, ours.most, theirs.median, theirs.least, theirs.most);
	stop_subject(&subject);
	sched_setaffinity(0, sizeof(all), &all);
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

	longest_stall = mmap(NULL, sizeof(*longest_stall), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (longest_stall == MAP_FAILED)
		err(EXIT_FAILURE, "cannot map shared memory");

	compare_moves("base", MADV_NOHUGEPAGE, MOVED_SIZE, "2");
	compare_moves("huge", MADV_HUGEPAGE, MOVED_SIZE, "1");
	compare_moves("base", MADV_NOHUGEPAGE, LARGE_SIZE, "2");
	compare_moves("huge", MADV_HUGEPAGE, LARGE_SIZE, "1");
	compare_stalls("base", MADV_NOHUGEPAGE);
	compare_stalls("huge", MADV_HUGEPAGE);
	time_pass("32 MiB", 32 * MIB, 32 * MIB);
	time_pass("320 MiB", 320 * MIB, 320 * MIB);
	time_pass("32 MiB in a mapping of 1 TiB", 32 * MIB, MIB * MIB);
	time_idle_keeper();
	return EXIT_SUCCESS;
}
