// SPDX-License-Identifier: MIT
/* A process in /proc, which may exit at any moment. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process.h"

#define OPEN_DIRECTORY	(O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define PF_KTHREAD	0x00200000
#define STAT_SIZE	2048

/* Fields of the file stat, as proc(5) numbers them. */
enum { STAT_NAME = 2, STAT_FLAGS = 9, STAT_VSIZE = 23 };

static bool means_gone(int code)
{
	return code == ENOENT || code == ESRCH;
}

/* Exits, unless errno only says that the file or its thread is gone, or the caller can do without. */
static void check_failure(const struct process *process, const char *name)
{
	if ((errno == EACCES || errno == EPERM) && process->is_denied) {
		*process->is_denied = true;
		return;
	}
	if (errno == EACCES || errno == EPERM)
		errx(EXIT_FAILURE, "no permission to look at process %d; %s", process->pid,
		     geteuid() ? "run as root, or name a process of your own" :
				 "that takes CAP_SYS_PTRACE");
	if (!means_gone(errno))
		err(EXIT_FAILURE, "cannot read /proc/%d/%s", process->pid, name);
}

static int open_in(const struct process *process, int directory, const char *name, int flags)
{
	int fd = openat(directory, name, flags);

	if (fd < 0)
		check_failure(process, name);
	return fd;
}

/* Returns false if there is no such process. */
bool process_try_open(struct process *process, pid_t pid, bool *is_denied)
{
	char path[sizeof("/proc/-2147483648")];

	snprintf(path, sizeof(path), "/proc/%d", pid);
	*process = (struct process){ .pid = pid, .pidfd = -1, .thread = -1, .is_denied = is_denied };
	process->directory = open_in(process, AT_FDCWD, path, OPEN_DIRECTORY);
	return process->directory >= 0;
}

void process_open(struct process *process, pid_t pid)
{
	if (!process_try_open(process, pid, NULL) && access("/proc/self", F_OK))
		errx(EXIT_FAILURE, "cannot look at process %d; mount /proc", pid);
	if (process->directory < 0)
		errx(EXIT_FAILURE, "no process %d; ps lists them", pid);
	process->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
}

static void drop_thread(struct process *process)
{
	if (process->thread >= 0)
		close(process->thread);
	process->thread = -1;
}

void process_close(struct process *process)
{
	drop_thread(process);
	if (process->pidfd >= 0)
		close(process->pidfd);
	close(process->directory);
}

/* @rest is what follows the name. */
static unsigned long long stat_field(const char *rest, int number)
{
	for (int i = STAT_NAME; rest && i < number; i++)
		rest = strchr(rest + 1, ' ');
	return rest ? strtoull(rest, NULL, 10) : 0;
}

/* A thread that has let go of its memory counts as a zombie, which it is about to be. */
static enum process_state read_stat(const struct process *process, int directory, char *name)
{
	int fd = open_in(process, directory, "stat", O_RDONLY | O_CLOEXEC);
	char text[STAT_SIZE] = {}, *first, *last;

	if (fd < 0)
		return PROCESS_GONE;
	if (read(fd, text, sizeof(text) - 1) < 0)
		check_failure(process, "stat");
	close(fd);

	/* The name may hold brackets, spaces and newlines. */
	first = strchr(text, '(');
	last = strrchr(text, ')');
	if (!first || !last)
		return PROCESS_GONE;
	if (name)
		snprintf(name, PROCESS_NAME_SIZE, "%.*s", (int)(last - first - 1), first + 1);

	if (stat_field(last, STAT_FLAGS) & PF_KTHREAD)
		return PROCESS_KERNEL;
	return stat_field(last, STAT_VSIZE) ? PROCESS_ALIVE : PROCESS_ZOMBIE;
}

/* The first thread may have exited, and then its files are empty while the others run on. */
static void find_thread(struct process *process)
{
	int fd = open_in(process, process->directory, "task", OPEN_DIRECTORY);
	const struct dirent *entry;
	DIR *threads;

	if (fd < 0)
		return;
	threads = fdopendir(fd);
	if (!threads) {
		check_failure(process, "task");
		close(fd);
		return;
	}

	while (process->thread < 0 && (entry = readdir(threads))) {
		if (entry->d_name[0] == '.')
			continue;
		process->thread = open_in(process, fd, entry->d_name, OPEN_DIRECTORY);
		if (process->thread >= 0 &&
		    read_stat(process, process->thread, NULL) != PROCESS_ALIVE)
			drop_thread(process);
	}
	closedir(threads);
}

void process_refresh(struct process *process)
{
	drop_thread(process);
	find_thread(process);
	process->state = read_stat(process, process->directory, process->name);
	if (process->thread >= 0)
		process->state = PROCESS_ALIVE;
	else if (process->state == PROCESS_ALIVE)
		/* Another thread took the first one's place in an exec. */
		process->thread = open_in(process, process->directory, ".", OPEN_DIRECTORY);
}

/* A file of a process that was alive, or NULL if it is not there. */
FILE *process_file(const struct process *process, const char *name)
{
	int fd = process->thread < 0 ? -1 :
		 open_in(process, process->thread, name, O_RDONLY | O_CLOEXEC);
	FILE *file;

	if (fd < 0)
		return NULL;
	file = fdopen(fd, "r");
	if (!file)
		err(EXIT_FAILURE, "cannot read /proc/%d/%s", process->pid, name);
	return file;
}

/* Returns early if the process exits. */
void process_wait(const struct process *process, double seconds)
{
	struct pollfd exited = { .fd = process->pidfd, .events = POLLIN };

	poll(&exited, 1, (int)(seconds * 1000));
}
