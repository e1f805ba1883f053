// SPDX-License-Identifier: MIT
/*
 * A .param file has a magic number, the counts of layers and blobs, and a line for each layer:
 * type, name, counts of inputs and outputs, their names, and parameters as KEY=VALUE.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "ncnn/param.h"

#define MAGIC "7767517"

/* The key of an array that starts with its length is this, less the real key. */
#define COUNTED_ARRAY (-23300)

struct parser {
	struct ncnn_net *net;
	struct triga_graph *graph;
	struct text_scanner scanner;
};

static struct text_scanner open_source(const struct triga_source *source)
{
	return text_open((struct wire_span){ source->data, source->bytes });
}

bool ncnn_is_param(const struct triga_source *source)
{
	struct text_scanner scanner = open_source(source);
	size_t length = strlen(MAGIC);

	return text_peek(&scanner) >= 0 && scanner.rest.bytes >= length &&
	       !memcmp(scanner.rest.data, MAGIC, length);
}

static TRIGA_PRINTF(2, 3) bool fail(struct parser *parser, const char *format, ...)
{
	va_list arguments;
	char text[512];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	triga_graph_fail(parser->graph, -EINVAL, "line %zu: %s", parser->scanner.line, text);
	return false;
}

/* A new element at the end of the list that @list points to, whose room is a power of two. */
static void *append(struct parser *parser, void *list, size_t *count, size_t size)
{
	char *elements;

	memcpy(&elements, list, sizeof(elements));
	if (!(*count & (*count - 1)))
		elements = reallocarray(elements, *count ? 2 * *count : 1, size);
	if (!elements) {
		triga_graph_fail(parser->graph, -ENOMEM, "out of memory");
		return NULL;
	}
	memcpy(list, &elements, sizeof(elements));
	return memset(elements + (*count)++ * size, 0, size);
}

#define APPEND(parser, list, count) append(parser, &(list), &(count), sizeof(*(list)))

static bool read_name(struct parser *parser, struct wire_span *rest, struct wire_span *name,
		      const char *what)
{
	if (!text_next_word(rest, name))
		return fail(parser, "%s is missing", what);
	if (name->bytes >= NCNN_NAME_BYTES || memchr(name->data, 0, name->bytes))
		return fail(parser, "%s has a NUL, or over %d bytes", what, NCNN_NAME_BYTES - 1);
	return true;
}

static bool read_count(struct parser *parser, struct wire_span *rest, size_t *count, int most,
		       const char *what)
{
	struct wire_span word;
	int64_t number;

	if (!read_name(parser, rest, &word, what))
		return false;
	if (!text_int(word, &number) || number < 0 || number > most)
		return fail(parser, "%s is \"%.*s\", but must be from 0 to %d", what,
			    TEXT_ARGS(word, 40), most);
	*count = number;
	return true;
}

static bool has_real_form(struct wire_span word)
{
	for (size_t i = 0; i < word.bytes; i++) {
		if (word.data[i] > '9' || word.data[i] == '.')
			return true;
	}
	return false;
}

/* In a list without a length, the first number sets the form of all. */
static bool read_number(struct parser *parser, struct wire_span word, struct ncnn_param *param,
			bool counted)
{
	union ncnn_number *number = APPEND(parser, parser->net->numbers, parser->net->number_count);
	int64_t integer;

	if (!number)
		return false;
	if (counted || !param->count)
		param->form = has_real_form(word) ? NCNN_REALS : NCNN_INTEGERS;
	param->count++;
	if (param->form == NCNN_REALS && text_float(word, &number->real))
		return true;
	if (param->form == NCNN_REALS || !text_int(word, &integer))
		return fail(parser, "parameter %d has \"%.*s\" in place of a number", param->key,
			    TEXT_ARGS(word, 40));
	/* Converters write the end of a slice that takes the rest as they found it. */
	number->integer = integer > INT32_MAX ? INT32_MAX :
			  integer < INT32_MIN ? INT32_MIN :
						(int32_t)integer;
	return true;
}

