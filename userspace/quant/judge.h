/* SPDX-License-Identifier: MIT */
/* The error of a model's outputs, with the layers as they are now. */
#ifndef QUANT_JUDGE_H
#define QUANT_JUDGE_H

#include "emit.h"

struct judge {
	struct job *job;
	struct probes probes; /* none if no output can be measured */
	float **biases; /* of each probe that is a product with one */
	struct triga_session *reference;
	struct shelf truths;
	const struct triga_value
		*never_finite; /* a probe of which the last measure saw no number */
};

/* judged.c. The caller frees the values, also after a failure. */
int judged_find(const struct job *job, struct probes *probes);

/* Close @judge even after a failure. */
int judge_open(struct judge *judge, struct job *job);
void judge_close(struct judge *judge);

/* On at most @most samples, spread evenly. Shows progress if there is a @stage. May give NaN. */
int judge_measure(struct judge *judge, size_t most, const char *stage, double *error);

#endif
