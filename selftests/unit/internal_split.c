// SPDX-License-Identifier: MIT
/* Random graphs give the same results after they are split, and are sound. */
#include <math.h>

#include <triga/device.h>

#include "passes/rewrite.h"
#include "sched/split.h"
#include "sessions.h"

#define GRAPHS 1500
#define STEPS 14
#define MOST_ELEMENTS 6000

struct maker {
	struct triga_graph *graph;
	uint64_t state;
	const struct triga_value *values[STEPS + 1];
	int count;
};

typedef const struct triga_value *(*step_fn)(struct maker *maker, const struct triga_value *x);

static int pick(struct maker *maker, int lowest, int highest)
{
	maker->state = triga_hash(maker->state + 1, NULL, 0);
	return lowest + (int)(maker->state % (uint64_t)(highest - lowest + 1));
}

static bool sometimes(struct maker *maker)
{
	return !pick(maker, 0, 2);
}

static int any_axis(struct maker *maker, const struct triga_value *x)
{
	return pick(maker, 0, x->shape.rank - 1);
}

static int64_t last_dim(const struct triga_value *x)
{
	return x->shape.dims[x->shape.rank - 1];
}

/* An earlier value of that shape, an input or a constant. */
static const struct triga_value *operand(struct maker *maker, const struct triga_shape *shape)
{
	const struct triga_value *value;
	float *data;

	for (int i = 0; i < maker->count; i++) {
		if (triga_shape_equal(&maker->values[i]->shape, shape) && !sometimes(maker))
			return maker->values[i];
	}
	if (sometimes(maker))
		return triga_graph_add_input(maker->graph, NULL, TRIGA_FLOAT32, shape);
	data = seeded_floats(triga_shape_elements(shape) + 1, pick(maker, 1, 9999));
	value = triga_graph_add_constant(maker->graph, TRIGA_FLOAT32, shape, data, 0);
	free(data);
	return value;
}

/* One that broadcasts to @shape, in all but its last @kept axes. */
static const struct triga_value *smaller(struct maker *maker, struct triga_shape shape, int kept)
{
	int dropped = sometimes(maker) ? pick(maker, 0, shape.rank - kept) : 0;

	for (int axis = 0; axis < shape.rank - kept; axis++) {
		if (sometimes(maker))
			shape.dims[axis] = 1;
	}
	shape.rank -= dropped;
	memmove(shape.dims, shape.dims + dropped, shape.rank * sizeof(shape.dims[0]));
	return operand(maker, &shape);
}

static const struct triga_value *bias(struct maker *maker, int64_t channels)
{
	return sometimes(maker) ? NULL : operand(maker, TRIGA_SHAPE(channels));
}

static struct triga_window any_window(struct maker *maker)
{
	struct triga_window window = { sometimes(maker) ? pick(maker, 1, 2) : 0 };

	for (int axis = 0; axis < TRIGA_MAX_SPATIAL; axis++) {
		window.strides[axis] = sometimes(maker) ? pick(maker, 2, 3) : 1;
		window.dilations[axis] = sometimes(maker) ? 2 : 1;
		window.before[axis] = pick(maker, 0, 3);
		window.after[axis] = pick(maker, 0, 3);
	}
	return window;
}

static const struct triga_value *convolve(struct maker *maker, const struct triga_value *x)
{
	struct triga_deconv_attrs deconv = { pick(maker, 1, 3), any_window(maker) };
	struct triga_shape weights = x->shape;
	int64_t outputs = pick(maker, 1, 4);
	int last = weights.rank - 1;

	if (last_dim(x) % deconv.groups)
		deconv.groups = sometimes(maker) ? (int32_t)last_dim(x) : 1;
	for (int axis = 1; axis < last; axis++)
		weights.dims[axis] = pick(maker, 1, 3);
	if (last > TRIGA_MAX_SPATIAL + 1)
		return NULL;
	if (sometimes(maker)) {
		deconv.extra[0] = pick(maker, 0, 2);
		weights.dims[0] = last_dim(x);
		weights.dims[last] = outputs;
		return TRIGA_ADD_NODE(maker->graph, TRIGA_OP_DECONV, &deconv, x,
				      operand(maker, &weights),
				      bias(maker, outputs * deconv.groups));
	}
	weights.dims[0] = outputs * deconv.groups;
	weights.dims[last] = last_dim(x) / (deconv.groups ?: 1);
	return TRIGA_ADD_NODE(maker->graph, TRIGA_OP_CONV,
			      (&(struct triga_conv_attrs){ deconv.groups, deconv.window }), x,
			      operand(maker, &weights), bias(maker, weights.dims[0]));
}

