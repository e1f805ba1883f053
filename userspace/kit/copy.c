// SPDX-License-Identifier: MIT
/* Copying tensors between the library's form and the device's. */
#include "conversion.h"

/* Elements along each side of a piece whose lines all stay in the cache. */
#define TILE 32

/* An axis, with its strides in bytes. */
struct axis {
	int64_t length;
	int64_t to;
	int64_t from;
};

/* @size is a constant wherever this is inlined. */
static inline __attribute__((always_inline)) void
copy_tiles(char *to, const char *from, struct axis rows, struct axis columns, size_t size)
{
	for (int64_t first = 0; first < columns.length; first += TILE) {
		int64_t end = first + TILE < columns.length ? first + TILE : columns.length;

		for (int64_t row = 0; row < rows.length; row++) {
			for (int64_t column = first; column < end; column++)
				memcpy(to + row * rows.to + column * columns.to,
				       from + row * rows.from + column * columns.from, size);
		}
	}
}

static void copy_plane(char *to, const char *from, struct axis rows, struct axis columns,
		       int64_t size)
{
	if (columns.to == size && columns.from == size) {
		for (int64_t row = 0; row < rows.length; row++)
			memcpy(to + row * rows.to, from + row * rows.from, columns.length * size);
	} else if (size == 1) {
		copy_tiles(to, from, rows, columns, 1);
	} else if (size == 2) {
		copy_tiles(to, from, rows, columns, 2);
	} else if (size == 4) {
		copy_tiles(to, from, rows, columns, 4);
	} else {
		copy_tiles(to, from, rows, columns, 8);
	}
}

static void copy_axes(char *to, const char *from, const struct axis *axes, int count, int64_t size)
{
	if (count <= 2) {
		copy_plane(to, from, axes[0], axes[1], size);
		return;
	}
	for (int64_t i = 0; i < axes->length; i++)
		copy_axes(to + i * axes->to, from + i * axes->from, axes + 1, count - 1, size);
}

/* Move the one of the first @count axes that is densest on one side to their end. */
static void put_densest_last(struct axis *axes, int count, bool written)
{
	struct axis last;
	int best = count - 1;

	for (int i = 0; i < count; i++) {
		bool is_denser = written ? axes[i].to < axes[best].to :
					   axes[i].from < axes[best].from;

		if (axes[i].length > 1 && (axes[best].length == 1 || is_denser))
			best = i;
	}
	last = axes[best];
	axes[best] = axes[count - 1];
	axes[count - 1] = last;
}

void copy_strided(const struct triga_kit_tensor *tensor, void *to, const int64_t *to_strides,
		  const void *from, const int64_t *from_strides)
{
	int64_t size = triga_type_bits(tensor->type) / 8;
	struct axis axes[TRIGA_MAX_RANK] = { 0 };
	int rank = tensor->shape.rank;

	if (rank < 2)
		return;
	for (int axis = 0; axis < rank; axis++)
		axes[axis] = (struct axis){ tensor->shape.dims[axis], to_strides[axis] * size,
					    from_strides[axis] * size };
	put_densest_last(axes, rank, true);
	put_densest_last(axes, rank - 1, false);
	copy_axes(to, from, axes, rank, size);
}

bool tensor_has_gaps(const struct triga_kit_tensor *tensor)
{
	return tensor->bytes !=
	       (uint64_t)triga_shape_elements(&tensor->shape) * (triga_type_bits(tensor->type) / 8);
}

bool tensor_lies_as(const struct triga_kit_tensor *tensor, const int64_t *strides)
{
	for (int axis = 0; axis < tensor->shape.rank; axis++) {
		if (tensor->shape.dims[axis] != 1 && tensor->strides[axis] != strides[axis])
			return false;
	}
	return !tensor_has_gaps(tensor);
}

int triga_kit_read(const struct triga_kit_tensor *constant, void *data)
{
	const struct tensor *tensor = (const struct tensor *)constant;
	void *dense;
	int err;

	if (!constant || !constant->constant)
		return triga_fail(-EINVAL, "only a constant can be read");
	if (tensor_lies_as(constant, tensor->origin_strides))
		return triga_value_read(tensor->origin, data);
	dense = malloc(constant->bytes);
	err = dense ? triga_value_read(tensor->origin, dense) : fail_no_memory();
	if (!err)
		copy_strided(constant, data, constant->strides, dense, tensor->origin_strides);
	free(dense);
	return err;
}
