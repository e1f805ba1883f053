// SPDX-License-Identifier: MIT
/* Products of matrices, and look-ups. */
#include "common/tf.h"
#include "ncnn/layer.h"

#define MAX_EQUATION 64

/* A matrix whose rows fit the weights keeps them. Any other blob is one row. */
static const struct triga_value *lower_inner_product(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	int32_t outputs = layer_count(layer, 0), count = layer_count(layer, 2);
	int32_t depth = count / outputs;
	const struct triga_shape *shape = TRIGA_SHAPE(outputs, depth);
	bool int8 = layer_int(layer, 8, 0);
	const struct triga_value *x = layer_input(layer, 0), *weights, *bias = NULL, *rows = NULL;

	if (count % outputs)
		return layer_invalid(layer, "%d weights do not make %d equal rows", count, outputs);
	weights = int8 ? layer_weights_or_bytes(layer, shape) : layer_weights(layer, shape);
	if (layer_int(layer, 1, 0))
		bias = layer_floats(layer, TRIGA_SHAPE(outputs));
	if (int8)
		weights =
			layer_scale_rows(layer, weights, layer_floats(layer, TRIGA_SHAPE(outputs)));
	if (rank_of(x) == TRIGA_UNKNOWN) {
		const struct triga_value *is_matrix =
			emit_with(graph, TRIGA_EQUAL, emit_shape(graph, emit_shape(graph, x)), 3);
		const struct triga_value *fits =
			emit_with(graph, TRIGA_EQUAL, emit_dim(graph, x, -1), depth);
		const struct triga_value *kept =
			emit_select(graph, emit_binary(graph, TRIGA_AND, is_matrix, fits),
				    EMIT_INTS(graph, 2), EMIT_INTS(graph, 1));

		rows = emit_slice(graph, emit_shape(graph, x), 0, EMIT_INTS(graph, 0), kept);
		x = emit_reshape(graph, TRIGA_RESHAPE_TO, x, EMIT_INTS(graph, -1, depth));
	} else if (rank_of(x) != 3 || dims_differ(dim_of(x, 2), depth)) {
		x = emit_reshape(graph, TRIGA_RESHAPE_TO, x, EMIT_INTS(graph, 1, depth));
	}
	if (int8)
		x = layer_round_blob(layer, x);
	x = layer_activate(layer, emit_dense(graph, x, weights, bias));
	return rows ? emit_reshape(graph, TRIGA_RESHAPE_TO, x,
				   EMIT_JOIN(graph, rows, EMIT_INTS(graph, outputs))) :
		      x;
}

static const struct triga_value *turn(struct triga_graph *graph, const struct triga_value *x)
{
	return triga_graph_add_transpose(graph, x, (const int32_t[]){ 1, 0 }, 2);
}

/* A stored matrix of @rows by @columns, or else the next input as a matrix. */
static const struct triga_value *read_factor(struct ncnn_layer *layer, bool stored, bool turned,
					     int rows_key, int columns_key)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x;

	if (stored) {
		int32_t rows = layer_count(layer, turned ? columns_key : rows_key);
		int32_t columns = layer_count(layer, turned ? rows_key : columns_key);

		return layer_matrix(layer, layer_packing(layer), rows, columns);
	}
	x = layer_input(layer, layer->inputs_read);
	if (rank_of(x) == 4)
		return emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, x, EMIT_INTS(graph, 0, 2));
	if (rank_of(x) > 4)
		return layer_refuse(layer, "a factor of four dimensions is not supported");
	return emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, x, EMIT_INTS(graph, -1));
}

/* Parameter 10 of Gemm. */
enum addend {
	ADDEND_NONE = -1,
	ADDEND_SCALAR,
	ADDEND_M,
	ADDEND_M_BY_1,
	ADDEND_M_BY_N,
	ADDEND_1_BY_N,
};

