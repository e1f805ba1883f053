// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Buffers: GEM objects that stay pinned and mapped for the device, so that a job never waits. */
#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/pagemap.h>
#include <linux/vmalloc.h>

#include "trace.h"

/* The tables behind a buffer take some pages too, which must not outweigh what is counted. */
static s64 price(const struct triga_bo *bo)
{
	return max_t(s64, (s64)bo->shmem.base.size + bo->overhead, SZ_64K);
}

static int charge(struct triga_bo *bo, struct triga_client *client)
{
	s64 size = bo->shmem.base.size;
	struct drm_triga_limits limits;

	triga_device_limits(to_triga_device(bo->shmem.base.dev), &limits);
	if (atomic64_read(&client->bytes) + price(bo) > limits.client_bytes)
		flush_workqueue(triga_wq); /* jobs that have ended let go of their buffers there */
	if (atomic64_add_return(price(bo), &client->bytes) > limits.client_bytes) {
		atomic64_sub(price(bo), &client->bytes);
		return -EDQUOT;
	}
	kref_get(&client->ref);
	bo->payer = client;
	if (bo->import)
		trace_triga_bo_import(bo, 0, size, 0);
	else
		trace_triga_bo_create(bo, 0, size, 0);
	return 0;
}

static struct sg_table *map_pages(struct triga_bo *bo)
{
	struct sg_table *sgt;
	int err;

	if (bo->block)
		return bo->block;
	if (bo->import) {
		sgt = dma_buf_map_attachment_unlocked(bo->attachment, DMA_BIDIRECTIONAL);
		/* So says the DMA API of memory that it can neither reach nor bounce. */
		return sgt == ERR_PTR(-EIO) ? ERR_PTR(-EADDRNOTAVAIL) : sgt;
	}
	sgt = drm_gem_shmem_get_sg_table(&bo->shmem);
	err = IS_ERR(sgt) ? 0 : dma_map_sgtable(bo->shmem.base.dev->dev, sgt, DMA_BIDIRECTIONAL, 0);
	if (!err)
		return sgt;
	sg_free_table(sgt);
	kfree(sgt);
	return ERR_PTR(-ENOMEM); /* a full bounce buffer says EIO */
}

/* Exporters may keep a mapping until its attachment goes, and that must be before the device. */
static void unmap_pages(struct triga_bo *bo)
{
	struct sg_table *sgt = bo->buffer.sgt;

	if (bo->import) {
		if (!IS_ERR(sgt))
			dma_buf_unmap_attachment_unlocked(bo->attachment, sgt, DMA_BIDIRECTIONAL);
		dma_buf_detach(bo->import, bo->attachment);
	} else if (!bo->block && !IS_ERR(sgt)) {
		dma_unmap_sgtable(bo->shmem.base.dev->dev, sgt, DMA_BIDIRECTIONAL, 0);
		sg_free_table(sgt);
		kfree(sgt);
	}
}

/* Within drm_dev_enter(). */
int triga_bo_map(struct triga_bo *bo)
{
	struct triga_device *tdev = to_triga_device(bo->shmem.base.dev);
	int err;

	bo->buffer = (struct triga_buffer){ map_pages(bo), bo->shmem.base.size };
	err = PTR_ERR_OR_ZERO(bo->buffer.sgt) ?: triga_bo_check_reach(bo);
	if (!err && tdev->features.flags & DRM_TRIGA_DEVICE_CONTIGUOUS)
		bo->buffer.address = sg_dma_address(bo->buffer.sgt->sgl);
	if (!err && tdev->driver->map)
		err = tdev->driver->map(tdev->priv, &bo->buffer);
	if (err) {
		unmap_pages(bo);
		return err;
	}
	guard(mutex)(&tdev->bo_lock);
	list_add(&bo->link, &tdev->bos);
	return 0;
}

static void unmap(struct triga_device *tdev, struct triga_bo *bo)
{
	lockdep_assert_held(&tdev->bo_lock);
	if (tdev->driver->unmap)
		tdev->driver->unmap(tdev->priv, &bo->buffer);
	unmap_pages(bo);
	list_del_init(&bo->link);
}

