// SPDX-License-Identifier: MIT
/* Telling a file by its first bytes. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "runtime/foreign.h"

#define MAGIC(offset, text) offset, sizeof(text) - 1, text

#define WEB_PAGE "a web page, not a model; download the raw file"
#define PYTORCH "a PyTorch checkpoint; export the model with torch.onnx.export()"
#define PICKLE "a Python pickle; export the model to ONNX"
#define SAVED_MODEL                                                                             \
	"a TensorFlow SavedModel; convert it with tf.lite.TFLiteConverter.from_saved_model(), " \
	"or freeze it to a GraphDef"
#define KERAS "convert it with tf.lite.TFLiteConverter.from_keras_model(), or export it to ONNX"

/* The first member of a zip archive has its name within this. */
#define ZIP_HEAD_BYTES 320
/* A comment or an XML declaration may come before a web page's first tag. */
#define PAGE_HEAD_BYTES 4096

static const struct signature {
	size_t offset;
	size_t length;
	const char *magic;
	const char *description;
} signatures[] = {
	{ MAGIC(0, "version https://git-lfs"),
	  "a Git LFS pointer, not the model itself; get that with \"git lfs pull\"" },
	{ MAGIC(0, "PK\x03\x04"), "a zip archive; unpack it, or if it is " PYTORCH },
	{ MAGIC(0, "\x80\x02\x8a\x0a"), PYTORCH },
	{ MAGIC(0, "\x80\x02"), PICKLE },
	{ MAGIC(0, "\x80\x03"), PICKLE },
	{ MAGIC(0, "\x80\x04\x95"), PICKLE },
	{ MAGIC(0, "\x80\x05\x95"), PICKLE },
	{ MAGIC(0, "\x08\x01\x12"), SAVED_MODEL },
	{ MAGIC(0, "\x1f\x8b\x08"), "a gzip archive; unpack it" },
	{ MAGIC(257, "ustar"), "a tar archive; unpack it" },
	{ MAGIC(0, "\x89PNG"), "a PNG image, not a model" },
	{ MAGIC(0, "\xff\xd8\xff"), "a JPEG image, not a model" },
	{ MAGIC(0, "\x93NUMPY"), "a NumPy array, not a model" },
	{ MAGIC(0, "\177ELF"), "a program or library, not a model" },
	{ MAGIC(0, "\x89HDF"), "an HDF5 file, as Keras writes it; " KERAS },
	{ MAGIC(0, "GGUF"), "a GGUF file, which holds weights but no graph" },
	{ MAGIC(4, "TFL3"), "a TFLite model, and import-tflite.so is not installed" },
	{ MAGIC(4, "ORTM"), "a model in ONNX Runtime's own format; use the .onnx file" },
	{ MAGIC(4, "\0\0\0\0{\""), "a safetensors file, which holds weights but no graph" },
	{ MAGIC(0, "7767517"), "an ncnn model, and import-ncnn.so is not installed" },
};

static bool is_web_page(const char *data, size_t bytes)
{
	static const char *const tags[] = { "<!doctype html", "<html", "<head", "<body" };
	char text[PAGE_HEAD_BYTES] = "";

	memcpy(text, data, min64(bytes, sizeof(text) - 1));
	/* After white space, or a byte-order mark. */
	if (text[strspn(text, " \t\r\n\xef\xbb\xbf")] != '<')
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(tags); i++) {
		if (strcasestr(text, tags[i]))
			return true;
	}
	return false;
}

static bool zip_starts_with(const void *data, size_t bytes, const char *member)
{
	return bytes >= 4 && !memcmp(data, "PK\x03\x04", 4) &&
	       memmem(data, min64(bytes, ZIP_HEAD_BYTES), member, strlen(member));
}

const char *foreign_describe_folder(const char *folder)
{
	static const char *const files[] = { "saved_model.pb", "saved_model.pbtxt" };
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (snprintf(path, sizeof(path), "%s/%s", folder, files[i]) < PATH_MAX &&
		    !access(path, F_OK))
			return SAVED_MODEL;
	}
	return "a folder, not a file; name the model's file in it";
}

const char *foreign_describe(const void *data, size_t bytes)
{
	if (zip_starts_with(data, bytes, "/data.pkl"))
		return PYTORCH;
	if (zip_starts_with(data, bytes, "metadata.json"))
		return "a zip archive, as Keras writes it; " KERAS;

	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++) {
		const struct signature *sign = &signatures[i];

		if (bytes >= sign->offset + sign->length &&
		    !memcmp((const char *)data + sign->offset, sign->magic, sign->length))
			return sign->description;
	}
	return is_web_page(data, bytes) ? WEB_PAGE : NULL;
}
