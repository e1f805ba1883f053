// SPDX-License-Identifier: MIT
/* Quantised blobs and weights. A scale of ncnn's multiplies a real number to give its step. */
#include <math.h>

#include "ncnn/layer.h"

#define LARGEST_STEP 127
#define LEAST_BLOCK 32

static struct step_range take_range(struct ncnn_layer *layer)
{
	double factor = 1;

	triga_value_scalar(layer_floats(layer, TRIGA_SHAPE(1)), &factor);
	if (factor < 0 || !isnormal((float)factor) || !isnormal(1 / (float)factor)) {
		layer_invalid(layer, "the int8 scale of a blob is %g", factor);
		factor = 1;
	}
	return (struct step_range){ 1 / (float)factor, (float)factor, 0, -LARGEST_STEP,
				    LARGEST_STEP };
}

const struct triga_value *layer_round_blob(struct ncnn_layer *layer, const struct triga_value *x)
{
	struct step_range range = take_range(layer);

	return emit_stepped(&layer->stepper, x, &range);
}

static const struct triga_value *quantise(struct triga_graph *graph, const struct triga_value *x,
					  const struct triga_value *scales)
{
	static const struct step_range range = { .least = -LARGEST_STEP, .most = LARGEST_STEP };

	return emit_nearest_steps(graph, x, scales, &range);
}

/* A scale of 0 marks weights that are all 0. */
static const struct triga_value *invert(struct triga_graph *graph, const struct triga_value *scales)
{
	return emit_select(graph, emit_with(graph, TRIGA_EQUAL, scales, 0), scales,
			   emit_unary(graph, TRIGA_RECIPROCAL, scales));
}

const struct triga_value *layer_scale_rows(struct ncnn_layer *layer,
					   const struct triga_value *weights,
					   const struct triga_value *scales)
{
	struct triga_graph *graph = layer->graph;

	if (!weights || !scales)
		return NULL;
	if (elements_of(scales) == 1) {
		scales = emit_scalar(graph, scales);
	} else {
		scales = emit_broadcast(graph, emit_column(graph, scales, 1),
					EMIT_INTS(graph, 1,
						  dim_of(weights, 0) / elements_of(scales)));
		scales = triga_graph_add_reshape(graph, scales, TRIGA_SHAPE(-1));
		scales = emit_column(graph, scales, rank_of(weights) - 1);
	}
	if (triga_value_type(weights) == TRIGA_FLOAT32)
		weights = quantise(graph, weights, scales);
	return emit_dequantise(graph, weights, invert(graph, scales), NULL);
}

const struct triga_value *layer_round_by_peak(struct ncnn_layer *layer, const struct triga_value *x,
					      const struct triga_value *axes,
					      const struct triga_value **scales)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *one = emit_like(graph, x, 1);
	const struct triga_value *peaks =
		emit_reduce(graph, TRIGA_REDUCE_MAX, emit_unary(graph, TRIGA_ABS, x), axes, true);

	*scales = emit_select(graph, emit_with(graph, TRIGA_EQUAL, peaks, 0), one,
			      emit_binary(graph, TRIGA_DIV, emit_like(graph, x, LARGEST_STEP),
					  peaks));
	return emit_dequantise(graph, quantise(graph, x, *scales), one, NULL);
}

/* With blocks, its digits are the bits, whether inputs are scaled, and the size of a block. */
struct ncnn_packing layer_packing(struct ncnn_layer *layer)
{
	int term = layer_int(layer, 18, 0), bits = term / 100;

	if (term >= 0 && term <= 2)
		return (struct ncnn_packing){ term ? 8 : 0 };
	if ((bits == 4 || bits == 6 || bits == 8) && term / 10 % 10 <= 1 && term % 10 <= 2)
		return (struct ncnn_packing){ bits, LEAST_BLOCK << term % 10, term / 10 % 10 };
	layer_refuse(layer, "parameter 18 is %d, which is not supported", term);
	return (struct ncnn_packing){ 0 };
}

/* The first @count fields of each row of @bytes, from the low bits up. */
static const struct triga_value *split_bytes(struct triga_graph *graph,
					     const struct triga_value *bytes, enum triga_type type,
					     int64_t count)
{
	const struct triga_value *fields = emit_reshape(graph, TRIGA_RESHAPE_FLATTEN,
							emit_bitcast(graph, bytes, type),
							EMIT_INTS(graph, 1));

	if (dim_of(fields, 1) == count)
		return fields;
	return emit_slice(graph, fields, 1, EMIT_INTS(graph, 0), EMIT_INTS(graph, count));
}

/* Three pairs of bits go to the top of a byte, where they have their sign, and then down again. */
static const struct triga_value *widen_six_bits(struct triga_graph *graph,
						const struct triga_value *bytes, int64_t depth)
{
	const struct triga_value *places = triga_graph_add_constant(
		graph, TRIGA_UINT8, TRIGA_SHAPE(3), (const uint8_t[]){ 4, 16, 64 }, 0);
	const struct triga_value *x = split_bytes(graph, bytes, TRIGA_UINT2, 3 * depth);

	x = triga_graph_add_reshape(graph, emit_cast(graph, x, TRIGA_UINT8),
				    TRIGA_SHAPE(-1, depth, 3));
	x = emit_reduce(graph, TRIGA_REDUCE_SUM, emit_binary(graph, TRIGA_MUL, x, places),
			EMIT_INTS(graph, 2), false);
	return emit_with(graph, TRIGA_DIV, emit_bitcast(graph, x, TRIGA_INT8), 4);
}

const struct triga_value *layer_matrix(struct ncnn_layer *layer, struct ncnn_packing form,
				       int64_t rows, int64_t depth)
{
	const struct triga_shape *shape = TRIGA_SHAPE(rows, (depth * form.bits + 7) / 8);
	const struct triga_value *bytes;

	if (!form.bits)
		return layer_weights(layer, TRIGA_SHAPE(rows, depth));
	bytes = form.block ? layer_bytes(layer, shape) : layer_weights_or_bytes(layer, shape);
	if (bytes && triga_value_type(bytes) != TRIGA_INT8)
		return layer_refuse(layer, "it is quantised, but its weights are floats");
	if (form.bits == 6)
		return widen_six_bits(layer->graph, bytes, depth);
	return form.bits == 4 ? split_bytes(layer->graph, bytes, TRIGA_INT4, depth) : bytes;
}

const struct triga_value *layer_scale_blocks(struct ncnn_layer *layer,
					     const struct triga_value *weights, int block)
{
	int64_t depth = dim_of(weights, 1);
	const struct triga_value *scales =
		layer_floats(layer, TRIGA_SHAPE(dim_of(weights, 0), (depth + block - 1) / block));

	return emit_in_blocks(layer->graph, NULL, weights, invert(layer->graph, scales), NULL, 1,
			      depth < block ? depth : block);
}
