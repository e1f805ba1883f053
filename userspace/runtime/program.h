/* SPDX-License-Identifier: MIT */
/* Programs of devices: their nodes, and executions that are loaded from them. */
#ifndef TRIGA_RUNTIME_PROGRAM_H
#define TRIGA_RUNTIME_PROGRAM_H

#include <triga/device.h>

#include "ir/graph.h"

struct backend;
struct execution;

/* The first node of TRIGA_OP_PROGRAM, or NULL. */
const struct triga_node *program_find(const struct triga_graph *graph);

/* Whether @node, which may be NULL, is a program in the format of the driver. */
bool program_is_for(const struct triga_node *node, const struct triga_device_ops *ops);

/* Whether the two can share a partition: neither is a program, or both are of one call. */
bool program_goes_with(const struct triga_node *a, const struct triga_node *b);

/* Load the driver called @name, which must know programs. */
int program_find_driver(const char *name, const struct triga_device_ops **ops);

/* Give the empty @graph the program @code, which is its own, with the ports that @ops finds. */
int program_unfold(const struct triga_device_ops *ops, const struct triga_value *code, bool named,
		   struct triga_graph *graph);

/* Fill the empty @graph, which borrows @data, with a ready-made program for @device. */
int program_wrap(const char *device, const void *data, size_t bytes, struct triga_graph *graph);

/* Whether @count values are of the same types and shapes. */
bool program_ports_agree(const struct triga_value *const *a, const struct triga_value *const *b,
			 size_t count);

/* 0 if the started @backend can run the program of @node; else -EOPNOTSUPP and why not. */
int program_check(const struct backend *backend, const struct triga_node *node);

/* Load the program of the execution's graph, and let it have a graph with all of its ports. */
int program_load(struct execution *execution);

/* Put the partition's outputs in the program's order, with new tensors for those nobody wants. */
int program_bind(struct execution *execution);
void program_release(struct execution *execution);

#endif
