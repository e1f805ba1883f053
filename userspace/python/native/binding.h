/* SPDX-License-Identifier: MIT */
/*
 * Arrays as the inputs and outputs of one run. Unless they say otherwise, the functions need the
 * GIL, and return 0, or -1 with an exception set.
 */
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#include "native.h"

struct port {
	struct triga_tensor *tensor;
	PyObject *dtype;
	Py_buffer view; /* of the bound array; its obj is NULL without one */
	bool used; /* in this run: an input is fed, an output is wanted */
	bool needed; /* an input */
	bool fixed; /* an output that always has one shape */
	bool late; /* an output whose shape only the run itself finds */
	struct triga_shape shape; /* of an output's last array */
	PyObject *shape_tuple; /* the same */
};

struct binding {
	struct triga_session *session; /* NULL once it may be gone */
	PyObject *input_index; /* a dict from names */
	PyObject *adapt; /* takes what cannot be bound as it is */
	struct port *inputs;
	struct port *outputs;
	size_t input_count;
	size_t output_count;
	bool resized; /* an input, for this run */
	bool prepared; /* ever */
};

/* @dtypes is a tuple: those of the inputs, and then of the outputs. */
int binding_init(struct binding *binding, struct triga_session *session, PyObject *dtypes);
void binding_free(struct binding *binding);

int binding_feed(struct binding *binding, PyObject *feeds);

/*
 * Bind a new array to each output in @wanted, a tuple of indices, whose shape is known.
 * @plan_new_shapes: may be false to leave that to the run; its outputs are then copied.
 */
int binding_make_outputs(struct binding *binding, PyObject *wanted, bool plan_new_shapes);

/* Unbind the arrays whose shapes were not certain, for good. Returns whether there was one. */
bool binding_give_up_guesses(struct binding *binding);

/* The list of a successful run's results; else NULL. */
PyObject *binding_results(struct binding *binding, PyObject *wanted);

/* Let go of all arrays. It cannot fail. */
void binding_clear(struct binding *binding);

#endif
