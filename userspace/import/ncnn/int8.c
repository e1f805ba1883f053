// SPDX-License-Identifier: MIT
/* ncnn's int8 products, computed in float32 on the same whole numbers. */
#include "ncnn/layer.h"

#define LARGEST_STEP 127

const struct triga_value *layer_quantise(struct ncnn_layer *layer, const struct triga_value *x,
					 const struct triga_value *scale)
{
	struct triga_graph *graph = layer->graph;

	x = emit_activation(graph, TRIGA_CLIP, emit_binary(graph, TRIGA_MUL, x, scale),
			    -LARGEST_STEP, LARGEST_STEP);
	return emit_round_away(graph, x);
}

void layer_take_scales(struct ncnn_layer *layer, const struct triga_value **x,
		       const struct triga_value **weights, int32_t count)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *scales =
		emit_column(graph, layer_floats(layer, TRIGA_SHAPE(count)), 1);
	const struct triga_value *x_scale = emit_scalar(graph, layer_floats(layer, TRIGA_SHAPE(1)));
	const struct triga_value *steps =
		emit_reshape(graph, TRIGA_RESHAPE_TO, *weights, EMIT_INTS(graph, count, -1));
	const struct triga_value *factors =
		emit_unary(graph, TRIGA_RECIPROCAL, emit_binary(graph, TRIGA_MUL, scales, x_scale));

	if (triga_value_type(steps) == TRIGA_FLOAT32)
		steps = layer_quantise(layer, steps, scales);
	factors = emit_select(graph, emit_with(graph, TRIGA_EQUAL, scales, 0), scales, factors);
	steps = emit_binary(graph, TRIGA_MUL, emit_cast(graph, steps, TRIGA_FLOAT32), factors);
	*weights = emit_reshape(graph, TRIGA_RESHAPE_TO, steps, emit_shape(graph, *weights));
	*x = layer_quantise(layer, *x, x_scale);
}
