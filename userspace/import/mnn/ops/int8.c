// SPDX-License-Identifier: MIT
/* The ops that state their own int8 scales. */
#include "mnn/node.h"

static bool is_level(struct flat_vector numbers)
{
	for (size_t i = 1; i < numbers.count && flat_spend(numbers.file, 1); i++) {
		if (flat_float_at(numbers, i) != flat_float_at(numbers, 0))
			return false;
	}
	return true;
}

static void check_form(struct mnn_node *node, struct flat_table table)
{
	if (flat_int(table, QUANT_OUTPUT_TYPE, MNN_TYPE_INT8) != MNN_TYPE_INT8)
		node_refuse(node, "other types than int8 are not supported");
}

/* A list of floats may take the place of the byte. */
static int input_zero(struct mnn_node *node, struct flat_table table)
{
	struct flat_vector zeros = flat_vector(table, QUANT_REAL_ZEROS, FLAT_F32);
	float zero = flat_float_at(zeros, 0);

	if (!zeros.count)
		return flat_byte(table, QUANT_ZERO, 0);
	if (mnn_is_step(zero) && is_level(zeros))
		return (int)zero;
	node_refuse(node, "zero points are supported only if they are one number of int8");
	return 0;
}

static struct step_range range_of(struct mnn_node *node, struct flat_table table, float scale,
				  int zero)
{
	struct step_range range = {
		.scale = scale,
		.factor = 1 / scale,
		.zero = zero,
		.least = flat_byte(table, QUANT_LEAST, INT8_MIN),
		.most = flat_byte(table, QUANT_MOST, INT8_MAX),
	};

	if (!mnn_is_scale(scale) || range.least > range.most)
		node_invalid(node, "it has no valid int8 range: scale %g, steps from %d to %d",
			     scale, range.least, range.most);
	return range;
}

/* The scale of all channels; 0 unless they have the same. */
static float common_scale(struct flat_table table)
{
	struct flat_vector scales = flat_vector(table, QUANT_TENSOR_SCALES, FLAT_F32);
	float first = flat_float_at(scales, 0);

	return mnn_is_scale(first) && is_level(scales) ? first : 0;
}

static const struct triga_value *tensor_scales(struct mnn_node *node, struct flat_table table)
{
	float scale = common_scale(table);

	if (scale)
		return triga_graph_add_scalar(node->graph, TRIGA_FLOAT32, scale);
	return node_per_channel(node, node_floats(node, table, QUANT_TENSOR_SCALES));
}

static const struct triga_value *from_steps(struct mnn_node *node, struct flat_table table,
					    const struct triga_value *x,
					    const struct triga_value *scales)
{
	struct triga_graph *graph = node->graph;

	check_form(node, table);
	if (triga_value_type(x) != TRIGA_INT8)
		return node_invalid(node, "its input is not int8");
	return emit_dequantise(graph, x, scales,
			       triga_graph_add_scalar(graph, TRIGA_INT8, input_zero(node, table)));
}

const struct triga_value *
node_between_own_scales(struct mnn_node *node,
			const struct triga_value *(*convolve)(struct mnn_node *node))
{
	struct flat_table table = flat_table(node->params, CONV_QUANTISATION);
	struct flat_table scales = flat_table(node->params, CONV_COMPRESSION);
	struct step_range range = range_of(node, table,
					   flat_float(scales, COMPRESSION_INPUT_SCALE, 0),
					   input_zero(node, table));
	struct stepper *stepper = &node->scope->stepper;
	const struct triga_value *x = node_input(node, 0), *y;
	bool takes_bytes = triga_value_type(x) == TRIGA_INT8;

	if (!x)
		return NULL;
	node->inputs[0] = takes_bytes ? emit_real_steps(node->graph, x, &range) :
					emit_stepped(stepper, x, &range);
	node->input_scale = range.scale;
	y = convolve(node);
	if (flat_int(table, QUANT_OUTPUT_TYPE, MNN_TYPE_INT8) == MNN_TYPE_FLOAT)
		return y;
	range = range_of(node, table, flat_float(scales, COMPRESSION_OUTPUT_SCALE, 0),
			 flat_byte(table, QUANT_OUTPUT_ZERO, 0));
	return takes_bytes ? emit_steps(stepper, y, &range) : emit_stepped(stepper, y, &range);
}

