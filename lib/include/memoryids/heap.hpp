/* SPDX-License-Identifier: MIT */
/* Heaps for C++17 containers. Failures are thrown as in memoryids.hpp. */
#ifndef MEMORYIDS_HEAP_HPP
#define MEMORYIDS_HEAP_HPP

#include <memoryids.hpp>
#include <memoryids/heap.h>

namespace memid {

namespace detail {

template <class T> T *check_heap(T *result)
{
	int code = result ? 0 : errno;

	if (result)
		return result;
	if (code == ENOMEM)
		throw bad_alloc(memid_heap_last_error());
	throw std::system_error(code, std::generic_category(), memid_heap_last_error());
}

} // namespace detail

/* Names a heap. Heaps last as long as the process, so this owns nothing and can be copied. */
class heap {
public:
	heap(const char *text, unsigned int flags = 0) :
		self(detail::check_heap(memid_heap_get(text, flags)))
	{
	}

	heap(const memid_policy &where) : self(detail::check_heap(memid_heap_of(&where))) {}

	void *alloc(std::size_t bytes, std::size_t align = 0) const
	{
		/* The smallest blocks of malloc() are aligned only to their size. */
		bool plain = align <= MEMID_DEFAULT_ALIGN && align <= bytes && !(align & (align - 1));

		return detail::check_heap(plain ? memid_heap_malloc(self, bytes) :
						  memid_heap_aligned_alloc(self, align, bytes));
	}

	memid_heap *get() const noexcept { return self; }

private:
	memid_heap *self;
};

/*
 * A standard allocator. A container keeps its heap when it is assigned to, so its
 * elements stay in the memory that it was made for. A swap exchanges the heaps too.
 */
template <class T> class allocator {
public:
	using value_type = T;
	using propagate_on_container_swap = std::true_type;

	allocator(memid::heap from) noexcept : source(from) {}
	template <class U> allocator(const allocator<U> &other) noexcept : source(other.heap()) {}

	[[nodiscard]] T *allocate(std::size_t count)
	{
		if (count > SIZE_MAX / sizeof(T))
			throw std::bad_array_new_length();
		return static_cast<T *>(source.alloc(count * sizeof(T), alignof(T)));
	}

	void deallocate(T *ptr, std::size_t) noexcept { memid_heap_free(ptr); }
	memid::heap heap() const noexcept { return source; }

private:
	memid::heap source;
};

template <class T, class U> bool operator==(const allocator<T> &a, const allocator<U> &b) noexcept
{
	return a.heap().get() == b.heap().get();
}

template <class T, class U> bool operator!=(const allocator<T> &a, const allocator<U> &b) noexcept
{
	return !(a == b);
}

/* Lets std::pmr containers allocate from a heap. */
class heap_resource final : public std::pmr::memory_resource {
public:
	explicit heap_resource(heap from) noexcept : source(from) {}

private:
	void *do_allocate(std::size_t bytes, std::size_t align) override
	{
		return source.alloc(bytes, align);
	}

	void do_deallocate(void *ptr, std::size_t, std::size_t) noexcept override
	{
		memid_heap_free(ptr);
	}

	bool do_is_equal(const std::pmr::memory_resource &other) const noexcept override
	{
		return this == &other;
	}

	heap source;
};

} // namespace memid

#endif /* MEMORYIDS_HEAP_HPP */
