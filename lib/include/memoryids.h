/* SPDX-License-Identifier: MIT */
/*
 * libmemoryids: bind memory to an ordered list of kinds of physical memory.
 *
 * A call that fails returns -1 or NULL and sets errno, and memid_last_error()
 * gives the cause in words. One object belongs to one thread at a time;
 * everything else is thread-safe. A NULL policy means unbound.
 */
#ifndef MEMORYIDS_H
#define MEMORYIDS_H

#include <linux/memoryids.h>
#include <memoryids/alloc.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/**
 * memid_version() - the version of the library
 *
 * Return: a string such as "1.2.3".
 */
const char *memid_version(void);

/**
 * memid_last_error() - why this thread's latest failed call failed
 *
 * Return: one line of printable ASCII, valid until the thread's next failure;
 * empty if there has been none.
 */
const char *memid_last_error(void);

/**
 * memid_has_module() - whether the ids come from memoryids.ko
 *
 * Return: false if the module is not loaded, and the ids are node numbers.
 */
bool memid_has_module(void);

/* Ids */

/**
 * struct memid_info - the description of one id
 * @id: its number
 * @node: its node
 * @class_name: "ddr", "hbm", "pmem", "cxl" or "device"
 * @class_reason: one word: why it has that class
 * @size: bytes online
 * @free: an estimate of its room, in bytes
 * @read_bandwidth: MB/s from the nearest CPUs, 0 if unknown
 * @write_bandwidth: likewise
 * @read_latency: ns from the nearest CPUs, 0 if unknown
 * @write_latency: likewise
 * @local_cpulist: the nearest CPUs, as in "0-3,8"
 * @device: the name of the device that owns the memory, or NULL
 * @coherent: whether CPUs reach the memory in place
 *
 * Only the library allocates this, and later versions may add to its end.
 */
struct memid_info {
	unsigned int id;
	int node;
	const char *class_name;
	const char *class_reason;
	uint64_t size;
	uint64_t free;
	uint64_t read_bandwidth;
	uint64_t write_bandwidth;
	uint64_t read_latency;
	uint64_t write_latency;
	const char *local_cpulist;
	const char *device;
	bool coherent;
};

struct memid_list;

/**
 * memid_list_new() - take a snapshot of the machine's ids
 *
 * Return: the list, in order of number, or NULL.
 */
struct memid_list *memid_list_new(void);

/**
 * memid_list_count() - the length of a list
 * @list: the list
 *
 * Return: the number of ids.
 */
size_t memid_list_count(const struct memid_list *list);

/**
 * memid_list_get() - an entry of a list, by position
 * @list: the list
 * @index: from 0. Numbers may have gaps, so this is not the id.
 *
 * Return: the entry, valid for as long as @list, or NULL (ERANGE) past the end.
 */
const struct memid_info *memid_list_get(const struct memid_list *list, size_t index);

/**
 * memid_list_find() - an entry of a list, by id
 * @list: the list
 * @id: the number
 *
 * Return: the entry, valid for as long as @list, or NULL (ENODEV).
 */
const struct memid_info *memid_list_find(const struct memid_list *list, unsigned long id);

/**
 * memid_list_free() - free a list
 * @list: the list, or NULL
 */
void memid_list_free(struct memid_list *list);

/* Policies */

/* Allocators leave pages to be faulted in, instead of populating them. */
#define MEMID_POLICY_LAZY	(1U << 0)

/* Every bind with the policy, an allocator's too, has PMBIND_F_KEEP. */
#define MEMID_POLICY_KEEP	(1U << 1)

/* Under PMBIND_BIND, every bind with the policy has PMBIND_F_OOM_KILL. */
#define MEMID_POLICY_OOM_KILL	(1U << 2)

/* Bytes that hold the text of any policy. */
#define MEMID_POLICY_TEXT_MAX	2048

/**
 * struct memid_policy - a mode and an ordered list of ids
 * @mode: a PMBIND_* mode
 * @flags: MEMID_POLICY_* flags
 * @nr_ids: the length of the list
 * @reserved: zero in a policy that you fill in, and private in one that the library does
 * @ids: the list
 *
 * A plain value, which may live on the stack and be copied. All zeroes is the
 * unbound policy.
 *
 * Loading or unloading the module renumbers the ids. A policy that the library has
 * filled in still means the same memory afterwards, in this process and its children;
 * in any other process it is then ESTALE. One that you fill in means the numbers that
 * are in force when it is used.
 */
