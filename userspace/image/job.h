/* SPDX-License-Identifier: MIT */
/* One conversion: a reader makes lines of the source, and a sink takes lines to the target. */
#ifndef IMAGE_JOB_H
#define IMAGE_JOB_H

#include "kernels.h"
#include "taps.h"

/* The strides are in bytes. A pixel may store more channels than it has; those are zero. */
struct target {
	uint8_t *data;
	enum triga_type type;
	unsigned int stored_channels;
	size_t strides[AXES];
	size_t channel_stride;
};

struct job {
	const struct image_kernels *kernels;
	struct picture source;
	struct route route;
	struct colours colours;
	struct target target;
};

/* Open the source and begin the route. End the job, also after a failure. */
int job_begin(struct job *job, const struct triga_image *source,
	      const struct triga_preprocess *how);

/* Returns @err, or else its own failure. */
int job_end(struct job *job, struct triga_mapping *mapping, int err);

/* With all of the job filled in: write the target. */
int job_run(const struct job *job);

/* sink.c */

/* Refuse a type that pixels cannot become. */
int target_check_type(enum triga_type type);

/* Let @target be the dense @array, whose channels are known to be 1, 3 or 4. */
int target_from_array(struct target *target, const struct triga_array *array);

/* Its lines run along @axis of the target. The caller may use @line for its own. */
struct sink {
	const struct job *job;
	int axis;
	size_t length, pitch;
	float *line, *normalised, *pixels;
	uint8_t *elements;
};

/* Destroy it, also after a failure. */
int sink_create(struct sink *sink, const struct job *job, int axis);
void sink_destroy(struct sink *sink);
void sink_write(const struct sink *sink, uint32_t index, const float *line, size_t pitch);

/* reader.c */

/*
 * Its lines hold the source's columns from @first on; or if it @picks, just those of the taps, each
 * in its place in their tables. The last lines are kept, since neighbouring outputs share rows.
 */
struct reader {
	const struct job *job;
	bool picks;
	uint32_t first;
	size_t count, pitch;
	size_t spread_count; /* the leading pixels, which a vector's loads do not overshoot */
	struct spreading spreadings[MAX_FORMAT_PLANES];
	uint32_t *offsets[2]; /* in a row, by pixel: of the first component, and of the next two */
	uint32_t *words;
	size_t slot_count;
	int32_t *slot_rows;
	float *slots;
};

/* Destroy it, also after a failure. */
int reader_create(struct reader *reader, const struct job *job, const struct taps *columns,
		  size_t rows_to_keep);
void reader_destroy(struct reader *reader);

/* Valid until the next call. */
const float *reader_line(struct reader *reader, int32_t row);

#endif
