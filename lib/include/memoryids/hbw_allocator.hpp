/* SPDX-License-Identifier: MIT */
/* A standard allocator on the hbw_* calls, as in memkind's hbwallocator(3), for C++03 and later. */
#ifndef MEMORYIDS_HBW_ALLOCATOR_HPP
#define MEMORYIDS_HBW_ALLOCATOR_HPP

#include <cstddef>
#include <new>
#include <utility>

#include "hbwmalloc.h"

#if __cplusplus >= 201103L
#define MEMID_HBW_NOEXCEPT noexcept
#else
#define MEMID_HBW_NOEXCEPT throw()
#endif

namespace hbw {

template <class T> class allocator {
public:
	typedef T value_type;
	typedef T *pointer;
	typedef const T *const_pointer;
	typedef T &reference;
	typedef const T &const_reference;
	typedef std::size_t size_type;
	typedef std::ptrdiff_t difference_type;

	template <class U> struct rebind {
		typedef allocator<U> other;
	};

	allocator() MEMID_HBW_NOEXCEPT {}
	template <class U> allocator(const allocator<U> &) MEMID_HBW_NOEXCEPT {}

	/* T may have an operator& of its own, and C++03 has no std::addressof(). */
	pointer address(reference object) const { return __builtin_addressof(object); }
	const_pointer address(const_reference object) const { return __builtin_addressof(object); }

	size_type max_size() const MEMID_HBW_NOEXCEPT { return size_type(-1) / sizeof(T); }

	/* As in memkind, a count of 0 throws too. */
	pointer allocate(size_type count, const void * = NULL)
	{
		size_type align = __alignof__(T) < sizeof(void *) ? sizeof(void *) : __alignof__(T);
		void *block = NULL;

		if (!count || count > max_size() || hbw_posix_memalign(&block, align, count * sizeof(T)))
			throw std::bad_alloc();
		return static_cast<pointer>(block);
	}

	void deallocate(pointer block, size_type) MEMID_HBW_NOEXCEPT { hbw_free(block); }

	void construct(pointer place, const_reference value)
	{
		::new (static_cast<void *>(place)) T(value);
	}

	void destroy(pointer object) { object->~T(); }

#if __cplusplus >= 201103L
	/* Without this, containers would take the one above, and copy what they should move. */
	template <class U, class... Args> void construct(U *place, Args &&...args)
	{
		::new (const_cast<void *>(static_cast<const volatile void *>(place)))
			U(std::forward<Args>(args)...);
	}

	/* And without this, they would destroy an object of a derived class as a T. */
	template <class U> void destroy(U *object) { object->~U(); }
#endif
};

/* There is no reference to void, so this one is only for rebinding. */
template <> class allocator<void> {
public:
	typedef void value_type;
	typedef void *pointer;
	typedef const void *const_pointer;
	typedef std::size_t size_type;
	typedef std::ptrdiff_t difference_type;

	template <class U> struct rebind {
		typedef allocator<U> other;
	};

	allocator() MEMID_HBW_NOEXCEPT {}
	template <class U> allocator(const allocator<U> &) MEMID_HBW_NOEXCEPT {}
};

template <class T, class U>
bool operator==(const allocator<T> &, const allocator<U> &) MEMID_HBW_NOEXCEPT
{
	return true;
}

template <class T, class U>
bool operator!=(const allocator<T> &, const allocator<U> &) MEMID_HBW_NOEXCEPT
{
	return false;
}

} // namespace hbw

#undef MEMID_HBW_NOEXCEPT

#endif /* MEMORYIDS_HBW_ALLOCATOR_HPP */
