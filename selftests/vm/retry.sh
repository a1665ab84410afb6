# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Repeats a boot that the emulator has spoilt, without forgetting what had failed in it.

# While the kernel patches its own code, QEMU 7.2 can go on running the breakpoint that it put
# there for a moment. A breakpoint in a module, or in freed code, is not that.
is_emulators_fault() {
	grep -m1 -E 'Oops|BUG|WARNING|int3: ' "$1" | grep -q 'int3: ' &&
		sed -n '/int3: /,$p' "$1" | awk '/RIP: / && !seen++' |
		grep -qE 'RIP: 0010:[a-z_][a-z0-9_.]*\+0x[0-9a-f]+/0x[0-9a-f]+.?$'
}

# Runs the command $2..., which boots a guest with its console in $1.console, and repeats it at
# most twice after such a fault. Whether the guest did well is for the caller to find out.
boot_past_emulator() {
	local log=$1 attempt file

	shift
	rm -f "$log".{first,second}.{console,tap}
	for attempt in first second last; do
		: >"$log.console"
		"$@" || true
		if [ $attempt = last ] || ! is_emulators_fault "$log.console"; then
			return 0
		fi
		for file in console tap; do
			[ ! -e "$log.$file" ] || mv "$log.$file" "$log.$attempt.$file"
		done
		step "That oops is a fault of the emulator's. Booting again; see $log.$attempt.console"
	done
}

judge_attempt() {
	local log=$1 skips=$2 boot=$3

	shift 3
	# Of an attempt that was cut short, only the failures count.
	sed -i '/^failed\t/!d' "$log.tally"
	"$boot" </dev/null | tee "$log.tap" |
		"$(dirname "${BASH_SOURCE[0]}")/judge" "$log.tally" "$log.console" "$skips" "$@"
}

# Has the function $3 boot a guest that runs the programs $4..., which may skip for the reasons
# $2. It writes its console to $1.console. The results are then in $1.tally.
boot_and_judge() {
	: >"$1.tally"
	boot_past_emulator "$1" judge_attempt "$@"
}
