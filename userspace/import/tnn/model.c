// SPDX-License-Identifier: MIT
/* The plug-in's entry: a tnnproto, or the tnnmodel that a user takes for one. */
#include "tnn/net.h"

static bool recognise(const struct triga_source *source)
{
	struct wire_span file = { source->data, source->bytes };

	return tnn_is_weights(file) || tnn_version(file);
}

static int import_source(const struct triga_source *source, struct triga_graph *graph)
{
	struct wire_span file = { source->data, source->bytes };
	struct tnn_net net = { .graph = graph, .source = source };

	if (tnn_is_weights(file))
		return triga_fail(
			-ENOEXEC,
			"these are a TNN net's weights; give its .tnnproto as the model, with this file beside it under the same stem or at --weights");
	tnn_add_net(&net, file);
	catalogue_release(&net.layers);
	catalogue_release(&net.constants);
	return triga_graph_status(graph);
}

static const char *op_name(size_t index)
{
	const struct tnn_op *op = tnn_op_at(index);

	return op ? op->name : NULL;
}

const struct triga_importer *triga_importer_entry(void)
{
	static const struct triga_importer importer = {
		.size = sizeof(importer),
		.abi = TRIGA_IMPORTER_ABI,
		.name = "tnn",
		.recognise = recognise,
		.import = import_source,
		.op_name = op_name,
		.weights_suffix = ".tnnmodel",
	};

	return &importer;
}
