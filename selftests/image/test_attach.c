// SPDX-License-Identifier: MIT
/* Preprocessing that is attached to a model: on each device, in files, and refused. */
#include <stdio.h>

#include "testing.h"

#define TOLERANCE 0.02

static struct triga_model *attached(const struct scene *scene, enum triga_type type,
				    bool with_strides)
{
	struct triga_model *plain =
		picture_model(type, TRIGA_UNKNOWN, scene->channels, scene->height, scene->width);
	struct triga_image frame = scene->frame;
	struct triga_model *model;

	for (size_t i = 0; i < TRIGA_MAX_PLANES && !with_strides; i++)
		frame.planes[i].stride = 0;
	expect_success(triga_model_attach(plain, NULL, &frame, &scene->how, &model));
	triga_model_destroy(plain);
	return model;
}

static void run_scenes(const char *device, bool warps, unsigned int count)
{
	struct triga_runtime *runtime;

	expect_success(triga_runtime_create(RUNTIME_OPTIONS(.devices = device), &runtime));
	for (unsigned int trial = 0; trial < count; trial++) {
		struct triga_session *session;
		struct triga_image shared;
		struct scene scene;

		scene_seed(trial + 1);
		scene_random(&scene, warps);
		session =
			session_of(attached(&scene, TRIGA_FLOAT32, trial % 4 == 0),
				   SESSION_OPTIONS(.runtime = runtime, .strict = 1, .no_cache = 1));
		shared = in_memfd(&scene.frame);
		expect_success(
			triga_session_set_frame(session, NULL, trial % 2 ? &shared : &scene.frame));
		close(shared.planes[0].fd);
		expect_success(triga_session_run(session));
		expect_scene(triga_session_output(session, NULL), &scene, TOLERANCE);
		triga_session_destroy(session);
		scene_free(&scene);
	}
	triga_runtime_destroy(runtime);
}

static void the_cpu_resamples(void **state)
{
	run_scenes("cpu", false, 200);
}

static void the_cpu_warps(void **state)
{
	run_scenes("cpu", true, 60);
}

static void the_npu_takes_all_of_a_resampling(void **state)
{
	run_scenes("npu-sim", false, 60);
}

static void bytes_are_rounded_and_saturated(void **state)
{
	const uint8_t grey[] = { 0, 3, 4, 100, 255 };
	const int8_t expected[] = { -128, -127, -125, 19, 127 };
	struct triga_model *plain = picture_model(TRIGA_INT8, 1, 1, 1, 5), *model;
	const struct triga_image *frame = IMAGE(.format = TRIGA_FORMAT_GREY, .width = 5,
						.height = 1,
						.planes[0] = { (void *)grey, sizeof(grey) });
	struct triga_session *session;
	int8_t y[5];

	expect_success(triga_model_attach(plain, "x", frame,
					  HOW(.mean = { 87.5f }, .scale = { 1.5f }), &model));
	triga_model_destroy(plain);
	session = session_of(model, NULL);
	expect_success(triga_session_set_frame(session, "x", frame));
	expect_success(triga_session_run(session));
	expect_success(
		triga_tensor_read(triga_session_output(session, NULL), y, sizeof(y), TRIGA_NCHW));
	assert_memory_equal(y, expected, sizeof(y));
	triga_session_destroy(session);
}

static void it_is_saved_with_the_model(void **state)
{
	struct triga_mapping direct = { sizeof(direct) }, stored = { sizeof(stored) };
	char folder[] = "/tmp/triga-test-XXXXXX", path[64];
	struct triga_image frame = { sizeof(frame) };
	struct triga_session *session;
	struct triga_model *model;
	struct scene scene;

	scene_seed(1);
	scene_frame(&scene, TRIGA_FORMAT_NV21, 33, 17, 15);
	scene.how = *HOW(.rotate = 90, .fit = TRIGA_FIT_LETTERBOX, .fill = { 1, 2, 3 });
	scene.width = 10;
	scene.height = 10;
	snprintf(path, sizeof(path), "%s/net.triga", mkdtemp(folder));
	model = attached(&scene, TRIGA_FLOAT32, false);
	expect_success(triga_model_save(model, path, NULL));
	triga_model_destroy(model);

	expect_success(triga_model_open(path, NULL, &model));
	expect_success(triga_model_frame(model, NULL, &frame, &stored));
	assert_true(frame.format == TRIGA_FORMAT_NV21 && frame.width == 33 && frame.height == 17 &&
		    frame.encoding == scene.frame.encoding);
	expect_success(triga_image_to_array(&scene.frame, &scene.how,
					    TRIGA_OPTIONS(triga_array, .data = (uint8_t[300]){ 0 },
							  .bytes = 300, .type = TRIGA_UINT8,
							  .layout = TRIGA_NHWC, .channels = 3,
							  .height = 10, .width = 10),
					    &direct));
	assert_memory_equal(&direct, &stored, sizeof(direct));
	session = session_of(model, SESSION_OPTIONS(.outputs = NAMES("x")));
	expect_shape(triga_session_input(session, "x.y"), "[1, 17, 33, 1]");
	expect_shape(triga_session_input(session, "x.uv"), "[1, 9, 17, 2]");
	expect_success(triga_session_set_frame(session, NULL, &scene.frame));
	expect_success(triga_session_run(session));
	expect_scene(triga_session_output(session, "x"), &scene, TOLERANCE);
	triga_session_destroy(session);
	scene_free(&scene);
	unlink(path);
	rmdir(folder);
}

