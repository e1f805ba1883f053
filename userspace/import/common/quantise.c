// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>

#include "common/formulas.h"
#include "common/quantise.h"

#define UINT8_STEPS 255

static const struct triga_value *convert(struct triga_graph *graph,
					 const struct triga_quantise_attrs *attrs,
					 const struct triga_value *x,
					 const struct triga_value *scale,
					 const struct triga_value *zero)
{
	return triga_graph_add_node(graph, attrs ? TRIGA_OP_QUANTISE : TRIGA_OP_DEQUANTISE, attrs,
				    sizeof(*attrs), TRIGA_INPUTS(x, scale, zero), NULL);
}

const struct triga_value *emit_quantise(struct triga_graph *graph, const struct triga_value *x,
					const struct triga_value *scale,
					const struct triga_value *zero, enum triga_type type)
{
	return convert(graph, &(struct triga_quantise_attrs){ type }, x, scale, zero);
}

const struct triga_value *emit_dequantise(struct triga_graph *graph, const struct triga_value *x,
					  const struct triga_value *scale,
					  const struct triga_value *zero)
{
	return convert(graph, NULL, x, scale, zero);
}

/* A @parameter for whole blocks, which gains an axis; or for each element that has an @owner. */
static const struct triga_value *spread(struct triga_graph *graph,
					const struct triga_value *parameter, int axis,
					const struct triga_value *owners)
{
	if (!parameter)
		return NULL;
	if (owners)
		return emit_gather(graph, parameter, axis, owners);
	return emit_reshape(graph, TRIGA_RESHAPE_UNSQUEEZE, parameter, EMIT_INTS(graph, axis + 1));
}

/* @x with @count zeros at the end of @axis. */
static const struct triga_value *fill_up(struct triga_graph *graph, const struct triga_value *x,
					 int axis, int64_t count)
{
	int64_t pads[2 * TRIGA_MAX_RANK] = { 0 };
	struct triga_pad_attrs zeros = { 0 };

	pads[rank_of(x) + axis] = count;
	return TRIGA_ADD_NODE(graph, TRIGA_OP_PAD, &zeros, x,
			      triga_graph_add_ints(graph, pads, 2 * (size_t)rank_of(x)));
}

const struct triga_value *emit_in_blocks(struct triga_graph *graph,
					 const struct triga_quantise_attrs *attrs,
					 const struct triga_value *x,
					 const struct triga_value *scale,
					 const struct triga_value *zero, int axis, int64_t block)
{
	int64_t length = dim_of(x, axis);
	const struct triga_value *owners = NULL, *y = x;

	if (block < 1 || dims_differ(rank_of(x), rank_of(scale)) ||
	    (length > 0 && dims_differ(dim_of(scale, axis), (length - 1) / block + 1))) {
		triga_graph_fail(graph, -EINVAL,
				 "the scale does not have an entry for each block of %" PRId64,
				 block);
		return NULL;
	}
	/* Only equal blocks stay small in memory. */
	if (!attrs && triga_value_is_constant(x) && length > block && length % block) {
		y = emit_in_blocks(graph, NULL, fill_up(graph, x, axis, block - length % block),
				   scale, zero, axis, block);
		return emit_slice(graph, y, axis, EMIT_INTS(graph, 0), EMIT_INTS(graph, length));
	}
	if (length > 0 && length < block)
		block = length;
	if (length > 0 && length % block == 0 && rank_of(x) < TRIGA_MAX_RANK) {
		y = emit_shape_with(graph, x, axis, EMIT_INTS(graph, length / block, block));
		y = emit_reshape(graph, TRIGA_RESHAPE_TO, x, y);
	} else {
		owners = emit_positions(graph, emit_dim(graph, x, axis), 0);
		owners = emit_with(graph, TRIGA_DIV, owners, (double)block);
	}
	scale = spread(graph, scale, axis, owners);
	y = convert(graph, attrs, y, scale, spread(graph, zero, axis, owners));
	return owners ? y : emit_reshape(graph, TRIGA_RESHAPE_TO, y, emit_shape(graph, x));
}

const struct triga_value *emit_centred(struct triga_graph *graph, const struct triga_value *x,
				       const struct triga_value *zero)
{
	double number;

	if (zero && triga_value_type(zero) != triga_value_type(x))
		triga_graph_fail(graph, -EINVAL, "a tensor of %s has a zero point of %s",
				 triga_type_name(triga_value_type(x)),
				 triga_type_name(triga_value_type(zero)));
	x = emit_cast(graph, x, TRIGA_INT32);
	if (!zero || (triga_value_scalar(zero, &number) && number == 0))
		return x;
	return emit_binary(graph, TRIGA_SUB, x, emit_cast(graph, zero, TRIGA_INT32));
}

const struct triga_value *emit_requantise(struct triga_graph *graph, const struct triga_value *sum,
					  const struct triga_value *factor,
					  const struct triga_value *zero, enum triga_type type)
{
	const struct triga_value *steps = emit_dequantise(graph, sum, factor, NULL);

	return emit_quantise(graph, steps, emit_like(graph, steps, 1), zero, type);
}

const struct triga_value *emit_quantise_by_range(struct triga_graph *graph,
						 const struct triga_value *x,
						 const struct triga_value **scale,
						 const struct triga_value **zero)
{
	const struct triga_value *low = emit_reduce(graph, TRIGA_REDUCE_MIN, x, NULL, false);
	const struct triga_value *high = emit_reduce(graph, TRIGA_REDUCE_MAX, x, NULL, false);
	const struct triga_value *range, *is_flat;

	low = emit_with(graph, TRIGA_MIN, low, 0);
	range = emit_binary(graph, TRIGA_SUB, emit_with(graph, TRIGA_MAX, high, 0), low);
	is_flat = emit_with(graph, TRIGA_EQUAL, range, 0);
	range = emit_with(graph, TRIGA_DIV, range, UINT8_STEPS);
	*scale = emit_select(graph, is_flat, emit_like(graph, x, 1), range);
	*zero = emit_quantise(graph, emit_unary(graph, TRIGA_NEG, low), *scale, NULL, TRIGA_UINT8);
	return emit_quantise(graph, x, *scale, *zero, TRIGA_UINT8);
}

const struct triga_value *emit_bitcast(struct triga_graph *graph, const struct triga_value *x,
				       enum triga_type type)
{
	struct triga_cast_attrs attrs = { .type = type };

	return TRIGA_ADD_NODE(graph, TRIGA_OP_BITCAST, &attrs, x);
}

const struct triga_value *emit_unpack(struct triga_graph *graph, const struct triga_value *bytes,
				      enum triga_type type, const struct triga_shape *shape)
{
	const struct triga_value *start = EMIT_INTS(graph, 0);
	const struct triga_value *x = emit_bitcast(graph, bytes, type);

	x = triga_graph_add_reshape(graph, x, TRIGA_SHAPE(-1));
	x = emit_slice(graph, x, 0, start, EMIT_INTS(graph, triga_shape_elements(shape)));
	return triga_graph_add_reshape(graph, x, shape);
}

const struct triga_value *emit_packed(struct triga_graph *graph, enum triga_type type,
				      const struct triga_shape *shape, const void *data,
				      unsigned int flags)
{
	int64_t count = triga_shape_elements(shape);
	int64_t per_byte = triga_type_packed_bits(type) == 2 ? 4 : 2;
	int64_t bytes = count / per_byte + (count % per_byte != 0);

	return emit_unpack(graph,
			   triga_graph_add_constant(graph, TRIGA_UINT8, TRIGA_SHAPE(bytes), data,
						    flags),
			   type, shape);
}
