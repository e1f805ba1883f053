// SPDX-License-Identifier: MIT
/* Assertions on calls and tensors, and the models that several tests share. */
#include <math.h>

#include "sessions.h"

#define CONVNET_TAPS 9
#define CONVNET_WEIGHTS ((size_t)CONVNET_OUT * CONVNET_TAPS * CONVNET_IN)
#define WEIGHT_SEED 1
#define BIAS_SEED 2

/* No test reads or writes the user's compile cache. One that needs a cache names its own. */
static __attribute__((constructor)) void avoid_the_real_cache(void)
{
	setenv("TRIGA_CACHE_DIR", "/dev/null", 1);
}

void expect_status_at(int status, int code, const char *text, const char *file, int line)
{
	if (status == code && strstr(triga_error(), text))
		return;
	print_error("expected %d with \"%s\", but got %d with \"%s\"\n", code, text, status,
		    triga_error());
	_fail(file, line);
}

void expect_shape(const struct triga_tensor *tensor, const char *text)
{
	char actual[TRIGA_SHAPE_TEXT];

	assert_string_equal(triga_shape_text(triga_tensor_shape(tensor), actual), text);
}

static float *new_floats(size_t count)
{
	float *numbers = calloc(count + 1, sizeof(*numbers));

	if (!numbers)
		abort();
	return numbers;
}

float *seeded_floats(size_t count, unsigned int seed)
{
	float *numbers = new_floats(count);

	for (size_t i = 0; i < count; i++)
		numbers[i] = (float)(rand_r(&seed) % 2001 - 1000) / 1000;
	return numbers;
}

bool floats_are_close(const float *actual, const float *expected, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!(fabsf(actual[i] - expected[i]) <= 1e-3f * (1 + fabsf(expected[i])))) {
			print_error("element %zu is %g, not %g\n", i, actual[i], expected[i]);
			return false;
		}
	}
	return true;
}

struct triga_graph *new_graph(void)
{
	struct triga_graph *graph;

	expect_success(triga_graph_create(&graph));
	return graph;
}

void add_named_output(struct triga_graph *graph, const struct triga_value *value, const char *name)
{
	triga_graph_add_output(graph, triga_graph_name(graph, value, name));
}

const struct triga_value *add_relu(struct triga_graph *graph, const struct triga_value *x)
{
	struct triga_unary_attrs relu = { TRIGA_CLIP, 0, INFINITY };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_UNARY, &relu, x);
}

struct triga_model *model_of(struct triga_graph *graph)
{
	struct triga_model *model;

	expect_success(triga_model_from_graph(
		graph, TRIGA_OPTIONS(triga_model_options, .name = "net"), &model));
	return model;
}

struct triga_session *session_of(struct triga_model *model,
				 const struct triga_session_options *options)
{
	struct triga_session *session;

	expect_success(triga_session_create(model, options, &session));
	triga_model_destroy(model);
	return session;
}

static void feed(struct triga_session *session, const char *name, const struct triga_shape *shape,
		 const void *data, size_t bytes)
{
	struct triga_tensor *input = triga_session_input(session, name);

	if (shape)
		expect_success(triga_tensor_resize(input, shape));
	expect_success(triga_tensor_write(input, data, bytes, TRIGA_LAYOUT_DECLARED));
}

void feed_floats(struct triga_session *session, const char *name, const struct triga_shape *shape,
		 const float *data, size_t count)
{
	feed(session, name, shape, data, count * sizeof(*data));
}

void feed_ints(struct triga_session *session, const char *name, const struct triga_shape *shape,
	       const int64_t *data, size_t count)
{
	feed(session, name, shape, data, count * sizeof(*data));
}

void expect_floats(const struct triga_tensor *tensor, const float *expected, size_t count)
{
	float *actual = new_floats(count);

	expect_success(
		triga_tensor_read(tensor, actual, count * sizeof(*actual), TRIGA_LAYOUT_DECLARED));
	assert_int_equal(triga_tensor_type(tensor), TRIGA_FLOAT32);
	assert_int_equal(triga_shape_elements(triga_tensor_shape(tensor)), count);
	assert_true(floats_are_close(actual, expected, count));
	free(actual);
}

void expect_output(struct triga_session *session, const char *name, const float *expected,
		   size_t count)
{
	expect_floats(triga_session_output(session, name), expected, count);
}

struct triga_memory_use memory_of(const struct triga_session *session)
{
	struct triga_memory_use use = { .size = sizeof(use) };

	expect_success(triga_session_memory(session, &use));
	return use;
}

struct triga_model *chain_model(void)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x, *one, *negated, *sum;

	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(TRIGA_UNKNOWN));
	one = triga_graph_name(graph, triga_graph_add_scalar(graph, TRIGA_FLOAT32, 1), "one");
	triga_graph_set_origin(graph, "flip", "Neg");
	negated = triga_graph_name(graph, triga_graph_add_unary(graph, TRIGA_NEG, x), "negated");
	triga_graph_set_origin(graph, NULL, NULL);
	sum = triga_graph_name(graph, triga_graph_add_binary(graph, TRIGA_ADD, negated, one),
			       "sum");
	triga_graph_set_origin(graph, "product", "Mul");
	add_named_output(graph, triga_graph_add_binary(graph, TRIGA_MUL, sum, x), "y");
	return model_of(graph);
}

