// SPDX-License-Identifier: MIT
/* The registry of custom ops, and their descriptors. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <triga/custom.h>

#include "ir/ops/ops.h"

#define MAX_CUSTOM_OUTPUTS 2

struct custom {
	const struct custom *next;
	struct op_descriptor descriptor;
	struct triga_custom_op op;
	char strings[];
};

/* Writers hold @lock. An entry never changes once it is in the list, so readers need none. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct custom *_Atomic newest;

static const struct custom *find(const char *name)
{
	const struct custom *custom = atomic_load(&newest);

	while (custom && strncmp(custom->op.name, name, HOST_NAME_BYTES) != 0)
		custom = custom->next;
	return custom;
}

const struct op_descriptor *op_custom(const char *name)
{
	const struct custom *custom = find(name);

	return custom ? &custom->descriptor : NULL;
}

const struct triga_custom_op *triga_custom_op_find(const char *name)
{
	const struct custom *custom = name ? find(name) : NULL;

	return custom ? &custom->op : NULL;
}

/* Callers take only a negative number for a failure. */
static int checked(int result)
{
	return result > 0 ? triga_fail(-EINVAL, "the custom op returned %d", result) : result;
}

static bool has_static_inputs(const struct triga_node *node)
{
	for (size_t i = 0; i < node->input_count; i++) {
		if (node->inputs[i] && !value_is_static(node->inputs[i]))
			return false;
	}
	return true;
}

static int infer(struct triga_node *node)
{
	const struct triga_custom_op *op = triga_custom_op_find(node->attrs.host.function);
	enum triga_type types[MAX_CUSTOM_OUTPUTS] = { TRIGA_TYPE_NONE };
	struct triga_shape shapes[MAX_CUSTOM_OUTPUTS] = { { TRIGA_UNKNOWN }, { TRIGA_UNKNOWN } };
	int err = checked(op->infer(op->user, node, types, shapes));

	for (size_t i = 0; i < node->output_count && !err; i++) {
		struct triga_value *output = node->outputs[i];

		if (tensor_check(types[i], &shapes[i]))
			return triga_fail_in(-EINVAL, "output %zu of the shape rule", i);
		output->type = types[i];
		output->shape = (struct triga_shape){ .rank = shapes[i].rank };
		for (int axis = 0; axis < shapes[i].rank; axis++)
			output->shape.dims[axis] = shapes[i].dims[axis];
		if (!value_is_static(output) && has_static_inputs(node))
			return triga_fail(-EINVAL, "the shape rule leaves output %zu unknown", i);
	}
	return err;
}

static int evaluate(const struct triga_node *node, const void *const *inputs, void *const *outputs,
		    void *scratch)
{
	const struct triga_custom_op *op = triga_custom_op_find(node->attrs.host.function);

	return checked(op->run(op->user, node, inputs, outputs));
}

static int check(const struct triga_custom_op *op)
{
	if (!op->name || !op->name[0] || strlen(op->name) >= HOST_NAME_BYTES)
		return triga_fail(-EINVAL, "a custom op needs a name of 1 to %zu bytes",
				  HOST_NAME_BYTES - 1);
	if (!op->infer || !op->run)
		return triga_fail(-EINVAL, "custom op \"%s\" lacks \"%s\"", op->name,
				  op->infer ? "run" : "infer");
	if (op->output_count > MAX_CUSTOM_OUTPUTS)
		return triga_fail(-E2BIG, "custom op \"%s\" has %zu outputs, but the limit is %d",
				  op->name, op->output_count, MAX_CUSTOM_OUTPUTS);
	return 0;
}

/* Returns the bytes that @text takes. Unless @room is NULL, it moves there. */
static size_t keep_string(const char **text, char *room, size_t used)
{
	size_t bytes = *text ? strlen(*text) + 1 : 0;

	if (*text && room)
		*text = memcpy(room + used, *text, bytes);
	return bytes;
}

static size_t keep_strings(struct triga_custom_op *op, char *room)
{
	size_t used = keep_string(&op->name, room, 0);

	for (size_t i = 0; i < TRIGA_MAX_CUSTOM_ATTRS; i++) {
		used += keep_string(&op->int_names[i], room, used);
		used += keep_string(&op->float_names[i], room, used);
	}
	return used;
}

static int add(struct triga_custom_op *op)
{
	struct custom *custom;

	if (op_host_function(op->name))
		return triga_fail(-EEXIST, "the op name \"%s\" is taken", op->name);
	custom = malloc(sizeof(*custom) + keep_strings(op, NULL));
	if (!custom)
		return out_of_memory();
	keep_strings(op, custom->strings);
	custom->op = *op;
	custom->descriptor = (struct op_descriptor){
		.name = op->name,
		.attrs_bytes = sizeof(struct triga_host_attrs),
		.max_inputs = ANY_INPUT_COUNT - 1,
		.outputs = op->output_count,
		.custom = true,
		.infer = infer,
		.evaluate = evaluate,
	};
	custom->next = atomic_load(&newest);
	atomic_store(&newest, custom);
	return 0;
}

int triga_custom_op_register(const struct triga_custom_op *theirs)
{
	struct triga_custom_op op;
	int err = triga_options_read(&op, sizeof(op), theirs, "the custom op");

	if (!err)
		err = check(&op);
	if (err)
		return err;
	if (!op.output_count)
		op.output_count = 1;
	pthread_mutex_lock(&lock);
	err = add(&op);
	pthread_mutex_unlock(&lock);
	return err;
}