struct memid_policy {
	uint32_t mode;
	uint32_t flags;
	uint32_t nr_ids;
	uint32_t reserved[13];
	uint32_t ids[128];
};

/**
 * memid_policy_parse() - resolve policy text for the calling CPU
 * @policy: receives the result, and is untouched by a failure
 * @text: [MODE:]ITEM[,ITEM...], such as "hbm,ddr" or "bind:2,4"
 *
 * A class or a ranking stands only for ids that the caller's cpuset allows.
 *
 * Return: 0, or -1 with EINVAL for bad text, E2BIG for too many ids, and ENODEV
 * for a number that is no id or a list that is empty here but must not be.
 */
int memid_policy_parse(struct memid_policy *policy, const char *text);

/**
 * memid_policy_format() - write a policy as text that parses back to it
 * @policy: the policy. Its flags have no text.
 * @text: receives, for example, "bind:2,4" or "unbound"
 * @size: bytes in @text; MEMID_POLICY_TEXT_MAX is always enough
 *
 * Return: 0, or -1 with ERANGE if it does not fit.
 */
int memid_policy_format(const struct memid_policy *policy, char *text, size_t size);

/* Binding */

/**
 * pmbind() - bind a range to an ordered list of ids
 * @addr: its start, page-aligned
 * @len: its length, which is rounded up to pages; 0 succeeds
 * @mode: PMBIND_PREFERRED, PMBIND_BIND, PMBIND_INTERLEAVE, PMBIND_HOT, or
 *	PMBIND_DEFAULT with an empty list
 * @physmemids: the ids, best first
 * @maxids: how many, at most PMBIND_MAX_IDS
 * @flags: PMBIND_F_MOVE, PMBIND_F_MOVE_ALL, PMBIND_F_POPULATE, PMBIND_F_STRICT,
 *	PMBIND_F_KEEP, PMBIND_F_OOM_KILL
 *
 * Each page that the flags ask to place goes to the first listed id that has
 * room, lower addresses first. The contents of the range never change. Under
 * PMBIND_HOT, a thread then moves the pages that are used most to the first ids.
 *
 * Return: 0, or -1. After ENOMEM (a PMBIND_BIND list is full, or populating would pass
 * a cgroup's memory.max), EIO (see PMBIND_F_STRICT) or EINTR the binding stands and
 * placement is partial. These change nothing: EINVAL, E2BIG, ENODEV (no such id),
 * EFAULT (a hole), EPERM, EACCES, ENOSPC (too many bindings), EAGAIN (no thread for
 * the rebalancer) and EOPNOTSUPP.
 */
long pmbind(void *addr, unsigned long len, int mode, const unsigned long *physmemids,
	    unsigned long maxids, unsigned int flags);

/**
 * memid_bind() - pmbind() with a policy
 * @addr: the start of the range, at any alignment
 * @len: its length
 * @policy: the mode and the list
 * @flags: as for pmbind()
 *
 * It binds every page that the range touches, with whatever else lies on the first
 * and the last. So it takes a block from malloc().
 *
 * Return: as pmbind(), or ESTALE as struct memid_policy says.
 */
int memid_bind(void *addr, size_t len, const struct memid_policy *policy, unsigned int flags);

/**
 * struct memid_report - what became of each page of a range, in base pages
 * @placed: the pages on each entry of the policy's list
 * @left: the others, by PMBIND_LEFT_* reason
 * @off_list: how many of those are resident on memory that is not listed
 * @reserved: zero
 */
struct memid_report {
	uint64_t placed[128];
	uint64_t left[PMBIND_LEFT_MAX];
	uint64_t off_list;
	uint64_t reserved[7];
};

/**
 * memid_bind_report() - memid_bind(), and say what became of the pages
 * @addr: the start of the range, at any alignment
 * @len: its length
 * @policy: the mode and the list
 * @flags: as for pmbind()
 * @report: filled also on failure. Without flags or a list it is all zeroes.
 *
 * Return: as pmbind().
 */
