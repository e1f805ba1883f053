/* SPDX-License-Identifier: MIT */
/* A compiled graph: tasks in order, each one dispatch, and the memory that they use. */
#ifndef GPU_PLAN_H
#define GPU_PLAN_H

#include "runtime.h"

/* For tests: every product takes the tile of this number, where it fits. */
#define GPU_TILE_VARIABLE "TRIGA_GPU_TILE"

enum gpu_home {
	GPU_HOME_NONE,
	GPU_HOME_ARENA,
	GPU_HOME_INPUT, /* dense, in the graph's type; as is an output */
	GPU_HOME_OUTPUT,
	GPU_HOME_WEIGHTS,
	GPU_HOME_CHECK, /* a struct gpu_check that a kernel writes in each run, for the host */
};

/* If @failed is not 0, the run fails: the index @low, @high is outside an axis of @length. */
struct gpu_check {
	int32_t failed;
	uint32_t low;
	int32_t high;
	int32_t length;
};

struct gpu_storage {
	enum gpu_home home;
	uint32_t index; /* of the input or output; for a check, of its node */
	uint64_t bytes; /* a multiple of 4 */
	uint64_t offset; /* in the arena */
	struct gpu_weights *weights;
};

/*
 * A strided view of a storage, in elements of @type; storage 0 stands for no tensor. Offsets fit
 * 31 bits. Inner tensors of float32, float16, bool (as 0 and 1) and integers of up to a byte all
 * have the plan's @real type, which holds such integers exactly.
 */
struct gpu_tensor {
	uint32_t storage;
	enum triga_type type;
	struct triga_shape shape;
	struct triga_view view;
};

struct gpu_queue;
struct gpu_task;

/*
 * Makes @task its @rank-th most promising alternative, counted from 0, by changing only its
 * constants, groups and name. Returns false if it has no more.
 */
typedef bool gpu_tuner(const struct gpu_traits *traits, struct gpu_task *task, unsigned int rank);

struct gpu_task {
	struct gpu_recipe recipe;
	struct gpu_uniforms uniforms;
	uint32_t slots[GPU_SLOTS]; /* storages */
	struct gpu_program *program; /* the runtime's */
	gpu_tuner *tuner;
	uint32_t rank;
	uint64_t work; /* operations and bytes moved, roughly */
	char name[40];
};

/* The tasks of one node, at least one. */
struct gpu_step {
	const struct triga_node *node;
	size_t first_task;
	size_t task_count;
};

struct gpu_plan {
	struct gpu_runtime *runtime;
	const struct triga_graph *graph;
	enum triga_type real;
	struct gpu_storage *storages;
	size_t storage_count;
	struct gpu_task *tasks;
	size_t task_count;
	struct gpu_step *steps;
	size_t step_count;
	struct gpu_tensor *values; /* by value; no tensor for one that is fused away */
	uint64_t arena_bytes;
	uint64_t weight_bytes;
};

/* ops/table.c: 0, or -EOPNOTSUPP with the reason. */
int gpu_supports(const struct gpu_traits *traits, const struct triga_node *node);

/* planner.c: lower the graph and upload its weights. The tasks have no programs yet. */
int gpu_plan_create(struct gpu_runtime *runtime, const struct triga_backend_options *options,
		    const struct triga_compile *request, struct gpu_plan **plan);
void gpu_plan_destroy(struct gpu_plan *plan);

/*
 * tune.c: choose among the tasks' alternatives in bounded time, and give each its program. Its
 * submissions are cut by gpu_plan_piece().
 */
int gpu_plan_tune(struct gpu_plan *plan, struct gpu_queue *queue, double piece_work);

/* Make @task its alternative @rank, except for the program. Returns false past the last. */
bool gpu_task_set_rank(const struct gpu_traits *traits, struct gpu_task *task, uint32_t rank);

/* Read the environment's variable @name into @number, if it is set. */
int gpu_setting(const char *name, int *number);

/* saved.c: the choices and the programs. Loading takes the place of gpu_plan_tune(). */
int gpu_plan_save(const struct gpu_plan *plan, struct triga_writer *writer);
int gpu_plan_load(struct gpu_plan *plan, const void *data, size_t bytes);

/* dispatch.c: fill in @dispatches for @count tasks from @first. @places is by storage. */
void gpu_plan_dispatches(const struct gpu_plan *plan, const struct gpu_binding *places,
			 size_t first, size_t count, struct gpu_dispatch *dispatches);

/* How many tasks from @first on fit @piece_work, and at least one. 0 sets no bound. */
size_t gpu_plan_piece(const struct gpu_plan *plan, size_t first, double piece_work);

#endif
