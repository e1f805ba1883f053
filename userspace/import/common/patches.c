// SPDX-License-Identifier: MIT
#include <errno.h>

#include "common/nchw.h"
#include "common/patches.h"

#define MAX_UNFOLDED_TAPS 4096

const struct triga_value *emit_lrn_within(struct triga_graph *graph, const struct triga_value *x,
					  const struct lrn *lrn)
{
	int32_t before = lrn->size / 2, after = lrn->size > 0 ? lrn->size - 1 - before : 0;
	struct triga_pool_attrs attrs = {
		.kind = TRIGA_POOL_MEAN_PADDED,
		.kernel = { lrn->size, lrn->size },
		.window = { .before = { before, before }, .after = { after, after } },
	};
	const struct triga_value *y =
		nchw_pool(graph, attrs, emit_unary(graph, TRIGA_SQUARE, x), false);

	y = emit_with(graph, TRIGA_ADD, emit_with(graph, TRIGA_MUL, y, lrn->alpha), lrn->bias);
	return emit_binary(graph, TRIGA_DIV, x, emit_with(graph, TRIGA_POW, y, lrn->beta));
}

/* Filters [taps, 1, height, width], each of which picks one tap. */
static const struct triga_value *pickers(struct triga_graph *graph, const int32_t kernel[2])
{
	int64_t taps = (int64_t)kernel[0] * kernel[1];
	const struct triga_value *count, *same;

	if (kernel[0] < 1 || kernel[1] < 1 || taps > MAX_UNFOLDED_TAPS)
		triga_graph_fail(graph, -EINVAL,
				 "the window is %d by %d, but must have from 1 to %d taps",
				 kernel[0], kernel[1], MAX_UNFOLDED_TAPS);
	count = EMIT_INTS(graph, taps);
	same = emit_binary(graph, TRIGA_EQUAL, emit_positions(graph, count, 1),
			   emit_positions(graph, count, 0));
	return emit_reshape(graph, TRIGA_RESHAPE_TO, emit_cast(graph, same, TRIGA_FLOAT32),
			    EMIT_INTS(graph, taps, 1, kernel[0], kernel[1]));
}

const struct triga_value *emit_unfold(struct triga_graph *graph, const struct triga_value *x,
				      const int32_t kernel[2], const struct triga_window *window)
{
	struct triga_conv_attrs attrs = { .window = *window };
	const struct triga_value *rows =
		emit_with(graph, TRIGA_MUL, emit_dim(graph, x, 1), (double)kernel[0] * kernel[1]);
	const struct triga_value *y =
		emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			     EMIT_JOIN(graph, EMIT_INTS(graph, -1, 1), emit_dim(graph, x, 2),
				       emit_dim(graph, x, 3)));

	y = nchw_convolve(graph, TRIGA_OP_CONV, &attrs, sizeof(attrs), y, pickers(graph, kernel),
			  NULL);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, y,
			    EMIT_JOIN(graph, emit_dim(graph, x, 0), rows, EMIT_INTS(graph, -1)));
}

const struct triga_value *emit_fold(struct triga_graph *graph, const struct triga_value *x,
				    const int32_t kernel[2], const struct triga_window *window,
				    const int64_t size[2])
{
	struct triga_deconv_attrs attrs = { .window = *window };
	const struct triga_value *weights = pickers(graph, kernel);
	const struct triga_value *y;
	int64_t places[2];

	if (!weights)
		return NULL;
	for (int axis = 0; axis < 2; axis++) {
		int64_t span = (kernel[axis] - INT64_C(1)) * window->dilations[axis] + 1;
		int64_t room = size[axis] + window->before[axis] + window->after[axis] - span;

		if (room < 0 || window->strides[axis] < 1) {
			triga_graph_fail(graph, -EINVAL, "the window does not fit the output");
			return NULL;
		}
		places[axis] = room / window->strides[axis] + 1;
		attrs.extra[axis] = (int32_t)(room % window->strides[axis]);
	}
	y = emit_reshape(graph, TRIGA_RESHAPE_TO, x,
			 EMIT_INTS(graph, -1, dim_of(weights, 0), places[0], places[1]));
	y = nchw_convolve(graph, TRIGA_OP_DECONV, &attrs, sizeof(attrs), y, weights, NULL);
	return emit_reshape(graph, TRIGA_RESHAPE_TO, y,
			    EMIT_JOIN(graph, emit_dim(graph, x, 0),
				      EMIT_INTS(graph, -1, size[0], size[1])));
}
