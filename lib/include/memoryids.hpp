/* SPDX-License-Identifier: MIT */
/*
 * libmemoryids for C++17: classes that own its objects, and a std::pmr memory resource.
 *
 * Each member does what the C call of the same name does. Where that fails with
 * ENOMEM it throws memid::bad_alloc, and otherwise std::system_error. An owner can
 * be moved but not copied; get() lends its object to the C calls.
 */
#ifndef MEMORYIDS_HPP
#define MEMORYIDS_HPP

#include <cerrno>
#include <cstdio>
#include <memory>
#include <memory_resource>
#include <memoryids.h>
#include <new>
#include <system_error>
#include <type_traits>

namespace memid {

/* A std::bad_alloc that says why. It holds its text, as there may be no memory for a string. */
class bad_alloc : public std::bad_alloc {
public:
	explicit bad_alloc(const char *why) noexcept
	{
		std::snprintf(text, sizeof(text), "%s", why);
	}

	const char *what() const noexcept override { return text; }

private:
	char text[256];
};

namespace detail {

[[noreturn]] inline void throw_last_error()
{
	int code = errno;

	if (code == ENOMEM)
		throw bad_alloc(memid_last_error());
	throw std::system_error(code, std::generic_category(), memid_last_error());
}

inline std::size_t check(ssize_t result)
{
	if (result < 0)
		throw_last_error();
	return static_cast<std::size_t>(result);
}

template <class T> T *check(T *result)
{
	if (!result)
		throw_last_error();
	return result;
}

template <auto release> struct deleter {
	template <class T> void operator()(T *object) const noexcept { release(object); }
};

/* Memory here is moved by the byte, and dropped without a destructor. */
template <class T>
inline constexpr bool is_plain = std::is_trivially_copyable_v<T> &&
				 std::is_trivially_destructible_v<T>;

template <class T> constexpr std::size_t align_for(std::size_t align)
{
	/* What is no power of two goes through, to be refused. */
	return align < alignof(T) && !(align & (align - 1)) ? alignof(T) : align;
}

} // namespace detail

/* A policy: unbound, parsed from text, or copied from the C value. */
struct policy : memid_policy {
	policy() noexcept : memid_policy() {}
	policy(const memid_policy &value) noexcept : memid_policy(value) {}
	policy(const char *text) : memid_policy() { detail::check(memid_policy_parse(this, text)); }
};

/* Owns a memid_buf. Sizes are in bytes. */
class buf {
public:
	explicit buf(const policy &where = {}, std::size_t align = 0) :
		self(detail::check(memid_buf_new(&where, align)))
	{
	}

	void resize(std::size_t bytes) { detail::check(memid_buf_resize(get(), bytes)); }
	void reserve(std::size_t bytes) { detail::check(memid_buf_reserve(get(), bytes)); }
	void shrink_to_fit() { detail::check(memid_buf_shrink_to_fit(get())); }
	void pin(std::size_t max_capacity) { detail::check(memid_buf_pin(get(), max_capacity)); }

	void append(const void *from, std::size_t bytes)
	{
		detail::check(memid_buf_append(get(), from, bytes));
	}

	void rebind(const policy &where, unsigned int flags = 0)
	{
		detail::check(memid_buf_rebind(get(), &where, flags));
	}

