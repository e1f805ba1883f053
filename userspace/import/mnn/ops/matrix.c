// SPDX-License-Identifier: MIT
/* Products of matrices, transforms, and recurrent layers. */
#include "mnn/node.h"

static const struct triga_value *lower_matmul(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	unsigned int first = node->op->params == PARAMS_MATMUL;
	const struct triga_value *a = node_input(node, 0), *b = node_input(node, 1),
				 *bias = node_optional(node, 2), *y;
	bool turn_a = flat_bool(node->params, first, false) && rank_of(a) != 1;
	bool turn_b = flat_bool(node->params, first + 1, false) && rank_of(b) != 1;

	if (rank_of(a) == 1 && rank_of(b) == 1)
		y = emit_reduce(graph, TRIGA_REDUCE_SUM, emit_binary(graph, TRIGA_MUL, a, b), NULL,
				true);
	else if (rank_of(a) == 1)
		y = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE,
				 tf_matmul(graph,
					   emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, a,
							EMIT_INTS(graph, 0)),
					   b, false, turn_b),
				 EMIT_INTS(graph, -2));
	else if (rank_of(b) == 1)
		y = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE,
				 tf_matmul(graph, a, emit_column(graph, b, 1), turn_a, false),
				 EMIT_INTS(graph, -1));
	else
		y = tf_matmul(graph, a, b, turn_a, turn_b);
	return bias ? emit_binary(graph, TRIGA_ADD, y, bias) : y;
}

/* The result has the input's rank. */
static const struct triga_value *lower_inner_product(struct mnn_node *node)
{
	enum {
		OUTPUTS,
		WEIGHTS = 3,
		BIAS,
		AXIS,
		TRANSPOSED,
		COMPRESSION
	};
	struct triga_graph *graph = node->graph;
	const struct triga_value *x = node_input(node, 0),
				 *weights = node_floats(node, node->params, WEIGHTS);
	int rank = checked_rank(graph, x, 2);

	if (flat_has(node->params, COMPRESSION) || flat_bool(node->params, TRANSPOSED, false) ||
	    flat_int(node->params, AXIS, 0) > 1)
		return node_refuse(
			node, "compressed or transposed weights, and an axis, are not supported");
	weights = emit_reshape(graph, TRIGA_RESHAPE_TO, weights,
			       EMIT_INTS(graph, flat_int(node->params, OUTPUTS, 0), -1));
	x = emit_dense(graph, emit_reshape(graph, TRIGA_RESHAPE_FLATTEN, x, EMIT_INTS(graph, 1)),
		       weights, node_floats(node, node->params, BIAS));
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, emit_axes(graph, 2, rank));
}

static const struct triga_value *lower_det(struct mnn_node *node)
{
	struct triga_host_attrs attrs = { .function = "determinant" };

	return TRIGA_ADD_NODE(node->graph, TRIGA_OP_HOST, &attrs, node_input(node, 0));
}

/* From a real signal [N, samples], a step and a window, to [N, frames, bins, 2]. */
static const struct triga_value *lower_stft(struct mnn_node *node)
{
	enum {
		ONE_SIDED = 2
	};
	struct triga_graph *graph = node->graph;
	struct triga_host_attrs attrs = { .function = "dft" };
	const struct triga_value *x = node_input(node, 0), *places;
	const struct triga_value *step = tf_list(graph, node_input(node, 1), "the step");
	const struct triga_value *window = tf_with_rank(graph, node_input(node, 2), 1);
	const struct triga_value *length = emit_dim(graph, window, 0), *count;

	if (checked_rank(graph, x, 2) > 2)
		x = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, x, EMIT_INTS(graph, 2));
	count = emit_binary(graph, TRIGA_SUB, emit_dim(graph, x, 1), length);
	count = emit_with(graph, TRIGA_ADD, emit_binary(graph, TRIGA_DIV, count, step), 1);
	places = emit_binary(graph, TRIGA_MUL, emit_positions(graph, count, 1), step);
	places = emit_binary(graph, TRIGA_ADD, places, emit_positions(graph, length, 0));
	x = emit_binary(graph, TRIGA_MUL, emit_gather(graph, x, 1, places), window);
	x = emit_binary(graph, TRIGA_MUL,
			emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, x, EMIT_INTS(graph, 3)),
			emit_cast_like(graph, EMIT_INTS(graph, 1, 0), x));
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_HOST, &attrs, x);
	if (!flat_bool(node->params, ONE_SIDED, true))
		return x;
	count = emit_with(graph, TRIGA_ADD, emit_with(graph, TRIGA_DIV, length, 2), 1);
	return emit_slice(graph, x, 2, EMIT_INTS(graph, 0), count);
}

static const struct triga_value *pick(struct triga_graph *graph, const struct triga_value *x,
				      int index)
{
	return x ? emit_gather(graph, x, 0, triga_graph_add_scalar(graph, TRIGA_INT64, index)) :
		   NULL;
}

