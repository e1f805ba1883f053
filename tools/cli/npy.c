// SPDX-License-Identifier: MIT
/*
 * Reading and writing .npy: a magic string, two version bytes, the header's length,
 * a Python dictionary with descr, fortran_order and shape, and then the data.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "npy.h"

#define VERSION_OFFSET 6
#define LENGTH_OFFSET 8
#define HEADER_ALIGNMENT 64
#define MAX_HEADER_BYTES 65535

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define NATIVE_ORDER '<'
#define FOREIGN_ORDER '>'
#else
#define NATIVE_ORDER '>'
#define FOREIGN_ORDER '<'
#endif

static const char *const type_codes[] = {
	[TRIGA_FLOAT32] = "f4", [TRIGA_FLOAT16] = "f2", [TRIGA_FLOAT64] = "f8",
	[TRIGA_INT8] = "i1",	[TRIGA_UINT8] = "u1",	[TRIGA_INT16] = "i2",
	[TRIGA_UINT16] = "u2",	[TRIGA_INT32] = "i4",	[TRIGA_UINT32] = "u4",
	[TRIGA_INT64] = "i8",	[TRIGA_UINT64] = "u8",	[TRIGA_BOOL] = "b1",
};

struct header {
	enum triga_type type;
	struct triga_shape shape;
	bool swapped;
	int fortran_order; /* TRIGA_UNKNOWN until it is read */
	size_t data_offset;
};

enum triga_type npy_stored_type(enum triga_type type)
{
	if ((size_t)type < ARRAY_SIZE(type_codes) && type_codes[type])
		return type;
	if (triga_type_is_float(type))
		return TRIGA_FLOAT32;
	return triga_type_is_signed(type) ? TRIGA_INT8 : TRIGA_UINT8;
}

static int fail_damaged(void)
{
	return triga_fail(-EINVAL, "the .npy header is damaged");
}

/* Step over @token and the space round it, if it is next. */
static bool take(char **cursor, const char *token)
{
	*cursor += strspn(*cursor, " \t\r\n");
	if (strncmp(*cursor, token, strlen(token)) != 0)
		return false;
	*cursor += strlen(token);
	*cursor += strspn(*cursor, " \t\r\n");
	return true;
}

/* Ends the string in place. */
static const char *take_string(char **cursor)
{
	char *start = *cursor;
	char *end = *start == '\'' || *start == '"' ? strchr(start + 1, *start) : NULL;

	if (!end)
		return NULL;
	*end = '\0';
	*cursor = end + 1;
	return start + 1;
}

static int parse_type(char **cursor, struct header *header)
{
	const char *descr = take_string(cursor);
	const char *code;

	if (!descr && **cursor == '[')
		return triga_fail(-EINVAL, "the array holds records, not numbers");
	if (!descr)
		return fail_damaged();
	header->swapped = descr[0] == FOREIGN_ORDER;
	code = descr[0] && strchr("<>|=", descr[0]) ? descr + 1 : descr;
	for (size_t type = 0; type < ARRAY_SIZE(type_codes); type++) {
		if (type_codes[type] && !strcmp(code, type_codes[type])) {
			header->type = type;
			return 0;
		}
	}
	return triga_fail(-EINVAL,
			  "the array's type \"%.40s\" is not a bool, integer or float type", descr);
}

static int parse_shape(char **cursor, struct triga_shape *shape)
{
	if (!take(cursor, "("))
		return fail_damaged();
	for (shape->rank = 0; !take(cursor, ")"); shape->rank++) {
		if (!isdigit((unsigned char)**cursor))
			return fail_damaged();
		if (shape->rank == TRIGA_MAX_RANK)
			return triga_fail(-E2BIG, "the array's rank is past the limit of %d",
					  TRIGA_MAX_RANK);
		shape->dims[shape->rank] = strtoll(*cursor, cursor, 10);
		take(cursor, "L"); /* Python 2's long integers */
		if (!take(cursor, ",") && **cursor != ')')
			return fail_damaged();
	}
	return 0;
}

static int parse_entry(char **cursor, struct header *header)
{
	const char *key = take_string(cursor);

	if (!key || !take(cursor, ":"))
		return fail_damaged();
	if (!strcmp(key, "descr"))
		return parse_type(cursor, header);
	if (!strcmp(key, "shape"))
		return parse_shape(cursor, &header->shape);
	if (strcmp(key, "fortran_order") != 0)
		return fail_damaged();
	header->fortran_order = take(cursor, "True");
	return header->fortran_order || take(cursor, "False") ? 0 : fail_damaged();
}

