/* SPDX-License-Identifier: MIT */
/*
 * What a lowering sees of a layer. Every blob has a leading axis of 1, so ncnn's axis 0
 * is axis 1 here. A parameter that is not 0 and that the lowering never reads is refused.
 */
#ifndef TRIGA_NCNN_LAYER_H
#define TRIGA_NCNN_LAYER_H

#include <errno.h>
#include <inttypes.h>

#include "common/companion.h"
#include "common/nchw.h"
#include "common/patches.h"
#include "common/steps.h"
#include "common/tf.h"
#include "ncnn/param.h"

#define NCNN_MAX_DIMS 4

/* What a parameter says for "not given", or "all the rest". */
#define NCNN_UNSET (-233)

/* The .bin file, which the layers read in their order. */
struct ncnn_weights {
	const struct triga_source *source;
	struct companion file;
	bool mapped;
	size_t offset;
};

/* What the readers of a blob expect of it. Zeros mean anything. */
struct ncnn_demand {
	int dims;
	int64_t channels;
	bool integers;
};

/* outputs: a lowering returns the first and stores the others here. */
struct ncnn_layer {
	struct triga_graph *graph;
	const struct ncnn_net *net;
	const struct ncnn_op *op;
	struct ncnn_weights *weights;
	struct stepper stepper;
	const struct ncnn_param *params[NCNN_KEYS];
	uint32_t params_read;
	const struct triga_value **inputs;
	size_t input_count;
	size_t inputs_read;
	const struct triga_value **outputs;
	size_t output_count;
};

/* Besides a number of ncnn's dimensions, what an op can expect of its first input. */
enum {
	TAKES_ANY = 0,
	TAKES_LIKE_OUTPUT = -1, /* all its inputs have the rank of its outputs */
	TAKES_SAME_BLOB = -2, /* and their channels and type too */
	TAKES_INDICES = -3,
};

/**
 * struct ncnn_op - One row of a family's table, which ends with an empty one.
 * @takes: tells the rank of a model's input that declares none.
 * @kind: for a lowering that several ops share.
 * @channels: optional; how many its first input must have, or 0.
 */
struct ncnn_op {
	const char *name;
	const struct triga_value *(*lower)(struct ncnn_layer *layer);
	int takes;
	int kind;
	int64_t (*channels)(struct ncnn_layer *layer);
};

extern const struct ncnn_op ncnn_activation_ops[];
extern const struct ncnn_op ncnn_arithmetic_ops[];
extern const struct ncnn_op ncnn_convolution_ops[];
extern const struct ncnn_op ncnn_detection_ops[];
extern const struct ncnn_op ncnn_image_ops[];
extern const struct ncnn_op ncnn_matrix_ops[];
extern const struct ncnn_op ncnn_movement_ops[];
extern const struct ncnn_op ncnn_norm_ops[];
extern const struct ncnn_op ncnn_region_ops[];
extern const struct ncnn_op ncnn_sequence_ops[];
extern const struct ncnn_op ncnn_signal_ops[];
extern const struct ncnn_op ncnn_slice_ops[];

/* Fail because the layer breaks ncnn's rules, or because Triga lacks something. Both give NULL. */
#define layer_invalid(layer, ...) layer_fail(layer, -EINVAL, __VA_ARGS__)
#define layer_refuse(layer, ...) layer_fail(layer, -EOPNOTSUPP, __VA_ARGS__)
void *layer_fail(struct ncnn_layer *layer, int code, const char *format, ...) TRIGA_PRINTF(3, 4);

void layer_start(struct ncnn_layer *layer, const struct ncnn_line *line);
void layer_refuse_unread(struct ncnn_layer *layer);

const struct triga_value *layer_input(struct ncnn_layer *layer, size_t index);

/* Input @index, which must have @dims of ncnn's dimensions. */
const struct triga_value *layer_input_of_dims(struct ncnn_layer *layer, size_t index, int dims);

