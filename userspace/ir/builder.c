// SPDX-License-Identifier: MIT
/* Adding inputs, constants and nodes to a graph. */
#include <string.h>

#include "ir/constant.h"
#include "ir/element.h"
#include "ir/flow.h"
#include "ir/op.h"

/* Shapes may hang on light folds, which have an allowance of their own. Tiny ones are free. */
#define TINY_FOLD_WORK 64
#define LIGHT_FOLD_WORK (64 << 10)
#define LIGHT_FOLD_ALLOWANCE (16 << 20)
/* A model with large weights may do more with them. */
#define FOLD_WORK_PER_BYTE 16

/* Take the thread's message, put the origin before it, and fail. */
static void *fail_here(struct triga_graph *graph, int code)
{
	triga_graph_fail(graph, code, "%s", triga_error());
	return NULL;
}

static struct triga_value *checked_value(struct triga_graph *graph, enum triga_type type,
					 const struct triga_shape *shape)
{
	int err;

	if (graph->status)
		return NULL;
	err = tensor_check(type, shape);
	return err ? fail_here(graph, err) : graph_new_value(graph, type, shape);
}

static bool append(struct triga_graph *graph, const struct triga_value ***list, size_t *count,
		   const struct triga_value *value)
{
	const struct triga_value **grown = arena_grow(&graph->arena, *list, *count, sizeof(void *));

	if (!grown)
		return graph_abandon(graph, -ENOMEM);
	grown[(*count)++] = value;
	*list = grown;
	return true;
}

const struct triga_value *triga_graph_add_input(struct triga_graph *graph, const char *name,
						enum triga_type type,
						const struct triga_shape *shape)
{
	const struct triga_value *value = checked_value(graph, type, shape);

	if (name)
		value = triga_graph_name(graph, value, name);
	return value && append(graph, &graph->inputs, &graph->input_count, value) ? value : NULL;
}

void triga_graph_add_output(struct triga_graph *graph, const struct triga_value *value)
{
	if (!value || value->graph != graph)
		triga_graph_fail(graph, -EINVAL,
				 "an output is missing, or belongs to another graph");
	else if (!value_is_outermost(value))
		triga_graph_fail(graph, -EINVAL, "an output is inside a branch or a loop");
	else if (!graph->status && append(graph, &graph->outputs, &graph->output_count, value))
		graph->values[value->index]->readers++;
}

const struct triga_value *triga_graph_add_constant(struct triga_graph *graph, enum triga_type type,
						   const struct triga_shape *shape,
						   const void *data, unsigned int flags)
{
	struct triga_value *value = checked_value(graph, type, shape);
	enum constant_source source = CONSTANT_COPY;
	size_t bytes = triga_value_bytes(value);
	struct digest stamp = { 0 };

	if (!value)
		return NULL;
	if (!value_is_static(value) || (bytes && !data) || (flags & ~TRIGA_CONSTANT_BORROW)) {
		triga_graph_fail(graph, -EINVAL,
				 "a constant needs a full shape, data and known flags");
		return NULL;
	}
	if (graph->fold_allowance && bytes > LIGHT_FOLD_WORK)
		graph->fold_allowance += FOLD_WORK_PER_BYTE * (uint64_t)bytes;
	if (flags & TRIGA_CONSTANT_BORROW)
		source = graph_maps(graph, data, bytes, &stamp) ? CONSTANT_MAPPED : CONSTANT_BORROW;
	value->constant = constant_create(data, bytes, source);
	if (!value->constant)
		return graph_abandon(graph, -ENOMEM);
	constant_set_stamp(value->constant, stamp);
	return value;
}

const struct triga_value *graph_share_constant(struct triga_graph *graph,
					       const struct triga_value *constant)
{
	struct triga_value *value = graph_new_value(graph, constant->type, &constant->shape);

	if (value) {
		value->constant = constant_get(constant->constant);
		value->label = constant->label;
	}
	return value;
}

const struct triga_value *triga_graph_add_ints(struct triga_graph *graph, const int64_t *ints,
					       size_t count)
{
	return triga_graph_add_constant(graph, TRIGA_INT64, TRIGA_SHAPE((int64_t)count), ints, 0);
}

const struct triga_value *triga_graph_add_scalar(struct triga_graph *graph, enum triga_type type,
						 double number)
{
	max_align_t element = { 0 };

	if (triga_type_bits(type))
		element_store_float(type, &element, 0, number);
	return triga_graph_add_constant(graph, type, &(struct triga_shape){ 0 }, &element, 0);
}

