// SPDX-License-Identifier: MIT
/* Shapes and content of tensors. */
#include <string.h>

#include <triga/device.h>

#include "runtime/tensor.h"

void tensor_init(struct triga_tensor *tensor, struct tensor_owner *owner, enum tensor_role role,
		 const struct triga_value *value)
{
	*tensor = (struct triga_tensor){
		.owner = owner,
		.role = role,
		.type = triga_value_type(value),
		.name = triga_value_name(value),
		.stored.element_bytes = triga_type_bits(triga_value_type(value)) / 8,
		.stored.layout = triga_value_layout(value),
	};
	if (role == TENSOR_INPUT && triga_value_usual_shape(value))
		tensor_set_shape(tensor, triga_value_usual_shape(value));
	else
		tensor_set_shape(tensor, triga_value_shape(value));
}

static bool has_shape(const struct triga_tensor *tensor)
{
	return triga_shape_elements(&tensor->stored.shape) >= 0;
}

void tensor_set_shape(struct triga_tensor *tensor, const struct triga_shape *shape)
{
	tensor->stored.shape = (struct triga_shape){ .rank = shape->rank };
	for (int axis = 0; axis < shape->rank; axis++)
		tensor->stored.shape.dims[axis] = shape->dims[axis];
	tensor_lay_out(tensor);
}

size_t tensor_bytes(const struct triga_tensor *tensor)
{
	return has_shape(tensor) ? layout_bytes(&tensor->stored, TRIGA_LAYOUT_DECLARED) : 0;
}

int tensor_fail(const struct triga_tensor *tensor, int code)
{
	static const char *const roles[] = {
		[TENSOR_INPUT] = "input",
		[TENSOR_OUTPUT] = "output",
		[TENSOR_INNER] = "tensor",
		[TENSOR_SHOWN] = "tensor",
	};

	return triga_fail_in(code, "%s \"%.600s\"", roles[tensor->role], tensor->name);
}

int tensor_check_shape(const struct triga_tensor *tensor)
{
	char text[TRIGA_SHAPE_TEXT];

	if (has_shape(tensor))
		return 0;
	return triga_fail(-EINVAL, "the shape %s is dynamic; give it a size first",
			  triga_shape_text(&tensor->stored.shape, text));
}

int owner_check_collected(const struct tensor_owner *owner)
{
	if (owner->started)
		return triga_fail(-EBUSY, "a run has been started; wait for it first");
	return 0;
}

int owner_check_idle(const struct tensor_owner *owner)
{
	if (owner->running)
		return triga_fail(-EBUSY,
				  "the session is running, and a callback cannot change it");
	return owner_check_collected(owner);
}

int owner_check_cancel(const struct tensor_owner *owner)
{
	if (atomic_load(&owner->progress) == PROGRESS_CANCELLED)
		return triga_fail(-ECANCELED, "the run was cancelled");
	return 0;
}

int tensor_result(const struct triga_tensor *tensor, int err)
{
	return err ? triga_fail_in(tensor_fail(tensor, err), "%s", tensor->owner->name) : 0;
}

const char *triga_tensor_name(const struct triga_tensor *tensor)
{
	return tensor ? tensor->name : "";
}

enum triga_type triga_tensor_type(const struct triga_tensor *tensor)
{
	return tensor ? tensor->type : TRIGA_TYPE_NONE;
}

const struct triga_shape *triga_tensor_shape(const struct triga_tensor *tensor)
{
	return tensor ? &tensor->stored.shape : triga_value_shape(NULL);
}

enum triga_layout triga_tensor_layout(const struct triga_tensor *tensor)
{
	return tensor ? tensor->stored.layout : TRIGA_NCHW;
}

int triga_tensor_set_layout(struct triga_tensor *tensor, enum triga_layout layout)
{
	if (!tensor)
		return -ENOENT;
	if (layout != TRIGA_NCHW && layout != TRIGA_NHWC)
		return tensor_result(tensor,
				     triga_fail(-EINVAL, "a declared layout is NCHW or NHWC"));
	tensor->stored.layout = layout;
	return 0;
}

size_t triga_tensor_bytes(const struct triga_tensor *tensor, enum triga_layout layout)
{
	if (!tensor || !has_shape(tensor) || layout_check(layout, tensor->stored.shape.rank))
		return 0;
	return layout_bytes(&tensor->stored, layout);
}

