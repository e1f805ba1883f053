// SPDX-License-Identifier: MIT
/*
 * The elementwise ops round masks and indices: comparisons, logic, integer arithmetic, select
 * and cast. Each usual case has a plain loop of its own, which takes any strides.
 */
#include <math.h>
#include <string.h>

#include "ops.h"

/* Indices into the strides of a sweep's axes. */
enum {
	OUT,
	FIRST,
	SECOND,
	THIRD,
	OPERANDS
};

/* The work per element, where a copy is 1. */
#define SCALAR_COST 4

/* @steps count bytes. */
struct span {
	char *at[OPERANDS];
	int64_t steps[OPERANDS];
	size_t length;
};

typedef void (*loop_fn)(const struct span *span);

/* The @formula may read the inputs as a, b and c. */
#define DEFINE_LOOP(name, out_type, a_type, rest_type, formula)                  \
	static void name(const struct span *shared)                              \
	{                                                                        \
		struct span span = *shared;                                      \
                                                                                 \
		for (; span.length; span.length--) {                             \
			a_type a = *(const a_type *)span.at[FIRST];              \
			rest_type b = *(const rest_type *)span.at[SECOND];       \
			rest_type c = *(const rest_type *)span.at[THIRD];        \
                                                                                 \
			(void)b;                                                 \
			(void)c;                                                 \
			*(typeof(out_type) *)span.at[OUT] = (out_type)(formula); \
			span.at[OUT] += span.steps[OUT];                         \
			span.at[FIRST] += span.steps[FIRST];                     \
			span.at[SECOND] += span.steps[SECOND];                   \
			span.at[THIRD] += span.steps[THIRD];                     \
		}                                                                \
	}

static inline int64_t saturate(float number, float beyond, int64_t highest)
{
	if (number >= beyond || number < -beyond)
		return number > 0 ? highest : -highest - 1;
	return isnan(number) ? 0 : (int64_t)number;
}

/* Scaling by 2^112 moves the exponent's bias, and makes subnormal numbers normal. */
static inline float from_float16(uint16_t half)
{
	uint32_t bits = (uint32_t)(half & 0x7fff) << 13;
	float number;

	memcpy(&number, &bits, sizeof(number));
	number *= 0x1p112f;
	if ((half & 0x7fff) >= 0x7c00)
		number = half & 0x3ff ? NAN : INFINITY;
	return half & 0x8000 ? -number : number;
}

