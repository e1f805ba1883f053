// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "common/constants.h"
#include "samples.h"

#define SHELF_BYTES ((size_t)128 << 20)
#define CACHED_PLANS 2

int shelf_open(struct shelf *shelf, size_t count, size_t width)
{
	*shelf = (struct shelf){ .width = width, .rows = calloc(count, sizeof(void *)) };
	if (!shelf->rows)
		return fail_no_memory();
	shelf->count = count;
	return 0;
}

static void free_row(const struct shelf *shelf, struct snapshot *row)
{
	for (size_t i = 0; row && i < shelf->width; i++)
		free(row[i].data);
	free(row);
}

void shelf_close(struct shelf *shelf)
{
	for (size_t i = 0; i < shelf->count; i++)
		free_row(shelf, shelf->rows[i]);
	free_row(shelf, shelf->loose);
	free(shelf->rows);
}

static int take_snapshot(struct snapshot *snapshot, const struct triga_tensor *tensor)
{
	snapshot->shape = *triga_tensor_shape(tensor);
	snapshot->bytes = triga_tensor_bytes(tensor, TRIGA_LAYOUT_DECLARED);
	snapshot->data = malloc(snapshot->bytes + 1);
	if (!snapshot->data)
		return fail_no_memory();
	return triga_tensor_read(tensor, snapshot->data, snapshot->bytes, TRIGA_LAYOUT_DECLARED);
}

int shelf_put(struct shelf *shelf, size_t index, struct triga_session *session,
	      struct triga_tensor *(*tensor_at)(struct triga_session *session, size_t index),
	      struct snapshot **row)
{
	size_t bytes = 0;

	free_row(shelf, shelf->loose);
	shelf->loose = calloc(shelf->width + 1, sizeof(struct snapshot));
	*row = shelf->loose;
	if (!shelf->loose)
		return fail_no_memory();
	for (size_t i = 0; i < shelf->width; i++) {
		const struct triga_tensor *tensor = tensor_at(session, i);
		int err = tensor ? take_snapshot(&shelf->loose[i], tensor) : 0;

		if (err)
			return err;
		bytes += sizeof(struct snapshot) + shelf->loose[i].bytes;
	}
	if (bytes <= SHELF_BYTES - shelf->bytes) {
		shelf->bytes += bytes;
		shelf->rows[index] = shelf->loose;
		shelf->loose = NULL;
	}
	return 0;
}

int samples_open(struct samples *samples, struct triga_model *model,
		 const struct triga_quantize_options *options)
{
	const struct triga_runtime_options *runtime =
		TRIGA_OPTIONS(triga_runtime_options, .devices = "cpu", .threads = options->threads);
	int err = triga_session_create(model,
				       TRIGA_OPTIONS(triga_session_options,
						     .runtime_options = runtime, .no_cache = 1),
				       &samples->inbox);

	samples->options = options;
	samples->model_name = triga_model_name(model);
	return err   ?:
		       shelf_open(&samples->inputs, options->sample_count,
				  triga_session_input_count(samples->inbox));
}

void samples_close(struct samples *samples)
{
	shelf_close(&samples->inputs);
	triga_session_destroy(samples->inbox);
}

int samples_session(struct samples *samples, struct triga_model *model,
		    struct triga_session **session)
{
	int err =
		triga_session_create(model,
				     TRIGA_OPTIONS(triga_session_options,
						   .runtime = triga_session_runtime(samples->inbox),
						   .cached_plans = CACHED_PLANS, .no_cache = 1),
				     session);

	triga_model_destroy(model);
	return err;
}

static int find_extremes(const struct triga_tensor *input, struct snapshot *snapshot)
{
	int64_t count = triga_shape_elements(&snapshot->shape);
	enum triga_type type = triga_tensor_type(input);
	const float *numbers = snapshot->data;
	void *converted = NULL;
	int err = 0;

	if (!snapshot->bytes)
		return 0;
	snapshot->low = INFINITY;
	snapshot->high = -INFINITY;
	if (type != TRIGA_FLOAT32) {
		err = constant_convert(snapshot->data, count, type, TRIGA_FLOAT32, &converted);
		numbers = converted;
	}
	for (int64_t i = 0; !err && i < count; i++) {
		if (!isfinite(numbers[i]))
			err = triga_fail(-EDOM, "input \"%s\" holds %s at element %lld",
					 triga_tensor_name(input),
					 isnan(numbers[i]) ? "NaN" : "an infinity", (long long)i);
		if (numbers[i] < snapshot->low)
			snapshot->low = numbers[i];
		if (numbers[i] > snapshot->high)
			snapshot->high = numbers[i];
	}
	free(converted);
	return err;
}

