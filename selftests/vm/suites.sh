# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What runs where: the whole matrix, and the quick suite that is a part of it.

# The whole matrix, on each kernel. A machine that is not named here runs ids_test.
declare -A PROGRAMS=(
	[host]='*_test?(.sh)'
	[four-tiers]='!(estimate|gpu|hotplug|large_huge|tags|kmem|stress|inject|programs|first_touch|fortran|move_sockets|numpy_sockets|openmp*)_test?(.sh)'
	[plain]='@(binding|confine|errors|ids|ioctl|rings|solver|tools|where)_test?(.sh)'
	[one-zone]='@(ids|shared)_test'
	[hotplug]='@(estimate|ids|hotplug)_test'
	[busy]='@(inject|stress)_test'
	[xeon-max]='@(ids|first_touch|fortran|move_sockets|numpy_sockets|openmp|programs)_test?(.sh)'
	[large-nodes]='@(ids|large_huge)_test'
	[tagged]='@(ids|tags)_test'
	[gpu-nodes]='@(ids|gpu)_test'
	[optane]='@(ids|kmem|openmp_capacity)_test?(.sh)'
	[cxl-expander]='@(ids|openmp_capacity)_test?(.sh)'
	[xeon-max-soft-reserved]='@(ids|kmem)_test'
)

# The quick suite takes of that what matches these, on the last of the kernels and on the first.
declare -A QUICK_ON_LAST=(
	[four-tiers]='!(hardware_test.sh|numpy_test.sh)'
	[xeon-max]='first_touch_test.sh'
)
declare -A QUICK_ON_FIRST=(
	[four-tiers]='@(errors|exchange|ioctl|runs|sample|where)_test'
	[busy]='stress_test'
	[hotplug]='hotplug_test'
	[optane]='kmem_test'
)

# Of these programs it runs a part, chosen by the options of the harness. The first that matches
# a test decides: -t and -r take it, -v takes a variant, and -T and -V leave them out.
declare -A QUICK_ARGS=(
	[cmake_test.sh]='-t a_tree_that_was_moved_to_a_name_with_a_space_is_found'
	[fortran_module_test.sh]='-t the_types_and_numbers_are_those_of_c
		-t without_stat_an_error_stops_the_program_with_the_message_of_the_library'
	[dist_test.sh]='-t the_tarball_installs_and_uninstalls_without_git'
	[exchange_test]='-r exchange.library.swaps_two_full_ids_without_a_third
		-t keeps_huge_pages_whole_on_nodes_with_the_margin_of_big_ones
		-r exchange.no_module.sorts_an_interleave_and_passes_over_a_pinned_block'
	[first_touch_test.sh]='-t each_openmp_thread_gets_its_own_hbm -t any_way_of_pinning_a_thread_will_do
		-t and_spills_to_the_own_ddr_of_the_thread -t it_needs_no_module'
	[full_test]='-r full.library.faults_take_other_memory_and_kill_nobody
		-r full.library.the_kill_comes_only_when_it_is_asked_for
		-r full.no_module.a_populate_past_the_memory_limit_is_enomem_in_every_mode'
	[guard_test]='-T two_movers_on_the_same_huge_pages_leak_none -T no_write_is_lost_while_pages_move'
	[hot_binding_test]='-t pmbind_ranks_its_ranges_together_and_no_others_until_they_are_bound_anew'
	[hot_test]='-t a_keeper_follows_scattered_reads_within_the_limit_and_ends_with_its_target
		-t without_the_device_or_the_module_it_says_so'
	[keep_test]='-T backs_off_from_whoever_undoes_its_work
		-T does_not_back_off_from_ranges_that_come_and_go
		-T stops_in_the_middle_of_a_pass_at_an_address_that_was_reused'
	[mapping_test]='-T numa_balancing_leaves_a_bound_range_alone'
	[module_test]='-T loads_and_unloads_under_bound_processes'
	[move_safety_test]='-r safety.library.a_user_moves_only_dumpable_processes_of_their_own
		-t an_outsider_only_moves_pages -t the_descriptor_must_be_the_pagemap_of_that_process
		-t a_descriptor_from_someone_with_more_rights_gives_none'
	[move_test]='-t moves_base_pages_huge_pages_shared_memory_and_a_file
		-r outside.library.the_limit_is_for_all_processes_together
		-t pages_go_to_a_part_of_a_node_to_a_device_and_back'
	[order_test]='-r order.raw.populate_fills_the_ids_in_order
		-r order.library.one_order_runs_through_huge_base_and_absent_pages
		-r order.library.clean_page_cache_is_room
		-r order.no_module.preferred_spills_to_any_memory
		-t populating_more_than_fits_is_enomem_and_kills_nobody
		-t move_reorders_pages_that_are_on_the_list -t a_page_in_the_best_place_is_not_touched
		-t populate_leaves_resident_pages_and_move_leaves_absent_ones'
	[python_test.sh]='-t it_works_with_numpy_1 -t the_examples_run_on_any_machine
		-t the_extension_exports_only_its_entry -t make_installs_it_where_python_looks_and_uninstalls_it'
	[run_test.sh]='-t every_kind_of_allocation_lies_wholly_in_the_pmem_of_a_shared_node
		-t an_array_spills_in_the_order_of_the_list -t a_full_bind_list_is_enomem_and_the_program_goes_on
		-t an_array_that_is_read_from_a_file_is_not_crowded_out_by_its_cache
		-t the_report_and_memid_stat_count_what_lies_off_the_list -t min_size_leaves_small_allocations_alone
		-t the_limit_is_for_all_processes_together_and_their_exit_gives_it_back
		-t a_static_program_gets_its_overflow_on_the_next_id_but_keeps_what_it_binds
		-t the_limit_holds_and_a_free_gives_its_share_back -t whole_nodes_need_no_module'
	[shared_test]='-T the_ddr_has_the_free_that_a_bind_gets_and_leaves_the_watermark
		-T clean_cache_counts_as_room_and_is_dropped -T free_leaves_out_the_blocks_that_hold_kernel_data'
)

