// SPDX-License-Identifier: MIT
/*
 * Convolution in one or two dimensions, and its transpose. The outputs of a transposed one whose
 * coordinates leave the same remainders by the strides see the same taps: each such phase is a
 * plain convolution with a negative dilation.
 */
#include "ops.h"
#include "product.h"

#define MAX_PHASES 1024

/* One spatial axis of a plain convolution, and where its taps and outputs lie in the node's. */
struct axis {
	int length;
	int taps;
	int stride;
	int dilation;
	int pad;
	int first_tap;
	int tap_step;
	int first_output;
	int output_step;
};

/* All tensors have two spatial axes here. */
struct conv {
	struct product product;
	struct filter filter; /* [groups, y, x, inputs, outputs] */
	int groups;
	bool depthwise;
	bool transposed;
};

/* A signal is an image of one row. */
static struct gpu_tensor as_image(struct gpu_tensor tensor)
{
	if (tensor.shape.rank != 3)
		return tensor;
	for (int axis = 3; axis > 1; axis--) {
		tensor.shape.dims[axis] = tensor.shape.dims[axis - 1];
		tensor.view.strides[axis] = tensor.view.strides[axis - 1];
	}
	tensor.shape.rank = 4;
	tensor.shape.dims[1] = 1;
	tensor.view.strides[1] = 0;
	return tensor;
}

/* Axis 0 is y and 1 is x. */
static struct axis whole_axis(const struct conv *conv, const struct triga_node *node,
			      const struct triga_window *window, int which)
{
	int index = which + triga_value_shape(triga_node_input(node, 0))->rank - 4;
	struct axis axis = {
		.length = (int)conv->product.output.shape.dims[1 + which],
		.taps = (int)conv->filter.tensor.shape.dims[1 + which],
		.stride = 1,
		.dilation = 1,
		.tap_step = 1,
		.output_step = 1,
	};

	if (index >= 0) {
		axis.stride = window->strides[index] ?: 1;
		axis.dilation = window->dilations[index] ?: 1;
		axis.pad = window->before[index];
	}
	return axis;
}

/* The input as [images, y, x, groups, a group's channels in quads]. */
static struct gpu_tensor grouped_input(struct gpu_planner *planner, const struct triga_node *node,
				       int groups)
{
	struct gpu_tensor input = as_image(gpu_value(planner, triga_node_input(node, 0)));
	int64_t *dims = input.shape.dims, *strides = input.view.strides;

	input.shape.rank = 5;
	dims[4] = dims[3] / groups;
	dims[3] = groups;
	strides[4] = strides[3];
	strides[3] *= dims[4];
	return product_quads(planner, node, &input);
}

static void open_filter(struct gpu_planner *planner, const struct triga_node *node,
			struct conv *conv)
{
	struct gpu_tensor *tensor = &conv->filter.tensor, file;
	int inputs = conv->transposed ? 0 : 3, outputs = 3 - inputs;
	const int64_t *dims = file.shape.dims, *strides = file.view.strides;

	conv->filter = filter_open(planner, triga_node_input(node, 1));
	file = as_image(*tensor);
	file.shape.dims[0] /= conv->groups;
	conv->depthwise =
		conv->groups > 1 && dims[0] == 1 && dims[3] == 1 &&
		(product_kind(node) != PRODUCT_INTEGER || dims[1] * dims[2] <= EXACT_TERMS);
	tensor->shape = *TRIGA_SHAPE(conv->groups, dims[1], dims[2], dims[inputs], dims[outputs]);
	tensor->view = (struct triga_view){ file.view.offset,
					    { dims[0] * strides[0], strides[1], strides[2],
					      strides[inputs], strides[outputs] } };
	/* For its kernel, a depthwise convolution is one group. */
	if (conv->depthwise) {
		tensor->shape = *TRIGA_SHAPE(1, dims[1], dims[2], 1, conv->groups);
		tensor->view.strides[4] = strides[0];
		conv->groups = 1;
	}
}

static void open_conv(struct gpu_planner *planner, const struct triga_node *node, int groups,
		      struct conv *conv)
{
	struct product *product = &conv->product;
	struct window_args *args = &product->args;

	conv->groups = groups ?: 1;
	conv->transposed = triga_node_op(node) == TRIGA_OP_DECONV;
	open_filter(planner, node, conv);
	product->input = grouped_input(planner, node, conv->groups);
	product->residual = gpu_value(planner, triga_node_input(node, 3));
	product->residual = as_image(gpu_rows(planner, &product->residual));
	product->output = as_image(gpu_output(planner, triga_node_output(node, 0)));
	args->batches = conv->groups;
	args->inner_batches = conv->groups;
	args->columns = (int)conv->filter.tensor.shape.dims[4];
	args->quads = (int)(product->input.shape.dims[4] / 4);
	args->input_height = (int)product->input.shape.dims[1];
	args->input_width = (int)product->input.shape.dims[2];
	product_set_bias(planner, product, triga_node_input(node, 2), conv->groups);
	product_set_parameters(planner, product, node, conv->groups);
}

static void set_place(int4 *place, const struct gpu_tensor *tensor, int unit)
{
	const int64_t *strides = tensor->view.strides;

	SET4(*place, (int)(tensor->view.offset / unit), (int)(strides[0] / unit),
	     (int)(strides[1] / unit), (int)(strides[2] / unit));
}

