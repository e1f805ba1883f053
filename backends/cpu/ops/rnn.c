// SPDX-License-Identifier: MIT
/*
 * Recurrent cells. A step is a product with the packed recurrence, and a few passes over
 * the gates. Threads take sequences of their own, and so never wait for each other; with
 * too few sequences they share the columns of each product.
 */
#include <string.h>

#include "product.h"

#define MAX_GATES 4

/* A thread that has sequences of its own reads all the weights, which so many must share. */
#define MIN_OWN_ROWS 2

/* Multiply-adds of a single row that take as long as copying an element. */
#define PRODUCTS_PER_COPY 2

/* The gates, as the attributes order them. */
enum {
	INPUT_GATE,
	OUTPUT_GATE,
	FORGET_GATE,
	NEW_MEMORY,
	UPDATE_GATE = 0,
	RESET_GATE,
	NEW_STATE
};

enum {
	FUNCTION_F,
	FUNCTION_G,
	FUNCTION_H,
	FUNCTIONS
};

/* Shared memory holds a row for each sequence, and in it these vectors of @pitch each. */
enum {
	STATE = MAX_GATES,
	MEMORY,
	SPARE,
	NEXT_MEMORY,
	VECTORS
};

struct rnn {
	struct weights recurrence; /* a matrix for each gate */
	struct weights projection;
	struct triga_unary_attrs functions[FUNCTIONS];
	int64_t steps;
	int64_t batch;
	int64_t units;
	int64_t width;
	int64_t pitch;
	size_t row_tasks;
	size_t column_tasks;
};

static const uint8_t unary_kinds[] = {
	[TRIGA_RNN_SIGMOID] = TRIGA_SIGMOID,   [TRIGA_RNN_TANH] = TRIGA_TANH,
	[TRIGA_RNN_CLIP] = TRIGA_CLIP,	       [TRIGA_RNN_LEAKY_RELU] = TRIGA_LEAKY_RELU,
	[TRIGA_RNN_ELU] = TRIGA_ELU,	       [TRIGA_RNN_HARD_SIGMOID] = TRIGA_HARD_SIGMOID,
	[TRIGA_RNN_SOFTPLUS] = TRIGA_SOFTPLUS,
};

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_value *lengths = triga_node_input(node, TRIGA_RNN_LENGTHS);
	const struct triga_rnn_attrs *attrs = triga_node_attrs(node);

	for (int i = 0; i < FUNCTIONS; i++) {
		if (attrs->functions[i].kind >= ARRAY_SIZE(unary_kinds))
			return false;
	}
	return is_float32(node, 1) && (!lengths || is_index(lengths));
}

static COLD int prepare_weights(struct compiler *compiler, struct step *step, size_t port,
				struct weights *weights, int64_t count)
{
	const int64_t *dims = shape_of(&step->inputs[port])->dims;

	weights->matrix = (struct matrix){ dims[1], dims[0] / count, 1, dims[1] };
	weights->is_streamed =
		(size_t)shape_of(step->outputs)->dims[1] <= max_streaming_rows(compiler->kernels) &&
		triga_value_bytes(step->inputs[port].value) > compiler->runtime->cache_bytes;
	return weights_prepare(weights, compiler, step, port, count);
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_rnn_attrs *attrs = triga_node_attrs(step->node);
	const int64_t *dims = shape_of(step->outputs)->dims;
	struct rnn *rnn = compiler_alloc(compiler, 1, sizeof(*rnn));
	int64_t gates = attrs->cell == TRIGA_RNN_LSTM ? 4 : 3;
	size_t threads = compiler->runtime->threads;
	double work;

	if (!rnn)
		return -ENOMEM;
	if (attrs->cell == TRIGA_RNN_PLAIN)
		gates = 1;
	*rnn = (struct rnn){ .steps = dims[0], .batch = dims[1], .width = dims[2] };
	rnn->units = shape_of(step->inputs)->dims[2] / gates;
	rnn->pitch = round_up(max64(rnn->units, rnn->width), compiler->kernels->lanes);
	for (int i = 0; i < FUNCTIONS; i++)
		rnn->functions[i] = (struct triga_unary_attrs){
			unary_kinds[attrs->functions[i].kind],
			attrs->functions[i].alpha,
			attrs->functions[i].beta,
		};
	work = (double)(rnn->batch * gates * rnn->units) * (double)rnn->width / PRODUCTS_PER_COPY;
	rnn->column_tasks = min64(tasks_for(compiler->runtime, work), threads);
	rnn->row_tasks = 1;
	if (rnn->column_tasks == 1 || (size_t)rnn->batch >= MIN_OWN_ROWS * threads) {
		rnn->row_tasks = min64(tasks_for(compiler->runtime, work * (double)rnn->steps),
				       min64(rnn->batch, threads));
		rnn->column_tasks = 1;
	}
	step->shared_bytes = rnn->batch * VECTORS * rnn->pitch * sizeof(float);
	step->state = rnn;
	if (step_input(step, TRIGA_RNN_PROJECTION)) {
		int err =
			prepare_weights(compiler, step, TRIGA_RNN_PROJECTION, &rnn->projection, 1);

		if (err)
			return err;
	}
	return prepare_weights(compiler, step, TRIGA_RNN_RECURRENCE, &rnn->recurrence, gates);
}

