// SPDX-License-Identifier: MIT
/* An IDX file has two zeros, a type, a rank, the dimensions and the elements, all big-endian. */
#include <endian.h>
#include <inttypes.h>
#include <zlib.h>

#include "dataset.h"

#define FIRST_ROOM (1 << 20)

static const uint32_t idx_types[] = {
	[0x08] = TRIGA_UINT8, [0x09] = TRIGA_INT8,    [0x0b] = TRIGA_INT16,
	[0x0c] = TRIGA_INT32, [0x0d] = TRIGA_FLOAT32, [0x0e] = TRIGA_FLOAT64,
};

static int check_stream(gzFile file)
{
	int code = errno ?: EIO, state;

	gzerror(file, &state);
	if (state == Z_ERRNO)
		return triga_fail(-code, "cannot read the file: %s", strerror(code));
	if (state == Z_MEM_ERROR)
		return fail_no_memory();
	if (state == Z_BUF_ERROR)
		return triga_fail(-EINVAL, "the file is cut short");
	return state == Z_OK ? 0 : triga_fail(-EINVAL, "the compressed data is damaged");
}

static int read_exactly(gzFile file, void *data, size_t bytes)
{
	if (gzfread(data, 1, bytes, file) == bytes)
		return 0;
	return check_stream(file) ?: triga_fail(-EINVAL, "the file is cut short");
}

static int read_header(gzFile file, struct triga_field *field)
{
	uint32_t dims[TRIGA_MAX_RANK] = { 0 };
	uint8_t magic[4] = { 0 };
	int err = read_exactly(file, magic, sizeof(magic));

	if (err)
		return err;
	if (magic[0] || magic[1] || magic[2] >= ARRAY_SIZE(idx_types) || !idx_types[magic[2]])
		return triga_fail(-ENOEXEC, "this is no IDX file");
	if (!magic[3] || magic[3] > TRIGA_MAX_RANK)
		return triga_fail(-EINVAL, "it must have 1 to %d axes, and has %u", TRIGA_MAX_RANK,
				  magic[3]);
	field->type = idx_types[magic[2]];
	field->shape.rank = magic[3];
	err = read_exactly(file, dims, magic[3] * sizeof(*dims));
	for (int axis = 0; axis < field->shape.rank; axis++)
		field->shape.dims[axis] = be32toh(dims[axis]);
	return err;
}

/* The memory grows with what has come, since a header may claim any size. */
static int read_growing(gzFile file, size_t bytes, uint8_t **data)
{
	int err = 0;

	for (size_t done = 0; done < bytes && !err;) {
		size_t more = done ?: FIRST_ROOM;
		uint8_t *grown;

		more = more < bytes - done ? more : bytes - done;
		grown = realloc(*data, done + more);
		if (!grown)
			return fail_no_memory();
		*data = grown;
		err = read_exactly(file, grown + done, more);
		done += more;
	}
	return err;
}

static void from_big_endian(void *data, size_t count, size_t element)
{
	for (size_t i = 0; i < count && element > 1; i++) {
		if (element == 2)
			((uint16_t *)data)[i] = be16toh(((uint16_t *)data)[i]);
		else if (element == 4)
			((uint32_t *)data)[i] = be32toh(((uint32_t *)data)[i]);
		else
			((uint64_t *)data)[i] = be64toh(((uint64_t *)data)[i]);
	}
}

static int read_elements(gzFile file, const struct triga_field *field, uint8_t **data)
{
	int64_t count = triga_shape_elements(&field->shape);
	size_t element = triga_type_bits(field->type) / 8, bytes;
	char text[TRIGA_SHAPE_TEXT];
	int err;

	triga_shape_text(&field->shape, text);
	if (__builtin_mul_overflow(count, element, &bytes) || is_too_large(bytes))
		return triga_fail(-E2BIG, "it is %s, which is past the limit of %" PRId64 " GiB",
				  text, TRIGA_MAX_TENSOR_BYTES >> 30);
	if (!bytes)
		return triga_fail(-EINVAL, "it is %s, which is empty", text);
	err = read_growing(file, bytes, data);
	if (err)
		return err;
	/* Only at the end does zlib compare its checksum. */
	if (gzgetc(file) >= 0)
		return triga_fail(-EINVAL, "the file goes on after its %s elements", text);
	from_big_endian(*data, count, element);
	return check_stream(file);
}

/* The caller frees @data, also after a failure. */
static int read_idx(const char *path, struct triga_field *field, uint8_t **data)
{
	gzFile file;
	int err;

	if (!path || !path[0])
		return triga_fail(-EINVAL, "the IDX file's path is empty");
	errno = ENOMEM;
	file = gzopen(path, "rbe");
	if (!file)
		return triga_fail(-errno, "%s: cannot open the file: %s", path, strerror(errno));
	err = read_header(file, field) ?: read_elements(file, field, data);
	gzclose(file);
	field->data = *data;
	return err ? triga_fail_in(err, "%s", path) : 0;
}

static void release_arrays(void *user)
{
	uint8_t **arrays = user;

	for (size_t i = 0; i < TRIGA_MAX_FIELDS; i++)
		free(arrays[i]);
	free(arrays);
}

int triga_dataset_open_idx(const char *const *paths, size_t count, struct triga_dataset **dataset)
{
	struct triga_field fields[TRIGA_MAX_FIELDS] = { 0 };
	uint8_t **arrays;
	int err = 0;

	*dataset = NULL;
	if (!paths || !count || count > TRIGA_MAX_FIELDS)
		return triga_fail(-EINVAL, "a data set takes 1 to %d IDX files", TRIGA_MAX_FIELDS);
	arrays = calloc(TRIGA_MAX_FIELDS, sizeof(*arrays));
	if (!arrays)
		return fail_no_memory();
	for (size_t i = 0; i < count && !err; i++) {
		err = read_idx(paths[i], &fields[i], &arrays[i]);
		if (!err && fields[i].shape.dims[0] != fields[0].shape.dims[0])
			err = triga_fail(-EINVAL, "%s has %" PRId64 " samples, but %s has %" PRId64,
					 paths[i], fields[i].shape.dims[0], paths[0],
					 fields[0].shape.dims[0]);
	}
	if (!err)
		err = triga_dataset_create(TRIGA_OPTIONS(triga_dataset_options, .fields = fields,
							 .field_count = count,
							 .release = release_arrays, .user = arrays),
					   dataset);
	if (err)
		release_arrays(arrays);
	return err;
}
