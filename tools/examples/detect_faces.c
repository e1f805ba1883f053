// SPDX-License-Identifier: MIT
/*
 * Find the faces in a photo, print their boxes, and save a picture with them. The model is
 * UltraFace, such as version-RFB-320.onnx of Linzaer's Ultra-Light-Fast-Generic-Face-Detector-1MB.
 */
#include <stdio.h>
#include <string.h>

#include <triga/codec.h>
#include <triga/detect.h>
#include <triga/triga.h>

#define ROOM 1000
#define LINE_WIDTH 2

static const struct triga_preprocess letterbox = {
	.size = sizeof(letterbox),
	.fit = TRIGA_FIT_LETTERBOX,
	.fill = { 127, 127, 127 },
	.mean = { 127, 127, 127 },
	.scale = { 1 / 128.0f, 1 / 128.0f, 1 / 128.0f },
};

static int decode(struct triga_session *session, const struct triga_mapping *mapping,
		  struct triga_box faces[ROOM], size_t *count)
{
	const struct triga_head head = {
		.size = sizeof(head),
		.kind = TRIGA_HEAD_CORNERS,
		.flags = TRIGA_HEAD_NORMALISED | TRIGA_HEAD_BACKGROUND_FIRST,
		.threshold = 0.7f,
		.width = mapping->width,
		.height = mapping->height,
	};
	const struct triga_head_output outputs[] = {
		{ .size = sizeof(outputs[0]), .tensor = triga_session_output(session, "boxes") },
		{ .size = sizeof(outputs[0]), .tensor = triga_session_output(session, "scores") },
	};
	size_t dropped;
	int err = triga_boxes_decode(&head, outputs, 2, faces, ROOM, count, &dropped);

	if (dropped)
		fprintf(stderr, "No room for the %zu weakest candidates\n", dropped);
	return err;
}

static int find_faces(struct triga_session *session, const struct triga_image *photo,
		      struct triga_box faces[ROOM], size_t *count)
{
	const struct triga_suppression suppression = { .size = sizeof(suppression),
						       .overlap = 0.3f };
	struct triga_tensor *input = triga_session_input(session, NULL);
	struct triga_mapping mapping = { .size = sizeof(mapping) };
	int err = triga_image_to_tensor(photo, &letterbox, input, 0, &mapping);

	if (!err)
		err = triga_session_run(session);
	if (!err)
		err = decode(session, &mapping, faces, count);
	if (!err)
		err = triga_boxes_suppress(&suppression, faces, count);
	if (!err)
		err = triga_boxes_to_source(&mapping, faces, count);
	return err;
}

/* @picture is RGB without gaps, and triga_boxes_to_source() has kept @box inside it. */
static void draw(struct triga_image *picture, const struct triga_box *box)
{
	static const uint8_t green[] = { 0, 255, 0 };
	long left = (long)(box->left + 0.5f), right = (long)(box->right + 0.5f);
	long top = (long)(box->top + 0.5f), bottom = (long)(box->bottom + 0.5f);
	uint8_t *pixels = picture->planes[0].data;

	for (long y = top; y < bottom; y++) {
		for (long x = left; x < right; x++) {
			if (x < left + LINE_WIDTH || x >= right - LINE_WIDTH ||
			    y < top + LINE_WIDTH || y >= bottom - LINE_WIDTH)
				memcpy(pixels + 3 * (y * picture->width + x), green, sizeof(green));
		}
	}
}

int main(int argc, char **argv)
{
	struct triga_image *photo = NULL, *picture = NULL;
	struct triga_session *session = NULL;
	struct triga_model *model = NULL;
	struct triga_box faces[ROOM];
	size_t count = 0;
	bool failed;

	if (argc != 4) {
		fprintf(stderr, "Usage: %s MODEL PHOTO RESULT.png\n", argv[0]);
		return 2;
	}
	failed = triga_image_open(argv[2], &photo) || triga_model_open(argv[1], NULL, &model) ||
		 triga_session_create(model, NULL, &session) ||
		 find_faces(session, photo, faces, &count) ||
		 triga_image_create(TRIGA_FORMAT_RGB, photo->width, photo->height, &picture) ||
		 triga_image_convert(photo, NULL, picture, NULL);
	for (size_t i = 0; i < count && !failed; i++) {
		printf("%.3f at %.1f %.1f to %.1f %.1f\n", faces[i].score, faces[i].left,
		       faces[i].top, faces[i].right, faces[i].bottom);
		draw(picture, &faces[i]);
	}
	failed = failed || triga_image_save(picture, argv[3]);
	if (failed)
		fprintf(stderr, "%s\n", triga_error());
	triga_image_destroy(picture);
	triga_session_destroy(session);
	triga_model_destroy(model);
	triga_image_destroy(photo);
	return failed;
}
