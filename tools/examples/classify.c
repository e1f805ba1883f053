// SPDX-License-Identifier: MIT
/*
 * Name what a photo shows, with a classifier that was trained on ImageNet.
 * `make demo` leaves such a model and its labels, one on each line, in build/demo.
 */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <triga/codec.h>
#include <triga/triga.h>

#define TOP 5

/* What the model saw in training. Another model may want other numbers. */
static const struct triga_preprocess imagenet = {
	.size = sizeof(imagenet),
	.fit = TRIGA_FIT_CROP,
	.sampling = TRIGA_SAMPLING_SMOOTH_CUBIC,
	.mean = { 123.675f, 116.28f, 103.53f },
	.scale = { 1 / 58.395f, 1 / 57.12f, 1 / 57.375f },
};

static int print_class(FILE *labels, size_t index, float score)
{
	char *line = NULL;
	size_t room = 0;
	int err = fseek(labels, 0, SEEK_SET) ? triga_fail(-errno, "the labels: %m") : 0;

	for (size_t i = 0; i <= index && !err; i++) {
		if (getline(&line, &room, labels) < 0)
			err = triga_fail(-EINVAL, "there is no label for class %zu", index);
		else if (i == index)
			printf("%.4f %4zu %.*s\n", score, index, (int)strcspn(line, "\r\n"), line);
	}
	free(line);
	return err;
}

static int print_best(struct triga_tensor *output, FILE *labels)
{
	size_t count = triga_shape_elements(triga_tensor_shape(output));
	size_t bytes = count * sizeof(float);
	float *scores;
	int err;

	if (triga_tensor_type(output) != TRIGA_FLOAT32)
		return triga_fail(-EINVAL, "the model's output is not float32");
	scores = malloc(bytes);
	if (!scores)
		return triga_fail(-ENOMEM, "out of memory");
	err = triga_tensor_read(output, scores, bytes, TRIGA_LAYOUT_DECLARED);
	for (size_t place = 0; place < TOP && place < count && !err; place++) {
		size_t best = 0;

		for (size_t i = 1; i < count; i++)
			best = scores[i] > scores[best] ? i : best;
		err = print_class(labels, best, scores[best]);
		scores[best] = -INFINITY;
	}
	free(scores);
	return err;
}

int main(int argc, char **argv)
{
	struct triga_session *session = NULL;
	struct triga_model *model = NULL;
	struct triga_image *photo = NULL;
	FILE *labels;
	bool failed;

	if (argc != 4) {
		fprintf(stderr, "Usage: %s MODEL LABELS PHOTO\n", argv[0]);
		return 2;
	}
	labels = fopen(argv[2], "r");
	if (!labels) {
		perror(argv[2]);
		return 1;
	}
	failed = triga_image_open(argv[3], &photo) || triga_model_open(argv[1], NULL, &model) ||
		 triga_session_create(model, NULL, &session) ||
		 triga_image_to_tensor(photo, &imagenet, triga_session_input(session, NULL), 0,
				       NULL) ||
		 triga_session_run(session) ||
		 print_best(triga_session_output_at(session, 0), labels);
	if (failed)
		fprintf(stderr, "%s\n", triga_error());
	triga_session_destroy(session);
	triga_model_destroy(model);
	triga_image_destroy(photo);
	fclose(labels);
	return failed;
}
