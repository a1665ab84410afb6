// SPDX-License-Identifier: GPL-2.0
/* Finds the machine's online memory, and follows memory hotplug. */
#include <linux/ioport.h>
#include <linux/memory.h>
#include <linux/memory_hotplug.h>

#include "discover.h"

struct search {
	int nid;
	int err;
};

static bool memid_pfn_on_node(unsigned long pfn, int nid)
{
	struct page *page = pfn_to_online_page(pfn);

	return page && page_to_nid(page) == nid;
}

/* The end of the run from @pfn on that is wholly on @nid, or wholly off it. */
static unsigned long memid_discover_run_end(unsigned long pfn, unsigned long end, int nid)
{
	bool on_node = memid_pfn_on_node(pfn, nid);

	while (pfn < end) {
		unsigned long next = min(ALIGN(pfn + 1, PAGES_PER_SUBSECTION), end);

		if (memid_pfn_on_node(pfn, nid) != on_node ||
		    memid_pfn_on_node(next - 1, nid) != on_node)
			break;
		pfn = next;
		cond_resched();
	}
	while (pfn < end && memid_pfn_on_node(pfn, nid) == on_node)
		pfn++;
	return pfn;
}

/* Assigns ids to the frames [@pfn, @end) of @res, which are online on @nid. */
static int memid_discover_run(const struct resource *res, int nid, unsigned long pfn,
			      unsigned long end)
{
	unsigned long next;
	int err = 0;

	for (; pfn < end && !err; pfn = next) {
		struct memid *id;

		next = end;
		id = memid_owner_of(res, nid, pfn, &next);
		err = PTR_ERR_OR_ZERO(id) ?: memid_assign(pfn, next, id);
	}
	return err;
}

static int memid_discover_resource(struct resource *res, void *arg)
{
	unsigned long pfn, next, end = PFN_DOWN(res->end + 1);
	struct search *search = arg;

	/* Nodes may interleave, and some of a resource may be offline. */
	for (pfn = PFN_UP(res->start); pfn < end && !search->err; pfn = next) {
		next = memid_discover_run_end(pfn, end, search->nid);
		if (memid_pfn_on_node(pfn, search->nid))
			search->err = memid_discover_run(res, search->nid, pfn, next);
	}
	return search->err;
}

/* Gives an id to all that @nid has online in the frames [@start, @end). */
int memid_discover_range(int nid, unsigned long start, unsigned long end)
{
	struct search search = { .nid = nid };

	/* The walk's own result does not tell an empty range from an error. */
	walk_iomem_res_desc(IORES_DESC_NONE, IORESOURCE_SYSTEM_RAM | IORESOURCE_BUSY,
			    PFN_PHYS(start), PFN_PHYS(end) - 1, &search, memid_discover_resource);
	return search.err;
}

static int memid_memory_callback(struct notifier_block *block, unsigned long action, void *arg)
{
	const struct memory_notify *change = arg;
	unsigned long end = change->start_pfn + change->nr_pages;
	/* With memmap_on_memory, the event leaves out the memmap at the start of the block. */
	unsigned long start = ALIGN_DOWN(change->start_pfn, PHYS_PFN(memory_block_size_bytes()));
	int err;

	if (action != MEM_ONLINE && action != MEM_OFFLINE)
		return NOTIFY_DONE;

	mutex_lock(&memid_lock);
	if (action == MEM_ONLINE)
		err = memid_discover_range(pfn_to_nid(change->start_pfn), start, end);
	else
		err = memid_assign(start, end, NULL);
	err = memid_notify_change() ?: err;
	mutex_unlock(&memid_lock);

	if (err)
		pr_err("ids miss a memory hotplug event (%pe); reload the module\n", ERR_PTR(err));
	return NOTIFY_OK;
}

/* Priority 0 runs after the callbacks that publish a new node's performance attributes. */
static struct notifier_block memory_notifier = {
	.notifier_call = memid_memory_callback,
};

int memid_discover_init(void)
{
	int nid, err;

	/* Register first, or a memory block could change unnoticed during the scan. */
	err = register_memory_notifier(&memory_notifier);
	if (err)
		return err;

	mutex_lock(&memid_lock);
	for_each_node_state(nid, N_MEMORY) {
		err = memid_discover_range(nid, node_start_pfn(nid), node_end_pfn(nid));
		if (err)
			break;
	}
	err = err ?: memid_notify_change();
	mutex_unlock(&memid_lock);

	if (err)
		memid_discover_exit();
	return err;
}

void memid_discover_exit(void)
{
	unregister_memory_notifier(&memory_notifier);

	mutex_lock(&memid_lock);
	memid_drop_spans();
	memid_notify_change();
	mutex_unlock(&memid_lock);
}
