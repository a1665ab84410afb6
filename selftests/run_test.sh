#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# memid-run on four-tiers, where node 1 is the HBM. run_subject.c explains its steps.
. ./tap.sh
. ./room.sh

under() {
	modprobe memoryids
	memid-run "$@" 2>&1
}

CGROUP=/sys/fs/cgroup/memid-run

# Makes CGROUP with the limit $1, for the rest of the test.
in_cgroup() {
	mkdir $CGROUP
	trap 'rmdir $CGROUP' EXIT
	echo "$1" >$CGROUP/memory.max
}

matches() {
	echo "$2" | grep -Eqx "$1" || same "$1" "$2"
}

test_every_kind_of_allocation_lies_wholly_in_the_pmem_of_a_shared_node() {
	same '16 16 16 16 16 16 16 16 ' "$(under pmem ./run_subject a16:dax0.0)"
}

test_every_kind_of_allocation_lies_wholly_on_a_device() {
	modprobe memoryids_ivshmem
	trap 'rmmod memoryids_ivshmem' EXIT
	same '2 2 2 2 2 2 2 2 ' "$(under bind:device ./run_subject a2:memoryids_ivshmem | sed 's/memid-run: .*//' | tr -d '\n')"
}

test_small_blocks_lie_there_too_after_their_heap_has_shrunk() {
	matches '((9[7-9]|100) ){2}' "$(under pmem ./run_subject h0:dax0.0)"
}

test_a_mapping_that_the_program_binds_itself_goes_where_that_says() {
	same '8 8 ' "$(under hbm ./run_subject m8)$(under pmem ./run_subject m8)"
}

test_small_blocks_spill_in_the_order_of_the_list() {
	local room

	room=$(room_on 1)
	matches "2[78][0-9] 0:0 1:$(about "$room") 2:0 3:$(about $((280 - room))) " "$(under hbm,ddr@3 ./run_subject b280)"
}

test_an_array_spills_in_the_order_of_the_list() {
	matches '1:[0-9]{3} 3:[0-9]+ 2:[0-9]+ ' "$(under hbm,ddr@3,ddr@2 ./run_subject r520)"
}

test_a_full_bind_list_is_enomem_and_the_program_goes_on() {
	same 'ENOMEM ENOMEM 1:8 ' "$(under bind:hbm ./run_subject t300 r8)"
}

test_untouched_blocks_take_no_hbm_and_yet_count_against_a_bind_list() {
	same '0 ENOMEM ' "$(under bind:hbm ./run_subject u150 u150)"
	same '0 ' "$(under hbm,ddr ./run_subject u150)"
}

test_growth_and_small_blocks_are_refused_too() {
	local room

	same '1:8 ENOMEM ' "$(under bind:hbm ./run_subject r8 g300)"
	room=$(about "$(room_on 1)")
	matches "$room 0:[0-4] 1:$room 2:[0-4] 3:0 " "$(under bind:hbm ./run_subject b300 | grep -v ^memid-run)"
}

test_an_allocation_past_the_memory_limit_is_enomem() {
	in_cgroup 64M
	same 'ENOMEM ENOMEM ' "$(echo 0 >$CGROUP/cgroup.procs && under bind:hbm ./run_subject t100)"
	same 'ENOMEM ENOMEM ' "$(echo 0 >$CGROUP/cgroup.procs && under bind:pmem ./run_subject t100)"
}

# Fails unless the steps $@ run under bind:hbm, kill nobody, and say that tens of MiB lay off the list.
spills() {
	local kills output

	kills=$(grep oom_kill /proc/vmstat)
	output=$(memid-run bind:hbm ./run_subject "$@" 2>&1)
	same "$kills" "$(grep oom_kill /proc/vmstat)"
	echo "$output" | grep -E 'run_subject\[[0-9]+\]: peak [1-9][0-9]+\.. MiB off the list' ||
		same 'a line about the spill' "$output"
}

