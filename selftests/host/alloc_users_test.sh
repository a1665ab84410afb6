#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The arena from programs that are built apart from the ordinary shared library.
. ../tap.sh

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
INCLUDES=(-I../../uapi -I../../lib/include)

test_asan_catches_a_use_after_reset_without_a_special_library() {
	cc -fsanitize=address -static-libasan "${INCLUDES[@]}" -x c - -o "$WORK/late" \
		-L"$BUILD" -Wl,-rpath,"$BUILD" -lmemoryids <<-'END'
		#include <memoryids.h>

		int main(int argc, char **argv)
		{
			struct memid_arena *arena = memid_arena_default();
			struct memid_mark mark = memid_arena_checkpoint(arena);
			char *bytes = memid_arena_alloc(arena, 8, 0);

			if (argc > 1)
				memid_arena_reset(arena, mark);
			return *bytes = 0;
		}
	END
	same '0 ' "$(outcome "$WORK/late")"
	[[ $(outcome "$WORK/late" reset) =~ ^1\ .*use-after-poison ]]
}

test_a_thread_with_a_default_arena_outlives_dlclose() {
	cc -pthread -x c - -o "$WORK/unload" <<-'END'
		#include <dlfcn.h>
		#include <pthread.h>

		static void *load_and_unload(void *path)
		{
			void *library = dlopen(path, RTLD_NOW);
			void *(*arena)(void) = dlsym(library, "memid_arena_default");

			return arena() && !dlclose(library) ? NULL : path;
		}

		int main(int argc, char **argv)
		{
			pthread_t thread;
			void *failed;

			return pthread_create(&thread, NULL, load_and_unload, argv[1]) ||
			       pthread_join(thread, &failed) || failed;
		}
	END
	same '0 ' "$(outcome "$WORK/unload" "$BUILD/libmemoryids.so")"
}

test_the_cxx_header_stands_alone_under_strict_flags() {
	c++ -std=c++17 -pedantic -Wall -Wextra -Wshadow -Wconversion -Werror -fno-rtti \
		-fsyntax-only "${INCLUDES[@]}" -x c++ - <<<'#include <memoryids.hpp>'
}

run_tests "$0"