static void narrow(struct gpu_tensor *tensor, int axis, int first, int step, int length)
{
	tensor->view.offset += first * tensor->view.strides[axis];
	tensor->view.strides[axis] *= step;
	tensor->shape.dims[axis] = length;
}

static void emit(struct gpu_planner *planner, const struct conv *conv, const struct axis *y,
		 const struct axis *x)
{
	struct product product = conv->product;
	struct window_args *args = &product.args;
	struct filter filter = conv->filter;

	narrow(&filter.tensor, 1, y->first_tap, y->tap_step, y->taps);
	narrow(&filter.tensor, 2, x->first_tap, x->tap_step, x->taps);
	narrow(&product.output, 1, y->first_output, y->output_step, y->length);
	narrow(&product.output, 2, x->first_output, x->output_step, x->length);
	set_place(&args->input_place, &product.input, 4);
	set_place(&args->output_place, &product.output, 1);
	set_place(&args->residual_place, &product.residual, 1);
	args->rows = (int)product.output.shape.dims[0] * y->length * x->length;
	args->height = y->length;
	args->width = x->length;
	args->taps_y = y->taps;
	args->taps_x = x->taps;
	args->stride_y = y->stride;
	args->stride_x = x->stride;
	args->dilation_y = y->dilation;
	args->dilation_x = x->dilation;
	args->pad_y = y->pad;
	args->pad_x = x->pad;
	if (conv->depthwise) {
		product.weights = filter_rows(planner, &filter, 1);
		product_emit_depthwise(planner, &product);
		return;
	}
	if (!conv->transposed && winograd_suits(planner, &product, &filter)) {
		winograd_emit(planner, &product, &filter);
		return;
	}
	SET4(args->inner_strides, (int)(product.input.view.strides[3] / 4), 0, args->columns,
	     args->columns);
	args->inner_strides[1] = product_set_weights(planner, &product, &filter);
	product_emit_gemm(planner, &product);
}

static int check_conv(const struct gpu_traits *traits, const struct triga_node *node)
{
	const struct triga_conv_attrs *attrs = triga_node_attrs(node);

	return product_check_window(node, &attrs->window) ?:
							    product_check(node, &attrs->activation);
}

static void lower_conv(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_conv_attrs *attrs = triga_node_attrs(node);
	struct conv conv = { .product.activation = attrs->activation };
	struct axis y, x;

	open_conv(planner, node, attrs->groups, &conv);
	y = whole_axis(&conv, node, &attrs->window, 0);
	x = whole_axis(&conv, node, &attrs->window, 1);
	emit(planner, &conv, &y, &x);
}

/* Input i reaches output i * stride - pad + tap * dilation. */
static struct axis phase_of(const struct axis *whole, int phase)
{
	struct axis axis = {
		.length = DIV_ROUND_UP(whole->length - phase, whole->stride),
		.stride = 1,
		.dilation = 1,
		.tap_step = 1,
		.first_output = phase,
		.output_step = whole->stride,
	};

	for (int tap = 0; tap < whole->taps; tap++) {
		int reach = tap * whole->dilation - phase - whole->pad;

		if (reach % whole->stride)
			continue;
		if (!axis.taps) {
			axis.first_tap = tap;
			axis.pad = reach / whole->stride;
		} else if (axis.taps == 1) {
			axis.tap_step = tap - axis.first_tap;
			axis.dilation = axis.pad - reach / whole->stride;
		}
		axis.taps++;
	}
	return axis;
}

static int check_deconv(const struct gpu_traits *traits, const struct triga_node *node)
{
	const struct triga_deconv_attrs *attrs = triga_node_attrs(node);
	const int32_t *strides = attrs->window.strides;

	if ((int64_t)(strides[0] ?: 1) * (strides[1] ?: 1) > MAX_PHASES)
		return triga_fail(-EOPNOTSUPP, "its strides multiply to over %d", MAX_PHASES);
	return product_check_window(node, &attrs->window);
}

static void lower_deconv(struct gpu_planner *planner, const struct triga_node *node)
{
	const struct triga_deconv_attrs *attrs = triga_node_attrs(node);
	struct conv conv = { 0 };
	struct axis y, x;

	open_conv(planner, node, attrs->groups, &conv);
	y = whole_axis(&conv, node, &attrs->window, 0);
	x = whole_axis(&conv, node, &attrs->window, 1);
	for (int row = 0; row < y.stride && row < y.length; row++) {
		for (int column = 0; column < x.stride && column < x.length; column++) {
			struct axis phase_y = phase_of(&y, row), phase_x = phase_of(&x, column);

			emit(planner, &conv, &phase_y, &phase_x);
		}
	}
}

const struct gpu_op gpu_op_conv = { check_conv, lower_conv, sizeof(struct triga_conv_attrs) };
const struct gpu_op gpu_op_integer_conv = { check_conv, lower_conv, sizeof(struct triga_conv_attrs),
					    GPU_TYPES_ANY, .needs_float32 = product_needs_float32 };
const struct gpu_op gpu_op_deconv = { check_deconv, lower_deconv,
				      sizeof(struct triga_deconv_attrs) };
