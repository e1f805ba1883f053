// SPDX-License-Identifier: MIT
/* Checks of the operands of TensorFlow's ops. */
#include <errno.h>
#include <inttypes.h>

#include "common/tf.h"

int32_t tf_constant_int(struct triga_graph *graph, const struct triga_value *x, const char *what)
{
	int64_t number = 0;

	if (!triga_value_is_constant(x))
		triga_graph_fail(graph, -EOPNOTSUPP, "%s must be a constant", what);
	else if (triga_value_ints(x, &number, 1) != 1)
		triga_graph_fail(graph, -EINVAL, "%s must be one integer", what);
	else if (number != (int32_t)number)
		triga_graph_fail(graph, -EINVAL, "%s is %" PRId64 ", which is out of range", what,
				 number);
	return triga_graph_status(graph) ? 0 : (int32_t)number;
}

const struct triga_value *tf_integers(struct triga_graph *graph, const struct triga_value *x,
				      const char *what)
{
	enum triga_type type = triga_value_type(x);

	if (!x)
		triga_graph_fail(graph, -EINVAL, "%s is missing", what);
	else if (triga_type_is_float(type) || type == TRIGA_BOOL)
		triga_graph_fail(graph, -EINVAL, "%s has type %s, but needs an integer type", what,
				 triga_type_name(type));
	return emit_cast(graph, x, TRIGA_INT64);
}

const struct triga_value *tf_list(struct triga_graph *graph, const struct triga_value *x,
				  const char *what)
{
	x = tf_integers(graph, x, what);
	return rank_of(x) == 1 ? x : triga_graph_add_reshape(graph, x, TRIGA_SHAPE(-1));
}

int tf_length(struct triga_graph *graph, const struct triga_value *x, int most, const char *what)
{
	int64_t length = elements_of(x);

	if (length == TRIGA_UNKNOWN)
		triga_graph_fail(graph, -EOPNOTSUPP,
				 "the length of %s must follow from the model's declared inputs",
				 what);
	else if (length > most)
		triga_graph_fail(graph, -EINVAL, "%s has %" PRId64 " entries, but the limit is %d",
				 what, length, most);
	return triga_graph_status(graph) ? 0 : (int)length;
}

const struct triga_value *tf_with_rank(struct triga_graph *graph, const struct triga_value *x,
				       int rank)
{
	static const int32_t unmoved[TRIGA_MAX_RANK] = { 0, 1, 2, 3, 4, 5, 6, 7 };
	char text[TRIGA_SHAPE_TEXT];

	if (rank_of(x) == rank)
		return x;
	if (rank_of(x) == TRIGA_UNKNOWN)
		return rank ? triga_graph_add_transpose(graph, x, unmoved, rank) :
			      emit_scalar(graph, x);
	triga_graph_fail(graph, -EINVAL, "input \"%.600s\" has shape %s, but needs rank %d",
			 triga_value_name(x), triga_shape_text(triga_value_shape(x), text), rank);
	return NULL;
}

const struct triga_value *tf_with_length(struct triga_graph *graph, const struct triga_value *x,
					 int axis, const struct triga_value *length)
{
	const struct triga_value *before, *after;
	int64_t wanted;

	tf_axis(graph, axis, rank_of(x) == TRIGA_UNKNOWN ? TRIGA_MAX_RANK : rank_of(x));
	if (dim_of(x, axis) != TRIGA_UNKNOWN && triga_value_ints(length, &wanted, 1) == 1) {
		if (wanted == dim_of(x, axis))
			return x;
		triga_graph_fail(graph, -EINVAL,
				 "axis %d has length %" PRId64 ", but needs %" PRId64, axis,
				 dim_of(x, axis), wanted);
		return NULL;
	}
	before = emit_dims(graph, x, 0, axis);
	after = emit_dims(graph, x, axis == -1 ? TO_END : axis + INT64_C(1), TO_END);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, x, EMIT_JOIN(graph, before, length, after));
}

const struct triga_value *tf_not_negative(struct triga_graph *graph, const struct triga_value *x,
					  const char *what)
{
	const int64_t *numbers = triga_value_type(x) == TRIGA_INT64 ? triga_value_peek(x) : NULL;

	for (int64_t i = 0; numbers && i < elements_of(x); i++) {
		if (numbers[i] < 0)
			triga_graph_fail(graph, -EINVAL, "%s holds %" PRId64 ", which is negative",
					 what, numbers[i]);
	}
	return x;
}

const struct triga_value *tf_choose(struct triga_graph *graph, const struct triga_value *condition,
				    const struct triga_value *yes, const struct triga_value *no)
{
	double truth;

	if (triga_value_scalar(condition, &truth))
		return truth != 0 ? yes : no;
	return emit_select(graph, condition, yes, no);
}
