// SPDX-License-Identifier: MIT
/* Constants on their way to the device. */
#include "half.h"
#include "planner.h"

/* So that different forms of one constant have different keys. */
enum form {
	FORM_TABLE,
	FORM_RAW,
	FORM_PACKED,
	FORM_DERIVED,
};

struct table {
	const void *data;
	size_t bytes;
};

struct packer {
	const struct triga_value *value;
	const struct gpu_packing *packing;
	enum triga_type real;
};

static struct gpu_tensor keep(struct gpu_planner *planner, enum form form, uint64_t key,
			      enum triga_type type, const struct triga_shape *shape,
			      int (*fill)(void *user, void *data), void *user)
{
	struct gpu_tensor tensor = gpu_new_tensor(planner, GPU_HOME_WEIGHTS, 0, type, shape);
	const uint32_t kind[] = { form, type };
	struct gpu_plan *plan = planner->plan;
	struct gpu_storage *storage;

	if (!tensor.storage)
		return tensor;
	storage = &plan->storages[tensor.storage];
	gpu_fail(planner,
		 gpu_weights_get(plan->runtime, planner->model, triga_hash(key, kind, sizeof(kind)),
				 storage->bytes, fill, user, &storage->weights));
	plan->weight_bytes += storage->bytes;
	return tensor;
}

static int fill_table(void *user, void *data)
{
	const struct table *table = user;

	memcpy(data, table->data, table->bytes);
	return 0;
}

struct gpu_tensor gpu_table(struct gpu_planner *planner, const void *data, size_t bytes)
{
	struct table table = { data, bytes };

	return keep(planner, FORM_TABLE, planner->error ? 0 : triga_hash(0, data, bytes),
		    TRIGA_INT32, TRIGA_SHAPE(DIV_ROUND_UP(bytes, 4)), fill_table, &table);
}

static int fill_raw(void *value, void *data)
{
	return triga_value_read(value, data);
}

struct gpu_tensor gpu_raw_constant(struct gpu_planner *planner, const struct triga_value *value)
{
	return keep(planner, FORM_RAW, triga_value_id(value), triga_value_type(value),
		    triga_value_shape(value), fill_raw, (void *)value);
}

struct gpu_tensor gpu_derive(struct gpu_planner *planner, const struct triga_value *value,
			     const struct triga_shape *shape, int (*fill)(void *user, void *data),
			     void *user)
{
	return keep(planner, FORM_DERIVED, triga_value_id(value), planner->plan->real, shape, fill,
		    user);
}

static void pack_run(const void *from, enum triga_type type, int64_t at, int64_t stride,
		     int64_t count, void *to, enum triga_type real)
{
	for (int64_t i = 0; i < count; i++, at += stride) {
		float number;

		if (type == TRIGA_FLOAT32)
			number = ((const float *)from)[at];
		else if (type == TRIGA_FLOAT16)
			number = gpu_from_half(((const uint16_t *)from)[at]);
		else
			number = ((const uint8_t *)from)[at] != 0;
		if (real == TRIGA_FLOAT32)
			((float *)to)[i] = number;
		else
			((uint16_t *)to)[i] = gpu_to_half(number);
	}
}

/* Returns the end of what it has written. */
static char *pack_panel(const struct packer *packer, const void *from, int64_t at, int64_t columns,
			char *to)
{
	const struct gpu_packing *packing = packer->packing;
	const int64_t *dims = packing->shape.dims, *strides = packing->view.strides;
	int64_t pitch = packing->panel * triga_type_bits(packer->real) / 8;
	enum triga_type type = triga_value_type(packer->value);

	for (int64_t tap = 0; tap < dims[1] * dims[2]; tap++, to += packing->terms * pitch) {
		int64_t tap_at = at + tap / dims[2] * strides[1] + tap % dims[2] * strides[2];

		for (int64_t term = 0; term < dims[3]; term++)
			pack_run(from, type, tap_at + term * strides[3], strides[4], columns,
				 to + term * pitch, packer->real);
	}
	return to;
}

static int fill_packed(void *user, void *data)
{
	const struct packer *packer = user;
	const struct triga_view *view = &packer->packing->view;
	const int64_t *dims = packer->packing->shape.dims;
	void *from = malloc(triga_value_bytes(packer->value));
	int err = from ? triga_value_read(packer->value, from) : gpu_out_of_memory();
	int64_t panel = packer->packing->panel;

	for (int64_t batch = 0; batch < dims[0] && !err; batch++) {
		int64_t at = view->offset + batch * view->strides[0];

		for (int64_t first = 0; first < dims[4]; first += panel)
			data = pack_panel(packer, from, at + first * view->strides[4],
					  dims[4] - first < panel ? dims[4] - first : panel, data);
	}
	free(from);
	return err;
}

struct gpu_tensor gpu_pack(struct gpu_planner *planner, const struct triga_value *value,
			   const struct gpu_packing *packing)
{
	struct packer packer = { value, packing, planner->plan->real };
	const int64_t *dims = packing->shape.dims;
	int64_t panels = dims[4] ? DIV_ROUND_UP(dims[4], packing->panel) : 0;

	return keep(planner, FORM_PACKED,
		    triga_hash(triga_value_id(value), packing, sizeof(*packing)), packer.real,
		    TRIGA_SHAPE(dims[0], panels, dims[1], dims[2], packing->terms, packing->panel),
		    fill_packed, &packer);
}
