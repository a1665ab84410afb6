// SPDX-License-Identifier: MIT
/* The handle for a target, and the processes that it stands for. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <linux/magic.h>
#include <memoryids.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "../base/lines.h"
#include "../base/sysfs.h"
#include "array.h"
#include "job.h"

/* A number from /proc is passed to system calls, so both must mean the same process. */
static int check_proc(void)
{
	char *self = sysfs_link("/proc/self");
	bool is_ours = number_after("", self) == getpid();

	free(self);
	return is_ours ? 0 : fail(EOPNOTSUPP, "/proc is not that of this pid namespace; mount it");
}

/* Takes over @folder. */
static struct memid_target *new_handle(pid_t pid, int folder, struct job *job)
{
	pid_t first = job ? job->first.pid : pid;
	struct memid_target *handle = malloc(sizeof(*handle));

	if (!handle) {
		close(folder);
		fail_out_of_memory();
		return NULL;
	}
	*handle = (struct memid_target){ pid, folder, first ? (int)syscall(SYS_pidfd_open, first, 0) : -1, job, NULL };
	return handle;
}

static int open_process(pid_t pid)
{
	char path[sizeof("/proc/-2147483648")];
	int folder;

	snprintf(path, sizeof(path), "/proc/%d", pid);
	folder = open(path, OPEN_FOLDER);
	if (folder < 0 && errno == ENOENT)
		return fail(ESRCH, "no process %d; ps lists them", pid);
	return folder < 0 ? fail_system("cannot open %s", path) : folder;
}

static pid_t leader_of(pid_t pid)
{
	char path[sizeof("/proc/-2147483648/status")];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	return (pid_t)lines_number(path, "Tgid:", (uint64_t)pid);
}

/* Only a process gets a pidfd, which saves reading its status. */
struct memid_target *memid_target_open_pid(pid_t pid)
{
	int folder = check_proc() ?: open_process(pid);
	struct memid_target *handle = folder < 0 ? NULL : new_handle(pid, folder, NULL);
	pid_t leader = handle && handle->pidfd < 0 ? leader_of(pid) : pid;

	if (leader == pid)
		return handle;
	memid_target_close(handle);
	set_error(EINVAL, "%d is a thread of process %d; name that process instead", pid, leader);
	return NULL;
}

/* Returns -1, with only errno set, if @path is not a cgroup. */
static int try_cgroup(const char *path)
{
	int folder = open(path, OPEN_FOLDER);
	struct statfs system;

	if (folder < 0 ||
	    (!fstatfs(folder, &system) && (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC)))
		return folder;
	close(folder);
	errno = ENOENT;
	return -1;
}

/* An empty path is usually an unset variable, and must not stand for the whole machine. */
static int open_cgroup(const char *path)
{
	char *below;
	int folder;

	if (!path || !*path)
		return fail(ENOENT, "the path of the cgroup is empty; give one such as system.slice/redis.service");
	folder = try_cgroup(path);
	if (folder >= 0)
		return folder;

	if (asprintf(&below, SYSFS_CGROUPS "/%s", path) < 0)
		return fail_out_of_memory();
	folder = try_cgroup(below);
	free(below);
	if (folder < 0 && (errno == ENOENT || errno == ENOTDIR))
		return fail(ENOENT, "no cgroup '%.200s'; /proc/PID/cgroup names that of a process", path);
	return folder < 0 ? fail_system("cannot open the cgroup '%.200s'", path) : folder;
}

struct memid_target *memid_target_open_cgroup(const char *path)
{
	int folder = check_proc() ?: open_cgroup(path);

	return folder < 0 ? NULL : new_handle(0, folder, NULL);
}

struct memid_target *target_open_job(struct job *job)
{
	return check_proc() ? NULL : new_handle(0, -1, job);
}

void memid_target_close(struct memid_target *target)
{
	if (!target)
		return;
	if (target->pidfd >= 0)
		close(target->pidfd);
	close(target->folder);
	free(target);
}

/* A cgroup that has been removed meanwhile has no members. */
static int unless_removed(const char *what)
{
	return errno == ENOENT || errno == ENODEV ? 0 : fail_system("cannot read %s", what);
}

static int add_processes(struct members *members, int folder)
{
	char path[sizeof("/proc/thread-self/fd/-2147483648/cgroup.procs")];
	struct lines lines;
	const char *line;
	int err = 0;

	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d/cgroup.procs", folder);
	if (lines_open(&lines, path))
		return unless_removed("cgroup.procs");
	while (!err && (line = lines_next(&lines))) {
		struct process process = { .pid = number_after("", line), .anchor = -1 };

		members->unseen += !process.pid;
		if (process.pid > 0 && process.pid != getpid())
			err = array_append(members->all, members->count, process);
	}
	lines_close(&lines);
	return err;
}

/* The cgroup's owner chooses how deep it goes, but the limit on descriptors ends the recursion. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static int add_cgroup(struct members *members, int parent, const char *name)
{
	int folder = openat(parent, name, OPEN_FOLDER), err;
	DIR *children = folder < 0 ? NULL : fdopendir(folder);
	const struct dirent *child;

	if (!children) {
		err = unless_removed("the folder of a cgroup");
		if (folder >= 0)
			close(folder);
		return err;
	}

	err = add_processes(members, folder);
	while (!err && (child = readdir(children)))
		if (child->d_type == DT_DIR && strcmp(child->d_name, ".") != 0 && strcmp(child->d_name, "..") != 0)
			err = add_cgroup(members, folder, child->d_name);
	closedir(children);
	return err;
}

static int compare_pids(const void *left, const void *right)
{
	return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

/* A process that changes its cgroup on the way may have been seen twice. */
static void sort_members(struct members *members)
{
	size_t kept = 1;

	qsort(members->all, members->count, sizeof(*members->all), compare_pids);
	for (size_t i = 1; i < members->count; i++)
		if (members->all[i].pid != members->all[kept - 1].pid)
			members->all[kept++] = members->all[i];
	members->count = kept;
}

/* Lists them in order of pid. The caller frees @members->all, also after a failure. */
int list_members(const struct memid_target *handle, struct members *members)
{
	struct process only = { .pid = handle->pid, .anchor = handle->folder };

	*members = (struct members){};
	if (handle->pid || handle->own)
		return array_append(members->all, members->count, only);
	if (handle->job)
		return list_job(handle->job, members);
	if (add_cgroup(members, handle->folder, "."))
		return -1;
	if (members->count)
		sort_members(members);
	return 0;
}

const struct process *find_member(const struct members *members, pid_t pid)
{
	struct process wanted = { .pid = pid };

	return bsearch(&wanted, members->all, members->count, sizeof(wanted), compare_pids);
}

/* Whether the open @process runs in the address space of another member, as a child of vfork() does. */
bool borrows_memory(const struct members *members, const struct process *process)
{
	return process->pid && find_member(members, process->parent) &&
	       !syscall(SYS_kcmp, process->pid, process->parent, KCMP_VM, 0L, 0L);
}
