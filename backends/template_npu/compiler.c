// SPDX-License-Identifier: MIT
/* One command for each node: float32 add, multiply, ReLU and reshape. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler.h"
#include "template_npu.h"

#define MAX_OPERANDS 3

/* @bindings and @blocks have an entry for each value of the graph. */
struct compiler {
	const struct triga_graph *graph;
	struct compiled *out;
	uint32_t *bindings;
	struct triga_block *blocks;
};

/* Whether input @index is like the output, or a constant that can be repeated until it is. */
static bool fills_output(const struct triga_node *node, size_t index)
{
	const struct triga_value *in = triga_node_input(node, index),
				 *out = triga_node_output(node, 0);
	const struct triga_shape *part = triga_value_shape(in), *whole = triga_value_shape(out);
	int axis = 0;

	if (!triga_value_is_constant(in))
		return triga_value_bytes(in) == triga_value_bytes(out);
	while (axis < part->rank && part->dims[axis] == 1)
		axis++;
	return !memcmp(part->dims + axis, whole->dims + whole->rank - (part->rank - axis),
		       (part->rank - axis) * sizeof(*part->dims));
}

static uint16_t find_op(const struct triga_node *node)
{
	const struct triga_unary_attrs *unary = triga_node_attrs(node);
	const struct triga_binary_attrs *binary = triga_node_attrs(node);
	enum triga_op op = triga_node_op(node);

	if (op == TRIGA_OP_RESHAPE)
		return TEMPLATE_NPU_COPY;
	if (op == TRIGA_OP_UNARY && triga_node_attrs_fit(node, sizeof(*unary)) &&
	    unary->kind == TRIGA_CLIP && unary->alpha == 0 && unary->beta == INFINITY)
		return TEMPLATE_NPU_RELU;
	if (op != TRIGA_OP_BINARY || !triga_node_attrs_fit(node, sizeof(*binary)) ||
	    !fills_output(node, 0) || !fills_output(node, 1))
		return 0;
	if (binary->kind == TRIGA_ADD)
		return TEMPLATE_NPU_ADD;
	return binary->kind == TRIGA_MUL ? TEMPLATE_NPU_MULTIPLY : 0;
}

int compiler_supports(const struct triga_node *node)
{
	if (!find_op(node))
		return triga_fail(-EOPNOTSUPP, "it has no command for this %s",
				  triga_node_type(node));
	if (triga_value_type(triga_node_input(node, 0)) != TRIGA_FLOAT32)
		return triga_fail(-EOPNOTSUPP, "it has only float32");
	if (triga_value_bytes(triga_node_output(node, 0)) > INT32_MAX)
		return triga_fail(-EOPNOTSUPP, "its tensors are under 2 GiB");
	return 0;
}

/* What a command reads. A reshape's second input is only its shape. */
static const struct triga_value *operand(const struct triga_node *node, size_t index)
{
	return index && find_op(node) < TEMPLATE_NPU_ADD ? NULL : triga_node_input(node, index);
}

static int plan_arena(const struct compiler *compiler)
{
	const struct triga_value *value;
	const struct triga_node *node;

	for (size_t i = 0; i < triga_graph_value_count(compiler->graph); i++)
		compiler->bindings[i] = BINDING_ARENA;
	for (uint32_t port = 0; (value = port_value(compiler->graph, port)); port++)
		compiler->bindings[triga_value_index(value)] = BINDING_PORTS + port;
	for (uint32_t step = 0; (node = triga_graph_node(compiler->graph, step)); step++) {
		value = triga_node_output(node, 0);
		if (compiler->bindings[triga_value_index(value)] == BINDING_ARENA)
			compiler->blocks[triga_value_index(value)] =
				(struct triga_block){ triga_value_bytes(value), 0, step, step };
		for (size_t i = 0; (value = operand(node, i)); i++)
			compiler->blocks[triga_value_index(value)].last = step;
	}
	return triga_blocks_place(compiler->blocks, triga_graph_value_count(compiler->graph),
				  TEMPLATE_NPU_ALIGNMENT, &compiler->out->arena_bytes);
}

