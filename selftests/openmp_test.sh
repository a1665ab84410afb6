#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# OpenMP's allocators on xeon-max. CPU 0 has DDR on node 0 and HBM on node 2, and CPU 1 on nodes 1 and 3.
# Each HBM has 256 MiB.
. ./tap.sh
. ./openmp.sh

test_high_bandwidth_lands_in_the_hbm_of_the_thread_that_touches_it() {
	both c '2|3 2|3 |3 |3 2|' high_bw predefined 100+100 4+4 0+4 0+1 1+0
	# With ample room, all but the first of these are granted without a look at the machine.
	both c '2| |3 2|3 |3 2|3' high_bw predefined 1+0 0+1 4+4 0+3 2+2
}

test_so_it_does_for_any_number_of_blocks_of_a_page_or_more_and_when_they_are_reused() {
	both c '2|3 2|3 2|3 2|3 2|3 2|3 2|3 2|3' high_bw predefined 5000x8 100x4 100x100 50x1100
}

test_and_right_after_a_loop_over_private_blocks_of_that_size() {
	both c '3 2|3 2|3' high_bw predefined loop pass loop 200x16
}

test_so_it_does_from_fortran() {
	both fortran '2|3' high_bw predefined 40
}

test_and_without_the_module() {
	rmmod memoryids
	trap 'modprobe memoryids' EXIT
	both c '2|3' high_bw null 40+40
}

test_small_blocks_and_private_arrays_lie_in_the_hbm_of_their_thread() {
	both c '2|3 2|3' high_bw predefined own private
}

test_the_other_calls_keep_to_the_hbm() {
	both c '2|3 2| 2|3' high_bw predefined a8+8 8+0 touch r12+40
	# libomp clears the block itself, and so is the first to touch it.
	same '2|2 2|3 ' "$(/openmp/libomp-c high_bw null c8+8; /openmp/libgomp-c high_bw null c8+8)"
}

test_memid_run_arranges_the_library_and_its_policy_keeps_the_default_memory() {
	unset LD_LIBRARY_PATH
	WRAPPER='memid-run ddr' both c '2|3' high_bw predefined 20+20
	WRAPPER='memid-run hbm,ddr' both c '0|1' large_cap predefined 20+20
	WRAPPER='memid-run ddr@1' both c '1|1' default predefined 20+20
}

test_the_example_gets_hbm_but_not_from_debians_libgomp() {
	unset LD_LIBRARY_PATH
	same 'thread 0: node 2 thread 1: node 3' "$(memid-run ddr /openmp/libomp-example | xargs)"
	same 'thread 0: node 2 thread 1: node 3' "$(memid-run ddr /openmp/libgomp-example | xargs)"
	same 'thread 0: node 0 thread 1: node 1' "$(memid-run ddr high-bandwidth | xargs)"
}

test_null_fb_is_null_for_what_the_hbm_cannot_hold() {
	both c 'NULL NULL 2|3' high_bw null 300+300 c300+300 8+8
	both fortran NULL high_bw null 300
	both fortran '2|3' high_bw null 8
}

test_blocks_count_before_they_are_touched_and_until_they_are_freed() {
	both c 'NULL 2|3 NULL 2|3' high_bw null 150+150 150+150 touch 150+150 free 150+150 free 150+150
}

test_a_block_that_is_granted_stays_in_hbm_when_that_of_its_thread_is_full() {
	both c '2,3|' high_bw null 330+0
}

test_page_cache_in_the_hbm_counts_as_room_and_makes_way() {
	local runtime

	exec 3<"$MEMORYIDS_CACHE_DEVICE"
	for runtime in libomp libgomp; do
		# Compaction empties the per-CPU lists, whose pages the cache would leave free.
		echo 1 >/proc/sys/vm/compact_memory
		taskset 2 memid-run hbm dd of=/dev/null bs=256K count=1000 <&3
		same '2|3 2|3 |3 ' "$(/openmp/$runtime-c high_bw null wait 100x100 0+150)"
	done
}

test_a_process_on_one_socket_gets_only_its_own_hbm() {
	WRAPPER='taskset 2' both c 'NULL 3|3' high_bw null 150+150 8+8
}

test_small_blocks_are_refused_too_until_one_is_freed() {
	both c '2,3 NULL granted' high_bw null fill
	WRAPPER='taskset 1' both c '2 NULL granted' high_bw null fill
}

test_default_mem_fb_takes_default_memory_also_for_the_predefined_allocator() {
	both c '2|3' high_bw default_mem 8+8
	both c '0|1' high_bw default_mem 280+280
	both c '0|1 0|1 2|3' high_bw predefined vast a280+280 8+8
	both c '2| 0|1' high_bw predefined 4+0 touch r280+280
}

# It lacks that fallback, and its calls do not tell which allocator they are for.
test_libgomp_13_gets_default_memory_whatever_the_allocator() {
	LD_LIBRARY_PATH=$LD_LIBRARY_PATH:/openmp/13:/openmp
	same '0 0|1 ' "$(outcome /openmp/libgomp-c high_bw predefined vast)"
	same '0|1 2|3 ' "$(/openmp/libgomp-c high_bw predefined 280+280 8+8)"
	same '0|1 ' "$(/openmp/libgomp-c high_bw predefined c280+280)"
	same '2| 0|1 ' "$(/openmp/libgomp-c high_bw predefined 4+0 touch r280+280)"
	same '0|1 2|3 ' "$(/openmp/libgomp-c high_bw null 280+280 8+8)"
}

test_allocator_fb_goes_on_to_the_other_allocator() {
	WRAPPER='memid-run hbm,ddr' both c '2|3 0|1' high_bw allocator 8+8 280+280
}

test_abort_fb_ends_the_program() {
	both c '2|3' high_bw abort 8+8
	outcome /openmp/libomp-c high_bw abort 300+300 | grep '^134 .*Assertion failure'
	outcome /openmp/libgomp-c high_bw abort 300+300 | grep 'libgomp: Out of memory'
}

test_an_interleaved_partition_takes_all_the_hbm_and_nothing_else() {
	both c 'NULL 2,3|2,3' high_bw interleaved 260+260 8+8
}

test_beside_hbm_the_ddr_is_the_capacity_tier() {
	both c 'NULL 0|1' large_cap null 800+800 20+20
}

test_a_program_that_names_the_preferred_kind_still_spills() {
	taskset 1 ./memkind_subject HBW_PREFERRED 300 | grep -Ex '0:[0-9]+ 2:[0-9]{3} '
}

test_the_kind_hbw_all_follows_the_toucher_and_hbw_the_allocator() {
	same '3:8 ' "$(./memkind_subject HBW_ALL 8 0 1)"
	same '2:8 ' "$(./memkind_subject HBW 8 0 1)"
}

test_the_calls_of_memkind_keep_their_rules_for_blocks_that_are_left_to_first_touch() {
	./memkind_calls_subject ours
}

run_tests "$0"
