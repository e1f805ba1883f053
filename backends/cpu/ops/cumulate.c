// SPDX-License-Identifier: MIT
/* Running sums along one axis, of floats and of 32- and 64-bit integers. */
#include "ops.h"

/* So many neighbouring lines go along the axis together, with their sums in an array. */
#define LINES 64

/* The work per element, where a copy is 1. */
#define SUM_COST 2

/* The sweep is over the starts of the lines, which have @length elements, @step apart. */
struct running {
	struct sweep sweep;
	int64_t length;
	int64_t step;
	int64_t first;
	bool exclusive;
	void (*sum)(const struct running *running, const void *in, void *out, int64_t start,
		    int64_t lines);
};

/* Floats add up in double precision, and unsigned integers wrap round. */
#define DEFINE_SUM(name, type, wide)                                                              \
	static void name(const struct running *running, const void *in, void *out, int64_t start, \
			 int64_t lines)                                                           \
	{                                                                                         \
		wide sums[LINES] = { 0 };                                                         \
                                                                                                  \
		for (int64_t left = running->length; left; left--, start += running->step) {      \
			for (int64_t i = 0; i < lines; i++) {                                     \
				wide before = sums[i];                                            \
                                                                                                  \
				sums[i] += ((const type *)in)[start + i];                         \
				((type *)out)[start + i] =                                        \
					(type)(running->exclusive ? before : sums[i]);            \
			}                                                                         \
		}                                                                                 \
	}

DEFINE_SUM(sum_floats, float, double)
DEFINE_SUM(sum_32, uint32_t, uint32_t)
DEFINE_SUM(sum_64, uint64_t, uint64_t)

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	const struct triga_cumulate_attrs *attrs = triga_node_attrs(node);

	return !attrs->product && (is_float32(node, 1) || is_index(triga_node_input(node, 0)));
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	const struct triga_cumulate_attrs *attrs = triga_node_attrs(step->node);
	struct running *running = compiler_alloc(compiler, 1, sizeof(*running));
	const struct triga_shape *shape = shape_of(step->inputs);
	int64_t axis, inner, block;
	struct triga_view dense;

	if (!running)
		return -ENOMEM;
	triga_value_ints(step->inputs[1].value, &axis, 1);
	axis += axis < 0 ? shape->rank : 0;
	triga_view_dense(shape, &dense);
	inner = dense.strides[axis];
	running->length = shape->dims[axis];
	block = running->length * inner;
	running->step = attrs->reverse ? -inner : inner;
	running->first = attrs->reverse ? block - inner : 0;
	running->exclusive = attrs->exclusive;
	running->sum = element_bytes(step->inputs->value) == sizeof(uint64_t) ? sum_64 : sum_32;
	if (is_float32(step->node, 1))
		running->sum = sum_floats;
	running->sweep.rows = (struct axis){ triga_shape_elements(shape) / block, { block } };
	running->sweep.along = (struct axis){ inner, { 1 } };
	sweep_plan(&running->sweep, compiler->runtime, SUM_COST * running->length, 0);
	step->state = running;
	return 0;
}

static void sum_block(const struct call *call, const void *user, const struct sweep_block *block)
{
	const struct running *running = user;
	int64_t start = block->offsets[0] + running->first, length = (int64_t)block->length;

	for (size_t row = 0; row < block->rows; row++, start += block->sweep->rows.strides[0]) {
		for (int64_t line = 0; line < length; line += LINES)
			running->sum(running, call->inputs[0], call->outputs[0], start + line,
				     min64(LINES, length - line));
	}
}

static int run(const struct call *call)
{
	const struct running *running = call->step->state;

	sweep_run(&running->sweep, call, sum_block, running);
	return 0;
}

const struct cpu_op cumulate_op = {
	.name = "scalar",
	.takes = takes,
	.prepare = prepare,
	.run = run,
};
