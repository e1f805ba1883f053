// SPDX-License-Identifier: MIT
#include "strides.h"

/* Less work than this is done before another thread would have started on it. */
#define MIN_TASK_WORK 12000
#define TASKS_PER_THREAD 8
#define BLOCK_ELEMENTS 8192
#define SQUARE_BLOCK_ROWS 32

bool same_strides(const struct triga_shape *shape, const struct triga_view *a,
		  const struct triga_view *b)
{
	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] != 1 && a->strides[axis] != b->strides[axis])
			return false;
	}
	return true;
}

bool is_dense(const struct triga_shape *shape, const struct triga_view *view)
{
	struct triga_view dense;

	triga_view_dense(shape, &dense);
	return same_strides(shape, view, &dense);
}

bool fits_scattered_rows(const struct triga_node *node, size_t port,
			 const struct triga_shape *shape, const struct triga_view *view)
{
	int last = shape->rank - 1;

	return last < 0 || shape->dims[last] == 1 || view->strides[last] == 1;
}

bool fits_broadcast_rows(const struct triga_node *node, size_t port,
			 const struct triga_shape *shape, const struct triga_view *view)
{
	return fits_scattered_rows(node, port, shape, view) || !view->strides[shape->rank - 1];
}

int64_t row_stride(const struct triga_shape *shape, const struct triga_view *view)
{
	int64_t stride = shape->rank ? shape->dims[shape->rank - 1] : 1;
	int64_t rows = 1;

	if (!fits_scattered_rows(NULL, 0, shape, view))
		return -1;
	for (int axis = shape->rank - 2; axis >= 0; axis--) {
		if (shape->dims[axis] == 1)
			continue;
		if (rows == 1)
			stride = view->strides[axis];
		if (stride < 0 || view->strides[axis] != stride * rows)
			return -1;
		rows *= shape->dims[axis];
	}
	return stride;
}

int64_t operand_row_stride(const struct step *step, size_t port)
{
	const struct operand *operand = step->outputs;

	if (port != OUTPUT_PORT) {
		if (port >= step->input_count || !step->inputs[port].value)
			return 0;
		operand = &step->inputs[port];
	}
	return row_stride(shape_of(operand), &operand->view);
}

bool fits_rows(const struct triga_node *node, size_t port, const struct triga_shape *shape,
	       const struct triga_view *view)
{
	return row_stride(shape, view) >= 0;
}

bool fits_anything(const struct triga_node *node, size_t port, const struct triga_shape *shape,
		   const struct triga_view *view)
{
	return true;
}

int64_t broadcast_stride(const struct operand *operand, int rank, int axis)
{
	const struct triga_shape *shape;

	if (!operand || !operand->value)
		return 0;
	shape = shape_of(operand);
	axis -= rank - shape->rank;
	return axis < 0 || shape->dims[axis] == 1 ? 0 : operand->view.strides[axis];
}

static bool continues(const struct axis *outer, const struct axis *inner)
{
	for (int i = 0; i < NEST_OPERANDS; i++) {
		if (outer->strides[i] != inner->strides[i] * inner->length)
			return false;
	}
	return true;
}

void nest_push(struct nest *nest, const struct axis *axis)
{
	int64_t length = axis->length;

	if (length == 1)
		return;
	if (nest->depth && continues(&nest->axes[nest->depth - 1], axis))
		length *= nest->axes[--nest->depth].length;
	nest->axes[nest->depth] = *axis;
	nest->axes[nest->depth++].length = length;
}

void nest_push_axes(struct nest *nest, const struct triga_shape *shape, int first, int end,
		    const struct operand *const *operands, int count)
{
	for (int at = first; at < end; at++) {
		struct axis axis = { .length = shape->dims[at] };

		for (int i = 0; i < count; i++)
			axis.strides[i] = broadcast_stride(operands[i], shape->rank, at);
		nest_push(nest, &axis);
	}
}

struct axis nest_pop(struct nest *nest)
{
	return nest->depth ? nest->axes[--nest->depth] : (struct axis){ .length = 1 };
}

