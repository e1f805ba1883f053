// SPDX-License-Identifier: MIT
/* An app's own contexts and buffers. A buffer's handle is the address of its memory here. */
#include <triga/gpu.h>

#include "card_device.h"
#include "sessions.h"

#define BUFFER(...) TRIGA_OPTIONS(triga_buffer, __VA_ARGS__)
#define CONTEXT(name) (&(const struct triga_context){ sizeof(struct triga_context), name })
#define WITH(list, ...)                    \
	RUNTIME_OPTIONS(.devices = (list), \
			.contexts = (const struct triga_context *[]){ __VA_ARGS__, NULL })

static struct triga_device_ops left, right, hosted;
static int adopted;
static uint64_t last_id;

static int find_none(unsigned int index, struct triga_device_info *info)
{
	return -ENODEV;
}

static int adopt(const struct triga_context *context, const struct triga_runtime_options *options,
		 struct triga_device_info *info, void **runtime)
{
	if (context->size != sizeof(*context))
		return triga_fail(-EIO, "the context is mouldy");
	adopted++;
	return 0;
}

static void release(void *runtime)
{
	adopted--;
}

static void *locate(const struct triga_tensor *tensor)
{
	struct triga_placement place = { .size = sizeof(place) };

	if (!triga_tensor_placement(tensor, &place))
		return triga_tensor_data(tensor);
	assert_int_equal(place.fd, -1);
	assert_true(place.bytes >= triga_tensor_bytes(tensor, TRIGA_LAYOUT_DECLARED));
	last_id = place.id;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is an integer. */
	return (char *)(uintptr_t)place.handle + place.offset;
}

/* For graphs of one input and one output. A card's execution starts with its graph. */
static int submit(void *backend, void *execution, const struct triga_job *job)
{
	const void *input = locate(job->inputs[0]);
	void *output = locate(job->outputs[0]);

	triga_fence_signal(job->done, triga_graph_evaluate(*(const struct triga_graph **)execution,
							   &input, &output));
	return 0;
}

static int register_drivers(void **state)
{
	left = card_device_ops;
	left.name = "left";
	left.probe = find_none;
	left.adopt = adopt;
	left.close = release;
	left.submit = submit;
	left.allocate = NULL;
	right = left;
	right.name = "right";
	hosted = left;
	hosted.name = "hosted";
	hosted.flags = 0;
	return card_register(state) || triga_device_register(&left) ||
	       triga_device_register(&right) || triga_device_register(&hosted);
}

static int expect_no_leak(void **state)
{
	return card_reset(state) || adopted;
}

static struct triga_session *negation_with(const struct triga_runtime_options *options)
{
	struct triga_graph *graph = new_graph();
	const struct triga_value *x =
		triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(2));

	add_named_output(graph, triga_graph_add_unary(graph, TRIGA_NEG, x), "y");
	return session_of(model_of(graph), SESSION_OPTIONS(.runtime_options = options));
}

static int lend(struct triga_tensor *tensor, float *memory, uint64_t offset, uint64_t bytes)
{
	return triga_tensor_bind_buffer(tensor, BUFFER(.handle = (uintptr_t)memory,
						       .offset = offset, .bytes = bytes));
}

static void a_context_stands_for_a_device_that_is_not_listed(void **state)
{
	struct triga_session *session = negation_with(WITH("left", CONTEXT("left")));
	struct triga_runtime *runtime;

	feed_floats(session, "x", NULL, FLOATS(2, 3));
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(-2, -3));
	assert_string_equal(triga_step_device(triga_session_step(session, 0)), "left");
	triga_session_destroy(session);
	expect_failure(triga_runtime_create(RUNTIME_OPTIONS(.devices = "left"), &runtime), -ENODEV,
		       "left");
}

