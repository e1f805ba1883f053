// SPDX-License-Identifier: MIT
/*
 * Tensors whose data is in another file. A model must not be a way to read the
 * user's other files, so that file has to lie in the model's folder.
 */
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/companion.h"
#include "onnx/import.h"

#define MAX_FILES 4096

struct onnx_file {
	struct onnx_file *next;
	const char *real_path;
	const void *data;
	size_t bytes;
};

/* length: UINT64_MAX if it is not given. */
struct place {
	struct wire_span location;
	uint64_t offset;
	uint64_t length;
};

static int read_decimal(struct wire_span text, const char *key, uint64_t *number)
{
	size_t used = 0;

	*number = 0;
	while (used < text.bytes && text.data[used] >= '0' && text.data[used] <= '9' &&
	       *number < INT64_MAX / 10)
		*number = *number * 10 + (text.data[used++] - '0');
	if (!used || used < text.bytes)
		return triga_fail(-EINVAL, "the %s \"%.*s\" is not a count of bytes", key,
				  SPAN_ARGS(text, 40));
	return 0;
}

static int read_place(struct wire_span tensor, struct place *place)
{
	struct wire_field pair;
	int err = 0;

	*place = (struct place){ .length = UINT64_MAX };
	while (!err && wire_next(&tensor, TENSOR_EXTERNAL_DATA, &pair)) {
		struct wire_span key = wire_bytes(pair.span, PAIR_KEY);
		struct wire_span value = wire_bytes(pair.span, PAIR_VALUE);

		if (wire_equals(key, "location"))
			place->location = value;
		else if (wire_equals(key, "offset"))
			err = read_decimal(value, "offset", &place->offset);
		else if (wire_equals(key, "length"))
			err = read_decimal(value, "length", &place->length);
	}
	return err;
}

static int check_location(struct wire_span location)
{
	const uint8_t *text = location.data;
	size_t start = 0;

	if (!location.bytes || location.bytes >= PATH_MAX || memchr(text, 0, location.bytes))
		return triga_fail(-EINVAL, "this is not the name of a file");
	for (size_t end = 0; end <= location.bytes; end++) {
		if (end < location.bytes && text[end] != '/')
			continue;
		if (!end || wire_equals((struct wire_span){ text + start, end - start }, ".."))
			return triga_fail(
				-EACCES,
				"the path must stay inside the model's folder, with no \"..\" and no leading \"/\"");
		start = end + 1;
	}
	return 0;
}

static int resolve(const char *path, char real_path[PATH_MAX])
{
	char text[128];
	int code;

	if (realpath(path, real_path))
		return 0;
	code = errno ? errno : EIO;
	return triga_fail(-code, "cannot open the file: %s", strerror_r(code, text, sizeof(text)));
}

static bool is_inside(const char *real_path, const char *folder)
{
	size_t length = strlen(folder);

	return !strncmp(real_path, folder, length) && (length == 1 || real_path[length] == '/');
}

/*
 * A model that is itself a link has two folders, that of the link and that of
 * its target. Hugging Face's cache links a model and its data into one store.
 */
static int locate(const char *model, struct wire_span location, char real_path[PATH_MAX])
{
	char folder[PATH_MAX];
	char path[2 * PATH_MAX];
	int err;

	snprintf(path, sizeof(path), "%s", model);
	err = resolve(dirname(path), folder);
	if (err)
		return err;
	snprintf(path, sizeof(path), "%s/%.*s", folder, SPAN_ARGS(location, PATH_MAX - 1));
	err = resolve(path, real_path);
	if (err == -ENOENT)
		return triga_fail(err, "this file of weights is missing; put it beside the model");
	if (err || is_inside(real_path, folder))
		return err;
	err = resolve(model, folder);
	if (err || is_inside(real_path, dirname(folder)))
		return err;
	return triga_fail(-EACCES, "it is a link to a file outside the model's folder");
}

static int map_once(struct onnx_import *import, const char *real_path, struct onnx_file **found)
{
	struct wire_span name = { (const uint8_t *)real_path, strlen(real_path) };
	struct onnx_file *file;
	size_t count = 0;

	for (*found = import->files; *found; *found = (*found)->next, count++) {
		if (!strcmp((*found)->real_path, real_path))
			return 0;
	}
	if (count == MAX_FILES)
		return triga_fail(-E2BIG, "the model is past the limit of %d data files",
				  MAX_FILES);
	file = onnx_alloc(&import->lasting, 1, sizeof(*file));
	if (!file)
		return -ENOMEM;
	file->real_path = onnx_text(&import->lasting, name);
	file->next = import->files;
	import->files = file;
	*found = file;
	return triga_graph_map_file(import->graph, real_path, &file->data, &file->bytes) ?:
		       companion_check(file->data, file->bytes);
}

static int find_data(struct onnx_import *import, const struct place *place, uint64_t bytes,
		     const void **data)
{
	struct onnx_file *file = NULL;
	char real_path[PATH_MAX];
	int err;

	if (!import->path)
		return triga_fail(
			-EINVAL,
			"a model in memory has no folder to find it in; open the model's file");
	if (place->length != UINT64_MAX && place->length != bytes)
		return triga_fail(-EINVAL,
				  "the length is %" PRIu64 ", but the tensor takes %" PRIu64
				  " bytes",
				  place->length, bytes);
	err = check_location(place->location);
	if (!err)
		err = locate(import->path, place->location, real_path);
	if (!err)
		err = map_once(import, real_path, &file);
	if (err || !file)
		return err;
	if (place->offset > file->bytes || bytes > file->bytes - place->offset)
		return triga_fail(
			-EINVAL,
			"the file is truncated: it has %zu bytes, but the tensor ends at byte %ju",
			file->bytes, (uintmax_t)(place->offset + bytes));
	*data = (const char *)file->data + place->offset;
	return 0;
}

const void *onnx_external_data(struct onnx_import *import, struct wire_span tensor, uint64_t bytes)
{
	const void *data = NULL;
	struct place place;
	int err = read_place(tensor, &place);

	if (!err)
		err = find_data(import, &place, bytes, &data);
	if (err)
		triga_graph_fail(import->graph, err, "external data \"%.*s\": %s",
				 NAME_ARGS(place.location), triga_error());
	return data;
}
