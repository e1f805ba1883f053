// SPDX-License-Identifier: MIT
#include "constants.h"

int constant_read(const struct triga_value *constant, void **data)
{
	*data = malloc(triga_value_bytes(constant) + 1);
	return *data ? triga_value_read(constant, *data) : fail_no_memory();
}

/* A node whose input is a constant folds into a constant. */
int constant_convert(const void *data, int64_t count, enum triga_type from, enum triga_type to,
		     void **result)
{
	const struct triga_value *value;
	struct triga_graph *graph;
	int err = triga_graph_create(&graph);

	*result = NULL;
	if (err)
		return err;
	value = triga_graph_add_constant(graph, from, TRIGA_SHAPE(count), data,
					 TRIGA_CONSTANT_BORROW);
	value = triga_graph_add_cast(graph, value, to);
	err = value ? constant_read(value, result) : triga_graph_status(graph);
	triga_graph_destroy(graph);
	return err;
}

int constant_read_floats(const struct triga_value *constant, float **numbers)
{
	enum triga_type type = triga_value_type(constant);
	void *data, *converted = NULL;
	int err = constant_read(constant, &data);

	if (err || type == TRIGA_FLOAT32) {
		*numbers = data;
		return err;
	}
	err = constant_convert(data, elements_of(constant), type, TRIGA_FLOAT32, &converted);
	free(data);
	*numbers = converted;
	return err;
}
