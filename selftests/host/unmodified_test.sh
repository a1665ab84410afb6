#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What runs plain runs under memid-run, with the same output, status and peak memory.
# shellcheck disable=SC2016
. ../tap.sh

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
RUN=$BUILD/memid-run

cc -D_GNU_SOURCE -fno-builtin -pthread run_cases.c -o "$WORK/cases"
cc -D_GNU_SOURCE -fno-builtin -DPLUGIN -shared -fPIC run_cases.c -o "$WORK/plugin.so"
SCRIPT=$PWD/$0
cd "$WORK" || exit

# The runner preloads the library of stdbuf, behind which AddressSanitizer refuses to start.
unset LD_PRELOAD

# With --limit every block is populated, as it is on an id that faults cannot reach.
WAYS=('ddr' 'bind:ddr' '--limit 1G bind:ddr')

# Fails unless the command $@ succeeds, and does just the same in each of the ways.
unchanged() {
	local plain way

	plain=$(outcome "$@")
	same 0 "${plain%% *}" || { echo "$plain"; false; }
	for way in "${WAYS[@]}"; do
		# shellcheck disable=SC2086
		same "$way: $plain" "$way: $(outcome "$RUN" $way "$@")"
	done
}

peak_kib() {
	/usr/bin/time -f %M -o peak "$@" >/dev/null
	cat peak
}

# Likewise, and left to faults its peak is within 2 MiB and 3% of the plain one.
unchanged_in_size() {
	local plain peak policy

	unchanged "$@"
	plain=$(peak_kib "$@")
	for policy in ddr bind:ddr; do
		peak=$(peak_kib "$RUN" $policy "$@")
		((peak <= plain * 103 / 100 + 2048)) || same "$plain KiB" "$peak KiB under $policy"
	done
}

test_a_plugin_that_binds_deeply() {
	unchanged ./cases deepbind
}

test_a_thread_with_a_small_stack() {
	unchanged ./cases small-stack
}

test_an_auditor() {
	LD_AUDIT=./plugin.so unchanged ./cases forks
}

test_a_main_thread_that_ends_first() {
	unchanged ./cases leader-exits
}

test_mlockall_under_a_small_limit() {
	ulimit -l 8192
	unchanged ./cases mlockall-limited
}

test_mlockall_under_the_largest_limit_locks_no_more_than_plain() {
	ulimit -l hard
	unchanged_in_size ./cases mlockall
}

test_mmap_in_a_signal_handler() {
	unchanged ./cases signals
}

test_fork_beside_a_thread_that_allocates() {
	unchanged ./cases forks
	LD_PRELOAD=libjemalloc.so.2 unchanged ./cases forks
}

test_a_seccomp_filter_that_kills() {
	unchanged ./cases sandbox
	unchanged ./cases sandbox-and-exec
}

test_fixed_mappings_in_a_hole() {
	unchanged ./cases hole
}

test_malloc_in_a_cancelled_thread() {
	unchanged ./cases cancelled
}

test_malloc_with_no_descriptor_left() {
	unchanged ./cases no-descriptors
}

test_php_with_extensions() {
	unchanged_in_size php -r '$d = new DOMDocument; $d->loadXML("<a>b</a>");
		echo mb_strtoupper($d->textContent), array_sum(range(1, 500000));'
}

test_python_with_a_sparse_array() {
	unchanged_in_size /usr/bin/python3 -c 'import numpy
print(numpy.zeros(1 << 25)[:9].sum(), sum(len(str(i)) for i in list(range(300000))))'
}

test_perl() {
	unchanged_in_size perl -e 'my ($s, %h); $s .= "x" x 1000, $h{$_} = $_ for 1 .. 50000; print length $s'
}

test_sqlite() {
	unchanged_in_size sqlite3 :memory: 'create table t as select value v, hex(zeroblob(200))
		from generate_series(1, 50000); create index i on t(v); select sum(v) from t'
}

test_the_compiler() {
	echo '#include <regex>' >regex.cpp
	unchanged_in_size c++ -S -o - regex.cpp
}

# Debian's server is this program by another name, in a package that would start it.
test_redis_with_its_own_jemalloc() {
	ln -s "$(command -v redis-check-rdb)" redis-server
	unchanged_in_size sh -c './redis-server --port 0 --unixsocket socket --save "" --enable-debug-command yes >log &
		until redis-cli -s socket ping 2>/dev/null; do kill -0 $! || exit; sleep 0.05; done
		redis-cli -s socket debug populate 50000; redis-cli -s socket debug digest
		redis-cli -s socket shutdown; wait $!'
}

test_debugging_tools() {
	echo 'int main(void) { char *volatile p = __builtin_malloc(8); return p[8]; }' >overrun.c
	cc -g overrun.c -o plain
	cc -g -fsanitize=address overrun.c -o sanitized
	unchanged sh -c './sanitized 2>&1 | grep -o "AddressSanitizer: heap-buffer-overflow"'
	unchanged sh -c 'valgrind -q ./plain 2>&1 | grep -o "Invalid read of size 1"'
	unchanged sh -c 'gdb -nx -batch -ex "break main" -ex run ./plain 2>&1 | grep -o "^Breakpoint 1, main"'
}

run_tests "$SCRIPT"
