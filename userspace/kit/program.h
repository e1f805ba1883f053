/* SPDX-License-Identifier: MIT */
/*
 * A program of the kit: a head, the library's ports, the moves between those and the device's
 * tensors, names, zeros up to TRIGA_ALIGNMENT, and last the driver's own bytes, if it has work.
 * Files hold it, so it never changes; another form would get another version.
 */
#ifndef KIT_PROGRAM_H
#define KIT_PROGRAM_H

#include "execution.h"

#define PROGRAM_MAGIC "TRIGAKIT"
#define PROGRAM_VERSION 1

struct program_head {
	char magic[8];
	uint32_t version;
	uint32_t layout; /* these three are the driver's form */
	uint32_t rank;
	uint32_t row_alignment;
	uint32_t input_count;
	uint32_t output_count;
	uint32_t move_count;
	uint32_t name_bytes;
};

struct program_port {
	uint32_t type;
	uint32_t layout;
	uint32_t name; /* an offset in the names */
	int32_t rank;
	int64_t dims[TRIGA_MAX_RANK];
};

/* A &struct port. Those of inputs come first, and then one for each output. */
struct program_move {
	uint32_t index;
	uint32_t first; /* of the moves that have this one's tensor */
	int64_t dims[TRIGA_MAX_RANK];
	int64_t strides[TRIGA_MAX_RANK];
};

static inline uint64_t program_names_offset(const struct program_head *head)
{
	return sizeof(*head) +
	       ((uint64_t)head->input_count + head->output_count) * sizeof(struct program_port) +
	       (uint64_t)head->move_count * sizeof(struct program_move);
}

static inline uint64_t program_own_offset(const struct program_head *head)
{
	return align_up(program_names_offset(head) + head->name_bytes, TRIGA_ALIGNMENT);
}

/* Entries of the library's table. These are in program.c, and also take a driver's bare blob. */
int program_ports(const void *data, size_t bytes, struct triga_port_list *list);
int program_check(void *backend, const void *data, size_t bytes);
int program_load(void *backend, struct triga_compile *request, const void *data, size_t bytes,
		 void **execution);

/* target.c */
int target_supports(const struct triga_target *target, const struct triga_node *node);
int target_compile(const struct triga_target *target, const struct triga_graph *graph,
		   struct triga_writer *writer);

#endif