static const struct triga_value *pool(struct maker *maker, const struct triga_value *x)
{
	struct triga_pool_attrs attrs = { .kind = pick(maker, 0, TRIGA_POOL_MEAN_PADDED) };

	attrs.ceil = pick(maker, 0, 1);
	attrs.window = any_window(maker);
	for (int axis = 0; axis < TRIGA_MAX_SPATIAL; axis++)
		attrs.kernel[axis] = pick(maker, 1, 4);
	return TRIGA_ADD_NODE(maker->graph, TRIGA_OP_POOL, &attrs, x);
}

static const struct triga_value *multiply(struct maker *maker, const struct triga_value *x)
{
	struct triga_matmul_attrs attrs = { .transpose_b = pick(maker, 0, 1) };
	struct triga_shape other = x->shape;
	int64_t columns = pick(maker, 1, 40);
	int last = other.rank - 1;

	if (last < 1)
		return NULL;
	if (sometimes(maker)) {
		other.dims[last] = x->shape.dims[last - !attrs.transpose_b];
		other.dims[last - 1] = pick(maker, 1, 9);
		return TRIGA_ADD_NODE(maker->graph, TRIGA_OP_MATMUL, &attrs,
				      smaller(maker, other, 2), x);
	}
	other.dims[last - attrs.transpose_b] = columns;
	other.dims[last - !attrs.transpose_b] = last_dim(x);
	return TRIGA_ADD_NODE(maker->graph, TRIGA_OP_MATMUL, &attrs, x, smaller(maker, other, 2),
			      bias(maker, columns));
}

static const struct triga_value *attend(struct maker *maker, const struct triga_value *x)
{
	struct triga_attention_attrs attrs = { .scale = 0.5f };
	struct triga_shape scores = x->shape;

	if (scores.rank < 2)
		return NULL;
	scores.dims[scores.rank - 1] = scores.dims[scores.rank - 2];
	return TRIGA_ADD_NODE(maker->graph, TRIGA_OP_ATTENTION, &attrs, operand(maker, &x->shape),
			      x, operand(maker, &x->shape),
			      sometimes(maker) ? NULL : smaller(maker, scores, 0));
}

static const struct triga_value *elementwise(struct maker *maker, const struct triga_value *x)
{
	struct triga_graph *graph = maker->graph;
	const struct triga_value *less;

	switch (pick(maker, 0, 3)) {
	case 0:
		return triga_graph_add_unary(graph, TRIGA_TANH, x);
	case 1:
		return triga_graph_add_binary(graph, TRIGA_ADD, x, operand(maker, &x->shape));
	case 2:
		return triga_graph_add_binary(graph, TRIGA_SUB, smaller(maker, x->shape, 0), x);
	default:
		less = triga_graph_add_binary(graph, TRIGA_LESS, x, smaller(maker, x->shape, 0));
		return triga_graph_add_node(
			graph, TRIGA_OP_SELECT, NULL, 0,
			TRIGA_INPUTS(less, x, triga_graph_add_cast(graph, less, x->type)), NULL);
	}
}

static const struct triga_value *row_wise(struct maker *maker, const struct triga_value *x)
{
	struct triga_softmax_attrs softmax = { .axis = any_axis(maker, x) };
	struct triga_norm_attrs norm = { .axes = 1u << any_axis(maker, x), .epsilon = 0.1f };

	if (sometimes(maker))
		return TRIGA_ADD_NODE(maker->graph, TRIGA_OP_SOFTMAX, &softmax, x);
	return TRIGA_ADD_NODE(maker->graph, TRIGA_OP_NORM, &norm, x,
			      sometimes(maker) ? NULL : smaller(maker, x->shape, 0),
			      smaller(maker, x->shape, 0));
}

static const struct triga_value *one_int(struct maker *maker, int64_t number)
{
	return triga_graph_add_ints(maker->graph, &number, 1);
}

static const struct triga_value *reduce(struct maker *maker, const struct triga_value *x)
{
	struct triga_reduce_attrs attrs = { .kind = pick(maker, 0, TRIGA_REDUCE_MIN) };
	const struct triga_value *y;

	attrs.keep_axes = pick(maker, 0, 1);
	y = TRIGA_ADD_NODE(maker->graph, TRIGA_OP_REDUCE, &attrs, x,
			   one_int(maker, any_axis(maker, x)));
	return attrs.keep_axes ? triga_graph_add_binary(maker->graph, TRIGA_SUB, x, y) : y;
}

