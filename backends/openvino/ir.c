// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>

#include "ir.h"

/* Inputs count from 0, and a layer's ports must differ. */
#define FIRST_OUTPUT (1 << 24)

struct ir_text ir_list(const int64_t *numbers, int count)
{
	struct ir_text list = { "" };
	size_t used = 0;

	for (int i = 0; i < count; i++)
		used += snprintf(list.text + used, sizeof(list.text) - used, "%s%" PRId64,
				 i ? "," : "", numbers[i]);
	return list;
}

struct ir_text ir_decimal(float number)
{
	int exponent = number ? (int)floor(log10(fabs((double)number))) - 16 : 0;
	struct ir_text decimal;

	snprintf(decimal.text, sizeof(decimal.text), "%.0fe%d", number * pow(10, -exponent),
		 exponent);
	return decimal;
}

void ir_open(struct ir *ir, const char *type, int opset, const char *attributes)
{
	ir->layer_count++;
	fprintf(ir->layers,
		"<layer id='%d' name='layer%d' type='%s' version='opset%d'><data %s/><input>",
		ir->layer_count, ir->layer_count, type, opset, attributes);
}

void ir_connect(struct ir *ir, int port, int from)
{
	fprintf(ir->layers, "<port id='%d'/>", port);
	fprintf(ir->edges, "<edge from-layer='%d' from-port='%d' to-layer='%d' to-port='%d'/>\n",
		from, FIRST_OUTPUT, ir->layer_count, port);
}

/* The SDK works out the type and shape of each port, whatever is written here. */
int ir_close(struct ir *ir, int outputs)
{
	fputs("</input><output>", ir->layers);
	for (int i = 0; i < outputs; i++)
		fprintf(ir->layers, "<port id='%d' precision='UNSPECIFIED'/>", FIRST_OUTPUT + i);
	fputs("</output></layer>\n", ir->layers);
	return ir->layer_count;
}

int ir_layer(struct ir *ir, const char *type, int opset, const char *attributes, const int *inputs)
{
	ir_open(ir, type, opset, attributes);
	for (int port = 0; inputs[port]; port++)
		ir_connect(ir, port, inputs[port]);
	return ir_close(ir, 1);
}

static const char *type_name(enum triga_type type)
{
	if (type == TRIGA_FLOAT32)
		return "f32";
	return type == TRIGA_INT32 ? "i32" : "i64";
}

int ir_constant(struct ir *ir, enum triga_type type, const struct triga_shape *shape, void **data)
{
	size_t bytes = triga_shape_elements(shape) * (triga_type_bits(type) / 8);
	char attributes[320];

	snprintf(attributes, sizeof(attributes),
		 "element_type='%s' shape='%s' offset='%zu' size='%zu'", type_name(type),
		 ir_list(shape->dims, shape->rank).text, ir->weight_bytes, bytes);
	*data = ir->weights ? ir->weights + ir->weight_bytes : NULL;
	/* The SDK's tensor starts with anything, and a blob may copy the gaps. */
	if (*data)
		memset((char *)*data + bytes, 0, -bytes % TRIGA_ALIGNMENT);
	ir->weight_bytes += bytes + -bytes % TRIGA_ALIGNMENT;
	ir_open(ir, "Const", 1, attributes);
	return ir_close(ir, 1);
}

static int copy_constant(struct ir *ir, enum triga_type type, const struct triga_shape *shape,
			 const void *source)
{
	void *data;
	int layer = ir_constant(ir, type, shape, &data);

	if (data)
		memcpy(data, source, triga_shape_elements(shape) * (triga_type_bits(type) / 8));
	return layer;
}

int ir_ints(struct ir *ir, const int64_t *numbers, int count)
{
	return copy_constant(ir, TRIGA_INT64, TRIGA_SHAPE(count), numbers);
}

int ir_int(struct ir *ir, int64_t number)
{
	return copy_constant(ir, TRIGA_INT64, &(struct triga_shape){ 0 }, &number);
}

int ir_float(struct ir *ir, float number)
{
	return copy_constant(ir, TRIGA_FLOAT32, &(struct triga_shape){ 0 }, &number);
}

int ir_binary(struct ir *ir, const char *type, int a, int b)
{
	return IR_LAYER(ir, type, 1, "auto_broadcast='numpy'", a, b);
}

