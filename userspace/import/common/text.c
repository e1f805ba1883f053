// SPDX-License-Identifier: MIT
/* Lines, words and numbers of text formats. */
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Room for the largest double as "%f" prints it. */
#define MAX_NUMBER_BYTES 400

static bool ends_line(uint8_t byte)
{
	return byte == '\n' || byte == '\r';
}

static bool is_space(uint8_t byte)
{
	return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static struct wire_span take(struct wire_span *rest, size_t bytes)
{
	struct wire_span taken = { rest->data, bytes < rest->bytes ? bytes : rest->bytes };

	if (taken.bytes) {
		rest->data += taken.bytes;
		rest->bytes -= taken.bytes;
	}
	return taken;
}

struct text_scanner text_open(struct wire_span file)
{
	size_t mark = strlen(BYTE_ORDER_MARK);

	if (file.bytes >= mark && !memcmp(file.data, BYTE_ORDER_MARK, mark))
		take(&file, mark);
	return (struct text_scanner){ file, 1 };
}

int text_peek(struct text_scanner *scanner)
{
	struct wire_span *rest = &scanner->rest;
	bool in_comment = false;

	for (; rest->bytes; take(rest, 1)) {
		uint8_t byte = rest->data[0];

		if (ends_line(byte)) {
			in_comment = false;
			scanner->line += byte == '\n' || rest->bytes < 2 || rest->data[1] != '\n';
		} else if (byte == '#') {
			in_comment = true;
		} else if (!in_comment && !is_space(byte)) {
			return byte;
		}
	}
	return -1;
}

struct wire_span text_take(struct text_scanner *scanner, size_t bytes)
{
	return take(&scanner->rest, bytes);
}

bool text_next_line(struct text_scanner *scanner, struct wire_span *line)
{
	const struct wire_span *rest = &scanner->rest;
	bool quoted = false;
	size_t content = 0;

	if (text_peek(scanner) < 0)
		return false;
	for (size_t i = 0; i < rest->bytes && !ends_line(rest->data[i]); i++) {
		uint8_t byte = rest->data[i];

		if (byte == '#' && !quoted && (content < i || rest->data[i - 1] == '"'))
			break;
		quoted ^= byte == '"';
		if (!is_space(byte))
			content = i + 1;
	}
	*line = text_take(scanner, content);
	return true;
}

bool text_next_word(struct wire_span *rest, struct wire_span *word)
{
	size_t bytes = 0;

	while (rest->bytes && is_space(rest->data[0]))
		take(rest, 1);
	while (bytes < rest->bytes && !is_space(rest->data[bytes]))
		bytes++;
	*word = take(rest, bytes);
	return bytes;
}

size_t text_count_words(struct wire_span text)
{
	struct wire_span word;
	size_t count = 0;

	while (text_next_word(&text, &word))
		count++;
	return count;
}

bool text_next_piece(struct wire_span *rest, char separator, struct wire_span *piece)
{
	const uint8_t *found;

	*piece = *rest;
	if (!rest->bytes)
		return false;
	found = memchr(rest->data, separator, rest->bytes);
	*piece = take(rest, found ? (size_t)(found - rest->data) : rest->bytes);
	take(rest, 1);
	return true;
}

bool text_int(struct wire_span word, int64_t *number)
{
	bool negative = word.bytes && word.data[0] == '-';

	*number = 0;
	if (negative || (word.bytes && word.data[0] == '+'))
		take(&word, 1);
	for (size_t i = 0; i < word.bytes; i++) {
		int digit = word.data[i] - '0';

		if (digit < 0 || digit > 9 || __builtin_mul_overflow(*number, 10, number) ||
		    __builtin_add_overflow(*number, negative ? -digit : digit, number))
			return false;
	}
	return word.bytes;
}

bool text_float(struct wire_span word, float *number)
{
	char copy[MAX_NUMBER_BYTES], *end;
	locale_t plain;

	*number = 0;
	if (!word.bytes || word.bytes >= sizeof(copy))
		return false;
	memcpy(copy, word.data, word.bytes);
	copy[word.bytes] = 0;
	if (strpbrk(copy, "xX("))
		return false;
	plain = newlocale(LC_ALL_MASK, "C", NULL);
	if (!plain)
		return false;
	*number = strtof_l(copy, &end, plain);
	freelocale(plain);
	return end == copy + word.bytes;
}
