// SPDX-License-Identifier: GPL-2.0
/* Where a stretch of System RAM comes from, and so which id it belongs to. */
#include <linux/acpi.h>
#include <linux/ioport.h>
#include <linux/module.h>

#include "discover.h"
#include "topology.h"

/* The frames [@pfn, @end), whose end is lowered until they are all of one origin. */
struct stretch {
	unsigned long pfn;
	unsigned long end;
	bool in_cxl_window;
};

/* Ends @stretch at the next edge of the @size bytes at @base. Returns whether it lies in them. */
static bool clip_to(struct stretch *stretch, u64 base, u64 size)
{
	unsigned long start = PFN_UP(base), end = PFN_DOWN(base + size);

	if (stretch->pfn >= end)
		return false;
	stretch->end = min(stretch->end, stretch->pfn < start ? start : end);
	return stretch->pfn >= start;
}

#ifdef CONFIG_ACPI_TABLE_LIB
MEMID_IMPORT_NS(ACPI);

static int clip_to_window(union acpi_subtable_headers *header, void *arg, const unsigned long end)
{
	const struct acpi_cedt_cfmws *window = (const void *)header;
	struct stretch *stretch = arg;

	if (end - (unsigned long)window >= sizeof(*window))
		stretch->in_cxl_window |= clip_to(stretch, window->base_hpa, window->window_size);
	return 0;
}
#endif

/* The CEDT has the windows from boot on. They reach iomem only once cxl_acpi loads. */
static bool in_cxl_window(struct stretch *stretch)
{
#ifdef CONFIG_ACPI_TABLE_LIB
	acpi_table_parse_cedt(ACPI_CEDT_TYPE_CFMWS, clip_to_window, stretch);
#endif
	return stretch->in_cxl_window;
}

static bool described_as(const struct resource *res, unsigned long desc)
{
	return region_intersects(res->start, resource_size(res), IORESOURCE_MEM, desc) !=
	       REGION_DISJOINT;
}

static enum memid_origin origin_of(const struct resource *res, struct stretch *stretch)
{
	if (described_as(res, IORES_DESC_PERSISTENT_MEMORY) ||
	    described_as(res, IORES_DESC_PERSISTENT_MEMORY_LEGACY))
		return MEMID_ORIGIN_PMEM;
	return in_cxl_window(stretch) ? MEMID_ORIGIN_CXL : MEMID_ORIGIN_RAM;
}

static struct memid *find_declared(int nid, struct stretch *stretch)
{
	unsigned long number;
	struct memid *id;

	memid_for_each(number, id)
		if (id->declared_class && id->nid == nid &&
		    clip_to(stretch, id->declared.start, range_len(&id->declared)))
			return id;
	return NULL;
}

/*
 * The id for frame @pfn, which lies in @res and on @nid, or an error. Lowers
 * *@end to where another id may begin.
 */
struct memid *memid_owner_of(const struct resource *res, int nid, unsigned long pfn,
			     unsigned long *end)
{
	struct stretch stretch = { .pfn = pfn, .end = *end };
	struct memid *id = find_declared(nid, &stretch);

	if (!id)
		id = memid_get_or_create(nid, origin_of(res, &stretch), "");
	*end = stretch.end;
	return id;
}

/*
 * kmem nests its System RAM in a resource that it names after the dax device.
 * That resource stays for as long as any of the memory is online.
 */
static int get_dax_device(struct resource *res, void *arg)
{
	struct device **device = arg;

	if ((res->flags & IORESOURCE_SYSRAM_DRIVER_MANAGED) && res->parent->name)
		*device = memid_get_device("dax", res->parent->name);
	return 1;
}

/* The dax device that brought the lowest page of @id, or NULL. The caller puts it. */
struct device *memid_get_dax_device(const struct memid *id)
{
	struct device *device = NULL;
	struct memid_span span;

	memid_for_each_span(&span) {
		if (span.id != id)
			continue;
		walk_iomem_res_desc(IORES_DESC_NONE, IORESOURCE_SYSTEM_RAM | IORESOURCE_BUSY,
				    PFN_PHYS(span.start), PFN_PHYS(span.start + 1) - 1, &device,
				    get_dax_device);
		break;
	}
	return device;
}
