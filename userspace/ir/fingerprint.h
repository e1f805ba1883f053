/* SPDX-License-Identifier: MIT */
/* Telling graphs apart by their content, from process to process. */
#ifndef TRIGA_IR_FINGERPRINT_H
#define TRIGA_IR_FINGERPRINT_H

#include "ir/constant.h"

/* Add the op, the attributes and the number of inputs. */
void fingerprint_op(struct digester *digester, const struct triga_node *node);

/* Add the type, the shape and a constant's content. @value may be NULL. */
void fingerprint_value(struct digester *digester, const struct triga_value *value,
		       enum identity identity);

/* Add all that a device can read of a static graph, and may have saved. */
void fingerprint_graph(struct digester *digester, const struct triga_graph *graph,
		       enum identity identity);

#endif
