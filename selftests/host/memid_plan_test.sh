#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# memid-plan as its users run it.
. ../tap.sh
PATH=$BUILD:$PATH
SELF=$(realpath "$0")
STORED=$PWD/plan_format_1.csv

ROOT=$(mktemp -d)
trap 'rm -rf "$ROOT"' EXIT
cd "$ROOT" || exit

printf '%s\n' id,lower,upper,size a,0,2,8 b,1,3,4 c,2,4,8 >small.csv
PLANNED=$(printf '%s\n' id,lower,upper,size,offset a,0,2,8,4 b,1,3,4,0 c,2,4,8,4)

# Neither greed nor a short search reaches its bound.
awk 'BEGIN {
	print "id,lower,upper,size"
	for (lane = 0; lane < 30; lane++)
		for (time = 0; time < 2000; time += span) {
			x = (x * 75 + 74) % 65537; span = 1 + x % 60
			x = (x * 75 + 74) % 65537; print n++ "," time "," time + span "," 700 + x % 300
		}
}' >hard.csv
HARD_BOUND=$(memid-plan hard.csv --fast | sed 's/.*bound \([0-9]*\).*/\1/')

# Plans the text $1, with printf's escapes, to standard output.
plan() {
	printf '%b' "$1" | memid-plan --quiet --input - --output - "${@:2}"
}

refused() {
	same "1 memid-plan: -: $1" "$(outcome plan "${@:2}")"
}

