// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Buffers as dma-bufs. GEM's own export maintains no caches around a CPU's access. */
#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>

#include "core.h"

struct importer {
	struct list_head link;
	struct device *dev;
	struct sg_table *sgt;
	enum dma_data_direction direction;
};

static struct triga_bo *dmabuf_bo(struct dma_buf *dmabuf)
{
	return to_triga_bo((struct drm_gem_object *)dmabuf->priv);
}

static struct sg_table *triga_prime_map(struct dma_buf_attachment *attachment,
					enum dma_data_direction direction)
{
	struct importer *importer = kzalloc(sizeof(*importer), GFP_KERNEL);
	struct sg_table *sgt;

	if (!importer)
		return ERR_PTR(-ENOMEM);
	sgt = drm_gem_map_dma_buf(attachment, direction);
	if (IS_ERR(sgt)) {
		kfree(importer);
		return sgt;
	}
	importer->dev = attachment->dev;
	importer->sgt = sgt;
	importer->direction = direction;
	list_add(&importer->link, &dmabuf_bo(attachment->dmabuf)->importers);
	dma_sync_sgtable_for_device(importer->dev, sgt, direction);
	return sgt;
}

static void triga_prime_unmap(struct dma_buf_attachment *attachment, struct sg_table *sgt,
			      enum dma_data_direction direction)
{
	struct importer *importer;

	list_for_each_entry(importer, &dmabuf_bo(attachment->dmabuf)->importers, link) {
		if (importer->sgt == sgt) {
			list_del(&importer->link);
			kfree(importer);
			break;
		}
	}
	drm_gem_unmap_dma_buf(attachment, sgt, direction);
}

static int sync_mappings(struct dma_buf *dmabuf,
			 void (*sync)(struct device *, struct sg_table *, enum dma_data_direction))
{
	CLASS(triga_enter, section)(dmabuf_bo(dmabuf)->shmem.base.dev);
	struct triga_bo *bo = dmabuf_bo(dmabuf);
	struct importer *importer;

	if (section >= 0)
		sync(bo->shmem.base.dev->dev, bo->buffer.sgt, DMA_BIDIRECTIONAL);
	dma_resv_lock(dmabuf->resv, NULL);
	list_for_each_entry(importer, &bo->importers, link)
		sync(importer->dev, importer->sgt, importer->direction);
	dma_resv_unlock(dmabuf->resv);
	return 0;
}

/* The dma-buf core waits only after this, when the caches could already be stale again. */
static int triga_prime_begin_cpu_access(struct dma_buf *dmabuf, enum dma_data_direction direction)
{
	enum dma_resv_usage usage = dma_resv_usage_rw(direction != DMA_FROM_DEVICE);
	long left = dma_resv_wait_timeout(dmabuf->resv, usage, true, MAX_SCHEDULE_TIMEOUT);

	return left < 0 ? left : sync_mappings(dmabuf, dma_sync_sgtable_for_cpu);
}

static int triga_prime_end_cpu_access(struct dma_buf *dmabuf, enum dma_data_direction direction)
{
	return sync_mappings(dmabuf, dma_sync_sgtable_for_device);
}

static const struct dma_buf_ops triga_prime_ops = {
	.map_dma_buf = triga_prime_map,
	.unmap_dma_buf = triga_prime_unmap,
	.begin_cpu_access = triga_prime_begin_cpu_access,
	.end_cpu_access = triga_prime_end_cpu_access,
	.release = drm_gem_dmabuf_release,
	.mmap = drm_gem_dmabuf_mmap,
	.vmap = drm_gem_dmabuf_vmap,
	.vunmap = drm_gem_dmabuf_vunmap,
};

struct dma_buf *triga_prime_export(struct drm_gem_object *obj, int flags)
{
	struct triga_bo *bo = to_triga_bo(obj);
	DEFINE_DMA_BUF_EXPORT_INFO(info);

	if (bo->needs || bo->import) /* DRM hands out an import's own dma-buf */
		return ERR_PTR(-EPERM);
	WRITE_ONCE(bo->exported, true);
	info.ops = &triga_prime_ops;
	info.size = obj->size;
	info.flags = flags;
	info.priv = obj;
	info.resv = obj->resv;
	return drm_gem_dmabuf_export(obj->dev, &info);
}

/* GEM is not told of the attachment, since it would keep that beyond an unplug. */
struct drm_gem_object *triga_prime_import(struct drm_device *drm, struct dma_buf *dmabuf)
{
	CLASS(triga_enter, section)(drm);
	struct drm_gem_object *obj = dmabuf->priv;
	struct dma_buf_attachment *attachment;
	struct drm_triga_limits limits;
	int err;

	if (dmabuf->ops == &triga_prime_ops && obj->dev == drm) {
		drm_gem_object_get(obj);
		return obj;
	}
	triga_device_limits(to_triga_device(drm), &limits);
	if (dmabuf->size > limits.buffer_bytes || !PAGE_ALIGNED(dmabuf->size))
		return ERR_PTR(-EINVAL);
	attachment = section < 0 ? ERR_PTR(-ENODEV) : dma_buf_attach(dmabuf, drm->dev);
	if (IS_ERR(attachment))
		return ERR_CAST(attachment);
	obj = drm_gem_shmem_prime_import_sg_table(drm, attachment, NULL);
	if (IS_ERR(obj)) {
		dma_buf_detach(dmabuf, attachment);
		return obj;
	}
	get_dma_buf(dmabuf);
	obj->resv = dmabuf->resv;
	to_triga_bo(obj)->import = dmabuf;
	to_triga_bo(obj)->attachment = attachment;
	err = triga_bo_map(to_triga_bo(obj));
	if (err)
		drm_gem_object_put(obj);
	return err ? ERR_PTR(err) : obj;
}
