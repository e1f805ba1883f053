// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Buffers: GEM objects that stay pinned and mapped for the device, so that a job never waits. */
#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>

#include "trace.h"

static int charge(struct triga_device *tdev, struct triga_client *client, u64 size)
{
	struct drm_triga_limits limits;
	s64 used = atomic64_read(&client->bytes);

	triga_device_limits(tdev, &limits);
	do {
		if (used + size > limits.client_bytes)
			return -EDQUOT;
	} while (!atomic64_try_cmpxchg(&client->bytes, &used, used + size));
	return 0;
}

static void set_payer(struct triga_bo *bo, struct triga_client *client)
{
	kref_get(&client->ref);
	bo->payer = client;
}

static int map_own_pages(struct triga_bo *bo)
{
	struct sg_table *sgt = drm_gem_shmem_get_sg_table(&bo->shmem);
	int err;

	if (IS_ERR(sgt))
		return PTR_ERR(sgt);
	err = dma_map_sgtable(bo->shmem.base.dev->dev, sgt, DMA_BIDIRECTIONAL, 0);
	if (err) {
		sg_free_table(sgt);
		kfree(sgt);
		return err;
	}
	bo->buffer.sgt = sgt;
	return 0;
}

static void unmap_pages(struct triga_bo *bo)
{
	struct drm_gem_object *obj = &bo->shmem.base;
	struct sg_table *sgt = bo->buffer.sgt;

	bo->buffer.sgt = NULL;
	if (obj->import_attach) {
		dma_buf_unmap_attachment_unlocked(obj->import_attach, sgt, DMA_BIDIRECTIONAL);
		bo->shmem.sgt = NULL;
	} else {
		dma_unmap_sgtable(obj->dev->dev, sgt, DMA_BIDIRECTIONAL, 0);
		sg_free_table(sgt);
		kfree(sgt);
	}
}

int triga_bo_map(struct triga_bo *bo)
{
	struct triga_device *tdev = to_triga_device(bo->shmem.base.dev);
	int err, section;

	if (!drm_dev_enter(&tdev->drm, &section))
		return -ENODEV;
	bo->buffer.size = bo->shmem.base.size;
	bo->buffer.sgt = bo->shmem.sgt;
	err = bo->buffer.sgt ? 0 : map_own_pages(bo);
	if (!err && tdev->driver->map) {
		err = tdev->driver->map(tdev->priv, &bo->buffer);
		if (err)
			unmap_pages(bo);
	}
	if (!err) {
		mutex_lock(&tdev->bo_lock);
		list_add(&bo->link, &tdev->bos);
		mutex_unlock(&tdev->bo_lock);
	}
	drm_dev_exit(section);
	return err;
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

	mutex_lock(&tdev->bo_lock);
	list_for_each_entry_safe(bo, next, &tdev->bos, link)
		unmap(tdev, bo);
	mutex_unlock(&tdev->bo_lock);
}

static void triga_bo_free(struct drm_gem_object *obj)
{
	struct triga_device *tdev = to_triga_device(obj->dev);
	struct triga_bo *bo = to_triga_bo(obj);

	mutex_lock(&tdev->bo_lock);
	if (!list_empty(&bo->link))
		unmap(tdev, bo);
	mutex_unlock(&tdev->bo_lock);
	if (bo->pinned)
		drm_gem_shmem_unpin(&bo->shmem);
	if (bo->payer) {
		trace_triga_bo_free(bo, 0, obj->size, 0);
		atomic64_sub(obj->size, &bo->payer->bytes);
		triga_client_put(bo->payer);
	}
	kfree(bo->needs);
	drm_gem_shmem_free(&bo->shmem);
}

/* Only an import comes here unpaid, and each import is an object of its own. */
static int triga_bo_open(struct drm_gem_object *obj, struct drm_file *file)
{
	struct triga_bo *bo = to_triga_bo(obj);
	int err;

	if (bo->payer)
		return 0;
	err = charge(to_triga_device(obj->dev), file->driver_priv, obj->size);
	if (err)
		return err;
	set_payer(bo, file->driver_priv);
	trace_triga_bo_import(bo, 0, obj->size, 0);
	return 0;
}

static int triga_bo_mmap(struct drm_gem_object *obj, struct vm_area_struct *vma)
{
	if (to_triga_bo(obj)->needs || obj->import_attach)
		return -EPERM;
	return drm_gem_shmem_object_mmap(obj, vma);
}

static enum drm_gem_object_status triga_bo_status(struct drm_gem_object *obj)
{
	return DRM_GEM_OBJECT_RESIDENT;
}

