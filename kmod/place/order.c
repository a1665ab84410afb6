// SPDX-License-Identifier: GPL-2.0
/*
 * The order rule: which id is tried next. A rank is a position in the order in which a
 * batch tries the ids. That is the order of the list, except that an interleave starts at a
 * different entry for each stripe. The rank past the last id stands for any other memory.
 */
#include "order.h"

/* Ranks the ids in list order from entry @start on, wrapping around at the end. */
static void memid_order_rank_from(struct memid_order *order, unsigned int start)
{
	unsigned int i, rank = 0, nr_ids = order->policy->nr_ids;
	DECLARE_BITMAP(ranked, PMBIND_MAX_IDS) = {};

	for (i = 0; i < nr_ids; i++) {
		unsigned int entry = order->firsts[(start + i) % nr_ids];

		if (__test_and_set_bit(entry, ranked))
			continue;
		order->entries[rank] = entry;
		order->ranks[entry] = rank++;
	}
	order->entries[rank] = nr_ids;
	order->ranks[nr_ids] = rank;
	order->fallback = rank;
}

/* @order is zeroed. The first @nr_full entries of the list are known to have no room. */
void memid_order_init(struct memid_order *order, const struct memid_target *target,
		      const struct memid_policy *policy, unsigned int nr_full)
{
	unsigned int entry;

	order->policy = policy;
	for (entry = 0; entry < policy->nr_ids; entry++) {
		order->firsts[entry] = memid_policy_entry(policy, policy->ids[entry]);

		/* A repeat has no room of its own. */
		__assign_bit(entry, order->full, entry < nr_full || order->firsts[entry] < entry ||
			     !memid_target_can_use(target, policy->ids[entry]));
	}
	memid_order_rank_from(order, 0);

	/* Without a list there is only the ordinary fault, under the task's own policy. */
	if (policy->mode == PMBIND_DEFAULT)
		__set_bit(policy->nr_ids, order->full);
}

/* A batch never spans two stripes. */
void memid_order_for_batch(struct memid_order *order, unsigned long addr, u8 no_devices)
{
	order->no_devices = no_devices;
	if (order->policy->mode == PMBIND_INTERLEAVE)
		memid_order_rank_from(order, addr / PMBIND_STRIPE_BYTES % order->policy->nr_ids);
}

static bool memid_order_is_device(const struct memid_order *order, unsigned int rank)
{
	return rank < order->fallback && memid_is_device(memid_order_id(order, rank));
}

static bool memid_order_is_open(const struct memid_order *order, unsigned int rank)
{
	return !test_bit(order->entries[rank], order->full) &&
	       !(order->no_devices && memid_order_is_device(order, rank));
}

/* The best rank that has room, or @order->fallback + 1 if even the fallback has none. */
unsigned int memid_order_first_open(const struct memid_order *order)
{
	unsigned int rank = 0;

	while (rank <= order->fallback && !memid_order_is_open(order, rank))
		rank++;
	return rank;
}

/* Whether any batch would try @entry first, if it has room. */
bool memid_order_is_first_choice(const struct memid_order *order, unsigned int entry)
{
	if (order->policy->mode == PMBIND_INTERLEAVE)
		return order->firsts[entry] == entry;
	return entry == find_first_zero_bit(order->full, order->policy->nr_ids);
}

/* Marks everything but the first choices as full, including the fallback. */
void memid_order_keep_first(struct memid_order *order)
{
	unsigned int entry;

	for (entry = 0; entry < order->policy->nr_ids; entry++)
		if (!memid_order_is_first_choice(order, entry))
			__set_bit(entry, order->full);
	__set_bit(entry, order->full);
}

/* Whether a page that must get below rank @limit may end up on a device. */
bool memid_order_reaches_device(const struct memid_order *order, unsigned int limit)
{
	unsigned int rank;

	for (rank = 0; rank < limit; rank++)
		if (memid_order_is_device(order, rank) && memid_order_is_open(order, rank))
			return true;
	return false;
}

/* The PMBIND_LEFT_* reason for which no listed id takes a page. */
int memid_order_refusal(const struct memid_order *order)
{
	unsigned int rank;

	for (rank = 0; rank < order->fallback; rank++)
		if (!order->no_devices || !memid_order_is_device(order, rank))
			return order->over_quota ? PMBIND_LEFT_QUOTA : PMBIND_LEFT_NO_ROOM;
	return order->no_devices ?: PMBIND_LEFT_LOCKED;
}
