// SPDX-License-Identifier: MIT
/* Which nodes the device takes. NCHW_LACKS lists further types that it declines. */
#include "nchw.h"

#define ATTRS(name) sizeof(struct triga_##name##_attrs)

/* @floats: it computes, and only in float32. */
static const struct kernel {
	size_t attrs_bytes;
	bool floats;
	bool plain;
} kernels[] = {
	[TRIGA_OP_RESHAPE] = { ATTRS(reshape) },
	[TRIGA_OP_TRANSPOSE] = { ATTRS(transpose) },
	[TRIGA_OP_SLICE] = { .plain = true },
	[TRIGA_OP_BROADCAST] = { .plain = true },
	[TRIGA_OP_CONCAT] = { ATTRS(concat) },
	[TRIGA_OP_PAD] = { ATTRS(pad) },
	[TRIGA_OP_GATHER] = { ATTRS(gather) },
	[TRIGA_OP_UNARY] = { ATTRS(unary), true },
	[TRIGA_OP_BINARY] = { ATTRS(binary), true },
	[TRIGA_OP_SELECT] = { .plain = true },
	[TRIGA_OP_REDUCE] = { ATTRS(reduce), true },
	[TRIGA_OP_POOL] = { ATTRS(pool) },
	[TRIGA_OP_MATMUL] = { ATTRS(matmul), true },
	[TRIGA_OP_CONV] = { ATTRS(conv), true },
	[TRIGA_OP_DECONV] = { ATTRS(deconv), true },
	[TRIGA_OP_RESIZE] = { ATTRS(resize), true },
	[TRIGA_OP_SOFTMAX] = { ATTRS(softmax), true },
	[TRIGA_OP_NORM] = { ATTRS(norm), true },
	[TRIGA_OP_QUANTISE] = { ATTRS(quantise), true },
	[TRIGA_OP_DEQUANTISE] = { .plain = true },
	[TRIGA_OP_INTEGER_MATMUL] = { ATTRS(matmul) },
	[TRIGA_OP_INTEGER_CONV] = { ATTRS(conv) },
	[TRIGA_OP_INTEGER_BINARY] = { ATTRS(integer_binary) },
	[TRIGA_OP_INTEGER_POOL] = { ATTRS(pool) },
	[TRIGA_OP_LOOKUP] = { .plain = true },
};

bool has_word(const char *variable, const char *word)
{
	for (const char *at = getenv(variable); at && *at; at += *at == ',') {
		size_t length = strcspn(at, ",");

		if (length == strlen(word) && !memcmp(at, word, length))
			return true;
		at += length;
	}
	return false;
}

size_t attrs_bytes(enum triga_op op)
{
	return kernels[op].attrs_bytes;
}

static bool has_form(const struct triga_kit_tensor *tensor)
{
	int64_t row = tensor->strides[RANK - 2] * (triga_type_bits(tensor->type) / 8);

	return tensor->shape.rank == RANK && tensor->bytes && tensor->strides[RANK - 1] == 1 &&
	       (tensor->constant || row % (ROW_ALIGNMENT ?: 1) == 0);
}

static bool is_channels_right(const struct triga_kit_node *node)
{
	const struct triga_conv_attrs *attrs = node->attrs;
	const int64_t *weights;

	if (node->op != TRIGA_OP_CONV && node->op != TRIGA_OP_INTEGER_CONV)
		return true;
	if (!node->inputs[1])
		return false;
	weights = node->inputs[1]->shape.dims;
	return weights[0] == node->output->shape.dims[CHANNELS] &&
	       weights[CHANNELS] * attrs->groups == node->inputs[0]->shape.dims[CHANNELS];
}

static bool is_activation(const struct triga_unary_attrs *attrs)
{
	return attrs->kind <= TRIGA_LEAKY_RELU || attrs->kind == TRIGA_SIGMOID ||
	       attrs->kind == TRIGA_EXP;
}

static bool is_byte(enum triga_type type)
{
	return type == TRIGA_INT8 || type == TRIGA_UINT8;
}

