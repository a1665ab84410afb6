/* SPDX-License-Identifier: MIT */
/*
 * libmemoryids: bind memory to an ordered list of kinds of physical memory.
 *
 * Most programs parse a policy such as "hbm,ddr" with memid_policy_parse(), and pass it to
 * memid_bind() or to an allocator of <memoryids/alloc.h>. memid-policy(7) defines the words
 * id, class, policy, binding and room, and has the syntax and the rules of placement.
 *
 * A call that fails returns -1 or NULL and sets errno, and memid_last_error() describes the
 * cause. All calls are thread-safe, but only one thread at a time may use a given object.
 * A NULL policy means unbound.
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
 * memid_version() - get the version of the library
 *
 * Return: a string such as "1.2.3".
 */
const char *memid_version(void);

/**
 * memid_last_error() - describe this thread's latest failure
 *
 * Return: one line of printable ASCII, valid until the thread's next failure;
 * empty if there has been none.
 */
const char *memid_last_error(void);

/**
 * memid_has_module() - tell whether the kernel module is loaded
 *
 * Return: true if it is. If it is not, the ids are the numbers of the NUMA nodes.
 */
bool memid_has_module(void);

/* Ids */

/**
 * struct memid_info - the description of one id
 * @id: its number
 * @node: its NUMA node
 * @class_name: "ddr", "hbm", "pmem", "cxl" or "device"
 * @class_reason: one word that says why it has that class
 * @size: bytes online
 * @free: an estimate of its room: the bytes that a bind can still place on it
 * @read_bandwidth: MB/s from the nearest CPUs, 0 if unknown
 * @write_bandwidth: likewise
 * @read_latency: ns from the nearest CPUs, 0 if unknown
 * @write_latency: likewise
 * @local_cpulist: the nearest CPUs, as in "0-3,8"
 * @device: the name of the device that owns the memory, or NULL
 * @coherent: whether CPUs access the memory in place, without moving it back to RAM
 *
 * Only the library allocates this struct. Later versions may add fields at its end.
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
 * Return: the list, sorted by id, or NULL. Free it with memid_list_free().
 */
struct memid_list *memid_list_new(void);

/**
 * memid_list_count() - get the length of a list
 * @list: the list
 *
 * Return: the number of ids.
 */
size_t memid_list_count(const struct memid_list *list);

/**
 * memid_list_get() - get an entry of a list by its position
 * @list: the list
 * @index: the position, from 0. Ids may have gaps, so this need not be the entry's id.
 *
 * Return: the entry, which is valid until @list is freed; or NULL with ERANGE if @index is
 * past the end.
 */
const struct memid_info *memid_list_get(const struct memid_list *list, size_t index);

/**
 * memid_list_find() - get an entry of a list by its id
 * @list: the list
 * @id: the id to look for
 *
 * Return: the entry, which is valid until @list is freed; or NULL with ENODEV if there is
 * no such id.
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

/* Add PMBIND_F_KEEP to every bind with this policy, including those of allocators. */
#define MEMID_POLICY_KEEP	(1U << 1)

/* Add PMBIND_F_OOM_KILL to every bind with this policy, if its mode is PMBIND_BIND. */
#define MEMID_POLICY_OOM_KILL	(1U << 2)

/* A buffer of this size holds the text of any policy. */
#define MEMID_POLICY_TEXT_MAX	2048

/**
 * struct memid_policy - a mode and an ordered list of ids
 * @mode: a PMBIND_* mode
 * @flags: MEMID_POLICY_* flags
 * @nr_ids: the length of the list
 * @reserved: set it to zero if you fill in the policy yourself, and otherwise leave it alone
 * @ids: the list
 *
 * A policy is a plain value, which you can keep on the stack and copy. A policy of all
 * zeroes is unbound.
 *
 * Loading or unloading the module renumbers the ids. A policy that the library has
 * filled in still means the same memory afterwards, in this process and its children.
 * In any other process, using it then fails with ESTALE. In a policy that you fill in
 * yourself, the ids mean whatever they name when the policy is used.
 */
struct memid_policy {
	uint32_t mode;
	uint32_t flags;
	uint32_t nr_ids;
	uint32_t reserved[13];
	uint32_t ids[128];
};

/**
 * memid_policy_parse() - turn text such as "hbm,ddr" into a policy
 * @policy: receives the result, and is left unchanged on failure
 * @text: the policy, in the syntax of memid-policy(7)
 *
 * The text is resolved for the CPU that the caller is running on, and within its cpuset.
 *
 * Return: 0, or -1. EINVAL means that the text is malformed, and E2BIG that the list is too
 * long. ENODEV means that a number is not an id, or that the mode is bind or interleave and
 * the text stands for no id on this machine.
 */
int memid_policy_parse(struct memid_policy *policy, const char *text);

