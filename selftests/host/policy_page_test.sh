#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# memid-policy(7) against the parser: its examples parse, and it lists the parser's words.
. ../tap.sh
PATH=$BUILD:$PATH

PAGE=../../Documentation/man/memid-policy.7

# Prints the bold terms of the list under the heading $1.
terms_under() {
	sed -n "/^\.S[HS] $1\$/,/^\.S[HS] /{ /^\.TP/{ n; s/^\.B //p } }" $PAGE | sort
}

# Prints the terms under EXAMPLES, and any other bold word that has a policy's punctuation.
examples() {
	{
		terms_under EXAMPLES
		sed -n 's/^\.BR\? \([^ "]*[:,@*][^ ]*\).*/\1/p' $PAGE
	} | sort -u
}

# Prints the strings of the table $1 in the source file $2.
table() {
	sed -n "/ $1\[\] = {/,/^};/s/.*\"\(.*\)\".*/\1/p" "../../$2" | sort
}

# This machine may lack an example's ids and classes. So each number of an id becomes one
# that exists, and that id is also appended, which keeps the list from being empty.
test_each_example_parses() {
	local id policy result

	id=$(memid-ls -n -o id 2>/dev/null | head -n 1 | xargs)
	[ -n "$(terms_under EXAMPLES)" ]
	while read -r policy; do
		result=$(outcome memid-ls "$(sed -E "s/(^|[:,])[0-9]+/\1$id/g" <<<"$policy"),$id")
		[[ $result = '0 '* ]] || same "success of $policy" "$result"
	done < <(examples)
}

test_the_page_has_exactly_the_modes_of_the_parser() {
	table mode_names lib/ids/policy.c | grep -x preferred
	same "$(table mode_names lib/ids/policy.c)" "$(terms_under Modes)"
}

test_the_page_has_exactly_the_classes_of_the_parser() {
	table memid_class_names common/evidence.h | grep -x hbm
	# "auto" undoes an override in sysfs, and is no class.
	same "$(table memid_class_names common/evidence.h | grep -vx auto)" "$(terms_under Classes)"
}

test_the_page_has_exactly_the_rankings_of_the_parser() {
	table rankings lib/ids/parse.c | grep -x bandwidth
	same "$(table rankings lib/ids/parse.c)" "$(terms_under Rankings)"
}

run_tests "$0"
