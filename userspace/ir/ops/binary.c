// SPDX-License-Identifier: MIT
/* Binary functions and select. */
#include <math.h>

#include "ir/ops/elementwise.h"

static const struct binary_kind {
	const char *name;
	enum type_class types;
	bool compares;
} kinds[] = {
	[TRIGA_ADD] = { "add", NUMBERS },
	[TRIGA_SUB] = { "sub", NUMBERS },
	[TRIGA_MUL] = { "mul", NUMBERS },
	[TRIGA_DIV] = { "div", NUMBERS },
	[TRIGA_MIN] = { "min", ALL_TYPES },
	[TRIGA_MAX] = { "max", ALL_TYPES },
	[TRIGA_PRELU] = { "prelu", NUMBERS },
	[TRIGA_POW] = { "pow", NUMBERS },
	[TRIGA_MOD] = { "mod", NUMBERS },
	[TRIGA_FMOD] = { "fmod", NUMBERS },
	[TRIGA_EQUAL] = { "equal", ALL_TYPES, true },
	[TRIGA_LESS] = { "less", ALL_TYPES, true },
	[TRIGA_LESS_EQUAL] = { "less_equal", ALL_TYPES, true },
	[TRIGA_AND] = { "and", INTEGERS | BOOLS },
	[TRIGA_OR] = { "or", INTEGERS | BOOLS },
	[TRIGA_XOR] = { "xor", INTEGERS | BOOLS },
};

static double floored_mod(double a, double b)
{
	double rest = fmod(a, b);

	if (rest == 0)
		return copysign(0, b);
	return (rest < 0) != (b < 0) ? rest + b : rest;
}

static double on_reals(uint32_t kind, double a, double b)
{
	switch (kind) {
	case TRIGA_ADD:
		return a + b;
	case TRIGA_SUB:
		return a - b;
	case TRIGA_MUL:
		return a * b;
	case TRIGA_DIV:
		return a / b;
	case TRIGA_MIN:
		return b < a || isnan(b) ? b : a;
	case TRIGA_MAX:
		return b > a || isnan(b) ? b : a;
	case TRIGA_PRELU:
		return a < 0 ? a * b : a;
	case TRIGA_POW:
		return pow(a, b);
	case TRIGA_MOD:
		return floored_mod(a, b);
	case TRIGA_FMOD:
		return fmod(a, b);
	case TRIGA_EQUAL:
		return a == b;
	case TRIGA_LESS:
		return a < b;
	default:
		return a <= b;
	}
}