/* A vector goes along the rows of the product if it has their @width, and else down its columns. */
static const struct triga_value *read_addend(struct ncnn_layer *layer,
					     const struct triga_value *width)
{
	struct triga_graph *graph = layer->graph;
	enum addend form = layer_range(layer, 10, 0, ADDEND_NONE, ADDEND_1_BY_N);
	const struct triga_value *x, *fits;

	if (layer_int(layer, 6, 0)) {
		bool has_rows = form >= ADDEND_M && form <= ADDEND_M_BY_N;
		int32_t rows = has_rows ? layer_count(layer, 7) : 1;
		int32_t columns = form >= ADDEND_M_BY_N ? layer_count(layer, 8) : 1;

		if (form == ADDEND_NONE)
			return NULL;
		return layer_weights(layer,
				     has_rows ? TRIGA_SHAPE(rows, columns) : TRIGA_SHAPE(columns));
	}
	if (layer->inputs_read == layer->input_count)
		return NULL;
	x = layer_input(layer, layer->inputs_read);
	if (layer_rank(layer, x) > 2)
		return emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE,
				    layer_input_of_dims(layer, layer->inputs_read - 1, 2),
				    EMIT_INTS(graph, 0));
	fits = emit_binary(graph, TRIGA_EQUAL, emit_dim(graph, x, 1), width);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			    emit_select(graph, fits, EMIT_INTS(graph, 1, -1),
					EMIT_INTS(graph, -1, 1)));
}

/* A has a scale for each row, and B has one. An input gets them from its own numbers. */
static const struct triga_value *multiply_int8(struct ncnn_layer *layer,
					       const struct triga_matmul_attrs *attrs,
					       const struct triga_value *a,
					       const struct triga_value *b)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *row_scales, *scale = NULL;

	if (layer_int(layer, 4, 0)) {
		row_scales = layer_floats(layer, TRIGA_SHAPE(dim_of(a, 0), 1));
		a = layer_scale_rows(layer, a, emit_like(graph, row_scales, 1));
	} else {
		a = layer_round_by_peak(layer, a, EMIT_INTS(graph, 1), &row_scales);
	}
	if (layer_int(layer, 5, 0))
		b = layer_scale_rows(layer, b, layer_floats(layer, TRIGA_SHAPE(1)));
	else
		b = layer_round_by_peak(layer, b, NULL, &scale);
	return emit_binary(graph, TRIGA_DIV, TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, attrs, a, b),
			   scale ? emit_binary(graph, TRIGA_MUL, row_scales, scale) : row_scales);
}

static const struct triga_value *multiply_blocks(struct ncnn_layer *layer, struct ncnn_packing form,
						 const struct triga_value *a,
						 const struct triga_value *b)
{
	if (!layer_int(layer, 3, 0) || layer_int(layer, 4, 0) || !layer_int(layer, 5, 0))
		return layer_invalid(layer, "only a stored and transposed B can be in blocks");
	b = layer_scale_blocks(layer, b, form.block);
	if (form.scales_inputs)
		a = emit_binary(layer->graph, TRIGA_MUL, a,
				layer_floats(layer, TRIGA_SHAPE(dim_of(b, 1))));
	return emit_dense(layer->graph, a, b, NULL);
}

/* alpha * (A B + beta * C) */
static const struct triga_value *lower_gemm(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_matmul_attrs attrs = { .transpose_b = layer_int(layer, 3, 0) };
	float alpha = layer_float(layer, 0, 1), beta = layer_float(layer, 1, 1);
	struct ncnn_packing form = layer_packing(layer);
	bool turn_a = layer_int(layer, 2, 0);
	const struct triga_value *a, *b, *c, *y;

	layer_skip(layer, 7, 9);
	layer_skip(layer, 12, 13);
	layer_skip(layer, 20, 22);
	a = read_factor(layer, layer_int(layer, 4, 0), turn_a, 7, 9);
	b = read_factor(layer, layer_int(layer, 5, 0), attrs.transpose_b, 9, 8);
	c = read_addend(layer, emit_dim(graph, b, !attrs.transpose_b));
	if (turn_a)
		a = turn(graph, a);
	if (form.block)
		y = multiply_blocks(layer, form, a, b);
	else if (form.bits)
		y = multiply_int8(layer, &attrs, a, b);
	else
		y = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, a, b);
	if (c)
		y = emit_binary(graph, TRIGA_ADD, y,
				beta == 1 ? c : emit_with(graph, TRIGA_MUL, c, beta));
	if (alpha != 1)
		y = emit_with(graph, TRIGA_MUL, y, alpha);
	if (layer_int(layer, 14, 0))
		y = turn(graph, y);
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, y,
			    layer_int(layer, 11, 0) ? EMIT_INTS(graph, 0, 2) : EMIT_INTS(graph, 0));
}

