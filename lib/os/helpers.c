// SPDX-License-Identifier: MIT
/*
 * Tells the library's lasting threads from the program's, so that they end when those have. They
 * come in pairs: a helper, which has a table of descriptors of its own, and its anchor, which has
 * the program's. A process may hold several copies of the library, so the kernel keeps the list:
 * each thread is a locked byte, at its number, of a folder that only the process can open.
 */
#include <dirent.h>
#include <fcntl.h>
#include <linux/memoryids.h>
#include <numaif.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "../base/lines.h"
#include "../base/sysfs.h"
#include "../base/util.h"
#include "helpers.h"

#define MARKS		"/proc/self/fd"
#define NAME_SIZE	16

/* That of the calling thread in /proc, which may be of another pid namespace than gettid(); or -1. It opens nothing. */
int thread_number(void)
{
	char *name = sysfs_link("/proc/thread-self");
	int number = number_after("", name);

	free(name);
	return number;
}

/* Whether the caller is such a thread, of any copy of the library. A helper may get here through the program's malloc(). */
bool is_helper(void)
{
	char name[NAME_SIZE] = "";

	prctl(PR_GET_NAME, name);
	return !strcmp(name, MEMORYIDS_KEEPER_NAME) || !strcmp(name, STEERING_NAME);
}

static struct flock byte_of(int thread, short type)
{
	return (struct flock){ .l_type = type, .l_start = thread, .l_len = 1 };
}

/* Marks the calling helper and its @anchor, until the descriptor that it returns is closed. That is -1, with errno, if it could not. */
int mark_helpers(int anchor)
{
	struct flock own = byte_of(thread_number(), F_RDLCK), other = byte_of(anchor, F_RDLCK);
	int marks = open(MARKS, O_RDONLY | O_CLOEXEC);

	if (marks < 0 || (!fcntl(marks, F_OFD_SETLK, &own) && !fcntl(marks, F_OFD_SETLK, &other)))
		return marks;
	close(marks);
	return -1;
}

static bool has_unmarked_thread(DIR *threads, int marks)
{
	int leader = (int)lines_number("/proc/self/status", "Tgid:", 0);
	const struct dirent *entry;

	while ((entry = readdir(threads))) {
		int thread = number_after("", entry->d_name);
		struct flock lock = byte_of(thread, F_WRLCK);

		if (thread >= 0 && thread != leader && !fcntl(marks, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK)
			return true;
	}
	return false;
}

/* Whether only helpers and anchors are left. A caller that is not marked can only go by the main thread. */
bool program_has_ended(bool is_marked)
{
	bool has_ended;
	DIR *threads;
	int marks;

	/* A main thread that has ended stays in the list, but has no memory. The first way to ask needs no file. */
	if (!move_pages(getpid(), 0, NULL, NULL, NULL, 0) || lines_number("/proc/self/status", "VmSize:", 0))
		return false;

	threads = is_marked ? opendir("/proc/self/task") : NULL;
	if (!threads)
		return true;
	marks = open(MARKS, O_RDONLY | O_CLOEXEC);
	has_ended = !has_unmarked_thread(threads, marks);
	if (marks >= 0)
		close(marks);
	closedir(threads);
	return has_ended;
}
