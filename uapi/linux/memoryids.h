/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The ioctls of /dev/memoryids, and the constants that libmemoryids shares with them.
 * Most programs should call the library, in <memoryids.h>, instead of the ioctls.
 * memid-policy(7) defines the terms and the modes, and pmbind(3) explains the flags.
 *
 * Each ioctl acts on the address space of its caller, whoever opened the file, unless
 * a struct memid_process names another process.
 *
 * Every argument starts with its own size, so that it can grow at the end. The
 * module treats the fields that an older program lacks as zero, and fails with
 * E2BIG if a newer program sets a field that it does not know. Unknown flags
 * and non-zero padding give EINVAL. The layout is the same for 32-bit callers.
 */
#ifndef _UAPI_LINUX_MEMORYIDS_H
#define _UAPI_LINUX_MEMORYIDS_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Modes, with the numbers of mbind(2). */
#define PMBIND_DEFAULT		0	/* drop the binding */
#define PMBIND_PREFERRED	1	/* the ids in order, then any memory */
#define PMBIND_BIND		2	/* the ids in order, and nothing else */
#define PMBIND_INTERLEAVE	3	/* stripes of PMBIND_STRIPE_BYTES, by address */

/*
 * As PMBIND_PREFERRED, and the library's rebalancer then ranks the pages by use. The module
 * only records the mode, and ignores PMBIND_F_KEEP with it. mbind(2) has no such mode.
 */
#define PMBIND_HOT		64

/* Flags. The low byte is reserved for those of mbind(2). */
#define PMBIND_F_STRICT		0x00001U	/* EIO if a resident page is off the list */
#define PMBIND_F_MOVE		0x00002U	/* place resident pages now */
#define PMBIND_F_MOVE_ALL	0x00004U	/* also shared ones; needs CAP_SYS_NICE */
#define PMBIND_F_POPULATE	0x00100U	/* place absent pages now */
#define PMBIND_F_KEEP		0x00200U	/* have the rebalancer keep the order */
#define PMBIND_F_OOM_KILL	0x00400U	/* library only: a fault on a full list kills */
#define PMBIND_F_DEFER		0x20000U	/* ioctl only: see struct pmbind_args */
#define PMBIND_F_NO_SPLIT	0x80000U	/* likewise */
#define PMBIND_F_WHILE_KEPT	0x100000U	/* likewise */
#define PMBIND_F_WHILE_UNBOUND	0x200000U	/* likewise */
/*
 * Never reuse 0x10000 and 0x40000. Old programs may pass them, as PMBIND_F_YIELD and
 * PMBIND_F_THP_ALWAYS, and must get EINVAL.
 */

#define PMBIND_MAX_IDS		128	/* entries in a list; more is E2BIG */
#define PMBIND_MAX_BINDINGS	65536	/* bindings in a process; more is ENOSPC */

#define PMBIND_STRIPE_BYTES	(2 << 20)

/* A move takes one CPU for each PMBIND_THREAD_BYTES, up to a limit. */
#define PMBIND_THREAD_BYTES	(4 << 20)
#define PMBIND_USUAL_THREADS	4
#define PMBIND_MAX_THREADS	32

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
#define PMBIND_LEFT_HUGE	8	/* part of a large page that cannot move as it is */
#define PMBIND_LEFT_KSM		9	/* in a range open to same-page merging */
#define PMBIND_LEFT_SPECIAL	10	/* I/O memory, or a driver's mapping */
#define PMBIND_LEFT_DENIED	11	/* library only: the system calls are not allowed */
#define PMBIND_LEFT_LOCKED	12	/* mlocked, which a device's pages cannot be */
#define PMBIND_LEFT_SWAP_CACHE	13	/* also in swap, which can bar it from a device */
#define PMBIND_LEFT_QUOTA	14	/* like NO_ROOM, but the user's quota for a pool ran out */
#define PMBIND_LEFT_TAGGED	15	/* has arm64's memory tags, which a device cannot keep */
#define PMBIND_LEFT_MAX		32

/**
 * struct memid_process - the process that a call acts on. All zeroes is the caller.
 * @tid: one of its threads, whose cpuset applies
 * @pagemap: a descriptor of that thread's pagemap in /proc, open for reading
 *
 * Each call checks again that the caller may open that file, by the ptrace rule that
 * move_pages(2) applies, and fails with EPERM if not. ESRCH means that @tid has ended
 * or does not belong to the process of @pagemap. EBADF means that @pagemap is not a
 * pagemap file.
 */
