// SPDX-License-Identifier: MIT
/* TensorFlow's slices and joins. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "common/tf.h"

/* Each axis may come with a new one, and there is the ellipsis. */
#define MAX_ENTRIES (2 * TRIGA_MAX_RANK + 1)

enum {
	STARTS,
	ENDS,
	AXES,
	STEPS,
	LISTS
};

enum entry_kind {
	RANGE,
	INDEX,
	NEW_AXIS,
	SKIPPED_AXES
};

/* Axes after the ellipsis count from the end, so that the rank need not be known. */
struct strided_slice {
	struct triga_graph *graph;
	const struct tf_slice_masks *masks;
	const struct triga_value *lists[LISTS];
	int count;
	int ellipsis; /* its entry; @count if there is none */
	enum entry_kind kinds[MAX_ENTRIES];
	int axes[MAX_ENTRIES]; /* in the input; for a new axis, in the output */
};

static enum entry_kind kind_of(const struct tf_slice_masks *masks, int entry)
{
	if (masks->ellipsis >> entry & 1)
		return SKIPPED_AXES;
	if (masks->new_axis >> entry & 1)
		return NEW_AXIS;
	return masks->shrink >> entry & 1 ? INDEX : RANGE;
}

/* Number the entries from @entry on, by @step, up to the ellipsis. Returns the axes consumed. */
static int number_axes(struct strided_slice *slice, int entry, int step)
{
	int input = step < 0 ? -1 : 0, output = input;
	int consumed = 0;

	for (; entry * step < slice->ellipsis * step; entry += step) {
		enum entry_kind kind = slice->kinds[entry];

		slice->axes[entry] = kind == NEW_AXIS ? output : input;
		input += kind == NEW_AXIS ? 0 : step;
		output += kind == INDEX ? 0 : step;
		consumed += kind != NEW_AXIS;
	}
	return consumed;
}

static void read_entries(struct strided_slice *slice, int rank)
{
	int consumed;

	slice->ellipsis = slice->count;
	for (int entry = 0; entry < slice->count; entry++) {
		slice->kinds[entry] = kind_of(slice->masks, entry);
		if (slice->kinds[entry] != SKIPPED_AXES)
			continue;
		if (slice->ellipsis < slice->count)
			triga_graph_fail(slice->graph, -EINVAL, "it has more than one ellipsis");
		slice->ellipsis = entry;
	}
	consumed = number_axes(slice, 0, 1) + number_axes(slice, slice->count - 1, -1);
	if (consumed > (rank == TRIGA_UNKNOWN ? TRIGA_MAX_RANK : rank))
		triga_graph_fail(slice->graph, -EINVAL,
				 "it slices %d axes, which the input does not have", consumed);
}

/* Fill in one element of each of Triga's lists. False if the range is the whole axis. */
static bool read_range(const struct strided_slice *slice, const struct triga_value *x, int entry,
		       const struct triga_value *range[LISTS])
{
	struct triga_graph *graph = slice->graph;
	bool open_start = slice->masks->begin >> entry & 1;
	bool open_end = slice->masks->end >> entry & 1;
	const struct triga_value *backwards, *zero = EMIT_INTS(graph, 0);
	double step = 0, start = -1;

	range[STEPS] = slice->lists[STEPS] ? emit_element(graph, slice->lists[STEPS], entry) :
					     EMIT_INTS(graph, 1);
	triga_value_scalar(range[STEPS], &step);
	if (open_start && open_end && step == 1)
		return false;
	backwards = emit_with(graph, TRIGA_LESS, range[STEPS], 0);
	range[AXES] = EMIT_INTS(graph, slice->axes[entry]);
	range[STARTS] = open_start ? tf_choose(graph, backwards, EMIT_INTS(graph, TO_END), zero) :
				     emit_element(graph, slice->lists[STARTS], entry);
	range[ENDS] = open_end ? tf_choose(graph, backwards, EMIT_INTS(graph, INT64_MIN),
					   EMIT_INTS(graph, TO_END)) :
				 emit_element(graph, slice->lists[ENDS], entry);
	triga_value_scalar(range[STARTS], &start);
	if (step <= 0 && start < 0) {
		/* Backwards from before the axis is empty, where Triga would start at 0. */
		const struct triga_value *place =
			emit_binary(graph, TRIGA_ADD, emit_with(graph, TRIGA_MIN, range[STARTS], 0),
				    emit_dim(graph, x, slice->axes[entry]));
		const struct triga_value *empty = emit_binary(
			graph, TRIGA_AND, backwards, emit_with(graph, TRIGA_LESS, place, 0));

		range[ENDS] = tf_choose(graph, empty, zero, range[ENDS]);
	}
	return true;
}

