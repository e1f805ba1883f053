// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Programs: commands that are validated where they will run, in memory that no client can map. */
#include <linux/dma-mapping.h>
#include <linux/highmem.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "core.h"

static int validate(struct triga_bo *bo, void *commands, u32 *fault_offset)
{
	CLASS(triga_enter, section)(bo->shmem.base.dev);
	struct triga_device *tdev = to_triga_device(bo->shmem.base.dev);
	int err;

	if (section < 0)
		return -ENODEV;
	err = tdev->driver->validate(tdev->priv, commands, bo->program_bytes, bo->needs,
				     fault_offset);
	flush_kernel_vmap_range(commands, bo->program_bytes);
	dma_sync_sgtable_for_device(tdev->drm.dev, bo->buffer.sgt, DMA_BIDIRECTIONAL);

	for (u32 i = 0; i < tdev->features.bindings; i++)
		if (bo->needs[i].access)
			bo->need_count = i + 1;
	return err;
}

static int load(struct triga_bo *bo, struct drm_triga_program_create *args)
{
	void *commands = vmap(bo->shmem.pages, bo->buffer.size >> PAGE_SHIFT, VM_MAP, PAGE_KERNEL);
	int err = -EFAULT;

	if (!commands)
		return -ENOMEM;
	bo->program_bytes = args->size;
	if (!copy_from_user(commands, u64_to_user_ptr(args->commands), args->size))
		err = validate(bo, commands, &args->fault_offset);
	vunmap(commands);
	return err;
}

int triga_program_create_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct triga_device *tdev = to_triga_device(drm);
	struct drm_triga_program_create *args = data;
	struct triga_bo *bo __free(triga_bo) = NULL;
	int err;

	if (tdev->turns)
		return -EOPNOTSUPP;
	if (args->flags || args->pad || !args->size || args->size > tdev->features.program_bytes)
		return -EINVAL;
	bo = triga_bo_create(file, args->size);
	if (IS_ERR(bo))
		return PTR_ERR(bo);

	args->fault_offset = 0;
	bo->needs = kcalloc(tdev->features.bindings, sizeof(*bo->needs), GFP_KERNEL_ACCOUNT);
	err = bo->needs ? load(bo, args) : -ENOMEM;
	args->binding_count = bo->need_count;
	return err ?: drm_gem_handle_create(file, &bo->shmem.base, &args->handle);
}
