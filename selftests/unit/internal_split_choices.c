// SPDX-License-Identifier: MIT
/* How graphs of real sizes are split: which axis, how evenly, and what passes between lanes. */
#include "sched/split.h"
#include "sessions.h"

#define FLOAT_BYTES ((int64_t)sizeof(float))

/* @crossing: bytes that one lane reads of another's. @whole: nodes in no lane. */
struct outcome {
	struct triga_graph *graph;
	struct arena arena;
	uint32_t *lane_of;
	uint64_t flops[MAX_LANES];
	int64_t crossing;
	size_t whole;
};

static int setup(void **state)
{
	struct outcome *outcome = calloc(1, sizeof(*outcome));

	*state = outcome;
	return outcome ? triga_graph_create(&outcome->graph) : -1;
}

static int teardown(void **state)
{
	struct outcome *outcome = *state;

	triga_graph_destroy(outcome->graph);
	arena_free(&outcome->arena);
	free(outcome);
	return 0;
}

static const struct triga_value *input(struct outcome *outcome, const struct triga_shape *shape)
{
	return triga_graph_add_input(outcome->graph, NULL, TRIGA_FLOAT32, shape);
}

/* A recipe, which takes no memory unless it is read. */
static const struct triga_value *weights(struct triga_graph *graph, const struct triga_shape *shape)
{
	return triga_graph_add_node(
		graph, TRIGA_OP_BROADCAST, NULL, 0,
		TRIGA_INPUTS(triga_graph_add_scalar(graph, TRIGA_FLOAT32, 1),
			     triga_graph_add_ints(graph, shape->dims, shape->rank)),
		NULL);
}

static const struct triga_value *grouped_conv(const struct triga_value *x, int64_t outputs,
					      int64_t kernel, int32_t groups)
{
	struct triga_conv_attrs attrs = { groups, { TRIGA_PADDING_SAME_UPPER } };
	const struct triga_shape *shape =
		TRIGA_SHAPE(outputs, kernel, kernel, x->shape.dims[3] / groups);

	return TRIGA_ADD_NODE(x->graph, TRIGA_OP_CONV, &attrs, x, weights(x->graph, shape),
			      weights(x->graph, TRIGA_SHAPE(outputs)));
}

static const struct triga_value *conv(const struct triga_value *x, int64_t outputs, int64_t kernel)
{
	return grouped_conv(x, outputs, kernel, 1);
}

static const struct triga_value *relu(const struct triga_value *x)
{
	return add_relu(x->graph, x);
}

static const struct triga_value *add(const struct triga_value *a, const struct triga_value *b)
{
	return triga_graph_add_binary(a->graph, TRIGA_ADD, a, b);
}

static const struct triga_value *linear(const struct triga_value *x, int64_t outputs)
{
	const struct triga_shape *shape = TRIGA_SHAPE(x->shape.dims[x->shape.rank - 1], outputs);

	return triga_graph_add_node(x->graph, TRIGA_OP_MATMUL, NULL, 0,
				    TRIGA_INPUTS(x, weights(x->graph, shape)), NULL);
}

static void count_node(struct outcome *outcome, const struct triga_node *node)
{
	uint32_t lane = outcome->lane_of[node->index];

	if (lane == NO_LANE) {
		outcome->whole++;
		return;
	}
	outcome->flops[lane] += triga_node_flops(node);
	for (size_t i = 0; i < node->input_count; i++) {
		const struct triga_node *producer = triga_value_producer(node->inputs[i]);

		if (producer && outcome->lane_of[producer->index] != lane)
			outcome->crossing += (int64_t)triga_value_bytes(node->inputs[i]);
	}
}

static void split_among(struct outcome *outcome, const struct triga_value *y, const double *shares,
			size_t lane_count)
{
	struct split_request request = { lane_count, shares, .least_flops = 2000000 };
	const struct triga_node *node;

	triga_graph_add_output(outcome->graph, y);
	expect_success(triga_graph_status(outcome->graph));
	expect_success(split_graph(&outcome->graph, &request, &outcome->arena, &outcome->lane_of));
	for_each_node(node, outcome->graph)
		count_node(outcome, node);
}

static void halve(struct outcome *outcome, const struct triga_value *y)
{
	split_among(outcome, y, (const double[]){ 0.5, 0.5 }, 2);
}

