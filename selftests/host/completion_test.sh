#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the Tab key does in a real bash, once the tools are installed.
. ../tap.sh

PREFIX=$(mktemp -d)
trap 'rm -rf "$PREFIX"' EXIT
make -s -C ../.. install O="$BUILD" PREFIX="$PREFIX" >/dev/null || exit

cat >"$PREFIX/bashrc" <<'END'
. /usr/share/bash-completion/bash_completion
bind -x '"\C-t": echo "$READLINE_LINE"'
END

# Types $1 at a prompt, and prints the line that results. In a session of its own, the shell
# cannot take the terminal.
typed() {
	printf '%b\024\025exit\n' "$1" | (cd "$PREFIX" && env -i HOME="$PREFIX" INPUTRC=/dev/null \
		PATH="$PREFIX/bin:/usr/bin:/bin" XDG_DATA_DIRS="$PREFIX/share" \
		BASH_COMPLETION_COMPAT_DIR=/dev/null setsid -w bash --rcfile bashrc -i 2>/dev/null)
}

# Prints all that could complete the last word of $1. Meta-* inserts that.
offered() {
	local line

	line=$(typed "$1\e*")
	tr -s ' =' '\n' <<<"${line#"${1% *} "}" | sort
}

test_each_tool_offers_exactly_the_options_of_its_help() {
	for tool in "$PREFIX"/bin/*; do
		same "$("$tool" --help | sed -n 's/^  \(-., \|    \)\(--[a-z-]*\).*/\2/p' | sort)" \
			"$(offered "${tool##*/} --")"
	done
}

test_memid_ls_offers_exactly_the_columns_of_its_help() {
	same "$("$PREFIX/bin/memid-ls" --help | awk 'columns { print $2 } /^Columns/ { columns = 1 }' | sort)" \
		"$(offered 'memid-ls -o ')"
	same 'memid-ls --output=+node,coherent' "$(typed 'memid-ls --ou\t+no\t,co\t')"
}

test_a_policy_is_completed_item_by_item() {
	same 'memid-ls bind:hbm,ddr' "$(typed 'memid-ls bi\th\t,dd\t')"
	same 'memid-plan --policy=interleave:pmem' "$(typed 'memid-plan --policy=i\tp\t')"
	same 'memid-run -l 1G hbm' "$(typed 'memid-run -l 1G hb\t')"
	same 'memid-run -l h' "$(typed 'memid-run -l h\t')"
	same 'memid-move hot:hbm' "$(typed 'memid-move ho\th\t')"
}

test_after_the_policy_memid_run_completes_a_command_and_its_arguments() {
	for start in 'hbm' '-r bind:hbm,ddr --' '--limit=1G -m 4K ddr' '--limit 1G bind:0'; do
		same "memid-run $start memid-stat --maps " "$(typed "memid-run $start memid-st\t--ma\t")"
	done
}

test_memid_plan_completes_files_and_memid_stat_processes() {
	touch "$PREFIX/lifetimes.csv"
	same 'memid-plan -i lifetimes.csv ' "$(typed 'memid-plan -i life\t')"
	offered 'memid-stat ' | grep -x $$
	same 'memid-stat --count ' "$(typed 'memid-stat --count \e*')"
}

run_tests "$0"
