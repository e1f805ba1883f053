// SPDX-License-Identifier: MIT
/* A report is one block of memory: itself, its layers, the pointers to those, and their texts. */
#include "job.h"

static const char *keep_text(char **room, const char *text)
{
	char *copy = *room;

	*room = stpcpy(copy, text) + 1;
	return copy;
}

static const char *reason_of(const struct layer *layer)
{
	if (!layer->held)
		return layer->reason;
	return isinf(layer->sensitivity) ? "it gives the outputs an infinite error" :
					   "it is too sensitive for the budget";
}

static struct triga_quantize_layer describe(const struct job *job, const struct layer *layer,
					    char **texts)
{
	const struct triga_value *weights =
		triga_node_input(layer->node, weights_input(layer->node));
	struct triga_quantize_layer row = {
		.size = sizeof(row),
		.reason = reason_of(layer),
		.weights_type = layer->held ? TRIGA_FLOAT32 : layer->weights.type,
		.input_type = layer->integer && !layer->held ? job->scheme.activation_type :
							       TRIGA_FLOAT32,
		.weight_count = elements_of(weights),
		.weight_error = layer->weights.error,
		.error = layer->error,
		.sensitivity = layer->sensitivity,
	};

	if (triga_node_op(layer->node) == TRIGA_OP_GATHER)
		row.input_type = triga_value_type(triga_node_input(layer->node, 1));
	row.name = keep_text(texts, layer->label);
	row.type = keep_text(texts, triga_node_source_type(layer->node));
	return row;
}

int report_create(const struct job *job, struct triga_quantize_report **report)
{
	size_t count = job->layer_count, bytes = sizeof(**report);
	const struct triga_quantize_layer **pointers;
	struct triga_quantize_layer *rows;
	char *texts;

	for_each_layer(layer, job)
		bytes += sizeof(*rows) + sizeof(void *) + strlen(layer->label) +
			 strlen(triga_node_source_type(layer->node)) + 2;
	*report = malloc(bytes);
	if (!*report)
		return fail_no_memory();
	rows = (struct triga_quantize_layer *)(*report + 1);
	pointers = (const struct triga_quantize_layer **)(rows + count);
	texts = (char *)(pointers + count);
	for (size_t i = 0; i < count; i++) {
		rows[i] = describe(job, &job->layers[i], &texts);
		pointers[i] = &rows[i];
	}
	**report = (struct triga_quantize_report){ sizeof(**report), job->error,
						   job->options.max_error, count, pointers };
	return 0;
}

void triga_quantize_report_destroy(struct triga_quantize_report *report)
{
	free(report);
}
