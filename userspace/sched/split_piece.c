// SPDX-License-Identifier: MIT
/* One rule for each op that has pieces. */
#include "ir/ops/ops.h"
#include "sched/split_piece.h"

enum {
	DATA,
	WEIGHTS
};

enum {
	RESIZE_SIZES = 1,
	RESIZE_SCALES
};

enum {
	KEYS = 1,
	VALUES
};

/**
 * struct piece - What a rule changes in a copy of the node.
 * @reads: of the first inputs. They start as, and later inputs are, broadcast to the output.
 * @takes_shape: input 1 is to be the piece's shape.
 */
struct piece {
	const struct triga_node *node;
	struct span span;
	struct span reads[3];
	union node_attrs attrs;
	bool takes_shape;
};

static const struct triga_shape *shape_in(const struct piece *piece, size_t port)
{
	return &piece->node->inputs[port]->shape;
}

static const struct triga_shape *shape_out(const struct piece *piece)
{
	return &piece->node->outputs[0]->shape;
}

/* 0 for the last axis. */
static int axes_after(const struct piece *piece)
{
	return shape_out(piece)->rank - 1 - piece->span.axis;
}

static struct span along(struct span span, int axis)
{
	return (struct span){ axis, span.first, span.end };
}

/* Lookup tables, and the blocks of a product's scales, follow no axis of the output. */
static bool is_apart(const struct triga_node *node, struct span span, size_t port)
{
	if (node->op == TRIGA_OP_LOOKUP)
		return port != DATA;
	return (node->op == TRIGA_OP_SCALED_MATMUL || node->op == TRIGA_OP_SCALED_CONV) &&
	       port >= TRIGA_PRODUCT_SCALE && span.axis == node->outputs[0]->shape.rank - 2;
}

static struct span broadcast_read(const struct triga_node *node, struct span span, size_t port)
{
	const struct triga_value *input = node_input(node, port);
	int axis;

	if (!input || span.axis == NO_AXIS || node_input_decides_shape(node, port) ||
	    is_apart(node, span, port))
		return WHOLE_SPAN;
	axis = span.axis + input->shape.rank - node->outputs[0]->shape.rank;
	return axis < 0 || input->shape.dims[axis] == 1 ? WHOLE_SPAN : along(span, axis);
}

/* Each @from of the output come from @to of the input's @axis; false if the span divides some. */
static bool read_scaled(struct piece *piece, int axis, int64_t from, int64_t to)
{
	struct span span = piece->span;

	piece->reads[DATA] = (struct span){ axis, span.first / from * to, span.end / from * to };
	return span.first % from == 0 && span.end % from == 0;
}

static bool slide_window(struct piece *piece, struct triga_window *window, int64_t kernel)
{
	int axis = piece->span.axis, spatial = axis - 1;
	int64_t size = shape_in(piece, DATA)->dims[axis], stride = window->strides[spatial];
	int64_t start = piece->span.first * stride - window->before[spatial];
	int64_t last_start = start + (span_length(piece->span) - 1) * stride;
	int64_t stop = last_start + (kernel - 1) * window->dilations[spatial] + 1;

	if (stop <= 0 || last_start >= size)
		return false;
	piece->reads[DATA] = (struct span){ axis, max64(start, 0), min64(stop, size) };
	window->before[spatial] = (int32_t)max64(-start, 0);
	/* In ceil mode the last window reaches past the padding, which must not grow. */
	window->after[spatial] = (int32_t)min64(max64(stop - size, 0), window->after[spatial]);
	return true;
}

static bool pool_rule(struct piece *piece)
{
	struct triga_pool_attrs *pool = &piece->attrs.pool;
	int axis = piece->span.axis;

	if (!axis || !axes_after(piece))
		return true;
	return slide_window(piece, &pool->window, pool->kernel[axis - 1]);
}

static bool conv_channels(struct piece *piece)
{
	struct triga_conv_attrs *conv = &piece->attrs.conv;
	const struct triga_shape *weights = shape_in(piece, WEIGHTS);
	int64_t group_outputs = weights->dims[0] / conv->groups;

	piece->reads[WEIGHTS] = along(piece->span, 0);
	piece->reads[DATA] = WHOLE_SPAN;
	if (conv->groups == 1)
		return true;
	conv->groups = (int32_t)(span_length(piece->span) / group_outputs);
	return read_scaled(piece, piece->span.axis, group_outputs,
			   weights->dims[weights->rank - 1]);
}

static bool conv_rule(struct piece *piece)
{
	int axis = piece->span.axis;

	if (!axes_after(piece))
		return conv_channels(piece);
	piece->reads[WEIGHTS] = WHOLE_SPAN;
	return !axis ||
	       slide_window(piece, &piece->attrs.conv.window, shape_in(piece, WEIGHTS)->dims[axis]);
}

