// SPDX-License-Identifier: MIT
/* Telling a file by its first bytes. */
#include <string.h>

#include "base/util.h"
#include "runtime/foreign.h"

#define MAGIC(offset, text) offset, sizeof(text) - 1, text

#define WEB_PAGE "a web page, not a model; download the raw file"
#define PYTORCH "a PyTorch checkpoint; export the model with torch.onnx.export()"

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
	{ MAGIC(0, "\x1f\x8b\x08"), "a gzip archive; unpack it" },
	{ MAGIC(257, "ustar"), "a tar archive; unpack it" },
	{ MAGIC(0, "\x89PNG"), "a PNG image, not a model" },
	{ MAGIC(0, "\xff\xd8\xff"), "a JPEG image, not a model" },
	{ MAGIC(0, "\x93NUMPY"), "a NumPy array, not a model" },
	{ MAGIC(0, "\177ELF"), "a program or library, not a model" },
	{ MAGIC(0, "\x89HDF"), "an HDF5 file, as Keras writes it; export the model to ONNX" },
	{ MAGIC(0, "GGUF"), "a GGUF file, which holds weights but no graph" },
	{ MAGIC(4, "TFL3"), "a TFLite model; convert it to ONNX" },
	{ MAGIC(4, "ORTM"), "a model in ONNX Runtime's own format; use the .onnx file" },
	{ MAGIC(4, "\0\0\0\0{\""), "a safetensors file, which holds weights but no graph" },
	{ MAGIC(0, "7767517"), "an ncnn model; use the ONNX file that it was made from" },
};

static bool is_web_page(const char *text, size_t bytes)
{
	static const char *const openings[] = { "<!doctype html", "<html" };

	for (size_t skipped = 0; bytes && skipped < 256 && *text != '<'; skipped++) {
		/* White space, or a byte-order mark. */
		if (!*text || !strchr(" \t\r\n\xef\xbb\xbf", *text))
			return false;
		text++;
		bytes--;
	}
	for (size_t i = 0; i < ARRAY_SIZE(openings); i++) {
		if (bytes >= strlen(openings[i]) &&
		    !strncasecmp(text, openings[i], strlen(openings[i])))
			return true;
	}
	return false;
}

const char *foreign_describe(const void *data, size_t bytes)
{
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++) {
		const struct signature *sign = &signatures[i];

		if (bytes >= sign->offset + sign->length &&
		    !memcmp((const char *)data + sign->offset, sign->magic, sign->length))
			return sign->description;
	}
	return is_web_page(data, bytes) ? WEB_PAGE : NULL;
}
