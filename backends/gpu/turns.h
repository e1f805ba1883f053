/* SPDX-License-Identifier: MIT */
/* The node of triga_gpuq.ko. Where there is none, taking a turn does nothing. */
#ifndef GPU_TURNS_H
#define GPU_TURNS_H

#include <stdint.h>

struct gpu_node {
	int fd; /* or -1 */
	uint32_t engine;
};

/* One thread at a time uses a queue. */
struct gpu_queue {
	struct gpu_node node;
	int priority;
	uint32_t number; /* 0 while the kernel has none for us */
	uint64_t turn; /* 0 unless it holds one */
};

/* For the GPU with this index. */
void gpu_node_open(struct gpu_node *node, unsigned int index);
void gpu_node_close(struct gpu_node *node);

/* The fd of a new dma-buf; -EOPNOTSUPP without a node. */
int gpu_node_allocate(const struct gpu_node *node, uint64_t bytes);

int gpu_queue_open(struct gpu_queue *queue, const struct gpu_node *node, int priority);
void gpu_queue_close(struct gpu_queue *queue);

/* Sleep until it is the queue's turn. A turn that it still holds ends first. */
int gpu_turn_begin(struct gpu_queue *queue, uint64_t tag);

/* End the turn, if there is one, when @sync_file signals; or now, if that is -1. */
void gpu_turn_end(struct gpu_queue *queue, int sync_file);

#endif