xpath() {
	xmllint --xpath "$(sed -E "s/%([a-z]+)/*[local-name()='\1']/g" <<<"$1")" drawn.svg
}

test_takes_the_flags_of_minimalloc_and_prints_peak_bound_and_time() {
	[[ $(memid-plan --capacity=12 --input=small.csv --output=one.csv) =~ \
		^3\ buffers:\ peak\ 12,\ bound\ 12\ \(1.000x\),\ time\ [0-9.]+\ s$ ]]
	[[ $(memid-plan --capacity 12 --input small.csv --output two.csv --validate) = *verified ]]
	same "$PLANNED" "$(<one.csv)"
	cmp one.csv two.csv
}

test_reads_files_as_spreadsheets_save_them() {
	same "$PLANNED" "$(plan '\xef\xbb\xbfID;Lower;UPPER;size\r\na;0;2;8\r\n\r\n;;;\r\nb;1;3;4,0\r\nc;2;4;8')"
	same "$PLANNED" "$(plan 'sep=;\n"id";"lower";"upper";"size"\n"a";"0";"2";" 8 "\nb;1;3;4\nc;2;4;8\n')"
	same "$PLANNED" "$(plan '\nid, lower, upper, size\ra, 0, 2, 0x8\rb, +1, 3, 4.00\rc, 2, 4, 8,,\r')"
	same "$PLANNED" "$(tr , '\t' <small.csv | iconv -t UTF-16 | memid-plan -q - -o -)"
	same $'My model\nsize,upper,Why,id,lower,offset\n2048,2,"x;\n""y""",a,-1,0' \
		"$(plan 'My model\n\nSize;upper;Why;id;lower\n2 KiB;2;"x;\n""y""";a;-1\n')"
}

test_an_exponent_that_hides_no_digit_is_read() {
	same $'lower,upper,size,offset\n0,100000,256,0' "$(plan 'lower,upper,size\n0E+00,1e+05,2.560E+02')"
}

test_a_row_of_totals_is_left_out() {
	local row top='id,lower,upper,size\n'

	for row in Total,3,9,20 TOTAL:,,,20 'Grand total,-,-,20' Sum,,,20.00 ,,,20; do
		same "$PLANNED" "$(plan "$(<small.csv)\n$row\n")"
		same "$PLANNED" "$(plan "$top$row\n$(tail -n 3 small.csv)")"
	done
	same "$PLANNED" "$(plan "${top}a,0,2,8\nb,1,3,4\nSubtotal,,,12\nc,2,4,8\nSubtotal,,,8\nTotal,3,9,20")"
	same $'lower,upper,size,offset\n0,1,4,0' "$(plan 'lower,upper,size\n0,1,4\nTotal,,4')"
	[[ $(outcome memid-plan - <<<"$(<small.csv)"$'\nTotal,3,9,20') = \
		$'0 memid-plan: line 5 is a row of totals, and is left out\n3 buffers: peak 12,'* ]]
	same '3 buffers: peak 12, verified' "$(memid-plan --verify - <<<"$PLANNED"$'\nTotal,,,20,8' 2>/dev/null)"
}

test_a_row_that_may_be_totals_or_a_buffer_is_refused() {
	local row cause="looks like a row of totals; delete it, or give it times and 'buffer' in a column named record"

	for row in Total,0,4,20 total,3,5,20 Total,,,21 Total,3,9,21 Summe,3,9,20 Summe,,,20; do
		refused "line 5: '${row%%,*}' $cause" "$(<small.csv)\n$row"
	done
}

test_totals_under_a_stored_plan_are_pointed_out() {
	local note='looks like a row of totals, but has times and an offset, so it is read as a buffer'

	[[ $(outcome memid-plan - <<<"$PLANNED"$'\nTotal,3,9,20,8') = "0 memid-plan: line 5 $note"$'\n4 buffers'* ]]
	[[ $({ cat "$STORED"; echo Total,7,15,7272,200,30010,2,3,12,40,,,256,20; } | outcome memid-plan -) = \
		"1 memid-plan: line 14 $note"* ]]
	# A spreadsheet adds up the rows that are not buffers too.
	[[ $({ cat "$STORED"; echo Total,7,15,7272; } | outcome memid-plan -) = \
		'0 memid-plan: line 14 is a row of totals, and is left out'*$'\n6 buffers: '* ]]
}

test_a_buffer_may_be_called_total() {
	[[ $(plan "$(<small.csv)\ntotal,3,5,8") = *$'\ntotal,3,5,8,'[0-9]* ]]
	[[ $(plan 'id,lower,upper,size\na,0,1,4\nb,0,1,4\nsum,1,2,8\nc,2,3,4') = *$'\nsum,1,2,8,0\n'* ]]
	plan "$(sed '1s/$/,record/' small.csv)\ntotal,3,9,20,buffer" >total.csv
	same '0 4 buffers: peak 28, verified' "$(outcome memid-plan --verify total.csv)"

	# An offset says as much, so every stored plan opens whole.
	printf '%s\n' "$PLANNED" total,3,9,20,12 >total.csv
	same '0 4 buffers: peak 32, verified' "$(outcome memid-plan --verify total.csv)"
	[[ $(outcome memid-plan total.csv) = '0 4 buffers: peak 28,'* ]]
}

test_reads_a_table_from_markdown() {
	local fence=$'\x60\x60\x60' bars='| id | lower | upper | size |\n|:--|--:|---|:-:|\n'

	bars+=$(sed '1d; s/,/ | /g; s/.*/| & |/' small.csv)
	same "$PLANNED" "$(plan "${fence}csv\n$(<small.csv)\n$fence\n")"
	same "$PLANNED" "$(plan "~~~\r\n$(<small.csv)\nTotal,,,20\n~~~\r\nThat is all, for now.\n")"
	same "$PLANNED" "$(plan "$bars")"
	same "$PLANNED" "$(plan "$fence\n$bars\n| **Total** | | | 20 |\n$fence")"
	refused 'line 7: more of a table after the Markdown fence of line 6; keep one table, in one fence' \
		"$fence\n$(<small.csv)\n$fence\nd,0,1,4"
	refused 'line 7: more of a table after the Markdown fence of line 6; keep one table, in one fence' \
		"$fence\n$(<small.csv)\n$fence\n$fence\nd;0;1;4\n$fence"
	# In a stored plan a fence can be a title or an id.
	same '0 4 buffers: peak 12, verified' \
		"$(printf '%s\n' "$fence" "$PLANNED" "$fence,4,5,4,0" | outcome memid-plan --verify -)"
}

test_end_is_inclusive_as_in_minimalloc() {
	[[ $(plan 'buffer_id,start,end,size\na,0,1,8\nb,1,1,4\n') = *$'a,0,1,8,0\nb,1,1,4,8' ]]
}

