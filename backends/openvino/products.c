// SPDX-License-Identifier: MIT
/* Matmul, and the ops that slide a window: conv, deconv and pool. */
#include "translate.h"

enum {
	INPUT_X,
	INPUT_WEIGHTS,
	INPUT_BIAS,
	INPUT_RESIDUAL,
};

static void emit_epilogue(struct ir *ir, const struct triga_node *node, int y,
			  const struct order *order, const struct triga_unary_attrs *activation)
{
	for (int i = INPUT_BIAS; i <= INPUT_RESIDUAL; i++) {
		if (triga_node_input(node, i))
			y = ir_binary(ir, "Add", y, ir_get(ir, triga_node_input(node, i), order));
	}
	ir_put(ir, node, activation ? unary_emit(ir, activation, y) : y, order);
}

static int check_matmul(const struct triga_node *node)
{
	const struct triga_matmul_attrs *attrs = triga_node_attrs(node);

	return unary_check(&attrs->activation);
}

static void emit_matmul(struct ir *ir, const struct triga_node *node)
{
	const struct triga_matmul_attrs *attrs = triga_node_attrs(node);
	struct order order = order_plain(output_shape(node)->rank);
	int a = ir_get_plain(ir, triga_node_input(node, INPUT_X));
	int b = ir_get_plain(ir, triga_node_input(node, INPUT_WEIGHTS));
	int y = IR_LAYER(ir, "MatMul", 1,
			 attrs->transpose_b ? "transpose_a='false' transpose_b='true'" :
					      "transpose_a='false' transpose_b='false'",
			 a, b);

	emit_epilogue(ir, node, y, &order, &attrs->activation);
}

const struct translator translate_matmul = { sizeof(struct triga_matmul_attrs), ALL_INPUTS,
					     check_matmul, emit_matmul };

/* A window as the SDK is given it, over @rank spatial axes. */
struct window {
	int rank;
	int64_t strides[TRIGA_MAX_SPATIAL];
	int64_t dilations[TRIGA_MAX_SPATIAL];
	int64_t before[TRIGA_MAX_SPATIAL];
	int64_t after[TRIGA_MAX_SPATIAL];
};

/* Zeros round a tensor with its channels first. */
struct margins {
	int64_t before[TRIGA_MAX_SPATIAL + 2];
	int64_t after[TRIGA_MAX_SPATIAL + 2];
};

struct attributes {
	char text[1024];
};

static struct window read_window(const struct triga_node *node, const struct triga_window *source)
{
	struct window window = { .rank = output_shape(node)->rank - 2 };

	for (int axis = 0; axis < TRIGA_MAX_SPATIAL; axis++) {
		window.strides[axis] = source->strides[axis] ?: 1;
		window.dilations[axis] = source->dilations[axis] ?: 1;
		window.before[axis] = source->before[axis];
		window.after[axis] = source->after[axis];
	}
	return window;
}

static struct attributes window_attributes(const struct window *window, const char *others)
{
	struct attributes attributes;

	snprintf(attributes.text, sizeof(attributes.text),
		 "strides='%s' dilations='%s' pads_begin='%s' pads_end='%s' auto_pad='explicit' %s",
		 ir_list(window->strides, window->rank).text,
		 ir_list(window->dilations, window->rank).text,
		 ir_list(window->before, window->rank).text,
		 ir_list(window->after, window->rank).text, others);
	return attributes;
}

/* From [A, kernel..., B] to [A, B, kernel...], or [groups, A / groups, B, kernel...]. */
static int emit_weights(struct ir *ir, const struct triga_node *node, int groups)
{
	const struct triga_shape *shape = input_shape(node, INPUT_WEIGHTS);
	struct order order = order_channels_first(shape->rank);
	struct triga_shape grouped = { .rank = shape->rank + 1 };
	int weights = ir_get(ir, triga_node_input(node, INPUT_WEIGHTS), &order);

	if (groups <= 1)
		return weights;
	grouped.dims[0] = groups;
	for (int axis = 0; axis < shape->rank; axis++)
		grouped.dims[1 + axis] = shape->dims[order.axes[axis]];
	grouped.dims[1] /= groups;
	return ir_reshape(ir, weights, &grouped);
}

static int check_conv(const struct triga_node *node)
{
	const struct triga_conv_attrs *attrs = triga_node_attrs(node);

	return unary_check(&attrs->activation);
}

