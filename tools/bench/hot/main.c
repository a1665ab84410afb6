// SPDX-License-Identifier: MIT
/*
 * The share of a workload's reads that a fast node serves under the mode hot, and under the
 * kernel's own ways. It needs root, and shrinks the fast node with pages that nobody uses.
 *
 *	hot FAST-NODE SLOW-NODE WORK...
 *
 * A WORK is one of those below, stat, or redis=PID:SOCKET.
 */
#include <err.h>
#include <memoryids.h>
#include <numaif.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../common/cli.h"
#include "../../common/clock.h"
#include "load.h"

#define DATA		(256 * MIB)
#define REDIS_DATA	(128 * MIB)
#define MOST_LOCKED	(512 * MIB)
#define BASE		(4 * KIB)
#define HUGE		(2 * MIB)
#define TIME_ALLOWED	30
#define PER_MINUTE	60
#define POLICY_SIZE	128
#define BALANCING	"/proc/sys/kernel/numa_balancing"

static int nodes[2];
static char *locked;

/* What the mover has moved so far. It is in shared memory. */
static _Atomic uint64_t *moved;

static void write_number(const char *path, size_t number)
{
	FILE *file = fopen(path, "we");

	if (!file || fprintf(file, "%zu", number) < 0 || fclose(file))
		err(EXIT_FAILURE, "cannot write %s", path);
}

/* Compaction also empties the per-CPU lists, which would hide some of it. */
static uint64_t room_of_fast_node(void)
{
	struct memid_list *ids;
	uint64_t room = 0;

	write_number("/proc/sys/vm/compact_memory", 1);
	ids = memid_list_new();
	if (!ids)
		errx(EXIT_FAILURE, "%s", memid_last_error());
	for (size_t i = 0; i < memid_list_count(ids); i++)
		room += memid_list_get(ids, i)->node == nodes[0] ? memid_list_get(ids, i)->free : 0;
	memid_list_free(ids);
	return room;
}

static void set_ballast(uint64_t bytes)
{
	char path[sizeof("/sys/devices/system/node/node-2147483648/hugepages/hugepages-2048kB/nr_hugepages")];

	snprintf(path, sizeof(path), "/sys/devices/system/node/node%d/hugepages/hugepages-2048kB/nr_hugepages", nodes[0]);
	write_number(path, bytes / HUGE);
}

/* NUMA balancing stays off until the placement by address has been measured. */
static void restore_fast_node(void)
{
	write_number(BALANCING, 0);
	if (locked)
		munmap(locked, MOST_LOCKED);
	locked = NULL;
	set_ballast(0);
}

