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
	const void *from;
	void *to;
	int64_t done; /* elements of @to */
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

static unsigned int code_at(const void *data, int64_t at, int lowest, unsigned int bits)
{
	return (((const uint8_t *)data)[at] - lowest) & ((1u << bits) - 1);
}

static float number_at(const void *data, int64_t at, enum triga_type type)
{
	int lowest;

	if (type == TRIGA_FLOAT32)
		return ((const float *)data)[at];
	if (type == TRIGA_FLOAT16)
		return gpu_from_half(((const uint16_t *)data)[at]);
	if (type == TRIGA_BOOL)
		return ((const uint8_t *)data)[at] != 0;
	lowest = gpu_lowest(type);
	return (float)((int)code_at(data, at, lowest, triga_type_packed_bits(type)) + lowest);
}

static void pack_reals(const struct packer *packer, int64_t at, int64_t count)
{
	enum triga_type type = triga_value_type(packer->value);
	int64_t stride = packer->packing->view.strides[4];

	for (int64_t i = 0; i < count; i++) {
		float number = number_at(packer->from, at + i * stride, type);

		if (packer->real == TRIGA_FLOAT32)
			((float *)packer->to)[packer->done + i] = number;
		else
			((uint16_t *)packer->to)[packer->done + i] = gpu_to_half(number);
	}
}

static void pack_codes(const struct packer *packer, int64_t at, int64_t count)
{
	int64_t stride = packer->packing->view.strides[4], bits = packer->packing->bits;
	int lowest = gpu_lowest(triga_value_type(packer->value));
	uint8_t *bytes = packer->to;

	for (int64_t i = 0, bit = packer->done * bits; i < count; i++, bit += bits)
		bytes[bit / 8] |= code_at(packer->from, at + i * stride, lowest, bits) << bit % 8;
}

static void pack_panel(struct packer *packer, int64_t at, int64_t columns)
{
	const struct gpu_packing *packing = packer->packing;
	const int64_t *dims = packing->shape.dims, *strides = packing->view.strides;

	for (int64_t tap = 0; tap < dims[1] * dims[2]; tap++) {
		int64_t tap_at = at + tap / dims[2] * strides[1] + tap % dims[2] * strides[2];

		for (int64_t term = 0; term < dims[3]; term++, packer->done += packing->panel) {
			if (packing->bits)
				pack_codes(packer, tap_at + term * strides[3], columns);
			else
				pack_reals(packer, tap_at + term * strides[3], columns);
		}
		packer->done += (packing->terms - dims[3]) * packing->panel;
	}
}

static int fill_packed(void *user, void *data)
{
	struct packer packer = *(const struct packer *)user;
	const struct triga_view *view = &packer.packing->view;
	const int64_t *dims = packer.packing->shape.dims;
	void *from = malloc(triga_value_bytes(packer.value));
	int err = from ? triga_value_read(packer.value, from) : gpu_out_of_memory();
	int64_t panel = packer.packing->panel;

	packer.from = from;
	packer.to = data;
	for (int64_t batch = 0; batch < dims[0] && !err; batch++) {
		int64_t at = view->offset + batch * view->strides[0];

		for (int64_t first = 0; first < dims[4]; first += panel)
			pack_panel(&packer, at + first * view->strides[4],
				   dims[4] - first < panel ? dims[4] - first : panel);
	}
	free(from);
	return err;
}

struct gpu_tensor gpu_pack(struct gpu_planner *planner, const struct triga_value *value,
			   const struct gpu_packing *packing)
{
	uint64_t key = triga_hash(triga_value_id(value), packing, sizeof(*packing));
	struct packer packer = { value, packing, planner->plan->real };
	const int64_t *dims = packing->shape.dims;
	int64_t panels = dims[4] ? DIV_ROUND_UP(dims[4], packing->panel) : 0;
	const struct triga_shape *shape =
		TRIGA_SHAPE(dims[0], panels, dims[1], dims[2], packing->terms, packing->panel);
	struct gpu_tensor tensor;
	int64_t bytes;

	if (!packing->bits)
		return keep(planner, FORM_PACKED, key, packer.real, shape, fill_packed, &packer);
	if (!planner->error)
		gpu_fail(planner, gpu_check_size(planner->traits, shape, TRIGA_UINT8));
	bytes = planner->error ? 0 : DIV_ROUND_UP(triga_shape_elements(shape) * packing->bits, 8);
	tensor = keep(planner, FORM_PACKED, key, TRIGA_UINT8, TRIGA_SHAPE(bytes), fill_packed,
		      &packer);
	tensor.shape = *shape;
	triga_view_dense(shape, &tensor.view);
	return tensor;
}

struct gpu_tensor gpu_pack_whole(struct gpu_planner *planner, const struct triga_value *value,
				 int bits)
{
	const struct triga_shape *shape = triga_value_shape(value);
	int64_t count = triga_shape_elements(shape);
	struct gpu_packing packing = { *TRIGA_SHAPE(1, 1, 1, 1, count), .terms = 1, .panel = count,
				       .bits = bits };
	struct gpu_tensor tensor;

	packing.view.strides[4] = 1;
	tensor = gpu_pack(planner, value, &packing);
	tensor.shape = *shape;
	triga_view_dense(shape, &tensor.view);
	return tensor;
}

int gpu_code_bits(const struct triga_value *value)
{
	enum triga_type type = triga_value_type(value);

	return gpu_is_narrow(type) && !gpu_varies(value) ? (int)triga_type_packed_bits(type) : 0;
}

float *gpu_read_floats(struct gpu_planner *planner, const struct triga_value *value)
{
	int64_t count = triga_shape_elements(triga_value_shape(value));
	float *numbers = calloc(count + 1, sizeof(*numbers));
	void *data = malloc(triga_value_bytes(value) + 1);
	int err = planner->error;

	if (!err)
		err = numbers && data ? triga_value_read(value, data) : gpu_out_of_memory();
	for (int64_t i = 0; i < count && !err; i++)
		numbers[i] = number_at(data, i, triga_value_type(value));
	free(data);
	if (!err)
		return numbers;
	gpu_fail(planner, err);
	free(numbers);
	return NULL;
}
