// SPDX-License-Identifier: GPL-2.0
/* Copies and clears pages, whether they are RAM or on a device. */
#include <linux/highmem.h>

#include "copy.h"

/* Copies between a page of RAM and any page. */
static int memid_copy_to_ram(struct page *ram, struct page *from)
{
	if (is_device_private_page(from)) {
		const struct memid_devmem *devmem = memid_devmem_of(from);

		return devmem->ops->read(devmem->data, PFN_PHYS(memid_devmem_index(from)), ram);
	}
	copy_highpage(ram, from);
	return 0;
}

static int memid_copy_from_ram(struct page *to, struct page *ram)
{
	if (is_device_private_page(to)) {
		const struct memid_devmem *devmem = memid_devmem_of(to);

		return devmem->ops->write(devmem->data, PFN_PHYS(memid_devmem_index(to)), ram);
	}
	copy_highpage(to, ram);
	return 0;
}

/* Each of the pages is RAM or belongs to a pool. A provider is only ever given RAM. */
int memid_copy_page(struct page *to, struct page *from)
{
	struct page *bounce;
	int err;

	if (!is_zone_device_page(to))
		return memid_copy_to_ram(to, from);
	if (!is_zone_device_page(from))
		return memid_copy_from_ram(to, from);

	bounce = alloc_page(GFP_NOIO | __GFP_NOWARN);
	if (!bounce)
		return -ENOMEM;
	err = memid_copy_to_ram(bounce, from) ?: memid_copy_from_ram(to, bounce);
	__free_page(bounce);
	return err;
}

/* @addr is where @page will be mapped. */
int memid_clear_page(struct page *page, unsigned long addr)
{
	if (is_device_private_page(page))
		return memid_copy_from_ram(page, ZERO_PAGE(addr));
	clear_user_highpage(page, addr);
	return 0;
}