/* The buffers live on as plain memory. */
void triga_bo_unmap_all(struct triga_device *tdev)
{
	struct triga_bo *bo, *next;

	guard(mutex)(&tdev->bo_lock);
	list_for_each_entry_safe(bo, next, &tdev->bos, link)
		unmap(tdev, bo);
}

static void triga_bo_free(struct drm_gem_object *obj)
{
	struct triga_device *tdev = to_triga_device(obj->dev);
	struct triga_bo *bo = to_triga_bo(obj);
	struct dma_buf *import = bo->import;

	mutex_lock(&tdev->bo_lock);
	if (!list_empty(&bo->link))
		unmap(tdev, bo);
	mutex_unlock(&tdev->bo_lock);
	vunmap(bo->commands);
	kvfree(bo->relocations);
	triga_contiguous_free(bo);
	if (bo->pinned)
		drm_gem_shmem_unpin(&bo->shmem);
	if (bo->payer) {
		trace_triga_bo_free(bo, 0, obj->size, 0);
		atomic64_sub(price(bo), &bo->payer->bytes);
		triga_client_put(bo->payer);
	}
	kfree(bo->needs);
	drm_gem_shmem_free(&bo->shmem);
	if (import)
		dma_buf_put(import);
}

/* Only an import comes here unpaid, and each import is an object of its own. */
static int triga_bo_open(struct drm_gem_object *obj, struct drm_file *file)
{
	return to_triga_bo(obj)->payer ? 0 : charge(to_triga_bo(obj), file->driver_priv);
}

static int triga_bo_mmap(struct drm_gem_object *obj, struct vm_area_struct *vma)
{
	if (to_triga_bo(obj)->needs || to_triga_bo(obj)->import)
		return -EPERM;
	if (to_triga_bo(obj)->block)
		return triga_contiguous_mmap(obj, vma);
	return drm_gem_shmem_object_mmap(obj, vma);
}

static enum drm_gem_object_status triga_bo_status(struct drm_gem_object *obj)
{
	return DRM_GEM_OBJECT_RESIDENT;
}

static const struct drm_gem_object_funcs triga_bo_funcs = {
	.free = triga_bo_free,
	.open = triga_bo_open,
	.export = triga_prime_export,
	.get_sg_table = drm_gem_shmem_object_get_sg_table,
	.vmap = drm_gem_shmem_object_vmap,
	.vunmap = drm_gem_shmem_object_vunmap,
	.mmap = triga_bo_mmap,
	.status = triga_bo_status,
	.vm_ops = &drm_gem_shmem_vm_ops,
};

static const struct drm_gem_object_funcs triga_contiguous_funcs = {
	.free = triga_bo_free,
	.open = triga_bo_open,
	.export = triga_prime_export,
	.get_sg_table = triga_contiguous_get_sg_table,
	.vmap = triga_contiguous_vmap,
	.vunmap = triga_contiguous_vunmap,
	.mmap = triga_bo_mmap,
	.status = triga_bo_status,
	.vm_ops = &triga_contiguous_vm_ops,
};

struct drm_gem_object *triga_bo_alloc(struct drm_device *drm, size_t size)
{
	static atomic64_t last_id;
	struct triga_bo *bo = kzalloc(sizeof(*bo), GFP_KERNEL_ACCOUNT);

	if (!bo)
		return ERR_PTR(-ENOMEM);
	bo->id = atomic64_inc_return(&last_id);
	INIT_LIST_HEAD(&bo->link);
	INIT_LIST_HEAD(&bo->importers);
	bo->shmem.base.funcs = &triga_bo_funcs;
	return &bo->shmem.base;
}