/* Some sequences at one step: rows from @first of the batch, and from @place of the terms. */
struct band {
	const struct call *call;
	const struct rnn *rnn;
	const struct triga_rnn_attrs *attrs;
	const float *recurrence;
	const float *projection;
	int64_t first;
	int64_t rows;
	int64_t place;
};

static struct row_operand vector(const struct band *band, int which)
{
	int64_t pitch = band->rnn->pitch;

	return (struct row_operand){
		(const float *)band->call->shared + (band->first * VECTORS + which) * pitch,
		VECTORS * pitch,
		1,
	};
}

/* The same part of an input for every sequence; its data is NULL if that is absent. */
static struct row_operand parameter(const struct band *band, size_t port, int64_t block)
{
	return (struct row_operand){
		floats_at(call_input(band->call, port), block * band->rnn->units), 0, 1
	};
}

static struct row_operand terms_of(const struct band *band, int gate)
{
	struct row_operand terms = parameter(band, TRIGA_RNN_TERMS, band->attrs->blocks[gate]);

	terms.stride = (int64_t)band->rnn->recurrence.count * band->rnn->units;
	terms.data += band->place * terms.stride;
	return terms;
}

static struct rows_args rows_between(const struct band *band, int to, int from)
{
	struct row_operand in = vector(band, from);
	bool is_state = to == STATE;

	return (struct rows_args){
		band->rows,
		is_state ? band->rnn->width : band->rnn->units,
		in.data,
		in.stride,
		(float *)vector(band, to).data,
		in.stride,
	};
}

static void combine(const struct band *band, int to, int left, enum triga_binary kind,
		    struct row_operand right)
{
	struct rows_args args = rows_between(band, to, left);
	struct row_operand a = vector(band, left);

	band->call->kernels->binary(&args, kind, &a, &right);
}

static void map(const struct band *band, int to, int from, const struct triga_unary_attrs *function)
{
	struct rows_args args = rows_between(band, to, from);

	band->call->kernels->unary(&args, function);
}

static void clip(const struct band *band, int which, float bound)
{
	if (bound)
		map(band, which, which, &(struct triga_unary_attrs){ TRIGA_CLIP, -bound, bound });
}

/* Gates from @first to @end become the product of @from and their recurrence, plus their terms. */
struct gate_products {
	const struct band *band;
	int from;
	int first;
	int end;
};

static void multiply_share(void *user, size_t task, unsigned int thread)
{
	const struct gate_products *products = user;
	const struct band *band = products->band;
	const struct matrix *matrix = &band->rnn->recurrence.matrix;
	int64_t panels = divide_up(matrix->columns, matrix->panel);
	size_t total = (products->end - products->first) * panels;
	int64_t start = part_start(total, band->rnn->column_tasks, task);
	int64_t end = part_start(total, band->rnn->column_tasks, task + 1);

	for (int gate = products->first; gate < products->end;
	     gate++, start -= panels, end -= panels) {
		struct rows_args rows = rows_between(band, gate, products->from);
		struct row_operand terms = terms_of(band, gate);
		struct epilogue epilogue = { NULL, terms.data, terms.stride };

		if (gate == NEW_STATE && band->attrs->cell != TRIGA_RNN_LSTM) {
			epilogue.bias = call_input(band->call, TRIGA_RNN_RESET_BIAS);
			if (band->attrs->cell == TRIGA_RNN_GRU_RESET_AFTER)
				epilogue.residual = NULL;
		}
		weights_multiply(band->call->kernels, &rows, &band->rnn->recurrence,
				 band->recurrence, band->attrs->blocks[gate], &epilogue,
				 max64(start, 0) * matrix->panel, end * matrix->panel);
	}
}

static void multiply_gates(const struct band *band, int from, int first, int end)
{
	struct gate_products products = { band, from, first, end };

	if (band->rnn->column_tasks > 1)
		triga_pool_run(band->call->pool, multiply_share, &products,
			       band->rnn->column_tasks);
	else
		multiply_share(&products, 0, 0);
}

