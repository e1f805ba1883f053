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

/* A word's components of one plane lie within a shuffle's reach, so each takes a word or more. */
#define MOST_SPREADINGS (MAX_FORMAT_PLANES * GROUP_PIXELS)

/*
 * With few taps its lines are @blended along the row; else they hold the source's columns from the
 * lowest tap on. The last lines are kept, since neighbouring outputs share rows.
 */
struct reader {
	const struct job *job;
	const struct taps *columns;
	bool blended;
	size_t count, pitch; /* of a line */
	size_t words_each, word_count;
	uint32_t *words;
	struct spreading spreadings[MOST_SPREADINGS];
	size_t spreading_count;
	uint8_t short_rows[MAX_FORMAT_PLANES][GROUP_BYTES]; /* copies, to load whole */
	size_t slot_count;
	int32_t *slot_rows;
	float *slots;
};

/* Destroy it, also after a failure. */
int reader_create(struct reader *reader, const struct job *job, const struct taps *columns,
		  size_t rows_to_keep);
void reader_destroy(struct reader *reader);

/* It stays valid while a neighbouring row is read. Row @soon is fetched meanwhile. */
const float *reader_line(struct reader *reader, int32_t row, int32_t soon);

/* resample.c and warp.c: all of the target. */
int resample_all(const struct job *job);
int warp_all(const struct job *job);

#endif