static int check_inputs(const struct triga_graph *graph, const struct triga_node *node)
{
	const struct op_descriptor *op = op_of(node);
	size_t required = op->max_inputs == ANY_INPUT_COUNT ? node->input_count : 0;

	if (node->input_count > op->max_inputs)
		return triga_fail(-EINVAL, "%s takes at most %zu inputs, not %zu", op->name,
				  op->max_inputs, node->input_count);
	for (size_t i = 0; i < op->min_inputs || i < node->input_count; i++) {
		const struct triga_value *input = node_input(node, i);

		if (!input && (i < op->min_inputs || i < required))
			return triga_fail(-EINVAL, "input %zu of %s is missing", i, op->name);
		if (input && input->graph != graph)
			return triga_fail(-EINVAL, "input %zu of %s belongs to another graph", i,
					  op->name);
	}
	return flow_check_inputs(node);
}

static int infer(const struct triga_graph *graph, struct triga_node *node)
{
	int err = check_inputs(graph, node);

	if (!err)
		err = op_of(node)->infer(node);
	for (size_t i = 0; i < node->output_count && !err; i++)
		err = tensor_check(node->outputs[i]->type, &node->outputs[i]->shape);
	return err;
}

static bool has_constant_inputs(const struct triga_node *node)
{
	for (size_t i = 0; i < node->input_count; i++) {
		if (node->inputs[i] && !node->inputs[i]->constant)
			return false;
	}
	return true;
}

/* So that a small file cannot make opening it slow, or take much memory. */
static bool affords_fold(struct triga_graph *graph, const struct triga_node *node)
{
	uint64_t work = graph->fold_allowance ? constant_fold_work(node) : 0;

	if (work <= TINY_FOLD_WORK)
		return true;
	if (work <= LIGHT_FOLD_WORK && graph->light_fold_work < LIGHT_FOLD_ALLOWANCE) {
		graph->light_fold_work += work;
		return true;
	}
	if (work > graph->fold_allowance - graph->fold_work)
		return false;
	graph->fold_work += work;
	return true;
}

/* Returns 1 if the outputs of @node have become constants. */
static int fold(const struct triga_node *node)
{
	struct triga_value *output = node->outputs[0];
	int err;

	if (!node_is_static(node))
		return 0;
	if (node->op == TRIGA_OP_SHAPE) {
		output->constant = constant_create(node->inputs[0]->shape.dims,
						   triga_value_bytes(output), CONSTANT_COPY);
		return output->constant ? 1 : -ENOMEM;
	}
	if (!has_constant_inputs(node) || op_of(node)->varies || !affords_fold(output->graph, node))
		return 0;
	err = constant_fold(node);
	return err ? err : 1;
}

static bool link_node(struct triga_graph *graph, const struct triga_node *draft)
{
	struct triga_node **nodes =
		arena_grow(&graph->arena, graph->nodes, graph->node_count, sizeof(void *));
	struct triga_node *node = arena_alloc(&graph->arena, 1, sizeof(*node));
	const struct triga_value **inputs =
		arena_alloc(&graph->arena, draft->input_count, sizeof(void *));

	if (!nodes || !node || !inputs)
		return graph_abandon(graph, -ENOMEM);
	*node = *draft;
	node->index = graph->node_count;
	node->inputs = inputs;
	for (size_t i = 0; i < node->input_count; i++) {
		inputs[i] = draft->inputs[i];
		if (inputs[i])
			graph->values[inputs[i]->index]->readers++;
	}
	for (size_t i = 0; i < node->output_count; i++)
		node->outputs[i]->producer = node;
	graph->nodes = nodes;
	graph->nodes[graph->node_count++] = node;
	if (node_is_flow(node))
		flow_note(graph, node);
	return true;
}

/* @draft has its op, attributes and inputs. */
static const struct triga_value *add(struct triga_graph *graph, struct triga_node *draft,
				     const struct triga_value **outputs, bool keep)
{
	const struct op_descriptor *op = op_of(draft);
	int err;

	for (size_t i = 0; outputs && i < op->outputs; i++)
		outputs[i] = NULL;
	if (graph->node_count >= TRIGA_MAX_NODES)
		triga_graph_fail(graph, -E2BIG, "the graph is past the limit of %d nodes",
				 TRIGA_MAX_NODES);
	while (draft->input_count > op->min_inputs && op->max_inputs != ANY_INPUT_COUNT &&
	       !draft->inputs[draft->input_count - 1])
		draft->input_count--;
	draft->block = graph->block;
	draft->partner = NULL;
	draft->origin = graph->origin;
	if (!draft->origin.name)
		draft->origin = (struct origin){ "", op->name, graph->origin_count++ };
	draft->output_count = op->outputs;
	for (size_t i = 0; i < op->outputs; i++)
		draft->outputs[i] =
			graph_new_value(graph, TRIGA_TYPE_NONE, triga_value_shape(NULL));
	if (graph->status)
		return NULL;

	err = infer(graph, draft);
	if (err)
		return graph_abandon(graph, triga_node_fail(draft, err));
	err = keep || node_is_flow(draft) ? 0 : fold(draft);
	if (err < 0)
		return graph_abandon(graph, err);
	if (!err && !link_node(graph, draft))
		return NULL;
	for (size_t i = 0; outputs && i < op->outputs; i++)
		outputs[i] = draft->outputs[i];
	return draft->outputs[0];
}

