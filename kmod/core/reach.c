// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Whether a device can work on a buffer where it lies. */
#include <linux/dma-direct.h>
#include <linux/dma-mapping.h>

#include "core.h"

/* Of whole pages, by which caches are maintained. */
static bool is_one_range(const struct triga_buffer *buffer, u32 alignment)
{
	dma_addr_t start = sg_dma_address(buffer->sgt->sgl);
	struct scatterlist *segment;
	unsigned int i;
	u64 size = 0;

	for_each_sgtable_dma_sg(buffer->sgt, segment, i) {
		if (sg_dma_address(segment) != start + size || offset_in_page(start + size))
			break;
		size += sg_dma_len(segment);
	}
	return size >= buffer->size && IS_ALIGNED(start, alignment ?: 1);
}

/* Such memory is mapped all the same, as a hidden copy in the kernel's small bounce buffer. */
static bool is_beyond_mask(struct device *dev, struct sg_table *sgt)
{
	u64 limit = min_not_zero(dma_get_mask(dev), dev->bus_dma_limit);
	struct scatterlist *segment;
	unsigned int i;

	/* That option hides an import's pages. The copy is then made, and BO_SYNC serves it. */
	if (IS_ENABLED(CONFIG_DMABUF_DEBUG) || !dma_addressing_limited(dev))
		return false;
	for_each_sgtable_sg(sgt, segment, i)
		if (sg_page(segment) &&
		    phys_to_dma(dev, sg_phys(segment)) + segment->length - 1 > limit)
			return !device_iommu_mapped(dev);
	return false;
}

static bool needs_sync(struct device *dev, struct sg_table *sgt)
{
	struct scatterlist *segment;
	unsigned int i;

	/* Behind an IOMMU the DMA API cannot tell, and says yes. */
	if (device_iommu_mapped(dev))
		return false;
	for_each_sgtable_dma_sg(sgt, segment, i)
		if (dma_need_sync(dev, sg_dma_address(segment)))
			return true;
	return false;
}

int triga_bo_check_reach(const struct triga_bo *bo)
{
	const struct triga_device *tdev = to_triga_device(bo->shmem.base.dev);
	const struct triga_features *features = &tdev->features;
	struct device *dev = tdev->drm.dev;

	if (features->flags & DRM_TRIGA_DEVICE_CONTIGUOUS &&
	    !is_one_range(&bo->buffer, features->alignment))
		return -EADDRNOTAVAIL;
	if (bo->import && is_beyond_mask(dev, bo->buffer.sgt))
		return -EADDRNOTAVAIL;
	/* Its clients call no BO_SYNC, so it would work on a stale copy. */
	if (features->flags & DRM_TRIGA_DEVICE_COHERENT && needs_sync(dev, bo->buffer.sgt))
		return -EADDRNOTAVAIL;
	return 0;
}
