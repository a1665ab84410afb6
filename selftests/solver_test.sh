#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# The conjugate-gradient example, whose temporaries lie in an arena.
. ./tap.sh

SIDE=64
# It has six vectors of doubles.
PAGES=$((6 * SIDE * SIDE * 8 / 4096))

if [ -e /sys/devices/system/node/node3 ]; then
	NODE=1 PLACE='id 2 (hbm, node 1)'
else
	NODE=0 PLACE='id 0 (ddr, node 0)'
fi

# Runs the solver, and sets OUTPUT to what it says and MAPS to what the kernel says of its bound
# memory. It writes into a full pipe, which holds it with its arena alive.
solve() {
	local pipe=/tmp/solver.$$ pid

	# The solver gets no reading end, so it dies if the test ends early.
	mkfifo $pipe
	exec 3<>$pipe
	exec 4<$pipe
	exec 3>$pipe
	rm $pipe
	dd if=/dev/zero bs=4096 count=16 >&3 2>/dev/null
	conjugate-gradient "$@" >&3 4<&- &
	pid=$!
	exec 3>&-

	until grep -q pipe_write /proc/$pid/wchan; do
		grep -q '^State:.[^Z]' /proc/$pid/status
		usleep 50000
	done
	MAPS=$(grep ' prefer.* anon=' /proc/$pid/numa_maps)
	OUTPUT=$(tr -d '\0' <&4)
	wait $pid
	printf '%s\n' "$MAPS" "$OUTPUT"
}

# The pages in MAPS on the nodes that match $1.
pages_on() {
	echo "$MAPS" | tr ' ' '\n' | awk -F= "/^N$1=/ { sum += \$2 } END { print sum + 0 }"
}

test_the_solver_converges_with_its_temporaries_in_the_fastest_memory() {
	modprobe memoryids
	solve hbm,ddr $SIDE
	echo "$OUTPUT" | grep -x 'converged in [0-9]* iterations, with 0 spills after the second'
	echo "$OUTPUT" | awk '/^largest error [0-9]/ { good = $3 < 1e-6 } END { exit !good }'

	[ "$(pages_on $NODE)" -ge $PAGES ]
	same "$(pages_on $NODE)" "$(pages_on '[0-9]*')"
	same "$(($(pages_on $NODE) * 4)) KiB on $PLACE" "$(echo "$OUTPUT" | grep KiB)"
}

test_the_solver_refuses_bad_arguments() {
	outcome conjugate-gradient hbm 0 | grep '^2 .*usage'
	outcome conjugate-gradient bind:cxl | grep '^2 .*no cxl on this machine'
}

run_tests "$0"
