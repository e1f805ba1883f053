// SPDX-License-Identifier: MIT
#include <math.h>

#include "ir/ops/elementwise.h"
#include "ir/ops/quantised.h"

int check_bytes(const struct triga_value *value, const char *what)
{
	if (!value || is_byte(value->type))
		return 0;
	return triga_fail(-EINVAL, "%s is %s, but must be int8 or uint8", what,
			  triga_type_name(value->type));
}

int check_scalar(const struct triga_value *value, enum triga_type type, const char *what)
{
	return check_type(value, type, what) ?: check_rank(value, 0, 0, what);
}

int check_clip(const struct triga_unary_attrs *activation)
{
	if (activation->kind == TRIGA_IDENTITY ||
	    (activation->kind == TRIGA_CLIP && activation->alpha <= activation->beta))
		return 0;
	return triga_fail(-EINVAL, "a quantised result takes no activation but a clip to a range");
}

double parameter_at(const struct triga_node *node, const void *const *inputs, size_t port,
		    int64_t index)
{
	const struct triga_value *value = node_input(node, port);

	if (!value)
		return 0;
	return element_load_float(value->type, inputs[port], value->shape.rank ? index : 0);
}

void store_steps(const struct triga_node *node, const struct triga_unary_attrs *activation,
		 void *output, int64_t index, float steps, double zero)
{
	union wide number = { steps };

	unary_apply(activation, TRIGA_FLOAT32, &number, 1);
	element_store_float(node->outputs[0]->type, output, index,
			    isnan(steps) ? zero : rint(number.real) + zero);
}

void shadow_make(struct shadow *shadow, const struct triga_node *node, size_t input_count,
		 enum triga_type type)
{
	shadow->node = *node;
	shadow->node.op = plain_op(node);
	shadow->node.inputs = shadow->input_list;
	shadow->node.input_count = input_count;
	shadow->node.outputs[0] = &shadow->output;
	shadow->output = *node->outputs[0];
	shadow->output.type = type;
	for (size_t i = 0; i < input_count; i++) {
		shadow->input_list[i] = NULL;
		if (!node_input(node, i))
			continue;
		shadow->inputs[i] = *node->inputs[i];
		shadow->inputs[i].type = type;
		shadow->input_list[i] = &shadow->inputs[i];
	}
}

int shadow_infer(struct triga_node *node, size_t input_count)
{
	struct shadow shadow;
	int err;

	shadow_make(&shadow, node, input_count, TRIGA_FLOAT32);
	err = op_of(&shadow.node)->infer(&shadow.node);
	node->attrs = shadow.node.attrs;
	node->outputs[0]->shape = shadow.output.shape;
	return err;
}

uint64_t shadow_flops(const struct triga_node *node)
{
	return op_find(plain_op(node))->flops(node);
}
