// SPDX-License-Identifier: MIT
#include "expand.h"
#include "gradient/rules.h"
#include "tuned/tuned.h"

static bool is_needed(const bool *needs, const struct triga_value *value)
{
	return needs[triga_value_index(value)];
}

/* Whether the batch has a field for each input that is needed. */
static bool is_fed(const struct expansion *expansion, const bool *needs)
{
	const struct triga_value *input;
	size_t field = 0;

	for (size_t i = 0; (input = triga_graph_input(expansion->net->graph, i)); i++) {
		if (!net_parameter_of(expansion->net, input) &&
		    field++ >= expansion->batch->field_count && is_needed(needs, input))
			return false;
	}
	return true;
}

/* Returns whether the loss is among them. */
static bool find_needs(const struct expansion *expansion, bool *needs)
{
	const struct triga_net *net = expansion->net;

	if (expansion->batch && net->loss) {
		needs[triga_value_index(net->loss)] = true;
		needs_spread(needs, net->graph);
		if (!expansion->purpose.differentiates && !is_fed(expansion, needs))
			memset(needs, 0, triga_graph_value_count(net->graph) * sizeof(*needs));
	}
	needs_add_outputs(needs, net->graph);
	needs_spread(needs, net->graph);
	return expansion->batch && net->loss && is_needed(needs, net->loss);
}

static void add_field(struct expansion *expansion, const struct triga_value *old, size_t index)
{
	const struct triga_batch *batch = expansion->batch;
	struct triga_graph *graph = expansion->copy.graph;
	char texts[2][TRIGA_SHAPE_TEXT];
	const struct triga_field *field;

	if (index >= batch->field_count) {
		triga_graph_fail(graph, -ENODATA, "the batch has no field %zu, for input \"%s\"",
				 index, triga_value_name(old));
		return;
	}
	field = &batch->fields[index];
	if (field->type != triga_value_type(old) || !may_be(triga_value_shape(old), &field->shape))
		triga_graph_fail(graph, -EINVAL, "input \"%s\" is %s %s, but field %zu is %s %s",
				 triga_value_name(old), triga_type_name(triga_value_type(old)),
				 triga_shape_text(triga_value_shape(old), texts[0]), index,
				 triga_type_name(field->type),
				 triga_shape_text(&field->shape, texts[1]));
	ports_add(&expansion->inputs, PORT_FIELD, index,
		  copy_input(&expansion->copy, old, &field->shape));
}

static void add_parameter(struct expansion *expansion, const struct parameter *parameter)
{
	const struct triga_shape *shape = triga_value_shape(parameter->value);
	struct copy *copy = &expansion->copy;

	if (expansion->batch && !parameter->is_frozen)
		ports_add(&expansion->inputs, PORT_PARAMETER,
			  parameter - expansion->net->parameters,
			  copy_input(copy, parameter->value, shape));
	else
		copy_bind(copy, parameter->value,
			  triga_graph_add_constant(copy->graph, TRIGA_FLOAT32, shape,
						   parameter->data,
						   expansion->batch ? TRIGA_CONSTANT_BORROW : 0));
}

static void add_inputs(struct expansion *expansion, const bool *needs)
{
	const struct triga_value *old;
	size_t fields = 0;

	for (size_t i = 0; (old = triga_graph_input(expansion->net->graph, i)); i++) {
		const struct parameter *parameter = net_parameter_of(expansion->net, old);

		fields += !parameter;
		if (!is_needed(needs, old))
			continue;
		if (parameter)
			add_parameter(expansion, parameter);
		else if (expansion->batch)
			add_field(expansion, old, fields - 1);
		else
			copy_input(&expansion->copy, old, triga_value_shape(old));
	}
}

static void add_node(struct expansion *expansion, const struct triga_node *node)
{
	const struct triga_value *outputs[MAX_NODE_OUTPUTS] = { NULL };
	struct copy *copy = &expansion->copy;

	copy_inputs(copy, node);
	if (mark_of(node).kind)
		outputs[0] = expand_mark(expansion, node);
	else if (!branch_resolve(copy, node, outputs))
		copy_unfused(copy, node, outputs);
	for (size_t i = 0; i < triga_node_output_count(node); i++) {
		const struct triga_value *old = triga_node_output(node, i);

		/* In a step a name would only get between nodes that can be joined. */
		if (expansion->batch)
			copy->map[triga_value_index(old)] = outputs[i];
		else
			copy_bind(copy, old, outputs[i]);
	}
}

static bool is_trained(const struct expansion *expansion, const struct port *port)
{
	return port->role == PORT_PARAMETER &&
	       !expansion->net->parameters[port->index].is_statistic;
}