int memid_bind_report(void *addr, size_t len, const struct memid_policy *policy,
		      unsigned int flags, struct memid_report *report);

/**
 * memid_bind_first_touch() - let the thread that first touches each page decide its place
 * @addr: the start of the range, at any alignment
 * @len: its length
 * @text: a preferred policy, such as "hbm,ddr"
 *
 * The text is resolved for all CPUs of the process: those of its threads, and of
 * its OpenMP places. Each page that is faulted in later follows the list of the
 * CPU that faults. Where CPUs have different first ids, a thread of the library
 * watches their room until it finds the range written, and moves the pages that
 * a fault could not put on the right id.
 *
 * Return: 0; or -1, as from memid_policy_parse() and memid_bind(); or 1 if nothing
 * was bound because only populating can keep the list. That is so if it is not
 * preferred, if its first id is not a whole node, or if all CPUs have the same first
 * id and what is free there cannot hold this range and the untouched earlier ones.
 */
int memid_bind_first_touch(void *addr, size_t len, const char *text);

/**
 * memid_set_threads() - limit the CPUs that one bind of this process may use
 * @threads: the limit, of which PMBIND_MAX_THREADS is the most that counts. With
 *	1, no bind starts a thread. 0 restores the default: the positive number in
 *	the environment's MEMORYIDS_THREADS, or else PMBIND_USUAL_THREADS.
 *
 * A bind also keeps to the CPUs that its caller may run on.
 *
 * Return: the limit until now.
 */
unsigned int memid_set_threads(unsigned int threads);

/**
 * memid_hold_device() - keep the module's device open between binds
 * @holds: whether to. With 0, the call waits for the binds that use the
 *	descriptor, and closes it.
 *
 * By default each bind opens the device, which is a fifth of a small one. A
 * held descriptor is close-on-exec and serves a child of fork() too. If the
 * program closes it, the next bind opens another. The module cannot be unloaded
 * while it is open. Without the device, this changes nothing.
 *
 * Return: the setting until now, as 0 or 1.
 */
int memid_hold_device(int holds);

/**
 * memid_get_binding() - read back the binding that covers an address
 * @addr: any address
 * @policy: receives the policy, which is the unbound one if there is no binding
 * @start: NULL, or receives the start of the binding; NULL if there is none
 * @len: NULL, or receives its length; 0 if there is none
 *
 * Return: 0, or -1. Only the module keeps bindings: without it this is
 * EOPNOTSUPP, and EACCES without access to its device.
 */
int memid_get_binding(const void *addr, struct memid_policy *policy, void **start, size_t *len);

/**
 * memid_where() - describe where a range lies
 * @addr: its start, which need not be aligned
 * @len: its length
 * @extents: receives the first @max extents, in order. Together all extents
 *	cover exactly the range. Their state is MEMID_RESIDENT, MEMID_ABSENT,
 *	MEMID_ZERO, MEMID_SWAPPED or MEMID_UNKNOWN.
 * @max: may be 0
 *
 * No absent or swapped page is brought in. Without the module, a page that the
 * kernel is migrating at that moment therefore shows as swapped.
 *
 * Return: the number of extents in the range, which may be more than @max, or
 * -1 with EFAULT if the range has a hole.
 */
ssize_t memid_where(const void *addr, size_t len, struct memid_extent *extents, size_t max);

/* Other processes */

struct memid_target;

/**
 * memid_target_open_pid() - get a handle for a running process
 * @pid: the process
 *
 * The handle follows the process through exec, and never passes to another that gets its number.
 *
 * Return: the handle, or NULL with ESRCH, or with EINVAL for a thread that is not the first.
 */
struct memid_target *memid_target_open_pid(pid_t pid);

/**
 * memid_target_open_cgroup() - get a handle for the processes of a cgroup
 * @path: its folder, or its path below /sys/fs/cgroup, as in "system.slice/redis.service"
 *
 * The handle stands for whichever processes the cgroup and its descendants have when it is
 * used, apart from the caller's.
 *
 * Return: the handle, or NULL with ENOENT if @path is no cgroup.
 */