struct triga_model *nonzero_model(void)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x, *found[2], *indices;
	struct triga_gather_attrs gather = { 0 };

	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(TRIGA_UNKNOWN));
	triga_graph_add_node(graph, TRIGA_OP_NONZERO, NULL, 0, TRIGA_INPUTS(x), found);
	indices = triga_graph_add_reshape(graph, found[0], TRIGA_SHAPE(-1));
	indices = triga_graph_add_node(
		graph, TRIGA_OP_SLICE, NULL, 0,
		TRIGA_INPUTS(indices, triga_graph_add_ints(graph, INTS(0)), found[1]), NULL);
	add_named_output(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_GATHER, &gather, x, indices),
			 "picked");
	add_named_output(graph, triga_graph_add_unary(graph, TRIGA_NEG, x), "negated");
	return model_of(graph);
}

static const struct triga_value *add_seeded(struct triga_graph *graph,
					    const struct triga_shape *shape, unsigned int seed)
{
	float *data = seeded_floats(triga_shape_elements(shape), seed);
	const struct triga_value *value =
		triga_graph_add_constant(graph, TRIGA_FLOAT32, shape, data, 0);

	free(data);
	return value;
}

struct triga_model *convnet_model(void)
{
	struct triga_conv_attrs conv = { .window = { .before = { 1, 1 }, .after = { 1, 1 } } };
	struct triga_reduce_attrs mean = { .kind = TRIGA_REDUCE_MEAN };
	struct triga_graph *graph = new_graph();
	const struct triga_value *x, *weights, *bias;

	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32,
				  TRIGA_SHAPE(1, CONVNET_IN, TRIGA_UNKNOWN, TRIGA_UNKNOWN));
	weights = add_seeded(graph, TRIGA_SHAPE(CONVNET_OUT, 3, 3, CONVNET_IN), WEIGHT_SEED);
	bias = add_seeded(graph, TRIGA_SHAPE(CONVNET_OUT), BIAS_SEED);
	triga_graph_set_origin(graph, "layer", "Conv");
	x = triga_graph_add_transpose(graph, x, (const int32_t[]){ 0, 2, 3, 1 }, 4);
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_CONV, &conv, x, weights, bias);
	x = triga_graph_add_transpose(graph, x, (const int32_t[]){ 0, 3, 1, 2 }, 4);
	x = triga_graph_name(graph, x, "conv");
	triga_graph_set_origin(graph, "activation", "Relu");
	x = triga_graph_name(graph, add_relu(graph, x), "relu");
	triga_graph_set_origin(graph, "average", "ReduceMean");
	x = TRIGA_ADD_NODE(graph, TRIGA_OP_REDUCE, &mean, x,
			   triga_graph_add_ints(graph, INTS(2, 3)));
	add_named_output(graph, x, "y");
	return model_of(graph);
}

static float convolve(const float *x, const float *filter, int height, int width, int pixel)
{
	float sum = 0;

	for (int tap = 0; tap < CONVNET_TAPS; tap++) {
		int row = pixel / width + tap / 3 - 1;
		int column = pixel % width + tap % 3 - 1;

		if (row < 0 || row >= height || column < 0 || column >= width)
			continue;
		for (int in = 0; in < CONVNET_IN; in++)
			sum += x[(in * height + row) * width + column] *
			       filter[tap * CONVNET_IN + in];
	}
	return sum;
}

void convnet_compute(const float *x, int height, int width, float *conv, float *y)
{
	float *weights = seeded_floats(CONVNET_WEIGHTS, WEIGHT_SEED);
	float *bias = seeded_floats(CONVNET_OUT, BIAS_SEED);
	int pixels = height * width;

	for (int out = 0; out < CONVNET_OUT; out++) {
		const float *filter = weights + out * (CONVNET_WEIGHTS / CONVNET_OUT);

		y[out] = 0;
		for (int pixel = 0; pixel < pixels; pixel++) {
			float sum = bias[out] + convolve(x, filter, height, width, pixel);

			if (conv)
				conv[out * pixels + pixel] = sum;
			y[out] += fmaxf(sum, 0) / (float)pixels;
		}
	}
	free(weights);
	free(bias);
}

bool convnet_agrees(struct triga_session *session, int height, int width)
{
	struct triga_tensor *input = triga_session_input(session, "x");
	size_t count = (size_t)CONVNET_IN * height * width;
	float *x = seeded_floats(count, 100 * height + width);
	float expected[CONVNET_OUT], y[CONVNET_OUT];
	bool failed;

	convnet_compute(x, height, width, NULL, expected);
	failed = triga_tensor_resize(input, TRIGA_SHAPE(1, CONVNET_IN, height, width)) ||
		 triga_tensor_write(input, x, count * sizeof(*x), TRIGA_NCHW) ||
		 triga_session_run(session) ||
		 triga_tensor_read(triga_session_output(session, "y"), y, sizeof(y), TRIGA_NCHW);
	free(x);
	if (failed)
		print_error("%s\n", triga_error());
	return !failed && floats_are_close(y, expected, CONVNET_OUT);
}
