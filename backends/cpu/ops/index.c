// SPDX-License-Identifier: MIT
/*
 * Gather and scatter of any type: loops over the slices that the indices pick. If one is out
 * of range, the reference kernel runs, to say so.
 */
#include <stdatomic.h>
#include <string.h>

#include "ops.h"

/* Indices into the strides of the loops. PICKED is a gather's output or a scatter's updates. */
enum {
	DATA,
	INDICES,
	PICKED
};

/* The work of finding a slice, where copying an element is 1. */
#define PICK_COST 4

/* An index has @depth coordinates, along axes of these @lengths and @strides. */
struct picks {
	struct sweep sweep;
	int depth;
	int64_t lengths[TRIGA_MAX_RANK];
	int64_t strides[TRIGA_MAX_RANK];
	int64_t slice;
	size_t index_bytes;
	size_t bytes_each;
	bool scatters;
	bool adds;
	bool wraps;
};

struct picking {
	char *data;
	char *picked;
	atomic_bool failed;
};

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_scatter_attrs *attrs = triga_node_attrs(node);

	if (triga_node_op(node) == TRIGA_OP_SCATTER && attrs->combine &&
	    (attrs->combine != TRIGA_ADD || !is_float32(node, 1)))
		return false;
	return is_index(triga_node_input(node, INDICES));
}

static COLD void plan_loops(struct picks *picks, const struct triga_node *node, uint32_t mode,
			    int axis, int batch_axes)
{
	const struct triga_shape *x = input_shape(node, DATA);
	struct triga_shape shape = *input_shape(node, INDICES);
	struct triga_view dense, data = { 0 }, indices, picked;

	triga_view_dense(x, &dense);
	triga_view_dense(&shape, &indices);
	picks->depth = 1;
	if (mode == TRIGA_INDEX_ND) {
		picks->depth = (int)shape.dims[--shape.rank];
		axis = batch_axes;
		memcpy(data.strides, dense.strides, batch_axes * sizeof(int64_t));
	}
	memcpy(picks->lengths, x->dims + axis, picks->depth * sizeof(int64_t));
	memcpy(picks->strides, dense.strides + axis, picks->depth * sizeof(int64_t));
	picks->slice = picks->strides[picks->depth - 1];
	if (mode == TRIGA_INDEX_AXIS) {
		data.strides[0] = x->dims[axis] * picks->slice;
		shape = *TRIGA_SHAPE(triga_shape_elements(x) / data.strides[0],
				     triga_shape_elements(&shape));
		indices = (struct triga_view){ .strides = { 0, 1 } };
	} else if (mode == TRIGA_INDEX_ELEMENTS) {
		data = dense;
		data.strides[axis] = 0;
		picks->slice = 1;
	}
	triga_view_dense(&shape, &picked);
	for (int at = 0; at < shape.rank; at++)
		nest_push(&picks->sweep.outer,
			  &(struct axis){ shape.dims[at],
					  { data.strides[at], indices.strides[at],
					    picked.strides[at] * picks->slice } });
	picks->sweep.along = nest_pop(&picks->sweep.outer);
	picks->sweep.rows = nest_pop(&picks->sweep.outer);
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_scatter_attrs *scatter = triga_node_attrs(step->node);
	const struct triga_gather_attrs *gather = triga_node_attrs(step->node);
	struct picks *picks = compiler_alloc(compiler, 1, sizeof(*picks));

	if (!picks)
		return -ENOMEM;
	picks->scatters = triga_node_op(step->node) == TRIGA_OP_SCATTER;
	picks->adds = picks->scatters && scatter->combine;
	picks->wraps = !(picks->scatters ? scatter->no_negatives : gather->no_negatives);
	picks->index_bytes = element_bytes(step->inputs[INDICES].value);
	picks->bytes_each = element_bytes(step->inputs[DATA].value);
	if (picks->scatters)
		plan_loops(picks, step->node, scatter->mode, scatter->axis, 0);
	else
		plan_loops(picks, step->node, gather->mode, gather->axis, gather->batch_axes);
	sweep_plan(&picks->sweep, compiler->runtime, picks->slice + PICK_COST, 0);
	/* Updates to one place must come in order. */
	if (picks->scatters)
		picks->sweep.tasks = 1;
	step->state = picks;
	return reference_prepare(compiler, step);
}

