// SPDX-License-Identifier: GPL-2.0
/* A program for memkind that uses all of hbwallocator(3). hbw_allocator_test.sh builds it. */
#include <memoryids/hbw_allocator.h>

#include <cstdio>
#include <list>
#include <map>
#include <memory>
#include <stdint.h>
#include <vector>

namespace {

int failures;

void expect(bool good, int line, const char *text)
{
	if (!good)
		std::printf("line %d: %s\n", line, text);
	failures += !good;
}

#define EXPECT(condition) expect(condition, __LINE__, #condition)

template <class A, class B> struct same { enum { value = 0 }; };
template <class A> struct same<A, A> { enum { value = 1 }; };

#define EXPECT_TYPE(A, B) expect(same<A, B>::value != 0, __LINE__, #A " is " #B)

int alive;

class counted {
	int number;

public:
	explicit counted(int initial) : number(initial) { alive++; }
	counted(const counted &other) : number(other.number) { alive++; }
	~counted() { alive--; }

	int value() const { return number; }

	/* This must not mislead address(). */
	const counted *operator&() const { return NULL; }
};

typedef hbw::allocator<counted> allocator;

void has_the_member_types()
{
	EXPECT_TYPE(allocator::value_type, counted);
	EXPECT_TYPE(allocator::pointer, counted *);
	EXPECT_TYPE(allocator::const_pointer, const counted *);
	EXPECT_TYPE(allocator::reference, counted &);
	EXPECT_TYPE(allocator::const_reference, const counted &);
	EXPECT_TYPE(allocator::size_type, std::size_t);
	EXPECT_TYPE(allocator::difference_type, std::ptrdiff_t);
	EXPECT_TYPE(allocator::rebind<int>::other, hbw::allocator<int>);
}

void constructs_and_destroys_in_what_it_allocates()
{
	allocator source;
	allocator::pointer block = source.allocate(2, NULL);
	allocator::const_reference second = block[1];

	source.construct(block + 1, counted(7));
	EXPECT(alive == 1 && second.value() == 7);
	EXPECT(source.address(block[1]) == block + 1 && source.address(second) == block + 1);
	source.destroy(block + 1);
	EXPECT(alive == 0);
	source.deallocate(block, 2);
}

bool is_refused(allocator::size_type count)
{
	allocator source;

	try {
		source.deallocate(source.allocate(count), count);
	} catch (const std::bad_alloc &) {
		return true;
	}
	return false;
}

void refuses_nothing_and_too_much()
{
	const allocator source;

	EXPECT(source.max_size() == std::size_t(-1) / sizeof(counted));
	EXPECT(is_refused(0));
	EXPECT(!is_refused(1));
	EXPECT(is_refused(source.max_size() / 4));
	EXPECT(is_refused(source.max_size() + 2));
}

void serves_containers()
{
	typedef hbw::allocator<std::pair<const int, int> > for_pairs;
	std::map<int, int, std::less<int>, for_pairs> squares;
	std::list<counted, allocator> list(3, counted(5));
	hbw::allocator<int> converted(list.get_allocator());

	squares[3] = 9;
	EXPECT(squares[3] == 9 && alive == 3 && list.back().value() == 5);
	EXPECT(converted == for_pairs() && !hbw::operator!=(converted, for_pairs()));
}

/* memkind's does none of this, but a standard allocator should. */
void aligns_moves_and_rebinds_from_void()
{
	struct __attribute__((aligned(4096))) wide {
		char byte;
	};
	hbw::allocator<void> untyped;
	hbw::allocator<void>::rebind<int>::other typed(untyped);

	EXPECT(hbw::allocator<void>(typed) == untyped);
#if __cplusplus >= 201103L
	std::vector<std::unique_ptr<int>, hbw::allocator<std::unique_ptr<int>>> owners;
	std::vector<wide, hbw::allocator<wide>> wides(3);

	owners.push_back(std::unique_ptr<int>(new int(4)));
	owners.resize(100);
	EXPECT(*owners[0] == 4 && *std::allocate_shared<int>(untyped, 6) == 6);
	EXPECT(reinterpret_cast<uintptr_t>(wides.data()) % 4096 == 0);
#endif
}

} // namespace

int main()
{
	has_the_member_types();
	constructs_and_destroys_in_what_it_allocates();
	refuses_nothing_and_too_much();
	serves_containers();
	aligns_moves_and_rebinds_from_void();
	return failures != 0;
}
