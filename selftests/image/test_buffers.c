// SPDX-License-Identifier: MIT
/* Where sources and targets lie, and what is refused. pixels.c covers the arithmetic. */
#include <sys/eventfd.h>

#include "open_files.h"
#include "testing.h"

static int to_floats(const struct triga_image *frame, const struct triga_preprocess *how,
		     float planes[3 * 17 * 33])
{
	return triga_image_to_array(frame, how,
				    TRIGA_OPTIONS(triga_array, .data = planes,
						  .bytes = sizeof(float[3 * 17 * 33]),
						  .type = TRIGA_FLOAT32, .layout = TRIGA_NCHW,
						  .channels = 3, .height = 17, .width = 33),
				    NULL);
}

static int try_frame(const struct triga_image *frame, const struct triga_preprocess *how)
{
	float planes[3 * 17 * 33];

	return to_floats(frame, how, planes);
}

static void a_buffer_one_byte_short_is_refused(void **state)
{
	for (size_t i = 0; i < LENGTH(scene_formats); i++) {
		struct scene scene;

		scene_frame(&scene, scene_formats[i], 33, 17, 15);
		for (uint32_t plane = 0; plane < scene.frame.plane_count; plane++) {
			scene.frame.planes[plane].bytes--;
			expect_failure(try_frame(&scene.frame, NULL), -ENOSPC,
				       "but the buffer has");
			scene.frame.planes[plane].bytes++;
		}
		expect_success(try_frame(&scene.frame, NULL));
		scene_free(&scene);
	}
}

static void planes_follow_each_other_as_in_v4l2(void **state)
{
	const struct {
		uint32_t format, stride, chroma_stride, bytes;
	} cases[] = {
		{ TRIGA_FORMAT_NV21, 48, 48, 48 * 25 + 34 },
		{ TRIGA_FORMAT_NV12, 33, 34, 33 * 17 + 34 * 9 },
		{ TRIGA_FORMAT_I420, 48, 24, 48 * 17 + 24 * 17 + 17 },
		{ TRIGA_FORMAT_YV12, 33, 17, 33 * 17 + 17 * 18 },
	};
	float planes[3 * 17 * 33];
	uint8_t bytes[48 * 26];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = scene_below(256);
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct triga_image whole =
			*IMAGE(.format = cases[i].format, .width = 33, .height = 17,
			       .planes[0] = { bytes, cases[i].bytes, 0, cases[i].stride });
		struct scene scene = { whole, .width = 33, .height = 17, .channels = 3 };
		uint64_t chroma = 17 * (uint64_t)cases[i].stride, stride = cases[i].chroma_stride;

		scene.frame.plane_count = 2;
		scene.frame.planes[1] = (struct triga_plane){ bytes, 0, chroma, stride };
		scene.frame.planes[2] =
			(struct triga_plane){ bytes, 0, chroma + 9 * stride, stride };
		expect_success(to_floats(&whole, NULL, planes));
		assert_true(scene_error(&scene, planes) < 0.01);
		whole.planes[0].bytes--;
		expect_failure(try_frame(&whole, NULL), -ENOSPC, "of 33x17");
	}
}

static void wrong_descriptions_are_refused(void **state)
{
	static uint8_t bytes[4096];
	const struct triga_image sound = *IMAGE(.format = TRIGA_FORMAT_NV12, .width = 33,
						.height = 17,
						.planes[0] = { bytes, sizeof(bytes) });
	struct triga_image frame;

#define EXPECT_REFUSAL(change, code, text) \
	(frame = sound, (frame.change), expect_failure(try_frame(&frame, NULL), code, text))
	EXPECT_REFUSAL(format = TRIGA_FOURCC('P', '0', '1', '0'), -EOPNOTSUPP, "(\"P010\")");
	EXPECT_REFUSAL(modifier = 0x0100000000000001, -EOPNOTSUPP, "0x0100000000000001");
	EXPECT_REFUSAL(modifier = 0x00ffffffffffffff, -EOPNOTSUPP, "DRM_FORMAT_MOD_LINEAR");
	EXPECT_REFUSAL(width = 0, -EINVAL, "0x17");
	EXPECT_REFUSAL(height = UINT32_MAX, -E2BIG, "limit");
	EXPECT_REFUSAL(encoding = 4, -EINVAL, "encoding");
	EXPECT_REFUSAL(flags = 4, -EINVAL, "flags");
	EXPECT_REFUSAL(plane_count = 3, -EINVAL, "nv12 has 2");
	EXPECT_REFUSAL(plane_count = 2, -EINVAL, "plane 1: its data is NULL");
	EXPECT_REFUSAL(planes[1].data = bytes, -EINVAL, "plane count");
	EXPECT_REFUSAL(planes[0].stride = 32, -EINVAL, "takes 33 bytes");
	EXPECT_REFUSAL(planes[0].stride = UINT64_MAX / 16, -ENOSPC, "fits no buffer");
	EXPECT_REFUSAL(planes[0].offset = UINT64_MAX - 9, -ENOSPC, "fits no buffer");
	EXPECT_REFUSAL(size = 0, -EINVAL, "size field");
	expect_failure(try_frame(NULL, NULL), -EINVAL, "the image: it is NULL");

	expect_failure(try_frame(&sound, HOW(.crop = { 1, 0, 33, 17 })), -EINVAL,
		       "leaves the image");
	expect_failure(try_frame(&sound, HOW(.crop = { UINT32_MAX, 0, 2, 2 })), -EINVAL, "leaves");
	expect_failure(try_frame(&sound, HOW(.rotate = 45)), -EINVAL, "0, 90, 180 or 270");
	expect_failure(try_frame(&sound, HOW(.mean = { NAN })), -EINVAL, "finite");
	expect_failure(try_frame(&sound, HOW(.fill = { 256 })), -EINVAL, "fill");
	expect_failure(try_frame(&sound, HOW(.width = 8)), -EINVAL, "asks for 8x17");
	expect_failure(try_frame(&sound, HOW(.channels = TRIGA_FORMAT_GREY)), -EINVAL,
		       "grey has 1");
	expect_failure(try_frame(&sound, HOW(.channels = TRIGA_FORMAT_NV12)), -EINVAL, "channels");
	expect_failure(try_frame(&sound, HOW(.warp = &(struct triga_matrix){ { { 1 } } })), -EDOM,
		       "inverse");
	expect_failure(triga_image_convert(&sound, NULL, &sound, NULL), -EINVAL, "overlaps");
}

