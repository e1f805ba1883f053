/* SPDX-License-Identifier: MIT */
/*
 * A graph on its way to a device's form. Each of the library's values lies in one or more of the
 * device's tensors, each with the axes in some order. An op asks for the order that it needs.
 *
 * Failure is sticky, as in the library's builder: functions then do nothing, and return NULL.
 */
#ifndef KIT_CONVERSION_H
#define KIT_CONVERSION_H

#include "driver.h"

#define NO_AXIS (-1)

/* Axis i of a value is axis of[i] of a tensor. One of length 1 may have NO_AXIS. */
struct order {
	int of[TRIGA_MAX_RANK];
};

struct tensor {
	struct triga_kit_tensor public;
	const struct triga_value *origin; /* the input or constant whose data it has; else NULL */
	int64_t origin_strides[TRIGA_MAX_RANK]; /* by the tensor's axes */
};

struct node {
	struct triga_kit_node public;
	union {
		struct triga_transpose_attrs transpose;
		struct triga_concat_attrs concat;
		struct triga_gather_attrs gather;
		struct triga_reduce_attrs reduce;
		struct triga_softmax_attrs softmax;
		struct triga_norm_attrs norm;
		struct triga_pool_attrs pool;
		struct triga_conv_attrs conv;
		struct triga_deconv_attrs deconv;
		struct triga_integer_binary_attrs integer_binary;
	} attrs;
	struct triga_cost cost;
	const struct triga_kit_tensor *inputs[];
};

/* Where a value lies: in a @tensor, or as a @view of an @origin on the host, or both. */
struct place {
	const struct triga_value *value;
	const struct tensor *tensor;
	struct order order;
	const struct triga_value *origin;
	struct triga_view view;
	struct place *next; /* in its bucket */
};

/* It owns its items. */
struct list {
	void **items;
	size_t count;
	size_t room;
};

struct conversion {
	const struct backend *backend;
	int rank;
	int status;
	bool alone; /* there is only one node */
	const struct triga_node *source; /* that is being converted */
	struct list tensors;
	struct list nodes;
	struct list places;
	struct place **buckets;
	size_t bucket_count;
};

/* What a conversion held at some time, to go back to. */
struct mark {
	size_t tensors;
	size_t nodes;
	size_t places;
};

static inline int rank_of(const struct triga_value *value)
{
	return triga_value_shape(value)->rank;
}

static inline int64_t dim_of(const struct triga_value *value, int axis)
{
	return triga_value_shape(value)->dims[axis];
}

/* conversion.c. Release it also if the start fails. */
int conversion_start(struct conversion *conversion, const struct backend *backend, size_t values);
void conversion_release(struct conversion *conversion);
struct mark conversion_mark(const struct conversion *conversion);
void conversion_rewind(struct conversion *conversion, struct mark mark);
void *conversion_decline(struct conversion *conversion, const char *format, ...) TRIGA_PRINTF(2, 3);

struct tensor *tensor_add(struct conversion *conversion, enum triga_type type,
			  const struct triga_shape *shape);

/* Fill in its attributes and inputs, and then offer it. */
struct node *node_add(struct conversion *conversion, enum triga_op op, size_t input_count);

/* Ask the device about @node. Returns @output. */
const struct tensor *node_offer(struct conversion *conversion, struct node *node,
				const struct tensor *output);

void place_add(struct conversion *conversion, const struct place *place);

/* The places of @value, the latest first; @after is NULL at the start. */
const struct place *place_next(const struct conversion *conversion, const struct triga_value *value,
			       const struct place *after);

/* The one in which it was made; an input or constant without any has its dense self. */
struct place place_first(const struct conversion *conversion, const struct triga_value *value);

/* order.c. Bit i is set if axis i of @value, broadcast to @rank axes, is longer than 1. */
uint32_t long_axes(const struct triga_value *value, int rank);

/*
 * An order for @rank axes, of which the @needed ones must stay. As an image, the first is the batch
 * and the last the channels. Plain ones keep their sequence, at the end. Both may decline.
 */
struct order order_image(struct conversion *conversion, int rank, uint32_t needed);
struct order order_plain(struct conversion *conversion, int rank, uint32_t needed);

/* The order in which @place has its value, with room for the other @needed axes, which must fit. */
struct order order_extend(const struct conversion *conversion, const struct place *place,
			  uint32_t needed);

/* That of @value, which is broadcast to the @rank axes of @frame. */
struct order order_of_operand(const struct order *frame, int rank, const struct triga_value *value);

/* Whether the elements of @value follow each other alike in both. */
bool orders_agree(const struct order *a, const struct order *b, const struct triga_value *value);

struct triga_shape order_shape(const struct conversion *conversion, const struct order *order,
			       const struct triga_value *value);

/* Turn @strides by the axes of @value into those by a tensor's. */
void order_strides(const struct order *order, const struct triga_value *value,
		   const int64_t *strides, int64_t result[TRIGA_MAX_RANK]);

/* fetch.c: a tensor that has @value in @order. The host or the device moves it there if need be. */
const struct tensor *fetch(struct conversion *conversion, const struct triga_value *value,
			   const struct order *order);

/* A tensor that has all elements of @value along its last axis. */
const struct tensor *fetch_list(struct conversion *conversion, const struct triga_value *value);

/* The elements of @tensor with another shape. */
const struct tensor *fetch_reshaped(struct conversion *conversion, const struct tensor *tensor,
				    const struct triga_shape *shape);

/* A transpose by the device, of @from to a new tensor in @order. */
const struct tensor *fetch_transposed(struct conversion *conversion, const struct place *from,
				      const struct order *order);

/* views.c: the conversions of these two ops, which may need no node. */
void view_transpose(struct conversion *conversion);
void view_reshape(struct conversion *conversion);

/* rules.c: convert @node, or decline it. */
int convert_node(struct conversion *conversion, const struct triga_node *node);

/* copy.c: copy the elements of @tensor between two sets of strides. */
void copy_strided(const struct triga_kit_tensor *tensor, void *to, const int64_t *to_strides,
		  const void *from, const int64_t *from_strides);

/* Whether @strides put each element of @tensor where its own do, and those leave no gap. */
bool tensor_lies_as(const struct triga_kit_tensor *tensor, const int64_t *strides);
bool tensor_has_gaps(const struct triga_kit_tensor *tensor);

#endif
