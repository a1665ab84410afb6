#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# usage: programs.sh FAST-NODE SLOW-NODE
#
# Debian's redis and NumPy under the mode hot. The first node must hold the HBM, and the second DDR.
set -eu

FAST=$1 SLOW=$2
WORK=$(mktemp -d)
trap 'rm -r "$WORK"' EXIT

# Debian's server is redis-check-rdb by another name.
run_redis() {
	local server

	ln -s "$(command -v redis-check-rdb)" "$WORK/redis-server"
	numactl --preferred="$FAST" "$WORK/redis-server" --port 0 --unixsocket "$WORK/socket" --save '' >/dev/null &
	server=$!
	until redis-cli -s "$WORK/socket" ping >/dev/null 2>&1; do
		kill -0 $server
		sleep 1
	done
	hot "$FAST" "$SLOW" "redis=$server:$WORK/socket"
	redis-cli -s "$WORK/socket" shutdown
	wait
}

# A Jacobi solver under the policy $1. It first loads three times its own size of earlier results, and
# compares with one of them now and then. Each operand of a step counts as that many bytes read or written.
run_numpy() {
	memid-run --limit 64M "$1" /usr/bin/python3 -c '
import ctypes, numpy, sys, time
node, side = int(sys.argv[1]), 2000
earlier = [numpy.ones((side, side)) for _ in range(6)]
grid, new = numpy.ones((side, side)), numpy.ones((side, side))

def share_on_node(array):
    pages = numpy.arange(array.ctypes.data, array.ctypes.data + array.nbytes, 4096, dtype=numpy.uint64)
    nodes = numpy.zeros(len(pages), dtype=numpy.int32)
    ctypes.CDLL("libnuma.so.1").move_pages(0, len(pages), ctypes.c_void_p(pages.ctypes.data), None, ctypes.c_void_p(nodes.ctypes.data), 0)
    return (nodes == node).mean()

uses, end, step = {id(array): 0 for array in earlier + [grid, new]}, time.time() + 30, 0
while time.time() < end:
    inner = new[1:-1, 1:-1]
    numpy.add(grid[:-2, 1:-1], grid[2:, 1:-1], out=inner)
    inner += grid[1:-1, :-2]
    inner += grid[1:-1, 2:]
    inner *= 0.25
    uses[id(grid)] += 4
    uses[id(new)] += 7
    grid, new, step = new, grid, step + 1
    if step % 4 == 0:
        other = earlier[step // 4 % len(earlier)]
        numpy.subtract(grid, other, out=new)
        for array in grid, other, new:
            uses[id(array)] += 1
served = sum(uses[id(array)] * share_on_node(array) for array in earlier + [grid, new])
print("  %-32s %.2f after 30 s" % (sys.argv[2], served / sum(uses.values())))' "$FAST" "$1"
}

run_redis
echo 'A Jacobi solver in NumPy, with 244 MiB of arrays and a limit of 64 MiB'
run_numpy "hbm,ddr@$SLOW"
run_numpy "hot:hbm,ddr@$SLOW"
