#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The judge of the VM runs must not let anything bad pass.
. ../tap.sh
. ../vm/retry.sh

FOLDER=$(mktemp -d)
trap 'rm -rf "$FOLDER"' EXIT

GOOD='# selftests: memoryids: a_test
# 1..2
# ok 1 first
# ok 2 second
ok 1 selftests: memoryids: a_test'
CLEAN='[    1.000000] guest: job begins
[    2.000000] memoryids: loading out-of-tree module taints kernel.
[    3.000000] guest: job ends with status 0'

OOPS='[    1.000000] guest: job begins
[    2.000000] Oops: int3: 0000 [#1] PREEMPT SMP NOPTI
[    2.000000] RIP: 0010:sched_tick+0x10/0x20
[    2.000000] Kernel panic - not syncing: Fatal exception in interrupt'
SKIPPING=${GOOD/second/second # SKIP needs x}

# Prints the numbers of passed, failed and skipped tests in the tally $1.
counts() {
	../vm/summary "$1" | tail -n 1 | tr -dc '0-9 ' | xargs
}

# Has the judge add the output $1 to the tally, given the console $2 and skips $3.
judge() {
	echo "${2-$CLEAN}" >"$FOLDER/console"
	../vm/judge "$FOLDER/tally" "$FOLDER/console" "${3-}" a_test <<<"$1" >/dev/null
}

# Prints the judge's exit status and counts for the same.
verdict() {
	local status=0

	: >"$FOLDER/tally"
	judge "$@" || status=$?
	echo "$status: $(counts "$FOLDER/tally")"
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
	same '1: 2 1 0' "$(verdict "${GOOD//a_test/b_test}")"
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

test_a_failed_allocation_of_memid_move_passes_only_under_the_stress() {
	local console=${CLEAN/memoryids: loading*kernel./memid-move: page allocation failure: order:0, mode:__GFP_THISNODE
[    2.000000] 100 pages reserved}

	same '1: 2 1 0' "$(verdict "$GOOD" "$console")"
	../vm/judge "$FOLDER/tally" "$FOLDER/console" '' stress_test <<<"${GOOD//a_test/stress_test}"
}

test_a_hang_fails() {
	same '1: 2 1 0' "$(verdict "$GOOD" "${CLEAN%$'\n'*}")"
}

step() {
	true
}

# A guest that gives the output FIRST_OUTPUT and the console FIRST_CONSOLE in its first TIMES boots.
fake_boot() {
	echo >>"$FOLDER/boots"
	if [ "$(wc -l <"$FOLDER/boots")" -le "$TIMES" ]; then
		echo "$FIRST_CONSOLE" >"$FOLDER/log.console"
		echo "$FIRST_OUTPUT"
	else
		echo "$CLEAN" >"$FOLDER/log.console"
		echo "$GOOD"
	fi
}

# Prints the number of boots and the counts, where the first $3 give output $1 and console $2.
after_retries() {
	: >"$FOLDER/boots"
	FIRST_OUTPUT=$1 FIRST_CONSOLE=$2 TIMES=${3-1} boot_and_judge "$FOLDER/log" '' fake_boot a_test >/dev/null
	echo "$(wc -l <"$FOLDER/boots") boots: $(counts "$FOLDER/log.tally")"
}

HALF=${GOOD%$'\n'# ok 2*}

test_a_boot_that_the_emulator_cut_short_is_repeated_at_most_twice() {
	same '2 boots: 2 0 0' "$(after_retries "$HALF" "$OOPS")"
	same '3 boots: 1 2 0' "$(after_retries "$HALF" "$OOPS" 9)"
}

test_no_other_oops_is_repeated() {
	same '1 boots: 1 2 0' "$(after_retries "$HALF" "${OOPS/0x20/0x20 [memoryids]}")"
	same '1 boots: 1 2 0' "$(after_retries "$HALF" "${OOPS/int3/general protection fault}")"
}

test_what_failed_before_the_emulator_did_still_counts() {
	same '2 boots: 2 1 0' "$(after_retries "${HALF/ok 1/not ok 1}" "$OOPS")"
	same '2 boots: 2 1 0' "$(after_retries "$HALF"$'\n# # a_test.c:7:second:Expected 1 == 2' "$OOPS")"
	same '2 boots: 2 1 0' "$(after_retries "$HALF" "${OOPS/begins/begins$'\n'Out of memory}")"
}

# Prints the status and the words of the summary of a whole matrix, given excuses $1 and more programs.
whole_summary() {
	outcome ../vm/summary "$FOLDER/tally" <(echo "$1") a_test "${@:2}" | paste -sd'|'
}

test_the_summary_says_why_a_test_skipped() {
	verdict "$SKIPPING" "$CLEAN" 'needs x'
	same $'0 skip  needs x: a_test (1)\n1 passed, 0 failed, 1 skipped' "$(outcome ../vm/summary "$FOLDER/tally")"
}

test_a_test_that_no_machine_runs_fails_unless_another_command_does() {
	verdict "$SKIPPING" "$CLEAN" 'needs x'
	whole_summary '' | grep '^1 .*|FAIL  no machine runs a_test: second (needs x)|'
	whole_summary 'a_test first make other' | grep '^1 '
	whole_summary 'a_test sec* make other' | grep '^0 .*|left to make other: a_test|'
	judge "$GOOD"
	whole_summary '' | grep '^0 '
}

test_so_does_a_program() {
	verdict "$GOOD"
	whole_summary '' b_test | grep '^1 FAIL  no machine runs b_test|'
	whole_summary 'b_test second make other' b_test | grep '^1 '
	whole_summary 'b_test * make other' b_test | grep '^0 '
}

test_a_run_of_nothing_fails() {
	same '1 0 passed, 0 failed, 0 skipped' "$(outcome ../vm/summary /dev/null)"
}

run_tests "$0"
