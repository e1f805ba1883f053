/* SPDX-License-Identifier: MIT */
/* The text of a .param file, as lists. */
#ifndef TRIGA_NCNN_PARAM_H
#define TRIGA_NCNN_PARAM_H

#include <triga/importer.h>

#include "common/wire.h"

#define NCNN_KEYS 32
#define NCNN_NAME_BYTES 256

enum ncnn_form {
	NCNN_INTEGERS,
	NCNN_REALS,
	NCNN_STRING,
};

union ncnn_number {
	int32_t integer;
	float real;
};

/* Its numbers are @count of the net's, from @first on. */
struct ncnn_param {
	int key;
	enum ncnn_form form;
	bool is_array;
	size_t first;
	size_t count;
	struct wire_span text;
};

/* One mention of a blob. made_at: the index of the mention by the layer that makes it. */
struct ncnn_blob {
	struct wire_span name;
	size_t made_at;
	bool is_read;
};

/* One layer. Its inputs, and then its outputs, are the net's blobs from @first_blob on. */
struct ncnn_line {
	struct wire_span type;
	struct wire_span name;
	size_t first_blob;
	size_t input_count;
	size_t output_count;
	size_t first_param;
	size_t param_count;
};

struct ncnn_net {
	struct ncnn_line *lines;
	struct ncnn_blob *blobs;
	struct ncnn_param *params;
	union ncnn_number *numbers;
	size_t line_count;
	size_t blob_count;
	size_t param_count;
	size_t number_count;
};

bool ncnn_is_param(const struct triga_source *source);

/* A failure goes into @graph. Release @net in either case. */
int ncnn_parse(struct ncnn_net *net, const struct triga_source *source, struct triga_graph *graph);
void ncnn_release(struct ncnn_net *net);

#endif
