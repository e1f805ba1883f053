/* SPDX-License-Identifier: MIT */
/* A plan: one stage of a session, compiled for certain shapes. */
#ifndef TRIGA_RUNTIME_PLAN_H
#define TRIGA_RUNTIME_PLAN_H

#include "runtime/pipeline.h"
#include "sched/jobs.h"
#include "sched/stages.h"
#include "sched/strategy.h"

/* From the session's options, with the defaults worked out. */
struct wishes {
	uint32_t goal;
	uint32_t mix;
	uint32_t seed;
	int32_t trial_ms;
};

/* What all plans of a session work with. The session owns it. */
struct workspace {
	struct triga_model *model;
	struct tensor_owner owner;
	struct cut stages;
	struct junction *junctions; /* after each of @stages */
	int64_t loop_timeout_ns;
	int64_t loop_deadline; /* of the run in progress, if there is a timeout */
	struct triga_tensor *tensors; /* for each link of @stages */
	const struct triga_value **folded; /* for each folded link: its writer's current constant */
	const struct triga_value **copies; /* for specialise() */
	struct backend *backends; /* one for each of @candidates */
	struct candidates candidates;
	struct wishes wishes;
	struct pins pins;
	bool calls_app; /* the model has a custom op */
	struct crew *crew; /* NULL until a plan's jobs overlap */
	struct pages transfers; /* the values between the partitions of the plan that runs */
	struct dmabuf shared_transfers; /* in place of @transfers, if a plan says so */
	bool in_dmabufs;
	struct step_callbacks callbacks;
	struct saved saved;
	struct triga_gate *gate; /* of the started run, until it is known to be open */
};

/* What a plan assumes of one input of its stage. */
struct plan_input {
	struct triga_shape shape;
	uint64_t id; /* of a folded input */
	void *content; /* of another one that decides a shape */
};

/* An output that no node writes is a copy of @data or of @source. */
struct plan_output {
	struct triga_shape shape;
	const struct triga_value *constant;
	struct pages data;
	struct triga_tensor *source;
};

struct plan {
	struct plan *newer; /* in its cache */
	struct plan *older;
	struct workspace *workspace;
	const struct subgraph *stage;
	struct arena arena;
	struct plan_input *inputs;
	struct plan_output *outputs;
	struct triga_graph *constants; /* holds those of @outputs */

	struct strategy *strategy;
	bool has_verdict; /* trials chose the strategy, which is on record under the next */
	struct digest verdict_key;
	double seconds; /* these two once they are predicted */
	double period;

	/* The session's tensors that jobs read, then those that they write. A NULL is neither. */
	struct triga_tensor **ends;
	size_t end_count;
	size_t source_count;

	struct pipeline *pipelines; /* one for each backend */
	struct execution *executions; /* in the order of submission */
	size_t execution_count;
	struct jobs jobs; /* one for each execution */
	bool takes_turns; /* on each device, with the runtime's other sessions */

	struct triga_tensor *transfers;
	struct triga_block *transfer_blocks;
	size_t transfer_count;
	uint64_t transfer_bytes;
	bool in_dmabufs;

	struct triga_step *steps;
	size_t step_count;
	size_t first_step; /* among the session's, while it is current */
};

/* Plan @stage for its inputs as they are now, and as the session wishes. This is in choose.c. */
int plan_choose(struct workspace *workspace, const struct subgraph *stage, struct plan **result);

/* The same by a given @strategy. This is in planner.c. */
int plan_create(struct workspace *workspace, const struct subgraph *stage,
		const struct strategy *strategy, struct plan **result);
void plan_destroy(struct plan *plan);

/* Whether plans are made for the content of this input, which is known only from data. */
static inline bool port_is_keyed(const struct workspace *workspace, const struct port *port)
{
	return port->decides_shape && !workspace->stages.links[port->link].folded;
}

/* Whether an output needs no memory: later stages take it as a constant, and no user sees it. */
static inline bool port_is_virtual(const struct workspace *workspace, const struct port *port)
{
	return workspace->stages.links[port->link].folded &&
	       workspace->tensors[port->link].role == TENSOR_INNER;
}

static inline bool workspace_holds_trials(const struct workspace *workspace)
{
	return workspace->wishes.mix == TRIGA_MIX_AUTO && workspace->wishes.trial_ms > 0;
}

/* Wait on the host for the gate, if there still is one. */
int workspace_pass_gate(struct workspace *workspace);

/* Whether it was made for the inputs as they are now. */
bool plan_fits(const struct plan *plan);

/* Get all memory but that of the session's outputs. The stage's outputs have their shapes. */
int plan_reserve(struct plan *plan);

/* That part of it which holds nothing from one stage to the next. */
int plan_reserve_scratch(struct plan *plan);
void workspace_release_scratch(struct workspace *workspace);

/* @listener, or NULL, hears of the last job, unless the host has work after it. */
int plan_run(struct plan *plan, struct fence_listener *listener);

uint64_t plan_bytes(const struct plan *plan);

#endif
