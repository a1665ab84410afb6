#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The manual against the product: its examples run, and what it names exists.
#
# Each example in C or C++ becomes a file PAGE.SECTION.c or .cpp, with a + before the
# extension for each earlier one of its section. One with a main() is run as it is.
# Any other is a fragment, and needs a test here that includes it in a program.
. ../tap.sh

SELF=$(realpath "$0")
BUILD=$(realpath "$BUILD")
cd ../.. || exit
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
mkdir "$WORK/examples"

PAGES=(*.md Documentation/*.md Documentation/howto/*.md)
MAN_PAGES=(Documentation/man/*.[1-8])
SYSFS_PAGE=Documentation/ABI/sysfs-devices-memoryids

# The anchor that a heading gets.
ANCHOR='function anchor(text) {
	sub(/^(#+|\.S[HS]) +/, "", text)
	gsub(/[^-_ A-Za-z0-9]/, "", text)
	gsub(/ /, "-", text)
	return tolower(text)
}'

# Writes the examples, and prints the lines that look like C but are in none of them.
extract() {
	awk -v folder="$WORK/examples" "$ANCHOR"'
	function is_c(line) { return line ~ /^[ \t>]*#include|[;{][ \t]*(\/[*\/].*)?$/ }
	function save(extension,    file) {
		for (file = folder "/" page "." section; (file extension) in saved;)
			file = file "+"
		saved[file extension]
		printf "#line %d \"%s\"\n%s", first, FILENAME, text >(file extension)
	}

	FNR == 1 {
		page = FILENAME
		gsub(/.*\/|\.[^.]*$/, "", page)
		man = FILENAME !~ /\.md$/
		inside = 0
	}
	!inside && (man ? /^\.S[HS] / : /^#+ /) { section = anchor($0) }
	man ? /^\.(EX|EE|nf|fi)/ : /^[ \t]*(```|~~~)/ {
		inside = !inside
		if (inside) {
			kind = $1; first = FNR + 1; text = suspects = ""
		} else if (kind == "```c" || (kind == ".EX" && suspects)) {
			save(".c")
		} else if (kind == "```cpp") {
			save(".cpp")
		} else if (section != "synopsis") {
			printf "%s", suspects
		}
		next
	}
	man { gsub(/\\-/, "-"); gsub(/\\&/, ""); gsub(/\\e/, "\\") }
	inside { text = text $0 "\n" }
	inside && is_c($0) { suspects = suspects FILENAME ":" FNR ": " $0 "\n" }
	!inside && /^(    |\t|>)/ && is_c($0) { print FILENAME ":" FNR ": " $0 }
	' "${PAGES[@]}" "${MAN_PAGES[@]}"
}

STRAYS=$(extract) || exit

# Builds $WORK/program from the source $2 in the language $1.
build() {
	local compiler=(cc -std=gnu11)

	[ "$1" = c ] || compiler=(c++ -std=c++17)
	"${compiler[@]}" -Wall -Wextra -Werror -Iuapi -Ilib/include -I"$WORK/examples" "${@:3}" \
		-x "$1" "$2" -o "$WORK/program" -L"$BUILD" -Wl,-rpath,"$BUILD" \
		-lmemoryids-{heap,plan,rings} -lmemoryids
}

# Runs the program in the language $1 that is on standard input.
run() {
	build "$1" - -include assert.h -include err.h -include string.h -include memoryids/heap.h
	same '0 ' "$(outcome "$WORK/program")"
}

is_whole() {
	grep -q '^int main(' "$1"
}

test_no_code_escapes_extraction() {
	same '' "$STRAYS"
	# from-headers would run it into the text of a man page.
	same '' "$(grep -rE '^ \* (Examples?:|.*\);$)' lib/include)"
}

test_each_fragment_has_a_program_here() {
	for file in "$WORK"/examples/*; do
		is_whole "$file" || grep -qF "#include \"${file##*/}\"" "$SELF" ||
			same "a test that includes ${file##*/}" none
	done
}

