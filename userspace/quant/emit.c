// SPDX-License-Identifier: MIT
/* A quantised op is the float one between a dequantise and a quantise, which planning joins. */
#include "common/copy.h"
#include "palette.h"
#include "emit.h"
#include "product.h"

struct emitter {
	struct copy copy;
	const struct job *job;
	enum variant variant;
	const struct triga_value **rounded; /* by the old value's index: it, by way of bytes */
};

static const struct triga_value *dequantise(struct triga_graph *graph, const struct triga_value *x,
					    const struct triga_value *scale,
					    const struct triga_value *zero)
{
	return triga_graph_add_node(graph, TRIGA_OP_DEQUANTISE, NULL, 0,
				    TRIGA_INPUTS(x, scale, zero), NULL);
}

static const struct triga_value *add_rounding(struct emitter *emitter, const struct tensor *tensor,
					      const struct triga_value *x)
{
	struct triga_quantise_attrs attrs = { .type = emitter->job->scheme.activation_type };
	struct triga_graph *graph = emitter->copy.graph;
	const struct triga_value *scale =
		triga_graph_add_scalar(graph, TRIGA_FLOAT32, tensor_scale(emitter->job, tensor));
	const struct triga_value *zero =
		triga_graph_add_scalar(graph, attrs.type, tensor_zero(emitter->job, tensor));

	return dequantise(graph, TRIGA_ADD_NODE(graph, TRIGA_OP_QUANTISE, &attrs, x, scale, zero),
			  scale, zero);
}

static const struct triga_value *add_integers(struct copy *copy,
					      const struct narrow_weights *narrow)
{
	const struct triga_shape *shape = &narrow->grouping.shape;
	struct triga_cast_attrs attrs = { .type = TRIGA_INT4 };
	const struct triga_value *bytes;

	if (narrow->type != TRIGA_INT4)
		return copy_data(copy, narrow->type, shape, narrow->data);
	bytes = copy_data(copy, TRIGA_UINT8, TRIGA_SHAPE(triga_shape_elements(shape) / 2),
			  narrow->data);
	return triga_graph_add_reshape(
		copy->graph, TRIGA_ADD_NODE(copy->graph, TRIGA_OP_BITCAST, &attrs, bytes), shape);
}

static const struct triga_value *add_weights(struct copy *copy, const struct narrow_weights *narrow,
					     const struct triga_shape *shape)
{
	struct triga_shape scales = narrow->grouping.shape;
	const struct triga_value *weights, *scale, *zero;

	if (narrow->type == TRIGA_FLOAT16)
		return triga_graph_add_cast(copy->graph,
					    copy_data(copy, TRIGA_FLOAT16, shape, narrow->data),
					    TRIGA_FLOAT32);
	for (int axis = narrow->grouping.first; axis < narrow->grouping.end; axis++)
		scales.dims[axis] = 1;
	if (narrow->scheme && narrow->scheme->flags & TRIGA_SCHEME_PER_TENSOR)
		scales = (struct triga_shape){ 0 };
	weights = add_integers(copy, narrow);
	scale = copy_data(copy, TRIGA_FLOAT32, &scales, narrow->scales);
	zero = narrow->zeros ? copy_data(copy, narrow->type, &scales, narrow->zeros) : NULL;
	weights = dequantise(copy->graph, weights, scale, zero);
	if (triga_shape_equal(&narrow->grouping.shape, shape))
		return weights;
	return triga_graph_add_reshape(copy->graph, weights, shape);
}

/* That of an integer layer is a whole number of steps of its sum, which planning makes an int32. */
static const struct triga_value *add_bias(struct emitter *emitter, const struct layer *layer)
{
	int64_t channels = product_channels(layer->node);
	const struct triga_value *bias;
	float *numbers;

	if (!layer->bias)
		return NULL;
	numbers = calloc(channels, sizeof(*numbers));
	if (!numbers) {
		copy_check(&emitter->copy, fail_no_memory());
		return NULL;
	}
	memcpy(numbers, layer->bias, channels * sizeof(*numbers));
	for (int64_t i = 0; layer->integer && i < channels; i++) {
		float step = tensor_scale(emitter->job, layer_input(emitter->job, layer)) *
			     layer->weights.scales[i];

		numbers[i] = rintf(numbers[i] / step) * step;
	}
	bias = copy_data(&emitter->copy, TRIGA_FLOAT32, TRIGA_SHAPE(channels), numbers);
	free(numbers);
	return bias;
}

static const struct triga_value *add_layer(struct emitter *emitter, const struct layer *layer,
					   const struct triga_value **outputs)
{
	const struct triga_node *node = layer->node;
	size_t count = triga_node_input_count(node), place = weights_input(node);
	struct copy *copy = &emitter->copy;

	copy_origin(copy, node);
	for (size_t i = 0; i < count; i++) {
		const struct triga_value *old = triga_node_input(node, i);

		if (i == place)
			copy->inputs[i] =
				add_weights(copy, &layer->weights, triga_value_shape(old));
		else if (layer->integer && i == TRIGA_PRODUCT_X)
			copy->inputs[i] = emitter->rounded[triga_value_index(old)];
		else
			copy->inputs[i] = copy_value(copy, old);
	}
	if (product_has_weights(node)) {
		copy->inputs[TRIGA_PRODUCT_BIAS] = add_bias(emitter, layer);
		count = TRIGA_PRODUCT_BIAS + 1;
	}
	return copy_node(copy, node, copy->inputs, count, outputs);
}

