// SPDX-License-Identifier: MIT
/* A first look at the samples: whether they hold anything, and whether they are of one scale. */
#include "job.h"

/* Pixels of 0 to 255 are about 100 times those that have been normalised. */
#define MOST_PEAK_RATIO 32

/* The largest magnitude in one input of one sample. */
struct peak {
	size_t sample;
	float size;
};

struct input_survey {
	float low;
	float high;
	struct peak *peaks; /* those above 0 */
	size_t peak_count;
};

static void note_sample(struct input_survey *input, const struct snapshot *snapshot, size_t sample)
{
	float size = fmaxf(-snapshot->low, snapshot->high);

	if (!snapshot->bytes)
		return;
	input->low = fminf(input->low, snapshot->low);
	input->high = fmaxf(input->high, snapshot->high);
	if (size > 0)
		input->peaks[input->peak_count++] = (struct peak){ sample, size };
}

static int read_all(struct job *job, struct input_survey *inputs, size_t width)
{
	size_t total = job->options.sample_count;
	int err = 0;

	for (size_t sample = 0; !err && sample < total; sample++) {
		const struct snapshot *row;

		err = samples_get(&job->samples, sample, &row);
		for (size_t i = 0; !err && i < width; i++)
			note_sample(&inputs[i], &row[i], sample);
		if (!err)
			err = job_progress(job, "reading samples", sample + 1, total);
	}
	return err;
}

static int by_rising_size(const void *first, const void *second)
{
	const struct peak *a = first, *b = second;

	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	return (a->sample > b->sample) - (a->sample < b->sample);
}

static void warn_of_odd_scales(const struct job *job, struct input_survey *input, const char *name)
{
	const struct peak *peaks = input->peaks, *odd;
	size_t count = input->peak_count, odd_count = 0;
	char room[SAMPLE_NAME_BYTES];
	float usual;

	qsort(input->peaks, count, sizeof(*peaks), by_rising_size);
	usual = peaks[(count - 1) / 2].size;
	for (size_t i = 0; i < count; i++)
		odd_count += fmaxf(peaks[i].size / usual, usual / peaks[i].size) > MOST_PEAK_RATIO;
	if (!odd_count)
		return;
	odd = peaks[count - 1].size / usual > MOST_PEAK_RATIO ? &peaks[count - 1] : peaks;
	triga_log(
		TRIGA_LOG_WARNING,
		"%s: input \"%s\" reaches %.3g, but %.3g in the median sample; is it scaled as the rest are? Samples so far off: %zu",
		samples_name(&job->samples, odd->sample, room), name, odd->size, usual, odd_count);
}

static int conclude(const struct job *job, struct input_survey *inputs, size_t width)
{
	bool has_elements = false, varies = false;

	for (size_t i = 0; i < width; i++) {
		const struct triga_tensor *tensor = triga_session_input_at(job->samples.inbox, i);

		has_elements |= inputs[i].low <= inputs[i].high;
		varies |= inputs[i].low < inputs[i].high;
		if (inputs[i].peak_count && triga_type_is_float(triga_tensor_type(tensor)))
			warn_of_odd_scales(job, &inputs[i], triga_tensor_name(tensor));
	}
	if (varies)
		return 0;
	return triga_fail(-ENODATA, "the samples show nothing: %s",
			  has_elements ? "no input ever holds two different numbers" :
					 "they have no elements");
}

int survey_samples(struct job *job)
{
	size_t width = job->samples.inputs.width, count = job->options.sample_count;
	struct input_survey *inputs = calloc(width + 1, sizeof(*inputs));
	struct peak *peaks = calloc(width + 1, count * sizeof(*peaks));
	int err = inputs && peaks ? 0 : fail_no_memory();

	for (size_t i = 0; !err && i < width; i++)
		inputs[i] = (struct input_survey){ INFINITY, -INFINITY, peaks + i * count };
	if (!err)
		err = read_all(job, inputs, width) ?: conclude(job, inputs, width);
	free(peaks);
	free(inputs);
	return err;
}
