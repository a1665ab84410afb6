#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# OpenMP's allocators where each of two sockets has PMEM or CXL, on nodes 2 and 3, and there is no HBM.
. ./tap.sh
. ./openmp.sh

test_large_capacity_lands_in_the_far_memory_of_the_thread_that_touches_it() {
	both c '2|3 2|3' large_cap predefined own 40+40
	both fortran '2|3' large_cap predefined 20
}

test_null_fb_is_null_for_what_that_cannot_hold() {
	both c 'NULL 2|3' large_cap null 800+800 8+8
}

test_the_predefined_allocator_falls_back_on_default_memory() {
	local mib

	mib=$(awk '/MemTotal/ { kib += $4 } END { print int(kib / 2048) }' /sys/devices/system/node/node[23]/meminfo)
	# The first block takes all but 160 MiB, and is never touched.
	both c '0|1' large_cap predefined $((mib - 80))+$((mib - 80)) hold 100+100
}

test_without_hbm_the_runtimes_go_round_the_library() {
	both c '0|1' high_bw predefined 8+8
	same '3 libomp-c: no allocator' "$(outcome /openmp/libomp-c high_bw null 8+8)"
	same '0|1 ' "$(/openmp/libgomp-c high_bw null 8+8)"
}

run_tests "$0"