const struct triga_value *triga_graph_add_node(struct triga_graph *graph, enum triga_op op,
					       const void *attrs, size_t attrs_bytes,
					       const struct triga_value *const *inputs,
					       size_t input_count,
					       const struct triga_value **outputs)
{
	const struct op_descriptor *descriptor = op_find(op);
	struct triga_node draft;

	if (!descriptor) {
		triga_graph_fail(graph, -EOPNOTSUPP, "Triga %s has no op number %d",
				 triga_version(), (int)op);
		return NULL;
	}
	if (attrs && attrs_bytes > descriptor->attrs_bytes) {
		if (!bytes_are_zero((const char *)attrs + descriptor->attrs_bytes,
				    attrs_bytes - descriptor->attrs_bytes))
			triga_graph_fail(graph, -E2BIG, "%s has an attribute that Triga %s lacks",
					 descriptor->name, triga_version());
		attrs_bytes = descriptor->attrs_bytes;
	}
	memset(&draft, 0, sizeof(draft));
	draft.op = op;
	draft.inputs = (const struct triga_value **)inputs;
	draft.input_count = input_count;
	if (attrs)
		memcpy(&draft.attrs, attrs, attrs_bytes);
	return add(graph, &draft, outputs, false);
}

const struct triga_value *graph_copy_node(struct triga_graph *graph, const struct triga_node *like,
					  const struct triga_value *const *inputs,
					  const struct triga_value **outputs, bool keep)
{
	struct triga_node draft = *like;

	draft.inputs = (const struct triga_value **)inputs;
	graph->origin = like->origin;
	return add(graph, &draft, outputs, keep);
}

const struct triga_value *triga_graph_add_unary(struct triga_graph *graph, enum triga_unary kind,
						const struct triga_value *x)
{
	struct triga_unary_attrs attrs = { .kind = kind };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_UNARY, &attrs, x);
}

const struct triga_value *triga_graph_add_binary(struct triga_graph *graph, enum triga_binary kind,
						 const struct triga_value *a,
						 const struct triga_value *b)
{
	struct triga_binary_attrs attrs = { .kind = kind };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_BINARY, &attrs, a, b);
}

const struct triga_value *triga_graph_add_cast(struct triga_graph *graph,
					       const struct triga_value *x, enum triga_type type)
{
	struct triga_cast_attrs attrs = { .type = type };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_CAST, &attrs, x);
}

static bool check_rank(struct triga_graph *graph, int rank)
{
	if (rank < 0 || rank > TRIGA_MAX_RANK)
		triga_graph_fail(graph, -EINVAL, "the rank is %d, but must be from 0 to %d", rank,
				 TRIGA_MAX_RANK);
	return !graph->status;
}

const struct triga_value *triga_graph_add_reshape(struct triga_graph *graph,
						  const struct triga_value *x,
						  const struct triga_shape *shape)
{
	struct triga_reshape_attrs attrs = { .mode = TRIGA_RESHAPE_TO };
	const struct triga_value *dims;

	if (!check_rank(graph, shape->rank))
		return NULL;
	dims = triga_graph_add_ints(graph, shape->dims, shape->rank);
	return TRIGA_ADD_NODE(graph, TRIGA_OP_RESHAPE, &attrs, x, dims);
}

const struct triga_value *triga_graph_add_transpose(struct triga_graph *graph,
						    const struct triga_value *x,
						    const int32_t *perm, int rank)
{
	struct triga_transpose_attrs attrs = { .rank = rank };

	if (!check_rank(graph, rank))
		return NULL;
	for (int axis = 0; axis < rank; axis++)
		attrs.perm[axis] = perm[axis];
	return TRIGA_ADD_NODE(graph, TRIGA_OP_TRANSPOSE, &attrs, x);
}
