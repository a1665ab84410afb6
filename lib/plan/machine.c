// SPDX-License-Identifier: MIT
/* Where a plan meets the machine: tiers from a policy, and a region for each tier. */
#include <inttypes.h>
#include <stdlib.h>

#include "../base/error.h"
#include "../base/util.h"
#include "../ids/numbering.h"
#include "../ids/policy.h"
#include "../vm/region.h"
#include "model.h"

struct memid_plan_memory {
	struct region *regions;
	uint32_t nr_regions;
	uint32_t count;
	char *pointers[];
};

/* What the buffers of one tier ask of its region. */
struct demand {
	uint64_t size;
	uint64_t align;
	bool pinned;
};

int memid_plan_set_policy(struct memid_plan *plan, const struct memid_policy *policy)
{
	struct memid_policy current;
	struct memid_plan next = *plan;
	struct memid_list *list = NULL;
	int err = 0;

	if (policy_get_current(&current, policy))
		return -1;
	policy = &current;
	if (policy->mode == PMBIND_INTERLEAVE || policy->mode == PMBIND_HOT)
		return fail(EINVAL, "a plan needs an order: bind or preferred, not %s", policy->mode == PMBIND_HOT ? "hot" : "interleave");
	if ((policy->mode == PMBIND_DEFAULT) != !policy->nr_ids)
		return fail(EINVAL, "a policy lists ids unless it is unbound");

	if (policy->nr_ids) {
		list = memid_list_new();
		if (!list)
			return -1;
	}
	next.has_tiers = false;
	next.nr_tiers = 1;
	for (uint32_t i = 0; !err && i < policy->nr_ids; i++) {
		const struct memid_info *info = memid_list_find(list, policy->ids[i]);

		err = !info ? -1 : memid_plan_set_capacity(&next, info->id,
							   info->free - info->free % page_size());
	}
	memid_list_free(list);
	if (err || (policy->mode != PMBIND_BIND &&
		    memid_plan_set_capacity(&next, MEMID_PLAN_ANY, UNLIMITED)))
		return -1;

	next.has_tiers = policy->nr_ids;
	next.spills = policy->mode == PMBIND_PREFERRED;
	next.policy_flags = policy->flags;
	next.numbering = NUMBERING_OF(policy);
	*plan = next;
	return 0;
}

static int make_region(const struct memid_plan *plan, uint32_t tier, const struct demand *demand,
		       struct region *region)
{
	struct memid_policy policy = { .flags = plan->policy_flags };
	bool spills = plan->spills && !demand->pinned;
	uint32_t end = spills ? plan->nr_tiers : tier + 1;

	for (uint32_t i = tier; i < end && plan->tiers[i].id != MEMID_PLAN_ANY &&
	     policy.nr_ids < PMBIND_MAX_IDS; i++)
		policy.ids[policy.nr_ids++] = plan->tiers[i].id;
	if (policy.nr_ids)
		policy.mode = spills ? PMBIND_PREFERRED : PMBIND_BIND;
	NUMBERING_OF(&policy) = plan->numbering;

	if (demand->size > SIZE_MAX / 2 || demand->align > SIZE_MAX / 2)
		return fail(ENOMEM, "%" PRIu64 " bytes are more than an address space holds",
			    max_u64(demand->size, demand->align));
	/* Even buffers of no size get an address. */
	if (region_init(region, &policy, demand->align) ||
	    region_commit(region, max_u64(demand->size, 1)))
		return -1;
	return 0;
}

static int make_regions(const struct memid_plan *plan, struct region *regions)
{
	struct demand demands[MAX_TIERS] = {};

	for (uint32_t i = 0; i < plan->count; i++) {
		const struct buffer *buffer = &plan->buffers[i];
		struct demand *demand = &demands[tier_of(plan, buffer->place.id)];

		demand->size = max_u64(demand->size, buffer->place.offset + buffer->size);
		demand->align = max_u64(demand->align, buffer->align & -buffer->align);
		demand->pinned |= buffer->pinned;
	}

	/* From the last, so that a tier that spills cannot take the room of a later one. */
	for (uint32_t tier = plan->nr_tiers; tier--;)
		if (demands[tier].align && plan->tiers[tier].id != MEMID_PLAN_ANY &&
		    make_region(plan, tier, &demands[tier], &regions[tier]))
			return -1;

	/* Any memory may be any tier's, so it takes what they have left. */
	for (uint32_t tier = 0; tier < plan->nr_tiers; tier++)
		if (demands[tier].align && plan->tiers[tier].id == MEMID_PLAN_ANY)
			return make_region(plan, tier, &demands[tier], &regions[tier]);
	return 0;
}

struct memid_plan_memory *memid_plan_instantiate(const struct memid_plan *plan)
{
	struct memid_plan_memory *memory;

	if (memid_plan_verify(plan, NULL))
		return NULL;

	memory = calloc(1, sizeof(*memory) + plan->count * sizeof(*memory->pointers));
	if (memory)
		memory->regions = calloc(plan->nr_tiers, sizeof(*memory->regions));
	if (!memory || !memory->regions) {
		free(memory);
		set_error(ENOMEM, "no memory for the plan");
		return NULL;
	}
	memory->nr_regions = plan->nr_tiers;
	memory->count = plan->count;

	if (make_regions(plan, memory->regions)) {
		memid_plan_memory_free(memory);
		return NULL;
	}
	for (uint32_t i = 0; i < plan->count; i++) {
		const struct place *place = &plan->buffers[i].place;

		memory->pointers[i] =
			memory->regions[tier_of(plan, place->id)].base + place->offset;
	}
	return memory;
}

void *memid_plan_pointer(const struct memid_plan_memory *memory, size_t index)
{
	if (index < memory->count)
		return memory->pointers[index];
	set_error(ERANGE, "the plan has %u buffers, so no buffer %zu", memory->count, index);
	return NULL;
}

void memid_plan_memory_free(struct memid_plan_memory *memory)
{
	if (!memory)
		return;
	for (uint32_t i = 0; i < memory->nr_regions; i++)
		region_destroy(&memory->regions[i]);
	free(memory->regions);
	free(memory);
}