struct memid_target *memid_target_open_cgroup(const char *path);

/**
 * memid_target_close() - free a handle
 * @target: the handle, or NULL
 */
void memid_target_close(struct memid_target *target);

/**
 * struct memid_usage - where the resident pages of a target lie, in bytes
 * @processes: how many were counted
 * @denied: how many more the caller has no rights over
 * @resident: all pages. One that several of the processes map counts once.
 * @unknown: those whose id cannot be told
 * @reserved: zero
 * @nr_ids: the ids that hold any, up to 128
 * @ids: their numbers, lowest first
 * @bytes: what each holds
 */
struct memid_usage {
	uint32_t processes;
	uint32_t denied;
	uint64_t resident;
	uint64_t unknown;
	uint32_t reserved[7];
	uint32_t nr_ids;
	uint32_t ids[128];
	uint64_t bytes[128];
};

/**
 * memid_target_usage() - count the pages of a target on each id
 * @target: the handle
 * @usage: receives the counts
 *
 * It touches no page. Only the module tells the ids of shared nodes and of devices.
 *
 * Return: 0, or -1. For a process, ESRCH means that it has ended, and EPERM that the
 * caller lacks the rights of move_pages(2).
 */
int memid_target_usage(struct memid_target *target, struct memid_usage *usage);

/* Move nothing, and report what would move if the room were as memid_list_new() says. */
#define MEMID_MOVE_DRY_RUN	(1U << 0)

/* Go on until the target ends, and restore the order when pages or room appear. */
#define MEMID_MOVE_KEEP		(1U << 1)

/* The options have a limit. */
#define MEMID_MOVE_LIMIT	(1U << 2)

/**
 * struct memid_move_report - what a move has done, in bytes
 * @before: where the pages lay at first
 * @after: where they lay after the latest pass
 * @moved: the pages that have moved, over all passes
 * @done: how much of @before.resident the first pass has dealt with
 * @left: the pages that the latest pass left out of order or off the list, by PMBIND_LEFT_* reason
 * @over_limit: how far the target was then past the limit
 * @reserved: zero
 */
struct memid_move_report {
	struct memid_usage before;
	struct memid_usage after;
	uint64_t moved;
	uint64_t done;
	uint64_t left[PMBIND_LEFT_MAX];
	uint64_t over_limit;
	uint64_t reserved[7];
};

/**
 * struct memid_move_options - how to move. All zeroes is once, with no limit.
 * @flags: MEMID_MOVE_* flags
 * @limit: the most bytes that the whole target may hold on the first class of the list
 * @progress: NULL, or called in the caller's thread between batches, after a signal, and about
 *	once a second under MEMID_MOVE_KEEP. It returns true to go on.
 * @context: for @progress
 * @reserved: zero
 */
struct memid_move_options {
	uint64_t flags;
	uint64_t limit;
	bool (*progress)(const struct memid_move_report *report, void *context);
	void *context;
	uint64_t reserved[8];
};

/**
 * memid_move() - put the resident pages of a target in the order of a list
 * @target: the handle
 * @text: the policy, which is resolved for the CPUs and the cpuset of each process
 * @options: NULL, or how to move
 * @report: NULL, or receives the counts, also on failure
 *
 * Each page goes to the first listed id that has room. The contents never change, and the
 * target's later page faults go where they did. memid-move(1) has the rules.
 *
 * Return: 0, or -1. After ENOMEM (a bind list is full), EDQUOT (the target is still past the
 * limit), EPERM (the caller lacks the rights over a process), EINVAL (a process's cpuset allows
 * no listed id) or ECANCELED (by the progress function), some pages may have moved. The others
 * are ESRCH (the target has ended), those of memid_policy_parse(), EACCES (an id or the mode needs the
 * module's device, or is outside the caller's own cpuset), EOPNOTSUPP (the mode hot needs the
 * module), and ESTALE (the module came or went under MEMID_MOVE_KEEP).
 */
int memid_move(struct memid_target *target, const char *text, const struct memid_move_options *options,
	       struct memid_move_report *report);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* MEMORYIDS_H */
