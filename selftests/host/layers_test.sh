#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# .ci/layers catches each fault, in a scratch copy of the tree.
. ../tap.sh

PROJECT=$(realpath ../..)
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT

copy_tree() {
	cd "$(mktemp -d -p "$WORK")" || return
	mkdir .ci
	cp "$PROJECT/.ci/layers" .ci
	cp -r "$PROJECT"/{common,kmod,lib} .
}

# Makes the file $1 of the lines that follow.
write() {
	mkdir -p "$(dirname "$1")"
	printf '%s\n' "${@:2}" >"$1"
}

# Fails unless a source in the layer $1 is refused a header of the layer $2.
refused() {
	copy_tree
	write "$2/new.h" ''
	write "$1/new.c" '' "#include \"../../$2/new.h\""
	same "1 $1/new.c:2: includes $2/new.h, which is not below $1" "$(outcome .ci/layers)"
}

# Makes module.o, in which each name given is a local function.
build_module() {
	printf '%s:\n' "$@" | as -o module.o
}

test_the_tree_passes() {
	same '0 ' "$(outcome "$PROJECT/.ci/layers")"
}

test_an_include_of_the_next_layer_up_is_refused() {
	local pair

	for pair in include:id id:mm mm:source source:binding binding:place place:api; do
		refused "kmod/${pair%:*}" "kmod/${pair#*:}"
	done
	for pair in include:base base:os os:ids ids:query query:bind bind:vm vm:alloc; do
		refused "lib/${pair%:*}" "lib/${pair#*:}"
	done
}

test_siblings_do_not_include_each_other() {
	refused lib/heap lib/alloc
	refused lib/alloc lib/heap
	refused lib/rings lib/plan
	refused lib/preload lib/heap
}

test_a_driver_includes_none_of_the_insides() {
	refused kmod/ivshmem kmod/id
}

test_the_library_does_not_include_the_module() {
	refused lib/heap kmod/id
}

test_angle_brackets_hide_nothing() {
	copy_tree
	write lib/base/new.c ' # include <../vm/new.h>'
	write lib/vm/new.h ''
	same '1 lib/base/new.c:1: includes lib/vm/new.h, which is not below lib/base' \
		"$(outcome .ci/layers)"
}

test_a_circle_within_a_layer_is_refused() {
	copy_tree
	write lib/os/a.h '#include "b.h"'
	write lib/os/b.h '#include "c.h"'
	write lib/os/c.h '' '#include "b.h"'
	same '1 lib/os/c.h:2: closes a circle: lib/os/b.h -> lib/os/c.h -> lib/os/b.h' \
		"$(outcome .ci/layers)"
}

test_a_source_outside_every_layer_is_refused() {
	local file

	for file in kmod/new.c lib/new.h lib/misc/new.cpp; do
		copy_tree
		write $file ''
		same "1 $file:1: is in no layer; .ci/layers lists them" "$(outcome .ci/layers)"
	done
}

test_a_header_outside_every_layer_is_refused() {
	copy_tree
	write tools/new.h ''
	write lib/heap/new.c '#include "../../tools/new.h"'
	same '1 lib/heap/new.c:1: includes ../../tools/new.h, which is in no layer' \
		"$(outcome .ci/layers)"
}

test_a_function_without_the_prefix_is_refused_even_as_a_clone() {
	local symbol

	copy_tree
	write kmod/mm/new.c '' 'static struct page *take(void)'
	for symbol in take take.isra.0; do
		build_module $symbol
		same '1 kmod/mm/new.c:2: take() lacks the prefix memid_' "$(outcome .ci/layers module.o)"
	done
}

test_the_driver_has_a_prefix_of_its_own() {
	copy_tree
	write kmod/ivshmem/new.c 'static int memid_probe(void)'
	build_module memid_probe
	same '1 kmod/ivshmem/new.c:1: memid_probe() lacks the prefix memid_ivshmem_' \
		"$(outcome .ci/layers module.o)"
}

test_functions_of_the_kernel_need_no_prefix() {
	copy_tree
	build_module put_page perf_trace_memid_batch memid_init
	same '0 ' "$(outcome .ci/layers module.o)"
}

test_a_missing_module_is_an_error() {
	copy_tree
	outcome .ci/layers missing.ko | grep '^1 .*missing.ko'
}

run_tests "$0"
