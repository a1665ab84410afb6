#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# Debian's own programs under memid-run on xeon-max. CPU 0 has DDR on node 0 and HBM on node 2.
. ./tap.sh
. ./room.sh

modprobe memoryids
for folder in /usr /etc/alternatives; do
	mkdir -p $folder
	mount -t 9p -o ro,cache=loose,msize=512000 "${folder##*/}" $folder
done
mkdir -p /dev/shm
mount -t tmpfs tmpfs /dev/shm
ip link set lo up

# Room that comes free on the HBM is put to use at once, by later faults and by moves. So a test
# that looks at a full HBM first removes what could give any: page cache and long per-CPU lists.
hold_room_still() {
	echo 100000 >/proc/sys/vm/percpu_pagelist_high_fraction
	trap 'echo 0 >/proc/sys/vm/percpu_pagelist_high_fraction' EXIT
	echo 3 >/proc/sys/vm/drop_caches
	echo 1 >/proc/sys/vm/compact_memory
}

placed() {
	taskset 1 memid-run --report hbm,ddr "$@" 2>/tmp/report || { cat /tmp/report; false; }
}

# Prints the whole MiB that the report gives before the words $1.
reported() {
	sed -n "\$s/.* \([0-9]*\)\.[0-9] MiB $1.*/\1/p" /tmp/report
}

near() {
	[ $(($1 - $2 <= 4 && $2 - $1 <= 4)) = 1 ] || same "about $1" "$2"
}

test_numpy_spills_past_the_hbm_and_the_kernel_confirms_the_report_and_memid_stat() {
	hold_room_still
	# This puts Python's files in the cache of the DDR.
	taskset 1 /usr/bin/python3 -c 'import json, numpy, os, re'

	# shellcheck disable=SC2046
	set -- $(placed /usr/bin/python3 -c '
import json, numpy, os, re
a = numpy.ones(300 << 17)
every = open("/proc/self/numa_maps").readlines()
def mib(node, maps=[line for line in every if "file=" not in line]):
    return sum(map(int, re.findall(" N%d=([0-9]+)" % node, "".join(maps)))) >> 8
stat = json.load(os.popen("env -u LD_PRELOAD memid-stat --json %d" % os.getpid()))
on_hbm = sum(entry["bytes"] for entry in stat["ids"] if entry["id"] == 2) >> 20
print(int(a[::512].sum()), mib(2), mib(0), mib(1) + mib(3), on_hbm, mib(2, every))')
	same '76800 0' "$1 $4"
	[ $(($2 > 150 && $3 > 44)) = 1 ] || same 'a full HBM, and then DDR' "$*"
	near "$2" "$(reported 'on id 2')"
	near "$3" "$(reported 'on id 0')"
	near "$3" "$(reported spilled)"
	near "$6" "$5"
}

test_sqlite_gives_the_same_answer() {
	local query='create table t as select value v, hex(zeroblob(200)) from generate_series(1, 20000);
		create index i on t(v); select sum(v) from t'

	same 200010000 "$(placed /usr/bin/sqlite3 :memory: "$query")"
	[ "$(reported 'on id 2')" -ge 8 ]
}

test_sort_gives_the_same_output_and_reports_though_it_closes_stderr() {
	seq 60000 -1 1 >/tmp/numbers
	same "$(seq 60000 | md5sum)" "$(placed /usr/bin/sort -n /tmp/numbers | md5sum)"
	[ "$(reported 'on id 2')" -ge 2 ]
}

# Faults place the array. Once the HBM is full, a later one may still find a huge page free there.
test_a_forking_threaded_program_runs_and_spills_in_order() {
	local room

	hold_room_still
	room=$(room_on 2)
	placed ./run_subject f r280 | tee /tmp/out
	grep -Ex '108 (2:[0-9]+ 0:[0-9]+ )+(2:[0-9]+ )?' /tmp/out
	[ "$(sed 's/^108 2:\([0-9]*\) .*/\1/' /tmp/out)" -ge "$room" ] || same "$room MiB on the HBM before any spill" ''
}

redis() {
	/usr/bin/redis-cli -s /tmp/socket "$@"
}

# Runs the server under the command $@, if any. Debian's is redis-check-rdb by another name.
start_redis() {
	ln -sf /usr/bin/redis-check-rdb /tmp/redis-server
	taskset 1 "$@" /tmp/redis-server --port 0 --unixsocket /tmp/socket --save '' \
		--enable-debug-command yes >/tmp/log &
	until redis ping; do
		kill -0 $!
		sleep 1
	done
}

# Prints the anonymous MiB of process $1 on node 2, on node 1, and on the others.
anonymous_mib() {
	awk '!/file=/ { for (i = 1; i <= NF; i++) if (split($i, n, /^N|=/) == 3) on[n[2]] += n[3] }
		END { print int(on[2] / 256), int(on[1] / 256), int((on[0] + on[3]) / 256) }' "/proc/$1/numa_maps"
}

# The kernel would fall back to node 0.
test_redis_with_its_own_jemalloc_follows_the_whole_list() {
	start_redis memid-run hbm,ddr@1
	redis debug populate 15000 key 20000
	# shellcheck disable=SC2046
	set -- $(anonymous_mib $!)
	redis shutdown
	wait
	[ $(($1 > 180 && $2 > 50 && $3 < 8)) = 1 ] || same 'a full HBM, and then node 1' "$*"
}

test_a_running_redis_is_moved_under_a_limit_with_every_key_intact() {
	local digest

	start_redis
	redis debug populate 2000 key 20000
	digest=$(redis debug digest)
	memid-move --limit 24M hbm,ddr@1 --pid $!
	same "$digest" "$(redis debug digest)"
	# shellcheck disable=SC2046
	set -- $(anonymous_mib $!)
	redis shutdown
	wait
	[ $(($1 >= 12 && $1 <= 24 && $2 >= 14 && $3 == 0)) = 1 ] || same 'the limit on the HBM, and the rest on node 1' "$*"
}

test_each_mpi_rank_gets_the_hbm_of_its_own_socket() {
	same '3 2' "$(PATH=/bin:/usr/bin UCX_TLS=self,posix timeout 60 mpiexec.mpich -launcher fork \
		-hosts 127.0.0.1 -iface lo -n 2 -bind-to user:1,0 memid-run hbm,ddr ./mpi_rank </dev/null)"
}

run_tests "$0"
