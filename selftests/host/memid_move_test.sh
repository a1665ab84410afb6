#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# memid-move on whatever machine this is. The guests test where the pages go.
# shellcheck disable=SC2016
. ../tap.sh
PATH=$BUILD:$BUILD/selftests/host:$PATH
export LC_ALL=C

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT

start() {
	sleep 600 &>/dev/null &
	PID=$!
	trap 'kill $PID 2>/dev/null || true' EXIT
}

# Fails unless memid-move with the arguments $3... exits with $1, and says the words $2.
refuses() {
	local result

	result=$(outcome memid-move "${@:3}")
	[[ $result = "$1 memid-move: "*"$2"* && $result != *$'\n'* ]] || same "$1 memid-move: ...$2..." "$result"
}

test_bad_usage_is_refused_with_its_cause() {
	refuses 2 'no policy' --pid 1
	refuses 2 'name one target' hbm
	refuses 2 'name one target' hbm --pid 1 --cgroup x
	refuses 2 'a process is written --pid=PID' hbm 1
	refuses 2 "'0' is not a PID" hbm --pid 0
	refuses 2 "--limit: 'much'" hbm --pid 1 --limit much
	refuses 2 '--dry-run cannot go with --keep' hbm --pid 1 -nk
	refuses 2 "'\\x1b[2J' is not a PID" hbm --pid $'\e[2J'
}

test_a_bad_target_or_policy_is_a_failure_that_names_it() {
	start
	refuses 1 'no process 2147483647' ddr --pid 2147483647
	refuses 1 'the path of the cgroup is empty' ddr --cgroup ''
	refuses 1 "no cgroup '$WORK'" ddr --cgroup "$WORK"
	refuses 1 "no cgroup 'a\\x0ab'" ddr --cgroup $'a\nb'
	refuses 1 "'hmb' is not an id" hmb --pid $PID
	refuses 1 'an interleave has no first class' interleave:ddr --pid $PID --limit 1G
	refuses 1 'the list has only ddr' bind:ddr --pid $PID --limit 1G
}

test_json_has_every_key_and_the_parts_add_up() {
	start
	memid-move --dry-run --json ddr --pid $PID | jq -e --argjson pid $PID '
		.pid == $pid and .policy == "ddr" and .dry_run and .processes == 1 and .denied == 0 and
		.error == null and .over_limit == 0 and (.moved | type == "number") and
		.resident > 0 and .resident == ([.ids[].after, .unknown.after] | add) and
		(.ids | all(keys == ["after", "before", "class", "id", "node"])) and
		(.left | has("shared") and has("no_room") and all(type == "number"))'
}

test_the_resident_size_is_the_kernels() {
	local kib

	read -r PID _ < <(exec stat_subject sparse 2>&-)
	trap 'kill $PID' EXIT
	kib=$(awk '$1 == "Rss:" { print $2 }' "/proc/$PID/smaps_rollup")
	memid-move --dry-run --json ddr --pid "$PID" | jq -e --argjson kib "$kib" '.resident / 1024 - $kib | fabs < 128'
}

test_keep_ends_with_its_target_and_at_a_signal() {
	local mover

	start
	for victim in mover PID; do
		memid-move --keep --json unbound --pid $PID >"$WORK/out" &
		mover=$!
		until [[ $(<"/proc/$mover/wchan") = *poll* ]]; do
			kill -0 $mover
			sleep 0.05
		done
		kill "${!victim}"
		wait $mover
		jq -e '.processes == 1 and .error == null' "$WORK/out"
	done
}

# Runs a keeper through the command $@, which takes it as one word, and ends its target once it waits.
keep_through() {
	local runner

	start
	rm -f "$WORK/pid"
	"$@" "echo \$\$ >$WORK/pid; exec memid-move --keep unbound --pid $PID" </dev/null &
	runner=$!
	until [[ -s $WORK/pid && $(<"/proc/$(<"$WORK/pid")/wchan") = *poll* ]]; do
		kill -0 $runner
		sleep 0.05
	done
	kill $PID
	wait $runner
}

test_progress_is_shown_on_a_terminal_only() {
	keep_through script -q /dev/null -c >"$WORK/out"
	grep -a '%  .* moved' "$WORK/out"
	keep_through sh -c 2>"$WORK/out"
	same 0 "$(grep -ac '%  .* moved' "$WORK/out")"
}

# Prints the arguments that the unit gives memid-move, with the variables $@.
arguments_of_unit() {
	local script

	script=$(sed -n "s|^ExecStart=/bin/sh -c '\(.*\)' %i.service$|\1|p" ../../tools/memid-move/*.service.in |
		sed "s|@BINDIR@|$WORK|; s|[$][$]|$|g")
	printf '#!/bin/sh\nprintf "[%%s]" "$@"\n' >"$WORK/memid-move"
	printf '#!/bin/sh\necho "/system.slice/$5"\n' >"$WORK/systemctl"
	chmod +x "$WORK"/{memid-move,systemctl}
	env PATH="$WORK" "$@" /bin/sh -c "$script" 'a b.service'
}

test_the_unit_passes_its_settings_as_they_are() {
	same '[--keep][--cgroup=/system.slice/a b.service][--][hbm, ddr*]' "$(arguments_of_unit POLICY='hbm, ddr*')"
	same '[--keep][--limit=4 G][--cgroup=/system.slice/a b.service][--][hbm]' \
		"$(arguments_of_unit POLICY=hbm LIMIT='4 G')"
}

run_tests "$0"
