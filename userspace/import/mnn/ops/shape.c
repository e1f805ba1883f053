// SPDX-License-Identifier: MIT
/* Inputs, constants, generators, and ops that change only a shape or a format. */
#include "mnn/node.h"

#define BLOB_FORMAT 1

static enum mnn_format read_format(struct mnn_node *node, struct flat_table table,
				   unsigned int field, enum mnn_format fallback)
{
	return flat_has(table, field) ? (enum mnn_format)node_choice(node, table, field, FLAT_I8,
								     MNN_NC4HW4, "tensor format") :
					fallback;
}

/*
 * As in MNN, an image can be resized, but for its channels. So can any batch of 1, which is what
 * the converter writes for a dynamic one.
 */
static const struct triga_value *add_input(struct mnn_node *node, enum triga_type type,
					   const struct triga_shape *stated)
{
	int channel_axis = node->format == MNN_NHWC ? 3 : 1;
	struct triga_shape shape = *stated;
	const struct triga_value *input;
	bool is_whole = triga_shape_elements(&shape) != TRIGA_UNKNOWN;
	bool is_image = shape.rank == 4 && is_whole;
	bool can_open = is_image || (shape.rank > 1 && shape.dims[0] == 1);

	node->import->can_open |= can_open;
	if (!node->import->resizable || !can_open)
		return triga_graph_add_input(node->graph, NULL, type, &shape);
	for (int axis = 0; axis < (is_image ? shape.rank : 1); axis++) {
		if (axis != channel_axis)
			shape.dims[axis] = TRIGA_UNKNOWN;
	}
	input = triga_graph_add_input(node->graph, NULL, type, &shape);
	if (is_whole)
		triga_graph_set_usual_shape(node->graph, input, stated);
	return input;
}

/* A length of 0 or less is left to the user, and so is the rank of an input without any. */
static const struct triga_value *lower_input(struct mnn_node *node)
{
	enum {
		DIMS,
		TYPE,
		FORMAT
	};
	struct flat_vector dims = flat_vector(node->params, DIMS, FLAT_I32);
	struct triga_shape shape = { .rank = dims.count ? (int32_t)dims.count : TRIGA_UNKNOWN };

	if (dims.count > TRIGA_MAX_RANK)
		return node_fail(node, -E2BIG, "its rank is %zu, but the limit is %d", dims.count,
				 TRIGA_MAX_RANK);
	if (node->output_count != 1 || !node->params_type)
		return node_invalid(node, "it needs parameters and one output");
	for (size_t axis = 0; axis < dims.count; axis++)
		shape.dims[axis] = flat_int_at(dims, axis) > 0 ? flat_int_at(dims, axis) :
								 TRIGA_UNKNOWN;
	node->format = read_format(node, node->params, FORMAT, MNN_NC4HW4);
	return add_input(node, node_type(node, flat_int(node->params, TYPE, MNN_TYPE_FLOAT)),
			 &shape);
}

static const struct triga_value *lower_const(struct mnn_node *node)
{
	node->format = read_format(node, node->params, BLOB_FORMAT, MNN_NCHW);
	if (node->format == MNN_NC4HW4)
		return node_packed_blob(node, node->params);
	return node_blob(node, node->params);
}

static const struct triga_value *lower_identity(struct mnn_node *node)
{
	node->own_formats = true;
	for (size_t i = 0; i < node->output_count && i < node->input_count; i++) {
		node->outputs[i] = node_input(node, i);
		node->output_formats[i] = node->input_formats[i];
	}
	return node_input(node, 0);
}

/* The source that it states is not used. */
static const struct triga_value *lower_convert_tensor(struct mnn_node *node)
{
	enum {
		SOURCE,
		TARGET
	};
	const struct triga_value *x = node_input(node, 0);
	bool was_last = node->format == MNN_NHWC;
	int rank;

	node->format = read_format(node, node->params, TARGET, MNN_NCHW);
	if (was_last ? node->format == MNN_NHWC : node->format != MNN_NHWC)
		return x;
	rank = checked_rank(node->graph, x, 0);
	return rank <= 2 ? x :
			   emit_layout(node->graph, was_last ? TRIGA_NCHW : TRIGA_NHWC, x, rank);
}

