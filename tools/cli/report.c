// SPDX-License-Identifier: MIT
/* Building and printing JSON that is valid whatever a model holds. */
#include <math.h>
#include <stdlib.h>

#include "report.h"
#include "text.h"

#define REPLACEMENT "\xef\xbf\xbd"

json_t *report_text(const char *text)
{
	char *valid = reallocarray(NULL, strlen(text) + 1, strlen(REPLACEMENT));
	char *end = valid;
	json_t *string;

	if (!valid)
		return NULL;
	while (*text) {
		size_t bytes = text_character_bytes(text);

		end = bytes ? mempcpy(end, text, bytes) : stpcpy(end, REPLACEMENT);
		text += bytes ? bytes : 1;
	}
	string = json_stringn(valid, end - valid);
	free(valid);
	return string;
}

json_t *report_real(double number)
{
	return isfinite(number) ? json_real(number) : json_null();
}

json_t *report_count(uint64_t count)
{
	return count > INT64_MAX ? json_real((double)count) : json_integer((json_int_t)count);
}

json_t *report_shape(const struct triga_shape *shape)
{
	json_t *dims = shape->rank < 0 ? json_null() : json_array();

	for (int axis = 0; axis < shape->rank; axis++)
		report_append(&dims, shape->dims[axis] < 0 ? json_null() :
							     json_integer(shape->dims[axis]));
	return dims;
}

json_t *report_step(const struct triga_step *step)
{
	json_t *inputs = json_array();
	json_t *outputs = json_array();
	json_t *row = json_object();

	for (size_t i = 0; i < triga_step_input_count(step); i++)
		report_append(&inputs, report_shape(triga_tensor_shape(triga_step_input(step, i))));
	for (size_t i = 0; i < triga_step_output_count(step); i++)
		report_append(&outputs,
			      report_shape(triga_tensor_shape(triga_step_output(step, i))));
	report_set(&row, "name", report_text(triga_step_name(step)));
	report_set(&row, "type", report_text(triga_step_type(step)));
	report_set(&row, "device", report_text(triga_step_device(step)));
	report_set(&row, "reason", report_text(triga_step_reason(step)));
	report_set(&row, "kernel", report_text(triga_step_kernel(step)));
	report_set(&row, "flops", report_count(triga_step_flops(step)));
	report_set(&row, "input_shapes", inputs);
	report_set(&row, "output_shapes", outputs);
	return row;
}

static void discard(json_t **container)
{
	json_decref(*container);
	*container = NULL;
}

void report_append(json_t **list, json_t *item)
{
	if (json_array_append_new(*list, item))
		discard(list);
}

void report_set(json_t **object, const char *key, json_t *item)
{
	if (json_object_set_new(*object, key, item))
		discard(object);
}

double report_number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

/* Integers stay exact for as long as they fit. */
static json_t *add_numbers(const json_t *total, const json_t *term)
{
	json_int_t sum;

	if (json_is_real(total) || json_is_real(term) ||
	    __builtin_add_overflow(json_integer_value(total), json_integer_value(term), &sum))
		return report_real(json_number_value(total) + json_number_value(term));
	return json_integer(sum);
}

/* @groups maps each name to its group. */
static void add_row(json_t **groups, const json_t *row, const char *key, const char *const *sums)
{
	json_t *name = json_object_get(row, key);
	json_t *group = json_incref(json_object_get(*groups, json_string_value(name)));

	if (!group)
		group = json_pack("{s:O}", "name", name);
	report_set(&group, "nodes", json_integer((json_int_t)report_number(group, "nodes") + 1));
	for (; *sums; sums++)
		report_set(&group, *sums,
			   add_numbers(json_object_get(group, *sums), json_object_get(row, *sums)));
	report_set(groups, json_string_value(name), group);
}

json_t *report_totals(const json_t *rows, const char *key, const char *const *sums,
		      const char *order)
{
	json_t *groups = rows ? json_object() : NULL;
	json_t *list;

	for (size_t i = 0; i < json_array_size(rows); i++)
		add_row(&groups, json_array_get(rows, i), key, sums);
	list = groups ? json_array() : NULL;

	/* An insertion sort: there are only as many groups as kinds of op or device. */
	for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at)) {
		json_t *group = json_object_iter_value(at);
		size_t place = json_array_size(list);

		while (place && report_number(json_array_get(list, place - 1), order) <
					report_number(group, order))
			place--;
		if (json_array_insert(list, place, group))
			discard(&list);
	}
	json_decref(groups);
	return list;
}

int report_print(json_t *report, bool as_json, void (*print_text)(const json_t *report))
{
	const size_t style = JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9);
	int err = 0;

	if (!report)
		return fail_no_memory();
	if (!as_json)
		print_text(report);
	else if (json_dumpf(report, stdout, style) || putchar('\n') == EOF)
		err = fail_on_path("standard output", "write");
	json_decref(report);
	return err;
}
