// SPDX-License-Identifier: GPL-2.0
/* Finds the machine's online memory, and follows it as blocks come and go. */
#include <linux/device.h>
#include <linux/ioport.h>
#include <linux/memory.h>
#include <linux/memory_hotplug.h>
#include <linux/mutex.h>

#include "id.h"
#include "topology.h"

/*
 * Guards every change to the ids. Offlining waits for it in the notifier before
 * it poisons or frees a memory map, so its holder may look at online pages.
 */
static DEFINE_MUTEX(discover_lock);

struct search {
	int nid;
	int err;
};

static bool pfn_on_node(unsigned long pfn, int nid)
{
	struct page *page = pfn_to_online_page(pfn);

	return page && page_to_nid(page) == nid;
}

/* The end of the run from @pfn on that is wholly on @nid, or wholly off it. */
static unsigned long run_end(unsigned long pfn, unsigned long end, int nid)
{
	bool on_node = pfn_on_node(pfn, nid);

	while (pfn < end) {
		unsigned long next = min(ALIGN(pfn + 1, PAGES_PER_SUBSECTION), end);

		if (pfn_on_node(pfn, nid) != on_node || pfn_on_node(next - 1, nid) != on_node)
			break;
		pfn = next;
		cond_resched();
	}
	while (pfn < end && pfn_on_node(pfn, nid) == on_node)
		pfn++;
	return pfn;
}

static bool described_as(const struct resource *res, unsigned long desc)
{
	return region_intersects(res->start, resource_size(res), IORESOURCE_MEM, desc) !=
	       REGION_DISJOINT;
}

static enum memid_origin origin_of(const struct resource *res)
{
	if (described_as(res, IORES_DESC_PERSISTENT_MEMORY) ||
	    described_as(res, IORES_DESC_PERSISTENT_MEMORY_LEGACY))
		return MEMID_ORIGIN_PMEM;
	return MEMID_ORIGIN_RAM;
}

/*
 * kmem nests its System RAM in a resource that it names after the dax device.
 * That resource stays for as long as any of the memory is online.
 */
static struct device *get_owner(const struct resource *res)
{
	if (!(res->flags & IORESOURCE_SYSRAM_DRIVER_MANAGED) || !res->parent->name)
		return NULL;
	return memid_get_device("dax", res->parent->name);
}

static int add_run(const struct resource *res, int nid, unsigned long start, unsigned long end)
{
	struct memid *id = memid_get_or_create(nid, origin_of(res));
	struct device *owner;
	int err;

	if (IS_ERR(id))
		return PTR_ERR(id);

	err = memid_assign(start, end, id);
	if (err || id->dev)
		return err;

	owner = get_owner(res);
	err = memid_sysfs_add(id, owner);
	put_device(owner);
	return err;
}

static int add_resource(struct resource *res, void *arg)
{
	unsigned long pfn, next, end = PFN_DOWN(res->end + 1);
	struct search *search = arg;

	/* Nodes may interleave, and some of a resource may be offline. */
	for (pfn = PFN_UP(res->start); pfn < end && !search->err; pfn = next) {
		next = run_end(pfn, end, search->nid);
		if (pfn_on_node(pfn, search->nid))
			search->err = add_run(res, search->nid, pfn, next);
	}
	return search->err;
}

/* Gives an id to all that @nid has online in the frames [@start, @end). */
static int add_memory_of(int nid, unsigned long start, unsigned long end)
{
	struct search search = { .nid = nid };

	/* The walk's own result does not tell an empty range from an error. */
	walk_iomem_res_desc(IORES_DESC_NONE, IORESOURCE_SYSTEM_RAM | IORESOURCE_BUSY,
			    PFN_PHYS(start), PFN_PHYS(end) - 1, &search, add_resource);
	return search.err;
}

static int drop_memory(unsigned long start, unsigned long end)
{
	int err = memid_assign(start, end, NULL);
	unsigned long number;
	struct memid *id;

	memid_for_each(number, id)
		if (!memid_online(id))
			memid_sysfs_remove(id);
	return err;
}

static int memory_changed(struct notifier_block *block, unsigned long action, void *arg)
{
	const struct memory_notify *change = arg;
	unsigned long start = change->start_pfn, end = start + change->nr_pages;
	int err;

	if (action != MEM_ONLINE && action != MEM_OFFLINE)
		return NOTIFY_DONE;

	mutex_lock(&discover_lock);
	if (action == MEM_ONLINE)
		err = add_memory_of(pfn_to_nid(start), start, end);
	else
		err = drop_memory(start, end);
	mutex_unlock(&discover_lock);

	if (err)
		pr_err("ids miss a memory hotplug event (%pe); reload the module\n", ERR_PTR(err));
	return NOTIFY_OK;
}

/* Priority 0 comes after the callbacks that publish a new node's figures. */
static struct notifier_block memory_notifier = {
	.notifier_call = memory_changed,
};

int memid_discover_init(void)
{
	int nid, err;

	/* Listen first, or a block could change unseen behind the scan. */
	err = register_memory_notifier(&memory_notifier);
	if (err)
		return err;

	mutex_lock(&discover_lock);
	for_each_node_state(nid, N_MEMORY) {
		err = add_memory_of(nid, node_start_pfn(nid), node_end_pfn(nid));
		if (err)
			break;
	}
	mutex_unlock(&discover_lock);

	if (err)
		memid_discover_exit();
	return err;
}

void memid_discover_exit(void)
{
	unsigned long number;
	struct memid *id;

	unregister_memory_notifier(&memory_notifier);
	memid_for_each(number, id)
		memid_sysfs_remove(id);
	memid_destroy_all();
}
