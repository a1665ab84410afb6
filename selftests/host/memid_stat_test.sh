#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# memid-stat on whatever machine this is, looking at stat_subject.
# shellcheck disable=SC2016
. ../tap.sh
PATH=$BUILD:$BUILD/selftests/host:$PATH
export LC_ALL=C

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
MIB=$((1 << 20))

# Starts a subject that ends with the test, and sets PID and ADDRESS to what it prints.
start() {
	read -r PID ADDRESS < <(cd "$WORK" && exec stat_subject "$@" 2>&-)
	# shellcheck disable=SC2064
	trap "kill $! 2>/dev/null || true" EXIT
}

# Applies the filter $1 to the mapping at ADDRESS.
mapping() {
	timeout 5 memid-stat --json --maps "$PID" |
		jq -j --arg start "$ADDRESS" ".maps[] | select(.start == \$start) | $1"
}

test_json_has_every_key_with_its_type() {
	start sparse
	memid-stat --json "$PID" | jq -e --argjson pid "$PID" '
		.pid == $pid and .name == "stat_subject" and .state == "alive" and
		(.time - now | fabs < 60) and (.module | type == "boolean") and (has("maps") | not) and
		([.unknown, .resident, .huge, .swapped] | all(type == "number")) and
		([.shared_nodes, .notes] | all(type == "array")) and
		(.classes | length > 0 and all(keys == ["bytes", "class"])) and
		(.ids | all(map_values(type) == { id: "number", class: "string", node: "number",
			bytes: "number", exact: "boolean" }))'
	same "$(memid-ls --json 2>/dev/null | jq -c '[.memoryids[] | { id, class, node }]')" \
		"$(memid-stat --json "$PID" | jq -c '[.ids[] | { id, class, node }]')"
}

test_the_total_is_the_kernels_and_the_parts_add_up_to_it() {
	local kib

	start sparse
	kib=$(awk '/^[0-9a-f]+-/ { name = $6 } $1 == "Rss:" && name != "[vdso]" { sum += $2 }
		END { print sum }' "/proc/$PID/smaps")
	memid-stat --json --maps "$PID" | jq -e --argjson kib "$kib" '
		def parts: [.ids[].bytes, .shared_nodes[].bytes, .unknown] | add;
		[.resident, parts, ([.maps[] | parts] | add), ([.maps[].resident] | add)] |
		all(. == $kib * 1024)'
}

test_a_huge_reservation_counts_only_what_was_written() {
	start sparse
	same "$((32 * MIB * MIB)) $((3 * MIB)) rw-p" "$(mapping '"\(.size) \(.resident) \(.permissions)"')"
}

test_the_tables_have_sizes_and_bars_that_suit_the_locale() {
	start sparse
	memid-stat "$PID" | grep -Ex "Process $PID \\(stat_subject\\): [0-9.]+M resident, .*"
	memid-stat "$PID" | grep -Ex ' *ID +CLASS +NODE +SIZE SHARE *'
	memid-stat "$PID" | grep -Ex '[a-z,]+ +[0-9.]+M [#.]{10} +[0-9]+% *'
	memid-stat --maps "$PID" | grep -E "^ *${ADDRESS#0x} +32T rw-p .* [#.]{10} +[0-9]+% \\[anon\\]"
	memid-stat -mb "$PID" | grep -E "^ *${ADDRESS#0x} $((32 * MIB * MIB)) "
	LC_ALL=C.UTF-8 memid-stat "$PID" | LC_ALL=C.UTF-8 grep -E ' (█|░){10} +[0-9]+%'
}

# It also imitates the fields of stat and of numa_maps.
NAME=$'\e[2J) Z\n\xff"\\\xc3\xa9 N0=99\t\xc2\x9b\xe2\x80\xae\xed\xa0\x80\xf0\x9f\x98\x80\xe2\x82'

# In the locale $1, the two characters of NAME that are printable appear as $2 and $3.
check_escapes() {
	local first="\\x1b[2J) Z\\x0a\\xff\"\\$2 N" rest='0=99\x09\xc2\x9b\xe2\x80\xae\xed\xa0\x80'

	LC_ALL=$1 timeout 5 memid-stat --maps "$PID" >"$WORK/tables"
	grep -F "Process $PID ($first): " "$WORK/tables"
	grep -F "/$first$rest$3\\xe2\\x82" "$WORK/tables"
	same 0 "$(grep -c '[[:cntrl:]]' "$WORK/tables")"
}

test_names_are_escaped_in_the_tables() {
	start named "$NAME"
	check_escapes C.UTF-8 é $'\xf0\x9f\x98\x80'
	check_escapes C '\xc3\xa9' '\xf0\x9f\x98\x80'
}

test_names_give_valid_json() {
	local bad=$'\xef\xbf\xbd' name

	start named "$NAME"
	# jq would mend bad UTF-8 unasked.
	memid-stat --json --maps "$PID" | iconv -f UTF-8 -t UTF-16 >/dev/null
	same 0 "$(memid-stat --json --maps "$PID" | LC_ALL=C.UTF-8 grep -c '[[:cntrl:]]')"

	name=${NAME/$'\xff'/$bad}
	name=${name/$'\xed\xa0\x80'/$bad$bad$bad}
	same "${name%$'\xe2\x82'}$bad$bad" "$(mapping '.name | sub("^/.*/"; "")')"
	same "${name%%0=*}" "$(memid-stat --json "$PID" | jq -j .name)"
	same "$(getconf PAGESIZE)" "$(mapping .resident)"
}

test_a_zombie_has_no_memory() {
	start zombie
	memid-stat --json "$PID" | jq -e '.state == "zombie" and .resident == 0'
	[[ $(outcome timeout 5 memid-stat --watch "$PID") = '0 Process '*'Note: this is a zombie'* ]]
}

test_a_process_whose_first_thread_has_exited_still_has_its_memory() {
	start headless
	until grep -q '^State:.Z' "/proc/$PID/status"; do sleep 0.01; done
	same $((3 * MIB)) "$(mapping .resident)"
}

test_a_watch_takes_its_samples_an_interval_apart() {
	start sparse
	memid-stat --json --watch=0.1 --count 3 "$PID" >"$WORK/samples"
	same 3 "$(wc -l <"$WORK/samples")"
	jq -es '.[2].time - .[0].time >= 0.199' "$WORK/samples"
}

test_a_watch_clears_the_screen_of_a_terminal_only() {
	start sparse
	same 2 "$(script -qc "memid-stat -w0.01 -c2 $PID" /dev/null | grep -c $'\e\\[H')"
	same 0 "$(memid-stat -w0.01 -c2 "$PID" | grep -c $'\e')"
}

test_a_watch_ends_as_soon_as_the_process_does() {
	start sparse
	same "memid-stat: process $PID has exited 0" "$({
		timeout 20 memid-stat --json --watch=1000 "$PID" 2>&1
		echo $?
	} | { read -r && kill "$PID" && xargs; })"
}

