/* SPDX-License-Identifier: MIT */
#ifndef MEMID_TARGET_H
#define MEMID_TARGET_H

#include <linux/memoryids.h>
#include <stdint.h>
#include <sys/types.h>

#include "nodemask.h"

#define DEVICE_PATH	"/dev/memoryids"
#define DEVICE_ADVICE	"needs access to " DEVICE_PATH ", which the group memoryids has; join it and log in again"
#define OLD_MODULE	"the loaded module is older than the library; reload memoryids"

/* The device of a target for which the module is missing, or not ours to use. */
#define NO_DEVICE	(-1)

#define PROC_PATH_SIZE	64

/**
 * struct target - the address space that is being placed or described
 * @pid: a thread of it, as move_pages(2) takes it; 0 for the caller
 * @proc: the folder of that process in /proc
 * @device: a descriptor of the module's device, or NO_DEVICE
 */
struct target {
	pid_t pid;
	const char *proc;
	int device;
};

/* The caller's own address space, without the device. */
extern const struct target own_target;

uint32_t module_instance(void);
int target_open(struct target *target);
void target_close(struct target *target);
struct memoryids_features_args target_features(const struct target *target);
struct memoryids_room_args target_room(const struct target *target, unsigned int id);
bool target_drain(const struct target *target, unsigned int id);
const char *target_path(const struct target *target, const char *file, char path[PROC_PATH_SIZE]);
struct nodemask target_allowed_nodes(const struct target *target);
long target_move_pages(const struct target *target, size_t count, void **pages, const int *nodes,
		       int *results, int flags);
bool target_can_move_pages(const struct target *target);
int target_check_mapped(const struct target *target, const void *addr, size_t len);
int target_advise(const struct target *target, void *addr, size_t len, int advice);

static inline bool target_has_device(const struct target *target)
{
	return target->device != NO_DEVICE;
}

#endif
