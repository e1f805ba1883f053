/* SPDX-License-Identifier: MIT */
/* Building the graph of a compiled form, with no device present. */
#ifndef TRIGA_RUNTIME_AHEAD_H
#define TRIGA_RUNTIME_AHEAD_H

#include <triga/ahead.h>
#include <triga/device.h>

/* Fill the empty @form, which borrows from @model, whose inputs are static. */
int ahead_build(const struct triga_graph *model, const struct triga_device_ops *ops,
		const struct triga_target *target, bool strict, struct triga_graph *form);

#endif
