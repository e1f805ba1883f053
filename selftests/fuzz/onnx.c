// SPDX-License-Identifier: MIT
/* A libFuzzer target: import a model from memory, and plan it for small inputs. */
#include <triga/graph.h>
#include <triga/triga.h>

#include "fuzzer.h"

#define SMALL_DIM 4

/* Planning packs weights, so a larger tensor would only be reported as memory or time used. */
#define MAX_PLANNED_BYTES (1 << 20)

static bool is_small(const struct triga_graph *graph)
{
	for (size_t i = 0; i < triga_graph_value_count(graph); i++) {
		if (triga_value_bytes(triga_graph_value(graph, i)) > MAX_PLANNED_BYTES)
			return false;
	}
	return true;
}

static void choose_shape(struct triga_tensor *input)
{
	struct triga_shape shape = *triga_tensor_shape(input);

	if (shape.rank == TRIGA_UNKNOWN)
		shape = *TRIGA_SHAPE(1, SMALL_DIM, SMALL_DIM, SMALL_DIM);
	for (int axis = 0; axis < shape.rank; axis++) {
		if (shape.dims[axis] == TRIGA_UNKNOWN)
			shape.dims[axis] = SMALL_DIM;
	}
	triga_tensor_resize(input, &shape);
}

static void plan(struct triga_model *model)
{
	const struct triga_session_options *options = TRIGA_OPTIONS(
		triga_session_options,
		.runtime_options = TRIGA_OPTIONS(triga_runtime_options, .threads = 1));
	struct triga_session *session;

	if (triga_session_create(model, options, &session))
		return;
	for (size_t i = 0; i < triga_session_input_count(session); i++)
		choose_shape(triga_session_input_at(session, i));
	triga_session_prepare(session);
	triga_session_destroy(session);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	/* Borrowed, so that a read past the end meets the sanitizer. */
	struct triga_model_options options = { .size = sizeof(options), .borrow = true };
	struct triga_model *model;

	if (triga_model_load(data, bytes, &options, &model))
		return 0;
	if (is_small(triga_model_graph(model)))
		plan(model);
	triga_model_destroy(model);
	return 0;
}

/* Any load brings in the importer, which must be there when the fuzzer counts its modules. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	return LLVMFuzzerTestOneInput((const uint8_t *)"?", 1);
}