static bool read_numbers(struct parser *parser, struct wire_span value, struct ncnn_param *param,
			 bool counted)
{
	struct wire_span piece = { 0 };
	int64_t length = 0;

	param->first = parser->net->number_count;
	param->is_array = counted || memchr(value.data, ',', value.bytes);
	if (counted && !(text_next_piece(&value, ',', &piece) && text_int(piece, &length)))
		return fail(parser, "the array of parameter %d has no length", param->key);
	while (text_next_piece(&value, ',', &piece)) {
		if (!read_number(parser, piece, param, counted))
			return false;
	}
	if (counted && (uint64_t)length != param->count)
		return fail(parser, "the array of parameter %d has %zu numbers, not %" PRId64,
			    param->key, param->count, length);
	return true;
}

/* It starts at @value, and may reach into the @rest of the line. */
static bool read_quoted(struct parser *parser, struct wire_span value, struct wire_span *rest,
			struct ncnn_param *param)
{
	const uint8_t *start = value.data + 1, *limit = rest->data + rest->bytes;
	const uint8_t *end = memchr(start, '"', limit - start);

	if (!end)
		return fail(parser, "the string of parameter %d has no end", param->key);
	param->form = NCNN_STRING;
	param->text = (struct wire_span){ start, end - start };
	*rest = (struct wire_span){ end + 1, limit - end - 1 };
	return true;
}

static bool read_param(struct parser *parser, struct wire_span word, struct wire_span *rest)
{
	struct ncnn_param *param = APPEND(parser, parser->net->params, parser->net->param_count);
	struct wire_span value = word, name;
	int64_t key;
	bool counted;
	float special;

	if (!param)
		return false;
	if (!text_next_piece(&value, '=', &name) || !value.bytes || !text_int(name, &key))
		return fail(parser, "\"%.*s\" is not a parameter of the form KEY=VALUE",
			    TEXT_ARGS(word, 40));
	counted = key <= COUNTED_ARRAY;
	if (counted)
		key = COUNTED_ARRAY - key;
	if (key < 0 || key >= NCNN_KEYS)
		return fail(parser, "there is no parameter %" PRId64, key);
	param->key = (int)key;
	if (!counted && value.data[0] == '"')
		return read_quoted(parser, value, rest, param);
	if (counted || value.data[0] <= '9' || text_float(value, &special))
		return read_numbers(parser, value, param, counted);
	param->form = NCNN_STRING;
	param->text = value;
	return true;
}

static bool read_layer(struct parser *parser, struct wire_span rest)
{
	struct ncnn_line *line = APPEND(parser, parser->net->lines, parser->net->line_count);
	struct wire_span word;

	if (!line || !read_name(parser, &rest, &line->type, "the layer's type") ||
	    !read_name(parser, &rest, &line->name, "the layer's name") ||
	    !read_count(parser, &rest, &line->input_count, TRIGA_MAX_FILE_TENSORS,
			"the number of inputs") ||
	    !read_count(parser, &rest, &line->output_count, TRIGA_MAX_FILE_TENSORS,
			"the number of outputs"))
		return false;
	if (wire_equals(line->type, "pnnx.Input"))
		return fail(parser, "this is pnnx's own graph; give the .ncnn.param beside it");
	if (!line->output_count && !wire_equals(line->type, "Noop"))
		return fail(parser, "the layer has no outputs");
	line->first_blob = parser->net->blob_count;
	line->first_param = parser->net->param_count;
	for (size_t i = 0; i < line->input_count + line->output_count; i++) {
		struct ncnn_blob *blob =
			APPEND(parser, parser->net->blobs, parser->net->blob_count);

		if (!blob || !read_name(parser, &rest, &blob->name, "a blob's name"))
			return false;
	}
	for (; text_next_word(&rest, &word); line->param_count++) {
		if (!read_param(parser, word, &rest))
			return false;
	}
	return true;
}