/* The output is joined along @axis, from pieces whose first has @length. */
static void expect_pieces(const struct outcome *outcome, int axis, int64_t length)
{
	const struct triga_node *concat = outcome->graph->outputs[0]->producer;

	assert_int_equal(concat->op, TRIGA_OP_CONCAT);
	assert_int_equal(outcome->lane_of[concat->index], NO_LANE);
	assert_int_equal(concat->attrs.concat.axis, axis);
	assert_int_equal(concat->inputs[0]->shape.dims[axis], length);
}

static void pointwise_ops_exchange_nothing(void **state)
{
	struct outcome *outcome = *state;
	const struct triga_value *x = conv(input(outcome, TRIGA_SHAPE(1, 56, 56, 64)), 256, 1);
	const struct triga_value *y = relu(add(conv(relu(conv(x, 64, 1)), 256, 1), x));

	value_set_label(y, &(struct label){ .name = "y" });
	halve(outcome, y);
	expect_pieces(outcome, 1, 28);
	assert_string_equal(triga_value_name(outcome->graph->outputs[0]), "y");
	assert_int_equal(outcome->crossing, 0);
	assert_int_equal(outcome->whole, 1);
	assert_int_equal(outcome->flops[0], outcome->flops[1]);
}

static void a_window_fetches_only_its_halo(void **state)
{
	struct outcome *outcome = *state;
	const struct triga_value *x = conv(input(outcome, TRIGA_SHAPE(1, 56, 56, 64)), 256, 1);

	halve(outcome, conv(conv(conv(x, 256, 1), 64, 1), 64, 5));
	expect_pieces(outcome, 1, 28);
	assert_int_equal(outcome->crossing, FLOAT_BYTES * 2 * 2 * 56 * 64);
}

static void a_halo_is_fetched_before_it_is_expanded(void **state)
{
	struct outcome *outcome = *state;
	const struct triga_value *x = conv(input(outcome, TRIGA_SHAPE(1, 56, 56, 512)), 24, 1);

	halve(outcome, conv(grouped_conv(relu(conv(x, 144, 1)), 144, 3, 144), 24, 1));
	assert_in_range(outcome->crossing, 0, FLOAT_BYTES * 2 * 56 * 24);
	assert_int_equal(outcome->whole, 1);
}

static void a_global_mean_exchanges_only_partial_sums(void **state)
{
	struct triga_reduce_attrs mean = { TRIGA_REDUCE_MEAN, .keep_axes = 1 };
	struct outcome *outcome = *state;
	const struct triga_value *x = conv(input(outcome, TRIGA_SHAPE(1, 56, 56, 64)), 128, 1);
	const struct triga_value *gate = TRIGA_ADD_NODE(x->graph, TRIGA_OP_REDUCE, &mean, x,
							triga_graph_add_ints(x->graph, INTS(1, 2)));

	gate = conv(relu(conv(gate, 8, 1)), 128, 1);
	halve(outcome, conv(triga_graph_add_binary(x->graph, TRIGA_MUL, x, gate), 64, 1));
	assert_int_equal(outcome->crossing, FLOAT_BYTES * 2 * 128);
	assert_int_equal(outcome->whole, 1);
}

static void a_batch_needs_no_halo(void **state)
{
	struct outcome *outcome = *state;

	halve(outcome, conv(conv(input(outcome, TRIGA_SHAPE(4, 32, 32, 64)), 64, 3), 64, 3));
	expect_pieces(outcome, 0, 2);
	assert_int_equal(outcome->crossing, 0);
}

static void heavy_weights_are_split_by_channels(void **state)
{
	struct outcome *outcome = *state;
	const struct triga_node *node;
	uint64_t ids[2][2] = { 0 };
	size_t seen[2] = { 0 };

	halve(outcome, conv(conv(input(outcome, TRIGA_SHAPE(1, 7, 7, 512)), 512, 3), 512, 3));
	expect_pieces(outcome, 3, 256);
	assert_int_equal(outcome->crossing, FLOAT_BYTES * 7 * 7 * 512);
	for_each_node(node, outcome->graph) {
		uint32_t lane = outcome->lane_of[node->index];

		if (node->op == TRIGA_OP_CONV)
			ids[lane][seen[lane]++] = triga_value_id(node->inputs[1]);
	}
	assert_int_equal(ids[0][0], ids[0][1]);
	assert_int_equal(ids[1][0], ids[1][1]);
	assert_int_not_equal(ids[0][0], ids[1][0]);
}

