/* SPDX-License-Identifier: MIT */
/* A list of JSON objects as aligned text. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "report.h"

#define TABLE_CELL_BYTES 256
#define TABLE_MAX_COLUMNS 12

enum cell_format {
	CELL_TEXT,
	CELL_YES_NO,
	CELL_SHAPE, /* a dimension may be a name */
	CELL_SHAPES,
	CELL_INTEGER, /* numbers from here on */
	CELL_MS,
	CELL_RATE,
	CELL_SMALL, /* 1.2e-05 */
	CELL_PERCENT, /* from a fraction */
	CELL_COUNT, /* 1.23 G */
	CELL_BYTES, /* 1.23 MiB */
};

struct column {
	const char *title;
	const char *key;
	enum cell_format format;
};

/* The text of @object's @key, not yet escaped. It lies in @cell or in @object. */
const char *table_cell(const json_t *object, const char *key, enum cell_format format,
		       char cell[TABLE_CELL_BYTES]);

/* @columns ends with one that has no title. */
void table_print(const json_t *rows, const struct column *columns);

/* The same after an empty line, for the list at @report's @key; nothing if it is empty. */
void table_print_section(const json_t *report, const char *key, const struct column *columns);

/* Print one line of title and value for each of @fields. */
void table_print_fields(const json_t *object, const struct column *fields);

#endif
