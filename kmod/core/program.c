// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Programs: commands that are validated where they will run, in memory that no client can map. */
#include <linux/dma-mapping.h>
#include <linux/highmem.h>
#include <linux/vmalloc.h>

#include "core.h"

static int validate(struct triga_bo *bo, u32 *fault_offset)
{
	CLASS(triga_enter, section)(bo->shmem.base.dev);
	struct triga_device *tdev = to_triga_device(bo->shmem.base.dev);
	int err = 0;

	if (section < 0)
		return -ENODEV;
	if (tdev->driver->validate)
		err = tdev->driver->validate(tdev->priv, bo->commands, bo->program_bytes, bo->needs,
					     fault_offset);
	flush_kernel_vmap_range(bo->commands, bo->buffer.size);
	dma_sync_sgtable_for_device(tdev->drm.dev, bo->buffer.sgt, DMA_BIDIRECTIONAL);

	for (u32 i = 0; i < tdev->features.bindings; i++)
		if (bo->needs[i].access)
			bo->need_count = i + 1;
	return err;
}

static int load(struct triga_bo *bo, struct drm_triga_program_create *args, u64 stride)
{
	struct page **pages = bo->pages ?: bo->shmem.pages;
	int err;

	bo->commands = vmap(pages, bo->buffer.size >> PAGE_SHIFT, VM_MAP, PAGE_KERNEL);
	if (!bo->commands)
		return -ENOMEM;
	bo->program_bytes = args->size;
	if (copy_from_user(bo->commands, u64_to_user_ptr(args->commands), args->size))
		return -EFAULT;
	for (u64 copy = stride; copy < bo->buffer.size; copy += stride)
		memcpy(bo->commands + copy, bo->commands, args->size);
	err = triga_relocations_read(bo, args) ?: validate(bo, &args->fault_offset);
	if (!bo->relocation_count) {
		vunmap(bo->commands);
		bo->commands = NULL;
	}
	return err;
}

int triga_program_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct triga_device *tdev = to_triga_device(drm);
	struct drm_triga_program_create *args = data;
	u64 stride = triga_program_stride(tdev, args->size);
	u64 size = args->relocations.count ? stride * tdev->engine_count : args->size;
	struct triga_bo *bo __free(triga_bo) = NULL;
	struct drm_triga_limits limits;
	int err;

	if (tdev->turns)
		return -EOPNOTSUPP;
	triga_device_limits(tdev, &limits);
	if (args->flags || args->pad || !args->size || args->size > limits.program_bytes ||
	    size >= SZ_2G || !triga_array_fits(&args->relocations, limits.relocations))
		return -EINVAL;
	bo = triga_bo_create(file, size, args->relocations.count * sizeof(*bo->relocations));
	if (IS_ERR(bo))
		return PTR_ERR(bo);

	args->fault_offset = 0;
	bo->needs = kcalloc(tdev->features.bindings, sizeof(*bo->needs), GFP_KERNEL_ACCOUNT);
	err = bo->needs ? load(bo, args, stride) : -ENOMEM;
	args->binding_count = bo->need_count;
	return err ?: drm_gem_handle_create(file, &bo->shmem.base, &args->handle);
}
