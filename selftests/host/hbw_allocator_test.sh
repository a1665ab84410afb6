#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# hbw::allocator under each standard of C++, since memkind's works from C++03 on.
. ../tap.sh

ROOT=$(mktemp -d)
trap 'rm -rf "$ROOT"' EXIT

works_in() {
	c++ -std="$1" -Wall -Wextra -Werror -I../../lib/include -I../../uapi hbw_allocator_user.cpp \
		-L"$BUILD" -Wl,-rpath,"$BUILD" -lmemoryids-heap -o "$ROOT/user"
	"$ROOT/user"
}

test_has_the_interface_of_memkind_in_cxx03() {
	works_in c++03
}

test_has_the_interface_of_memkind_in_cxx11() {
	works_in c++11
}

test_has_the_interface_of_memkind_in_cxx20() {
	works_in c++20
}

run_tests "$0"
