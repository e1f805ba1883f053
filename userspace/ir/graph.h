/* SPDX-License-Identifier: MIT */
/* The graph, as the core sees it. */
#ifndef TRIGA_IR_GRAPH_H
#define TRIGA_IR_GRAPH_H

#include <triga/builder.h>

#include "base/arena.h"
#include "base/digest.h"
#include "base/util.h"

#define MAX_NODE_OUTPUTS 3

union node_attrs {
	struct triga_reshape_attrs reshape;
	struct triga_transpose_attrs transpose;
	struct triga_concat_attrs concat;
	struct triga_pad_attrs pad;
	struct triga_gather_attrs gather;
	struct triga_scatter_attrs scatter;
	struct triga_unary_attrs unary;
	struct triga_binary_attrs binary;
	struct triga_cast_attrs cast;
	struct triga_reduce_attrs reduce;
	struct triga_cumulate_attrs cumulate;
	struct triga_topk_attrs topk;
	struct triga_pool_attrs pool;
	struct triga_matmul_attrs matmul;
	struct triga_conv_attrs conv;
	struct triga_deconv_attrs deconv;
	struct triga_resize_attrs resize;
	struct triga_host_attrs host;
	struct triga_softmax_attrs softmax;
	struct triga_norm_attrs norm;
	struct triga_attention_attrs attention;
	struct triga_carry_attrs carry;
	struct triga_next_attrs next;
	struct triga_quantise_attrs quantise;
	struct triga_random_attrs random;
	struct triga_grid_sample_attrs grid_sample;
	struct triga_rnn_attrs rnn;
	struct triga_integer_binary_attrs integer_binary;
	struct triga_program_attrs program;
};

/* The file's node from which a node comes. A derived graph borrows its strings from the model's. */
struct origin {
	const char *name;
	const char *type;
	size_t index;
};

/*
 * What users know a value as. The layout pass stores tensors in another order
 * than the model declares; then order.rank is not 0, and the declared tensor is
 * the stored one transposed by @order.
 */
struct label {
	const char *name; /* NULL if it has none; borrowed like an origin's */
	struct triga_transpose_attrs order;
	enum triga_layout layout; /* TRIGA_LAYOUT_DECLARED: the graph's */
};

struct triga_value {
	struct triga_graph *graph;
	size_t index;
	enum triga_type type;
	struct triga_shape shape;
	struct label label;
	const char **dim_names;
	const struct triga_shape *usual; /* NULL if it has no usual shape */
	const struct triga_node *producer;
	struct constant *constant;
	size_t readers;
};

struct triga_node {
	size_t index;
	enum triga_op op;
	union node_attrs attrs;
	struct origin origin;
	size_t input_count;
	size_t output_count;
	const struct triga_value **inputs;
	struct triga_value *outputs[MAX_NODE_OUTPUTS];
	const struct triga_node *block; /* the if, else or loop that it is in */
	const struct triga_node *partner; /* what closes one of those; a carry's next */
};

/* A compiled form: a whole .triga file inside another. Zeros follow it up to the alignment. */
struct carried_file {
	const void *data;
	size_t bytes;
};

struct triga_graph {
	struct arena arena;
	int status;
	struct origin origin; /* of the nodes to come */
	size_t origin_count;
	const struct triga_node *block; /* of the nodes to come */
	unsigned int repeats; /* of the loops round them, those that are being built again */
	enum triga_layout layout;

	struct triga_node **nodes;
	struct triga_value **values;
	const struct triga_value **inputs;
	const struct triga_value **outputs;
	const char **metadata; /* key, text, key, text... */
	size_t node_count;
	size_t value_count;
	size_t input_count;
	size_t output_count;
	size_t metadata_count;

	/* Open addressing, at most half full. Only triga_graph_name() fills it. */
	const struct triga_value **named;
	size_t named_slots;
	size_t named_count;

	/* Only of a model's own graph. No copy takes them along, since it may compute otherwise. */
	struct carried_file *carried;
	size_t carried_count;

	struct mapped_file *files;
	const struct mapped_file
		*borrowed_files; /* the end of that list, which is another graph's */

	/* While a file is read, what is costly to fold is left to planning. Else 0. */
	uint64_t fold_allowance;
	uint64_t fold_work;
	uint64_t light_fold_work;

	bool importing; /* so that TRIGA_MAX_FILE_NODES and TRIGA_MAX_FILE_TENSORS hold */
};

#define for_each_node(node, graph) \
	for (size_t node##_at = 0; ((node) = triga_graph_node(graph, node##_at)); node##_at++)

#define for_each_node_reverse(node, graph)                         \
	for (size_t node##_at = triga_graph_node_count(graph) - 1; \
	     ((node) = triga_graph_node(graph, node##_at)); node##_at--)

static inline const struct triga_value *node_input(const struct triga_node *node, size_t index)
{
	return index < node->input_count ? node->inputs[index] : NULL;
}

static inline bool value_is_static(const struct triga_value *value)
{
	return triga_shape_elements(&value->shape) >= 0;
}

/* Whether @shape is one of those that @declared, which may be partly unknown, allows. */
bool shape_agrees(const struct triga_shape *declared, const struct triga_shape *shape);

/* Whether all of a node's shapes are known. */
bool node_is_static(const struct triga_node *node);

/* A name for messages: the value's own, or that of what it was merely moved from. */
const char *value_describe(const struct triga_value *value);

/* Refuse what is no type, or no shape, or past the limits. Unknown parts pass. */
int tensor_check(enum triga_type type, const struct triga_shape *shape);

/* Make @graph fail with the thread's message as it stands. Returns NULL. */
void *graph_abandon(struct triga_graph *graph, int code);

/* A value with neither producer nor content. */
struct triga_value *graph_new_value(struct triga_graph *graph, enum triga_type type,
				    const struct triga_shape *shape);

/* A new value of @graph with the content and label of a @constant of any graph. */
const struct triga_value *graph_share_constant(struct triga_graph *graph,
					       const struct triga_value *constant);

/*
 * Add a node like @like, of any graph, on other inputs; it also sets the origin.
 * With @keep, a node on constants stays a node.
 */
const struct triga_value *graph_copy_node(struct triga_graph *graph, const struct triga_node *like,
					  const struct triga_value *const *inputs,
					  const struct triga_value **outputs, bool keep);

/*
 * Let the nodes of @back follow those of @graph, whose outputs take the place of the inputs with
 * their names. @back must outlive it.
 */
int graph_append(struct triga_graph *graph, const struct triga_graph *back);

/* Give @value a label, unless it has a name already. */
void value_set_label(const struct triga_value *value, const struct label *label);

/* The shape in the order that the model declares. */
void value_declared_shape(const struct triga_value *value, struct triga_shape *shape);

/* -ESTALE if a mapped file was written to since it was mapped. */
int graph_check_files(const struct triga_graph *graph);

/* Whether @data lies in one of the graph's mapped files. If so, @stamp is that of its place. */
bool graph_maps(const struct triga_graph *graph, const void *data, size_t bytes,
		struct digest *stamp);

/* Whether @path leads to one of the graph's mapped files. */
bool graph_maps_path(const struct triga_graph *graph, const char *path);

void graph_borrow_files(struct triga_graph *graph, const struct triga_graph *owner);
bool graph_has_stamps(const struct triga_graph *graph);

/* Call it before trusting a stamp: a write through a mapping to a dirty page moves no time. */
void graph_flush_files(const struct triga_graph *graph);
void graph_unmap_files(struct triga_graph *graph);

#endif
