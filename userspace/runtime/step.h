/* SPDX-License-Identifier: MIT */
/* Steps: what users see of an execution. */
#ifndef TRIGA_RUNTIME_STEP_H
#define TRIGA_RUNTIME_STEP_H

#include <triga/device.h>

#include "runtime/tensor.h"

struct step_callbacks {
	triga_step_fn before;
	triga_step_fn after;
	void *user;
	bool timing;
};

static inline bool steps_are_watched(const struct step_callbacks *callbacks)
{
	return callbacks->before || callbacks->after || callbacks->timing;
}

/* The inputs or the outputs of a step. */
struct step_side {
	struct triga_tensor *tensors;
	size_t count;
	struct triga_tensor **by_operand; /* of the node; NULL for a constant or absent one */
};

struct triga_step {
	const struct triga_node *node;
	const char *kernel;
	const char *device;
	const char *reason;
	const size_t *first; /* the place of its plan's first step among the session's */
	size_t index; /* within its plan */
	size_t span;
	int64_t nanoseconds;
	struct step_side inputs;
	struct step_side outputs;
};

/* Make the tensors of @step, whose node is set. */
int step_init_tensors(struct triga_step *step, struct tensor_owner *owner, struct arena *arena);

/* Behind the entries of &struct triga_observer. */
void step_show(struct triga_step *step, bool after, size_t operand, const void *data,
	       const struct triga_view *view);
int step_report(struct triga_step *step, bool after, const struct step_callbacks *callbacks);

#endif
