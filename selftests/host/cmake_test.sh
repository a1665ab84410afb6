#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016
# find_package(memoryids CONFIG), on installations of many shapes.
. ../tap.sh

PROJECT=$(realpath ../..)
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT

install_with() {
	make -s -C "$PROJECT" install O="$BUILD" "$@" >/dev/null
}

# Most tests use this one, which has a space in its name and has been moved.
PREFIX="$WORK/moved prefix"
install_with PREFIX="$WORK/first" && mv "$WORK/first" "$PREFIX" || exit
VERSION=$("$PREFIX/bin/memid-ls" --version) || exit
VERSION=${VERSION##* }

# Goes to a new project in the languages $1, with the lines $2...
new_project() {
	cd "$(mktemp -d -p "$WORK")" || return
	printf '%s\n' 'cmake_minimum_required(VERSION 3.13)' "project(user $1)" "${@:2}" >CMakeLists.txt
}

# Configures it for the prefix $1, with the options $2...
configure() {
	cmake -S . -B build -DCMAKE_PREFIX_PATH="$1" "${@:2}"
}

build() {
	configure "$@"
	cmake --build build --verbose
}

# Builds the program of the manual for the prefix $1. It must use the libraries in $2 and the headers in $3.
finds_in() {
	new_project C
	sed -n '/^```cmake$/,/^```$/{/^```/!p}' "$PROJECT/Documentation/building.md" >CMakeLists.txt
	printf '#include <memoryids.h>\nint main(void) { return !*memid_version(); }\n' >app.c
	build "$1" -DCMAKE_C_FLAGS=-H 2>&1 | tee log
	build/app
	ldd build/app | grep -F "libmemoryids.so.0 => $2/libmemoryids.so.0"
	grep -Fx ". $3/memoryids.h" log
}

test_a_tree_that_was_moved_to_a_name_with_a_space_is_found() {
	finds_in "$PREFIX" "$PREFIX/lib" "$PREFIX/include"
}

test_a_multiarch_tree_is_found_in_its_destdir_also_through_a_link_to_lib() {
	local root=$WORK/staged lib

	lib=lib/$(cc -print-multiarch)
	install_with DESTDIR="$root" PREFIX=/usr LIBDIR="/usr/$lib"
	[ ! -e "$root/usr/share/cmake" ]
	finds_in "$root/usr" "$root/usr/$lib" "$root/usr/include"
	ln -s usr/lib "$root/lib"
	finds_in "$root" "$root/$lib" "$root/usr/include"
}

test_lib64_and_folders_of_any_name_are_found_and_uninstalled() {
	local top="$WORK/odd one" places

	for lib in lib64 '../else where/libs'; do
		places=(PREFIX="$top/prefix" LIBDIR="$top/prefix/$lib" INCLUDEDIR="$top/my headers")
		install_with "${places[@]}"
		mv "$top" "$top moved"
		finds_in "$top moved/prefix" "$(realpath "$top moved/prefix/$lib")" "$top moved/my headers"
		mv "$top moved" "$top"
		make -s -C "$PROJECT" uninstall O="$BUILD" "${places[@]}"
		same '' "$(find "$top" ! -type d -o -name '*memoryids*')"
	done
}

test_the_planner_the_rings_the_heap_and_libmemkind_each_link_alone() {
	new_project C 'find_package(memoryids CONFIG REQUIRED)' \
		'foreach(name plan rings heap memkind)' 'add_executable(${name} ${name}.c)' \
		'target_link_libraries(${name} memoryids::${name} m)' 'endforeach()'
	cp "$PROJECT/Documentation/examples/overlay.c" plan.c
	cp "$PROJECT/Documentation/examples/attention.c" rings.c
	echo '#include <memkind.h>
		int main(void) { return !memkind_malloc(MEMKIND_DEFAULT, 1); }' >memkind.c
	echo '#include <memoryids/heap.h>
		int main(void) { return !memid_heap_malloc(memid_heap_get("ddr", 0), 1) || !memid_version(); }' >heap.c
	build "$PREFIX"
	for name in plan rings heap; do
		ldd build/$name | grep -F "$PREFIX/lib/libmemoryids-$name.so.0"
	done
	build/heap
	build/memkind
	ldd build/memkind | grep -F /memoryids/memkind/libmemkind.so.0
}

test_a_cxx_program_for_memkind_gets_our_headers_and_keeps_its_own() {
	new_project CXX 'find_package(memoryids CONFIG REQUIRED COMPONENTS hbw)' 'add_executable(app app.cpp)' \
		'target_compile_features(app PRIVATE cxx_std_17)' 'target_link_libraries(app memoryids::hbw)' \
		'target_include_directories(app PRIVATE own)'
	install -D /dev/stdin own/heap.h <<<'enum { OWN_HEAP };'
	cat >app.cpp <<-'END'
		#include <hbw_allocator.h>
		#include <heap.h>
		#include <memoryids/heap.hpp>
		#include <vector>

		int main()
		{
			std::vector<int, hbw::allocator<int>> old(1000);

			return memid_heap_usable_size(old.data()) < 4000 ? 1 : OWN_HEAP;
		}
	END
	build "$PREFIX" -DCMAKE_CXX_FLAGS=-H 2>&1 | tee log
	grep -Fx ". $PREFIX/include/memoryids/hbw_allocator.h" log
	build/app
}

test_fortran_alone_builds_the_module_once_for_two_folders_and_exports_a_library_on_it() {
	new_project Fortran 'add_subdirectory(lib)' 'add_subdirectory(app)'
	mkdir lib app
	cat >lib/CMakeLists.txt <<-'END'
		find_package(memoryids CONFIG REQUIRED)
		add_library(field SHARED field.f90)
		target_link_libraries(field PUBLIC memoryids::fortran)
		install(TARGETS field EXPORT field LIBRARY DESTINATION lib)
		install(EXPORT field DESTINATION lib/cmake)
	END
	cat >app/CMakeLists.txt <<-'END'
		find_package(memoryids CONFIG REQUIRED)
		find_package(memoryids CONFIG REQUIRED COMPONENTS fortran)
		add_executable(app app.f90)
		target_link_libraries(app field memoryids::fortran)
	END
	printf '%s\n' 'subroutine place(a)' 'use memoryids' 'real :: a(9)' "call memid_bind(a, 'ddr')" end >lib/field.f90
	printf '%s\n' 'use memoryids' 'real, pointer :: a(:)' "call memid_allocate(a, [9], 'ddr')" 'call place(a)' end >app/app.f90
	for generator in 'Unix Makefiles' Ninja; do
		rm -rf build
		build "$PREFIX" -G "$generator"
		build/app/app
		same 1 "$(find build -name memoryids.mod | wc -l)"
	done
}

# Prints whether find_package() succeeds with the arguments $1, in the prefix $2 or the usual one.
is_found() {
	new_project NONE "find_package(memoryids $1 CONFIG)" 'message("found: ${memoryids_FOUND}")'
	configure "${2:-$PREFIX}" 2>&1 | tee "$WORK/said" | sed -n 's/^found: \(1\|TRUE\)$/yes/p; s/^found: \(0\|FALSE\)$/no/p'
}

test_the_version_serves_itself_and_earlier_ones() {
	for wanted in '' 0.1 "$VERSION" "$VERSION EXACT" 0.1...99 "0.1...$VERSION"; do
		same "$wanted yes" "$wanted $(is_found "$wanted")"
	done
	for wanted in 99 "$VERSION.1" '0.1 EXACT' 0.1...0.1.9 "0.1...<$VERSION" 98...99; do
		same "$wanted no" "$wanted $(is_found "$wanted")"
	done
}

test_a_missing_component_or_file_is_not_found_and_says_why() {
	same yes "$(is_found 'COMPONENTS plan rings heap hbw OPTIONAL_COMPONENTS fortran')"
	same no "$(is_found 'COMPONENTS fortran')"
	grep 'Enable the language Fortran' "$WORK/said"
	same no "$(is_found 'COMPONENTS nonsense')"
	grep 'no component nonsense' "$WORK/said"
	cp -a "$PREFIX" "$WORK/broken"
	rm "$WORK/broken/include/memoryids.h"
	same no "$(is_found '' "$WORK/broken")"
	grep 'headers are missing' "$WORK/said"
}

run_tests "$PROJECT/selftests/host/cmake_test.sh"
