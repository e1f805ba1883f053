// SPDX-License-Identifier: MIT
/* Sums of products. Float32 and int32, by far the commonest types, are read in place. */
#include "ir/ops/elementwise.h"
#include "ir/ops/product.h"

/* Two sums, so that an addition need not wait for the one before it. */
static double dot_float32(const float *a, const float *b, int64_t count)
{
	double even = 0, odd = 0;

	for (int64_t i = 0; i + 1 < count; i += 2) {
		even += (double)a[i] * b[i];
		odd += (double)a[i + 1] * b[i + 1];
	}
	if (count % 2)
		even += (double)a[count - 1] * b[count - 1];
	return even + odd;
}

/* Of a sum of int32 only the low half counts. */
static int64_t dot_int32(int64_t sum, const int32_t *a, const int32_t *b, int64_t count)
{
	uint32_t low = sum;

	for (int64_t i = 0; i < count; i++)
		low += (uint32_t)a[i] * b[i];
	return low;
}

void product_dot(enum triga_type type, union wide *sum, const void *a, int64_t a_first,
		 const void *b, int64_t b_first, int64_t count)
{
	union wide left[CHUNK], right[CHUNK];

	if (type == TRIGA_FLOAT32 && count) {
		sum->real +=
			dot_float32((const float *)a + a_first, (const float *)b + b_first, count);
		return;
	}
	if (type == TRIGA_INT32 && count) {
		sum->integer = dot_int32(sum->integer, (const int32_t *)a + a_first,
					 (const int32_t *)b + b_first, count);
		return;
	}
	for (int64_t done = 0; done < count; done += CHUNK) {
		int64_t length = min64(count - done, CHUNK);

		elements_load(type, a, a_first + done, 1, length, left);
		elements_load(type, b, b_first + done, 1, length, right);
		binary_apply(TRIGA_MUL, type, left, right, length);
		binary_fold(TRIGA_ADD, type, sum, left, length);
	}
}

void product_add(enum triga_type type, union wide *sums, union wide factor, const void *b,
		 int64_t b_first, int64_t count)
{
	union wide left[CHUNK], right[CHUNK];

	if (type == TRIGA_FLOAT32) {
		for (int64_t i = 0; i < count; i++)
			sums[i].real += factor.real * ((const float *)b)[b_first + i];
		return;
	}
	if (type == TRIGA_INT32) {
		for (int64_t i = 0; i < count; i++)
			sums[i].integer =
				(uint32_t)(sums[i].integer +
					   factor.integer * ((const int32_t *)b)[b_first + i]);
		return;
	}
	for (int64_t done = 0; done < count; done += CHUNK) {
		int64_t length = min64(count - done, CHUNK);

		for (int64_t i = 0; i < length; i++)
			left[i] = factor;
		elements_load(type, b, b_first + done, 1, length, right);
		binary_apply(TRIGA_MUL, type, left, right, length);
		binary_apply(TRIGA_ADD, type, sums + done, left, length);
	}
}

COLD int product_check(struct triga_node *node, const struct triga_unary_attrs *activation)
{
	static const char *const names[] = { "the input", "the second input", "the bias",
					     "the residual" };
	struct triga_value *output = node->outputs[0];
	int rank = output->shape.rank;
	int64_t columns = rank < 0 ? TRIGA_UNKNOWN : output->shape.dims[rank - 1];
	int err = check_class(node->inputs[0], NUMBERS, names[0]);

	output->type = node->inputs[0]->type;
	for (size_t i = 1; i < ARRAY_SIZE(names) && !err; i++)
		err = check_type(node_input(node, i), output->type, names[i]);
	if (!err)
		err = check_shape(node_input(node, INPUT_BIAS), TRIGA_SHAPE(columns),
				  names[INPUT_BIAS]);
	if (!err)
		err = check_shape(node_input(node, INPUT_RESIDUAL), &output->shape,
				  names[INPUT_RESIDUAL]);
	return err ?: unary_check_activation(activation, node->inputs[0]);
}

void product_finish(const struct triga_node *node, const struct triga_unary_attrs *activation,
		    const void *const *inputs, void *output, int64_t row, int64_t column,
		    int64_t count, union wide *sums)
{
	const struct triga_shape *shape = &node->outputs[0]->shape;
	int64_t first = row * shape->dims[shape->rank - 1] + column;
	enum triga_type type = node->outputs[0]->type;
	union wide terms[CHUNK];

	for (int i = INPUT_BIAS; i <= INPUT_RESIDUAL; i++) {
		if (!node_input(node, i))
			continue;
		elements_load(type, inputs[i], i == INPUT_BIAS ? column : first, 1, count, terms);
		binary_apply(TRIGA_ADD, type, sums, terms, count);
	}
	/* Integers wrap round before the activation, as they would in a node of its own. */
	if (!triga_type_is_float(type)) {
		elements_store(type, output, first, 1, count, sums);
		elements_load(type, output, first, 1, count, sums);
	}
	unary_apply(activation, type, sums, count);
	elements_store(type, output, first, 1, count, sums);
}
