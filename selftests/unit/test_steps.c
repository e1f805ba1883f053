// SPDX-License-Identifier: MIT
/* Steps and callbacks. Callbacks only take notes: a failed assertion would leave the run. */
#include <math.h>
#include <stdio.h>

#include "sessions.h"

#define HEIGHT 3
#define WIDTH 5
#define PIXELS ((size_t)HEIGHT * WIDTH)

struct notes {
	struct triga_session *session;
	char text[512];
	int calls;
	int stop_at;
};

static struct triga_session *chain_on_reference(void)
{
	struct triga_session *session = session_of(
		chain_model(),
		SESSION_OPTIONS(.runtime_options = RUNTIME_OPTIONS(.devices = "reference")));

	feed_floats(session, "x", TRIGA_SHAPE(1), FLOATS(3));
	return session;
}

static void describes_each_step(void **state)
{
	struct triga_session *session = chain_on_reference();
	const struct triga_step *step;

	assert_int_equal(triga_session_step_count(session), 0);
	expect_success(triga_session_prepare(session));
	assert_int_equal(triga_session_step_count(session), 3);
	expect_null(triga_session_step(session, 3), "net: there is no step 3");
	assert_string_equal(triga_step_name(triga_session_step(session, 0)), "flip");

	step = triga_session_step(session, 1);
	assert_int_equal(triga_step_index(step), 1);
	assert_string_equal(triga_step_name(step), "sum");
	assert_string_equal(triga_step_type(step), "add");
	assert_string_equal(triga_step_kernel(step), "reference");
	assert_string_equal(triga_step_device(step), "reference");
	assert_string_equal(triga_step_reason(step), "preferred device");
	assert_int_equal(triga_step_input_count(step), 1);
	assert_int_equal(triga_step_output_count(step), 1);
	assert_string_equal(triga_tensor_name(triga_step_input(step, 0)), "negated");
	expect_shape(triga_step_output(step, 0), "[1]");
	expect_null(triga_step_input(step, 1), "no tensor 1");
	triga_session_destroy(session);
}

static void note_tensor(struct notes *notes, const struct triga_tensor *tensor)
{
	size_t length = strlen(notes->text);
	char content[16] = "?";
	float number;

	if (!triga_tensor_read(tensor, &number, sizeof(number), TRIGA_LAYOUT_DECLARED))
		snprintf(content, sizeof(content), "%g", number);
	snprintf(notes->text + length, sizeof(notes->text) - length, "%s=%s ",
		 triga_tensor_name(tensor), content);
}

static int note_tensors(void *user, const struct triga_step *step)
{
	note_tensor(user, triga_step_input(step, 0));
	note_tensor(user, triga_step_output(step, 0));
	return 0;
}

static void shows_inputs_before_and_outputs_after(void **state)
{
	struct triga_session *session = chain_on_reference();
	struct notes notes = { 0 };
	float number;

	triga_session_set_callbacks(session, note_tensors, note_tensors, &notes);
	expect_success(triga_session_run(session));
	assert_string_equal(
		notes.text,
		"x=3 negated=? x=? negated=-3 negated=-3 sum=? negated=? sum=-2 sum=-2 y=? sum=? y=-6 ");
	expect_failure(triga_tensor_read(triga_step_output(triga_session_step(session, 2), 0),
					 &number, sizeof(number), TRIGA_NCHW),
		       -ENODATA, "net: tensor \"y\": ");
	triga_session_destroy(session);
}

struct capture {
	uint64_t conv_flops;
	struct triga_shape shape;
	float planes[CONVNET_OUT * PIXELS];
	float pixels[CONVNET_OUT * PIXELS];
};

static int capture_relu(void *user, const struct triga_step *step)
{
	const struct triga_tensor *output = triga_step_output(step, 0);
	struct capture *capture = user;

	if (!strcmp(triga_step_type(step), "conv"))
		capture->conv_flops = triga_step_flops(step);
	if (strcmp(triga_tensor_name(output), "relu") != 0)
		return 0;
	capture->shape = *triga_tensor_shape(output);
	return triga_tensor_read(output, capture->planes, sizeof(capture->planes), TRIGA_NCHW) ||
	       triga_tensor_read(output, capture->pixels, sizeof(capture->pixels), TRIGA_NHWC);
}

