// SPDX-License-Identifier: MIT
/* A model as a net of its own, or as a fixed part of one. */
#include <inttypes.h>
#include <stdio.h>

#include "adopt.h"

#define MAX_CLASSES (1 << 24)

static int begin(struct adoption *adoption, struct triga_net *net, const struct triga_graph *old)
{
	int err;

	*adoption = (struct adoption){ net, .batch = 1 };
	adoption->values = calloc(triga_graph_value_count(old) + 1, sizeof(*adoption->values));
	adoption->needs = needs_create(old);
	err = adoption->values && adoption->needs ? copy_into(&adoption->copy, old, net->graph) :
						    fail_no_memory();
	if (err) {
		free(adoption->values);
		free(adoption->needs);
	}
	return err;
}

static int end(struct adoption *adoption, const struct triga_model *model)
{
	int err = triga_graph_status(adoption->net->graph);

	copy_end(&adoption->copy);
	free(adoption->values);
	free(adoption->needs);
	return err ? triga_fail_in(err, "%s", triga_model_name(model)) : 0;
}

static bool has_batch_of_one(const struct triga_graph *graph)
{
	const struct triga_value *input;

	for (size_t i = 0; (input = triga_graph_input(graph, i)); i++) {
		if (elements_of(input) < 1 || dim_of(input, 0) != 1)
			return false;
	}
	return true;
}

/* The one input that is computed; NULL if there are more. */
static const struct triga_value *sole_variable(const struct triga_node *node)
{
	const struct triga_value *found = NULL;

	for (size_t i = 0; i < triga_node_input_count(node); i++) {
		const struct triga_value *input = triga_node_input(node, i);

		/* An integer is part of a shape. */
		if (!is_computed(input) || !triga_type_is_float(triga_value_type(input)))
			continue;
		if (found)
			return NULL;
		found = input;
	}
	return found;
}

/* The last layer with weights before @output. */
static const struct triga_node *last_layer(const struct triga_value *output)
{
	const struct triga_node *node;

	while (output && (node = triga_value_producer(output))) {
		output = sole_variable(node);
		if (is_product(node) && output == triga_node_input(node, 0))
			return node;
	}
	return NULL;
}

/*
 * Sets @last to the one tensor that the net needs of the model, unless it needs all its outputs,
 * and @replaced to the layer that a new head stands for.
 */
static int find_end(const struct triga_graph *old, const struct triga_net_options *options,
		    const struct triga_value **last, const struct triga_node **replaced)
{
	*last = options->output ? triga_graph_look_up(old, options->output) : NULL;
	if (options->output && !*last)
		return triga_fail(-ENOENT, "no tensor is called \"%s\"", options->output);
	if (options->classes > MAX_CLASSES)
		return triga_fail(-E2BIG, "%" PRIu64 " classes are past the limit of %d",
				  options->classes, MAX_CLASSES);
	if (!options->classes)
		return 0;
	*replaced = last_layer(*last ?: triga_graph_output(old, 0));
	if (!*replaced)
		return triga_fail(-EINVAL,
				  "it does not end in a layer with float weights to replace");
	*last = triga_node_input(*replaced, TRIGA_PRODUCT_X);
	return 0;
}

/*
 * Some formats' importers let the batch of 1 in a file vary. It cannot if a reshape has that 1 in
 * its target, and would join the samples.
 */
static struct triga_shape shape_of_input(const struct adoption *adoption,
					 const struct triga_value *input)
{
	const struct triga_shape *usual = triga_value_usual_shape(input);
	struct triga_shape shape = *triga_value_shape(input);
	const struct triga_node *node;

	if (!usual || usual->dims[0] != 1 || shape.rank < 1)
		return shape;
	for_each_node(node, adoption->copy.old) {
		const struct triga_value *x = triga_node_input(node, 0);

		if (triga_node_op(node) == TRIGA_OP_RESHAPE && needs_node(adoption->needs, node) &&
		    rank_of(x) > 1 && dim_of(x, 0) == TRIGA_UNKNOWN &&
		    dim_of(result_of(node), 0) == 1 &&
		    ((const struct triga_reshape_attrs *)triga_node_attrs(node))->mode <=
			    TRIGA_RESHAPE_KEEP_ZEROS)
			shape.dims[0] = 1;
	}
	return shape;
}

