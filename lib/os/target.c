// SPDX-License-Identifier: MIT
/*
 * The address space that a call works on. The module's device is opened for each call, unless
 * the program asks for it to be held. So the library leaves no descriptor in a program that does
 * not expect one, does not pin the module, and notices when it is loaded or unloaded.
 */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "../base/error.h"
#include "../base/lines.h"
#include "../base/sysfs.h"
#include "target.h"

/* /proc/self shows no mappings once the main thread has ended. */
const struct target own_target = { .pid = 0, .proc = "/proc/thread-self", .device = NO_DEVICE };

static atomic_bool has_seen_ids;

/* The inode of the module's folder in sysfs, which is new at every load; or 0. */
uint32_t module_instance(void)
{
	struct stat folder;

	if (stat(SYSFS_IDS, &folder))
		return 0;
	if (!has_seen_ids)
		has_seen_ids = true;
	return (uint32_t)folder.st_ino;
}

/*
 * A container may have the device and not the ids in sysfs. Its ids are then node
 * numbers, which the module would take for its own. One look that finds them is enough.
 */
static bool ids_are_the_modules(void)
{
	return has_seen_ids || module_instance();
}

/* Makes @target the caller's address space, with the device if that can be had. */
int target_open(struct target *target)
{
	*target = own_target;
	target->device = open(DEVICE_PATH, O_RDWR | O_CLOEXEC);
	if (target->device < 0 && errno != ENOENT && errno != ENODEV && errno != ENXIO && errno != EACCES &&
	    errno != EPERM)
		return fail_system("cannot open " DEVICE_PATH);

	if (target_has_device(target) && !ids_are_the_modules())
		target_close(target);
	return 0;
}

/* Keeps errno. */
void target_close(struct target *target)
{
	int saved = errno;

	if (target_has_device(target))
		close(target->device);
	target->device = NO_DEVICE;
	errno = saved;
}

/* What the module says of itself. It is all zeroes without the device, or from a module before 0.2. */
struct memoryids_features_args target_features(const struct target *target)
{
	struct memoryids_features_args args = { .size = sizeof(args) };

	if (target_has_device(target))
		ioctl(target->device, MEMORYIDS_IOC_GET_FEATURES, &args);
	return args;
}

/* The module's figures for @id. They are zero if it cannot be asked. */
struct memoryids_room_args target_room(const struct target *target, unsigned int id)
{
	struct memoryids_room_args args = { .size = sizeof(args), .id = id };

	ioctl(target->device, MEMORYIDS_IOC_GET_ROOM, &args);
	return args;
}

/* System calls cannot have all pages of the per-CPU lists, but the module can drain those. Returns whether it did. */
bool target_drain(const struct target *target, unsigned int id)
{
	struct memoryids_room_args args = { .size = sizeof(args), .flags = MEMORYIDS_ROOM_F_DRAIN, .id = id };

	return target_has_device(target) && !ioctl(target->device, MEMORYIDS_IOC_GET_ROOM, &args);
}

/* Stores the path of the process's @file in @path, and returns that. */
const char *target_path(const struct target *target, const char *file, char path[PROC_PATH_SIZE])
{
	snprintf(path, PROC_PATH_SIZE, "%s/%s", target->proc, file);
	return path;
}

static bool read_allowed_nodes(const struct target *target, struct nodemask *mask)
{
	static const char key[] = "Mems_allowed_list:\t";
	char path[PROC_PATH_SIZE];
	struct lines lines;
	const char *line;
	int node;

	if (lines_open(&lines, target_path(target, "status", path)))
		return false;
	while ((line = lines_next(&lines)) && strncmp(line, key, strlen(key)) != 0)
		continue;
	*mask = (struct nodemask){};
	numbers_for_each(node, line ? line + strlen(key) : NULL)
		nodemask_add(mask, node);
	lines_close(&lines);
	return line;
}

/* The nodes of the cpuset. If that cannot be read, all: the kernel still enforces it. */
struct nodemask target_allowed_nodes(const struct target *target)
{
	struct nodemask mask;

	if (target->pid ? !read_allowed_nodes(target, &mask) :
			  get_mempolicy(NULL, mask.words, MASK_BITS, NULL, MPOL_F_MEMS_ALLOWED))
		memset(&mask, 0xff, sizeof(mask));
	return mask;
}

long target_move_pages(const struct target *target, size_t count, void **pages, const int *nodes,
		       int *results, int flags)
{
	return move_pages(target->pid, count, pages, nodes, results, flags);
}

/* False, with errno, under a seccomp filter or on a kernel without NUMA. */
bool target_can_move_pages(const struct target *target)
{
	return !target_move_pages(target, 0, NULL, NULL, NULL, 0);
}

/* This and target_advise() serve only the caller. MS_ASYNC does nothing but look for holes. */
int target_check_mapped(const struct target *target, const void *addr, size_t len)
{
	(void)target;
	if (msync((void *)addr, len, MS_ASYNC) && errno == ENOMEM)
		return fail(EFAULT, "the %zu bytes at %p are not all mapped", len, addr);
	return 0;
}

int target_advise(const struct target *target, void *addr, size_t len, int advice)
{
	(void)target;
	return madvise(addr, len, advice);
}