static const struct drm_gem_object_funcs triga_bo_funcs = {
	.free = triga_bo_free,
	.open = triga_bo_open,
	.print_info = drm_gem_shmem_object_print_info,
	.export = triga_prime_export,
	.get_sg_table = drm_gem_shmem_object_get_sg_table,
	.vmap = drm_gem_shmem_object_vmap,
	.vunmap = drm_gem_shmem_object_vunmap,
	.mmap = triga_bo_mmap,
	.status = triga_bo_status,
	.vm_ops = &drm_gem_shmem_vm_ops,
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

struct triga_bo *triga_bo_create(struct drm_file *file, u64 size)
{
	struct triga_device *tdev = to_triga_device(file->minor->dev);
	struct triga_client *client = file->driver_priv;
	struct drm_gem_shmem_object *shmem;
	struct triga_bo *bo;
	int err;

	size = PAGE_ALIGN(size);
	err = charge(tdev, client, size);
	if (err)
		return ERR_PTR(err);
	shmem = drm_gem_shmem_create(&tdev->drm, size);
	if (IS_ERR(shmem)) {
		atomic64_sub(size, &client->bytes);
		return ERR_CAST(shmem);
	}
	bo = to_triga_bo(&shmem->base);
	set_payer(bo, client);
	trace_triga_bo_create(bo, 0, size, 0);

	err = drm_gem_shmem_pin(shmem);
	bo->pinned = !err;
	err = err ?: triga_bo_map(bo);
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
	struct triga_bo *bo;
	int err;

	triga_device_limits(to_triga_device(drm), &limits);
	if (args->flags || !args->size || args->size > limits.buffer_bytes)
		return -EINVAL;
	bo = triga_bo_create(file, args->size);
	if (IS_ERR(bo))
		return PTR_ERR(bo);
	args->size = bo->buffer.size;
	args->mmap_offset = drm_vma_node_offset_addr(&bo->shmem.base.vma_node);
	err = drm_gem_handle_create(file, &bo->shmem.base, &args->handle);
	triga_bo_put(bo);
	return err;
}

/* Page by page, since one range of bus addresses behind an IOMMU is not one of memory. */
static int sync_own_pages(struct triga_bo *bo, u64 offset, u64 size, bool to_device)
{
	struct drm_device *drm = bo->shmem.base.dev;
	struct sg_dma_page_iter page;
	int section;

	if (!drm_dev_enter(drm, &section))
		return -ENODEV;
	for_each_sgtable_dma_page(bo->buffer.sgt, &page, offset >> PAGE_SHIFT) {
		dma_addr_t address = sg_page_iter_dma_address(&page) + offset_in_page(offset);
		size_t bytes = min_t(u64, size, PAGE_SIZE - offset_in_page(offset));

		if (to_device)
			dma_sync_single_for_device(drm->dev, address, bytes, DMA_BIDIRECTIONAL);
		else
			dma_sync_single_for_cpu(drm->dev, address, bytes, DMA_BIDIRECTIONAL);
		offset += bytes;
		size -= bytes;
		if (!size)
			break;
	}
	drm_dev_exit(section);
	return 0;
}

static int sync_range(struct triga_bo *bo, const struct drm_triga_bo_sync *args)
{
	struct dma_buf_attachment *import = bo->shmem.base.import_attach;
	bool to_device = args->flags == DRM_TRIGA_SYNC_TO_DEVICE;
	enum dma_data_direction direction = to_device ? DMA_TO_DEVICE : DMA_FROM_DEVICE;

	if (!triga_bo_contains(bo, args->offset, args->size))
		return -EINVAL;
	trace_triga_bo_sync(bo, args->offset, args->size, args->flags);
	if (!import)
		return sync_own_pages(bo, args->offset, args->size, to_device);
	/* Exporters expect these in pairs: udmabuf refuses an end that had no beginning. */
	return dma_buf_begin_cpu_access(import->dmabuf, direction) ?:
		       dma_buf_end_cpu_access(import->dmabuf, direction);
}

int triga_bo_sync_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct drm_triga_bo_sync *args = data;
	struct triga_bo *bo;
	int err;

	if (args->flags != DRM_TRIGA_SYNC_TO_DEVICE && args->flags != DRM_TRIGA_SYNC_TO_CPU)
		return -EINVAL;
	bo = triga_bo_lookup(file, args->handle, false);
	if (!bo)
		return -ENOENT;
	err = sync_range(bo, args);
	triga_bo_put(bo);
	return err;
}