static void add_inputs(struct adoption *adoption)
{
	const struct triga_value *old, *input;

	for (size_t i = 0; (old = triga_graph_input(adoption->copy.old, i)); i++) {
		struct triga_shape shape = shape_of_input(adoption, old);

		if (adoption->batch != 1)
			shape.dims[0] = adoption->batch;
		input = copy_input(&adoption->copy, old, &shape);
		if (adoption->batch != 1)
			triga_graph_set_usual_shape(adoption->copy.graph, input,
						    triga_value_shape(old));
	}
}

/* How many channels @layer reads, which its weights tell even if its input's shape does not. */
static int64_t channels_read(const struct triga_node *layer)
{
	const struct triga_value *weights = triga_node_input(layer, TRIGA_PRODUCT_WEIGHTS);
	const void *attrs = triga_node_attrs(layer);

	if (triga_node_op(layer) == TRIGA_OP_MATMUL)
		return dim_of(weights,
			      ((const struct triga_matmul_attrs *)attrs)->transpose_b ? -1 : -2);
	if (triga_node_op(layer) == TRIGA_OP_CONV)
		return dim_of(weights, -1) *
		       (((const struct triga_conv_attrs *)attrs)->groups ?: 1);
	return dim_of(weights, 0);
}

static void add_head(struct adoption *adoption, const struct triga_node *replaced, uint64_t classes)
{
	const struct triga_value *x =
		turned_back(adoption, triga_node_input(replaced, TRIGA_PRODUCT_X));
	const char *name = triga_value_name(triga_graph_output(adoption->copy.old, 0));
	struct triga_net *net = adoption->net;
	char *layer = net_free_name(net, "head", ".weight");

	if (rank_of(x) > 0 && dim_of(x, -1) == TRIGA_UNKNOWN) {
		int64_t dims[TRIGA_MAX_RANK] = { 0 };

		dims[rank_of(x) - 1] = channels_read(replaced);
		x = reshaped_by(net->graph, TRIGA_RESHAPE_KEEP_ZEROS, x,
				triga_graph_add_ints(net->graph, dims, rank_of(x)));
	}
	if (rank_of(x) > 2)
		x = triga_net_add_global_pool(net, x);
	x = triga_net_add_linear(net, layer, x, TRIGA_LAYER(.channels = (int32_t)classes));
	free(layer);
	triga_graph_add_output(net->graph,
			       triga_graph_name(net->graph, x, name[0] ? name : "logits"));
}

static int fill(struct triga_net *net, const struct triga_model *model,
		const struct triga_net_options *options, bool frees_batch)
{
	static const char *const class_keys[] = { "labels", "names", NULL };
	const struct triga_graph *old = triga_model_graph(model);
	const struct triga_value *last, *output;
	const struct triga_node *replaced = NULL;
	struct adoption adoption;
	int err = find_end(old, options, &last, &replaced) ?: begin(&adoption, net, old);

	if (err)
		return triga_fail_in(err, "%s", triga_model_name(model));
	adoption.trains = true;
	adoption.batch = frees_batch ? TRIGA_UNKNOWN : 1;
	if (last)
		adoption.needs[triga_value_index(last)] = true;
	else
		needs_add_outputs(adoption.needs, old);
	needs_spread(adoption.needs, old);
	copy_notes(&adoption.copy, last ? class_keys : NULL);
	add_inputs(&adoption);
	adopt_nodes(&adoption);
	if (replaced)
		add_head(&adoption, replaced, options->classes);
	else if (last)
		copy_output(&adoption.copy, last, turned_back(&adoption, last));
	for (size_t i = 0; !last && (output = triga_graph_output(old, i)); i++)
		copy_output(&adoption.copy, output, turned_back(&adoption, output));
	return end(&adoption, model);
}

static int try_import(const struct triga_model *model, const struct triga_net_options *options,
		      bool frees_batch, struct triga_net **net)
{
	int err = net_create(options->seed, triga_model_name(model), net) ?:
			  fill(*net, model, options, frees_batch);

	if (err) {
		triga_net_destroy(*net);
		*net = NULL;
	}
	return err;
}

