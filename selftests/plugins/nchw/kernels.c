// SPDX-License-Identifier: MIT
/* Each kernel gives one element of its result, and shares no code with the library's. */
#include <math.h>

#include "nchw.h"

struct point {
	int64_t at[RANK];
};

struct work {
	const struct command *command;
	const struct operand *in;
	const void *data[MAX_OPERANDS];
	int status;
};

/* Step @point through the @axes of @dims; false after the last. */
static bool next(struct point *point, const int64_t *dims, uint32_t axes)
{
	for (int axis = RANK - 1; axis >= 0; axis--) {
		if (!(axes >> axis & 1))
			continue;
		if (++point->at[axis] < dims[axis])
			return true;
		point->at[axis] = 0;
	}
	return false;
}

static struct point first_along(struct point point, uint32_t axes)
{
	for (int axis = 0; axis < RANK; axis++)
		point.at[axis] = axes >> axis & 1 ? 0 : point.at[axis];
	return point;
}

static int64_t offset_of(const struct operand *operand, const struct point *point)
{
	int64_t offset = 0;

	for (int axis = 0; axis < RANK; axis++)
		offset += operand->dims[axis] == 1 ? 0 : point->at[axis] * operand->strides[axis];
	return offset;
}

static inline double load_at(const struct work *work, int input, int64_t offset)
{
	switch (work->in[input].type) {
	case TRIGA_FLOAT32:
		return ((const float *)work->data[input])[offset];
	case TRIGA_INT8:
		return ((const int8_t *)work->data[input])[offset];
	case TRIGA_INT32:
		return ((const int32_t *)work->data[input])[offset];
	case TRIGA_INT64:
		return (double)((const int64_t *)work->data[input])[offset];
	default:
		return ((const uint8_t *)work->data[input])[offset];
	}
}

/* Axes of length 1 repeat. An absent input is 0. */
static double load(const struct work *work, int input, struct point point)
{
	return work->data[input] ? load_at(work, input, offset_of(&work->in[input], &point)) : 0;
}

static void store(const struct operand *operand, void *data, struct point point, double number)
{
	int64_t offset = offset_of(operand, &point);

	if (operand->type == TRIGA_FLOAT32)
		((float *)data)[offset] = (float)number;
	else if (operand->type == TRIGA_INT8)
		((int8_t *)data)[offset] = (int8_t)fmin(fmax(number, INT8_MIN), INT8_MAX);
	else if (operand->type == TRIGA_INT32)
		((int32_t *)data)[offset] = (int32_t)(int64_t)number;
	else if (operand->type == TRIGA_INT64)
		((int64_t *)data)[offset] = (int64_t)number;
	else
		((uint8_t *)data)[offset] = (uint8_t)fmin(fmax(number, 0), UINT8_MAX);
}

static double activate(const struct triga_unary_attrs *attrs, double x)
{
	if (attrs->kind == TRIGA_CLIP)
		return fmin(fmax(x, attrs->alpha), attrs->beta);
	if (attrs->kind == TRIGA_LEAKY_RELU)
		return x < 0 ? attrs->alpha * x : x;
	if (attrs->kind == TRIGA_EXP)
		return exp(x);
	return attrs->kind == TRIGA_SIGMOID ? 1 / (1 + exp(-x)) : x;
}

static double combine(enum triga_binary kind, double a, double b)
{
	const double results[] = {
		[TRIGA_ADD] = a + b,
		[TRIGA_SUB] = a - b,
		[TRIGA_MUL] = a * b,
		[TRIGA_DIV] = a / b,
		[TRIGA_MIN] = fmin(a, b),
		[TRIGA_MAX] = fmax(a, b),
		[TRIGA_PRELU] = a < 0 ? a * b : a,
	};

	return results[kind];
}

static double reshape(struct work *work, struct point point)
{
	int64_t index = 0;

	for (int axis = 0; axis < RANK; axis++)
		index = index * work->command->output.dims[axis] + point.at[axis];
	for (int axis = RANK - 1; axis >= 0; axis--) {
		point.at[axis] = index % work->in->dims[axis];
		index /= work->in->dims[axis];
	}
	return load(work, 0, point);
}

