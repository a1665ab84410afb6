// SPDX-License-Identifier: MIT
/* Policies as values: checking one, and writing one as text. */
#include <stdio.h>

#include "../base/error.h"
#include "../base/util.h"
#include "numbering.h"
#include "policy.h"

_Static_assert(ARRAY_SIZE(((struct memid_policy *)0)->ids) == PMBIND_MAX_IDS,
	       "a policy holds the longest list");
_Static_assert(sizeof("interleave") + PMBIND_MAX_IDS * sizeof("4294967295") <=
	       MEMID_POLICY_TEXT_MAX, "the longest text fits");

static const char *const mode_names[] = {
	[PMBIND_DEFAULT]	= "unbound",
	[PMBIND_PREFERRED]	= "preferred",
	[PMBIND_BIND]		= "bind",
	[PMBIND_INTERLEAVE]	= "interleave",
	[PMBIND_HOT]		= "hot",
};

/* NULL if @mode is none. */
const char *mode_name(unsigned int mode)
{
	return mode < ARRAY_SIZE(mode_names) ? mode_names[mode] : NULL;
}

int policy_check(const struct memid_policy *policy)
{
	uint32_t unknown = policy->flags & ~(MEMID_POLICY_LAZY | MEMID_POLICY_KEEP | MEMID_POLICY_OOM_KILL);

	/* The first word is the numbering. */
	for (size_t i = 1; i < ARRAY_SIZE(policy->reserved); i++)
		unknown |= policy->reserved[i];

	if (unknown || !mode_name(policy->mode) || policy->nr_ids > PMBIND_MAX_IDS)
		return fail(EINVAL, "not a valid policy; zero it, or use memid_policy_parse()");
	return 0;
}

/* What an allocator goes on with after a rebind with @flags. */
struct memid_policy policy_after_rebind(const struct memid_policy *policy, unsigned int flags)
{
	struct memid_policy after = policy ? *policy : (struct memid_policy){};

	if (flags & PMBIND_F_KEEP)
		after.flags |= MEMID_POLICY_KEEP;
	if (flags & PMBIND_F_OOM_KILL)
		after.flags |= MEMID_POLICY_OOM_KILL;
	return after;
}

/* Checks @policy, which may be NULL, and copies it with the ids that its memory has now. */
int policy_get_current(struct memid_policy *current, const struct memid_policy *policy)
{
	uint8_t origins[PMBIND_MAX_IDS];

	*current = policy ? *policy : (struct memid_policy){};
	return policy && (policy_check(policy) || renumber_policy(&own_target, policy, current, origins) < 0) ? -1 : 0;
}

int memid_policy_format(const struct memid_policy *policy, char *text, size_t size)
{
	struct memid_policy current;
	size_t len;

	if (policy_get_current(&current, policy))
		return -1;
	policy = &current;

	len = (size_t)snprintf(text, size, "%s", mode_name(policy->mode));
	for (size_t i = 0; i < policy->nr_ids && len < size; i++)
		len += (size_t)snprintf(text + len, size - len, "%c%u", i ? ',' : ':',
					policy->ids[i]);

	if (len >= size)
		return fail(ERANGE, "the policy's text does not fit in %zu bytes", size);
	return 0;
}
