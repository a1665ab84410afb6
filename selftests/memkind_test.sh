#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# A program that was linked with Debian's libmemkind, on ours. Node 1 is 256 MiB of HBM, and node 0 holds the PMEM.
. ./tap.sh

export LD_LIBRARY_PATH=/bin/memkind
modprobe memoryids

# Fails unless 8 MiB of each kind $2... lie as $1 says.
lies() {
	local expected=$1 kind

	shift
	for kind; do
		same "$kind $expected" "$kind $(./memkind_subject "$kind" 8)"
	done
}

test_each_kind_has_its_memory() {
	lies '1:8 ' hbw hbw-bind HBW HBW_ALL HBW_PREFERRED HBW_INTERLEAVE HIGHEST_BANDWIDTH_LOCAL \
		HIGHEST_BANDWIDTH_LOCAL_PREFERRED
	lies '0:8 pmem:8 ' DAX_KMEM DAX_KMEM_ALL DAX_KMEM_PREFERRED DAX_KMEM_INTERLEAVE
	lies '0:8 ' REGULAR HIGHEST_CAPACITY HIGHEST_CAPACITY_PREFERRED HIGHEST_CAPACITY_LOCAL \
		HIGHEST_CAPACITY_LOCAL_PREFERRED LOWEST_LATENCY_LOCAL LOWEST_LATENCY_LOCAL_PREFERRED
	./memkind_subject INTERLEAVE 20 | grep -Ex '0:[0-9] 1:[0-9] 2:[0-9] 3:[0-9] pmem:[0-9] '
}

test_a_strict_kind_is_enomem_when_it_is_full() {
	local kind

	for kind in HBW HBW_INTERLEAVE HIGHEST_BANDWIDTH_LOCAL; do
		same "$kind ENOMEM, available 0" "$kind $(./memkind_subject $kind 260)"
	done
}

test_a_preferred_kind_spills() {
	./memkind_subject HBW_PREFERRED 260 | grep -Ex '0:[0-9]+ 1:[0-9]{3} '
}

test_a_kind_that_is_not_offered_or_not_there_has_memkinds_code() {
	lies 'ENOMEM, available -18' HBW_HUGETLB
	# Only the module can tell this PMEM from the DDR of its node.
	rmmod memoryids
	trap 'modprobe memoryids' EXIT
	lies 'ENOMEM, available -1' DAX_KMEM DAX_KMEM_PREFERRED
	lies '1:8 ' HBW
}

test_memid_run_arranges_the_library_and_places_the_default_kind() {
	unset LD_LIBRARY_PATH
	same '1:8 ' "$(memid-run ddr@2 ./memkind_subject HBW 8)"
	same '0:8 pmem:8 ' "$(memid-run bind:pmem ./memkind_subject DEFAULT 8)"
}

run_tests "$0"
