// SPDX-License-Identifier: MIT
/* Between the types of a graph's inputs and outputs, and real numbers. */
#include "axes.h"
#include "kernels/convert.h"

static int form_of(enum triga_type type)
{
	if (triga_type_is_float(type))
		return FORM_FLOAT;
	if (type == TRIGA_BOOL)
		return FORM_BOOL;
	return triga_type_is_signed(type) ? FORM_SIGNED : FORM_UNSIGNED;
}

static void convert(struct gpu_planner *planner, const struct gpu_tensor *raw,
		    const struct gpu_tensor *real, bool outwards)
{
	int64_t count = triga_shape_elements(&raw->shape);
	unsigned int size = triga_type_bits(raw->type) / 8;
	int64_t words = DIV_ROUND_UP(count * size, 4);
	struct convert_args args = { count, form_of(raw->type), __builtin_ctz(size),
				     triga_type_packed_bits(raw->type) };
	struct gpu_launch launch = {
		.kernel = &gpu_kernel_convert,
		.name = "convert",
		.constants[CONVERT_OUTWARDS] = outwards,
		.args = &args,
		.args_bytes = sizeof(args),
		.slots = { outwards ? raw : real, outwards ? real : raw },
	};

	if (outwards && real->type == raw->type)
		args = (struct convert_args){ words, FORM_WORDS, 2 };
	gpu_emit_items(planner, &launch, outwards ? words : count);
}

void gpu_convert_in(struct gpu_planner *planner, const struct gpu_tensor *raw,
		    const struct gpu_tensor *real)
{
	convert(planner, raw, real, false);
}

void gpu_convert_out(struct gpu_planner *planner, const struct gpu_tensor *real,
		     const struct gpu_tensor *raw)
{
	convert(planner, raw, real, true);
}