static double transpose(struct work *work, struct point point)
{
	struct point from = { 0 };

	for (int axis = 0; axis < RANK; axis++)
		from.at[work->command->transpose.perm[axis]] = point.at[axis];
	return load(work, 0, from);
}

static double slice(struct work *work, struct point point)
{
	for (int axis = 0; axis < RANK; axis++)
		point.at[axis] =
			work->command->starts[axis] + point.at[axis] * work->command->steps[axis];
	return load(work, 0, point);
}

static double broadcast(struct work *work, struct point point)
{
	return load(work, 0, point);
}

static double concat(struct work *work, struct point point)
{
	int axis = work->command->concat.axis, input = 0;

	while (point.at[axis] >= work->in[input].dims[axis])
		point.at[axis] -= work->in[input++].dims[axis];
	return load(work, input, point);
}

static double pad(struct work *work, struct point point)
{
	enum triga_pad_mode mode = work->command->pad.mode;

	for (int axis = 0; axis < RANK; axis++) {
		int64_t at = point.at[axis] - work->command->before[axis];
		int64_t last = work->in->dims[axis] - 1;

		if (mode == TRIGA_PAD_CONSTANT && (at < 0 || at > last))
			return load(work, 2, point);
		while (last && (at < 0 || at > last)) {
			if (mode == TRIGA_PAD_REFLECT)
				at = at < 0 ? -at : 2 * last - at;
			else if (mode == TRIGA_PAD_WRAP)
				at += at < 0 ? last + 1 : -last - 1;
			else
				at = at < 0 ? 0 : last;
		}
		point.at[axis] = at;
	}
	return load(work, 0, point);
}

static double gather(struct work *work, struct point point)
{
	const struct triga_gather_attrs *attrs = &work->command->gather;
	double length = (double)work->in->dims[attrs->axis];
	double index = attrs->mode == TRIGA_INDEX_AXIS ? load_at(work, 1, point.at[attrs->axis]) :
							 load(work, 1, point);

	index += index < 0 && !attrs->no_negatives ? length : 0;
	if (index < 0 || index >= length) {
		work->status = triga_fail(-ERANGE, "an index is out of range");
		return 0;
	}
	point.at[attrs->axis] = (int64_t)index;
	return load(work, 0, point);
}

static double unary(struct work *work, struct point point)
{
	return activate(&work->command->unary, load(work, 0, point));
}

static double binary(struct work *work, struct point point)
{
	return combine(work->command->binary.kind, load(work, 0, point), load(work, 1, point));
}

static double choose(struct work *work, struct point point)
{
	return load(work, load(work, 0, point) != 0 ? 1 : 2, point);
}

struct summary {
	double count;
	double sum;
	double most;
	double place;
};

static struct summary summarise(const struct work *work, struct point point, uint32_t axes,
				bool last_wins)
{
	struct summary summary = { .most = -INFINITY };

	point = first_along(point, axes);
	do {
		double x = load(work, 0, point);

		if (x > summary.most || (last_wins && x == summary.most)) {
			summary.most = x;
			summary.place = summary.count;
		}
		summary.sum += x;
		summary.count++;
	} while (next(&point, work->in->dims, axes));
	return summary;
}

static double reduce(struct work *work, struct point point)
{
	const struct triga_reduce_attrs *attrs = &work->command->reduce;
	struct summary summary = summarise(work, point, work->command->axes, attrs->last_index);

	if (attrs->kind == TRIGA_REDUCE_ARGMAX)
		return summary.place;
	if (attrs->kind == TRIGA_REDUCE_MAX)
		return summary.most;
	return summary.sum / (attrs->kind == TRIGA_REDUCE_MEAN ? summary.count : 1);
}

static double softmax(struct work *work, struct point point)
{
	uint32_t axes = 1u << work->command->softmax.axis;
	double most = summarise(work, point, axes, false).most, sum = 0;
	double x = load(work, 0, point) - most;

	point = first_along(point, axes);
	do
		sum += exp(load(work, 0, point) - most);
	while (next(&point, work->in->dims, axes));
	return work->command->softmax.log ? x - log(sum) : exp(x) / sum;
}

