/* SPDX-License-Identifier: MIT */
/* A model, a session and data for its inputs, as the command line describes them. */
#ifndef CLI_WORKLOAD_H
#define CLI_WORKLOAD_H

#include "args.h"
#include "array.h"

/* What one input of the session is fed. */
struct feed {
	struct triga_tensor *tensor;
	const char *path; /* NULL if no file was given */
	struct triga_shape shape; /* as far as it is known */
	bool shape_given;
	bool follows; /* a later plane of a frame, which the file of the first one fills */
	struct array array; /* has no data if the input is left out */
};

struct workload {
	const struct args *args;
	struct triga_model *model;
	struct triga_stream *stream; /* NULL unless several frames are to be in flight */
	struct triga_session *session; /* the stream's first, if there is one */
	const char **inner_names; /* of the inner tensors that have a file; NULL-terminated */
	struct feed *feeds;
	size_t feed_count;
};

/* Open the model and a session, and match -i and --shape to inputs. Close it even on failure. */
int workload_open(struct workload *workload, const struct args *args);

/* The second half of workload_open(), for a workload that has its arguments and its model. */
int workload_start(struct workload *workload);
void workload_close(struct workload *workload);

/* What to do about a needed input that has no file. */
enum missing_input {
	MISSING_FAILS,
	MISSING_GETS_SHAPE,
	MISSING_GETS_DATA,
};

/* Read the files and give each input of the session its shape. */
int feeds_load(struct workload *workload, enum missing_input missing);

/* Copy the data into the inputs of @session: the workload's own, or one like it. */
int feeds_write(const struct workload *workload, struct triga_session *session);

/* Load the feeds that are given, and plan without running. */
int feeds_prepare(struct workload *workload);

/* False while the shape of an output, and so part of the plan, waits for data. */
bool workload_is_planned(const struct workload *workload);

#endif
