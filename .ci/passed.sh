# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Runs a checker on every CPU, and only on files that have not passed it as they are now.
# A pass is an empty file in the cache, named by a hash of all that the checker reads.

PASSED=$CACHE/lint

open_record() {
	mkdir -p "$PASSED"
	find "$PASSED" -type f -mtime +30 -delete
	STARTED=$(date +@%s.%N)
	CHECKERS=$({
		gcc --version
		clang-tidy --version
		cat "$KERNEL_SOURCE"/scripts/{checkpatch.pl,spelling.txt,const_structs.checkpatch}
		tail -vn +1 .clang-tidy {lib,python,tools,Documentation,selftests}/**/.clang-tid[y]
	} | sha256sum)
}

own_text() {
	cat "$1"
}

# Prints file $1 and every header that it includes under the options $2...
included_text() {
	gcc -M "${@:2}" "$1" | sed 's/^[^:]*://; s/\\$//' | xargs cat
}

# Takes the checker and its options, then --, and then pairs of a file and its record.
check_batch() {
	local command=() files='' records=()

	while [ "$1" != -- ]; do
		command+=("$1")
		shift
	done
	shift
	while [ $# != 0 ]; do
		files+=" $1" records+=("$PASSED/$2")
		shift 2
	done
	quietly "${command[0]}" "$files" "${command[@]:1}" || return
	# After an edit, the hashes may not be of what has been checked.
	[ -n "$(find common kmod uapi lib python tools selftests Documentation -type f -newermt "$STARTED" -print -quit)" ] ||
		touch "${records[@]}"
}

# Checks the files that standard input names, $1 at a time, with the function $3 and the options
# $4... The function $2 prints what the verdict on a file depends on.
check_files() {
	local batch=$1 inputs=$2 checker=$3 file key how

	shift 3
	how="$CHECKERS $(declare -f "$checker") $*"
	export PASSED STARTED
	export -f quietly check_batch "${checker?}"
	while read -r file; do
		key=$({ echo "$how $file" && "$inputs" "$file" "$@"; } | sha256sum) || exit
		[ -e "$PASSED/${key%% *}" ] || echo "$file ${key%% *}"
	done | xargs -r -P "$(nproc)" -n $((2 * batch)) bash -c 'check_batch "$@"' lint "$checker" "$@" --
}
