// SPDX-License-Identifier: MIT
/* Just enough of the protobuf wire format. The field numbers are those of onnx.proto. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "sessions.h"
#include "tiny_onnx.h"

#define ONNX_FLOAT 1
#define ONNX_INT64 7
#define ONNX_ATTRIBUTE_INT 2
#define DEFAULT_EPSILON 1e-5f
#define WEIGHT_COUNT ((size_t)TINY_OUT * TINY_IN)

enum parameter {
	SCALE,
	SHIFT,
	MEAN,
	VARIANCE,
};

struct message {
	unsigned char *data;
	size_t bytes;
};

static void put_raw(struct message *message, const void *data, size_t bytes)
{
	unsigned char *grown = realloc(message->data, message->bytes + bytes);

	if (!grown)
		abort();
	memcpy(grown + message->bytes, data, bytes);
	message->data = grown;
	message->bytes += bytes;
}

static void put_varint(struct message *message, uint64_t number)
{
	do {
		unsigned char byte = (number & 127) | (number > 127 ? 128 : 0);

		put_raw(message, &byte, 1);
		number >>= 7;
	} while (number);
}

static void put_number(struct message *message, unsigned int field, int64_t number)
{
	put_varint(message, field << 3);
	put_varint(message, number);
}

static void put_bytes(struct message *message, unsigned int field, const void *data, size_t bytes)
{
	put_varint(message, field << 3 | 2);
	put_varint(message, bytes);
	put_raw(message, data, bytes);
}

static void put_text(struct message *message, unsigned int field, const char *text)
{
	put_bytes(message, field, text, strlen(text));
}

/* Empties @inner. */
static void put_message(struct message *message, unsigned int field, struct message *inner)
{
	put_bytes(message, field, inner->data, inner->bytes);
	free(inner->data);
	*inner = (struct message){ 0 };
}

static void put_node(struct message *graph, const char *op, const char *const *inputs,
		     const char *output)
{
	struct message node = { 0 };

	for (; *inputs; inputs++)
		put_text(&node, 1, *inputs);
	put_text(&node, 2, output);
	put_text(&node, 4, op);
	put_message(graph, 1, &node);
}

static void put_initializer(struct message *graph, const char *name, int type,
			    const struct triga_shape *shape, const void *data)
{
	struct message tensor = { 0 };

	for (int axis = 0; axis < shape->rank; axis++)
		put_number(&tensor, 1, shape->dims[axis]);
	put_number(&tensor, 2, type);
	put_text(&tensor, 8, name);
	put_bytes(&tensor, 9, data, triga_shape_elements(shape) * (type == ONNX_FLOAT ? 4 : 8));
	put_message(graph, 5, &tensor);
}

static void put_value_info(struct message *graph, unsigned int field, const char *name,
			   const struct triga_shape *shape)
{
	struct message dim = { 0 }, dims = { 0 }, tensor = { 0 }, type = { 0 }, info = { 0 };

	for (int axis = 0; axis < shape->rank; axis++) {
		if (shape->dims[axis] < 0)
			put_text(&dim, 2, "width");
		else
			put_number(&dim, 1, shape->dims[axis]);
		put_message(&dims, 1, &dim);
	}
	put_number(&tensor, 1, ONNX_FLOAT);
	put_message(&tensor, 2, &dims);
	put_message(&type, 1, &tensor);
	put_text(&info, 1, name);
	put_message(&info, 2, &type);
	put_message(graph, field, &info);
}

static float weight(size_t index)
{
	return (float)(index * 7 % 11) / 10 - 0.5f;
}

static float parameter(enum parameter kind, int channel)
{
	return 0.25f + (float)((channel * 3 + kind * 5) % 7) / 4;
}

