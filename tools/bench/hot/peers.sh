#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# usage: peers.sh start|stop tiering|damon FAST-NODE SLOW-NODE
#
# The kernel's own ways to put hot pages on a fast node, with their default intervals.
set -eu

FAST=$3 SLOW=$4
KDAMONDS=/sys/kernel/mm/damon/admin/kdamonds

start_tiering() {
	echo 1 >/sys/kernel/mm/numa/demotion_enabled
	echo 2 >/proc/sys/kernel/numa_balancing
}

stop_tiering() {
	echo 0 >/proc/sys/kernel/numa_balancing
	echo 0 >/sys/kernel/mm/numa/demotion_enabled
}

# Has kdamond $1 watch node $2, and do $3 towards node $4 with what it finds in $5 to $6 of 20 samples.
watch_node() {
	local blocks size context=$KDAMONDS/$1/contexts/0 pattern

	echo 1 >"$KDAMONDS/$1/contexts/nr_contexts"
	echo paddr >"$context/operations"
	echo 1 >"$context/targets/nr_targets"
	echo 1 >"$context/targets/0/regions/nr_regions"
	size=$((0x$(cat /sys/devices/system/memory/block_size_bytes)))
	blocks=$(for block in "/sys/devices/system/node/node$2"/memory[0-9]*; do echo "${block##*memory}"; done | sort -n)
	echo $(($(echo "$blocks" | head -n 1) * size)) >"$context/targets/0/regions/0/start"
	echo $((($(echo "$blocks" | tail -n 1) + 1) * size)) >"$context/targets/0/regions/0/end"

	echo 1 >"$context/schemes/nr_schemes"
	echo "$3" >"$context/schemes/0/action"
	echo "$4" >"$context/schemes/0/target_nid"
	pattern=$context/schemes/0/access_pattern
	echo $((1 << 40)) >"$pattern/sz/max"
	echo $((1 << 30)) >"$pattern/age/max"
	echo "$5" >"$pattern/nr_accesses/min"
	echo "$6" >"$pattern/nr_accesses/max"

	# Within a quota, it takes the hottest or the coldest regions first.
	echo $((64 << 20)) >"$context/schemes/0/quotas/bytes"
	echo 1000 >"$context/schemes/0/quotas/reset_interval_ms"
	echo 1000 >"$context/schemes/0/quotas/weights/nr_accesses_permil"
	echo on >"$KDAMONDS/$1/state"
}

start_damon() {
	echo 2 >$KDAMONDS/nr_kdamonds
	watch_node 0 "$FAST" migrate_cold "$SLOW" 0 0
	watch_node 1 "$SLOW" migrate_hot "$FAST" 1 20
}

stop_damon() {
	echo off >$KDAMONDS/0/state
	echo off >$KDAMONDS/1/state
}

"$1_$2"
