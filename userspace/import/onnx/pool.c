// SPDX-License-Identifier: MIT
/* The importer's working memory. */
#include <stdlib.h>
#include <string.h>

#include "onnx/import.h"

struct onnx_block {
	struct onnx_block *next;
	max_align_t data[];
};

void *onnx_alloc(struct onnx_pool *pool, size_t count, size_t size)
{
	struct onnx_block *block = NULL;

	if (triga_graph_status(pool->graph))
		return NULL;
	if (count < PTRDIFF_MAX / 2 / size)
		block = calloc(1, sizeof(*block) + count * size);
	if (!block) {
		triga_graph_fail(pool->graph, -ENOMEM, "out of memory");
		return NULL;
	}
	block->next = pool->blocks;
	pool->blocks = block;
	return block->data;
}

const char *onnx_text(struct onnx_pool *pool, struct wire_span span)
{
	char *text = span.bytes ? onnx_alloc(pool, span.bytes + 1, 1) : NULL;

	return text ? memcpy(text, span.data, span.bytes) : "";
}

void onnx_pool_empty(struct onnx_pool *pool)
{
	while (pool->blocks) {
		struct onnx_block *block = pool->blocks;

		pool->blocks = block->next;
		free(block);
	}
}
