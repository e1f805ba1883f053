/* SPDX-License-Identifier: MIT */
/* A session with its model, whose graph gives the right answers; and small graphs from text. */
#ifndef SELFTESTS_PLAY_H
#define SELFTESTS_PLAY_H

#include "puppet.h"
#include "sessions.h"

#define PLAY_TENSORS 64
#define SKETCH_NODES 23

#define PIN(...) TRIGA_OPTIONS(triga_pin, __VA_ARGS__)
#define PINS(...) ((const struct triga_pin *const[]){ __VA_ARGS__, NULL })

/* The model has static shapes and float32 tensors. */
struct play {
	struct triga_model *model;
	struct triga_session *session;
	unsigned int seed; /* of the inputs */
};

/* The play takes over @model. */
struct play play_open(struct triga_model *model, const struct triga_session_options *options);
void play_close(struct play *play);

/* Write other inputs than the last. */
void play_feed(struct play *play);

/* Whether the outputs are those of the reference kernels, to @tolerance of the largest or of 1. */
bool play_agrees(const struct play *play, float tolerance);

/* Feed, run and compare. */
void play_expect_run(struct play *play);

/*
 * A word for each of the nodes "a", "b", ...: one letter is the sine of that tensor, and two are a
 * difference. A tensor has its node's name; the inputs are "x" [8, 1] and "y" [1, 32]. The outputs
 * are what nobody reads. So "x x ab" is c = sin(x) - sin(x), in two branches.
 */
struct triga_model *sketch_model(const char *text);

/* A character for each node of a sketch: the index of its puppet, or 'c' for another device. */
const char *sketch_placement(const struct triga_session *session);

/* The pins that give such a placement, in which '.' pins nothing. Valid until the next call. */
const struct triga_pin *const *sketch_pins(const char *placement);

/* Whether a job's @graph has the node called @letter. */
bool sketch_holds(const struct triga_graph *graph, char letter);

#endif
