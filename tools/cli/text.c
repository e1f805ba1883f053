// SPDX-License-Identifier: MIT
/* Decoding UTF-8, and escaping what is not printable. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "text.h"

static size_t decode(const char *text, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t count = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	*code &= 0x7fu >> count;
	for (size_t i = 1; i < count; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < least[count] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return count;
}

size_t text_character_bytes(const char *text)
{
	uint32_t code;

	return decode(text, &code);
}

/* C0 and C1 controls, line separators, and the marks that reorder a line. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

const char *text_next_glyph(const char *text, char glyph[TEXT_GLYPH_BYTES])
{
	uint32_t code;
	size_t bytes = decode(text, &code);

	if (bytes && !is_control(code)) {
		memcpy(glyph, text, bytes);
		glyph[bytes] = '\0';
	} else if (bytes > 1) {
		snprintf(glyph, TEXT_GLYPH_BYTES, "\\u%04x", (uint16_t)code);
	} else {
		snprintf(glyph, TEXT_GLYPH_BYTES, "\\x%02x", (unsigned char)*text);
	}
	return text + (bytes ? bytes : 1);
}

void text_print(FILE *stream, const char *text)
{
	char glyph[TEXT_GLYPH_BYTES];

	while (*text) {
		text = text_next_glyph(text, glyph);
		fputs(glyph, stream);
	}
}

size_t text_width(const char *text)
{
	char glyph[TEXT_GLYPH_BYTES];
	size_t width = 0;

	while (*text) {
		text = text_next_glyph(text, glyph);
		width += glyph[0] == '\\' ? strlen(glyph) : 1;
	}
	return width;
}

void text_complain(const char *kind, const char *message)
{
	fprintf(stderr, "triga: %s", kind);
	text_print(stderr, message);
	fputc('\n', stderr);
}
