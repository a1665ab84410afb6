// SPDX-License-Identifier: MIT
/* The C++ library's bump allocator, over a buffer that is large enough from the start. */
#include <memory_resource>
#include <vector>

#include "work.h"

namespace {

using resource = std::pmr::monotonic_buffer_resource;

void *alloc(void *state, size_t size)
{
	return static_cast<resource *>(state)->allocate(size, ALIGNMENT);
}

void release(void *state, void ** /* addrs */, size_t /* count */)
{
	static_cast<resource *>(state)->release();
}

} // namespace

result small_pmr()
{
	std::vector<char> buffer(SMALL_TOTAL);
	resource pool(buffer.data(), buffer.size(), std::pmr::null_memory_resource());

	return small_work({ alloc, release }, &pool);
}

result large_pmr()
{
	std::vector<char> buffer(LARGE_TOTAL);
	resource pool(buffer.data(), buffer.size(), std::pmr::null_memory_resource());

	return large_work({ alloc, release }, &pool);
}
