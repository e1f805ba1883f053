// SPDX-License-Identifier: MIT
/* Where a tensor's elements lie: its own pages, bound memory, a dma-buf or an app's buffer. */
#include <inttypes.h>

#include <triga/device.h>

#include "ir/strided.h"
#include "runtime/runtime.h"
#include "runtime/tensor.h"

/* A stride of 0 continues the axis after it. Sizes saturate, and then fit no buffer. */
static void lay_out_strides(struct triga_tensor *tensor)
{
	const struct triga_shape *shape = &tensor->stored.shape;
	int64_t *strides = tensor->stored.view.strides;
	int64_t limit = INT64_MAX / 256, next = 1, last = 0;

	for (int axis = shape->rank - 1; axis >= 0; axis--) {
		int64_t stride = tensor->strides[axis] ? tensor->strides[axis] : next;

		if (__builtin_mul_overflow(stride, shape->dims[axis], &next) || next > limit)
			next = limit;
		if (shape->dims[axis] <= 1)
			continue;
		tensor->strided |= stride != strides[axis];
		strides[axis] = stride;
		last += next == limit ? limit : next - stride;
	}
	tensor->extent = (last + 1) * tensor->stored.element_bytes;
}

void tensor_lay_out(struct triga_tensor *tensor)
{
	int64_t elements = triga_shape_elements(&tensor->stored.shape);

	tensor->strided = false;
	tensor->extent = tensor_bytes(tensor);
	if (elements >= 0)
		triga_view_dense(&tensor->stored.shape, &tensor->stored.view);
	if (elements > 0 && tensor->bound && tensor->home)
		lay_out_strides(tensor);
}

/* Each axis must step past all that the axes of smaller strides span. */
static bool overlaps_itself(const struct stored *stored)
{
	const int64_t *strides = stored->view.strides, *dims = stored->shape.dims;

	for (int axis = 0; axis < stored->shape.rank; axis++) {
		int64_t span = 0;

		for (int other = 0; other < stored->shape.rank; other++) {
			if (other != axis && strides[other] <= strides[axis])
				span += strides[other] * (dims[other] - 1);
		}
		if (dims[axis] > 1 && strides[axis] <= span)
			return true;
	}
	return false;
}

int tensor_check_room(const struct triga_tensor *tensor)
{
	const char *type = triga_type_name(tensor->type);
	char text[TRIGA_SHAPE_TEXT];

	if (!tensor->bound)
		return 0;
	if (tensor->extent > tensor->bound_bytes && tensor->home)
		return triga_fail(-ENOSPC,
				  "%s %s spans %" PRIu64 " bytes from offset %" PRIu64
				  ", but the dma-buf has %zu",
				  type, triga_shape_text(&tensor->stored.shape, text),
				  tensor->extent, tensor->offset, tensor->home->bytes);
	if (tensor->extent > tensor->bound_bytes)
		return triga_fail(-ENOSPC, "%s %s takes %zu bytes, but the bound memory has %zu",
				  type, triga_shape_text(&tensor->stored.shape, text),
				  tensor_bytes(tensor), tensor->bound_bytes);
	if (tensor->strided && overlaps_itself(&tensor->stored))
		return triga_fail(-EINVAL, "with these strides, elements of %s overlap",
				  triga_shape_text(&tensor->stored.shape, text));
	return 0;
}

size_t tensor_room(const struct triga_tensor *tensor)
{
	if (tensor->bound)
		return tensor->bound_bytes;
	return tensor->home ? tensor->buffer.bytes : tensor->pages.bytes;
}

int owner_reserve_dmabuf(const struct tensor_owner *owner, struct dmabuf *buffer, uint64_t bytes)
{
	int fd, err;

	if (buffer->data && buffer->bytes >= bytes)
		return 0;
	dmabuf_release(buffer);
	fd = runtime_allocate(owner->runtime, bytes);
	err = fd < 0 ? fd : dmabuf_adopt(buffer, fd);
	if (err || (buffer->bytes >= bytes && buffer->writable))
		return err;
	dmabuf_release(buffer);
	return triga_fail(-EPROTO, "the device made a dma-buf that is too small, or read-only");
}

void tensor_place(struct triga_tensor *tensor, struct dmabuf *home, uint64_t offset)
{
	tensor->home = home->data ? home : NULL;
	tensor->offset = offset;
	tensor->stored.data = home->data ? (char *)home->data + offset : NULL;
}

