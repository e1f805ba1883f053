// SPDX-License-Identifier: MIT
/*
 * A libFuzzer target for every format: import a model from memory, and plan it for small inputs.
 * What follows DIVIDER in the input is the model's second file.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <triga/graph.h>
#include <triga/triga.h>

#include "fuzzer.h"

#define DIVIDER "\n==== weights ====\n"
#define DIVIDER_BYTES (sizeof(DIVIDER) - 1)

#define SMALL_DIM 4

/* Planning packs weights, so a larger tensor would only be reported as memory or time used. */
#define MAX_PLANNED_BYTES (1 << 20)
/* It also computes the costly constants that opening has left. */
#define MAX_PLANNED_FLOPS (1 << 26)

/* Also a tensor of unknown size may be large, by the dimensions that are known. */
static bool is_large(const struct triga_value *value)
{
	const struct triga_shape *shape = triga_value_shape(value);
	double elements = 1;

	for (int axis = 0; axis < shape->rank; axis++)
		elements *= shape->dims[axis] == TRIGA_UNKNOWN ? 1 : (double)shape->dims[axis];
	return elements > MAX_PLANNED_BYTES || triga_value_bytes(value) > MAX_PLANNED_BYTES;
}

static bool is_small(const struct triga_graph *graph)
{
	for (size_t i = 0; i < triga_graph_value_count(graph); i++) {
		if (is_large(triga_graph_value(graph, i)))
			return false;
	}
	for (size_t i = 0; i < triga_graph_node_count(graph); i++) {
		if (triga_node_flops(triga_graph_node(graph, i)) > MAX_PLANNED_FLOPS)
			return false;
	}
	return true;
}

/* Returns whether the input is small. An open dimension may start at what the file says. */
static bool choose_shape(struct triga_tensor *input)
{
	struct triga_shape shape = *triga_tensor_shape(input);

	if (shape.rank == TRIGA_UNKNOWN)
		shape = *TRIGA_SHAPE(1, SMALL_DIM, SMALL_DIM, SMALL_DIM);
	for (int axis = 0; axis < shape.rank; axis++) {
		if (shape.dims[axis] == TRIGA_UNKNOWN)
			shape.dims[axis] = SMALL_DIM;
	}
	triga_tensor_resize(input, &shape);
	return triga_shape_elements(&shape) <= MAX_PLANNED_BYTES / 16;
}

static void plan(struct triga_model *model)
{
	const struct triga_session_options *options = TRIGA_OPTIONS(
		triga_session_options, .no_cache = true,
		.runtime_options = TRIGA_OPTIONS(triga_runtime_options, .threads = 1));
	struct triga_session *session;
	bool small = true;

	if (triga_session_create(model, options, &session))
		return;
	for (size_t i = 0; i < triga_session_input_count(session); i++)
		small &= choose_shape(triga_session_input_at(session, i));
	if (small)
		triga_session_prepare(session);
	triga_session_destroy(session);
}

/* The bytes of the first file. */
static size_t first_part(const uint8_t *data, size_t bytes)
{
	const uint8_t *divider = memmem(data, bytes, DIVIDER, DIVIDER_BYTES);

	return divider ? (size_t)(divider - data) : bytes;
}

static const char *write_weights(const uint8_t *data, size_t bytes)
{
	static char path[32];
	static int fd;

	if (!path[0]) {
		fd = memfd_create("weights", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	if (ftruncate(fd, 0) || pwrite(fd, data, bytes, 0) != (ssize_t)bytes)
		abort();
	return path;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	struct triga_model_options options = { .size = sizeof(options) };
	size_t first = first_part(data, bytes);
	struct triga_model *model;
	int err;

	if (first < bytes)
		options.weights =
			write_weights(data + first + DIVIDER_BYTES, bytes - first - DIVIDER_BYTES);
	/* The library's copy has the exact size, so a read past its end meets the sanitizer. */
	err = triga_model_load(data, first, &options, &model);
	if (err == -ENOMEM) {
		fprintf(stderr, "a small file has used up the memory: %s\n", triga_error());
		abort();
	}
	if (!err && is_small(triga_model_graph(model)))
		plan(model);
	triga_model_destroy(model);
	return 0;
}

/* Mutate one of the two files, and keep the divider. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t most, unsigned int seed)
{
	size_t first = first_part(data, bytes), rest = bytes - first;
	size_t head = first + DIVIDER_BYTES;

	if (!rest || bytes >= most)
		return LLVMFuzzerMutate(data, bytes, most);
	if (seed % 3 == 0)
		return head + LLVMFuzzerMutate(data + head, bytes - head, most - head);
	memmove(data + most - rest, data + first, rest);
	first = LLVMFuzzerMutate(data, first, most - rest);
	memmove(data + first, data + most - rest, rest);
	return first + rest;
}

/* Any load brings in the importers, which must be there when the fuzzer counts its modules. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	return LLVMFuzzerTestOneInput((const uint8_t *)"?", 1);
}
