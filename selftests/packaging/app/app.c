// SPDX-License-Identifier: MIT
/* Uses each library: app MODEL PHOTO writes the photo, and runs the quantised model on it. */
#include <stdio.h>

#include <triga/codec.h>
#include <triga/quantize.h>
#include <triga/train.h>
#include <triga/triga.h>

#define SIDE 8

static int write_photo(const char *path)
{
	struct triga_image *image = NULL;
	int err = triga_image_create(TRIGA_FORMAT_RGB, SIDE, SIDE, &image);

	for (int i = 0; !err && i < SIDE * SIDE * 3; i++)
		((uint8_t *)image->planes[0].data)[i] = 10 * (1 + i % 3);
	if (!err)
		err = triga_image_save(image, path);
	triga_image_destroy(image);
	return err;
}

static int pass_through_net(struct triga_model *model, struct triga_model **result)
{
	struct triga_net *net = NULL;
	int err = triga_net_import(model, NULL, &net);

	if (!err)
		err = triga_net_export(net, result);
	triga_net_destroy(net);
	return err;
}

int main(int argc, char **argv)
{
	const struct triga_quantize_options options = { .size = sizeof(options),
							.mode = TRIGA_QUANTIZE_WEIGHTS_FP16 };
	struct triga_model *model = NULL, *exported = NULL, *narrow = NULL;
	struct triga_session *session = NULL;
	struct triga_image *photo = NULL;
	float scores[2];
	bool failed;

	if (argc != 3) {
		fputs("usage: app MODEL PHOTO\n", stderr);
		return 2;
	}
	failed = write_photo(argv[2]) || triga_image_open(argv[2], &photo) ||
		 triga_model_open(argv[1], NULL, &model) || pass_through_net(model, &exported) ||
		 triga_model_quantize(exported, &options, &narrow, NULL) ||
		 triga_session_create(narrow, NULL, &session) ||
		 triga_image_to_tensor(photo, NULL, triga_session_input(session, NULL), 0, NULL) ||
		 triga_session_run(session) ||
		 triga_tensor_read(triga_session_output(session, NULL), scores, sizeof(scores),
				   TRIGA_LAYOUT_DECLARED);
	if (failed)
		fprintf(stderr, "%s\n", triga_error());
	else
		printf("%g %g\n", scores[0], scores[1]);
	triga_session_destroy(session);
	triga_model_destroy(narrow);
	triga_model_destroy(exported);
	triga_model_destroy(model);
	triga_image_destroy(photo);
	return failed;
}
