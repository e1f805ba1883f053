// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Page lists: the only way from a command to memory, and only the kernel writes them. */
#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include "refnpu.h"

struct table {
	__le64 *entries;
	dma_addr_t address;
};

struct page_lists {
	struct table directory;
	size_t count;
	struct table lists[];
};

dma_addr_t refnpu_directory(const struct triga_buffer *buffer)
{
	const struct page_lists *pages = buffer->priv;

	return pages->directory.address;
}

static bool alloc_table(struct device *dev, struct table *table, size_t entries)
{
	table->entries = dma_alloc_coherent(dev, entries * sizeof(__le64), &table->address,
					    GFP_KERNEL | __GFP_NOWARN);
	return table->entries;
}

static void free_table(struct device *dev, struct table *table, size_t entries)
{
	if (table->entries)
		dma_free_coherent(dev, entries * sizeof(__le64), table->entries, table->address);
}

void refnpu_unmap(void *priv, struct triga_buffer *buffer)
{
	struct page_lists *pages = buffer->priv;
	struct refnpu *npu = priv;

	for (size_t i = 0; i < pages->count; i++)
		free_table(&npu->pdev->dev, &pages->lists[i], REFNPU_LIST_PAGES);
	free_table(&npu->pdev->dev, &pages->directory, pages->count);
	kvfree(pages);
}

static int alloc_tables(struct device *dev, struct page_lists *pages)
{
	if (!alloc_table(dev, &pages->directory, pages->count))
		return -ENOMEM;
	for (size_t i = 0; i < pages->count; i++) {
		if (!alloc_table(dev, &pages->lists[i], REFNPU_LIST_PAGES))
			return -ENOMEM;
		pages->directory.entries[i] = cpu_to_le64(pages->lists[i].address);
	}
	return 0;
}

/* The device reaches whole pages, so a part of one would open its neighbours to it. */
static int fill_lists(struct page_lists *pages, struct sg_table *sgt, size_t total)
{
	struct scatterlist *segment;
	size_t page = 0;
	unsigned int i;

	for_each_sgtable_dma_sg(sgt, segment, i) {
		dma_addr_t address = sg_dma_address(segment), end = address + sg_dma_len(segment);

		if (!IS_ALIGNED(address | end, REFNPU_PAGE_BYTES))
			return -EADDRNOTAVAIL;
		for (; address < end && page < total; address += REFNPU_PAGE_BYTES, page++) {
			struct table *list = &pages->lists[page / REFNPU_LIST_PAGES];

			list->entries[page % REFNPU_LIST_PAGES] = cpu_to_le64(address);
		}
	}
	return page == total ? 0 : -EINVAL;
}

int refnpu_map(void *priv, struct triga_buffer *buffer)
{
	size_t total = buffer->size / REFNPU_PAGE_BYTES;
	size_t count = DIV_ROUND_UP(total, REFNPU_LIST_PAGES);
	struct page_lists *pages = kvzalloc(struct_size(pages, lists, count), GFP_KERNEL_ACCOUNT);
	struct refnpu *npu = priv;
	int err;

	if (!pages)
		return -ENOMEM;
	pages->count = count;
	buffer->priv = pages;
	err = alloc_tables(&npu->pdev->dev, pages) ?: fill_lists(pages, buffer->sgt, total);
	if (err)
		refnpu_unmap(npu, buffer);
	return err;
}