/* The rank of @x, which must be known. It is from 2 to 5, also on failure. */
int layer_rank(struct ncnn_layer *layer, const struct triga_value *x);

/* One of ncnn's axes of @x as ours. It stays negative only while the rank is unknown. */
int layer_axis(struct ncnn_layer *layer, const struct triga_value *x, int64_t axis);

/* The vector @numbers, shaped to go along the first of ncnn's axes of @x. */
const struct triga_value *layer_per_channel(struct ncnn_layer *layer, const struct triga_value *x,
					    const struct triga_value *numbers);

int32_t layer_int(struct ncnn_layer *layer, int key, int32_t fallback);
float layer_float(struct ncnn_layer *layer, int key, float fallback);

/* An integer from @least to @most; @least on failure. */
int32_t layer_range(struct ncnn_layer *layer, int key, int32_t fallback, int32_t least,
		    int32_t most);

/* A required integer of at least 1; 1 on failure. */
int32_t layer_count(struct ncnn_layer *layer, int key);

/* An array's numbers; their @count is 0 if it is absent. */
const union ncnn_number *layer_array(struct ncnn_layer *layer, int key, size_t *count);

/* Up to @room integers. Returns their number. */
int layer_ints(struct ncnn_layer *layer, int key, int64_t *ints, int room);

/* An array of axes of @x as a vector of ours; NULL if it is absent. */
const struct triga_value *layer_axes(struct ncnn_layer *layer, int key,
				     const struct triga_value *x);

/* Accept the parameters from @first to @last, which cannot change the result. */
void layer_skip(struct ncnn_layer *layer, int first, int last);

/* In expression.c: the numbers of a list, each as a vector. Returns how many; 0 if absent. */
int layer_expression(struct ncnn_layer *layer, int key, const struct triga_value **results,
		     int room);

/* In weights.c. These take the next weights of the file, as float32. */

/* Plain floats. */
const struct triga_value *layer_floats(struct ncnn_layer *layer, const struct triga_shape *shape);

/* Plain bytes, which stay int8. */
const struct triga_value *layer_bytes(struct ncnn_layer *layer, const struct triga_shape *shape);

/* A tag, then floats, halves, or a table and its indices. */
const struct triga_value *layer_weights(struct ncnn_layer *layer, const struct triga_shape *shape);

/* The same, but bytes are allowed too, and stay int8. */
const struct triga_value *layer_weights_or_bytes(struct ncnn_layer *layer,
						 const struct triga_shape *shape);

/* In ops/activation.c: the activation that parameters 9 and 10 put after a product. */
const struct triga_value *layer_activate(struct ncnn_layer *layer, const struct triga_value *x);

/* In int8.c. All but layer_matrix() give float32, in the forms that planning makes integers of. */

/* Take the scale of a blob, and round @x to its steps. */
const struct triga_value *layer_round_blob(struct ncnn_layer *layer, const struct triga_value *x);

/* The steps of @x, when the largest magnitude along @axes is the last. Gives their @scales too. */
const struct triga_value *layer_round_by_peak(struct ncnn_layer *layer, const struct triga_value *x,
					      const struct triga_value *axes,
					      const struct triga_value **scales);

/* Each of the vector of @scales serves an equal run of rows. Floats are rounded to its steps. */
const struct triga_value *layer_scale_rows(struct ncnn_layer *layer,
					   const struct triga_value *weights,
					   const struct triga_value *scales);

/* Parameter 18. bits: 0 for floats. block: how many weights of a row share a scale, or 0. */
struct ncnn_packing {
	int bits;
	int block;
	bool scales_inputs;
};

struct ncnn_packing layer_packing(struct ncnn_layer *layer);

/* Take a matrix: its integers, if it is quantised. */
const struct triga_value *layer_matrix(struct ncnn_layer *layer, struct ncnn_packing form,
				       int64_t rows, int64_t depth);

/* Take the scales of such a matrix in blocks, and apply them. */
const struct triga_value *layer_scale_blocks(struct ncnn_layer *layer,
					     const struct triga_value *weights, int block);

#endif
