/* SPDX-License-Identifier: MIT */
/*
 * An application's own ops. One runs on the CPU as a node of TRIGA_OP_HOST
 * whose &struct triga_host_attrs has its name as the function.
 */
#ifndef TRIGA_CUSTOM_H
#define TRIGA_CUSTOM_H

#include <triga/graph.h>

#define TRIGA_MAX_CUSTOM_ATTRS 8

/**
 * struct triga_custom_op - A named function of its inputs and attributes, and of nothing else.
 * @name: up to 47 bytes. It serves ONNX nodes as "DOMAIN.TYPE", or as "TYPE" in the
 *	default domain if the importer lacks that op.
 * @output_count: 1, the default, or 2.
 * @user: for the two functions, which any threads may call at once. They read the node
 *	through <triga/graph.h>, and fail with triga_fail().
 * @infer: the shape rule: check the inputs, and set the type and shape of each output.
 *	While a model is built, ranks and dimensions may be TRIGA_UNKNOWN. If none of the
 *	inputs' is, none of the outputs' may be.
 * @run: the kernel, on dense data; an absent input is NULL. It is not called if all
 *	outputs are empty. On constant inputs it runs once, while the graph is built.
 * @int_names: the attributes of a file's node that become the attrs' ints; NULL where
 *	there is none. A node with any other attribute is refused.
 * @float_names: likewise, for the floats.
 * @int_defaults: for a file's node that lacks the attribute.
 * @float_defaults: likewise.
 */
struct triga_custom_op {
	size_t size;
	const char *name;
	size_t output_count;
	void *user;
	int (*infer)(void *user, const struct triga_node *node, enum triga_type *types,
		     struct triga_shape *shapes);
	int (*run)(void *user, const struct triga_node *node, const void *const *inputs,
		   void *const *outputs);
	const char *int_names[TRIGA_MAX_CUSTOM_ATTRS];
	const char *float_names[TRIGA_MAX_CUSTOM_ATTRS];
	int32_t int_defaults[TRIGA_MAX_CUSTOM_ATTRS];
	float float_defaults[TRIGA_MAX_CUSTOM_ATTRS];
};

/**
 * triga_custom_op_register() - Add an op to this process, for its whole life.
 * @op: it is copied, with its strings. Register it before opening a model that uses it.
 *
 * Return: -EEXIST if the name is taken.
 */
TRIGA_API int triga_custom_op_register(const struct triga_custom_op *op);

/** triga_custom_op_find() - For importers: the op called @name, or NULL. It sets no message. */
TRIGA_API const struct triga_custom_op *triga_custom_op_find(const char *name);

#endif
