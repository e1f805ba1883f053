// SPDX-License-Identifier: MIT
/* Storages, and the tensors that are views of them. */
#include <inttypes.h>

#include "planner.h"

bool gpu_is_real(enum triga_type type)
{
	return type == TRIGA_FLOAT32 || type == TRIGA_FLOAT16 || type == TRIGA_BOOL;
}

bool gpu_is_narrow(enum triga_type type)
{
	return type == TRIGA_INT8 || type == TRIGA_UINT8 ||
	       (type >= TRIGA_INT4 && type <= TRIGA_UINT2);
}

int gpu_lowest(enum triga_type type)
{
	return triga_type_is_signed(type) ? -(1 << triga_type_packed_bits(type)) / 2 : 0;
}

int gpu_highest(enum triga_type type)
{
	return gpu_lowest(type) + (1 << triga_type_packed_bits(type)) - 1;
}

bool gpu_is_held(enum triga_type type)
{
	return gpu_is_real(type) || gpu_is_narrow(type);
}

bool gpu_varies(const struct triga_value *value)
{
	return value && !triga_value_is_constant(value);
}

int gpu_check_size(const struct gpu_traits *traits, const struct triga_shape *shape,
		   enum triga_type type)
{
	int64_t elements = triga_shape_elements(shape);
	char text[TRIGA_SHAPE_TEXT];

	if (elements > GPU_MAX_ELEMENTS)
		return triga_fail(-EOPNOTSUPP, "a tensor of shape %s has over %d elements",
				  triga_shape_text(shape, text), GPU_MAX_ELEMENTS);
	if ((uint64_t)elements * triga_type_bits(type) / 8 > traits->binding_bytes)
		return triga_fail(-EOPNOTSUPP,
				  "a tensor of shape %s is over the device's limit of %" PRIu64
				  " bytes",
				  triga_shape_text(shape, text), traits->binding_bytes);
	return 0;
}

struct gpu_tensor gpu_new_tensor(struct gpu_planner *planner, enum gpu_home home, uint32_t index,
				 enum triga_type type, const struct triga_shape *shape)
{
	struct gpu_tensor tensor = { .type = type, .shape = *shape };
	int64_t elements = triga_shape_elements(shape);
	struct gpu_plan *plan = planner->plan;
	struct gpu_storage *storage;

	triga_view_dense(shape, &tensor.view);
	if (!planner->error)
		gpu_fail(planner, gpu_check_size(planner->traits, shape, type));
	storage = elements ? GPU_APPEND(planner, plan->storages, plan->storage_count) : NULL;
	if (!storage)
		return tensor;
	storage->home = home;
	storage->index = index;
	storage->bytes = ROUND_UP(elements * triga_type_bits(type) / 8, 4);
	tensor.storage = plan->storage_count - 1;
	return tensor;
}

struct gpu_tensor gpu_temporary(struct gpu_planner *planner, const struct triga_shape *shape)
{
	return gpu_new_tensor(planner, GPU_HOME_ARENA, 0, planner->plan->real, shape);
}

struct gpu_tensor gpu_check(struct gpu_planner *planner)
{
	return gpu_new_tensor(planner, GPU_HOME_CHECK, triga_node_index(planner->node), TRIGA_INT32,
			      TRIGA_SHAPE(sizeof(struct gpu_check) / sizeof(int32_t)));
}

struct gpu_tensor gpu_raw_value(struct gpu_planner *planner, const struct triga_value *value)
{
	struct gpu_tensor *tensor = &planner->plan->values[triga_value_index(value)];

	if (!tensor->storage && triga_value_is_constant(value))
		*tensor = gpu_raw_constant(planner, value);
	tensor->shape = *triga_value_shape(value);
	return *tensor;
}

/* A large constant of integers stays small, and is widened in each run. */
static bool is_kept_real(const struct triga_value *value)
{
	enum triga_type type = triga_value_type(value);

	return triga_value_is_constant(value) &&
	       (gpu_is_real(type) ||
		(gpu_is_narrow(type) && triga_value_bytes(value) <= TRIGA_SMALL_CONSTANT_BYTES));
}

struct gpu_tensor gpu_value(struct gpu_planner *planner, const struct triga_value *value)
{
	struct gpu_tensor *converted, raw;

