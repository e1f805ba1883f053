// SPDX-License-Identifier: MIT
/* Models from a file, from memory or from a graph. */
#include <stdlib.h>
#include <string.h>

#include "ir/footprint.h"
#include "ir/native.h"
#include "runtime/compiled.h"
#include "runtime/foreign.h"
#include "runtime/importer.h"
#include "runtime/model.h"
#include "runtime/program.h"

/* A fraction of a second of the reference kernels. */
#define FOLD_ALLOWANCE (32 << 20)

/* Completes @options. A @path comes before the name in them. */
static int create(const char *path, const struct triga_model_options *theirs,
		  struct triga_model_options *options, struct triga_model **result)
{
	int err = triga_options_read(options, sizeof(*options), theirs, "model options");
	const char *name = options->name ? options->name : "model";
	struct triga_model *model;

	*result = NULL;
	if (path)
		name = path;
	model = err ? NULL : calloc(1, sizeof(*model) + strlen(name) + 1);
	if (!model) {
		err = err ? err : out_of_memory();
		triga_fail_in(err, "%s", name);
		return err;
	}
	atomic_init(&model->holders, 1);
	weight_store_init(&model->weights);
	memcpy(model->name, name, strlen(name) + 1);
	*result = model;
	return 0;
}

static int finish(struct triga_model **model, int err)
{
	if (!err)
		err = model_find_labels(*model);
	if (model_result(*model, err)) {
		triga_model_destroy(*model);
		*model = NULL;
	}
	return err;
}

static int import(struct triga_model *model, const struct triga_source *source,
		  const struct triga_model_options *options)
{
	static const struct triga_importer native = { .name = "triga" }, blob = { .name = "blob" };
	const struct triga_importer *importer = options->blob ? &blob : &native;
	struct triga_graph *graph = model->graph;
	int err = 0;

	if (!options->blob && !native_recognise(source->data, source->bytes))
		err = importer_find(source, &importer);
	if (err)
		return err;
	if (source->weights && !importer->weights_suffix)
		return triga_fail(-EINVAL, "a weights file is given, but the format %s has none",
				  importer->name);
	if (source->signature && !(importer->flags & TRIGA_IMPORTER_SIGNATURES))
		return triga_fail(-EINVAL, "a signature is given, but the format %s has none",
				  importer->name);
	model->format = importer->name;
	graph->fold_allowance = FOLD_ALLOWANCE;
	graph->importing = importer != &native;
	if (importer == &native)
		err = native_read(source->data, source->bytes, options->verify, graph) ?:
			      compiled_open(model, options->verify);
	else if (importer == &blob)
		err = program_wrap(options->blob, source->data, source->bytes, graph);
	else
		err = importer->import(source, graph);
	graph->importing = false;
	if (!err)
		err = triga_graph_status(graph);
	return err ? err : footprint_check_limit(graph);
}

int triga_model_open(const char *path, const struct triga_model_options *theirs,
		     struct triga_model **model)
{
	struct triga_source source = { .size = sizeof(source), .path = path };
	struct triga_model_options options;
	int err;

	*model = NULL;
	if (!path || !path[0])
		return triga_fail(-EINVAL, "the model's path is empty");
	err = create(path, theirs, &options, model);
	if (err)
		return err;
	source.weights = options.weights;
	source.signature = options.signature;
	err = triga_graph_create(&(*model)->graph);
	if (!err)
		err = triga_graph_map_file((*model)->graph, path, &source.data, &source.bytes);
	if (err == -EISDIR)
		triga_fail(err, "this is %s", foreign_describe_folder(path));
	return finish(model, err ? err : import(*model, &source, &options));
}

static int keep_copy(struct triga_model *model, struct triga_source *source)
{
	int err = pages_reserve(&model->copy, source->bytes);

	if (!err)
		source->data = memcpy(model->copy.data, source->data, source->bytes);
	return err;
}

int triga_model_load(const void *data, size_t bytes, const struct triga_model_options *theirs,
		     struct triga_model **model)
{
	struct triga_source source = { .size = sizeof(source), .data = data, .bytes = bytes };
	struct triga_model_options options;
	int err = create(NULL, theirs, &options, model);

	if (err)
		return err;
	if (!data || !bytes)
		return finish(model, triga_fail(-EINVAL, "the data is empty"));
	source.weights = options.weights;
	source.signature = options.signature;
	err = triga_graph_create(&(*model)->graph);
	if (!err && !options.borrow)
		err = keep_copy(*model, &source);
	return finish(model, err ? err : import(*model, &source, &options));
}

int triga_model_from_graph(struct triga_graph *graph, const struct triga_model_options *theirs,
			   struct triga_model **model)
{
	struct triga_model_options options;
	int err = create(NULL, theirs, &options, model);

	if (err) {
		triga_graph_destroy(graph);
		return err;
	}
	(*model)->graph = graph;
	(*model)->format = "graph";
	return finish(model, graph ? graph->status : triga_fail(-EINVAL, "the graph is NULL"));
}

int triga_model_prepend(struct triga_model *model, struct triga_graph *front,
			struct triga_model **result)
{
	struct triga_model_options options;
	int err = model && front ? create(model->name, NULL, &options, result) :
				   triga_fail(-EINVAL, "the model or the graph is NULL");

	if (err) {
		*result = NULL;
		triga_graph_destroy(front);
		return err;
	}
	(*result)->graph = front;
	(*result)->base = model_get(model);
	(*result)->format = model->format;
	front->fold_allowance = FOLD_ALLOWANCE;
	return finish(result, graph_append(front, model->graph));
}

struct triga_model *model_get(struct triga_model *model)
{
	atomic_fetch_add_explicit(&model->holders, 1, memory_order_relaxed);
	return model;
}

void triga_model_destroy(struct triga_model *model)
{
	while (model && atomic_fetch_sub(&model->holders, 1) == 1) {
		struct triga_model *base = model->base;

		weight_store_destroy(&model->weights);
		compiled_close(model);
		triga_graph_destroy(model->graph);
		pages_release(&model->copy);
		free(model);
		model = base;
	}
}

int model_result(const struct triga_model *model, int err)
{
	if (err)
		triga_fail_in(err, "%s", model->name);
	return err;
}

const char *triga_model_name(const struct triga_model *model)
{
	return model->name;
}

const char *triga_model_format(const struct triga_model *model)
{
	return model->format;
}

const struct triga_graph *triga_model_graph(const struct triga_model *model)
{
	return model->graph;
}

int triga_weights_check(const struct triga_weight_store *store)
{
	return graph_check_files(container_of(store, struct triga_model, weights)->graph);
}