	void *data() noexcept { return memid_buf_data(get()); }
	const void *data() const noexcept { return memid_buf_data(get()); }
	std::size_t size() const noexcept { return memid_buf_size(get()); }
	std::size_t capacity() const noexcept { return memid_buf_capacity(get()); }
	memid_buf *get() const noexcept { return self.get(); }

private:
	std::unique_ptr<memid_buf, detail::deleter<memid_buf_free>> self;
};

/* Owns a block of T, whose elements start out unspecified. */
template <class T> using block = std::unique_ptr<T[], detail::deleter<memid_block_free>>;

template <class T>
block<T> make_block(const policy &where, std::size_t count, std::size_t align = 0)
{
	static_assert(detail::is_plain<T>);
	return block<T>(static_cast<T *>(detail::check(
		memid_block_alloc(&where, count, sizeof(T), detail::align_for<T>(align)))));
}

/* If this throws, @owner is as it was. */
template <class T> void reallocate(block<T> &owner, std::size_t count, std::size_t align = 0)
{
	static_assert(detail::is_plain<T>);
	void *moved = detail::check(
		memid_block_realloc(owner.get(), count, sizeof(T), detail::align_for<T>(align)));

	static_cast<void>(owner.release());
	owner.reset(static_cast<T *>(moved));
}

/* Owns a memid_arena. */
class arena {
public:
	explicit arena(const policy &where = {}, std::size_t size_hint = 0) :
		self(detail::check(memid_arena_new(&where, size_hint)))
	{
	}

	void *alloc(std::size_t bytes, std::size_t align = 0)
	{
		return detail::check(memid_arena_alloc(get(), bytes, align));
	}

	/* An array of T, whose elements start out unspecified. */
	template <class T> T *alloc_array(std::size_t count, std::size_t align = 0)
	{
		static_assert(detail::is_plain<T>);
		if (count > SIZE_MAX / sizeof(T))
			throw std::bad_array_new_length();
		return static_cast<T *>(alloc(count * sizeof(T), detail::align_for<T>(align)));
	}

	memid_mark checkpoint() noexcept { return memid_arena_checkpoint(get()); }
	void reset(const memid_mark &mark) { detail::check(memid_arena_reset(get(), mark)); }
	void trim() noexcept { memid_arena_trim(get()); }
	void set_limit(std::size_t bytes) { detail::check(memid_arena_set_limit(get(), bytes)); }

	void rebind(const policy &where, unsigned int flags = 0)
	{
		detail::check(memid_arena_rebind(get(), &where, flags));
	}

	memid_arena_stats stats() const noexcept
	{
		memid_arena_stats result;

		memid_arena_get_stats(get(), &result);
		return result;
	}

	std::size_t bytes_on(unsigned long id) const
	{
		return detail::check(memid_arena_bytes_on(get(), id));
	}

	memid_arena *get() const noexcept { return self.get(); }

private:
	std::unique_ptr<memid_arena, detail::deleter<memid_arena_free>> self;
};

/* The calling thread's own arena, which the thread owns. */
inline memid_arena *default_arena()
{
	return detail::check(memid_arena_default());
}

/* Resets an arena when it is destroyed. Declare it before the containers that use the arena. */
class arena_scope {
public:
	[[nodiscard]] explicit arena_scope(memid_arena *from) noexcept :
		source(from), mark(memid_arena_checkpoint(from))
	{
	}

	[[nodiscard]] explicit arena_scope(arena &from) noexcept : arena_scope(from.get()) {}
	arena_scope(const arena_scope &) = delete;
	arena_scope &operator=(const arena_scope &) = delete;
	~arena_scope() { memid_arena_reset(source, mark); }

private:
	memid_arena *source;
	memid_mark mark;
};

/* Lets std::pmr containers allocate from an arena. Only a reset of the arena frees their memory. */
class arena_resource final : public std::pmr::memory_resource {
public:
	explicit arena_resource(memid_arena *from) noexcept : source(from) {}
	explicit arena_resource(arena &from) noexcept : source(from.get()) {}

	memid_arena *get() const noexcept { return source; }

private:
	void *do_allocate(std::size_t bytes, std::size_t align) override
	{
		return detail::check(memid_arena_alloc(source, bytes, align));
	}

	void do_deallocate(void *, std::size_t, std::size_t) noexcept override {}

	/* By identity, as the standard's resources do, so that this needs no RTTI. */
	bool do_is_equal(const std::pmr::memory_resource &other) const noexcept override
	{
		return this == &other;
	}

	memid_arena *source;
};

} // namespace memid

#endif /* MEMORYIDS_HPP */
