/* SPDX-License-Identifier: MIT */
/*
 * A model is an immutable graph with its weights. Any number of sessions, on
 * any threads, share one, and through it their packed weights.
 */
#ifndef TRIGA_MODEL_H
#define TRIGA_MODEL_H

#include <triga/base.h>

struct triga_graph;
struct triga_model;

/**
 * struct triga_model_options - How to read a model.
 * @name: what messages call a model in memory. Default: "model".
 * @borrow: triga_model_load() makes no copy. The caller keeps the bytes
 *	unchanged until the model and all its sessions are destroyed.
 * @verify: check all weights of a .triga file now, and not each when it is first read.
 * @weights: the path of the second file, in a format that has two. Default: the
 *	one beside the model, under the same stem.
 * @signature: which of a TFLite file's signatures to use, with its names for inputs
 *	and outputs. Default: the first subgraph, with the names of its tensors.
 * @blob: the name of a device. The file is then a ready-made program of that device's
 *	compiler, in which its plug-in finds the inputs and outputs. No device need be present.
 */
struct triga_model_options {
	size_t size;
	const char *name;
	uint32_t borrow;
	uint32_t verify;
	const char *weights;
	const char *signature;
	const char *blob;
};

/**
 * triga_model_open() - Read a model from a file, whose content tells its format.
 *
 * The file is mapped. To replace it while the model is open, rename a new file
 * over it; after a write in place, planning fails with -ESTALE.
 */
TRIGA_API int triga_model_open(const char *path, const struct triga_model_options *options,
			       struct triga_model **model);

/** triga_model_load() - Read a model from the bytes of its file. */
TRIGA_API int triga_model_load(const void *data, size_t bytes,
			       const struct triga_model_options *options,
			       struct triga_model **model);

/**
 * triga_model_from_graph() - Make a model of a graph built with <triga/builder.h>.
 * @graph: is consumed, also on failure.
 */
TRIGA_API int triga_model_from_graph(struct triga_graph *graph,
				     const struct triga_model_options *options,
				     struct triga_model **model);

/**
 * triga_model_prepend() - Make a model that runs the nodes of @front, and then those of @model.
 * @front: each of its outputs takes the place of the input that has its name. Its own inputs come
 *	before those that are left, and its metadata after the model's. It is always consumed.
 * @result: shares the weights of @model, which may be destroyed.
 */
TRIGA_API int triga_model_prepend(struct triga_model *model, struct triga_graph *front,
				  struct triga_model **result);

/**
 * struct triga_save_options - How to write a model.
 * @keep_tensors: keep every tensor that has a name. Otherwise those go that no output
 *	needs, and those inside what is folded, such as a convolution before its batch norm.
 */
struct triga_save_options {
	size_t size;
	uint32_t keep_tensors;
	uint32_t reserved;
};

/**
 * triga_model_save() - Write @model, optimised, as a .triga file, which needs no importer.
 *
 * The file appears at @path whole or not at all. Sessions of the model may run meanwhile.
 * A file of another format that the model was read from is not replaced.
 */
TRIGA_API int triga_model_save(const struct triga_model *model, const char *path,
			       const struct triga_save_options *options);

/** triga_model_destroy() - Let go of @model. It lives on until its last session ends. */
TRIGA_API void triga_model_destroy(struct triga_model *model);

/** triga_model_name() - The path, or the name from the options. */
TRIGA_API const char *triga_model_name(const struct triga_model *model);

/** triga_model_format() - The importer's name, such as "onnx", or "triga", "blob" or "graph". */
TRIGA_API const char *triga_model_format(const struct triga_model *model);

/** triga_model_metadata() - The text of the first pair with @key, or NULL. It sets no message. */
TRIGA_API const char *triga_model_metadata(const struct triga_model *model, const char *key);

/**
 * triga_model_label_count() - How many classes the model's metadata names; 0 if none.
 *
 * They are the lines of its "labels", or else the items of its "names", as YOLO's exports have it.
 */
TRIGA_API size_t triga_model_label_count(const struct triga_model *model);

/** triga_model_label() - The name of class @index; NULL past the end. */
TRIGA_API const char *triga_model_label(const struct triga_model *model, size_t index);

/** triga_model_graph() - Inputs, outputs, nodes and metadata, for <triga/graph.h>. */
TRIGA_API const struct triga_graph *triga_model_graph(const struct triga_model *model);

#endif
