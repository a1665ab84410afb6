#!/bin/sh
# SPDX-License-Identifier: MIT
# shellcheck shell=dash
# usage: redis.sh NODE NODE
#
# Moves a redis with 150 MiB of data from the first node to the second and back, while
# redis-benchmark writes to it. Each node must hold one id, of class ddr or hbm.
set -eu

FIRST=$1 SECOND=$2
KEYS=10000 VALUE_SIZE=15728 REQUESTS=20000 ROUNDS=7
WORK=$(mktemp -d)
trap 'redis shutdown; wait; rm -r "$WORK"' EXIT

die() {
	echo "redis.sh: $*" >&2
	exit 1
}

redis() {
	redis-cli -s "$WORK/socket" "$@"
}

# Each of these moves the server from node $1 to node $2.
by_memid_move() {
	memid-move "bind:hbm@$2,ddr@$2" --pid "$SERVER" >"$WORK/out" 2>&1 || die "$(cat "$WORK/out")"
}

by_migratepages() {
	migratepages "$SERVER" "$1" "$2"
}

mib_on() {
	awk -v node="N$1" '{ for (i = 1; i <= NF; i++) if (split($i, pair, "=") && pair[1] == node) pages += pair[2] }
		END { print int(pages / 256) }' "/proc/$SERVER/numa_maps"
}

# Prints the worst latency in ms while the function $1, if any, moves the server from node $2 to node $3.
# The requests write what is there already, so the digest stays.
worst_latency() {
	local client before

	before=$(requests_served)
	redis-benchmark -s "$WORK/socket" -c 4 -n $REQUESTS -r $KEYS --csv setrange key:__rand_int__ 8000 xxxx >"$WORK/csv" &
	client=$!
	until [ "$(requests_served)" -gt $((before + 100)) ]; do
		kill -0 $client
	done
	[ $# = 0 ] || "$@"
	[ "$(requests_served)" -lt $((before + REQUESTS)) ] || die 'the requests ended before the move did'
	wait $client
	[ $# = 0 ] || [ "$(mib_on "$3")" -ge 150 ] || die "only $(mib_on "$3") MiB are on node $3"
	tail -n 1 "$WORK/csv" | sed 's/.*,"\(.*\)"/\1/'
}

requests_served() {
	redis info stats | sed -n 's/^total_commands_processed:\([0-9]*\).*/\1/p'
}

report() {
	sort -n "$WORK/$1" | awk -v name="$2" '{ ms[NR] = $1 }
		END { printf "worst latency of redis %s: %.0f ms, from %.0f to %.0f\n", name, ms[int((NR + 1) / 2)], ms[1], ms[NR] }'
}

# Debian's server is redis-check-rdb by another name.
ln -s "$(command -v redis-check-rdb)" "$WORK/redis-server"
numactl --preferred="$FIRST" "$WORK/redis-server" --port 0 --unixsocket "$WORK/socket" --save '' \
	--enable-debug-command yes >"$WORK/log" &
SERVER=$!
until redis ping >/dev/null 2>&1; do
	kill -0 $SERVER
	sleep 1
done
redis eval "for i = 0, $KEYS - 1 do
	redis.call('set', string.format('key:%012d', i), string.format('%08d', i) .. string.rep('x', $VALUE_SIZE - 8)) end" 0 >/dev/null
DIGEST=$(redis debug digest)

for _ in $(seq $ROUNDS); do
	worst_latency >>"$WORK/alone"
	for mover in by_memid_move by_migratepages; do
		worst_latency $mover "$FIRST" "$SECOND" >>"$WORK/$mover"
		worst_latency $mover "$SECOND" "$FIRST" >>"$WORK/$mover"
	done
done
[ "$(redis debug digest)" = "$DIGEST" ] || die 'a key has changed'

report alone 'with no move'
report by_migratepages 'under migratepages'
report by_memid_move 'under memid-move (target: no worse)'
