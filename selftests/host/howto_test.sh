#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The how-to pages, as far as they run on a machine with no HBM, module, Slurm or Docker.
. ../tap.sh

PYTHON=${PYTHON:-/usr/bin/python3}
SELF=$(realpath "$0")
TOP=$(realpath ../..)
HOWTO=$TOP/Documentation/howto
BUILD=$(realpath "$BUILD")
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
cd "$WORK" || exit

# The programs that the pages run only have to start.
mkdir bin
for program in app bin/triad bin/python3; do
	install /dev/stdin $program <<<$'#!/bin/sh\ntouch started'
done
export PATH=$WORK/bin:$BUILD:$PATH

# Prints the examples in the language $1 of the pages $2...
examples() {
	sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "${@:2}"
}

# Prints each command line of a tool in the examples, transcripts and tables of page $1, without its launcher.
command_lines() {
	{
		examples sh "$1" | grep -v '^#'
		sed -n 's/^\$ //p' "$1"
		grep '^|' "$1" | cut -d'|' -f3
	} | grep -oP '(^|[ \x60])\Kmemid-(ls|run|move|stat)(?![@\w-])[^\x60&]*'
}

# Runs the command line $1 on a process of its own, and on a cgroup that cannot exist.
try() {
	local line

	sleep 100 >/dev/null 2>&1 &
	line=$(sed -E "s/--pid[ =]\w+/--pid $!/; /^memid-stat/s/ (PID|[0-9]+)( |$)/ $! /
		s|--cgroup[ =][^ ]+|--cgroup $WORK/absent|" <<<"$1")
	outcome eval "$line"
	kill $!
}

# A tool gets as far as these only after it has accepted its options and its policy.
LACKS='no hbm(@all)? on this machine|needs the module|/dev/memoryids|Operation not permitted'

# Fails unless the tool runs the command line $1, or names what this machine lacks for it.
is_accepted() {
	local result

	rm -f started
	result=$(try "$1")
	if [[ $1 = *--cgroup* ]]; then
		[[ $result = "1 "*"$WORK/absent"* ]] || same "no such cgroup for $1" "$result"
		# memid-move opens its target before it reads the policy.
		[[ $1 != memid-move* ]] || is_accepted "$(sed -E 's/ --keep//; s/--cgroup[ =][^ ]+/--pid PID/' <<<"$1")"
	elif [[ $result = '0 '* ]]; then
		[[ $1 != memid-run* || -e started ]] || same "the start of the program in $1" "$result"
	else
		[[ $result =~ ^(1|125)\ .*($LACKS) ]] || same "success of $1" "$result"
	fi
}

test_the_tools_accept_each_command_line() {
	local lines

	for page in "$HOWTO"/*.md; do
		mapfile -t lines < <(command_lines "$page")
		[ ${#lines[@]} != 0 ] || same "a command line in $page" none
		for line in "${lines[@]}"; do
			is_accepted "$line"
		done
	done
}

test_each_shell_example_parses() {
	for page in "$HOWTO"/*.md; do
		examples sh "$page" | bash -n
	done
}

test_the_settings_for_the_database_are_the_units_and_valid() {
	local unit=$TOP/tools/memid-move/memid-move@.service.in POLICY LIMIT

	examples sh "$HOWTO/database.md" | sed -n 's|^\(printf .*\) >/etc/memoryids/.*\.conf$|\1|p' | sh >settings
	same 'POLICY LIMIT' "$(cut -d= -f1 settings | paste -sd' ')"
	grep -q '^ExecStart=.*[$]LIMIT.*[$]POLICY' "$unit"
	grep -qx 'EnvironmentFile=-/etc/memoryids/%i.conf' "$unit"
	# shellcheck source=/dev/null
	. ./settings
	is_accepted "memid-move --limit=$LIMIT $POLICY --pid PID"
}

# Which ids hold the arrays depends on the machine, but their sizes do not.
test_the_numpy_examples_run_and_print_the_sizes_that_the_page_shows() {
	local page=$HOWTO/numpy.md sizes='/^{/s/{[0-9]*: /{/gp'

	{
		examples python "$page"
		echo 'assert [sum(memoryids.where(part).values()) for part in parts] == [8 << 20] * 4'
	} | PYTHONPATH=$BUILD/python PYTHONDONTWRITEBYTECODE=1 "$PYTHON" >output
	same "$(sed -n "$sizes" "$page")" "$(sed -n "$sizes" output)"
	grep -q '^{' output
}

run_tests "$SELF"