static const struct triga_value *take_ranges(const struct strided_slice *slice,
					     const struct triga_value *x)
{
	const struct triga_value *parts[LISTS][MAX_ENTRIES], *inputs[1 + LISTS] = { x };
	size_t count = 0;

	for (int entry = 0; entry < slice->count; entry++) {
		const struct triga_value *range[LISTS];

		if (slice->kinds[entry] != RANGE || !read_range(slice, x, entry, range))
			continue;
		for (int list = 0; list < LISTS; list++)
			parts[list][count] = range[list];
		count++;
	}
	if (!count)
		return x;
	for (int list = 0; list < LISTS; list++)
		inputs[1 + list] = triga_graph_add_node(slice->graph, TRIGA_OP_CONCAT, NULL, 0,
							parts[list], count, NULL);
	return triga_graph_add_node(slice->graph, TRIGA_OP_SLICE, NULL, 0, inputs, 1 + LISTS, NULL);
}

static const struct triga_value *take_index(const struct strided_slice *slice,
					    const struct triga_value *x, int entry)
{
	struct triga_graph *graph = slice->graph;

	if (slice->kinds[entry] != INDEX)
		return x;
	return emit_gather(graph, x, slice->axes[entry],
			   emit_scalar(graph, emit_element(graph, slice->lists[STARTS], entry)));
}

static const struct triga_value *apply_slice(const struct strided_slice *slice,
					     const struct triga_value *x)
{
	int64_t new_axes[MAX_ENTRIES];
	size_t count = 0;

	x = take_ranges(slice, x);
	/* Outwards from the ellipsis, an axis that goes renumbers none that is still to come. */
	for (int entry = slice->ellipsis - 1; entry >= 0; entry--)
		x = take_index(slice, x, entry);
	for (int entry = slice->ellipsis + 1; entry < slice->count; entry++)
		x = take_index(slice, x, entry);
	for (int entry = 0; entry < slice->count; entry++) {
		if (slice->kinds[entry] == NEW_AXIS)
			new_axes[count++] = slice->axes[entry];
	}
	if (!count)
		return x;
	return emit_reshape(slice->graph, TRIGA_RESHAPE_UNSQUEEZE, x,
			    triga_graph_add_ints(slice->graph, new_axes, count));
}

/* If @x is a shape of which the slice takes only known dimensions, those; else NULL. */
static const struct triga_value *slice_known_dims(const struct strided_slice *slice,
						  const struct triga_value *x)
{
	const struct triga_node *node = triga_value_producer(x);
	const struct triga_shape *shape;
	const struct triga_value *part;
	int64_t dims[TRIGA_MAX_RANK];
	int count;

	if (node && triga_node_op(node) == TRIGA_OP_CAST)
		node = triga_value_producer(triga_node_input(node, 0));
	if (!node || triga_node_op(node) != TRIGA_OP_SHAPE)
		return NULL;
	shape = triga_value_shape(triga_node_input(node, 0));
	if (shape->rank == TRIGA_UNKNOWN)
		return NULL;
	part = apply_slice(slice, triga_graph_add_ints(slice->graph, shape->dims, shape->rank));
	count = triga_value_ints(part, dims, TRIGA_MAX_RANK);
	for (int i = 0; i < count; i++) {
		if (dims[i] == TRIGA_UNKNOWN)
			return NULL;
	}
	return count < 0 ? NULL : emit_cast_like(slice->graph, part, x);
}

