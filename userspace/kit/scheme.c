// SPDX-License-Identifier: MIT
/* Holding the ops on bytes to a driver's quantisation scheme. */
#include <math.h>

#include "driver.h"

#define UINT8_MIDDLE 128

/* Whether all @count elements of a constant of @type are as the scheme wants them. */
typedef bool test_fn(const void *data, size_t count, enum triga_type type);

struct check {
	const struct driver *driver;
	int status;
};

static void decline(struct check *check, const char *wish, const char *type)
{
	if (!check->status)
		check->status = triga_fail(-EOPNOTSUPP,
					   "the device wants %s%s; quantise with --devices %s",
					   type, wish, check->driver->own.name);
}

static int middle_of(enum triga_type type)
{
	return type == TRIGA_UINT8 ? UINT8_MIDDLE : 0;
}

static bool are_middle(const void *data, size_t count, enum triga_type type)
{
	for (size_t i = 0; i < count; i++) {
		if (((const uint8_t *)data)[i] != middle_of(type))
			return false;
	}
	return true;
}

static bool are_narrow(const void *data, size_t count, enum triga_type type)
{
	return !memchr(data, UINT8_MIDDLE - middle_of(type), count);
}

static bool are_equal(const void *data, size_t count, enum triga_type type)
{
	size_t size = triga_type_bits(type) / 8;

	return !count || !memcmp(data, (const char *)data + size, (count - 1) * size);
}

static bool are_powers_of_two(const void *data, size_t count, enum triga_type type)
{
	int exponent;

	for (size_t i = 0; type == TRIGA_FLOAT32 && i < count; i++) {
		if (frexpf(((const float *)data)[i], &exponent) != 0.5f)
			return false;
	}
	return type == TRIGA_FLOAT32;
}

/* If the scheme has @flag. What comes at run time cannot be vouched for. */
static void require(struct check *check, uint64_t flag, const struct triga_value *value,
		    test_fn *test, const char *wish)
{
	size_t count = triga_shape_elements(triga_value_shape(value));
	void *data;

	if (check->status || !value || !(check->driver->scheme.flags & flag) ||
	    (test == are_equal && count == 1))
		return;
	if (!triga_value_is_constant(value)) {
		decline(check, wish, "");
		return;
	}
	data = malloc(triga_value_bytes(value) + 1);
	check->status = data ? triga_value_read(value, data) : fail_no_memory();
	if (!check->status && !test(data, count, triga_value_type(value)))
		decline(check, wish, "");
	free(data);
}

static void check_type(struct check *check, const struct triga_value *bytes)
{
	enum triga_type type = check->driver->scheme.activation_type;

	if (triga_value_type(bytes) != type)
		decline(check, " activations", triga_type_name(type));
}

/* An absent zero is 0. */
static void check_zero(struct check *check, uint64_t flag, const struct triga_value *bytes,
		       const struct triga_value *zero, const char *wish)
{
	if (!zero && check->driver->scheme.flags & flag && middle_of(triga_value_type(bytes)))
		decline(check, wish, "");
	require(check, flag, zero, are_middle, wish);
}

static void check_activation(struct check *check, const struct triga_value *bytes,
			     const struct triga_value *zero)
{
	check_type(check, bytes);
	check_zero(check, TRIGA_SCHEME_SYMMETRIC_ACTIVATIONS, bytes, zero, "symmetric activations");
}

static void check_scale(struct check *check, const struct triga_value *scale)
{
	require(check, TRIGA_SCHEME_PER_TENSOR, scale, are_equal, "one scale for each tensor");
	require(check, TRIGA_SCHEME_POWER_OF_TWO, scale, are_powers_of_two,
		"scales that are powers of two");
}