/* To the nearest, with ties to even. Adding a half leaves a subnormal result in the low bits. */
static inline uint16_t to_float16(float number)
{
	float size = fabsf(number), shifted = size < 0x1p-14f ? size + 0.5f : size;
	uint16_t sign = signbit(number) ? 0x8000 : 0;
	uint32_t bits;

	memcpy(&bits, &shifted, sizeof(bits));
	if (!(size < 65520))
		return sign | (isnan(size) ? 0x7e00 : 0x7c00);
	if (size < 0x1p-14f)
		return sign | (bits & 0x7ff);
	return sign | (bits - (112u << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
}

#define FUNCTION(X, name, kind, function) \
	X(name, TRIGA_OP_UNARY, kind, TRIGA_FLOAT32, float, float, uint8_t, function(a))
#define BINARY(X, name, kind, type, storage, formula) \
	X(name, TRIGA_OP_BINARY, kind, type, storage, storage, storage, formula)
#define COMPARISON(X, name, kind, type, storage, formula) \
	X(name, TRIGA_OP_BINARY, kind, type, uint8_t, storage, storage, formula)
#define CAST(X, name, from, from_storage, to, to_storage, formula) \
	X(name, TRIGA_OP_CAST, to, from, to_storage, from_storage, uint8_t, formula)
#define SELECT(X, bits)                                                              \
	X(select_##bits, TRIGA_OP_SELECT, bits, TRIGA_BOOL, uint##bits##_t, uint8_t, \
	  uint##bits##_t, c ^ ((b ^ c) & -(uint64_t)(a != 0)))

#define COMPARISONS(X, suffix, type, storage)                             \
	COMPARISON(X, equal_##suffix, TRIGA_EQUAL, type, storage, a == b) \
	COMPARISON(X, less_##suffix, TRIGA_LESS, type, storage, a < b)    \
	COMPARISON(X, at_most_##suffix, TRIGA_LESS_EQUAL, type, storage, a <= b)

/* Unsigned arithmetic wraps round. */
#define INTEGER_LOOPS(X, bits, type)                                               \
	COMPARISONS(X, bits, type, int##bits##_t)                                  \
	BINARY(X, add_##bits, TRIGA_ADD, type, uint##bits##_t, a + b)              \
	BINARY(X, sub_##bits, TRIGA_SUB, type, uint##bits##_t, a - b)              \
	BINARY(X, mul_##bits, TRIGA_MUL, type, uint##bits##_t, (a * b))            \
	BINARY(X, min_##bits, TRIGA_MIN, type, int##bits##_t, b < a ? b : a)       \
	BINARY(X, max_##bits, TRIGA_MAX, type, int##bits##_t, b > a ? b : a)       \
	CAST(X, float_of_##bits, type, int##bits##_t, TRIGA_FLOAT32, float, a)     \
	CAST(X, truth_of_##bits, type, int##bits##_t, TRIGA_BOOL, uint8_t, a != 0) \
	CAST(X, truth_to_##bits, TRIGA_BOOL, uint8_t, type, int##bits##_t, a != 0) \
	CAST(X, float_to_##bits, TRIGA_FLOAT32, float, type, int##bits##_t,        \
	     saturate(a, -(float)INT##bits##_MIN, INT##bits##_MAX))

#define LOOPS(X)                                                                             \
	INTEGER_LOOPS(X, 32, TRIGA_INT32)                                                    \
	INTEGER_LOOPS(X, 64, TRIGA_INT64)                                                    \
	COMPARISONS(X, float, TRIGA_FLOAT32, float)                                          \
	BINARY(X, power, TRIGA_POW, TRIGA_FLOAT32, float, powf(a, b))                        \
	BINARY(X, both, TRIGA_AND, TRIGA_BOOL, uint8_t, (a != 0) & (b != 0))                 \
	BINARY(X, either, TRIGA_OR, TRIGA_BOOL, uint8_t, (a | b) != 0)                       \
	BINARY(X, one_of, TRIGA_XOR, TRIGA_BOOL, uint8_t, !a != !b)                          \
	X(negate, TRIGA_OP_UNARY, TRIGA_NOT, TRIGA_BOOL, uint8_t, uint8_t, uint8_t, !a)      \
	X(is_nan, TRIGA_OP_UNARY, TRIGA_IS_NAN, TRIGA_FLOAT32, uint8_t, float, uint8_t,      \
	  isnan(a) != 0)                                                                     \
	FUNCTION(X, complement_of_erf, TRIGA_ERFC, erfcf)                                    \
	FUNCTION(X, exp_less_one, TRIGA_EXPM1, expm1f)                                       \
	FUNCTION(X, log_of_one_more, TRIGA_LOG1P, log1pf)                                    \
	SELECT(X, 8)                                                                         \
	SELECT(X, 32)                                                                        \
	SELECT(X, 64)                                                                        \
	CAST(X, lengthen, TRIGA_INT32, int32_t, TRIGA_INT64, int64_t, a)                     \
	CAST(X, shorten, TRIGA_INT64, uint64_t, TRIGA_INT32, uint32_t, a)                    \
	CAST(X, truth_of_float, TRIGA_FLOAT32, float, TRIGA_BOOL, uint8_t, a != 0)           \
	CAST(X, truth_to_float, TRIGA_BOOL, uint8_t, TRIGA_FLOAT32, float, a != 0)           \
	CAST(X, float_of_byte, TRIGA_UINT8, uint8_t, TRIGA_FLOAT32, float, a)                \
	CAST(X, float_of_signed_byte, TRIGA_INT8, int8_t, TRIGA_FLOAT32, float, a)           \
	CAST(X, float_to_byte, TRIGA_FLOAT32, float, TRIGA_UINT8, uint8_t,                   \
	     max64(saturate(a, UINT8_MAX, UINT8_MAX), 0))                                    \
	CAST(X, float_to_half, TRIGA_FLOAT32, float, TRIGA_FLOAT16, uint16_t, to_float16(a)) \
	CAST(X, float_of_half, TRIGA_FLOAT16, uint16_t, TRIGA_FLOAT32, float, from_float16(a))

#define AS_LOOP(name, op, kind, type, ...) DEFINE_LOOP(name, __VA_ARGS__)
#define AS_ROW(name, op, kind, type, ...) { op, kind, type, name },

LOOPS(AS_LOOP)

/* The kind is a cast's type, or a select's width. The type is that of the first input. */
static const struct loop {
	uint32_t op;
	uint32_t kind;
	uint32_t type;
	loop_fn run;
} loops[] = { LOOPS(AS_ROW) };

static loop_fn loop_for(const struct triga_node *node)
{
	enum triga_type type = triga_value_type(triga_node_input(node, 0));
	uint32_t op = triga_node_op(node), kind;

	if (op == TRIGA_OP_BINARY && triga_value_type(triga_node_input(node, 1)) != type)
		return NULL;
	if (op == TRIGA_OP_SELECT)
		kind = triga_type_bits(triga_value_type(triga_node_output(node, 0)));
	else
		kind = *(const uint32_t *)triga_node_attrs(node);
	for (const struct loop *loop = loops; loop < loops + ARRAY_SIZE(loops); loop++) {
		if (loop->op == op && loop->kind == kind && loop->type == type)
			return loop->run;
	}
	return NULL;
}

struct scalar {
	struct sweep sweep;
	loop_fn loop;
	int64_t bytes_each[OPERANDS];
};

static bool COLD takes(const struct cpu_backend *backend, const struct triga_node *node)
{
	return loop_for(node);
}

static int COLD prepare(struct compiler *compiler, struct step *step)
{
	struct scalar *scalar = compiler_alloc(compiler, 1, sizeof(*scalar));
	const struct triga_shape *shape = shape_of(step->outputs);
	const struct operand *operands[OPERANDS] = {
		step->outputs,
		step_input(step, 0),
		step_input(step, 1),
		step_input(step, 2),
	};

	if (!scalar)
		return -ENOMEM;
	for (int i = OUT; i < OPERANDS; i++)
		scalar->bytes_each[i] = operands[i] ? element_bytes(operands[i]->value) : 0;
	nest_push_axes(&scalar->sweep.outer, shape, 0, shape->rank, operands, OPERANDS);
	scalar->sweep.along = nest_pop(&scalar->sweep.outer);
	scalar->sweep.rows = nest_pop(&scalar->sweep.outer);
	sweep_plan(&scalar->sweep, compiler->runtime, SCALAR_COST, 0);
	scalar->loop = loop_for(step->node);
	step->state = scalar;
	return 0;
}

static void run_block(const struct call *call, const void *user, const struct sweep_block *block)
{
	static const uint64_t absent;
	const struct scalar *scalar = user;
	struct span span = { .length = block->length };

	for (int64_t row = 0; row < (int64_t)block->rows; row++) {
		for (int i = OUT; i < OPERANDS; i++) {
			const char *data = i == OUT ? call->outputs[0] :
						      call_input(call, i - FIRST);
			int64_t offset = block->offsets[i] + row * scalar->sweep.rows.strides[i];

			span.at[i] = data ? (char *)data + offset * scalar->bytes_each[i] :
					    (char *)&absent;
			span.steps[i] = scalar->sweep.along.strides[i] * scalar->bytes_each[i];
		}
		scalar->loop(&span);
	}
}

static int run(const struct call *call)
{
	const struct scalar *scalar = call->step->state;

	sweep_run(&scalar->sweep, call, run_block, scalar);
	return 0;
}

const struct cpu_op scalar_op = {
	.name = "scalar",
	.takes = takes,
	.fits = fits_broadcast_rows,
	.prepare = prepare,
	.run = run,
};
