// SPDX-License-Identifier: MIT
/*
 * Run a model on a V4L2 camera. The frames' preprocessing becomes part of the model, so a GPU or
 * an NPU reads each frame in the camera's own buffer. loop.c is the heart of it.
 */
#include <errno.h>
#include <stdio.h>

#include "loop.h"

static void print_warning(void *user, enum triga_log_level level, const char *message)
{
	if (level == TRIGA_LOG_WARNING)
		fprintf(stderr, "camera: warning: %s\n", message);
}

/* Open the camera, and make @model one that takes its frames. */
static int connect_camera(struct capture *capture, struct triga_model **model,
			  const struct options *options)
{
	struct triga_image taken = { .size = sizeof(taken) };
	struct triga_model *plain = *model;
	struct wish wish = options->wish;
	int err = triga_model_frame(plain, NULL, &taken, NULL);

	if (err == -ENOENT) {
		err = capture_open(capture, options->camera, &wish);
		if (err)
			return err;
		err = triga_model_attach(plain, NULL, &capture->layout, &options->how, model);
		triga_model_destroy(plain);
		return err;
	}
	if (err)
		return err;
	if (options->has_how || wish.width)
		return triga_fail(-EINVAL, "%s has its preprocessing, which flags cannot change",
				  options->model);
	wish.like = taken.format;
	wish.width = taken.width;
	wish.height = taken.height;
	return capture_open(capture, options->camera, &wish);
}

static int create_stream(struct triga_model *model, const struct options *options,
			 struct triga_stream **stream)
{
	const struct triga_session_options *each = TRIGA_OPTIONS(
		triga_session_options,
		.runtime_options =
			TRIGA_OPTIONS(triga_runtime_options, .devices = options->devices),
		.precision = options->low_precision ? TRIGA_PRECISION_LOW : TRIGA_PRECISION_NORMAL,
		.strict = options->strict);
	int err = triga_stream_create(model,
				      TRIGA_OPTIONS(triga_stream_options, .session = each,
						    .frames = options->in_flight),
				      stream);

	/* Now, or the first frame would grow old while the model compiles. */
	for (size_t i = 0; !err && i < options->in_flight; i++)
		err = triga_session_prepare(triga_stream_session(*stream, i));
	return err;
}

int main(int argc, char **argv)
{
	struct capture capture = { .fd = -1 };
	struct triga_stream *stream = NULL;
	struct triga_model *model = NULL;
	struct options options;
	int err;

	options_parse(&options, argc, argv);
	setvbuf(stdout, NULL, _IOLBF, 0);
	triga_set_log(print_warning, NULL);
	err = triga_model_open(options.model, NULL, &model);
	if (!err)
		err = connect_camera(&capture, &model, &options);
	if (!err)
		err = create_stream(model, &options, &stream);
	if (!err) {
		printf("%s: %s, %ux%u\n", capture.path, capture.format->name, capture.layout.width,
		       capture.layout.height);
		err = loop_run(&capture, stream, &options);
	}
	if (err)
		fprintf(stderr, "camera: %s\n", triga_error());
	triga_stream_destroy(stream);
	triga_model_destroy(model);
	capture_close(&capture);
	return err ? 1 : 0;
}