static void check_weights(struct check *check, const struct triga_value *weights,
			  const struct triga_value *zero)
{
	enum triga_type type = check->driver->scheme.weights_type;

	if (triga_value_type(weights) != type)
		decline(check, " weights", triga_type_name(type));
	check_zero(check, TRIGA_SCHEME_SYMMETRIC_WEIGHTS, weights, zero, "symmetric weights");
	require(check, TRIGA_SCHEME_NARROW_WEIGHTS, weights, are_narrow,
		"weights without their type's lowest number");
}

static void check_product(struct check *check, const struct triga_node *node)
{
	const struct triga_value *weights = triga_node_input(node, TRIGA_PRODUCT_WEIGHTS);
	const struct triga_value *zero = triga_node_input(node, TRIGA_PRODUCT_WEIGHTS_ZERO);
	const struct triga_value *result_zero = triga_node_input(node, TRIGA_PRODUCT_RESULT_ZERO);

	check_activation(check, triga_node_input(node, TRIGA_PRODUCT_X),
			 triga_node_input(node, TRIGA_PRODUCT_X_ZERO));
	if (result_zero)
		check_activation(check, triga_node_output(node, 0), result_zero);
	else if (check->driver->scheme.flags & TRIGA_SCHEME_BYTE_RESULTS)
		decline(check, "products that give bytes", "");
	if (triga_value_is_constant(weights))
		check_weights(check, weights, zero);
	else
		check_activation(check, weights, zero);
	require(check, TRIGA_SCHEME_PER_TENSOR, zero, are_equal, "one zero point for each tensor");
	check_scale(check, triga_node_input(node, TRIGA_PRODUCT_SCALE));
}

static void check_binary(struct check *check, const struct triga_node *node)
{
	const struct triga_integer_binary_attrs *attrs = triga_node_attrs(node);
	uint64_t flags = check->driver->scheme.flags;
	int middle = middle_of(attrs->type);

	check_type(check, triga_node_input(node, 0));
	check_type(check, triga_node_input(node, 1));
	check_type(check, triga_node_output(node, 0));
	if (flags & TRIGA_SCHEME_SYMMETRIC_ACTIVATIONS &&
	    (attrs->zero != middle || attrs->zeros[0] != middle || attrs->zeros[1] != middle))
		decline(check, "symmetric activations", "");
	if (flags & TRIGA_SCHEME_POWER_OF_TWO &&
	    !are_powers_of_two(attrs->scales, ARRAY_SIZE(attrs->scales), TRIGA_FLOAT32))
		decline(check, "scales that are powers of two", "");
}

int scheme_check(const struct driver *driver, const struct triga_node *node)
{
	const struct triga_value *x = triga_node_input(node, 0), *y = triga_node_output(node, 0);
	enum triga_op op = triga_node_op(node);
	struct check check = { driver };

	if (!driver->scheme.size)
		return 0;
	if (op == TRIGA_OP_INTEGER_CONV || op == TRIGA_OP_INTEGER_MATMUL) {
		check_product(&check, node);
	} else if (op == TRIGA_OP_INTEGER_BINARY) {
		check_binary(&check, node);
	} else if (op == TRIGA_OP_QUANTISE || op == TRIGA_OP_DEQUANTISE) {
		check_activation(&check, op == TRIGA_OP_QUANTISE ? y : x,
				 triga_node_input(node, 2));
		require(&check, TRIGA_SCHEME_PER_TENSOR, triga_node_input(node, 2), are_equal,
			"one zero point for each tensor");
		check_scale(&check, triga_node_input(node, 1));
	} else if (op == TRIGA_OP_INTEGER_POOL) {
		check_activation(&check, x, triga_node_input(node, TRIGA_INTEGER_POOL_X_ZERO));
		check_activation(&check, y, triga_node_input(node, TRIGA_INTEGER_POOL_RESULT_ZERO));
		check_scale(&check, triga_node_input(node, TRIGA_INTEGER_POOL_DIVISOR));
	} else if (op == TRIGA_OP_LOOKUP) {
		check_type(&check, x);
		check_type(&check, y);
	}
	return check.status;
}