	if (!value)
		return (struct gpu_tensor){ 0 };
	converted = &planner->converted[triga_value_index(value)];
	if (converted->storage)
		return *converted;
	if (is_kept_real(value)) {
		*converted = gpu_pack_whole(planner, value, 0);
		return *converted;
	}
	raw = gpu_raw_value(planner, value);
	if (raw.type == planner->plan->real)
		return raw;
	*converted = gpu_temporary(planner, &raw.shape);
	if (converted->storage)
		gpu_convert_in(planner, &raw, converted);
	return *converted;
}

void gpu_define(struct gpu_planner *planner, const struct triga_value *value,
		const struct gpu_tensor *tensor)
{
	planner->plan->values[triga_value_index(value)] = *tensor;
}

struct gpu_tensor gpu_output(struct gpu_planner *planner, const struct triga_value *value)
{
	enum triga_type type = triga_value_type(value);
	bool held = gpu_is_held(type);
	struct gpu_tensor tensor =
		(held ? planner->places : planner->ports)[triga_value_index(value)];

	if (!tensor.storage)
		tensor = gpu_new_tensor(planner, GPU_HOME_ARENA, 0,
					held ? planner->plan->real : type,
					triga_value_shape(value));
	gpu_define(planner, value, &tensor);
	return tensor;
}

int64_t gpu_row_stride(const struct gpu_tensor *tensor)
{
	const int64_t *dims = tensor->shape.dims, *strides = tensor->view.strides;
	int last = tensor->shape.rank - 1;
	int64_t stride, rows = 1;

	if (last < 0)
		return 1;
	if (dims[last] > 1 && strides[last] != 1)
		return -1;
	stride = dims[last];
	for (int axis = last - 1; axis >= 0; rows *= dims[axis--]) {
		if (dims[axis] == 1)
			continue;
		if (rows == 1)
			stride = strides[axis];
		if (stride < 0 || strides[axis] != rows * stride)
			return -1;
	}
	return stride;
}

bool gpu_is_dense(const struct gpu_tensor *tensor)
{
	int rank = tensor->shape.rank;

	return !rank || gpu_row_stride(tensor) == tensor->shape.dims[rank - 1];
}

bool gpu_has_quads(const struct gpu_tensor *tensor)
{
	const int64_t *dims = tensor->shape.dims, *strides = tensor->view.strides;
	int last = tensor->shape.rank - 1;

	if (last < 0 || dims[last] % 4 || strides[last] != 1 || tensor->view.offset % 4)
		return false;
	for (int axis = 0; axis < last; axis++) {
		if (dims[axis] > 1 && strides[axis] % 4)
			return false;
	}
	return true;
}

bool gpu_same_tensor(const struct gpu_tensor *a, const struct gpu_tensor *b)
{
	if (a->storage != b->storage || a->view.offset != b->view.offset ||
	    !triga_shape_equal(&a->shape, &b->shape))
		return false;
	for (int axis = 0; axis < a->shape.rank; axis++) {
		if (a->shape.dims[axis] > 1 && a->view.strides[axis] != b->view.strides[axis])
			return false;
	}
	return true;
}

struct gpu_tensor gpu_duplicate(struct gpu_planner *planner, const struct gpu_tensor *tensor,
				const struct triga_shape *shape)
{
	struct gpu_tensor copy = gpu_temporary(planner, shape);

	if (copy.storage)
		gpu_copy(planner, tensor, &copy);
	return copy;
}

struct gpu_tensor gpu_dense(struct gpu_planner *planner, const struct gpu_tensor *tensor)
{
	struct gpu_tensor dense = *tensor;

	if (!gpu_is_dense(tensor))
		return gpu_duplicate(planner, tensor, &tensor->shape);
	/* The strides of axes of length 1 may be anything. */
	triga_view_dense(&dense.shape, &dense.view);
	dense.view.offset = tensor->view.offset;
	return dense;
}

struct gpu_tensor gpu_rows(struct gpu_planner *planner, const struct gpu_tensor *tensor)
{
	return gpu_row_stride(tensor) < 0 ? gpu_duplicate(planner, tensor, &tensor->shape) :
					    *tensor;
}

struct gpu_tensor gpu_broadcast(const struct gpu_tensor *tensor, const struct triga_shape *shape)
{
	struct gpu_tensor wide = { tensor->storage, tensor->type, *shape, { tensor->view.offset } };
	int extra = shape->rank - tensor->shape.rank;

	for (int axis = 0; axis < tensor->shape.rank; axis++) {
		if (tensor->shape.dims[axis] != 1)
			wide.view.strides[extra + axis] = tensor->view.strides[axis];
	}
	return wide;
}
