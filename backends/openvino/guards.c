// SPDX-License-Identifier: MIT
#include <math.h>

#include "guards.h"

enum {
	CLASS_MINUS_INFINITY,
	CLASS_NUMBER,
	CLASS_NAN,
};

static int choose(struct ir *ir, int condition, int if_true, int if_false)
{
	return IR_LAYER(ir, "Select", 1, "auto_broadcast='numpy'", condition, if_true, if_false);
}

static int compare(struct ir *ir, const char *type, int x, float number)
{
	return ir_binary(ir, type, x, ir_float(ir, number));
}

int guard_nan(struct ir *ir, int x, int y)
{
	return ir->unguarded ? y : choose(ir, ir_binary(ir, "Equal", x, x), y, x);
}

int guard_large(struct ir *ir, int x, int y, float limit)
{
	return ir->unguarded ? y : choose(ir, compare(ir, "Less", x, limit), y, x);
}

int guard_classes(struct ir *ir, int x)
{
	int lowest = ir_float(ir, CLASS_MINUS_INFINITY);
	int number = ir_float(ir, CLASS_NUMBER);
	int classes = choose(ir, compare(ir, "Equal", x, -INFINITY), lowest, number);
	int nan = ir_float(ir, CLASS_NAN);

	return choose(ir, ir_binary(ir, "Equal", x, x), classes, nan);
}

int guard_maxima(struct ir *ir, int maxima, int classes)
{
	int lowest = ir_float(ir, -INFINITY);
	int nan = ir_float(ir, NAN);

	maxima = choose(ir, compare(ir, "Equal", classes, CLASS_MINUS_INFINITY), lowest, maxima);
	return choose(ir, compare(ir, "Equal", classes, CLASS_NAN), nan, maxima);
}