test_faults_on_a_full_bind_list_kill_nobody_and_are_never_silent() {
	modprobe memoryids
	spills r150 p150:fork
	spills r150 p150:dontneed d
	spills p280:stack
	rmmod memoryids
	spills p280:static
	spills p280:tmpfs
}

test_the_report_and_memid_stat_count_what_lies_off_the_list() {
	local rest

	rest=$(about $((300 - $(room_on 1))))
	under --report bind:hbm ./run_subject p300:static 'x0:env -u LD_PRELOAD memid-stat' | tee /tmp/out
	grep -E "^$rest(\..)?M of it lies off the list" /tmp/out
	grep -E ", ($rest\..) MiB spilled, \\1 MiB of that off the list$" /tmp/out
}

test_a_program_starts_though_the_list_is_full() {
	under hbm ./run_subject p260:static 'x0:memid-run bind:hbm ./run_subject c0 && echo ran #' | grep ran
}

test_the_kill_comes_when_it_is_asked_for() {
	echo '<4>guest: expecting an OOM kill' >/dev/kmsg
	outcome memid-run --oom-kill bind:hbm ./run_subject p280:static >/tmp/out
	echo '<4>guest: the OOM kill is over' >/dev/kmsg
	grep ^137 /tmp/out
}

test_min_size_leaves_small_allocations_alone() {
	same '0:2 1:4 ' "$(under --min-size 3M hbm ./run_subject r2 r4)"
}

test_the_limit_holds_and_a_free_gives_its_share_back() {
	matches '(1:20 2:20 ){2}' "$(under --limit 20M hbm,ddr@2 ./run_subject r40 d r40)"
}

test_the_limit_is_for_all_processes_together_and_their_exit_gives_it_back() {
	matches '(6[2-4] ){2}' "$(under --limit 64M hbm,ddr ./run_subject k54 k54)"
	matches '6[2-4] ' "$(under --limit 64M --lazy hbm,ddr ./run_subject k54)"
}

test_copies_after_a_fork_do_not_pass_the_limit() {
	same '1:20 0 ' "$(under --limit 22M hbm,ddr ./run_subject r20 y20)"
	same '1:20 0 ' "$(under --limit 22M --lazy hbm,ddr ./run_subject r20 y20)"
}

test_programs_that_a_job_starts_share_its_limit_and_another_job_has_its_own() {
	matches '1:40 1:2[2-4] 2:1[6-8] ' "$(under --limit 64M hbm,ddr@2 ./run_subject r40 'x0:./run_subject r40 #')"
	same '1:40 1:40 ' "$(under --limit 64M hbm,ddr@2 ./run_subject r40 d 'x0:./run_subject r40 #')"
	same '1:40 1:40 ' "$(under --limit 64M hbm,ddr@2 ./run_subject r40 'x0:memid-run -l 64M hbm,ddr@2 ./run_subject r40 #')"
}

# Runs the command $@ without the warning of memid-run, and then waits for the rebalancer to end.
rebalanced() {
	local tries=0

	"$@" 2>&1 | grep -v 'is linked statically, so its pages are moved into order'
	while pidof memid-run >/dev/null; do
		[ $((tries += 1)) -le 300 ] || { echo 'the rebalancer stays'; break; }
		usleep 100000
	done
}

test_a_static_program_gets_its_overflow_on_the_next_id_but_keeps_what_it_binds() {
	local room

	modprobe memoryids
	room=$(room_on 1)
	matches "8 1:$(about "$room") 3:$(about $((280 - room))) 8 " \
		"$(rebalanced memid-run hbm,ddr@3,ddr@2 ./static_subject m8 w280:0 M8)"
}

# Some pass of the rebalancer comes between the mmap() of a range and its mbind().
test_nor_does_it_take_a_range_that_is_bound_during_its_survey() {
	same 'kept ' "$(rebalanced memid-run -l 100M hbm,ddr@3 ./static_subject B6)"
}

