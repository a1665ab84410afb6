// SPDX-License-Identifier: GPL-2.0
/* The table of ids, and the map from page frames to them. */
#include <linux/maple_tree.h>
#include <linux/notifier.h>
#include <linux/slab.h>

#include "id.h"
#include "topology.h"

DEFINE_XARRAY_ALLOC(memid_table);

/*
 * Guards every change to the ids. Memory offlining takes it in our notifier before it poisons
 * or frees a memmap, so the holder may read the struct pages of online memory.
 */
DEFINE_MUTEX(memid_lock);

/*
 * Guards the spans. A reader may also read the struct pages in them, because offlining removes
 * the span first. It nests inside memid_lock.
 */
DECLARE_RWSEM(memid_frames_lock);

static struct maple_tree spans = MTREE_INIT(spans, MT_FLAGS_USE_RCU);
static RAW_NOTIFIER_HEAD(change_chain);

struct memid *memid_find(u64 number)
{
	return xa_load(&memid_table, number);
}

/* The lowest id from @first on that has memory, or NULL. */
struct memid *memid_next_online(u64 first)
{
	unsigned long number;
	struct memid *id;

	xa_for_each_start(&memid_table, number, id, first)
		if (memid_online(id))
			break;
	return id;
}

static void memid_free_id(struct memid *id)
{
	kfree_const(id->name);
	kfree(id);
}

struct memid *memid_get_or_create(int nid, enum memid_origin origin, const char *name)
{
	bool first_on_node = origin != MEMID_ORIGIN_DEVICE;
	unsigned long number;
	struct memid *id;
	int err;

	lockdep_assert_held(&memid_lock);

	memid_for_each(number, id) {
		if (id->nid != nid)
			continue;
		if (id->origin == origin && !strcmp(id->name, name))
			return id;
		first_on_node &= memid_is_device(id);
	}

	id = kzalloc(sizeof(*id), GFP_KERNEL);
	if (!id)
		return ERR_PTR(-ENOMEM);
	id->nid = nid;
	id->origin = origin;
	id->quota = ULONG_MAX;
	id->name = kstrdup_const(name, GFP_KERNEL);

	/* A node has one set of performance attributes, which describe only its first id. */
	if (first_on_node)
		memid_node_perf(nid, id->firmware);
	memcpy(id->perf, id->firmware, sizeof(id->perf));

	err = id->name ? xa_alloc(&memid_table, &id->number, id, xa_limit_31b, GFP_KERNEL) :
			 -ENOMEM;
	if (err) {
		memid_free_id(id);
		return ERR_PTR(err);
	}
	return id;
}

static bool memid_shares_node(const struct memid *id)
{
	unsigned long number;
	struct memid *other;

	memid_for_each(number, other)
		if (other != id && other->nid == id->nid && memid_online(other) &&
		    !memid_is_device(other))
			return true;
	return false;
}

/* Takes no lock, so call it only during module init, before there are any ids. */
void memid_register_change_notifier(struct notifier_block *block)
{
	raw_notifier_chain_register(&change_chain, block);
}

/* Tells the layers above that ids may have appeared, changed size or left. */
int memid_notify_change(void)
{
	lockdep_assert_held(&memid_lock);
	return notifier_to_errno(raw_notifier_call_chain(&change_chain, 0, NULL));
}

/* Finds the span that contains @pfn, or else the next one above it. */
static bool memid_find_span(unsigned long pfn, struct memid_span *span)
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
	return memid_find_span(span->end, span);
}

/* The id of frame @pfn, or NULL. @last caches the last span found, and starts out zeroed. */
struct memid *memid_of_pfn(unsigned long pfn, struct memid_span *last)
{
	if (pfn >= last->start && pfn < last->end)
		return last->id;
	return memid_find_span(pfn, last) && pfn >= last->start ? last->id : NULL;
}

static void memid_update_nr_pages(struct memid *id)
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

	/* Merge with adjacent spans, since memory comes online one memory block at a time. */
	if (id && start && memid_of_pfn(start - 1, &span) == id)
		start = span.start;
	if (id && memid_of_pfn(end, &span) == id)
		end = span.end;

	down_write(&memid_frames_lock);
	err = mtree_store_range(&spans, start, end - 1, id, GFP_KERNEL);
	up_write(&memid_frames_lock);

	memid_for_each(number, id)
		memid_update_nr_pages(id);
	memid_for_each(number, id)
		WRITE_ONCE(id->shares_node, memid_shares_node(id));
	return err;
}

/* Takes all memory from every id, so that a later declare or undeclare finds nothing. */
void memid_drop_spans(void)
{
	unsigned long number;
	struct memid *id;

	down_write(&memid_frames_lock);
	mtree_destroy(&spans);
	up_write(&memid_frames_lock);

	memid_for_each(number, id) {
		WRITE_ONCE(id->nr_pages, 0);
		WRITE_ONCE(id->declared_class, MEMID_CLASS_AUTO);
	}
}

void memid_destroy_all(void)
{
	unsigned long number;
	struct memid *id;

	memid_for_each(number, id)
		memid_free_id(id);
	xa_destroy(&memid_table);
}
