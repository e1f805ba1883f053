/* SPDX-License-Identifier: MIT */
/* Models that are made from the prepared one: the result, and those that measure. */
#ifndef QUANT_EMIT_H
#define QUANT_EMIT_H

#include "job.h"

enum variant {
	VARIANT_FLOAT,
	VARIANT_QUANTISED,
	VARIANT_TWINS, /* in float; each probe is a layer's result, and its twin follows it */
};

/* Values of the prepared graph that become the outputs, as float32. */
struct probes {
	const struct triga_value **values;
	size_t count;
};

/* A twin is the quantised layer on the float model's input. */
int emit_session(struct job *job, enum variant variant, const struct probes *probes,
		 struct triga_session **session);

int emit_result(struct job *job, struct triga_model **model);

#endif