static void put_constants(struct message *graph)
{
	static const char *const names[] = { "scale", "shift", "mean", "variance" };
	float data[WEIGHT_COUNT];

	for (size_t i = 0; i < WEIGHT_COUNT; i++)
		data[i] = weight(i);
	put_initializer(graph, "w", ONNX_FLOAT, TRIGA_SHAPE(TINY_OUT, TINY_IN, 1, 1), data);
	for (enum parameter kind = SCALE; kind <= VARIANCE; kind++) {
		for (int channel = 0; channel < TINY_OUT; channel++)
			data[channel] = parameter(kind, channel);
		put_initializer(graph, names[kind], ONNX_FLOAT, TRIGA_SHAPE(TINY_OUT), data);
	}
	put_initializer(graph, "kept", ONNX_INT64, TRIGA_SHAPE(3), (const int64_t[]){ 0, 1, 3 });
}

static void *finish_model(struct message *graph, size_t *bytes)
{
	struct message opset = { 0 }, model = { 0 };

	put_number(&model, 1, 8); /* IR version */
	put_message(&model, 7, graph);
	put_number(&opset, 2, 13);
	put_message(&model, 8, &opset);
	*bytes = model.bytes;
	return model.data;
}

void *one_node_onnx_bytes(const char *domain, const char *type, const char *attribute, int number,
			  size_t *bytes)
{
	struct message graph = { 0 }, node = { 0 }, inner = { 0 };

	put_text(&inner, 1, attribute);
	put_number(&inner, 3, number);
	put_number(&inner, 20, ONNX_ATTRIBUTE_INT);
	put_text(&node, 1, "x");
	put_text(&node, 2, "y");
	put_text(&node, 2, "z");
	put_text(&node, 4, type);
	put_message(&node, 5, &inner);
	put_text(&node, 7, domain);
	put_message(&graph, 1, &node);
	put_value_info(&graph, 11, "x", TRIGA_SHAPE(TRIGA_UNKNOWN));
	put_value_info(&graph, 12, "y", TRIGA_SHAPE(TRIGA_UNKNOWN));
	put_value_info(&graph, 12, "z", TRIGA_SHAPE(TRIGA_UNKNOWN));
	return finish_model(&graph, bytes);
}

void *tiny_onnx_bytes(size_t *bytes)
{
	struct message graph = { 0 };

	put_node(&graph, "Conv", NAMES("x", "w"), "conv");
	put_node(&graph, "BatchNormalization", NAMES("conv", "scale", "shift", "mean", "variance"),
		 "normal");
	put_node(&graph, "Relu", NAMES("normal"), "relu");
	put_node(&graph, "Shape", NAMES("relu"), "dims");
	put_node(&graph, "Gather", NAMES("dims", "kept"), "shape");
	put_node(&graph, "Reshape", NAMES("relu", "shape"), "y");
	put_text(&graph, 2, "tiny");
	put_constants(&graph);
	put_value_info(&graph, 11, "x", TRIGA_SHAPE(1, TINY_IN, 1, TRIGA_UNKNOWN));
	put_value_info(&graph, 12, "y", TRIGA_SHAPE(1, TINY_OUT, TRIGA_UNKNOWN));
	return finish_model(&graph, bytes);
}

void tiny_onnx_compute(const float *x, int width, float *y)
{
	for (int i = 0; i < TINY_OUT * width; i++) {
		int out = i / width;
		float sum = 0;

		for (int in = 0; in < TINY_IN; in++)
			sum += weight(out * TINY_IN + in) * x[in * width + i % width];
		sum = (sum - parameter(MEAN, out)) /
		      sqrtf(parameter(VARIANCE, out) + DEFAULT_EPSILON);
		y[i] = fmaxf(sum * parameter(SCALE, out) + parameter(SHIFT, out), 0);
	}
}

void write_temporary_file(char path[TINY_PATH_BYTES], const void *data, size_t bytes)
{
	int fd;

	snprintf(path, TINY_PATH_BYTES, "/tmp/triga-test-XXXXXX");
	fd = mkstemp(path);
	assert_true(fd >= 0);
	assert_int_equal(write(fd, data, bytes), bytes);
	close(fd);
}
