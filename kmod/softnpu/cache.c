// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A cache that the device does not see, which QEMU lacks. Each block has a twin for the device,
 * and only a sync copies between them. Imports cannot be mapped.
 */
#include <linux/dma-map-ops.h>
#include <linux/module.h>
#include <linux/xarray.h>

#include "softnpu.h"

/* The CPU's page for each page of the device. */
static DEFINE_XARRAY(twins);

static void cache_free(struct device *dev, size_t size, struct page *page, dma_addr_t address,
		       enum dma_data_direction direction)
{
	for (size_t i = 0; i < PFN_UP(size); i++)
		xa_erase(&twins, PHYS_PFN(address) + i);
	__free_pages(pfn_to_page(PHYS_PFN(address)), get_order(size));
	if (page)
		__free_pages(page, get_order(size));
	module_put(THIS_MODULE);
}

static struct page *cache_alloc(struct device *dev, size_t size, dma_addr_t *address,
				enum dma_data_direction direction, gfp_t gfp)
{
	struct page *twin = alloc_pages(gfp | __GFP_DMA32, get_order(size)), *page;
	int err;

	if (!twin)
		return NULL;
	__module_get(THIS_MODULE); /* a block may outlive the device, and is freed here */
	memset(page_address(twin), 0xa5, size);
	*address = PFN_PHYS(page_to_pfn(twin));
	page = alloc_pages(gfp | __GFP_ZERO, get_order(size));
	err = page ? 0 : -ENOMEM;
	for (size_t i = 0; i < PFN_UP(size) && !err; i++)
		err = xa_insert(&twins, PHYS_PFN(*address) + i, page + i, GFP_KERNEL);
	if (err)
		cache_free(dev, size, page, *address, direction);
	return err ? NULL : page;
}

static void *cpu_side(dma_addr_t address)
{
	return page_address((struct page *)xa_load(&twins, PHYS_PFN(address))) +
	       offset_in_page(address);
}

static void cache_to_cpu(struct device *dev, dma_addr_t address, size_t size,
			 enum dma_data_direction direction)
{
	memcpy(cpu_side(address), phys_to_virt(address), size);
}

static void cache_to_device(struct device *dev, dma_addr_t address, size_t size,
			    enum dma_data_direction direction)
{
	memcpy(phys_to_virt(address), cpu_side(address), size);
}

/* A block's list has one entry. */
static void cache_list_to_cpu(struct device *dev, struct scatterlist *list, int count,
			      enum dma_data_direction direction)
{
	cache_to_cpu(dev, sg_dma_address(list), list->length, direction);
}

static void cache_list_to_device(struct device *dev, struct scatterlist *list, int count,
				 enum dma_data_direction direction)
{
	cache_to_device(dev, sg_dma_address(list), list->length, direction);
}

static int cache_map_list(struct device *dev, struct scatterlist *list, int count,
			  enum dma_data_direction direction, unsigned long attributes)
{
	return -EIO;
}

static const struct dma_map_ops cache_ops = {
	.alloc_pages_op = cache_alloc,
	.free_pages = cache_free,
	.map_sg = cache_map_list,
	.sync_single_for_cpu = cache_to_cpu,
	.sync_single_for_device = cache_to_device,
	.sync_sg_for_cpu = cache_list_to_cpu,
	.sync_sg_for_device = cache_list_to_device,
};

bool softnpu_add_cache(struct device *dev)
{
	set_dma_ops(dev, &cache_ops);
	return get_dma_ops(dev) == &cache_ops;
}
