// SPDX-License-Identifier: MIT
/* Allocating, importing and exporting a tensor's dma-buf, and binding an app's buffer. */
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include <triga/gpu.h>

#include "runtime/runtime.h"
#include "runtime/tensor.h"

static int allocate(struct triga_tensor *tensor)
{
	struct dmabuf buffer = { 0 };
	int err = tensor_check_detachable(tensor);

	if (!err)
		err = owner_reserve_dmabuf(tensor->owner, &buffer, tensor_bytes(tensor));
	if (err)
		return err;
	tensor_release(tensor);
	tensor->buffer = buffer;
	tensor->wants_dmabuf = true;
	tensor->content = CONTENT_NONE;
	tensor_place(tensor, &tensor->buffer, 0);
	return 0;
}

int triga_tensor_allocate(struct triga_tensor *tensor)
{
	return tensor ? tensor_result(tensor, allocate(tensor)) : -ENOENT;
}

static int check_offset(const struct triga_tensor *tensor, uint64_t offset)
{
	if (!(offset % tensor->stored.element_bytes))
		return 0;
	return triga_fail(-EINVAL, "the offset %" PRIu64 " is no multiple of %zu", offset,
			  tensor->stored.element_bytes);
}

static int check_description(const struct triga_tensor *tensor, const struct triga_dmabuf *dmabuf)
{
	int64_t element = (int64_t)tensor->stored.element_bytes;
	int rank = tensor->declared->rank;

	if (dmabuf->reserved)
		return triga_fail(-E2BIG, "the dma-buf: a reserved field is set");
	if (check_offset(tensor, dmabuf->offset))
		return -EINVAL;
	for (int axis = 0; axis < TRIGA_MAX_RANK; axis++) {
		int64_t stride = dmabuf->strides[axis];

		if (stride && rank >= 0 && axis >= rank)
			return triga_fail(-EINVAL, "axis %d has a stride, but the rank is %d", axis,
					  rank);
		if (stride < 0 || stride % element)
			return triga_fail(-EINVAL,
					  "the stride of axis %d is %" PRId64
					  ", not a positive multiple of %" PRId64,
					  axis, stride, element);
	}
	return 0;
}

/* From here on the tensor keeps its buffer, whatever its shape becomes. */
static void pin(struct triga_tensor *tensor, const struct triga_dmabuf *dmabuf)
{
	tensor->bound = true;
	tensor->bound_bytes = tensor->buffer.bytes - dmabuf->offset;
	for (int axis = 0; axis < TRIGA_MAX_RANK; axis++)
		tensor->strides[axis] =
			dmabuf->strides[axis] / (int64_t)tensor->stored.element_bytes;
	tensor_place(tensor, &tensor->buffer, dmabuf->offset);
	tensor_lay_out(tensor);
}

static int check_fit(const struct triga_tensor *tensor, const struct dmabuf *buffer,
		     const struct triga_dmabuf *dmabuf)
{
	struct triga_tensor trial = *tensor;

	if (tensor->role == TENSOR_OUTPUT && !buffer->writable)
		return triga_fail(-EACCES, "the dma-buf is read-only");
	if (dmabuf->offset > buffer->bytes)
		return triga_fail(-ENOSPC,
				  "the offset is %" PRIu64 ", but the dma-buf has %zu bytes",
				  dmabuf->offset, buffer->bytes);
	/* The next planning may change the shape, and the run checks that one. */
	if (tensor->role == TENSOR_OUTPUT && tensor->owner->resized)
		return 0;
	trial.buffer = *buffer;
	pin(&trial, dmabuf);
	return tensor_check_room(&trial);
}

