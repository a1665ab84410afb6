// SPDX-License-Identifier: GPL-2.0
/* Where a range of System RAM comes from, and so which id it belongs to. */
#include <linux/acpi.h>
#include <linux/ioport.h>
#include <linux/module.h>

#include "discover.h"
#include "topology.h"

/* The frames [@pfn, @end). @end is lowered until they all have the same origin. */
struct piece {
	unsigned long pfn;
	unsigned long end;
	bool in_cxl_window;
};

/*
 * Clips @piece so that it lies wholly inside or wholly outside the @size bytes at @base.
 * Returns true if it is inside.
 */
static bool memid_origin_clip(struct piece *piece, u64 base, u64 size)
{
	unsigned long start = PFN_UP(base), end = PFN_DOWN(base + size);

	if (piece->pfn >= end)
		return false;
	piece->end = min(piece->end, piece->pfn < start ? start : end);
	return piece->pfn >= start;
}

#ifdef CONFIG_ACPI_TABLE_LIB
MEMID_IMPORT_NS(ACPI);

static int memid_origin_clip_to_window(union acpi_subtable_headers *header, void *arg,
				       const unsigned long end)
{
	const struct acpi_cedt_cfmws *window = (const void *)header;
	struct piece *piece = arg;

	if (end - (unsigned long)window >= sizeof(*window))
		piece->in_cxl_window |= memid_origin_clip(piece, window->base_hpa,
							  window->window_size);
	return 0;
}
#endif

/* The CEDT has the windows from boot on. They reach iomem only once cxl_acpi loads. */
static bool memid_origin_in_cxl_window(struct piece *piece)
{
#ifdef CONFIG_ACPI_TABLE_LIB
	acpi_table_parse_cedt(ACPI_CEDT_TYPE_CFMWS, memid_origin_clip_to_window, piece);
#endif
	return piece->in_cxl_window;
}

static bool memid_origin_has_desc(const struct resource *res, unsigned long desc)
{
	return region_intersects(res->start, resource_size(res), IORESOURCE_MEM, desc) !=
	       REGION_DISJOINT;
}

static enum memid_origin memid_origin_of(const struct resource *res, struct piece *piece)
{
	if (memid_origin_has_desc(res, IORES_DESC_PERSISTENT_MEMORY) ||
	    memid_origin_has_desc(res, IORES_DESC_PERSISTENT_MEMORY_LEGACY))
		return MEMID_ORIGIN_PMEM;
	return memid_origin_in_cxl_window(piece) ? MEMID_ORIGIN_CXL : MEMID_ORIGIN_RAM;
}

static struct memid *memid_origin_find_declared(int nid, struct piece *piece)
{
	unsigned long number;
	struct memid *id;

	memid_for_each(number, id)
		if (id->declared_class && id->nid == nid &&
		    memid_origin_clip(piece, id->declared.start, range_len(&id->declared)))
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
	struct piece piece = { .pfn = pfn, .end = *end };
	struct memid *id = memid_origin_find_declared(nid, &piece);

	if (!id)
		id = memid_get_or_create(nid, memid_origin_of(res, &piece), "");
	*end = piece.end;
	return id;
}

/*
 * kmem nests its System RAM in a resource that it names after the dax device.
 * That resource stays for as long as any of the memory is online.
 */
static int memid_origin_match_dax(struct resource *res, void *arg)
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
				    memid_origin_match_dax);
		break;
	}
	return device;
}
