/* SPDX-License-Identifier: MIT */
/*
 * A tensor is a type, a shape and storage. A session owns its tensors, which
 * keep their identity for its whole life.
 *
 * A function that returns int takes a NULL tensor as the result of a failed
 * look-up: it returns -ENOENT and keeps that look-up's message.
 */
#ifndef TRIGA_TENSOR_H
#define TRIGA_TENSOR_H

#include <triga/types.h>

struct triga_tensor;

/** triga_tensor_name() - The model's name for it; "" if it has none. */
TRIGA_API const char *triga_tensor_name(const struct triga_tensor *tensor);

TRIGA_API enum triga_type triga_tensor_type(const struct triga_tensor *tensor);

/**
 * triga_tensor_shape() - The shape, in the order that the model declares.
 *
 * Until it is resized, an input has the model's usual shape for it, or else
 * TRIGA_UNKNOWN for its dynamic dimensions.
 * An output has the shape of the last triga_session_prepare() or triga_session_run().
 */
TRIGA_API const struct triga_shape *triga_tensor_shape(const struct triga_tensor *tensor);

/** triga_tensor_layout() - What the declared order is: TRIGA_NCHW or TRIGA_NHWC. */
TRIGA_API enum triga_layout triga_tensor_layout(const struct triga_tensor *tensor);

/** triga_tensor_set_layout() - Correct triga_tensor_layout(), where the file does not tell. */
TRIGA_API int triga_tensor_set_layout(struct triga_tensor *tensor, enum triga_layout layout);

/** triga_tensor_bytes() - The size of the data in @layout; 0 while the shape is unknown. */
TRIGA_API size_t triga_tensor_bytes(const struct triga_tensor *tensor, enum triga_layout layout);

/**
 * triga_tensor_resize() - Give an input another shape, in the declared order.
 *
 * The next run plans for it, or takes a cached plan. If the shape changes, the
 * input needs new data, and mappings of it end. Bound memory stays bound.
 *
 * Return: -EINVAL if @shape contradicts what the model declares.
 */
TRIGA_API int triga_tensor_resize(struct triga_tensor *tensor, const struct triga_shape *shape);

/**
 * triga_tensor_write() - Copy @data, which is in @layout, into an input.
 * @bytes: must equal triga_tensor_bytes().
 *
 * Below rank 3, TRIGA_NCHW and TRIGA_NHWC are the declared order. TRIGA_NC4HW4
 * needs rank 2 or more.
 */
TRIGA_API int triga_tensor_write(struct triga_tensor *tensor, const void *data, size_t bytes,
				 enum triga_layout layout);

/**
 * triga_tensor_read() - Copy a tensor into @data, in @layout.
 * @bytes: the room at @data, at least triga_tensor_bytes().
 *
 * Return: -ENODATA for an output, unless the last run succeeded.
 */
TRIGA_API int triga_tensor_read(const struct triga_tensor *tensor, void *data, size_t bytes,
				enum triga_layout layout);

#define TRIGA_MAP_READ (1u << 0)
#define TRIGA_MAP_WRITE (1u << 1)

/**
 * triga_tensor_map() - Reach the storage of an input or output: dense, in the declared order.
 * @access: TRIGA_MAP_READ, TRIGA_MAP_WRITE or both. Outputs are read-only.
 *
 * Call triga_tensor_unmap() before the next run. Maps do not nest. Neither call
 * copies anything, unless the tensor is in a dma-buf with gaps.
 */
TRIGA_API int triga_tensor_map(struct triga_tensor *tensor, unsigned int access, void **data);

/** triga_tensor_unmap() - End a map. Without one, this does nothing. */
TRIGA_API void triga_tensor_unmap(struct triga_tensor *tensor);

/**
 * triga_tensor_bind() - Let runs use the caller's memory as an input or output, without a copy.
 * @data: dense, in the declared order, and aligned to its element type. It stays
 *	in use until the next bind or the session's end. NULL unbinds, also
 *	from a dma-buf that was imported or exported.
 * @bytes: the room at @data. Nothing outside the tensor's own bytes is touched.
 *
 * A run fails if the room is too small for its shapes, or if an output overlaps
 * another bound tensor.
 */
TRIGA_API int triga_tensor_bind(struct triga_tensor *tensor, void *data, size_t bytes);

/**
 * struct triga_dmabuf - Where a tensor lies in a dma-buf.
 * @offset: of the first element, in bytes.
 * @strides: in bytes, by axis of the declared order. 0 means dense: the stride of
 *	the next axis times its length, or the element's size for the last axis.
 *
 * The offset and the strides are multiples of the element's size.
 */
struct triga_dmabuf {
	size_t size;
	int32_t fd;
	uint32_t reserved;
	uint64_t offset;
	int64_t strides[TRIGA_MAX_RANK];
};

/**
 * triga_tensor_allocate() - Give an input or output a new dma-buf as its storage.
 *
 * It comes from a listed device that makes them, else from the system's
 * heap or udmabuf, and grows with the shape until it is exported. The tensor's
 * data is lost.
 *
 * Return: -ENODEV if there is nothing that makes dma-bufs.
 */
TRIGA_API int triga_tensor_allocate(struct triga_tensor *tensor);

/**
 * triga_tensor_import() - Bind an input or output to the caller's dma-buf.
 * @dmabuf: its fd is duplicated. It must be mappable, and writable for an output.
 *
 * Only the tensor's own elements are touched. A failure changes nothing. If a device cannot
 * reach the buffer, runs copy it and log a warning, or fail with -EADDRNOTAVAIL if they are strict.
 *
 * Return: -ENOSPC if the tensor reaches past the buffer's end; a run checks that
 * for later shapes.
 */
TRIGA_API int triga_tensor_import(struct triga_tensor *tensor, const struct triga_dmabuf *dmabuf);

/**
 * triga_tensor_export() - Share the dma-buf of an input or output whose shape is known.
 * @dmabuf: the caller sets its size, and closes its fd.
 *
 * The tensor is then bound to that buffer as if it had been imported: an input
 * counts as written, and a shape that does not fit fails the run.
 *
 * Return: -EINVAL if the tensor is in host memory.
 */
TRIGA_API int triga_tensor_export(struct triga_tensor *tensor, struct triga_dmabuf *dmabuf);

#endif