static int check_writable(const struct triga_tensor *tensor)
{
	if (tensor->role != TENSOR_INPUT)
		return triga_fail(-EPERM, "only an input can be resized or written");
	return owner_check_idle(tensor->owner);
}

static int check_readable(const struct triga_tensor *tensor)
{
	static const char *const causes[] = {
		[TENSOR_INPUT] = "it has not been written",
		[TENSOR_OUTPUT] = "it has no data until a run succeeds",
		[TENSOR_INNER] = "only the device can read it",
		[TENSOR_SHOWN] = "a step shows inputs before it runs and outputs after, if it can",
	};

	if (tensor->role != TENSOR_SHOWN && owner_check_collected(tensor->owner))
		return -EBUSY;
	if (tensor->content != CONTENT_VALID)
		return triga_fail(-ENODATA, "%s", causes[tensor->role]);
	return has_shape(tensor) ? tensor_check_room(tensor) : tensor_check_shape(tensor);
}

static int resize(struct triga_tensor *tensor, const struct triga_shape *shape)
{
	char given[TRIGA_SHAPE_TEXT], declared[TRIGA_SHAPE_TEXT];
	int err = check_writable(tensor);

	if (err)
		return err;
	if (!shape)
		return triga_fail(-EINVAL, "the shape is NULL");
	err = tensor_check(tensor->type, shape);
	if (err)
		return err;
	if (triga_shape_elements(shape) < 0)
		return triga_fail(-EINVAL, "the shape %s is not complete",
				  triga_shape_text(shape, given));
	if (!shape_agrees(tensor->declared, shape))
		return triga_fail(-EINVAL, "the model takes the shape %s, not %s",
				  triga_shape_text(tensor->declared, declared),
				  triga_shape_text(shape, given));
	if (triga_shape_equal(shape, &tensor->stored.shape))
		return 0;
	triga_tensor_unmap(tensor);
	tensor_set_shape(tensor, shape);
	tensor->content = tensor->bound ? CONTENT_VALID : CONTENT_NONE;
	tensor->owner->resized = true;
	return 0;
}

int triga_tensor_resize(struct triga_tensor *tensor, const struct triga_shape *shape)
{
	return tensor ? tensor_result(tensor, resize(tensor, shape)) : -ENOENT;
}

static int check_buffer(const struct triga_tensor *tensor, const void *data, size_t bytes,
			enum triga_layout layout, bool exact)
{
	char text[TRIGA_SHAPE_TEXT];
	size_t needed;
	int err = tensor_check_shape(tensor);

	if (!err)
		err = layout_check(layout, tensor->stored.shape.rank);
	if (err)
		return err;
	needed = layout_bytes(&tensor->stored, layout);
	if (exact ? bytes != needed : bytes < needed)
		return triga_fail(-EINVAL, "%s %s takes %zu bytes%s, not %zu",
				  triga_type_name(tensor->type),
				  triga_shape_text(&tensor->stored.shape, text), needed,
				  layout == TRIGA_NC4HW4 ? " in NC4HW4" : "", bytes);
	return data || !needed ? 0 : triga_fail(-EINVAL, "the data is NULL");
}

/* A copy between the caller's buffer and the storage as it lies, which needs no staging. */
static int transfer(const struct triga_tensor *tensor, void *data, enum triga_layout layout,
		    unsigned int access)
{
	int err = tensor_check_reach(tensor, NULL), ended = 0;

	if (tensor->staged)
		return triga_fail(-EBUSY, "a dense copy of it is in use; unmap it first");
	if (tensor->home)
		err = dmabuf_begin(tensor->home, access);
	if (err)
		return err;
	if (access == TRIGA_MAP_WRITE)
		err = layout_write(&tensor->stored, data, layout);
	else
		err = layout_read(&tensor->stored, data, layout);
	if (tensor->home)
		ended = dmabuf_end(tensor->home);
	return ended ? ended : err;
}

int triga_tensor_write(struct triga_tensor *tensor, const void *data, size_t bytes,
		       enum triga_layout layout)
{
	int err;

	if (!tensor)
		return -ENOENT;
	err = check_writable(tensor);
	if (!err)
		err = check_buffer(tensor, data, bytes, layout, true);
	if (!err)
		err = tensor_reserve(tensor);
	if (!err)
		err = transfer(tensor, (void *)data, layout, TRIGA_MAP_WRITE);
	if (!err)
		tensor->content = CONTENT_VALID;
	return tensor_result(tensor, err);
}

