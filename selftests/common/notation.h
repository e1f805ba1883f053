/* SPDX-License-Identifier: MIT */
/*
 * Tensors as text, for tests of graphs:
 *
 *	float32[2,?]		an input; [] is a scalar and [...] an unknown rank
 *	int64[3] = 4 5 6	a constant
 *	int8[2,3] = 1 ..	".." counts on by one to the end, and "~" repeats the last
 */
#ifndef TRIGA_SELFTESTS_NOTATION_H
#define TRIGA_SELFTESTS_NOTATION_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <triga/builder.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define NOTATION_ELEMENTS 1024

struct notated {
	enum triga_type type;
	struct triga_shape shape;
	bool has_data;
	union {
		double reals[NOTATION_ELEMENTS];
		int64_t ints[NOTATION_ELEMENTS];
	};
};

void notation_parse(const char *text, struct notated *tensor);
const struct triga_value *notation_add(struct triga_graph *graph, const struct notated *tensor);
const struct triga_value *notation_value(struct triga_graph *graph, const char *text);

/* Get the type, shape and, for a constant, the data of @value. */
void notation_read(struct triga_graph *graph, const struct triga_value *value,
		   struct notated *tensor);

/* Whether they agree, floats to within their type's rounding. If not, it prints how. */
bool notation_agrees(const struct notated *actual, const struct notated *expected);
bool notation_matches(struct triga_graph *graph, const struct triga_value *value, const char *text);

#define assert_value(graph, value, text) assert_true(notation_matches(graph, value, text))

/* Whether the thread's message holds @text. If not, it prints the message. */
bool message_holds(const char *text);

/* A cmocka test whose state is a new graph. */
int graph_test_setup(void **state);
int graph_test_teardown(void **state);
#define graph_test(test) \
	cmocka_unit_test_setup_teardown(test, graph_test_setup, graph_test_teardown)

#endif
