// SPDX-License-Identifier: MIT
/* The walk back through a graph, which gives each node to its rule. */
#include "rules.h"
#include "train/tuned/tuned.h"

#define MAX_TUNED_INPUTS 8

static void (*const rules[])(struct backward *back) = {
	[TRIGA_OP_RESHAPE] = reshape_rule,     [TRIGA_OP_TRANSPOSE] = transpose_rule,
	[TRIGA_OP_SLICE] = slice_rule,	       [TRIGA_OP_BROADCAST] = broadcast_rule,
	[TRIGA_OP_CONCAT] = concat_rule,       [TRIGA_OP_PAD] = pad_rule,
	[TRIGA_OP_GATHER] = gather_rule,       [TRIGA_OP_SCATTER] = scatter_rule,
	[TRIGA_OP_UNARY] = unary_rule,	       [TRIGA_OP_BINARY] = binary_rule,
	[TRIGA_OP_SELECT] = select_rule,       [TRIGA_OP_CAST] = cast_rule,
	[TRIGA_OP_REDUCE] = reduce_rule,       [TRIGA_OP_CUMULATE] = cumulate_rule,
	[TRIGA_OP_TOPK] = topk_rule,	       [TRIGA_OP_POOL] = pool_rule,
	[TRIGA_OP_MATMUL] = matmul_rule,       [TRIGA_OP_CONV] = conv_rule,
	[TRIGA_OP_DECONV] = deconv_rule,       [TRIGA_OP_RESIZE] = resize_rule,
	[TRIGA_OP_SOFTMAX] = softmax_rule,     [TRIGA_OP_NORM] = norm_rule,
	[TRIGA_OP_ATTENTION] = attention_rule,
};

struct entry {
	const struct triga_value *gradient;
	const struct triga_surrogate *detour;
	bool varies; /* with the values that are asked for */
};

struct pass {
	struct triga_graph *graph;
	struct entry *entries; /* by index, for the values that were there at the start */
	bool tuned;
};

static struct entry *entry_of(const struct pass *pass, const struct triga_value *value)
{
	return &pass->entries[triga_value_index(value)];
}

static bool varies(const struct pass *pass, const struct triga_value *value)
{
	return value && entry_of(pass, value)->varies;
}

static bool is_float(const struct triga_value *value)
{
	return triga_type_is_float(triga_value_type(value));
}

static void accumulate(struct pass *pass, const struct triga_value *value,
		       const struct triga_value *gradient)
{
	struct entry *entry = entry_of(pass, value);

	gradient = summed_like(pass->graph, gradient, value);
	entry->gradient = entry->gradient ? add(pass->graph, entry->gradient, gradient) : gradient;
}

bool wants(const struct backward *back, size_t input)
{
	return varies(back->pass, input_of(back, input)) &&
	       !(input < MAX_TUNED_INPUTS && back->given >> input & 1);
}

void give(struct backward *back, size_t input, const struct triga_value *gradient)
{
	if (wants(back, input))
		accumulate(back->pass, input_of(back, input), gradient);
}

static void fail_at(struct backward *back, int code, const char *cause)
{
	if (triga_graph_status(back->graph))
		return;
	triga_fail(code, "%s %s", triga_node_type(back->node), cause);
	triga_node_fail(back->node, code);
	triga_graph_set_origin(back->graph, NULL, NULL);
	triga_graph_fail(back->graph, code, "%s", triga_error());
}

void refuse(struct backward *back)
{
	fail_at(back, -EOPNOTSUPP, "has no gradient");
}

/*
 * An index or a comparison is constant almost everywhere. But these ops carry real numbers in other
 * types, and a gradient that meets them must be refused, not taken for zero.
 */
static bool hides_numbers(const struct triga_node *node)
{
	enum triga_op op = triga_node_op(node);

	return op == TRIGA_OP_QUANTISE || op == TRIGA_OP_BITCAST || is_flow(node);
}

static void mark_varying(struct pass *pass, const struct triga_node *node)
{
	bool any = false, hidden = hides_numbers(node);
	const struct triga_value *output;

	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		if (varies(pass, triga_node_input(node, i))) {
			any = true;
			hidden |= !is_float(triga_node_input(node, i));
		}
	}
	for (size_t i = 0; (output = triga_node_output(node, i)); i++) {
		struct entry *entry = entry_of(pass, output);

		if (entry->detour)
			entry->varies |= varies(pass, entry->detour->surrogate);
		else
			entry->varies |= any && (hidden || is_float(output));
	}
}

static bool is_static(const struct triga_node *node)
{
	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		const struct triga_value *input = triga_node_input(node, i);

		if (input && elements_of(input) == TRIGA_UNKNOWN)
			return false;
	}
	return elements_of(result_of(node)) != TRIGA_UNKNOWN;
}

static bool wants_any(const struct backward *back)
{
	for (size_t i = 0; i < triga_node_input_count(back->node); i++) {
		if (wants(back, i))
			return true;
	}
	return false;
}

static void offer_to_kernels(struct backward *back)
{
	const struct triga_value *gradients[MAX_TUNED_INPUTS] = { NULL };
	uint32_t wanted = 0;

	for (size_t i = 0; i < MAX_TUNED_INPUTS; i++)
		wanted |= (uint32_t)wants(back, i) << i;
	tuned_gradients(back->graph, back->node, back->dy, wanted, gradients);
	for (size_t i = 0; i < MAX_TUNED_INPUTS; i++) {
		if (gradients[i]) {
			give(back, i, gradients[i]);
			back->given |= UINT32_C(1) << i;
		}
	}
}

