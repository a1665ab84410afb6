# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash
# For tests in shell. Each function named test_* in the script is one test, and
# fails when a command in it does. As with the harness, each -t NAME selects one.

ARGUMENTS=" $* "

# Fails unless the text $2 is $1.
same() {
	[ "$1" = "$2" ] && return
	printf 'expected: %s\n     got: %s\n' "$1" "$2"
	return 1
}

# Prints the exit status of a command, and then what it wrote.
outcome() {
	local output status=0

	output=$("$@" 2>&1) || status=$?
	printf '%s %s' $status "$output"
}

run_tests() {
	local names name output number=0 status=0

	names=$(sed -n 's/^test_\([a-z0-9_]*\)().*/\1/p' "$1" | while read -r name; do
		case $ARGUMENTS in
		'  ' | *" -t $name "*) echo "$name" ;;
		esac
	done)
	echo 'TAP version 13'
	echo "1..$(echo "$names" | wc -l)"
	for name in $names; do
		number=$((number + 1))
		# The runner's sed holds back each line until the next one comes.
		echo "# RUN $name"
		# Not as the condition of an if, where the shell would ignore set -e.
		output=$(
			set -e
			"test_$name" 2>&1
		)
		# shellcheck disable=SC2181
		if [ $? = 0 ]; then
			echo "ok $number $name"
		else
			echo "$output" | sed 's/^/# /'
			echo "not ok $number $name"
			status=1
		fi
	done
	return $status
}