/**
 * memid_policy_format() - write a policy as text that parses back to it
 * @policy: the policy. Its flags are not written, because the syntax has none.
 * @text: receives, for example, "bind:2,4" or "unbound"
 * @size: the size of @text in bytes; MEMID_POLICY_TEXT_MAX is always enough
 *
 * Return: 0, or -1 with ERANGE if the text does not fit.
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
 * The pages that the flags ask to populate or to move are placed by the rules of
 * memid-policy(7). The contents of the range never change.
 *
 * Return: 0, or -1. After ENOMEM, EIO or EINTR the range is bound, but some of its pages have
 * not been placed. After any other error nothing has changed. pmbind(3) explains each flag
 * and each error.
 */
long pmbind(void *addr, unsigned long len, int mode, const unsigned long *physmemids,
	    unsigned long maxids, unsigned int flags);

/**
 * memid_bind() - bind a range to a policy
 * @addr: the start of the range, at any alignment
 * @len: its length
 * @policy: the mode and the list
 * @flags: as for pmbind()
 *
 * This is pmbind() with a policy instead of a mode and an array. The range need not be
 * aligned, so you can pass memory from malloc(). The call binds every page that the range
 * touches, including any other data on the first and the last page.
 *
 * Return: 0, or -1 with the errors of pmbind(). ESTALE means that the policy comes from an
 * unrelated process, and that the module has been loaded or unloaded since it was made.
 */
int memid_bind(void *addr, size_t len, const struct memid_policy *policy, unsigned int flags);

/**
 * struct memid_report - what became of each page of a range, in base pages
 * @placed: the pages on each entry of the policy's list
 * @left: the pages that were not placed, indexed by PMBIND_LEFT_* reason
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
 * memid_bind_report() - bind a range, and report what became of its pages
 * @addr: the start of the range, at any alignment
 * @len: its length
 * @policy: the mode and the list
 * @flags: as for pmbind()
 * @report: receives the counts, also on failure. They are all zero if there are no flags,
 *	or if the list is empty.
 *
 * Return: the same as memid_bind().
 */
int memid_bind_report(void *addr, size_t len, const struct memid_policy *policy,
		      unsigned int flags, struct memid_report *report);

/**
 * memid_bind_first_touch() - let the thread that first touches each page decide its place
 * @addr: the start of the range, at any alignment
 * @len: its length
 * @text: a policy with the mode preferred, such as "hbm,ddr"
 *
 * Use this for an array that threads on several sockets initialise in parallel. The text is
 * resolved for every CPU of the process: those of its threads, and those of its OpenMP
 * places. Each page that is faulted in later follows the list of the CPU that faults.
 *
 * If the CPUs have different first ids, a thread of the library watches the room on those ids
 * until the range has been written. It moves the pages that a fault could not put on the
 * right id.
 *
 * Return: 0 on success, or -1 with the errors of memid_policy_parse() and memid_bind().
 *
 * The result is 1, and nothing is bound, if page faults cannot follow the list; populate the
 * range with memid_bind() instead. That happens if the mode is not preferred, or if the first
 * id is not a whole node. It also happens if all CPUs have the same first id, and its free
 * memory cannot hold both this range and the earlier ones that are still untouched.
 */
int memid_bind_first_touch(void *addr, size_t len, const char *text);

/**
 * memid_set_threads() - limit the CPUs that one bind of this process may use
 * @threads: the limit. A value above PMBIND_MAX_THREADS counts as that. With 1, no bind
 *	starts a thread. 0 restores the default, which is the environment variable
 *	MEMORYIDS_THREADS if that is a positive number, and otherwise PMBIND_USUAL_THREADS.
 *
 * A bind also stays within its caller's CPU affinity.
 *
 * Return: the previous limit.
 */
unsigned int memid_set_threads(unsigned int threads);

/**
 * memid_hold_device() - keep the module's device open between binds
 * @holds: non-zero to keep it open. With 0, the call waits for the binds that are using
 *	the descriptor, and closes it.
 *
 * By default each bind opens /dev/memoryids, which is about a fifth of the cost of a small
 * bind. A held descriptor is close-on-exec, and a child of fork() uses it too. If the program
 * closes it, the next bind opens another. The module cannot be unloaded while it is open. If
 * the device cannot be opened, this setting has no effect.
 *
 * Return: the previous setting, as 0 or 1.
 */
int memid_hold_device(int holds);

/**
 * memid_get_binding() - read back the binding that covers an address
 * @addr: any address
 * @policy: receives the policy, which is the unbound one if there is no binding
 * @start: NULL, or receives the start of the binding; NULL if there is none
 * @len: NULL, or receives its length; 0 if there is none
 *
 * Return: 0, or -1. Only the module records bindings, so the call fails with EOPNOTSUPP if
 * that is not loaded, and with EACCES if the caller cannot open its device.
 */
int memid_get_binding(const void *addr, struct memid_policy *policy, void **start, size_t *len);

