#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# First touch on xeon-max. CPU 0 has DDR on node 0 and HBM on node 2, and CPU 1 on nodes 1 and 3.
. ./tap.sh
. ./room.sh

export OMP_NUM_THREADS=2 OMP_PROC_BIND=true
modprobe memoryids

# Fails unless thread $1 has at least $2 MiB in its own HBM, by the lines in $3.
in_own_hbm_of() {
	local mib

	mib=$(echo "$3" | sed -n "s/^thread $1 .* \([0-9]*\) MiB on node $(($1 + 2)).*/\1/p")
	[ "${mib:-0}" -ge "$2" ] || same "$2 MiB of thread $1 in its own HBM" "$3"
}

# The same for both threads. The tests ask for 95%. A huge page where two parts meet goes to whichever comes first.
in_own_hbm() {
	in_own_hbm_of 0 "$@"
	in_own_hbm_of 1 "$@"
}

# Has the thread on each CPU in turn touch more than its HBM holds, with the command $@.
spills_to_own_ddr() {
	local cpu free held

	for cpu in 0 1; do
		free=$(free_on $((cpu + 2)))
		"$@" $((280 - 272 * cpu)) $((8 + 272 * cpu)) | tee /tmp/out
		held=$(sed -n "s/^thread $cpu : [0-9]* MiB on node $cpu \([0-9]*\) MiB on node $((cpu + 2))$/\1/p" /tmp/out)
		# The watermark and the other CPU's list keep the rest.
		[ "${held:-0}" -ge $((free - 40)) ] || same "most of $free MiB in its own HBM, and the rest in its DDR" ''
	done
}

# Has the thread on CPU 0 touch 60 MiB of a heap's block, in the way $1.
keeps_to_own_socket() {
	./touch_subject "$1" 60 8 | tee /tmp/out
	same '' "$(grep '^thread 0 .* on node [13]' /tmp/out)"
	in_own_hbm_of 1 7 "$(cat /tmp/out)"
}

test_each_openmp_thread_gets_its_own_hbm() {
	in_own_hbm 143 "$(memid-run hbm,ddr triad 150)"
}

test_so_it_does_under_bind_where_only_both_together_hold_the_arrays() {
	in_own_hbm 143 "$(memid-run bind:hbm triad 150)"
}

test_what_all_the_hbm_cannot_hold_is_enomem() {
	same '3 triad: cannot allocate array 2: Cannot allocate memory' \
		"$(outcome memid-run bind:hbm triad $((($(free_on 2) + $(free_on 3)) * 9 / 16)))"
	same '3 triad: cannot allocate array 2: Cannot allocate memory' \
		"$(OMP_NUM_THREADS=1 outcome taskset 1 memid-run bind:hbm triad $(($(free_on 2) * 9 / 8)))"
}

test_a_thread_spills_to_its_own_ddr_and_leaves_the_other_hbm_alone() {
	spills_to_own_ddr memid-run hbm,ddr ./touch_subject attributes
}

test_any_way_of_pinning_a_thread_will_do() {
	local way

	for way in attributes itself syscall maker tid; do
		echo $way
		in_own_hbm 95 "$(memid-run hbm,ddr ./touch_subject $way 100 100)"
	done
}

test_a_thread_that_waits_to_be_pinned_misplaces_not_even_its_first_pages() {
	local way

	for way in maker semaphore condition futex spin; do
		echo $way
		in_own_hbm 2 "$(memid-run hbm,ddr ./touch_subject $way 2 2)"
	done
}

test_faults_get_the_weights_of_their_own_socket() {
	same 'weighted weighted ' "$(memid-run 'interleave:hbm*3,ddr' ./run_subject c1 W32:0,8,0,24 c0 W32:8,0,24,0)"
}

test_also_where_the_sockets_share_an_id() {
	same 'weighted weighted ' "$(memid-run 'interleave:ddr@0*3,hbm' ./run_subject c1 W32:24,0,0,8 c0 W32:24,0,8,0)"
}

test_new_pages_follow_their_thread_to_the_other_socket() {
	same '2:8 3:8 2:8 ' "$(memid-run hbm,ddr ./run_subject c0 r8 c1 r8 c0 r8)"
}

test_pinning_a_sleeping_thread_does_not_wake_it() {
	in_own_hbm 95 "$(memid-run hbm,ddr ./touch_subject asleep 100 100)"
}

test_threads_that_something_else_pins_get_their_hbm_too() {
	in_own_hbm 57 "$(memid-run hbm,ddr ./touch_subject unseen 60 60)"
}

test_min_size_follows_first_touch() {
	in_own_hbm 95 "$(memid-run --min-size 1M hbm,ddr ./touch_subject itself 100 100)"
}

test_a_huge_block_of_a_preferred_heap_follows_first_touch() {
	in_own_hbm 143 "$(./touch_subject heap 150 150)"
}

test_and_spills_to_the_own_ddr_of_the_thread() {
	spills_to_own_ddr ./touch_subject heap
}

test_as_it_does_after_realloc_has_moved_it() {
	spills_to_own_ddr ./touch_subject heap-moved
}