static double norm(struct work *work, struct point point)
{
	const struct triga_norm_attrs *attrs = &work->command->norm;
	uint32_t axes = work->command->axes;
	struct summary summary = summarise(work, point, axes, false);
	double mean = attrs->rms ? 0 : summary.sum / summary.count, squares = 0;
	struct point other = first_along(point, axes);

	do
		squares += pow(load(work, 0, other) - mean, 2);
	while (next(&other, work->in->dims, axes));
	return (load(work, 0, point) - mean) / sqrt(squares / summary.count + attrs->epsilon) *
		       (work->data[1] ? load(work, 1, point) : 1) +
	       load(work, 2, point);
}

/* Interpolate along the axes from @axis on. */
static double blend(const struct work *work, struct point point, int axis)
{
	double length, scale, at, low, sum;

	if (axis == RANK)
		return load(work, 0, point);
	length = (double)work->in->dims[axis];
	scale = work->command->scales[axis] != 0 ?
			work->command->scales[axis] :
			(double)work->command->output.dims[axis] / length;
	at = fmin(fmax(((double)point.at[axis] + 0.5) / scale - 0.5, 0), length - 1);
	low = floor(at);
	point.at[axis] = (int64_t)low;
	sum = (1 - (at - low)) * blend(work, point, axis + 1);
	point.at[axis]++;
	return at == low ? sum : sum + (at - low) * blend(work, point, axis + 1);
}

static double resize(struct work *work, struct point point)
{
	if (work->command->resize.mode == TRIGA_RESIZE_LINEAR)
		return blend(work, point, 0);
	for (int axis = 0; axis < RANK; axis++)
		point.at[axis] /= work->command->output.dims[axis] / work->in->dims[axis];
	return load(work, 0, point);
}

#define SPATIAL_AXES (((1u << SPATIAL) - 1) << FIRST_SPATIAL)

enum reach {
	REACH_INSIDE,
	REACH_PADDING,
	REACH_BEYOND,
};

/* Move @point, a place in the result, to where its window's @tap lies in the input. */
static enum reach find_tap(const struct work *work, const struct triga_window *window,
			   const struct point *tap, struct point *point)
{
	enum reach reach = REACH_INSIDE;

	for (int i = 0; i < SPATIAL; i++) {
		int64_t *at = &point->at[FIRST_SPATIAL + i];
		int64_t length = work->in->dims[FIRST_SPATIAL + i];

		*at = *at * window->strides[i] + tap->at[FIRST_SPATIAL + i] * window->dilations[i] -
		      window->before[i];
		if (*at >= length + window->after[i])
			return REACH_BEYOND;
		if (*at < 0 || *at >= length)
			reach = REACH_PADDING;
	}
	return reach;
}

static double pool(struct work *work, struct point point)
{
	const struct triga_pool_attrs *attrs = &work->command->pool;
	double most = -INFINITY, sum = 0, count = 0;
	struct point tap = { 0 }, kernel = { 0 };

	for (int i = 0; i < SPATIAL; i++)
		kernel.at[FIRST_SPATIAL + i] = attrs->kernel[i];
	do {
		struct point from = point;
		enum reach reach = find_tap(work, &attrs->window, &tap, &from);

		count += reach == REACH_INSIDE ||
			 (reach == REACH_PADDING && attrs->kind == TRIGA_POOL_MEAN_PADDED);
		if (reach == REACH_INSIDE) {
			most = fmax(most, load(work, 0, from));
			sum += load(work, 0, from) - load(work, TRIGA_INTEGER_POOL_X_ZERO, from);
		}
	} while (next(&tap, kernel.at, SPATIAL_AXES));
	if (work->command->op == TRIGA_OP_POOL)
		return attrs->kind == TRIGA_POOL_MAX ? most : sum / count;
	return rintf((float)sum / (float)fmax(count, 1) /
		     (float)load(work, TRIGA_INTEGER_POOL_DIVISOR, point)) +
	       load(work, TRIGA_INTEGER_POOL_RESULT_ZERO, point);
}