/* A 0 keeps the input's length, unless the shape is a tensor that comes from TensorFlow. */
static const struct triga_value *lower_reshape(struct mnn_node *node)
{
	enum {
		DIMS,
		ORDER
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0), *given = node_list(node, 1);
	const struct triga_value *shape = given ?: node_ints(node, DIMS);
	enum triga_reshape_mode mode = given && node->input_formats[1] == MNN_NHWC ?
					       TRIGA_RESHAPE_TO :
					       TRIGA_RESHAPE_KEEP_ZEROS;
	bool channels_last = !node->params_type ||
			     flat_byte(node->params, ORDER, MNN_NCHW) == MNN_NHWC;
	int rank;

	if (!shape)
		shape = triga_graph_add_ints(graph, NULL, 0);
	if (node->format != MNN_NC4HW4 || !channels_last)
		return emit_reshape(graph, mode, x, shape);
	/* The elements go in channels-last order. Only a stated shape is channels-first. */
	rank = tf_length(graph, shape, TRIGA_MAX_RANK, "the shape");
	if (!given)
		shape = emit_shape(
			graph, rank > 2 ? emit_layout(graph, TRIGA_NHWC,
						      emit_reshape(graph, mode, x, shape), rank) :
					  emit_reshape(graph, mode, x, shape));
	if (checked_rank(graph, x, 0) > 2)
		x = emit_layout(graph, TRIGA_NHWC, x, rank_of(x));
	x = emit_reshape(graph, mode, x, shape);
	return rank > 2 ? emit_layout(graph, TRIGA_NCHW, x, rank) : x;
}

/* Without an end axis it gives a matrix. */
static const struct triga_value *lower_flatten(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	int32_t first = flat_int(node->params, 0, 0), last = flat_int(node->params, 1, 0);
	int rank;

	if (!last)
		return emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, x, EMIT_INTS(graph, first));
	rank = checked_rank(graph, x, 1);
	first = checked_axis(graph, first, rank);
	last = checked_axis(graph, last, rank);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			    EMIT_JOIN(graph, emit_dims(graph, x, 0, first),
				      emit_extent(graph, x, first, last + 1),
				      emit_dims(graph, x, last + 1, TO_END)));
}

static const struct triga_value *lower_squeeze(struct mnn_node *node)
{
	const struct triga_value *given = node_list(node, 1), *axes = node_ints(node, 0) ?: given;

	if (!axes && node->op->kind == TRIGA_RESHAPE_UNSQUEEZE)
		return node_input(node, 0);
	return emit_reshape(node->graph, node->op->kind, node_input(node, 0),
			    elements_of(axes) ? axes : NULL);
}

static const struct triga_value *lower_expand_dims(struct mnn_node *node)
{
	enum {
		AXIS = 2
	};
	struct triga_graph *graph = node->graph;

	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, node_input(node, 0),
			    node_list(node, 1) ?:
						 EMIT_INTS(graph, flat_int(node->params, AXIS, 0)));
}

/* To a model from TensorFlow, NC4HW4 is channels-last. */
static const struct triga_value *lower_shape(struct mnn_node *node)
{
	enum {
		HAS_START,
		START,
		HAS_END,
		END
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	bool packed = node->format == MNN_NC4HW4;
	int64_t start =
		flat_bool(node->params, HAS_START, false) ? flat_int(node->params, START, 0) : 0;
	int64_t end = flat_bool(node->params, HAS_END, false) ? flat_int(node->params, END, 0) :
								TO_END;

	node->format = read_format(node, node->table, OP_FORMAT, MNN_NHWC);
	if (packed && node->format == MNN_NHWC)
		x = emit_layout(graph, TRIGA_NHWC, x, 4);
	return emit_cast(graph, emit_dims(graph, x, start, end), TRIGA_INT32);
}

static const struct triga_value *lower_size(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);

	node->format = read_format(node, node->table, OP_FORMAT, MNN_NHWC);
	return emit_cast(graph,
			 emit_scalar(graph,
				     emit_extent(graph, node->op->kind ? emit_shape(graph, x) : x,
						 0, TO_END)),
			 TRIGA_INT32);
}

