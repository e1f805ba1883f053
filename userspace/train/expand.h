/* SPDX-License-Identifier: MIT */
/* From a net to an ordinary model: one that makes a step, one that evaluates, or its export. */
#ifndef TRAIN_EXPAND_H
#define TRAIN_EXPAND_H

#include <triga/gradient.h>
#include <triga/loader.h>

#include "net.h"
#include "nodes.h"

enum port_role {
	PORT_FIELD,
	PORT_PARAMETER,
	PORT_MASK,

	PORT_OUTPUT,
	PORT_LOSS,
	PORT_ACCURACY,
	PORT_GRADIENT,
	PORT_STATISTIC, /* what a parameter becomes */
};

/* An input or output of the model. */
struct port {
	enum port_role role;
	size_t index; /* of the field, parameter or output; a mask's is that of its node */
	float rate; /* of a mask */
	int64_t classes; /* of a field of labels; else 0 */
	const struct triga_value *value; /* only while the model is made */
};

struct ports {
	struct port *items;
	size_t count;
};

struct purpose {
	bool differentiates;
	bool is_training;
	bool is_tuned;
};

struct expansion {
	struct triga_net *net;
	const struct triga_batch *batch; /* NULL for an export */
	struct purpose purpose;
	struct ports inputs;
	struct ports outputs; /* the net's own come first */

	struct copy copy;
	struct triga_surrogate *surrogates;
	size_t surrogate_count;
};

/*
 * Fill in the first three members. The caller frees the ports' items, also after a failure. Unless
 * it is an export, the model may borrow the data of frozen parameters.
 */
int expand(struct expansion *expansion, struct triga_model **model);

static inline struct port *ports_add(struct ports *ports, enum port_role role, size_t index,
				     const struct triga_value *value)
{
	ports->items[ports->count] = (struct port){ role, index, .value = value };
	return &ports->items[ports->count++];
}

/* What the mark @node stands for here. The new values of its inputs are in copy.inputs. */
const struct triga_value *expand_mark(struct expansion *expansion, const struct triga_node *node);

#endif
