// SPDX-License-Identifier: MIT
/* Opens another process through /proc, and makes sure that it is still the one that was meant. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "../base/clock.h"
#include "../base/sysfs.h"
#include "process.h"

#define STAT_SIZE 1024

/* Fields of the file stat, as proc(5) numbers them. */
enum {
	STAT_STATE = 3, STAT_PPID, STAT_MINFLT = 10, STAT_MAJFLT = 12, STAT_UTIME = 14, STAT_STIME, STAT_STARTTIME = 22,
	STAT_VSIZE, STAT_FIELDS
};

/* Closes @fd if it is one, and fails with the errno that process.h gives for @code. */
static int give_up(int fd, int code)
{
	if (fd >= 0)
		close(fd);
	errno = code == ENOENT || code == EINVAL ? ESRCH : code == EACCES ? EPERM : code;
	return -1;
}

static int read_stat(int folder, uint64_t fields[STAT_FIELDS])
{
	int fd = openat(folder, "stat", O_RDONLY | O_CLOEXEC);
	char text[STAT_SIZE] = {}, *rest;

	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return give_up(fd, errno);
	close(fd);

	/* The name before the last bracket may hold anything. */
	rest = strrchr(text, ')');
	for (int i = STAT_STATE; i < STAT_FIELDS; i++) {
		rest = rest ? strchr(rest + 1, ' ') : NULL;
		fields[i] = rest ? strtoull(rest, NULL, 10) : 0;
	}
	return 0;
}

/* Returns the folder of the process, and updates its count of faults. @fields receives its stat. */
static int open_folder(struct process *process, uint64_t fields[STAT_FIELDS])
{
	char path[sizeof("/proc/-2147483648")];
	int folder;

	snprintf(path, sizeof(path), "/proc/%d", process->pid);
	folder = process->anchor < 0 ? open(path, OPEN_FOLDER) : openat(process->anchor, ".", OPEN_FOLDER);
	if (folder < 0 || read_stat(folder, fields))
		return give_up(folder, errno);
	if (process->start_time && process->start_time != fields[STAT_STARTTIME])
		return give_up(folder, ESRCH);

	process->parent = (pid_t)fields[STAT_PPID];
	process->start_time = fields[STAT_STARTTIME];
	process->faults = fields[STAT_MINFLT] + fields[STAT_MAJFLT];
	process->cpu_time = (fields[STAT_UTIME] + fields[STAT_STIME]) * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
	return folder;
}

/* Reads its parent and its start time. */
int process_identify(struct process *process)
{
	uint64_t fields[STAT_FIELDS] = {};
	int folder = open_folder(process, fields);

	return folder < 0 ? -1 : close(folder);
}

static DIR *open_threads(int folder, const char *path)
{
	int fd = openat(folder, path, OPEN_FOLDER);
	DIR *threads = fd < 0 ? NULL : fdopendir(fd);

	if (!threads)
		give_up(fd, errno);
	return threads;
}

/* Returns 0 at the end. */
static pid_t next_thread(DIR *threads, const char **name)
{
	const struct dirent *entry;

	while ((entry = readdir(threads))) {
		*name = entry->d_name;
		if (number_after("", *name) > 0)
			return number_after("", *name);
	}
	return 0;
}

/* Closes @folder. A kernel thread has no memory, and neither has one that has ended. */
static int find_live_thread(struct process *process, int folder)
{
	DIR *threads = open_threads(folder, "task");
	uint64_t fields[STAT_FIELDS] = {};
	int thread = -1, code = ESRCH;
	const char *name;

	if (!threads)
		return give_up(folder, errno);
	while (thread < 0 && (process->target.pid = next_thread(threads, &name))) {
		thread = openat(dirfd(threads), name, OPEN_FOLDER);
		if (thread < 0 || read_stat(thread, fields)) {
			thread = give_up(thread, errno);
			code = errno == ESRCH ? code : errno;
		} else if (!fields[STAT_VSIZE]) {
			thread = give_up(thread, ESRCH);
		}
	}
	closedir(threads);
	close(folder);
	return thread < 0 ? give_up(-1, code) : thread;
}