struct memid_process {
	__s32 tid;
	__s32 pagemap;
};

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
 * @resume: in and out: pass 0 to start a bind. If a signal stops the call, it stores
 *	the address that it reached here; otherwise it stores 0. A call that is given
 *	an address continues from there, adds to the counts, and records no binding.
 *	Kernel threads may already have moved pages beyond that address.
 * @pad1: zero
 * @nr_full: in and out, with @resume: how many leading entries of the list have run
 *	out of room. A resumed call does not try them again, which keeps the range
 *	in order.
 * @pad: zero
 * @report: out: filled, like @placed, if a flag made the module look at pages
 * @threads: the most CPUs that may move pages at once, or 0 for PMBIND_USUAL_THREADS.
 *	With 1, and for a small move, the caller's thread does it all.
 * @pad2: zero
 * @ran_out: out: 1 if any listed id ran out of room in this call, or else 0
 * @nodes: 0, or a pointer to __s32[@nr_ids] that receives the node of each entry,
 *	or -1 if it is offline, outside the cpuset or a device
 * @sources: 0, or a pointer to __u32[@nr_ids] that receives the MEMID_SOURCE_* of
 *	each. An offline id counts as a whole node. This and @nodes are filled
 *	before anything changes, and only if @resume is 0.
 * @process: whose range it is. For another process the call needs a list and
 *	PMBIND_F_MOVE or PMBIND_F_MOVE_ALL, and may add only PMBIND_F_STRICT,
 *	PMBIND_F_NO_SPLIT and PMBIND_F_WHILE_UNBOUND. It records no binding, and
 *	starts no threads.
 *
 * A signal stops the call early, with EINTR or a restart under SA_RESTART.
 *
 * The module places private anonymous pages, and reports all others as left behind. It
 * splits the huge pages that it cannot move whole. With PMBIND_F_NO_SPLIT it leaves them
 * instead, as PMBIND_LEFT_HUGE, but still splits one that crosses an end of the range.
 *
 * The library's rebalancer passes PMBIND_F_WHILE_KEPT when it moves the caller's own pages.
 * Such a call has the same restrictions as a call for another process, and records no binding.
 * Each batch must lie inside a kept or hot binding, which under PMBIND_BIND must list the first
 * of @ids. Otherwise the call stops with ESTALE, so it never moves pages of a new mapping.
 *
 * PMBIND_F_WHILE_UNBOUND is only for another process. The call then stops with ESTALE at the
 * first mapping that has a NUMA policy of its own.
 *
 * Page faults cannot be confined to an id of a shared node or to a pool. So PMBIND_BIND on
 * such an id fails with EOPNOTSUPP, unless a flag moves, populates or keeps the pages. An
 * allocator can pass PMBIND_F_DEFER instead, as a promise to place each page before its use.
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
	__aligned_u64 pad1;
	__u32 nr_full;
	__u32 pad;
	struct pmbind_report report;
	__u32 threads;
	__u16 pad2;
	__u16 ran_out;
	__aligned_u64 nodes;
	__aligned_u64 sources;
	struct memid_process process;
};

/* The state of an extent's pages. */
#define MEMID_RESIDENT		0	/* pages of the id given */
#define MEMID_ABSENT		1	/* no page */
#define MEMID_ZERO		2	/* the zero page: read, but never written */
#define MEMID_SWAPPED		3	/* swapped out */
#define MEMID_UNKNOWN		4	/* memory that has no id, or whose id is not known */

/* What kind of page a run holds. A PMD range is what one huge page maps. */
#define MEMID_KIND_BASE		0	/* private anonymous base pages, or none */
#define MEMID_KIND_HUGE		1	/* whole private anonymous huge pages */
#define MEMID_KIND_LARGE	2	/* includes anonymous large folios that PTEs map */
#define MEMID_KIND_EMPTY	3	/* empty PMD ranges that could take huge pages */
#define MEMID_KIND_FILE		4	/* a mapping of a file or of shared memory */
#define MEMID_KIND_HUGETLB	5	/* a hugetlb mapping */
#define MEMID_KIND_KSM		6	/* a mapping that is open to same-page merging */
#define MEMID_KIND_SPECIAL	7	/* I/O memory, or a driver's mapping */
#define MEMID_KIND_MASK		0x0ffU
#define MEMID_KIND_F_HUGE_ADVICE 0x100U	/* the mapping has MADV_HUGEPAGE */
#define MEMID_KIND_F_USERFAULTFD 0x200U	/* it is under userfaultfd */

