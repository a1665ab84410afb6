#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What `make install` gives a user.
. ../tap.sh

ROOT=$(mktemp -d)
trap 'rm -rf "$ROOT"' EXIT
make -s -C ../.. install O="$BUILD" PREFIX=/opt/m DESTDIR="$ROOT" >/dev/null || exit
PREFIX=$ROOT/opt/m
EXAMPLE=$BUILD/selftests/readme_example.c

# Runs a compiler with the flags that pkg-config gives for the options in $1, and for $PACKAGE.
with_flags() {
	local options=$1

	shift
	PKG_CONFIG_SYSROOT_DIR=$ROOT PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig \
		xargs pkg-config "${PACKAGE:-memoryids}" <<<"$options" | xargs "$@"
}

shopt -s nullglob

inline_functions() {
	sed -n 's/^static inline .*[ *]\([a-z_]*\)(.*/\1/p' "$PREFIX"/include/memoryids{.h,/*.h}
}

# Prints the calls that the headers $@ declare.
declared() {
	sed -n 's/^[a-z].*[ *]\([a-z_]*\)(.*/\1/p' "${@/#/$PREFIX/include/}" |
		grep -vxFf <(inline_functions) | sort -u
}

# Prints the public symbols that the library $2 defines, by nm with the option $1.
exported() {
	nm "$1" --defined-only "$PREFIX/lib/$2" |
		awk 'NF == 3 && $2 != "A" && $3 !~ /^memid_private_/ { sub(/@.*/, ""); print $3 }' | sort
}

# Has the planner and the rings fail, and reads why. Its set_error() must not replace the library's.
cat >"$ROOT/errors.c" <<-'END'
	#include <memoryids/plan.h>
	#include <memoryids/rings.h>
	#include <stdlib.h>
	#include <string.h>

	void set_error(void) { abort(); }

	int main(void)
	{
		struct memid_plan_options options = { .flags = ~0U };

		return !memid_plan_solve(memid_plan_new(0), &options, NULL) ||
		       !strstr(memid_last_error(), "unknown flags") ||
		       !memid_task_complete(NULL, 0) || !strstr(memid_last_error(), "rings are NULL");
	}
END

test_pkg_config_keeps_a_prefix_with_a_space_in_one_word() {
	local prefix="$ROOT/two words"

	make -s -C ../.. install O="$BUILD" PREFIX="$prefix" >/dev/null
	PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs memoryids memoryids-hbw |
		xargs cc "$EXAMPLE" -o "$prefix/example"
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

test_each_library_exports_exactly_what_its_header_declares() {
	declared memoryids.h | grep -x pmbind
	for part in '' -plan -rings; do
		headers=("memoryids${part/-//}.h")
		[ -n "$part" ] || headers+=(memoryids/alloc.h)
		same "$(declared "${headers[@]}")" "$(exported -D "libmemoryids$part.so")"
		same "$(declared "${headers[@]}")" "$(exported -g "libmemoryids$part.a")"
	done
}

test_the_package_memoryids_links_the_planner_and_the_rings_with_their_errors() {
	with_flags '--cflags --libs' cc "$ROOT/errors.c" -o "$ROOT/errors"
	LD_LIBRARY_PATH=$PREFIX/lib "$ROOT/errors"
	with_flags '--static --cflags --libs' cc -static "$ROOT/errors.c" -o "$ROOT/errors"
	"$ROOT/errors"
}

test_the_planner_and_the_rings_each_link_without_the_other() {
	for pair in plan:overlay rings:attention; do
		for static in '' -static; do
			PACKAGE=memoryids-${pair%:*} with_flags "${static:+--static} --cflags --libs" \
				cc $static "../../Documentation/examples/${pair#*:}.c" -lm -o "$ROOT/one"
		done
	done
}

test_a_program_that_was_linked_to_a_single_library_finds_the_planner_and_the_rings() {
	mkdir "$ROOT/single"
	printf 'void %s(void) {}\n' memid_{plan_new,plan_solve,task_complete,last_error} |
		cc -shared -fPIC -x c - -o "$ROOT/single/libmemoryids.so" \
			-Wl,-soname,libmemoryids.so.0,--version-script=<(echo 'MEMORYIDS_0.1 { memid_*; };')
	cc -I"$PREFIX/include" "$ROOT/errors.c" -L"$ROOT/single" -lmemoryids -o "$ROOT/single/errors" \
		-Wl,-rpath,"$PREFIX/lib"
	"$ROOT/single/errors"
}

test_the_main_library_loads_without_the_planner_and_the_rings() {
	install -D -t "$ROOT/alone" "$PREFIX/lib/libmemoryids.so.0"
	printf '#include <memoryids.h>\nint main(void) { return !*memid_version(); }\n' |
		cc -I"$PREFIX/include" -x c - -L"$PREFIX/lib" -lmemoryids -o "$ROOT/alone/program"
	LD_BIND_NOW=1 LD_LIBRARY_PATH=$ROOT/alone "$ROOT/alone/program"
}

test_the_planner_and_the_rings_need_the_main_library_of_their_own_release() {
	local version

	version=$(PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig pkg-config --modversion memoryids)
	for part in plan rings; do
		objdump -p "$PREFIX/lib/libmemoryids-$part.so" | grep " MEMORYIDS_PRIVATE_$version$"
	done
}

test_each_header_stands_alone_as_c99_c11_and_cxx17() {
	local strict=(-pedantic -Wall -Wextra -Werror -fsyntax-only)

	for header in "$PREFIX"/include/{,*/}*.h; do
		with_flags --cflags cc -std=c99 "${strict[@]}" -x c "$header"
		with_flags --cflags cc -std=c11 "${strict[@]}" -x c "$header"
	done
	for header in "$PREFIX"/include/{,*/}*.h{,pp}; do
		with_flags --cflags c++ -std=c++17 "${strict[@]}" -x c++ "$header"
	done
}

test_the_structs_and_numbers_of_the_ioctls_have_not_changed() {
	with_flags --cflags cc -fsyntax-only layout.c
	[ "$(uname -m)" != x86_64 ] || with_flags --cflags cc -m32 -ffreestanding -fsyntax-only \
		-idirafter "/usr/include/$(cc -print-multiarch)" layout.c
}

test_every_call_and_tool_has_a_page_that_formats_cleanly() {
	for call in $(for part in '' -plan -rings -heap; do exported -D "libmemoryids$part.so"; done); do
		grep -qF "$call(" "$PREFIX/share/man/man3/$call".3* /dev/null || same "a page for $call" none
	done
	for tool in "$PREFIX"/bin/*; do
		grep -q '^\.SH SYNOPSIS' "$PREFIX/share/man/man1/${tool##*/}.1"
	done
	same '' "$(groff -t -man -ww -z "$PREFIX"/share/man/man?/* 2>&1)"
}

test_the_tool_its_page_and_the_udev_rule_are_installed() {
	"$PREFIX/bin/memid-ls" --version
	grep '^\.TH MEMID-LS 1' "$PREFIX/share/man/man1/memid-ls.1"
	grep 'GROUP="memoryids", MODE="0660"' "$PREFIX/lib/udev/rules.d/99-memoryids.rules"
}

test_memid_run_finds_its_library() {
	"$PREFIX/bin/memid-run" ddr cat /proc/self/maps | grep "$PREFIX/lib/memoryids/"
}

test_the_heap_library_exports_what_its_headers_declare_and_no_malloc() {
	same "$(sed -n 's/^[a-z].*[ *]\([a-z_]*\)(.*/\1/p' "$PREFIX"/include/memoryids/h*.h | sort)" \
		"$(exported -D libmemoryids-heap.so)"
}

test_programs_for_memkind_and_containers_build_on_the_heap() {
	cat >"$ROOT/hbw.cpp" <<-'END'
		#include <hbw_allocator.h>
		#include <hbwmalloc.h>
		#include <memoryids/heap.hpp>
		#include <vector>

		struct alignas(256) wide { char byte; };

		int main()
		{
			std::vector<int, hbw::allocator<int>> old(1000, 1);
			std::vector<wide, memid::allocator<wide>> ours(3, memid::heap("ddr"));
			memid::heap_resource resource("ddr");
			std::pmr::vector<int> shared(1000, 1, &resource);

			return memid_heap_usable_size(old.data()) < 4000 || (uintptr_t)ours.data() % 256 ||
			       memid_heap_usable_size(shared.data()) < 4000 || hbw_malloc(0) ||
			       hbw_set_policy(HBW_POLICY_BIND) != EPERM;
		}
	END
	with_flags '--cflags --libs memoryids-hbw' c++ -std=c++17 -Wall -Werror "$ROOT/hbw.cpp" \
		-H -o "$ROOT/hbw" 2>&1 | grep "$PREFIX/include/memoryids/hbwmalloc.h"
	LD_LIBRARY_PATH=$PREFIX/lib "$ROOT/hbw"
}

test_uninstall_leaves_only_what_was_there_before() {
	local places=(O="$BUILD" PREFIX="$ROOT/a prefix")

	install -D /dev/null "$ROOT/a prefix/bin/bystander"
	make -s -C ../.. install "${places[@]}"
	"$ROOT/a prefix/bin/memid-ls" --version
	make -s -C ../.. uninstall "${places[@]}"
	same ./bin/bystander "$(cd "$ROOT/a prefix" && find . ! -type d -o -name '*memoryids*')"
}

test_make_module_without_headers_says_what_to_install() {
	outcome make -s -C ../.. module O="$BUILD" HEADERS= | grep '^2 No headers.*set KDIR'
}

run_tests "$0"
