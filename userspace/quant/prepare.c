// SPDX-License-Identifier: MIT
#include "common/constants.h"
#include "common/copy.h"
#include "palette.h"
#include "prepare.h"
#include "product.h"

struct preparation {
	struct copy copy;
	struct use *uses;
};

static bool is_half(const struct triga_value *value)
{
	return triga_value_type(value) == TRIGA_FLOAT16 ||
	       triga_value_type(value) == TRIGA_BFLOAT16;
}

static struct use *use_of(const struct preparation *preparation, const struct triga_value *value)
{
	return &preparation->uses[triga_value_index(value)];
}

static bool is_live(const struct preparation *preparation, const struct triga_node *node)
{
	for (size_t i = 0; i < triga_node_output_count(node); i++) {
		if (use_of(preparation, triga_node_output(node, i))->needed)
			return true;
	}
	return false;
}

static void note_reader(struct preparation *preparation, const struct triga_value *value,
			const struct triga_node *reader)
{
	struct use *use = use_of(preparation, value);

	if (!value)
		return;
	use->needed = true;
	use->is_output |= !reader;
	if (reader && triga_node_op(reader) == TRIGA_OP_SHAPE)
		return;
	use->sole_reader = use->readers++ ? NULL : reader;
}

static void find_uses(struct preparation *preparation)
{
	const struct triga_graph *old = preparation->copy.old;
	const struct triga_node *node;

	for (size_t i = 0; i < triga_graph_output_count(old); i++)
		note_reader(preparation, triga_graph_output(old, i), NULL);
	for_each_node_reverse(node, old) {
		bool live = is_live(preparation, node);

		for (size_t i = 0; live && i < triga_node_input_count(node); i++)
			note_reader(preparation, triga_node_input(node, i), node);
	}
}

static const struct triga_value *as_type(struct copy *copy, const struct triga_value *value,
					 enum triga_type type)
{
	return triga_value_type(value) == type ? value :
						 triga_graph_add_cast(copy->graph, value, type);
}

/* An output of 16 bits gets its name once it has been cast back. */
static void bind(struct preparation *preparation, const struct triga_value *old,
		 const struct triga_value *value)
{
	const struct use *use = use_of(preparation, old);
	struct copy *copy = &preparation->copy;

	if (is_half(value))
		value = as_type(copy, value, TRIGA_FLOAT32);
	if (use->rescaled || (is_half(old) && use->is_output))
		copy->map[triga_value_index(old)] = value;
	else
		copy_bind(copy, old, value);
}

static const struct triga_value *wide_value(struct copy *copy, const struct triga_value *old)
{
	const struct triga_value **value = &copy->map[triga_value_index(old)];
	float *numbers;

	if (!is_half(old) || *value || !triga_value_is_constant(old))
		return copy_value(copy, old);
	if (!copy_check(copy, constant_read_floats(old, &numbers)))
		*value = copy_data(copy, TRIGA_FLOAT32, triga_value_shape(old), numbers);
	free(numbers);
	return *value;
}

static void add_as_it_is(struct preparation *preparation, const struct triga_node *node)
{
	bool minds_type = triga_node_op(node) == TRIGA_OP_BITCAST ||
			  triga_node_op(node) == TRIGA_OP_HOST;
	const struct triga_value *outputs[MAX_NODE_OUTPUTS] = { NULL };
	struct copy *copy = &preparation->copy;

	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		const struct triga_value *old = triga_node_input(node, i);

		copy->inputs[i] = wide_value(copy, old);
		if (minds_type && is_half(old))
			copy->inputs[i] = as_type(copy, copy->inputs[i], triga_value_type(old));
	}
	copy_node(copy, node, copy->inputs, triga_node_input_count(node), outputs);
	for (size_t i = 0; i < triga_node_output_count(node); i++)
		bind(preparation, triga_node_output(node, i), outputs[i]);
}

static void add_product(struct preparation *preparation, const struct triga_node *node)
{
	struct copy *copy = &preparation->copy;

	for (size_t i = 0; i <= TRIGA_PRODUCT_RESIDUAL; i++) {
		const struct triga_value *old = triga_node_input(node, i);

		copy->inputs[i] = i == TRIGA_PRODUCT_WEIGHTS ? NULL : wide_value(copy, old);
	}
	bind(preparation, result_of(node), product_fold(copy, node, preparation->uses));
}

static void add_node(struct preparation *preparation, const struct triga_node *node)
{
	const struct triga_value *passed = use_of(preparation, result_of(node))->folded_from;
	struct copy *copy = &preparation->copy;

	copy_origin(copy, node);
	if (passed)
		bind(preparation, result_of(node), copy_value(copy, passed));
	else if (product_has_weights(node))
		add_product(preparation, node);
	else
		add_as_it_is(preparation, node);
}

static void add_all(struct preparation *preparation)
{
	struct copy *copy = &preparation->copy;
	const struct triga_value *old;
	const struct triga_node *node;

	for (size_t i = 0; (old = triga_graph_input(copy->old, i)); i++) {
		if (is_half(old))
			copy->map[triga_value_index(old)] =
				as_type(copy, copy_value(copy, old), TRIGA_FLOAT32);
	}
	for_each_node(node, copy->old) {
		if (!triga_graph_status(copy->graph) && is_live(preparation, node))
			add_node(preparation, node);
	}
	for (size_t i = 0; (old = triga_graph_output(copy->old, i)); i++)
		copy_output(copy, old, as_type(copy, copy_value(copy, old), triga_value_type(old)));
}

int prepare_model(const struct triga_model *model, struct triga_model **prepared)
{
	const struct triga_graph *old = triga_model_graph(model);
	struct preparation preparation;
	int err = palette_begin_copy(&preparation.copy, old);

	if (err)
		return err;
	preparation.uses = calloc(triga_graph_value_count(old) + 1, sizeof(struct use));
	if (preparation.uses) {
		find_uses(&preparation);
		add_all(&preparation);
	} else {
		copy_check(&preparation.copy, fail_no_memory());
	}
	free(preparation.uses);
	return copy_finish(&preparation.copy, triga_model_name(model), prepared);
}