static void dmabufs_are_read_and_written(void **state)
{
	int files = count_open_files();
	struct triga_image source, target;
	float planes[3 * 17 * 33];
	struct scene scene, other;

	scene_frame(&scene, TRIGA_FORMAT_I420, 33, 17, 7);
	scene_frame(&other, TRIGA_FORMAT_BGRX, 33, 17, 8);
	source = in_memfd(&scene.frame);
	target = in_memfd(&other.frame);
	expect_success(triga_image_convert(&source, NULL, &target, NULL));
	expect_success(to_floats(&target, NULL, planes));
	assert_true(scene_error(&scene, planes) < 0.51);
	source.planes[2].stride++;
	expect_failure(try_frame(&source, NULL), -ENOSPC, "plane 2");
	close(source.planes[0].fd);
	close(target.planes[0].fd);
	expect_failure(try_frame(&source, NULL), -EBADF, "cannot examine the dma-buf");
	assert_int_equal(count_open_files(), files);
	scene_free(&scene);
	scene_free(&other);
}

static void the_fence_is_waited_for(void **state)
{
	struct scene scene;

	scene_frame(&scene, TRIGA_FORMAT_GREY, 4, 4, 0);
	scene.frame.flags = TRIGA_IMAGE_FENCE;
	scene.frame.fence = eventfd(0, 0);
	scene.frame.fence_timeout_ms = 5;
	expect_failure(try_frame(&scene.frame, NULL), -ETIMEDOUT, "5 ms");
	eventfd_write(scene.frame.fence, 1);
	expect_success(try_frame(&scene.frame, NULL));
	close(scene.frame.fence);
	expect_failure(try_frame(&scene.frame, NULL), -EBADF, "fence");
	scene_free(&scene);
}

/* The luma and chroma of 100% red, from the tables of BT.601 and BT.709. */
static void targets_with_chroma_get_each_encoding(void **state)
{
	static const uint8_t red[][3] = {
		{ 81, 90, 240 }, { 76, 85, 255 }, { 63, 102, 240 }, { 54, 99, 255 }
	};
	const struct triga_image *source = IMAGE(.format = TRIGA_FORMAT_BGR, .width = 1,
						 .height = 1,
						 .planes[0] = { (uint8_t[]){ 0, 0, 255 }, 3 });

	for (uint32_t i = 0; i < LENGTH(red); i++) {
		uint8_t y = red[i][0], u = red[i][1], v = red[i][2];
		struct triga_image *planar, *packed;

		expect_success(triga_image_create(TRIGA_FORMAT_NV21, 3, 1, &planar));
		expect_success(triga_image_create(TRIGA_FORMAT_UYVY, 2, 1, &packed));
		assert_memory_equal(planar->planes[0].data,
				    ((uint8_t[]){ 16, 16, 16, 128, 128, 128, 128 }), 7);
		planar->encoding = i;
		packed->encoding = i;
		expect_success(triga_image_convert(source, NULL, planar, NULL));
		expect_success(triga_image_convert(source, NULL, packed, NULL));
		assert_int_equal(planar->planes[0].bytes, 7);
		assert_memory_equal(planar->planes[0].data, ((uint8_t[]){ y, y, y, v, u, v, u }),
				    7);
		assert_memory_equal(packed->planes[0].data, ((uint8_t[]){ u, y, v, y }), 4);
		triga_image_destroy(planar);
		triga_image_destroy(packed);
	}
}