const struct triga_value *tf_strided_slice(struct triga_graph *graph, const struct triga_value *x,
					   const struct triga_value *begin,
					   const struct triga_value *end,
					   const struct triga_value *strides,
					   const struct tf_slice_masks *masks)
{
	struct strided_slice slice = { .graph = graph, .masks = masks };
	const struct triga_value **lists = slice.lists;

	lists[STARTS] = tf_list(graph, begin, "the list of starts");
	lists[ENDS] = tf_list(graph, end, "the list of ends");
	lists[STEPS] = strides ? tf_list(graph, strides, "the list of strides") : NULL;
	slice.count = tf_length(
		graph, elements_of(lists[STARTS]) == TRIGA_UNKNOWN ? lists[STEPS] : lists[STARTS],
		MAX_ENTRIES, "the list of starts");
	lists[STARTS] = tf_with_length(graph, lists[STARTS], 0, EMIT_INTS(graph, slice.count));
	if (dims_differ(elements_of(lists[ENDS]), slice.count) ||
	    dims_differ(elements_of(lists[STEPS]), slice.count))
		triga_graph_fail(graph, -EINVAL, "its starts, ends and strides differ in length");
	if (masks->offset)
		lists[ENDS] = emit_binary(graph, TRIGA_ADD, lists[STARTS], lists[ENDS]);
	read_entries(&slice, rank_of(x));
	if (triga_graph_status(graph))
		return NULL;
	return slice_known_dims(&slice, x) ?: apply_slice(&slice, x);
}

const struct triga_value *tf_slice(struct triga_graph *graph, const struct triga_value *x,
				   const struct triga_value *begin, const struct triga_value *size)
{
	const struct triga_value *ends[TRIGA_MAX_RANK], *lengths[TRIGA_MAX_RANK];
	int rank;

	begin = tf_not_negative(graph, tf_list(graph, begin, "the start"), "the start");
	size = tf_list(graph, size, "the size");
	rank = tf_length(graph, size, TRIGA_MAX_RANK, "the size");
	x = tf_with_rank(graph, x, rank);
	if (!rank)
		return x;
	for (int axis = 0; axis < rank; axis++) {
		const struct triga_value *start = emit_element(graph, begin, axis);
		const struct triga_value *length = emit_element(graph, size, axis);
		const struct triga_value *rest =
			emit_binary(graph, TRIGA_SUB, emit_dim(graph, x, axis), start);

		lengths[axis] =
			tf_choose(graph, emit_with(graph, TRIGA_EQUAL, length, -1), rest, length);
		tf_not_negative(graph, lengths[axis], "the size");
		ends[axis] = emit_binary(graph, TRIGA_ADD, start, lengths[axis]);
	}
	size = triga_graph_add_node(graph, TRIGA_OP_CONCAT, NULL, 0, ends, rank, NULL);
	x = triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0, TRIGA_INPUTS(x, begin, size),
				 NULL);
	/* Triga's slice stops at the end of an axis, where TensorFlow's fails. */
	size = triga_graph_add_node(graph, TRIGA_OP_CONCAT, NULL, 0, lengths, rank, NULL);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x, size);
}

const struct triga_value *tf_reverse(struct triga_graph *graph, const struct triga_value *x,
				     const struct triga_value *axes)
{
	const struct triga_value *list = tf_list(graph, axes, "the list of axes");
	const struct triga_value *count = emit_shape(graph, list);
	const struct triga_value *last = emit_broadcast(graph, emit_like(graph, list, -1), count);
	const struct triga_value *ends = emit_broadcast(
		graph, triga_graph_add_scalar(graph, TRIGA_INT64, (double)INT64_MIN), count);

	return triga_graph_add_node(graph, TRIGA_OP_SLICE, NULL, 0,
				    TRIGA_INPUTS(x, last, ends, list, last), NULL);
}