static void emit_conv(struct ir *ir, const struct triga_node *node)
{
	const struct triga_conv_attrs *attrs = triga_node_attrs(node);
	struct order order = order_channels_first(output_shape(node)->rank);
	struct window window = read_window(node, &attrs->window);
	int x = ir_get(ir, triga_node_input(node, INPUT_X), &order);
	int y = IR_LAYER(ir, attrs->groups > 1 ? "GroupConvolution" : "Convolution", 1,
			 window_attributes(&window, "").text, x,
			 emit_weights(ir, node, attrs->groups));

	emit_epilogue(ir, node, y, &order, &attrs->activation);
}

const struct translator translate_conv = { sizeof(struct triga_conv_attrs), ALL_INPUTS, check_conv,
					   emit_conv };

/* The SDK's pads only crop. Where the output reaches past all taps, @margins make it up. */
static int deconv_window(const struct triga_node *node, struct window *window,
			 struct margins *margins)
{
	const struct triga_deconv_attrs *attrs = triga_node_attrs(node);

	*window = read_window(node, &attrs->window);
	*margins = (struct margins){ 0 };
	for (int axis = 0; axis < window->rank; axis++) {
		int64_t kernel = input_shape(node, INPUT_WEIGHTS)->dims[1 + axis];
		int64_t size = input_shape(node, INPUT_X)->dims[1 + axis];
		int64_t whole = (size - 1) * window->strides[axis] +
				(kernel - 1) * window->dilations[axis] + 1;
		int64_t before = window->before[axis];
		int64_t after = whole - before - output_shape(node)->dims[1 + axis];

		window->before[axis] = max64(before, 0);
		window->after[axis] = max64(after, 0);
		margins->before[2 + axis] = max64(-before, 0);
		margins->after[2 + axis] = max64(-after, 0);
		if (window->before[axis] + window->after[axis] >= whole)
			return decline("the pads crop every tap along spatial axis %d", axis);
	}
	return 0;
}

static int check_deconv(const struct triga_node *node)
{
	struct margins margins;
	struct window window;

	return deconv_window(node, &window, &margins);
}

/*
 * The SDK folds a Pad of the input into a deconv's pads as if its stride were 1. So a strided
 * axis has its pads taken away, and cropped by @cut. Returns whether there are any.
 */
static bool crop_afterwards(struct window *window, struct cut *cut)
{
	bool any = false;

	for (int axis = 0; axis < window->rank + 2; axis++) {
		cut->starts[axis] = 0;
		cut->ends[axis] = INT32_MAX;
		cut->steps[axis] = 1;
	}
	for (int axis = 0; axis < window->rank; axis++) {
		if (window->strides[axis] == 1 || !(window->before[axis] + window->after[axis]))
			continue;
		cut->starts[2 + axis] = window->before[axis];
		cut->ends[2 + axis] = -window->after[axis] ?: INT32_MAX;
		window->before[axis] = 0;
		window->after[axis] = 0;
		any = true;
	}
	return any;
}

static void emit_deconv(struct ir *ir, const struct triga_node *node)
{
	const struct triga_deconv_attrs *attrs = triga_node_attrs(node);
	struct order order = order_channels_first(output_shape(node)->rank);
	int x = ir_get(ir, triga_node_input(node, INPUT_X), &order);
	struct margins margins;
	struct window window;
	struct cut cut;
	bool crops;

	deconv_window(node, &window, &margins);
	crops = crop_afterwards(&window, &cut);
	x = IR_LAYER(ir,
		     attrs->groups > 1 ? "GroupConvolutionBackpropData" : "ConvolutionBackpropData",
		     1, window_attributes(&window, "").text, x,
		     emit_weights(ir, node, attrs->groups));
	if (crops)
		x = cut_emit(ir, x, order.rank, &cut);
	x = pad_emit(ir, x, order.rank, margins.before, margins.after, 0);
	emit_epilogue(ir, node, x, &order, NULL);
}

const struct translator translate_deconv = { sizeof(struct triga_deconv_attrs), ALL_INPUTS,
					     check_deconv, emit_deconv };

/* The pads after each axis become what the last window needs, so that no rounding is left. */
static struct window pool_window(const struct triga_node *node)
{
	const struct triga_pool_attrs *attrs = triga_node_attrs(node);
	struct window window = read_window(node, &attrs->window);

