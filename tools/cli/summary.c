// SPDX-License-Identifier: MIT
/* A few lines on each output, for a run that saves nothing. */
#include <inttypes.h>
#include <math.h>

#include "array.h"
#include "outputs.h"
#include "text.h"

#define VALUES_SHOWN 10

/* The 64-bit type that holds each value of @type exactly. */
static enum triga_type widest_type(enum triga_type type)
{
	if (triga_type_is_float(type))
		return TRIGA_FLOAT64;
	return triga_type_is_signed(type) ? TRIGA_INT64 : TRIGA_UINT64;
}

static void print_values(const struct array *array)
{
	size_t count = array_count(array);

	for (size_t i = 0; i < count && i < VALUES_SHOWN; i++) {
		fputs(i ? " " : "  ", stdout);
		if (array->type == TRIGA_FLOAT64)
			printf("%g", ((const double *)array->data)[i]);
		else if (array->type == TRIGA_INT64)
			printf("%" PRId64, ((const int64_t *)array->data)[i]);
		else
			printf("%" PRIu64, ((const uint64_t *)array->data)[i]);
	}
	if (count)
		puts(count > VALUES_SHOWN ? " ..." : "");
}

static void print_statistics(const double *values, size_t count)
{
	double least = NAN;
	double most = NAN;
	size_t nans = 0;
	double sum = 0;

	for (size_t i = 0; i < count; i++) {
		least = fmin(least, values[i]);
		most = fmax(most, values[i]);
		if (isnan(values[i]))
			nans++;
		else
			sum += values[i];
	}
	if (nans < count)
		printf("  min %g  max %g  mean %g", least, most, sum / (double)(count - nans));
	if (nans)
		printf("  %zu NaN", nans);
	putchar('\n');
}

static int summarise(const struct triga_tensor *tensor, struct array *array)
{
	char text[TRIGA_SHAPE_TEXT];
	int err = array_from_tensor(array, tensor);

	if (!err)
		err = array_cast(array, widest_type(array->type));
	if (err)
		return err;
	text_print(stdout, triga_tensor_name(tensor));
	printf(": %s %s\n", triga_type_name(triga_tensor_type(tensor)),
	       triga_shape_text(&array->shape, text));
	print_values(array);
	if (array_count(array) <= VALUES_SHOWN)
		return 0;
	err = array_cast(array, TRIGA_FLOAT64);
	if (!err)
		print_statistics(array->data, array_count(array));
	return err;
}

int outputs_summarise(struct triga_session *session)
{
	struct array array = { 0 };
	int err = 0;

	for (size_t i = 0; !err && i < triga_session_output_count(session); i++)
		err = summarise(triga_session_output_at(session, i), &array);
	array_release(&array);
	return err;
}