static void open_dimensions_are_settled(void **state)
{
	const struct {
		const struct triga_shape *declared;
		const struct triga_preprocess *how;
		const char *settled;
	} cases[] = {
		{ TRIGA_SHAPE(-1, -1, -1, -1), NULL, "[1, 3, 10, 30]" },
		{ TRIGA_SHAPE(-1, -1, -1, 3), HOW(.rotate = 90), "[1, 30, 10, 3]" },
		{ TRIGA_SHAPE(1, 1, 20, -1), NULL, "[1, 1, 20, 60]" },
		{ TRIGA_SHAPE(-1, -1, -1), HOW(.width = 6, .channels = TRIGA_FORMAT_BGRA),
		  "[4, 2, 6]" },
	};
	struct scene scene;

	scene_frame(&scene, TRIGA_FORMAT_RGB, 30, 10, 0);
	for (size_t i = 0; i < LENGTH(cases); i++) {
		struct triga_session *session =
			session_of(copying_model(TRIGA_FLOAT16, cases[i].declared), NULL);
		struct triga_tensor *input = triga_session_input(session, NULL);

		expect_success(triga_image_to_tensor(&scene.frame, cases[i].how, input, 0, NULL));
		expect_shape(input, cases[i].settled);
		expect_success(triga_session_run(session));
		triga_session_destroy(session);
	}
	scene_free(&scene);
}

static void an_item_leaves_the_rest_of_the_batch(void **state)
{
	struct triga_session *session = session_of(picture_model(TRIGA_FLOAT32, 3, 1, 1, 2), NULL);
	const struct triga_image *frame = IMAGE(.format = TRIGA_FORMAT_GREY, .width = 2,
						.height = 1,
						.planes[0] = { (uint8_t[]){ 7, 9 }, 2 });
	struct triga_tensor *input = triga_session_input(session, NULL);

	expect_success(triga_image_to_tensor(frame, NULL, input, 2, NULL));
	expect_success(triga_image_to_tensor(frame, HOW(.rotate = 180), input, 0, NULL));
	expect_failure(triga_image_to_tensor(frame, NULL, input, 3, NULL), -EINVAL,
		       "input \"x\": it has a batch of 3");
	expect_failure(triga_image_to_tensor(frame, NULL, triga_session_input(session, "z"), 0,
					     NULL),
		       -ENOENT, "\"z\"");
	expect_floats(input, FLOATS(9, 7, 0, 0, 7, 9));
	triga_session_destroy(session);
}

/* On ramps, a pixel's levels say where it came from. */
static void the_mapping_leads_back_to_the_source(void **state)
{
	static uint8_t ramps[100][120][3];
	float pixels[16][16][3];

	for (int i = 0; i < 100 * 120; i++) {
		ramps[i / 120][i % 120][0] = i % 120;
		ramps[i / 120][i % 120][1] = i / 120;
	}
	for (uint32_t i = 0; i < 64; i++) {
		struct triga_mapping mapping = { sizeof(mapping) };
		struct triga_point point = { 6, 5 };

		expect_success(triga_image_to_array(
			IMAGE(.format = TRIGA_FORMAT_RGB, .width = 120, .height = 100,
			      .planes[0] = { ramps, sizeof(ramps) }),
			HOW(.crop = { 11, 7, 100, 65 }, .rotate = i % 4 * 90, .flip = i / 4 % 4,
			    .fit = i / 16),
			TRIGA_OPTIONS(triga_array, .data = pixels, .bytes = sizeof(pixels),
				      .type = TRIGA_FLOAT32, .layout = TRIGA_NHWC, .channels = 3,
				      .height = 16, .width = 16),
			&mapping));
		triga_matrix_apply(&mapping.to_source, &point, 1);
		assert_float_equal(point.x, pixels[5][6][0], 1e-3);
		assert_float_equal(point.y, pixels[5][6][1], 1e-3);
		assert_true(mapping.source.x == 11 && mapping.source.height == 65 &&
			    mapping.width == 16);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_buffer_one_byte_short_is_refused),
		cmocka_unit_test(planes_follow_each_other_as_in_v4l2),
		cmocka_unit_test(wrong_descriptions_are_refused),
		cmocka_unit_test(dmabufs_are_read_and_written),
		cmocka_unit_test(the_fence_is_waited_for),
		cmocka_unit_test(targets_with_chroma_get_each_encoding),
		cmocka_unit_test(open_dimensions_are_settled),
		cmocka_unit_test(an_item_leaves_the_rest_of_the_batch),
		cmocka_unit_test(the_mapping_leads_back_to_the_source),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