int tensor_reserve(struct triga_tensor *tensor)
{
	int err;

	if (tensor->bound)
		return tensor_check_room(tensor);
	if (tensor->wants_dmabuf) {
		err = owner_reserve_dmabuf(tensor->owner, &tensor->buffer, tensor_bytes(tensor));
		tensor_place(tensor, &tensor->buffer, 0);
		return err;
	}
	err = pages_reserve(&tensor->pages, tensor_bytes(tensor));
	tensor->stored.data = tensor->pages.data;
	return err;
}

void tensor_release(struct triga_tensor *tensor)
{
	pages_release(&tensor->pages);
	dmabuf_release(&tensor->buffer);
	tensor_place(tensor, &tensor->buffer, 0);
	tensor->bound = false;
	tensor->lent.device = NULL;
	tensor_lay_out(tensor);
}

int tensor_check_reach(const struct triga_tensor *tensor, const struct device *device)
{
	if (!tensor->lent.device || tensor->lent.device == device)
		return 0;
	return triga_fail(-EXDEV, "it is bound to a buffer of %s, which %s%s cannot reach",
			  tensor->lent.device->name, device ? "device " : "the host",
			  device ? device->name : "");
}

static bool share_a_buffer(const struct triga_tensor *a, const struct triga_tensor *b)
{
	if (a->lent.device)
		return a->lent.device == b->lent.device && a->lent.handle == b->lent.handle;
	return a->home && b->home && a->home->device == b->home->device &&
	       a->home->inode == b->home->inode;
}

bool tensors_overlap(const struct triga_tensor *a, const struct triga_tensor *b)
{
	uint64_t a_bytes = min64((int64_t)a->extent, (int64_t)tensor_room(a));
	uint64_t b_bytes = min64((int64_t)b->extent, (int64_t)tensor_room(b));

	if (share_a_buffer(a, b))
		return a_bytes && b_bytes && a->offset < b->offset + b_bytes &&
		       b->offset < a->offset + a_bytes;
	return !a->lent.device && !b->lent.device &&
	       ranges_overlap(a->stored.data, a_bytes, b->stored.data, b_bytes);
}

static void copy_staged(const struct triga_tensor *tensor, bool back)
{
	const struct stored *stored = &tensor->stored;
	struct triga_view dense;

	triga_view_dense(&stored->shape, &dense);
	if (back)
		strided_copy(&stored->shape, stored->element_bytes, stored->data, &stored->view,
			     tensor->pages.data, &dense);
	else
		strided_copy(&stored->shape, stored->element_bytes, tensor->pages.data, &dense,
			     stored->data, &stored->view);
}

int tensor_begin_access(struct triga_tensor *tensor, unsigned int access)
{
	int err;

	if (!tensor->home)
		return tensor_check_reach(tensor, NULL);
	err = tensor->strided ? pages_reserve(&tensor->pages, tensor_bytes(tensor)) : 0;
	if (!err)
		err = dmabuf_begin(tensor->home, access);
	if (err)
		return err;
	tensor->staged = tensor->strided;
	if (tensor->staged && (access & TRIGA_MAP_READ))
		copy_staged(tensor, false);
	return 0;
}

int tensor_end_access(struct triga_tensor *tensor, bool written)
{
	if (tensor->staged && written)
		copy_staged(tensor, true);
	tensor->staged = false;
	return tensor->home ? dmabuf_end(tensor->home) : 0;
}

void *triga_tensor_data(const struct triga_tensor *tensor)
{
	if (!tensor)
		return NULL;
	return tensor->staged ? tensor->pages.data : tensor->stored.data;
}

bool triga_tensor_placement(const struct triga_tensor *tensor, struct triga_placement *theirs)
{
	struct triga_placement placement = { 0 };

	if (!tensor || !(tensor->home || tensor->lent.device) || tensor->staged || tensor->held)
		return false;
	placement.id = tensor->home ? tensor->home->id : tensor->lent.id;
	placement.fd = tensor->home ? tensor->home->fd : -1;
	placement.handle = tensor->home ? 0 : tensor->lent.handle;
	placement.bytes = tensor->home ? tensor->home->bytes - tensor->offset : tensor->bound_bytes;
	placement.offset = tensor->offset;
	for (int axis = 0; axis < tensor->stored.shape.rank; axis++)
		placement.strides[axis] = tensor->stored.view.strides[axis];
	return !triga_options_write(theirs, &placement, sizeof(placement), "the placement");
}
