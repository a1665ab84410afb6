// SPDX-License-Identifier: MIT
/* Asks the module which ranges of the caller are kept or hot, and what they are bound to. */
#include <string.h>

#include "../query/binding.h"
#include "array.h"
#include "own.h"

/* Finds the first of them that ends above @addr, and returns whether there is one. */
static bool next_own_binding(const struct own *own, const char *addr, struct binding *binding)
{
	for (; !next_binding(own->device, THE_CALLER, addr, binding); addr = binding->addr + binding->len)
		if (own->is_hot ? binding->policy.mode == PMBIND_HOT : binding->policy.flags & MEMID_POLICY_KEEP)
			return true;
	return false;
}

/* That of @policy, or the number of policies if it is a new one. */
static size_t index_of(const struct own *own, const struct memid_policy *policy)
{
	size_t index = 0;

	while (index < own->nr_policies && memcmp(&own->policies[index], policy, sizeof(*policy)) != 0)
		index++;
	return index;
}

int own_read_bindings(struct own *own)
{
	struct binding binding;

	own->nr_ranges = 0;
	own->nr_policies = 0;
	own->bytes = 0;
	for (char *done = NULL; next_own_binding(own, done, &binding); done = binding.addr + binding.len) {
		/* A binding may have merged with the one that was read last. */
		char *start = binding.addr < done ? done : binding.addr;
		struct own_range range = { start, (size_t)(binding.addr + binding.len - start), index_of(own, &binding.policy) };

		if ((range.policy == own->nr_policies && array_append(own->policies, own->nr_policies, binding.policy)) ||
		    array_append(own->ranges, own->nr_ranges, range))
			return -1;
		own->bytes += range.len;
	}
	return 0;
}

/* The first range that ends above @addr, or the end of the array. */
const struct own_range *own_range_from(const struct own *own, const char *addr)
{
	size_t low = 0, high = own->nr_ranges;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (own->ranges[middle].addr + own->ranges[middle].len > addr)
			high = middle;
		else
			low = middle + 1;
	}
	return own->ranges + low;
}

static bool covers(const struct own_range *range, const char *addr, size_t len)
{
	return range->len && range->addr <= addr && addr + len <= range->addr + range->len;
}

/* Whether a part of one of the ranges is still bound as it was. @known is zeroed at first, and saves asking again. */
bool own_is_unchanged(const struct own *own, const char *addr, size_t len, struct own_range *known)
{
	size_t policy = own_range_from(own, addr)->policy;
	struct binding binding;

	if (!covers(known, addr, len) && !next_binding(own->device, THE_CALLER, addr, &binding))
		*known = (struct own_range){ binding.addr, binding.len, index_of(own, &binding.policy) };
	return covers(known, addr, len) && known->policy == policy;
}
