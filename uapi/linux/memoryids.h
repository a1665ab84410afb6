/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The ioctls of /dev/memoryids. Each acts on the address space of its caller,
 * whoever opened the file.
 *
 * Every argument starts with its own size, so that it can grow at the end. The
 * module takes the fields that an older program lacks as zero, and fails with
 * E2BIG if a newer program sets a field that it does not know. Unknown flags
 * and non-zero padding are EINVAL. The layout is the same for 32-bit callers.
 */
#ifndef _UAPI_LINUX_MEMORYIDS_H
#define _UAPI_LINUX_MEMORYIDS_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Modes, with the numbers of mbind(2). */
#define PMBIND_DEFAULT		0	/* drop the binding */
#define PMBIND_PREFERRED	1	/* the ids in order, then any memory */
#define PMBIND_BIND		2	/* the ids in order, and nothing else */
#define PMBIND_INTERLEAVE	3	/* stripes of one huge page, by address */

/* Flags. The low byte is kept for those of mbind(2). */
#define PMBIND_F_STRICT		0x00001U	/* EIO if a resident page is off the list */
#define PMBIND_F_MOVE		0x00002U	/* place resident pages now */
#define PMBIND_F_MOVE_ALL	0x00004U	/* also shared ones; needs CAP_SYS_NICE */
#define PMBIND_F_POPULATE	0x00100U	/* place absent pages now */
#define PMBIND_F_KEEP		0x00200U	/* keep restoring the order */
#define PMBIND_F_OOM_KILL	0x00400U	/* library only: a fault on a full list kills */
#define PMBIND_F_YIELD		0x10000U	/* ioctl only: see struct pmbind_args */
#define PMBIND_F_DEFER		0x20000U	/* likewise */
#define PMBIND_F_THP_ALWAYS	0x40000U	/* likewise */

#define PMBIND_MAX_IDS		128	/* entries in a list; more is E2BIG */
#define PMBIND_MAX_BINDINGS	65536	/* bindings in a process; more is ENOSPC */

/* A move takes one CPU for each PMBIND_THREAD_BYTES, up to a limit. */
#define PMBIND_THREAD_BYTES	(4 << 20)
#define PMBIND_USUAL_THREADS	4
#define PMBIND_MAX_THREADS	32

/* What the module has yielded: the values of pmbind_args.yield_kind. */
#define PMBIND_YIELD_OTHER	0
#define PMBIND_YIELD_HUGE	1	/* whole huge pages */
#define PMBIND_YIELD_HOLES	2	/* empty blocks that a fault would fill with one each */
#define PMBIND_YIELD_SHARED_NODE 3	/* no pages: see struct pmbind_args */

/* Where the pages of an id come from, as its file "source" says in sysfs. */
#define MEMID_SOURCE_WHOLE_NODE		0
#define MEMID_SOURCE_SHARED_NODE	1
#define MEMID_SOURCE_DEVICE		2

/* Why a page was left behind: the indices of pmbind_report.left. */
#define PMBIND_LEFT_NO_ROOM	0	/* every listed id is full */
#define PMBIND_LEFT_ABSENT	1	/* not resident, and no PMBIND_F_POPULATE */
#define PMBIND_LEFT_UNMOVED	2	/* off the list, and no PMBIND_F_MOVE */
#define PMBIND_LEFT_BUSY	3	/* pinned or locked through every retry */
#define PMBIND_LEFT_SHARED	4	/* mapped elsewhere too, and no PMBIND_F_MOVE_ALL */
#define PMBIND_LEFT_PROTECTED	5	/* absent, and not writable or under userfaultfd */
#define PMBIND_LEFT_FILE	6	/* in a file or shared memory mapping */
#define PMBIND_LEFT_HUGETLB	7	/* in a hugetlb mapping */
#define PMBIND_LEFT_HUGE	8	/* part of a large page that small entries map */
#define PMBIND_LEFT_KSM		9	/* in a range open to same-page merging */
#define PMBIND_LEFT_SPECIAL	10	/* I/O memory, or a driver's mapping */
#define PMBIND_LEFT_DENIED	11	/* library only: the system calls are not allowed */
#define PMBIND_LEFT_LOCKED	12	/* mlocked, which a device's pages cannot be */
#define PMBIND_LEFT_SWAP_CACHE	13	/* also in swap, which before 6.6 bars it from a device */
#define PMBIND_LEFT_QUOTA	14	/* like NO_ROOM, but a pool had pages beyond the quota */
#define PMBIND_LEFT_MAX		32

