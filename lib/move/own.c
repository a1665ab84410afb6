// SPDX-License-Identifier: MIT
/* Asks the module which ranges of the caller are bound with the mode PMBIND_HOT, and to what. */
#include <string.h>
#include <sys/ioctl.h>

#include "array.h"
#include "own.h"

/* Finds the first such binding that ends above @addr. @ids is NULL, or receives its list. */
static bool find_binding(const struct own *own, const char *addr, struct memoryids_binding_args *args, uint64_t *ids)
{
	*args = (struct memoryids_binding_args){ .size = sizeof(*args), .start = (uintptr_t)addr, .ids = (uintptr_t)ids,
						 .max_ids = ids ? PMBIND_MAX_IDS : 0 };
	do {
		args->addr = args->start + args->len;
		if (ioctl(own->device, MEMORYIDS_IOC_GET_BINDING, args))
			return false;
	} while (args->mode != PMBIND_HOT);
	return true;
}

bool own_has_bindings(const struct own *own)
{
	struct memoryids_binding_args args;

	return find_binding(own, NULL, &args, NULL);
}

static struct memid_policy policy_of(const struct memoryids_binding_args *args, const uint64_t *ids)
{
	struct memid_policy policy = { .mode = args->mode, .nr_ids = args->nr_ids };

	for (size_t i = 0; i < args->nr_ids; i++)
		policy.ids[i] = (uint32_t)ids[i];
	return policy;
}

/* That of a binding's policy, or the number of policies if it is a new one. */
static size_t index_of(const struct own *own, const struct memoryids_binding_args *args, const uint64_t *ids)
{
	struct memid_policy policy = policy_of(args, ids);
	size_t index = 0;

	while (index < own->nr_policies && memcmp(&own->policies[index], &policy, sizeof(policy)) != 0)
		index++;
	return index;
}

int own_read_bindings(struct own *own)
{
	struct memoryids_binding_args args;
	uint64_t ids[PMBIND_MAX_IDS] = {};
	struct hot_range range = {};

	own->nr_ranges = 0;
	own->nr_policies = 0;
	while (find_binding(own, (char *)((uintptr_t)range.addr + range.len), &args, ids)) {
		uintptr_t start = args.start, done = (uintptr_t)range.addr + range.len;

		/* A binding may have merged with the one that was read last. */
		start = start < done ? done : start;
		range = (struct hot_range){ (char *)start, args.start + args.len - start, index_of(own, &args, ids) };
		if ((range.policy == own->nr_policies && array_append(own->policies, own->nr_policies, policy_of(&args, ids))) ||
		    array_append(own->ranges, own->nr_ranges, range))
			return -1;
	}
	return 0;
}

/* The first range that ends above @addr, or the end of the array. */
const struct hot_range *own_range_from(const struct own *own, const char *addr)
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

static bool covers(const struct hot_range *range, const char *addr, size_t len)
{
	return range->len && range->addr <= addr && addr + len <= range->addr + range->len;
}

/* Whether a part of one of the ranges is still bound as it was. @known is zeroed at first, and saves asking again. */
bool own_is_unchanged(const struct own *own, const char *addr, size_t len, struct hot_range *known)
{
	size_t policy = own_range_from(own, addr)->policy;
	struct memoryids_binding_args args;
	uint64_t ids[PMBIND_MAX_IDS] = {};

	if (!covers(known, addr, len) && find_binding(own, addr, &args, ids))
		*known = (struct hot_range){ (char *)(uintptr_t)args.start, args.len, index_of(own, &args, ids) };
	return covers(known, addr, len) && known->policy == policy;
}