test_and_after_a_bind_of_the_block_has_failed() {
	spills_to_own_ddr ./touch_subject heap-refused
}

test_and_after_the_main_thread_has_ended() {
	spills_to_own_ddr timeout 300 ./touch_subject heap-orphaned
}

test_and_after_the_block_has_been_read() {
	spills_to_own_ddr ./touch_subject heap-read
}

test_and_in_a_child_of_fork() {
	spills_to_own_ddr ./touch_subject heap-forked
}

test_a_small_block_keeps_off_the_other_hbm_when_a_neighbour_has_filled_its_own() {
	keeps_to_own_socket heap-crowded
}

# This needs free huge pages. After page cache has filled a node, KASAN's hold on its slab leaves almost none.
test_a_child_of_fork_has_no_thread_while_its_block_fits() {
	same '0 alone' "$(outcome timeout 60 ./touch_subject heap-child 20 20)"
}

# So does this. Faults that could outrun the watcher would end in the other HBM.
test_faults_keep_off_an_hbm_that_page_cache_has_nearly_filled_unless_they_all_fit() {
	same HBM "$(./touch_subject near-cache 4 4)"
	same DDR "$(./touch_subject near-cache 50 50)"
}

test_it_gets_its_own_hbm_when_that_is_full_of_page_cache() {
	keeps_to_own_socket heap-cached
	in_own_hbm_of 0 57 "$(cat /tmp/out)"
}

test_even_with_its_last_page_after_which_the_watcher_ends() {
	same 'in HBM, and alone' "$(./touch_subject heap-late 20 20)"
}

test_or_has_no_huge_page_left() {
	keeps_to_own_socket heap-fragmented
	in_own_hbm_of 0 57 "$(cat /tmp/out)"
}

# No one node policy gives that: the second DDR is nearer to CPU 1 than its HBM.
test_a_thread_spills_to_a_next_id_that_is_nearer_to_the_other_thread() {
	HEAP_POLICY=hbm,ddr@1 ./touch_subject heap-far 280 8 | tee /tmp/out
	same '' "$(grep -E '^thread 0 .*( on node 3| ([3-9]|[0-9]{2,}) MiB on node 0)' /tmp/out)"
	in_own_hbm_of 0 150 "$(cat /tmp/out)"
	in_own_hbm_of 1 8 "$(cat /tmp/out)"
}

test_a_bind_of_the_block_is_not_undone_by_the_moves_to_hbm() {
	same '0 MiB in HBM' "$(./touch_subject heap-rebound 100 100)"
}

test_a_process_whose_block_is_watched_still_ends_with_its_last_thread() {
	same '0 watched' "$(outcome timeout 60 ./touch_subject heap-exit 20 20)"
	same '0 watched' "$(outcome timeout 60 ./touch_subject heap-renamed 20 20)"
}

test_page_cache_makes_way() {
	exec 3<"$MEMORYIDS_CACHE_DEVICE"
	taskset 2 memid-run hbm dd of=/dev/null bs=256K count=900 <&3
	in_own_hbm 95 "$(memid-run hbm,ddr ./touch_subject attributes 100 100)"
}

test_a_class_means_what_the_cpuset_allows() {
	local cgroup=/sys/fs/cgroup/touch

	mkdir $cgroup
	# shellcheck disable=SC2064
	trap "rmdir $cgroup" EXIT
	echo 1 >$cgroup/cpuset.cpus
	echo 0,2 >$cgroup/cpuset.mems
	same '2:8 ' "$(echo 0 >$cgroup/cgroup.procs && memid-run hbm,ddr ./run_subject r8 2>&1)"
	echo 0-1 >$cgroup/cpuset.cpus
	echo 1-3 >$cgroup/cpuset.mems
	in_own_hbm 19 "$(echo 0 >$cgroup/cgroup.procs && ./touch_subject heap 20 20)"
	echo 1 >$cgroup/cpuset.cpus
	echo 0 >$cgroup/cpuset.mems
	same '125 memid-run: bind:hbm: the cpuset allows no hbm; see cpuset.mems' \
		"$(echo 0 >$cgroup/cgroup.procs && outcome memid-run bind:hbm true)"
}

test_a_block_still_spills_to_the_own_ddr_after_the_cpuset_has_changed() {
	mkdir /sys/fs/cgroup/touch
	trap 'rmdir /sys/fs/cgroup/touch' EXIT
	spills_to_own_ddr ./touch_subject heap-confined
}

test_it_needs_no_module() {
	rmmod memoryids
	in_own_hbm 95 "$(memid-run bind:hbm ./touch_subject attributes 100 100)"
}

# The block and the threads prefer the same nodes.
test_nor_does_the_rebalancer_to_tell_a_block_from_what_is_unbound() {
	[ ! -e /sys/module/memoryids ] || rmmod memoryids
	same '40 MiB in DDR' "$(HEAP_POLICY=ddr memid-run --lazy 'interleave:ddr*3,hbm' ./touch_subject heap-rebalanced 20 20)"
}

run_tests "$0"