static const struct triga_value *lower_fill(struct mnn_node *node)
{
	const struct triga_value *value = emit_scalar(node->graph, node_input(node, 1));

	return emit_broadcast(node->graph, value, node_list(node, 0));
}

static const struct triga_value *lower_zeros_like(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);

	return emit_broadcast(graph, emit_like(graph, x, 0), emit_shape(graph, x));
}

static const struct triga_value *lower_eye_like(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0);
	const struct triga_value *ones = emit_with(graph, TRIGA_EQUAL, emit_diagonals(graph, x),
						   node_constant_int(node, 1, 0));

	return emit_broadcast(graph, emit_cast_like(graph, ones, x), emit_shape(graph, x));
}

static const struct triga_value *lower_range(struct mnn_node *node)
{
	const struct triga_value *start = node_input(node, 0);
	const struct triga_value *limit = node_input(node, 1);

	return tf_range(node->graph, start, limit, node_input(node, 2));
}

static const struct triga_value *lower_lin_space(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *start = emit_scalar(graph, node_input(node, 0)),
				 *end = emit_scalar(graph, node_input(node, 1));
	const struct triga_value *count = tf_list(graph, node_input(node, 2), "the count");
	const struct triga_value *step =
		emit_binary(graph, TRIGA_DIV, emit_binary(graph, TRIGA_SUB, end, start),
			    emit_cast_like(graph,
					   emit_with(graph, TRIGA_MAX,
						     emit_with(graph, TRIGA_SUB, count, 1), 1),
					   start));

	return emit_binary(
		graph, TRIGA_ADD, start,
		emit_binary(graph, TRIGA_MUL,
			    emit_cast_like(graph, emit_positions(graph, count, 0), start), step));
}

/* The normal distribution has its mean and its deviation in the places of the bounds. */
static const struct triga_value *lower_random(struct mnn_node *node)
{
	enum {
		SEED,
		SECOND_SEED,
		TYPE,
		LOW,
		HIGH
	};
	struct triga_graph *graph = node->graph;
	struct triga_random_attrs attrs = { TRIGA_FLOAT32, node->op->kind };
	double low = flat_float(node->params, LOW, 0), high = flat_float(node->params, HIGH, 1);
	const struct triga_value *y;

	if (!attrs.normal && !(low < high))
		return node_invalid(node, "its range from %g to %g is empty", low, high);
	attrs.seed = flat_int(node->params, SEED, 0) ?: flat_int(node->params, SECOND_SEED, 0);
	attrs.seeded = attrs.seed != 0;
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_RANDOM, &attrs, node_list(node, 0));
	y = emit_with(graph, TRIGA_MUL, y, attrs.normal ? high : high - low);
	return emit_cast(graph, emit_with(graph, TRIGA_ADD, y, low),
			 node_type(node, flat_int(node->params, TYPE, MNN_TYPE_FLOAT)));
}

const struct mnn_op mnn_shape_ops[] = {
	{ "Const", lower_const, PARAMS_BLOB },
	{ "ConvertTensor", lower_convert_tensor, PARAMS_CONVERT },
	{ "ExpandDims", lower_expand_dims, PARAMS_EXPAND_DIMS },
	{ "EyeLike", lower_eye_like },
	{ "Fill", lower_fill },
	{ "Flatten", lower_flatten, PARAMS_FLATTEN },
	{ "Identity", lower_identity },
	{ "Input", lower_input, PARAMS_INPUT },
	{ "LinSpace", lower_lin_space },
	{ "RandomNormal", lower_random, PARAMS_RANDOM, true },
	{ "RandomUniform", lower_random, PARAMS_RANDOM },
	{ "Range", lower_range },
	{ "Rank", lower_size, PARAMS_NONE, true },
	{ "Reshape", lower_reshape, PARAMS_RESHAPE },
	{ "Shape", lower_shape, PARAMS_SHAPE },
	{ "Size", lower_size },
	{ "Squeeze", lower_squeeze, PARAMS_SQUEEZE, TRIGA_RESHAPE_SQUEEZE },
	{ "TrainableParam", lower_const, PARAMS_BLOB },
	{ "Unsqueeze", lower_squeeze, PARAMS_SQUEEZE, TRIGA_RESHAPE_UNSQUEEZE },
	{ "ZerosLike", lower_zeros_like },
	{ 0 },
};
