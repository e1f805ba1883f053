// SPDX-License-Identifier: MIT
/* The scales and zero points of quantised tensors. */
#include "common/quantise.h"
#include "tflite/import.h"

#define DETAILS_BLOCKWISE 2

enum {
	BLOCKS_SCALES,
	BLOCKS_ZEROS,
	BLOCKS_SIZE,
	BLOCKS_SHAPE,
};

/* Converters leave a single scale of 0 on tensors that are plain integers. */
static bool has_scales(struct flat_table parameters)
{
	struct flat_vector scales = flat_vector(parameters, QUANTISATION_SCALES, FLAT_F32);

	return scales.count > 1 || flat_float_at(scales, 0) != 0 ||
	       flat_byte(parameters, QUANTISATION_DETAILS_TYPE, 0);
}

bool tensor_is_quantised(struct tflite_scope *scope, struct flat_table declaration)
{
	enum triga_type type;

	if (!has_scales(flat_table(declaration, TENSOR_QUANTISATION)))
		return false;
	type = tensor_type(scope, declaration);
	if (triga_type_is_float(type))
		return triga_type_bits(type) == 8;
	return type != TRIGA_BOOL && triga_type_bits(type) <= 16;
}

/* The type in which the graph holds the tensor. */
static enum triga_type held_type(struct tflite_scope *scope, struct flat_table declaration)
{
	enum triga_type type = tensor_type(scope, declaration);

	return triga_type_packed_bits(type) < 8 ? TRIGA_INT8 : type;
}

static const struct triga_value *per_block(struct tflite_scope *scope, int64_t index,
					   enum triga_type type, const struct triga_shape *shape)
{
	const struct triga_value *x = tensor_read(scope, index).value;

	return triga_graph_add_reshape(scope->graph, emit_cast(scope->graph, x, type), shape);
}

static struct quantisation in_blocks(struct tflite_scope *scope, struct flat_table declaration,
				     struct flat_table blocks)
{
	struct quantisation found = { .block = flat_int(blocks, BLOCKS_SIZE, 0) };
	struct triga_shape shape = tensor_shape(scope, declaration, false);
	int32_t zeros = flat_int(blocks, BLOCKS_ZEROS, 0);

	if (flat_vector(blocks, BLOCKS_SHAPE, FLAT_I32).count || !shape.rank || found.block < 1 ||
	    shape.dims[shape.rank - 1] % found.block) {
		triga_graph_fail(scope->graph, -EOPNOTSUPP,
				 "the quantised blocks of \"%.600s\" must divide its last axis",
				 flat_string(declaration, TENSOR_NAME));
		return (struct quantisation){ 0 };
	}
	shape.dims[shape.rank - 1] /= found.block;
	found.scale = per_block(scope, flat_int(blocks, BLOCKS_SCALES, 0), TRIGA_FLOAT32, &shape);
	if (zeros >= 0)
		found.zero = per_block(scope, zeros, held_type(scope, declaration), &shape);
	return found;
}

/* A scalar of one entry, or else a column before @trailing more axes. */
static const struct triga_value *along_axis(struct triga_graph *graph, struct flat_vector entries,
					    enum triga_type type, int trailing)
{
	struct triga_shape shape = { .rank = entries.count > 1 ? trailing + 1 : 0 };

	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = axis ? 1 : (int64_t)entries.count;
	return triga_graph_add_constant(graph, type, &shape, entries.data, TRIGA_CONSTANT_BORROW);
}

/* Whether any zero point is not 0. */
static bool check_zeros(struct tflite_scope *scope, struct flat_table declaration,
			struct flat_vector zeros)
{
	enum triga_type type = held_type(scope, declaration);
	int64_t span = INT64_C(1) << (triga_type_bits(type) < 32 ? triga_type_bits(type) : 32);
	int64_t lowest = triga_type_is_signed(type) ? -span / 2 : 0;
	bool any = false;

	for (size_t i = 0; i < zeros.count; i++) {
		int64_t zero = flat_int_at(zeros, i);

		if (zero < lowest || zero >= lowest + span) {
			triga_graph_fail(scope->graph, -EINVAL,
					 "the zero point %" PRId64 " of \"%.600s\" is no %s", zero,
					 flat_string(declaration, TENSOR_NAME),
					 triga_type_name(type));
			return false;
		}
		any |= zero != 0;
	}
	return any;
}

static struct quantisation affine(struct tflite_scope *scope, struct flat_table declaration,
				  struct flat_table parameters)
{
	struct flat_vector scales = flat_vector(parameters, QUANTISATION_SCALES, FLAT_F32);
	struct flat_vector zeros = flat_vector(parameters, QUANTISATION_ZEROS, FLAT_I64);
	struct triga_shape shape = tensor_shape(scope, declaration, false);
	/* A depthwise convolution's bias may name the axis of its weights. */
	int32_t axis = shape.rank > 1 ? flat_int(parameters, QUANTISATION_AXIS, 0) : 0;
	struct triga_graph *graph = scope->graph;
	struct quantisation found = { 0 };
	int trailing;

	if ((zeros.count > 1 && zeros.count != scales.count) ||
	    (scales.count > 1 &&
	     (axis < 0 || axis >= shape.rank || shape.dims[axis] != (int64_t)scales.count))) {
		triga_graph_fail(
			graph, -EINVAL,
			"the %zu scales and %zu zero points of \"%.600s\" do not fit axis %d",
			scales.count, zeros.count, flat_string(declaration, TENSOR_NAME), axis);
		return found;
	}
	trailing = scales.count > 1 ? shape.rank - 1 - axis : 0;
	found.scale = along_axis(graph, scales, TRIGA_FLOAT32, trailing);
	if (check_zeros(scope, declaration, zeros))
		found.zero = emit_cast(graph, along_axis(graph, zeros, TRIGA_INT64, trailing),
				       held_type(scope, declaration));
	return found;
}

struct quantisation tensor_quantisation(struct tflite_scope *scope, struct flat_table declaration)
{
	struct flat_table parameters = flat_table(declaration, TENSOR_QUANTISATION);
	int details = flat_byte(parameters, QUANTISATION_DETAILS_TYPE, 0);

	if (details == DETAILS_BLOCKWISE)
		return in_blocks(scope, declaration, flat_table(parameters, QUANTISATION_DETAILS));
	if (details)
		triga_graph_fail(
			scope->graph, -EOPNOTSUPP,
			"the custom or multi-axis quantisation of \"%.600s\" is not supported",
			flat_string(declaration, TENSOR_NAME));
	else if (has_scales(parameters))
		return affine(scope, declaration, parameters);
	return (struct quantisation){ 0 };
}

const struct triga_value *tflite_dequantise(struct triga_graph *graph, const struct triga_value *x,
					    struct quantisation quantisation)
{
	if (!x || !quantisation.scale)
		return x;
	if (!quantisation.block)
		return emit_dequantise(graph, x, quantisation.scale, quantisation.zero);
	return emit_in_blocks(graph, NULL, x, quantisation.scale, quantisation.zero,
			      rank_of(quantisation.scale) - 1, quantisation.block);
}
