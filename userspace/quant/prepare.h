/* SPDX-License-Identifier: MIT */
/* The float model in the form that the rest of the quantiser takes. */
#ifndef QUANT_PREPARE_H
#define QUANT_PREPARE_H

#include "common/util.h"

/*
 * A copy of @model without dead nodes, which computes in float32 what that has in 16 bits.
 * A product of an input with constant weights has no epilogue but a constant bias, and has taken in
 * the batch norms and biases that followed it. If those weights are a matrix, it is [N, K].
 */
int prepare_model(const struct triga_model *model, struct triga_model **prepared);

#endif
