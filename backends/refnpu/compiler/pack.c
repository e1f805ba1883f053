// SPDX-License-Identifier: MIT
/* Writes each piece of a constant as its tile wants it. */
#include "compiler.h"
#include "engines/loops.h"

#define MAX_HALF 65504

uint64_t pack_key(const struct compiler *compiler)
{
	uint64_t key = NPU_COMPILER_VERSION;

	for (size_t i = 0; i < compiler->pieces.count; i++) {
		const struct piece *piece = &compiler->pieces.at[i];
		const uint64_t kind[] = { compiler->storages.at[piece->source.storage].id,
					  piece->type };

		key = triga_hash(key, kind, sizeof(kind));
		key = triga_hash(key, piece->source.shape.dims, REFNPU_RANK * sizeof(int64_t));
		key = triga_hash(key, &piece->source.view, sizeof(piece->source.view));
	}
	return key;
}

/* Returns how many there are. It is inlined, so that an element of constant size is one move. */
static inline __attribute__((always_inline)) size_t
gather(const struct ref *ref, const char *source, void *dense, int64_t bytes)
{
	const int64_t *dims = ref->shape.dims, *strides = ref->view.strides;
	int64_t channels = dims[3], channel_stride = strides[3] * bytes, count = 0;

	for (int64_t row = 0; row < dims[0] * dims[1]; row++) {
		int64_t start =
			ref->view.offset + row / dims[1] * strides[0] + row % dims[1] * strides[1];

		for (int64_t x = 0; x < dims[2]; x++) {
			const char *pixel = source + (start + x * strides[2]) * bytes;

			for (int64_t c = 0; c < channels; c++, count++)
				memcpy((char *)dense + count * bytes, pixel + c * channel_stride,
				       bytes);
		}
	}
	return count;
}

static int pack_piece(const struct piece *piece, const void *source, float *dense, char *weights,
		      const struct engine_loops *loops)
{
	size_t count = is_byte(piece->type) ? gather(&piece->source, source, dense, 1) :
					      gather(&piece->source, source, dense, sizeof(*dense));
	int too_large = 0;

	if (piece->type != REFNPU_FP16) {
		memcpy(weights + piece->offset, dense, count * type_bytes(piece->type));
		return 0;
	}
	for (size_t i = 0; i < count; i++)
		too_large |= fabsf(dense[i]) > MAX_HALF;
	loops->narrow((void *)(weights + piece->offset), dense, count);
	return too_large ? DECLINE("a weight is too large for fp16") : 0;
}

/* A constant's pieces lie close together, so few constants are in memory at a time. */
static int pack_storage(const struct compiler *compiler, size_t first, size_t last, float *dense,
			char *weights)
{
	uint32_t index = compiler->pieces.at[first].source.storage;
	const struct storage *storage = &compiler->storages.at[index];
	const struct engine_loops *loops = engine_loops_at(0);
	const void *source = storage->data ? storage->data : triga_value_peek(storage->value);
	void *read = source ? NULL : malloc(triga_value_bytes(storage->value));
	int err = 0;

	if (!source)
		err = read ? triga_value_read(storage->value, read) :
			     triga_fail(-ENOMEM, "out of memory");
	for (size_t i = first; i <= last && !err && (source || read); i++)
		if (compiler->pieces.at[i].source.storage == index)
			err = pack_piece(&compiler->pieces.at[i], source ? source : read, dense,
					 weights, loops);
	free(read);
	return err;
}

int pack_weights(void *context, void *weights)
{
	const struct compiler *compiler = context;
	size_t *ends = calloc(compiler->storages.count, sizeof(*ends));
	float *dense = malloc(TILE_BYTES / 2 * sizeof(*dense));
	int err = 0;

	if (!ends || !dense) {
		free(ends);
		free(dense);
		return triga_fail(-ENOMEM, "out of memory");
	}
	for (size_t i = 0; i < compiler->pieces.count; i++)
		ends[compiler->pieces.at[i].source.storage] = i + 1;
	for (size_t i = 0; i < compiler->pieces.count && !err; i++) {
		size_t *end = &ends[compiler->pieces.at[i].source.storage];

		if (*end)
			err = pack_storage(compiler, i, *end - 1, dense, weights);
		*end = 0;
	}
	free(ends);
	free(dense);
	return err;
}
