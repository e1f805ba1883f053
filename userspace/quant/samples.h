/* SPDX-License-Identifier: MIT */
/* The caller's samples, and sessions that run on them. */
#ifndef QUANT_SAMPLES_H
#define QUANT_SAMPLES_H

#include <triga/quantize.h>

#include "common/util.h"

#define SAMPLE_NAME_BYTES 32

struct snapshot {
	struct triga_shape shape;
	size_t bytes;
	void *data; /* NULL for an input that is not needed */
	float low; /* these two: of an input that has elements */
	float high;
};

/* For each sample a row of tensors that were costly to get, as far as a bound on memory allows. */
struct shelf {
	size_t width;
	size_t count;
	size_t bytes;
	struct snapshot **rows;
	struct snapshot *loose; /* the last row that found no room */
};

struct samples {
	const struct triga_quantize_options *options;
	const char *model_name;
	struct triga_session *inbox; /* where the caller writes them; it never runs */
	struct shelf inputs;
};

int shelf_open(struct shelf *shelf, size_t count, size_t width);
void shelf_close(struct shelf *shelf);

/* Copy the inputs or outputs of @session, by @tensor_at. @row is valid until the next call. */
int shelf_put(struct shelf *shelf, size_t index, struct triga_session *session,
	      struct triga_tensor *(*tensor_at)(struct triga_session *session, size_t index),
	      struct snapshot **row);

/* Close @samples even after a failure. */
int samples_open(struct samples *samples, struct triga_model *model,
		 const struct triga_quantize_options *options);
void samples_close(struct samples *samples);

/* A session of a @model that has the inputs of the caller's. It takes over @model. */
int samples_session(struct samples *samples, struct triga_model *model,
		    struct triga_session **session);

/* For messages. It is valid until the next call, and may lie in @room. */
const char *samples_name(const struct samples *samples, size_t index, char room[SAMPLE_NAME_BYTES]);

/* The inputs of a sample. @row is valid until the next call, or run. */
int samples_get(struct samples *samples, size_t index, const struct snapshot **row);

int samples_run(struct samples *samples, size_t index, struct triga_session *session);

/* Map float32 output @index of @session, for the caller to unmap @tensor. */
int output_floats(struct triga_session *session, size_t index, struct triga_tensor **tensor,
		  const float **numbers, size_t *count);

#endif
