// SPDX-License-Identifier: MIT
/* The .bin file: each layer's weights in turn, with no names and no sizes. */
#include <string.h>

#include "ncnn/layer.h"

#define TAG_HALVES 0x01306b47
#define TAG_BFLOATS 0x01348b83
#define TAG_BYTES 0x000d4b38
#define TAG_FLOATS 0x0002c056
#define TABLE_ENTRIES 256

/* Every part is filled up to a multiple of four bytes. */
static const void *take(struct ncnn_layer *layer, int64_t count, size_t size)
{
	struct ncnn_weights *weights = layer->weights;
	size_t start = weights->offset, left;

	if (!weights->mapped)
		weights->mapped =
			!companion_map(&weights->file, weights->source, layer->graph, ".bin");
	if (triga_graph_status(layer->graph))
		return NULL;
	left = (weights->file.bytes - start) / 4 * 4;
	if (count < 1)
		return layer_invalid(layer, "the size of its weights is not positive");
	if ((uint64_t)count > left / size)
		return layer_invalid(
			layer,
			"its weights go past the end of %s, which is truncated or belongs to another net",
			weights->file.path);
	weights->offset += (count * size + 3) / 4 * 4;
	return (const char *)weights->file.data + start;
}

static const struct triga_value *take_tensor(struct ncnn_layer *layer, enum triga_type type,
					     const struct triga_shape *shape)
{
	const void *data = take(layer, triga_shape_elements(shape), triga_type_bits(type) / 8);

	return triga_graph_add_constant(layer->graph, type, shape, data, TRIGA_CONSTANT_BORROW);
}

const struct triga_value *layer_floats(struct ncnn_layer *layer, const struct triga_shape *shape)
{
	return take_tensor(layer, TRIGA_FLOAT32, shape);
}

const struct triga_value *layer_bytes(struct ncnn_layer *layer, const struct triga_shape *shape)
{
	return take_tensor(layer, TRIGA_INT8, shape);
}

const struct triga_value *layer_weights_or_bytes(struct ncnn_layer *layer,
						 const struct triga_shape *shape)
{
	struct triga_graph *graph = layer->graph;
	const void *first = take(layer, 1, sizeof(uint32_t));
	const struct triga_value *table, *indices;
	uint32_t tag;

	if (!first)
		return NULL;
	memcpy(&tag, first, sizeof(tag));
	if (!tag || tag == TAG_FLOATS)
		return layer_floats(layer, shape);
	if (tag == TAG_HALVES)
		return emit_cast(graph, take_tensor(layer, TRIGA_FLOAT16, shape), TRIGA_FLOAT32);
	if (tag == TAG_BFLOATS)
		return emit_cast(graph, take_tensor(layer, TRIGA_BFLOAT16, shape), TRIGA_FLOAT32);
	if (tag == TAG_BYTES)
		return layer_bytes(layer, shape);
	table = layer_floats(layer, TRIGA_SHAPE(TABLE_ENTRIES));
	indices = take_tensor(layer, TRIGA_UINT8, shape);
	return emit_gather(graph, table, 0, emit_cast(graph, indices, TRIGA_INT32));
}

const struct triga_value *layer_weights(struct ncnn_layer *layer, const struct triga_shape *shape)
{
	const struct triga_value *weights = layer_weights_or_bytes(layer, shape);

	if (triga_value_type(weights) == TRIGA_INT8)
		return layer_invalid(layer, "its weights are int8, but it has no scales for them");
	return weights;
}