/* Join two axes, divide one, or swap two. */
static const struct triga_value *rearrange(struct maker *maker, const struct triga_value *x)
{
	int axis = any_axis(maker, x), other = any_axis(maker, x), factor = pick(maker, 1, 3);
	int32_t perm[TRIGA_MAX_RANK] = { 0, 1, 2, 3, 4, 5, 6, 7 };
	struct triga_shape shape = { 0 };

	if (sometimes(maker)) {
		perm[axis] = other;
		perm[other] = axis;
		return triga_graph_add_transpose(maker->graph, x, perm, x->shape.rank);
	}
	for (int i = 0; i < x->shape.rank; i++) {
		int64_t dim = x->shape.dims[i];

		if (i == axis && dim % factor == 0 && x->shape.rank < 5) {
			shape.dims[shape.rank++] = dim / factor;
			dim = factor;
		}
		if (i == other && i)
			shape.dims[shape.rank - 1] *= dim;
		else
			shape.dims[shape.rank++] = dim;
	}
	return triga_graph_add_reshape(maker->graph, x, &shape);
}

static const struct triga_value *move(struct maker *maker, const struct triga_value *x)
{
	struct triga_concat_attrs concat = { .axis = any_axis(maker, x) };
	struct triga_pad_attrs pad = { .mode = pick(maker, 0, TRIGA_PAD_WRAP) };
	int64_t step = sometimes(maker) ? -1 : pick(maker, 1, 2);
	int64_t pads[] = { step, -step };

	switch (pick(maker, 0, 2)) {
	case 0:
		return TRIGA_ADD_NODE(maker->graph, TRIGA_OP_CONCAT, &concat, x,
				      operand(maker, &x->shape), x, operand(maker, &x->shape));
	case 1:
		return TRIGA_ADD_NODE(maker->graph, TRIGA_OP_PAD, &pad, x,
				      triga_graph_add_ints(maker->graph, pads, 2), NULL,
				      one_int(maker, concat.axis));
	default:
		return triga_graph_add_node(
			maker->graph, TRIGA_OP_SLICE, NULL, 0,
			TRIGA_INPUTS(x, one_int(maker, step < 0 ? -1 : pick(maker, 0, 2)),
				     one_int(maker, 999 * step), one_int(maker, concat.axis),
				     one_int(maker, step)),
			NULL);
	}
}

static const struct triga_value *resize(struct maker *maker, const struct triga_value *x)
{
	struct triga_resize_attrs attrs = { .mode = sometimes(maker) };
	struct triga_shape shape = x->shape;
	float scales[TRIGA_MAX_RANK];

	attrs.grid = pick(maker, 0, TRIGA_GRID_TF_HALF_PIXEL);
	attrs.rounding = pick(maker, 0, TRIGA_ROUND_UP);
	for (int axis = 0; axis < shape.rank; axis++) {
		scales[axis] = sometimes(maker) ? (float)pick(maker, 2, 6) / 2 : 1;
		shape.dims[axis] = (int64_t)((float)shape.dims[axis] * scales[axis]);
	}
	if (sometimes(maker))
		return TRIGA_ADD_NODE(maker->graph, TRIGA_OP_RESIZE, &attrs, x,
				      triga_graph_add_ints(maker->graph, shape.dims, shape.rank));
	return TRIGA_ADD_NODE(maker->graph, TRIGA_OP_RESIZE, &attrs, x, NULL,
			      triga_graph_add_constant(maker->graph, TRIGA_FLOAT32,
						       TRIGA_SHAPE(shape.rank), scales, 0));
}

static void make_graph(struct maker *maker)
{
	static const step_fn steps[] = { convolve, convolve, convolve,	  pool,	       multiply,
					 attend,   row_wise, elementwise, elementwise, reduce,
					 move,	   resize,   rearrange };
	struct triga_shape shape = { .rank = pick(maker, 3, 5) };

	maker->graph = new_graph();
	for (int axis = 0; axis < shape.rank; axis++)
		shape.dims[axis] = axis ? pick(maker, 2, 30 - 5 * shape.rank) : pick(maker, 1, 3);
	maker->values[maker->count++] =
		triga_graph_add_input(maker->graph, NULL, TRIGA_FLOAT32, &shape);
	for (int i = 0; i < STEPS; i++) {
		int from = maker->count - 1 - (sometimes(maker) ? pick(maker, 0, 1) : 0);
		const struct triga_value *y = steps[pick(maker, 0, LENGTH(steps) - 1)](
			maker, maker->values[max64(from, 0)]);

		maker->graph->status = 0; /* a step that does not fit its input is passed over */
		if (y && y->shape.rank && triga_shape_elements(&y->shape) <= MOST_ELEMENTS)
			maker->values[maker->count++] = y;
	}
	triga_graph_add_output(maker->graph, maker->values[maker->count - 1]);
	triga_graph_add_output(maker->graph, maker->values[pick(maker, 0, maker->count - 1)]);
	expect_success(rewrite_prune(&maker->graph));
}