/**
 * struct memid_extent - a run of addresses that lie in one place
 * @addr: its start
 * @len: its length in bytes
 * @state: MEMID_RESIDENT or another of the states above
 * @id: the id if resident, otherwise -1
 * @node: the node if known, otherwise -1
 * @kind: under MEMORYIDS_WHERE_F_RUNS a MEMID_KIND_* with its flags, otherwise zero
 */
struct memid_extent {
	__aligned_u64 addr;
	__aligned_u64 len;
	__u32 state;
	__s32 id;
	__s32 node;
	__u32 kind;
};

#define MEMORYIDS_WHERE_F_RUNS	0x1U

/**
 * struct memoryids_where_args - the argument of MEMORYIDS_IOC_WHERE
 * @size: sizeof(struct memoryids_where_args)
 * @flags: zero or MEMORYIDS_WHERE_F_RUNS
 * @addr: start of the range, page-aligned
 * @len: its length in bytes, which is rounded up to pages
 * @extents: pointer to struct memid_extent[@max_extents]
 * @max_extents: at least 1
 * @nr_extents: out: the entries filled. If they end before the range does, ask
 *	again from there.
 * @process: whose range it is
 *
 * The query faults nothing in.
 *
 * MEMORYIDS_WHERE_F_RUNS is for a caller that picks between the module and system
 * calls. Each extent then has a kind, and ends where the kind changes. The states are
 * coarser: an aligned group of 512 pages that do not all lie in one place is
 * MEMID_UNKNOWN, and so is any mapping whose kind is MEMID_KIND_FILE or higher. The
 * module detects MEMID_KIND_LARGE from a sample of the pages.
 */
struct memoryids_where_args {
	__u32 size;
	__u32 flags;
	__aligned_u64 addr;
	__aligned_u64 len;
	__aligned_u64 extents;
	__u32 max_extents;
	__u32 nr_extents;
	struct memid_process process;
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
 * @process: whose binding it is
 *
 * The call finds the binding that covers @addr, or else the next one above it. It fails
 * with ENOENT if there is neither. Adjacent ranges with equal policies are one binding.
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
	struct memid_process process;
};

/**
 * struct memoryids_activity_args - the argument of MEMORYIDS_IOC_GET_ACTIVITY
 * @size: sizeof(struct memoryids_activity_args)
 * @flags: zero
 * @nr_kept: out: the caller's bindings that have PMBIND_F_KEEP
 * @nr_hot: out: those that have the mode PMBIND_HOT
 * @binds: out: grows with each bind of either kind
 * @changes: out: grows when the kernel moves, replaces or protects pages of a kept binding.
 *	A fault that fills a hole does not count.
 *
 * PMBIND_F_KEEP and PMBIND_HOT only mark a binding. The library's rebalancer moves the
 * pages, and makes this call to learn whether it has to look at them.
 */
struct memoryids_activity_args {
	__u32 size;
	__u32 flags;
	__u32 nr_kept;
	__u32 nr_hot;
	__aligned_u64 binds;
	__aligned_u64 changes;
};

#define MEMORYIDS_KEEPER_NAME		"memid-keeper"	/* the library's rebalancer threads */

/* The huge page advice that madvise(2) has set on a mapping. */
#define MEMORYIDS_ADVICE_NONE	0
#define MEMORYIDS_ADVICE_HUGE	1	/* MADV_HUGEPAGE */
#define MEMORYIDS_ADVICE_NOHUGE	2	/* MADV_NOHUGEPAGE */

/**
 * struct memoryids_advice_args - the argument of MEMORYIDS_IOC_GET_ADVICE
 * @size: sizeof(struct memoryids_advice_args)
 * @flags: zero
 * @addr: an address in a mapping; any other address gives EFAULT
 * @len: out: the bytes from there to the end of that mapping
 * @advice: out: its MEMORYIDS_ADVICE_*
 *
 * The kernel shows the advice only in /proc/PID/smaps, which is slow to read because it
 * walks the page tables of every mapping.
 */
