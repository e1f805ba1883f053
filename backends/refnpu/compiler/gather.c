// SPDX-License-Identifier: MIT
/*
 * A gather by a constant list, as in an image's resampling. Rising indices are the coordinates of
 * a nearest resize. Others take a copy each.
 */
#include "compiler.h"

#define MAX_COPIES 4096

struct list {
	float *at; /* counted from the start of the axis */
	int64_t count;
	bool rises;
};

static int axis_of(const struct triga_node *node)
{
	return ((const struct triga_gather_attrs *)triga_node_attrs(node))->axis;
}

/* The caller frees the list, also after a failure. It has room for @spare more. */
static int read_list(const struct triga_node *node, size_t spare, struct list *list)
{
	const struct triga_gather_attrs *attrs = triga_node_attrs(node);
	const struct triga_value *indices = triga_node_input(node, 1);
	int64_t length = input_shape(node, 0)->dims[attrs->axis];
	void *stored = malloc(triga_value_bytes(indices));
	int err;

	*list = (struct list){ .count = input_shape(node, 1)->dims[0], .rises = true };
	list->at = calloc(list->count + spare, sizeof(*list->at));
	err = stored && list->at ? triga_value_read(indices, stored) : -ENOMEM;
	for (int64_t i = 0; i < list->count && !err; i++) {
		int64_t index = triga_value_type(indices) == TRIGA_INT32 ? ((int32_t *)stored)[i] :
									   ((int64_t *)stored)[i];

		index += index < 0 && !attrs->no_negatives ? length : 0;
		if (index < 0 || index >= length)
			err = DECLINE("an index is out of range");
		list->at[i] = (float)index;
		list->rises &= !i || list->at[i] >= list->at[i - 1];
	}
	free(stored);
	return err == -ENOMEM ? triga_fail(err, "out of memory") : err;
}

static int check_gather(const struct triga_node *node)
{
	const struct triga_gather_attrs *attrs = triga_node_attrs(node);
	const struct triga_value *indices = triga_node_input(node, 1);
	enum triga_type type = triga_value_type(indices);
	struct list list;
	int err;

	if (attrs->mode != TRIGA_INDEX_AXIS || !triga_value_is_constant(indices) ||
	    input_shape(node, 1)->rank != 1 || (type != TRIGA_INT32 && type != TRIGA_INT64))
		return DECLINE("it gathers only along an axis, by a constant list");
	if (input_shape(node, 0)->dims[attrs->axis] > MAX_RESIZE_LENGTH ||
	    input_shape(node, 1)->dims[0] > MAX_RESIZE_LENGTH)
		return DECLINE("it gathers along axes of up to %d elements", MAX_RESIZE_LENGTH);
	err = read_list(node, 0, &list);
	free(list.at);
	if (!err && !list.rises && list.count > MAX_COPIES)
		return DECLINE("it gathers at most %d indices that do not rise", MAX_COPIES);
	return err;
}

static void lower_as_gather(struct compiler *compiler, const struct triga_node *node)
{
	struct windowed op = { REFNPU_OP_RESIZE, REFNPU_RESIZE_NEAREST };
	int axis = axis_of(node);
	struct list list;
	int err = read_list(node, 1, &list);

	compiler->error = compiler->error ?: err;
	op.in = ref_input(compiler, node, 0);
	op.out = ref_output(compiler, node, ref_type(compiler, op.in));
	if (!compiler->error && list.rises) {
		/* The axis becomes the columns of an image of one row, whose coordinate is 0. */
		op.coordinates[0] = list.at + list.count;
		op.coordinates[1] = list.at;
		window_lower_joined(compiler, op, axis, axis, axis + 1);
	}
	for (int64_t i = 0; !compiler->error && !list.rises && i < list.count; i++)
		map_copy(compiler, ref_slice(op.out, axis, i, 1),
			 ref_slice(op.in, axis, (int64_t)list.at[i], 1));
	free(list.at);
}

const struct lowering lower_gather = { "vector unit", sizeof(struct triga_gather_attrs),
				       check_gather, lower_as_gather };
