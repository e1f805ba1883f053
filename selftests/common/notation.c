// SPDX-License-Identifier: MIT
/* Tensors as text. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "notation.h"

static enum triga_type wide_type(enum triga_type type)
{
	if (triga_type_is_float(type))
		return TRIGA_FLOAT64;
	return type == TRIGA_UINT64 ? TRIGA_UINT64 : TRIGA_INT64;
}

static const char *parse_type(const char *text, enum triga_type *type)
{
	size_t length = strcspn(text, "[");

	for (*type = TRIGA_FLOAT32; triga_type_bits(*type); (*type)++) {
		const char *name = triga_type_name(*type);

		if (strlen(name) == length && !strncmp(text, name, length))
			return text + length + 1;
	}
	fail_msg("\"%s\" has no type", text);
	return text;
}

static const char *parse_shape(const char *text, struct triga_shape *shape)
{
	if (*text == '.')
		shape->rank = TRIGA_UNKNOWN;
	while (*text != ']' && *text != '.') {
		shape->dims[shape->rank++] = *text == '?' ? TRIGA_UNKNOWN : strtoll(text, NULL, 10);
		text += strcspn(text, ",]");
		text += *text == ',';
	}
	return text;
}

static void parse_data(const char *text, struct notated *tensor)
{
	int64_t count = triga_shape_elements(&tensor->shape);
	bool is_float = triga_type_is_float(tensor->type);

	assert_in_range(count, 0, NOTATION_ELEMENTS);
	for (int64_t i = 0; i < count; i++) {
		bool counts = !strcmp(text, " ..");
		char *end = NULL;

		if (i && is_float && (counts || !strcmp(text, " ~")))
			tensor->reals[i] = tensor->reals[i - 1] + counts;
		else if (i && (counts || !strcmp(text, " ~")))
			tensor->ints[i] = tensor->ints[i - 1] + counts;
		else if (is_float)
			tensor->reals[i] = strtod(text, &end);
		else
			tensor->ints[i] = (int64_t)strtoull(text, &end, 10);
		assert_ptr_not_equal(end, text);
		text = end ?: text;
	}
	assert_null(strpbrk(text, "0123456789"));
}

void notation_parse(const char *text, struct notated *tensor)
{
	memset(tensor, 0, sizeof(*tensor));
	text = strchr(parse_shape(parse_type(text, &tensor->type), &tensor->shape), '=');
	tensor->has_data = text;
	if (text)
		parse_data(text + 1, tensor);
}

const struct triga_value *notation_add(struct triga_graph *graph, const struct notated *tensor)
{
	const struct triga_value *wide;

	if (!tensor->has_data)
		return triga_graph_add_input(graph, NULL, tensor->type, &tensor->shape);
	wide = triga_graph_add_constant(graph, wide_type(tensor->type), &tensor->shape,
					tensor->ints, 0);
	return triga_graph_add_cast(graph, wide, tensor->type);
}

const struct triga_value *notation_value(struct triga_graph *graph, const char *text)
{
	struct notated tensor;

	notation_parse(text, &tensor);
	return notation_add(graph, &tensor);
}

void notation_read(struct triga_graph *graph, const struct triga_value *value,
		   struct notated *tensor)
{
	memset(tensor, 0, sizeof(*tensor));
	tensor->type = triga_value_type(value);
	tensor->shape = *triga_value_shape(value);
	tensor->has_data = triga_value_is_constant(value) &&
			   triga_shape_elements(&tensor->shape) <= NOTATION_ELEMENTS;
	if (!tensor->has_data)
		return;
	value = triga_graph_add_cast(graph, value, wide_type(tensor->type));
	assert_int_equal(triga_value_read(value, tensor->ints), 0);
}

static bool reals_agree(enum triga_type type, double actual, double expected)
{
	double tolerance = triga_type_bits(type) == 16 ? 4e-3 : 2e-6;

	if (!isfinite(expected))
		return actual == expected || (isnan(actual) && isnan(expected));
	return fabs(actual - expected) <= tolerance * fmax(fabs(expected), 0.1);
}

static bool elements_agree(const struct notated *actual, const struct notated *expected, int64_t i)
{
	if (!triga_type_is_float(actual->type)) {
		if (actual->ints[i] == expected->ints[i])
			return true;
		print_error("element %" PRId64 " is %" PRId64 ", not %" PRId64 "\n", i,
			    actual->ints[i], expected->ints[i]);
		return false;
	}
	if (reals_agree(actual->type, actual->reals[i], expected->reals[i]))
		return true;
	print_error("element %" PRId64 " is %.9g, not %.9g\n", i, actual->reals[i],
		    expected->reals[i]);
	return false;
}

bool notation_agrees(const struct notated *actual, const struct notated *expected)
{
	int64_t count = expected->has_data ? triga_shape_elements(&expected->shape) : 0;
	char text[TRIGA_SHAPE_TEXT];

	if (actual->type != expected->type ||
	    !triga_shape_equal(&actual->shape, &expected->shape) ||
	    (expected->has_data && !actual->has_data)) {
		print_error("got %s%s %s data; the last message is: %s\n",
			    triga_type_name(actual->type), triga_shape_text(&actual->shape, text),
			    actual->has_data ? "with" : "without", triga_error());
		return false;
	}
	for (int64_t i = 0; i < count; i++) {
		if (!elements_agree(actual, expected, i))
			return false;
	}
	return true;
}

bool notation_matches(struct triga_graph *graph, const struct triga_value *value, const char *text)
{
	struct notated actual, expected;

	notation_read(graph, value, &actual);
	notation_parse(text, &expected);
	return notation_agrees(&actual, &expected);
}

bool message_holds(const char *text)
{
	if (strstr(triga_error(), text))
		return true;
	print_error("the message is: %s\n", triga_error());
	return false;
}

int graph_test_setup(void **state)
{
	return triga_graph_create((struct triga_graph **)state);
}

int graph_test_teardown(void **state)
{
	triga_graph_destroy(*state);
	return 0;
}