static int parse_dictionary(char *cursor, struct header *header)
{
	header->shape.rank = TRIGA_UNKNOWN;
	header->fortran_order = TRIGA_UNKNOWN;
	if (!take(&cursor, "{"))
		return fail_damaged();
	while (!take(&cursor, "}")) {
		int err = parse_entry(&cursor, header);

		if (err)
			return err;
		if (!take(&cursor, ",") && *cursor != '}')
			return fail_damaged();
	}
	if (!header->type || header->shape.rank < 0 || header->fortran_order < 0)
		return fail_damaged();
	return 0;
}

static int read_header(const struct file *file, struct header *header)
{
	unsigned int version = file->bytes > VERSION_OFFSET ? file->data[VERSION_OFFSET] : 1;
	size_t start = LENGTH_OFFSET + (version == 1 ? 2 : 4);
	size_t length = 0;
	char *text;
	int err;

	if (version < 1 || version > 3)
		return triga_fail(-EINVAL, ".npy version %u is unknown; 1 to 3 are known", version);
	for (size_t i = start; start <= file->bytes && i > LENGTH_OFFSET; i--)
		length = length << 8 | file->data[i - 1];
	if (start > file->bytes || length > file->bytes - start)
		return triga_fail(-EINVAL, "the file is truncated within its .npy header");
	if (length > MAX_HEADER_BYTES)
		return triga_fail(-E2BIG, "the .npy header is past the limit of %d bytes",
				  MAX_HEADER_BYTES);
	text = strndup((const char *)file->data + start, length);
	if (!text)
		return fail_no_memory();
	header->data_offset = start + length;
	err = parse_dictionary(text, header);
	free(text);
	return err;
}

static int check_size(const struct header *header, size_t bytes)
{
	int64_t count = triga_shape_elements(&header->shape);
	char text[TRIGA_SHAPE_TEXT];
	size_t needed;

	if (__builtin_mul_overflow(count, triga_type_bits(header->type) / 8, &needed))
		needed = SIZE_MAX;
	if (needed == bytes)
		return 0;
	return triga_fail(-EINVAL, "the file is %s: it has %zu bytes of data for %s %s",
			  bytes < needed ? "truncated" : "too long", bytes,
			  triga_type_name(header->type), triga_shape_text(&header->shape, text));
}

int npy_read(const struct file *file, struct array *array)
{
	struct header header = { 0 };
	struct triga_shape stored;
	size_t swap;
	int err = read_header(file, &header);

	if (!err)
		err = check_size(&header, file->bytes - header.data_offset);
	if (err)
		return err;
	stored = header.shape;
	for (int axis = 0; header.fortran_order && axis < stored.rank; axis++)
		stored.dims[axis] = header.shape.dims[stored.rank - 1 - axis];
	err = array_allocate(array, header.type, &stored);
	if (err)
		return err;

	/* Widths are powers of two, so this mask mirrors a byte's place within its element. */
	swap = header.swapped ? triga_type_bits(header.type) / 8 - 1 : 0;
	for (size_t i = 0; swap && i < array->bytes; i++)
		((uint8_t *)array->data)[i] = file->data[header.data_offset + (i ^ swap)];
	if (!swap)
		memcpy(array->data, file->data + header.data_offset, array->bytes);
	return header.fortran_order ? array_reverse_axes(array) : 0;
}

void npy_write(FILE *stream, const struct array *array)
{
	const int start = LENGTH_OFFSET + 2;
	char text[TRIGA_SHAPE_TEXT + 80];
	int length;

	length = snprintf(text, sizeof(text),
			  "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
			  triga_type_bits(array->type) == 8 ? '|' : NATIVE_ORDER,
			  type_codes[array->type]);
	for (int axis = 0; axis < array->shape.rank; axis++)
		length += snprintf(text + length, sizeof(text) - length, "%s%" PRId64,
				   axis ? ", " : "", array->shape.dims[axis]);
	length += snprintf(text + length, sizeof(text) - length, "%s), }",
			   array->shape.rank == 1 ? "," : "");
	length += HEADER_ALIGNMENT - (start + length) % HEADER_ALIGNMENT;
	fprintf(stream, NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, length & 0xff, length >> 8, length - 1,
		text);
	fwrite(array->data, 1, array->bytes, stream);
}
