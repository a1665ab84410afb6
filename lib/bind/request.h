/* SPDX-License-Identifier: MIT */
/* One bind on its way through the library. A block is what one huge page maps. */
#ifndef MEMID_REQUEST_H
#define MEMID_REQUEST_H

#include <stdatomic.h>

#include "../ids/ids.h"
#include "../os/target.h"

#define MOVING_FLAGS	(PMBIND_F_MOVE | PMBIND_F_MOVE_ALL)
#define PLACING_FLAGS	(MOVING_FLAGS | PMBIND_F_POPULATE | PMBIND_F_STRICT)

/**
 * struct request - a checked call of pmbind()
 * @target: the address space
 * @addr: the start of the range
 * @len: its length, in whole pages
 * @mode: a PMBIND_* mode
 * @flags: some of PLACING_FLAGS, PMBIND_F_KEEP, PMBIND_F_OOM_KILL and PMBIND_F_DEFER
 * @resumes: whether to go on after a signal, instead of failing with EINTR
 * @stop: NULL, or a flag that ends the placing once it is set
 * @leaves_no_trace: whether to leave the mappings without a node policy or advice
 * @nr_ids: the length of the list
 * @nr_full: the leading entries that have run out of room, and are not tried again
 * @ran_out: whether any id has run out in this call
 * @may_split_blocks: whether an earlier call may have left a tier boundary inside a block
 * @steered: 0, or one more than the entry to which faults in all of the range go for now
 * @report: the pages left behind
 * @ids: the list. From here on, only the first @nr_ids of each array are set.
 * @nodes: the node of each entry; -1 if that is offline, outside the cpuset or a device
 * @sources: where the pages of each come from; an offline one counts as a whole node
 * @placed: the pages placed on each entry
 */
struct request {
	struct target target;
	char *addr;
	size_t len;
	unsigned int mode;
	unsigned int flags;
	bool resumes;
	const atomic_bool *stop;
	bool leaves_no_trace;
	unsigned int nr_ids;
	unsigned int nr_full;
	bool ran_out;
	bool may_split_blocks;
	unsigned int steered;
	struct pmbind_report report;
	uint64_t ids[PMBIND_MAX_IDS];
	int nodes[PMBIND_MAX_IDS];
	enum source sources[PMBIND_MAX_IDS];
	uint64_t placed[PMBIND_MAX_IDS];
};

/* The first entry that has @id, or the list's length. */
static inline unsigned int entry_of_id(const struct request *request, uint64_t id)
{
	unsigned int entry = 0;

	while (entry < request->nr_ids && request->ids[entry] != id)
		entry++;
	return entry;
}

static inline bool is_usable(const struct request *request, unsigned int entry)
{
	return request->nodes[entry] >= 0 || request->sources[entry] == SOURCE_DEVICE;
}

static inline bool is_stopped(const struct request *request)
{
	return request->stop && *request->stop;
}

/* The pages that make a PMBIND_BIND list ENOMEM. */
static inline uint64_t pages_refused(const struct request *request)
{
	return request->report.left[PMBIND_LEFT_NO_ROOM] + request->report.left[PMBIND_LEFT_QUOTA];
}

/* Whether the rebalancer is to look after the range. */
static inline bool is_rebalanced(const struct request *request)
{
	return (request->flags & PMBIND_F_KEEP) || request->mode == PMBIND_HOT;
}

/* While a range is being placed, the rebalancer would take its room. */
static inline bool is_kept_later(const struct request *request)
{
	return (request->flags & PMBIND_F_KEEP) && (request->flags & (MOVING_FLAGS | PMBIND_F_POPULATE));
}

/* The flag for move_pages(2). */
static inline int move_flag(const struct request *request)
{
	return request->flags & PMBIND_F_MOVE_ALL ? MPOL_MF_MOVE_ALL : MPOL_MF_MOVE;
}

/* The entry that @addr tries first. An interleave starts each @stripe at the next. */
static inline unsigned int first_choice(const struct request *request, const char *addr,
					size_t stripe)
{
	if (request->mode != PMBIND_INTERLEAVE || !request->nr_ids)
		return 0;
	return (unsigned int)((uintptr_t)addr / stripe % request->nr_ids);
}

_Static_assert(BLOCK_BYTES == PMBIND_STRIPE_BYTES, "the module's stripes are our blocks");

static inline bool stripes_cut_huge_pages(const struct request *request)
{
	return request->mode == PMBIND_INTERLEAVE && huge_page_size() > BLOCK_BYTES;
}

/* Each file below calls only those above it. */

/* result.c */
int fail_no_id(uint64_t id);
int fail_outside_cpuset(void);
int fail_no_privilege(void);
int check_not_stopped(const struct request *request);
int check_whole_nodes(const struct request *request, int code, const char *why);
int result_of_counts(const struct request *request);

/* faults.c */
int set_node_policy(const struct request *request);
int steer_faults(const struct request *request, unsigned int entry, void *addr, size_t len);
int populate_pages(const struct target *target, char *addr, size_t len, int advice);

/* module.c */
int module_bind(struct request *request, unsigned int flags);
int module_place(struct request *request, char *addr, size_t len, unsigned int more_flags);
int module_keep(struct request *request);
bool module_would_accept(struct request *request);
ssize_t module_query_runs(const struct request *request, char *addr, struct memid_extent *runs, size_t max);
struct memoryids_room_args module_room(const struct request *request, unsigned int entry);
void module_drain(const struct request *request, unsigned int entry);

/* thp.c */
bool huge_pages_are_always_on(void);
void allow_huge_pages(struct request *request);
void forbid_huge_pages(const struct target *target, char *addr, size_t len);
void forbid_harmful_huge_pages(const struct request *request);

/* syscalls.c */
int place_by_syscalls(struct request *request, char *addr, size_t len);

/* huge.c */
void move_huge_pages(struct request *request, char *addr, size_t len);
void fill_holes(struct request *request, char *addr, size_t len);
int place_run_of_last_holes(struct request *request, char *addr, size_t len);

/* engines.c */
uint64_t pages_for_syscalls(const struct pmbind_report *report);
int place_run_by_syscalls(struct request *request, char *addr, size_t len);
int place_run_by_module(struct request *request, char *addr, size_t len);
int place_run_by_module_only(struct request *request, char *addr, size_t len);
int place_run_of_huge_pages(struct request *request, char *addr, size_t len);
int place_run_of_holes(struct request *request, char *addr, size_t len);

/* runs.c */
int bind_with_module(struct request *request, unsigned int flags, bool syscalls);

/* exchange.c */
void exchange_blocks(struct request *request);

/* rebalancer.c */
int rebalancer_hold(int device, const char *addr, size_t len);
void rebalancer_release(void);
bool rebalancer_pause(const struct request *request);
void rebalancer_resume(void);
bool rebalancer_may_cover(const char *addr, size_t len);

/* bind.c */
int bind_request(struct request *request);

#endif