int ir_reshape(struct ir *ir, int x, const struct triga_shape *shape)
{
	return IR_LAYER(ir, "Reshape", 1, "special_zero='false'", x,
			ir_ints(ir, shape->dims, shape->rank));
}

bool ir_reads_data(const struct triga_value *value)
{
	return triga_value_readers(value);
}

const struct triga_shape *ir_port_shape(const struct triga_value *value)
{
	static const struct triga_shape single = { .rank = 1, .dims = { 1 } };
	const struct triga_shape *shape = triga_value_shape(value);

	return shape->rank && ir_reads_data(value) ? shape : &single;
}

void ir_parameter(struct ir *ir, const struct triga_value *value)
{
	const struct triga_shape *shape = ir_port_shape(value);
	struct held *held = &ir->values[triga_value_index(value)];
	char attributes[256];

	snprintf(attributes, sizeof(attributes), "element_type='%s' shape='%s'",
		 type_name(triga_value_type(value)), ir_list(shape->dims, shape->rank).text);
	ir_open(ir, "Parameter", 1, attributes);
	*held = (struct held){ ir_close(ir, 1), order_plain(triga_value_shape(value)->rank) };
	if (!held->order.rank)
		held->layer = ir_reshape(ir, held->layer, triga_value_shape(value));
}

void ir_result(struct ir *ir, const struct triga_value *value)
{
	struct order order = order_plain(ir_port_shape(value)->rank);
	int layer = ir_get(ir, value, &order);

	ir_open(ir, "Result", 1, "");
	ir_connect(ir, 0, layer);
	ir_close(ir, 0);
}

struct order order_plain(int rank)
{
	struct order order = { .rank = rank };

	for (int axis = 0; axis < rank; axis++)
		order.axes[axis] = axis;
	return order;
}

struct order order_channels_first(int rank)
{
	struct order order = { .rank = rank, .axes = { 0, rank - 1 } };

	for (int axis = 2; axis < rank; axis++)
		order.axes[axis] = axis - 1;
	return order;
}

int order_find(const struct order *order, int axis)
{
	int place = 0;

	while (order->axes[place] != axis)
		place++;
	return place;
}

struct order ir_order(const struct ir *ir, const struct triga_value *value)
{
	const struct held *held = &ir->values[triga_value_index(value)];

	return held->layer ? held->order : order_plain(triga_value_shape(value)->rank);
}

static struct held hold(struct ir *ir, const struct triga_value *value)
{
	struct held *held = &ir->values[triga_value_index(value)];
	const struct triga_shape *shape = triga_value_shape(value);
	void *data;

	if (held->layer)
		return *held;
	held->layer = ir_constant(ir, triga_value_type(value), shape, &data);
	held->order = order_plain(shape->rank);
	if (data && !ir->error)
		ir->error = triga_value_read(value, data);
	return *held;
}

static struct held raise_rank(struct ir *ir, struct held was, const struct triga_shape *shape,
			      int rank)
{
	struct triga_shape raised = { .rank = rank };
	struct order order = order_plain(rank);
	int added = rank - shape->rank;

	for (int axis = 0; axis < added; axis++)
		raised.dims[axis] = 1;
	for (int axis = 0; axis < shape->rank; axis++) {
		raised.dims[added + axis] = shape->dims[was.order.axes[axis]];
		order.axes[added + axis] = added + was.order.axes[axis];
	}
	return (struct held){ ir_reshape(ir, was.layer, &raised), order };
}

int ir_get(struct ir *ir, const struct triga_value *value, const struct order *order)
{
	struct held was = hold(ir, value);
	int64_t moves[TRIGA_MAX_RANK];
	bool moved = false;

	if (was.order.rank < order->rank)
		was = raise_rank(ir, was, triga_value_shape(value), order->rank);
	for (int axis = 0; axis < order->rank; axis++) {
		moves[axis] = order_find(&was.order, order->axes[axis]);
		moved |= moves[axis] != axis;
	}
	if (!moved)
		return was.layer;
	return IR_LAYER(ir, "Transpose", 1, "", was.layer, ir_ints(ir, moves, order->rank));
}

int ir_get_plain(struct ir *ir, const struct triga_value *value)
{
	struct order order = order_plain(triga_value_shape(value)->rank);

	return ir_get(ir, value, &order);
}

void ir_put(struct ir *ir, const struct triga_node *node, int layer, const struct order *order)
{
	ir->values[triga_value_index(triga_node_output(node, 0))] = (struct held){ layer, *order };
}