static int add_weights(struct compiled *out, const struct triga_value *constant, uint64_t bytes)
{
	uint64_t period = triga_value_bytes(constant);
	char *weights = NULL;
	int err;

	if (out->weight_bytes + bytes <= INT32_MAX)
		weights = realloc(out->weights, out->weight_bytes + bytes);
	if (!weights)
		return triga_fail(-ENOMEM, "out of memory");
	out->weights = weights;
	weights += out->weight_bytes;
	out->weight_bytes += bytes;
	err = triga_value_read(constant, weights);
	for (uint64_t at = period; at < bytes && !err; at += period)
		memcpy(weights + at, weights, period);
	return err;
}

/* Have the kernel write the address of @value into a @field of the next command. */
static int refer(const struct compiler *compiler, size_t field, const struct triga_value *value,
		 uint64_t bytes, uint32_t access)
{
	struct compiled *out = compiler->out;
	struct drm_triga_relocation *relocation = &out->relocations[out->relocation_count++];

	*relocation = (struct drm_triga_relocation){
		.offset = (uint32_t)(out->command_bytes + field),
		.type = DRM_TRIGA_RELOCATION_64,
		.binding = compiler->bindings[triga_value_index(value)],
		.access = access,
		.size = bytes,
	};
	if (triga_value_is_constant(value)) {
		relocation->binding = BINDING_WEIGHTS;
		relocation->start = out->weight_bytes;
		return add_weights(out, value, bytes);
	}
	if (relocation->binding == BINDING_ARENA)
		relocation->start = compiler->blocks[triga_value_index(value)].offset;
	return 0;
}

static int emit(const struct compiler *compiler, const struct triga_node *node)
{
	static const size_t fields[] = { offsetof(struct template_npu_command, a),
					 offsetof(struct template_npu_command, b) };
	const struct triga_value *result = triga_node_output(node, 0);
	uint64_t bytes = triga_value_bytes(result);
	struct template_npu_command command = { .op = find_op(node),
						.count = (uint32_t)(bytes / sizeof(float)) };
	struct compiled *out = compiler->out;
	int err;

	if (!bytes)
		return 0;
	err = refer(compiler, offsetof(struct template_npu_command, out), result, bytes,
		    DRM_TRIGA_ACCESS_WRITE);
	for (size_t i = 0; i < 2 && operand(node, i) && !err; i++)
		err = refer(compiler, fields[i], operand(node, i), bytes, DRM_TRIGA_ACCESS_READ);
	memcpy((char *)out->commands + out->command_bytes, &command, sizeof(command));
	out->command_bytes += sizeof(command);
	return err;
}

int compiler_run(const struct triga_graph *graph, struct compiled *compiled)
{
	size_t values = triga_graph_value_count(graph), nodes = triga_graph_node_count(graph);
	struct compiler compiler = { graph, compiled, calloc(values, sizeof(*compiler.bindings)),
				     calloc(values, sizeof(*compiler.blocks)) };
	int err;

	*compiled = (struct compiled){
		.commands = calloc(nodes, sizeof(struct template_npu_command)),
		.relocations = calloc(nodes, MAX_OPERANDS * sizeof(*compiled->relocations)),
	};
	if (compiler.bindings && compiler.blocks && compiled->commands && compiled->relocations) {
		err = plan_arena(&compiler);
		for (size_t i = 0; i < nodes && !err; i++)
			err = emit(&compiler, triga_graph_node(graph, i));
	} else {
		err = triga_fail(-ENOMEM, "out of memory");
	}
	free(compiler.bindings);
	free(compiler.blocks);
	return err;
}

void compiled_free(const struct compiled *compiled)
{
	free(compiled->commands);
	free(compiled->relocations);
	free(compiled->weights);
}
