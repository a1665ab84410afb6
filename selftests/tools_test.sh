#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# memid-ls and the examples, on a machine whose memory is known.
. ./tap.sh

squeeze() {
	tr -s ' \n' ' ' | sed 's/^ //; s/ $//'
}

# Prints $1 on four-tiers, and $2 on plain.
by_machine() {
	if [ -e /sys/devices/system/node/node3 ]; then echo "$1"; else echo "$2"; fi
}

test_memid_ls_lists_each_id_with_the_reason_for_its_class() {
	modprobe memoryids
	same "$(by_machine '0 0 ddr default 1 0 pmem persistent 2 1 hbm bandwidth 3 2 ddr default 4 3 ddr default' \
		'0 0 ddr default')" "$(memid-ls -n -o id,node,class,reason 2>&1 | squeeze)"
}

test_memid_ls_gives_sizes_and_figures() {
	modprobe memoryids
	same "$(by_machine '256M 409600 110' '1023.5M - -')" \
		"$(memid-ls -n -o size,rd-mb/s,rd-ns bandwidth | head -n 1 | squeeze)"
	same "$(cat /sys/devices/system/memoryids/memoryid0/size)" "$(memid-ls -nb -o size 0)"
}

test_memid_ls_gives_null_for_what_is_unknown() {
	modprobe memoryids
	same "{ \"memoryids\": [ { \"read_latency\": null, \"device\": $(by_machine '"dax0.0"' null) } ] }" \
		"$(memid-ls --json -o read_latency,device "$(by_machine pmem ddr)" | squeeze)"
}

test_memid_ls_resolves_a_policy() {
	modprobe memoryids
	same "$(by_machine 'bind:2,4,3 NODE 1 3 2' 'bind:0 NODE 0')" \
		"$(memid-ls -o node "bind:hbm,ddr@3,ddr@2$(by_machine '' ,ddr)" | squeeze)"
	same '1 memid-ls: bind:cxl: no cxl on this machine; memid-ls lists the ids' \
		"$(outcome memid-ls bind:cxl)"
}

test_memid_ls_says_in_one_line_that_the_module_is_missing() {
	[ ! -e /sys/module/memoryids ] || rmmod memoryids
	same 'memid-ls: the memoryids module is not loaded, so the ids are the NUMA nodes' \
		"$(memid-ls 2>&1 >/dev/null)"
	same "$(by_machine '0 ddr 1 hbm 2 ddr 3 ddr' '0 ddr')" \
		"$(memid-ls -n -o id,class 2>/dev/null | squeeze)"
}

test_the_example_of_the_readme_runs() {
	modprobe memoryids
	same "0 64 MiB on id $(by_machine 2 0)" "$(outcome ./readme_example)"
}

test_the_example_of_the_demo_runs() {
	modprobe memoryids
	same "$(by_machine 'A: 16 MiB on id 2 (hbm, node 1)' 'A: 16 MiB on id 0 (ddr, node 0)')" \
		"$(fill-order 16 "$(by_machine hbm ddr)" | tail -n 1 | squeeze)"
}

run_tests "$0"
