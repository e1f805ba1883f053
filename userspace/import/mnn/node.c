// SPDX-License-Identifier: MIT
/* An op's inputs and parameters. */
#include <stdarg.h>
#include <stdio.h>

#include "mnn/node.h"

void *node_fail(struct mnn_node *node, int code, const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	triga_graph_fail(node->graph, code, "%s", text);
	return NULL;
}

const struct triga_value *node_optional(struct mnn_node *node, size_t index)
{
	if (node->inputs_read <= index)
		node->inputs_read = index + 1;
	return index < node->input_count ? node->inputs[index] : NULL;
}

const struct triga_value *node_input(struct mnn_node *node, size_t index)
{
	return node_optional(node, index) ?: node_invalid(node, "input %zu is missing", index);
}

const struct triga_value *node_list(struct mnn_node *node, size_t index)
{
	const struct triga_value *list = node_optional(node, index);

	return list ? tf_list(node->graph, list, "a list") : NULL;
}

int32_t node_constant_int(struct mnn_node *node, size_t index, int32_t fallback)
{
	const struct triga_value *x = node_optional(node, index);

	return x ? tf_constant_int(node->graph, x, "an axis") : fallback;
}

int node_choice(struct mnn_node *node, struct flat_table table, unsigned int field,
		enum flat_type type, int last, const char *what)
{
	int64_t choice = flat_number(table, field, type, 0);

	if (choice >= 0 && choice <= last)
		return (int)choice;
	node_refuse(node, "%s %" PRId64 " is not supported", what, choice);
	return 0;
}

const struct triga_value *node_ints(struct mnn_node *node, unsigned int field)
{
	struct flat_vector list = flat_vector(node->params, field, FLAT_I32);
	int64_t ints[TRIGA_MAX_RANK];

	if (list.count > TRIGA_MAX_RANK)
		return node_refuse(node, "it has a list of %zu axes, but the limit is %d",
				   list.count, TRIGA_MAX_RANK);
	for (size_t i = 0; i < list.count; i++)
		ints[i] = flat_int_at(list, i);
	return list.count ? triga_graph_add_ints(node->graph, ints, list.count) : NULL;
}

static enum triga_layout layout_of(const struct mnn_node *node)
{
	return node->format == MNN_NHWC ? TRIGA_NHWC : TRIGA_NCHW;
}

/* How many axes the first input lacks at its end. To MNN their length is 1. */
static int missing_axes(struct mnn_node *node, int rank)
{
	int own = rank_of(node_input(node, 0));

	return layout_of(node) == TRIGA_NCHW && own >= 2 && own < rank ? rank - own : 0;
}

const struct triga_value *node_image(struct mnn_node *node, enum triga_layout layout, int rank)
{
	const struct triga_value *x = node_input(node, 0);
	int missing = missing_axes(node, rank);

	if (missing)
		x = emit_reshape(node->graph, TRIGA_RESHAPE_UNSQUEEZE, x,
				 emit_axes(node->graph, rank - missing, rank));
	x = tf_with_rank(node->graph, x, rank);
	return layout == layout_of(node) ? x : emit_layout(node->graph, layout, x, rank);
}

const struct triga_value *node_image_result(struct mnn_node *node, enum triga_layout layout,
					    const struct triga_value *y, int rank)
{
	int missing = missing_axes(node, rank);

	if (layout != layout_of(node))
		y = emit_layout(node->graph, layout_of(node), y, rank);
	return missing ? emit_reshape(node->graph, TRIGA_RESHAPE_SQUEEZE, y,
				      emit_axes(node->graph, rank - missing, rank)) :
			 y;
}

const struct triga_value *node_per_channel(struct mnn_node *node, const struct triga_value *numbers)
{
	if (!numbers)
		return node_invalid(node, "its weights are missing");
	if (node->format == MNN_NHWC || elements_of(numbers) == 1)
		return numbers;
	return emit_column(node->graph, numbers,
			   checked_rank(node->graph, node_input(node, 0), 2) - 2);
}

const struct triga_value *node_truth(struct mnn_node *node, const struct triga_value *x)
{
	return emit_cast(node->graph, x, TRIGA_BOOL);
}
