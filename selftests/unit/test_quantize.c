// SPDX-License-Identifier: MIT
/* The quantiser's C interface. */
#include <math.h>

#include <triga/quantize.h>

#include "sessions.h"

#define SIDE 6
#define PIXELS (SIDE * SIDE * CONVNET_IN)
#define SAMPLES 4
#define DEPTH 32

#define OPTIONS(...) TRIGA_OPTIONS(triga_quantize_options, __VA_ARGS__)
#define WITH_SAMPLES(...) OPTIONS(.sample_count = SAMPLES, .sample = give_image, __VA_ARGS__)
#define WITHOUT_SAMPLES(...) OPTIONS(.mode = TRIGA_QUANTIZE_WEIGHTS_INT8, __VA_ARGS__)

struct caller {
	size_t samples_given;
	size_t steps_left;
};

static int give_image(void *user, size_t index, struct triga_session *session)
{
	float *x = seeded_floats(PIXELS, index + 1);
	struct caller *caller = user;

	if (caller)
		caller->samples_given++;
	feed_floats(session, "x", TRIGA_SHAPE(1, CONVNET_IN, SIDE, SIDE), x, PIXELS);
	free(x);
	return 0;
}

static int give_nothing(void *user, size_t index, struct triga_session *session)
{
	return user ? triga_fail(-EIO, "the camera is off") : 0;
}

static int count_down(void *user, const char *stage, size_t done, size_t total)
{
	struct caller *caller = user;

	assert_true(stage[0] && done >= 1 && done <= total);
	return !caller->steps_left--;
}

static double error_of(struct triga_session *session, const float *expected, size_t count)
{
	float *got = calloc(count, sizeof(*got));
	double noise = 0, signal = 0;

	expect_success(triga_session_run(session));
	expect_success(triga_tensor_read(triga_session_output(session, "y"), got,
					 count * sizeof(*got), TRIGA_LAYOUT_DECLARED));
	for (size_t i = 0; i < count; i++) {
		noise += pow(got[i] - expected[i], 2);
		signal += pow(expected[i], 2);
	}
	free(got);
	triga_session_destroy(session);
	return sqrt(noise / signal);
}

/* It consumes @model, so that what comes of it is seen to need nothing of that. */
static int quantize(struct triga_model *model, const struct triga_quantize_options *options,
		    struct triga_model **result, struct triga_quantize_report **report)
{
	int err = triga_model_quantize(model, options, result, report);

	triga_model_destroy(model);
	assert_true(!err == !!*result);
	return err;
}

static void the_result_and_report_outlive_the_model(void **state)
{
	float *x = seeded_floats(PIXELS, 99), y[CONVNET_OUT];
	const struct triga_quantize_layer *layer;
	struct triga_quantize_report *report;
	struct triga_session *session;
	struct caller caller = { 0 };
	struct triga_model *result;

	expect_success(quantize(convnet_model(), WITH_SAMPLES(.user = &caller), &result, &report));
	assert_int_equal(caller.samples_given, SAMPLES);
	assert_int_equal(report->layer_count, 1);
	assert_true(report->error > 0 && report->error < 0.02);
	layer = report->layers[0];
	assert_int_equal(layer->size, sizeof(*layer));
	assert_string_equal(layer->name, "layer");
	assert_int_equal(layer->weights_type, TRIGA_INT8);
	assert_int_equal(layer->input_type, TRIGA_INT8);
	assert_int_equal(layer->weight_count, 9 * CONVNET_IN * CONVNET_OUT);
	assert_true(isnan(layer->sensitivity));
	triga_quantize_report_destroy(report);

	session = session_of(result, NULL);
	convnet_compute(x, SIDE, SIDE, NULL, y);
	feed_floats(session, "x", TRIGA_SHAPE(1, CONVNET_IN, SIDE, SIDE), x, PIXELS);
	assert_true(error_of(session, y, CONVNET_OUT) < 0.02);
	free(x);
}

