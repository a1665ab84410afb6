// SPDX-License-Identifier: GPL-2.0
/* <memoryids.hpp>. The harness is not C++, so this reports through kselftest.h. */
#include <memoryids.hpp>

#include <cstring>
#include <map>
#include <numeric>
#include <string>
#include <sys/mman.h>
#include <vector>

#include <kselftest.h>

namespace {

constexpr std::size_t MIB = 1 << 20;

bool passed;

void expect(bool good, int line, const char *text)
{
	if (!good)
		ksft_print_msg("line %d: %s\n", line, text);
	passed &= good;
}

#define EXPECT(condition) expect(condition, __LINE__, #condition)

/* The errno that a call's exception stands for, or 0 if it throws none. */
template <class Call> int error_of(Call call)
{
	try {
		call();
	} catch (const std::bad_alloc &) {
		return ENOMEM;
	} catch (const std::system_error &error) {
		return error.code().value();
	}
	return 0;
}

bool is_aligned(const void *addr, std::size_t align)
{
	return reinterpret_cast<std::uintptr_t>(addr) % align == 0;
}

bool is_mapped(void *page)
{
	return msync(page, 1, MS_ASYNC) == 0;
}

void owners_move_and_free_once()
{
	void *pages[3];

	static_assert(!std::is_copy_constructible_v<memid::buf>);
	static_assert(!std::is_copy_constructible_v<memid::arena>);
	static_assert(std::is_nothrow_move_assignable_v<memid::arena>);
	{
		memid::buf buf("ddr", 64), other;
		memid::arena arena("ddr");
		auto block = memid::make_block<char>("ddr", MIB);

		buf.resize(MIB);
		pages[0] = buf.data();
		pages[1] = arena.alloc(8);
		pages[2] = block.get();

		other = std::move(buf);
		memid::arena heir(std::move(arena));
		EXPECT(other.data() == pages[0] && heir.stats().used == 8);
		for (void *page : pages)
			EXPECT(is_mapped(page));
	}
	for (void *page : pages)
		EXPECT(!is_mapped(page));
}

void a_buf_has_the_calls_of_c()
{
	memid::buf buf({}, 256);

	buf.append("abc", 4);
	buf.reserve(MIB);
	EXPECT(buf.size() == 4 && buf.capacity() == MIB);
	buf.shrink_to_fit();
	buf.rebind("ddr");
	EXPECT(buf.capacity() == 256 && is_aligned(buf.data(), 256));
	buf.pin(MIB);
	EXPECT(error_of([&] { buf.resize(MIB + 1); }) == ENOMEM);
	EXPECT(std::strcmp(static_cast<const char *>(buf.data()), "abc") == 0);
}

void a_block_survives_reallocation_and_its_failure()
{
	auto block = memid::make_block<double>({}, 100, 64);

	std::iota(&block[0], &block[100], 0.0);
	memid::reallocate(block, MIB);
	EXPECT(is_aligned(block.get(), 64));
	EXPECT(error_of([&] { memid::reallocate(block, SIZE_MAX / 8 + 2); }) == ENOMEM);
	EXPECT(std::accumulate(&block[0], &block[100], 0.0) == 4950);
}

void failures_are_exceptions_that_say_why()
{
	memid::arena arena, other;

	EXPECT(error_of([] { memid::policy("fast"); }) == EINVAL);
	EXPECT(error_of([] { memid::buf({}, 48); }) == EINVAL);
	EXPECT(error_of([&] { arena.reset(other.checkpoint()); }) == EINVAL);
	EXPECT(error_of([&] { arena.alloc_array<double>(1, 3); }) == EINVAL);
	EXPECT(error_of([&] { arena.alloc_array<double>(SIZE_MAX / 8 + 2); }) == ENOMEM);

	std::string why;

	arena.set_limit(100);
	try {
		arena.alloc(101);
	} catch (const std::bad_alloc &error) {
		why = error.what();
	}
	EXPECT(why.find("limit of 100") != std::string::npos);
}

void a_scope_resets_when_an_exception_passes()
{
	struct alignas(512) wide {
		char byte;
	};
	memid::arena arena;

	arena.alloc(8);
	EXPECT(error_of([&] {
		memid::arena_scope scope(arena);

		EXPECT(is_aligned(arena.alloc_array<wide>(4096), 512));
		arena.alloc(SIZE_MAX);
	}) == ENOMEM);
	EXPECT(arena.stats().used == 8 && arena.stats().peak > 2 * MIB);

	arena.rebind("ddr");
	arena.trim();
	EXPECT(arena.stats().capacity < MIB && arena.bytes_on(4000) == 0);
}

void containers_live_in_the_arena()
{
	memid::arena arena;
	memid::arena_resource resource(arena), other(memid::default_arena());
	std::uint64_t spills = 0;

	for (int pass = 1; pass <= 4; pass++) {
		memid::arena_scope scope(arena);
		std::pmr::vector<long> numbers(&resource);
		std::pmr::map<long, std::pmr::string> names(&resource);

		for (long i = 0; i < 100000; i++)
			numbers.push_back(i);
		for (long i = 0; i < 100; i++)
			names[i].assign(100, 'x');
		EXPECT(std::accumulate(numbers.begin(), numbers.end(), 0L) == 4999950000);
		EXPECT(arena.stats().used > 100000 * sizeof(long));
		EXPECT(pass < 3 || arena.stats().spills == spills);
		spills = arena.stats().spills;
	}
	EXPECT(arena.stats().used == 0);
	EXPECT(resource == resource && resource != other);
	arena.alloc(1);
	EXPECT(is_aligned(resource.allocate(1, MIB), MIB));

	arena.set_limit(2 * MIB);
	EXPECT(error_of([&] { std::pmr::vector<char> large(2 * MIB, &resource); }) == ENOMEM);
}

#define NAMED(test) { #test, test }

const struct {
	const char *name;
	void (*run)();
} tests[] = {
	NAMED(owners_move_and_free_once),
	NAMED(a_buf_has_the_calls_of_c),
	NAMED(a_block_survives_reallocation_and_its_failure),
	NAMED(failures_are_exceptions_that_say_why),
	NAMED(a_scope_resets_when_an_exception_passes),
	NAMED(containers_live_in_the_arena),
};

} // namespace

int main()
{
	ksft_print_header();
	ksft_set_plan(std::size(tests));
	for (const auto &test : tests) {
		passed = true;
		test.run();
		ksft_test_result(passed, "%s\n", test.name);
	}
	ksft_finished();
}
