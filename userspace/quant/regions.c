// SPDX-License-Identifier: MIT
/*
 * Which tensors are bytes. The input of an integer layer is. So is all that leads to it from other
 * such layers by ops that work on bytes. A result that only float ops read is never rounded: the
 * last layer's is not, nor what goes into a softmax, a norm or a transformer's residual stream.
 */
#include "job.h"

#define IMAGE_RANK 4

static bool is_alias(const struct triga_node *node)
{
	return !triga_node_block(node) && is_computed(triga_node_input(node, 0)) &&
	       (triga_node_op(node) == TRIGA_OP_TRANSPOSE ||
		(triga_node_op(node) == TRIGA_OP_UNARY && unary_kind(node) == TRIGA_IDENTITY));
}

/* These magnify a rounding without bound, and are the parts of norms and of softmax. */
static bool is_steep(enum triga_unary kind)
{
	return kind == TRIGA_EXP || kind == TRIGA_EXPM1 || kind == TRIGA_LOG ||
	       kind == TRIGA_SQRT || kind == TRIGA_RECIPROCAL || kind == TRIGA_TAN;
}

static enum role role_of_clip(const struct tensor *x)
{
	bool has_epilogue = x->role == ROLE_PRODUCT || x->role == ROLE_BINARY ||
			    x->role == ROLE_CLIP;

	return has_epilogue && x->readers == 1 ? ROLE_CLIP : ROLE_MAP;
}

static enum role role_of_unary(const struct job *job, const struct triga_node *node)
{
	if (unary_kind(node) == TRIGA_CLIP)
		return role_of_clip(root_of(job, triga_node_input(node, 0)));
	return is_steep(unary_kind(node)) ? ROLE_FLOAT : ROLE_MAP;
}

static enum role role_of_binary(const struct job *job, const struct triga_node *node)
{
	const struct triga_value *a = triga_node_input(node, 0), *b = triga_node_input(node, 1);
	enum triga_binary kind = binary_kind(node);
	bool is_bound = kind == TRIGA_MIN || kind == TRIGA_MAX;
	bool is_plain = is_bound || kind == TRIGA_ADD || kind == TRIGA_SUB || kind == TRIGA_MUL;
	double number;

	if (is_computed(a) && triga_value_scalar(b, &number)) {
		if (is_bound)
			return role_of_clip(root_of(job, a));
		return kind != TRIGA_POW || number >= 1 ? ROLE_MAP : ROLE_FLOAT;
	}
	if (!is_plain || !is_computed(b))
		return ROLE_FLOAT;
	if (!is_computed(a))
		return triga_value_scalar(a, &number) ? ROLE_MAP : ROLE_FLOAT;
	return root_of(job, a)->source == root_of(job, b)->source ? ROLE_MAP : ROLE_BINARY;
}

static enum role role_of_concat(const struct triga_node *node)
{
	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		if (!is_computed(triga_node_input(node, i)))
			return ROLE_FLOAT;
	}
	return ROLE_CONCAT;
}

static bool pads_with_zeros(const struct triga_node *node)
{
	const struct triga_value *fill = triga_node_input(node, 2);
	double number;

	return !fill || (triga_value_scalar(fill, &number) && number == 0);
}

static bool is_global_mean(const struct triga_node *node)
{
	const struct triga_reduce_attrs *attrs = triga_node_attrs(node);

	return attrs->kind == TRIGA_REDUCE_MEAN &&
	       rank_of(triga_node_input(node, 0)) == IMAGE_RANK &&
	       elements_of(triga_node_input(node, 1)) == IMAGE_RANK - 2;
}

static enum role role_of_movement(const struct triga_node *node)
{
	const struct triga_resize_attrs *resize = triga_node_attrs(node);
	const struct triga_pool_attrs *pool = triga_node_attrs(node);

	switch (triga_node_op(node)) {
	case TRIGA_OP_RESHAPE:
	case TRIGA_OP_SLICE:
	case TRIGA_OP_GATHER:
		return ROLE_MOVE;
	case TRIGA_OP_PAD:
		return pads_with_zeros(node) ? ROLE_MOVE : ROLE_FLOAT;
	case TRIGA_OP_RESIZE:
		return resize->mode == TRIGA_RESIZE_NEAREST ? ROLE_MOVE : ROLE_FLOAT;
	case TRIGA_OP_POOL:
		return pool->kind == TRIGA_POOL_MAX ? ROLE_MOVE : ROLE_MEAN;
	case TRIGA_OP_REDUCE:
		return is_global_mean(node) ? ROLE_MEAN : ROLE_FLOAT;
	case TRIGA_OP_CONCAT:
		return role_of_concat(node);
	default:
		return ROLE_FLOAT;
	}
}

