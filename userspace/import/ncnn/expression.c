// SPDX-License-Identifier: MIT
/*
 * Lists such as "-1,*(0h,2)", by which Reshape, Crop and Interp take sizes from their inputs.
 * The notation is prefix, so brackets and commas only divide words, and a stack does the rest.
 */
#include <string.h>

#include "common/text.h"
#include "ncnn/layer.h"

#define MAX_EXPRESSION_BYTES 255

enum operands {
	AS_THEY_ARE,
	AS_FLOATS,
	FLOORED, /* the result, if they are floats */
	TO_INTEGER, /* the result */
};

static const struct function {
	const char *word;
	enum operands operands;
	enum triga_binary binary;
	enum triga_unary unary;
} functions[] = {
	{ "+", AS_THEY_ARE, TRIGA_ADD },
	{ "-", AS_THEY_ARE, TRIGA_SUB },
	{ "*", AS_THEY_ARE, TRIGA_MUL },
	{ "//", FLOORED, TRIGA_DIV },
	{ "/", AS_FLOATS, TRIGA_DIV },
	{ "max", AS_THEY_ARE, TRIGA_MAX },
	{ "min", AS_THEY_ARE, TRIGA_MIN },
	{ "pow", AS_FLOATS, TRIGA_POW },
	{ "fmod", AS_FLOATS, TRIGA_FMOD },
	{ "remainder", AS_FLOATS, TRIGA_MOD },
	{ "and", AS_THEY_ARE, TRIGA_AND },
	{ "or", AS_THEY_ARE, TRIGA_OR },
	{ "xor", AS_THEY_ARE, TRIGA_XOR },
	{ "abs", AS_THEY_ARE, .unary = TRIGA_ABS },
	{ "neg", AS_THEY_ARE, .unary = TRIGA_NEG },
	{ "sign", AS_THEY_ARE, .unary = TRIGA_SIGN },
	{ "square", AS_THEY_ARE, .unary = TRIGA_SQUARE },
	{ "trunc", TO_INTEGER, .unary = TRIGA_IDENTITY },
	{ "ceil", TO_INTEGER, .unary = TRIGA_CEIL },
	{ "floor", TO_INTEGER, .unary = TRIGA_FLOOR },
	{ "round", TO_INTEGER, .unary = TRIGA_ROUND },
	{ "sqrt", AS_FLOATS, .unary = TRIGA_SQRT },
	{ "exp", AS_FLOATS, .unary = TRIGA_EXP },
	{ "log", AS_FLOATS, .unary = TRIGA_LOG },
	{ "reciprocal", AS_FLOATS, .unary = TRIGA_RECIPROCAL },
	{ 0 },
};

static const struct triga_value *call(struct triga_graph *graph, const struct function *function,
				      const struct triga_value *a, const struct triga_value *b)
{
	bool real = function->operands == AS_FLOATS || triga_value_type(a) == TRIGA_FLOAT32 ||
		    triga_value_type(b) == TRIGA_FLOAT32;

	if (real) {
		a = emit_cast(graph, a, TRIGA_FLOAT32);
		b = emit_cast(graph, b, TRIGA_FLOAT32);
	}
	if (function->binary) {
		a = emit_binary(graph, function->binary, a, b);
		return real && function->operands == FLOORED ? emit_unary(graph, TRIGA_FLOOR, a) :
							       a;
	}
	if (function->operands != TO_INTEGER)
		return emit_unary(graph, function->unary, a);
	if (real)
		a = function->unary == TRIGA_ROUND ? emit_round_away(graph, a) :
						     emit_unary(graph, function->unary, a);
	return emit_cast(graph, a, TRIGA_INT64);
}

/* A length that the blob lacks is 1, as is its batch, n. */
static const struct triga_value *length_of(struct ncnn_layer *layer, size_t input, int letter)
{
	struct triga_graph *graph = layer->graph;
	const struct triga_value *x = layer_input(layer, input);

	if (letter == 'w' || letter == 'h')
		return emit_dim(graph, x, letter == 'w' ? -1 : -2);
	if (letter == 'c' && layer_rank(layer, x) >= 4)
		return emit_dim(graph, x, 1);
	return letter == 'd' && layer_rank(layer, x) > 4 ? emit_dim(graph, x, 2) :
							   EMIT_INTS(graph, 1);
}

static const struct triga_value *read_operand(struct ncnn_layer *layer, struct wire_span word)
{
	struct triga_graph *graph = layer->graph;
	int64_t integer;
	float real;

	if (word.bytes == 2 && word.data[0] >= '0' && word.data[0] <= '9' && word.data[1] &&
	    strchr("whdcn", word.data[1]))
		return length_of(layer, word.data[0] - '0', word.data[1]);
	if (text_int(word, &integer))
		return EMIT_INTS(graph, integer);
	if (!text_float(word, &real))
		return layer_refuse(layer, "\"%.*s\" is not supported in an expression",
				    TEXT_ARGS(word, 40));
	if (real > INT16_MIN && real < INT16_MAX && real == (float)(int)real)
		return EMIT_INTS(graph, (int)real);
	return triga_graph_add_constant(graph, TRIGA_FLOAT32, TRIGA_SHAPE(1), &real, 0);
}

static bool divides_words(int letter)
{
	return letter == '(' || letter == ')' || letter == ',';
}

/* Take the last word off @text; it is empty if @text ends in a divider. */
static struct wire_span last_word(struct wire_span *text)
{
	size_t end = text->bytes, start = end;

	while (start && !divides_words(text->data[start - 1]))
		start--;
	text->bytes = start ? start - 1 : 0;
	return (struct wire_span){ text->data + start, end - start };
}

/* Returns the new depth of the @stack. */
static int step(struct ncnn_layer *layer, struct wire_span word, const struct triga_value **stack,
		int depth)
{
	const struct function *function = functions;
	int count;

	while (function->word && !wire_equals(word, function->word))
		function++;
	if (!function->word) {
		stack[depth] = read_operand(layer, word);
		return depth + 1;
	}
	count = function->binary ? 2 : 1;
	if (depth < count) {
		layer_invalid(layer, "\"%s\" lacks an operand", function->word);
		return depth;
	}
	stack[depth - count] = call(layer->graph, function, stack[depth - 1], stack[depth - count]);
	return depth - count + 1;
}

int layer_expression(struct ncnn_layer *layer, int key, const struct triga_value **results,
		     int room)
{
	const struct ncnn_param *param = layer->params[key];
	const struct triga_value *stack[MAX_EXPRESSION_BYTES];
	struct wire_span text;
	int depth = 0;

	if (!param || param->form != NCNN_STRING)
		return 0;
	layer_skip(layer, key, key);
	text = param->text;
	if (text.bytes > MAX_EXPRESSION_BYTES) {
		layer_invalid(layer, "an expression has over %d bytes", MAX_EXPRESSION_BYTES);
		return 0;
	}
	while (text.bytes) {
		struct wire_span word = last_word(&text);

		if (word.bytes)
			depth = step(layer, word, stack, depth);
	}
	if (depth > room) {
		layer_invalid(layer, "parameter %d gives %d numbers, but takes at most %d", key,
			      depth, room);
		return 0;
	}
	for (int i = 0; i < depth; i++)
		results[i] = emit_cast(layer->graph, stack[depth - 1 - i], TRIGA_INT64);
	return depth;
}
