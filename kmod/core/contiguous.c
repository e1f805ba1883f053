// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Buffers that are one range of bus addresses: from CMA, the page allocator or behind an IOMMU.
 * The CPU maps them cached, as it does the others. DRM's GEM DMA helper is not used: kernels for
 * PCs lack it, and its mappings do not outlive an unplug.
 */
#include <drm/drm_prime.h>
#include <linux/dma-mapping.h>
#include <linux/iosys-map.h>
#include <linux/vmalloc.h>

#include "core.h"

/* The allocators align a block to its size. */
static size_t block_bytes(const struct triga_bo *bo)
{
	const struct drm_gem_object *obj = &bo->shmem.base;

	return max_t(size_t, obj->size, to_triga_device(obj->dev)->features.alignment);
}

int triga_contiguous_alloc(struct triga_bo *bo)
{
	gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN | __GFP_RETRY_MAYFAIL;
	struct device *dev = bo->shmem.base.dev->dev;
	struct sg_page_iter page;
	size_t count = 0;

	bo->pages = kvcalloc(block_bytes(bo) >> PAGE_SHIFT, sizeof(*bo->pages), GFP_KERNEL_ACCOUNT);
	if (!bo->pages)
		return -ENOMEM;
	bo->block = dma_alloc_noncontiguous(dev, block_bytes(bo), DMA_BIDIRECTIONAL, gfp, 0);
	if (!bo->block)
		return -ENOMEM;
	for_each_sgtable_page(bo->block, &page, 0)
		bo->pages[count++] = sg_page_iter_page(&page);
	/* The zeros may be only in the CPU's caches, over what the last owner left. */
	dma_sync_sgtable_for_device(dev, bo->block, DMA_BIDIRECTIONAL);
	return 0;
}

void triga_contiguous_free(struct triga_bo *bo)
{
	if (bo->block)
		dma_free_noncontiguous(bo->shmem.base.dev->dev, block_bytes(bo), bo->block,
				       DMA_BIDIRECTIONAL);
	kvfree(bo->pages);
}

static vm_fault_t contiguous_fault(struct vm_fault *vmf)
{
	struct drm_gem_object *obj = vmf->vma->vm_private_data;
	pgoff_t index = vmf->pgoff - drm_vma_node_start(&obj->vma_node);

	if (index >= obj->size >> PAGE_SHIFT)
		return VM_FAULT_SIGBUS;
	return vmf_insert_pfn(vmf->vma, vmf->address, page_to_pfn(to_triga_bo(obj)->pages[index]));
}

const struct vm_operations_struct triga_contiguous_vm_ops = {
	.fault = contiguous_fault,
	.open = drm_gem_vm_open,
	.close = drm_gem_vm_close,
};

int triga_contiguous_mmap(struct drm_gem_object *obj, struct vm_area_struct *vma)
{
	/* Such pages cannot be copied on a write. */
	if ((vma->vm_flags & (VM_SHARED | VM_MAYWRITE)) == VM_MAYWRITE)
		return -EINVAL;
	vm_flags_set(vma, VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_page_prot = vm_get_page_prot(vma->vm_flags);
	return 0;
}

struct sg_table *triga_contiguous_get_sg_table(struct drm_gem_object *obj)
{
	return drm_prime_pages_to_sg(obj->dev, to_triga_bo(obj)->pages, obj->size >> PAGE_SHIFT);
}

int triga_contiguous_vmap(struct drm_gem_object *obj, struct iosys_map *map)
{
	void *address = vmap(to_triga_bo(obj)->pages, obj->size >> PAGE_SHIFT, VM_MAP, PAGE_KERNEL);

	iosys_map_set_vaddr(map, address);
	return address ? 0 : -ENOMEM;
}

void triga_contiguous_vunmap(struct drm_gem_object *obj, struct iosys_map *map)
{
	vunmap(map->vaddr);
}