/* Linear on half pixels, or nearest by a whole factor. */
static bool takes_resize(const struct triga_kit_node *node, const struct triga_resize_attrs *attrs)
{
	if (attrs->mode == TRIGA_RESIZE_LINEAR)
		return attrs->grid == TRIGA_GRID_HALF_PIXEL;
	for (int axis = 0; axis < RANK; axis++) {
		int64_t from = node->inputs[0]->shape.dims[axis];
		int64_t to = node->output->shape.dims[axis];

		if (to != from && to != 2 * from)
			return false;
		if (node->scales[axis] != 0 && node->scales[axis] * (float)from != (float)to)
			return false;
	}
	return attrs->mode == TRIGA_RESIZE_NEAREST && attrs->grid == TRIGA_GRID_ASYMMETRIC &&
	       attrs->rounding == TRIGA_ROUND_DOWN;
}

static bool takes_kind(const struct triga_kit_node *node)
{
	struct command command = { 0 };

	memcpy(&command.transpose, node->attrs, attrs_bytes(node->op));
	switch (node->op) {
	case TRIGA_OP_UNARY:
		return is_activation(&command.unary);
	case TRIGA_OP_BINARY:
		return command.binary.kind <= TRIGA_PRELU;
	case TRIGA_OP_REDUCE:
		return command.reduce.kind <= TRIGA_REDUCE_MAX ||
		       command.reduce.kind == TRIGA_REDUCE_ARGMAX;
	case TRIGA_OP_MATMUL:
	case TRIGA_OP_INTEGER_MATMUL:
		return is_activation(&command.matmul.activation);
	case TRIGA_OP_CONV:
	case TRIGA_OP_INTEGER_CONV:
		return is_activation(&command.conv.activation);
	case TRIGA_OP_POOL:
		return node->output->type == TRIGA_FLOAT32 ||
		       (is_byte(node->output->type) && command.pool.kind == TRIGA_POOL_MAX);
	case TRIGA_OP_RESIZE:
		return takes_resize(node, &command.resize);
	case TRIGA_OP_SOFTMAX:
		return command.softmax.axis == CHANNELS || !has_word("NCHW_LACKS", "other-axes");
	case TRIGA_OP_QUANTISE:
		return is_byte(node->output->type);
	case TRIGA_OP_DEQUANTISE:
		return is_byte(node->inputs[0]->type);
	default:
		return true;
	}
}

/* A double holds each of these exactly. */
static bool takes_type(const struct triga_kit_node *node, const struct triga_kit_tensor *tensor)
{
	bool is_index = (node->op == TRIGA_OP_GATHER && tensor != node->inputs[0]) ||
			(node->op == TRIGA_OP_REDUCE && tensor == node->output);

	return tensor->type == TRIGA_FLOAT32 || tensor->type == TRIGA_INT32 ||
	       tensor->type == TRIGA_BOOL || is_byte(tensor->type) ||
	       (tensor->type == TRIGA_INT64 && is_index);
}

int node_accept(const struct triga_kit_node *node)
{
	const struct kernel *kernel =
		&kernels[node->op < sizeof(kernels) / sizeof(*kernels) ? node->op : 0];
	bool has_types = true;

	if (!node->output || !node->input_count || !node->inputs[0])
		return triga_fail(-EPROTO, "a node lacks its input or output");
	for (size_t i = 0; i <= node->input_count; i++) {
		const struct triga_kit_tensor *tensor = i < node->input_count ? node->inputs[i] :
										node->output;

		if (tensor && !has_form(tensor))
			return triga_fail(-EPROTO, "a tensor is not in the declared form");
		has_types &= !tensor || takes_type(node, tensor);
	}
	if (!is_channels_right(node))
		return triga_fail(-EPROTO, "the channels are not on the declared axis");
	if ((!kernel->attrs_bytes && !kernel->plain) || node->input_count > MAX_OPERANDS ||
	    !triga_kit_attrs_fit(node, kernel->attrs_bytes) || !takes_kind(node) ||
	    has_word("NCHW_LACKS", node->type))
		return triga_fail(-EOPNOTSUPP, "it has no kernel for this %s", node->type);
	if (!has_types || (kernel->floats && node->inputs[0]->type != TRIGA_FLOAT32))
		return triga_fail(-EOPNOTSUPP, "it has no kernel for this type");
	return 0;
}
