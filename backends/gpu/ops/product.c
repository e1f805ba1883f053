// SPDX-License-Identifier: MIT
/* The operands of the gemm and depthwise kernels, and their launches. */
#include "kernels/gemm.h"
#include "ops.h"
#include "product.h"

static const struct {
	const struct gpu_kernel *gemm;
	const struct gpu_kernel *depthwise;
} kernels[] = {
	[PRODUCT_PLAIN] = { &gpu_kernel_gemm, &gpu_kernel_depthwise },
	[PRODUCT_SCALED] = { &gpu_kernel_scaled_gemm, &gpu_kernel_scaled_depthwise },
	[PRODUCT_INTEGER] = { &gpu_kernel_integer_gemm, &gpu_kernel_integer_depthwise },
};

struct filter filter_open(struct gpu_planner *planner, const struct triga_value *value)
{
	struct filter filter = { value, { .shape = *triga_value_shape(value) } };

	if (triga_value_is_constant(value))
		triga_view_dense(&filter.tensor.shape, &filter.tensor.view);
	else
		filter.tensor = gpu_value(planner, value);
	return filter;
}

static struct gpu_tensor pack(struct gpu_planner *planner, const struct filter *filter,
			      int64_t terms, int64_t panel)
{
	const struct gpu_packing packing = { filter->tensor.shape, filter->tensor.view, terms,
					     panel, gpu_code_bits(filter->value) };

	return gpu_pack(planner, filter->value, &packing);
}

struct gpu_tensor filter_rows(struct gpu_planner *planner, const struct filter *filter,
			      int64_t terms)
{
	struct triga_shape shape = filter->tensor.shape;

	shape.dims[3] = terms;
	shape.dims[4] = ROUND_UP(shape.dims[4], 4);
	if (triga_value_is_constant(filter->value))
		return pack(planner, filter, terms, shape.dims[4]);
	if (triga_shape_equal(&shape, &filter->tensor.shape) && gpu_is_dense(&filter->tensor) &&
	    gpu_has_quads(&filter->tensor))
		return filter->tensor;
	return gpu_duplicate(planner, &filter->tensor, &shape);
}

/* Constants lie in narrow panels, so that a thread finds its next terms close by. */
int product_set_weights(struct gpu_planner *planner, struct product *product,
			const struct filter *filter)
{
	const int64_t *dims = filter->tensor.shape.dims;
	struct window_args *args = &product->args;
	int64_t terms = ROUND_UP(dims[3], 4);
	int stride;

	if (triga_value_is_constant(filter->value)) {
		product->weights = pack(planner, filter, terms, 4 * GEMM_PANEL_QUADS);
		args->weights_row = GEMM_PANEL_QUADS;
		args->weights_panel = (int)(dims[1] * dims[2] * terms * GEMM_PANEL_QUADS);
	} else {
		product->weights = filter_rows(planner, filter, terms);
		args->weights_row = (int)DIV_ROUND_UP(dims[4], 4);
		args->weights_panel = GEMM_PANEL_QUADS;
	}
	stride = (int)(triga_shape_elements(&product->weights.shape) / dims[0] / 4);
	args->weights_matrix = stride ?: 1;
	return stride;
}

void product_set_bias(struct gpu_planner *planner, struct product *product,
		      const struct triga_value *value, int64_t batches)
{
	int64_t columns = product->args.columns, stride;
	struct filter filter;

	product->args.bias_stride = batches > 1 ? (int)DIV_ROUND_UP(columns, 4) : 0;
	if (!value)
		return;
	if (triga_value_type(value) == TRIGA_INT32) {
		product->bias = gpu_raw_value(planner, value);
		product->args.has_sum_bias = true;
		return;
	}
	filter = filter_open(planner, value);
	stride = filter.tensor.view.strides[0];
	filter.tensor.shape = *TRIGA_SHAPE(batches, 1, 1, 1, columns);
	filter.tensor.view = (struct triga_view){ filter.tensor.view.offset,
						  { columns * stride, 0, 0, 0, stride } };
	product->bias = filter_rows(planner, &filter, 1);
	product->args.bias_offset = (int)(product->bias.view.offset / 4);
}

struct window_args product_matrix_args(int rows, int columns, int quads)
{
	return (struct window_args){
		.rows = rows,
		.columns = columns,
		.quads = quads,
		.input_height = 1,
		.input_width = rows,
		.height = 1,
		.width = rows,
		.taps_y = 1,
		.taps_x = 1,
		.stride_y = 1,
		.stride_x = 1,
	};
}

struct gpu_tensor product_quads(struct gpu_planner *planner, const struct triga_node *node,
				const struct gpu_tensor *tensor)
{
	struct triga_shape shape = tensor->shape;
	struct gpu_tensor copy;

	if (gpu_has_quads(tensor))
		return *tensor;
	shape.dims[shape.rank - 1] = ROUND_UP(shape.dims[shape.rank - 1], 4);
	copy = gpu_temporary(planner, &shape);
	if (copy.storage)
		gpu_copy_filled(planner, tensor, &copy,
				triga_node_input(node, TRIGA_PRODUCT_X_ZERO));
	return copy;
}

