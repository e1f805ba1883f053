// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* For the selftests: the ioctl of /dev/triga_exporter makes the dma-buf that its text names. */
#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "../core/compat.h"

#define ORDER 2

/* Each is one segment of memory. */
static const struct kind {
	const char *name;
	size_t size;
	unsigned int offset, length;
	int attach_error, map_error;
	bool stalls; /* its second mapping holds the reservation until a signal comes */
} kinds[] = {
	{ "sound", 2 * PAGE_SIZE, 0, 2 * PAGE_SIZE },
	{ "part of a page", PAGE_SIZE + 512, 0, 2 * PAGE_SIZE },
	{ "misaligned start", 2 * PAGE_SIZE, 512, 3 * PAGE_SIZE - 512 },
	{ "misaligned end", 2 * PAGE_SIZE, 0, 2 * PAGE_SIZE - 512 },
	{ "too few pages", 2 * PAGE_SIZE, 0, PAGE_SIZE },
	{ "no attachment", 2 * PAGE_SIZE, 0, 2 * PAGE_SIZE, .attach_error = -EBUSY },
	{ "no mapping", 2 * PAGE_SIZE, 0, 2 * PAGE_SIZE, .map_error = -ENXIO },
	{ "stalls", 2 * PAGE_SIZE, 0, 2 * PAGE_SIZE, .stalls = true },
};

struct memory {
	const struct kind *kind;
	struct page *pages;
	unsigned int mappings;
};

static int exporter_attach(struct dma_buf *dmabuf, struct dma_buf_attachment *attachment)
{
	const struct memory *memory = dmabuf->priv;

	return memory->kind->attach_error;
}

static struct sg_table *exporter_map(struct dma_buf_attachment *attachment,
				     enum dma_data_direction direction)
{
	struct memory *memory = attachment->dmabuf->priv;
	const struct kind *kind = memory->kind;
	struct sg_table *sgt;
	int err;

	if (kind->stalls && memory->mappings++) {
		while (!signal_pending(current))
			schedule_timeout_interruptible(HZ);
		return ERR_PTR(-EINTR);
	}
	sgt = kzalloc(sizeof(*sgt), GFP_KERNEL);
	if (!sgt)
		return ERR_PTR(-ENOMEM);
	err = kind->map_error ?: sg_alloc_table(sgt, 1, GFP_KERNEL);
	if (!err) {
		sg_set_page(sgt->sgl, memory->pages, kind->length, kind->offset);
		err = dma_map_sgtable(attachment->dev, sgt, direction, 0);
	}
	if (!err)
		return sgt;
	sg_free_table(sgt);
	kfree(sgt);
	return ERR_PTR(err);
}

static void exporter_unmap(struct dma_buf_attachment *attachment, struct sg_table *sgt,
			   enum dma_data_direction direction)
{
	dma_unmap_sgtable(attachment->dev, sgt, direction, 0);
	sg_free_table(sgt);
	kfree(sgt);
}

static int exporter_mmap(struct dma_buf *dmabuf, struct vm_area_struct *vma)
{
	const struct memory *memory = dmabuf->priv;

	return remap_pfn_range(vma, vma->vm_start, page_to_pfn(memory->pages) + vma->vm_pgoff,
			       vma->vm_end - vma->vm_start, vma->vm_page_prot);
}

static void free_memory(struct memory *memory)
{
	if (memory->pages)
		__free_pages(memory->pages, ORDER);
	kfree(memory);
}

static void exporter_release(struct dma_buf *dmabuf)
{
	free_memory(dmabuf->priv);
}

static const struct dma_buf_ops exporter_ops = {
	.attach = exporter_attach,
	.map_dma_buf = exporter_map,
	.unmap_dma_buf = exporter_unmap,
	.mmap = exporter_mmap,
	.release = exporter_release,
};

static int export(const struct kind *kind)
{
	struct memory *memory = kzalloc(sizeof(*memory), GFP_KERNEL);
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct dma_buf *dmabuf;
	int fd;

	if (!memory)
		return -ENOMEM;
	memory->kind = kind;
	memory->pages = alloc_pages(GFP_KERNEL | __GFP_ZERO, ORDER);
	info.ops = &exporter_ops;
	info.size = kind->size;
	info.flags = O_RDWR;
	info.priv = memory;
	dmabuf = memory->pages ? dma_buf_export(&info) : ERR_PTR(-ENOMEM);
	if (IS_ERR(dmabuf)) {
		free_memory(memory);
		return PTR_ERR(dmabuf);
	}
	fd = dma_buf_fd(dmabuf, O_CLOEXEC);
	if (fd < 0)
		dma_buf_put(dmabuf);
	return fd;
}

static long exporter_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	char name[32] = "";

	if (strncpy_from_user(name, (const char __user *)arg, sizeof(name) - 1) < 0)
		return -EFAULT;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(name, kinds[i].name))
			return export(&kinds[i]);
	return -EINVAL;
}

static const struct file_operations exporter_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = exporter_ioctl,
};

static struct miscdevice exporter_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &exporter_fops,
};
module_misc_device(exporter_device);

TRIGA_IMPORT_DMA_BUF();
MODULE_DESCRIPTION("Flawed dma-bufs for Triga's selftests");
MODULE_LICENSE("Dual MIT/GPL");