static bool read_lines(struct parser *parser)
{
	struct wire_span rest = { 0 }, magic = { 0 };
	size_t layers = 0, blobs;

	text_next_line(&parser->scanner, &rest);
	if (!text_next_word(&rest, &magic) || !wire_equals(magic, MAGIC))
		return fail(parser, "it does not start with " MAGIC);
	if (!rest.bytes && !text_next_line(&parser->scanner, &rest))
		return fail(parser, "the file is truncated");
	if (!read_count(parser, &rest, &layers, TRIGA_MAX_FILE_NODES, "the number of layers") ||
	    !read_count(parser, &rest, &blobs, TRIGA_MAX_FILE_TENSORS, "the number of blobs"))
		return false;
	/* ncnn does not read past the stated layers, and some published nets have more. */
	while (parser->net->line_count < layers && text_next_line(&parser->scanner, &rest)) {
		if (!read_layer(parser, rest))
			return false;
	}
	if (parser->net->line_count < layers)
		return fail(parser, "the file is truncated: it has %zu of its %zu layers",
			    parser->net->line_count, layers);
	return layers ? true : fail(parser, "the net has no layers");
}

static int compare_names(const void *a, const void *b)
{
	return wire_compare(((const struct ncnn_blob *)a)->name,
			    ((const struct ncnn_blob *)b)->name);
}

/* @made: the outputs of all layers, sorted by name. */
static void link_inputs(struct parser *parser, const struct ncnn_line *line,
			const struct ncnn_blob *made, size_t count)
{
	struct ncnn_blob *blobs = parser->net->blobs;

	for (size_t i = line->first_blob; i < line->first_blob + line->input_count; i++) {
		const struct ncnn_blob *found =
			bsearch(&blobs[i], made, count, sizeof(*made), compare_names);

		if (!found || found->made_at > i) {
			triga_graph_fail(
				parser->graph, -EINVAL,
				"layer \"%.*s\": no earlier layer makes its input \"%.*s\"",
				TEXT_ARGS(line->name, NCNN_NAME_BYTES),
				TEXT_ARGS(blobs[i].name, NCNN_NAME_BYTES));
			return;
		}
		blobs[i].made_at = found->made_at;
		blobs[found->made_at].is_read = true;
	}
}

static void link_blobs(struct parser *parser)
{
	struct ncnn_net *net = parser->net;
	struct ncnn_blob *made = calloc(net->blob_count + 1, sizeof(*made));
	size_t count = 0;

	if (!made) {
		triga_graph_fail(parser->graph, -ENOMEM, "out of memory");
		return;
	}
	for (size_t i = 0; i < net->line_count; i++) {
		size_t first = net->lines[i].first_blob + net->lines[i].input_count;

		for (size_t at = first; at < first + net->lines[i].output_count; at++)
			made[count++] = (struct ncnn_blob){ net->blobs[at].name, at };
	}
	qsort(made, count, sizeof(*made), compare_names);
	for (size_t i = 1; i < count; i++) {
		if (!compare_names(&made[i - 1], &made[i]))
			triga_graph_fail(parser->graph, -EINVAL, "two blobs are called \"%.*s\"",
					 TEXT_ARGS(made[i].name, NCNN_NAME_BYTES));
	}
	for (size_t i = 0; i < net->line_count; i++)
		link_inputs(parser, &net->lines[i], made, count);
	free(made);
}

int ncnn_parse(struct ncnn_net *net, const struct triga_source *source, struct triga_graph *graph)
{
	struct parser parser = { net, graph, open_source(source) };

	*net = (struct ncnn_net){ 0 };
	if (read_lines(&parser))
		link_blobs(&parser);
	return triga_graph_status(graph);
}

void ncnn_release(struct ncnn_net *net)
{
	free(net->lines);
	free(net->blobs);
	free(net->params);
	free(net->numbers);
}
