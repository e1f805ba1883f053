// SPDX-License-Identifier: MIT
#include <triga/custom.h>

#include "marks.h"

#define MARK_FUNCTION "triga.mark"

static int infer(void *user, const struct triga_node *node, enum triga_type *types,
		 struct triga_shape *shapes)
{
	types[0] = triga_value_type(triga_node_input(node, 0));
	shapes[0] = *triga_value_shape(triga_node_input(node, 0));
	return 0;
}

/* Only the builder runs one, on constants. */
static int run(void *user, const struct triga_node *node, const void *const *inputs,
	       void *const *outputs)
{
	memcpy(outputs[0], inputs[0], triga_value_bytes(result_of(node)));
	return 0;
}

int marks_register(void)
{
	int err = 0;

	if (!triga_custom_op_find(MARK_FUNCTION))
		err = triga_custom_op_register(TRIGA_OPTIONS(triga_custom_op, .name = MARK_FUNCTION,
							     .infer = infer, .run = run));
	return err == -EEXIST ? 0 : err;
}

const struct triga_value *mark_add(struct triga_graph *graph, struct mark mark,
				   const struct triga_value *const *inputs, size_t count)
{
	struct triga_host_attrs attrs = {
		.function = MARK_FUNCTION,
		.ints = { (int32_t)mark.kind, (int32_t)mark.axes },
		.floats = { mark.rate, mark.epsilon },
	};

	return triga_graph_add_node(graph, TRIGA_OP_HOST, &attrs, sizeof(attrs), inputs, count,
				    NULL);
}

struct mark mark_of(const struct triga_node *node)
{
	const struct triga_host_attrs *attrs;

	if (!node || triga_node_op(node) != TRIGA_OP_HOST)
		return (struct mark){ MARK_NONE };
	attrs = triga_node_attrs(node);
	if (strncmp(attrs->function, MARK_FUNCTION, sizeof(attrs->function)) != 0)
		return (struct mark){ MARK_NONE };
	return (struct mark){ attrs->ints[0], attrs->ints[1], attrs->floats[0], attrs->floats[1] };
}