int triga_net_import(struct triga_model *model, const struct triga_net_options *given,
		     struct triga_net **net)
{
	struct triga_net_options options;
	int err = triga_options_read(&options, sizeof(options), given, "net options");
	char reason[1024];

	*net = NULL;
	if (err)
		return err;
	if (!model)
		return triga_fail(-EINVAL, "the model to import is NULL");
	if (!has_batch_of_one(triga_model_graph(model)))
		return try_import(model, &options, false, net);
	err = try_import(model, &options, true, net);
	if (err != -EINVAL)
		return err;
	snprintf(reason, sizeof(reason), "%s", triga_error());
	err = try_import(model, &options, false, net);
	if (!err)
		triga_log(TRIGA_LOG_INFO, "the batch stays 1: %s", reason);
	return err;
}

/* The model's nodes were made for its fixed lengths, and would not all notice others. */
static bool is_sure_to_be(const struct triga_shape *given, const struct triga_shape *declared)
{
	for (int axis = 0; axis < declared->rank; axis++) {
		if (declared->dims[axis] >= 0 &&
		    (given->rank < 0 || given->dims[axis] != declared->dims[axis]))
			return false;
	}
	return may_be(declared, given);
}

static void bind_inputs(struct adoption *adoption, const struct triga_value *const *inputs,
			size_t count)
{
	const struct triga_graph *old = adoption->copy.old;
	char texts[2][TRIGA_SHAPE_TEXT];

	if (count != triga_graph_input_count(old) || (count && !inputs)) {
		triga_graph_fail(adoption->copy.graph, -EINVAL,
				 "it has %zu inputs, but is given %zu",
				 triga_graph_input_count(old), inputs ? count : 0);
		return;
	}
	if (count && rank_of(inputs[0]) > 0 && has_batch_of_one(old))
		adoption->batch = dim_of(inputs[0], 0);
	for (size_t i = 0; i < count; i++) {
		const struct triga_value *input = triga_graph_input(old, i);
		struct triga_shape shape = shape_of_input(adoption, input);

		if (adoption->batch != 1)
			shape.dims[0] = adoption->batch;
		if (triga_value_type(inputs[i]) != triga_value_type(input) ||
		    !is_sure_to_be(triga_value_shape(inputs[i]), &shape))
			triga_graph_fail(adoption->copy.graph, -EINVAL,
					 "input \"%s\" is %s %s, but is given %s %s",
					 triga_value_name(input),
					 triga_type_name(triga_value_type(input)),
					 triga_shape_text(&shape, texts[0]),
					 triga_type_name(triga_value_type(inputs[i])),
					 triga_shape_text(triga_value_shape(inputs[i]), texts[1]));
		adoption->copy.map[triga_value_index(input)] = inputs[i];
	}
}

const struct triga_value *triga_net_add_model(struct triga_net *net, struct triga_model *model,
					      const struct triga_value *const *inputs,
					      size_t input_count,
					      const struct triga_value **outputs)
{
	const struct triga_graph *old = model ? triga_model_graph(model) : NULL;
	const struct triga_value *first = NULL, *output;
	struct adoption adoption;

	if (!old) {
		triga_graph_fail(net->graph, -EINVAL, "the model to add is NULL");
		return NULL;
	}
	if (outputs)
		memset(outputs, 0, triga_graph_output_count(old) * sizeof(void *));
	if (triga_graph_status(net->graph) || begin(&adoption, net, old)) {
		triga_graph_fail(net->graph, -ENOMEM, "out of memory");
		return NULL;
	}
	needs_add_outputs(adoption.needs, old);
	needs_spread(adoption.needs, old);
	bind_inputs(&adoption, inputs, input_count);
	adopt_nodes(&adoption);
	for (size_t i = 0; !triga_graph_status(net->graph) && (output = triga_graph_output(old, i));
	     i++) {
		output = turned_back(&adoption, output);
		first = first ?: output;
		if (outputs)
			outputs[i] = output;
	}
	return end(&adoption, model) ? NULL : first;
}
