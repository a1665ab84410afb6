#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The Fortran module on xeon-max, in programs that CMake has built. fortran/subject.f90 has the checks.
. ./tap.sh

modprobe memoryids

# Runs the case $1 on CPU 1, whose HBM is node 3. No page gets there by itself.
on_hbm() {
	taskset 2 ./fortran_subject "$1" hbm,ddr 3
}

test_an_array_of_any_type_rank_and_storage_is_bound_with_its_values() {
	on_hbm types
}

test_a_range_takes_polymorphic_arrays_and_types_with_procedures() {
	on_hbm ranges
}

test_an_unaligned_section_moves_only_its_pages_and_harms_no_neighbour() {
	on_hbm unaligned
}

test_a_section_with_gaps_is_refused_and_whole_columns_are_bound() {
	on_hbm sections
}

test_an_empty_array_moves_nothing_and_an_unallocated_one_is_an_error() {
	on_hbm nothing
	on_hbm unallocated
}

test_pointers_of_each_type_and_rank_are_allocated_and_freed() {
	on_hbm allocate
	on_hbm bounds
}

test_policy_text_may_be_padded_and_errors_have_the_message_of_the_library() {
	on_hbm errors
}

test_where_counts_every_hole_that_the_kernel_sees() {
	on_hbm many
}

test_openmp_threads_allocate_bind_fail_and_free_at_once() {
	./fortran_subject threads bind:hbm@3 3
}

test_each_openmp_thread_gets_its_own_hbm() {
	OMP_PROC_BIND=true ./fortran_subject touch hbm,ddr 0
}

test_a_full_list_spills_in_order_or_is_enomem() {
	taskset 1 ./fortran_subject overfill hbm 2
}

test_a_bind_goes_on_after_a_signal() {
	on_hbm signals
}

test_lapack_factors_matrices_in_the_hbm() {
	on_hbm lapack
}

# These are dense-solve.f90 and conjugate-gradient.c, by the CMakeLists.txt of the examples.
test_the_examples_that_cmake_has_built_run() {
	taskset 2 ./cmake_fortran_subject >/tmp/out
	awk '/^largest error / { good = $3 < 1e-6 } END { exit !good }' /tmp/out
	same '512 KiB on id 3' "$(grep KiB /tmp/out)"
	outcome ./cmake_fortran_subject bind:cxl | grep '^2 dense-solve: .*no cxl on this machine'
	taskset 2 ./cmake_c_subject hbm,ddr 32 | grep 'KiB on id 3 (hbm, node 3)'
}

test_it_needs_no_module() {
	rmmod memoryids
	trap 'modprobe memoryids' EXIT
	on_hbm types
	on_hbm allocate
}

run_tests "$0"
