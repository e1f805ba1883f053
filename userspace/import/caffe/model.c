// SPDX-License-Identifier: MIT
/* The plug-in's entry: a prototxt, and the two other files of Caffe that users take for one. */
#include "caffe/net.h"

static const char *const net_fields[] = {
	"name",	  "input", "input_shape",    "input_dim",  "layer",
	"layers", "state", "force_backward", "debug_info", NULL,
};

static const char *const solver_fields[] = {
	"net", "train_net", "test_net", "test_iter", "test_interval", "base_lr", "lr_policy", NULL,
};

static bool starts_with_one_of(struct wire_span file, const char *const *names)
{
	struct wire_span first = prototxt_first_name(file);

	while (*names && !wire_equals(first, *names))
		names++;
	return *names;
}

static bool recognise(const struct triga_source *source)
{
	struct wire_span file = { source->data, source->bytes };

	return starts_with_one_of(file, net_fields) || starts_with_one_of(file, solver_fields) ||
	       caffe_is_weights(file);
}

static int import_source(const struct triga_source *source, struct triga_graph *graph)
{
	struct wire_span file = { source->data, source->bytes };
	struct caffe_net net = { .graph = graph, .source = source };
	struct prototxt text;

	if (starts_with_one_of(file, solver_fields))
		return triga_fail(
			-ENOEXEC,
			"this is a Caffe solver, which trains a net; give the net's deploy.prototxt");
	if (!starts_with_one_of(file, net_fields))
		return triga_fail(
			-ENOEXEC,
			"these are a Caffe net's weights; give its .prototxt as the model, with this file beside it under the same stem or at --weights");
	if (!prototxt_parse(&text, file, graph)) {
		net.root = field_message(graph, text.fields);
		caffe_add_net(&net);
	}
	catalogue_release(&net.stages);
	catalogue_release(&net.tensors);
	catalogue_release(&net.stored);
	catalogue_release(&net.shared);
	prototxt_release(&text);
	return triga_graph_status(graph);
}

static const char *op_name(size_t index)
{
	const struct caffe_op *op = caffe_op_at(index);

	return op ? op->name : NULL;
}

const struct triga_importer *triga_importer_entry(void)
{
	static const struct triga_importer importer = {
		.size = sizeof(importer),
		.abi = TRIGA_IMPORTER_ABI,
		.name = "caffe",
		.recognise = recognise,
		.import = import_source,
		.op_name = op_name,
		.weights_suffix = ".caffemodel",
	};

	return &importer;
}
