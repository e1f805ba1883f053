/* SPDX-License-Identifier: MIT */
/* Finding out how fast a device is. */
#ifndef TRIGA_RUNTIME_CALIBRATE_H
#define TRIGA_RUNTIME_CALIBRATE_H

#include "runtime/backend.h"
#include "runtime/saved.h"
#include "sched/cost.h"

/*
 * Make @model, unless it is made, from what the driver states for the nodes of @graph. If it
 * states nothing, take the device's measured speed, and measure that first if nobody has.
 */
int calibrate(struct backend *backend, const struct saved *saved, const struct triga_graph *graph,
	      struct device_model *model);

#endif