struct memoryids_advice_args {
	__u32 size;
	__u32 flags;
	__aligned_u64 addr;
	__aligned_u64 len;
	__aligned_u64 advice;
};

/**
 * struct memoryids_id_args - the argument of MEMORYIDS_IOC_NEXT_ID
 * @size: sizeof(struct memoryids_id_args)
 * @flags: zero
 * @id: in: where to start. out: the lowest id from there on that has memory online. If there
 *	is none, the call fails with ENOENT.
 * @cpulist: a pointer to char[@cpulist_size] that receives its local_cpulist, as a string
 * @cpulist_size: a size that is too small gives ERANGE
 * @bytes: out: its size
 * @node: out: its node
 * @source: out: its MEMID_SOURCE_*
 * @read_bandwidth: out: in MB/s, or 0 if that is not known
 * @read_latency: out: likewise, in nanoseconds
 * @class_name: out: its class, as a string
 *
 * These are the attributes that policies depend on. The id's folder in sysfs has them too,
 * but it takes twenty system calls to read them there.
 */
struct memoryids_id_args {
	__u32 size;
	__u32 flags;
	__aligned_u64 id;
	__aligned_u64 cpulist;
	__aligned_u64 cpulist_size;
	__aligned_u64 bytes;
	__s32 node;
	__u32 source;
	__u32 read_bandwidth;
	__u32 read_latency;
	char class_name[16];
};

/* If the id is a whole node, first drain its per-CPU lists of free pages. */
#define MEMORYIDS_ROOM_F_DRAIN		0x1U

/**
 * struct memoryids_room_args - the argument of MEMORYIDS_IOC_GET_ROOM
 * @size: sizeof(struct memoryids_room_args)
 * @flags: zero or MEMORYIDS_ROOM_F_DRAIN
 * @id: an id; one that has never existed gives ENODEV
 * @room: out: an estimate of the bytes that a bind can place on it
 * @free: out: for a whole node, the part of that which is free already; otherwise 0
 */
struct memoryids_room_args {
	__u32 size;
	__u32 flags;
	__aligned_u64 id;
	__aligned_u64 room;
	__aligned_u64 free;
};

/**
 * struct memid_probe - evenly spaced pages to sample, all within one PMD range
 * @addr: the address of the first page, page-aligned
 * @nr: how many, at least 1
 * @stride: the distance between them in pages, at least 1
 */
struct memid_probe {
	__aligned_u64 addr;
	__u32 nr;
	__u32 stride;
};

#define MEMORYIDS_SAMPLE_F_CLEAR	0x1U	/* clear the accessed bits, and flush the TLBs */
#define MEMORYIDS_SAMPLE_F_READ		0x2U	/* then read them */
#define MEMORYIDS_SAMPLE_F_ORDERS	0x4U	/* with MEMORYIDS_SAMPLE_F_READ alone: see below */

#define MEMORYIDS_MAX_PROBES		1024	/* in one call; more is E2BIG */
#define MEMORYIDS_MAX_PROBED_PAGES	65536	/* likewise */
#define MEMORYIDS_MAX_WINDOW		2000000	/* nanoseconds; a longer one takes two calls */

/* The result for one page. */
#define MEMID_SAMPLE_ACCESSED	0x80U	/* read or written since its bit was cleared */
#define MEMID_SAMPLE_HUGE	0x40U	/* that bit stands for a whole huge page */
#define MEMID_SAMPLE_ORDER_MASK	0x1fU	/* else, with _F_ORDERS, the order of its folio */

/**
 * struct memoryids_sample_args - the argument of MEMORYIDS_IOC_SAMPLE
 * @size: sizeof(struct memoryids_sample_args)
 * @flags: MEMORYIDS_SAMPLE_F_* flags, at least one
 * @probes: pointer to struct memid_probe[@nr_probes]
 * @results: for reading, pointer to a __u8 for each page of each probe, in their order
 * @nr_probes: at least 1
 * @window: the nanoseconds to wait between clearing and reading; otherwise zero
 * @elapsed: out: the nanoseconds from the middle of the clearing to that of the reading
 * @process: whose pages they are
 *
 * The call clears or reads the accessed bits of some pages, or does both. It faults nothing
 * in, and the kernel's reclaim still learns of each access whose bit is cleared.
 *
 * The result is 0 for a page that is not present, that is not in the same mapping as the
 * first page of its probe, or that is in a hugetlb, DAX or driver's mapping. Only accesses
 * through the process's own page tables show, so those by a device or a guest do not.
 */
