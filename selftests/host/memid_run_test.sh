#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What memid-run does to a program, apart from where its memory lies.
# shellcheck disable=SC2016
. ../tap.sh

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
RUN=$BUILD/memid-run

test_status_and_signals_pass_through() {
	same '7 ' "$(outcome "$RUN" ddr -- sh -c 'exit 7')"
	[[ $(outcome "$RUN" ddr sh -c 'kill -TERM $$') = 143* ]]
	same "127 memid-run: cannot run 'none': No such file or directory" "$(outcome "$RUN" ddr none)"
}

test_bad_arguments_are_named() {
	[[ $(outcome "$RUN" fast true) = "125 memid-run: fast: 'fast' is not an id"* ]]
	[[ $(outcome "$RUN" -l 4X ddr true) = "125 memid-run: --limit: '4X' is not a whole number of"* ]]
	[[ $(outcome "$RUN" -l -4 ddr true) = "125 memid-run: --limit: '-4' is negative"* ]]
	[[ $(outcome "$RUN" -m 8192P ddr true) = "125 memid-run: --min-size: '8192P' is more than"* ]]
	[[ $(outcome "$RUN" ddr --report true) = 125*'options go before it' ]]
	[[ $(outcome "$RUN" -l 1G interleave:ddr true) = 125*'no first id'* ]]
	[[ $(outcome "$RUN" --oom-kill ddr true) = 125*'needs a strict list'* ]]
	[[ $(outcome "$RUN" ddr $'\e[2J') != *$'\e'* ]]
}

test_children_inherit_it_and_an_inner_run_replaces_it() {
	same "$BUILD/libmemoryids-preload.so:libm.so.6 none" "$(LD_PRELOAD=libm.so.6 "$RUN" -l 1G ddr \
		"$RUN" ddr sh -c 'echo $LD_PRELOAD ${MEMID_RUN_LIMIT-none}')"
	"$RUN" -r ddr sh -c 'cat /dev/null; :' 2>&1 | grep -E '^memid-run: cat\[[0-9]+\]: peak'
}

test_it_warns_of_what_cannot_be_preloaded() {
	cc -static -x c - -o "$WORK/static" <<<'int main(void) { return 0; }'
	[[ $(outcome "$RUN" ddr "$WORK/static") = '0 memid-run: warning: '*'linked statically'* ]]
}

# Prints how many other processes have the program $1 among their arguments while it runs.
rebalancers_of() {
	"$RUN" --limit 1G bind:0 "$1" 'grep -lzxFf - /proc/[0-9]*/cmdline 2>/dev/null | grep -vc /$PPID/' <<<"$1" || true
}

test_a_dynamic_program_gets_a_rebalancer_if_it_has_the_note_of_go_or_imports_an_exec() {
	local main='int (*dlsym(void *, const char *))(const char *);
		int main(int argc, char **argv) { return !!dlsym(0, "system")(argv[1]); }'

	cc -x c - -o "$WORK/c" <<<"$main"
	cc -x c - -o "$WORK/go" <<<"$main"'
		__attribute__((section(".note.go.buildid"), aligned(4)))
		const struct { int sizes[2], type; char name[4], id[4]; } note = { { 4, 4 }, 4, "Go", "id" };'
	cc -w -x c - -o "$WORK/launcher" <<<"$main"' int execvp(), (*launch)() = execvp;'
	same '0 1 1' "$(rebalancers_of "$WORK/c") $(rebalancers_of "$WORK/go") $(rebalancers_of "$WORK/launcher")"
}

test_the_report_has_the_peak_of_what_was_touched() {
	c++ -x c++ - -o "$WORK/new" <<<'struct alignas(64) line { char bytes[64]; };
		int main(int argc, char **) {
			line *volatile lines = argc > 1 ? new line[1 << 20]() : new line[1 << 20];
			delete[] lines;
		}'
	"$RUN" -r bind:ddr "$WORK/new" touch 2>&1 | grep -E 'peak (6[4-9]|7.)\.. MiB on id'
	"$RUN" -r bind:ddr "$WORK/new" 2>&1 | grep -E 'peak .\.. MiB on id'
	"$RUN" -r --limit 1G bind:ddr "$WORK/new" 2>&1 | grep -E 'peak (6[4-9]|7.)\.. MiB on id'
	"$RUN" -r --limit 1G --lazy bind:ddr "$WORK/new" 2>&1 | grep -E 'peak .\.. MiB on id'
}

test_past_the_limit_a_bind_list_of_one_id_is_enomem() {
	same 'ENOMEM ENOMEM ' "$("$RUN" --limit 8M bind:0 "$BUILD/selftests/run_subject" t9)"
	same 'granted granted ' "$("$RUN" --limit 32M bind:0 "$BUILD/selftests/run_subject" t9)"
	same 'ENOMEM ENOMEM ' "$("$RUN" --limit '8 MiB' bind:0 "$BUILD/selftests/run_subject" t9)"
}

test_the_share_of_a_process_that_is_killed_goes_back_to_the_job() {
	same 'granted granted ENOMEM ENOMEM granted granted ' "$("$RUN" --limit 32M bind:0 sh -c \
		'"$0" t12 "x0:$0 t12; kill -KILL"; "$0" t12' "$BUILD/selftests/run_subject" 2>/dev/null)"
}

test_sort_is_unchanged_under_every_option() {
	for options in '' --lazy --min-size=4K --limit=3M; do
		same "$(seq 200000 | md5sum)" \
			"$(seq 200000 -1 1 | "$RUN" ${options:+"$options"} ddr sort -n | md5sum)"
	done
}

run_tests "$0"