/**
 * memid_where() - find out on which ids the pages of a range lie
 * @addr: its start, which need not be aligned
 * @len: its length
 * @extents: receives the first @max extents, in order. Together all extents
 *	cover exactly the range. Their state is MEMID_RESIDENT, MEMID_ABSENT,
 *	MEMID_ZERO, MEMID_SWAPPED or MEMID_UNKNOWN.
 * @max: the number of entries in @extents, which may be 0
 *
 * An extent is a part of the range whose pages all have the same state and id.
 *
 * The call brings in no absent or swapped page. Without the module, a page that the
 * kernel is migrating at that moment therefore shows as swapped.
 *
 * Return: the number of extents in the range, which may be more than @max, or
 * -1 with EFAULT if a part of the range is not mapped.
 */
ssize_t memid_where(const void *addr, size_t len, struct memid_extent *extents, size_t max);

/* Other processes */

struct memid_target;

/**
 * memid_target_open_pid() - get a handle for a running process
 * @pid: the process
 *
 * The handle is for memid_move() and memid_target_usage(). It follows the process through
 * exec, and never refers to a later process that gets the same pid.
 *
 * Return: the handle, or NULL. ESRCH means that there is no such process, and EINVAL that @pid
 * is a thread other than the main one.
 */
struct memid_target *memid_target_open_pid(pid_t pid);

/**
 * memid_target_open_cgroup() - get a handle for the processes of a cgroup
 * @path: the cgroup's directory, or its path below /sys/fs/cgroup, as in
 *	"system.slice/redis.service"
 *
 * Each time the handle is used, it stands for the processes that are then in the cgroup and
 * its descendants, except for the calling process.
 *
 * Return: the handle, or NULL with ENOENT if @path is not a cgroup.
 */
struct memid_target *memid_target_open_cgroup(const char *path);

/**
 * memid_target_close() - free a handle
 * @target: the handle, or NULL
 */
void memid_target_close(struct memid_target *target);

/**
 * struct memid_usage - where the resident pages of a target lie, in bytes
 * @processes: the number of processes that were counted
 * @denied: the number that were left out because the caller has no rights over them
 * @resident: all pages. One that several of the processes map counts once.
 * @unknown: the pages whose id cannot be determined
 * @reserved: zero
 * @nr_ids: the number of ids that hold any pages, up to 128
 * @ids: those ids, lowest first
 * @bytes: the bytes on each of them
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
 * The call touches no page. Only the module can determine the id of a page on a shared node
 * or in a device's pool.
 *
 * Return: 0, or -1. For a process, ESRCH means that it has ended, and EPERM that the
 * caller lacks the rights over it that move_pages(2) requires.
 */
int memid_target_usage(struct memid_target *target, struct memid_usage *usage);

/* Move nothing, and report what would move if the room were as memid_list_new() says. */
#define MEMID_MOVE_DRY_RUN	(1U << 0)

/* Go on until the target ends, and restore the order when pages or room appear. */
#define MEMID_MOVE_KEEP		(1U << 1)

/* Apply the field "limit" of the options. */
#define MEMID_MOVE_LIMIT	(1U << 2)

/**
 * struct memid_move_report - what a move has done, in bytes
 * @before: where the pages lay at first
 * @after: where they lay after the latest pass
 * @moved: the pages that have moved, over all passes
 * @done: how much of @before.resident the first pass has dealt with
 * @left: the pages that the latest pass left out of order or off the list, by PMBIND_LEFT_* reason
 * @over_limit: by how much the target exceeded the limit after the latest pass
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
 * struct memid_move_options - how to move. All zeroes means one pass with no limit.
 * @flags: MEMID_MOVE_* flags
 * @limit: the most bytes that the whole target may hold on the first class of the list
 * @progress: NULL, or a function that is called in the caller's thread between batches, after
 *	a signal, and about once a second under MEMID_MOVE_KEEP. It returns false to stop the move.
 * @context: is passed to @progress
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
 * memid_move() - move the resident pages of other processes according to a policy
 * @target: the handle
 * @text: the policy, in the syntax of memid-policy(7). It is resolved for the CPUs and the
 *	cpuset of each process.
 * @options: NULL, or how to move
 * @report: NULL, or receives the counts, also on failure
 *
 * Each page goes to the first listed id that has room. The contents never change, and the call
 * does not affect where the target's later page faults go. memid-move(1) has the rules.
 *
 * Return: 0, or -1.
 *
 * After these errors, some pages may have moved. ENOMEM means that the mode is bind and the list
 * is full, and EDQUOT that the target still exceeds the limit. EPERM means that the caller lacks
 * the rights over a process, and EINVAL that a process's cpuset allows no listed id. ECANCELED
 * means that the progress function has stopped the move.
 *
 * The other errors are those of memid_policy_parse(), and these. ESRCH means that the target has
 * ended. EACCES means that an id or the mode needs the module's device, or that an id is outside
 * the caller's own cpuset. EOPNOTSUPP means that the mode is hot and the module is not loaded.
 * ESTALE means that the module was loaded or unloaded under MEMID_MOVE_KEEP.
 */
int memid_move(struct memid_target *target, const char *text, const struct memid_move_options *options,
	       struct memid_move_report *report);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* MEMORYIDS_H */