static struct triga_model *difference_model(void)
{
	const struct triga_shape *shape = TRIGA_SHAPE(1, 1, 1, 2);
	struct triga_graph *graph = new_graph();
	const struct triga_value *left = triga_graph_add_input(graph, "left", TRIGA_FLOAT32, shape);
	const struct triga_value *right =
		triga_graph_add_input(graph, "right", TRIGA_FLOAT32, shape);

	triga_graph_add_metadata(graph, "labels", "near\nfar");
	add_named_output(graph, triga_graph_add_binary(graph, TRIGA_SUB, left, right), "y");
	return model_of(graph);
}

static void each_input_has_its_own(void **state)
{
	uint8_t grey[] = { 10, 30 };
	const struct triga_image *frame = IMAGE(.format = TRIGA_FORMAT_GREY, .width = 2,
						.height = 1, .planes[0] = { grey, sizeof(grey) });
	struct triga_model *plain = difference_model(), *half, *both;
	struct triga_session *session;

	expect_failure(triga_model_attach(plain, NULL, frame, NULL, &half), -EINVAL,
		       "has 2 inputs");
	expect_failure(triga_model_attach(plain, "y", frame, NULL, &half), -ENOENT,
		       "no input \"y\"");
	expect_failure(triga_model_frame(plain, NULL, NULL, NULL), -ENOENT, "no preprocessing");
	expect_success(triga_model_attach(plain, "right", frame, HOW(.flip = TRIGA_FLIP_HORIZONTAL),
					  &half));
	expect_failure(triga_model_attach(half, "right", frame, NULL, &both), -EALREADY,
		       "\"right\"");
	expect_success(triga_model_attach(half, "left", frame, HOW(.scale = { 2 }), &both));
	triga_model_destroy(plain);
	triga_model_destroy(half);
	assert_string_equal(triga_model_label(both, 1), "far");
	session = session_of(both, NULL);
	expect_failure(triga_session_set_frame(session, NULL, frame), -EINVAL, "several inputs");
	expect_success(triga_session_set_frame(session, "left", frame));
	expect_failure(triga_session_run(session), -ENODATA, "right.pixels");
	expect_success(triga_session_set_frame(session, "right", frame));
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(20 - 30, 60 - 10));
	triga_session_destroy(session);
}

static void other_frames_are_refused(void **state)
{
	struct triga_session *session;
	struct triga_image other;
	struct scene scene;

	scene_frame(&scene, TRIGA_FORMAT_NV12, 8, 6, 0);
	scene.frame.encoding = TRIGA_BT601;
	session = session_of(attached(&scene, TRIGA_FLOAT32, false), NULL);
	other = scene.frame;
	other.encoding = TRIGA_BT709;
	expect_failure(triga_session_set_frame(session, NULL, &other), -EINVAL,
		       "it is nv12 of 8x6 in bt709, but the model takes nv12 of 8x6 in bt601");
	other = scene.frame;
	other.format = TRIGA_FORMAT_NV21;
	expect_failure(triga_session_set_frame(session, NULL, &other), -EINVAL, "it is nv21");
	other = in_memfd(&scene.frame);
	other.planes[1].offset++;
	expect_failure(triga_session_set_frame(session, NULL, &other), -ENOSPC, "plane 1");
	other.modifier = 1;
	expect_failure(triga_session_set_frame(session, NULL, &other), -EOPNOTSUPP, "modifier");
	close(other.planes[0].fd);
	expect_failure(triga_session_run(session), -ENODATA, "x.y");
	triga_session_destroy(session);
	scene_free(&scene);
}

