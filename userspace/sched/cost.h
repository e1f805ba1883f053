/* SPDX-License-Identifier: MIT */
/* The cost model: how long a device takes for a node, a job and a transfer. */
#ifndef TRIGA_SCHED_COST_H
#define TRIGA_SCHED_COST_H

#include <triga/device.h>

#include "ir/graph.h"

/* The most devices that one plan can mix, the fallback included. */
#define MAX_MIXED 16

/* From the end of a job until a thread that waits for it runs. */
#define HANDOVER_SECONDS 30e-6

enum work_kind {
	WORK_WINDOWS, /* convolutions that sum over a window and the channels */
	WORK_MATRICES,
	WORK_DEPTHWISE,
	WORK_KINDS,
};

/* All in seconds. */
struct speed {
	double job;
	double moved_byte; /* from host memory, or back */
	double touched_byte; /* read or written by a node */
	double flop[WORK_KINDS];
};

/* What a device is taken to be for one graph. */
struct device_model {
	struct speed speed;
	double scale; /* the measured time over the speed's; 0 until the model is made */
	bool stated; /* the driver gives the times of nodes */
};

/* The conv or matmul, perhaps with an epilogue so far, that @node can be fused into; or NULL. */
const struct triga_node *cost_fused_into(const struct triga_node *node);

enum work_kind cost_work_kind(const struct triga_node *node);

/* @stated is the driver's answer for @node. */
double cost_of_node(const struct device_model *model, const struct triga_node *node,
		    const struct triga_cost *stated);

/* What a job takes besides its nodes. */
static inline double cost_of_job(const struct device_model *model, uint64_t moved_bytes)
{
	return model->scale * (model->speed.job + model->speed.moved_byte * (double)moved_bytes);
}

#endif
