/* SPDX-License-Identifier: MIT */
/*
 * What a session's current plans do on which device, and when. Like its steps, all of this is
 * valid from a prepare or run until the next prepare, run or trim. The caller sets each size.
 */
#ifndef TRIGA_SCHEDULE_H
#define TRIGA_SCHEDULE_H

#include <triga/session.h>

/**
 * struct triga_schedule - The whole of a run.
 * @choice: for people: what was chosen, and over what.
 * @seconds: predicted for a run by itself.
 * @period_seconds: predicted from one result to the next, with enough frames in flight.
 */
struct triga_schedule {
	size_t size;
	size_t job_count;
	size_t transfer_count;
	const char *choice;
	double seconds;
	double period_seconds;
};

/**
 * struct triga_schedule_job - Steps that a device is given at once.
 * @start_seconds: predicted, from the start of the run.
 *
 * A job starts after the earlier ones on its device, and after those whose transfers it reads.
 */
struct triga_schedule_job {
	size_t size;
	const char *device;
	size_t first_step;
	size_t step_count;
	double start_seconds;
	double seconds;
};

/** struct triga_schedule_transfer - A tensor that a job writes and one on another device reads. */
struct triga_schedule_transfer {
	size_t size;
	const char *name;
	uint64_t bytes;
	size_t from_job;
	size_t to_job;
};

/**
 * triga_session_predict() - Work out the times in these structs, which are else 0.
 *
 * This calibrates the devices whose speed is not known yet.
 */
TRIGA_API int triga_session_predict(struct triga_session *session);

TRIGA_API int triga_session_schedule(const struct triga_session *session,
				     struct triga_schedule *schedule);
TRIGA_API int triga_session_job(const struct triga_session *session, size_t index,
				struct triga_schedule_job *job);
TRIGA_API int triga_session_transfer(const struct triga_session *session, size_t index,
				     struct triga_schedule_transfer *transfer);

/**
 * struct triga_schedule_edge - Data that one step writes and another reads.
 * @from: NULL for the session's input @from_index; else that is one of the step's outputs.
 * @to: NULL for the session's output @to_index; else that is one of the step's inputs.
 *
 * A reshape or concatenation may need no step. So the shapes at the two ends can differ, and
 * several edges can end at one input.
 */
struct triga_schedule_edge {
	size_t size;
	const struct triga_step *from;
	size_t from_index;
	const struct triga_step *to;
	size_t to_index;
};

typedef int (*triga_edge_fn)(void *user, const struct triga_schedule_edge *edge);

/**
 * triga_session_edges() - Call @visit for each edge, in the order of the steps that read them.
 *
 * Return: the first result of @visit that is not 0, which ends the calls; or a negative errno.
 */
TRIGA_API int triga_session_edges(const struct triga_session *session, triga_edge_fn visit,
				  void *user);

#endif
