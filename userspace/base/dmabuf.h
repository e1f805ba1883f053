/* SPDX-License-Identifier: MIT */
/* Mapped dma-bufs, and the CPU's access to them. */
#ifndef TRIGA_BASE_DMABUF_H
#define TRIGA_BASE_DMABUF_H

#include <triga/tensor.h>

/* All zeros is no buffer; one that is there has @data. */
struct dmabuf {
	void *data;
	size_t bytes;
	uint64_t id;
	uint64_t device; /* these two are equal for all fds of one buffer */
	uint64_t inode;
	int fd;
	bool writable;
	unsigned int users; /* accesses by the CPU that have begun and not ended */
	unsigned int access; /* all of theirs: TRIGA_MAP_* */
};

/* For a placement; never 0. */
uint64_t dmabuf_next_id(void);

/* Map @fd, which is closed on failure, into the empty @buffer. */
int dmabuf_adopt(struct dmabuf *buffer, int fd);
void dmabuf_release(struct dmabuf *buffer);

/* The fd of a new dma-buf from the system heap, or else from udmabuf. */
int dmabuf_from_system(uint64_t bytes);

/* These nest. End only an access that has begun. */
int dmabuf_begin(struct dmabuf *buffer, unsigned int access);
int dmabuf_end(struct dmabuf *buffer);

#endif
