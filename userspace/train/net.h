/* SPDX-License-Identifier: MIT */
#ifndef TRAIN_NET_H
#define TRAIN_NET_H

#include <triga/layers.h>

#include "formula.h"
#include "marks.h"

struct parameter {
	char *name;
	float *data;
	size_t count;
	const struct triga_value *value; /* an input of the graph */
	bool is_statistic;
	bool is_frozen;
};

struct triga_net {
	struct triga_graph *graph;
	const struct triga_value *loss;
	struct parameter *parameters; /* in the order of their values */
	size_t parameter_count;
	uint64_t seed;
	uint64_t changes; /* of what a program may have taken as fixed */
	unsigned int trainers;
	bool was_trainable; /* it has had a trainer */
	bool is_destroyed;
	char *name; /* for messages */
};

/*
 * 0 if there is a @net whose graph has not failed; the message of that failure is kept. A failure
 * after it has had a trainer does not count, so that what it has learnt is not lost.
 */
int net_check(const struct triga_net *net);

int net_create(uint64_t seed, const char *name, struct triga_net **net);

/* A trainer lets go. */
void net_release(struct triga_net *net);

/*
 * Add a parameter of zeros called @layer and @suffix, which is valid until the next is added. As
 * all that adds to a net, it gives NULL once the graph has failed.
 */
struct parameter *net_add(struct triga_net *net, const char *layer, const char *suffix,
			  const struct triga_shape *shape);

/* For the caller to free: @layer, or if that and @suffix name one already, "@layer#2" or later. */
char *net_free_name(struct triga_net *net, const char *layer, const char *suffix);

/* The parameter that @value stands for, or NULL. */
struct parameter *net_parameter_of(const struct triga_net *net, const struct triga_value *value);

/* The parameters of a batch norm @layer, after x in @inputs. It changes nothing at first. */
void net_add_batch_norm_inputs(struct triga_net *net, const char *layer, int64_t channels,
			       const struct triga_value *inputs[BATCH_NORM_INPUTS]);

/* Whether a loss's @target has the shape of @x, less the last axis if it is labels. Else fail. */
bool check_target(struct triga_graph *graph, const struct triga_value *target,
		  const struct triga_value *x);

#endif
