// SPDX-License-Identifier: MIT
/* Formatting cells and aligning them. */
#include "table.h"
#include "text.h"

/* A longer cell pushes the rest of its own row along, and widens no other. */
#define MAX_COLUMN_WIDTH 40
#define COLUMN_GAP 2

static void append(char cell[TABLE_CELL_BYTES], const char *text)
{
	size_t used = strlen(cell);

	snprintf(cell + used, TABLE_CELL_BYTES - used, "%s", text);
}

static void append_shape(char cell[TABLE_CELL_BYTES], const json_t *shape)
{
	append(cell, json_is_array(shape) ? "[" : "[...");
	for (size_t axis = 0; axis < json_array_size(shape); axis++) {
		const json_t *dim = json_array_get(shape, axis);
		char number[24] = "?";

		if (json_is_integer(dim))
			snprintf(number, sizeof(number), "%lld", json_integer_value(dim));
		append(cell, axis ? ", " : "");
		append(cell, json_is_string(dim) ? json_string_value(dim) : number);
	}
	append(cell, "]");
}

static void format_scaled(char cell[TABLE_CELL_BYTES], double number, bool is_bytes)
{
	static const char *const counts[] = { "", " k", " M", " G", " T", " P", " E" };
	static const char *const bytes[] = { " B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB" };
	double base = is_bytes ? 1024 : 1000;
	size_t unit = 0;

	for (; number >= base && unit + 1 < ARRAY_SIZE(counts); unit++)
		number /= base;
	snprintf(cell, TABLE_CELL_BYTES, "%.*f%s", unit ? 2 : 0, number,
		 is_bytes ? bytes[unit] : counts[unit]);
}

const char *table_cell(const json_t *object, const char *key, enum cell_format format,
		       char cell[TABLE_CELL_BYTES])
{
	const json_t *value = json_object_get(object, key);
	double number = json_number_value(value);

	cell[0] = '\0';
	if (format >= CELL_INTEGER && !json_is_number(value))
		return "-";
	switch (format) {
	case CELL_TEXT:
		return json_is_string(value) ? json_string_value(value) : "";
	case CELL_YES_NO:
		return json_is_true(value) ? "yes" : "no";
	case CELL_SHAPE:
		append_shape(cell, value);
		break;
	case CELL_SHAPES:
		for (size_t i = 0; i < json_array_size(value); i++) {
			append(cell, i ? " " : "");
			append_shape(cell, json_array_get(value, i));
		}
		break;
	case CELL_INTEGER:
		snprintf(cell, TABLE_CELL_BYTES, "%.0f", number);
		break;
	case CELL_MS:
		snprintf(cell, TABLE_CELL_BYTES, "%.3f", number);
		break;
	case CELL_RATE:
		snprintf(cell, TABLE_CELL_BYTES, "%.1f", number);
		break;
	case CELL_SMALL:
		snprintf(cell, TABLE_CELL_BYTES, "%.1e", number);
		break;
	case CELL_PERCENT:
		snprintf(cell, TABLE_CELL_BYTES, "%.1f%%", number * 100);
		break;
	case CELL_COUNT:
	case CELL_BYTES:
		format_scaled(cell, number, format == CELL_BYTES);
		break;
	}
	return cell;
}

/* A NULL @row is that of the titles. */
static const char *cell_of(const json_t *row, const struct column *column,
			   char cell[TABLE_CELL_BYTES])
{
	return row ? table_cell(row, column->key, column->format, cell) : column->title;
}

static void print_row(const json_t *row, const struct column *columns, const size_t *widths)
{
	char cell[TABLE_CELL_BYTES];
	size_t owed = 0; /* spaces, which are printed only if text follows */

	for (size_t i = 0; columns[i].title; i++) {
		const char *text = cell_of(row, &columns[i], cell);
		size_t width = text_width(text);
		size_t padding = width < widths[i] ? widths[i] - width : 0;
		bool right = columns[i].format >= CELL_INTEGER;

		if (*text) {
			printf("%*s", (int)(owed + (right ? padding : 0)), "");
			text_print(stdout, text);
			owed = 0;
		}
		owed += (right ? 0 : padding) + COLUMN_GAP;
	}
	putchar('\n');
}

void table_print(const json_t *rows, const struct column *columns)
{
	size_t widths[TABLE_MAX_COLUMNS] = { 0 };
	char cell[TABLE_CELL_BYTES];

	for (size_t i = 0; columns[i].title; i++) {
		/* One past the last row gives NULL, and so the titles. */
		for (size_t row = 0; row <= json_array_size(rows); row++) {
			size_t width =
				text_width(cell_of(json_array_get(rows, row), &columns[i], cell));

			if (width > widths[i])
				widths[i] = width < MAX_COLUMN_WIDTH ? width : MAX_COLUMN_WIDTH;
		}
	}
	print_row(NULL, columns, widths);
	for (size_t row = 0; row < json_array_size(rows); row++)
		print_row(json_array_get(rows, row), columns, widths);
}

void table_print_section(const json_t *report, const char *key, const struct column *columns)
{
	const json_t *rows = json_object_get(report, key);

	if (!json_array_size(rows))
		return;
	putchar('\n');
	table_print(rows, columns);
}

void table_print_fields(const json_t *object, const struct column *fields)
{
	char cell[TABLE_CELL_BYTES];
	size_t width = 0;

	for (const struct column *field = fields; field->title; field++) {
		if (strlen(field->title) > width)
			width = strlen(field->title);
	}
	for (const struct column *field = fields; field->title; field++) {
		printf("%-*s", (int)(width + COLUMN_GAP), field->title);
		text_print(stdout, cell_of(object, field, cell));
		putchar('\n');
	}
}
