// SPDX-License-Identifier: MIT
/* Run a model that has one input of a fixed shape on zeros, and print its output's shape. */
#include <stdio.h>

#include <triga/triga.h>

int main(int argc, char **argv)
{
	struct triga_session *session = NULL;
	struct triga_model *model = NULL;
	char text[TRIGA_SHAPE_TEXT];
	void *input;
	int err = triga_model_open(argc > 1 ? argv[1] : "model.onnx", NULL, &model);

	if (!err)
		err = triga_session_create(model, NULL, &session);
	if (!err)
		err = triga_tensor_map(triga_session_input(session, NULL), TRIGA_MAP_WRITE, &input);
	if (!err) {
		/* A program would fill @input here. It starts as zeros. */
		triga_tensor_unmap(triga_session_input(session, NULL));
		err = triga_session_run(session);
	}
	if (err)
		fprintf(stderr, "%s\n", triga_error());
	else
		puts(triga_shape_text(triga_tensor_shape(triga_session_output_at(session, 0)),
				      text));
	triga_session_destroy(session);
	triga_model_destroy(model);
	return err ? 1 : 0;
}
