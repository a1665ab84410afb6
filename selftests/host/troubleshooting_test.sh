#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each error leads to its remedy: the message names it, or the troubleshooting page quotes the message.
#
# The page quotes messages in the first column of each table whose first heading is "message".
# A word in angle brackets stands for any text.
. ../tap.sh

SELF=$(realpath "$0")
BUILD=$(realpath "$BUILD")
PROJECT=$(realpath ../..)
PAGE=$PROJECT/Documentation/troubleshooting.md
PATH=$BUILD:$PATH
export LC_ALL=C

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
cd "$WORK" || exit

# One regular expression for each quoted message.
awk -F '|' '!/^\|/ { inside = 0 } inside { print $2 } $2 == " message " { inside = 1 }' "$PAGE" |
	grep -oP '\x60[^\x60]+\x60' | sed 's/\x60//g; s/[][\\.*^$]/\\&/g; s/<[a-z]*>/.*/g' >quoted

# Runs a command that must exit with $1 and print one line, apart from the notice of a missing module.
message_of() {
	local status=0 text

	text=$("${@:2}" 2>&1 >/dev/null) || status=$?
	text=$(grep -v 'module is not loaded' <<<"$text")
	same "status $1, 1 line: $text" "status $status, $(wc -l <<<"$text") line: $text" >&2 && echo "$text"
}

# Fails unless the command $3... exits with $1, and its message has the remedy $2.
advises() {
	local text

	text=$(message_of "$1" "${@:3}")
	[[ $text = *"$2"* ]] || same "...$2..." "$text"
}

# Fails unless the command $2... exits with $1, and the page quotes its message.
is_explained() {
	local text

	text=$(message_of "$@")
	grep -qf quoted <<<"$text" || same 'a message that the page quotes' "$text"
}

# Plans a file with the lines $1, which are separated by spaces.
plan() {
	tr ' ' '\n' <<<"$1" | memid-plan --input - "${@:2}"
}

# The programs have each text in one piece, where the sources may join it from several.
test_each_message_that_the_page_quotes_can_still_be_printed() {
	local pattern

	{
		strings "$BUILD"/memid-{ls,run,move,stat,plan} "$BUILD/libmemoryids-preload.so"
		grep -rhE --include='*.c' '#error|(pr|dev)_(err|warn)' "$PROJECT/kmod"
		grep -E 'echo|^NO_HEADERS' "$PROJECT/Makefile"
	} >texts
	[ "$(wc -l <quoted)" -gt 50 ]
	while read -r pattern; do
		grep -qe "$pattern" texts || echo "$pattern"
	done <quoted >stale
	same '' "$(<stale)"
}

test_the_page_quotes_each_error_of_the_module_and_its_build() {
	grep -rhoP --include='*.c' '(#error |(pr|dev)_(err|warn)\w*\([^"]*)"\K[^"]+' "$PROJECT/kmod" >errors
	grep -q CONFIG_NUMA errors
	same '' "$(grep -vf quoted errors)"
}

test_the_page_has_each_reason_for_which_pages_are_left_behind() {
	local name

	grep -oP '\[PMBIND_LEFT_\w+\]\s*= \{ "\w+", "\K[^"]+' "$PROJECT/tools/memid-move/report.c" >reasons
	same '' "$(grep -vxf quoted reasons)"
	grep -oP '#define PMBIND_LEFT_\K(?!MAX)\w+' "$PROJECT/uapi/linux/memoryids.h" >names
	while read -r name; do
		grep -qF "| \`$name\` |" "$PAGE" || same "a row for $name" none
	done <names
}

test_the_help_and_the_man_page_of_each_tool_lead_to_the_page_and_the_grammar() {
	for tool in memid-{ls,run,move,stat,plan}; do
		"$tool" --help >help.txt
		groff -man -Tascii -P-cbou -rHY=0 -rLL=500n "$PROJECT/Documentation/man/$tool.1" >man.txt
		for file in help.txt man.txt; do
			grep -qF troubleshooting.md $file
			grep -qF 'memid-policy(7)' $file
		done
	done
}

