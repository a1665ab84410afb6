// SPDX-License-Identifier: GPL-2.0
/*
 * A memoryids provider for QEMU's ivshmem, whose BAR 2 is memory of the host.
 *
 * It overwrites that memory, which may be someone's shared data. So it has no
 * MODULE_DEVICE_TABLE(), and nothing loads it but an administrator.
 */
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "memoryids-provider.h"

#define PCI_DEVICE_ID_IVSHMEM	0x1110
#define MEMORY_BAR		2

static unsigned int pools = 1;
module_param(pools, uint, 0444);
MODULE_PARM_DESC(pools, "Number of equal coherent pools (default 1)");

static unsigned int noncoherent;
module_param(noncoherent, uint, 0444);
MODULE_PARM_DESC(noncoherent, "MiB at the end of the memory to serve as a non-coherent pool");

static unsigned int bandwidth;
module_param(bandwidth, uint, 0444);
MODULE_PARM_DESC(bandwidth, "MB/s to report; the device does not tell");

static unsigned int latency;
module_param(latency, uint, 0444);
MODULE_PARM_DESC(latency, "Nanoseconds to report; the device does not tell");

static bool broken;
module_param(broken, bool, 0644);
MODULE_PARM_DESC(broken, "Fail every copy to and from the non-coherent pool");

static bool poisoned;
module_param(poisoned, bool, 0644);
MODULE_PARM_DESC(poisoned, "Report poison for the next copy from the non-coherent pool");

/* The device has no DMA engine, so the CPU does the copying. */
static int memid_ivshmem_read(void *data, u64 offset, struct page *to)
{
	if (READ_ONCE(broken))
		return -EIO;
	if (READ_ONCE(poisoned)) {
		WRITE_ONCE(poisoned, false);
		return -EHWPOISON;
	}
	return copy_mc_to_kernel(page_address(to), data + offset, PAGE_SIZE) ? -EHWPOISON : 0;
}

static int memid_ivshmem_write(void *data, u64 offset, struct page *from)
{
	if (READ_ONCE(broken))
		return -EIO;
	return copy_mc_to_kernel(data + offset, page_address(from), PAGE_SIZE) ? -EHWPOISON : 0;
}

static const struct memid_pool_ops noncoherent_ops = {
	.read = memid_ivshmem_read,
	.write = memid_ivshmem_write,
};

static int memid_ivshmem_add_pool(struct device *dev, struct memid_pool_config config)
{
	int err;

	config.read_bandwidth = bandwidth;
	config.write_bandwidth = bandwidth;
	config.read_latency = latency;
	config.write_latency = latency;

	err = devm_memid_pool_register(dev, &config);
	if (err == -EOPNOTSUPP)
		return dev_err_probe(dev, err, "noncoherent= needs CONFIG_DEVICE_PRIVATE\n");
	return err ? dev_err_probe(dev, err, "cannot register pool %s\n", config.name) : 0;
}

static int memid_ivshmem_add_coherent_pools(struct device *dev, phys_addr_t start, u64 size)
{
	u64 each = ALIGN_DOWN(size / pools, memid_pool_align());
	char name[sizeof("coherent4294967295")];
	unsigned int i;
	int err = 0;

	for (i = 0; i < pools && !err; i++) {
		snprintf(name, sizeof(name), "coherent%u", i);
		err = memid_ivshmem_add_pool(dev, (struct memid_pool_config){
			.name = name,
			.start = start + i * each,
			.size = each,
		});
	}
	return err;
}

static int memid_ivshmem_add_noncoherent_pool(struct device *dev, phys_addr_t start, u64 size)
{
	void *window = devm_memremap(dev, start, size, MEMREMAP_WB);

	if (IS_ERR(window))
		return PTR_ERR(window);

	return memid_ivshmem_add_pool(dev, (struct memid_pool_config){
		.name = "noncoherent",
		.size = size,
		.ops = &noncoherent_ops,
		.data = window,
	});
}

/* Everything is managed, and undone in reverse: the pools empty before the device stops. */
static int memid_ivshmem_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	u64 size, tail = (u64)noncoherent * SZ_1M;
	struct device *dev = &pdev->dev;
	phys_addr_t start;
	int err;

	err = pcim_enable_device(pdev);
	if (err)
		return err;

	start = pci_resource_start(pdev, MEMORY_BAR);
	size = pci_resource_len(pdev, MEMORY_BAR);
	if (tail > size || (!pools && tail < size))
		return dev_err_probe(dev, -EINVAL, "the pools must add up to %llu MiB\n",
				     size / SZ_1M);
	if (!devm_request_mem_region(dev, start, size, KBUILD_MODNAME))
		return -EBUSY;

	if (tail < size)
		err = memid_ivshmem_add_coherent_pools(dev, start, size - tail);
	if (tail && !err)
		err = memid_ivshmem_add_noncoherent_pool(dev, start + size - tail, tail);
	return err;
}

static const struct pci_device_id memid_ivshmem_ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_REDHAT_QUMRANET, PCI_DEVICE_ID_IVSHMEM) },
	{}
};

static struct pci_driver memid_ivshmem_driver = {
	.name = KBUILD_MODNAME,
	.id_table = memid_ivshmem_ids,
	.probe = memid_ivshmem_probe,
};
module_pci_driver(memid_ivshmem_driver);

MODULE_DESCRIPTION("Offers the memory of QEMU's ivshmem device through memoryids");
MODULE_LICENSE("GPL");