test_nor_resident_pages_that_are_bound_after_its_survey() {
	[ ! -e /sys/module/memoryids ] || rmmod memoryids
	matches '(stayed|strayed) 4 4' "$(rebalanced memid-run hbm,ddr@3,ddr@0 ./rebind_subject)"
	modprobe memoryids
	same 'stayed 4 4' "$(rebalanced memid-run hbm,ddr@3,ddr@0 ./rebind_subject)"
	same 'stayed 4 4' "$(rebalanced memid-run hbm,ddr@3,ddr@0 ./rebind_subject pmem)"
}

test_what_it_has_moved_of_those_goes_to_the_first_id_of_their_binding_that_takes_it() {
	modprobe memoryids_ivshmem
	trap 'rmmod memoryids_ivshmem' EXIT
	same device "$(cat /sys/devices/system/memoryids/memoryid5/class)"
	matches '(stayed|strayed) 4 4' "$(rebalanced memid-run hbm,ddr@3,ddr@0 ./rebind_subject locked)"
}

test_nor_under_the_mode_hot() {
	modprobe memoryids
	same 'stayed 4 4' "$(rebalanced memid-run hot:hbm,ddr@3,ddr@0 ./rebind_subject)"
}

test_a_static_program_gets_the_first_id_up_to_the_limit_without_the_module_too() {
	[ ! -e /sys/module/memoryids ] || rmmod memoryids
	matches '1:(1[6-9]|20) 3:2[0-4] ' "$(rebalanced memid-run --limit 20M bind:hbm,ddr@3 ./static_subject w40:16)"
}

test_and_keeps_a_local_range_though_its_threads_allocate_locally_too() {
	[ ! -e /sys/module/memoryids ] || rmmod memoryids
	same '0 1:8 3:0 0:8 ' "$(rebalanced memid-run -l 30M hbm,ddr ./static_subject m8:local w8:8 D8)"
}

test_a_child_with_no_environment_and_an_orphan_are_part_of_its_job() {
	same '1:8 3:0 ' "$(rebalanced memid-run -l 20M hbm,ddr@3 ./static_subject 'x0:env -i ./static_subject w8:8 #')"
	same '1:8 3:0 ' "$(rebalanced memid-run -l 20M hbm,ddr@3 ./static_subject 'x0:./static_subject w8:8 & #')"
}

test_a_static_program_that_another_one_starts_is_placed_too() {
	printf '#!/bin/sh\nsleep 1\n./static_subject w8:8\ntrue\n' >/tmp/wrapper
	chmod +x /tmp/wrapper
	same '1:8 3:0 ' "$(rebalanced memid-run -l 20M hbm,ddr@3 /tmp/wrapper)"
	same '1:8 3:0 ' "$(rebalanced memid-run -l 20M hbm,ddr@3 sh -c './static_subject w8:8; true')"
	same '1:8 3:0 ' "$(rebalanced memid-run -l 20M hbm,ddr@3 ./run_subject R ./static_subject w8:8)"
}

test_weights_hold_for_pages_from_faults() {
	modprobe memoryids
	same 'weighted ' "$(rebalanced memid-run 'interleave:hbm*3,ddr@3' ./run_subject W32:0,24,0,8)"
	same 'weighted ' "$(rebalanced memid-run --lazy 'interleave:hbm,ddr@2*3' ./static_subject W32:0,8,24,0)"
}

test_and_under_min_size_for_the_allocations_that_it_takes_in_and_no_others() {
	same '0:2 weighted 0:2 ' "$(rebalanced memid-run --lazy --min-size 3M 'interleave:hbm*3,ddr@3' \
		./run_subject r2 V32:0,24,0,8 D2)"
}

test_but_not_for_an_interleave_of_the_program_over_the_same_nodes() {
	same '8 weighted 8 ' "$(rebalanced memid-run --lazy 'interleave:hbm*3,ddr@2' ./run_subject m16:with-hbm W32:0,24,8,0 M16)"
}