/* These weights cannot be computed, so a split that tried would fail. */
static void slices_of_weights_stay_recipes(void **state)
{
	struct outcome *outcome = *state;
	struct triga_graph *graph = outcome->graph;
	const struct triga_value *x = input(outcome, TRIGA_SHAPE(1, 1024));
	const struct triga_value *w = weights(graph, TRIGA_SHAPE(1024, 1000));

	w = triga_graph_add_binary(graph, TRIGA_DIV, triga_graph_add_cast(graph, w, TRIGA_INT32),
				   triga_graph_add_scalar(graph, TRIGA_INT32, 0));
	w = triga_graph_add_cast(graph, w, TRIGA_FLOAT32);
	halve(outcome,
	      triga_graph_add_node(graph, TRIGA_OP_MATMUL, NULL, 0, TRIGA_INPUTS(x, w), NULL));
	expect_pieces(outcome, 1, 512);
}

static void work_follows_the_shares(void **state)
{
	static const double shares[] = { 0.5, 0.125, 0.375 };
	struct outcome *outcome = *state;
	const struct triga_value *x = input(outcome, TRIGA_SHAPE(1, 96, 96, 32));
	double total;

	split_among(outcome, conv(relu(conv(x, 32, 3)), 64, 1), shares, 3);
	total = (double)(outcome->flops[0] + outcome->flops[1] + outcome->flops[2]);
	for (size_t lane = 0; lane < LENGTH(shares); lane++)
		assert_float_equal((double)outcome->flops[lane] / total, shares[lane], 0.01);
}

static void small_products_stay_whole(void **state)
{
	struct outcome *outcome = *state;

	halve(outcome, relu(conv(input(outcome, TRIGA_SHAPE(1, 8, 8, 16)), 16, 3)));
	assert_int_equal(outcome->graph->node_count, 2);
	assert_int_equal(outcome->whole, 2);
}

static void empty_tensors_stay_whole(void **state)
{
	struct outcome *outcome = *state;

	halve(outcome, conv(input(outcome, TRIGA_SHAPE(0, 56, 56, 64)), 64, 3));
	assert_int_equal(outcome->whole, outcome->graph->node_count);
}

static const struct triga_value *heads(const struct triga_value *x)
{
	x = triga_graph_add_reshape(x->graph, linear(x, 384), TRIGA_SHAPE(1, 256, 6, 64));
	return triga_graph_add_transpose(x->graph, x, (const int32_t[]){ 0, 2, 1, 3 }, 4);
}

static void a_transformer_exchanges_only_keys_and_values(void **state)
{
	struct triga_norm_attrs norm = { .axes = 1 };
	struct outcome *outcome = *state;
	struct triga_graph *graph = outcome->graph;
	const struct triga_value *x = linear(input(outcome, TRIGA_SHAPE(1, 256, 384)), 384);
	const struct triga_value *y = TRIGA_ADD_NODE(graph, TRIGA_OP_NORM, &norm, x);

	y = triga_graph_add_node(graph, TRIGA_OP_ATTENTION, NULL, 0,
				 TRIGA_INPUTS(heads(y), heads(y), heads(y)), NULL);
	y = triga_graph_add_transpose(graph, y, (const int32_t[]){ 0, 2, 1, 3 }, 4);
	y = add(linear(triga_graph_add_reshape(graph, y, &x->shape), 384), x);
	halve(outcome, add(linear(relu(linear(y, 1536)), 384), y));
	assert_int_equal(outcome->crossing, FLOAT_BYTES * 2 * 256 * 384);
	assert_int_equal(outcome->whole, 1);
	assert_int_equal(outcome->flops[0], outcome->flops[1]);
}

static void readers_share_their_pieces(void **state)
{
	enum {
		READERS = 20000
	};
	struct outcome *outcome = *state;
	const struct triga_value *x = conv(input(outcome, TRIGA_SHAPE(1, 56, 56, 32)), 32, 1);
	const struct triga_value *sum = x;

	for (int i = 0; i < READERS; i++)
		sum = add(sum, x);
	halve(outcome, sum);
	assert_int_equal(outcome->graph->node_count, 2 * (READERS + 2) + 1);
}

#define split_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
	static const struct CMUnitTest tests[] = {
		split_test(pointwise_ops_exchange_nothing),
		split_test(a_window_fetches_only_its_halo),
		split_test(a_halo_is_fetched_before_it_is_expanded),
		split_test(a_global_mean_exchanges_only_partial_sums),
		split_test(a_batch_needs_no_halo),
		split_test(heavy_weights_are_split_by_channels),
		split_test(slices_of_weights_stay_recipes),
		split_test(work_follows_the_shares),
		split_test(small_products_stay_whole),
		split_test(empty_tensors_stay_whole),
		split_test(a_transformer_exchanges_only_keys_and_values),
		split_test(readers_share_their_pieces),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
