// SPDX-License-Identifier: MIT
/* Tiles convolutions, pools and resizes, by the tile that the cycle model says is fastest. */
#include "compiler.h"

/* A tile that does not change is loaded once into each half of each core's SRAM. */
#define HALVES (2 * REFNPU_CORES)
/* Of a bias or scale, which may arrive as fp16. */
#define CHANNEL_BYTES 6.0

struct tiling {
	int64_t extents[REFNPU_RANK];
	bool channels_outermost; /* so the weights stay in SRAM; else the input does */
	double cycles;
};

bool window_fits(const struct triga_node *node, int64_t taps, int64_t span, int64_t depth)
{
	/* At worst both floats arrive as fp32, and an activation has a table. */
	double bytes = is_byte(input_type(node, 0)) ? 1 : 6;

	return depth <= MAX_DIM &&
	       (double)(taps + span) * (double)depth * bytes * 4 < 3 * (double)TILE_BUDGET;
}

static int64_t input_extent(const struct windowed *op, int side, int64_t outputs)
{
	const struct refnpu_window *window = &op->window;
	const float *coordinates = op->coordinates[side];
	int64_t length = op->out.shape.dims[REFNPU_H + side], reach = 0;

	if (!coordinates)
		reach = (outputs - 1) * window->stride[side] +
			(window->size[side] - 1LL) * window->dilation[side] + 1;
	for (int64_t first = 0; coordinates && first < length; first += outputs)
		reach = larger(reach, (int64_t)coordinates[smaller(first + outputs, length) - 1] +
					      2 - (int64_t)coordinates[first]);
	return smaller(reach, op->in.shape.dims[REFNPU_H + side]);
}

static bool takes_bytes(const struct compiler *compiler, const struct windowed *op)
{
	return is_byte(ref_type(compiler, op->in));
}

static bool has_remainder(const struct compiler *compiler, const struct windowed *op,
			  struct ref factor)
{
	return op->refined && ref_type(compiler, factor) == REFNPU_FP32;
}

static int64_t compute_cycles(const struct compiler *compiler, const struct windowed *op,
			      const int64_t *extents)
{
	int64_t mac_rows = takes_bytes(compiler, op) ? 2 * MAC_ROWS : MAC_ROWS;
	int64_t pixels = extents[REFNPU_N] * extents[REFNPU_H] * extents[REFNPU_W];
	int64_t rows = op->window.size[0], columns = op->window.size[1];
	int64_t panels = steps(extents[REFNPU_C], MAC_COLUMNS);

	if (op->opcode == REFNPU_OP_CONV)
		return pixels * rows * steps(columns * op->in.shape.dims[REFNPU_C], mac_rows) *
		       panels;
	if (op->opcode == REFNPU_OP_DEPTHWISE)
		return pixels * steps(rows * columns, mac_rows) * panels;
	return pixels * steps(extents[REFNPU_C], VECTOR_LANES) *
	       (op->opcode == REFNPU_OP_POOL ? rows * columns : 4);
}

static bool is_product(const struct windowed *op)
{
	return op->opcode == REFNPU_OP_CONV || op->opcode == REFNPU_OP_DEPTHWISE;
}

/* Of each element of a factor: a float may need room as it arrives, as fp16, and for the rest. */
static int64_t factor_bytes(const struct compiler *compiler, const struct windowed *op,
			    struct ref ref)
{
	if (has_remainder(compiler, op, ref))
		return 8;
	if (is_byte(ref_type(compiler, ref)))
		return 1;
	return ref_is_constant(compiler, ref) || ref_type(compiler, ref) == REFNPU_FP16 ? 2 : 6;
}