/* The first thread will do, unless it has ended while others run on. */
static int open_live_thread(struct process *process)
{
	char path[sizeof("task/-2147483648")];
	uint64_t fields[STAT_FIELDS] = {};
	int folder = open_folder(process, fields), thread;

	if (folder < 0)
		return -1;
	snprintf(path, sizeof(path), "task/%d", process->pid);
	thread = fields[STAT_VSIZE] ? openat(folder, path, OPEN_FOLDER) : -1;
	if (thread < 0)
		return find_live_thread(process, folder);

	process->target.pid = process->pid;
	close(folder);
	return thread;
}

/* Checks that the process still has memory, and updates its count of faults. */
int process_look(struct process *process)
{
	int thread = open_live_thread(process);

	return thread < 0 ? -1 : close(thread);
}

static int open_caller(struct process *process, int device)
{
	char path[PROC_PATH_SIZE];

	process->target = own_target;
	process->target.device = device;
	process->folder = -1;
	process->cpu_time = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
	process->needs_module = !target_can_move_pages(&process->target);
	process->pagemap = open(target_path(&process->target, "pagemap", path), O_RDONLY | O_CLOEXEC);
	return 0;
}

/* @device is the module's, or NO_DEVICE. */
int process_open(struct process *process, int device)
{
	if (!process->pid)
		return open_caller(process, device);
	process->folder = open_live_thread(process);
	if (process->folder < 0)
		return -1;

	snprintf(process->proc, sizeof(process->proc), "/proc/thread-self/fd/%d", process->folder);
	process->target.proc = process->proc;
	process->target.device = device;
	process->pagemap = openat(process->folder, "pagemap", O_RDONLY | O_CLOEXEC);
	if (process->pagemap >= 0 && target_can_move_pages(&process->target))
		return 0;

	process_close(process);
	return give_up(-1, errno);
}

/* Keeps errno. */
void process_close(struct process *process)
{
	int saved = errno;

	if (process->pagemap >= 0)
		close(process->pagemap);
	if (process->folder >= 0)
		close(process->folder);
	errno = saved;
}

/* Whether the open thread still has its number and its address space. A pagemap ends with the latter. */
bool process_is_unchanged(const struct process *process)
{
	uint64_t entry;

	return !process->pid ||
	       (!faccessat(process->folder, "stat", F_OK, 0) && pread(process->pagemap, &entry, sizeof(entry), 0) > 0);
}

/* The CPUs on which any of its threads may run. */
void process_cpus(const struct process *process, struct cpus *cpus)
{
	DIR *threads = open_threads(process->folder, "..");
	const char *name;
	struct cpus own;
	pid_t tid;

	*cpus = (struct cpus){};
	while (threads && (tid = next_thread(threads, &name)))
		if (!sched_getaffinity(tid, sizeof(own), own.sets))
			CPU_OR_S(sizeof(own), cpus->sets, cpus->sets, own.sets);
	if (threads)
		closedir(threads);
}

/* Asks the module for up to @max extents of a range. Returns how many it gave, or -1. */
int process_where(const struct process *process, const char *addr, size_t len, struct memid_extent *extents, size_t max,
		  uint32_t flags)
{
	struct memoryids_where_args args = {
		.size = sizeof(args),
		.flags = flags,
		.addr = (uintptr_t)addr,
		.len = len,
		.extents = (uintptr_t)extents,
		.max_extents = (uint32_t)max,
		.process = process_for_module(process),
	};

	return ioctl(process->target.device, MEMORYIDS_IOC_WHERE, &args) ?: (int)args.nr_extents;
}

/* Fills in the rest of @args, and calls the module. Returns 0, or -1 with only errno set. */
int process_sample(const struct process *process, struct memoryids_sample_args *args)
{
	args->size = sizeof(*args);
	args->process = process_for_module(process);
	return ioctl(process->target.device, MEMORYIDS_IOC_SAMPLE, args);
}

/* Keeps NUMA balancing away from a process that is not open, for a while, if that can be done. */
void process_defer_balancing(struct process *process, int device)
{
	struct memoryids_defer_args args = { .size = sizeof(args) };

	if (process_open(process, device))
		return;
	args.process = process_for_module(process);
	ioctl(device, MEMORYIDS_IOC_DEFER_BALANCING, &args);
	process_close(process);
}