static void bad_contexts_are_refused(void **state)
{
	const struct triga_context small = { 1, "left" }, large[2] = { { sizeof(large), "right" } };
	const struct {
		const struct triga_runtime_options *options;
		int code;
		const char *text;
	} cases[] = {
		{ WITH("left", &small), -EINVAL, "context 0: the size field is 1" },
		{ WITH("left", CONTEXT(NULL)), -EINVAL, "context 0 names no driver" },
		{ WITH("left", CONTEXT("left"), CONTEXT("right")), -EINVAL,
		  "context 1 is for \"right\", but the devices are \"left\"" },
		{ WITH(NULL, CONTEXT("left")), -EINVAL, "but the devices are \"auto\"" },
		{ WITH("left", CONTEXT("left"), CONTEXT("left")), -EINVAL, "can have one context" },
		{ WITH("left,left:1", CONTEXT("left")), -EINVAL, "for one device" },
		{ WITH("cpu", CONTEXT("cpu")), -EOPNOTSUPP, "device cpu: it takes no context" },
		{ WITH("left,right", CONTEXT("left"), large), -EIO,
		  "device right: the context is mouldy" },
		{ WITH("left,right", CONTEXT("left")), -ENODEV, "right" },
	};
	struct triga_runtime *runtime;

	for (size_t i = 0; i < LENGTH(cases); i++)
		expect_failure(triga_runtime_create(cases[i].options, &runtime), cases[i].code,
			       cases[i].text);
}

static void buffers_are_used_in_place(void **state)
{
	struct triga_session *session = negation_with(WITH("left", CONTEXT("left")));
	struct triga_tensor *y = triga_session_output(session, "y");
	float memory[8] = { 2, 3 };
	uint64_t id;

	expect_success(lend(triga_session_input(session, "x"), memory, 0, 32));
	expect_success(lend(y, memory, 16, 8));
	expect_success(triga_session_run(session));
	assert_true(floats_are_close(memory, FLOATS(2, 3, 0, 0, -2, -3, 0, 0)));
	id = last_id;
	expect_success(triga_session_run(session));
	assert_int_equal(last_id, id);
	expect_success(lend(y, memory, 16, 8));
	expect_success(triga_session_run(session));
	assert_int_not_equal(last_id, id);
	expect_success(triga_tensor_bind(y, NULL, 0));
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(-2, -3));
	triga_session_destroy(session);
}

static void bad_buffers_are_refused(void **state)
{
	struct triga_session *session = negation_with(WITH("left", CONTEXT("left")));
	struct triga_tensor *x = triga_session_input(session, "x");
	struct triga_tensor *y = triga_session_output(session, "y");
	float memory[8] = { 0 };

	expect_failure(triga_tensor_bind_buffer(x, NULL), -EINVAL,
		       "\"x\": the buffer has no handle");
	expect_failure(triga_tensor_bind_buffer(x, BUFFER(.driver = "right", .handle = 1)), -ENODEV,
		       "no context for right");
	expect_failure(lend(x, memory, 16, UINT64_MAX), -EINVAL, "fit no buffer");
	expect_failure(lend(x, memory, 2, 8), -EINVAL, "the offset 2 is no multiple of 4");
	expect_success(lend(x, memory, 0, 4));
	expect_failure(triga_session_run(session), -ENOSPC, "\"x\"");
	expect_success(lend(x, memory, 0, 8));
	expect_success(lend(y, memory, 16, 4));
	expect_failure(triga_session_run(session), -ENOSPC, "\"y\"");
	expect_success(lend(y, memory, 0, 8));
	expect_failure(triga_session_run(session), -EINVAL, "overlaps that of \"x\"");
	triga_session_destroy(session);

	session = negation_with(NULL);
	expect_failure(lend(triga_session_input(session, "x"), memory, 0, 8), -ENODEV,
		       "the runtime was given no context");
	triga_session_destroy(session);

	session = negation_with(WITH("hosted", CONTEXT("hosted")));
	expect_failure(lend(triga_session_input(session, "x"), memory, 0, 8), -EOPNOTSUPP,
		       "device hosted takes tensors only in host memory");
	triga_session_destroy(session);
}

