// SPDX-License-Identifier: MIT
/* Parsing protobuf's text format into an array of fields. */
#include <stdlib.h>
#include <string.h>

#include "caffe/prototxt.h"

#define MAX_DEPTH 100
#define MAX_FIELDS (1u << 22)
#define FIRST_FIELDS 256
#define END_OF_FILE (-1)

/* A string is shorter than its text, so @text->strings needs no more room than the file. */
struct parser {
	struct triga_graph *graph;
	struct text_scanner scanner;
	struct prototxt *text;
	size_t count;
	size_t room;
	size_t string_bytes;
};

static bool is_letter(int byte)
{
	return byte == '_' || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static bool is_in_word(int byte)
{
	return is_letter(byte) || (byte >= '0' && byte <= '9') || byte == '.' || byte == '-' ||
	       byte == '+';
}

static struct wire_span take_word(struct text_scanner *scanner)
{
	size_t bytes = 0;

	text_peek(scanner);
	while (bytes < scanner->rest.bytes && is_in_word(scanner->rest.data[bytes]))
		bytes++;
	return text_take(scanner, bytes);
}

static bool accept(struct text_scanner *scanner, int byte)
{
	return text_peek(scanner) == byte && text_take(scanner, 1).bytes;
}

static bool expected(struct parser *parser, const char *what)
{
	int next = text_peek(&parser->scanner);
	size_t line = parser->scanner.line;

	if (next == END_OF_FILE)
		triga_graph_fail(parser->graph, -EINVAL,
				 "the file is truncated: it ends at line %zu, before %s", line,
				 what);
	else if (next > ' ' && next <= '~')
		triga_graph_fail(parser->graph, -EINVAL, "line %zu: expected %s, but found '%c'",
				 line, what, next);
	else
		triga_graph_fail(parser->graph, -EINVAL,
				 "line %zu: expected %s, but found the byte 0x%02x", line, what,
				 next);
	return false;
}

/* The field is valid until the next is added. */
static struct field *add_field(struct parser *parser, struct wire_span name, enum field_kind kind)
{
	struct field *fields = parser->text->fields;

	if (parser->count == MAX_FIELDS) {
		triga_graph_fail(parser->graph, -E2BIG, "the file is past the limit of %u fields",
				 MAX_FIELDS);
		return NULL;
	}
	if (parser->count == parser->room) {
		parser->room = parser->room ? 2 * parser->room : FIRST_FIELDS;
		fields = realloc(fields, parser->room * sizeof(*fields));
		if (!fields) {
			triga_graph_fail(parser->graph, -ENOMEM, "out of memory");
			return NULL;
		}
		parser->text->fields = fields;
	}
	fields[parser->count] =
		(struct field){ .name = name, .line = parser->scanner.line, .kind = kind };
	return &fields[parser->count++];
}

/* Take a byte, which does not end the line. 0 if there is none. */
static int take_byte(struct text_scanner *scanner)
{
	int byte = scanner->rest.bytes ? scanner->rest.data[0] : 0;

	return byte != '\n' && byte != '\r' && text_take(scanner, 1).bytes ? byte : 0;
}

/* The value of up to @most digits; 0 if there are none. */
static int take_digits(struct text_scanner *scanner, int base, int most)
{
	static const char digits[] = "0123456789abcdef";
	int value = 0;

	for (; most && scanner->rest.bytes; most--) {
		int byte = scanner->rest.data[0];
		const char *digit = memchr(digits, is_letter(byte) ? byte | 0x20 : byte, base);

		if (!digit)
			break;
		value = value * base + (int)(digit - digits);
		text_take(scanner, 1);
	}
	return value;
}

/* The byte that the text after a backslash stands for; 0 if there is none. */
static int take_escape(struct text_scanner *scanner)
{
	static const char letters[] = "abfnrtv\\?'\"", meanings[] = "\a\b\f\n\r\t\v\\?'\"";
	const char *letter;
	int byte;

	if (scanner->rest.bytes && scanner->rest.data[0] >= '0' && scanner->rest.data[0] <= '7')
		return take_digits(scanner, 8, 3) & 0xff;
	byte = take_byte(scanner);
	if (byte == 'x')
		return take_digits(scanner, 16, 2);
	letter = strchr(letters, byte);
	return letter ? meanings[letter - letters] : 0;
}

/* Strings that follow each other are one. */
static bool parse_string(struct parser *parser, struct field *field)
{
	struct text_scanner *scanner = &parser->scanner;
	char *string = parser->text->strings + parser->string_bytes;
	size_t bytes = 0;

	for (int quote = text_peek(scanner); quote == '"' || quote == '\'';
	     quote = text_peek(scanner)) {
		take_byte(scanner);
		for (int byte = take_byte(scanner); byte != quote; byte = take_byte(scanner)) {
			string[bytes] = (char)(byte == '\\' ? take_escape(scanner) : byte);
			if (!string[bytes++])
				return !triga_graph_fail(
					parser->graph, -EINVAL,
					"line %zu: a string has no end, a bad escape or a NUL",
					scanner->line);
		}
	}
	string[bytes] = 0;
	parser->string_bytes += bytes + 1;
	field->value = (struct wire_span){ (const uint8_t *)string, bytes };
	return true;
}

static bool parse_message(struct parser *parser, struct wire_span name, int end, int depth);

static bool parse_value(struct parser *parser, struct wire_span name, int depth)
{
	struct text_scanner *scanner = &parser->scanner;
	int next = text_peek(scanner);
	struct field *field;

	if (accept(scanner, '{') || accept(scanner, '<'))
		return parse_message(parser, name, next == '{' ? '}' : '>', depth + 1);
	if (next == '"' || next == '\'') {
		field = add_field(parser, name, FIELD_STRING);
		return field && parse_string(parser, field);
	}
	if (!is_in_word(next))
		return expected(parser, "a value");
	field = add_field(parser, name, FIELD_WORD);
	if (field)
		field->value = take_word(scanner);
	return field;
}

static bool parse_list(struct parser *parser, struct wire_span name, int depth)
{
	if (accept(&parser->scanner, ']'))
		return true;
	do {
		if (!parse_value(parser, name, depth))
			return false;
	} while (accept(&parser->scanner, ','));
	return accept(&parser->scanner, ']') || expected(parser, "',' or ']'");
}

static bool parse_field(struct parser *parser, int depth)
{
	struct text_scanner *scanner = &parser->scanner;
	struct wire_span name = take_word(scanner);
	bool colon = accept(scanner, ':');
	int next = text_peek(scanner);

	if (accept(scanner, '['))
		return parse_list(parser, name, depth);
	if (!colon && next != '{' && next != '<')
		return expected(parser, "':' or '{'");
	return parse_value(parser, name, depth);
}

static bool parse_message(struct parser *parser, struct wire_span name, int end, int depth)
{
	struct text_scanner *scanner = &parser->scanner;
	size_t first = parser->count;

	if (depth > MAX_DEPTH)
		return !triga_graph_fail(parser->graph, -E2BIG,
					 "line %zu: messages nest deeper than the limit of %d",
					 scanner->line, MAX_DEPTH);
	if (!add_field(parser, name, FIELD_MESSAGE))
		return false;
	while (text_peek(scanner) != end) {
		if (!is_letter(text_peek(scanner)))
			return expected(parser, depth ? "a field's name or the end of a message" :
							"a field's name");
		if (!parse_field(parser, depth))
			return false;
		if (!accept(scanner, ','))
			accept(scanner, ';');
	}
	text_take(scanner, 1);
	parser->text->fields[first].inside = parser->count - first - 1;
	return true;
}

int prototxt_parse(struct prototxt *text, struct wire_span file, struct triga_graph *graph)
{
	struct parser parser = { .graph = graph, .scanner = text_open(file), .text = text };

	*text = (struct prototxt){ .strings = malloc(file.bytes + 1) };
	if (!text->strings)
		return triga_graph_fail(graph, -ENOMEM, "out of memory");
	parse_message(&parser, span_of(""), END_OF_FILE, 0);
	return triga_graph_status(graph);
}

void prototxt_release(struct prototxt *text)
{
	free(text->fields);
	free(text->strings);
}

struct wire_span prototxt_first_name(struct wire_span file)
{
	struct text_scanner scanner = text_open(file);
	struct wire_span name = take_word(&scanner);
	int next = text_peek(&scanner);

	return next == ':' || next == '{' || next == '<' ? name : span_of("");
}
