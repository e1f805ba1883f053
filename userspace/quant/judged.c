// SPDX-License-Identifier: MIT
/*
 * The tensors by which a model is judged. An output that is picked or sorted, such as a class's
 * index or the boxes that NMS leaves, jumps at the least change, so those that it is picked from
 * stand in for it. Beside an output are judged the tensors in which it could hide an error: what
 * it was before it was squashed, masked, shifted, or joined to larger numbers.
 */
#include "judge.h"

struct trait {
	bool affected; /* by a layer */
	bool jumps;
	bool needed;
	bool behind; /* a needed tensor, by way of nodes that only dress it up */
};

static struct trait trait_of(const struct trait *traits, const struct tensor *tensor)
{
	const struct triga_node *node = triga_value_producer(tensor->value);
	struct trait trait = { .affected = tensor->layer };
	enum triga_op op = node ? triga_node_op(node) : TRIGA_OP_NONE;

	if (!node || op == TRIGA_OP_SHAPE || tensor->layer)
		return trait;
	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		const struct triga_value *input = triga_node_input(node, i);

		trait.affected |= input && traits[triga_value_index(input)].affected;
		trait.jumps |= input && op != TRIGA_OP_RESULT &&
			       traits[triga_value_index(input)].jumps;
	}
	trait.jumps |= trait.affected && !triga_type_is_float(triga_value_type(tensor->value));
	return trait;
}

/* Where a sigmoid works on bytes, its input is clipped on purpose. */
static bool squashes(const struct tensor *tensor, const struct triga_node *node)
{
	return triga_node_op(node) == TRIGA_OP_SOFTMAX ||
	       (triga_node_op(node) == TRIGA_OP_UNARY && unary_kind(node) == TRIGA_SIGMOID &&
		!tensor_is_active(tensor));
}

static bool is_affine(const struct trait *traits, const struct triga_node *node)
{
	bool first = traits[triga_value_index(triga_node_input(node, 0))].affected;
	bool second = traits[triga_value_index(triga_node_input(node, 1))].affected;
	enum triga_binary kind = binary_kind(node);

	if (kind == TRIGA_DIV)
		return !second;
	return first != second && (kind == TRIGA_ADD || kind == TRIGA_SUB || kind == TRIGA_MUL);
}

static bool only_dresses(const struct trait *traits, const struct triga_node *node)
{
	switch (triga_node_op(node)) {
	case TRIGA_OP_RESHAPE:
	case TRIGA_OP_TRANSPOSE:
	case TRIGA_OP_SLICE:
	case TRIGA_OP_GATHER:
	case TRIGA_OP_SCATTER:
	case TRIGA_OP_BROADCAST:
	case TRIGA_OP_CONCAT:
	case TRIGA_OP_PAD:
	case TRIGA_OP_SELECT:
	case TRIGA_OP_CAST:
		return true;
	case TRIGA_OP_UNARY:
		return unary_kind(node) == TRIGA_IDENTITY;
	case TRIGA_OP_BINARY:
		return is_affine(traits, node);
	default:
		return false;
	}
}

/* The inputs of a branch's or loop's result are out of reach. */
static void visit(struct probes *probes, struct trait *traits, const struct tensor *tensor)
{
	const struct triga_node *node = triga_value_producer(tensor->value);
	const struct trait *trait = &traits[triga_value_index(tensor->value)];
	bool dresses = !tensor->layer && only_dresses(traits, node);
	bool needs_inputs = trait->jumps || tensor->root->mixed || squashes(tensor, node);

	if (!trait->jumps && (trait->needed || !dresses))
		probes->values[probes->count++] = tensor->value;
	if (triga_node_op(node) == TRIGA_OP_RESULT)
		return;
	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		const struct triga_value *input = triga_node_input(node, i);

		if (!input)
			continue;
		traits[triga_value_index(input)].needed |= needs_inputs;
		traits[triga_value_index(input)].behind |= dresses;
	}
}

int judged_find(const struct job *job, struct probes *probes)
{
	struct trait *traits = calloc(job->tensor_count + 1, sizeof(*traits));

	probes->values = calloc(job->tensor_count + 1, sizeof(void *));
	if (!traits || !probes->values) {
		free(traits);
		return fail_no_memory();
	}
	for_each_tensor(tensor, job)
		traits[tensor - job->tensors] = trait_of(traits, tensor);
	for (size_t i = 0; i < triga_graph_output_count(job->graph); i++)
		traits[triga_value_index(triga_graph_output(job->graph, i))].needed = true;
	for (size_t i = job->tensor_count; i-- > 0;) {
		if (traits[i].affected && (traits[i].needed || traits[i].behind))
			visit(probes, traits, &job->tensors[i]);
	}
	free(traits);
	return 0;
}