static void the_host_cannot_reach_a_buffer(void **state)
{
	struct triga_session *session = negation_with(WITH("left", CONTEXT("left")));
	const char *text = "it is bound to a buffer of left, which the host cannot reach";
	struct triga_tensor *x = triga_session_input(session, "x");
	struct triga_tensor *y = triga_session_output(session, "y");
	float memory[8] = { 0 };
	void *data;

	expect_success(lend(x, memory, 0, 8));
	expect_success(lend(y, memory, 16, 8));
	expect_success(triga_session_run(session));
	expect_failure(triga_tensor_write(x, memory, 8, 0), -EXDEV, text);
	expect_failure(triga_tensor_read(y, memory, 8, 0), -EXDEV, text);
	expect_failure(triga_tensor_map(x, TRIGA_MAP_WRITE, &data), -EXDEV, text);
	expect_failure(triga_tensor_map(y, TRIGA_MAP_READ, &data), -EXDEV, text);
	expect_failure(triga_tensor_export(y, TRIGA_OPTIONS(triga_dmabuf)), -EXDEV, text);
	expect_success(triga_session_run(session));
	triga_session_destroy(session);
}

/* An input that is an output, a constant output, and an input that decides a shape. */
static void nor_can_the_hosts_part_of_a_run(void **state)
{
	const char *const names[] = { "x", "same", "constant", "shape" };
	struct triga_graph *graph = new_graph();
	const struct triga_value *x, *shape;
	struct triga_session *session;
	float memory[4] = { 0 };

	x = triga_graph_add_input(graph, "x", TRIGA_FLOAT32, TRIGA_SHAPE(2));
	shape = triga_graph_add_input(graph, "shape", TRIGA_INT64, TRIGA_SHAPE(1));
	add_named_output(graph, triga_graph_add_reshape(graph, x, TRIGA_SHAPE(2)), "same");
	add_named_output(graph, triga_graph_add_scalar(graph, TRIGA_FLOAT32, 1), "constant");
	x = triga_graph_add_node(graph, TRIGA_OP_RESHAPE, NULL, 0, TRIGA_INPUTS(x, shape), NULL);
	add_named_output(graph, x, "reshaped");
	session = session_of(model_of(graph),
			     SESSION_OPTIONS(.runtime_options = WITH("left", CONTEXT("left"))));
	for (size_t i = 0; i < LENGTH(names); i++) {
		struct triga_tensor *tensor = triga_session_input(session, names[i]) ?:
						      triga_session_output(session, names[i]);

		feed_floats(session, "x", NULL, FLOATS(2, 3));
		feed_ints(session, "shape", NULL, INTS(2));
		expect_success(triga_session_run(session));
		expect_success(lend(tensor, memory, 0, sizeof(memory)));
		expect_failure(triga_session_run(session), -EXDEV, "the host cannot reach");
		expect_success(triga_tensor_bind(tensor, NULL, 0));
	}
	triga_session_destroy(session);
}

static void nor_can_another_device(void **state)
{
	struct triga_session *session =
		negation_with(WITH("left,right", CONTEXT("right"), CONTEXT("left")));
	struct triga_tensor *x = triga_session_input(session, "x");
	float memory[2] = { 2, 3 };
	struct triga_buffer buffer = { sizeof(buffer), "right", (uintptr_t)memory, .bytes = 8 };

	expect_failure(lend(x, memory, 0, 8), -EINVAL, "several contexts; name the driver");
	expect_success(triga_tensor_bind_buffer(x, &buffer));
	expect_failure(triga_session_run(session), -EXDEV,
		       "\"x\": it is bound to a buffer of right, which device left cannot reach");
	buffer.driver = "left";
	expect_success(triga_tensor_bind_buffer(x, &buffer));
	expect_success(triga_session_run(session));
	expect_output(session, "y", FLOATS(-2, -3));
	triga_session_destroy(session);
}

#define context_test(test) cmocka_unit_test_teardown(test, expect_no_leak)

int main(void)
{
	const struct CMUnitTest tests[] = {
		context_test(a_context_stands_for_a_device_that_is_not_listed),
		context_test(bad_contexts_are_refused),
		context_test(buffers_are_used_in_place),
		context_test(bad_buffers_are_refused),
		context_test(the_host_cannot_reach_a_buffer),
		context_test(nor_can_the_hosts_part_of_a_run),
		context_test(nor_can_another_device),
	};

	return cmocka_run_group_tests(tests, register_drivers, NULL);
}
