// SPDX-License-Identifier: MIT
/*
 * Resampling line by line, so that nothing of an image's size lies between source and target, and
 * only the pixels that a tap reads are converted. Few taps along a row are blended as it is read.
 * With many, the rows are blended first. A quarter turn writes the target in columns.
 */
#include "job.h"

struct resampler {
	struct taps taps[AXES]; /* by the source's axes */
	struct reader reader;
	float *sum;
};

static int resampler_create(struct resampler *resampler, const struct job *job)
{
	struct taps *columns = &resampler->taps[X];
	int err = 0;

	for (int axis = 0; axis < AXES && !err; axis++)
		err = taps_make(&resampler->taps[axis], route_along(&job->route, axis),
				job->route.how.sampling);
	if (!err)
		err = reader_create(&resampler->reader, job, columns, resampler->taps[Y].count);
	if (err)
		return err;
	for (size_t i = 0; !resampler->reader.blended && i < columns->count * columns->pitch; i++)
		columns->indices[i] -= columns->lowest;
	resampler->sum = calloc(job->colours.channels * resampler->reader.pitch, sizeof(float));
	return resampler->sum ? 0 : NO_MEMORY();
}

static void resampler_destroy(struct resampler *resampler)
{
	for (int axis = 0; axis < AXES; axis++)
		taps_free(&resampler->taps[axis]);
	reader_destroy(&resampler->reader);
	free(resampler->sum);
}

static const float *blend_rows(struct resampler *resampler, const struct job *job, size_t output)
{
	const struct taps *rows = &resampler->taps[Y];
	struct reader *reader = &resampler->reader;
	size_t ahead = output + 1 < rows->outputs;

	if (rows->count == 1)
		return reader_line(reader, rows->indices[output], rows->indices[output + ahead]);
	for (size_t tap = 0; tap < rows->count; tap += 2) {
		const float *lines[2];
		float weights[2];

		for (size_t i = 0; i < 2; i++) {
			size_t at = (tap + i) * rows->pitch + output;

			weights[i] = tap + i < rows->count ? rows->weights[at] : 0;
			if (i && weights[i] == 0)
				lines[i] = lines[0];
			else
				lines[i] = reader_line(reader, rows->indices[at],
						       rows->indices[at + ahead]);
		}
		job->kernels->add_two(resampler->sum, lines, weights,
				      job->colours.channels * reader->pitch, tap);
	}
	return resampler->sum;
}

static void fill(const struct sink *sink, size_t first, size_t end)
{
	for (unsigned int i = 0; i < sink->job->colours.channels; i++) {
		float level = sink->job->route.how.fill[i], *line = sink->line + i * sink->pitch;

		for (size_t x = first; x < end; x++)
			line[x] = level;
	}
}

static void write_resampled(struct resampler *resampler, const struct sink *sink, uint32_t index)
{
	const struct job *job = sink->job;
	const struct axis *along = route_along(&job->route, X), *down = route_along(&job->route, Y);
	const float *row = blend_rows(resampler, job, index - down->before);
	const struct reader *reader = &resampler->reader;
	const struct taps *columns = &resampler->taps[X];

	if (reader->blended && along->count == along->size) {
		sink_write(sink, index, row, reader->pitch);
		return;
	}
	for (unsigned int i = 0; i < job->colours.channels; i++, row += reader->pitch) {
		float *inner = sink->line + i * sink->pitch + along->before;

		if (reader->blended)
			memcpy(inner, row, along->count * sizeof(*row));
		else
			job->kernels->blend(columns, row, inner);
	}
	fill(sink, 0, along->before);
	fill(sink, along->before + along->count, along->size);
	sink_write(sink, index, sink->line, sink->pitch);
}

int resample_all(const struct job *job)
{
	const struct axis *down = route_along(&job->route, Y);
	struct resampler resampler = { 0 };
	struct sink sink;
	int err = sink_create(&sink, job, job->route.transposed ? Y : X);

	if (!err)
		err = resampler_create(&resampler, job);
	for (uint32_t i = 0; i < down->size && !err; i++) {
		if (i >= down->before && i < down->before + down->count) {
			write_resampled(&resampler, &sink, i);
			continue;
		}
		fill(&sink, 0, sink.length);
		sink_write(&sink, i, sink.line, sink.pitch);
	}
	resampler_destroy(&resampler);
	sink_destroy(&sink);
	return err;
}