/* Hands on the gradients that go round the node, and returns whether any is left to go through. */
static bool take_detours(struct pass *pass, const struct triga_node *node)
{
	const struct triga_value *output;
	bool is_left = false;

	for (size_t i = 0; (output = triga_node_output(node, i)); i++) {
		const struct entry *entry = entry_of(pass, output);

		if (entry->gradient && !entry->detour)
			is_left = true;
		else if (entry->gradient && varies(pass, entry->detour->surrogate))
			accumulate(pass, entry->detour->surrogate, entry->gradient);
	}
	return is_left;
}

static void go_back(struct pass *pass, const struct triga_node *node)
{
	size_t op = triga_node_op(node);
	void (*rule)(struct backward *) = op < ARRAY_SIZE(rules) ? rules[op] : NULL;
	struct backward back = {
		.graph = pass->graph,
		.node = node,
		.attrs = triga_node_attrs(node),
		.x = triga_node_input(node, 0),
		.y = result_of(node),
		.dy = entry_of(pass, result_of(node))->gradient,
		.pass = pass,
	};

	if (!take_detours(pass, node) || !wants_any(&back))
		return;
	if (rule && !is_static(node)) {
		fail_at(&back, -EINVAL, "has a shape that is not known, which its gradient needs");
		return;
	}
	if (rule && !elements_of(back.y))
		return;
	triga_graph_set_origin(pass->graph, triga_node_name(node), triga_node_source_type(node));
	undo_epilogue(&back);
	if (pass->tuned && back.dy && is_static(node))
		offer_to_kernels(&back);
	if (wants_any(&back))
		(rule ?: refuse)(&back);
}

static bool is_own(const struct pass *pass, const struct triga_value *value)
{
	return value && triga_graph_value(pass->graph, triga_value_index(value)) == value;
}

static bool is_usable(const struct pass *pass, const struct triga_value *value)
{
	return is_own(pass, value) && is_float(value) && elements_of(value) != TRIGA_UNKNOWN;
}

static bool is_detour(const struct pass *pass, const struct triga_surrogate *detour)
{
	return is_own(pass, detour->value) && triga_value_producer(detour->value) &&
	       (!detour->surrogate ||
		(is_usable(pass, detour->surrogate) &&
		 triga_value_index(detour->surrogate) < triga_value_index(detour->value) &&
		 triga_value_type(detour->surrogate) == triga_value_type(detour->value) &&
		 triga_shape_equal(triga_value_shape(detour->surrogate),
				   triga_value_shape(detour->value))));
}

static int start(struct pass *pass, const struct triga_value *loss,
		 const struct triga_value *const *values, size_t count,
		 const struct triga_gradient_options *options)
{
	if (!is_usable(pass, loss))
		return triga_graph_fail(
			pass->graph, -EINVAL,
			"the loss is no float value of this graph with a known shape");
	for (size_t i = 0; i < count; i++) {
		if (!is_usable(pass, values[i]) || triga_value_is_constant(values[i]))
			return triga_graph_fail(
				pass->graph, -EINVAL,
				"value %zu is no float variable of this graph with a known shape",
				i);
		entry_of(pass, values[i])->varies = true;
	}
	for (size_t i = 0; i < options->surrogate_count; i++) {
		if (!options->surrogates || !is_detour(pass, &options->surrogates[i]))
			return triga_graph_fail(
				pass->graph, -EINVAL,
				"surrogate %zu is not for a node's result, or is no earlier value like it",
				i);
		entry_of(pass, options->surrogates[i].value)->detour = &options->surrogates[i];
	}
	return 0;
}

int gradients_add(struct triga_graph *graph, const struct triga_value *loss,
		  const struct triga_value *const *values, size_t count,
		  const struct triga_gradient_options *options, bool tuned,
		  const struct triga_value **gradients)
{
	struct pass pass = { .graph = graph, .tuned = tuned };
	size_t nodes = triga_graph_node_count(graph);
	int err;

	pass.entries = calloc(triga_graph_value_count(graph) + 1, sizeof(*pass.entries));
	if (!pass.entries)
		triga_graph_fail(graph, -ENOMEM, "out of memory");
	if (pass.entries && !triga_graph_status(graph) &&
	    !start(&pass, loss, values, count, options)) {
		for (size_t i = 0; i < nodes; i++)
			mark_varying(&pass, triga_graph_node(graph, i));
		accumulate(&pass, loss, spread_like(graph, number_like(graph, loss, 1), loss));
		while (nodes-- && !triga_graph_status(graph))
			go_back(&pass, triga_graph_node(graph, nodes));
		triga_graph_set_origin(graph, NULL, NULL);
		for (size_t i = 0; i < count; i++)
			gradients[i] = entry_of(&pass, values[i])->gradient;
	}
	free(pass.entries);
	err = triga_graph_status(graph);
	for (size_t i = 0; err && i < count; i++)
		gradients[i] = NULL;
	return err;
}

int triga_graph_add_gradients(struct triga_graph *graph, const struct triga_value *loss,
			      const struct triga_value *const *values, size_t count,
			      const struct triga_gradient_options *given,
			      const struct triga_value **gradients)
{
	struct triga_gradient_options options;
	int err = triga_options_read(&options, sizeof(options), given, "gradient options");

	if (!graph || (count && (!values || !gradients)))
		return triga_fail(-EINVAL,
				  "gradients need a graph, values, and room for the results");
	if (err)
		triga_graph_fail(graph, err, "%s", triga_error());
	err = gradients_add(graph, loss, values, count, &options, false, gradients);
	for (size_t i = 0; !err && i < count; i++)
		gradients[i] = gradients[i] ?: zeros_like(graph, values[i]);
	return triga_graph_status(graph);
}
