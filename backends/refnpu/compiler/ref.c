// SPDX-License-Identifier: MIT
/* Views: how tensors of any rank and order come to the device's four axes, without moving. */
#include "compiler.h"

enum refnpu_type type_of(const struct triga_value *value)
{
	static const enum refnpu_type types[] = {
		[TRIGA_FLOAT32] = REFNPU_FP32,
		[TRIGA_INT8] = REFNPU_INT8,
		[TRIGA_UINT8] = REFNPU_UINT8,
		[TRIGA_INT32] = REFNPU_INT32,
	};
	enum triga_type type = triga_value_type(value);

	return type <= TRIGA_INT32 ? types[type] : REFNPU_ABSENT;
}

static struct ref add_storage(struct compiler *compiler, struct storage storage,
			      const struct triga_shape *shape)
{
	struct storage *added = APPEND(compiler, compiler->storages);
	struct ref ref = { .shape = *shape };

	triga_view_dense(shape, &ref.view);
	if (added) {
		*added = storage;
		ref.storage = compiler->storages.count - 1;
	}
	return ref;
}

struct ref ref_of(struct compiler *compiler, const struct triga_value *value)
{
	struct storage constant = { HOME_CONSTANT, type_of(value), .value = value };

	if (!value)
		return (struct ref){ 0 };
	if (!triga_value_is_constant(value))
		return compiler->refs[triga_value_index(value)];
	constant.id = triga_value_index(value);
	return add_storage(compiler, constant, triga_value_shape(value));
}

struct ref ref_new(struct compiler *compiler, const struct triga_shape *shape,
		   enum refnpu_type type)
{
	struct storage storage = { HOME_ARENA, type };

	storage.block.bytes = triga_shape_elements(shape) * type_bytes(type);
	storage.block.first = UINT32_MAX;
	return add_storage(compiler, storage, shape);
}

struct ref ref_output(struct compiler *compiler, const struct triga_node *node,
		      enum refnpu_type type)
{
	const struct triga_value *output = triga_node_output(node, 0);
	struct ref *ref = &compiler->refs[triga_value_index(output)];

	if (!ref->storage)
		*ref = ref_new(compiler, output_shape(node),
			       type_of(output) == REFNPU_FP32 ? type : type_of(output));
	return *ref;
}

struct ref ref_data(struct compiler *compiler, float *data, const struct triga_shape *shape,
		    uint64_t id)
{
	struct storage storage = { HOME_CONSTANT, REFNPU_FP32, .data = data, .id = id };
	struct ref ref;

	if (!data)
		out_of_memory(compiler);
	ref = add_storage(compiler, storage, shape);
	if (!ref.storage)
		free(data);
	return ref;
}

struct ref ref_slice(struct ref ref, int axis, int64_t first, int64_t count)
{
	ref.view.offset += first * ref.view.strides[axis];
	ref.shape.dims[axis] = count;
	return ref;
}

struct ref ref_pick(struct ref ref, int rank, const int *order)
{
	struct ref picked = { ref.storage, .shape.rank = rank, .view.offset = ref.view.offset };

	for (int axis = 0; axis < rank; axis++) {
		picked.shape.dims[axis] = order[axis] < 0 ? 1 : ref.shape.dims[order[axis]];
		picked.view.strides[axis] = order[axis] < 0 ? 0 : ref.view.strides[order[axis]];
	}
	return picked;
}

struct ref ref_broadcast(struct ref ref, const struct triga_shape *shape)
{
	int order[TRIGA_MAX_RANK];

	for (int axis = 0; axis < shape->rank; axis++) {
		order[axis] = axis - (shape->rank - ref.shape.rank);
		if (order[axis] >= 0 && ref.shape.dims[order[axis]] == 1)
			order[axis] = -1;
	}
	ref = ref_pick(ref, shape->rank, order);
	ref.shape = *shape;
	return ref;
}

bool ref_join(struct ref *ref, int first, int end)
{
	int rank = ref->shape.rank + 1 - (end - first), order[TRIGA_MAX_RANK];
	int64_t length = 1, stride = 0;

	for (int axis = end - 1; axis >= first; axis--) {
		if (length == 1)
			stride = ref->view.strides[axis];
		else if (ref->shape.dims[axis] > 1 && ref->view.strides[axis] != length * stride)
			return false;
		length *= ref->shape.dims[axis];
	}
	if (rank > TRIGA_MAX_RANK)
		return false;
	for (int axis = 0; axis < rank; axis++)
		order[axis] = axis < first ? axis : axis == first ? -1 : axis + (end - first) - 1;
	*ref = ref_pick(*ref, rank, order);
	ref->shape.dims[first] = length;
	ref->view.strides[first] = stride;
	return true;
}

struct ref ref_dense_copy(struct compiler *compiler, struct ref ref)
{
	struct ref copy = ref_new(compiler, &ref.shape, ref_type(compiler, ref));

	map_copy(compiler, copy, ref);
	return copy;
}
