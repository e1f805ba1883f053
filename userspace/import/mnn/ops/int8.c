// SPDX-License-Identifier: MIT
/* The ops on int8 tensors that MNN's first quantiser wrote. They are computed in float32. */
#include "mnn/node.h"

enum quantisation_field {
	QUANT_WEIGHTS,
	QUANT_BIAS,
	QUANT_SCALES,
	QUANT_TENSOR_SCALES,
	QUANT_ZERO = 6,
	QUANT_OUTPUT_ZERO,
	QUANT_LEAST,
	QUANT_MOST,
	QUANT_WINOGRAD,
	QUANT_OUTPUT_TYPE,
	QUANT_REAL_ZEROS,
};

#define MNN_TYPE_INT8 6

static void check_form(struct mnn_node *node, struct flat_table table)
{
	if (flat_has(table, QUANT_WINOGRAD) || flat_has(table, QUANT_REAL_ZEROS) ||
	    flat_int(table, QUANT_OUTPUT_TYPE, MNN_TYPE_INT8) != MNN_TYPE_INT8)
		node_refuse(
			node,
			"Winograd's form, fractional zero points and other types than int8 are not supported");
}

static const struct triga_value *to_steps(struct mnn_node *node, struct flat_table table,
					  const struct triga_value *x, int zero, bool positive)
{
	struct triga_graph *graph = node->graph;
	int least = positive ? zero : flat_byte(table, QUANT_LEAST, INT8_MIN);

	x = emit_round_away(graph, zero ? emit_with(graph, TRIGA_ADD, x, zero) : x);
	x = emit_activation(graph, TRIGA_CLIP, x, (float)least,
			    (float)flat_byte(table, QUANT_MOST, INT8_MAX));
	return emit_cast(graph, x, TRIGA_INT8);
}

static const struct triga_value *from_steps(struct mnn_node *node, struct flat_table table,
					    const struct triga_value *x)
{
	struct triga_graph *graph = node->graph;
	int zero = flat_byte(table, QUANT_ZERO, 0);

	check_form(node, table);
	if (triga_value_type(x) != TRIGA_INT8)
		return node_invalid(node, "its input is not int8");
	x = emit_cast(graph, x, TRIGA_FLOAT32);
	return zero ? emit_with(graph, TRIGA_SUB, x, zero) : x;
}

static const struct triga_value *scale(struct mnn_node *node, struct flat_table table,
				       unsigned int field, const struct triga_value *x)
{
	return emit_binary(node->graph, TRIGA_MUL, x,
			   node_per_channel(node, node_floats(node, table, field)));
}

const struct triga_value *node_convolve_int8(struct mnn_node *node, struct flat_table table,
					     const struct triga_shape *shape,
					     const struct triga_conv_attrs *attrs, bool relu)
{
	struct triga_graph *graph = node->graph;
	struct flat_vector list = flat_vector(table, QUANT_BIAS, FLAT_I32);
	const struct triga_value *bias = node_vector(
		node, TRIGA_INT32, (struct wire_span){ list.data, list.count * sizeof(int32_t) });
	const struct triga_value *weights =
		node_vector(node, TRIGA_INT8, flat_bytes(table, QUANT_WEIGHTS));
	const struct triga_value *x = from_steps(node, table, node_image(node, TRIGA_NCHW, 4));

	if (!weights || !bias || flat_byte(table, QUANT_ZERO, 0))
		return node_refuse(
			node,
			"only the form with int8 weights, an int32 bias and no zero point is supported");
	weights = triga_graph_add_reshape(graph, emit_cast(graph, weights, TRIGA_FLOAT32), shape);
	x = nchw_convolve(graph, TRIGA_OP_CONV, attrs, sizeof(*attrs), x, weights,
			  emit_cast(graph, bias, TRIGA_FLOAT32));
	x = scale(node, table, QUANT_SCALES, node_image_result(node, TRIGA_NCHW, x, 4));
	return to_steps(node, table, x, flat_byte(table, QUANT_OUTPUT_ZERO, 0), relu);
}

static const struct triga_value *lower_float_to_int8(struct mnn_node *node)
{
	const struct triga_value *x =
		scale(node, node->params, QUANT_TENSOR_SCALES, node_input(node, 0));

	check_form(node, node->params);
	return to_steps(node, node->params, x, flat_byte(node->params, QUANT_ZERO, 0), false);
}

static const struct triga_value *lower_int8_to_float(struct mnn_node *node)
{
	return scale(node, node->params, QUANT_TENSOR_SCALES,
		     from_steps(node, node->params, node_input(node, 0)));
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

		terms[i] = scale(node, table, QUANT_TENSOR_SCALES,
				 from_steps(node, table, node_input(node, i)));
	}
	y = scale(node, flat_table(node->params, OUTPUT), QUANT_TENSOR_SCALES,
		  emit_binary(graph, TRIGA_ADD, terms[0], terms[1]));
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