static const struct triga_value *lower_matmul(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	struct triga_matmul_attrs attrs = { .transpose_b = layer_int(layer, 0, 0) };
	const struct triga_value *a = layer_input(layer, 0), *b = layer_input(layer, 1), *y;
	bool a_is_vector = layer_rank(layer, a) == 2, b_is_vector = layer_rank(layer, b) == 2;

	/* With its leading axis a vector is a row already. */
	attrs.transpose_b |= b_is_vector;
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, a, b);
	if (a_is_vector == b_is_vector)
		return y;
	return emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, y,
			    EMIT_INTS(graph, a_is_vector ? -2 : -1));
}

static const struct triga_value *lower_einsum(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *operands[EINSUM_MAX_OPERANDS], *y;
	int64_t letters[MAX_EQUATION];
	int length = layer_ints(layer, 0, letters, MAX_EQUATION);
	char equation[MAX_EQUATION];

	if (layer->input_count > EINSUM_MAX_OPERANDS)
		return layer_refuse(layer, "it has over %d inputs", EINSUM_MAX_OPERANDS);
	for (int i = 0; i < length; i++)
		equation[i] = (char)letters[i];
	for (size_t i = 0; i < layer->input_count; i++)
		operands[i] = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, layer_input(layer, i),
					   EMIT_INTS(graph, 0));
	y = emit_einsum(graph, equation, length, operands, layer->input_count);
	if (rank_of(y) > NCNN_MAX_DIMS)
		return layer_invalid(layer, "its result has over %d dimensions", NCNN_MAX_DIMS);
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, y,
			    rank_of(y) ? EMIT_INTS(graph, 0) : EMIT_INTS(graph, 0, 1));
}

/* As in ncnn, an index out of range takes the nearest row. */
static const struct triga_value *lower_embed(struct ncnn_layer *layer)
{
	struct triga_graph *graph = layer->graph;
	int32_t width = layer_count(layer, 0), words = layer_count(layer, 1);
	const struct triga_shape *shape = TRIGA_SHAPE(words, width);
	bool int8 = layer_int(layer, 18, 0);
	const struct triga_value *x = layer_input_of_dims(layer, 0, 1), *table, *bias = NULL;

	if (layer_count(layer, 3) != (int64_t)words * width)
		return layer_invalid(layer, "its weights are not %d rows of %d", words, width);
	if (triga_value_is_constant(x))
		x = triga_value_peek(x) ?
			    triga_graph_add_constant(graph, TRIGA_INT32, triga_value_shape(x),
						     triga_value_peek(x), 0) :
			    x;
	if (triga_value_type(x) != TRIGA_INT32)
		return layer_refuse(layer, "its indices must be an input of the model");
	table = int8 ? layer_weights_or_bytes(layer, shape) : layer_weights(layer, shape);
	if (layer_int(layer, 2, 0))
		bias = layer_floats(layer, TRIGA_SHAPE(width));
	x = tf_gather(graph, table, x, 0, 0);
	if (int8)
		x = emit_binary(graph, TRIGA_DIV, emit_cast(graph, x, TRIGA_FLOAT32),
				layer_floats(layer, TRIGA_SHAPE(1)));
	return bias ? emit_binary(graph, TRIGA_ADD, x, bias) : x;
}

const struct ncnn_op ncnn_matrix_ops[] = {
	{ "Einsum", lower_einsum }, { "Embed", lower_embed, TAKES_INDICES },
	{ "Gemm", lower_gemm, 2 },  { "InnerProduct", lower_inner_product },
	{ "MatMul", lower_matmul }, { 0 },
};