static void evaluate(const struct triga_graph *graph, void *outputs[2])
{
	void **inputs = calloc(graph->input_count, sizeof(*inputs));

	assert_non_null(inputs);
	for (size_t i = 0; i < graph->input_count; i++)
		inputs[i] =
			seeded_floats(triga_value_bytes(graph->inputs[i]) / sizeof(float) + 1, i);
	for (size_t i = 0; i < 2; i++)
		outputs[i] = malloc(triga_value_bytes(graph->outputs[i]) + 1);
	expect_success(triga_graph_evaluate(graph, (const void *const *)inputs, outputs));
	for (size_t i = 0; i < graph->input_count; i++)
		free(inputs[i]);
	free(inputs);
}

static void expect_same(const struct triga_value *value, float *actual, float *expected, int seed)
{
	for (int64_t i = 0; i < triga_shape_elements(&value->shape); i++) {
		if (actual[i] != expected[i] && !(isnan(actual[i]) && isnan(expected[i])) &&
		    !(fabsf(actual[i] - expected[i]) <=
		      1e-4f * (1 + fminf(fabsf(actual[i]), fabsf(expected[i])))))
			fail_msg("graph %d gives %g, not %g", seed, actual[i], expected[i]);
	}
	free(actual);
	free(expected);
}

static bool may_split(void *user, const struct triga_node *node)
{
	return node->origin.index != *(size_t *)user;
}

/* No node is dead or in a lane that does not exist. Counts the pieces of each op. */
static void check_nodes(const struct triga_graph *graph, const uint32_t *lane_of,
			const struct split_request *request, size_t *pieces)
{
	const struct triga_node *node;

	for_each_node(node, graph) {
		bool serves = node->op == TRIGA_OP_SLICE || node->op == TRIGA_OP_CONCAT;

		assert_true(node->outputs[0]->readers);
		if (lane_of[node->index] == NO_LANE)
			continue;
		assert_in_range(lane_of[node->index], 0, request->lane_count - 1);
		assert_true(serves || may_split(request->user, node));
		pieces[node->op]++;
	}
}

static void check_graph(int seed, size_t *pieces)
{
	struct maker maker = { .state = seed };
	double shares[MAX_LANES], total = 0;
	size_t kept_whole = pick(&maker, 0, 2 * STEPS);
	struct split_request request = { .shares = shares, .may_split = may_split };
	struct triga_shape shapes[2];
	void *before[2], *after[2];
	struct arena arena = { 0 };
	uint32_t *lane_of;

	make_graph(&maker);
	request.lane_count = seed % 16 ? pick(&maker, 2, 4) : MAX_LANES;
	request.least_flops = sometimes(&maker) ? 5000 : 0;
	request.seed = seed % 3 ? seed : 0;
	request.user = &kept_whole;
	for (size_t lane = 0; lane < request.lane_count; lane++)
		total += shares[lane] = pick(&maker, 1, 6);
	for (size_t lane = 0; lane < request.lane_count; lane++)
		shares[lane] /= total;
	for (size_t i = 0; i < 2; i++)
		shapes[i] = maker.graph->outputs[i]->shape;

	evaluate(maker.graph, before);
	expect_success(split_graph(&maker.graph, &request, &arena, &lane_of));
	evaluate(maker.graph, after);
	for (size_t i = 0; i < 2; i++) {
		assert_true(triga_shape_equal(&maker.graph->outputs[i]->shape, &shapes[i]));
		expect_same(maker.graph->outputs[i], after[i], before[i], seed);
	}
	check_nodes(maker.graph, lane_of, &request, pieces);
	triga_graph_destroy(maker.graph);
	arena_free(&arena);
}

static void splitting_keeps_results(void **state)
{
	static const enum triga_op ops[] = {
		TRIGA_OP_RESHAPE, TRIGA_OP_TRANSPOSE, TRIGA_OP_PAD,	TRIGA_OP_UNARY,
		TRIGA_OP_BINARY,  TRIGA_OP_SELECT,    TRIGA_OP_CAST,	TRIGA_OP_REDUCE,
		TRIGA_OP_POOL,	  TRIGA_OP_MATMUL,    TRIGA_OP_CONV,	TRIGA_OP_DECONV,
		TRIGA_OP_RESIZE,  TRIGA_OP_NORM,      TRIGA_OP_SOFTMAX, TRIGA_OP_ATTENTION,
	};
	size_t pieces[TRIGA_OP_ATTENTION + 1] = { 0 };

	for (int seed = 1; seed <= GRAPHS; seed++)
		check_graph(seed, pieces);
	for (size_t i = 0; i < LENGTH(ops); i++)
		assert_in_range(pieces[ops[i]], GRAPHS / 20, SIZE_MAX);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(splitting_keeps_results),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
