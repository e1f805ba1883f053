// SPDX-License-Identifier: MIT
/*
 * The int8 ranges that a quantised model gives its float tensors. As on MNN's CPU, an op runs in
 * int8 if it can and all its tensors have ranges. Its inputs and outputs are then rounded to their
 * steps. Any other op reads and writes numbers as they are.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "mnn/node.h"

enum note_field {
	NOTE_TENSOR = 1,
	NOTE_RANGE = 4,
};

enum range_field {
	RANGE_SCALE,
	RANGE_ZERO,
	RANGE_LEAST,
	RANGE_MOST,
	RANGE_TYPE,
};

/* stated_for: 1 more than the tensor whose note this is; 0 for no range. */
struct mnn_range {
	struct step_range steps;
	size_t stated_for;
};

/**
 * struct role - What ranges do to an op.
 * @runs_in_int8: once all its tensors have ranges; NULL for never.
 * @shares: a tensor without a range gets that on the other side of the op.
 * @takes_all: each input is data, not just the first.
 */
struct role {
	const char *name;
	bool (*runs_in_int8)(const struct mnn_node *node);
	bool shares;
	bool takes_all;
};

static struct mnn_range *range_at(const struct mnn_scope *scope, struct flat_table op,
				  enum mnn_op_field field, size_t place)
{
	struct flat_vector list = flat_vector(op, field, FLAT_I32);
	uint64_t index = flat_int_at(list, place);

	return place < list.count && index < scope->names.count ? &scope->ranges[index] : NULL;
}

static const struct mnn_range *input_range(const struct mnn_node *node, size_t place)
{
	return range_at(node->scope, node->table, OP_INPUTS, place);
}

static const struct mnn_range *output_range(const struct mnn_node *node, size_t place)
{
	return range_at(node->scope, node->table, OP_OUTPUTS, place);
}

static bool is_given(const struct mnn_range *range)
{
	return range && range->stated_for;
}

static bool always(const struct mnn_node *node)
{
	return true;
}

static bool keeps_steps(const struct mnn_node *node)
{
	const struct step_range *result = &output_range(node, 0)->steps;

	for (size_t i = 0; i < node->input_count; i++) {
		const struct mnn_range *range = input_range(node, i);

		if (is_given(range) &&
		    (range->steps.scale != result->scale || range->steps.zero != result->zero))
			return false;
	}
	return true;
}

static bool is_plain_relu(const struct mnn_node *node)
{
	return input_range(node, 0)->stated_for == output_range(node, 0)->stated_for &&
	       !flat_float(node->params, 0, 0);
}

static bool has_integer_weights(const struct mnn_node *node)
{
	return node->input_count == 1 && !flat_vector(node->params, CONV_WEIGHTS, FLAT_F32).count;
}

/* The quantiser gives a table to all but these three. */
static bool has_int8_function(const struct mnn_node *node)
{
	enum {
		OPERATION,
		TABLE = 2
	};
	enum {
		ABS,
		NEG,
		SIGN = 22
	};
	int operation = flat_int(node->params, OPERATION, 0);

	return flat_has(node->params, TABLE) || operation == ABS || operation == NEG ||
	       operation == SIGN;
}

/* Outside NC4HW4, MNN broadcasts more than one number by a loop, in float. */
static bool needs_no_loop(const struct mnn_node *node)
{
	const struct triga_value *a = node->inputs[0], *b = node->inputs[node->input_count - 1];

	if (node->format == MNN_NC4HW4 || elements_of(a) == 1 || elements_of(b) == 1)
		return true;
	for (int axis = 1; axis <= TRIGA_MAX_RANK; axis++) {
		bool a_is_spread = axis > rank_of(a) || dim_of(a, -axis) == 1;
		bool b_is_spread = axis > rank_of(b) || dim_of(b, -axis) == 1;

		if (a_is_spread != b_is_spread)
			return false;
	}
	return true;
}

static const struct role roles[] = {
	{ "BinaryOp", needs_no_loop, false, true },
	{ "Concat", keeps_steps, true, true },
	{ "ConvInt8", always },
	{ "ConvertTensor", keeps_steps, true },
	{ "Convolution", has_integer_weights },
	{ "ConvolutionDepthwise", has_integer_weights },
	{ "Crop", keeps_steps, true },
	{ "CropAndResize", NULL, true },
	{ "DepthToSpace", keeps_steps, true },
	{ "DepthwiseConvInt8", always },
	{ "ExpandDims", keeps_steps, true },
	{ "Flatten", keeps_steps, true },
	{ "Identity", keeps_steps, true },
	{ "Interp", always, true },
	{ "LayerNorm", always },
	{ "PReLU", always },
	{ "Pack", keeps_steps, true, true },
	{ "Padding", keeps_steps, true },
	{ "Permute", keeps_steps, true },
	{ "Pooling", keeps_steps, true },
	{ "ROIPooling", NULL, true },
	{ "ReLU", is_plain_relu, true },
	{ "ReLU6", NULL, true },
	{ "Reshape", keeps_steps, true },
	{ "Resize", always, true },
	{ "Scale", always },
	{ "Slice", keeps_steps, true },
	{ "SliceTf", keeps_steps, true },
	{ "Softmax", always },
	{ "SpaceToDepth", keeps_steps, true },
	{ "Squeeze", keeps_steps, true },
	{ "StridedSlice", keeps_steps, true },
	{ "Tile", keeps_steps, true },
	{ "Transpose", keeps_steps, true },
	{ "UnaryOp", has_int8_function },
	{ "Unpack", keeps_steps, true },
	{ "Unsqueeze", keeps_steps, true },
};