# The firmware rates the nodes 10 to 40 to 3 to 1, and not the PMEM.
test_weights_from_the_bandwidth_hold_too() {
	modprobe memoryids
	same 'weighted ' "$(rebalanced memid-run interleave:bandwidth ./run_subject W108:20,80,6,2)"
}

test_the_rebalancer_leaves_what_libmemoryids_would_interleave_or_put_on_a_device() {
	modprobe memoryids_ivshmem
	trap 'rmmod memoryids_ivshmem' EXIT
	same '8 1:8 3:0 8 ' "$(rebalanced memid-run -l 30M hbm,ddr@3 ./static_subject m8:static w8:8 M8)"
	same '1:8 3:0 1:8 3:0 8 ' "$(rebalanced memid-run -l 30M hbm,ddr@3 ./static_subject w8:8 \
		'x0:memid-move bind:device >/dev/null --pid' w8:8 M8:memoryids_ivshmem)"
}

test_the_rebalancer_is_no_child_of_the_program_even_if_that_adopts_orphans() {
	same 'childless 1:8 3:0 ' "$(rebalanced memid-run -l 20M hbm,ddr@3 ./static_subject n w8:8)"
	same 'childless 1:8 3:0 ' "$(rebalanced ./run_subject R memid-run -l 20M hbm,ddr@3 ./static_subject n w8:8)"
}

test_what_may_never_be_touched_is_not_populated() {
	same '0 ' "$(under hbm,ddr ./run_subject s1500)"
}

test_populating_stays_within_a_cgroup() {
	in_cgroup 64M
	same '0 ' "$(echo 0 >$CGROUP/cgroup.procs && under pmem ./run_subject s100)"
}

test_preferred_is_still_placed_where_seccomp_denies_mbind() {
	modprobe memoryids
	same '1:8 ' "$(./run_subject e memid-run --min-size 1M hbm,ddr ./run_subject r8 2>&1)"
}

test_whole_nodes_need_no_module() {
	[ ! -e /sys/module/memoryids ] || rmmod memoryids
	same '1:8 ' "$(memid-run bind:hbm ./run_subject r8)"
}

# These come last, because under KASAN the slab of their page cache stays on the HBM.
test_an_array_that_is_read_from_a_file_is_not_crowded_out_by_its_cache() {
	matches '(17[6-9]|180) ' "$(under hbm,ddr ./run_subject l180)"
}

test_nor_is_one_that_is_filled_after_the_cache_has_come() {
	matches '(17[6-9]|180) ' "$(under hbm,ddr ./run_subject L180)"
}

test_nor_after_a_thread_with_a_node_policy_of_its_own_has_ended() {
	matches '(17[6-9]|180) ' "$(under hbm,ddr ./run_subject o L180)"
}

test_a_mapped_file_that_was_cached_elsewhere_comes_to_the_hbm_and_does_not_push_itself_out() {
	local room

	# The cache of a disk lasts while that is open.
	exec 3<"$MEMORYIDS_CACHE_DEVICE"
	memid-run ddr@2,ddr dd if="$MEMORYIDS_CACHE_DEVICE" of=/dev/null bs=1M count=300
	same '1:120 of 120 ' "$(under bind:hbm ./run_subject F120:120)"
	room=$(($(room_on 1) + 120))
	matches "1:$(about $room) of 300 " "$(under hbm,ddr ./run_subject F300:$((room - 8)))"
}

test_but_a_file_of_tmpfs_with_a_node_policy_stays_where_that_says() {
	same '1:0 of 32 ' "$(under hbm,ddr ./run_subject F32)"
}

test_but_an_array_that_the_program_has_put_elsewhere_stays_there() {
	same '0 ' "$(under hbm,ddr ./run_subject L32:elsewhere)"
}

run_tests "$0"