struct memoryids_sample_args {
	__u32 size;
	__u32 flags;
	__aligned_u64 probes;
	__aligned_u64 results;
	__u32 nr_probes;
	__u32 window;
	__aligned_u64 elapsed;
	struct memid_process process;
};

#define MEMORYIDS_DEFER_SECONDS		64

/**
 * struct memoryids_defer_args - the argument of MEMORYIDS_IOC_DEFER_BALANCING
 * @size: sizeof(struct memoryids_defer_args)
 * @flags: zero
 * @process: the process
 *
 * The call postpones NUMA balancing's next scan of the process until
 * MEMORYIDS_DEFER_SECONDS from now. Balancing moves each page to the node of the CPU that
 * uses it, and so out of the HBM. A NUMA policy would prevent that, but only the process
 * itself can set one. The kernel may bring the scan forward again, for example when a
 * single-threaded process forks.
 */
struct memoryids_defer_args {
	__u32 size;
	__u32 flags;
	struct memid_process process;
};

/* What the module can do on the kernel that it was built for. */
#define MEMORYIDS_FEATURE_MOVES_HUGE_PAGES	0x1ULL	/* without splitting them */
#define MEMORYIDS_FEATURE_NONCOHERENT_POOLS	0x4ULL	/* CONFIG_DEVICE_PRIVATE */
#define MEMORYIDS_FEATURE_OTHER_PROCESSES	0x8ULL	/* struct memid_process */
#define MEMORYIDS_FEATURE_SAMPLING		0x10ULL	/* MEMORYIDS_IOC_SAMPLE and PMBIND_HOT */

/**
 * struct memoryids_features_args - the argument of MEMORYIDS_IOC_GET_FEATURES
 * @size: sizeof(struct memoryids_features_args)
 * @flags: zero
 * @features: out: MEMORYIDS_FEATURE_* bits
 * @instance: out: the low bits of the inode number of /sys/devices/system/memoryids. It is
 *	new each time the module is loaded.
 * @pad: zero
 */
struct memoryids_features_args {
	__u32 size;
	__u32 flags;
	__aligned_u64 features;
	__u32 instance;
	__u32 pad;
};

/* The numbers hold no size, so they stay the same when an argument grows. */
#define MEMORYIDS_IOC_TYPE		0xBB
#define MEMORYIDS_IOC_PMBIND		_IO(MEMORYIDS_IOC_TYPE, 0x00)
#define MEMORYIDS_IOC_WHERE		_IO(MEMORYIDS_IOC_TYPE, 0x01)
#define MEMORYIDS_IOC_GET_BINDING	_IO(MEMORYIDS_IOC_TYPE, 0x02)
/* Never reuse 0x03. Old programs may pass it, as MEMORYIDS_IOC_KEEP, and must get ENOTTY. */
#define MEMORYIDS_IOC_GET_ADVICE	_IO(MEMORYIDS_IOC_TYPE, 0x04)
#define MEMORYIDS_IOC_GET_ROOM		_IO(MEMORYIDS_IOC_TYPE, 0x05)
#define MEMORYIDS_IOC_GET_FEATURES	_IO(MEMORYIDS_IOC_TYPE, 0x06)
#define MEMORYIDS_IOC_SAMPLE		_IO(MEMORYIDS_IOC_TYPE, 0x07)
#define MEMORYIDS_IOC_DEFER_BALANCING	_IO(MEMORYIDS_IOC_TYPE, 0x08)
#define MEMORYIDS_IOC_GET_ACTIVITY	_IO(MEMORYIDS_IOC_TYPE, 0x09)
#define MEMORYIDS_IOC_NEXT_ID		_IO(MEMORYIDS_IOC_TYPE, 0x0a)

#endif /* _UAPI_LINUX_MEMORYIDS_H */