static struct role role_of(const struct mnn_op *op)
{
	for (size_t i = 0; op && i < ARRAY_SIZE(roles); i++) {
		if (!strcmp(roles[i].name, op->name))
			return roles[i];
	}
	return (struct role){ 0 };
}

/* The quantiser gives a scale of 0 to a tensor in which it saw nothing. */
static void read_note(struct mnn_scope *scope, struct flat_table note)
{
	struct flat_table table = flat_table(note, NOTE_RANGE);
	float scale = flat_float(table, RANGE_SCALE, 0), zero = flat_float(table, RANGE_ZERO, 0);
	float least = fmaxf(truncf(flat_float(table, RANGE_LEAST, INT8_MIN)), INT8_MIN);
	float most = fminf(truncf(flat_float(table, RANGE_MOST, INT8_MAX)), INT8_MAX);
	int32_t index = flat_int(note, NOTE_TENSOR, 0), type = flat_int(table, RANGE_TYPE, 0);

	if (!scale || (type && type != MNN_TYPE_INT8) || !mnn_scope_tensor(scope, index))
		return;
	if (!mnn_is_scale(scale) || !mnn_is_step(zero) || least > most) {
		triga_graph_fail(
			scope->import->graph, -EINVAL,
			"tensor \"%.600s\" has no valid int8 range: scale %g, zero point %g, steps from %g to %g",
			flat_string_at(scope->names, index), scale, zero, least, most);
		return;
	}
	scope->ranges[index] = (struct mnn_range){
		.steps = { scale, 1 / scale, (int)zero, (int)least, (int)most },
		.stated_for = (size_t)index + 1,
	};
}

/* A range crosses an op from a side that has one tensor. */
static void share(struct mnn_scope *scope, size_t index, bool forward)
{
	struct flat_table op = flat_table_at(scope->ops, index);
	struct role role = role_of(mnn_find_op(op));
	size_t inputs = role.takes_all ? flat_vector(op, OP_INPUTS, FLAT_I32).count : 1;
	size_t outputs = flat_vector(op, OP_OUTPUTS, FLAT_I32).count;
	const struct mnn_range *source = range_at(scope, op, forward ? OP_INPUTS : OP_OUTPUTS, 0);

	if (!role.shares || (forward ? inputs : outputs) != 1 || !is_given(source) ||
	    !flat_spend(&scope->import->file, inputs + outputs))
		return;
	for (size_t i = 0; i < (forward ? outputs : inputs); i++) {
		struct mnn_range *target = range_at(scope, op, forward ? OP_OUTPUTS : OP_INPUTS, i);

		if (target && !target->stated_for)
			*target = *source;
	}
}

static void share_all(struct mnn_scope *scope, bool forward)
{
	for (size_t i = 0; i < scope->ops.count && !triga_graph_status(scope->import->graph); i++)
		share(scope, forward ? i : scope->ops.count - 1 - i, forward);
}

void mnn_read_ranges(struct mnn_scope *scope, struct flat_vector notes)
{
	struct triga_graph *graph = scope->import->graph;

	if (!notes.count)
		return;
	scope->ranges = calloc(scope->names.count + 1, sizeof(*scope->ranges));
	if (!scope->ranges) {
		triga_graph_fail(graph, -ENOMEM, "out of memory");
		return;
	}
	for (size_t i = 0; i < notes.count && !triga_graph_status(graph); i++)
		read_note(scope, flat_table_at(notes, i));
	share_all(scope, true);
	share_all(scope, false);
	share_all(scope, true);
}

static bool is_real(const struct triga_value *x)
{
	return x && triga_value_type(x) == TRIGA_FLOAT32;
}

void node_round_inputs(struct mnn_node *node)
{
	struct role role;
	size_t count;

	if (!node->scope->ranges || !node->input_count || !is_given(output_range(node, 0)))
		return;
	role = role_of(node->op);
	count = role.takes_all ? node->input_count : 1;
	for (size_t i = 0; i < count; i++) {
		if (!is_real(node->inputs[i]) || !is_given(input_range(node, i)))
			return;
	}
	node->is_int8 = role.runs_in_int8 && role.runs_in_int8(node);
	if (!node->is_int8)
		return;
	node->input_scale = input_range(node, 0)->steps.scale;
	for (size_t i = 0; i < count; i++)
		node->inputs[i] = emit_stepped(&node->scope->stepper, node->inputs[i],
					       &input_range(node, i)->steps);
}

void node_round_outputs(struct mnn_node *node)
{
	for (size_t i = 0; i < node->output_count && node->is_int8; i++) {
		const struct mnn_range *range = output_range(node, i);

		if (is_real(node->outputs[i]) && is_given(range))
			node->outputs[i] = emit_stepped(&node->scope->stepper, node->outputs[i],
							&range->steps);
	}
}