/* Its scales lead from the sums straight to the steps of the output. */
const struct triga_value *node_convolve_int8(struct mnn_node *node, struct flat_table table,
					     const struct triga_shape *shape,
					     const struct triga_conv_attrs *attrs, bool relu)
{
	struct triga_graph *graph = node->graph;
	struct step_range range = range_of(node, table, 1, flat_byte(table, QUANT_OUTPUT_ZERO, 0));
	struct flat_vector list = flat_vector(table, QUANT_BIAS, FLAT_I32);
	const struct triga_value *bias = node_vector(
		node, TRIGA_INT32, (struct wire_span){ list.data, list.count * sizeof(int32_t) });
	const struct triga_value *weights =
		node_vector(node, TRIGA_INT8, flat_bytes(table, QUANT_WEIGHTS));
	const struct triga_value *scales = node_floats(node, table, QUANT_SCALES);
	const struct triga_value *x = from_steps(node, table, node_image(node, TRIGA_NCHW, 4),
						 triga_graph_add_scalar(graph, TRIGA_FLOAT32, 1));

	if (!weights || !bias || !scales || input_zero(node, table))
		return node_refuse(
			node, "with an int32 bias it needs int8 weights, scales and no zero point");
	weights = emit_dequantise(graph, triga_graph_add_reshape(graph, weights, shape),
				  emit_column(graph, scales, 3), NULL);
	x = nchw_convolve(graph, TRIGA_OP_CONV, attrs, sizeof(*attrs), x, weights,
			  emit_dequantise(graph, bias, scales, NULL));
	if (relu)
		range.least = range.zero < range.most ? range.zero : range.most;
	return emit_steps(&node->scope->stepper, node_image_result(node, TRIGA_NCHW, x, 4), &range);
}

/* Its scales multiply. */
static const struct triga_value *lower_float_to_int8(struct mnn_node *node)
{
	float factor = common_scale(node->params);
	struct step_range range = range_of(node, node->params, factor ? 1 / factor : 1,
					   input_zero(node, node->params));
	const struct triga_value *x = node_input(node, 0);

	check_form(node, node->params);
	range.factor = factor;
	if (factor)
		return emit_steps(&node->scope->stepper, x, &range);
	return emit_nearest_steps(node->graph, x, tensor_scales(node, node->params), &range);
}

static const struct triga_value *lower_int8_to_float(struct mnn_node *node)
{
	return from_steps(node, node->params, node_input(node, 0),
			  tensor_scales(node, node->params));
}

/* It is a sum, whatever operation it states, and is cut towards zero. */
static const struct triga_value *lower_eltwise_int8(struct mnn_node *node)
{
	enum {
		FIRST = 1,
		OUTPUT = 3
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *terms[2], *y;

	for (unsigned int i = 0; i < 2; i++) {
		struct flat_table table = flat_table(node->params, FIRST + i);

		terms[i] = from_steps(node, table, node_input(node, i), tensor_scales(node, table));
	}
	y = emit_binary(graph, TRIGA_MUL, emit_binary(graph, TRIGA_ADD, terms[0], terms[1]),
			tensor_scales(node, flat_table(node->params, OUTPUT)));
	return emit_cast(graph, emit_activation(graph, TRIGA_CLIP, y, -INT8_MAX, INT8_MAX),
			 TRIGA_INT8);
}

static const struct triga_value *lower_dequantise(struct mnn_node *node)
{
	enum {
		NUMBERS,
		MODE,
		IS_FROM_TFLITE
	};
	struct triga_graph *graph = node->graph;
	struct flat_table numbers = flat_table(node->params, NUMBERS);
	const struct triga_value *x = node_input(node, 0);

	if (!flat_bool(node->params, IS_FROM_TFLITE, false))
		return node_refuse(node, "TensorFlow's form, with a range, is not supported");
	if (triga_type_is_float(triga_value_type(x)))
		return node_invalid(node, "its input must hold integers");
	x = emit_with(graph, TRIGA_SUB, emit_cast(graph, x, TRIGA_FLOAT32),
		      flat_int(numbers, 0, 0));
	return emit_with(graph, TRIGA_MUL, x, flat_float(numbers, 1, 0));
}

const struct mnn_op mnn_int8_ops[] = {
	{ "Dequantize", lower_dequantise, PARAMS_DEQUANTISE },
	{ "EltwiseInt8", lower_eltwise_int8, PARAMS_ELTWISE_INT8 },
	{ "FloatToInt8", lower_float_to_int8, PARAMS_QUANTISATION },
	{ "Int8ToFloat", lower_int8_to_float, PARAMS_QUANTISATION },
	{ 0 },
};