test_a_bad_row_gets_its_line_and_cause() {
	local top='id,lower,upper,size\r\n\r\n"two\nlines",0,1,1\n'

	refused "line 5: size '-4' is negative" "${top}b,0,1,-4"
	refused "line 5: size is missing" "${top}b,0,1"
	refused "line 5: lower '\\x1b[2J' is not a number" "${top}b,\e[2J,1,4"
	refused "line 5: upper '1.5' is not a whole number" "${top}b,0,1.5,4"
	refused "line 5: size '1.024' is ambiguous; write it without a thousands separator or decimals" \
		"${top}b,0,1,1.024"
	refused "line 5: size '1.2E+11' may have been rounded; write it with all its digits" \
		"${top}b,0,1,1.2E+11"
	refused "line 5: 5 cells under a header of 4; '024' has no column; quote a cell that contains the delimiter" \
		"${top}b,0,1,1,024"
	refused "line 5: upper 3 is not above lower 3; a buffer lives over [lower, upper)" "${top}b,3,3,4"
	refused "line 5: a quote is never closed; close it, and double those inside the cell" \
		"${top}\"b,0,1,4\nc,0,1,4\n"
	refused "line 5: a NUL byte; save the file as CSV text" "${top}b\0,0,1,4"
	refused "line 1: no column is named size; the header needs id,lower,upper,size" 'id;lower;upper'
	refused "line 1: two columns are named size; rename or delete one" 'lower,upper,size,Size'
	refused "it is empty; the first line should be id,lower,upper,size" '\n'
	refused "line 2: owner 'me' is not shared, block, cyclic or the number of a thread" \
		'lower,upper,size,owner\n0,1,1,me'
	refused "line 2: pin '3' is no tier; name it in --policy or --tier" 'lower,upper,size,pin\n0,1,1,3'
	refused "line 2: record 'new' is not buffer, barrier, extra-barrier, loop or tier" \
		'lower,upper,size,record\n0,1,1,new'
	refused "line 2: tier 'gold' is not the number of an id; memid-ls lists them" \
		'lower,upper,size,tier\n0,1,1,gold'
}

test_overflow_and_input_past_the_limit_are_refused() {
	refused "line 2: size '18446744073709551616' overflows 64 bits" \
		'lower,upper,size\n0,1,18446744073709551616'
	refused "line 3: the sizes overflow: they add up to more than 2^60 bytes" \
		'lower,upper,size\n0,1,1024P\n0,1,1'
	same '1 memid-plan: -: line 2000002: a plan holds at most 2000000 buffers' \
		"$({ echo lower,upper,size; yes 0,1,1 | head -n 2000001; } | outcome memid-plan -)"
	memid-plan --help | grep 'Limits: 2000000 buffers'
}

test_infeasible_and_exhausted_differ_and_leave_the_output_alone() {
	echo precious >kept.csv
	[[ $(outcome memid-plan small.csv -c 11 -o kept.csv) = \
		'3 3 buffers: '*'infeasible: the capacity is 11, and every layout takes at least 12; raise'* ]]
	[[ $(outcome memid-plan -q hard.csv -c "$HARD_BOUND" -e 5 -o kept.csv) = \
		'4 memid-plan: effort exhausted: '* ]]
	same precious "$(<kept.csv)"
}

test_a_long_search_shows_progress_and_ends_at_the_timeout() {
	local output

	output=$(outcome timeout 60 memid-plan hard.csv -c "$HARD_BOUND" --timeout 1200ms)
	[[ $output = "4 searching: "*", bound $HARD_BOUND"*'memid-plan: timeout, '* ]]
	# With no capacity, what it has by then is an answer.
	timeout 60 memid-plan hard.csv --effort 1000000 --timeout=0.1 -o timed.csv
	memid-plan --verify timed.csv
}

test_on_a_terminal_progress_rewrites_one_line() {
	local command="memid-plan hard.csv --effort 100000000 --timeout 2500ms" output

	# The terminal turns each newline into CR LF.
	output=$(script -qec "$command" /dev/null </dev/null)
	[[ $output = 'searching: '*$'  \rsearching: '*$'  \r\r\n'*' buffers: peak '* ]]
	same 2 "$(wc -l <<<"$output")"
	same '' "$(script -qec "${command/2500/1200} --quiet" /dev/null </dev/null)"
}

test_verify_checks_the_offsets_in_a_file() {
	same '0 3 buffers: peak 12, verified' "$(outcome memid-plan --verify - <<<"$PLANNED")"
	same "1 memid-plan: line 3: 'b' overlaps 'a' of line 2 at byte 4, which is still alive" \
		"$(outcome memid-plan --verify - <<<"${PLANNED/b,1,3,4,0/b,1,3,4,1}")"
	same "1 memid-plan: line 2: 'a' at offset 4 ends past the capacity" \
		"$(outcome memid-plan --verify -c 11 - <<<"$PLANNED")"
	same '1 memid-plan: small.csv: line 2: offset is missing' "$(outcome memid-plan --verify small.csv)"
	memid-plan --verify "$STORED"
	[[ $(grep -v extra-barrier "$STORED" | outcome memid-plan --verify -) = '1 '*'between iterations' ]]
}