static struct triga_tensor *needed_input_at(struct triga_session *session, size_t index)
{
	return triga_session_needs_input(session, index) ? triga_session_input_at(session, index) :
							   NULL;
}

static int fetch(struct samples *samples, size_t index, struct snapshot **row)
{
	const struct triga_quantize_options *options = samples->options;
	int err;

	*row = samples->inputs.rows[index];
	if (*row)
		return 0;
	triga_fail(-EINVAL, "the callback has failed");
	err = options->sample(options->user, index, samples->inbox);
	if (err)
		return err < 0 ? err : -EINVAL;
	err = shelf_put(&samples->inputs, index, samples->inbox, needed_input_at, row);
	for (size_t i = 0; !err && i < samples->inputs.width; i++)
		err = find_extremes(triga_session_input_at(samples->inbox, i), &(*row)[i]);
	return err;
}

const char *samples_name(const struct samples *samples, size_t index, char room[SAMPLE_NAME_BYTES])
{
	const struct triga_quantize_options *options = samples->options;

	snprintf(room, SAMPLE_NAME_BYTES, "sample %zu", index);
	return (options->sample_name ? options->sample_name(options->user, index) : NULL) ?: room;
}

/* Take the part "@name: " out of a chain of such. */
static void drop_context(char *message, const char *name)
{
	size_t length = strlen(name);

	for (char *part = message, *end; (end = strstr(part, ": ")); part = end + 2) {
		if (strncmp(part, name, length) != 0 || strncmp(part + length, ": ", 2) != 0)
			continue;
		memmove(part, part + length + 2, strlen(part + length + 2) + 1);
		return;
	}
}

/* The model's name goes in front later, and the callback may have named the sample already. */
static int fail_in_sample(const struct samples *samples, size_t index, int err)
{
	char room[SAMPLE_NAME_BYTES], *message = strdup(triga_error());
	const char *name = samples_name(samples, index, room);
	size_t length = strlen(name);

	if (!message)
		return fail_no_memory();
	drop_context(message, samples->model_name);
	if (!strncmp(message, name, length) && (message[length] == ':' || message[length] == '/'))
		triga_fail(err, "%s", message);
	else
		triga_fail(err, "%s: %s", name, message);
	free(message);
	return err;
}

int samples_get(struct samples *samples, size_t index, const struct snapshot **row)
{
	struct snapshot *fetched;
	int err = fetch(samples, index, &fetched);

	*row = fetched;
	return err ? fail_in_sample(samples, index, err) : 0;
}

static int write_input(struct triga_tensor *input, const struct snapshot *snapshot)
{
	if (!input || !snapshot->data)
		return 0;
	return triga_tensor_resize(input, &snapshot->shape) ?:
		       triga_tensor_write(input, snapshot->data, snapshot->bytes,
					  TRIGA_LAYOUT_DECLARED);
}

int samples_run(struct samples *samples, size_t index, struct triga_session *session)
{
	struct snapshot *row;
	int err = fetch(samples, index, &row);

	for (size_t i = 0; !err && i < samples->inputs.width; i++)
		err = write_input(needed_input_at(session, i), &row[i]);
	if (!err)
		err = triga_session_run(session);
	return err ? fail_in_sample(samples, index, err) : 0;
}

int output_floats(struct triga_session *session, size_t index, struct triga_tensor **tensor,
		  const float **numbers, size_t *count)
{
	void *data = NULL;
	int err;

	*tensor = triga_session_output_at(session, index);
	err = triga_tensor_map(*tensor, TRIGA_MAP_READ, &data);
	*numbers = data;
	*count = err ? 0 : triga_shape_elements(triga_tensor_shape(*tensor));
	return err;
}