/* The device holds "relu" with its channels last. */
static void expect_declared_order(const char *device)
{
	struct triga_session *session =
		session_of(convnet_model(),
			   SESSION_OPTIONS(.runtime_options = RUNTIME_OPTIONS(.devices = device)));
	float *x = seeded_floats(CONVNET_IN * PIXELS, 5);
	float conv[CONVNET_OUT * PIXELS], y[CONVNET_OUT];
	struct capture capture = { 0 };

	convnet_compute(x, HEIGHT, WIDTH, conv, y);
	feed_floats(session, "x", TRIGA_SHAPE(1, CONVNET_IN, HEIGHT, WIDTH), x,
		    CONVNET_IN * PIXELS);
	triga_session_set_callbacks(session, NULL, capture_relu, &capture);
	expect_success(triga_session_run(session));
	expect_output(session, "y", y, LENGTH(y));
	assert_true(triga_shape_equal(&capture.shape, TRIGA_SHAPE(1, CONVNET_OUT, HEIGHT, WIDTH)));
	assert_in_range(capture.conv_flops / LENGTH(conv), 2 * 9 * CONVNET_IN,
			2 * 9 * CONVNET_IN + 2);
	for (size_t i = 0; i < LENGTH(conv); i++) {
		conv[i] = fmaxf(conv[i], 0);
		assert_true(capture.pixels[i % PIXELS * CONVNET_OUT + i / PIXELS] ==
			    capture.planes[i]);
	}
	assert_true(floats_are_close(capture.planes, conv, LENGTH(conv)));
	free(x);
	triga_session_destroy(session);
}

static void shows_tensors_in_the_declared_order(void **state)
{
	expect_declared_order("reference");
	expect_declared_order("auto");
}

static int count_and_stop(void *user, const struct triga_step *step)
{
	struct notes *notes = user;

	/* Every step is reported twice, in order, through all stages. */
	if (triga_step_index(step) != (size_t)notes->calls / 2 ||
	    triga_session_step(notes->session, triga_step_index(step)) != step)
		notes->text[0] = '!';
	return ++notes->calls == notes->stop_at;
}

static void a_callback_stops_the_run(void **state)
{
	struct triga_session *session = session_of(nonzero_model(), NULL);
	struct notes notes = { session };
	float room[3];
	int calls;

	feed_floats(session, "x", TRIGA_SHAPE(3), FLOATS(1, 0, 2));
	triga_session_set_callbacks(session, count_and_stop, count_and_stop, &notes);
	expect_success(triga_session_run(session));
	calls = notes.calls;
	assert_int_equal(calls, 2 * triga_session_step_count(session));
	for (notes.stop_at = 1; notes.stop_at <= calls; notes.stop_at++) {
		notes.calls = 0;
		expect_failure(triga_session_run(session), -ECANCELED,
			       "a callback stopped the run");
		assert_int_equal(notes.calls, notes.stop_at);
		expect_failure(triga_tensor_read(triga_session_output(session, "negated"), room,
						 sizeof(room), TRIGA_NCHW),
			       -ENODATA, "no data");
	}
	assert_string_equal(notes.text, "");
	triga_session_set_callbacks(session, NULL, NULL, NULL);
	expect_success(triga_session_run(session));
	expect_output(session, "picked", FLOATS(1, 2));
	triga_session_destroy(session);
}

static int meddle(void *user, const struct triga_step *step)
{
	struct triga_tensor *x = triga_session_input(user, "x");
	float data[2] = { 0 };
	void *mapping;

	return triga_session_run(user) != -EBUSY || triga_session_prepare(user) != -EBUSY ||
	       triga_session_trim(user, 100) != -EBUSY ||
	       triga_tensor_resize(x, TRIGA_SHAPE(1)) != -EBUSY ||
	       triga_tensor_write(x, data, sizeof(data), TRIGA_NCHW) != -EBUSY ||
	       triga_tensor_bind(x, data, sizeof(data)) != -EBUSY ||
	       triga_tensor_map(x, TRIGA_MAP_WRITE, &mapping) != -EBUSY;
}

static void a_callback_cannot_change_the_session(void **state)
{
	struct triga_session *session = session_of(chain_model(), NULL);

	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(2, 3));
	triga_session_set_callbacks(session, meddle, meddle, session);
	expect_success(triga_session_run(session));
	assert_non_null(strstr(triga_error(), "the session is running"));
	expect_output(session, "y", FLOATS(-2, -6));
	triga_session_destroy(session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(describes_each_step),
		cmocka_unit_test(shows_inputs_before_and_outputs_after),
		cmocka_unit_test(shows_tensors_in_the_declared_order),
		cmocka_unit_test(a_callback_stops_the_run),
		cmocka_unit_test(a_callback_cannot_change_the_session),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