/* @length products, from two places along an axis of each. @result is where they go. */
static double dot(const struct work *work, struct point result, const struct point *x, int x_axis,
		  const struct point *weight, int weight_axis, int64_t length)
{
	double x_zero = load(work, TRIGA_PRODUCT_X_ZERO, result), sum = 0;
	double weights_zero = load(work, TRIGA_PRODUCT_WEIGHTS_ZERO, result);
	int64_t from = offset_of(&work->in[0], x), at = offset_of(&work->in[1], weight);

	for (int64_t i = 0; i < length; i++)
		sum += (load_at(work, 0, from + i * work->in[0].strides[x_axis]) - x_zero) *
		       (load_at(work, 1, at + i * work->in[1].strides[weight_axis]) - weights_zero);
	return sum;
}

static double finish(const struct work *work, const struct triga_unary_attrs *activation,
		     struct point point, double sum)
{
	double bias = load(work, TRIGA_PRODUCT_BIAS, point);

	if (work->in[TRIGA_PRODUCT_BIAS].type == TRIGA_INT32) {
		sum = (int32_t)(int64_t)(sum + bias);
		bias = 0;
	}
	if (work->data[TRIGA_PRODUCT_SCALE])
		sum = (float)sum * (float)load(work, TRIGA_PRODUCT_SCALE, point);
	sum = activate(activation, sum + bias + load(work, TRIGA_PRODUCT_RESIDUAL, point));
	if (work->data[TRIGA_PRODUCT_RESULT_ZERO])
		return rint(sum) + load(work, TRIGA_PRODUCT_RESULT_ZERO, point);
	return sum;
}

static double matmul(struct work *work, struct point point)
{
	const struct triga_matmul_attrs *attrs = &work->command->matmul;
	int depth_axis = attrs->transpose_b ? RANK - 1 : RANK - 2;
	struct point a = point, b = point;

	a.at[RANK - 1] = 0;
	b.at[RANK - 2] = point.at[RANK - 1];
	b.at[depth_axis] = 0;
	return finish(work, &attrs->activation, point,
		      dot(work, point, &a, RANK - 1, &b, depth_axis, work->in->dims[RANK - 1]));
}

static double conv(struct work *work, struct point point)
{
	const struct triga_conv_attrs *attrs = &work->command->conv;
	const int64_t *weights = work->in[1].dims;
	int64_t group = point.at[CHANNELS] / (weights[0] / attrs->groups);
	struct point tap = { { point.at[CHANNELS] } };
	double sum = 0;

	do {
		struct point from = point;

		from.at[CHANNELS] = group * weights[CHANNELS];
		if (find_tap(work, &attrs->window, &tap, &from) == REACH_INSIDE)
			sum += dot(work, point, &from, CHANNELS, &tap, CHANNELS, weights[CHANNELS]);
	} while (next(&tap, weights, SPATIAL_AXES));
	return finish(work, &attrs->activation, point, sum);
}

static double deconv(struct work *work, struct point point)
{
	const struct triga_deconv_attrs *attrs = &work->command->deconv;
	const int64_t *weights = work->in[1].dims;
	int64_t depth = weights[0] / attrs->groups;
	struct point tap = { { point.at[CHANNELS] / weights[CHANNELS] * depth } };
	double sum = load(work, TRIGA_PRODUCT_BIAS, point);

	tap.at[CHANNELS] = point.at[CHANNELS] % weights[CHANNELS];
	do {
		struct point from = point;
		bool hits = true;

		from.at[CHANNELS] = tap.at[0];
		for (int i = 0, axis = FIRST_SPATIAL; i < SPATIAL; i++, axis++) {
			int64_t at = point.at[axis] + attrs->window.before[i] -
				     tap.at[axis] * attrs->window.dilations[i];

			from.at[axis] = at / attrs->window.strides[i];
			hits &= at >= 0 && at % attrs->window.strides[i] == 0 &&
				from.at[axis] < work->in->dims[axis];
		}
		if (hits)
			sum += dot(work, point, &from, CHANNELS, &tap, 0, depth);
	} while (next(&tap, weights, SPATIAL_AXES));
	return sum;
}

