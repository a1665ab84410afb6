#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The judge of the VM runs must not let anything bad pass.
. ../tap.sh

FOLDER=$(mktemp -d)
trap 'rm -rf "$FOLDER"' EXIT

GOOD='# 1..2
# ok 1 first
# ok 2 second
ok 1 selftests: memoryids: a_test'
CLEAN='[    1.000000] guest: job begins
[    2.000000] memoryids: loading out-of-tree module taints kernel.
[    3.000000] guest: job ends with status 0'

# Prints the judge's exit status and tally for the output $1, console $2 and skips $3.
verdict() {
	local status=0

	echo "${2-$CLEAN}" >"$FOLDER/console"
	../vm/judge "$FOLDER/tally" "$FOLDER/console" "${3-}" a_test <<<"$1" >/dev/null || status=$?
	echo "$status: $(tail -n 1 "$FOLDER/tally")"
}

test_a_clean_run_passes() {
	same '0: 2 0 0' "$(verdict "$GOOD")"
}

test_a_failed_test_or_program_fails() {
	same '1: 1 1 0' "$(verdict "${GOOD/ok 2/not ok 2}")"
	same '1: 2 1 0' "$(verdict "${GOOD/ok 1 self/not ok 1 self}")"
}

test_a_missing_result_or_program_fails() {
	same '1: 2 1 0' "$(verdict "${GOOD/1..2/1..3}")"
	same '1: 0 1 0' "$(verdict 'ok 1 selftests: memoryids: a_test # SKIP')"
	same '1: 2 1 0' "$(verdict "${GOOD/a_test/b_test}")"
	same '1: 0 1 0' "$(verdict '')"
}

test_a_skip_needs_a_reason_that_the_machine_allows() {
	same '0: 1 0 1' "$(verdict "${GOOD/second/second # SKIP needs x}" "$CLEAN" 'needs x')"
	same '1: 1 1 0' "$(verdict "${GOOD/second/second # SKIP needs y}" "$CLEAN" 'needs x')"
	same '1: 1 1 0' "$(verdict "${GOOD/second/second # SKIP needs x}")"
}

test_a_kernel_warning_fails() {
	same '1: 2 1 0' "$(verdict "$GOOD" "$CLEAN"$'\n[    4.000000] Out of memory: Killed process 7')"
	same '1: 2 1 0' "$(verdict "$GOOD" $'[    0.500000] WARNING: CPU: 0 PID: 1\n'"$CLEAN")"
}

test_a_warning_fails_even_while_an_oom_kill_is_expected() {
	local window=$'\nguest: expecting an OOM kill\nKilled process 7\nguest: the OOM kill is over'

	same '0: 2 0 0' "$(verdict "$GOOD" "$CLEAN$window")"
	same '1: 2 1 0' "$(verdict "$GOOD" "$CLEAN${window/Killed/BUG: Bad page state in}")"
}

test_a_hang_fails() {
	same '1: 2 1 0' "$(verdict "$GOOD" "${CLEAN%$'\n'*}")"
}

run_tests "$0"