	for (int axis = 0; axis < window.rank; axis++) {
		int64_t end = (output_shape(node)->dims[1 + axis] - 1) * window.strides[axis] +
			      (attrs->kernel[axis] - 1) * window.dilations[axis] + 1;

		window.after[axis] =
			max64(end - window.before[axis] - input_shape(node, 0)->dims[1 + axis], 0);
	}
	return window;
}

static int check_pool(const struct triga_node *node)
{
	const struct triga_pool_attrs *attrs = triga_node_attrs(node);
	struct window window = pool_window(node);

	if (attrs->kind > TRIGA_POOL_MEAN_PADDED)
		return decline("it has no pooling number %u", attrs->kind);
	for (int axis = 0; axis < window.rank; axis++) {
		int64_t dilation = attrs->kernel[axis] > 1 ? window.dilations[axis] : 1;
		int64_t span = (attrs->kernel[axis] - 1) * dilation + 1;

		if (dilation > 1 && attrs->kind != TRIGA_POOL_MAX)
			return decline("it has no dilated mean");
		if (max64(window.before[axis], window.after[axis]) >= span ||
		    dilation > input_shape(node, 0)->dims[1 + axis])
			return decline("a window may hold only padding");
	}
	return 0;
}

/* A mean counts its pads but not what a last window needs beyond them: pad first, if both exist. */
static bool must_pad_first(const struct triga_pool_attrs *attrs, const struct window *window)
{
	bool beyond = false;

	for (int axis = 0; axis < window->rank; axis++)
		beyond |= window->after[axis] > attrs->window.after[axis];
	return beyond && attrs->kind == TRIGA_POOL_MEAN_PADDED;
}

static int emit_pool_pads(struct ir *ir, int x, const struct triga_pool_attrs *attrs,
			  struct window *window)
{
	struct margins margins = { 0 };

	for (int axis = 0; axis < window->rank; axis++) {
		int64_t beyond = max64(window->after[axis] - attrs->window.after[axis], 0);

		margins.before[2 + axis] = window->before[axis];
		margins.after[2 + axis] = window->after[axis] - beyond;
		window->before[axis] = 0;
		window->after[axis] = beyond;
	}
	return pad_emit(ir, x, window->rank + 2, margins.before, margins.after, 0);
}

/* Its second output, the indices, is not used. */
static int emit_max_pool(struct ir *ir, int x, const char *attributes)
{
	ir_open(ir, "MaxPool", 8, attributes);
	ir_connect(ir, 0, x);
	return ir_close(ir, 2);
}

static int emit_guarded_max_pool(struct ir *ir, int x, const char *attributes)
{
	int y = emit_max_pool(ir, x, attributes);

	return ir->unguarded ?
		       y :
		       guard_maxima(ir, y, emit_max_pool(ir, guard_classes(ir, x), attributes));
}

static void emit_pool(struct ir *ir, const struct triga_node *node)
{
	const struct triga_pool_attrs *attrs = triga_node_attrs(node);
	struct order order = order_channels_first(output_shape(node)->rank);
	struct window window = pool_window(node);
	bool pad_first = must_pad_first(attrs, &window);
	int x = ir_get(ir, triga_node_input(node, 0), &order);
	int64_t kernel[TRIGA_MAX_SPATIAL];
	char others[288];

	if (pad_first)
		x = emit_pool_pads(ir, x, attrs, &window);
	for (int axis = 0; axis < TRIGA_MAX_SPATIAL; axis++)
		kernel[axis] = attrs->kernel[axis];
	snprintf(
		others, sizeof(others),
		"kernel='%s' rounding_type='floor' exclude-pad='%s' index_element_type='i32' axis='0'",
		ir_list(kernel, window.rank).text,
		attrs->kind == TRIGA_POOL_MEAN || pad_first ? "true" : "false");
	if (attrs->kind == TRIGA_POOL_MAX)
		x = emit_guarded_max_pool(ir, x, window_attributes(&window, others).text);
	else
		x = IR_LAYER(ir, "AvgPool", 1, window_attributes(&window, others).text, x);
	ir_put(ir, node, x, &order);
}

const struct translator translate_pool = { sizeof(struct triga_pool_attrs), 1, check_pool,
					   emit_pool };