/**
 * struct pmbind_report - the pages that did not reach their place
 * @left: base pages left behind, by PMBIND_LEFT_* reason
 * @off_list: how many of those are resident on memory that is not listed
 * @reserved: set to zero
 *
 * Each page of the range counts once: here, or as placed on a listed id.
 */
struct pmbind_report {
	__aligned_u64 left[PMBIND_LEFT_MAX];
	__aligned_u64 off_list;
	__aligned_u64 reserved[7];
};

/**
 * struct pmbind_args - the argument of MEMORYIDS_IOC_PMBIND
 * @size: sizeof(struct pmbind_args)
 * @mode: a PMBIND_* mode
 * @flags: PMBIND_F_* flags
 * @nr_ids: entries in @ids; 0 for PMBIND_DEFAULT and only then
 * @addr: start of the range, page-aligned
 * @len: its length in bytes, which is rounded up to pages
 * @ids: pointer to the list, __u64[@nr_ids]
 * @placed: 0, or a pointer to __u64[@nr_ids] that receives the base pages
 *	placed on each entry, those that were there already included. An id
 *	listed twice counts at its first entry.
 * @resume: in and out: 0 to start. A call that stops early stores the address
 *	it reached, and one that finishes stores 0. A call that starts with an
 *	address records no binding, goes on from there, and adds to the counts.
 *	Threads may have moved pages beyond it already.
 * @yielded: out: see below
 * @nr_full: goes with @resume: the leading entries of the list that have run out
 *	of room, and are not tried again. That keeps the range in order.
 * @pad: zero
 * @report: out: filled, like @placed, if a flag made the module look at pages
 * @threads: the most CPUs that may move pages at once, or 0 for PMBIND_USUAL_THREADS.
 *	With 1, and for a small move, the caller's thread does it all.
 * @yield_kind: out: see below
 * @ran_out: out: 1 if any listed id ran out of room in this call, or else 0
 * @nodes: 0, or a pointer to __s32[@nr_ids] that receives the node of each entry,
 *	or -1 if it is offline, outside the cpuset or a device
 * @sources: 0, or a pointer to __u32[@nr_ids] that receives the MEMID_SOURCE_* of
 *	each. An offline id counts as a whole node. Like @nodes it is filled
 *	before anything changes, by a call that does not resume.
 *
 * A signal stops the call early, with EINTR or a restart under SA_RESTART.
 *
 * So does PMBIND_F_YIELD, with EAGAIN, ahead of pages that move_pages(2)
 * handles better than the module: huge, file, shared memory, hugetlb and KSM
 * pages. The caller places the @yielded bytes at @resume itself, adds them to
 * the counts and to @resume, updates @nr_full, and calls again. That keeps one
 * order of addresses between the two.
 *
 * With PMBIND_YIELD_HUGE and PMBIND_YIELD_HOLES there is ample room for all of the
 * pages on their first choice, which is a whole node: entry @nr_full, or in an
 * interleave the entry of each stripe. Holes are yielded under PMBIND_F_POPULATE,
 * in mappings that ask for huge pages. The module cannot see whether the others
 * would get them too; PMBIND_F_THP_ALWAYS says so. PMBIND_YIELD_SHARED_NODE is
 * the moment for MADV_NOHUGEPAGE: pages are about to go to an id of a shared node,
 * from where khugepaged could take them to another before the call returns.
 *
 * Faults cannot be kept to an id of a shared node or of a device, so PMBIND_BIND
 * on one is EOPNOTSUPP unless it places or keeps pages. PMBIND_F_DEFER lifts
 * that for an allocator, which promises to place each page before it is used.
 */
struct pmbind_args {
	__u32 size;
	__u32 mode;
	__u32 flags;
	__u32 nr_ids;
	__aligned_u64 addr;
	__aligned_u64 len;
	__aligned_u64 ids;
	__aligned_u64 placed;
	__aligned_u64 resume;
	__aligned_u64 yielded;
	__u32 nr_full;
	__u32 pad;
	struct pmbind_report report;
	__u32 threads;
	__u16 yield_kind;
	__u16 ran_out;
	__aligned_u64 nodes;
	__aligned_u64 sources;
};

/* What lies behind an extent. */
#define MEMID_RESIDENT		0	/* pages of the id given */
#define MEMID_ABSENT		1	/* no page */
#define MEMID_ZERO		2	/* the zero page: read, but never written */
#define MEMID_SWAPPED		3	/* swapped out */
#define MEMID_UNKNOWN		4	/* memory that has no id, or none that can be told */

/**
 * struct memid_extent - a run of addresses that lie in one place
 * @addr: its start
 * @len: its length in bytes
 * @state: MEMID_RESIDENT or another of the states above
 * @id: the id if resident, otherwise -1
 * @node: the node if known, otherwise -1
 * @reserved: zero
 */
