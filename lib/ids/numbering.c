// SPDX-License-Identifier: MIT
/*
 * Loading or unloading the module gives the machine's memory other numbers. So a policy
 * is stamped with the numbering in which it was made, the process remembers what those
 * ids stood for, and a policy with an old stamp is translated when it is used.
 */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../base/error.h"
#include "../base/sysfs.h"
#include "numbering.h"

/* The inode of sysfs's root, and so never that of the module's folder. */
#define NODE_NUMBERING 1

/* What one id of one numbering stands for. These are only ever added, so readers take no lock. */
struct meaning {
	const struct meaning *next;
	uint32_t numbering;
	unsigned int id;
	int node;
	enum source source;
	char class_name[sizeof("device")];
};

static const struct meaning *_Atomic meanings;

uint32_t current_numbering(void)
{
	return module_instance() ?: NODE_NUMBERING;
}

/* The same, which an open device tells far more cheaply than sysfs. */
static uint32_t numbering_for(const struct target *target)
{
	return target_features(target).instance ?: current_numbering();
}

static const struct meaning *meaning_of(uint32_t numbering, unsigned int id)
{
	const struct meaning *meaning = meanings;

	while (meaning && (meaning->numbering != numbering || meaning->id != id))
		meaning = meaning->next;
	return meaning;
}

int remember_numbering(const struct memid_list *ids)
{
	for (size_t i = 0; i < ids->count; i++) {
		const struct memid_info *info = &ids->entries[i];
		const struct meaning *known = meaning_of(ids->numbering, info->id);
		struct meaning *meaning;

		if (known && known->source == ids->sources[i] && !strcmp(known->class_name, info->class_name))
			continue;
		meaning = malloc(sizeof(*meaning));
		if (!meaning)
			return fail(ENOMEM, "out of memory while noting the ids");

		*meaning = (struct meaning){ meanings, ids->numbering, info->id, info->node, ids->sources[i], "" };
		snprintf(meaning->class_name, sizeof(meaning->class_name), "%s", info->class_name);
		while (!atomic_compare_exchange_weak(&meanings, &meaning->next, meaning))
			continue;
	}
	return 0;
}

/* For a policy whose ids the module has just given. */
int stamp_policy(struct memid_policy *policy)
{
	uint32_t numbering = policy->nr_ids ? current_numbering() : 0;
	struct memid_list *ids;
	bool known = true;
	int err;

	NUMBERING_OF(policy) = numbering;
	for (size_t i = 0; i < policy->nr_ids; i++)
		known &= !!meaning_of(numbering, policy->ids[i]);
	if (known)
		return 0;

	ids = list_new_unmeasured();
	err = ids ? remember_numbering(ids) : -1;
	memid_list_free(ids);
	return err;
}

/* Whether any id that the process has seen had that class. It reads no file. */
bool remembers_class(const char *class_name)
{
	const struct meaning *meaning = meanings;

	while (meaning && strcmp(meaning->class_name, class_name) != 0)
		meaning = meaning->next;
	return meaning;
}

static bool is_gpu(const struct meaning *meaning)
{
	return is_gpu_node(meaning->source, meaning->class_name);
}

static struct nodemask remembered_nodes(bool of_gpus)
{
	uint32_t numbering = current_numbering();
	struct nodemask nodes = {};

	for (const struct meaning *meaning = meanings; meaning; meaning = meaning->next)
		if (meaning == meaning_of(numbering, meaning->id) && meaning->source != SOURCE_DEVICE && is_gpu(meaning) == of_gpus)
			nodemask_add(&nodes, meaning->node);
	return nodes;
}

struct nodemask remembered_host_nodes(void)
{
	return remembered_nodes(false);
}

/* It makes no system call unless the process has seen one. */
struct nodemask remembered_gpu_nodes(void)
{
	const struct meaning *meaning = meanings;

	while (meaning && !is_gpu(meaning))
		meaning = meaning->next;
	return meaning ? remembered_nodes(true) : (struct nodemask){};
}

/*
 * Leaves in @nodes those that are known not to be a device's memory. It goes by what the process
 * remembers, because listing the ids calls the program's malloc(), and a bind may be inside that.
 */
int keep_host_nodes(struct nodemask *nodes)
{
	struct nodemask host = remembered_host_nodes();

	if (!nodemask_count(&host)) {
		struct memid_list *ids = list_new_unmeasured();
		int err = ids ? remember_numbering(ids) : -1;

		host = remembered_host_nodes();
		memid_list_free(ids);
		if (err)
			return -1;
	}
	*nodes = nodemask_common(host, nodes);
	return 0;
}

/* A whole node is the same memory whatever its class. Any other id must keep its class. */
static const struct memid_info *successor(const struct memid_list *ids, const struct meaning *old)
{
	if (old->source == SOURCE_WHOLE_NODE && list_sole_id_of(ids, old->node))
		return list_sole_id_of(ids, old->node);

	for (size_t i = 0; i < ids->count; i++)
		if (ids->entries[i].node == old->node && !strcmp(ids->entries[i].class_name, old->class_name) &&
		    (ids->sources[i] == SOURCE_DEVICE) == (old->source == SOURCE_DEVICE))
			return &ids->entries[i];
	return NULL;
}

static int translate(const struct memid_policy *policy, const struct memid_list *ids,
		     struct memid_policy *now, uint8_t origins[PMBIND_MAX_IDS])
{
	*now = (struct memid_policy){ .mode = policy->mode, .flags = policy->flags };
	for (uint8_t i = 0; i < policy->nr_ids; i++) {
		const struct meaning *old = meaning_of(NUMBERING_OF(policy), policy->ids[i]);
		const struct memid_info *info = old ? successor(ids, old) : NULL;

		if (!old)
			return fail(ESTALE, "the module was loaded or unloaded since id %" PRIu32 " %s",
				    policy->ids[i], "was named; parse the policy again");
		if (info) {
			origins[now->nr_ids] = i;
			now->ids[now->nr_ids++] = info->id;
		}
	}

	if (now->nr_ids)
		NUMBERING_OF(now) = ids->numbering;
	else if (may_be_empty(now->mode))
		now->mode = PMBIND_DEFAULT;
	else
		return fail(ENODEV, "the listed memory has had no id since the module was loaded or unloaded");
	return remember_numbering(ids);
}

/*
 * Returns 0 if the ids of @policy hold, or -1. Otherwise it returns 1, with the same memory
 * in @now, and in @origins the entry of @policy from which each of its entries comes.
 * Memory that no longer has an id is left out, as if it were offline.
 */
int renumber_policy(const struct target *target, const struct memid_policy *policy, struct memid_policy *now,
		    uint8_t origins[PMBIND_MAX_IDS])
{
	struct memid_list *ids;
	int err;

	if (!NUMBERING_OF(policy) || !policy->nr_ids || NUMBERING_OF(policy) == numbering_for(target))
		return 0;

	ids = list_new_unmeasured();
	err = ids ? translate(policy, ids, now, origins) : -1;
	memid_list_free(ids);
	return err ?: 1;
}
