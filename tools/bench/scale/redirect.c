// SPDX-License-Identifier: MIT
/* Sends what the library reads of the machine to a folder, and counts it. The link needs MOCK_WRAPS of wraps.mk. */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <numaif.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "mock.h"

#define TEMPLATE "/dev/shm/memoryids-mock-XXXXXX"

struct mock_counts mock_counts;

static char root[sizeof(TEMPLATE)];
static uint64_t total_ram, blocks;
static int preferred;

/* Those of the process, its cgroup and its huge pages stay the host's. */
static const char *const mocked[] = {
	"/sys/devices/", "/sys/bus/", "/sys/firmware/", "/proc/zoneinfo", "/proc/buddyinfo", "/proc/sys/vm/", "/proc/driver/",
};

static const char *redirect(const char *path)
{
	static char inside[PATH_MAX];

	mock_counts.lookups++;
	for (size_t i = 0; *root && i < sizeof(mocked) / sizeof(*mocked); i++) {
		if (!strncmp(path, mocked[i], strlen(mocked[i]))) {
			snprintf(inside, sizeof(inside), "%s%s", root, path);
			return inside;
		}
	}
	return path;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
typeof(open) __real_open, __wrap_open;
typeof(openat) __real_openat, __wrap_openat;
typeof(read) __real_read, __wrap_read;
typeof(access) __real_access, __wrap_access;
typeof(stat) __real_stat, __wrap_stat;
typeof(glob) __real_glob, __wrap_glob;
typeof(opendir) __real_opendir, __wrap_opendir;
typeof(sysinfo) __real_sysinfo, __wrap_sysinfo;
typeof(get_mempolicy) __real_get_mempolicy, __wrap_get_mempolicy;
typeof(mbind) __real_mbind, __wrap_mbind;
typeof(move_pages) __real_move_pages, __wrap_move_pages;

/* The library creates no file. */
int __wrap_openat(int folder, const char *path, int flags, ...)
{
	int fd = __real_openat(folder, redirect(path), flags, 0);

	mock_counts.files += fd >= 0;
	mock_counts.zoneinfos += !strcmp(path, "/proc/zoneinfo");
	return fd;
}

int __wrap_open(const char *path, int flags, ...)
{
	return __wrap_openat(AT_FDCWD, *root && !strcmp(path, "/dev/memoryids") ? "" : path, flags);
}

ssize_t __wrap_read(int fd, void *buffer, size_t size)
{
	ssize_t got = __real_read(fd, buffer, size);

	mock_counts.bytes += got > 0 ? (size_t)got : 0;
	return got;
}

int __wrap_access(const char *path, int mode)
{
	return __real_access(redirect(path), mode);
}

/* A folder has a link for each folder in it, and two more. This saves making thousands. */
int __wrap_stat(const char *path, struct stat *status)
{
	int ret = __real_stat(redirect(path), status);

	if (*root && !strcmp(path, "/sys/devices/system/memory"))
		status->st_nlink = blocks + 2;
	return ret;
}

int __wrap_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
	return __real_glob(redirect(pattern), flags, on_error, found);
}

DIR *__wrap_opendir(const char *path)
{
	DIR *folder = __real_opendir(redirect(path));

	mock_counts.files += !!folder;
	return folder;
}

int __wrap_sysinfo(struct sysinfo *system)
{
	int ret = __real_sysinfo(system);

	if (*root)
		system->totalram = total_ram / system->mem_unit;
	return ret;
}

long __wrap_get_mempolicy(int *mode, unsigned long *nodes, unsigned long bits, void *addr, unsigned int flags)
{
	long ret = __real_get_mempolicy(mode, nodes, bits, addr, flags);

	if (*root && flags == MPOL_F_MEMS_ALLOWED)
		*nodes = (1UL << MOCK_NODES) - 1;
	return ret;
}

/* The host's pages stand in for those of the node that was last preferred. */
long __wrap_mbind(void *addr, unsigned long len, int mode, const unsigned long *nodes, unsigned long bits, unsigned int flags)
{
	if (!*root || !nodes)
		return __real_mbind(addr, len, mode, nodes, bits, flags);
	preferred = __builtin_ctzl(*nodes);
	return __real_mbind(addr, len, MPOL_LOCAL, NULL, 0, flags);
}

long __wrap_move_pages(int pid, unsigned long count, void **pages, const int *nodes, int *results, int flags)
{
	long ret = __real_move_pages(pid, count, pages, *root ? NULL : nodes, results, flags);

	for (size_t i = 0; *root && !ret && i < count; i++)
		results[i] = results[i] < 0 ? results[i] : preferred;
	return ret;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Creates the folders that lead to a path of the mock, and returns where it really is. */
const char *mock_path(const char *format, ...)
{
	static char path[PATH_MAX];
	char *name = stpcpy(path, root);
	va_list args;

	va_start(args, format);
	vsnprintf(name, sizeof(path) - sizeof(root), format, args);
	va_end(args);

	while ((name = strchr(name + 1, '/'))) {
		*name = '\0';
		mkdir(path, 0700);
		*name = '/';
	}
	return path;
}

/* Starts with an empty folder, in place of any earlier one. */
void mock_begin(uint64_t managed_bytes, uint64_t nr_blocks)
{
	mock_end();
	if (!mkdtemp(memcpy(root, TEMPLATE, sizeof(root))))
		err(EXIT_FAILURE, "%s", root);
	total_ram = managed_bytes;
	blocks = nr_blocks;
}

static int remove_file(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

/* Shows the library the host again. */
void mock_end(void)
{
	if (*root)
		nftw(root, remove_file, 8, FTW_DEPTH | FTW_PHYS);
	*root = '\0';
}