static inline void move_slice(const struct picks *picks, void *to, const void *from)
{
	size_t bytes = picks->slice * picks->bytes_each;

	if (picks->adds) {
		for (int64_t i = 0; i < picks->slice; i++)
			((float *)to)[i] += ((const float *)from)[i];
	} else if (bytes == sizeof(uint32_t)) {
		memcpy(to, from, sizeof(uint32_t));
	} else if (bytes == sizeof(uint64_t)) {
		memcpy(to, from, sizeof(uint64_t));
	} else {
		memcpy(to, from, bytes);
	}
}

/* Single elements along the last axis, as in an image's row. */
static inline bool gather_elements(const struct picks *picks, size_t bytes, const char *data,
				   const int32_t *indices, char *picked, int64_t count)
{
	uint64_t length = picks->lengths[0], wrap = picks->wraps ? length : 0;

	for (int64_t at = 0; at < count; at++) {
		uint64_t index = indices[at] + (indices[at] < 0 ? wrap : 0);

		if (index >= length)
			return false;
		memcpy(picked + at * bytes, data + index * bytes, bytes);
	}
	return true;
}

static bool gathers_elements(const struct picks *picks)
{
	const int64_t *steps = picks->sweep.along.strides;

	return !picks->scatters && picks->depth == 1 && picks->strides[0] == 1 && !steps[DATA] &&
	       steps[INDICES] == 1 && steps[PICKED] == 1 && picks->index_bytes == sizeof(int32_t) &&
	       (picks->bytes_each == 1 || picks->bytes_each == sizeof(float));
}

static bool pick_row(const struct picks *picks, const struct picking *picking, const void *indices,
		     const int64_t *first, int64_t length)
{
	const int64_t *steps = picks->sweep.along.strides;

	if (gathers_elements(picks)) {
		const char *data = picking->data + first[DATA] * picks->bytes_each;
		char *picked = picking->picked + first[PICKED] * picks->bytes_each;
		const int32_t *list = (const int32_t *)indices + first[INDICES];

		return picks->bytes_each == 1 ?
			       gather_elements(picks, 1, data, list, picked, length) :
			       gather_elements(picks, sizeof(float), data, list, picked, length);
	}
	for (int64_t at = 0; at < length; at++) {
		int64_t offset = first[DATA] + at * steps[DATA];
		char *picked =
			picking->picked + (first[PICKED] + at * steps[PICKED]) * picks->bytes_each;
		char *data;

		for (int i = 0; i < picks->depth; i++) {
			int64_t index = index_at(indices, picks->index_bytes,
						 first[INDICES] + at * steps[INDICES] + i);

			index += index < 0 && picks->wraps ? picks->lengths[i] : 0;
			if (index < 0 || index >= picks->lengths[i])
				return false;
			offset += index * picks->strides[i];
		}
		data = picking->data + offset * picks->bytes_each;
		move_slice(picks, picks->scatters ? data : picked, picks->scatters ? picked : data);
	}
	return true;
}

static void pick_block(const struct call *call, const void *user, const struct sweep_block *block)
{
	struct picking *picking = (struct picking *)user;
	const struct picks *picks = call->step->state;

	for (int64_t row = 0; row < (int64_t)block->rows; row++) {
		int64_t first[PICKED + 1];

		for (int i = DATA; i <= PICKED; i++)
			first[i] = block->offsets[i] + row * picks->sweep.rows.strides[i];
		if (!pick_row(picks, picking, call->inputs[INDICES], first, (int64_t)block->length))
			atomic_store(&picking->failed, true);
	}
}

static int run(const struct call *call)
{
	const struct picks *picks = call->step->state;
	struct picking picking = { (char *)call->inputs[DATA], call->outputs[0] };

	if (picks->scatters) {
		memcpy(call->outputs[0], call->inputs[DATA],
		       triga_value_bytes(call->step->outputs->value));
		picking.data = call->outputs[0];
		picking.picked = (char *)call->inputs[PICKED];
	}
	sweep_run(&picks->sweep, call, pick_block, &picking);
	return atomic_load(&picking.failed) ? reference_run(call) : 0;
}

const struct cpu_op index_op = { .name = "copy", .takes = takes, .prepare = prepare, .run = run };
