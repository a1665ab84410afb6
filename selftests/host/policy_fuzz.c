// SPDX-License-Identifier: GPL-2.0
/* What must hold for any policy text at all: for `make fuzz`, and for policy_test. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "policy_machine.h"

static const char *judge_refusal(const struct memid_policy *policy, const struct memid_policy *before)
{
	const char *message = memid_last_error();

	if (errno != EINVAL && errno != ENODEV && errno != E2BIG)
		return "an undocumented errno";
	if (memcmp(policy, before, sizeof(*policy)) != 0)
		return "a failure changed the policy";
	if (!*message)
		return "a failure has no message";
	for (; *message; message++)
		if (*message < ' ' || *message > '~')
			return "a message is not printable";
	return NULL;
}

static const char *judge_policy(const struct memid_policy *policy)
{
	char text[MEMID_POLICY_TEXT_MAX];
	struct memid_policy again;

	if (policy->nr_ids > PMBIND_MAX_IDS || !policy->nr_ids != (policy->mode == PMBIND_DEFAULT))
		return "the list does not suit the mode";
	for (size_t i = 0; i < policy->nr_ids; i++) {
		if (!memid_list_find(&machine, policy->ids[i]))
			return "an id that the machine lacks";
		for (size_t j = 0; j < i && policy->mode != PMBIND_INTERLEAVE; j++)
			if (policy->ids[j] == policy->ids[i])
				return "a repeat outside an interleave";
	}

	/* Numbers mean the same from any CPU. */
	if (memid_policy_format(policy, text, sizeof(text)) || policy_resolve(&again, text, &socket1))
		return "its own text is refused";
	return memcmp(policy, &again, sizeof(again)) != 0 ? "its own text means another" : NULL;
}

const char *broken_property(const char *text, bool *parsed)
{
	struct memid_policy policy, before;

	memset(&before, 0xa5, sizeof(before));
	policy = before;
	*parsed = !policy_resolve(&policy, text, &socket0);
	return *parsed ? judge_policy(&policy) : judge_refusal(&policy, &before);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	const char *broken;
	bool parsed;

	broken = text ? broken_property(text, &parsed) : NULL;
	free(text);
	if (broken) {
		fprintf(stderr, "%s\n", broken);
		abort();
	}
	return 0;
}
