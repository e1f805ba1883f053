/* SPDX-License-Identifier: MIT */
/*
 * Compiling ahead of time, for a device that is absent or whose plug-in has no compiler.
 *
 * A program is what a device's compiler makes of a graph: bytes that stand alone, with weights,
 * inputs and outputs. The first half of this header is for apps, and the second for drivers.
 */
#ifndef TRIGA_AHEAD_H
#define TRIGA_AHEAD_H

#include <triga/model.h>
#include <triga/types.h>

struct triga_backend_options;

/* How many compiled forms a model may have. */
#define TRIGA_MAX_COMPILED 16

/**
 * struct triga_ahead_options - What to compile for.
 * @device: a driver's name. Its plug-in must be installed, but no device need be present.
 * @target: which of its chips or firmwares, in the driver's words. Default: the driver's.
 * @shapes: one for each input of the model; NULL for an input keeps its static or usual shape.
 * @shape_count: 0, or the number of inputs.
 * @precision: an &enum triga_precision. Sessions that ask for more do not use the programs.
 * @job_us: as in &struct triga_session_options.
 * @strict: fail unless the device takes every node.
 */
struct triga_ahead_options {
	size_t size;
	const char *device;
	const char *target;
	const struct triga_shape *const *shapes;
	size_t shape_count;
	uint32_t precision;
	uint32_t job_us;
	uint32_t strict;
	uint32_t reserved;
};

/**
 * triga_model_compile() - Make a model with fixed input shapes, and programs for a device.
 * @result: shares the weights of @model, which may be destroyed. It keeps the whole graph to fall
 *	back on, and what @model has for other devices and targets. triga_model_save() writes all.
 */
TRIGA_API int triga_model_compile(struct triga_model *model,
				  const struct triga_ahead_options *options,
				  struct triga_model **result);

/**
 * struct triga_compiled - One compiled form of a model. All of it lives as long as the model.
 * @graph: the whole model, with nodes of TRIGA_OP_PROGRAM; NULL if this release cannot read it.
 * @problem: why it cannot, and else empty. The next three are then unknown.
 * @precision: an &enum triga_precision.
 * @bytes: what it adds to the file.
 */
struct triga_compiled {
	size_t size;
	const struct triga_graph *graph;
	const char *problem;
	const char *device;
	const char *target;
	uint32_t precision;
	uint32_t reserved;
	uint64_t bytes;
};

/**
 * triga_model_compiled() - Describe compiled form @index. The caller sets @compiled->size.
 *
 * Return: -ENOENT past the last one.
 */
TRIGA_API int triga_model_compiled(const struct triga_model *model, size_t index,
				   struct triga_compiled *compiled);

/**
 * struct triga_target - What a driver is to compile for, with no device at hand.
 * @driver: the name of the driver that is asked.
 * @options: those that a backend would have.
 * @name: as the user gave it; empty for the default. The driver writes the full name over it.
 */
struct triga_target {
	size_t size;
	const char *driver;
	const struct triga_backend_options *options;
	char name[128];
};

/**
 * struct triga_port - An input or output of a program. Its elements are dense.
 * @name: NULL or empty if it has none.
 * @type: an &enum triga_type.
 * @layout: an &enum triga_layout; 0 if unknown.
 * @shape: static.
 */
struct triga_port {
	size_t size;
	const char *name;
	const struct triga_shape *shape;
	uint32_t is_output;
	uint32_t type;
	uint32_t layout;
	uint32_t reserved;
};

/**
 * struct triga_port_list - Takes a program's inputs and then its outputs, in a job's order.
 * @driver: the name of the driver that is asked.
 */
struct triga_port_list {
	size_t size;
	const char *driver;
	int (*add)(struct triga_port_list *list, const struct triga_port *port);
};

#endif
