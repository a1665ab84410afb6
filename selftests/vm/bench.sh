# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The benchmarks that take several boots. That of moves keeps its JSON, and a chart of that, in the logs.

# Runs the shell text $2, which writes /tmp/json, and saves that as $1.json in the logs.
run_for_json() {
	run_job "$SECONDS_PER_BOOT" "$2 && sed 's/^/json: /' /tmp/json" </dev/null | tr -d '\r' |
		awk -v file="$LOGS/$1.json" 'sub(/^json: /, "") { print >file; next } { print; fflush() }'
}

# Each instruction takes a nanosecond of the guest's time. A second CPU would add its own.
count_instructions() (
	local move='move --threads 1 --pairs 3 ddr@2 ddr@0'
	local works=base,huge,small,held,populate-base,populate-huge,in-place-base,in-place-huge

	# shellcheck disable=SC2034
	ACCELERATOR=(-accel tcg -icount "shift=0,sleep=off" "${EMULATED_CPU[@]}") MORE_CMDLINE=maxcpus=1
	step "Counting instructions on one CPU: a microsecond stands for a thousand"
	run_for_json "$1" "rmmod memoryids && echo 'Without the module:' && $move --only unbound &&
		modprobe memoryids && echo 'With it:' &&
		$move --only unbound,$works,where-base,where-huge --json /tmp/json"
)

bench_move() {
	local kernels kernel

	kernels=$(kernel_names)
	kernel=${kernels##* }
	add_programs bin "$BUILD/bench/move"
	run_for_json "move-$kernel" 'move --json /tmp/json ddr@2 ddr@0'
	jq -r -f tools/bench/move/chart.jq "$LOGS/move-$kernel.json" >"$LOGS/move-$kernel.svg"
	count_instructions "move-$kernel-instructions"
	step "The JSON and the chart are in $LOGS"
}

# The kernel's tiering promotes only to a node with CPUs, so the peers need a machine whose fast memory is its DDR.
bench_hot() {
	add_programs bin "$BUILD/bench/hot" tools/bench/hot/*.sh
	run_job "$SECONDS_PER_BOOT" 'hot 1 2 base huge small large stat' </dev/null
	run_job "$SECONDS_PER_BOOT" 'hot 1 2 uniform uniform-huge sweep sweep-huge' </dev/null
	run_job "$SECONDS_PER_BOOT" 'mkdir -p /usr && mount -t 9p -o ro,cache=loose,msize=512000 usr /usr &&
		mkdir -p /etc/alternatives && mount -t 9p -o ro alternatives /etc/alternatives &&
		PATH=/bin:/usr/bin programs.sh 1 2 # with redis' </dev/null
	MACHINES=optane run_job "$SECONDS_PER_BOOT" 'hot 0 2 base huge tiering tiering-huge damon damon-huge' </dev/null
}

# The program looks for our libraries in the folder above its own.
bench_heap() {
	"$BUILD/bench/heap"
	add_programs bin "$BUILD/bench/heap"
	add_programs . "$BUILD"/libmemoryids{,-heap}.so.0
	add_programs lib "$(cc -print-file-name=libjemalloc.so.2)"
	run_job "$SECONDS_PER_BOOT" 'heap --pairs 6 crowd crowd-brief' </dev/null
}