static int import(struct triga_tensor *tensor, const struct triga_dmabuf *theirs)
{
	struct dmabuf buffer = { 0 };
	struct triga_dmabuf dmabuf;
	int err = tensor_check_detachable(tensor);
	int fd;

	if (!err && !theirs)
		return triga_fail(-EINVAL, "the dma-buf is NULL");
	if (!err)
		err = triga_options_read(&dmabuf, sizeof(dmabuf), theirs, "the dma-buf");
	if (!err)
		err = check_description(tensor, &dmabuf);
	if (err)
		return err;
	fd = fcntl(dmabuf.fd, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return system_fail("cannot take the dma-buf");
	err = dmabuf_adopt(&buffer, fd);
	if (!err)
		err = check_fit(tensor, &buffer, &dmabuf);
	if (err) {
		dmabuf_release(&buffer);
		return err;
	}
	tensor_release(tensor);
	tensor->buffer = buffer;
	tensor->content = tensor->role == TENSOR_INPUT ? CONTENT_VALID : CONTENT_NONE;
	pin(tensor, &dmabuf);
	return 0;
}

int triga_tensor_import(struct triga_tensor *tensor, const struct triga_dmabuf *dmabuf)
{
	return tensor ? tensor_result(tensor, import(tensor, dmabuf)) : -ENOENT;
}

static int export(struct triga_tensor *tensor, struct triga_dmabuf *theirs)
{
	struct triga_dmabuf dmabuf = { 0 };
	int err = tensor_check_detachable(tensor);

	if (!err)
		err = tensor_check_reach(tensor, NULL);
	if (!err && !tensor->home && (tensor->bound || !tensor->wants_dmabuf))
		return triga_fail(-EINVAL, "it is in host memory; allocate or import a dma-buf");
	if (!err)
		err = tensor_check_shape(tensor);
	if (!err)
		err = tensor_reserve(tensor);
	if (err)
		return err;
	dmabuf.fd = fcntl(tensor->buffer.fd, F_DUPFD_CLOEXEC, 0);
	if (dmabuf.fd < 0)
		return system_fail("cannot share the dma-buf");
	dmabuf.offset = tensor->offset;
	for (int axis = 0; axis < tensor->stored.shape.rank; axis++)
		dmabuf.strides[axis] =
			tensor->stored.view.strides[axis] * (int64_t)tensor->stored.element_bytes;
	err = triga_options_write(theirs, &dmabuf, sizeof(dmabuf), "the dma-buf");
	if (err) {
		close(dmabuf.fd);
		return err;
	}
	if (!tensor->bound)
		pin(tensor, &(struct triga_dmabuf){ 0 });
	if (tensor->role == TENSOR_INPUT)
		tensor->content = CONTENT_VALID;
	return 0;
}

int triga_tensor_export(struct triga_tensor *tensor, struct triga_dmabuf *dmabuf)
{
	return tensor ? tensor_result(tensor, export(tensor, dmabuf)) : -ENOENT;
}

static int find_adopted(const struct triga_runtime *runtime, const char *driver,
			const struct device **found)
{
	*found = NULL;
	for (size_t i = 0; i < runtime->listed; i++) {
		const struct device *device = &runtime->devices[i].device;

		if (!runtime->devices[i].adopted ||
		    (driver && strcmp(driver, device->ops->name) != 0))
			continue;
		if (*found)
			return triga_fail(-EINVAL,
					  "the runtime has several contexts; name the driver");
		*found = device;
	}
	if (*found)
		return 0;
	return triga_fail(-ENODEV, "the runtime was given no context%s%.100s",
			  driver ? " for " : "", driver ? driver : "");
}

static int bind_buffer(struct triga_tensor *tensor, const struct triga_buffer *theirs)
{
	const struct device *device = NULL;
	struct triga_buffer buffer;
	int err = tensor_check_detachable(tensor);

	if (!err)
		err = triga_options_read(&buffer, sizeof(buffer), theirs, "the buffer");
	if (!err)
		err = find_adopted(tensor->owner->runtime, buffer.driver, &device);
	if (err)
		return err;
	if (!(device->ops->flags & TRIGA_DRIVER_DMABUF))
		return triga_fail(-EOPNOTSUPP, "device %s takes tensors only in host memory",
				  device->name);
	if (!buffer.handle)
		return triga_fail(-EINVAL, "the buffer has no handle");
	err = check_offset(tensor, buffer.offset);
	if (err)
		return err;
	if (buffer.offset > PTRDIFF_MAX || buffer.bytes > PTRDIFF_MAX - buffer.offset)
		return triga_fail(-EINVAL,
				  "%" PRIu64 " bytes from offset %" PRIu64 " fit no buffer",
				  buffer.bytes, buffer.offset);
	tensor_release(tensor);
	tensor->bound = true;
	tensor->bound_bytes = buffer.bytes;
	tensor->offset = buffer.offset;
	tensor->lent.device = device;
	tensor->lent.handle = buffer.handle;
	tensor->lent.id = dmabuf_next_id();
	tensor->content = tensor->role == TENSOR_INPUT ? CONTENT_VALID : CONTENT_NONE;
	return 0;
}

int triga_tensor_bind_buffer(struct triga_tensor *tensor, const struct triga_buffer *buffer)
{
	return tensor ? tensor_result(tensor, bind_buffer(tensor, buffer)) : -ENOENT;
}