/* Integers are worked on as unsigned, which wraps round; @is_signed tells how to read them. */
static bool is_less(uint64_t a, uint64_t b, bool is_signed)
{
	return is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t divide(uint32_t kind, uint64_t a, uint64_t b, bool is_signed)
{
	bool a_negative = is_less(a, 0, is_signed), b_negative = is_less(b, 0, is_signed);
	uint64_t quotient = (a_negative ? -a : a) / (b_negative ? -b : b);
	uint64_t rest;

	if (a_negative != b_negative)
		quotient = -quotient;
	rest = a - quotient * b;
	if (kind == TRIGA_DIV)
		return quotient;
	return kind == TRIGA_MOD && rest && a_negative != b_negative ? rest + b : rest;
}

static uint64_t power(uint64_t base, uint64_t exponent, bool is_signed)
{
	uint64_t result = 1;

	/* Only 1 and -1 have a reciprocal that is not cut to 0, and it is themselves. */
	if (is_less(exponent, 0, is_signed) && base != 1 && base != UINT64_MAX)
		return 0;
	for (; exponent; exponent >>= 1) {
		if (exponent & 1)
			result *= base;
		base *= base;
	}
	return result;
}

static uint64_t on_integers(uint32_t kind, uint64_t a, uint64_t b, bool is_signed)
{
	switch (kind) {
	case TRIGA_ADD:
		return a + b;
	case TRIGA_SUB:
		return a - b;
	case TRIGA_MUL:
		return a * b;
	case TRIGA_MIN:
		return is_less(b, a, is_signed) ? b : a;
	case TRIGA_MAX:
		return is_less(a, b, is_signed) ? b : a;
	case TRIGA_PRELU:
		return is_less(a, 0, is_signed) ? a * b : a;
	case TRIGA_POW:
		return power(a, b, is_signed);
	case TRIGA_EQUAL:
		return a == b;
	case TRIGA_LESS:
		return is_less(a, b, is_signed);
	case TRIGA_LESS_EQUAL:
		return !is_less(b, a, is_signed);
	case TRIGA_AND:
		return a & b;
	case TRIGA_OR:
		return a | b;
	case TRIGA_XOR:
		return a ^ b;
	default:
		return divide(kind, a, b, is_signed);
	}
}

static bool divides_by_zero(uint32_t kind, int64_t a, int64_t b, bool is_signed)
{
	if (kind == TRIGA_POW)
		return !a && is_signed && b < 0;
	return !b && (kind == TRIGA_DIV || kind == TRIGA_MOD || kind == TRIGA_FMOD);
}

/* Sums and products, which fold whole weight tensors, get loops of their own. */
static void apply_to_reals(uint32_t kind, union wide *a, const union wide *b, int64_t count)
{
	if (kind == TRIGA_ADD) {
		for (int64_t i = 0; i < count; i++)
			a[i].real += b[i].real;
	} else if (kind == TRIGA_MUL) {
		for (int64_t i = 0; i < count; i++)
			a[i].real *= b[i].real;
	} else {
		for (int64_t i = 0; i < count; i++)
			a[i].real = on_reals(kind, a[i].real, b[i].real);
	}
}

int binary_apply(uint32_t kind, enum triga_type type, union wide *a, const union wide *b,
		 int64_t count)
{
	bool is_signed = type != TRIGA_UINT64;

	if (triga_type_is_float(type)) {
		apply_to_reals(kind, a, b, count);
		return 0;
	}
	for (int64_t i = 0; i < count; i++) {
		if (divides_by_zero(kind, a[i].integer, b[i].integer, is_signed))
			return triga_fail(-EDOM, "an integer is divided by zero");
		a[i].integer = (int64_t)on_integers(kind, a[i].integer, b[i].integer, is_signed);
	}
	return 0;
}

void binary_fold(uint32_t kind, enum triga_type type, union wide *total, const union wide *items,
		 int64_t count)
{
	bool is_float = triga_type_is_float(type);
	union wide result = *total;

	for (int64_t i = 0; i < count; i++) {
		if (is_float)
			result.real = on_reals(kind, result.real, items[i].real);
		else
			result.integer = (int64_t)on_integers(
				kind, result.integer, items[i].integer, type != TRIGA_UINT64);
	}
	*total = result;
}

union wide binary_neutral(uint32_t kind, enum triga_type type)
{
	union wide neutral = { .real = kind == TRIGA_MUL };

	if (kind == TRIGA_MIN)
		neutral.real = INFINITY;
	else if (kind == TRIGA_MAX && type != TRIGA_BOOL)
		neutral.real = -INFINITY;
	elements_convert(TRIGA_FLOAT64, type, &neutral, 1);
	return neutral;
}

static int check_kind(uint32_t kind, const struct triga_value *value)
{
	int err = check_range(kind, 1, ARRAY_SIZE(kinds) - 1, "the binary function's number");

	return err ?: check_class(value, kinds[kind].types, "the first input");
}

int binary_check_combiner(uint32_t kind, const struct triga_value *value)
{
	int err = check_kind(kind, value);

	if (!err && kinds[kind].compares)
		return triga_fail(-EINVAL, "%s cannot combine updates", kinds[kind].name);
	return err;
}

static COLD int binary_infer(struct triga_node *node)
{
	struct triga_value *output = output_like_input(node);
	const struct triga_value *b = node->inputs[1];
	uint32_t kind = node->attrs.binary.kind;
	int err = check_kind(kind, node->inputs[0]);

	if (err)
		return err;
	if (kind == TRIGA_POW)
		err = check_class(b, NUMBERS, "the exponent");
	else
		err = check_type(b, output->type, "the second input");
	if (kinds[kind].compares)
		output->type = TRIGA_BOOL;
	return err ?: shape_broadcast(&output->shape, &b->shape);
}

static const char *binary_type(const struct triga_node *node)
{
	return kinds[node->attrs.binary.kind].name;
}

void walk_output(const struct triga_node *node, struct walk *walk)
{
	const struct triga_shape *shape = &node->outputs[0]->shape;
	struct triga_view views[WALK_VIEWS];

	for (size_t i = 0; i < node->input_count; i++)
		view_dense_broadcast(&node->inputs[i]->shape, shape->rank, &views[i]);
	walk_start(walk, shape, views, node->input_count, CHUNK);
}

static int binary_evaluate(const struct triga_node *node, const void *const *inputs,
			   void *const *outputs, void *scratch)
{
	enum triga_type to = node->outputs[0]->type;
	enum triga_type work = node->inputs[1]->type;
	union wide sides[2][CHUNK];
	struct walk walk;
	int err = 0;

	/* Only a power's types differ. Between integers, the exponent's sign is what matters. */
	if (triga_type_is_float(node->inputs[0]->type) || triga_type_is_float(work))
		work = TRIGA_FLOAT64;
	walk_output(node, &walk);
	while (!err && walk_next(&walk)) {
		for (int i = 0; i < 2; i++) {
			elements_load(node->inputs[i]->type, inputs[i], walk.offsets[i],
				      walk.steps[i], walk.length, sides[i]);
			elements_convert(node->inputs[i]->type, work, sides[i], walk.length);
		}
		err = binary_apply(node->attrs.binary.kind, work, sides[0], sides[1], walk.length);
		elements_convert(work, to, sides[0], walk.length);
		elements_store(to, outputs[0], walk.done, 1, walk.length, sides[0]);
	}
	return err;
}

const struct op_descriptor op_binary = {
	.name = "binary",
	.attrs_bytes = sizeof(struct triga_binary_attrs),
	.min_inputs = 2,
	.max_inputs = 2,
	.outputs = 1,
	.infer = binary_infer,
	.type = binary_type,
	.flops = flops_per_output,
	.evaluate = binary_evaluate,
};

static COLD int select_infer(struct triga_node *node)
{
	struct triga_value *output = output_like_input(node);
	int err = check_type(node->inputs[0], TRIGA_BOOL, "the condition");

	output->type = node->inputs[1]->type;
	if (!err)
		err = check_type(node->inputs[2], output->type, "the second choice");
	for (int i = 1; i <= 2 && !err; i++)
		err = shape_broadcast(&output->shape, &node->inputs[i]->shape);
	return err;
}

static int select_evaluate(const struct triga_node *node, const void *const *inputs,
			   void *const *outputs, void *scratch)
{
	enum triga_type type = node->outputs[0]->type;
	union wide sides[3][CHUNK];
	struct walk walk;

	walk_output(node, &walk);
	while (walk_next(&walk)) {
		for (int i = 0; i < 3; i++)
			elements_load(node->inputs[i]->type, inputs[i], walk.offsets[i],
				      walk.steps[i], walk.length, sides[i]);
		for (int64_t i = 0; i < walk.length; i++)
			sides[0][i] = sides[sides[0][i].integer ? 1 : 2][i];
		elements_store(type, outputs[0], walk.done, 1, walk.length, sides[0]);
	}
	return 0;
}

const struct op_descriptor op_select = {
	.name = "select",
	.min_inputs = 3,
	.max_inputs = 3,
	.outputs = 1,
	.infer = select_infer,
	.flops = flops_per_output,
	.evaluate = select_evaluate,
};
