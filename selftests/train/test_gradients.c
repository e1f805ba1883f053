// SPDX-License-Identifier: MIT
/* triga_graph_add_gradients(), where finite differences have no answer. */
#include <math.h>

#include <triga/gradient.h>

#include "notation.h"
#include "sessions.h"

#define SURROGATE(...) \
	TRIGA_OPTIONS(triga_gradient_options, &(struct triga_surrogate){ __VA_ARGS__ }, 1)

static const struct triga_value *gradient_of(struct triga_graph *graph,
					     const struct triga_value *loss,
					     const struct triga_value *x,
					     const struct triga_gradient_options *options)
{
	const struct triga_value *gradient;

	expect_success(triga_graph_add_gradients(graph, loss, &x, 1, options, &gradient));
	return gradient;
}

/* The graph has one input, and no output yet. */
static void expect_result(struct triga_graph *graph, const struct triga_value *result,
			  const float *x, size_t inputs, const float *expected, size_t count)
{
	float actual[8];

	assert_int_equal(triga_shape_elements(triga_value_shape(result)), count);
	triga_graph_add_output(graph, result);
	expect_success(triga_graph_evaluate(graph, (const void *[]){ x }, (void *[]){ actual }));
	assert_true(floats_are_close(actual, expected, count));
}

static const struct triga_value *times(struct triga_graph *graph, const struct triga_value *a,
				       const struct triga_value *b)
{
	return triga_graph_add_binary(graph, TRIGA_MUL, a, b);
}

static void a_surrogate_gets_the_gradient(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[2]");
	const struct triga_value *smooth = times(graph, x, x);
	const struct triga_value *rounded = triga_graph_add_unary(graph, TRIGA_ROUND, smooth);
	const struct triga_value *loss = times(graph, rounded, rounded);

	/* 2 round(x^2) times 2 x */
	expect_result(graph, gradient_of(graph, loss, x, SURROGATE(rounded, smooth)),
		      FLOATS(1.5f, -2), FLOATS(12, -32));
}

static void no_surrogate_stops_the_gradient(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[2]");
	const struct triga_value *factor = times(graph, x, x);

	expect_result(graph,
		      gradient_of(graph, times(graph, factor, x), x, SURROGATE(factor, NULL)),
		      FLOATS(3, -2), FLOATS(9, 4));
}

static const struct triga_value *quantised(struct triga_graph *graph, const struct triga_value *x)
{
	const struct triga_value *scale = notation_value(graph, "float32[] = 0.5");

	x = TRIGA_ADD_NODE(graph, TRIGA_OP_QUANTISE, &(struct triga_quantise_attrs){ TRIGA_INT8 },
			   x, scale);
	return triga_graph_add_node(graph, TRIGA_OP_DEQUANTISE, NULL, 0, TRIGA_INPUTS(x, scale),
				    NULL);
}

static void a_surrogate_goes_round_what_has_no_gradient(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[2]");
	const struct triga_value *y = quantised(graph, x);

	expect_result(graph, gradient_of(graph, times(graph, y, y), x, SURROGATE(y, x)),
		      FLOATS(1.1f, -2.4f), FLOATS(2, -5));
}

static void what_is_off_the_path_is_not_refused(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[2]");
	const struct triga_value *inner = quantised(graph, x);

	quantised(graph, inner);
	expect_result(graph, gradient_of(graph, times(graph, inner, inner), inner, NULL),
		      FLOATS(1.1f, -2.4f), FLOATS(2, -5));
}

static void an_unused_value_gets_zeros(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[2]");
	const struct triga_value *unused = triga_graph_add_unary(graph, TRIGA_EXP, x);

	expect_result(graph, gradient_of(graph, x, unused, NULL), FLOATS(1, 2), FLOATS(0, 0));
}

static void a_gradient_has_a_gradient(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[2]");
	const struct triga_value *cube = times(graph, times(graph, x, x), x);

	expect_result(graph, gradient_of(graph, gradient_of(graph, cube, x, NULL), x, NULL),
		      FLOATS(1, -2), FLOATS(6, -12));
}

static void halves_have_gradients(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[2]");
	const struct triga_value *half = triga_graph_add_cast(graph, x, TRIGA_FLOAT16);

	expect_result(graph, gradient_of(graph, times(graph, half, half), x, NULL),
		      FLOATS(1.5f, -2), FLOATS(3, -4));
}