const struct triga_value *tf_pack(struct triga_graph *graph, const struct triga_value *const *parts,
				  size_t count, int axis)
{
	struct triga_concat_attrs attrs = { .axis = axis };
	const struct triga_value **raised = calloc(count + 1, sizeof(void *));
	const struct triga_value *axes = EMIT_INTS(graph, axis);
	const struct triga_value *packed;
	int rank = TRIGA_UNKNOWN;

	if (!raised) {
		triga_graph_fail(graph, -ENOMEM, "out of memory");
		return NULL;
	}
	/* A scalar among the parts shows that the result is a list, and how long. */
	for (size_t i = 0; i < count && rank; i++)
		rank = rank_of(parts[i]);
	for (size_t i = 0; i < count; i++)
		raised[i] = emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE,
					 rank ? parts[i] : tf_with_rank(graph, parts[i], 0), axes);
	packed = triga_graph_add_node(graph, TRIGA_OP_CONCAT, &attrs, sizeof(attrs), raised, count,
				      NULL);
	free(raised);
	return packed;
}

void tf_unpack(struct triga_graph *graph, const struct triga_value *x, int axis,
	       const struct triga_value **parts, size_t count)
{
	x = tf_with_length(graph, x, axis, EMIT_INTS(graph, (int64_t)count));
	for (size_t i = 0; i < count; i++)
		parts[i] = emit_gather(graph, x, axis,
				       triga_graph_add_scalar(graph, TRIGA_INT64, (double)i));
}

/* @sizes, with what is left of @length in the place of -1. */
static const struct triga_value *complete_sizes(struct triga_graph *graph,
						const struct triga_value *sizes,
						const struct triga_value *length)
{
	const struct triga_value *open = emit_with(graph, TRIGA_EQUAL, sizes, -1);
	const struct triga_value *sum = emit_reduce(graph, TRIGA_REDUCE_SUM, sizes, NULL, true);
	const struct triga_value *rest =
		emit_binary(graph, TRIGA_SUB, length, emit_with(graph, TRIGA_ADD, sum, 1));

	sizes = tf_choose(graph, emit_reduce(graph, TRIGA_REDUCE_MAX, open, NULL, true),
			  emit_select(graph, open, rest, sizes), sizes);
	return tf_not_negative(graph, sizes, "the list of sizes");
}

void tf_split(struct triga_graph *graph, const struct triga_value *x, int axis,
	      const struct triga_value *sizes, const struct triga_value **parts, size_t count)
{
	const struct triga_value *length = emit_dim(graph, x, axis);
	const struct triga_value *start = EMIT_INTS(graph, 0);
	const struct triga_value *part = NULL, *total;

	if (!count)
		triga_graph_fail(graph, -EINVAL, "it splits into no parts");
	if (sizes) {
		sizes = tf_list(graph, sizes, "the list of sizes");
		if (dims_differ(elements_of(sizes), (int64_t)count))
			triga_graph_fail(graph, -EINVAL, "it has %" PRId64 " sizes for %zu parts",
					 elements_of(sizes), count);
		sizes = complete_sizes(graph, sizes, length);
		total = emit_reduce(graph, TRIGA_REDUCE_SUM, sizes, NULL, true);
	} else {
		part = emit_with(graph, TRIGA_DIV, length, (double)count);
		total = emit_with(graph, TRIGA_MUL, part, (double)count);
	}
	x = tf_with_length(graph, x, axis, total);
	for (size_t i = 0; i < count; i++) {
		const struct triga_value *end = emit_binary(
			graph, TRIGA_ADD, start, part ?: emit_element(graph, sizes, (int64_t)i));

		parts[i] = emit_slice(graph, x, axis, start, end);
		start = end;
	}
}