/* A parameter that no gradient reaches gets no update either, and so does not decay. */
static void add_gradients(struct expansion *expansion, const struct triga_value *loss)
{
	const struct port *first = expansion->inputs.items, *end = first + expansion->inputs.count;
	const struct triga_value **values = calloc(2 * expansion->inputs.count + 1, sizeof(void *));
	const struct triga_value **gradient;
	size_t count = 0, outputs = expansion->outputs.count;
	struct triga_graph *graph = expansion->copy.graph;

	if (!values) {
		copy_check(&expansion->copy, fail_no_memory());
		return;
	}
	for (const struct port *port = first; port < end; port++) {
		if (is_trained(expansion, port))
			values[count++] = port->value;
	}
	gradient = values + count;
	gradients_add(graph, loss, values, count,
		      TRIGA_OPTIONS(triga_gradient_options, .surrogates = expansion->surrogates,
				    .surrogate_count = expansion->surrogate_count),
		      expansion->purpose.is_tuned, gradient);
	for (const struct port *port = first; port < end; port++) {
		if (is_trained(expansion, port) && *gradient)
			ports_add(&expansion->outputs, PORT_GRADIENT, port->index, *gradient);
		gradient += is_trained(expansion, port);
	}
	if (expansion->outputs.count == outputs)
		triga_graph_fail(graph, -EINVAL,
				 "the loss depends on no parameter that is not frozen");
	free(values);
}

static void add_loss(struct expansion *expansion)
{
	const struct triga_value *loss = copy_value(&expansion->copy, expansion->net->loss);

	loss = collapsed(expansion->copy.graph, TRIGA_REDUCE_MEAN, loss, all_axes(loss));
	ports_add(&expansion->outputs, PORT_LOSS, 0, loss);
	if (expansion->purpose.differentiates)
		add_gradients(expansion, loss);
}

static void add_all(struct expansion *expansion, bool *needs)
{
	const struct triga_graph *old = expansion->net->graph;
	size_t own_outputs = triga_graph_output_count(old);
	bool has_loss = find_needs(expansion, needs);
	struct copy *copy = &expansion->copy;
	const struct triga_node *node;

	if (!has_loss && (expansion->purpose.differentiates || !own_outputs))
		triga_graph_fail(copy->graph, -EINVAL, "it has no %s",
				 expansion->purpose.differentiates ? "loss" : "outputs");
	for (size_t i = 0; i < own_outputs; i++)
		ports_add(&expansion->outputs, PORT_OUTPUT, i, NULL);
	copy_notes(copy, NULL);
	add_inputs(expansion, needs);
	for_each_node(node, old) {
		if (!triga_graph_status(copy->graph) && needs_node(needs, node) &&
		    !branch_is_dead(copy, node))
			add_node(expansion, node);
	}
	triga_graph_set_origin(copy->graph, NULL, NULL);
	if (has_loss && !triga_graph_status(copy->graph))
		add_loss(expansion);
	for (size_t i = 0; i < expansion->outputs.count; i++) {
		const struct triga_value *output = triga_graph_output(old, i);

		if (output)
			copy_output(copy, output, copy_value(copy, output));
		else
			triga_graph_add_output(copy->graph, expansion->outputs.items[i].value);
	}
}

static int finish(struct expansion *expansion, struct triga_model **model)
{
	struct copy *copy = &expansion->copy;
	const char *name = expansion->net->name;
	int err = triga_graph_status(copy->graph);

	if (err) {
		copy_finish(copy, NULL, NULL);
		return triga_fail_in(err, "%s", name);
	}
	if (!expansion->purpose.is_tuned)
		return copy_finish(copy, name, model);
	copy_end(copy);
	return tuned_finish(copy->graph, name, model);
}

int expand(struct expansion *expansion, struct triga_model **model)
{
	const struct triga_graph *old = expansion->net->graph;
	/* No value gives more than two ports. */
	size_t room = 2 * triga_graph_value_count(old) + triga_graph_output_count(old) + 2;
	bool *needs = needs_create(old);
	struct triga_graph *graph = NULL;
	int err;

	*model = NULL;
	expansion->inputs.items = calloc(room, sizeof(struct port));
	expansion->outputs.items = calloc(room, sizeof(struct port));
	expansion->surrogates = calloc(room, sizeof(*expansion->surrogates));
	if (needs && expansion->inputs.items && expansion->outputs.items && expansion->surrogates)
		err = triga_graph_create(&graph) ?: copy_into(&expansion->copy, old, graph);
	else
		err = fail_no_memory();
	if (err) {
		triga_graph_destroy(graph);
	} else {
		add_all(expansion, needs);
		err = finish(expansion, model);
	}
	free(expansion->surrogates);
	free(needs);
	return err;
}

int triga_net_export(struct triga_net *net, struct triga_model **model)
{
	struct expansion expansion = { net };
	int err;

	*model = NULL;
	err = net_check(net) ?: expand(&expansion, model);
	free(expansion.inputs.items);
	free(expansion.outputs.items);
	return err;
}