/* Leaves it @bytes of room. Locked pages take what is too scattered for hugetlb. */
static void shrink_fast_node(size_t bytes)
{
	unsigned long mask = 1UL << nodes[0];

	if (room_of_fast_node() < bytes)
		errx(EXIT_FAILURE, "node %d has too little room", nodes[0]);
	set_ballast(room_of_fast_node() - bytes);
	locked = mmap(NULL, MOST_LOCKED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (locked == MAP_FAILED || madvise(locked, MOST_LOCKED, MADV_NOHUGEPAGE) || madvise(locked, MOST_LOCKED, MADV_DONTFORK) ||
	    mbind(locked, MOST_LOCKED, MPOL_PREFERRED, &mask, sizeof(mask) * 8, 0))
		err(EXIT_FAILURE, "cannot map pages to lock");

	/* A fault may go to another node rather than take the last of the room. The results say how much is held. */
	for (size_t len = 0, room, before = SIZE_MAX; (room = room_of_fast_node()) >= bytes + MIB && room + MIB <= before; before = room) {
		len += room - bytes;
		if (len > MOST_LOCKED || mlock(locked, len))
			errx(EXIT_FAILURE, "cannot shrink node %d", nodes[0]);
	}
}

static bool note_moved(const struct memid_move_report *report, void *unused)
{
	(void)unused;
	*moved = report->moved;
	return true;
}

static pid_t start_mover(pid_t pid)
{
	struct memid_move_options options = { .flags = MEMID_MOVE_KEEP, .progress = note_moved };
	char policy[POLICY_SIZE];
	pid_t mover;

	/* That is the default on a machine with several nodes. */
	write_number(BALANCING, 1);
	*moved = 0;
	mover = start_child();
	if (mover)
		return mover;
	snprintf(policy, sizeof(policy), "hot:hbm@%d,ddr@%d,ddr@%d,pmem@%d", nodes[0], nodes[0], nodes[1], nodes[1]);
	memid_move(memid_target_open_pid(pid), policy, &options, NULL);
	errx(EXIT_FAILURE, "%s", memid_last_error());
}

static void print_share(const char *when, struct share share)
{
	printf("  %-32s %.2f of a possible %.2f, with %zu MiB\n", when, share.serves, share.best, share.bytes / MIB);
}

static void report_after_time_allowed(const struct load *load, const char *when)
{
	sleep(TIME_ALLOWED - 2);
	print_share(when, load_share(load, nodes[0], 2));
}

static uint64_t kib_in(pid_t pid, const char *file, const char *key)
{
	char path[sizeof("/proc/-2147483648/smaps_rollup")], line[256];
	uint64_t kib = 0;
	FILE *lines;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
	lines = fopen(path, "re");
	if (!lines)
		err(EXIT_FAILURE, "cannot read %s", path);
	while (fgets(line, sizeof(line), lines))
		if (!strncmp(line, key, strlen(key)))
			kib = strtoull(line + strlen(key), NULL, 10);
	fclose(lines);
	return kib;
}

static void report_steady_state(const struct load *load, pid_t mover, unsigned int seconds)
{
	uint64_t before = *moved;
	clockid_t clock;
	double used;

	if (clock_getcpuclockid(mover, &clock))
		errx(EXIT_FAILURE, "the mover has ended");
	used = seconds_on(clock);
	sleep(seconds);
	printf("  in the next %u s it moved %.2f%% of the data a minute, and took %.1f%% of a CPU and %.1f MiB\n", seconds,
	       100.0 * (double)(*moved - before) / (double)(load->count * load->size) * PER_MINUTE / seconds,
	       100 * (seconds_on(clock) - used) / seconds, (double)kib_in(mover, "status", "VmHWM:") / KIB);
}

static void run_command(char *const words[])
{
	pid_t child = start_child();
	int status;

	if (!child) {
		execvp(*words, words);
		err(EXIT_FAILURE, "cannot run %s", *words);
	}
	if (waitpid(child, &status, 0) != child || status)
		errx(EXIT_FAILURE, "%s has failed", *words);
}

static void run_peer(const char *name, char *action)
{
	char fast[sizeof("-2147483648")], slow[sizeof(fast)];

	snprintf(fast, sizeof(fast), "%d", nodes[0]);
	snprintf(slow, sizeof(slow), "%d", nodes[1]);
	run_command((char *[]){ "peers.sh", action, (char *)name, fast, slow, NULL });
}

static const struct work {
	const char *name;
	const char *title;
	enum pattern pattern;
	size_t size;
	size_t data;
	const char *peer;
} works[] = {
	{ "base", "Zipf reads of base pages (targets: 0.82, and under 3% of a CPU)", ZIPF, BASE, DATA, NULL },
	{ "huge", "Zipf reads of huge pages (target: 0.65)", ZIPF, HUGE, DATA, NULL },
	{ "uniform", "Uniform reads of base pages (target: under 1% a minute)", UNIFORM, BASE, DATA, NULL },
	{ "uniform-huge", "Uniform reads of huge pages (target: the same)", UNIFORM, HUGE, DATA, NULL },
	{ "sweep", "A sweep over base pages (target: the same)", SWEEP, BASE, DATA, NULL },
	{ "sweep-huge", "A sweep over huge pages (target: the same)", SWEEP, HUGE, DATA, NULL },
	{ "small", "Zipf reads of 48 MiB", ZIPF, BASE, 48 * MIB, NULL },
	{ "large", "Zipf reads of 480 MiB", ZIPF, BASE, 480 * MIB, NULL },
	{ "tiering", "Zipf reads of base pages, under NUMA tiering", ZIPF, BASE, DATA, "tiering" },
	{ "tiering-huge", "Zipf reads of huge pages, under NUMA tiering", ZIPF, HUGE, DATA, "tiering" },
	{ "damon", "Zipf reads of base pages, under DAMON", ZIPF, BASE, DATA, "damon" },
	{ "damon-huge", "Zipf reads of huge pages, under DAMON", ZIPF, HUGE, DATA, "damon" },
};

/* The load has started. With a @peer, that places it instead. */
static void follow(struct load *load, const char *peer, bool shifts)
{
	pid_t mover = 0;

	print_share("by address", load_share(load, nodes[0], 1));
	if (peer)
		run_peer(peer, "start");
	else
		mover = start_mover(load->owner);

	report_after_time_allowed(load, "after 30 s");
	if (mover)
		report_steady_state(load, mover, load->pattern == ZIPF ? TIME_ALLOWED : PER_MINUTE);
	if (shifts) {
		load_shuffle(load);
		report_after_time_allowed(load, "30 s after the hot set has moved");
	}
	if (load->size == HUGE)
		printf("  %zu MiB are in huge pages\n", (size_t)kib_in(load->owner, "smaps_rollup", "AnonHugePages:") / KIB);

	if (peer)
		run_peer(peer, "stop");
	else
		stop_child(mover);
	load_end(load);
}

static void run_work(const char *name)
{
	const struct work *work = works, *end = works + sizeof(works) / sizeof(*works);
	struct load load;

	while (work < end && strcmp(work->name, name) != 0)
		work++;
	if (work == end)
		errx(EXIT_USAGE, "no work '%s'", name);

	puts(work->title);
	load_init(&load, work->pattern, work->data / work->size, work->size);
	load_start(&load, work->data / 4, nodes);
	shrink_fast_node(0);
	follow(&load, work->peer, work->pattern == ZIPF && work->data == DATA);
}

/* The server prefers the fast node, and is empty so far. */
static void run_redis(char *operand)
{
	const char *pid = strsep(&operand, ":");
	struct load load;

	puts("Zipf reads of the values of redis");
	load_init(&load, ZIPF, REDIS_DATA / BASE, BASE);
	shrink_fast_node(REDIS_DATA / 4);
	load_start_on_redis(&load, parse_positive(pid, "a PID"), operand ?: "");
	follow(&load, NULL, false);
}

/* The true shares to hold against the curve of memid-stat. */
static void run_stat(void)
{
	char pid[sizeof("-2147483648")];
	struct load load;

	puts("memid-stat --heat on Zipf reads of base pages");
	load_init(&load, ZIPF, DATA / BASE, BASE);
	load_start(&load, DATA / 4, nodes);
	snprintf(pid, sizeof(pid), "%d", load.owner);
	run_command((char *[]){ "memid-stat", "--heat", pid, NULL });
	for (size_t pages = MIB / BASE; pages < load.count; pages *= 4)
		printf("  the hottest %zu MiB get %.0f%%\n", pages * BASE / MIB, 100.0 * load.limits[pages - 1] / UINT32_MAX);
	load_end(&load);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(EXIT_USAGE, "usage: hot FAST-NODE SLOW-NODE WORK...");
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (int i = 0; i < 2; i++)
		nodes[i] = strcmp(argv[1 + i], "0") ? parse_positive(argv[1 + i], "a node") : 0;
	moved = allocate(1, sizeof(*moved));

	for (int i = 3; i < argc; i++) {
		restore_fast_node();
		if (!strncmp(argv[i], "redis=", strlen("redis=")))
			run_redis(argv[i] + strlen("redis="));
		else if (!strcmp(argv[i], "stat"))
			run_stat();
		else
			run_work(argv[i]);
	}
	restore_fast_node();
	return EXIT_SUCCESS;
}
