// SPDX-License-Identifier: GPL-2.0
/*
 * The numbers that programs have built in, and that abidiff cannot see. A line here
 * never changes, but for the size of an ioctl's argument, which may grow at the end.
 */
#include <linux/memoryids.h>

#define VALUE(expression, value) _Static_assert((expression) == (value), #expression)
#define SIZE(type, size) VALUE(sizeof(struct type), size)
#define FIELD(type, name, offset, size) \
	VALUE(__builtin_offsetof(struct type, name), offset); \
	VALUE(sizeof(((struct type *)0)->name), size)

SIZE(pmbind_report, 320);
FIELD(pmbind_report, left, 0, 256);
FIELD(pmbind_report, off_list, 256, 8);
FIELD(pmbind_report, reserved, 264, 56);

SIZE(memid_process, 8);
FIELD(memid_process, tid, 0, 4);
FIELD(memid_process, pagemap, 4, 4);

SIZE(pmbind_args, 424);
FIELD(pmbind_args, size, 0, 4);
FIELD(pmbind_args, mode, 4, 4);
FIELD(pmbind_args, flags, 8, 4);
FIELD(pmbind_args, nr_ids, 12, 4);
FIELD(pmbind_args, addr, 16, 8);
FIELD(pmbind_args, len, 24, 8);
FIELD(pmbind_args, ids, 32, 8);
FIELD(pmbind_args, placed, 40, 8);
FIELD(pmbind_args, resume, 48, 8);
FIELD(pmbind_args, pad1, 56, 8);
FIELD(pmbind_args, nr_full, 64, 4);
FIELD(pmbind_args, pad, 68, 4);
FIELD(pmbind_args, report, 72, 320);
FIELD(pmbind_args, threads, 392, 4);
FIELD(pmbind_args, pad2, 396, 2);
FIELD(pmbind_args, ran_out, 398, 2);
FIELD(pmbind_args, nodes, 400, 8);
FIELD(pmbind_args, sources, 408, 8);
FIELD(pmbind_args, process, 416, 8);

SIZE(memid_extent, 32);
FIELD(memid_extent, addr, 0, 8);
FIELD(memid_extent, len, 8, 8);
FIELD(memid_extent, state, 16, 4);
FIELD(memid_extent, id, 20, 4);
FIELD(memid_extent, node, 24, 4);
FIELD(memid_extent, kind, 28, 4);

SIZE(memoryids_where_args, 48);
FIELD(memoryids_where_args, size, 0, 4);
FIELD(memoryids_where_args, flags, 4, 4);
FIELD(memoryids_where_args, addr, 8, 8);
FIELD(memoryids_where_args, len, 16, 8);
FIELD(memoryids_where_args, extents, 24, 8);
FIELD(memoryids_where_args, max_extents, 32, 4);
FIELD(memoryids_where_args, nr_extents, 36, 4);
FIELD(memoryids_where_args, process, 40, 8);

SIZE(memoryids_binding_args, 64);
FIELD(memoryids_binding_args, size, 0, 4);
FIELD(memoryids_binding_args, flags, 4, 4);
FIELD(memoryids_binding_args, addr, 8, 8);
FIELD(memoryids_binding_args, ids, 16, 8);
FIELD(memoryids_binding_args, max_ids, 24, 4);
FIELD(memoryids_binding_args, nr_ids, 28, 4);
FIELD(memoryids_binding_args, start, 32, 8);
FIELD(memoryids_binding_args, len, 40, 8);
FIELD(memoryids_binding_args, mode, 48, 4);
FIELD(memoryids_binding_args, bind_flags, 52, 4);
FIELD(memoryids_binding_args, process, 56, 8);

SIZE(memoryids_activity_args, 32);
FIELD(memoryids_activity_args, nr_kept, 8, 4);
FIELD(memoryids_activity_args, nr_hot, 12, 4);
FIELD(memoryids_activity_args, binds, 16, 8);
FIELD(memoryids_activity_args, changes, 24, 8);

SIZE(memoryids_id_args, 72);
FIELD(memoryids_id_args, id, 8, 8);
FIELD(memoryids_id_args, cpulist, 16, 8);
FIELD(memoryids_id_args, cpulist_size, 24, 8);
FIELD(memoryids_id_args, bytes, 32, 8);
FIELD(memoryids_id_args, node, 40, 4);
FIELD(memoryids_id_args, source, 44, 4);
FIELD(memoryids_id_args, read_bandwidth, 48, 4);
FIELD(memoryids_id_args, read_latency, 52, 4);
FIELD(memoryids_id_args, class_name, 56, 16);

SIZE(memoryids_advice_args, 32);
FIELD(memoryids_advice_args, size, 0, 4);
FIELD(memoryids_advice_args, flags, 4, 4);
FIELD(memoryids_advice_args, addr, 8, 8);
FIELD(memoryids_advice_args, len, 16, 8);
FIELD(memoryids_advice_args, advice, 24, 8);

SIZE(memoryids_room_args, 32);
FIELD(memoryids_room_args, id, 8, 8);
FIELD(memoryids_room_args, room, 16, 8);
FIELD(memoryids_room_args, free, 24, 8);

SIZE(memoryids_features_args, 24);
FIELD(memoryids_features_args, features, 8, 8);
FIELD(memoryids_features_args, instance, 16, 4);

SIZE(memid_probe, 16);
FIELD(memid_probe, nr, 8, 4);
FIELD(memid_probe, stride, 12, 4);