/* Read every row whose taps touch the span, and crop what else they reach. */
static bool deconv_rows(struct piece *piece)
{
	struct triga_deconv_attrs *deconv = &piece->attrs.deconv;
	struct triga_window *window = &deconv->window;
	int axis = piece->span.axis, spatial = axis - 1;
	int64_t stride = window->strides[spatial];
	int64_t reach = (shape_in(piece, WEIGHTS)->dims[axis] - 1) * window->dilations[spatial];
	int64_t start = piece->span.first + window->before[spatial];
	int64_t stop = piece->span.end + window->before[spatial];
	int64_t first = max64(start - reach + stride - 1, 0) / stride;
	int64_t end = min64((stop - 1) / stride + 1, shape_in(piece, DATA)->dims[axis]);
	int64_t before = start - first * stride, after = (end - 1) * stride + reach + 1 - stop;

	if (first >= end || before < 0 || after < INT32_MIN + 1)
		return false;
	piece->reads[DATA] = (struct span){ axis, first, end };
	window->before[spatial] = (int32_t)before;
	window->after[spatial] = (int32_t)max64(after, 0);
	deconv->extra[spatial] = (int32_t)max64(-after, 0);
	return true;
}

static bool deconv_rule(struct piece *piece)
{
	if (!axes_after(piece)) {
		piece->reads[DATA] = WHOLE_SPAN;
		return piece->attrs.deconv.groups == 1;
	}
	piece->reads[WEIGHTS] = WHOLE_SPAN;
	return !piece->span.axis || deconv_rows(piece);
}

static bool matmul_rule(struct piece *piece)
{
	int columns = shape_in(piece, WEIGHTS)->rank - (piece->attrs.matmul.transpose_b ? 2 : 1);

	if (axes_after(piece) == 1)
		piece->reads[WEIGHTS] = WHOLE_SPAN;
	if (axes_after(piece) == 0) {
		piece->reads[DATA] = WHOLE_SPAN;
		piece->reads[WEIGHTS] = along(piece->span, columns);
	}
	return true;
}

static bool attention_rule(struct piece *piece)
{
	if (axes_after(piece) == 1) {
		piece->reads[KEYS] = WHOLE_SPAN;
		piece->reads[VALUES] = WHOLE_SPAN;
	}
	return axes_after(piece) > 0;
}

static bool reduce_rule(struct piece *piece)
{
	uint32_t reduced = triga_node_axes(piece->node);
	unsigned int axis = piece->span.axis;

	for (unsigned int i = 0; i <= axis && !piece->attrs.reduce.keep_axes; i++)
		axis += !!(reduced & BIT(i));
	piece->reads[DATA] = along(piece->span, (int)axis);
	return !(reduced & BIT(axis));
}

/* The span is one of the input too if as many blocks lie before both axes. */
static bool reshape_rule(struct piece *piece)
{
	const struct triga_shape *from = shape_in(piece, DATA), *to = shape_out(piece);
	int64_t blocks = dims_product(to->dims, piece->span.axis);
	int64_t length = to->dims[piece->span.axis];
	int axis = 0;

	while (axis < from->rank && dims_product(from->dims, axis + 1) <= blocks)
		axis++;
	if (axis == from->rank || dims_product(from->dims, axis) != blocks)
		return false;
	piece->attrs.reshape.mode = TRIGA_RESHAPE_TO;
	piece->takes_shape = true;
	if (length % from->dims[axis] == 0)
		return read_scaled(piece, axis, length / from->dims[axis], 1);
	return from->dims[axis] % length == 0 &&
	       read_scaled(piece, axis, 1, from->dims[axis] / length);
}

/* An axis that is kept from end to end stays so in a piece, since its limits are clamped. */
static bool slice_rule(struct piece *piece)
{
	struct triga_view from, to;
	int axis = piece->span.axis;

	triga_view_dense(shape_in(piece, DATA), &from);
	return shape_in(piece, DATA)->dims[axis] == shape_out(piece)->dims[axis] &&
	       triga_node_view(piece->node, &from, &to) && to.strides[axis] == from.strides[axis];
}

static bool pad_rule(struct piece *piece)
{
	int64_t before[TRIGA_MAX_RANK], after[TRIGA_MAX_RANK];

	triga_node_pads(piece->node, before, after);
	return !before[piece->span.axis] && !after[piece->span.axis];
}

