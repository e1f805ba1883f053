// SPDX-License-Identifier: MIT
/*
 * From rows of any format to lines of the target's channels. Tables of byte shuffles, made once for
 * all rows, pick the wanted pixels: in any order, at any distance, and never past a row's end.
 */
#include "job.h"

#define MOST_KEPT_BYTES (8 << 20)

static uint32_t column_of(const struct reader *reader, size_t word)
{
	const struct taps *taps = reader->columns;

	if (!reader->blended)
		return smaller(taps->lowest + (int64_t)word, taps->highest);
	return taps->indices[(word & (reader->words_each - 1)) * taps->pitch +
			     (word >> reader->words_each / 2)];
}

static int add_spreading(struct reader *reader, unsigned int plane)
{
	struct spreading *spreading = &reader->spreadings[reader->spreading_count++];
	size_t groups = reader->word_count / GROUP_PIXELS;

	spreading->plane = plane;
	spreading->offsets = calloc(groups, sizeof(*spreading->offsets) + GROUP_BYTES);
	if (!spreading->offsets)
		return NO_MEMORY();
	spreading->orders = memset(spreading->offsets + groups, NO_BYTE, groups * GROUP_BYTES);
	return 0;
}

/* Where the bytes of one plane lie that a group's words need; -1 for those of other planes. */
struct needs {
	int32_t bytes[GROUP_BYTES];
	int32_t lowest[GROUP_PIXELS],
		highest[GROUP_PIXELS]; /* by word; lowest is INT32_MAX once met */
};

static void find_needs(const struct reader *reader, unsigned int plane, size_t group,
		       struct needs *needs)
{
	const struct format *format = reader->job->source.format;

	memset(needs->bytes, -1, sizeof(needs->bytes));
	for (size_t word = 0; word < GROUP_PIXELS; word++) {
		uint32_t x = column_of(reader, group * GROUP_PIXELS + word);
		int32_t lowest = INT32_MAX, highest = 0;

		for (unsigned int i = 0; i < format->component_count; i++) {
			const struct component *component = &format->components[i];
			int32_t at = (int32_t)(component->offset +
					       (x >> component->x_shift) * component->step);

			if (component->plane != plane)
				continue;
			needs->bytes[word * sizeof(uint32_t) + i] = at;
			lowest = at < lowest ? at : lowest;
			highest = at > highest ? at : highest;
		}
		needs->lowest[word] = lowest;
		needs->highest[word] = highest;
	}
}

static int32_t lowest_need(const struct needs *needs)
{
	return (int32_t)smaller(smaller(needs->lowest[0], needs->lowest[1]),
				smaller(needs->lowest[2], needs->lowest[3]));
}

/* Let the load at @offset serve each word that lies in it. */
static void meet_needs(struct needs *needs, int32_t offset, uint8_t *order)
{
	for (size_t word = 0; word < GROUP_PIXELS; word++) {
		if (needs->lowest[word] == INT32_MAX ||
		    needs->highest[word] >= offset + GROUP_BYTES)
			continue;
		needs->lowest[word] = INT32_MAX;
		for (size_t i = word * sizeof(uint32_t); i < (word + 1) * sizeof(uint32_t); i++)
			order[i] = needs->bytes[i] < 0 ? NO_BYTE : needs->bytes[i] - offset;
	}
}

static int plan_plane(struct reader *reader, unsigned int plane)
{
	const struct picture *source = &reader->job->source;
	int64_t row_bytes = format_row_bytes(source->format, plane, source->image.width);
	size_t first = reader->spreading_count;

	for (size_t group = 0; group < reader->word_count / GROUP_PIXELS; group++) {
		struct needs needs;

		find_needs(reader, plane, group, &needs);
		for (size_t i = first; lowest_need(&needs) < INT32_MAX; i++) {
			int32_t offset = (int32_t)smaller(lowest_need(&needs),
							  larger(row_bytes - GROUP_BYTES, 0));

			if (i == reader->spreading_count && add_spreading(reader, plane))
				return -ENOMEM;
			reader->spreadings[i].offsets[group] = offset;
			meet_needs(&needs, offset,
				   reader->spreadings[i].orders + group * GROUP_BYTES);
		}
	}
	return 0;
}

int reader_create(struct reader *reader, const struct job *job, const struct taps *columns,
		  size_t rows_to_keep)
{
	size_t line_bytes;
	int err = 0;

	*reader = (struct reader){ job, columns, columns->count <= FEW_TAPS };
	reader->count = reader->blended ? columns->outputs :
					  (size_t)columns->highest + 1 - columns->lowest;
	reader->pitch = whole_vectors(reader->count);
	reader->words_each = reader->blended ? columns->count : 1;
	reader->word_count = reader->pitch * reader->words_each;
	for (unsigned int plane = 0; plane < job->source.image.plane_count && !err; plane++)
		err = plan_plane(reader, plane);
	if (err)
		return err;

	line_bytes = job->colours.channels * reader->pitch * sizeof(float);
	reader->slot_count = within((int64_t)(MOST_KEPT_BYTES / line_bytes), 2,
				    larger((int64_t)rows_to_keep, 2));
	reader->slots = calloc(reader->slot_count, line_bytes);
	reader->slot_rows = malloc(reader->slot_count * sizeof(*reader->slot_rows));
	reader->words = calloc(reader->word_count, sizeof(*reader->words));
	if (!reader->slots || !reader->slot_rows || !reader->words)
		return NO_MEMORY();
	memset(reader->slot_rows, -1, reader->slot_count * sizeof(*reader->slot_rows));
	return 0;
}

void reader_destroy(struct reader *reader)
{
	for (size_t i = 0; i < reader->spreading_count; i++)
		free(reader->spreadings[i].offsets);
	free(reader->slots);
	free(reader->slot_rows);
	free(reader->words);
}

static const uint8_t *row_of(const struct picture *source, unsigned int plane, uint32_t y)
{
	return source->rows[plane] + (y >> format_leader(source->format, plane)->y_shift) *
					     source->image.planes[plane].stride;
}

static void aim(struct reader *reader, struct spreading *spreading, uint32_t row, uint32_t soon)
{
	const struct picture *source = &reader->job->source;
	unsigned int plane = spreading->plane;
	size_t bytes = source->image.width >= 2 * GROUP_BYTES ?
			       GROUP_BYTES :
			       format_row_bytes(source->format, plane, source->image.width);

	spreading->row = row_of(source, plane, row);
	spreading->ahead = row_of(source, plane, soon);
	if (bytes < GROUP_BYTES)
		spreading->row = memcpy(reader->short_rows[plane], spreading->row, bytes);
}

const float *reader_line(struct reader *reader, int32_t row, int32_t soon)
{
	const struct job *job = reader->job;
	size_t slot = row % reader->slot_count;
	float *line = reader->slots + slot * job->colours.channels * reader->pitch;

	if (reader->slot_rows[slot] == row)
		return line;
	for (size_t i = 0; i < reader->spreading_count; i++)
		aim(reader, &reader->spreadings[i], row, soon);
	job->kernels->spread(reader->spreadings, reader->spreading_count, reader->word_count,
			     reader->words);
	job->kernels->unpack(&job->colours, reader->words, reader->words_each, reader->columns,
			     reader->count, line, reader->pitch);
	reader->slot_rows[slot] = row;
	return line;
}
