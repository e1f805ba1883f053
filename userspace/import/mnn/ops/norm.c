// SPDX-License-Identifier: MIT
/* Normalisations, and arithmetic by channel. */
#include "common/ssd.h"
#include "mnn/node.h"

/* A list of the parameters, or else that @part of the .weight file. */
static const struct triga_value *read_floats(struct mnn_node *node, unsigned int field,
					     unsigned int external_field, size_t part)
{
	struct flat_vector external = flat_vector(node->params, external_field, FLAT_I64);

	return node_floats(node, node->params, field) ?:
		       node_vector(node, TRIGA_FLOAT32, node_external(node, external, part));
}

static const struct triga_value *lower_scale(struct mnn_node *node)
{
	enum {
		CHANNELS,
		SCALE,
		BIAS,
		EXTERNAL
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *bias = read_floats(node, BIAS, EXTERNAL, 1);
	const struct triga_value *y =
		emit_binary(graph, TRIGA_MUL, node_input(node, 0),
			    node_per_channel(node, read_floats(node, SCALE, EXTERNAL, 0)));

	return bias ? emit_binary(graph, TRIGA_ADD, y, node_per_channel(node, bias)) : y;
}

static const struct triga_value *lower_softmax(struct mnn_node *node)
{
	struct triga_softmax_attrs attrs = { .axis = flat_int(node->params, 0, 0) };

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_SOFTMAX, &attrs, node_input(node, 0));
}

static const struct triga_value *lower_lrn(struct mnn_node *node)
{
	enum {
		REGION,
		SIZE,
		ALPHA,
		BETA,
		BIAS
	};
	struct lrn lrn = {
		.axis = 1,
		.size = flat_int(node->params, SIZE, 0),
		.alpha = flat_float(node->params, ALPHA, 0),
		.beta = flat_float(node->params, BETA, 0),
		.bias = flat_float(node->params, BIAS, 1),
	};
	const struct triga_value *x = node_input(node, 0);

	if (lrn.size < 1 || lrn.size % 2 == 0)
		return node_refuse(node, "a window of %d is not supported", lrn.size);
	if (node_choice(node, node->params, REGION, FLAT_I32, 1, "region"))
		return emit_lrn_within(node->graph, tf_with_rank(node->graph, x, 4), &lrn);
	return emit_lrn(node->graph, x, &lrn);
}

static const struct triga_value *lower_normalize(struct mnn_node *node)
{
	enum {
		ACROSS_SPACE,
		SHARED,
		EPSILON,
		SCALE
	};
	struct ssd_normalise normalise = {
		.across_channels = true,
		.across_space = flat_int(node->params, ACROSS_SPACE, 0),
		.epsilon = flat_float(node->params, EPSILON, 0),
	};
	const struct triga_value *x = node_image(node, TRIGA_NCHW, 4);

	return node_image_result(node, TRIGA_NCHW,
				 emit_ssd_normalise(node->graph, &normalise, x,
						    node_floats(node, node->params, SCALE)),
				 4);
}

enum layer_norm_field {
	NORM_AXES,
	NORM_EPSILON,
	NORM_SCALE,
	NORM_BIAS,
	NORM_GROUPS,
	NORM_EXTERNAL,
	NORM_IS_RMS,
};

/*
 * How many axes the norm spans, and how many follow them. A list that ends with the
 * last axis counts only by its length.
 */
static void find_span(struct mnn_node *node, const struct triga_value *x, int *count, int *trailing)
{
	struct flat_vector axes = flat_vector(node->params, NORM_AXES, FLAT_I32);
	int64_t last = flat_int_at(axes, axes.count - 1);
	int rank;

	*count = 1;
	*trailing = 0;
	if (!axes.count || axes.count > TRIGA_MAX_RANK) {
		node_invalid(node, "it has %zu axes", axes.count);
		return;
	}
	*count = (int)axes.count;
	if (last == -1)
		return;
	rank = checked_rank(node->graph, x, *count);
	*trailing = rank - 1 - checked_axis(node->graph, last, rank);
	if (*trailing &&
	    checked_axis(node->graph, flat_int_at(axes, 0), rank) != rank - *trailing - *count)
		node_refuse(node, "axes that are not neighbours are not supported");
}