# What `make test-arm64` runs.
CORE_TESTS=({ids,ioctl,binding,errors,where,runs,order,interleave,confine,mapping,device,driver,sample,keep,move,heap,large_huge,tags}_test)

# What only one kind of kernel can run, as patterns for the program and for the test.
ONLY_ON_DEBUG=(
	'inject_test *'
	'device_test pool.noncoherent.*'
	'driver_test driver.moves_pages_between_a_coherent_pool_and_one_that_is_not'
	'driver_test driver.a_poisoned_page_fails_alone_and_is_not_read_again'
	'driver_test driver.loses_nothing_while_its_copies_fail'
	'stat_test module.root_sees_a_noncoherent_pool_and_a_user_gets_a_note'
)
ONLY_ON_DEBIANS=(
	'move_test any_id.the_first_system_v_segment_is_shared_memory'
	'move_test outside.*.an_address_space_that_two_processes_share_counts_once'
	'move_safety_test safety.*.a_user_namespace_gives_no_rights'
	'hardware_test.sh *'
	'programs_test.sh *'
	'numpy*_test.sh *'
	'openmp*_test.sh *'
	'driver_test driver.has_a_quota_that_is_not_multiplied_by_the_users_of_a_namespace'
)

has_option() {
	grep -qx "CONFIG_$1=[ym]" "$KERNEL_CONFIG"
}

# Prints the reasons for which a test may skip on machine $1.
allowed_skips() {
	case $1 in
	plain) echo 'needs four tiers' ;;
	four-tiers)
		has_option DEVICE_PRIVATE || echo 'needs CONFIG_DEVICE_PRIVATE'
		! has_option ARM64_64K_PAGES || printf 'needs %s\n' 'huge pages of 2 MiB' 'pools of under 64 MiB'
		has_option FTRACE || echo 'needs CONFIG_FTRACE'
		has_option USER_NS || echo 'needs CONFIG_USER_NS'
		has_option SYSVIPC || echo 'needs CONFIG_SYSVIPC'
		has_option KCMP || echo 'needs CONFIG_KCMP'
		;;
	tagged) has_option ARM64_MTE || echo 'needs CONFIG_ARM64_MTE' ;;
	busy) has_option FAULT_INJECTION_STACKTRACE_FILTER || echo 'needs fault injection' ;;
	esac
}

# Prints, for the summary, what the kernels $@ leave to another run.
excuses() {
	echo 'tags_test * make test-arm64'
	[[ " $* " = *' debug '* ]] || printf '%s make test-debug\n' "${ONLY_ON_DEBUG[@]}"
	[[ $* != @(debug|own) ]] || printf '%s make test-all\n' "${ONLY_ON_DEBIANS[@]}"
}