static double quantise(struct work *work, struct point point)
{
	return rintf((float)load(work, 0, point) / (float)load(work, 1, point)) +
	       load(work, 2, point);
}

static double dequantise(struct work *work, struct point point)
{
	return (load(work, 0, point) - load(work, 2, point)) * load(work, 1, point);
}

static double integer_binary(struct work *work, struct point point)
{
	const struct triga_integer_binary_attrs *attrs = &work->command->integer_binary;
	float a = (float)(load(work, 0, point) - attrs->zeros[0]) * attrs->scales[0];
	float b = (float)(load(work, 1, point) - attrs->zeros[1]) * attrs->scales[1];

	return rint(activate(&attrs->activation, (float)combine(attrs->kind, a, b))) + attrs->zero;
}

static double lookup(struct work *work, struct point point)
{
	return load_at(work, 1, (uint8_t)(int)load(work, 0, point));
}

static double (*const kernels[])(struct work *work, struct point point) = {
	[TRIGA_OP_RESHAPE] = reshape,
	[TRIGA_OP_TRANSPOSE] = transpose,
	[TRIGA_OP_SLICE] = slice,
	[TRIGA_OP_BROADCAST] = broadcast,
	[TRIGA_OP_CONCAT] = concat,
	[TRIGA_OP_PAD] = pad,
	[TRIGA_OP_GATHER] = gather,
	[TRIGA_OP_UNARY] = unary,
	[TRIGA_OP_BINARY] = binary,
	[TRIGA_OP_SELECT] = choose,
	[TRIGA_OP_REDUCE] = reduce,
	[TRIGA_OP_POOL] = pool,
	[TRIGA_OP_MATMUL] = matmul,
	[TRIGA_OP_CONV] = conv,
	[TRIGA_OP_DECONV] = deconv,
	[TRIGA_OP_RESIZE] = resize,
	[TRIGA_OP_SOFTMAX] = softmax,
	[TRIGA_OP_NORM] = norm,
	[TRIGA_OP_QUANTISE] = quantise,
	[TRIGA_OP_DEQUANTISE] = dequantise,
	[TRIGA_OP_INTEGER_MATMUL] = matmul,
	[TRIGA_OP_INTEGER_CONV] = conv,
	[TRIGA_OP_INTEGER_BINARY] = integer_binary,
	[TRIGA_OP_INTEGER_POOL] = pool,
	[TRIGA_OP_LOOKUP] = lookup,
};

static void *address(const struct program *program, const struct triga_kit_job *job,
		     const struct operand *operand, int *status)
{
	void *data;

	if (operand->home == HOME_NONE)
		return NULL;
	if (operand->home == HOME_PROGRAM)
		return (char *)program + operand->at;
	if (operand->home == HOME_SCRATCH)
		data = (char *)job->scratch + operand->at;
	else if (operand->home == HOME_INPUT)
		data = (void *)job->inputs[operand->at];
	else
		data = job->outputs[operand->at];
	if (!data || (uintptr_t)data % ALIGNMENT)
		*status = triga_fail(-EPROTO, "a buffer is not aligned to %d bytes", ALIGNMENT);
	return data;
}

int program_run(const struct program *program, const struct triga_kit_job *job)
{
	for (size_t i = 0; i < program->count; i++) {
		const struct command *command = &program->commands[i];
		struct work work = { command, command->inputs };
		void *result = address(program, job, &command->output, &work.status);
		struct point point = { 0 };

		for (size_t input = 0; input < MAX_OPERANDS; input++)
			work.data[input] = address(program, job, &work.in[input], &work.status);
		if (work.status || !result)
			return work.status;
		do
			store(&command->output, result, point, kernels[command->op](&work, point));
		while (next(&point, command->output.dims, UINT32_MAX));
		if (work.status)
			return work.status;
	}
	return 0;
}