test_each_file_of_the_examples_folder_has_a_test() {
	for file in Documentation/examples/*; do
		grep -rqwF --include='*_test.*' "$(basename "$file" .c)" selftests ||
			same "a test that uses $file" none
	done
}

test_the_whole_programs_run() {
	local result

	is_whole "$WORK/examples/README.place-an-array-from-c-or-python.c"
	is_whole "$WORK/examples/pmbind.examples.c"
	for file in "$WORK"/examples/*; do
		is_whole "$file" || continue
		build "$(sed 's/.*\.//; s/pp/++/' <<<"$file")" "$file"
		result=$(outcome "$WORK/program")
		# In a container one may be denied move_pages(2), and then says so.
		[[ $result =~ ^0\ |move_pages.*not\ permitted ]] || same "success of ${file##*/}" "$result"
	done
}

test_the_buffer_collects_every_value() {
	run c <<-'END'
		static bool next_value(int *value) { return ++*value <= 100000; }

		int main(void)
		{
			struct memid_policy policy;
			int value = 0;

			assert(!memid_policy_parse(&policy, "hbm,ddr"));
			#include "allocators.buffers.c"
			assert(memid_buf_size(values) == 100000 * sizeof(value));
			assert(((int *)memid_buf_data(values))[99999] == 100000);
		}
	END
}

test_the_block_grows_and_stays_aligned() {
	run c <<-'END'
		int main(void)
		{
			struct memid_policy policy;
			size_t n = 100000;

			assert(!memid_policy_parse(&policy, "hbm,ddr"));
			#include "allocators.blocks.c"
			assert(longer && (uintptr_t)longer % 64 == 0);
			memset(longer, 1, 2 * n * sizeof(*longer));
			assert(!memid_block_free(longer));
		}
	END
}

test_the_arena_is_reset_by_each_pass() {
	run c <<-'END'
		static int passes;

		static bool iterate(double *image, size_t n)
		{
			memset(image, 1, n * sizeof(*image));
			return ++passes == 3;
		}

		int main(void)
		{
			struct memid_arena_stats stats;
			struct memid_policy policy;
			bool converged = false;
			size_t n = 100000;

			assert(!memid_policy_parse(&policy, "hbm,ddr"));
			#include "allocators.arenas.c"
			memid_arena_get_stats(arena, &stats);
			assert(passes == 3 && !stats.used && stats.peak < 2 * n * sizeof(double));
		}
	END
}

test_the_containers_lie_in_the_arena_and_on_the_heap() {
	run c++ <<-'END'
		#include <memoryids/heap.hpp>
		#include <vector>

		static void advance(std::pmr::vector<double> &work) { work.back() = 1; }

		int main()
		{
			const std::size_t n = 100000;
			const int steps = 3;

			#include "allocators.c.cpp"
			assert(!arena.stats().used && arena.stats().peak >= n * sizeof(double));
			#include "heap.c.cpp"
			assert(memid_heap_usable_size(v.data()) >= n * sizeof(double));
		}
	END
}

test_the_heap_serves_a_block_also_in_place_of_memkind() {
	run c <<-'END'
		int main(void)
		{
			size_t n = 100000, size = 100;

			#include "heap.heaps.c"
			#include "libnuma-and-memkind.memkind.c"
			assert(memid_heap_usable_size(ptr) >= size);
		}
	END
}

test_the_task_waits_for_the_writer_of_its_input_and_frees_its_memory() {
	run c <<-'END'
		#include <memoryids/rings.h>

		static void add_edge(int64_t task, void *job) { *(int64_t *)job = task; }

		static float input[1000];

		/* Gives the fragment a task to wait for. */
		static struct memid_rings *with_a_writer(struct memid_rings *rings, int64_t *writer)
		{
			struct memid_access access = { .addr = input, .len = 4, .mode = MEMID_WRITE };

			*writer = memid_task_submit(rings, &access, 1, NULL, NULL);
			return rings;
		}

		#define memid_rings_new(...) with_a_writer(memid_rings_new(__VA_ARGS__), &writer)

		int main(void)
		{
			int64_t writer, awaited = -1, *job = &awaited;
			struct memid_ring_stats stats;
			struct memid_policy policy;
			size_t size = sizeof(input);

			assert(!memid_policy_parse(&policy, "hbm,ddr"));
			#include "rings.scoped-rings.c"
			assert(writer >= 0 && task > writer && awaited == writer);
			assert(!memid_rings_stats(rings, 0, &stats) && stats.peak >= size && !stats.used);
		}
	END
}