static enum role role_of(const struct job *job, const struct triga_node *node)
{
	const struct layer *layer = tensor_of(job, result_of(node))->layer;

	if (triga_node_block(node) || triga_value_type(result_of(node)) != TRIGA_FLOAT32)
		return ROLE_FLOAT;
	if (layer)
		return layer->integer ? ROLE_PRODUCT : ROLE_FLOAT;
	if (triga_node_op(node) == TRIGA_OP_BINARY)
		return role_of_binary(job, node);
	if (!is_computed(triga_node_input(node, 0)))
		return ROLE_FLOAT;
	return triga_node_op(node) == TRIGA_OP_UNARY ? role_of_unary(job, node) :
						       role_of_movement(node);
}

struct tensor *tensor_operand(const struct job *job, const struct tensor *tensor, size_t index)
{
	const struct triga_node *node = triga_value_producer(tensor->value);
	const struct triga_value *input;
	bool takes_all;

	if (tensor->role == ROLE_FLOAT || tensor->role == ROLE_ALIAS)
		return NULL;
	takes_all = triga_node_op(node) == TRIGA_OP_BINARY || tensor->role == ROLE_CONCAT;
	input = triga_node_input(node, index + !is_computed(triga_node_input(node, 0)));
	return is_computed(input) && (takes_all || !index) ? root_of(job, input) : NULL;
}

static void count_readers(struct job *job)
{
	const struct triga_node *node;

	for_each_node(node, job->graph) {
		if (is_alias(node)) {
			tensor_of(job, result_of(node))->role = ROLE_ALIAS;
			tensor_of(job, result_of(node))->root =
				root_of(job, triga_node_input(node, 0));
			continue;
		}
		for (size_t i = 0; i < triga_node_input_count(node); i++) {
			if (triga_node_input(node, i) && triga_node_op(node) != TRIGA_OP_SHAPE)
				root_of(job, triga_node_input(node, i))->readers++;
		}
	}
	for (size_t i = 0; i < triga_graph_output_count(job->graph); i++)
		root_of(job, triga_graph_output(job->graph, i))->readers++;
}

void regions_find(struct job *job)
{
	const struct triga_node *node;
	struct tensor *operand;

	count_readers(job);
	for_each_node(node, job->graph) {
		struct tensor *tensor = tensor_of(job, result_of(node));

		if (tensor->role != ROLE_ALIAS)
			tensor->role = role_of(job, node);
		for_each_operand(operand, job, tensor) {
			operand->inner |= tensor->role == ROLE_CLIP;
			if (tensor->role != ROLE_MAP)
				continue;
			tensor->source = operand->source;
			operand->map_readers++;
		}
	}
	for_each_tensor(tensor, job)
		tensor->inner |= tensor->role == ROLE_MAP && tensor->map_readers == tensor->readers;
}

static bool is_computable(const struct job *job, const struct tensor *tensor)
{
	const struct tensor *operand;

	if (tensor->unfit || tensor->role == ROLE_FLOAT || tensor->role == ROLE_ALIAS)
		return false;
	if (tensor->role == ROLE_PRODUCT)
		return tensor->layer->integer && layer_is_quantised(tensor->layer);
	for_each_operand(operand, job, tensor) {
		if (!operand->computable && !operand->entry)
			return false;
	}
	return true;
}

static bool is_due_in_bytes(const struct job *job, const struct tensor *tensor)
{
	return job->scheme.flags & TRIGA_SCHEME_BYTE_RESULTS &&
	       (tensor->role == ROLE_PRODUCT || tensor->role == ROLE_CLIP);
}

/* Values are in an order in which they can be computed. */
void regions_mark(struct job *job)
{
	for_each_tensor(tensor, job)
		tensor->entry = false;
	for_each_layer(layer, job) {
		if (layer->integer && layer_is_quantised(layer))
			layer_input(job, layer)->entry = true;
	}
	for_each_tensor(tensor, job) {
		tensor->computable = is_computable(job, tensor);
		tensor->wanted = tensor->entry || is_due_in_bytes(job, tensor);
	}
	for (size_t i = job->tensor_count; i-- > 0;) {
		struct tensor *operand;

		for_each_operand(operand, job, &job->tensors[i])
			operand->wanted |= tensor_is_active(&job->tensors[i]);
	}
}
