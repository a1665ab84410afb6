#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What `make install` gives a user.
. ../tap.sh

ROOT=$(mktemp -d)
trap 'rm -rf "$ROOT"' EXIT
make -s -C ../.. install O="$BUILD" PREFIX=/opt/m DESTDIR="$ROOT" >/dev/null || exit
PREFIX=$ROOT/opt/m
EXAMPLE=$BUILD/selftests/readme_example.c

# Runs a compiler with the flags that pkg-config gives for the options in $1.
with_flags() {
	local options=$1

	shift
	PKG_CONFIG_SYSROOT_DIR=$ROOT PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig \
		xargs pkg-config memoryids <<<"$options" | xargs "$@"
}

shopt -s nullglob

inline_functions() {
	sed -n 's/^static inline .*[ *]\([a-z_]*\)(.*/\1/p' "$PREFIX"/include/memoryids{.h,/*.h}
}

declared() {
	sed -n 's/^[a-z].*[ *]\([a-z_]*\)(.*/\1/p' "$PREFIX"/include/memoryids{.h,/*.h} |
		grep -vxFf <(inline_functions) | sort -u
}

test_the_example_of_the_readme_links_to_the_shared_library() {
	with_flags '--cflags --libs' cc -Wall -Werror "$EXAMPLE" -o "$ROOT/shared"
	objdump -p "$ROOT/shared" | grep -E 'NEEDED +libmemoryids\.so\.0$'
	objdump -p "$ROOT/shared" | grep MEMORYIDS_0.1
	# In a container the example may be denied move_pages(2), and then says so.
	[[ $(LD_LIBRARY_PATH=$PREFIX/lib outcome "$ROOT/shared") =~ ^0\ [0-9]+\ MiB|move_pages.*not\ permitted ]]
}

test_the_example_of_the_readme_links_statically() {
	with_flags '--static --cflags --libs' cc -static "$EXAMPLE" -o "$ROOT/static"
	nm "$ROOT/static" | grep ' T memid_buf_new$'
}

test_both_libraries_export_exactly_what_the_header_declares() {
	declared | grep -x pmbind
	same "$(declared)" "$(nm -D --defined-only "$PREFIX/lib/libmemoryids.so" |
		awk '$2 != "A" { sub(/@.*/, ""); print $3 }' | sort)"
	same "$(declared)" "$(nm -g --defined-only "$PREFIX/lib/libmemoryids.a" |
		awk 'NF == 3 { print $3 }' | sort)"
}

test_each_header_stands_alone_as_c99() {
	for header in "$PREFIX"/include/{,*/}*.h; do
		with_flags --cflags cc -std=c99 -pedantic -Wall -Wextra -Werror -fsyntax-only \
			-x c "$header"
	done
}

test_the_tool_its_page_and_the_udev_rule_are_installed() {
	"$PREFIX/bin/memid-ls" --version
	grep '^\.TH MEMID-LS 1' "$PREFIX/share/man/man1/memid-ls.1"
	grep 'GROUP="memoryids", MODE="0660"' "$PREFIX/lib/udev/rules.d/99-memoryids.rules"
}

run_tests "$0"
