// SPDX-License-Identifier: GPL-2.0
/* The table of ids, and the map from page frames to them. */
#include <linux/maple_tree.h>
#include <linux/slab.h>

#include "id.h"
#include "topology.h"

DEFINE_XARRAY_ALLOC(memid_table);

static struct maple_tree spans = MTREE_INIT(spans, MT_FLAGS_USE_RCU);

struct memid *memid_find(u64 number)
{
	return xa_load(&memid_table, number);
}

struct memid *memid_get_or_create(int nid, enum memid_origin origin)
{
	bool first_on_node = true;
	unsigned long number;
	struct memid *id;
	int err;

	memid_for_each(number, id) {
		if (id->nid != nid)
			continue;
		if (id->origin == origin)
			return id;
		first_on_node = false;
	}

	id = kzalloc(sizeof(*id), GFP_KERNEL);
	if (!id)
		return ERR_PTR(-ENOMEM);
	id->nid = nid;
	id->origin = origin;

	/* A node has one set of figures, and they cannot be true of two ids. */
	if (first_on_node)
		memid_node_figures(nid, id->firmware);
	memcpy(id->figures, id->firmware, sizeof(id->figures));

	err = xa_alloc(&memid_table, &id->number, id, xa_limit_31b, GFP_KERNEL);
	if (err) {
		kfree(id);
		return ERR_PTR(err);
	}
	return id;
}

bool memid_shares_node(const struct memid *id)
{
	unsigned long number;
	struct memid *other;

	memid_for_each(number, other)
		if (other != id && other->nid == id->nid && memid_online(other))
			return true;
	return false;
}

/* Finds the span that contains @pfn, or else the next one above it. */
static bool find_span(unsigned long pfn, struct memid_span *span)
{
	MA_STATE(mas, &spans, pfn, pfn);
	struct memid *id;

	rcu_read_lock();
	id = mas_find(&mas, ULONG_MAX);
	rcu_read_unlock();
	if (!id)
		return false;

	*span = (struct memid_span){ mas.index, mas.last + 1, id };
	return true;
}

bool memid_next_span(struct memid_span *span)
{
	return find_span(span->end, span);
}

/* @last starts out zeroed, and saves a search while the frames stay close. */
struct memid *memid_of_pfn(unsigned long pfn, struct memid_span *last)
{
	if (pfn >= last->start && pfn < last->end)
		return last->id;
	return find_span(pfn, last) && pfn >= last->start ? last->id : NULL;
}

static void count_pages(struct memid *id)
{
	struct memid_span span;
	unsigned long sum = 0;

	memid_for_each_span(&span)
		if (span.id == id)
			sum += span.end - span.start;
	WRITE_ONCE(id->nr_pages, sum);
}

/* Gives the frames [@start, @end) to @id, or to nobody if that is NULL. */
int memid_assign(unsigned long start, unsigned long end, struct memid *id)
{
	struct memid_span span = {};
	unsigned long number;
	int err;

	/* Join the neighbours: memory comes online one block at a time. */
	if (id && start && memid_of_pfn(start - 1, &span) == id)
		start = span.start;
	if (id && memid_of_pfn(end, &span) == id)
		end = span.end;

	err = mtree_store_range(&spans, start, end - 1, id, GFP_KERNEL);
	memid_for_each(number, id)
		count_pages(id);
	return err;
}

void memid_destroy_all(void)
{
	unsigned long number;
	struct memid *id;

	mtree_destroy(&spans);
	memid_for_each(number, id)
		kfree(id);
	xa_destroy(&memid_table);
}
