// SPDX-License-Identifier: MIT
/* An application's own ops, from the builder and from ONNX. */
#include <triga/custom.h>

#include "sessions.h"
#include "tiny_onnx.h"
#include "toy_device.h"

#define CUSTOM_OP(...) TRIGA_OPTIONS(triga_custom_op, __VA_ARGS__)

static float bias = 100;

/* Each element of a vector ints[0] times, scaled by floats[0]; and their sum plus the bias. */
static int repeat_infer(void *user, const struct triga_node *node, enum triga_type *types,
			struct triga_shape *shapes)
{
	const struct triga_shape *shape = triga_value_shape(triga_node_input(node, 0));
	const struct triga_host_attrs *attrs = triga_node_attrs(node);

	if (shape->rank != 1)
		return triga_fail(-EINVAL, "it takes a vector");
	types[0] = TRIGA_FLOAT32;
	types[1] = TRIGA_FLOAT32;
	shapes[0] = *TRIGA_SHAPE(shape->dims[0] < 0 ? -1 : shape->dims[0] * attrs->ints[0]);
	shapes[1] = *TRIGA_SHAPE(1);
	return 0;
}

static int repeat_run(void *user, const struct triga_node *node, const void *const *inputs,
		      void *const *outputs)
{
	const struct triga_host_attrs *attrs = triga_node_attrs(node);
	float *repeated = outputs[0], *sum = outputs[1];
	const float *x = inputs[0];

	if (x[0] == 13)
		return triga_fail(-EDOM, "unlucky");
	*sum = *(float *)user;
	for (int64_t i = 0; i < triga_value_shape(triga_node_output(node, 0))->dims[0]; i++) {
		repeated[i] = x[i / attrs->ints[0]] * attrs->floats[0];
		*sum += repeated[i];
	}
	return 0;
}

static int vague_infer(void *user, const struct triga_node *node, enum triga_type *types,
		       struct triga_shape *shapes)
{
	types[0] = TRIGA_FLOAT32;
	return 0;
}

static int register_ops(void **state)
{
	char name[] = "com.example.Repeat", times[] = "times";
	int err = triga_custom_op_register(
		CUSTOM_OP(.name = name, .output_count = 2, .user = &bias, .infer = repeat_infer,
			  .run = repeat_run, .int_names = { times }, .int_defaults = { 2 },
			  .float_names = { "scale" }, .float_defaults = { 10 }));

	return err || toy_register(state) ||
	       triga_custom_op_register(
		       CUSTOM_OP(.name = "vague", .infer = vague_infer, .run = repeat_run));
}

static const struct triga_value *add_op(struct triga_graph *graph, const char *name,
					const struct triga_value *x,
					const struct triga_value **outputs)
{
	struct triga_host_attrs attrs = { .ints = { 2 }, .floats = { 3 } };

	memcpy(attrs.function, name, strlen(name));
	return triga_graph_add_node(graph, TRIGA_OP_HOST, &attrs, sizeof(attrs), &x, 1, outputs);
}

static void runs_on_the_cpu_between_a_device_s_nodes(void **state)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x =
		triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(-1));
	const struct triga_value *outputs[2];
	struct triga_session *session;

	add_op(graph, "com.example.Repeat", triga_graph_add_unary(graph, TRIGA_NEG, x), outputs);
	add_named_output(graph, triga_graph_add_unary(graph, TRIGA_NEG, outputs[0]), "y");
	add_named_output(graph, outputs[1], "sum");
	session = session_of(model_of(graph), ON("toy"));
	feed_floats(session, "x", TRIGA_SHAPE(1), FLOATS(-13));
	expect_failure(triga_session_run(session), -EDOM, "(com.example.Repeat): unlucky");
	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(1, 2));
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(3, 3, 6, 6));
	expect_output(session, "sum", FLOATS(82));
	assert_string_equal(triga_step_type(triga_session_step(session, 1)), "com.example.Repeat");
	assert_string_equal(triga_step_device(triga_session_step(session, 1)), "cpu");
	triga_session_destroy(session);
}

static void expect_refusal(const char *name, const char *message)
{
	struct triga_graph *graph = new_graph();

	add_op(graph, name, triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(1, 1)),
	       NULL);
	expect_failure(triga_graph_status(graph), -EINVAL, message);
	triga_graph_destroy(graph);
}

static void the_shape_rule_is_heeded_and_checked(void **state)
{
	expect_refusal("com.example.Repeat", "node 0 (com.example.Repeat): it takes a vector");
	expect_refusal("vague", "the shape rule leaves output 0 unknown");
}

static int load_onnx(const char *domain, const char *attribute, struct triga_model **model)
{
	size_t bytes;
	void *file = one_node_onnx_bytes(domain, "Repeat", attribute, 3, &bytes);
	int err = triga_model_load(file, bytes, NULL, model);

	free(file);
	return err;
}

static void serves_onnx_nodes_of_its_domain(void **state)
{
	struct triga_session *session;
	struct triga_model *model;

	expect_failure(load_onnx("org.other", "times", &model), -EOPNOTSUPP,
		       "unsupported op: org.other.Repeat");
	expect_failure(load_onnx("", "times", &model), -EOPNOTSUPP, "unsupported op: Repeat");
	expect_failure(load_onnx("com.example", "mode", &model), -EOPNOTSUPP,
		       "(com.example.Repeat): attribute \"mode\" is not supported");
	expect_failure(load_onnx("com.example", "scale", &model), -EINVAL, "must be a float");
	expect_success(load_onnx("com.example", "times", &model));
	session = session_of(model, NULL);
	feed_floats(session, "x", TRIGA_SHAPE(2), FLOATS(1, 2));
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(10, 10, 10, 20, 20, 20));
	expect_output(session, "z", FLOATS(190));
	triga_session_destroy(session);
}

static void a_registration_is_checked(void **state)
{
	struct triga_custom_op op = { sizeof(op), "vague", .infer = vague_infer };

	expect_failure(triga_custom_op_register(&op), -EINVAL, "\"vague\" lacks \"run\"");
	op.run = repeat_run;
	expect_failure(triga_custom_op_register(&op), -EEXIST, "\"vague\" is taken");
	op.name = "nms";
	expect_failure(triga_custom_op_register(&op), -EEXIST, "\"nms\" is taken");
	op.output_count = 3;
	expect_failure(triga_custom_op_register(&op), -E2BIG, "the limit is 2");
	op.name = "a.name.that.is.one.byte.longer.than.any.can.be.x";
	expect_failure(triga_custom_op_register(&op), -EINVAL, "1 to 47 bytes");
	expect_failure(triga_custom_op_register(NULL), -EINVAL, "needs a name");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(runs_on_the_cpu_between_a_device_s_nodes),
		cmocka_unit_test(the_shape_rule_is_heeded_and_checked),
		cmocka_unit_test(serves_onnx_nodes_of_its_domain),
		cmocka_unit_test(a_registration_is_checked),
	};

	return cmocka_run_group_tests(tests, register_ops, NULL);
}