/* Add one direction, and join its outputs to the @results as ONNX lays them out. */
static void add_direction(struct triga_graph *graph, const struct triga_rnn_attrs *attrs,
			  const struct triga_value *const *inputs,
			  const struct triga_value *results[3])
{
	const struct triga_value *outputs[3] = { 0 };

	triga_graph_add_node(graph, TRIGA_OP_RNN, attrs, sizeof(*attrs), inputs, TRIGA_RNN_INPUTS,
			     outputs);
	for (int i = 0; i < 3; i++) {
		struct triga_concat_attrs directions = { .axis = !i };
		const struct triga_value *part = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE,
							      outputs[i],
							      EMIT_INTS(graph, directions.axis));

		results[i] = results[i] ? TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &directions,
							 results[i], part) :
					  part;
	}
}

enum lstm_field {
	LSTM_UNITS,
	LSTM_WEIGHTS = 3,
	LSTM_RECURRENCE,
	LSTM_BIAS,
};

static const struct triga_value *read_vector(struct mnn_node *node, unsigned int field)
{
	struct flat_table blob = flat_table(node->params, field);

	if (!flat_present(blob))
		return node_invalid(node, "its weights are missing");
	return emit_reshape(node->graph, TRIGA_RESHAPE_TO, node_blob(node, blob),
			    EMIT_INTS(node->graph, -1));
}

/* From the gates of Caffe (input, forget, output, cell) to ONNX's, with @form for a shape. */
static const struct triga_value *sort_gates(struct triga_graph *graph, const struct triga_value *x,
					    const struct triga_value *form)
{
	x = emit_reshape(graph, TRIGA_RESHAPE_TO, x, EMIT_INTS(graph, 4, -1));
	return emit_reshape(graph, TRIGA_RESHAPE_TO,
			    emit_gather(graph, x, 0, EMIT_INTS(graph, 0, 2, 1, 3)), form);
}

/* The old form holds its weights, and goes from [N, steps, 1, features] to [N, steps, 1, units]. */
static const struct triga_value *lower_old_lstm(struct mnn_node *node)
{
	static const int32_t swap[] = { 1, 0, 2 };
	struct triga_graph *graph = node->graph;
	struct triga_rnn_attrs attrs = { .cell = TRIGA_RNN_LSTM };
	int64_t rows = 4 * (int64_t)flat_int(node->params, LSTM_UNITS, 0);
	const struct triga_value *matrix = EMIT_INTS(graph, rows, -1);
	const struct triga_value *inputs[TRIGA_RNN_INPUTS] = { 0 }, *outputs[3] = { 0 };
	const struct triga_value *x = tf_with_rank(graph, node_input(node, 0), 4), *bias;

	if (!flat_has(node->params, LSTM_RECURRENCE))
		return node_refuse(node, "all its weights in one list are not supported");
	/* There is one bias, or one for the input and one for the state. */
	bias = emit_reshape(graph, TRIGA_RESHAPE_TO, read_vector(node, LSTM_BIAS),
			    EMIT_INTS(graph, -1, rows));
	bias = emit_reduce(graph, TRIGA_REDUCE_SUM, bias, EMIT_INTS(graph, 0), false);
	x = emit_reshape(graph, TRIGA_RESHAPE_SQUEEZE, x, EMIT_INTS(graph, 2));
	inputs[TRIGA_RNN_TERMS] =
		emit_dense(graph, triga_graph_add_transpose(graph, x, swap, 3),
			   sort_gates(graph, read_vector(node, LSTM_WEIGHTS), matrix),
			   sort_gates(graph, bias, EMIT_INTS(graph, rows)));
	inputs[TRIGA_RNN_RECURRENCE] =
		sort_gates(graph, read_vector(node, LSTM_RECURRENCE), matrix);
	triga_graph_add_node(graph, TRIGA_OP_RNN, &attrs, sizeof(attrs), inputs, TRIGA_RNN_INPUTS,
			     outputs);
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE,
			    triga_graph_add_transpose(graph, outputs[0], swap, 3),
			    EMIT_INTS(graph, 2));
}

/* The inputs are ONNX's, but with one bias and without the lengths. */
static const struct triga_value *lower_recurrent(struct mnn_node *node)
{
	struct triga_graph *graph = node->graph;
	struct triga_rnn_attrs attrs = { .cell = node->op->kind };
	size_t count = attrs.cell == TRIGA_RNN_LSTM ? 3 : 2;
	const struct triga_value *results[3] = { 0 };
	int64_t directions = dim_of(node_optional(node, 1), 0);

	if (node->input_count == 1 && attrs.cell == TRIGA_RNN_LSTM)
		return lower_old_lstm(node);
	if (directions != 1 && directions != 2)
		return node_invalid(node, "its weights are not of one or two directions");
	for (int side = 0; side < directions; side++) {
		const struct triga_value *bias =
			pick(graph,
			     emit_reshape(graph, TRIGA_RESHAPE_TO, node_input(node, 3),
					  EMIT_INTS(graph, directions, -1)),
			     side);
		const struct triga_value *inputs[TRIGA_RNN_INPUTS] = {
			[TRIGA_RNN_TERMS] = emit_dense(graph, node_input(node, 0),
						       pick(graph, node_input(node, 1), side),
						       bias),
			[TRIGA_RNN_RECURRENCE] = pick(graph, node_input(node, 2), side),
			[TRIGA_RNN_STATE] = pick(graph, node_optional(node, 4), side),
			[TRIGA_RNN_MEMORY] =
				count == 3 ? pick(graph, node_optional(node, 5), side) : NULL,
		};

		attrs.reverse = side;
		add_direction(graph, &attrs, inputs, results);
	}
	for (size_t i = 1; i < count && i < node->output_count; i++)
		node->outputs[i] = results[i];
	return results[0];
}

