// SPDX-License-Identifier: MIT
/* From rows of any format to lines of the target's channels. */
#include "job.h"

#define MOST_KEPT_BYTES (8 << 20)

/* A picked pixel costs about so many neighbouring ones. */
#define PICK_COST 2

static void plan_spreading(struct reader *reader, unsigned int plane)
{
	const struct picture *source = &reader->job->source;
	const struct component *leader = format_leader(source->format, plane);
	size_t bytes = format_row_bytes(source->format, plane, source->image.width), groups;
	struct spreading *spreading = &reader->spreadings[plane];

	spreading->step = (size_t)(GROUP_PIXELS >> leader->x_shift) * leader->step;
	memset(spreading->order, NO_BYTE, sizeof(spreading->order));
	for (unsigned int i = 0; i < source->format->component_count; i++) {
		const struct component *component = &source->format->components[i];

		for (size_t x = 0; x < GROUP_PIXELS && component->plane == plane; x++)
			spreading->order[x * sizeof(uint32_t) + i] =
				component->offset + (x >> component->x_shift) * component->step;
	}
	bytes -= reader->first / GROUP_PIXELS * spreading->step;
	groups = bytes < GROUP_BYTES ? 0 : (bytes - GROUP_BYTES) / spreading->step + 1;
	if (groups * GROUP_PIXELS < reader->spread_count)
		reader->spread_count = groups * GROUP_PIXELS / MOST_LANES * MOST_LANES;
}

static void plan_offsets(struct reader *reader, const struct taps *columns)
{
	const struct component *components = reader->job->source.format->components;

	for (size_t i = reader->spread_count; i < reader->count; i++) {
		uint32_t x = reader->picks ? (uint32_t)columns->indices[i] : reader->first + i;

		reader->offsets[0][i] = x * components[0].step;
		reader->offsets[1][i] = (x >> components[1].x_shift) * components[1].step;
	}
}

int reader_create(struct reader *reader, const struct job *job, const struct taps *columns,
		  size_t rows_to_keep)
{
	uint32_t first = columns->lowest / GROUP_PIXELS * GROUP_PIXELS;
	size_t picked = columns->count * columns->pitch, span = columns->highest + 1 - first;
	size_t line_bytes;

	*reader = (struct reader){ job, PICK_COST * picked <= span, first };
	reader->count = reader->picks ? picked : span;
	/* A caller may start in the first group, and read whole vectors from there. */
	reader->pitch = whole_vectors(reader->count) + MOST_LANES;
	reader->spread_count = reader->picks ? 0 : whole_vectors(span);
	for (unsigned int plane = 0; plane < job->source.image.plane_count; plane++)
		plan_spreading(reader, plane);

	line_bytes = job->colours.channels * reader->pitch * sizeof(float);
	reader->slot_count =
		within((int64_t)(MOST_KEPT_BYTES / line_bytes), 1, (int64_t)rows_to_keep);
	reader->slots = calloc(reader->slot_count, line_bytes);
	reader->slot_rows = malloc(reader->slot_count * sizeof(*reader->slot_rows));
	reader->words = calloc(3 * reader->pitch, sizeof(*reader->words));
	if (!reader->slots || !reader->slot_rows || !reader->words)
		return NO_MEMORY();
	memset(reader->slot_rows, -1, reader->slot_count * sizeof(*reader->slot_rows));
	reader->offsets[0] = reader->words + reader->pitch;
	reader->offsets[1] = reader->offsets[0] + reader->pitch;
	plan_offsets(reader, columns);
	return 0;
}

void reader_destroy(struct reader *reader)
{
	free(reader->slots);
	free(reader->slot_rows);
	free(reader->words);
}

static void spread(struct reader *reader, uint32_t row)
{
	const struct picture *source = &reader->job->source;

	for (unsigned int plane = 0; plane < source->image.plane_count; plane++) {
		struct spreading *spreading = &reader->spreadings[plane];

		spreading->from = source->rows[plane] +
				  reader->first / GROUP_PIXELS * spreading->step +
				  (row >> format_leader(source->format, plane)->y_shift) *
					  source->image.planes[plane].stride;
	}
	reader->job->kernels->spread(reader->spreadings, source->image.plane_count,
				     reader->spread_count, reader->words);
}

static void pick(const struct reader *reader, uint32_t row)
{
	const struct picture *source = &reader->job->source;
	const uint8_t *first = picture_row(source, 0, row), *second = picture_row(source, 1, row);
	const uint8_t *third = picture_row(source, 2, row), *alpha = picture_row(source, 3, row);
	const uint32_t *own = reader->offsets[0], *shared = reader->offsets[1];
	uint32_t *words = reader->words;
	size_t count = reader->count;

	for (size_t i = reader->spread_count; i < count; i++)
		words[i] = first[own[i]] | second[shared[i]] << 8 | third[shared[i]] << 16;
	for (size_t i = reader->spread_count; reader->job->colours.has_alpha && i < count; i++)
		words[i] |= (uint32_t)alpha[own[i]] << 24;
}

const float *reader_line(struct reader *reader, int32_t row)
{
	const struct job *job = reader->job;
	size_t slot = row % reader->slot_count;
	float *line = reader->slots + slot * job->colours.channels * reader->pitch;

	if (reader->slot_rows[slot] == row)
		return line;
	if (reader->spread_count)
		spread(reader, row);
	pick(reader, row);
	job->kernels->unpack(&job->colours, reader->words, reader->count, line, reader->pitch);
	reader->slot_rows[slot] = row;
	return line;
}