size_t nest_count(const struct nest *nest)
{
	size_t count = 1;

	for (int level = 0; level < nest->depth; level++)
		count *= nest->axes[level].length;
	return count;
}

static void add_offsets(const struct axis *axis, size_t position, int64_t offsets[NEST_OPERANDS])
{
	for (int i = 0; i < NEST_OPERANDS; i++)
		offsets[i] += (int64_t)position * axis->strides[i];
}

void nest_offsets(const struct nest *nest, size_t index, int64_t offsets[NEST_OPERANDS])
{
	for (int i = 0; i < NEST_OPERANDS; i++)
		offsets[i] = 0;
	for (int level = nest->depth - 1; index; level--) {
		add_offsets(&nest->axes[level], index % nest->axes[level].length, offsets);
		index /= nest->axes[level].length;
	}
}

size_t tasks_for(const struct cpu_runtime *runtime, double work)
{
	double worthwhile = work / MIN_TASK_WORK;
	size_t threads = runtime->threads;

	if (threads == 1 || worthwhile < 2)
		return 1;
	if (worthwhile >= (double)(threads * TASKS_PER_THREAD))
		return threads * TASKS_PER_THREAD;
	return worthwhile < (double)threads ? (size_t)worthwhile :
					      (size_t)worthwhile / threads * threads;
}

static size_t count_blocks(const struct sweep *sweep)
{
	return nest_count(&sweep->outer) * divide_up(sweep->rows.length, sweep->block_rows) *
	       divide_up(sweep->along.length, sweep->block_length);
}

void COLD sweep_plan(struct sweep *sweep, const struct cpu_runtime *runtime, size_t cost,
		     unsigned int flags)
{
	size_t elements = nest_count(&sweep->outer) * sweep->rows.length * sweep->along.length;
	size_t least_rows = flags & SWEEP_SQUARE_BLOCKS ? SQUARE_BLOCK_ROWS : 1;
	size_t tasks = tasks_for(runtime, (double)elements * (double)cost);
	size_t block = min64(BLOCK_ELEMENTS, max64(elements / tasks, 256));

	sweep->block_length = sweep->along.length;
	if (!(flags & SWEEP_WHOLE_ROWS))
		sweep->block_length = min64(sweep->along.length, round_up(block / least_rows, 16));
	sweep->block_rows = max64(block / sweep->block_length, least_rows);
	sweep->tasks = min64(tasks, count_blocks(sweep));
}

struct sweeping {
	const struct sweep *sweep;
	const struct call *call;
	sweep_fn visit;
	const void *user;
};

static void sweep_task(void *user, size_t task, unsigned int thread)
{
	const struct sweeping *sweeping = user;
	const struct sweep *sweep = sweeping->sweep;
	size_t pieces = divide_up(sweep->along.length, sweep->block_length);
	size_t bands = divide_up(sweep->rows.length, sweep->block_rows);
	size_t blocks = count_blocks(sweep);
	size_t end = part_start(blocks, sweep->tasks, task + 1);

	for (size_t index = part_start(blocks, sweep->tasks, task); index < end; index++) {
		size_t at = index % pieces * sweep->block_length;
		size_t row = index / pieces % bands * sweep->block_rows;
		struct sweep_block block = {
			.sweep = sweep,
			.rows = min64(sweep->block_rows, sweep->rows.length - row),
			.length = min64(sweep->block_length, sweep->along.length - at),
		};

		nest_offsets(&sweep->outer, index / pieces / bands, block.offsets);
		add_offsets(&sweep->rows, row, block.offsets);
		add_offsets(&sweep->along, at, block.offsets);
		sweeping->visit(sweeping->call, sweeping->user, &block);
	}
}

void sweep_run(const struct sweep *sweep, const struct call *call, sweep_fn visit, const void *user)
{
	struct sweeping sweeping = { sweep, call, visit, user };

	triga_pool_run(call->pool, sweep_task, &sweeping, sweep->tasks);
}