/* Sets the tiling's order and cycles, which stay infinite if it does not fit. */
static void estimate(const struct compiler *compiler, const struct windowed *op,
		     struct tiling *tiling)
{
	const int64_t *extents = tiling->extents, *dims = op->out.shape.dims;
	int64_t depth = op->opcode == REFNPU_OP_CONV ? op->in.shape.dims[REFNPU_C] :
						       extents[REFNPU_C];
	int64_t in_rows = input_extent(op, 0, extents[REFNPU_H]);
	int64_t in_columns = input_extent(op, 1, extents[REFNPU_W]);
	double outputs = (double)extents[0] * extents[1] * extents[2] * extents[3];
	double places = (double)steps(dims[0], extents[0]) * steps(dims[1], extents[1]) *
			steps(dims[2], extents[2]);
	double blocks = steps(dims[REFNPU_C], extents[REFNPU_C]), tiles = places * blocks;
	double in = (double)extents[REFNPU_N] * in_rows * in_columns * depth, weights = 0, out;
	int passes =
		1 + has_remainder(compiler, op, op->in) + has_remainder(compiler, op, op->weights);
	double compute = (double)passes * (compute_cycles(compiler, op, extents) + SETUP_CYCLES);
	double full_run = is_byte(ref_type(compiler, op->out)) ? DMA_BYTES_PER_CYCLE : MAC_COLUMNS;
	double traffic[2], lone, bound;
	int64_t each, once;

	unary_room(&op->activation, &each, &once);
	each += unary_clamps(&op->activation, &(struct refnpu_command){ 0 }) ? 0 : 4;
	each += passes > 1 ? 4 : 0;
	in *= is_product(op) ? factor_bytes(compiler, op, op->in) :
			       type_bytes(ref_type(compiler, op->in));
	out = outputs * (type_bytes(ref_type(compiler, op->out)) +
			 type_bytes(ref_type(compiler, op->residual)));
	if (is_product(op))
		weights = (double)triga_shape_elements(&op->weights.shape) / dims[REFNPU_C] *
				  extents[REFNPU_C] * factor_bytes(compiler, op, op->weights) +
			  (op->scale.storage ? 2 : 1) * CHANNEL_BYTES * extents[REFNPU_C];
	else if (op->opcode == REFNPU_OP_RESIZE)
		weights = 4.0 * (extents[REFNPU_H] + extents[REFNPU_W]);
	tiling->cycles = INFINITY;
	if (in + weights + out + outputs * each + once > TILE_BUDGET || in_rows > MAX_DIM ||
	    in_columns > MAX_DIM)
		return;

	traffic[true] = weights * blocks * fmin(places, HALVES) + in * tiles;
	traffic[false] =
		weights * tiles +
		in * (op->opcode == REFNPU_OP_CONV ? places * fmin(blocks, HALVES) : tiles);
	tiling->channels_outermost = traffic[true] < traffic[false];
	/* Short runs of channels waste the DMA unit's width. */
	out *= fmax(1, full_run / extents[REFNPU_C]);
	lone = (in + weights + out) / DMA_BYTES_PER_CYCLE + 4 * SETUP_CYCLES;
	tiling->cycles = lone + fmax(ceil(tiles / REFNPU_CORES) * compute,
				     ((traffic[tiling->channels_outermost] + out * tiles) /
					      DMA_BYTES_PER_CYCLE +
				      4 * SETUP_CYCLES * tiles) /
					     REFNPU_CORES);
	/* Among nearly equal tilings, the one that reads its operands least often. */
	tiling->cycles += (in + weights) * tiles / DMA_BYTES_PER_CYCLE / REFNPU_CORES / 4;
	bound = (double)compiler->request->job_us * CYCLES_PER_US / 2;
	if (bound && lone + compute > bound)
		tiling->cycles *= 4 * (lone + compute) / bound;
}

/* The next smaller extent that cuts @length evenly into multiples of @unit; 0 after 1. */
static int64_t shrink(int64_t extent, int64_t length, int64_t unit)
{
	int64_t units = steps(length, unit), most = steps(extent, unit) * 7 / 8;

	if (extent <= unit)
		return extent / 2;
	return steps(units, steps(units, most)) * unit;
}

static struct tiling choose_tiling(const struct compiler *compiler, const struct windowed *op)
{
	const int64_t *dims = op->out.shape.dims;
	struct tiling best = { .cycles = INFINITY };

	for (int64_t channels = smaller(dims[REFNPU_C], MAX_DIM); channels;
	     channels = shrink(channels, dims[REFNPU_C], MAC_COLUMNS)) {
		struct tiling trial = { { smaller(dims[0], MAX_DIM), smaller(dims[1], MAX_DIM),
					  smaller(dims[2], MAX_DIM), channels } };

		/* Fewer images, then fewer rows, then fewer columns. */
		for (int axis = REFNPU_N; axis <= REFNPU_W;) {
			estimate(compiler, op, &trial);
			if (trial.cycles < best.cycles)
				best = trial;
			if (trial.extents[axis] > 1)
				trial.extents[axis] = shrink(trial.extents[axis], dims[axis], 1);
			else
				axis++;
		}
	}
	return best;
}