/* y = relu(x * w + x + x), where one x is the bias and the other the residual. */
static void an_epilogue_is_kept(void **state)
{
	struct triga_matmul_attrs attrs = { .activation = { TRIGA_CLIP, 0, INFINITY } };
	float *w = seeded_floats(DEPTH * DEPTH, 1), *x = seeded_floats(DEPTH, 2), y[DEPTH];
	struct triga_graph *graph = new_graph();
	const struct triga_value *row, *vector, *weights;
	struct triga_session *session;
	struct triga_model *result;

	vector = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(DEPTH));
	row = triga_graph_add_reshape(graph, vector, TRIGA_SHAPE(1, DEPTH));
	weights = triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(DEPTH, DEPTH), w, 0);
	add_named_output(graph,
			 TRIGA_ADD_NODE(graph, TRIGA_OP_MATMUL, &attrs, row, weights, vector, row),
			 "y");
	for (int column = 0; column < DEPTH; column++) {
		y[column] = 2 * x[column];
		for (int i = 0; i < DEPTH; i++)
			y[column] += x[i] * w[i * DEPTH + column];
		y[column] = fmaxf(y[column], 0);
	}
	expect_success(quantize(model_of(graph), OPTIONS(.mode = TRIGA_QUANTIZE_WEIGHTS_INT8),
				&result, NULL));
	session = session_of(result, NULL);
	feed_floats(session, "x", NULL, x, DEPTH);
	assert_true(error_of(session, y, DEPTH) < 0.01);
	free(w);
	free(x);
}

static void it_can_be_stopped_at_any_step(void **state)
{
	struct triga_model *result;
	size_t steps = 0;
	int err;

	do {
		struct caller caller = { .steps_left = steps++ };

		err = quantize(convnet_model(),
			       WITH_SAMPLES(.progress = count_down, .user = &caller, .threads = 1,
					    .max_error = 1e-9),
			       &result, NULL);
	} while (err == -ECANCELED);
	expect_failure(err, -ERANGE, "net: the error budget of 1e-09 leaves no layer");
	assert_true(steps > 3 * SAMPLES);
}

static void expect_refusal(const struct triga_quantize_options *options, int code, const char *text)
{
	struct triga_quantize_report *report;
	struct triga_model *result;

	expect_failure(quantize(convnet_model(), options, &result, &report), code, text);
	assert_null(report);
}

static void a_bad_sample_is_named(void **state)
{
	expect_refusal(OPTIONS(.sample_count = 1, .sample = give_nothing, .user = state), -EIO,
		       "net: sample 0: the camera is off");
	expect_refusal(OPTIONS(.sample_count = 1, .sample = give_nothing), -ENODATA,
		       "input \"x\": it has not been written");
}

static void bad_options_are_refused(void **state)
{
	struct {
		struct triga_quantize_options known;
		uint64_t newer;
	} grown = { { sizeof(grown), TRIGA_QUANTIZE_WEIGHTS_INT8 }, 1 };

	expect_refusal(NULL, -ENODATA, "needs samples");
	expect_refusal(&(struct triga_quantize_options){ 0 }, -EINVAL, "the size field");
	expect_refusal(&grown.known, -E2BIG, "a field is set");
	expect_refusal(OPTIONS(.sample_count = 1), -EINVAL, "need a callback");
	expect_refusal(OPTIONS(.mode = 99), -EINVAL, "the mode is unknown");
	expect_refusal(WITH_SAMPLES(.method = 99), -EINVAL, "the method is unknown");
	expect_refusal(WITH_SAMPLES(.max_error = NAN), -EINVAL, "must be above 0");
	expect_refusal(WITH_SAMPLES(.percentile = 99), -EINVAL, "only the method percentile");
	expect_refusal(WITH_SAMPLES(.block_size = 64), -EINVAL, "only int4");
	expect_refusal(WITH_SAMPLES(.keep_float = NAMES("dense")), -ENOENT, "\"dense\"");
	expect_refusal(OPTIONS(.mode = TRIGA_QUANTIZE_WEIGHTS_FP16, .max_error = 1), -EINVAL,
		       "needs samples");
	expect_refusal(OPTIONS(.sample_count = SIZE_MAX, .sample = give_image), -EINVAL, "at most");
	expect_refusal(WITHOUT_SAMPLES(.sample = give_image), -EINVAL, "needs a sample count");
	expect_refusal(WITHOUT_SAMPLES(.no_bias_correction = 1), -EINVAL, "needs samples");
	expect_refusal(WITHOUT_SAMPLES(.threads = 1), -EINVAL, "need samples");
	expect_failure(triga_model_quantize(NULL, NULL, NULL, NULL), -EINVAL, "needs a model");
	triga_quantize_report_destroy(NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_result_and_report_outlive_the_model),
		cmocka_unit_test(an_epilogue_is_kept),
		cmocka_unit_test(it_can_be_stopped_at_any_step),
		cmocka_unit_test(a_bad_sample_is_named),
		cmocka_unit_test(bad_options_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