test_a_bad_policy_is_told_what_would_do() {
	advises 1 'a class (ddr, hbm, pmem, cxl, device)' memid-ls hmb
	advises 1 '(preferred, bind, interleave, hot)' memid-ls strict:hbm
	advises 1 'try hbm,ddr' memid-ls hbm,
	advises 1 'see memid-policy(7)' memid-ls 0@1
	advises 1 'needs the mode interleave' memid-ls 'ddr*2'
	advises 1 'memid-ls lists the ids' memid-ls 99999
	advises 1 'memid-ls lists the ids' memid-ls bind:hbm@999
	is_explained 1 memid-ls bind:hbm@999
}

test_a_bad_option_leads_to_the_help() {
	for tool in memid-{ls,move,stat,plan}; do
		advises 2 "see $tool --help" "$tool" --no-such-option
	done
	advises 125 'see memid-run --help' memid-run --no-such-option
	advises 125 'see memid-run --help' memid-run ddr
	advises 125 'try 4096, 512K or 4G' memid-run --limit much ddr true
	advises 125 'options go before it' memid-run ddr --report true
	advises 125 'such as bind:hbm' memid-run --oom-kill ddr true
}

test_a_program_that_memid_run_cannot_place_or_run_is_explained() {
	is_explained 127 memid-run ddr ./no-such-program
	cc -static -x c - -o static <<<'int main(void) { return 0; }'
	is_explained 0 memid-run ddr ./static

	mkdir alone
	cp "$BUILD/memid-run" alone
	is_explained 125 alone/memid-run ddr true
	cp "$BUILD/libmemoryids-preload.so" alone
	is_explained 0 alone/memid-run ddr true
}

test_a_bad_target_is_told_how_to_find_a_good_one() {
	advises 1 'ps lists them' memid-stat 2147483647
	advises 1 'ps lists them' memid-move ddr --pid 2147483647
	advises 1 '/proc/PID/cgroup names' memid-stat --cgroup no-such-cgroup
	advises 1 'give one such as system.slice/' memid-move ddr --cgroup ''
	advises 2 'a process is written --pid=PID' memid-move ddr $$
	advises 1 'list another class' memid-move --dry-run --limit 1G bind:ddr --pid $$
}

test_a_failed_write_is_explained() {
	is_explained 1 sh -c 'memid-ls >/dev/full'
	is_explained 1 plan 'lower,upper,size 0,1,4' --output no-such-folder/plan.csv
}

test_a_bad_table_is_told_how_to_mend_it() {
	advises 1 'the header needs id,lower,upper,size' plan 'lower,upper 0,1'
	advises 1 'rename or delete one' plan 'lower,upper,size,size 0,1,4,4'
	advises 1 'quote a cell that contains the delimiter' plan 'lower,upper,size 0,1,1,024'
	advises 1 'close it' plan 'lower,upper,size "0,1,4'
	advises 1 'add a column named owner' plan 'lower,upper,size 0,1,4' --add-barriers
	advises 1 'leave lower and upper empty' plan 'lower,upper,size,record 0,1,,loop'
	advises 3 'raise the capacity' plan 'lower,upper,size 0,1,4' --capacity 3
	advises 2 'give it a file of its own' memid-plan same.csv --svg same.csv

	is_explained 1 memid-plan no-such-file.csv
	is_explained 1 plan 'lower,upper,size 1,1,4'
	is_explained 1 plan 'lower,upper,size 0,1,-4'
	is_explained 1 plan 'lower,upper,size,owner,threads 0,1,4,cyclic,2'
	is_explained 1 plan 'lower,upper,size 0,1,4' --verify
	is_explained 1 plan 'lower,upper,size,offset 0,1,4,0 0,1,4,2' --verify
}

run_tests "$SELF"