static struct ref coordinates_of(struct compiler *compiler, const float *coordinates, int64_t count,
				 int64_t origin)
{
	float *local = malloc(count * sizeof(*local));

	for (int64_t i = 0; local && i < count; i++)
		local[i] = coordinates[i] - (float)origin;
	return ref_data(compiler, local, TRIGA_SHAPE(1, 1, 1, count),
			local ? triga_hash(count, local, count * sizeof(*local)) : 0);
}

/* Cuts the input to what some outputs need along one side, and tells the command where it is. */
static struct ref narrow_input(struct compiler *compiler, const struct windowed *op, struct ref in,
			       int side, int64_t first, int64_t count,
			       struct refnpu_command *command)
{
	int64_t length = in.shape.dims[REFNPU_H + side], start, end;
	const float *coordinates = op->coordinates[side];

	if (coordinates) {
		start = (int64_t)coordinates[first];
		end = (int64_t)coordinates[first + count - 1] + 2;
		command->operands[REFNPU_SECOND + side] = tile_load(
			compiler, coordinates_of(compiler, coordinates + first, count, start),
			false);
	} else {
		int64_t reach = (count - 1) * op->window.stride[side] +
				(op->window.size[side] - 1LL) * op->window.dilation[side] + 1;

		start = first * op->window.stride[side] - op->window.pad[side];
		/* Padding can only be put before the input, and all padding is alike. */
		if (start >= length)
			start = -reach;
		if (-start > MAX_DIM)
			refuse(compiler, "the padding is too wide");
		end = start + reach;
		command->window.pad[side] = larger(-start, 0);
		start = larger(start, 0);
	}
	return ref_slice(in, REFNPU_H + side, start, larger(smaller(end, length) - start, 1));
}

/* In 32 bits. */
static struct refnpu_tensor load_wide(struct compiler *compiler, struct ref ref)
{
	struct refnpu_tensor loaded = tile_load(compiler, ref, false), wide;

	if (loaded.type != REFNPU_FP16)
		return loaded;
	wide = tile_room(compiler, loaded.dims, REFNPU_FP32);
	tile_binary(compiler, REFNPU_CONVERT, wide, loaded, (struct refnpu_tensor){ 0 });
	return wide;
}

/* Sets @remainder to what rounding to fp16 takes away, if the product is to add that. */
static struct refnpu_tensor load_factor(struct compiler *compiler, const struct windowed *op,
					struct ref ref, struct refnpu_tensor *remainder)
{
	struct refnpu_tensor whole, rounded;

	if (!has_remainder(compiler, op, ref))
		return tile_load(compiler, ref, is_product(op) && !takes_bytes(compiler, op));
	whole = tile_load(compiler, ref, false);
	if (ref_is_constant(compiler, ref)) {
		rounded = tile_load(compiler, ref, true);
	} else {
		rounded = tile_room(compiler, whole.dims, REFNPU_FP16);
		tile_binary(compiler, REFNPU_CONVERT, rounded, whole, (struct refnpu_tensor){ 0 });
	}
	*remainder = tile_room(compiler, whole.dims, REFNPU_FP16);
	tile_binary(compiler, REFNPU_SUB, *remainder, whole, rounded);
	return rounded;
}

/* Adds each remainder times the other factor to @command's addend. */
static void refine(struct compiler *compiler, struct refnpu_command *command,
		   const struct refnpu_tensor *remainders, uint64_t cycles)
{
	struct refnpu_tensor *operands = command->operands, sum = { 0 };

	for (int factor = REFNPU_IN; factor <= REFNPU_SECOND; factor++) {
		struct refnpu_command pass = unclamped(command->opcode, 0);

		if (!remainders[factor].type)
			continue;
		if (!sum.type)
			sum = tile_room(compiler, operands[REFNPU_OUT].dims, REFNPU_FP32);
		pass.window = command->window;
		pass.operands[REFNPU_OUT] = sum;
		pass.operands[REFNPU_IN] = operands[REFNPU_IN];
		pass.operands[REFNPU_SECOND] = operands[REFNPU_SECOND];
		pass.operands[REFNPU_ADDEND] = operands[REFNPU_ADDEND];
		pass.operands[factor] = remainders[factor];
		tile_compute(compiler, pass, cycles);
		operands[REFNPU_ADDEND] = sum;
	}
}

