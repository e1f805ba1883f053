// SPDX-License-Identifier: MIT
/* Checks of attributes and inputs, and the words for their messages. */
#include <stdio.h>

#include "ir/ops/ops.h"

struct phrase shape_phrase(const struct triga_shape *shape)
{
	struct phrase phrase;

	triga_shape_text(shape, phrase.text);
	return phrase;
}

struct phrase input_phrase(const struct triga_value *value)
{
	const char *name = value_describe(value);
	struct phrase phrase = { "the input" };

	if (name[0])
		snprintf(phrase.text, sizeof(phrase.text), "input \"%.160s\"", name);
	return phrase;
}

enum type_class type_class_of(enum triga_type type)
{
	if (type == TRIGA_BOOL)
		return BOOLS;
	return triga_type_is_float(type) ? FLOATS : INTEGERS;
}

int check_range(int64_t number, int64_t lowest, int64_t highest, const char *what)
{
	if (number >= lowest && number <= highest)
		return 0;
	if (lowest == highest)
		return triga_fail(-EINVAL, "%s is %" PRId64 ", but must be %" PRId64, what, number,
				  lowest);
	return triga_fail(-EINVAL, "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
			  what, number, lowest, highest);
}

/* Fail with `WHAT "NAME" has PROPERTY ACTUAL, but needs WANTED`. */
static int mismatch(const struct triga_value *value, const char *what, const char *property,
		    const char *actual, const char *wanted)
{
	const char *name = value_describe(value);

	return triga_fail(-EINVAL, "%s%s%.160s%s has %s %s, but needs %s", what,
			  name[0] ? " \"" : "", name, name[0] ? "\"" : "", property, actual,
			  wanted);
}

static int wrong_shape(const struct triga_value *value, const char *what, const char *wanted)
{
	return mismatch(value, what, "shape", shape_phrase(&value->shape).text, wanted);
}

int check_class(const struct triga_value *value, enum type_class classes, const char *what)
{
	static const char *const names[ALL_TYPES] = {
		[FLOATS] = "a float type",
		[INTEGERS] = "an integer type",
		[NUMBERS] = "a float or integer type",
		[BOOLS] = "bool",
		[FLOATS | BOOLS] = "a float type or bool",
		[INTEGERS | BOOLS] = "an integer type or bool",
	};

	if (!value || type_class_of(value->type) & classes)
		return 0;
	return mismatch(value, what, "type", triga_type_name(value->type), names[classes]);
}

int check_type(const struct triga_value *value, enum triga_type type, const char *what)
{
	if (!value || value->type == type)
		return 0;
	return mismatch(value, what, "type", triga_type_name(value->type), triga_type_name(type));
}

int check_rank(const struct triga_value *value, int lowest, int highest, const char *what)
{
	int rank = triga_value_shape(value)->rank;
	struct phrase wanted;

	if (rank < 0 || (rank >= lowest && rank <= highest))
		return 0;
	if (lowest == highest)
		snprintf(wanted.text, sizeof(wanted.text), "rank %d", lowest);
	else
		snprintf(wanted.text, sizeof(wanted.text), "a rank from %d to %d", lowest, highest);
	return wrong_shape(value, what, wanted.text);
}

int check_single(const struct triga_value *value, const char *what)
{
	for (int axis = 0; value && axis < value->shape.rank; axis++) {
		if (value->shape.dims[axis] >= 0 && value->shape.dims[axis] != 1)
			return wrong_shape(value, what, "exactly one element");
	}
	return 0;
}

int check_shape(const struct triga_value *value, const struct triga_shape *shape, const char *what)
{
	struct triga_shape actual = *triga_value_shape(value);
	bool fits = actual.rank == shape->rank;

	if (actual.rank < 0 || shape->rank < 0)
		return 0;
	for (int axis = 0; fits && axis < shape->rank; axis++)
		fits = dim_merge(&actual.dims[axis], shape->dims[axis]);
	return fits ? 0 : wrong_shape(value, what, shape_phrase(shape).text);
}

int check_broadcasts(const struct triga_value *value, enum triga_type type,
		     const struct triga_shape *shape, const char *what)
{
	struct triga_shape actual = *triga_value_shape(value);
	int lead = shape->rank - actual.rank;
	char wanted[TRIGA_SHAPE_TEXT + sizeof("to broadcast to ")];
	bool fits = lead >= 0;

	for (int axis = 0; fits && axis < actual.rank; axis++)
		fits = actual.dims[axis] == 1 ||
		       dim_merge(&actual.dims[axis], shape->dims[lead + axis]);
	if (fits || shape->rank < 0)
		return check_type(value, type, what);
	snprintf(wanted, sizeof(wanted), "to broadcast to %s", shape_phrase(shape).text);
	return wrong_shape(value, what, wanted);
}
