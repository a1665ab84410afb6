// SPDX-License-Identifier: MIT
/*
 * The report at exit: all of --report, and under bind how much lay off the list. Usage peaks
 * just before memory is released, so it is surveyed then and at exit.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "../base/lines.h"
#include "../os/target.h"
#include "preload.h"

#define TEXT_SIZE	900

/* Above those that shell scripts name, and that programs expect open() to return. */
#define FIRST_FD	100

/* Without --report, releases that come closer together than this share one check. */
#define CHECK_PAUSE_NS	10000000

/* Its functions run in exit() before those of atexit(), with which many programs close standard error. */
int at_thread_exit(void (*run)(void *), void *argument, void *object) __asm__("__cxa_thread_atexit_impl");

/* Guards what follows. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct usage peak;
static size_t most_resident, last_resident, growth;

/* The process that has yet to report, or 0. A child of vfork() is not it. */
static _Atomic pid_t reporter;
static _Atomic uint64_t next_check;

/* Standard error as it was at the start, and with --report a copy, in case the program closes it. */
static struct stat output_file;
static int output = STDERR_FILENO;

static bool lists_all_memory(void)
{
	struct nodemask allowed = target_allowed_nodes(&own_target);

	for (size_t i = 0; i < settings.lists.ids->count; i++)
		if (nodemask_has(&allowed, settings.lists.ids->entries[i].node) && rank_of_id(i) == RANK_OTHER)
			return false;
	return true;
}

static bool lists_only_nodes(void)
{
	for (size_t i = 0; i < settings.lists.ids->count; i++)
		if (settings.lists.ids->sources[i] != SOURCE_WHOLE_NODE && rank_of_id(i) != RANK_OTHER)
			return false;
	return true;
}

/* A survey's cost grows with the process, so wait for a new peak of RSS or for much turnover. */
static void survey_if_grown(void *unused)
{
	size_t resident = lines_number("/proc/thread-self/status", "VmRSS:", 0) * 1024;

	(void)unused;
	pthread_mutex_lock(&lock);
	growth += resident - min_size(resident, last_resident);
	last_resident = resident;
	if (resident > most_resident + max_size(MIB, most_resident / 64) || growth > max_size(MIB, resident / 2)) {
		if (settings.report || room_is_short())
			survey(&peak);
		most_resident = max_size(most_resident, resident);
		growth = 0;
	}
	pthread_mutex_unlock(&lock);
}

bool will_report(void)
{
	return reporter;
}

void report_before_release(void)
{
	uint64_t now;

	if (!reporter)
		return;
	now = nanoseconds(CLOCK_MONOTONIC_COARSE);
	if (settings.report || now >= next_check) {
		next_check = now + CHECK_PAUSE_NS;
		isolate(survey_if_grown, NULL);
	}
}

static bool is_output(int fd)
{
	struct stat file;

	return !fstat(fd, &file) && file.st_dev == output_file.st_dev && file.st_ino == output_file.st_ino;
}

/* In integers, as the program's locale may have another decimal point. */
static void append(char *text, size_t bytes, const char *what)
{
	size_t len = strlen(text), tenths = (bytes * 10 + MIB / 2) / MIB;

	snprintf(text + len, TEXT_SIZE - len, "%s%zu.%zu MiB %s", len ? ", " : "", tenths / 10,
		 tenths % 10, what);
}

static void describe_peaks(char text[TEXT_SIZE])
{
	char what[64];

	for (size_t i = 0; i < settings.lists.ids->count; i++) {
		const struct memid_info *info = &settings.lists.ids->entries[i];

		snprintf(what, sizeof(what), "on id %u (%s)", info->id, info->class_name);
		if (peak.on[i] || rank_of_id(i) == RANK_FIRST)
			append(text, peak.on[i], what);
	}
	if (peak.unknown)
		append(text, peak.unknown, "on ids that cannot be told");
	append(text, peak.spilled, "spilled");
	if (peak.off_list >= MIB / 20)
		append(text, peak.off_list, "of that off the list");
}

/* No fault can aim at a device or a part of a node, so there a little is always off the list. */
static void print_report(void *unused)
{
	char text[TEXT_SIZE] = "";
	int fd;

	(void)unused;
	pthread_mutex_lock(&lock);
	survey(&peak);
	if (settings.report)
		describe_peaks(text);
	else if (peak.off_list >= (lists_only_nodes() ? MIB / 20 : MIB))
		append(text, peak.off_list, "off the list: page faults cannot fail, so they took other memory");
	pthread_mutex_unlock(&lock);

	/* The program may have a file of its own under either number by now. */
	fd = is_output(output) ? output : STDERR_FILENO;
	if (*text && is_output(fd))
		print_message(fd, "memid-run: %s[%d]: peak %s%s\n", program_name(), getpid(), text,
			      peak.incomplete ? "; incomplete, as the kernel would not say where some lay" : "");
}

/* With in_library set, this is an exit from a signal handler, and a lock may be held. */
__attribute__((destructor)) void report_at_exit(void)
{
	pid_t self_pid = reporter && is_active() ? getpid() : 0;
	int code = errno;

	if (!self_pid || !atomic_compare_exchange_strong(&reporter, &self_pid, 0))
		return;
	self.in_library = true;
	isolate(print_report, NULL);
	self.in_library = false;
	errno = code;
}

static void at_exit_of_main_thread(void *unused)
{
	(void)unused;
	report_at_exit();
}

/* A copy of standard error would keep a daemon's pipe open, so only --report makes one. */
int report_init(void)
{
	if (!settings.report && (settings.mode != PMBIND_BIND || lists_all_memory()))
		return 0;

	peak.on = calloc(settings.lists.ids->count + 1, sizeof(*peak.on));
	if (!peak.on)
		return -1;
	if (settings.report)
		output = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, FIRST_FD);
	fstat(STDERR_FILENO, &output_file);
	reporter = getpid();
	return settings.report || gettid() != reporter ? 0 : at_thread_exit(at_exit_of_main_thread, NULL, &peak);
}

/* A child reports its own peaks. */
void report_after_fork(void)
{
	if (!peak.on)
		return;
	pthread_mutex_init(&lock, NULL);
	memset(peak.on, 0, settings.lists.ids->count * sizeof(*peak.on));
	peak = (struct usage){ .on = peak.on };
	most_resident = 0;
	last_resident = 0;
	growth = 0;
	reporter = getpid();
}