test_the_strided_view_is_the_columns_that_it_claims() {
	run c <<-'END'
		#include <memoryids/rings.h>

		enum { rows = 8, columns = 256 };
		static float matrix[rows][columns];

		static void note(int64_t task, void *waits) { *(bool *)waits = task >= 0; }

		int main(void)
		{
			struct memid_rings *rings = memid_rings_new(NULL, 4096);
			struct memid_access view =
				#include "rings.dependencies.c"
			;

			assert(memid_task_submit(rings, &view, 1, NULL, NULL) >= 0);
			for (int i = 0; i < rows * columns; i++) {
				struct memid_access cell = { .addr = &matrix[i / columns][i % columns],
							     .len = sizeof(float), .mode = MEMID_READ };
				bool waits = false;

				assert(memid_task_submit(rings, &cell, 1, note, &waits) >= 0);
				assert(waits == (i % columns >= 64 && i % columns <= 127));
			}
		}
	END
}

test_the_planner_prints_what_its_page_shows() {
	local shown output

	shown=$(sed -n '/^\$ /,/^```/p' Documentation/planner.md)
	output=$(cd "$WORK" && sed -n 's/^\$ //p' <<<"$shown" | PATH=$BUILD:$PATH sh -e 2>&1)
	same "$(sed -n 's/, time .*//p' <<<"$shown")" "${output%, time *}"
}

# Prints a page without its examples.
prose() {
	awk '/^```/ { inside = !inside } !inside' "$1"
}

test_each_link_and_anchor_resolves() {
	local file

	for page in "${PAGES[@]}"; do
		for link in $(prose "$page" | grep -oP '\]\(\K(?!https?:)[^)]+'); do
			file=$(dirname "$page")/${link%%#*}
			[[ $link != '#'* ]] || file=$page
			[ -e "$file" ] || same "$page: $link" 'no such file'
			[[ $link != *'#'* ]] || prose "$file" | awk "$ANCHOR"' /^#+ / { print anchor($0) }' |
				grep -qxF -- "${link#*#}" || same "$page: $link" 'no such heading'
		done
	done
}

test_the_readme_links_to_each_page() {
	for page in Documentation/{,howto/}*.md "${MAN_PAGES[@]}" $SYSFS_PAGE; do
		grep -qF "]($page)" README.md || same "a link to $page" none
	done
}

test_each_name_and_source_file_that_a_page_gives_exists() {
	local names='\b(memid_|MEMID_|PMBIND_|MEMORYIDS_|hbw_|HBW_)\w*[a-zA-Z0-9]\b'

	same '' "$(grep -ohE "$names" "${PAGES[@]}" "${MAN_PAGES[@]}" $SYSFS_PAGE | sort -u |
		grep -vxFf <(grep -rohIE "$names" kmod lib uapi selftests/{vm,host/*.h}))"
	grep -ohP '\x60\K(kmod|lib|tools|selftests)/[\w/.-]+' "${PAGES[@]}" | xargs ls -d >/dev/null
}

test_the_page_of_each_tool_has_exactly_its_options() {
	for folder in tools/memid-*/; do
		same "$(grep -rhoP '\{ "\K[a-z-]+(?=",\s+\w+_argument)' "$folder" | sort)" \
			"$(sed -n '/^\.SH OPTIONS/,/^\.SH/{ /^\.TP/{ n; s/\\-/-/gp } }' \
				"Documentation/man/$(basename "$folder").1" | grep -oP -- '--\K[a-z-]+' | sort)"
	done
}

test_the_sysfs_page_has_exactly_the_entries_of_the_module() {
	local entries='(_ATTR(_[A-Z]+)*\(|module_param\(|create_link\(.*")\K\w+(?=[,)"])'

	same "$(grep -hv '__ATTR\|^#' kmod/{api,place}/*.c | grep -oP "$entries" | sort)" \
		"$(sed -n 's|^What:.*/\(..*[^/]\)$|\1|p' $SYSFS_PAGE | sort)"
}

run_tests "$SELF"