void product_emit(struct gpu_planner *planner, struct product *product, struct gpu_launch *launch)
{
	const struct gpu_tensor *slots[GPU_SLOTS] = { &product->output,	  &product->input,
						      &product->weights,  &product->bias,
						      &product->residual, &product->parameters };
	struct window_args *args = &product->args;
	bool has_residual = product->residual.storage;

	args->weights_offset = (int)(product->weights.view.offset / 4);
	args->alpha = product->activation.alpha;
	args->beta = product->activation.beta;
	launch->constants[EPILOGUE_ACTIVATION] = (int32_t)product->activation.kind;
	launch->constants[EPILOGUE_BIAS] = product->bias.storage && !args->has_sum_bias;
	launch->constants[EPILOGUE_RESIDUAL] = has_residual;
	launch->constants[EPILOGUE_QUADS] = args->columns % 4 == 0 &&
					    gpu_has_quads(&product->output) &&
					    (!has_residual || gpu_has_quads(&product->residual));
	launch->constants[CODED_BITS] = product->bits;
	launch->constants[CODED_BLOCKS] = product->blocks;
	launch->constants[INTEGER_RESULT] = product->result;
	launch->args = args;
	launch->args_bytes = sizeof(*args);
	memcpy(launch->slots, slots, sizeof(slots));
	gpu_emit(planner, launch);
}

void product_set_divisor(int4 *words, uint32_t divisor)
{
	int shift = 0;

	while ((UINT64_C(1) << shift) < divisor)
		shift++;
	(*words)[0] = (int)((((UINT64_C(1) << shift) - divisor) << 32) / divisor + 1);
	(*words)[1] = shift;
}

/* Whether a place's pixels follow each other at one stride, over rows and images. */
static bool is_flat(const struct window_args *args, const int4 *place)
{
	return (args->height == 1 || (*place)[2] == args->width * (*place)[3]) &&
	       (args->rows == args->height * args->width ||
		(*place)[1] == args->height * args->width * (*place)[3]);
}

static bool is_windowed(const struct window_args *args)
{
	return args->taps_y > 1 || args->taps_x > 1 || args->stride_y != 1 || args->stride_x != 1 ||
	       args->pad_y || args->pad_x || args->height != args->input_height ||
	       args->width != args->input_width || !is_flat(args, &args->input_place) ||
	       !is_flat(args, &args->output_place) || !is_flat(args, &args->residual_place);
}

/* For each channel that an output reads. */
static uint64_t window_flops(const struct window_args *args)
{
	return 2 * (uint64_t)args->batches * args->rows * args->columns * args->taps_y *
	       args->taps_x;
}

void product_emit_gemm(struct gpu_planner *planner, struct product *product)
{
	struct gpu_launch launch = { kernels[product->kind].gemm, .tuner = tune_gemm };
	struct window_args *args = &product->args;

	if (!args->quads || !args->taps_x)
		args->taps_y = 0;
	product_set_divisor(&args->by_quads, args->quads ?: 1);
	product_set_divisor(&args->by_taps_x, args->taps_x ?: 1);
	launch.constants[GEMM_WINDOWED] = is_windowed(args);
	launch.flops = window_flops(args) * 4 * args->quads;
	product_emit(planner, product, &launch);
}

void product_emit_depthwise(struct gpu_planner *planner, struct product *product)
{
	struct gpu_launch launch = { kernels[product->kind].depthwise, .tuner = tune_depthwise };

	/* A trip for each tap, and a few dozen for each line where loops are not unrolled. */
	launch.trips = (int64_t)product->args.taps_y * (product->args.taps_x + 80);
	launch.flops = window_flops(&product->args);
	product_emit(planner, product, &launch);
}

int product_check(const struct triga_node *node, const struct triga_unary_attrs *activation)
{
	if (activation->kind >= TRIGA_NOT)
		return triga_fail(-EOPNOTSUPP, "it has no such activation");
	return product_check_parameters(node);
}

int product_check_window(const struct triga_node *node, const struct triga_window *window)
{
	const struct triga_shape *weights = triga_value_shape(triga_node_input(node, 1));

	if (weights->rank > 4)
		return triga_fail(-EOPNOTSUPP, "it has no %s in three dimensions",
				  triga_node_type(node));
	for (int axis = 0; axis < weights->rank - 2; axis++) {
		int64_t reach = weights->dims[1 + axis] * window->dilations[axis] +
				window->strides[axis] + llabs(window->before[axis]) +
				llabs(window->after[axis]);

		if (reach > GPU_MAX_ELEMENTS / 4)
			return triga_fail(-EOPNOTSUPP,
					  "its window is too large for 32-bit indices");
	}
	return 0;
}