struct memid_extent {
	__aligned_u64 addr;
	__aligned_u64 len;
	__u32 state;
	__s32 id;
	__s32 node;
	__u32 reserved;
};

/**
 * struct memoryids_where_args - the argument of MEMORYIDS_IOC_WHERE
 * @size: sizeof(struct memoryids_where_args)
 * @flags: zero
 * @addr: start of the range, page-aligned
 * @len: its length in bytes, which is rounded up to pages
 * @extents: pointer to struct memid_extent[@max_extents]
 * @max_extents: at least 1
 * @nr_extents: out: the entries filled. If they end before the range does, ask
 *	again from there.
 *
 * The query faults nothing in.
 */
struct memoryids_where_args {
	__u32 size;
	__u32 flags;
	__aligned_u64 addr;
	__aligned_u64 len;
	__aligned_u64 extents;
	__u32 max_extents;
	__u32 nr_extents;
};

/**
 * struct memoryids_binding_args - the argument of MEMORYIDS_IOC_GET_BINDING
 * @size: sizeof(struct memoryids_binding_args)
 * @flags: zero
 * @addr: any address
 * @ids: pointer to __u64[@max_ids], which receives the start of the list
 * @max_ids: may be 0
 * @nr_ids: out: the length of the whole list
 * @start: out: where the binding starts
 * @len: out: its length in bytes
 * @mode: out: its mode
 * @bind_flags: out: PMBIND_F_KEEP if it is kept
 *
 * Finds the binding that covers @addr, or else the next one above it, and is
 * ENOENT if there is neither. Neighbours with equal policies are one binding.
 */
struct memoryids_binding_args {
	__u32 size;
	__u32 flags;
	__aligned_u64 addr;
	__aligned_u64 ids;
	__u32 max_ids;
	__u32 nr_ids;
	__aligned_u64 start;
	__aligned_u64 len;
	__u32 mode;
	__u32 bind_flags;
};

/**
 * struct memoryids_keep_args - the argument of MEMORYIDS_IOC_KEEP
 * @size: sizeof(struct memoryids_keep_args)
 * @flags: zero
 * @moved: out: the base pages that it moved
 *
 * The module has no thread: PMBIND_F_KEEP only marks a binding, and the process
 * makes this call every second or so from a thread that does nothing else. It
 * moves the private anonymous pages of the marked bindings, as PMBIND_F_MOVE
 * would, where something has changed and a pass is due. ENOENT means that no
 * binding is marked, or that the process has no other thread left but those
 * whose name is MEMORYIDS_KEEPER_NAME.
 */
struct memoryids_keep_args {
	__u32 size;
	__u32 flags;
	__aligned_u64 moved;
};

#define MEMORYIDS_KEEPER_NAME		"memid-keeper"

/* What madvise(2) has been told of huge pages in a mapping. */
#define MEMORYIDS_ADVICE_NONE	0
#define MEMORYIDS_ADVICE_HUGE	1	/* MADV_HUGEPAGE */
#define MEMORYIDS_ADVICE_NOHUGE	2	/* MADV_NOHUGEPAGE */

/**
 * struct memoryids_advice_args - the argument of MEMORYIDS_IOC_GET_ADVICE
 * @size: sizeof(struct memoryids_advice_args)
 * @flags: zero
 * @addr: an address in a mapping; any other is EFAULT
 * @len: out: the bytes from there to the end of that mapping
 * @advice: out: its MEMORYIDS_ADVICE_*
 *
 * The kernel shows this only in smaps, which walks the page tables of every mapping.
 */
struct memoryids_advice_args {
	__u32 size;
	__u32 flags;
	__aligned_u64 addr;
	__aligned_u64 len;
	__aligned_u64 advice;
};

/* The numbers hold no size, so they stay the same when an argument grows. */
#define MEMORYIDS_IOC_TYPE		0xBB
#define MEMORYIDS_IOC_PMBIND		_IO(MEMORYIDS_IOC_TYPE, 0x00)
#define MEMORYIDS_IOC_WHERE		_IO(MEMORYIDS_IOC_TYPE, 0x01)
#define MEMORYIDS_IOC_GET_BINDING	_IO(MEMORYIDS_IOC_TYPE, 0x02)
#define MEMORYIDS_IOC_KEEP		_IO(MEMORYIDS_IOC_TYPE, 0x03)
#define MEMORYIDS_IOC_GET_ADVICE	_IO(MEMORYIDS_IOC_TYPE, 0x04)

#endif /* _UAPI_LINUX_MEMORYIDS_H */