/* Where an integer layer reads a float tensor, its other readers still get it unrounded. */
static void bind(struct emitter *emitter, const struct triga_value *old,
		 const struct triga_value *value)
{
	const struct tensor *tensor = tensor_of(emitter->job, old);
	const struct triga_value **rounded = &emitter->rounded[triga_value_index(old)];
	struct copy *copy = &emitter->copy;

	if (emitter->variant == VARIANT_QUANTISED && tensor_is_rounded(tensor)) {
		*rounded = add_rounding(emitter, tensor, value);
		value = *rounded;
	} else if (emitter->variant != VARIANT_FLOAT && tensor->entry) {
		*rounded = add_rounding(emitter, tensor, value);
	}
	copy_bind(copy, old, value);
}

static void add_rounded_alias(struct emitter *emitter, const struct triga_node *node)
{
	size_t from = triga_value_index(triga_node_input(node, 0));
	size_t to = triga_value_index(result_of(node));
	struct copy *copy = &emitter->copy;

	if (emitter->rounded[from] == copy->map[from])
		emitter->rounded[to] = copy->map[to];
	else if (emitter->rounded[from])
		emitter->rounded[to] = copy_node(copy, node, &emitter->rounded[from], 1, NULL);
}

static void add_other(struct emitter *emitter, const struct triga_node *node,
		      const struct triga_value **outputs)
{
	const struct triga_value **inputs = copy_inputs(&emitter->copy, node);
	bool on_bytes = emitter->variant == VARIANT_QUANTISED &&
			tensor_is_active(tensor_of(emitter->job, result_of(node)));

	for (size_t i = 0; on_bytes && i < triga_node_input_count(node); i++) {
		if (inputs[i])
			inputs[i] =
				emitter->rounded[triga_value_index(triga_node_input(node, i))] ?:
					inputs[i];
	}
	copy_node(&emitter->copy, node, inputs, triga_node_input_count(node), outputs);
}

static void add_node(struct emitter *emitter, const struct triga_node *node)
{
	const struct tensor *tensor = tensor_of(emitter->job, result_of(node));
	const struct triga_value *outputs[MAX_NODE_OUTPUTS] = { NULL };

	if (emitter->variant == VARIANT_QUANTISED && tensor->layer &&
	    layer_is_quantised(tensor->layer))
		add_layer(emitter, tensor->layer, outputs);
	else
		add_other(emitter, node, outputs);
	for (size_t i = 0; i < triga_node_output_count(node); i++)
		bind(emitter, triga_node_output(node, i), outputs[i]);
	if (tensor->role == ROLE_ALIAS)
		add_rounded_alias(emitter, node);
}

static void add_probes(struct emitter *emitter, const struct probes *probes)
{
	struct triga_graph *graph = emitter->copy.graph;

	for (size_t i = 0; i < probes->count; i++) {
		const struct triga_value *value = copy_value(&emitter->copy, probes->values[i]);
		const struct layer *layer = tensor_of(emitter->job, probes->values[i])->layer;

		if (triga_value_type(value) != TRIGA_FLOAT32)
			value = triga_graph_add_cast(graph, value, TRIGA_FLOAT32);
		triga_graph_add_output(graph, value);
		if (emitter->variant == VARIANT_TWINS)
			triga_graph_add_output(graph, add_layer(emitter, layer, NULL));
	}
}

static void add_outputs(struct emitter *emitter)
{
	static const char *const modes[] = { "int8", "weights-int8", "weights-int4",
					     "weights-fp16" };
	struct copy *copy = &emitter->copy;
	const struct triga_value *old;

	for (size_t i = 0; (old = triga_graph_output(copy->old, i)); i++)
		copy_output(copy, old, copy_value(copy, old));
	triga_graph_add_metadata(copy->graph, MODE_KEY, modes[emitter->job->options.mode]);
}

static void add_all(struct emitter *emitter, const struct probes *probes)
{
	struct copy *copy = &emitter->copy;
	const struct triga_value *old;
	const struct triga_node *node;

	for (size_t i = 0; (old = triga_graph_input(copy->old, i)); i++)
		bind(emitter, old, copy_value(copy, old));
	for_each_node(node, copy->old) {
		if (!triga_graph_status(copy->graph))
			add_node(emitter, node);
	}
	if (probes)
		add_probes(emitter, probes);
	else
		add_outputs(emitter);
}

static int emit(struct job *job, enum variant variant, const struct probes *probes,
		struct triga_model **model)
{
	struct emitter emitter = { .job = job, .variant = variant };
	int err = palette_begin_copy(&emitter.copy, job->graph);

	if (err)
		return err;
	regions_mark(job);
	emitter.rounded = calloc(job->tensor_count + 1, sizeof(void *));
	if (emitter.rounded)
		add_all(&emitter, probes);
	else
		copy_check(&emitter.copy, fail_no_memory());
	free(emitter.rounded);
	return copy_finish(&emitter.copy, triga_model_name(job->model), model);
}

int emit_session(struct job *job, enum variant variant, const struct probes *probes,
		 struct triga_session **session)
{
	struct triga_model *model = NULL;

	return emit(job, variant, probes, &model) ?: samples_session(&job->samples, model, session);
}

int emit_result(struct job *job, struct triga_model **model)
{
	return emit(job, VARIANT_QUANTISED, NULL, model);
}