static void inputs_that_fit_no_frame_are_refused(void **state)
{
	const struct triga_image *frame =
		IMAGE(.format = TRIGA_FORMAT_YUYV, .width = 8, .height = 8);
	const struct {
		enum triga_type type;
		const struct triga_shape *shape;
		const char *cause;
	} cases[] = {
		{ TRIGA_FLOAT32, TRIGA_SHAPE(2, 3, 8, 8), "a batch of 2" },
		{ TRIGA_FLOAT32, TRIGA_SHAPE(1, 784), "no image" },
		{ TRIGA_BOOL, TRIGA_SHAPE(1, 3, 8, 8), "it is bool" },
		{ TRIGA_FLOAT32, TRIGA_SHAPE(1, 3, 8, 9),
		  "is float32 [1, 3, 8, 9], but would get" },
	};

	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct triga_model *plain = copying_model(cases[i].type, cases[i].shape), *model;

		expect_failure(triga_model_attach(plain, NULL, frame, HOW(.width = 8), &model),
			       -EINVAL, cases[i].cause);
		assert_null(model);
		triga_model_destroy(plain);
	}
}

static void a_damaged_note_is_refused(void **state)
{
	static const char *const notes[] = {
		"",
		"nv12 8x8 bt601, crop 8x8+0+0, to 4x4, back 1 0 0",
		"nv13 8x8 bt601, crop 8x8+0+0, to 4x4, back 1 0 0 0 1 0 0 0 1",
		"nv12 8x0 bt601, crop 8x8+0+0, to 4x4, back 1 0 0 0 1 0 0 0 1",
		"nv12 8x8 bt2020, crop 8x8+0+0, to 4x4, back 1 0 0 0 1 0 0 0 1",
		"grey 8x8 bt601, crop 8x8+0+0, to 4x4, back 1 0 0 0 1 0 0 0 1",
	};

	for (size_t i = 0; i < LENGTH(notes); i++) {
		const struct triga_image *frame = IMAGE(.format = TRIGA_FORMAT_GREY, .width = 8,
							.height = 8,
							.planes[0] = { (uint8_t[64]){ 0 }, 64 });
		struct triga_graph *graph = new_graph();
		struct triga_session *session;

		add_named_output(graph,
				 triga_graph_add_input(graph, "x.pixels", TRIGA_UINT8,
						       TRIGA_SHAPE(1, 8, 7, 1)),
				 "y");
		triga_graph_add_metadata(graph, "triga.frame:x", notes[i]);
		session = session_of(model_of(graph), NULL);
		expect_failure(triga_session_set_frame(session, NULL, frame), -EINVAL, "metadata");
		triga_session_destroy(session);
	}
}

static void the_weights_stay_in_the_file_of_the_plain_model(void **state)
{
	const struct triga_image *frame =
		IMAGE(.format = TRIGA_FORMAT_RGB, .width = 9, .height = 9);
	char folder[] = "/tmp/triga-test-XXXXXX", path[64];
	struct triga_model *plain = picture_model(TRIGA_FLOAT32, 1, 3, 5, 5), *model;
	struct triga_session *session;

	snprintf(path, sizeof(path), "%s/net.triga", mkdtemp(folder));
	expect_success(triga_model_save(plain, path, NULL));
	triga_model_destroy(plain);
	expect_success(triga_model_open(path, NULL, &plain));
	expect_success(triga_model_attach(plain, NULL, frame, NULL, &model));
	triga_model_destroy(plain);
	session = session_of(model, NULL);
	assert_int_equal(truncate(path, 0), 0);
	expect_failure(triga_session_prepare(session), -ESTALE, "has changed");
	triga_session_destroy(session);
	unlink(path);
	rmdir(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_cpu_resamples),
		cmocka_unit_test(the_cpu_warps),
		cmocka_unit_test(the_npu_takes_all_of_a_resampling),
		cmocka_unit_test(bytes_are_rounded_and_saturated),
		cmocka_unit_test(it_is_saved_with_the_model),
		cmocka_unit_test(each_input_has_its_own),
		cmocka_unit_test(other_frames_are_refused),
		cmocka_unit_test(inputs_that_fit_no_frame_are_refused),
		cmocka_unit_test(a_damaged_note_is_refused),
		cmocka_unit_test(the_weights_stay_in_the_file_of_the_plain_model),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
