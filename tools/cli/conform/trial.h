/* SPDX-License-Identifier: MIT */
/* A sample in a session on the device, beside one on the reference that judges it. */
#ifndef CLI_CONFORM_TRIAL_H
#define CLI_CONFORM_TRIAL_H

#include "guarded.h"
#include "suite.h"

struct trial {
	const struct sample *sample;
	struct dice dice;
	struct triga_model *model; /* NULL if it is another trial's */
	struct triga_session *session;
	struct triga_session *judge;
	int64_t batch; /* for an input whose first dimension is dynamic */
	unsigned int runs;
	struct array fed[SAMPLE_MAX_TENSORS];
	struct guarded inputs[SAMPLE_MAX_TENSORS];
	struct guarded outputs[SAMPLE_MAX_TENSORS];
};

/* Finish @sample and make the sessions. Close the trial even after a failure. */
int trial_open(struct trial *trial, const struct suite *suite, struct sample *sample,
	       struct triga_runtime *runtime, bool strict);

/* Other sessions of @first's model and runtime. */
int trial_open_twin(struct trial *trial, const struct suite *suite, const struct trial *first);

/* Replace its sessions with ones on the suite's runtime that are not strict. */
int trial_relax(struct trial *trial, const struct suite *suite);
void trial_close(struct trial *trial);

/* Bind new inputs and outputs, plan, and run the judge. It may give CASE_DECLINED. */
int trial_load(struct trial *trial);

/* Check the outputs of the last run, and the bound memory. */
int trial_judge(const struct trial *trial);

/* Load, run and judge. */
int trial_run(struct trial *trial);

size_t trial_steps_on(const struct trial *trial, const char *device);

/* Of the bits of the last outputs. */
uint64_t trial_digest(const struct trial *trial);

#endif