static const struct triga_value *lower_layer_norm(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_norm_attrs attrs = {
		.axes = 1,
		.rms = flat_bool(node->params, NORM_IS_RMS, false),
		.epsilon = flat_float(node->params, NORM_EPSILON, 0),
	};
	const struct triga_value *x = node_input(node, 0), *form, *y;
	const struct triga_value *scale = read_floats(node, NORM_SCALE, NORM_EXTERNAL, 0);
	const struct triga_value *bias = read_floats(node, NORM_BIAS, NORM_EXTERNAL, 1);
	int32_t groups = flat_int(node->params, NORM_GROUPS, 1);
	int count, trailing;

	if (node->format == MNN_NC4HW4 || flat_byte(node->table, OP_FORMAT, MNN_NHWC) == MNN_NC4HW4)
		return node_refuse(
			node,
			"its fused form, on NC4HW4, is not supported; convert without --transformerFuse");
	if (!scale != !bias)
		return node_refuse(node,
				   "a scale without a bias, or the reverse, is not supported");
	if (groups > 1) {
		y = emit_reshape(graph, TRIGA_RESHAPE_KEEP_ZEROS, x,
				 EMIT_INTS(graph, 0, groups, -1));
		return emit_reshape(graph, TRIGA_RESHAPE_TO,
				    TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, y, scale, bias),
				    emit_shape(graph, x));
	}
	find_span(node, x, &count, &trailing);
	attrs.axes = ((1u << count) - 1) << trailing;
	if (scale && (count > 1 || trailing)) {
		form = emit_dims(graph, x, -count - trailing, trailing ? -trailing : TO_END);
		form = EMIT_JOIN(graph, form,
				 emit_broadcast(graph,
						triga_graph_add_scalar(graph, TRIGA_INT64, 1),
						EMIT_INTS(graph, trailing)));
		scale = emit_reshape(graph, TRIGA_RESHAPE_TO, scale, form);
		bias = emit_reshape(graph, TRIGA_RESHAPE_TO, bias, form);
	}
	return TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &attrs, x, scale, bias);
}

static const struct triga_value *lower_moments(struct mnn_node *node)
{
	enum {
		AXES,
		KEEP
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0), *axes = node_ints(node, AXES);
	const struct triga_value *mean = emit_reduce(graph, TRIGA_REDUCE_MEAN, x, axes, true);
	bool keep = flat_bool(node->params, KEEP, true);

	if (node->output_count > 1)
		node->outputs[1] = emit_reduce(graph, TRIGA_REDUCE_MEAN,
					       emit_unary(graph, TRIGA_SQUARE,
							  emit_binary(graph, TRIGA_SUB, x, mean)),
					       axes, keep);
	return keep ? mean : emit_reduce(graph, TRIGA_REDUCE_MEAN, x, axes, false);
}

/* Its mean and variance come from a Moments. */
static const struct triga_value *lower_instance_norm(struct mnn_node *node)
{
	enum {
		SCALE = 1,
		BIAS = 4,
		EPSILON = 7
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *spread =
		emit_unary(graph, TRIGA_SQRT,
			   emit_with(graph, TRIGA_ADD, node_input(node, 2),
				     flat_float(node->params, EPSILON, 0.001f)));
	const struct triga_value *factor =
		emit_binary(graph, TRIGA_DIV,
			    node_per_channel(node, node_floats(node, node->params, SCALE)), spread);
	const struct triga_value *y = emit_binary(
		graph, TRIGA_MUL,
		emit_binary(graph, TRIGA_SUB, node_input(node, 0), node_input(node, 1)), factor);

	return emit_binary(graph, TRIGA_ADD, y,
			   node_per_channel(node, node_floats(node, node->params, BIAS)));
}

static const struct triga_value *lower_cosine_similarity(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	const struct triga_value *a = node_input(node, 0), *b = node_input(node, 1);
	const struct triga_value *axis = tf_list(graph, node_input(node, 2), "the axis");
	const struct triga_value *squares =
		emit_binary(graph, TRIGA_MUL,
			    emit_reduce(graph, TRIGA_REDUCE_SUM, emit_unary(graph, TRIGA_SQUARE, a),
					axis, false),
			    emit_reduce(graph, TRIGA_REDUCE_SUM, emit_unary(graph, TRIGA_SQUARE, b),
					axis, false));

	return emit_binary(graph, TRIGA_DIV,
			   emit_reduce(graph, TRIGA_REDUCE_SUM, emit_binary(graph, TRIGA_MUL, a, b),
				       axis, false),
			   emit_unary(graph, TRIGA_SQRT,
				      emit_with(graph, TRIGA_ADD, squares, 1e-8f)));
}

const struct mnn_op mnn_norm_ops[] = {
	{ "CosineSimilarity", lower_cosine_similarity },
	{ "InstanceNorm", lower_instance_norm, PARAMS_BATCH_NORM },
	{ "LRN", lower_lrn, PARAMS_LRN },
	{ "LayerNorm", lower_layer_norm, PARAMS_LAYER_NORM },
	{ "Moments", lower_moments, PARAMS_MOMENTS },
	{ "Normalize", lower_normalize, PARAMS_NORMALIZE },
	{ "Scale", lower_scale, PARAMS_SCALE },
	{ "Softmax", lower_softmax, PARAMS_AXIS },
	{ 0 },
};
