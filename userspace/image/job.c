// SPDX-License-Identifier: MIT
/*
 * A conversion, line by line, so that nothing of an image's size lies between source and target.
 * Only the pixels that a tap reads are converted. Rows are blended first, which is the cheaper
 * direction; a target that is turned by a quarter is then written in columns.
 */
#include "job.h"

struct resampler {
	struct taps taps[AXES]; /* by the source's axes */
	struct reader reader;
	bool only_copies; /* along a row */
	float *sum;
};

static const struct image_kernels *best_kernels(void)
{
	if (!strcmp(secure_getenv("TRIGA_CPU_KERNELS") ?: "", "portable"))
		return &image_kernels_portable;
#if defined(__x86_64__)
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
		return &image_kernels_avx2;
#elif defined(__aarch64__)
	return &image_kernels_neon;
#endif
	return &image_kernels_portable;
}

int job_begin(struct job *job, const struct triga_image *source, const struct triga_preprocess *how)
{
	int err = picture_open(&job->source, source, false);

	job->kernels = best_kernels();
	return err ? triga_fail_in(err, "the image") : route_begin(&job->route, how, &job->source);
}

int job_end(struct job *job, struct triga_mapping *mapping, int err)
{
	return picture_close(&job->source, err) ?: mapping_give(mapping, &job->route.mapping);
}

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
	resampler->only_copies = taps_only_copy(columns) && !resampler->reader.picks;
	for (size_t i = 0; i < columns->count * columns->pitch; i++)
		columns->indices[i] -= (int32_t)resampler->reader.first;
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
	bool adds = false;

	if (rows->count == 1)
		return reader_line(reader, rows->indices[output]);
	for (size_t at = output; at < rows->count * rows->pitch; at += rows->pitch) {
		if (rows->weights[at] == 0)
			continue;
		job->kernels->add_scaled(resampler->sum, reader_line(reader, rows->indices[at]),
					 job->colours.channels * reader->pitch, rows->weights[at],
					 adds);
		adds = true;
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

	if (resampler->only_copies && along->count == along->size) {
		sink_write(sink, index, row + columns->indices[0], reader->pitch);
		return;
	}
	for (unsigned int i = 0; i < job->colours.channels; i++)
		job->kernels->blend(columns, !reader->picks, row + i * reader->pitch,
				    sink->line + i * sink->pitch + along->before);
	fill(sink, 0, along->before);
	fill(sink, along->before + along->count, along->size);
	sink_write(sink, index, sink->line, sink->pitch);
}

static int resample(const struct sink *sink)
{
	const struct axis *down = route_along(&sink->job->route, Y);
	struct resampler resampler = { 0 };
	int err = resampler_create(&resampler, sink->job);

	for (uint32_t i = 0; i < down->size && !err; i++) {
		if (i >= down->before && i < down->before + down->count) {
			write_resampled(&resampler, sink, i);
			continue;
		}
		fill(sink, 0, sink->length);
		sink_write(sink, i, sink->line, sink->pitch);
	}
	resampler_destroy(&resampler);
	return err;
}

int job_run(const struct job *job)
{
	bool warps = job->route.how.warp;
	struct sink sink;
	int err = sink_create(&sink, job, job->route.transposed && !warps ? Y : X);

	if (!err && !warps)
		err = resample(&sink);
	for (uint32_t y = 0; !err && warps && y < job->route.axes[Y].size; y++) {
		job->kernels->warp(&job->source, &job->route, &job->colours, y, sink.line,
				   sink.pitch);
		sink_write(&sink, y, sink.line, sink.pitch);
	}
	sink_destroy(&sink);
	return err;
}