/* Only along an axis whose elements are each repeated, which a rounding error may spoil. */
static bool resize_rule(struct piece *piece)
{
	const float *scales = triga_value_peek(node_input(piece->node, RESIZE_SCALES));
	int axis = piece->span.axis;
	int64_t size = shape_in(piece, DATA)->dims[axis];
	int64_t repeats = shape_out(piece)->dims[axis] / size;
	int64_t taps[TRIGA_MAX_RESIZE_TAPS];
	double weights[TRIGA_MAX_RESIZE_TAPS];

	if (size < 2 || repeats * size != shape_out(piece)->dims[axis] ||
	    (scales && scales[axis] != (float)repeats) ||
	    (repeats > 1 && piece->attrs.resize.grid == TRIGA_GRID_ALIGN_CORNERS))
		return false;
	for (int64_t i = 0; i < size * repeats; i++) {
		if (triga_node_resize_taps(piece->node, axis, i, taps, weights) != 1 ||
		    taps[0] != i / repeats)
			return false;
	}
	piece->takes_shape = node_input(piece->node, RESIZE_SIZES);
	return read_scaled(piece, axis, repeats, 1);
}

static bool apply_rule(struct piece *piece)
{
	const struct triga_node *node = piece->node;
	int axis = piece->span.axis;

	switch (plain_op(node)) {
	case TRIGA_OP_QUANTISE:
	case TRIGA_OP_DEQUANTISE:
	case TRIGA_OP_LOOKUP:
	case TRIGA_OP_UNARY:
	case TRIGA_OP_BINARY:
	case TRIGA_OP_SELECT:
	case TRIGA_OP_CAST:
		return true;
	case TRIGA_OP_TRANSPOSE:
		piece->reads[DATA] = along(piece->span, node->attrs.transpose.perm[axis]);
		return true;
	case TRIGA_OP_CONCAT:
		return axis != node->attrs.concat.axis;
	case TRIGA_OP_SOFTMAX:
		return axis != node->attrs.softmax.axis;
	case TRIGA_OP_NORM:
		return !(triga_node_axes(node) & BIT(axis));
	case TRIGA_OP_RESHAPE:
		return reshape_rule(piece);
	case TRIGA_OP_SLICE:
		return slice_rule(piece);
	case TRIGA_OP_PAD:
		return pad_rule(piece);
	case TRIGA_OP_REDUCE:
		return reduce_rule(piece);
	case TRIGA_OP_POOL:
		return pool_rule(piece);
	case TRIGA_OP_MATMUL:
		return matmul_rule(piece);
	case TRIGA_OP_CONV:
		return conv_rule(piece);
	case TRIGA_OP_DECONV:
		return deconv_rule(piece);
	case TRIGA_OP_RESIZE:
		return resize_rule(piece);
	case TRIGA_OP_ATTENTION:
		return attention_rule(piece);
	default:
		return false;
	}
}

static bool describe(const struct triga_node *node, struct span span, struct piece *piece)
{
	*piece = (struct piece){ .node = node, .span = span, .attrs = node->attrs };
	if (span_equal(span, span_of_axis(node->outputs[0], span.axis)))
		piece->span = WHOLE_SPAN;
	for (size_t port = 0; port < ARRAY_SIZE(piece->reads); port++)
		piece->reads[port] = broadcast_read(node, piece->span, port);
	return piece->span.axis == NO_AXIS || apply_rule(piece);
}

bool piece_exists(const struct triga_node *node, struct span span)
{
	struct piece piece;

	return describe(node, span, &piece);
}

struct span piece_reads(const struct triga_node *node, struct span span, size_t port)
{
	struct piece piece;

	describe(node, span, &piece);
	if (port < ARRAY_SIZE(piece.reads))
		return piece.reads[port];
	return broadcast_read(node, piece.span, port);
}

const struct triga_value *piece_add(struct triga_graph *graph, const struct triga_node *node,
				    struct span span, const struct triga_value **inputs)
{
	struct triga_shape shape = node->outputs[0]->shape;
	struct triga_node copy = *node;
	struct piece piece;

	describe(node, span, &piece);
	copy.attrs = piece.attrs;
	if (piece.takes_shape) {
		shape.dims[span.axis] = span_length(span);
		inputs[1] = triga_graph_add_ints(graph, shape.dims, shape.rank);
		copy.input_count = 2;
	}
	return graph_copy_node(graph, &copy, inputs, NULL, false);
}

enum triga_binary partials_combiner(const struct triga_node *node)
{
	/* Parts of a narrower float would each be rounded, and could overflow. */
	if (node->op != TRIGA_OP_REDUCE || node->inputs[0]->type != TRIGA_FLOAT32)
		return TRIGA_BINARY_NONE;
	switch (node->attrs.reduce.kind) {
	case TRIGA_REDUCE_SUM:
	case TRIGA_REDUCE_MEAN:
		return TRIGA_ADD;
	case TRIGA_REDUCE_MAX:
		return TRIGA_MAX;
	case TRIGA_REDUCE_MIN:
		return TRIGA_MIN;
	default:
		return TRIGA_BINARY_NONE;
	}
}
