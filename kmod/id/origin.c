// SPDX-License-Identifier: GPL-2.0
/* Where a range of System RAM comes from, and so which id it belongs to. */
#include <linux/acpi.h>
#include <linux/ioport.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/of_address.h>
#include <linux/pci.h>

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

/* Whether the SRAT puts @piece on @nid. Where it says nothing, the kernel picks some node. */
static bool memid_origin_in_srat(struct piece *piece, int nid)
{
	bool found = false;
#ifdef CONFIG_ACPI_NUMA
	const struct acpi_srat_mem_affinity *entry;
	struct acpi_table_header *srat;
	size_t at;

	if (ACPI_FAILURE(acpi_get_table(ACPI_SIG_SRAT, 0, &srat)))
		return false;

	for (at = sizeof(struct acpi_table_srat); at + sizeof(*entry) <= srat->length;
	     at += entry->header.length) {
		entry = (const void *)srat + at;
		if (!entry->header.length)
			break;
		if (entry->header.type == ACPI_SRAT_TYPE_MEMORY_AFFINITY &&
		    (entry->flags & ACPI_SRAT_MEM_ENABLED) &&
		    pxm_to_node(entry->proximity_domain) == nid)
			found |= memid_origin_clip(piece, entry->base_address, entry->length);
	}
	acpi_put_table(srat);
#endif
	return found;
}

/*
 * Whether the firmware has made RAM in a CXL window a part of the memory of some CPUs, as in
 * Flat Memory Mode. The hardware then mixes it with the DDR, so it is no tier of its own.
 */
static bool memid_origin_is_main_memory(const struct resource *res, int nid, struct piece *piece)
{
	return !(res->flags & IORESOURCE_SYSRAM_DRIVER_MANAGED) &&
	       (memid_node_signs(nid) & MEMID_SIGN_CPUS) && memid_origin_in_srat(piece, nid);
}

static enum memid_origin memid_origin_of(const struct resource *res, int nid, struct piece *piece)
{
	if (memid_origin_has_desc(res, IORES_DESC_PERSISTENT_MEMORY) ||
	    memid_origin_has_desc(res, IORES_DESC_PERSISTENT_MEMORY_LEGACY))
		return MEMID_ORIGIN_PMEM;
	if (memid_origin_in_cxl_window(piece) && !memid_origin_is_main_memory(res, nid, piece))
		return MEMID_ORIGIN_CXL;
	return MEMID_ORIGIN_RAM;
}

static bool memid_origin_in_device_tree(struct piece *piece)
{
	struct device_node *node;
	struct resource res;
	bool found = false;

	for_each_compatible_node(node, NULL, MEMID_COHERENT_DEVICE_MEMORY)
		if (!of_address_to_resource(node, 0, &res))
			found |= memid_origin_clip(piece, res.start, resource_size(&res));
	return found;
}

/*
 * Where the SRAT has no generic initiator for a GPU, NVIDIA's driver takes its domains from these
 * properties. It names the memory "System RAM (NVIDIA)", but no export reads a resource's name.
 */
static bool memid_origin_is_nvidia_gpu(int nid)
{
	bool found = false;
#ifdef CONFIG_ACPI_NUMA
	struct pci_dev *pci = NULL;
	u64 pxm, count;

	for_each_pci_dev(pci) {
		if (device_property_read_u64(&pci->dev, "nvidia,gpu-mem-pxm-start", &pxm) ||
		    device_property_read_u64(&pci->dev, "nvidia,gpu-mem-pxm-count", &count))
			continue;
		for (; count && pxm < MAX_PXM_DOMAINS; count--, pxm++)
			found |= pxm_to_node(pxm) == nid;
	}
#endif
	return found;
}

/* Notes what else @piece of @res says about the class of its id. */
static void memid_origin_add_signs(struct memid *id, const struct resource *res,
				   struct piece *piece)
{
	unsigned int signs = id->signs;

	if (piece->in_cxl_window && id->origin == MEMID_ORIGIN_RAM)
		signs |= MEMID_SIGN_CXL_MAIN_MEMORY;
	if (region_intersects_soft_reserve(res->start, resource_size(res)) != REGION_DISJOINT)
		signs |= MEMID_SIGN_SOFT_RESERVED;
	if (!(signs & MEMID_SIGN_NVIDIA_GPU) && memid_origin_is_nvidia_gpu(id->nid))
		signs |= MEMID_SIGN_NVIDIA_GPU;
	if (memid_origin_in_device_tree(piece))
		signs |= MEMID_SIGN_DEVICE_TREE;
	WRITE_ONCE(id->signs, signs);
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
		id = memid_get_or_create(nid, memid_origin_of(res, nid, &piece), "");
	if (!IS_ERR(id))
		memid_origin_add_signs(id, res, &piece);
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