/* Finish the sum of @gate, whose peephole looks at @memory, and apply @function. */
static void open_gate(const struct band *band, int gate, int function, int memory)
{
	int64_t block = band->attrs->blocks[gate];
	struct row_operand scale = parameter(band, TRIGA_RNN_NORM_SCALE, block);
	struct row_operand bias = parameter(band, TRIGA_RNN_NORM_BIAS, block);

	if (function == FUNCTION_F && call_input(band->call, TRIGA_RNN_PEEPHOLES)) {
		combine(band, SPARE, memory, TRIGA_MUL, parameter(band, TRIGA_RNN_PEEPHOLES, gate));
		combine(band, gate, gate, TRIGA_ADD, vector(band, SPARE));
	}
	if (scale.data) {
		struct triga_norm_attrs norm = { .epsilon = band->attrs->epsilon };
		struct rows_args args = rows_between(band, gate, gate);

		band->call->kernels->norm(&args, &norm, &scale, &bias);
	}
	clip(band, gate, band->attrs->clip);
	map(band, gate, gate, &band->rnn->functions[function]);
}

/* The steps of the cells return the vector that holds the next state. */
static int step_plain(const struct band *band)
{
	multiply_gates(band, STATE, 0, 1);
	open_gate(band, 0, FUNCTION_G, MEMORY);
	return 0;
}

static int step_gru(const struct band *band)
{
	bool resets_after = band->attrs->cell == TRIGA_RNN_GRU_RESET_AFTER;

	multiply_gates(band, STATE, UPDATE_GATE, NEW_STATE + resets_after);
	open_gate(band, UPDATE_GATE, FUNCTION_F, MEMORY);
	open_gate(band, RESET_GATE, FUNCTION_F, MEMORY);
	if (resets_after) {
		combine(band, NEW_STATE, NEW_STATE, TRIGA_MUL, vector(band, RESET_GATE));
		combine(band, NEW_STATE, NEW_STATE, TRIGA_ADD, terms_of(band, NEW_STATE));
	} else {
		combine(band, SPARE, STATE, TRIGA_MUL, vector(band, RESET_GATE));
		multiply_gates(band, SPARE, NEW_STATE, NEW_STATE + 1);
	}
	open_gate(band, NEW_STATE, FUNCTION_G, MEMORY);
	combine(band, SPARE, STATE, TRIGA_SUB, vector(band, NEW_STATE));
	combine(band, SPARE, SPARE, TRIGA_MUL, vector(band, UPDATE_GATE));
	combine(band, SPARE, SPARE, TRIGA_ADD, vector(band, NEW_STATE));
	return SPARE;
}

static void complement(const struct band *band, int to, int from)
{
	static const float one = 1;

	map(band, to, from, &(struct triga_unary_attrs){ TRIGA_NEG });
	combine(band, to, to, TRIGA_ADD, (struct row_operand){ &one });
}

static int project(const struct band *band, int from)
{
	const struct weights *weights = &band->rnn->projection;
	float bound = band->attrs->projection_clip;
	struct rows_args rows = rows_between(band, INPUT_GATE, from);
	struct epilogue epilogue = {
		.bias = call_input(band->call, TRIGA_RNN_PROJECTION_BIAS),
		.clamps = bound != 0,
		.low = -bound,
		.high = bound,
	};

	weights_multiply(band->call->kernels, &rows, weights, band->projection, 0, &epilogue, 0,
			 weights->matrix.columns);
	return INPUT_GATE;
}

static int step_lstm(const struct band *band)
{
	multiply_gates(band, STATE, 0, MAX_GATES);
	open_gate(band, INPUT_GATE, FUNCTION_F, MEMORY);
	open_gate(band, FORGET_GATE, FUNCTION_F, MEMORY);
	open_gate(band, NEW_MEMORY, FUNCTION_G, MEMORY);
	if (band->attrs->coupling == TRIGA_RNN_FORGET_FROM_INPUT)
		complement(band, FORGET_GATE, INPUT_GATE);
	else if (band->attrs->coupling == TRIGA_RNN_INPUT_FROM_FORGET)
		complement(band, INPUT_GATE, FORGET_GATE);
	combine(band, NEW_MEMORY, NEW_MEMORY, TRIGA_MUL, vector(band, INPUT_GATE));
	combine(band, NEXT_MEMORY, MEMORY, TRIGA_MUL, vector(band, FORGET_GATE));
	combine(band, NEXT_MEMORY, NEXT_MEMORY, TRIGA_ADD, vector(band, NEW_MEMORY));
	clip(band, NEXT_MEMORY, band->attrs->memory_clip);
	open_gate(band, OUTPUT_GATE, FUNCTION_F, NEXT_MEMORY);
	map(band, SPARE, NEXT_MEMORY, &band->rnn->functions[FUNCTION_H]);
	combine(band, SPARE, SPARE, TRIGA_MUL, vector(band, OUTPUT_GATE));
	return band->rnn->projection.count ? project(band, SPARE) : SPARE;
}