test_an_exit_during_a_sample_never_gives_a_part_of_it() {
	for _ in 1 2 3 4 5; do
		start many
		timeout 20 memid-stat --json --watch=0.01 "$PID" 2>/dev/null |
			{ read -r line && echo "$line" && sleep 0.02 && kill "$PID" && cat; } |
			jq -es --argjson page "$(getconf PAGESIZE)" \
				'length > 0 and all(.resident > 4096 * $page)'
	done
}

test_help_and_version() {
	[[ $(outcome memid-stat --help) = '0 Usage: memid-stat '* ]]
	[[ $(outcome memid-stat --version) =~ ^0\ memid-stat\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}

refuses() {
	same "2 memid-stat: $1; see memid-stat --help" "$(outcome memid-stat "${@:2}")"
}

test_mistakes_are_named_with_the_way_out() {
	local text

	refuses 'no PID'
	for text in '' 0 1x ' 1' 4294967297 firefox; do
		refuses "'$text' is not a PID" "$text"
	done
	refuses "'\\x1b' is not a PID" $'\e'
	refuses "one PID only, so not also '2'" 1 2
	refuses 'one PID only, and an interval is written --watch=SECONDS' --watch 5 1
	for text in '' 0 -1 nan 1e9 2s; do
		refuses "--watch takes seconds from 0.01 to 86400, not '$text'" --watch="$text" 1
	done
	refuses '--count needs --watch' -c 2 1
	refuses 'one PID only, and a time is written --heat=SECONDS' --heat 5 1
	refuses "--heat takes seconds from 0.01 to 86400, not '1m'" --heat=1m 1
	refuses '--heat needs a PID' --heat --all
	refuses '--heat cannot go with --prometheus or --watch' --heat --watch 1
	refuses '--svg needs --heat, and cannot go with --json' --svg 1
	refuses "'0' is not a count of 1 or more" -w -c 0 1
	refuses "unknown option '--\\x07'" $'--\a'
	same '1 memid-stat: no process 2147483647; ps lists them' "$(outcome memid-stat 2147483647)"
}

test_a_failed_write_ends_a_watch() {
	same '1 memid-stat: cannot write the output: No space left on device' \
		"$(outcome timeout 20 sh -c 'memid-stat --watch $$ >/dev/full')"
}

test_all_lists_a_process_under_its_id_and_the_largest_first() {
	start sparse
	memid-stat --all --json | jq -e --argjson pid "$PID" --argjson own "$(memid-stat --json "$PID" | jq .resident)" '
		([.holders[] | select(.pid == $pid).bytes] | add == $own) and .processes > 1 and
		(.holders | group_by([.id, .node]) | all(map(.bytes) | . == (sort | reverse)))'
	memid-stat --all | grep -E " $PID stat_subject$"
}

test_a_name_stays_text_in_metrics() {
	start named $'a"\\\n\xff} 1'
	memid-stat --prometheus "$PID" >"$WORK/one"
	memid-stat --prometheus --all >"$WORK/all"
	for file in "$WORK"/{one,all}; do
		grep -F "{pid=\"$PID\","'name="a\"\\\\x0a\\xff} 1",id=' "$file"
		same '' "$(grep -Ev '^(# (HELP|TYPE) .*|[a-z_]+(\{([a-z]+="([^"\\]|\\["\\])*",?)+\})? [0-9]+)$' "$file")"
	done
}

test_options_that_cannot_go_together_are_refused() {
	for options in '--all 1' '--all --cgroup x' '--all --maps' '--prometheus --json 1' '--prometheus --watch 1'; do
		# shellcheck disable=SC2086
		same 2 "$(outcome memid-stat $options | cut -c1)"
	done
	same "1 memid-stat: no cgroup '$WORK'; /proc/PID/cgroup names that of a process" \
		"$(outcome memid-stat --cgroup "$WORK")"
}

run_tests "$0"
