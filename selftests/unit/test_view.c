// SPDX-License-Identifier: MIT
/* What a device asks of a static node: views, axes, pads and taps. */
#include "op_case.h"

#define RESHAPE OP(RESHAPE, reshape, TRIGA_RESHAPE_TO)
#define VIEW(offset, ...) (&(struct triga_view){ offset, { __VA_ARGS__ } })

#define NODE(op, ...) triga_value_producer(case_add(*state, op, CASE_LIST(__VA_ARGS__)))

/* The stride of an axis of length 1 does not matter. */
static void assert_view(const struct triga_node *node, const struct triga_view *input,
			const struct triga_view *expected)
{
	const struct triga_shape *shape = triga_value_shape(triga_node_output(node, 0));
	struct triga_view view = *input;

	assert_true(triga_node_view(node, &view, &view));
	assert_int_equal(view.offset, expected->offset);
	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] != 1)
			assert_int_equal(view.strides[axis], expected->strides[axis]);
	}
}

static void dense_is_row_major(void **state)
{
	struct triga_view view;

	triga_view_dense(TRIGA_SHAPE(2, 3, 4), &view);
	assert_memory_equal(&view, VIEW(0, 12, 4, 1), sizeof(view));
}

static void movement_composes_with_the_input_view(void **state)
{
	const struct triga_view *input = VIEW(7, 100, 2);

	assert_view(NODE(OP(UNARY, unary, TRIGA_IDENTITY), "int8[4,5]"), input, input);
	assert_view(NODE(OP(TRANSPOSE, transpose, 0), "int8[4,5]"), input, VIEW(7, 2, 100));
	assert_view(NODE(PLAIN_OP(BROADCAST), "int8[4,1]", "int64[3] = 2 1 3"), input,
		    VIEW(7, 0, 100, 0));
	assert_view(NODE(PLAIN_OP(SLICE), "int8[4,5]", "int64[2] = 1 -1", "int64[2] = 9 0", NULL,
			 "int64[2] = 2 -3"),
		    input, VIEW(115, 200, -6));
}

static void reshape_splits_and_merges_what_is_evenly_spaced(void **state)
{
	assert_view(NODE(RESHAPE, "int8[4,6]", "int64[4] = 2 2 3 2"), VIEW(3, 1, 4),
		    VIEW(3, 2, 1, 8, 4));
	assert_view(NODE(RESHAPE, "int8[2,3,4]", "int64[2] = 6 4"), VIEW(0, 30, 10, 1),
		    VIEW(0, 10, 1));
	assert_view(NODE(RESHAPE, "int8[2,1,3]", "int64[3] = 3 2 1"), VIEW(5, -3, 99, -1),
		    VIEW(5, -2, -1, 0));
	assert_view(NODE(RESHAPE, "int8[2,3]", "int64[1] = 6"), VIEW(0, 0, 0), VIEW(0, 0));
}

static void other_nodes_are_no_views(void **state)
{
	const struct triga_view *input = VIEW(0, 10, 1);
	struct triga_view view;

	assert_false(triga_node_view(NODE(RESHAPE, "int8[2,3]", "int64[1] = 6"), input, &view));
	assert_false(triga_node_view(NODE(RESHAPE, "int8[2,3]", "int64[2] = 3 2"), input, &view));
	assert_false(triga_node_view(NODE(OP(UNARY, unary, TRIGA_NEG), "int8[2,3]"), input, &view));
	assert_false(triga_node_view(NODE(OP(TRANSPOSE, transpose, 0), "int8[?,3]"), input, &view));
}

static void axes_count_from_the_start(void **state)
{
	assert_int_equal(triga_node_axes(NODE(OP(REDUCE, reduce, 0), "int8[2,3,4]")), 7);
	assert_int_equal(
		triga_node_axes(NODE(OP(REDUCE, reduce, 0), "int8[2,3,4]", "int64[1] = -1")), 4);
	assert_int_equal(triga_node_axes(NODE(OP(NORM, norm, 3), "float32[2,3,4]")), 6);
}

static void pads_cover_every_axis(void **state)
{
	int64_t before[TRIGA_MAX_RANK], after[TRIGA_MAX_RANK];

	triga_node_pads(NODE(OP(PAD, pad, 0), "int8[2,3,4]", "int64[4] = 1 2 -3 4", NULL,
			     "int64[2] = -1 0"),
			before, after);
	assert_memory_equal(before, ((int64_t[]){ 2, 0, 1 }), 3 * sizeof(int64_t));
	assert_memory_equal(after, ((int64_t[]){ 4, 0, -3 }), 3 * sizeof(int64_t));
}

static void resize_taps_stay_inside(void **state)
{
	const struct triga_node *node =
		NODE(OP(RESIZE, resize, TRIGA_RESIZE_LINEAR), "float32[3,4]", "int64[2] = 3 8");
	int64_t indices[TRIGA_MAX_RESIZE_TAPS];
	double weights[TRIGA_MAX_RESIZE_TAPS];
	unsigned int count;

	assert_int_equal(triga_node_resize_taps(node, 0, 2, indices, weights), 1);
	assert_true(indices[0] == 2 && weights[0] == 1);
	assert_int_equal(triga_node_resize_taps(node, 1, 3, indices, weights), 2);
	assert_true(indices[0] == 1 && weights[0] == 0.75 && indices[1] == 2 && weights[1] == 0.25);
	count = triga_node_resize_taps(node, 1, 7, indices, weights);
	assert_true(indices[0] == 3 && indices[count - 1] == 3);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		graph_test(dense_is_row_major),
		graph_test(movement_composes_with_the_input_view),
		graph_test(reshape_splits_and_merges_what_is_evenly_spaced),
		graph_test(other_nodes_are_no_views),
		graph_test(axes_count_from_the_start),
		graph_test(pads_cover_every_axis),
		graph_test(resize_taps_stay_inside),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