static int64_t length_of(const struct call *call, int64_t sequence)
{
	const struct operand *lengths = step_input(call->step, TRIGA_RNN_LENGTHS);
	const struct rnn *rnn = call->step->state;

	if (!lengths)
		return rnn->steps;
	return index_at(call->inputs[TRIGA_RNN_LENGTHS], element_bytes(lengths->value), sequence);
}

static float *row_of(const struct band *band, int which, int64_t row)
{
	struct row_operand rows = vector(band, which);

	return (float *)rows.data + row * rows.stride;
}

/* Fill vector @which of @row with @factor times @from, or with zeros if that is NULL. */
static void load_row(const struct band *band, int which, int64_t row, const float *from,
		     float factor)
{
	int64_t length = which == STATE ? band->rnn->width : band->rnn->units;
	struct blend_args args = { length, 1, { from }, { factor }, row_of(band, which, row) };

	if (from)
		band->call->kernels->blend(&args);
	else
		memset(args.out, 0, length * sizeof(float));
}

/* A sequence that has ended is computed like the others, but keeps nothing. */
static void take_step(struct band *band, int64_t step)
{
	const float *carry = call_input(band->call, TRIGA_RNN_CARRY);
	bool has_memory = band->attrs->cell == TRIGA_RNN_LSTM;
	int64_t width = band->rnn->width;
	int next;

	band->place = step * band->rnn->batch + band->first;
	for (int64_t row = 0; carry && row < band->rows; row++) {
		if (step >= length_of(band->call, band->first + row))
			continue;
		for (int which = STATE; which <= MEMORY; which++)
			load_row(band, which, row, row_of(band, which, row),
				 carry[band->place + row]);
	}
	if (has_memory)
		next = step_lstm(band);
	else
		next = band->attrs->cell == TRIGA_RNN_PLAIN ? step_plain(band) : step_gru(band);
	for (int64_t row = 0; row < band->rows; row++) {
		float *out = (float *)band->call->outputs[0] + (band->place + row) * width;

		if (step >= length_of(band->call, band->first + row)) {
			memset(out, 0, width * sizeof(float));
			continue;
		}
		memcpy(out, row_of(band, next, row), width * sizeof(float));
		load_row(band, STATE, row, out, 1);
		if (has_memory)
			load_row(band, MEMORY, row, row_of(band, NEXT_MEMORY, row), 1);
	}
}

static void run_band(void *user, size_t task, unsigned int thread)
{
	struct band band = *(const struct band *)user;
	const struct rnn *rnn = band.rnn;
	const struct call *call = band.call;
	int64_t lengths[] = { rnn->width, band.attrs->cell == TRIGA_RNN_LSTM ? rnn->units : 0 };

	band.first = part_start(rnn->batch, rnn->row_tasks, task);
	band.rows = part_start(rnn->batch, rnn->row_tasks, task + 1) - band.first;
	for (int64_t row = 0; row < band.rows; row++) {
		for (int i = 0; i < 2; i++)
			load_row(&band, STATE + i, row,
				 floats_at(call_input(call, TRIGA_RNN_STATE + i),
					   (band.first + row) * lengths[i]),
				 1);
	}
	for (int64_t done = 0; done < rnn->steps; done++)
		take_step(&band, band.attrs->reverse ? rnn->steps - 1 - done : done);
	for (int64_t row = 0; row < band.rows; row++) {
		for (int i = 0; i < 2; i++)
			memcpy((float *)call->outputs[1 + i] + (band.first + row) * lengths[i],
			       row_of(&band, STATE + i, row), lengths[i] * sizeof(float));
	}
}

static int run(const struct call *call)
{
	const struct rnn *rnn = call->step->state;
	struct band band = { call, rnn, triga_node_attrs(call->step->node) };

	for (int64_t sequence = 0; sequence < rnn->batch; sequence++) {
		int64_t length = length_of(call, sequence);

		if (length < 0 || length > rnn->steps)
			return triga_node_fail(
				call->step->node,
				triga_fail(
					-EINVAL,
					"a sequence's length is %lld, but must be from 0 to %lld",
					(long long)length, (long long)rnn->steps));
	}
	band.recurrence = weights_get(&rnn->recurrence, call, TRIGA_RNN_RECURRENCE);
	if (step_input(call->step, TRIGA_RNN_PROJECTION))
		band.projection = weights_get(&rnn->projection, call, TRIGA_RNN_PROJECTION);
	if (rnn->row_tasks > 1)
		triga_pool_run(call->pool, run_band, &band, rnn->row_tasks);
	else
		run_band(&band, 0, 0);
	return 0;
}

const struct cpu_op rnn_op = { .name = "gemm", .takes = takes, .prepare = prepare, .run = run };
