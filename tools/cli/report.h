/* SPDX-License-Identifier: MIT */
/*
 * A command gathers its findings as JSON, then prints that or makes text from it,
 * so the two always agree.
 *
 * A builder returns a new reference, or NULL without memory. NULL spreads through
 * these functions and json_pack(), so only report_print() checks for it.
 */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <jansson.h>

#include "util.h"

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *report_text(const char *text);

/* null unless it is finite. */
json_t *report_real(double number);

json_t *report_count(uint64_t count);

/* A list with null for each unknown dimension; null for an unknown rank. */
json_t *report_shape(const struct triga_shape *shape);

/* name, type, device, reason, kernel, flops, input_shapes and output_shapes. */
json_t *report_step(const struct triga_step *step);

/* These take over @item. If it is NULL, or on failure, the container is freed and NULL. */
void report_append(json_t **list, json_t *item);
void report_set(json_t **object, const char *key, json_t *item);

/*
 * Group @rows by their text @key. Each group has that text as "name", the number
 * of its rows as "nodes", and the sum of each field in the NULL-terminated @sums.
 * Groups come by falling @order, which is one of those numbers.
 */
json_t *report_totals(const json_t *rows, const char *key, const char *const *sums,
		      const char *order);

/* The number at @key; 0 if there is none. */
double report_number(const json_t *object, const char *key);

/* Print @report, as JSON or with @print_text, and free it. */
int report_print(json_t *report, bool as_json, void (*print_text)(const json_t *report));

#endif
