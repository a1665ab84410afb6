# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the scripts here share. They run from the top of the tree.

CACHE=${MEMORYIDS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/memoryids}
BUILD=$(realpath -m "${O:-build}")
PATH=$PATH:/usr/sbin:/sbin
export BUILD CACHE

# The scripts call make afresh; variables that were given to it are in the environment.
unset MAKEFLAGS MAKELEVEL MFLAGS

step() {
	printf '==> %s\n' "$*" >&2
}

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

# Runs a command, and shows its output only if it fails.
quietly() {
	local output

	output=$("$@" 2>&1) || {
		printf '%s\n' "$output" >&2
		return 1
	}
}

parallel_make() {
	make -s -j"$(nproc)" "$@"
}