/* Each direction's inputs. Weights have the rows for x, and then those for the state. */
enum gru_input {
	GATE_WEIGHTS,
	GATE_BIAS,
	NEW_WEIGHTS,
	NEW_BIAS,
	STATE_BIAS,
	GRU_INPUTS
};

static void read_gru_direction(struct mnn_node *node, size_t first, int64_t units,
			       const struct triga_value *inputs[TRIGA_RNN_INPUTS])
{
	struct triga_graph *graph = node->graph;
	struct triga_concat_attrs columns = { .axis = 1 };
	const struct triga_value *weights = TRIGA_ADD_NODE(graph, TRIGA_OP_CONCAT, &columns,
							   node_input(node, first + GATE_WEIGHTS),
							   node_input(node, first + NEW_WEIGHTS));
	const struct triga_value *state_bias = emit_reshape(graph, TRIGA_RESHAPE_TO,
							    node_input(node, first + STATE_BIAS),
							    EMIT_INTS(graph, -1));
	const struct triga_value *bias = emit_reshape(
		graph, TRIGA_RESHAPE_TO, node_input(node, first + GATE_BIAS), EMIT_INTS(graph, -1));

	weights = triga_graph_add_transpose(graph, weights, (const int32_t[]){ 1, 0 }, 2);
	bias = emit_binary(graph, TRIGA_ADD, bias,
			   emit_slice(graph, state_bias, 0, EMIT_INTS(graph, 0),
				      EMIT_INTS(graph, 2 * units)));
	bias = EMIT_JOIN(graph, bias,
			 emit_reshape(graph, TRIGA_RESHAPE_TO, node_input(node, first + NEW_BIAS),
				      EMIT_INTS(graph, -1)));
	inputs[TRIGA_RNN_TERMS] = emit_dense(
		graph, node_input(node, 0),
		emit_slice(graph, weights, 1, EMIT_INTS(graph, 0), EMIT_INTS(graph, -units)), bias);
	inputs[TRIGA_RNN_RECURRENCE] =
		emit_slice(graph, weights, 1, EMIT_INTS(graph, -units), EMIT_INTS(graph, TO_END));
	inputs[TRIGA_RNN_RESET_BIAS] = emit_slice(graph, state_bias, 0, EMIT_INTS(graph, 2 * units),
						  EMIT_INTS(graph, TO_END));
}

static const struct triga_value *lower_gru(struct mnn_node *node)
{
	enum {
		UNITS,
		BIDIRECTIONAL,
		RESET_AFTER,
		KEEPS_STEPS
	};
	struct triga_rnn_attrs attrs = { flat_bool(node->params, RESET_AFTER, false) ?
						 TRIGA_RNN_GRU_RESET_AFTER :
						 TRIGA_RNN_GRU };
	int directions = 1 + flat_bool(node->params, BIDIRECTIONAL, false);
	const struct triga_value *state = node_optional(node, 1 + GRU_INPUTS * directions),
				 *results[3] = { 0 };

	if (node->input_count == 1)
		return node_refuse(node, "its old form, with the weights inside, is not supported");
	for (int side = 0; side < directions; side++) {
		const struct triga_value *inputs[TRIGA_RNN_INPUTS] = {
			[TRIGA_RNN_STATE] = pick(node->graph, state, side)
		};

		read_gru_direction(node, 1 + GRU_INPUTS * side, flat_int(node->params, UNITS, 0),
				   inputs);
		attrs.reverse = side;
		add_direction(node->graph, &attrs, inputs, results);
	}
	if (!flat_bool(node->params, KEEPS_STEPS, false))
		return results[1];
	if (node->output_count > 1)
		node->outputs[1] = results[1];
	return results[0];
}

const struct mnn_op mnn_matrix_ops[] = {
	{ "BatchMatMul", lower_matmul, PARAMS_BATCH_MATMUL },
	{ "Det", lower_det },
	{ "InnerProduct", lower_inner_product, PARAMS_INNER_PRODUCT },
	{ "LSTM", lower_recurrent, PARAMS_LSTM, TRIGA_RNN_LSTM },
	{ "MatMul", lower_matmul, PARAMS_MATMUL },
	{ "RNN", lower_recurrent, PARAMS_LSTM, TRIGA_RNN_PLAIN },
	{ "RNNSequenceGRU", lower_gru, PARAMS_GRU },
	{ "Stft", lower_stft, PARAMS_STFT },
	{ 0 },
};
