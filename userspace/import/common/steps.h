/* SPDX-License-Identifier: MIT */
/*
 * Float tensors as int8 steps, for formats that quantise at the op that reads a tensor. Rounding
 * keeps the order of numbers, so it can be done before clips, maximum pools and movement. It then
 * follows the product that made the tensor, and planning can keep bytes all the way.
 */
#ifndef TRIGA_IMPORT_STEPS_H
#define TRIGA_IMPORT_STEPS_H

#include "common/quantise.h"

/* real = (step - zero) * scale. factor: the format's own 1 / scale, by which it multiplies. */
struct step_range {
	float scale;
	float factor;
	int zero;
	int least;
	int most;
};

/*
 * Remembers the steps of each tensor, so it serves one block of nodes. Set its first two fields.
 * rereads: the bytes behind emit_stepped() stay as they are when they are read at another scale.
 */
struct stepper {
	struct triga_graph *graph;
	bool rereads;
	struct known_steps *known;
	size_t room;
	size_t budget;
};

void stepper_release(struct stepper *stepper);

/* Ties go away from zero, but to even where @x comes from a product. */
const struct triga_value *emit_steps(struct stepper *stepper, const struct triga_value *x,
				     const struct step_range *range);

/* The real numbers that those steps stand for. */
const struct triga_value *emit_stepped(struct stepper *stepper, const struct triga_value *x,
				       const struct step_range *range);
const struct triga_value *emit_real_steps(struct triga_graph *graph,
					  const struct triga_value *steps,
					  const struct step_range *range);

/* @x times @factors, in place of the range's own, as its steps. Ties go away from zero. */
const struct triga_value *emit_nearest_steps(struct triga_graph *graph, const struct triga_value *x,
					     const struct triga_value *factors,
					     const struct step_range *range);

#endif