static int get_memory(struct triga_bo *bo)
{
	struct drm_gem_object *obj = &bo->shmem.base;
	int err;

	if (to_triga_device(obj->dev)->features.flags & DRM_TRIGA_DEVICE_CONTIGUOUS) {
		obj->funcs = &triga_contiguous_funcs;
		return triga_contiguous_alloc(bo);
	}
	if (!to_triga_device(obj->dev)->turns && dma_addressing_limited(obj->dev->dev))
		mapping_set_gfp_mask(obj->filp->f_mapping,
				     GFP_USER | __GFP_DMA32 | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
	err = drm_gem_shmem_pin(&bo->shmem);
	bo->pinned = !err;
	return err;
}

struct triga_bo *triga_bo_create(struct drm_file *file, u64 size, size_t overhead)
{
	CLASS(triga_enter, section)(file->minor->dev);
	struct drm_gem_shmem_object *shmem;
	struct triga_bo *bo;
	int err;

	if (section < 0)
		return ERR_PTR(-ENODEV);
	shmem = drm_gem_shmem_create(file->minor->dev, size);
	if (IS_ERR(shmem))
		return ERR_PTR(-ENOMEM); /* with no memory for an inode, shmem says ENOSPC */
	bo = to_triga_bo(&shmem->base);
	bo->overhead = overhead;
	err = charge(bo, file->driver_priv) ?: get_memory(bo) ?: triga_bo_map(bo);
	if (err) {
		triga_bo_put(bo);
		return ERR_PTR(err);
	}
	return bo;
}

/* Returns NULL for a handle of the other kind, too. */
struct triga_bo *triga_bo_lookup(struct drm_file *file, u32 handle, bool program)
{
	struct drm_gem_object *obj = drm_gem_object_lookup(file, handle);

	if (obj && !!to_triga_bo(obj)->needs == program)
		return to_triga_bo(obj);
	drm_gem_object_put(obj);
	return NULL;
}

int triga_bo_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_triga_bo_create *args = data;
	struct drm_triga_limits limits;
	struct triga_bo *bo __free(triga_bo) = NULL;

	triga_device_limits(to_triga_device(drm), &limits);
	if (args->flags || !args->size || args->size > limits.buffer_bytes)
		return -EINVAL;
	bo = triga_bo_create(file, args->size, 0);
	if (IS_ERR(bo))
		return PTR_ERR(bo);
	args->size = bo->buffer.size;
	args->mmap_offset = drm_vma_node_offset_addr(&bo->shmem.base.vma_node);
	return drm_gem_handle_create(file, &bo->shmem.base, &args->handle);
}

/* Page by page, since one range of bus addresses behind an IOMMU is not one of memory. */
void triga_bo_sync(struct triga_bo *bo, u64 offset, u64 size, bool to_device)
{
	struct device *dev = bo->shmem.base.dev->dev;
	struct sg_dma_page_iter page;

	for_each_sgtable_dma_page(bo->buffer.sgt, &page, offset >> PAGE_SHIFT) {
		dma_addr_t address = sg_page_iter_dma_address(&page) + offset_in_page(offset);
		size_t bytes = min_t(u64, size, PAGE_SIZE - offset_in_page(offset));

		if (to_device)
			dma_sync_single_for_device(dev, address, bytes, DMA_BIDIRECTIONAL);
		else
			dma_sync_single_for_cpu(dev, address, bytes, DMA_BIDIRECTIONAL);
		offset += bytes;
		size -= bytes;
		if (!size)
			break;
	}
}

int triga_bo_sync_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	CLASS(triga_enter, section)(drm);
	struct drm_triga_bo_sync *args = data;
	struct triga_bo *bo __free(triga_bo) = triga_bo_lookup(file, args->handle, false);

	if (section < 0 || !bo)
		return section < 0 ? -ENODEV : -ENOENT;
	if ((args->flags != DRM_TRIGA_SYNC_TO_DEVICE && args->flags != DRM_TRIGA_SYNC_TO_CPU) ||
	    !triga_bo_contains(bo, args->offset, args->size))
		return -EINVAL;
	trace_triga_bo_sync(bo, args->offset, args->size, args->flags);
	triga_bo_sync(bo, args->offset, args->size, args->flags == DRM_TRIGA_SYNC_TO_DEVICE);
	return 0;
}
