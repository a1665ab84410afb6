#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A name that has gone stale in the tables of the suites would select nothing, and in silence.
. ../tap.sh
. ../vm/suites.sh

shopt -s extglob nullglob

test_the_quick_suite_names_tests_that_exist() {
	local program source option name

	for program in "${!QUICK_ARGS[@]}"; do
		source=$(echo {..,.}/"$program"?(.c))
		while read -r option name; do
			[[ $option = -[vV] ]] || grep -qE "^(TEST.*[ (]|test_)${name##*.}[()]" "$source" ||
				same "a test $name in $program" none
		done < <(xargs -n 2 <<<"${QUICK_ARGS[$program]}")
	done
}

test_each_machine_of_the_quick_suite_has_a_program() {
	local -n table
	local machine source found

	for table in QUICK_ON_FIRST QUICK_ON_LAST; do
		for machine in "${!table[@]}"; do
			found=
			for source in ../*_test.{c,sh}; do
				source=$(basename "$source" .c)
				# shellcheck disable=SC2053
				[[ $source = ${table[$machine]} && $source = ${PROGRAMS[$machine]-ids_test} ]] && found=yes
			done
			same "$machine yes" "$machine $found"
		done
	done
}

run_tests "$0"