static void set_quantisation(const struct windowed *op, struct refnpu_tensor *operands)
{
	operands[REFNPU_IN].zero_point = op->in_zero;
	operands[REFNPU_SECOND].zero_point = op->weights_zero;
	operands[REFNPU_OUT].zero_point = op->out_zero;
	if (op->divisor)
		operands[REFNPU_OUT].scale_bits = bits_of(op->divisor);
}

static void lower_tile(struct compiler *compiler, const struct windowed *op, const int64_t *first,
		       const int64_t *counts)
{
	struct refnpu_command command = unclamped(op->opcode, op->function);
	struct ref out = op->out, in = op->in, residual = op->residual;
	int64_t channel = first[REFNPU_C], channels = counts[REFNPU_C];
	struct refnpu_tensor *operands = command.operands, result;
	bool clamps = unary_clamps(&op->activation, &command);
	struct refnpu_tensor remainders[REFNPU_SECOND + 1] = { 0 };
	uint16_t dims[REFNPU_RANK];

	for (int axis = 0; axis < REFNPU_RANK; axis++) {
		out = ref_slice(out, axis, first[axis], counts[axis]);
		residual = ref_slice(residual, axis, first[axis], counts[axis]);
	}
	dims_of(out, dims);
	tile_begin(compiler);
	command.window = op->window;
	/* Weights first: they need not wait for the task before. */
	if (is_product(op)) {
		operands[REFNPU_SECOND] = load_factor(
			compiler, op, ref_slice(op->weights, REFNPU_C, channel, channels),
			&remainders[REFNPU_SECOND]);
		operands[REFNPU_BIAS] =
			load_wide(compiler, ref_slice(op->bias, REFNPU_C, channel, channels));
		operands[REFNPU_SCALE] =
			load_wide(compiler, ref_slice(op->scale, REFNPU_C, channel, channels));
	}
	in = ref_slice(in, REFNPU_N, first[REFNPU_N], counts[REFNPU_N]);
	for (int side = 0; side < 2; side++)
		in = narrow_input(compiler, op, in, side, first[REFNPU_H + side],
				  counts[REFNPU_H + side], &command);
	if (op->opcode != REFNPU_OP_CONV)
		in = ref_slice(in, REFNPU_C, channel, channels);
	operands[REFNPU_IN] = load_factor(compiler, op, in, &remainders[REFNPU_IN]);
	operands[REFNPU_ADDEND] = tile_load(compiler, residual, false);

	result = tile_room(compiler, dims, ref_type(compiler, out));
	operands[REFNPU_OUT] = clamps ? result : tile_room(compiler, dims, REFNPU_FP32);
	set_quantisation(op, operands);
	refine(compiler, &command, remainders, compute_cycles(compiler, op, counts));
	tile_compute(compiler, command, compute_cycles(compiler, op, counts));
	if (!clamps)
		tile_unary(compiler, &op->activation, result, operands[REFNPU_OUT]);
	tile_store(compiler, out, result);
}

void window_lower(struct compiler *compiler, const struct windowed *op)
{
	const int64_t *dims = op->out.shape.dims;
	int64_t tiles = 1, counts[REFNPU_RANK];
	struct tiling tiling;

	if (compiler->error)
		return;
	tiling = choose_tiling(compiler, op);
	if (isinf(tiling.cycles)) {
		refuse(compiler, "even one output does not fit the SRAM");
		return;
	}
	for (int axis = 0; axis < REFNPU_RANK; axis++)
		tiles *= steps(dims[axis], tiling.extents[axis]);

	task_begin(compiler);
	for (int64_t tile = 0; tile < tiles && !compiler->error; tile++) {
		int64_t first[REFNPU_RANK], rest = tile;

		for (int turn = 0; turn < REFNPU_RANK; turn++) {
			int axis = (2 * REFNPU_RANK - 1 - turn - tiling.channels_outermost) %
				   REFNPU_RANK;
			int64_t count = steps(dims[axis], tiling.extents[axis]);

			first[axis] = rest % count * tiling.extents[axis];
			counts[axis] = smaller(tiling.extents[axis], dims[axis] - first[axis]);
			rest /= count;
		}
		lower_tile(compiler, op, first, counts);
	}
}