test_tiers_go_by_accesses_per_byte_and_are_stored() {
	local input='id,lower,upper,size,accesses,pin\nbig,0,1,8,80,\nhot,0,1,4,60,\npinned,0,1,4,0,3\n'

	plan "$input" --tier 3=8 --tier any >tiers.csv
	same 'tier any 3 3 3 any' "$(cut -d, -f9 tiers.csv | xargs)"
	same $'id 3: 2 buffers in 8 of 8 bytes\nany memory: 1 buffers in 8 bytes\n3 buffers: peak 16, verified' \
		"$(memid-plan --verify tiers.csv)"
	same "$(<tiers.csv)" "$(memid-plan -q tiers.csv -o -)"
	[[ $(memid-plan small.csv --policy ddr --capacity 4) = 'id '*': 1 buffers in 4 of 4 bytes'* ]]
}

test_extra_barriers_are_named_and_stored() {
	printf '%s\n' id,lower,upper,size,owner a,0,1,8,0 b,1,2,8,0 c,2,3,8,1 d,3,4,8,1 >threads.csv
	[[ $(outcome memid-plan threads.csv -c 8) = '3 '* ]]
	[[ $(memid-plan threads.csv -c 8 --add-barriers) = $'extra barriers: 2\n'* ]]
	[[ $(memid-plan threads.csv -c 8 --add-barriers --loop -b 2 -o loop.csv) = $'extra barriers: 4\n'* ]]
	same $',,,,,loop,\n,2,,,,barrier,\n,4,,,,extra-barrier,' "$(tail -n 3 loop.csv)"
	memid-plan --verify loop.csv
	[[ $(memid-plan loop.csv) = *'peak 16,'* ]]
}

test_the_drawing_has_time_across_address_up_and_a_colour_for_each_tier() {
	memid-plan -q small.csv --svg drawn.svg
	same 3 "$(xpath "count(//%rect[@class='buffer'])")"
	same true "$(xpath "//%g/%rect[3]/@x > //%g/%rect[2]/@x and //%g/%rect[2]/@y > //%g/%rect[1]/@y")"
	memid-plan -q --verify "$STORED" --svg drawn.svg
	same 3 "$(xpath "//%g/%rect/@fill" | cut -d, -f1 | sort -u | wc -l)"
	same 2 "$(xpath "count(//%g[1]/%path[@class='barrier'])")"
}

test_ids_stay_text_in_svg_and_in_csv() {
	plan 'id,lower,upper,size\n"</title><script>&""\x01\xffé",0,1,1\n' --svg drawn.svg >/dev/null
	same '</title><script>&"\x01\xffé: 1 bytes at 0, over [0, 1)' "$(xpath 'string(//%title)')"
	same "id '=1+1 '@a -5 '-a" \
		"$(plan 'id,lower,upper,size\n=1+1,0,1,1\n@a,0,1,1\n-5,0,1,1\n-a,0,1,1' |
			cut -d, -f1 | paste -sd' ')"
}

test_a_file_is_replaced_whole_or_not_at_all() {
	mkdir folder
	cp hard.csv folder/own.csv
	chmod 640 folder/own.csv
	ln -s own.csv folder/link.csv
	same '1 memid-plan: cannot write folder/own.csv: File too large' \
		"$(ulimit -f 4 && outcome memid-plan --fast folder/own.csv -o folder/own.csv)"
	cmp hard.csv folder/own.csv
	memid-plan --fast folder/own.csv -o folder/link.csv
	memid-plan --verify folder/own.csv
	same 'link.csv own.csv 640' "$(find folder -mindepth 1 -printf '%f\n' | sort | xargs) $(stat -c %a folder/own.csv)"
	[[ $(outcome memid-plan small.csv -o /dev/full) = '1 '*'No space left on device' ]]
	[[ $(outcome memid-plan small.csv -o no/such) = '1 '*'No such file or directory' ]]
	[[ $(outcome memid-plan small.csv --svg ./small.csv) = '2 '*'would overwrite'* ]]
}

test_mistakes_on_the_command_line_are_named() {
	same "2 memid-plan: no --input; see memid-plan --help" "$(outcome memid-plan)"
	same "2 memid-plan: unknown option '--\\x07'; see memid-plan --help" "$(outcome memid-plan $'--\a')"
	same "2 memid-plan: no value after '--svg'; see memid-plan --help" "$(outcome memid-plan --svg)"
	same "2 memid-plan: --capacity '-1' is negative" "$(outcome memid-plan --capacity=-1)"
	[[ $(outcome memid-plan --timeout soon) = "2 memid-plan: --timeout 'soon' is not a time"* ]]
	[[ $(outcome memid-plan --version) =~ ^0\ memid-plan\ [0-9.]+$ ]]
}

test_the_example_overlays_its_arrays() {
	same 'sum 3500000, in 16000000 bytes' "$("$BUILD/examples/overlay")"
}

run_tests "$SELF"