int triga_tensor_read(const struct triga_tensor *tensor, void *data, size_t bytes,
		      enum triga_layout layout)
{
	int err;

	if (!tensor)
		return -ENOENT;
	err = check_readable(tensor);
	if (!err)
		err = check_buffer(tensor, data, bytes, layout, false);
	return tensor_result(tensor, err ? err : transfer(tensor, data, layout, TRIGA_MAP_READ));
}

int tensor_check_detachable(const struct triga_tensor *tensor)
{
	if (tensor->role != TENSOR_INPUT && tensor->role != TENSOR_OUTPUT)
		return triga_fail(-EPERM, "only inputs and outputs can be mapped, bound or shared");
	if (tensor->mapped)
		return triga_fail(-EBUSY, "it is mapped; unmap it first");
	return owner_check_idle(tensor->owner);
}

static int open_for_writing(struct triga_tensor *tensor)
{
	int err = check_writable(tensor);

	if (!err)
		err = tensor_check_shape(tensor);
	if (!err)
		err = tensor_reserve(tensor);
	if (!err)
		err = tensor_begin_access(tensor, TRIGA_MAP_READ | TRIGA_MAP_WRITE);
	if (err)
		return err;
	/* What the caller leaves unwritten must not be the heap's old bytes. */
	if (tensor->content != CONTENT_VALID)
		memset(triga_tensor_data(tensor), 0, tensor_bytes(tensor));
	tensor->content = CONTENT_VALID;
	return 0;
}

static int open_for_reading(struct triga_tensor *tensor)
{
	int err = check_readable(tensor);

	return err ? err : tensor_begin_access(tensor, TRIGA_MAP_READ);
}

int triga_tensor_map(struct triga_tensor *tensor, unsigned int access, void **data)
{
	int err;

	*data = NULL;
	if (!tensor)
		return -ENOENT;
	err = tensor_check_detachable(tensor);
	if (!err && (!access || (access & ~(TRIGA_MAP_READ | TRIGA_MAP_WRITE))))
		err = triga_fail(-EINVAL, "%#x is not a kind of access", access);
	if (!err)
		err = access & TRIGA_MAP_WRITE ? open_for_writing(tensor) :
						 open_for_reading(tensor);
	if (err)
		return tensor_result(tensor, err);
	tensor->mapped = access;
	*data = triga_tensor_data(tensor);
	return 0;
}

void triga_tensor_unmap(struct triga_tensor *tensor)
{
	int err;

	if (!tensor || !tensor->mapped)
		return;
	err = tensor_end_access(tensor, tensor->mapped & TRIGA_MAP_WRITE);
	tensor->mapped = 0;
	if (!tensor_result(tensor, err))
		return;
	/* A device might see old data, so the next run is to fail instead. */
	tensor->content = CONTENT_NONE;
	triga_log(TRIGA_LOG_WARNING, "%s", triga_error());
}

static bool is_own_storage(const struct triga_tensor *tensor, const void *data, size_t bytes)
{
	return ranges_overlap(data, bytes, tensor->pages.data, tensor->pages.bytes) ||
	       ranges_overlap(data, bytes, tensor->buffer.data, tensor->buffer.bytes);
}

int triga_tensor_bind(struct triga_tensor *tensor, void *data, size_t bytes)
{
	int err;

	if (!tensor)
		return -ENOENT;
	err = tensor_check_detachable(tensor);
	if (!err && (uintptr_t)data % tensor->stored.element_bytes)
		err = triga_fail(-EINVAL, "memory for %s must be aligned to %zu bytes",
				 triga_type_name(tensor->type), tensor->stored.element_bytes);
	if (!err && data && is_own_storage(tensor, data, bytes))
		err = triga_fail(-EINVAL, "it cannot be bound to its own storage");
	if (err || (!data && !tensor->bound))
		return tensor_result(tensor, err);
	tensor_release(tensor);
	tensor->stored.data = data;
	tensor->bound = data;
	tensor->bound_bytes = bytes < PTRDIFF_MAX ? bytes : PTRDIFF_MAX;
	tensor->content = data && tensor->role == TENSOR_INPUT ? CONTENT_VALID : CONTENT_NONE;
	return 0;
}