SIZE(memoryids_sample_args, 48);
FIELD(memoryids_sample_args, probes, 8, 8);
FIELD(memoryids_sample_args, results, 16, 8);
FIELD(memoryids_sample_args, nr_probes, 24, 4);
FIELD(memoryids_sample_args, window, 28, 4);
FIELD(memoryids_sample_args, elapsed, 32, 8);
FIELD(memoryids_sample_args, process, 40, 8);

SIZE(memoryids_defer_args, 16);
FIELD(memoryids_defer_args, process, 8, 8);

VALUE(PMBIND_DEFAULT, 0);
VALUE(PMBIND_PREFERRED, 1);
VALUE(PMBIND_BIND, 2);
VALUE(PMBIND_INTERLEAVE, 3);
VALUE(PMBIND_F_STRICT, 0x1);
VALUE(PMBIND_F_MOVE, 0x2);
VALUE(PMBIND_F_MOVE_ALL, 0x4);
VALUE(PMBIND_F_POPULATE, 0x100);
VALUE(PMBIND_F_KEEP, 0x200);
VALUE(PMBIND_F_OOM_KILL, 0x400);
VALUE(PMBIND_F_DEFER, 0x20000);
VALUE(PMBIND_F_NO_SPLIT, 0x80000);
VALUE(PMBIND_MAX_IDS, 128);
VALUE(PMBIND_MAX_BINDINGS, 65536);
VALUE(MEMID_SOURCE_WHOLE_NODE, 0);
VALUE(MEMID_SOURCE_SHARED_NODE, 1);
VALUE(MEMID_SOURCE_DEVICE, 2);
VALUE(PMBIND_LEFT_NO_ROOM, 0);
VALUE(PMBIND_LEFT_ABSENT, 1);
VALUE(PMBIND_LEFT_UNMOVED, 2);
VALUE(PMBIND_LEFT_BUSY, 3);
VALUE(PMBIND_LEFT_SHARED, 4);
VALUE(PMBIND_LEFT_PROTECTED, 5);
VALUE(PMBIND_LEFT_FILE, 6);
VALUE(PMBIND_LEFT_HUGETLB, 7);
VALUE(PMBIND_LEFT_HUGE, 8);
VALUE(PMBIND_LEFT_KSM, 9);
VALUE(PMBIND_LEFT_SPECIAL, 10);
VALUE(PMBIND_LEFT_DENIED, 11);
VALUE(PMBIND_LEFT_LOCKED, 12);
VALUE(PMBIND_LEFT_SWAP_CACHE, 13);
VALUE(PMBIND_LEFT_QUOTA, 14);
VALUE(PMBIND_LEFT_TAGGED, 15);
VALUE(PMBIND_LEFT_MAX, 32);
VALUE(MEMID_RESIDENT, 0);
VALUE(MEMID_ABSENT, 1);
VALUE(MEMID_ZERO, 2);
VALUE(MEMID_SWAPPED, 3);
VALUE(MEMID_UNKNOWN, 4);
VALUE(MEMID_KIND_BASE, 0);
VALUE(MEMID_KIND_HUGE, 1);
VALUE(MEMID_KIND_LARGE, 2);
VALUE(MEMID_KIND_EMPTY, 3);
VALUE(MEMID_KIND_FILE, 4);
VALUE(MEMID_KIND_HUGETLB, 5);
VALUE(MEMID_KIND_KSM, 6);
VALUE(MEMID_KIND_SPECIAL, 7);
VALUE(MEMID_KIND_MASK, 0xff);
VALUE(MEMID_KIND_F_HUGE_ADVICE, 0x100);
VALUE(MEMID_KIND_F_USERFAULTFD, 0x200);
VALUE(MEMORYIDS_WHERE_F_RUNS, 1);
VALUE(MEMORYIDS_FEATURE_MOVES_HUGE_PAGES, 1);
VALUE(MEMORYIDS_FEATURE_NONCOHERENT_POOLS, 4);
VALUE(MEMORYIDS_FEATURE_OTHER_PROCESSES, 8);
VALUE(MEMORYIDS_ADVICE_NONE, 0);
VALUE(MEMORYIDS_ADVICE_HUGE, 1);
VALUE(MEMORYIDS_ADVICE_NOHUGE, 2);
VALUE(MEMORYIDS_IOC_TYPE, 0xbb);
VALUE(MEMORYIDS_IOC_PMBIND, 0xbb00);
VALUE(MEMORYIDS_IOC_WHERE, 0xbb01);
VALUE(MEMORYIDS_IOC_GET_BINDING, 0xbb02);
VALUE(MEMORYIDS_IOC_GET_ADVICE, 0xbb04);
VALUE(MEMORYIDS_IOC_GET_ROOM, 0xbb05);
VALUE(MEMORYIDS_ROOM_F_DRAIN, 0x1);
VALUE(MEMORYIDS_IOC_GET_FEATURES, 0xbb06);
VALUE(MEMORYIDS_IOC_SAMPLE, 0xbb07);
VALUE(MEMORYIDS_IOC_DEFER_BALANCING, 0xbb08);
VALUE(MEMORYIDS_IOC_GET_ACTIVITY, 0xbb09);
VALUE(MEMORYIDS_IOC_NEXT_ID, 0xbb0a);
VALUE(MEMORYIDS_FEATURE_SAMPLING, 0x10);
VALUE(PMBIND_HOT, 64);

#if __STDC_HOSTED__
#include <memoryids.h>

/* The inline way into an arena. */
FIELD(memid_arena_window, cursor, 0, sizeof(void *));
FIELD(memid_arena_window, end, sizeof(void *), sizeof(void *));
#endif