/* The next three are as in PyTorch. */
static void a_relu_is_flat_at_zero(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[3]");

	expect_result(graph, gradient_of(graph, add_relu(graph, x), x, NULL), FLOATS(-1, 0, 1),
		      FLOATS(0, 0, 1));
}

static void equal_maxima_share(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[3]");
	const struct triga_value *most = TRIGA_ADD_NODE(
		graph, TRIGA_OP_REDUCE, &(struct triga_reduce_attrs){ TRIGA_REDUCE_MAX }, x);

	expect_result(graph, gradient_of(graph, most, x, NULL), FLOATS(2, 1, 2),
		      FLOATS(0.5f, 0, 0.5f));
}

static void a_pool_takes_its_first_maximum(void **state)
{
	struct triga_pool_attrs pool = { TRIGA_POOL_MAX, 0, { 2 }, { .before = { 2 } } };
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[1,3,1]");

	/* The first window holds only padding. */
	expect_result(graph,
		      gradient_of(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_POOL, &pool, x), x, NULL),
		      FLOATS(2, 2, 2), FLOATS(2, 1, 0));
}

static void expect_refusal(const char *loss_text, const char *value_text, const char *message)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *loss = notation_value(graph, loss_text);
	const struct triga_value *value = notation_value(graph, value_text), *gradient = value;

	expect_failure(triga_graph_add_gradients(graph, loss, &value, 1, NULL, &gradient), -EINVAL,
		       message);
	assert_null(gradient);
	assert_int_equal(triga_graph_status(graph), -EINVAL);
	triga_graph_destroy(graph);
}

static void unfit_values_are_refused(void **state)
{
	expect_refusal("int32[2]", "float32[2]", "the loss");
	expect_refusal("float32[?]", "float32[2]", "the loss");
	expect_refusal("float32[2]", "int32[2]", "value 0");
	expect_refusal("float32[2]", "float32[2] = 1 2", "value 0");
	expect_refusal("float32[2]", "float32[...]", "value 0");
}

static void a_value_of_another_graph_is_refused(void **state)
{
	struct triga_graph *graph = *state, *other = new_graph();
	const struct triga_value *x = notation_value(other, "float32[2]"), *gradient;

	expect_failure(triga_graph_add_gradients(graph, notation_value(graph, "float32[2]"), &x, 1,
						 NULL, &gradient),
		       -EINVAL, "value 0");
	triga_graph_destroy(other);
}

static void a_later_surrogate_is_refused(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[2]"), *gradient;
	const struct triga_value *y = times(graph, x, x), *loss = times(graph, y, y);

	expect_failure(triga_graph_add_gradients(graph, loss, &x, 1, SURROGATE(y, loss), &gradient),
		       -EINVAL, "surrogate 0");
}

static void an_unknown_shape_on_the_path_is_named(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[2]"), *y, *gradient;

	triga_graph_set_origin(graph, "open", "Mul");
	y = times(graph, x, notation_value(graph, "float32[?,2]"));
	y = TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, &(struct triga_reduce_attrs){ 0 }, y);
	expect_failure(triga_graph_add_gradients(graph, y, &x, 1, NULL, &gradient), -EINVAL,
		       "node \"open\"");
}

static void an_earlier_failure_is_kept(void **state)
{
	struct triga_graph *graph = *state;
	const struct triga_value *x = notation_value(graph, "float32[2]"), *gradient;
	const struct triga_value *loss = times(graph, x, notation_value(graph, "float32[3]"));

	expect_failure(triga_graph_add_gradients(graph, loss, &x, 1, NULL, &gradient), -EINVAL,
		       "broadcast");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		graph_test(a_surrogate_gets_the_gradient),
		graph_test(no_surrogate_stops_the_gradient),
		graph_test(a_surrogate_goes_round_what_has_no_gradient),
		graph_test(what_is_off_the_path_is_not_refused),
		graph_test(an_unused_value_gets_zeros),
		graph_test(a_gradient_has_a_gradient),
		graph_test(halves_have_gradients),
		graph_test(a_relu_is_flat_at_zero),
		graph_test(equal_maxima_share),
		graph_test(a_pool_takes_its_first_maximum),
		cmocka_unit_test(unfit_values_are_refused),
		graph_test(a_value_of_another_graph_is_refused),
		graph_test(a_later_surrogate_is_refused),
		graph_test(an_unknown_shape_on_the_path_is_named),
		graph_test(an_earlier_failure_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
